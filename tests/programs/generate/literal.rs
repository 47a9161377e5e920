//! Random literals and heads that are well typed, safe and stratified, drawn without a look at the data.

use itertools::Itertools;
use rand::prelude::*;

use super::values::{Domain, pick};
use crate::syntax::{Atom, Comparator, Literal, Operator, Predicate, Term, Type, Value, Variable};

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
    Comparison,
    /// An equality that binds a new variable.
    Assignment,
    /// A new variable a small step from an old one, between bounds that keep a recursion finite.
    Counter,
    Negation,
    Disjunction,
    /// A disjunction with a given predicate in its first branch.
    DisjunctionWith(&'a Predicate),
}

/// What a literal may use at its place in a body.
#[derive(Clone, Default)]
pub struct Scope {
    bound: Vec<Variable>,
    /// The variables that this branch of a disjunction has yet to bind.
    owed: Vec<Variable>,
    /// The arguments of the latest atom.
    latest: Vec<Term>,
    /// How many variables the rule has so far, in all its scopes.
    variables: usize,
    depth: usize,
    negated: bool,
}

impl Scope {
    fn fresh(&mut self, ty: Type) -> Variable {
        self.variables += 1;
        Variable { number: self.variables - 1, ty }
    }

    /// Binds a variable, for preference one that is owed.
    fn bind(&mut self, ty: Type) -> Term {
        let owed = self.owed.iter().position(|variable| variable.ty == ty);
        let variable = owed.map(|at| self.owed.remove(at)).unwrap_or_else(|| self.fresh(ty));
        self.bound.push(variable);
        Term::Variable(variable)
    }

    /// Runs `draw` one level deeper. What it binds there is not visible here.
    fn nested<T>(&mut self, draw: impl FnOnce(&mut Self) -> T) -> T {
        let mut inner = Self { owed: Vec::new(), depth: self.depth + 1, ..self.clone() };
        let drawn = draw(&mut inner);
        self.variables = inner.variables;
        drawn
    }
}

pub struct Drawer<'a> {
    pub rng: &'a mut StdRng,
    pub domain: &'a Domain,
    /// The predicates that earlier layers have completed.
    pub complete: &'a [Predicate],
    /// The predicates that the rule may read but not negate.
    pub recursive: &'a [Predicate],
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
        } else {
            pick(self.rng, &flat)
        }
    }

    pub fn draw(&mut self, step: Step, scope: &mut Scope) -> Vec<Literal> {
        let any = &self.complete[self.rng.random_range(0..self.complete.len())];
        let literal = match step {
            Step::Join => self.atom(any, true, scope),
            Step::JoinWith(predicate) => self.atom(predicate, true, scope),
            Step::Product => self.atom(any, false, scope),
            Step::Comparison => self.comparison(scope),
            Step::Assignment => {
                let ty = self.type_in(scope);
                self.assignment(ty, scope)
            }
            Step::Counter => return self.counter(scope),
            Step::Negation => self.negation(scope),
            Step::Disjunction => self.disjunction(None, scope),
            Step::DisjunctionWith(predicate) => self.disjunction(Some(predicate), scope),
        };
        vec![literal]
    }

    fn atom(&mut self, predicate: &Predicate, joined: bool, scope: &mut Scope) -> Literal {
        let types = &predicate.types;
        let mut keys = vec![None; types.len()];
        if joined && self.rng.random_bool(0.25) {
            // Leading columns in common make merge joins, intersections, differences and wide keys.
            let length = pick(self.rng, &[1, 2, types.len(), types.len()]);
            for ((key, term), &ty) in keys.iter_mut().zip(&scope.latest).zip(types).take(length) {
                *key = term.as_variable().filter(|variable| variable.ty == ty).map(Term::Variable);
            }
        }
        if joined && keys.iter().all(Option::is_none) {
            let count = pick(self.rng, &[1, 1, 1, 2]);
            for column in (0..types.len()).choose_multiple(self.rng, count) {
                keys[column] =
                    self.variable(types[column], &scope.bound).map(|key| self.perhaps_computed(key, scope));
            }
        }
        let outer = scope.bound.len();
        // A wide atom would match nothing if each of its columns were as likely to filter as a narrow one's.
        let filter_chance = 0.25 / types.len().max(2) as f64;
        let mut argument = |ty| {
            if self.rng.random_bool(filter_chance) {
                Term::Constant(self.domain.constant(self.rng, ty))
            } else if self.rng.random_bool(filter_chance)
                && let Some(repeated) = self.variable(ty, &scope.bound[outer..])
            {
                Term::Variable(repeated)
            } else if self.rng.random_bool(if scope.negated { 0.4 } else { 0.1 }) {
                Term::Wildcard
            } else {
                scope.bind(ty)
            }
        };
        let terms =
            keys.into_iter().zip(types).map(|(key, &ty)| key.unwrap_or_else(|| argument(ty))).collect_vec();
        scope.latest = terms.clone();
        Literal::Atom(Atom { predicate: predicate.name.clone(), terms })
    }

    /// The left side leans to the newest variable, so that a nested scope compares its own with outer ones.
    fn comparison(&mut self, scope: &Scope) -> Literal {
        let (ty, left) = match scope.bound.last() {
            Some(&newest) if self.rng.random_bool(0.5) => (newest.ty, Term::Variable(newest)),
            _ => {
                let ty = self.type_in(scope);
                (ty, self.expression(ty, scope))
            }
        };
        let right = self.expression(ty, scope);
        Literal::Compare(left, pick(self.rng, &Comparator::ALL), right)
    }

    fn assignment(&mut self, ty: Type, scope: &mut Scope) -> Literal {
        let value = self.expression(ty, scope);
        let variable = scope.bind(ty);
        let (left, right) = if self.rng.random() { (variable, value) } else { (value, variable) };
        Literal::Compare(left, Comparator::Equal, right)
    }

    fn counter(&mut self, scope: &mut Scope) -> Vec<Literal> {
        let Value::Int(middle) = self.domain.constant(self.rng, Type::Int) else { unreachable!() };
        let stride = Term::int(pick(self.rng, &[-3, -1, 1, 2]));
        let next = Term::arithmetic(self.leaf(Type::Int, scope), Operator::Add, stride);
        let counter = scope.bind(Type::Int);
        vec![
            Literal::Compare(counter.clone(), Comparator::Equal, next),
            Literal::Compare(Term::int(middle.saturating_sub(20)), Comparator::LessOrEqual, counter.clone()),
            Literal::Compare(counter, Comparator::LessOrEqual, Term::int(middle.saturating_add(20))),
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
            branch.push(self.assignment(owed.ty, scope));
        }
        branch
    }

    /// A head that mostly copies distinct variables, the newest among them.
    pub fn head(&mut self, predicate: &Predicate, scope: &Scope) -> Atom {
        let mut unused = scope.bound.clone();
        let older = unused.len().saturating_sub(usize::from(self.rng.random_bool(0.7)));
        unused[..older].shuffle(self.rng);
        let mut columns = predicate.types.iter().copied().enumerate().collect_vec();
        columns.shuffle(self.rng);
        let mut terms = vec![Term::Wildcard; columns.len()];
        for (column, ty) in columns {
            terms[column] = match unused.iter().rposition(|variable| variable.ty == ty) {
                Some(at) if self.rng.random_bool(0.9) => self.perhaps_computed(unused.remove(at), scope),
                _ => self.leaf(ty, scope),
            };
        }
        Atom { predicate: predicate.name.clone(), terms }
    }

    fn perhaps_computed(&mut self, variable: Variable, scope: &Scope) -> Term {
        let term = Term::Variable(variable);
        if variable.ty == Type::Int && self.rng.random_bool(0.1) {
            self.arithmetic(term, scope)
        } else {
            term
        }
    }

    fn expression(&mut self, ty: Type, scope: &Scope) -> Term {
        let mut term = self.leaf(ty, scope);
        while ty == Type::Int && self.rng.random_bool(0.35) {
            term = self.arithmetic(term, scope);
        }
        term
    }

    fn arithmetic(&mut self, left: Term, scope: &Scope) -> Term {
        let operator = pick(self.rng, &Operator::ALL);
        // A divisor is a constant other than zero or holds a variable, since `x / 0` does not compile.
        let right = match self.variable(Type::Int, &scope.bound) {
            Some(variable) if self.rng.random_bool(0.4) => Term::Variable(variable),
            Some(variable) if self.rng.random_bool(0.3) => self.arithmetic(Term::Variable(variable), scope),
            _ => Term::int(pick(self.rng, &[-1, -1, 1, 1, 2, 2, 3, -3, 7, i64::MIN, i64::MAX])),
        };
        Term::arithmetic(left, operator, right)
    }

    fn leaf(&mut self, ty: Type, scope: &Scope) -> Term {
        match self.variable(ty, &scope.bound) {
            Some(variable) if self.rng.random_bool(0.65) => Term::Variable(variable),
            _ => Term::Constant(self.domain.constant(self.rng, ty)),
        }
    }

    fn variable(&mut self, ty: Type, among: &[Variable]) -> Option<Variable> {
        among.iter().copied().filter(|variable| variable.ty == ty).choose(self.rng)
    }

    fn type_in(&mut self, scope: &Scope) -> Type {
        scope.bound.choose(self.rng).map_or(Type::Int, |variable| variable.ty)
    }
}
