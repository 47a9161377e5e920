//! The binding rule: when a literal can be evaluated, and what it then binds.
//!
//! Binding more never blocks a literal, so a conjunction can be ordered if and only if taking any literal that is
//! ready, again and again, takes them all. A nested conjunction may be asked many times as its surroundings bind
//! more. Starting afresh each time would be exponential in the nesting, so a [`Schedule`] keeps its progress and
//! works only when it has learned of a new variable.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::{ArithOp, Builtin, CompareOp, Comparison, Expr, Literal, Term, Type, VariableId};

impl Literal {
    /// The variables that this literal newly binds for the conjunction around it, or `None` if it cannot be
    /// evaluated until more than `bound` is.
    ///
    /// - An atom binds all its variables.
    /// - A comparison needs all its variables, except that an equality binds one that it can be solved for.
    /// - A call needs its inputs and binds its outputs.
    /// - A negation needs its shared variables and binds nothing.
    /// - A disjunction binds its shared variables, once every branch can be ordered so as to bind them all.
    pub fn binds(&self, bound: &BTreeSet<VariableId>) -> Option<Vec<VariableId>> {
        Waiting::new(self).binds(bound)
    }
}

impl Comparison {
    /// For an equality in which one unbound variable occurs, and only once: that variable, and an expression over
    /// bound variables that gives it.
    ///
    /// The variable must stand alone, or only under `+` and `-` of ints or decimals. Those can be undone exactly:
    /// ints wrap, and undoing a decimal step overflows just where no operand could have given that result.
    pub fn solve(&self, bound: &BTreeSet<VariableId>) -> Option<(VariableId, Expr)> {
        let (mut side, known) = self.equations().find(|(_, other)| other.is_bound(bound))?;
        let mut known = known.clone();
        loop {
            let Expr::Apply(Builtin::Arithmetic(op, ty @ (Type::Int | Type::Decimal)), operands) = side
            else {
                return Some((side.as_variable().filter(|id| !bound.contains(id))?, known));
            };
            let [left, right] = &operands[..] else { return None };
            let (unknown, op, operands) = match (op, left.is_bound(bound), right.is_bound(bound)) {
                (ArithOp::Add, false, true) => (left, ArithOp::Subtract, vec![known, right.clone()]),
                (ArithOp::Add, true, false) => (right, ArithOp::Subtract, vec![known, left.clone()]),
                (ArithOp::Subtract, false, true) => (left, ArithOp::Add, vec![known, right.clone()]),
                (ArithOp::Subtract, true, false) => (right, ArithOp::Subtract, vec![left.clone(), known]),
                _ => return None,
            };
            (side, known) = (unknown, Expr::Apply(Builtin::Arithmetic(op, *ty), operands));
        }
    }

    /// For an equality, each side paired with the other.
    pub(crate) fn equations(&self) -> impl Iterator<Item = (&Expr, &Expr)> {
        let both = [(&self.left, &self.right), (&self.right, &self.left)];
        both.into_iter().filter(|_| self.op == CompareOp::Equal)
    }
}

impl Expr {
    pub(crate) fn is_bound(&self, bound: &BTreeSet<VariableId>) -> bool {
        match self {
            Expr::Term(_) => self.as_variable().is_none_or(|id| bound.contains(&id)),
            Expr::Apply(_, arguments) => arguments.iter().all(|argument| argument.is_bound(bound)),
        }
    }
}

/// How far a conjunction has been ordered.
pub(crate) struct Schedule<'a> {
    pub bound: BTreeSet<VariableId>,
    pub waiting: Vec<Waiting<'a>>,
    /// Whether every waiting literal has been tried with all of `bound`.
    settled: bool,
}

/// A literal that has not been ready so far.
pub(crate) struct Waiting<'a> {
    pub literal: &'a Literal,
    /// One for each conjunction inside it.
    pub inner: Vec<Schedule<'a>>,
}

impl<'a> Schedule<'a> {
    pub fn new(conjunction: &'a [Literal]) -> Self {
        Schedule {
            bound: BTreeSet::new(),
            waiting: conjunction.iter().map(Waiting::new).collect(),
            settled: false,
        }
    }

    /// Takes every literal that is ready once `given` is bound too. Returns whether none is left.
    pub fn advance(&mut self, given: impl IntoIterator<Item = VariableId>) -> bool {
        for id in given {
            self.settled &= !self.bound.insert(id);
        }
        while !self.settled {
            let before = self.bound.len();
            self.waiting.retain_mut(|waiting| match waiting.binds(&self.bound) {
                Some(new) => {
                    self.bound.extend(new);
                    false
                }
                None => true,
            });
            self.settled = self.bound.len() == before;
        }
        self.waiting.is_empty()
    }

    /// Treats `id` as bound, at every depth.
    pub fn assume(&mut self, id: VariableId) {
        self.bound.insert(id);
        self.settled = false;
        self.waiting.iter_mut().flat_map(|waiting| &mut waiting.inner).for_each(|inner| inner.assume(id));
    }
}

impl<'a> Waiting<'a> {
    fn new(literal: &'a Literal) -> Self {
        Waiting { literal, inner: literal.conjunctions().iter().map(|inner| Schedule::new(inner)).collect() }
    }

    /// `bound` may only grow from one call to the next.
    fn binds(&mut self, bound: &BTreeSet<VariableId>) -> Option<Vec<VariableId>> {
        match self.literal {
            Literal::Atom(atom) => Some(atom.variables().filter(|id| !bound.contains(id)).unique().collect()),
            Literal::Compare(test) if test.left.is_bound(bound) && test.right.is_bound(bound) => {
                Some(Vec::new())
            }
            Literal::Compare(test) => Some(vec![test.solve(bound)?.0]),
            Literal::Call(call) => {
                let unbound = |terms: &[Term]| -> Vec<_> {
                    terms
                        .iter()
                        .filter_map(Term::as_variable)
                        .filter(|id| !bound.contains(id))
                        .unique()
                        .collect()
                };
                unbound(&call.inputs).is_empty().then(|| unbound(&call.outputs))
            }
            Literal::Not(negation) => {
                let ready = negation.shared.iter().all(|id| bound.contains(id))
                    && self.inner[0].advance(negation.shared.iter().copied());
                ready.then(Vec::new)
            }
            Literal::Or(disjunction) => {
                let (given, new): (Vec<_>, Vec<_>) =
                    disjunction.shared.iter().partition(|id| bound.contains(id));
                let mut ready = true;
                // Every branch advances, so that an error can say which ones fall short.
                for branch in &mut self.inner {
                    ready &= branch.advance(given.iter().copied())
                        && new.iter().all(|id| branch.bound.contains(id));
                }
                ready.then_some(new)
            }
        }
    }
}
