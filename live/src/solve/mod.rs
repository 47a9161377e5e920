//! Finds the bindings of a rule one at a time, by nested lookups, starting from whatever is known of them.
//!
//! A [`Plan`] depends on the rule and on its [`Start`], and is kept until the tables' sizes may have changed much.

mod plan;
mod run;

use std::sync::{Arc, Mutex, PoisonError};

use corsac_frontend::{Atom, Literal, RuleId, VariableId};
use foldhash::HashMap;
use smallvec::SmallVec;

use self::plan::Plan;
pub(crate) use self::run::{Flow, Solver, Stop};

/// The way to a literal of a rule's body: its position in each conjunction, and between those, that of the conjunction
/// inside the literal before.
pub(crate) type Path = SmallVec<[usize; 3]>;

/// What a search is given, as a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Start {
    /// Nothing.
    Nothing,
    /// The first so many columns of one of the heads.
    Head { at: usize, columns: usize },
    /// The variables that [`own_variables`] lists.
    Binding,
    /// A row that the atom at this path has, and had not in the other tables. It finds at least every binding that holds
    /// because of that. Under a negation it is the other way about, so a row that has gone finds the bindings that it
    /// no longer stops.
    Change(Path),
    /// The shared variables of a disjunction. Only the branch at this path is searched.
    Branch(Path),
}

/// What a search is for.
pub(crate) type Goal = (RuleId, Start);

/// The plans of some rules.
#[derive(Default)]
pub(crate) struct Plans(Mutex<(u64, HashMap<Goal, Arc<Plan>>)>);

impl Plans {
    /// Plans of another `epoch` have stale codes or sizes.
    fn get(&self, epoch: u64, key: Goal, make: impl FnOnce(&Start) -> Plan) -> Arc<Plan> {
        let (made_in, plans) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if std::mem::replace(made_in, epoch) != epoch {
            plans.clear();
        }
        plans.entry(key).or_insert_with_key(|(_, start)| make(start).into()).clone()
    }
}

/// Those of a conjunction that are not local to a negation or a branch, in ascending order.
pub(crate) fn own_variables(conjunction: &[Literal]) -> Vec<VariableId> {
    let mut variables = Vec::from_iter(conjunction.iter().flat_map(Literal::variables));
    variables.sort_unstable();
    variables.dedup();
    variables
}

/// The conjunction at a path of even length.
pub(crate) fn conjunction_at<'a>(body: &'a [Literal], path: &[usize]) -> &'a [Literal] {
    path.as_chunks().0.iter().fold(body, |outer, &[at, inner]| &outer[at].conjunctions()[inner])
}

/// An atom of a body.
pub(crate) struct Leaf<'a> {
    pub path: Path,
    pub atom: &'a Atom,
    /// Whether the negations around it are odd in number.
    pub negated: bool,
}

/// Every atom, at any depth.
pub(crate) fn leaves(body: &[Literal]) -> Vec<Leaf<'_>> {
    let mut found = Vec::new();
    for (at, literal) in body.iter().enumerate() {
        if let Literal::Atom(atom) = literal {
            found.push(Leaf { path: Path::from_slice(&[at]), atom, negated: false });
        }
        for (number, inner) in literal.conjunctions().iter().enumerate() {
            found.extend(leaves(inner).into_iter().map(|leaf| Leaf {
                path: [at, number].into_iter().chain(leaf.path).collect(),
                negated: leaf.negated != matches!(literal, Literal::Not(_)),
                ..leaf
            }));
        }
    }
    found
}
