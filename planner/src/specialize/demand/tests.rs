use corsac_frontend::{Program, RuleId};
use expect_test::{Expect, expect};
use itertools::Itertools;

use crate::testing::compile;
use crate::{Given, Pass, specialize};

/// All of these are supplied.
const INPUTS: &str = "
    start(x) -> int(x).
    node(x) -> int(x).
    edge(x, y) -> int(x), int(y).
    grant(x, y) -> int(x), int(y).
    road(x, y, w) -> int(x), int(y), int(w).";

const LEFT: &str = "path(x, y) <- edge(x, y). path(x, z) <- path(x, y), edge(y, z).";
const RIGHT: &str = "path(x, y) <- edge(x, y). path(x, z) <- edge(x, y), path(y, z).";
const DOUBLE: &str = "path(x, y) <- edge(x, y). path(x, z) <- path(x, y), path(y, z).";
const CAN: &str = "can(u, r) <- grant(u, r). can(u, r) <- edge(u, g), can(g, r).";

/// The program for `out`.
fn specialized(rules: &[&str], disabled: &[Pass]) -> Program {
    let original = compile(&format!("{INPUTS}\n{}", rules.join("\n")));
    let supplied = (0..5).map(corsac_frontend::PredicateId).collect();
    let given = Given { supplied, ..Given::default() };
    specialize(&original, &[original.predicate("out").unwrap()], &given, disabled).program
}

/// The rules, in the order of their strata.
fn text(program: &Program) -> String {
    let rules = program.strata.iter().flat_map(|stratum| &stratum.rules);
    rules.map(|&rule| format!("{}\n", program.display_rule(rule))).collect()
}

#[track_caller]
fn check(rules: &[&str], expected: Expect) {
    expected.assert_eq(&text(&specialized(rules, &[])));
}

#[track_caller]
fn check_unchanged(rules: &[&str]) {
    assert_eq!(text(&specialized(rules, &[])), text(&specialized(rules, &[Pass::Demand])));
}

#[test]
fn a_column_that_never_changes_is_filtered_where_the_recursion_starts() {
    check(
        &[LEFT, "out(y) <- start(x), path(x, y), road(y, _, _)."],
        expect![[r#"
        path$asked(x) <- start(x).
        path$bf(x, y) <- edge(x, y), path$asked(x).
        path$bf(x, z) <- edge(y, z), path$bf(x, y).
        out(y) <- start(x), path$bf(x, y), road(y).
    "#]],
    );
}

#[test]
fn a_closure_grows_from_the_end_that_is_bound() {
    check(
        &[LEFT, "goal[] = 7. out(x) <- path(x, goal[])."],
        expect![[r#"
        path$asked(7) <- .
        path$fb(x, y) <- edge(x, y), path$asked(y).
        path$fb(x, end) <- edge(x, y), path$fb(y, end).
        out(x) <- path$fb(x, 7).
    "#]],
    );
    let from_seven = |rules| text(&specialized(&[rules, "out(y) <- path(7, y)."], &[]));
    assert_eq!(from_seven(RIGHT), from_seven(DOUBLE));
    check(
        &[DOUBLE, "out(y) <- path(7, y)."],
        expect![[r#"
        path$asked(7) <- .
        path$bf(x, y) <- edge(x, y), path$asked(x).
        path$bf(end, y) <- edge(x, y), path$bf(end, x).
        out(y) <- path$bf(7, y).
    "#]],
    );
}

#[test]
fn shortest_paths_between_all_pairs_start_from_one_source() {
    let rules = "least[x, y] min= w <- road(x, y, w). least[x, z] min= least[x, y] + least[y, z].";
    check(
        &[rules, "out(y, d) <- least[7, y] = d."],
        expect![[r#"
            least$asked(7) <- .
            least$bff[x, y] = w <- road[x, y] = w, least$asked(x).
            least$bff[end, y] = after <- road[x, y] = w, after = before + w, least$bff[end, x] = before, int:lt_3[after, before] = int:lt_3[w, 0].
            out(y, d) <- least$bff[7, y] = d.
            $violations(x, z, _1, _2, y) <- least$bff[x, y] = _1, least$bff[y, z] = _2, !(int:lt_3[_1 + _2, _1] = int:lt_3[_2, 0]), (_1 >= 4611686018427387904 ; _1 <= -4611686018427387904).
            $violations2(x, z, _1, _2, y) <- least$bff[x, y] = _1, least$bff[y, z] = _2, !(int:lt_3[_1 + _2, _1] = int:lt_3[_2, 0]), (_2 >= 4611686018427387904 ; _2 <= -4611686018427387904).
            $violations$sum() <- road[x, y] = w, !(int:lt_3[before + w, before] = int:lt_3[w, 0]), least$bff[end, x] = before.
        "#]],
    );
    check_unchanged(&[rules, "out(x, y) <- least[x, y] = 7."]);
}

#[test]
fn a_walk_adds_up_the_costs_of_best_values() {
    let rules = "least[x, x] min= 0 <- node(x). least[x, z] min= w + least[y, z] <- road(x, y, w).";
    check(
        &[rules, "out(y, d) <- least[7, y] = d."],
        expect![[r#"
            least$asked(7) <- .
            least$alive(x) <- node(x).
            least$alive(x) <- road(x, y, w), least$alive(y).
            least$reached[value, value] = 0 <- least$asked(value).
            least$reached[seed, y] = _2 <- road(x, y, w), _2 = w + _1, least$reached[seed, x] = _1, least$alive(y), int:lt_3[_2, _1] = int:lt_3[w, 0].
            least$bff[seed, x] = after <- node(x), after = before + 0, least$reached[seed, x] = before, int:lt_3[after, before] = int:lt_3[0, 0].
            least$bff[value, value'1] = value'2 <- least$bff[value, value'1] = value'2.
            out(y, d) <- least$bff[7, y] = d.
            $violations(x, z, w, _1, y) <- road(x, y, w), least$bff[y, z] = _1, !(int:lt_3[w + _1, w] = int:lt_3[_1, 0]), (w >= 4611686018427387904 ; w <= -4611686018427387904).
            $violations2(x, z, w, _1, y) <- road(x, y, w), least$bff[y, z] = _1, !(int:lt_3[w + _1, w] = int:lt_3[_1, 0]), (_1 >= 4611686018427387904 ; _1 <= -4611686018427387904).
            $violations$sum2() <- road(x, y, w), !(int:lt_3[_1 + w, _1] = int:lt_3[w, 0]), least$reached[seed, x] = _1, least$alive(y).
            $violations$sum() <- node(x), !(int:lt_3[before + 0, before] = int:lt_3[0, 0]), least$reached[seed, x] = before.
        "#]],
    );
}

#[test]
fn lookups_of_a_best_value_merge_only_after_its_loop() {
    let rules = "least[x] min= 0 <- start(x). least[y] min= int:max[least[x], least[x]] <- edge(x, y).";
    check(
        &[rules, "out(least[x] + least[x])."],
        expect![[r#"
        least[x] = 0 <- start(x).
        least[y] = _3 <- edge(x, y), least[x] = _1, least[x] = _2, _3 = int:max[_1, _2].
        out(_3) <- least[x] = _1, _3 = _1 + _1.
    "#]],
    );
}

#[test]
fn overflow_is_checked_as_far_as_best_values_are_evaluated() {
    let rules = "least[x, x] min= 1 <- node(x). least[x, z] min= least[x, y] * 2 <- edge(y, z).";
    check(
        &[rules, "out(y, d) <- least[7, y] = d."],
        expect![[r#"
        least$asked(7) <- .
        least$bff[x, x] = 1 <- node(x), least$asked(x).
        least$bff[x, z] = _2 <- edge(y, z), _2 = _1 * 2, _1 >= -4611686018427387904, _1 <= 4611686018427387903, least$bff[x, y] = _1.
        out(y, d) <- least$bff[7, y] = d.
        $violations(x, z, _1, y) <- edge(y, z), least$bff[x, y] = _1, !(_1 >= -4611686018427387904, _1 <= 4611686018427387903).
    "#]],
    );
    check(
        &[rules, "out(x) <- start(x)."],
        expect![[r#"
        out(x) <- start(x).
    "#]],
    );
}

#[test]
fn facts_of_a_restricted_predicate_are_read_from_the_original() {
    check(
        &[DOUBLE, "path(1, 2). out(y) <- path(7, y)."],
        expect![[r#"
            path$asked(7) <- .
            path$bf(x, y) <- edge(x, y), path$asked(x).
            path$bf(value, value'1) <- path(value, value'1), path$asked(value).
            path$bf(end, y) <- edge(x, y), path$bf(end, x).
            path$bf(end, value'1) <- path(value, value'1), path$bf(end, value).
            out(y) <- path$bf(7, y).
        "#]],
    );
}

#[test]
fn a_walk_keeps_its_seed_and_rules_that_do_not_move_apply_to_its_answers() {
    check(
        &[CAN, "can(u, r) <- can(u, p), road(p, r, _). out(r) <- can(7, r)."],
        expect![[r#"
        can$asked(7) <- .
        can$reached(value, value) <- can$asked(value).
        can$reached(seed, g) <- edge(u, g), can$reached(seed, u).
        can$bf(seed, r) <- grant(u, r), can$reached(seed, u).
        can$bf(u, r) <- road(p, r), can$bf(u, p).
        out(r) <- can$bf(7, r).
    "#]],
    );
}

#[test]
fn seeds_of_unknown_number_are_counted() {
    check(
        &[CAN, "out(u, r) <- start(u), can(u, r)."],
        expect![[r#"
        can$asked2(u) <- start(u).
        can$seeds(count) <- agg<<count = count()>> can$asked2(value).
        can$asked(g) <- edge(u, g), can$asked(u).
        can$asked(value) <- can$asked2(value), can$seeds(count), count > 64.
        can$reached(value, value) <- can$asked2(value), can$seeds(count), count <= 64.
        can$reached(seed, g) <- edge(u, g), can$reached(seed, u).
        can$bf(u, r) <- grant(u, r), can$asked(u).
        can$bf(u, r) <- edge(u, g), can$bf(g, r), can$asked(u).
        can$bf(seed, r) <- grant(u, r), can$reached(seed, u).
        out(u, r) <- start(u), can$bf(u, r).
    "#]],
    );
}

#[test]
fn mutual_recursion_is_factored() {
    let rules = "even(x, y) <- grant(x, y) ; edge(x, m), odd(m, y). odd(x, y) <- edge(x, m), even(m, y).";
    check(
        &[rules, "out(y) <- odd(7, y)."],
        expect![[r#"
        odd$asked(7) <- .
        odd$reached(value, value) <- odd$asked(value).
        odd$reached(seed, m) <- edge(x, m), even$reached(seed, x).
        even$reached(seed, m) <- edge(x, m), odd$reached(seed, x).
        odd$bf(seed, y) <- grant(x, y), even$reached(seed, x).
        out(y) <- odd$bf(7, y).
    "#]],
    );
}

#[test]
fn same_generation_takes_magic_sets() {
    let rules = "sg(x, y) <- edge(p, x), edge(p, y), x != y. sg(x, y) <- edge(a, x), sg(a, b), edge(b, y).";
    check(
        &[rules, "out(y) <- sg(7, y)."],
        expect![[r#"
        sg$asked(a) <- edge(a, x), sg$asked(x).
        sg$asked(7) <- .
        sg$bf(x, y) <- edge(p, x), edge(p, y), x != y, sg$asked(x).
        sg$bf(x, y) <- edge(a, x), edge(b, y), sg$bf(a, b), sg$asked(x).
        out(y) <- sg$bf(7, y).
    "#]],
    );
}

#[test]
fn demand_passes_through_aggregates_and_negations() {
    let helpers = "size[x] += 1 <- path(x, _). lonely(x) <- node(x), !size[x] = _. lonely(x) <- grant(x, x).";
    check(
        &[LEFT, helpers, "out(x) <- start(x), x < 9, lonely(x)."],
        expect![[r#"
        lonely$asked(x) <- start(x), x < 9.
        size$asked(x) <- node(x), lonely$asked(x).
        path$asked(x) <- size$asked(x).
        path$bf(x, y) <- edge(x, y), path$asked(x).
        path$bf(x, z) <- edge(y, z), path$bf(x, y).
        size$bf[x] = sum <- agg<<sum = count()>> path$bf(x, _1), size$asked(x).
        lonely$b(x) <- node(x), !size$bf[x] = _1, lonely$asked(x).
        lonely$b(x) <- grant(x, x), lonely$asked(x).
        out(x) <- start(x), x < 9, lonely$b(x).
    "#]],
    );
}

#[test]
fn a_constant_label_does_not_hide_a_bound_source() {
    let rules = "go(x, y, k) <- road(x, y, k). go(x, z, k) <- road(x, y, k), go(y, z, k).";
    check(
        &[rules, "out(y) <- start(x), go(x, y, 3)."],
        expect![[r#"
        go$asked(x, 3) <- start(x).
        go$bfb(x, y, k) <- road(x, y, k), go$asked(x, k).
        go$bfb(end, y, k) <- road(x, y, k), go$bfb(end, x, k).
        out(y) <- start(x), go$bfb(x, y, 3).
    "#]],
    );
}

#[test]
fn a_recursive_reader_asks_as_it_goes_unless_it_negates() {
    check(
        &[LEFT, "out(7). out(z) <- out(x), path(x, y), grant(y, z)."],
        expect![[r#"
        out(z) <- out(x), path$bf(x, y), grant(y, z).
        path$bf(x, y) <- edge(x, y), path$asked(x).
        path$bf(x, z) <- edge(y, z), path$bf(x, y).
        path$asked(x) <- out(x).
    "#]],
    );
    check_unchanged(&[LEFT, "out(7). out(x + 1) <- out(x), x < 99, !path(x, _)."]);
}

#[test]
fn readers_that_cannot_share_a_copy_get_their_own() {
    check(
        &[LEFT, "dead(y) <- path(7, y), !path(8, y). dead(0). out(z) <- dead(y), path(y, z)."],
        expect![[r#"
            path$asked(7) <- .
            path$asked(8) <- .
            path$bf(x, y) <- edge(x, y), path$asked(x).
            path$bf(x, z) <- edge(y, z), path$bf(x, y).
            dead(y) <- path$bf(7, y), !path$bf(8, y).
            path$asked2(y) <- dead(y).
            path$bf2(x, y) <- edge(x, y), path$asked2(x).
            path$bf2(x, z) <- edge(y, z), path$bf2(x, y).
            out(z) <- dead(y), path$bf2(y, z).
        "#]],
    );
}

#[test]
fn no_demand_is_computed_from_demand() {
    check_unchanged(&["f[0] = 1. f[n] = f[n - 1] * 2 <- n < 30. out(f[9])."]);
}

#[test]
fn nothing_is_restricted_where_something_needs_it_all() {
    check_unchanged(&[LEFT, "out(y) <- path(7, y). out(x) <- path(x, x)."]);
    check_unchanged(&[LEFT, "out(y) <- path(7, y). path(x, y) -> x != y."]);
    check_unchanged(&[
        LEFT,
        "far(x, y) <- path(x, y) ; path(_, x), edge(x, y). far(x, 0) <- path(_, _), node(x).",
        "out(y) <- far(7, y).",
    ]);
}

#[test]
fn a_binding_that_may_be_everything_does_not_double_a_complex_recursion() {
    let rules = "below(c, c) <- node(c).
        below(c, d) <- below(c, a), below(c, b), road(d, a, b).
        below(c, e) <- below(c, f), below(f, d), grant(e, d).";
    check_unchanged(&[rules, "out(a, b) <- start(a), start(b), below(a, b)."]);
}

#[test]
fn a_recursion_with_one_key_is_never_walked_once_for_each_seed() {
    let far = "far[0] min= 0. far[y] min= far[x] + w <- road(x, y, w).";
    let walks = |query| text(&specialized(&[far, query], &[])).contains("far$reached");
    assert!(walks("out(far[7]).") && !walks("out(far[x]) <- x = 7 ; x = 8."));
    check_unchanged(&[far, "out(far[x]) <- start(x)."]);
}

#[test]
fn the_order_of_atoms_changes_no_demand() {
    let atoms = ["start(x)", "node(z)", "grant(x, y)", "path(y, z)", "can(z, w)"];
    let demands = atoms.into_iter().permutations(atoms.len()).map(|body| {
        let program = specialized(&[RIGHT, CAN, &format!("out(w) <- {}.", body.join(", "))], &[]);
        let outline = |rule| {
            let mut names = vec![];
            program[RuleId(rule)].for_each_atom(|atom| names.push(&program[atom.predicate].name));
            format!(
                "{} <- {}",
                program[program.rules[rule].heads[0].predicate].name,
                names.iter().sorted().join(" ")
            )
        };
        (0..program.rules.len()).map(outline).sorted().join("\n")
    });
    assert!(demands.dedup().exactly_one().is_ok_and(|demands| demands.contains("$asked")));
}

#[test]
fn a_long_chain_of_recursions_grows_by_a_constant_factor() {
    const LAYERS: usize = 1000;
    let layer = |at| {
        let below = if at == 0 { "edge".to_owned() } else { format!("p{}", at - 1) };
        format!("p{at}(x, y) <- {below}(x, y) ; {below}(y, x). p{at}(x, z) <- p{at}(x, y), grant(y, z).")
    };
    let query = format!("out(y) <- p{}(7, y).", LAYERS - 1);
    let program = specialized(&[&String::from_iter((0..LAYERS).map(layer)), &query], &[]);
    assert!((3 * LAYERS..40 * LAYERS).contains(&program.rules.len()), "{} rules", program.rules.len());
}
