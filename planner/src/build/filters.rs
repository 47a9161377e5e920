//! Takes the goals that can be evaluated one row at a time: comparisons, and the negations and disjunctions
//! that need no join.

use corsac_frontend::Literal;
use corsac_kernel_ir::BinaryOp;
use itertools::Itertools;

use super::chain::Chain;
use super::conjunction::RulePlanner;
use super::goal::Goal;
use crate::plan::Expr;

/// A balanced tree, so that a long list does not make a deep expression.
fn combine(op: BinaryOp, tests: Vec<Expr>) -> Expr {
    let empty = if op == BinaryOp::And { Expr::TRUE } else { Expr::FALSE };
    tests.into_iter().tree_reduce(|left, right| Expr::binary(op, left, right)).unwrap_or(empty)
}

impl RulePlanner<'_, '_> {
    /// Takes every goal that is not an atom and can now be evaluated one row at a time.
    pub fn apply_tests(&mut self, chain: &mut Chain, goals: &mut Vec<Goal>) {
        apply_comparisons(chain, goals).into_iter().for_each(|test| chain.select(test));
        goals.retain(|goal| {
            if goal.parts.is_empty()
                || !goal.literal.variables().iter().all(|&variable| chain.is_bound(variable))
            {
                return true;
            }
            let mut attempt = chain.clone();
            let Some(test) = self.as_test(&mut attempt, goal) else { return true };
            attempt.select(test);
            *chain = attempt;
            false
        });
    }

    /// A negation or a disjunction as a test, if no part of it needs a join.
    fn as_test(&mut self, chain: &mut Chain, goal: &Goal) -> Option<Expr> {
        let mut parts = Vec::new();
        for part in &goal.parts {
            let mut rest = part.clone();
            let mut tests = apply_comparisons(chain, &mut rest);
            let unbound = rest
                .iter()
                .flat_map(|goal| goal.literal.variables())
                .filter(|&variable| !chain.is_bound(variable));
            if !unbound.into_iter().all(|variable| self.unused.contains(&variable)) {
                return None;
            }
            for goal in &rest {
                tests.push(match goal.literal {
                    Literal::Atom(atom) => {
                        Expr::Member(chain.lookup(self.tables.of(atom.predicate), goal.version, &atom.terms))
                    }
                    Literal::Compare(_) => return None,
                    Literal::Not(_) | Literal::Or(_) => self.as_test(chain, goal)?,
                });
            }
            parts.push(combine(BinaryOp::And, tests));
        }
        let any = combine(BinaryOp::Or, parts);
        Some(if goal.is_disjunction() { any } else { Expr::Not(any.into()) })
    }
}

/// Takes the comparisons that can be evaluated, and those that they make possible. Returns their tests.
fn apply_comparisons(chain: &mut Chain, goals: &mut Vec<Goal>) -> Vec<Expr> {
    let mut tests = Vec::new();
    loop {
        let before = goals.len();
        goals.retain(|goal| match goal.literal {
            Literal::Compare(comparison) => {
                chain.compare(comparison).map(|found| tests.extend(found)).is_none()
            }
            _ => true,
        });
        if goals.len() == before {
            return tests;
        }
    }
}
