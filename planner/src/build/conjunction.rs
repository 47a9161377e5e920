//! Turns one variant of a rule into queries.
//!
//! Tests are taken as soon as their variables are bound, and [`super::choice`] picks what comes next. A part
//! that needs joins of its own goes through temporary tables, so the size of the plan is the sum of its
//! parts and never their product.

use std::collections::HashMap;

use corsac_frontend::{self as core, Atom, Call, Literal, PredicateId, Procedure, RuleId, Variable};
use corsac_kernel_ir::Version;

use super::chain::{Chain, Target};
use super::choice::Choice;
use super::goal::{Goal, variables_of};
use super::selectivity::Spreads;
use super::tables::{Estimate, Tables};
use crate::keys::{Keyed, Variables, is_function};
use crate::plan::{Derivation, Duplicates, Expr, Query, TableId};
use crate::walk;

/// A body to plan.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub rule: RuleId,
    pub variables: &'a [Variable],
    pub body: &'a [Literal],
    /// The terms that its bindings are for.
    pub results: &'a [core::Term],
    /// Variables whose equations stand for part of a total. If one has no value, that is an overflow.
    pub partials: &'a [core::Term],
    /// Whether its queries run in each round of a loop.
    pub repeats: bool,
}

pub(super) struct RulePlanner<'a, 'p> {
    pub tables: &'a mut Tables<'p>,
    pub context: Context<'a>,
    pub spreads: Spreads,
    /// The variables that occur once in the rule, and that nothing counts.
    pub unused: Variables,
    /// The atom that reads a delta, in the variant that is being planned.
    pub delta: Option<Atom>,
    /// If each binding must reach the target exactly once, variables that tell the bindings apart.
    identity: Option<Variables>,
    read: HashMap<PredicateId, TableId>,
    queries: &'a mut Vec<Query>,
}

fn terms_of(variables: impl IntoIterator<Item = core::VariableId>) -> Vec<core::Term> {
    variables.into_iter().map(core::Term::Variable).collect()
}

impl<'a, 'p> RulePlanner<'a, 'p> {
    pub fn new(
        tables: &'a mut Tables<'p>,
        queries: &'a mut Vec<Query>,
        context: Context<'a>,
        identity: Option<Variables>,
    ) -> Self {
        let spreads = Spreads::new(tables, context.body);
        let mut read = HashMap::new();
        walk::literals(context.body, &mut |literal| {
            if let Literal::Atom(atom) = literal {
                read.insert(atom.predicate, tables.of(atom.predicate));
            }
        });
        let unused = &walk::singletons(context.body, context.results) - &identity.clone().unwrap_or_default();
        Self { tables, context, spreads, unused, delta: None, identity, read, queries }
    }

    pub fn table_of(&self, atom: &Atom) -> TableId {
        self.read[&atom.predicate]
    }

    /// Whether the bindings are counted.
    pub fn counts(&self) -> bool {
        self.identity.is_some()
    }

    /// Adds the queries that take the bindings of `goals` into `targets`, and says about how many there are.
    pub fn plan(&mut self, goals: Vec<Goal>, targets: &[Target]) -> f64 {
        self.delta = goals.iter().find(|goal| goal.version == Version::Delta).and_then(Goal::atom).cloned();
        self.extend(self.fresh(), goals, targets, &self.identity.clone().unwrap_or_default())
    }

    fn fresh(&self) -> Chain<'a> {
        Chain::new(self.context)
    }

    /// Takes the rows of `chain` through `goals` and into `targets`, keeping apart those that differ on
    /// `identity`.
    fn extend(
        &mut self,
        mut chain: Chain<'a>,
        mut goals: Vec<Goal>,
        targets: &[Target],
        identity: &Variables,
    ) -> f64 {
        let written = targets.iter().flat_map(|(_, terms)| terms).filter_map(core::Term::as_variable);
        let written = &Variables::from_iter(written) | identity;
        if chain.is_fresh()
            && let Some((first, rows)) = self.take_scan(&mut goals)
        {
            self.read(&mut chain, &first, rows);
        }
        loop {
            self.apply_tests(&mut chain, &mut goals);
            let bound = chain.bound().clone();
            let Some((choice, rows)) = self.take_next((&bound, chain.rows), &mut goals, &written) else {
                break;
            };
            let later = &variables_of(&goals) | &written;
            match choice {
                Choice::Join(atom) => {
                    let rivals = self.rivals(&chain, &atom, &goals, rows);
                    if !rivals.is_empty() {
                        let ways = self.ways(&chain, atom, &goals, &rivals, rows);
                        return ways
                            .into_iter()
                            .map(|(chain, goals)| self.extend(chain, goals, targets, identity))
                            .sum();
                    }
                    self.read(&mut chain, &atom, rows);
                }
                Choice::Factor(factor) => self.join_factor(&mut chain, factor, &(&later | &bound), rows),
                Choice::Call(call) => chain = self.call(chain, call, &later, rows),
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
                        chain.select(found.negated());
                    } else if goals.iter().all(Goal::is_plain) && !self.counts() {
                        // The last disjunction needs no union: each branch can finish the rule by itself.
                        let finish = |branch| {
                            self.extend(chain.clone(), [branch, goals.clone()].concat(), targets, identity)
                        };
                        return goal.parts.into_iter().map(finish).sum();
                    } else {
                        let union =
                            self.collect("union", &chain, goal.parts, terms_of(&later & &(&bound | &shared)));
                        chain = self.scan(&union, chain.ways);
                    }
                }
            }
            chain.rows = rows;
        }
        debug_assert!(goals.is_empty(), "the front end accepts only bodies that can be ordered");
        let rows = chain.rows;
        self.queries.push(chain.finish(targets));
        rows
    }

    pub fn read(&self, chain: &mut Chain, goal: &Goal, rows: f64) {
        if let Some(atom) = goal.atom() {
            chain.read(self.tables, self.table_of(atom), goal.version, &atom.terms, rows);
        }
    }

    fn scan(&self, (table, terms): &Target, ways: usize) -> Chain<'a> {
        let mut chain = self.fresh();
        chain.ways = ways;
        chain.read(self.tables, *table, Version::Full, terms, self.tables.estimates[table.0].rows);
        chain
    }

    /// Evaluates goals by themselves, and joins the variables that are `needed` of them. If some of those
    /// determine the rest, they are the table's key.
    fn join_factor(&mut self, chain: &mut Chain<'a>, factor: Vec<Goal>, needed: &Variables, rows: f64) {
        let kept = &variables_of(&factor) & needed;
        let literals = Vec::from_iter(factor.iter().map(|goal| goal.literal.clone()));
        let key = if self.context.repeats { kept.clone() } else { self.tables.identity(&literals, &kept) };
        let columns = terms_of(key.iter().copied().chain(&kept - &key));
        let (table, terms) = self.collect("factor", &self.fresh(), vec![factor], columns);
        self.tables.list[table.0].keys = key.len();
        chain.read(self.tables, table, Version::Full, &terms, rows);
    }

    /// A range is counted out on the device. Any other procedure is called once for each different input.
    fn call(&mut self, mut chain: Chain<'a>, call: &Call, later: &Variables, rows: f64) -> Chain<'a> {
        if call.procedure == Procedure::Range {
            chain.range(call);
            return chain;
        }
        let terms = [call.inputs.clone(), call.outputs.clone()].concat();
        let mut chain =
            self.store(chain, &(later | &terms.iter().filter_map(core::Term::as_variable).collect()));
        let keys = if is_function(call.procedure) { call.inputs.len() } else { terms.len() };
        let how = Derivation::Call(call.procedure);
        let [arguments, results] =
            self.tables.derivation(call.procedure.inputs(), &call.procedure.outputs(), keys, how);
        self.queries.push(chain.clone().finish(&[(arguments, call.inputs.clone())]));
        chain.read(self.tables, results, Version::Full, &terms, rows);
        chain
    }

    /// Adds a table of some terms of the rows of `chain` that get through any of `parts`.
    fn collect(
        &mut self,
        purpose: &str,
        chain: &Chain<'a>,
        parts: Vec<Vec<Goal>>,
        terms: Vec<core::Term>,
    ) -> Target {
        let types = terms.iter().map(|term| walk::type_of(term, self.context.variables)).collect();
        let duplicates = if self.counts() { Duplicates::Dropped } else { Duplicates::Harmless };
        let target = (self.tables.temporary(purpose, types, duplicates), terms);
        let extend =
            |part| self.extend(chain.clone(), part, std::slice::from_ref(&target), &Variables::new());
        let rows = parts.into_iter().map(extend).sum();
        self.tables.estimates[target.0.0] = Estimate::guess(rows, target.1.len());
        target
    }

    /// A chain with the same rows, on the variables that are `needed`, that is cheap to repeat.
    fn store(&mut self, chain: Chain<'a>, needed: &Variables) -> Chain<'a> {
        if chain.is_bare() { chain } else { self.distinct(&chain, &(needed & chain.bound())) }
    }

    /// A scan of the different values that `chain` has for the `kept` variables.
    fn distinct(&mut self, chain: &Chain<'a>, kept: &Variables) -> Chain<'a> {
        let rows = self.collect("rows", chain, vec![vec![]], terms_of(kept.clone()));
        self.scan(&rows, chain.ways)
    }

    /// A test of whether `part` holds for a row of `chain`. It is evaluated once for each different value of
    /// the variables that the two have `shared`.
    fn find(&mut self, chain: &Chain<'a>, part: Vec<Goal>, shared: &Variables) -> Expr {
        let start = match shared.len() {
            0 => self.fresh(),
            _ if shared == chain.bound() => chain.clone(),
            _ => self.distinct(chain, shared),
        };
        let (table, terms) = self.collect("found", &start, vec![part], terms_of(shared.clone()));
        Expr::Member(chain.lookup(self.tables, table, Version::Full, &terms))
    }
}
