//! What a literal may use at its place in a body.

use std::collections::BTreeMap;

use crate::oracle::Binding;
use crate::syntax::{Term, Variable};
use crate::value::Type;

/// Stands for one key column of one table. Columns and variables with the same role are meant to be joined.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Role {
    pub table: usize,
    pub part: usize,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub bound: Vec<Variable>,
    /// The variables that this branch of a disjunction has yet to bind.
    pub owed: Vec<Variable>,
    /// The arguments of the latest atom.
    pub latest: Vec<Term>,
    pub roles: BTreeMap<Variable, Role>,
    /// One solution of the body so far, for constants that tell its solutions apart.
    pub example: Binding,
    pub depth: usize,
    pub negated: bool,
    /// How many variables the rule has so far, in all its scopes.
    variables: usize,
}

impl Scope {
    pub fn fresh(&mut self, ty: Type) -> Variable {
        self.variables += 1;
        Variable { number: self.variables - 1, ty }
    }

    /// Binds a variable, for preference one that is owed.
    pub fn bind(&mut self, ty: Type) -> Variable {
        let owed = self.owed.iter().position(|variable| variable.ty == ty);
        let variable = owed.map(|at| self.owed.remove(at)).unwrap_or_else(|| self.fresh(ty));
        self.bound.push(variable);
        variable
    }

    /// The newest variable with a role.
    pub fn playing(&self, role: Role) -> Option<Variable> {
        self.bound.iter().rev().copied().find(|variable| self.roles.get(variable) == Some(&role))
    }

    /// Runs `draw` one level deeper. What it binds there is not visible here.
    pub fn nested<T>(&mut self, draw: impl FnOnce(&mut Self) -> T) -> T {
        let mut inner = Self { owed: Vec::new(), depth: self.depth + 1, ..self.clone() };
        let drawn = draw(&mut inner);
        self.variables = inner.variables;
        drawn
    }
}
