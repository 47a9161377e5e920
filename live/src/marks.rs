//! Decides in what order the rules of a transaction take effect.
//!
//! A rule comes after those that change what it reads, so that it reads the new rows. Rules that wait for each other are
//! evaluated together, before any of them takes effect.

use std::collections::BTreeSet;

use corsac_frontend::{Addition, Builtin, Expr, Literal, PredicateId, Stage};
use indexmap::IndexMap;
use itertools::Itertools;

use crate::rules::{Rules, copy_rule};

/// Some rows for a predicate of the program with `+`, `-`, `^` or `@prev`.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub of: PredicateId,
    pub stage: Stage,
    /// The predicate that has them.
    pub rows: PredicateId,
}

/// A transaction, ready to run.
pub(crate) struct Schedule {
    pub rules: Rules,
    /// The marks that are only read.
    pub read: Vec<Mark>,
    /// The others, in groups, each after those that it waits for.
    pub groups: Vec<Vec<Mark>>,
}

impl Schedule {
    pub fn new(program: &Rules, mut addition: Addition) -> Self {
        let first = program.program.predicates.len();
        let written = set_apart(&mut addition, first);
        let rules = program.with(&addition);
        let all = addition.stages.iter().map(|(&(of, stage), &rows)| Mark { of, stage, rows });
        let read = all.filter(|mark| !rules.is_derived(mark.rows)).collect_vec();
        Self { groups: in_order(&rules, first, &written, &read), rules, read }
    }
}

/// Gives each mark a predicate for its facts, and one for each set of predicates that its rules read, since those may have
/// to take effect at different times. The mark itself is their union, for bodies to read.
fn set_apart(addition: &mut Addition, first: usize) -> Vec<Mark> {
    let Addition { predicates, rules, stages, .. } = addition;
    let marks = IndexMap::<_, _>::from_iter(stages.iter().map(|(&mark, &twin)| (twin, mark)));
    let mut parts = IndexMap::<(PredicateId, BTreeSet<PredicateId>), PredicateId>::new();
    let mut part = |predicates: &mut Vec<corsac_frontend::Predicate>, twin: PredicateId, reads| {
        *parts.entry((twin, reads)).or_insert_with(|| {
            let own = &predicates[twin.0 - first];
            predicates.push(own.sibling(own.name.clone()));
            PredicateId(first + predicates.len() - 1)
        })
    };
    for rule in rules.iter_mut() {
        let mut reads = BTreeSet::new();
        rule.for_each_atom(|atom| _ = reads.insert(atom.predicate));
        for head in rule.heads.iter_mut().filter(|head| marks.contains_key(&head.predicate)) {
            head.predicate = part(predicates, head.predicate, reads.clone());
        }
    }
    for &twin in marks.keys() {
        let facts = std::mem::take(&mut predicates[twin.0 - first].facts);
        if !facts.is_empty() {
            let id = part(predicates, twin, BTreeSet::new());
            predicates[id.0 - first].facts = facts;
        }
    }
    rules.extend(parts.iter().map(|(&(twin, _), &id)| copy_rule(&predicates[twin.0 - first], id, twin)));
    parts.iter().map(|((twin, _), &rows)| Mark { of: marks[twin].0, stage: marks[twin].1, rows }).collect()
}

fn in_order(rules: &Rules, first: usize, written: &[Mark], read: &[Mark]) -> Vec<Vec<Mark>> {
    let program = &rules.program;
    // A row that only has entities which were there changes no entity type.
    let creates = |mark: &Mark| {
        let own = rules.cone([mark.rows], |id| id.0 < first).into_iter().filter(|id| id.0 >= first);
        own.flat_map(|id| rules.writers(id)).flat_map(|(rule, _)| &program[rule].body).any(|literal| {
            matches!(literal, Literal::Compare(test) if matches!(test.right, Expr::Apply(Builtin::Construct(_), _)))
        })
    };
    let creates = written.iter().map(creates).collect_vec();
    let directly = |mark: &Mark| {
        let own = rules.cone([mark.rows], |_| false);
        let changes = read.iter().filter(|it| it.stage != Stage::Previous && own.contains(&it.rows));
        let reads = &own | &rules.cone(changes.map(|it| it.of), |_| false);
        let has_column =
            |ty| reads.iter().any(|&id| program[id].columns.iter().any(|it| it.entity.contains(&ty)));
        let is_read = |(it, creates): (&Mark, &bool)| {
            let types = program[it.of].columns.iter().flat_map(|column| &column.entity);
            reads.contains(&it.of)
                || *creates && types.chain(&program[it.of].loaded_as).any(|id| reads.contains(id))
                || it.stage == Stage::Retract && rules.entity_type(it.of).is_some_and(has_column)
        };
        BTreeSet::from_iter(written.iter().zip(&creates).positions(is_read))
    };
    let mut waits = written.iter().map(directly).collect_vec();
    for through in 0..waits.len() {
        let further = waits[through].clone();
        waits.iter_mut().filter(|it| it.contains(&through)).for_each(|it| it.extend(&further));
    }
    let (mut left, mut groups) = (BTreeSet::from_iter(0..written.len()), Vec::new());
    while !left.is_empty() {
        let is_ready = |at: &usize| waits[*at].intersection(&left).all(|&other| waits[other].contains(at));
        let ready = BTreeSet::from_iter(left.iter().copied().filter(is_ready));
        groups.push(ready.iter().map(|&at| written[at]).collect());
        left = &left - &ready;
    }
    groups
}
