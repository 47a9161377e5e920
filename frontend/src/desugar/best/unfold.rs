//! Puts the rules of a helper in the place of its uses, where storing it would save no work.
//!
//! ```text
//! offer(y, d) <- far[x] = e, edge(x, y, w), d = e + w.   far[y] = d <- offer(y, d).
//! =>  far[y] = d <- far[x] = e, edge(x, y, w), d = e + w.
//! ```
//!
//! A helper that is joined with more stays, unless it only renames: its copy passes on one value for each key, where
//! its body would pass on all of them.

use std::collections::{BTreeSet, HashMap};
use std::mem::take;

use itertools::Itertools;

use super::Clause;
use crate::draft::{Draft, atoms, rename, rename_terms, rescope};
use crate::{Literal, PredicateId, Term, VariableId};

/// A recursion with more rules is left as it is, which also bounds the time that this takes.
const MOST_RULES: usize = 100;

/// The most literals that the rules made from one helper may have in all.
const MOST_LITERALS: usize = 200;

/// Unfolds those of `candidates` that it can, and returns the others.
pub fn helpers(clauses: &mut Vec<Clause>, candidates: &BTreeSet<PredicateId>) -> Vec<PredicateId> {
    let mut kept = Vec::from_iter(candidates.iter().copied());
    while clauses.len() <= MOST_RULES
        && let Some(at) = kept.iter().position(|&helper| unfolds(helper, clauses))
    {
        let helper = kept.remove(at);
        let (definitions, others): (Vec<_>, Vec<_>) =
            take(clauses).into_iter().partition(|clause| clause.draft.heads[0].predicate == helper);
        for clause in others {
            match use_of(helper, &clause.draft) {
                Some(at) => clauses.extend(definitions.iter().map(|each| substituted(&clause, at, each))),
                None => clauses.push(clause),
            }
        }
    }
    kept
}

/// Where the body's own conjunction reads `helper`.
fn use_of(helper: PredicateId, rule: &Draft) -> Option<usize> {
    rule.body.iter().position(|literal| matches!(literal, Literal::Atom(atom) if atom.predicate == helper))
}

fn unfolds(helper: PredicateId, clauses: &[Clause]) -> bool {
    let rules = || clauses.iter().map(|clause| &clause.draft);
    let uses = |rule: &Draft| atoms(&rule.body).iter().filter(|atom| atom.predicate == helper).count();
    let definitions = rules().filter(|rule| rule.heads[0].predicate == helper).collect_vec();
    let readers = rules().filter(|rule| uses(rule) > 0).collect_vec();
    let is_simple = |rule: &&Draft| {
        rule.heads[0].predicate != helper && uses(rule) == 1 && use_of(helper, rule).is_some()
    };
    let pairs = || readers.iter().cartesian_product(&definitions);
    readers.iter().all(is_simple)
        && pairs().all(|(reader, definition)| atoms(&reader.body).len() == 1 || renames(definition))
        && pairs().map(|(reader, definition)| reader.body.len() + definition.body.len()).sum::<usize>()
            <= MOST_LITERALS
}

/// Whether it reads one atom, and keeps all of that but perhaps the value.
fn renames(rule: &Draft) -> bool {
    let is_kept = |term: &Term| term.as_variable().is_none() || rule.heads[0].terms.contains(term);
    matches!(atoms(&rule.body)[..], [atom] if atom.terms.iter().rev().skip(1).all(is_kept))
}

/// `reader`, with the body of `definition` for its atom `at`.
fn substituted(reader: &Clause, at: usize, definition: &Clause) -> Clause {
    let Clause { mut draft, steps } = reader.clone();
    let Literal::Atom(atom) = draft.body.remove(at) else { unreachable!("`use_of` finds an atom") };
    let Clause { draft: mut inner, steps: mut inner_steps } = definition.clone();

    let mut same = HashMap::new();
    for pair in inner.heads[0].terms.iter().zip(&atom.terms) {
        if let (Term::Variable(own), Term::Variable(argument)) = pair {
            same.entry(*own).or_insert(*argument);
        }
    }
    let offset = draft.variables.len();
    let change = |id: &mut VariableId| *id = same.get(id).copied().unwrap_or(VariableId(id.0 + offset));
    draft.variables.append(&mut inner.variables);
    rename(&mut inner.body, &change);
    rename_terms(&mut inner.heads[0].terms, &change);
    inner_steps.iter_mut().for_each(|(step, _)| rename(std::slice::from_mut(step), &change));

    let different =
        inner.heads.remove(0).terms.into_iter().zip(atom.terms).filter(|(own, other)| own != other);
    inner.body.extend(different.map(|(own, argument)| draft.equation(argument, own)));
    draft.body.splice(at..at, inner.body);
    let outer = draft.head_variables();
    rescope(&mut draft.body, &outer);
    Clause { draft, steps: [inner_steps, steps].concat() }
}
