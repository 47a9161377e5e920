//! Turns one variant of a rule into queries.
//!
//! Tests are taken as soon as their variables are bound, and [`super::choice`] picks what comes next. A part
//! that needs joins of its own goes through temporary tables, so the size of the plan is the sum of its
//! parts and never their product.

use std::collections::BTreeSet;

use corsac_frontend::{self as core, Literal, RuleId, VariableId};
use corsac_kernel_ir::Version;
use itertools::Itertools;

use super::Tables;
use super::chain::{Chain, Target};
use super::choice::Choice;
use super::goal::{Goal, variables_of};
use crate::plan::{Expr, Query};

pub(super) type Variables = BTreeSet<VariableId>;

pub(super) struct RulePlanner<'a, 'p> {
    pub tables: &'a mut Tables<'p>,
    /// The variables that occur once in the rule.
    pub unused: Variables,
    queries: &'a mut Vec<Query>,
    fresh: Chain<'p>,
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
        let written = targets.iter().flat_map(|(_, terms)| terms).filter_map(|term| match term {
            core::Term::Variable(variable) => Some(*variable),
            core::Term::Constant(_) => None,
        });
        let written = Variables::from_iter(written);
        if chain.is_fresh()
            && let Some(first) = self.take_scan(&mut goals)
        {
            self.read(&mut chain, &first);
        }
        loop {
            self.apply_tests(&mut chain, &mut goals);
            let bound = chain.bound();
            let Some(choice) = self.take_next(&bound, &mut goals, &written) else { break };
            let later = &variables_of(&goals) | &written;
            match choice {
                Choice::Join(atom) => self.read(&mut chain, &atom),
                Choice::Product(factor) => {
                    let kept = &variables_of(&factor) & &later;
                    let (table, terms) = self.collect("factor", &self.fresh.clone(), vec![factor], &kept);
                    chain.read(table, Version::Full, &terms);
                }
                Choice::Exists(part) => {
                    let shared = &variables_of(&part) & &bound;
                    chain = self.store(chain, &(&later | &shared));
                    let found = self.find(&chain, part, &shared);
                    chain.select(found);
                }
                Choice::Nested(goal) => {
                    let shared = Variables::from_iter(goal.literal.variables());
                    chain = self.store(chain, &(&later | &shared));
                    if !goal.is_disjunction() {
                        let found = self.find(&chain, goal.parts.concat(), &shared);
                        chain.select(Expr::Not(found.into()));
                    } else if goals.iter().all(Goal::is_plain) {
                        // The last disjunction needs no union: each branch can finish the rule by itself.
                        let finish =
                            |branch| self.extend(chain.clone(), [branch, goals.clone()].concat(), targets);
                        return goal.parts.into_iter().for_each(finish);
                    } else {
                        let union =
                            self.collect("union", &chain, goal.parts, &(&later & &(&bound | &shared)));
                        chain = self.scan(&union);
                    }
                }
            }
        }
        debug_assert!(goals.is_empty(), "the front end accepts only bodies that can be ordered");
        self.queries.push(chain.finish(targets));
    }

    fn read(&mut self, chain: &mut Chain, goal: &Goal) {
        if let Some(atom) = goal.atom() {
            chain.read(self.tables.of(atom.predicate), goal.version, &atom.terms);
        }
    }

    fn scan(&self, (table, terms): &Target) -> Chain<'p> {
        let mut chain = self.fresh.clone();
        chain.read(*table, Version::Full, terms);
        chain
    }

    /// Adds a table of the `kept` variables of the rows of `chain` that get through any of `parts`.
    fn collect(
        &mut self,
        purpose: &str,
        chain: &Chain<'p>,
        parts: Vec<Vec<Goal>>,
        kept: &Variables,
    ) -> Target {
        let target = (
            self.tables.temporary(purpose, kept.len()),
            kept.iter().copied().map(core::Term::Variable).collect(),
        );
        parts.into_iter().for_each(|part| self.extend(chain.clone(), part, std::slice::from_ref(&target)));
        target
    }

    /// A chain with the same rows, on the variables that are `needed`, that is cheap to repeat.
    fn store(&mut self, chain: Chain<'p>, needed: &Variables) -> Chain<'p> {
        if chain.is_bare() { chain } else { self.distinct(&chain, &(needed & &chain.bound())) }
    }

    /// A scan of the different values that `chain` has for the `kept` variables.
    fn distinct(&mut self, chain: &Chain<'p>, kept: &Variables) -> Chain<'p> {
        let rows = self.collect("rows", chain, vec![vec![]], kept);
        self.scan(&rows)
    }

    /// A test of whether `part` holds for a row of `chain`. It is evaluated once for each different value of
    /// the variables that the two have `shared`.
    fn find(&mut self, chain: &Chain<'p>, part: Vec<Goal>, shared: &Variables) -> Expr {
        let start = match shared.len() {
            0 => self.fresh.clone(),
            _ if *shared == chain.bound() => chain.clone(),
            _ => self.distinct(chain, shared),
        };
        let (table, terms) = self.collect("found", &start, vec![part], shared);
        Expr::Member(chain.lookup(table, Version::Full, &terms))
    }
}
