//! A stratum in the form in which it is restricted: one head to a rule, and no recursion inside a disjunction.

use std::collections::{BTreeMap, BTreeSet};

use corsac_frontend::{Atom, Grouping, Literal, PredicateId, Rule, Stratum, Term};

use super::draft::Draft;
use super::traits::{Standing, Traits};
use crate::keys::Variables;
use crate::walk;

/// The most clauses that the disjunctions of one rule may multiply into.
const MAX_BRANCHES: usize = 32;

/// One way to derive a member.
#[derive(Clone)]
pub(super) struct Clause {
    pub head: Atom,
    /// The atoms that read members.
    pub calls: Vec<Atom>,
    /// The other literals, in a rule with no head. Here a member stands for its facts and supplied rows.
    pub rest: Rule,
}

/// For each member, a column whose value every clause hands from its calls to its head unchanged.
pub(super) type Lane = BTreeMap<PredicateId, usize>;

#[derive(Clone)]
pub(super) struct Family {
    /// By member.
    pub clauses: BTreeMap<PredicateId, Vec<Clause>>,
    /// For each member, the columns that may be bound: keys, which no grouping computes or numbers.
    pub bindable: BTreeMap<PredicateId, BTreeSet<usize>>,
    /// Whether a member keeps its best values.
    pub has_best: bool,
}

impl Clause {
    /// Its other literals and `atoms`, with a new head.
    pub fn rule(&self, head: Atom, atoms: impl IntoIterator<Item = Atom>) -> Rule {
        let mut rule = Rule { heads: vec![head], ..self.rest.clone() };
        rule.body.extend(atoms.into_iter().map(Literal::Atom));
        rule
    }

    /// Whether a guard on the head could be of use to an earlier stratum.
    pub fn reads_pending(&self, traits: &Traits) -> bool {
        walk::reads(&self.rest.body, |read| traits[read].standing == Standing::Pending)
    }

    fn can_bind(&self, column: usize) -> bool {
        match (&self.rest.grouping, &self.head.terms[column]) {
            (
                Some(Grouping::Aggregate { keys, .. } | Grouping::Sequence { keys, .. }),
                Term::Variable(id),
            ) => keys.contains(id),
            _ => true,
        }
    }
}

impl Family {
    /// There is none if a rule has too many branches.
    pub fn new(draft: &Draft, stratum: &Stratum) -> Option<Self> {
        let is_member = |predicate: PredicateId| stratum.predicates.binary_search(&predicate).is_ok();
        let mut clauses = BTreeMap::from_iter(stratum.predicates.iter().map(|&member| (member, vec![])));
        for rule in stratum.rules.iter().map(|&rule| &draft.program[rule]) {
            for (calls, mut body) in branches(&rule.body, &is_member)? {
                walk::reshare(&mut body, &Variables::new());
                let rest = Rule { heads: vec![], body, ..rule.clone() };
                for head in rule.heads.iter().filter(|_| !draft.traits.is_void(&rest)) {
                    let clause = || Clause { head: head.clone(), calls: calls.clone(), rest: rest.clone() };
                    clauses.entry(head.predicate).and_modify(|clauses| clauses.push(clause()));
                }
            }
        }
        let mut bindable = BTreeMap::new();
        for (&member, clauses) in &mut clauses {
            if draft.traits[member].has_input {
                let (head, mut rest) = draft.blank(member);
                rest.body.push(Literal::Atom(head.clone()));
                clauses.push(Clause { head, calls: vec![], rest });
            }
            let keys = draft.program[member].keys.unwrap_or(draft.program[member].columns.len());
            bindable
                .insert(member, (0..keys).filter(|&at| clauses.iter().all(|it| it.can_bind(at))).collect());
        }
        let has_best = stratum.predicates.iter().any(|&member| draft.program[member].best.is_some());
        Some(Self { clauses, bindable, has_best })
    }

    pub fn all(&self) -> impl Iterator<Item = &Clause> {
        self.clauses.values().flatten()
    }

    pub fn is_member(&self, predicate: PredicateId) -> bool {
        self.clauses.contains_key(&predicate)
    }

    pub fn is_linear(&self) -> bool {
        self.all().all(|clause| clause.calls.len() <= 1)
    }

    /// Whether each member has one key at most, which is only ever copied. It is then no larger than what it reads.
    pub fn is_bounded(&self) -> bool {
        self.all().all(|Clause { head, calls, rest }| {
            let is_copied = |&column: &usize| {
                let key = &head.terms[column];
                let mut found = key.as_variable().is_none() || calls.iter().any(|it| it.terms.contains(key));
                walk::literals(&rest.body, &mut |literal| {
                    found |= matches!(literal, Literal::Atom(atom) if atom.terms.contains(key));
                });
                found
            };
            let keys = &self.bindable[&head.predicate];
            keys.len() <= 1 && keys.iter().all(is_copied)
        })
    }

    /// The lanes that may be bound, in ascending order.
    pub fn lanes(&self) -> Vec<Lane> {
        let first = self.bindable.iter().take(1);
        let starts = first.flat_map(|(&member, columns)| columns.iter().map(move |&column| (member, column)));
        let lanes = starts.filter_map(|start| self.lane(start, |_| true));
        lanes.filter(|lane| lane.iter().all(|(member, at)| self.bindable[member].contains(at))).collect()
    }

    /// The lane through one column, in the clauses that `count`. It must reach every member.
    pub fn lane(&self, start: (PredicateId, usize), counts: impl Fn(&Clause) -> bool) -> Option<Lane> {
        let (mut lane, mut queue) = (Lane::from([start]), vec![start]);
        while let Some((member, column)) = queue.pop() {
            for clause in self.clauses[&member].iter().filter(|clause| counts(clause)) {
                let carried = &clause.head.terms[column];
                for call in &clause.calls {
                    let found = call.terms.iter().position(|term| term == carried)?;
                    let at = *lane.entry(call.predicate).or_insert_with(|| {
                        queue.push((call.predicate, found));
                        found
                    });
                    if call.terms[at] != *carried {
                        return None;
                    }
                }
            }
        }
        (lane.len() == self.clauses.len()).then_some(lane)
    }
}

/// The calls and the other literals of each way through the disjunctions that read members.
fn branches(
    body: &[Literal],
    is_member: &impl Fn(PredicateId) -> bool,
) -> Option<Vec<(Vec<Atom>, Vec<Literal>)>> {
    let mut ways = vec![(vec![], vec![])];
    for literal in body {
        match literal {
            Literal::Atom(atom) if is_member(atom.predicate) => {
                ways.iter_mut().for_each(|(calls, _)| calls.push(atom.clone()));
            }
            Literal::Or(either) if walk::reads(std::slice::from_ref(literal), is_member) => {
                let inner = either.branches.iter().map(|branch| branches(branch, is_member));
                let inner = inner.collect::<Option<Vec<_>>>()?.concat();
                if ways.len() * inner.len() > MAX_BRANCHES {
                    return None;
                }
                let both = itertools::iproduct!(&ways, &inner);
                ways = both.map(|(a, b)| ([&a.0[..], &b.0].concat(), [&a.1[..], &b.1].concat())).collect();
            }
            _ => ways.iter_mut().for_each(|(_, rest)| rest.push(literal.clone())),
        }
    }
    Some(ways)
}
