//! Finds the rules that read or write a predicate, while rules come and go.

use std::collections::HashMap;

use itertools::Itertools;

use crate::PredicateId;
use crate::lower::Lowered;

/// Rules keep the order in which they were added.
#[derive(Default)]
pub struct Index {
    /// One that has been taken leaves a gap.
    rules: Vec<Option<Lowered>>,
    readers: Positions,
    writers: Positions,
}

#[derive(Default)]
struct Positions(HashMap<PredicateId, Vec<usize>>);

impl Positions {
    fn add(&mut self, predicates: impl Iterator<Item = PredicateId>, at: usize) {
        predicates.unique().for_each(|id| self.0.entry(id).or_default().push(at));
    }

    fn of(&self, id: PredicateId) -> impl Iterator<Item = usize> {
        self.0.get(&id).into_iter().flatten().copied()
    }
}

impl Index {
    pub fn extend(&mut self, rules: impl IntoIterator<Item = Lowered>) {
        for rule in rules {
            self.readers.add(rule.reads.iter().map(|read| read.predicate), self.rules.len());
            self.writers.add(rule.draft.heads.iter().map(|head| head.predicate), self.rules.len());
            self.rules.push(Some(rule));
        }
    }

    pub fn readers(&self, id: PredicateId) -> impl Iterator<Item = &Lowered> {
        self.readers.of(id).filter_map(|at| self.rules[at].as_ref())
    }

    pub fn writers(&self, id: PredicateId) -> impl Iterator<Item = &Lowered> {
        self.writers.of(id).filter_map(|at| self.rules[at].as_ref())
    }

    /// Each stays listed under what it read and wrote when it was added.
    pub fn edit_readers(&mut self, id: PredicateId, mut edit: impl FnMut(&mut Lowered)) {
        self.readers.of(id).for_each(|at| self.rules[at].iter_mut().for_each(&mut edit));
    }

    pub fn take_readers(&mut self, id: PredicateId, is_taken: impl Fn(&Lowered) -> bool) -> Vec<Lowered> {
        self.readers.of(id).filter_map(|at| self.rules[at].take_if(|rule| is_taken(rule))).collect()
    }

    pub fn take_writers(&mut self, id: PredicateId) -> Vec<Lowered> {
        self.writers.of(id).filter_map(|at| self.rules[at].take()).collect()
    }

    pub fn into_rules(self) -> Vec<Lowered> {
        self.rules.into_iter().flatten().collect()
    }
}
