//! Writes the first plan for a stratum: a semi-naive loop, with its joins in a good order.
//!
//! ```text
//! block0: what needs no member of the stratum
//! block1: next round, or stop at the fixpoint
//! block2: for each rule, one variant for each atom that reads a member
//! block3: return
//! ```

mod addends;
mod chain;
mod choice;
mod conjunction;
mod cost;
mod definitions;
mod extent;
mod filters;
mod goal;
mod grouping;
mod multiway;
mod push_down;
mod selectivity;
mod tables;

use corsac_frontend::{PredicateId, RuleId};
use corsac_kernel_ir::BlockId;

use self::conjunction::{Context, RulePlanner};
use self::grouping::GroupPlanner;
pub(crate) use self::tables::Tables;
use crate::distribute::Delivery;
use crate::plan::{Access, Block, Exit, Guess, Operator, Plan, Query, Slot, Term, Var};
use crate::{Pass, Placement, input_of, walk};

pub(crate) fn build(mut tables: Tables, disabled: &[Pass]) -> Plan {
    let (stratum, begins) = (tables.stratum, tables.survey.is_none());
    let members = stratum.predicates.iter().filter(|_| begins);
    let mut first = Vec::from_iter(members.filter_map(|&member| copy_input(&mut tables, member)));
    let mut repeated = Vec::new();
    tables.multiway = !disabled.contains(&Pass::MultiwayJoins);
    for &rule in &stratum.rules {
        plan_rule(&mut tables, rule, [&mut first, &mut repeated], disabled);
    }
    let [early, late] = tables.outgoing.map(|all| all.into_values().collect());
    let blocks = match stratum.recursive {
        false => vec![(first, early, Exit::Return)],
        true => vec![
            (first, early, Exit::Jump(BlockId(1))),
            (vec![], vec![], Exit::NextRound { body: BlockId(2), done: BlockId(3) }),
            (repeated, late, Exit::Jump(BlockId(1))),
            (vec![], vec![], Exit::Return),
        ],
    };
    let blocks = blocks.into_iter().map(|(queries, outgoing, exit)| Block { queries, outgoing, exit });
    Plan { tables: tables.list, blocks: blocks.collect(), tallied: false }
}

/// The query that starts a member off with its facts, if it has any.
fn copy_input(tables: &mut Tables, member: PredicateId) -> Option<Query> {
    if tables.catalog.statistics(input_of(member)).rows == 0 {
        return None;
    }
    let table = tables.input(format!("{}.input", tables.program[member].name), member, input_of(member));
    let types = tables.list[table.0].types.clone();
    let vars = (0..types.len()).map(Var);
    let is_split = tables
        .catalog
        .seat
        .as_ref()
        .is_some_and(|it| it.distribution.placement(member) != Placement::Everywhere);
    let target = tables.target(member, if is_split { Delivery::Keep } else { Delivery::Direct }, false);
    Some(Query {
        rule: None,
        names: vars.clone().map(|var| format!("c{}", var.0)).collect(),
        types,
        scan: Some(Access::scan(table, vars.clone().map(Slot::Bind).collect())),
        operators: vec![Operator::Insert(target, vars.map(Term::Var).collect())],
        rows: Guess(tables.estimates[table.0].rows),
    })
}

/// Adds a rule's queries to those that run first, and to those that run in each round.
fn plan_rule(tables: &mut Tables, id: RuleId, [first, repeated]: [&mut Vec<Query>; 2], disabled: &[Pass]) {
    let rule = &tables.program[id];
    let begins = tables.survey.is_none();
    if let Some(grouping) = &rule.grouping {
        let repeats = walk::reads(&rule.body, |predicate| tables.is_member(predicate));
        if !begins && !repeats {
            return;
        }
        let targets = targets(tables, id, repeats);
        let push_down = !repeats && !disabled.contains(&Pass::AggregatePushDown);
        let planner = GroupPlanner {
            tables,
            queries: if repeats { repeated } else { first },
            rule: id,
            variables: rule.variables.clone(),
            products: vec![],
            push_down,
            repeats,
        };
        return planner.plan(&rule.body, grouping, &targets);
    }
    let is_member = |predicate| tables.is_member(predicate);
    let base = goal::base_variant(&rule.body, &is_member).filter(|_| begins);
    let deltas = Vec::from_iter(goal::delta_variants(&rule.body, &is_member));
    let results = walk::results(rule);
    for (variants, queries, repeats) in [(Vec::from_iter(base), first, false), (deltas, repeated, true)] {
        if variants.is_empty() {
            continue;
        }
        let targets = targets(tables, id, repeats);
        let context = Context {
            rule: id,
            variables: &rule.variables,
            body: &rule.body,
            results: &results,
            partials: &[],
            repeats,
        };
        let mut planner = RulePlanner::new(tables, queries, context, None);
        for goals in variants {
            planner.plan(goals, &targets);
        }
    }
}

/// Where the rows for a rule's heads go.
fn targets(tables: &mut Tables, id: RuleId, repeats: bool) -> Vec<chain::Target> {
    let (heads, seat) = (&tables.program[id].heads, tables.catalog.seat.as_ref());
    let heads = Vec::from_iter(heads.iter().enumerate().filter(|(_, head)| tables.is_member(head.predicate)));
    let delivery = |at| seat.map_or(Delivery::Direct, |seat| seat.distribution.delivery(id, at));
    heads
        .into_iter()
        .map(|(at, head)| (tables.target(head.predicate, delivery(at), repeats), head.terms.clone()))
        .collect()
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::testing::{check_plan, plan_with};

    #[test]
    fn each_recursive_atom_has_a_variant_that_scans_its_delta() {
        check_plan(
            "p(1, 2). p(x, y) <- edge(x, y). p(x, z) <- p(x, y), p(y, z).",
            &[],
            expect![[r#"
            block0:
              scan p.input(c0, c1)
                insert p(c0, c1)
              scan edge(x, y)
                insert p(x, y)
              jump block1
            block1:
              next round block2, or at the fixpoint block3
            block2:
              scan p.delta(x, y)
                join p(y, z) on y
                insert p(x, z)
              scan p.delta(y, z)
                join p.old(x, y) on y
                insert p(x, z)
              jump block1
            block3:
              return
        "#]],
        );
    }

    #[test]
    fn joins_follow_shared_variables_whatever_the_written_order() {
        check_plan(
            "out(x, w) <- a(x, y), c(z, w), b(y, z), few(x).",
            &[],
            expect![[r#"
                block0:
                  scan few(x)
                    join a(x, y) on x by searching
                    join b(y, z) on y by searching
                    join c(z, w) on z
                    insert out(x, w)
                  return
            "#]],
        );
    }

    #[test]
    fn each_side_of_a_product_is_filtered_first() {
        let rules =
            "out(x, z) <- node(x), x > 5, a(y, z), b(y, _), y < 3. out(x, x) <- c(x, _), node(y), y < 1.";
        check_plan(
            rules,
            &[],
            expect![[r#"
                block0:
                  scan b(y, _1)
                    join a(y, z) on y by searching
                    select y < 3
                    insert factor#4(z)
                  scan node(x)
                    product factor#4(z)
                    select x > 5
                    insert out(x, z)
                  scan node(y)
                    product c(x, _1)
                    select y < 1
                    insert out(x, x)
                  return
            "#]],
        );
    }

    #[test]
    fn atoms_that_only_a_call_or_a_disjunction_ties_together_are_no_product() {
        let ties = [
            "int:string:convert[x] = int:string:convert[y]",
            "y = string:length[int:string:convert[x]]",
            "string:search(int:string:convert[x], \"1\", y)",
            "(y = x * 2 ; y = x * 3)",
            "(y = x * 2 ; edge(x, y))",
            "string:search(int:string:convert[x], \"1\", i), (b(i, y) ; c(i, y))",
        ];
        for (tie, atoms) in itertools::iproduct!(ties, ["a(x, v), node(y)", "node(x), a(y, v)"]) {
            let plan = plan_with(&format!("out(x, y, v) <- {atoms}, {tie}."), &[]).to_string();
            assert!(!plan.contains("product"), "{atoms}, {tie}\n{plan}");
        }
    }

    #[test]
    fn joins_that_only_test_for_a_match_do_not_multiply_the_rows() {
        check_plan(
            "out(x) <- out(w), a(w, x), a(x, y), y > 5, a(x, z), a(z, _).",
            &[],
            expect![[r#"
                block0:
                  jump block1
                block1:
                  next round block2, or at the fixpoint block3
                block2:
                  scan out.delta(w)
                    join a(w, x) on w
                    insert rows#2(x)
                  scan rows#2(x)
                    join a(x, y) on x
                    select y > 5
                    insert found#3(x)
                  scan rows#2(x)
                    join a(x, z) on x
                    join a(z, _1) on z
                    intersect found#3(x)
                    insert out(x)
                  jump block1
                block3:
                  return
            "#]],
        );
    }

    #[test]
    fn a_disjunction_with_few_matches_comes_before_an_atom_with_many() {
        check_plan(
            "out(y) <- out(x), a(x, y), (c(x, y) ; y = x + 1).",
            &[],
            expect![[r#"
                block0:
                  jump block1
                block1:
                  next round block2, or at the fixpoint block3
                block2:
                  scan out.delta(x)
                    join c(x, y) on x
                    intersect a(x, y)
                    insert out(y)
                  scan out.delta(x)
                    map y = x + 1
                    intersect a(x, y)
                    insert out(y)
                  jump block1
                block3:
                  return
            "#]],
        );
    }

    #[test]
    fn a_disjunction_of_tests_is_one_selection() {
        check_plan(
            "out(x) <- a(x, y), (x / y > 2 ; few(y), !b(x + 1, _)).",
            &[],
            expect![[r#"
                block0:
                  scan a(x, y)
                    map _2 = x + 1
                    select (defined(x / y) and ((x / y) > 2)) or (few(y) and not b(_2, _))
                    insert out(x)
                  return
            "#]],
        );
    }

    #[test]
    fn disjunctions_that_bind_become_unions() {
        check_plan(
            "out(x, z) <- node(x), (a(x, y) ; b(x, y)), (c(y, z) ; z = y + 1).",
            &[],
            expect![[r#"
                block0:
                  scan node(x)
                    join a(x, y) on x
                    insert union#5(x, y)
                  scan node(x)
                    join b(x, y) on x
                    insert union#5(x, y)
                  scan union#5(x, y)
                    join c(y, z) on y
                    insert out(x, z)
                  scan union#5(x, y)
                    map z = y + 1
                    insert out(x, z)
                  return
            "#]],
        );
    }

    #[test]
    fn a_recursive_branch_is_a_variant_of_its_own() {
        check_plan(
            "seen(y) <- node(y), (few(y) ; seen(x), edge(x, y)).",
            &[],
            expect![[r#"
                block0:
                  scan few(y)
                    intersect node(y) by searching
                    insert seen(y)
                  jump block1
                block1:
                  next round block2, or at the fixpoint block3
                block2:
                  scan seen.delta(x)
                    join edge(x, y) on x
                    intersect node(y)
                    insert seen(y)
                  jump block1
                block3:
                  return
            "#]],
        );
    }

    #[test]
    fn a_negated_join_is_evaluated_for_the_rows_that_reach_it() {
        check_plan(
            "out(x) <- a(x, y), !(b(y, z), z > x).",
            &[],
            expect![[r#"
                block0:
                  scan a(x, y)
                    join b(y, z) on y
                    select z > x
                    insert found#3(x, y)
                  scan a(x, y)
                    subtract found#3(x, y)
                    insert out(x)
                  return
            "#]],
        );
    }

    #[test]
    fn disjunctions_add_up_and_do_not_multiply() {
        let steps = (0..40).map(|at| format!(", (a(v{at}, v{0}) ; b(v{at}, v{0}))", at + 1));
        let plan = plan_with(&format!("out(v40) <- node(v0){}.", String::from_iter(steps)), &[]);
        assert_eq!(plan.queries().count(), 80);
    }
}
