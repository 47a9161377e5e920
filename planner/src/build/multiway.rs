//! Closes a cycle of joins from whichever side has the fewest matches, row by row.
//!
//! ```text
//! scan e(a, b)               scan e(a, b)                              scan e(a, b)
//!   join e(b, c) on b   =>     where e(b, _) has fewer than e(a, _)      where e(a, _) has fewer than e(b, _)
//!   intersect e(a, c)          join e(b, c) on b                         join e(a, c) on a
//!                              intersect e(a, c)                         intersect e(b, c)
//! ```
//!
//! This is the count, propose and intersect of a generic join. A row costs the shortest of its lists and not the one
//! that a fixed order names, so the triangles of `n` edges take `n^1.5` steps however skewed they are, and nothing is
//! stored on the way. Each way is a plain query, and fuses like any other.

use corsac_frontend::Term;
use itertools::Itertools;

use super::chain::Chain;
use super::conjunction::RulePlanner;
use super::goal::Goal;
use crate::plan::Access;

/// The ways multiply. This many take in every clique of five nodes, and later cycles are closed from one side.
const MAX_WAYS: usize = 24;
/// A join that samples show to have no more matches for each row than this has little to gain.
const FEW_MATCHES: f64 = 2.0;

impl<'a> RulePlanner<'a, '_> {
    fn lookup(&self, chain: &Chain, goal: &Goal) -> Option<Access> {
        let atom = goal.atom()?;
        let access = chain.lookup(self.tables, self.table_of(atom), goal.version, &atom.terms);
        (access.reads().next().is_some() && !self.tables.list[access.table.0].is_unique(&access))
            .then_some(access)
    }

    /// The positions of the goals that could bind the same variable as `next`, by way of something that it does not
    /// have. Joining `next` would leave `rows`.
    pub fn rivals(&self, chain: &Chain, next: &Goal, goals: &[Goal], rows: f64) -> Vec<usize> {
        let is_few = self.tables.survey.is_some() && rows <= FEW_MATCHES * chain.rows;
        if !self.tables.multiway || is_few || self.lookup(chain, next).is_none() {
            return vec![];
        }
        let (own, bound) = (next.literal.variables(), chain.bound());
        let closes = |goal: &Goal| {
            goal.literal
                .variables()
                .iter()
                .any(|variable| bound.contains(variable) && !own.contains(variable))
                && self.lookup(chain, goal).is_some()
                && !self.is_looked_up_after(chain, next, goal)
        };
        let binding = |variable| {
            goals.iter().positions(|it| it.literal.variables().contains(variable) && closes(it)).collect_vec()
        };
        let mut rivals =
            own.iter().filter(|it| !bound.contains(it)).map(binding).max_by_key(Vec::len).unwrap_or_default();
        rivals.truncate((MAX_WAYS / chain.ways).saturating_sub(1));
        rivals
    }

    /// Whether `goal` is a function whose key `next` binds, and which would have more matches than that if it came
    /// first. That is a foreign key: going against it takes an index of each table, and is seldom the shorter way.
    fn is_looked_up_after(&self, chain: &Chain, next: &Goal, goal: &Goal) -> bool {
        let Some(atom) = goal.atom() else { return false };
        let (key, values) = atom.terms.split_at(self.tables.list[self.table_of(atom).0].keys);
        let fanout = |goal| {
            let (model, stream) = self.model(std::slice::from_ref(goal), chain.bound(), chain.rows);
            model.next(&stream).map_or(0.0, |step| step.fanout)
        };
        let own = next.literal.variables();
        !values.is_empty()
            && key
                .iter()
                .filter_map(Term::as_variable)
                .all(|it| own.contains(&it) || chain.bound().contains(&it))
            && fanout(goal) > fanout(next)
    }

    /// For `next` and each of its rivals, the rows for which it has the fewest matches, joined with it; and the goals
    /// that are then left.
    pub fn ways<'g>(
        &self,
        chain: &Chain<'a>,
        next: Goal<'g>,
        goals: &[Goal<'g>],
        rivals: &[usize],
        rows: f64,
    ) -> Vec<(Chain<'a>, Vec<Goal<'g>>)> {
        let all = [&[next], goals].concat();
        let sides = [0].into_iter().chain(rivals.iter().map(|at| at + 1)).collect_vec();
        let lookups = sides.iter().filter_map(|&at| self.lookup(chain, &all[at])).collect_vec();
        let way = |(way, &at)| {
            let (mut chain, mut rest) = (chain.clone(), all.clone());
            chain.take_way(way, lookups.clone());
            self.read(&mut chain, &rest.remove(at), rows / sides.len() as f64);
            (chain, rest)
        };
        sides.iter().enumerate().map(way).collect()
    }
}

#[cfg(test)]
mod tests {
    use corsac_kernel_ir::Domain;
    use expect_test::expect;
    use itertools::Itertools;

    use crate::testing::{check_plan, plan_with, with_inputs};
    use crate::{Catalog, ColumnStatistics, Statistics, input_of, plan};

    #[test]
    fn a_triangle_is_closed_from_either_side() {
        check_plan(
            "out(x, y, z) <- edge(x, y), edge(y, z), edge(x, z).",
            &[],
            expect![[r#"
            block0:
              scan edge(x, y)
                multiway: where edge(y, _) has fewer matches than edge(x, _)
                join edge(y, z) on y
                intersect edge(x, z)
                insert out(x, y, z)
              scan edge(x, y)
                multiway: where edge(x, _) has fewer matches than edge(y, _)
                join edge(x, z) on x
                intersect edge(y, z)
                insert out(x, y, z)
              return
        "#]],
        );
    }

    fn plan_unsorted(rules: &str) -> String {
        let (program, mut catalog) = with_inputs(rules);
        let edge = input_of(program.predicate("edge").unwrap());
        catalog.record(edge, Statistics { sorted: false, ..catalog.statistics(edge).clone() });
        plan(&program, &program.strata[0], &catalog, None, &[]).to_string()
    }

    #[test]
    fn every_order_of_a_triangle_scans_the_same_side() {
        for atoms in ["edge(x, y)", "edge(y, z)", "edge(x, z)"].into_iter().permutations(3) {
            let rule = format!("out(x, y, z) <- {}.", atoms.join(", "));
            for plan in [plan_with(&rule, &[]).to_string(), plan_unsorted(&rule)] {
                assert_eq!(plan.matches("scan edge(x, y)").count(), 2, "{plan}");
            }
        }
    }

    #[test]
    fn a_cycle_is_not_closed_against_a_foreign_key() {
        let (program, mut catalog) =
            with_inputs("out(order, supplier) <- c(order, nation), a(order, supplier), b(supplier, nation).");
        let ways =
            |catalog: &Catalog| plan(&program, &program.strata[0], catalog, None, &[]).queries().count();
        for (name, rows, keys, distinct) in
            [("c", 100, 1, [100, 5]), ("a", 400_000, 2, [100_000, 50_000]), ("b", 50_000, 1, [50_000, 5])]
        {
            let column = |distinct| ColumnStatistics { domain: Domain::range(0, 99_999), distinct };
            let statistics = Statistics { rows, keys, sorted: true, columns: distinct.map(column).into() };
            catalog.record(input_of(program.predicate(name).unwrap()), statistics);
        }
        assert_eq!(ways(&catalog), 1);

        let suppliers = input_of(program.predicate("b").unwrap());
        catalog.record(suppliers, Statistics { keys: 2, ..catalog.statistics(suppliers).clone() });
        assert_eq!(ways(&catalog), 2);
    }

    #[test]
    fn a_path_has_one_way_and_the_ways_of_a_clique_are_bounded() {
        let ways = |nodes: usize, is_edge: fn(usize, usize) -> bool| {
            let pairs =
                (0..nodes).flat_map(|a| (a + 1..nodes).map(move |b| (a, b))).filter(|&(a, b)| is_edge(a, b));
            let body = Vec::from_iter(pairs.map(|(a, b)| format!("edge(v{a}, v{b})"))).join(", ");
            let head = Vec::from_iter((0..nodes).map(|at| format!("v{at}"))).join(", ");
            plan_with(&format!("out({head}) <- {body}."), &[]).queries().count()
        };
        assert_eq!(ways(5, |a, b| a + 1 == b), 1);
        assert_eq!([4, 5, 8].map(|nodes| ways(nodes, |_, _| true)), [6, 24, 24]);
    }
}
