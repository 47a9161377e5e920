//! Tells a sequence that only its first positions are read, so that it need not sort the rest.
//!
//! ```text
//! ranked(i; s) <- seq<<>> score(s).              ranked(i; s) <- seq<<first 10>> score(s).
//! best(s) <- ranked(i; s), i < 10.         =>    best(s) <- ranked(i; s), i < 10.
//! ```

use std::collections::HashMap;

use corsac_frontend::{CompareOp, Expr, Grouping, Literal, PredicateId, Program, Term, Value};

use super::strata::Predicates;

/// For each column that is read, a number that the values that matter are below.
type Bounds = HashMap<(PredicateId, usize), i64>;

pub(super) fn push_limits(program: &mut Program, results: &Predicates) {
    let mut bounds = Bounds::new();
    program.rules.iter().for_each(|rule| gather(&rule.body, &mut bounds));
    for rule in &mut program.rules {
        let Some(Grouping::Sequence { position, limit, .. }) = &mut rule.grouping else { continue };
        let of_heads = rule.heads.iter().map(|head| {
            let column = head.terms.iter().position(|term| term.as_variable() == Some(*position));
            let bound = column.and_then(|column| bounds.get(&(head.predicate, column)).copied());
            bound.filter(|_| !results.contains(&head.predicate)).unwrap_or(i64::MAX)
        });
        *limit = of_heads.max().filter(|&bound| bound < i64::MAX).map(|bound| bound.max(1).unsigned_abs());
    }
}

fn gather(body: &[Literal], bounds: &mut Bounds) {
    let mut below = HashMap::new();
    for (term, bound) in body.iter().filter_map(upper_bound) {
        below.entry(term).and_modify(|known: &mut i64| *known = bound.min(*known)).or_insert(bound);
    }
    for literal in body {
        literal.conjunctions().iter().for_each(|inner| gather(inner, bounds));
        let Literal::Atom(atom) = literal else { continue };
        for (column, term) in atom.terms.iter().enumerate() {
            let bound = match term {
                Term::Constant(Value::Int(only)) => only.saturating_add(1),
                _ => below.get(term).copied().unwrap_or(i64::MAX),
            };
            bounds
                .entry((atom.predicate, column))
                .and_modify(|known| *known = bound.max(*known))
                .or_insert(bound);
        }
    }
}

/// The term that a literal keeps below a constant, and that constant.
fn upper_bound(literal: &Literal) -> Option<(&Term, i64)> {
    let Literal::Compare(test) = literal else { return None };
    let (lesser, greater, inclusive) = match test.op {
        CompareOp::Less | CompareOp::LessOrEqual => (&test.left, &test.right, test.op != CompareOp::Less),
        CompareOp::Greater | CompareOp::GreaterOrEqual => {
            (&test.right, &test.left, test.op != CompareOp::Greater)
        }
        CompareOp::Equal | CompareOp::NotEqual => return None,
    };
    match (lesser, greater) {
        (Expr::Term(term), Expr::Term(Term::Constant(Value::Int(bound)))) => {
            Some((term, bound.saturating_add(inclusive.into())))
        }
        _ => None,
    }
}
