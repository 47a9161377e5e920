//! Random literals that are well typed, safe and stratified.

use itertools::Itertools;
use rand::prelude::*;

use super::scope::Scope;
use super::values::pick;
use super::{Drawer, Theme};
use crate::builtin::{Comparator, Function, Operator, Unit};
use crate::oracle;
use crate::syntax::{Literal, Predicate, Term, Variable};
use crate::value::{Type, Value};

/// How deep negations and disjunctions nest.
const MAX_DEPTH: usize = 3;

/// What to add to a conjunction.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    /// An atom that shares a variable with what came before, if it can.
    Join,
    /// The same, for a given predicate.
    JoinWith(&'a Predicate),
    /// An atom that shares none.
    Product,
    /// An atom of a given predicate, over distinct new variables.
    Scan(&'a Predicate),
    /// An atom that only an equality of expressions ties to what came before.
    ComputedJoin,
    Builtin,
    Comparison,
    /// A comparison with the value of a function that has no keys.
    Threshold,
    /// An equality that binds a new variable.
    Assignment,
    /// A new variable a small step from an old one, between bounds that keep a recursion finite.
    Counter,
    Negation,
    Disjunction,
    /// A disjunction with a given predicate in its first branch.
    DisjunctionWith(&'a Predicate),
}

impl<'a> Drawer<'a> {
    pub fn any_step(&mut self, scope: &Scope) -> Step<'a> {
        use Step::*;
        let flat =
            [Join, Join, Join, Join, Product, Comparison, Comparison, Comparison, Assignment, Assignment];
        if scope.depth < MAX_DEPTH && self.rng.random_bool(0.5 / (1 + scope.depth) as f64) {
            pick(self.rng, &[Negation, Disjunction])
        } else if !scope.negated && !self.recursive.is_empty() && self.rng.random_bool(0.1) {
            JoinWith(&self.recursive[self.rng.random_range(0..self.recursive.len())])
        } else if self.fancy(0.5) {
            pick(self.rng, &[ComputedJoin, Builtin, Builtin, Threshold, Threshold, Comparison, Assignment])
        } else {
            pick(self.rng, &flat)
        }
    }

    pub fn draw(&mut self, step: Step, scope: &mut Scope) -> Vec<Literal> {
        let any = self.any_predicate(scope);
        let literal = match step {
            Step::Join => self.atom(any, true, scope),
            Step::JoinWith(predicate) => self.atom(predicate, true, scope),
            Step::Product => self.atom(any, false, scope),
            Step::Scan(predicate) => self.scan(predicate, scope),
            Step::ComputedJoin => return self.computed_join(any, scope),
            Step::Builtin => self.builtin(scope),
            Step::Comparison => self.comparison(scope),
            Step::Threshold => return self.threshold(scope),
            Step::Assignment => {
                let value = self.any_expression(scope);
                self.assignment(value, scope)
            }
            Step::Counter => return self.counter(scope),
            Step::Negation => self.negation(scope),
            Step::Disjunction => self.disjunction(None, scope),
            Step::DisjunctionWith(predicate) => self.disjunction(Some(predicate), scope),
        };
        vec![literal]
    }

    /// The left side leans to the newest variable, so that a nested scope compares its own with outer ones.
    fn comparison(&mut self, scope: &Scope) -> Literal {
        let left = match scope.bound.last() {
            Some(&newest) if self.rng.random_bool(0.5) => newest.into(),
            _ => self.any_expression(scope),
        };
        let ty = left.ty();
        let comparators = if ty.is_entity() { &Comparator::ALL[..2] } else { &Comparator::ALL };
        let comparator = pick(self.rng, comparators);
        // An equality of two types could leave the type of an assigned variable open.
        let widens = ty.is_numeric() && comparator != Comparator::Equal && self.fancy(0.4);
        let other = scope.bound.iter().filter(|it| it.ty.is_numeric() && it.ty != ty).choose(self.rng);
        let right = match (left.as_variable(), other) {
            (Some(_), Some(&other)) if widens => self.perhaps_computed(other, scope),
            (Some(variable), _) if !ty.is_entity() && self.fancy(0.4) => {
                self.constant_near(variable, scope).into()
            }
            _ => self.expression(ty, scope),
        };
        Literal::Compare(left, comparator, right)
    }

    fn computed_join(&mut self, predicate: &Predicate, scope: &mut Scope) -> Vec<Literal> {
        let numbers = |scope: &Scope| {
            scope.latest.iter().filter_map(Term::as_variable).filter(|it| it.ty.is_numeric()).collect_vec()
        };
        let before = numbers(scope);
        let atom = self.scan(predicate, scope);
        let equality = before.choose(self.rng).zip(numbers(scope).choose(self.rng)).map(|(&old, &new)| {
            let [left, right] = [old, new].map(|variable| match self.rng.random_range(0..3) {
                0 => variable.into(),
                1 => Term::arithmetic(variable, Operator::Add, Term::int(1)),
                _ => Term::arithmetic(variable, Operator::Multiply, Term::int(2)),
            });
            Literal::Compare(left, Comparator::Equal, right)
        });
        [atom].into_iter().chain(equality).collect()
    }

    fn threshold(&mut self, scope: &mut Scope) -> Vec<Literal> {
        let scalars = self.complete.iter().filter(|it| it.keys() == Some(0) && it.types.len() == 1);
        let pairs = scalars.cartesian_product(scope.bound.clone());
        let fitting =
            pairs.filter(|(scalar, variable)| scalar.types[0] == variable.ty && !variable.ty.is_entity());
        let Some((scalar, variable)) = fitting.choose(self.rng) else { return vec![self.comparison(scope)] };
        let limit = scope.bind(variable.ty);
        let limit_or_so =
            if self.rng.random_bool(0.3) { self.grown(limit.into(), scope) } else { limit.into() };
        let comparison = Literal::Compare(variable.into(), pick(self.rng, &Comparator::ALL), limit_or_so);
        vec![Literal::Atom(scalar.atom([limit])), comparison]
    }

    fn assignment(&mut self, value: Term, scope: &mut Scope) -> Literal {
        let variable = scope.bind(value.ty()).into();
        let (left, right) = if self.rng.random() { (variable, value) } else { (value, variable) };
        Literal::Compare(left, Comparator::Equal, right)
    }

    fn counter(&mut self, scope: &mut Scope) -> Vec<Literal> {
        let ty = match self.type_in(scope) {
            ty @ (Type::Decimal | Type::Float | Type::Datetime | Type::String)
                if self.theme != Theme::Datalog =>
            {
                ty
            }
            _ => Type::Int,
        };
        let start = self.leaf(ty, scope);
        let middle = oracle::value(&start, &scope.example).expect("a leaf has a value");
        let counter = scope.bind(ty);
        let strides = pick(self.rng, &[-3, -1, 1, 2]);
        let moved = |term: Term, strides: i64| match ty {
            Type::Datetime => Term::Call(Function::AddTime(Unit::Month), vec![term, Term::int(strides)]),
            Type::String => Term::arithmetic(term, Operator::Add, Value::string("é")),
            Type::Decimal => Term::arithmetic(term, Operator::Add, Value::decimal(strides * 125, 3)),
            Type::Float => Term::arithmetic(term, Operator::Add, Value::float(strides as f64 / 8.0)),
            _ => Term::arithmetic(term, Operator::Add, Term::int(strides)),
        };
        let (measure, [low, high]) = match &middle {
            Value::String(text) => {
                let length = Term::Call(Function::Length, vec![counter.into()]);
                (length, [0, text.chars().count() as i64 + 6].map(Term::int))
            }
            Value::Int(int) => (counter.into(), [-20, 20].map(|by| Term::int(int.saturating_add(by)))),
            _ => (counter.into(), [-20, 20].map(|by| moved(middle.clone().into(), by))),
        };
        vec![
            Literal::Compare(counter.into(), Comparator::Equal, moved(start, strides)),
            Literal::Compare(low, Comparator::LessOrEqual, measure.clone()),
            Literal::Compare(measure, Comparator::LessOrEqual, high),
        ]
    }

    fn negation(&mut self, scope: &mut Scope) -> Literal {
        use Step::*;
        Literal::Not(scope.nested(|inner| {
            inner.negated = true;
            let any = self.any_step(inner);
            let shapes: [&[Step]; 8] = [
                &[Join],
                &[Join],
                &[Comparison],
                &[any],
                &[Join, Comparison],
                &[Join, any],
                &[Join, if inner.depth < MAX_DEPTH { Negation } else { Join }],
                &[any, Join, Comparison],
            ];
            pick(self.rng, &shapes).iter().flat_map(|&step| self.draw(step, inner)).collect()
        }))
    }

    fn disjunction(&mut self, first: Option<&Predicate>, scope: &mut Scope) -> Literal {
        let types = match first {
            Some(predicate) => predicate.types.iter().copied().take(2).collect(),
            None => (0..pick(self.rng, &[0, 0, 1, 1, 2])).map(|_| self.domain.ty(self.rng)).collect_vec(),
        };
        let exported = types.into_iter().map(|ty| scope.fresh(ty)).collect_vec();
        let branches = (0..pick(self.rng, &[2, 2, 3]))
            .map(|number| scope.nested(|inner| self.branch(first.filter(|_| number == 0), &exported, inner)))
            .collect();
        scope.bound.extend(exported);
        Literal::Or(branches)
    }

    fn branch(
        &mut self,
        first: Option<&Predicate>,
        exported: &[Variable],
        scope: &mut Scope,
    ) -> Vec<Literal> {
        scope.owed = exported.to_vec();
        let first = first.map_or_else(|| self.any_step(scope), Step::JoinWith);
        let second = self.rng.random_bool(0.35).then(|| self.any_step(scope));
        let mut branch =
            [first].into_iter().chain(second).flat_map(|step| self.draw(step, scope)).collect_vec();
        while let Some(owed) = scope.owed.first() {
            let value = self.expression(owed.ty, scope);
            branch.push(self.assignment(value, scope));
        }
        branch
    }
}
