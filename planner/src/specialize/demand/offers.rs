//! Which columns of an atom the literals around it can bind, and which of those literals its demand needs.

use std::collections::BTreeSet;

use corsac_frontend::{Atom, Literal, PredicateId, Term};
use itertools::Itertools;

use super::spread::{Bound, Grade, Role, Source, spread};
use super::traits::{Standing, Traits};
use crate::keys::{MAX_LITERALS, Variables, variables_of};
use crate::walk;

/// An atom, with all the literals that must hold for its rows to matter.
pub(super) struct Site<'a> {
    pub atom: &'a Atom,
    /// The conjunctions around it, outermost first. Only the atom itself, if they are very long.
    scope: Vec<&'a Literal>,
    /// Where its own conjunction starts in `scope`, and where it stands.
    first: usize,
    at: usize,
}

/// Columns that can be bound together. They are never a product of unrelated atoms.
#[derive(Clone)]
pub(super) struct Offer {
    /// In ascending order.
    pub columns: Vec<usize>,
    pub grade: Grade,
    /// The positions in the scope of the literals that make the body of the demand.
    pub literals: BTreeSet<usize>,
}

/// What may bind the atoms of one rule.
pub(super) struct Binders<'a> {
    pub traits: &'a Traits,
    /// The predicates that are being restricted.
    pub is_target: &'a dyn Fn(PredicateId) -> bool,
    /// The predicates that are recursive with the rule's heads, and whether they may bind.
    pub is_circular: &'a dyn Fn(PredicateId) -> bool,
    pub allow_circular: bool,
    /// The demand on the rule's head, if that is one of the targets.
    pub guard: Option<PredicateId>,
}

/// The atoms of a body that read some predicates, in the order of [`walk::atoms_mut`].
pub(super) fn sites<'a>(body: &'a [Literal], is_target: &impl Fn(PredicateId) -> bool) -> Vec<Site<'a>> {
    fn gather<'a>(
        body: &'a [Literal],
        scope: &mut Vec<&'a Literal>,
        is_target: &impl Fn(PredicateId) -> bool,
        sites: &mut Vec<Site<'a>>,
    ) {
        let first = scope.len();
        scope.extend(body);
        for (at, literal) in (first..).zip(body) {
            match literal {
                Literal::Atom(atom) if is_target(atom.predicate) => sites.push(match scope.len() {
                    ..=MAX_LITERALS => Site { atom, scope: scope.clone(), first, at },
                    _ => Site { atom, scope: vec![literal], first: 0, at: 0 },
                }),
                _ => literal.conjunctions().iter().for_each(|inner| gather(inner, scope, is_target, sites)),
            }
        }
        scope.truncate(first);
    }
    let mut sites = Vec::new();
    gather(body, &mut Vec::new(), is_target, &mut sites);
    sites
}

impl Site<'_> {
    /// The ways to bind the columns that `can_bind`, the best grade first.
    pub fn offers(&self, binders: &Binders, can_bind: impl Fn(usize) -> bool) -> Vec<Offer> {
        let scope = self.roles(binders);
        let bound = spread(&scope, binders.traits);
        let constant = Source { grade: Grade::One, wave: 0, literals: BTreeSet::new() };
        let source = |term: &Term| term.as_variable().map_or(Some(&constant), |id| bound.get(&id));
        let columns = self.atom.terms.iter().enumerate().filter(|&(column, _)| can_bind(column));
        let sources = Vec::from_iter(columns.filter_map(|(column, term)| Some((column, source(term)?))));
        let offer = |&(_, lead): &(usize, &Source)| {
            let comes_along = |other: &Source| {
                other.grade == Grade::One
                    || other.grade <= lead.grade && other.literals.is_subset(&lead.literals)
            };
            let taken = || sources.iter().filter(|(_, other)| comes_along(other));
            let mut literals = BTreeSet::from_iter(taken().flat_map(|(_, it)| &it.literals).copied());
            literals.extend(filters(&scope, &literals, lead.grade, binders.traits));
            Offer { columns: taken().map(|&(column, _)| column).collect(), grade: lead.grade, literals }
        };
        sources.iter().map(offer).sorted_by_key(|offer| (offer.grade, offer.columns.clone())).collect()
    }

    /// The body of an offer's demand.
    pub fn body(&self, offer: &Offer) -> Vec<Literal> {
        let mut body = Vec::from_iter(offer.literals.iter().map(|&at| self.scope[at].clone()));
        walk::reshare(&mut body, &Variables::new());
        body
    }

    /// Whether the body of an offer's demand reads any of some predicates.
    pub fn reads(&self, offer: &Offer, is_one: impl Fn(PredicateId) -> bool) -> bool {
        offer.literals.iter().any(|&at| walk::reads(std::slice::from_ref(self.scope[at]), &is_one))
    }

    /// Two targets must not wait for each other. So one may bind another only if it is in an enclosing
    /// conjunction, or is reached earlier in the same one.
    fn roles(&self, binders: &Binders) -> Vec<(&Literal, Role)> {
        let mut scope = Vec::from_iter(self.scope.iter().map(|&literal| (literal, binders.role(literal))));
        let peers = Vec::from_iter((self.first..scope.len()).filter(|&at| scope[at].1 == Role::Target));
        if peers.iter().any(|&peer| peer != self.at) {
            let bound: Bound = spread(&scope, binders.traits);
            let reached = |at: usize| {
                let waves = bound.values().filter(|it| it.literals.contains(&at)).map(|it| it.wave);
                waves.min().unwrap_or(usize::MAX)
            };
            let later = peers.into_iter().filter(|&peer| reached(peer) >= reached(self.at));
            later.for_each(|peer| scope[peer].1 = Role::Absent);
        }
        scope[self.at].1 = Role::Absent;
        scope
    }
}

impl Binders<'_> {
    fn role(&self, literal: &Literal) -> Role {
        let reads = |is_one: &dyn Fn(PredicateId) -> bool| walk::reads(std::slice::from_ref(literal), is_one);
        match literal {
            Literal::Atom(atom) if Some(atom.predicate) == self.guard => Role::Guard,
            _ if !self.allow_circular && reads(self.is_circular) => Role::Absent,
            Literal::Atom(atom) if (self.is_target)(atom.predicate) => Role::Target,
            _ if reads(self.is_target) => Role::Absent,
            _ if reads(&|it| (self.is_circular)(it) || self.traits[it].standing == Standing::Pending) => {
                Role::Shy
            }
            _ => Role::Plain,
        }
    }
}

/// The other literals that narrow what `literals` bind, and that can close no cycle. Where nothing is known to
/// be selective, any atom next to them may be.
fn filters(
    scope: &[(&Literal, Role)],
    literals: &BTreeSet<usize>,
    grade: Grade,
    traits: &Traits,
) -> Vec<usize> {
    let bound = variables_of(literals.iter().map(|&at| scope[at].0));
    let narrows = |&(literal, role): &(&Literal, Role)| {
        let variables = variables_of([literal]);
        let is_settled =
            !walk::reads(std::slice::from_ref(literal), |it| traits[it].standing != Standing::Settled);
        let is_next = grade == Grade::Any && matches!(literal, Literal::Atom(_));
        (role == Role::Guard || role == Role::Plain && is_settled)
            && !variables.is_disjoint(&bound)
            && (is_next || variables.is_subset(&bound))
    };
    scope.iter().positions(narrows).collect()
}
