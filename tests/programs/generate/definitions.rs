//! Parameters, helpers, recurrences, entities and constraints.

use itertools::Itertools;
use rand::prelude::*;

use super::body::Body;
use super::literal::Step;
use super::scope::Scope;
use super::values::pick;
use super::{Draft, Drawer};
use crate::builtin::{Comparator, Operator};
use crate::syntax::{Constraint, Kind, Literal, Rule, Term, Variable};
use crate::value::{Type, Value};

impl Drawer<'_> {
    /// `limit[] = 5.`
    pub fn parameter(&mut self) -> Option<Draft> {
        let (mut draft, ty) = (Draft::default(), self.domain.ty(self.rng));
        self.introduce(&mut draft, "limit", vec![ty], Kind::Function(0));
        let (parameter, row) = (&mut draft.predicates[0], vec![self.domain.member(self.rng, ty)]);
        if parameter.declared && self.rng.random() { &mut parameter.inputs } else { &mut parameter.facts }
            .push(row);
        Some(draft)
    }

    /// A relation or a function with one rule, which the engine may inline.
    pub fn helper(&mut self) -> Option<Draft> {
        let Body { literals, scope, .. } = self.any_body()?;
        let mut terms =
            scope.bound.iter().filter(|it| scope.roles.contains_key(it)).take(2).copied().collect_vec();
        if terms.is_empty() || self.rng.random_bool(0.3) {
            terms = self.some_variables(&scope, &[1, 2, 2, 3]);
        }
        let mut terms = terms.into_iter().map(Term::from).collect_vec();
        let kind = if self.rng.random_bool(0.6) { Kind::Function(terms.len()) } else { Kind::Relation };
        if kind != Kind::Relation || self.rng.random() {
            terms.push(self.any_expression(&scope));
        }
        let mut draft = Draft { scope, ..Draft::default() };
        let helper = self.introduce(&mut draft, "help", terms.iter().map(Term::ty).collect(), kind);
        draft.rules.push(Rule::new(vec![helper.atom(terms)], literals));
        Some(draft)
    }

    /// As many distinct variables as one of `counts`, or else all, in random order.
    pub fn some_variables(&mut self, scope: &Scope, counts: &[usize]) -> Vec<Variable> {
        let count = pick(self.rng, counts);
        scope.bound.choose_multiple(self.rng, count).copied().collect()
    }

    /// `f[0] = 1. f[n] = f[n - 1] * 2 <- 0 < n, n <= 30.`
    pub fn recurrence(&mut self) -> Option<Draft> {
        let (mut draft, mut scope, ty) = (Draft::default(), Scope::default(), self.domain.ty(self.rng));
        let function = self.introduce(&mut draft, "steps", vec![Type::Int, ty], Kind::Function(1));
        let (index, order) = (scope.bind(Type::Int), self.rng.random_range(1..=2));
        let (mut body, mut value) = (Vec::new(), Term::Wildcard);
        for back in 1..=order {
            draft.predicates[0].facts.push(vec![Value::Int(1 - back), self.domain.member(self.rng, ty)]);
            let (key, earlier) =
                (Term::arithmetic(index, Operator::Subtract, Term::int(back)), scope.bind(ty));
            body.push(Literal::Atom(function.atom([key, earlier.into()])));
            value = earlier.into();
        }
        body.push(Literal::Compare(Term::int(0), Comparator::Less, index.into()));
        body.push(Literal::Compare(
            index.into(),
            Comparator::LessOrEqual,
            Term::int(pick(self.rng, &[6, 30])),
        ));
        draft.rules.push(Rule::new(vec![function.atom([index.into(), self.grown(value, &scope)])], body));
        Some(draft)
    }

    /// `kind(t), make[x] = t, at(t, y, 0) <- ...`
    pub fn entities(&mut self) -> Option<Draft> {
        let Body { literals, mut scope, .. } = self.any_body()?;
        let (keys, label) = (self.some_variables(&scope, &[0, 1, 1, 2, 3]), pick(self.rng, &scope.bound));
        let made = scope.fresh(Type::Entity(self.complete.len()));
        let mut draft = Draft { scope, ..Draft::default() };
        let kind = self.introduce(&mut draft, "kind", vec![made.ty], Kind::EntityType);
        let at = self.introduce(&mut draft, "at", vec![made.ty, label.ty, Type::Int], Kind::Relation);
        let arguments = keys.into_iter().chain([made]).collect_vec();
        let make = self.introduce(&mut draft, "make", types(&arguments), Kind::Constructor);
        let heads =
            vec![at.atom([made.into(), label.into(), Term::int(0)]), kind.atom([made]), make.atom(arguments)];
        draft.rules.push(Rule::new(heads, literals));
        Some(draft)
    }

    /// Straight after [`Self::entities`]: `kind(t), more[s, z] = t, at(t, z, n + 1) <- at(s, y, n), ..., n < 3.`
    pub fn more_entities(&mut self) -> Option<Draft> {
        let [.., kind, at, _] = self.complete else { unreachable!() };
        let Body { mut literals, mut scope, .. } = self.body_of(&[Step::Scan(at), Step::Join])?;
        let (parent, depth) = (scope.bound[0], scope.bound[2]);
        let label = self.variable(at.types[1], &scope.bound[3..]).unwrap_or(scope.bound[1]);
        literals.push(Literal::Compare(
            depth.into(),
            Comparator::Less,
            Term::int(pick(self.rng, &[2, 3, 5])),
        ));
        let made = scope.fresh(parent.ty);
        // Without the parent among its keys, an entity is reached in many ways.
        let arguments = [pick(self.rng, &[parent, parent, depth]), label, made];
        let mut draft = Draft::default();
        let make = self.introduce(&mut draft, "make", types(&arguments), Kind::Constructor);
        let deeper = Term::arithmetic(depth, Operator::Add, Term::int(1));
        let heads =
            vec![make.atom(arguments), kind.atom([made]), at.atom([made.into(), label.into(), deeper])];
        draft.rules.push(Rule::new(heads, literals));
        Some(draft)
    }

    /// One whose left side has solutions.
    pub fn constraint(&mut self) -> Option<Draft> {
        let mut left = self.any_body()?;
        let step =
            pick(self.rng, &[Step::Join, Step::Join, Step::Comparison, Step::Negation, Step::Disjunction]);
        let right = left.scope.nested(|inner| self.draw(step, inner));
        Some(Draft { constraint: Some(Constraint { left: left.literals, right }), ..Draft::default() })
    }
}

pub fn types(variables: &[Variable]) -> Vec<Type> {
    variables.iter().map(|variable| variable.ty).collect()
}
