//! A predicate that is expanded has no tuples to check, so a constraint on it is checked wherever a use holds.
//!
//! ```text
//! f[x] = y -> y >= 0.   p(z) <- q(w), !f[w] = z, r(z).
//! =>  $violations(x, y) <- !(y >= 0), q(w), r(z), f[w] = z, x = w, y = z.
//! ```

use std::collections::BTreeSet;

use super::constraint;
use crate::draft::{Draft, rename, rename_terms};
use crate::lower::{Lowered, Read, Shape};
use crate::{Atom, Literal, PredicateId, VariableId};

/// The first atom of `predicate` in the body's own conjunction, with its position.
pub fn subject(draft: &Draft, predicate: PredicateId) -> Option<(usize, &Atom)> {
    draft.body.iter().enumerate().find_map(|(index, literal)| match literal {
        Literal::Atom(atom) if atom.predicate == predicate => Some((index, atom)),
        _ => None,
    })
}

/// A copy of each of the `constraints` for each use of `predicate` in `rules`. A rule of a predicate that is
/// `pending` may not bind its own variables, so its copies become constraints on that predicate in turn.
pub fn check<'r>(
    predicate: PredicateId,
    constraints: &[Lowered],
    rules: impl Iterator<Item = &'r Lowered>,
    pending: &BTreeSet<PredicateId>,
) -> Vec<Lowered> {
    let mut checks = Vec::new();
    for rule in rules.filter(|rule| !constraints.is_empty() && !matches!(rule.shape, Shape::Check(_))) {
        let (mut around, mut reads) = (Vec::new(), rule.reads.clone());
        if let [head] = &rule.draft.heads[..]
            && pending.contains(&head.predicate)
        {
            around.push(Literal::Atom(head.clone()));
            reads.push(Read { predicate: head.predicate, negated: false, span: rule.draft.span });
        }
        let around = Vec::from_iter(&around);
        for_each_use(predicate, &rule.draft.body, &around, &mut |atom, context| {
            checks.extend(constraints.iter().map(|each| copy(each, &rule.draft, atom, context, &reads)));
        });
    }
    checks
}

/// Visits each atom of `predicate` with its conjunction, and the rest of those that enclose that.
fn for_each_use<'l>(
    predicate: PredicateId,
    conjunction: &'l [Literal],
    around: &[&'l Literal],
    visit: &mut impl FnMut(&Atom, &[&Literal]),
) {
    let mut context = Vec::from_iter(conjunction.iter().chain(around.iter().copied()));
    for (index, literal) in conjunction.iter().enumerate() {
        match literal {
            Literal::Atom(atom) if atom.predicate == predicate => visit(atom, &context),
            _ => {
                context.remove(index);
                literal
                    .conjunctions()
                    .iter()
                    .for_each(|inner| for_each_use(predicate, inner, &context, visit));
                context.insert(index, literal);
            }
        }
    }
}

/// `constraint`, with the `context` of one use in `user` in place of its subject.
fn copy(constraint: &Lowered, user: &Draft, atom: &Atom, context: &[&Literal], reads: &[Read]) -> Lowered {
    let (index, own) =
        subject(&constraint.draft, atom.predicate).expect("the constraint is on this predicate");
    let mut draft = constraint.draft.clone();
    let offset = draft.variables.len();
    let shift = |id: &mut VariableId| id.0 += offset;
    let (mut context, mut arguments) = (Vec::from_iter(context.iter().copied().cloned()), atom.terms.clone());
    rename(&mut context, &shift);
    rename_terms(&mut arguments, &shift);
    draft.variables.extend(user.variables.iter().cloned());
    context
        .extend(own.terms.iter().zip(arguments).map(|(own, argument)| draft.equation(own.clone(), argument)));
    draft.body.splice(index..=index, context);

    let check = match &constraint.shape {
        Shape::Check(check) => check.clone(),
        _ => constraint::as_written(&constraint.draft),
    };
    let mut reads = [&constraint.reads, reads].concat();
    reads.sort_by_key(|read| read.predicate);
    reads.dedup_by_key(|read| read.predicate);
    Lowered::check(draft, check, reads)
}
