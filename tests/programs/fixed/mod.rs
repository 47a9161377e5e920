//! Programs written by hand, for the shapes and sizes that chance would not reach.

mod aggregates;
mod best;
mod demand;
mod faults;
mod fusion;
mod limits;
mod loops;
mod operations;
mod recursion;
mod values;

use corsac::Device;

use crate::case::Case;
use crate::check::check;

/// Gives each program a test on each device, and a place in [`all`].
macro_rules! programs {
    ($($module:ident::$name:ident,)*) => {
        pub fn all() -> Vec<Case> {
            vec![$($module::$name()),*]
        }

        $(mod $name {
            #[test]
            fn cpu() {
                super::assert_right(&super::$module::$name(), corsac::Device::Cpu);
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu() {
                super::assert_right(&super::$module::$name(), corsac::Device::Gpu);
            }
        })*
    };
}

programs! {
    recursion::left_linear_closure,
    recursion::right_linear_closure,
    recursion::non_linear_closure,
    recursion::same_generation,
    recursion::alias_analysis,
    recursion::two_thousand_rounds,
    recursion::growing_heap,
    loops::parts_of_two_members,
    loops::parts_with_a_cut,
    loops::tests_with_joins,
    loops::generations_that_turn_dense,
    loops::chain_with_bursts,
    loops::triangles_around_a_hub,
    best::helpers_see_only_final_values,
    best::least_of_endless_walks,
    best::labels_along_a_chain,
    best::fares_between_ports,
    best::overflow_of_a_beaten_value,
    best::distance_too_large,
    best::distance_too_small,
    best::decimal_doubles_for_ever,
    best::decimals_at_the_ends_of_a_word,
    demand::one_end_of_a_long_chain,
    demand::walk_along_a_long_chain,
    demand::many_seeds,
    demand::one_generation,
    demand::through_helpers,
    demand::distances_from_one_node,
    demand::distance_from_one_node_too_large,
    demand::nothing_to_start_from,
    demand::endless_elsewhere,
    demand::member_that_nothing_asks_for,
    demand::facts_and_rows_in_the_recursion,
    demand::entities_by_name,
    demand::two_values_where_they_are_asked_for,
    fusion::rules_that_share_a_scan,
    fusion::joins_on_one_key,
    limits::forty_filtering_disjunctions,
    limits::forty_atom_disjunctions,
    limits::forty_binding_disjunctions,
    limits::sum_of_forty_choices,
    limits::totals_over_forty_choices,
    limits::twelve_joins,
    limits::two_hundred_columns,
    limits::hub,
    limits::lopsided_product,
    limits::shared_leading_columns,
    values::arithmetic_on_extremes,
    values::division_by_zero,
    values::extremes_as_the_only_column,
    values::projection_around_an_empty_input,
    values::equalities_that_widen,
    aggregates::trillion_matches,
    aggregates::trillion_walks,
    aggregates::million_groups,
    aggregates::hot_group,
    aggregates::count_around_a_negated_join,
    aggregates::top_with_ties,
    aggregates::totals_that_fit_in_the_end,
    faults::two_values_in_an_input,
    faults::two_values_in_a_column,
    faults::two_values_from_a_recursion,
    faults::violated_constraint,
    faults::int_total_too_large,
    faults::decimal_total_too_large,
    faults::count_too_large,
}

fn assert_right(case: &Case, device: Device) {
    if let Err(report) = check(case, device) {
        panic!("{report}");
    }
}
