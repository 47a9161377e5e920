//! Turns one variant of a rule into queries.
//!
//! Goals are taken in this order: comparisons and other tests as soon as their variables are bound, then
//! atoms that share a variable with the stream, then negations and disjunctions that need joins of their
//! own, and products last. Such a negation or disjunction is evaluated for the rows that reach it, through
//! temporary tables, so the size of the plan is the sum of its parts and never their product.

use std::collections::BTreeSet;

use corsac_frontend::{self as core, Literal, RuleId, VariableId};
use corsac_kernel_ir::{BinaryOp, Version};
use itertools::Itertools;

use super::Tables;
use super::chain::{Chain, Target};
use super::cost::{self, Candidate};
use super::goal::Goal;
use crate::plan::{Expr, Query};

pub(super) struct RulePlanner<'a, 'p> {
    tables: &'a mut Tables<'p>,
    queries: &'a mut Vec<Query>,
    fresh: Chain<'p>,
    /// The variables that occur once in the rule.
    unused: BTreeSet<VariableId>,
}

fn terms(variables: &BTreeSet<VariableId>) -> Vec<core::Term> {
    variables.iter().copied().map(core::Term::Variable).collect()
}

/// A balanced tree, so that a long list does not make a deep expression.
fn combine(op: BinaryOp, tests: Vec<Expr>) -> Expr {
    let empty = if op == BinaryOp::And { Expr::TRUE } else { Expr::FALSE };
    tests.into_iter().tree_reduce(|left, right| Expr::binary(op, left, right)).unwrap_or(empty)
}

impl<'a, 'p> RulePlanner<'a, 'p> {
    pub fn new(tables: &'a mut Tables<'p>, id: RuleId, queries: &'a mut Vec<Query>) -> Self {
        fn occurrences(literals: &[Literal]) -> Vec<VariableId> {
            let within = |literal: &Literal| match literal.conjunctions() {
                [] => literal.variables(),
                parts => parts.iter().flat_map(|part| occurrences(part)).collect(),
            };
            literals.iter().flat_map(within).collect()
        }
        let rule = &tables.program[id];
        let counts = occurrences(&rule.body)
            .into_iter()
            .chain(rule.heads.iter().flat_map(core::Atom::variables))
            .counts();
        let unused =
            counts.into_iter().filter(|&(_, count)| count == 1).map(|(variable, _)| variable).collect();
        Self { tables, queries, fresh: Chain::new(id, rule), unused }
    }

    pub fn plan(&mut self, goals: Vec<Goal>, targets: &[Target]) {
        self.extend(self.fresh.clone(), goals, targets);
    }

    /// Adds the queries that take the rows of `chain` through `goals` and into `targets`.
    fn extend(&mut self, mut chain: Chain<'p>, mut goals: Vec<Goal>, targets: &[Target]) {
        if chain.is_fresh() {
            let delta = goals.iter().position(|goal| goal.version == Version::Delta);
            let cheapest = || {
                let candidates = self.candidates(&goals);
                let comparisons = goals
                    .iter()
                    .map(|goal| goal.literal)
                    .filter(|literal| matches!(literal, Literal::Compare(_)));
                cost::first(&candidates, &Vec::from_iter(comparisons), &self.unused)
                    .map(|at| candidates[at].goal)
            };
            if let Some(first) = delta.or_else(cheapest) {
                self.read(&mut chain, &goals.remove(first));
            }
        }
        loop {
            self.apply_tests(&mut chain, &mut goals);
            let (bound, candidates) = (chain.bound(), self.candidates(&goals));
            let atom = cost::next(&candidates, &bound, &self.unused)
                .map(|(at, effect)| (candidates[at].goal, effect));
            let nested = || {
                let ready = goals
                    .iter()
                    .enumerate()
                    .filter(|(_, goal)| !goal.parts.is_empty() && goal.literal.binds(&bound).is_some());
                let connected =
                    |goal: &Goal| goal.literal.variables().iter().any(|variable| bound.contains(variable));
                ready.min_by_key(|(_, goal)| (goal.is_disjunction(), !connected(goal))).map(|(at, _)| at)
            };
            let joined = atom.filter(|(_, effect)| !effect.product).map(|(at, _)| at);
            let Some(next) = joined.or_else(nested).or(atom.map(|(at, _)| at)) else { break };
            let goal = goals.remove(next);
            if goal.atom().is_some() {
                self.read(&mut chain, &goal);
                continue;
            }

            let later = goals.iter().flat_map(|goal| goal.literal.variables());
            let written = targets.iter().flat_map(|(_, terms)| terms).filter_map(|term| match term {
                core::Term::Variable(variable) => Some(*variable),
                core::Term::Constant(_) => None,
            });
            let later = BTreeSet::from_iter(later.chain(written));
            let shared = BTreeSet::from_iter(goal.literal.variables());
            chain = self.store(chain, &(&later | &shared));
            if !goal.is_disjunction() {
                self.subtract(&mut chain, goal, &shared);
            } else if goals.iter().all(Goal::is_plain) {
                // The last disjunction needs no union: each branch can finish the rule by itself.
                return goal.parts.into_iter().for_each(|branch| {
                    self.extend(chain.clone(), [branch, goals.clone()].concat(), targets)
                });
            } else {
                chain = self.union(&chain, goal, &(&later & &(&bound | &shared)));
            }
        }
        debug_assert!(goals.is_empty(), "the front end accepts only bodies that can be ordered");
        self.queries.push(chain.finish(targets));
    }

    fn candidates<'g>(&mut self, goals: &[Goal<'g>]) -> Vec<Candidate<'g>> {
        let candidate = |(goal, atom): (usize, &'g core::Atom)| {
            let table = self.tables.of(atom.predicate);
            let known = self.tables.list[table.0].statistics().cloned();
            Candidate { goal, atom, statistics: known.unwrap_or_else(|| cost::growing(atom.terms.len())) }
        };
        goals.iter().enumerate().filter_map(|(at, goal)| Some((at, goal.atom()?))).map(candidate).collect()
    }

    fn read(&mut self, chain: &mut Chain, goal: &Goal) {
        if let Some(atom) = goal.atom() {
            chain.read(self.tables.of(atom.predicate), goal.version, &atom.terms);
        }
    }

    /// A chain with the same rows, on the variables that are `needed`, that is cheap to repeat.
    fn store(&mut self, chain: Chain<'p>, needed: &BTreeSet<VariableId>) -> Chain<'p> {
        if chain.is_bare() {
            return chain;
        }
        let kept = terms(&(needed & &chain.bound()));
        let target = (self.tables.temporary("rows", kept.len()), kept);
        self.queries.push(chain.finish(std::slice::from_ref(&target)));
        self.scan(&target)
    }

    fn scan(&self, (table, terms): &Target) -> Chain<'p> {
        let mut chain = self.fresh.clone();
        chain.read(*table, Version::Full, terms);
        chain
    }

    /// Adds a table of the `kept` variables of the rows of `chain` that get through some part of `goal`.
    fn collect(
        &mut self,
        purpose: &str,
        chain: &Chain<'p>,
        goal: Goal,
        kept: &BTreeSet<VariableId>,
    ) -> Target {
        let target = (self.tables.temporary(purpose, kept.len()), terms(kept));
        goal.parts
            .into_iter()
            .for_each(|part| self.extend(chain.clone(), part, std::slice::from_ref(&target)));
        target
    }

    fn union(&mut self, chain: &Chain<'p>, disjunction: Goal, kept: &BTreeSet<VariableId>) -> Chain<'p> {
        let target = self.collect("union", chain, disjunction, kept);
        self.scan(&target)
    }

    fn subtract(&mut self, chain: &mut Chain<'p>, negation: Goal, shared: &BTreeSet<VariableId>) {
        let start = if shared.is_empty() { self.fresh.clone() } else { chain.clone() };
        let (table, terms) = self.collect("negated", &start, negation, shared);
        chain.select(Expr::Not(Expr::Member(chain.lookup(table, Version::Full, &terms)).into()));
    }

    /// Takes every goal that is not an atom and can now be evaluated one row at a time.
    fn apply_tests(&mut self, chain: &mut Chain, goals: &mut Vec<Goal>) {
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
