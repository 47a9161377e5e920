//! Orders a rule's literals: tests as soon as they can run, and then whatever has the fewest matches.

use std::collections::BTreeSet;
use std::sync::Arc;

use corsac_frontend::{
    Atom, Builtin, CompareOp, Comparison, Expr, Literal, PredicateId, Procedure, Program, Rule, Term,
    VariableId,
};
use itertools::Itertools;

use super::{Start, conjunction_at, own_variables};
use crate::base::Order;
use crate::symbols::Symbols;
use crate::table::Table;

/// Filtering this many rows is cheaper than keeping a table in one more order.
const FEW_MATCHES: f64 = 16.0;
/// The rows that a call is taken to give.
const CALL_MATCHES: f64 = 4.0;
const RANGE_MATCHES: f64 = 1000.0;

type Bound = BTreeSet<VariableId>;

pub(super) struct Plan {
    /// What the given row must match.
    pub given: Vec<Slot>,
    pub steps: Vec<Step>,
    /// About how many rows it visits for one that is given.
    pub cost: f64,
}

/// What is done with one word of a row.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Bind(VariableId),
    Equal(Operand),
}

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Variable(VariableId),
    Word(i64),
}

pub(super) enum Step {
    /// Looks in the searcher's own tables, or else in the `other` ones.
    Scan {
        predicate: PredicateId,
        other: bool,
        order: Option<Order>,
        key: Vec<Operand>,
        rest: Vec<Slot>,
    },
    Test(Comparison),
    Assign(VariableId, Expr),
    /// Matches an entity's constructor and keys.
    Unpack(VariableId, Vec<Slot>),
    Call(Procedure, Vec<Term>, Vec<Slot>),
    /// Tests that the last of four ints is in the range of the others.
    InRange(Vec<Operand>),
    Not(Vec<Step>),
    /// Goes on once for each different value of some variables that any of the branches gives.
    Union(Vec<Vec<Step>>, Vec<VariableId>),
}

pub(super) struct Planner<'a> {
    pub program: &'a Program,
    pub tables: &'a [Arc<Table>],
    pub symbols: &'a mut Symbols,
    /// The rows so far for one that is given, and the sum of that over the steps.
    pub rows: f64,
    pub cost: f64,
}

impl Planner<'_> {
    pub fn plan(mut self, rule: &Rule, start: &Start) -> Plan {
        let variables = |ids: &[VariableId]| ids.iter().copied().map(Term::Variable).collect();
        let (terms, body): (Vec<Term>, _) = match start {
            Start::Nothing => (Vec::new(), &rule.body[..]),
            &Start::Head { at, columns } => (rule.heads[at].terms[..columns].to_vec(), &rule.body[..]),
            Start::Binding => (variables(&own_variables(&rule.body)), &rule.body[..]),
            Start::Branch(path) => {
                let disjunction = &conjunction_at(&rule.body, &path[..path.len() - 2])[path[path.len() - 2]];
                (variables(&disjunction.variables()), conjunction_at(&rule.body, path))
            }
            Start::Change(path) => match &conjunction_at(&rule.body, path)[path[path.len() - 1]] {
                Literal::Atom(atom) => (atom.terms.clone(), &rule.body[..]),
                _ => unreachable!("only atoms change"),
            },
        };
        let mut bound = Bound::new();
        let given = self.slots(&terms, &mut bound);
        let steps = match start {
            Start::Change(path) => self.outwards(body, path, &mut bound, false, true),
            _ => self.order(body.iter().collect(), &mut bound, false, true),
        };
        Plan { given, steps, cost: self.cost }
    }

    /// From an atom that has been matched, through each conjunction around it. An inner one only has to find the values
    /// that it shares, so it may be left incomplete: the literal that holds it is then tested as a whole.
    fn outwards(
        &mut self,
        conjunction: &[Literal],
        path: &[usize],
        bound: &mut Bound,
        other: bool,
        whole: bool,
    ) -> Vec<Step> {
        let (mut steps, mut literals) = (Vec::new(), Vec::from_iter(conjunction));
        if let [at, number, rest @ ..] = path {
            let literal = &conjunction[*at];
            let flipped = other != matches!(literal, Literal::Not(_));
            let inner = self.outwards(&literal.conjunctions()[*number], rest, bound, flipped, false);
            *bound = &*bound & &Bound::from_iter(literal.variables());
            steps.push(Step::Union(vec![inner], bound.iter().copied().collect()));
        } else {
            literals.remove(path[0]);
        }
        steps.extend(self.order(literals, bound, other, whole));
        steps
    }

    /// Unless it is to be `whole`, it leaves out what cannot be evaluated, or would multiply the rows for nothing.
    fn order(
        &mut self,
        mut literals: Vec<&Literal>,
        bound: &mut Bound,
        other: bool,
        whole: bool,
    ) -> Vec<Step> {
        let mut steps = Vec::new();
        loop {
            let is_tied =
                |literal: &Literal| whole || literal.variables().iter().any(|id| bound.contains(id));
            let ready = literals.iter().enumerate().filter(|(_, it)| {
                is_tied(it)
                    && (matches!(it, Literal::Atom(_))
                        || unpacks(it, bound).is_some()
                        || it.binds(bound).is_some())
            });
            let judged = ready.map(|(at, literal)| (at, self.matches(literal, bound)));
            let Some((at, matches)) = judged.min_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            self.rows *= matches.max(1.0);
            self.cost += self.rows;
            steps.push(self.step(literals.remove(at), bound, other));
        }
        debug_assert!(!whole || literals.is_empty(), "a safe rule can be ordered");
        steps
    }

    /// About how many rows one row turns into. Tests count for less than one, the cheapest for least.
    fn matches(&self, literal: &Literal, bound: &Bound) -> f64 {
        let binds = literal.variables().iter().any(|id| !bound.contains(id));
        match literal {
            Literal::Compare(_) => 0.0,
            Literal::Atom(_) if !binds => 0.5,
            Literal::Atom(atom) => self.atom_matches(atom, &known_columns(atom, bound)),
            _ if !binds => 0.9,
            Literal::Call(call) if call.procedure == Procedure::Range => RANGE_MATCHES,
            Literal::Call(_) | Literal::Not(_) => CALL_MATCHES,
            Literal::Or(disjunction) => {
                let first = |branch: &Vec<Literal>| {
                    let binding =
                        branch.iter().filter(|it| !matches!(it, Literal::Compare(_) | Literal::Not(_)));
                    binding
                        .map(|it| self.matches(it, bound))
                        .filter(|&rows| rows >= 1.0)
                        .reduce(f64::min)
                        .unwrap_or(1.0)
                };
                disjunction.branches.iter().map(first).sum()
            }
        }
    }

    fn atom_matches(&self, atom: &Atom, columns: &[usize]) -> f64 {
        match self.program[atom.predicate].keys.is_some_and(|keys| (0..keys).all(|at| columns.contains(&at)))
        {
            true => 1.0,
            false => self.tables[atom.predicate.0].matches(columns.iter().copied()),
        }
    }

    fn step(&mut self, literal: &Literal, bound: &mut Bound, other: bool) -> Step {
        match literal {
            Literal::Atom(atom) => self.scan(atom, bound, other),
            _ if let Some((entity, constructor, keys)) = unpacks(literal, bound) => {
                let constructor = Slot::Equal(Operand::Word(constructor as i64));
                Step::Unpack(entity, [constructor].into_iter().chain(self.slots(&keys, bound)).collect())
            }
            Literal::Compare(test) => match test.solve(bound) {
                Some((variable, value)) if bound.insert(variable) => Step::Assign(variable, value),
                _ => Step::Test(test.clone()),
            },
            Literal::Call(call)
                if call.procedure == Procedure::Range && is_known(&call.outputs[0], bound) =>
            {
                Step::InRange(
                    call.inputs.iter().chain(&call.outputs).map(|term| self.operand(term)).collect(),
                )
            }
            Literal::Call(call) => {
                Step::Call(call.procedure, call.inputs.clone(), self.slots(&call.outputs, bound))
            }
            Literal::Not(negation) => Step::Not(self.nested(&negation.body, bound, other)),
            Literal::Or(disjunction) => {
                let branches =
                    disjunction.branches.iter().map(|branch| self.nested(branch, bound, other)).collect();
                Step::Union(
                    branches,
                    disjunction.shared.iter().copied().filter(|&id| bound.insert(id)).collect(),
                )
            }
        }
    }

    fn nested(&mut self, conjunction: &[Literal], bound: &Bound, other: bool) -> Vec<Step> {
        let rows = self.rows;
        let steps = self.order(conjunction.iter().collect(), &mut bound.clone(), other, true);
        self.rows = rows;
        steps
    }

    fn scan(&mut self, atom: &Atom, bound: &mut Bound, other: bool) -> Step {
        let known = known_columns(atom, bound);
        let leading = known.iter().zip(0..).take_while(|&(&column, at)| column == at).count();
        let as_it_lies = leading == known.len() || self.atom_matches(atom, &known[..leading]) <= FEW_MATCHES;
        let key = if as_it_lies { &known[..leading] } else { &known };
        let order = Order::from_iter(key.iter().copied().chain(0..atom.terms.len()).unique());
        let terms = Vec::from_iter(order.iter().map(|&at| atom.terms[at].clone()));
        Step::Scan {
            predicate: atom.predicate,
            other,
            order: (!as_it_lies).then_some(order),
            key: terms[..key.len()].iter().map(|term| self.operand(term)).collect(),
            rest: self.slots(&terms[key.len()..], bound),
        }
    }

    fn operand(&mut self, term: &Term) -> Operand {
        match term {
            Term::Variable(id) => Operand::Variable(*id),
            Term::Constant(value) => Operand::Word(self.symbols.word(value)),
        }
    }

    fn slots(&mut self, terms: &[Term], bound: &mut Bound) -> Vec<Slot> {
        let slot = |term: &Term| match term.as_variable() {
            Some(id) if bound.insert(id) => Slot::Bind(id),
            _ => Slot::Equal(self.operand(term)),
        };
        terms.iter().map(slot).collect()
    }
}

fn is_known(term: &Term, bound: &Bound) -> bool {
    term.as_variable().is_none_or(|id| bound.contains(&id))
}

fn known_columns(atom: &Atom, bound: &Bound) -> Vec<usize> {
    atom.terms.iter().positions(|term| is_known(term, bound)).collect()
}

/// For `entity = construct[keys]` with the entity known: it, the constructor and the keys.
fn unpacks(literal: &Literal, bound: &Bound) -> Option<(VariableId, usize, Vec<Term>)> {
    let Literal::Compare(Comparison { op: CompareOp::Equal, left, right, .. }) = literal else { return None };
    let Expr::Apply(Builtin::Construct(constructor), keys) = right else { return None };
    let term = |key: &Expr| if let Expr::Term(term) = key { Some(term.clone()) } else { None };
    Some((
        left.as_variable().filter(|id| bound.contains(id))?,
        *constructor,
        keys.iter().map(term).collect::<Option<_>>()?,
    ))
}
