//! The program as written, less its sugar: brackets, chains of comparisons, `+` on heads and unary minus.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use crate::source::Span;
use crate::{ArithOp, Column, CompareOp, Type};

/// The well-formed clauses of all sources, each kind in source order.
#[derive(Default)]
pub struct Clauses<'a> {
    pub declarations: Vec<Declaration<'a>>,
    /// Heads with no body and no variables.
    pub facts: Vec<Atom<'a>>,
    pub rules: Vec<Rule<'a>>,
    /// The words of the text that was refused. It may define any of them, so none is reported as undefined.
    pub refused_words: HashSet<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

pub struct Declaration<'a> {
    pub predicate: Name<'a>,
    pub columns: Vec<Column>,
}

pub struct Rule<'a> {
    pub heads: Vec<Atom<'a>>,
    pub body: Vec<Formula<'a>>,
    pub span: Span,
}

/// One member of a conjunction.
pub enum Formula<'a> {
    Atom(Atom<'a>),
    Compare(CompareOp, Expr<'a>, Expr<'a>),
    /// A primitive type used as an atom: `int(x)`.
    Typed(Primitive, Expr<'a>),
    Not(Vec<Formula<'a>>),
    Or(Vec<Vec<Formula<'a>>>),
}

/// A primitive type as spelled: `uint[8]` is an int with a range.
#[derive(Clone)]
pub struct Primitive {
    pub ty: Type,
    pub range: Option<RangeInclusive<i64>>,
}

pub struct Atom<'a> {
    pub predicate: Name<'a>,
    pub arguments: Vec<Expr<'a>>,
    pub span: Span,
}

#[derive(Clone)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
}

#[derive(Clone)]
pub enum ExprKind<'a> {
    Variable(&'a str),
    Int(i64),
    String(String),
    Binary(ArithOp, Box<Expr<'a>>, Box<Expr<'a>>),
}

/// The variable that is a new one at each use.
pub const WILDCARD: &str = "_";

impl<'a> Rule<'a> {
    /// Visits the body's atoms, comparisons and type atoms, and tells for each whether it is under a negation.
    pub fn for_each_leaf<'r>(&'r self, mut visit: impl FnMut(&'r Formula<'a>, bool)) {
        self.body.iter().for_each(|formula| formula.for_each_leaf(false, &mut visit));
    }

    /// Visits the body's atoms, and tells for each whether it is under a negation.
    pub fn for_each_atom<'r>(&'r self, mut visit: impl FnMut(&'r Atom<'a>, bool)) {
        self.for_each_leaf(|leaf, negated| {
            if let Formula::Atom(atom) = leaf {
                visit(atom, negated);
            }
        });
    }
}

impl<'a> Formula<'a> {
    fn for_each_leaf<'r>(&'r self, negated: bool, visit: &mut impl FnMut(&'r Self, bool)) {
        match self {
            Self::Not(body) => body.iter().for_each(|inner| inner.for_each_leaf(true, visit)),
            Self::Or(branches) => {
                branches.iter().flatten().for_each(|inner| inner.for_each_leaf(negated, visit))
            }
            leaf => visit(leaf, negated),
        }
    }

    /// Visits each use of a variable, at any depth.
    pub fn for_each_variable(&self, visit: &mut impl FnMut(Name<'a>)) {
        self.for_each_leaf(false, &mut |leaf, _| match leaf {
            Self::Atom(atom) => atom.for_each_variable(visit),
            Self::Compare(_, left, right) => {
                [left, right].iter().for_each(|side| side.for_each_variable(visit))
            }
            Self::Typed(_, value) => value.for_each_variable(visit),
            Self::Not(_) | Self::Or(_) => unreachable!("not a leaf"),
        });
    }
}

impl<'a> Atom<'a> {
    pub fn for_each_variable(&self, visit: &mut impl FnMut(Name<'a>)) {
        self.arguments.iter().for_each(|argument| argument.for_each_variable(visit));
    }

    pub fn is_ground(&self) -> bool {
        let mut ground = true;
        self.for_each_variable(&mut |_| ground = false);
        ground
    }
}

impl<'a> Expr<'a> {
    pub fn binary(op: ArithOp, left: Self, right: Self, span: Span) -> Self {
        Expr { kind: ExprKind::Binary(op, Box::new(left), Box::new(right)), span }
    }

    pub fn for_each_variable(&self, visit: &mut impl FnMut(Name<'a>)) {
        match &self.kind {
            &ExprKind::Variable(text) => visit(Name { text, span: self.span }),
            ExprKind::Int(_) | ExprKind::String(_) => {}
            ExprKind::Binary(_, left, right) => {
                left.for_each_variable(visit);
                right.for_each_variable(visit);
            }
        }
    }

    pub fn as_variable(&self) -> Option<Name<'a>> {
        match self.kind {
            ExprKind::Variable(text) => Some(Name { text, span: self.span }),
            _ => None,
        }
    }
}
