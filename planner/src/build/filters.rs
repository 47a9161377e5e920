//! Takes the goals that can be evaluated one row at a time: comparisons, and the negations and disjunctions
//! that need no join.

use corsac_frontend::{Builtin, Literal};
use itertools::Itertools;

use super::chain::Chain;
use super::conjunction::RulePlanner;
use super::goal::Goal;
use crate::plan::Expr;

/// A balanced tree, so that a long list does not make a deep expression.
fn combine(op: Builtin, mut tests: Vec<Expr>) -> Expr {
    let neutral = if op == Expr::AND { Expr::TRUE } else { Expr::FALSE };
    let decisive = neutral.clone().negated();
    if tests.contains(&decisive) {
        return decisive;
    }
    tests.retain(|test| *test != neutral);
    tests.into_iter().tree_reduce(|left, right| Expr::Apply(op, vec![left, right])).unwrap_or(neutral)
}

impl RulePlanner<'_, '_> {
    /// Takes every goal that is not an atom and can now be evaluated one row at a time.
    pub fn apply_tests(&self, chain: &mut Chain, goals: &mut Vec<Goal>) {
        apply_comparisons(chain, goals).into_iter().for_each(|test| chain.select(test));
        goals.retain(|goal| {
            if goal.parts.is_empty()
                || !goal.literal.variables().iter().all(|&variable| chain.bound().contains(&variable))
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
    fn as_test(&self, chain: &mut Chain, goal: &Goal) -> Option<Expr> {
        let mut parts = Vec::new();
        for part in &goal.parts {
            let mut rest = part.clone();
            let mut tests = apply_comparisons(chain, &mut rest);
            let unbound = rest
                .iter()
                .flat_map(|goal| goal.literal.variables())
                .filter(|&variable| !chain.bound().contains(&variable));
            if !unbound.into_iter().all(|variable| self.unused.contains(&variable)) {
                return None;
            }
            for goal in &rest {
                tests.push(match goal.literal {
                    Literal::Atom(atom) => Expr::Member(chain.lookup(
                        self.tables,
                        self.table_of(atom),
                        goal.version,
                        &atom.terms,
                    )),
                    Literal::Compare(_) | Literal::Call(_) => return None,
                    Literal::Not(_) | Literal::Or(_) => self.as_test(chain, goal)?,
                });
            }
            parts.push(combine(Expr::AND, tests));
        }
        let any = combine(Expr::OR, parts);
        Some(if goal.is_disjunction() { any } else { any.negated() })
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
            Literal::Call(call) => chain.in_range(call).map(|found| tests.extend(found)).is_none(),
            _ => true,
        });
        if goals.len() == before {
            return tests;
        }
    }
}
