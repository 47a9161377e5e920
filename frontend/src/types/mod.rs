//! Infers the type of every column and variable, across the whole program.
//!
//! Types flow as values do: from a column to the variables that its atoms bind, through equations, and from
//! heads into undeclared columns. Each of these slots takes the widest type that reaches it, so no value is ever
//! narrowed. A slot that nothing reaches takes the type that a use asks for.
//!
//! Nothing is reported here. Of two types that do not combine the first stays, and lowering blames the other.

mod flows;
mod solve;

use crate::catalog::Catalog;
use crate::scope::ScopedRule;
use crate::source::Span;
use crate::syntax::ast::{Atom, Expr, ExprKind};
use crate::{PredicateId, Type};

/// A type as the text knows it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sort {
    Primitive(Type),
    Entity(PredicateId),
}

/// A type, and the text that established it.
#[derive(Clone, Copy)]
pub struct Evidence {
    pub sort: Sort,
    pub origin: Span,
}

pub struct Types {
    /// By predicate, then by column.
    pub columns: Vec<Vec<Evidence>>,
    /// By rule, then by variable.
    pub variables: Vec<Vec<Evidence>>,
}

impl Sort {
    pub fn ty(self) -> Type {
        match self {
            Sort::Primitive(ty) => ty,
            Sort::Entity(_) => Type::Entity,
        }
    }

    /// The wider of two types of number. [`Type`] orders them by width.
    pub fn wider(self, other: Sort) -> Option<Sort> {
        (self.ty().is_numeric() && other.ty().is_numeric()).then(|| self.ty().max(other.ty()).into())
    }

    /// Whether a value can be used at `other` as it is. Entity types need only share a supertype.
    pub fn agrees_with(self, other: Sort, catalog: &Catalog) -> bool {
        match (self, other) {
            (Sort::Entity(one), Sort::Entity(other)) => {
                one == other || catalog.root(one) == catalog.root(other)
            }
            _ => self == other,
        }
    }
}

impl From<Type> for Sort {
    fn from(ty: Type) -> Self {
        Sort::Primitive(ty)
    }
}

/// The type that `expr` has by itself, as far as those of its variables are known.
pub fn natural(expr: &Expr, variable: &impl Fn(Span) -> Option<Evidence>) -> Option<Evidence> {
    let here = |ty: Type| Some(Evidence { sort: ty.into(), origin: expr.span });
    match &expr.kind {
        ExprKind::Variable(_) => variable(expr.span),
        ExprKind::Constant(constant) => here(constant.value.ty()),
        ExprKind::Apply(function, ..) => here(function.result()),
        ExprKind::Binary(_, left, right) => match (natural(left, variable), natural(right, variable)) {
            (Some(left), Some(right))
                if left.sort.wider(right.sort).is_none_or(|wider| wider == left.sort) =>
            {
                Some(left)
            }
            (left, right) => right.or(left),
        },
    }
}

pub fn infer<'a>(catalog: &Catalog<'a>, facts: &[Atom<'a>], rules: &[ScopedRule<'a>]) -> Types {
    let layout = flows::Layout::new(catalog, rules);
    let mut solver = solve::Solver::new(catalog, &layout);
    facts.iter().for_each(|fact| solver.fact(fact));
    solver.run(&flows::gather(catalog, &layout, rules));

    // A slot that nothing determines can hold no value, so any type will do.
    let solved = |slot, origin| solver.evidence(slot).unwrap_or(Evidence { sort: Type::Int.into(), origin });
    let columns = catalog.iter().map(|(id, entry)| {
        (0..entry.arity()).map(|index| solved(layout.column(id, index), entry.span())).collect()
    });
    let variables = rules.iter().enumerate().map(|(index, rule)| {
        let first_uses = rule.variables.iter().map(|variable| variable.first_use.span);
        first_uses.map(|span| solved(layout.variable(index, span), span)).collect()
    });
    Types { columns: columns.collect(), variables: variables.collect() }
}
