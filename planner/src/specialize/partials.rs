//! Names each step of a long calculation over the results of disjunctions, so that it can be taken as they come.
//!
//! ```text
//! (a = 0 ; a = 1), (b = 0 ; b = 1),        (a = 0 ; a = 1), (b = 0 ; b = 1),
//! (c = 0 ; c = 1), s = a + b + c     =>    (c = 0 ; c = 1), t = a + b, s = t + c
//! ```
//!
//! The union after each disjunction then keeps one partial result and not all the operands so far, whose combinations
//! double with each. The operations stay as they were written, so none rounds or overflows differently.

use corsac_frontend::{AggregateKind, Builtin, Expr, Grouping, Literal, Rule, Term, Variable};

use crate::keys::{Variables, variables_of};
use crate::walk;

/// The combinations of fewer disjunctions than this can be listed.
pub(super) const MANY_DISJUNCTIONS: usize = 8;
/// Ordering a body is quadratic in its literals.
const MAX_STEPS: usize = 500;

pub(super) fn name_partial_results(rule: &mut Rule) {
    // A total has to tell all the combinations apart.
    if matches!(&rule.grouping, Some(Grouping::Aggregate { aggregates, .. })
        if aggregates.iter().any(|it| it.kind == AggregateKind::Total))
    {
        return;
    }
    let unions = variables_of(rule.body.iter().filter(|literal| matches!(literal, Literal::Or(_))));
    let chosen = &unions - &variables_of(rule.body.iter().filter(|it| matches!(it, Literal::Atom(_))));
    let (mut steps, mut operands) = (Vec::new(), Vec::new());
    for literal in &mut rule.body {
        let Literal::Compare(test) = literal else { continue };
        for side in [&mut test.left, &mut test.right] {
            let used = Vec::from_iter(side.variables().into_iter().filter(|id| chosen.contains(id)));
            if Variables::from_iter(used.iter().copied()).len() >= MANY_DISJUNCTIONS {
                name_operands(side, &mut rule.variables, &mut steps);
                operands.extend(used);
            }
        }
    }
    if !steps.is_empty() {
        // Of disjunctions that look alike, the planner takes the first.
        rule.body.sort_by_cached_key(|literal| match literal {
            Literal::Or(union) => operands.iter().position(|id| union.shared.contains(id)),
            _ => None,
        });
        rule.body.extend(steps);
    }
}

/// Adds an equation to `steps` for each operation inside `expr`.
fn name_operands(expr: &mut Expr, variables: &mut Vec<Variable>, steps: &mut Vec<Literal>) {
    let Expr::Apply(_, operands) = expr else { return };
    for operand in operands {
        name_operands(operand, variables, steps);
        if let Expr::Apply(Builtin::Arithmetic(_, ty), _) = *operand
            && steps.len() < MAX_STEPS
        {
            let partial = Term::Variable(walk::fresh(variables, "partial", ty));
            steps.push(walk::equation(partial.clone(), std::mem::replace(operand, Expr::Term(partial)), ty));
        }
    }
}
