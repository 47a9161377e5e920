//! Restricts columns that a recursion never changes, by a test in the rules that start it.
//!
//! ```text
//! path(x, y) <- edge(x, y).                    path$bf(x, y) <- edge(x, y), path$asked(x).
//! path(x, z) <- path(x, y), edge(y, z).   =>   path$bf(x, z) <- edge(y, z), path$bf(x, y).
//! ```
//!
//! Every column of a helper that is not recursive is of this kind.

use std::collections::BTreeMap;

use corsac_frontend::{Atom, PredicateId};

use super::draft::{Draft, Port, projected, renamed};
use super::family::{Family, Lane};

/// The columns of a member that are in `lanes`.
pub(super) fn columns_in(lanes: &[Lane], member: PredicateId) -> Vec<usize> {
    lanes.iter().map(|lane| lane[&member]).collect()
}

/// Copies every member, with one demand for them all. It is named after `first`.
pub(super) fn filter(
    draft: &mut Draft,
    family: &Family,
    lanes: &[Lane],
    first: PredicateId,
) -> BTreeMap<PredicateId, Port> {
    let demand = draft.add_asked(first, &columns_in(lanes, first));
    let port = |&member| (member, Port { copy: draft.add_copy(member, &columns_in(lanes, member)), demand });
    let ports = BTreeMap::from_iter(family.clauses.keys().map(port));
    let in_copy = |atom: &Atom| renamed(atom, ports[&atom.predicate].copy);
    for clause in family.all() {
        let guard = projected(&clause.head, &columns_in(lanes, clause.head.predicate), demand);
        let guard = (clause.calls.is_empty() || clause.reads_pending(&draft.traits)).then_some(guard);
        draft.add_rule(clause.rule(in_copy(&clause.head), clause.calls.iter().map(in_copy).chain(guard)));
    }
    ports
}
