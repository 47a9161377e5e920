//! Random expressions that are well typed.

use std::mem::discriminant;
use std::sync::LazyLock;

use itertools::Itertools;
use rand::prelude::*;

use super::scope::Scope;
use super::values::pick;
use super::{Drawer, Theme};
use crate::builtin::{Function, Operator};
use crate::syntax::{Term, Variable};
use crate::value::{DECIMAL_LIMIT, Type, Value};

static FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(Function::all);

impl Drawer<'_> {
    /// Whether to use something that Datalog lacks, which happens with this chance in the other themes.
    pub fn fancy(&mut self, chance: f64) -> bool {
        self.theme != Theme::Datalog && self.rng.random_bool(chance)
    }

    pub fn expression(&mut self, ty: Type, scope: &Scope) -> Term {
        let call = if self.fancy(0.3) { self.call(None, Some(ty), scope) } else { None };
        let mut term = call.unwrap_or_else(|| self.leaf(ty, scope));
        let chance = if ty == Type::Int || term.variables().next().is_some() { 0.35 } else { 0.1 };
        while self.rng.random_bool(chance) {
            term = self.grown(term, scope);
        }
        term
    }

    /// An expression of any type, which uses a variable if it can.
    pub fn any_expression(&mut self, scope: &Scope) -> Term {
        let first = scope.bound.choose(self.rng).filter(|_| self.fancy(0.5));
        first.and_then(|&first| self.call(Some(first.into()), None, scope)).unwrap_or_else(|| {
            let ty = self.type_in(scope);
            self.expression(ty, scope)
        })
    }

    pub fn perhaps_computed(&mut self, variable: Variable, scope: &Scope) -> Term {
        if self.rng.random_bool(0.1) { self.grown(variable.into(), scope) } else { variable.into() }
    }

    /// A term of the same type with `term` inside it, or just `term` if its type has no operations.
    pub fn grown(&mut self, term: Term, scope: &Scope) -> Term {
        let ty = term.ty();
        if ty.is_numeric() && !self.fancy(0.25) {
            self.arithmetic(term, scope)
        } else if ty == Type::String && self.fancy(0.5) {
            let other = self.leaf(ty, scope);
            let (left, right) = if self.rng.random() { (term, other) } else { (other, term) };
            Term::arithmetic(left, Operator::Add, right)
        } else if self.theme == Theme::Datalog {
            term
        } else {
            self.call(Some(term.clone()), Some(ty), scope).unwrap_or(term)
        }
    }

    fn arithmetic(&mut self, left: Term, scope: &Scope) -> Term {
        use Operator::*;
        let ty = left.ty();
        let operator = match ty {
            Type::Int => pick(self.rng, &Operator::ALL),
            _ => pick(
                self.rng,
                &[Add, Add, Subtract, Subtract, Multiply, Multiply, Multiply, Divide, Remainder],
            ),
        };
        let other = scope.bound.iter().filter(|other| other.ty <= ty).choose(self.rng).copied();
        // A divisor is a constant other than zero or holds a variable, since `x / 0` does not compile.
        let right = match other {
            Some(variable) if self.rng.random_bool(0.4) => variable.into(),
            Some(variable) if self.rng.random_bool(0.3) => self.arithmetic(variable.into(), scope),
            _ => self.factor(ty).into(),
        };
        let swapped = ty != Type::Int && left.as_variable().is_some() && self.rng.random_bool(0.3);
        if swapped {
            Term::arithmetic(right, operator, left)
        } else {
            Term::arithmetic(left, operator, right)
        }
    }

    /// A number other than zero.
    fn factor(&mut self, ty: Type) -> Value {
        match ty {
            Type::Int => Value::Int(pick(self.rng, &[-1, -1, 1, 1, 2, 2, 3, -3, 7, i64::MIN, i64::MAX])),
            Type::Decimal if self.rng.random_bool(0.15) => {
                Value::Decimal(pick(self.rng, &[1, DECIMAL_LIMIT - 1, 333_333_333_333_333_333]))
            }
            Type::Decimal => Value::decimal(pick(self.rng, &[100, 100, 50, 5, -125, 300, 1_000_000_000]), 2),
            _ => Value::float(pick(self.rng, &[1.0, 0.5, 2.0, -4.0, 0.25, 3.0, 0.1, 1e300])),
        }
    }

    /// A built-in, with its first argument or its type as given. Each kind of function is as likely as another.
    fn call(&mut self, first: Option<Term>, result: Option<Type>, scope: &Scope) -> Option<Term> {
        let fits = |function: &&Function| {
            let (parameters, ty) = function.signature();
            let is_at_hand = |wanted| match &first {
                Some(first) => first.ty() == wanted,
                None => scope.bound.iter().any(|variable| variable.ty == wanted),
            };
            result.is_none_or(|result| result == ty) && is_at_hand(parameters[0])
        };
        let fitting = FUNCTIONS.iter().filter(fits).collect_vec();
        let kind = fitting.iter().map(|it| discriminant(*it)).unique().choose(self.rng)?;
        let function = *fitting.into_iter().filter(|it| discriminant(*it) == kind).choose(self.rng)?;
        let parameters = function.signature().0;
        let first = first.or_else(|| self.variable(parameters[0], &scope.bound).map(Term::from))?;
        let mut arguments = vec![first];
        for &ty in &parameters[1..] {
            let is_a_count = ty == Type::Int && parameters[0] != Type::Int;
            arguments.push(if is_a_count { self.small_int(scope) } else { self.leaf(ty, scope) });
        }
        if function == Function::CreateDatetime {
            let varied = Term::arithmetic(arguments.swap_remove(0), Operator::Remainder, Term::int(64));
            arguments = [2000, 2, 29, 23, 0, 59].map(Term::int).to_vec();
            arguments[self.rng.random_range(0..6)] = varied;
        }
        Some(Term::Call(function, arguments))
    }

    /// Mostly an int that makes sense as a position, a length or a count of days.
    pub fn small_int(&mut self, scope: &Scope) -> Term {
        match self.variable(Type::Int, &scope.bound) {
            Some(variable) if self.rng.random_bool(0.15) => variable.into(),
            Some(variable) if self.rng.random_bool(0.3) => {
                Term::arithmetic(variable, Operator::Remainder, Term::int(5))
            }
            _ => Term::int(pick(self.rng, &[0, 1, 1, 2, 2, 3, 12, 35, -1])),
        }
    }

    /// A variable or a constant. An entity's type must be that of a bound variable.
    pub fn leaf(&mut self, ty: Type, scope: &Scope) -> Term {
        match self.variable(ty, &scope.bound) {
            Some(variable) if ty.is_entity() || self.rng.random_bool(0.65) => variable.into(),
            Some(variable) if self.rng.random() => self.constant_near(variable, scope).into(),
            _ => self.domain.constant(self.rng, ty).into(),
        }
    }

    /// A value that the variable takes, if one is known.
    pub fn constant_near(&mut self, variable: Variable, scope: &Scope) -> Value {
        scope.example.get(&variable).cloned().unwrap_or_else(|| self.domain.constant(self.rng, variable.ty))
    }

    pub fn variable(&mut self, ty: Type, among: &[Variable]) -> Option<Variable> {
        among.iter().copied().filter(|variable| variable.ty == ty).choose(self.rng)
    }

    pub fn type_in(&mut self, scope: &Scope) -> Type {
        scope.bound.choose(self.rng).map_or(Type::Int, |variable| variable.ty)
    }
}
