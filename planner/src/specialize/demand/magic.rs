//! Restricts any recursion by magic sets: what is asked of a head, with part of its body, asks of each call.
//!
//! ```text
//! sg(x, y) <- up(x, p), up(y, p).                  sg$asked(a) <- up(x, a), sg$asked(x).
//! sg(x, y) <- up(x, a), sg(a, b), up(y, b).   =>   sg$bf(x, y) <- up(x, p), up(y, p), sg$asked(x).
//!                                                  sg$bf(x, y) <- up(x, a), up(y, b), sg$bf(a, b), sg$asked(x).
//! ```

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use corsac_frontend::{Literal, PredicateId, Rule};

use super::draft::{Draft, Port, projected, renamed};
use super::family::{Clause, Family};
use super::offers::{Binders, Offer, Site, sites};
use super::spread::Grade;
use crate::walk;

/// The most sets of bound columns for which one member is copied.
const MAX_COPIES: usize = 3;

/// The copies of one family that read each other.
pub(super) struct Magic<'a> {
    family: &'a Family,
    /// For each member, by its bound columns.
    ports: BTreeMap<PredicateId, BTreeMap<Vec<usize>, Port>>,
    /// Those that have no rules yet.
    waiting: BTreeSet<(PredicateId, Vec<usize>)>,
}

impl<'a> Magic<'a> {
    pub fn new(family: &'a Family) -> Self {
        Self {
            family,
            ports: family.clauses.keys().map(|&it| (it, BTreeMap::new())).collect(),
            waiting: BTreeSet::new(),
        }
    }

    /// Adds a member with some columns bound, and all that it calls. That fails if a call has nothing bound.
    pub fn add(&mut self, draft: &mut Draft, member: PredicateId, bound: &[usize]) -> Option<Port> {
        let port = self.port(draft, member, bound)?;
        while let Some((member, bound)) = self.waiting.pop_first() {
            self.family.clauses[&member]
                .iter()
                .try_for_each(|clause| self.add_clause(draft, clause, &bound))?;
        }
        Some(port)
    }

    fn port(&mut self, draft: &mut Draft, member: PredicateId, bound: &[usize]) -> Option<Port> {
        let ports = self.ports.get_mut(&member)?;
        if !ports.contains_key(bound) && ports.len() < MAX_COPIES {
            let port = Port { demand: draft.add_asked(member, bound), copy: draft.add_copy(member, bound) };
            ports.insert(bound.to_vec(), port);
            self.waiting.insert((member, bound.to_vec()));
        }
        ports.get(bound).copied()
    }

    fn add_clause(&mut self, draft: &mut Draft, clause: &Clause, bound: &[usize]) -> Option<()> {
        let own = self.ports[&clause.head.predicate][bound];
        let guard = projected(&clause.head, bound, own.demand);
        let mut rule =
            clause.rule(renamed(&clause.head, own.copy), clause.calls.iter().chain([&guard]).cloned());
        let is_member = |predicate| self.family.is_member(predicate);
        let calls = sites(&rule.body, &is_member).into_iter().take(clause.calls.len());
        let offers = calls.map(|site| self.choose(draft, &site, own.demand)).collect::<Option<Vec<_>>>()?;

        let mut demands = Vec::new();
        for ((call, offer), at) in clause.calls.iter().zip(&offers).zip(clause.rest.body.len()..) {
            let port = self.port(draft, call.predicate, &offer.columns)?;
            rule.body[at] = Literal::Atom(renamed(call, port.copy));
            demands.push(projected(call, &offer.columns, port.demand));
        }
        // A call that is asked just what the head is asked has only rows that pass the guard.
        let is_implied = demands.contains(&guard) && !clause.reads_pending(&draft.traits);
        for (demand, offer) in demands.into_iter().zip(&offers).filter(|(demand, _)| *demand != guard) {
            let body = walk::pick(&rule.body, &Vec::from_iter(offer.literals.iter().copied()));
            draft.add_rule(Rule { heads: vec![demand], body, ..clause.rest.clone() });
        }
        rule.body.truncate(rule.body.len() - usize::from(is_implied));
        draft.add_rule(rule);
        Some(())
    }

    /// How to bind a call: from the guard if it can be, and for a copy that there is already.
    fn choose(&self, draft: &Draft, site: &Site, guard: PredicateId) -> Option<Offer> {
        let (member, is_member) = (site.atom.predicate, |predicate| self.family.is_member(predicate));
        let binders = Binders {
            traits: &draft.traits,
            is_target: &is_member,
            is_circular: &is_member,
            allow_circular: !self.family.has_best,
            guard: Some(guard),
        };
        let offers = site.offers(&binders, |column| self.family.bindable[&member].contains(&column));
        let offers = offers.into_iter().filter(|offer| offer.grade <= Grade::Selected).map(|offer| {
            let within = |columns: &&Vec<usize>| columns.iter().all(|column| offer.columns.contains(column));
            let known = self.ports[&member].keys().filter(within).max_by_key(|columns| columns.len());
            let rank = (!site.reads(&offer, |read| read == guard), known.is_none(), offer.grade);
            (rank, Offer { columns: known.unwrap_or(&offer.columns).clone(), ..offer })
        });
        offers.min_by_key(|(rank, offer)| (*rank, Reverse(offer.columns.len()))).map(|(_, offer)| offer)
    }
}
