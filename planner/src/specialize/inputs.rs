//! Guesses the keys of inputs from the functions that are defined on them, and drops the columns not read.

use std::collections::{BTreeMap, BTreeSet};

use corsac_frontend::{AggregateKind, Grouping, Literal, PredicateId, Program, Rule};
use itertools::Itertools;

use super::strata::{self, Predicates};
use super::{Given, Keys, Load};
use crate::keys::Keyed;
use crate::walk;

/// For each predicate, the columns that identify a row, in ascending order, if fewer than all do.
pub(super) struct KnownKeys(Vec<Option<Vec<usize>>>);

impl Keyed for KnownKeys {
    fn is_key(&self, predicate: PredicateId, column: usize) -> bool {
        self.0[predicate.0].as_ref().is_none_or(|key| key.contains(&column))
    }
}

impl KnownKeys {
    /// The declared keys, and for other inputs the key that most of their projections have.
    pub fn find(program: &Program, results: &Predicates, given: &Given) -> Self {
        let declared =
            program.predicates.iter().map(|predicate| predicate.keys.map(|keys| (0..keys).collect()));
        let mut keys = Vec::from_iter(declared);
        let derived = derived(program);
        let votes = program.rules.iter().flat_map(|rule| projected_keys(program, rule)).counts();
        for ((input, key), _) in votes.into_iter().sorted_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0))) {
            // A result keeps its columns in their order, and a key must come first.
            let can_lead = !results.contains(&input) || key.iter().copied().eq(0..key.len());
            if can_lead && !derived.contains(&input) && !given.keyless.contains(&input) {
                keys[input.0].get_or_insert(key);
            }
        }
        Self(keys)
    }

    /// Takes in the predicates that `program` has added or changed since it was `before`.
    pub fn update(&mut self, before: &Program, program: &Program) {
        self.0.resize(program.predicates.len(), None);
        for (at, (known, now)) in self.0.iter_mut().zip(&program.predicates).enumerate() {
            if before.predicates.get(at).is_none_or(|old| old.keys != now.keys) {
                *known = now.keys.map(|keys| (0..keys).collect());
            }
        }
    }

    pub fn has_key(&self, predicate: PredicateId) -> bool {
        self.0[predicate.0].is_some()
    }
}

fn derived(program: &Program) -> Predicates {
    program.strata.iter().flat_map(|stratum| stratum.predicates.iter().copied()).collect()
}

/// If a rule only copies columns of one predicate into functions, the columns that their keys come from.
fn projected_keys(program: &Program, rule: &Rule) -> Vec<(PredicateId, Vec<usize>)> {
    let ([Literal::Atom(atom)], None) = (&rule.body[..], &rule.grouping) else { return vec![] };
    if atom.variables().unique().count() < atom.terms.len() {
        return vec![];
    }
    let key_of = |head: &corsac_frontend::Atom| {
        let key = &head.terms[..program[head.predicate].keys?];
        let columns = Vec::from_iter(atom.terms.iter().positions(|term| key.contains(term)));
        (columns.len() < atom.terms.len()).then_some((atom.predicate, columns))
    };
    rule.heads.iter().filter_map(key_of).collect()
}

/// Leaves each input with its key and then the other columns that are read, and says what to load. The
/// predicates that `original` lacks are no inputs, even if they have no rules.
pub(super) fn prune(
    program: &mut Program,
    original: &Program,
    results: &Predicates,
    given: &Given,
    keys: &KnownKeys,
) -> Vec<Load> {
    let whole = results | &derived(program);
    let mut used: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
    for predicate in
        program.strata.iter().flat_map(|stratum| strata::reads(program, stratum)).chain(whole.clone())
    {
        used.entry(predicate).or_default();
    }
    program.rules.iter().for_each(|rule| note_columns(rule, keys, &mut used));

    let load = |(predicate, used): (PredicateId, BTreeSet<usize>)| {
        let (arity, declared) = (program[predicate].columns.len(), program[predicate].keys);
        let key = keys.0[predicate.0].clone();
        let is_new = predicate.0 >= original.predicates.len();
        let all =
            is_new || whole.contains(&predicate) || declared.is_some() && given.keyless.contains(&predicate);
        let rest = (0..arity).filter(|column| all || used.contains(column));
        let columns = Vec::from_iter(key.iter().flatten().copied().chain(rest).unique());
        let keys = match (declared, key) {
            // Its rows compete, so they may give a key several values.
            _ if program[predicate].best.is_some() => Keys::None,
            (Some(keys), _) if columns.len() == arity => Keys::Declared(keys),
            (_, Some(key)) => Keys::Assumed(key.len()),
            (_, None) => Keys::None,
        };
        Load { predicate, columns, keys }
    };
    let loads = Vec::from_iter(used.into_iter().map(load));

    for Load { predicate, columns, keys } in &loads {
        let predicate = &mut program.predicates[predicate.0];
        predicate.columns = walk::pick(&predicate.columns, columns);
        predicate.keys = match *keys {
            Keys::Assumed(keys) | Keys::Declared(keys) => Some(keys).filter(|&keys| keys < columns.len()),
            Keys::None => predicate.keys.filter(|_| predicate.best.is_some()),
        };
    }
    program.rules.iter_mut().for_each(|rule| rearrange(&mut rule.body, &loads));
    loads
}

fn note_columns(rule: &Rule, keys: &KnownKeys, used: &mut BTreeMap<PredicateId, BTreeSet<usize>>) {
    let mut idle = walk::singletons(&rule.body, &walk::results(rule));
    // A total counts rows that differ in any column, unless a key tells them apart already.
    if let Some(Grouping::Aggregate { aggregates, .. }) = &rule.grouping
        && aggregates.iter().any(|aggregate| aggregate.kind == AggregateKind::Total)
    {
        for literal in &rule.body {
            if let Literal::Atom(atom) = literal {
                idle = &idle - &keys.key_variables(atom);
            }
        }
    }
    rule.for_each_atom(|atom| {
        let read =
            atom.terms.iter().positions(|term| term.as_variable().is_none_or(|id| !idle.contains(&id)));
        used.entry(atom.predicate).or_default().extend(read);
    });
}

fn rearrange(body: &mut [Literal], loads: &[Load]) {
    walk::atoms_mut(body, &mut |atom| {
        let load = &loads[loads.partition_point(|load| load.predicate < atom.predicate)];
        atom.terms = walk::pick(&atom.terms, &load.columns);
    });
}
