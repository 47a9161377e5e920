//! Chooses the order of joins, from sizes and distinct counts.
//!
//! The next atom is always one that shares a variable with those before it, if there is one, and among
//! those the one with the fewest matches for each row. The first atom is the one from which that greedy
//! order costs least.

use std::collections::BTreeSet;

use corsac_frontend::{Atom, Literal, Term, VariableId};
use corsac_kernel_ir::Domain;
use itertools::Itertools;

use crate::Statistics;

/// The cost of sorting a row into an index, and of using a table as it lies, in scans of a row.
const INDEX_COST: f64 = 4.0;
const SORTED_INDEX_COST: f64 = 0.25;
/// The share of rows that a comparison is taken to keep.
const SELECTIVITY: f64 = 0.3;
/// How many first atoms to try, smallest and largest in turn.
const STARTS: usize = 12;
/// A member of the stratum is taken to be large, and to have many matches for each key.
const GROWING_ROWS: u64 = 1 << 26;
const GROWING_DISTINCT: i64 = 1 << 16;

/// An atom that may be joined next.
pub(super) struct Candidate<'a> {
    /// Its position among the goals.
    pub goal: usize,
    pub atom: &'a Atom,
    pub statistics: Statistics,
}

/// What joining an atom does to a stream.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Effect {
    /// Whether it multiplies rows that it shares no variable with.
    pub product: bool,
    /// The rows out for each row in.
    pub fanout: f64,
}

pub(super) fn growing(arity: usize) -> Statistics {
    Statistics::unmeasured(GROWING_ROWS, &vec![Domain::range(1, GROWING_DISTINCT); arity])
}

impl Candidate<'_> {
    fn is_key(&self, column: usize, bound: &BTreeSet<VariableId>) -> bool {
        match self.atom.terms[column] {
            Term::Variable(variable) => bound.contains(&variable),
            Term::Constant(_) => true,
        }
    }

    fn matches(&self, bound: &BTreeSet<VariableId>) -> f64 {
        let keys = (0..self.atom.terms.len()).filter(|&column| self.is_key(column, bound));
        let distinct: f64 =
            keys.map(|column| self.statistics.columns[column].distinct.max(1) as f64).product();
        // Keys are correlated, so there are never more different ones than rows.
        self.statistics.rows as f64 / distinct.min(self.statistics.rows.max(1) as f64)
    }

    /// An atom whose new variables are all `unused` only tests that some row exists.
    fn effect(&self, bound: &BTreeSet<VariableId>, unused: &BTreeSet<VariableId>) -> Effect {
        let tests =
            self.atom.variables().all(|variable| bound.contains(&variable) || unused.contains(&variable));
        let fanout = if tests { self.matches(bound).min(0.5) } else { self.matches(bound) };
        Effect {
            product: fanout > 1.0 && !self.atom.variables().any(|variable| bound.contains(&variable)),
            fanout,
        }
    }

    fn index_cost(&self, bound: &BTreeSet<VariableId>) -> f64 {
        let keys_lead = (0..self.atom.terms.len()).is_sorted_by_key(|column| !self.is_key(column, bound));
        self.statistics.rows as f64
            * if self.statistics.sorted && keys_lead { SORTED_INDEX_COST } else { INDEX_COST }
    }
}

/// The position of the best atom to join next.
pub(super) fn next<'a>(
    candidates: impl IntoIterator<Item = &'a Candidate<'a>>,
    bound: &BTreeSet<VariableId>,
    unused: &BTreeSet<VariableId>,
) -> Option<(usize, Effect)> {
    let effects = candidates.into_iter().map(|candidate| candidate.effect(bound, unused)).enumerate();
    effects.reduce(|best, other| if other.1 < best.1 { other } else { best })
}

/// The position of the best atom to scan. Equalities among `comparisons` connect atoms as variables do.
pub(super) fn first(
    candidates: &[Candidate],
    comparisons: &[&Literal],
    unused: &BTreeSet<VariableId>,
) -> Option<usize> {
    let by_size = (0..candidates.len()).sorted_by_key(|&at| candidates[at].statistics.rows);
    let starts = by_size.clone().interleave(by_size.rev()).unique().take(STARTS).sorted();
    let costs = starts.map(|start| (start, total_cost(candidates, start, comparisons.to_vec(), unused)));
    costs.min_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0)
}

fn total_cost(
    candidates: &[Candidate],
    start: usize,
    mut comparisons: Vec<&Literal>,
    unused: &BTreeSet<VariableId>,
) -> f64 {
    let mut rest = Vec::from_iter(candidates);
    let scanned = rest.remove(start);
    let mut bound = BTreeSet::new();
    bind(&mut bound, [], &mut comparisons);
    let (mut rows, mut cost) = (scanned.matches(&bound), scanned.statistics.rows as f64);
    rows *= bind(&mut bound, scanned.atom.variables(), &mut comparisons);
    while let Some((at, effect)) = next(rest.iter().copied(), &bound, unused) {
        let joined = rest.remove(at);
        cost += joined.index_cost(&bound) + rows * (1.0 + effect.fanout);
        rows *= effect.fanout * bind(&mut bound, joined.atom.variables(), &mut comparisons);
    }
    cost
}

/// Adds `variables` to `bound`, and all that `comparisons` then define. Removes the comparisons that are
/// used, and returns the share of rows that pass those that are tests.
fn bind(
    bound: &mut BTreeSet<VariableId>,
    variables: impl IntoIterator<Item = VariableId>,
    comparisons: &mut Vec<&Literal>,
) -> f64 {
    bound.extend(variables);
    let (mut before, mut share) = (usize::MAX, 1.0);
    while comparisons.len() < std::mem::replace(&mut before, comparisons.len()) {
        comparisons.retain(|comparison| {
            let Some(defined) = comparison.binds(bound) else { return true };
            share *= if defined.is_empty() { SELECTIVITY } else { 1.0 };
            bound.extend(defined);
            false
        });
    }
    share
}
