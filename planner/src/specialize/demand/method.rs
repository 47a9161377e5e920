//! Chooses which columns of an atom to bind, and how to restrict its stratum for them.
//!
//! | The bound columns | Method | When |
//! |---|---|---|
//! | never change | [`filter`] | always |
//! | are one end of a closure | [`closure`], then [`filter`] | always |
//! | change, and the free ones do not | [`Factoring`] | as for magic sets |
//! | anything else | [`Magic`] | the binding is selective, or the recursion is linear and small but its result need not be |
//!
//! With no column free, one walk answers for every seed. So such a recursion is factored only for a single seed.

use corsac_frontend::PredicateId;

use super::draft::{Draft, Port};
use super::factor::Factoring;
use super::family::{Family, Lane};
use super::filter::{columns_in, filter};
use super::magic::Magic;
use super::offers::Offer;
use super::spread::Grade;
use super::{closure, overflow};

/// The most clauses in a stratum that may be evaluated about twice, should a demand turn out to be everything.
const SMALL: usize = 8;

/// Readers with equal methods can share copies.
#[derive(Clone, PartialEq)]
pub(super) enum Method {
    /// With a position in [`Methods::spellings`].
    Filter(usize, Vec<Lane>),
    Factor(Factoring),
    Magic,
}

/// How one atom is restricted.
pub(super) struct Choice {
    pub member: PredicateId,
    pub method: Method,
    /// Its columns are in the order of the demand's.
    pub offer: Offer,
}

pub(super) struct Methods {
    /// The stratum as it is written, and then other families with the same rows. Each has its lanes.
    spellings: Vec<(Family, Vec<Lane>)>,
    /// The stratum without the tests that keep its sums from wrapping, for the methods that regroup those.
    unguarded: Family,
    pub is_small: bool,
}

impl Methods {
    pub fn new(draft: &Draft, family: Family) -> Self {
        let unguarded = overflow::unguarded(&family);
        let (turned, is_small) = (closure::turned(draft, &unguarded), family.all().count() <= SMALL);
        let with_lanes = |family: Family| {
            let lanes = family.lanes();
            (family, lanes)
        };
        Self {
            spellings: [family].into_iter().chain(turned.into_iter().flatten()).map(with_lanes).collect(),
            unguarded,
            is_small,
        }
    }

    pub fn family(&self) -> &Family {
        &self.spellings[0].0
    }

    /// The most selective offer that has a method. Each comes with whether it depends on the recursion that reads
    /// the atom.
    pub fn choose(&self, member: PredicateId, offers: Vec<(Offer, bool)>) -> Option<Choice> {
        // Merging a stratum into its reader's loop costs something even where nothing is copied twice.
        let offers = offers.into_iter().filter(|(offer, circular)| !circular || offer.grade < Grade::Any);
        let mut choices = Vec::from_iter(offers.filter_map(|(offer, circular)| {
            let (method, columns) = self.method(member, &offer, circular)?;
            Some(Choice { member, method, offer: Offer { columns, ..offer } })
        }));
        choices.sort_by_key(|choice| (choice.offer.grade, choice.method == Method::Magic));
        // A constant may be a mere label, as in `route(x, y, "rail")`, and leave the costly part open.
        choices.into_iter().reduce(|best, other| {
            let (ours, theirs) = (&best.offer.columns, &other.offer.columns);
            let adds = theirs.len() > ours.len() && ours.iter().all(|column| theirs.contains(column));
            if adds && !self.is_narrow(member, ours) { other } else { best }
        })
    }

    /// Whether binding these columns leaves at most one that could be bound.
    fn is_narrow(&self, member: PredicateId, bound: &[usize]) -> bool {
        self.family().bindable[&member].len() <= bound.len() + 1
    }

    /// With the columns that it binds.
    fn method(&self, member: PredicateId, offer: &Offer, circular: bool) -> Option<(Method, Vec<usize>)> {
        let filters = self.spellings.iter().enumerate().rev().map(|(at, (_, lanes))| {
            let lanes =
                Vec::from_iter(lanes.iter().filter(|it| offer.columns.contains(&it[&member])).cloned());
            let columns = columns_in(&lanes, member);
            (Method::Filter(at, lanes), columns)
        });
        let filter = filters.filter(|(_, columns)| !columns.is_empty()).max_by_key(|(_, it)| it.len());
        let suffices =
            |columns: &[usize]| columns.len() == offer.columns.len() || self.is_narrow(member, columns);
        let (family, lanes) = &self.spellings[0];
        let keys = family.bindable[&member].len();
        let pays =
            offer.grade <= Grade::Selected || self.is_small && family.is_linear() && !family.is_bounded();
        if !pays || filter.as_ref().is_some_and(|(_, columns)| suffices(columns)) {
            return filter;
        }
        // Seeds that arrive during a loop cannot be counted.
        let factoring = Factoring::new(&self.unguarded, member, &offer.columns, &columns_in(lanes, member));
        let walks = !circular && (offer.columns.len() < keys || offer.grade == Grade::One);
        Some((factoring.filter(|_| walks).map_or(Method::Magic, Method::Factor), offer.columns.clone()))
    }

    /// Adds the copies for choices that have one method, and gives the port of each.
    pub fn add(&self, draft: &mut Draft, choices: &[&Choice]) -> Option<Vec<Port>> {
        let (first, mut magic) = (choices.first()?, Magic::new(self.family()));
        match &first.method {
            Method::Filter(spelling, lanes) => {
                let mark = draft.mark();
                let ports = filter(draft, &self.spellings[*spelling].0, lanes, first.member);
                if *spelling > 0 {
                    overflow::guard_sums(draft, first.member, mark);
                }
                Some(choices.iter().map(|choice| ports[&choice.member]).collect())
            }
            Method::Factor(factoring) => {
                let for_many = match choices.iter().all(|choice| choice.offer.grade <= Grade::Few) {
                    true => None,
                    false => Some(magic.add(draft, first.member, &first.offer.columns)?),
                };
                let mark = draft.mark();
                let port = factoring.add(draft, &self.unguarded, for_many);
                overflow::guard_sums(draft, first.member, mark);
                Some(vec![port; choices.len()])
            }
            Method::Magic => {
                choices.iter().map(|it| magic.add(draft, it.member, &it.offer.columns)).collect()
            }
        }
    }
}
