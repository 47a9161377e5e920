//! What the text of a program says about each predicate, before any data is loaded.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use corsac_frontend::{Literal, Predicate, PredicateId, Program, Rule, Term};
use itertools::Itertools;

use super::spread::{Grade, spread_alone};
use crate::specialize::strata;

/// The most values that count as few.
pub(super) const FEW: usize = 64;
/// The columns of a recursion whose grades still change after this many passes may hold anything.
const MAX_PASSES: usize = 4;

/// The predicates that have facts or supplied rows, with their number if they are all facts.
pub(in crate::specialize) type Filled = BTreeMap<PredicateId, Option<usize>>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// It depends on no recursion, so it is never restricted and never in a cycle.
    Settled,
    /// It may yet be restricted.
    Pending,
    Decided,
}

#[derive(Clone)]
pub(super) struct Trait {
    /// How many values each column may hold.
    pub grades: Vec<Grade>,
    pub keys: Option<usize>,
    pub standing: Standing,
    /// The first of the predicates with which it is recursive.
    pub cycle: Option<PredicateId>,
    pub has_input: bool,
    has_rules: bool,
}

#[derive(Clone)]
pub(super) struct Traits(pub Vec<Trait>);

impl Trait {
    /// For a predicate whose rules have not been measured. `input` is its entry in [`Filled`].
    pub fn new(predicate: &Predicate, input: Option<Option<usize>>, standing: Standing) -> Self {
        let grade = match input {
            None | Some(Some(..=1)) => Grade::One,
            Some(Some(..=FEW)) => Grade::Few,
            Some(Some(_)) => Grade::Selected,
            Some(None) if predicate.columns.len() == 1 => Grade::Listed,
            Some(None) => Grade::Any,
        };
        let (grades, keys) = (vec![grade; predicate.columns.len()], predicate.keys);
        Self { grades, keys, standing, cycle: None, has_input: input.is_some(), has_rules: false }
    }
}

impl Traits {
    pub fn find(program: &Program, filled: &Filled) -> Self {
        let of_input = |(id, predicate)| Trait::new(predicate, filled.get(&id).copied(), Standing::Settled);
        let mut traits = Self((0..).map(PredicateId).zip(&program.predicates).map(of_input).collect());
        for stratum in &program.strata {
            let reads = strata::reads(program, stratum);
            if stratum.recursive || reads.iter().any(|&read| traits[read].standing != Standing::Settled) {
                stratum.predicates.iter().for_each(|&member| traits[member].standing = Standing::Pending);
            }
            let rules = Vec::from_iter(stratum.rules.iter().map(|&rule| &program[rule]));
            traits.measure(&stratum.predicates, &rules, stratum.recursive);
        }
        traits
    }

    /// Whether a rule reads an input that is sure to be empty.
    pub fn is_void(&self, rule: &Rule) -> bool {
        let is_empty = |it: &Trait| it.standing == Standing::Settled && !it.has_input && !it.has_rules;
        rule.body.iter().any(|it| matches!(it, Literal::Atom(atom) if is_empty(&self[atom.predicate])))
    }

    /// Grades the columns of the `members` of a stratum, which ascend, from what their rules put there.
    pub fn measure(&mut self, members: &[PredicateId], rules: &[&Rule], recursive: bool) {
        let is_member = |predicate: &PredicateId| members.binary_search(predicate).is_ok();
        for &member in members {
            self[member].has_rules = true;
            self[member].cycle = recursive.then_some(members[0]);
        }
        let rules = Vec::from_iter(rules.iter().filter(|rule| !self.is_void(rule)));
        let sources = rules.iter().flat_map(|rule| &rule.heads).map(|head| head.predicate).counts();
        for (member, sources) in sources.into_iter().filter(|(head, _)| is_member(head)) {
            match sources + usize::from(self[member].has_input) {
                _ if recursive => self.worsen(member, Grade::Selected),
                2.. => self.worsen(member, Grade::Few),
                _ => {}
            }
        }
        for _ in 0..MAX_PASSES {
            let mut changed = false;
            for rule in &rules {
                let bound = spread_alone(&rule.body, self);
                for head in rule.heads.iter().filter(|head| is_member(&head.predicate)) {
                    for (known, term) in self[head.predicate].grades.iter_mut().zip(&head.terms) {
                        let grade = match term {
                            Term::Constant(_) => Grade::One,
                            Term::Variable(id) => bound.get(id).map_or(Grade::Any, |source| source.grade),
                        };
                        changed |= grade > *known;
                        *known = grade.max(*known);
                    }
                }
            }
            if !(recursive && changed) {
                return;
            }
        }
        members.iter().for_each(|&member| self.worsen(member, Grade::Any));
    }

    fn worsen(&mut self, predicate: PredicateId, to: Grade) {
        self[predicate].grades.iter_mut().for_each(|grade| *grade = to.max(*grade));
    }
}

impl Index<PredicateId> for Traits {
    type Output = Trait;

    fn index(&self, id: PredicateId) -> &Trait {
        &self.0[id.0]
    }
}

impl IndexMut<PredicateId> for Traits {
    fn index_mut(&mut self, id: PredicateId) -> &mut Trait {
        &mut self.0[id.0]
    }
}
