//! Restricts a linear recursion that changes the bound columns and only hands on the free ones.
//!
//! ```text
//! can(u, r) <- grant(u, r).                    can$reached(s, s) <- can$asked(s).
//! can(u, r) <- member(u, g), can(g, r).   =>   can$reached(s, g) <- member(u, g), can$reached(s, u).
//!                                              can$bf(s, r) <- grant(u, r), can$reached(s, u).
//! ```
//!
//! Magic sets would answer for everything that is reached, and this answers only for the seeds. But it walks
//! once for each seed, where they walk once in all. So seeds that the text does not show to be few are counted,
//! and go to whichever suits their number.

use std::collections::BTreeMap;

use corsac_frontend::{
    Aggregate, AggregateKind, Atom, Column, CompareOp, Comparison, Expr, Grouping, Literal, Predicate,
    PredicateId, Rule, Term, Type, Value,
};

use super::draft::{Draft, Port, fresh_terms, renamed};
use super::family::{Clause, Family, Lane};
use super::filter::columns_in;
use super::sums::{add_to, as_sum, can_regroup, zero};
use super::traits::FEW;
use crate::keys::Variables;
use crate::walk;

/// Larger recursions are not looked at, since each of their readers would look again.
const MAX_CLAUSES: usize = 64;

/// A member with some columns bound, for which the family can be factored.
#[derive(Clone, PartialEq)]
pub(super) struct Factoring {
    member: PredicateId,
    bound: Vec<usize>,
    /// One for each free column but the cost, in the clauses that do not stay.
    free: Vec<Lane>,
    /// The column of best values, if there is one. Each step adds to it, and so does each step of the walk.
    cost: Option<usize>,
    /// The positions of the member's clauses that change only free columns, in the same way wherever the walk
    /// is. They apply to the answers.
    staying: Vec<usize>,
}

impl Factoring {
    /// `stable` has the columns of the member that no clause changes.
    pub fn new(family: &Family, member: PredicateId, bound: &[usize], stable: &[usize]) -> Option<Self> {
        let is_plain = |clause: &Clause| clause.rest.grouping.is_none();
        let is_small = family.all().nth(MAX_CLAUSES).is_none();
        let is_alone = family.clauses.len() == 1;
        if !is_small || family.has_best && !is_alone || !family.is_linear() || !family.all().all(is_plain) {
            return None;
        }
        let stays = |clause: &Clause| {
            let ([call], true) = (&clause.calls[..], is_alone && !family.has_best) else { return false };
            let is_idle =
                |at: usize| call.terms[at] == clause.head.terms[at] && is_used_once(clause, &call.terms[at]);
            bound.iter().all(|&at| stable.contains(&at) || is_idle(at))
        };
        let own = &family.clauses[&member];
        let arity = own.first()?.head.terms.len();
        let cost = family.has_best.then(|| arity - 1);
        let free = (0..cost.unwrap_or(arity)).filter(|at| !bound.contains(at));
        let free = free.map(|at| family.lane((member, at), |it| !stays(it))).collect::<Option<_>>()?;
        let staying = (0..own.len()).filter(|&at| stays(&own[at])).collect();
        let factoring = Self { member, bound: bound.to_vec(), free, cost, staying };
        let mut moving = family.all().filter(|clause| !clause.calls.is_empty() && !stays(clause));
        moving.all(|clause| factoring.can_walk(family, clause)).then_some(factoring)
    }

    /// The columns of any member that say where the walk is.
    fn position(&self, member: PredicateId, arity: usize) -> Vec<usize> {
        let free = columns_in(&self.free, member);
        (0..self.cost.unwrap_or(arity)).filter(|at| !free.contains(at)).collect()
    }

    fn place(&self, atom: &Atom) -> Vec<Term> {
        walk::pick(&atom.terms, &self.position(atom.predicate, atom.terms.len()))
    }

    /// Whether a clause can run from its head to its call, without computing ever new positions.
    fn can_walk(&self, family: &Family, clause: &Clause) -> bool {
        let variables = |atom| Variables::from_iter(self.place(atom).iter().filter_map(Term::as_variable));
        let (from, to) = (variables(&clause.head), variables(&clause.calls[0]));
        let adds = |at: usize| {
            let (after, before) = (&clause.head.terms[at], &clause.calls[0].terms[at]);
            let mut sums = clause.rest.body.iter().filter_map(as_sum);
            sums.any(|[total, a, b]| total == after && (a == before || b == before))
                && [after, before].iter().all(|term| is_used_once(clause, term))
                && can_regroup(walk::type_of(after, &clause.rest.variables), family)
        };
        let step = self.without_cost(clause);
        let (stored, _) = walk::evaluate(&step.body, Variables::new());
        self.free.iter().all(|lane| is_used_once(clause, &clause.head.terms[lane[&clause.head.predicate]]))
            && self.cost.is_none_or(adds)
            && to.is_subset(&(&stored | &from))
            && walk::evaluate(&step.body, from).1
    }

    /// The other literals of a clause, less the sum that a step makes.
    fn without_cost(&self, clause: &Clause) -> Rule {
        let mut rule = clause.rest.clone();
        if let (Some(at), [_]) = (self.cost, &clause.calls[..]) {
            rule.body.retain(|literal| as_sum(literal).is_none_or(|sum| *sum[0] != clause.head.terms[at]));
        }
        rule
    }

    /// Adds the walk, and gives the port of its answers. With `magic`, it shares that copy and the seeds.
    pub fn add(&self, draft: &mut Draft, family: &Family, magic: Option<Port>) -> Port {
        let demand = draft.add_asked(self.member, &self.bound);
        let copy = magic.map_or_else(|| draft.add_copy(self.member, &self.bound), |port| port.copy);
        let seed_columns = draft.program[demand].columns.clone();
        let cost_type = self.cost.map(|at| draft.program[copy].columns[at].ty);
        let reached =
            family.clauses.keys().map(|&member| (member, self.add_reached(draft, member, &seed_columns)));
        let reached = BTreeMap::from_iter(reached);
        let alive = self.cost.map(|_| self.add_alive(draft, family));

        let (seed, mut start) = draft.blank(demand);
        start.body.push(Literal::Atom(seed.clone()));
        if let Some(magic) = magic {
            let [few, many] = split_by_count(draft, self.member, &start);
            draft.add_rule(Rule { heads: vec![renamed(&seed, magic.demand)], ..many });
            start = few;
        }
        let terms = [seed.terms.clone(), seed.terms, Vec::from_iter(cost_type.map(zero))].concat();
        draft.add_rule(Rule { heads: vec![Atom { predicate: reached[&self.member], terms }], ..start });

        for (at, clause) in family.all().enumerate() {
            if self.staying.contains(&at) {
                draft.add_rule(clause.rule(renamed(&clause.head, copy), [renamed(&clause.calls[0], copy)]));
                continue;
            }
            let mut clause = clause.clone();
            let seed = fresh_terms(&mut clause.rest.variables, "seed", &seed_columns);
            let [before, after] = self.costs(&mut clause);
            let walked = |atom: &Atom, cost: &[Term]| Atom {
                predicate: reached[&atom.predicate],
                terms: [&seed, &self.place(atom), cost].concat(),
            };
            let here = walked(&clause.head, &before);
            draft.add_rule(match clause.calls.first() {
                Some(call) => {
                    let leads_on = alive.map(|predicate| Atom { predicate, terms: self.place(call) });
                    clause.rule(walked(call, &after), [here].into_iter().chain(leads_on))
                }
                None => {
                    let mut terms = BTreeMap::from_iter(self.bound.iter().copied().zip(seed.clone()));
                    let found = |lane: &Lane| clause.head.terms[lane[&clause.head.predicate]].clone();
                    terms.extend(self.free.iter().map(|lane| (lane[&self.member], found(lane))));
                    clause.rule(
                        Atom { predicate: copy, terms: terms.into_values().chain(after).collect() },
                        [here],
                    )
                }
            });
        }
        Port { copy, demand }
    }

    /// Adds the predicate of where the walk from each seed has reached a member, and at what cost.
    fn add_reached(&self, draft: &mut Draft, member: PredicateId, seed: &[Column]) -> PredicateId {
        let original = &draft.program[member];
        let kept = [self.position(member, original.columns.len()), Vec::from_iter(self.cost)].concat();
        let columns = [seed, &walk::pick(&original.columns, &kept)].concat();
        let keys = self.cost.map(|_| columns.len() - 1);
        draft.add(member, "reached", Predicate { columns, keys, ..original.clone() })
    }

    /// Adds the positions that have any answer. A walk with costs keeps to them: a cycle that improves for ever
    /// elsewhere does not stop the original from ending.
    fn add_alive(&self, draft: &mut Draft, family: &Family) -> PredicateId {
        let columns = walk::pick(&draft.program[self.member].columns, &self.bound);
        let predicate = draft.add_relation(self.member, "alive", columns);
        let alive = |atom: &Atom| Atom { predicate, terms: self.place(atom) };
        for clause in family.all() {
            let step = Clause { rest: self.without_cost(clause), ..clause.clone() };
            draft.add_rule(step.rule(alive(&clause.head), clause.calls.iter().map(alive)));
        }
        predicate
    }

    /// The cost of the walk before and after a clause, if it has one. A step has such a sum already.
    fn costs(&self, clause: &mut Clause) -> [Vec<Term>; 2] {
        let Some(at) = self.cost else { return Default::default() };
        let own = clause.head.terms[at].clone();
        if let Some(call) = clause.calls.first() {
            return [vec![call.terms[at].clone()], vec![own]];
        }
        add_to(&mut clause.rest, &own).map(|term| vec![term])
    }
}

/// Whether a term is a variable that a clause binds in one place and uses in one other.
fn is_used_once(clause: &Clause, passed: &Term) -> bool {
    let atoms = clause.calls.iter().chain([&clause.head]);
    let mut count = atoms.flat_map(|atom| &atom.terms).filter(|&term| term == passed).count();
    walk::terms(&clause.rest.body, &mut |term| count += usize::from(term == passed));
    passed.as_variable().is_some() && count == 2
}

/// The body of `seeds`, once for when it has few bindings and once for when it has many.
fn split_by_count(draft: &mut Draft, member: PredicateId, seeds: &Rule) -> [Rule; 2] {
    let counter = draft.add_relation(member, "seeds", vec![Column::of(Type::Int)]);
    let mut seeds = seeds.clone();
    let output = walk::fresh(&mut seeds.variables, "count", Type::Int);
    let count = Atom { predicate: counter, terms: vec![Term::Variable(output)] };
    let total = Aggregate { kind: AggregateKind::Total, input: Term::Constant(Value::Int(1)), output };
    let grouping = Some(Grouping::Aggregate { keys: vec![], aggregates: vec![total] });
    draft.add_rule(Rule { heads: vec![count.clone()], grouping, ..seeds.clone() });
    [CompareOp::LessOrEqual, CompareOp::Greater].map(|op| {
        let [left, right] = [Term::Variable(output), Term::Constant(Value::Int(FEW as i64))].map(Expr::Term);
        let test = Literal::Compare(Comparison { op, left, right, ty: Type::Int });
        Rule { body: [&seeds.body[..], &[Literal::Atom(count.clone()), test]].concat(), ..seeds.clone() }
    })
}
