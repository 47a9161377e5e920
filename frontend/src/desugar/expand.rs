//! A predicate whose derivation type is `"Derived"` may leave variables for its uses to bind. Then it has no
//! tuples of its own, and its rules are copied into each use.
//!
//! ```text
//! twice[x] = y <- y = x * 2.   p(z) <- q(w), twice[w] = z.   =>   p(z) <- q(w), y = x * 2, x = w, y = z.
//! ```

use std::collections::BTreeSet;
use std::mem::take;

use itertools::Itertools;

use super::index::Index;
use super::{implied, uses};
use crate::catalog::{Catalog, Derivation};
use crate::diagnostics::{Limit, Mistake, Report};
use crate::draft::{Draft, conjunctions_mut, or, rename, rename_terms};
use crate::limits::{MAX_DEPTH, MAX_LITERALS};
use crate::lower::{Lowered, Shape};
use crate::safety::is_safe;
use crate::types::Evidence;
use crate::{Atom, Literal, PredicateId, Value, VariableId};

/// Returns the predicates that are gone. One that is recursive, has facts or a file, or has a rule of another
/// shape stays, and its rules must be safe.
pub fn derived(
    rules: &mut Vec<Lowered>,
    facts: &[Vec<Vec<Value>>],
    catalog: &Catalog,
    columns: &[Vec<Evidence>],
    report: &mut Report,
) -> Vec<PredicateId> {
    let candidates = catalog
        .iter()
        .filter(|&(id, entry)| entry.derivation == Derivation::Expanded && facts[id.0].is_empty());
    let mut pending: BTreeSet<_> = candidates.map(|(id, _)| id).collect();
    catalog.files.iter().for_each(|file| _ = pending.remove(&file.predicate));
    if pending.is_empty() {
        return Vec::new();
    }
    let order = order(rules, &pending);
    let mut index = Index::default();
    index.extend(take(rules));
    let (mut expanded, mut all_fit) = (Vec::new(), true);
    for id in order {
        pending.remove(&id);
        let own = || index.writers(id);
        if own().all(is_safe)
            || !own().all(|rule| matches!(rule.shape, Shape::Plain) && rule.draft.heads.len() == 1)
        {
            continue;
        }
        let definitions = index.take_writers(id).into_iter().map(|rule| rule.draft).collect_vec();
        index.extend(implied::keys(id, &definitions, catalog, columns));
        let open = index.take_readers(id, |rule| needs_uses(rule, id, &definitions));
        expanded.push(id);
        // Only the limit on the size of rules bounds the number of checks, and the work of copying.
        if !all_fit {
            continue;
        }
        index.extend(uses::check(id, &open, index.readers(id), &pending));
        index.edit_readers(id, |rule| {
            if let Err(limit) = expand(rule, id, &definitions) {
                report.add(Mistake::TooLarge(limit).at(rule.draft.span));
                all_fit = false;
            }
        });
    }
    *rules = index.into_rules();
    // A check would only repeat the mistakes of the rule that it was copied from.
    let is_check = |rule: &Lowered| matches!(rule.shape, Shape::Check(_));
    if !expanded.is_empty() && !rules.iter().all(|rule| is_check(rule) || is_safe(rule)) {
        rules.retain(|rule| !is_check(rule));
    }
    expanded
}

/// The `candidates`, each after those that its rules read. Those on a cycle, or after one, are left out.
fn order(rules: &[Lowered], candidates: &BTreeSet<PredicateId>) -> Vec<PredicateId> {
    let pairs = rules.iter().flat_map(|rule| {
        let heads = rule.draft.heads.iter().map(|head| head.predicate).filter(|id| candidates.contains(id));
        heads.flat_map(|head| rule.reads.iter().map(move |read| (read.predicate, head)))
    });
    let followers = pairs.filter(|(read, _)| candidates.contains(read)).into_group_map();
    let mut waits = followers.values().flatten().copied().counts();
    let mut ready = BTreeSet::from_iter(candidates.iter().copied().filter(|id| !waits.contains_key(id)));
    let mut order = Vec::new();
    while let Some(id) = ready.pop_first() {
        order.push(id);
        for &follower in followers.get(&id).into_iter().flatten() {
            let left = waits.entry(follower).or_default();
            *left -= 1;
            ready.extend((*left == 0).then_some(follower));
        }
    }
    order
}

/// Whether `rule` is a constraint that relies on the tuples of `predicate` to bind its variables.
fn needs_uses(rule: &Lowered, predicate: PredicateId, definitions: &[Draft]) -> bool {
    matches!(rule.shape, Shape::Constraint | Shape::Check(_))
        && uses::subject(&rule.draft, predicate).is_some()
        && is_safe(rule)
        && {
            let mut copy = rule.clone();
            expand(&mut copy, predicate, definitions).is_ok() && !is_safe(&copy)
        }
}

/// A body that would grow too large stays as it is.
fn expand(rule: &mut Lowered, predicate: PredicateId, definitions: &[Draft]) -> Result<(), Limit> {
    let counts = !matches!(rule.shape, Shape::Plain | Shape::Constraint | Shape::Check(_));
    let mut body = rule.draft.body.clone();
    Expansion { predicate, definitions, counts }.conjunction(&mut body, &mut rule.draft);
    match measure(&body) {
        (_, depth) if depth > MAX_DEPTH => Err(Limit::Depth),
        (size, _) if size > MAX_LITERALS => Err(Limit::Literals),
        _ => {
            rule.draft.body = body;
            rule.rescope();
            Ok(())
        }
    }
}

struct Expansion<'e> {
    predicate: PredicateId,
    definitions: &'e [Draft],
    /// Whether the rule counts its bindings, to which the variables of a definition must not add.
    counts: bool,
}

impl Expansion<'_> {
    fn conjunction(&self, literals: &mut Vec<Literal>, draft: &mut Draft) {
        for mut literal in take(literals) {
            conjunctions_mut(&mut literal).iter_mut().for_each(|inner| self.conjunction(inner, draft));
            match (&literal, self.definitions) {
                (Literal::Atom(atom), [only]) if atom.predicate == self.predicate => {
                    let mut copy = || instance(only, atom, draft);
                    // Only a branch has variables of its own, and a disjunction needs two.
                    let may_repeat =
                        self.counts && only.body.iter().any(|each| !matches!(each, Literal::Compare(_)));
                    literals.extend(if may_repeat { vec![or(vec![copy(), copy()])] } else { copy() });
                }
                (Literal::Atom(atom), several) if atom.predicate == self.predicate => {
                    literals.push(or(several.iter().map(|each| instance(each, atom, draft)).collect()));
                }
                _ => literals.push(literal),
            }
        }
    }
}

/// The body of `definition` with new variables, and its head equated with `atom`.
fn instance(definition: &Draft, atom: &Atom, draft: &mut Draft) -> Vec<Literal> {
    let offset = draft.variables.len();
    draft.variables.extend(definition.variables.iter().cloned());
    let shift = |id: &mut VariableId| id.0 += offset;
    let (mut body, mut head) = (definition.body.clone(), definition.heads[0].terms.clone());
    rename(&mut body, &shift);
    rename_terms(&mut head, &shift);
    body.extend(
        head.into_iter().zip(&atom.terms).map(|(own, argument)| draft.equation(own, argument.clone())),
    );
    body
}

/// The number of literals, and how deep they nest.
fn measure(conjunction: &[Literal]) -> (usize, usize) {
    let inner = conjunction.iter().flat_map(Literal::conjunctions).map(|inner| measure(inner));
    inner.fold((conjunction.len(), 0), |(size, depth), inner| (size + inner.0, depth.max(inner.1 + 1)))
}
