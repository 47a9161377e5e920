//! The program as written, less the sugar that needs neither names nor types: brackets, chains of comparisons,
//! unary minus, hierarchies, the spellings of built-ins, and applications, each of which has become an atom.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use corsac_values::{Datetime, Float};

use crate::source::Span;
use crate::{AggregateKind, ArithOp, Builtin, CompareOp, Procedure, Stage, Type, Value};

/// The well-formed clauses of all sources, each kind in source order.
#[derive(Default)]
pub struct Clauses<'a> {
    pub implications: Vec<Implication<'a>>,
    /// Heads with no body, whose arguments are all literals.
    pub facts: Vec<Atom<'a>>,
    pub rules: Vec<Rule<'a>>,
    pub pragmas: Vec<Pragma<'a>>,
    /// Their clauses are with the others. Spans tell which block holds a clause.
    pub blocks: Vec<Block<'a>>,
    /// The words of the text that was refused. It may define any of them, so none is reported as undefined.
    pub refused_words: HashSet<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// `left -> right.`: a declaration, a constraint or both.
pub struct Implication<'a> {
    pub left: Vec<Formula<'a>>,
    pub right: Vec<Formula<'a>>,
    pub span: Span,
}

/// ``lang:name[`subject] = value``, where either part may be missing.
pub struct Pragma<'a> {
    pub name: Name<'a>,
    pub subject: Option<Name<'a>>,
    pub value: Option<(Constant, Span)>,
}

pub struct Block<'a> {
    pub name: Name<'a>,
    pub span: Span,
    pub aliases: Vec<Alias<'a>>,
    /// The text of each `export` section.
    pub exported: Vec<Span>,
    /// The text of each `sealed` section.
    pub sealed: Vec<Span>,
}

/// Lets `short` stand for `full`. With no `short`, names may leave `full` out.
pub struct Alias<'a> {
    pub full: Name<'a>,
    pub short: Option<&'a str>,
}

pub struct Rule<'a> {
    /// A constraint has none.
    pub heads: Vec<Atom<'a>>,
    pub body: Vec<Formula<'a>>,
    pub mode: Mode<'a>,
    /// Whether a head is written with `+`, `-` or `^`.
    pub inserts: bool,
    pub span: Span,
}

/// What a rule makes of its body's bindings.
pub enum Mode<'a> {
    Plain,
    Aggregate(Vec<Aggregate<'a>>),
    /// `+=` and its kin. There is one head, whose last argument is the contribution.
    Accumulate(Fold),
    /// `seq`. There is one head.
    Sequence {
        position: Name<'a>,
    },
    /// Each value that is sorted by, with the variable for its successor.
    List {
        links: Vec<(Name<'a>, Name<'a>)>,
    },
    /// If it `resets`, the condition is the body's first member, inside a negation for the sake of its scope.
    RunningTotal {
        total: Aggregate<'a>,
        index: Vec<Name<'a>>,
        resets: bool,
    },
    /// The body must never hold.
    Constraint,
}

pub struct Aggregate<'a> {
    pub fold: Fold,
    pub input: Expr<'a>,
    pub output: Name<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fold {
    Total,
    Min,
    Max,
    Average,
    And,
    Or,
    Ambig,
}

/// One member of a conjunction.
#[derive(Clone)]
pub enum Formula<'a> {
    Atom(Atom<'a>),
    Compare(CompareOp, Expr<'a>, Expr<'a>),
    /// A primitive type used as an atom: `int(x)`.
    Typed(Primitive, Expr<'a>),
    /// A built-in that is not a function, with its inputs and then its outputs.
    Call(Procedure, Name<'a>, Vec<Expr<'a>>),
    Not(Vec<Formula<'a>>),
    Or(Vec<Vec<Formula<'a>>>),
}

/// A primitive type as spelled: `uint[8]` is an int with a range.
#[derive(Clone)]
pub struct Primitive {
    pub ty: Type,
    pub range: Option<RangeInclusive<i64>>,
}

#[derive(Clone)]
pub struct Atom<'a> {
    pub predicate: Name<'a>,
    pub arguments: Vec<Expr<'a>>,
    pub form: Form,
    pub stage: Option<Stage>,
    pub span: Span,
}

/// How an atom is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Relation,
    /// With this many keys before `]` or `;`.
    Function(usize),
    /// `code(p:c)`.
    Refmode,
}

#[derive(Clone)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
}

#[derive(Clone)]
pub enum ExprKind<'a> {
    /// Two with the same span are the same use. The value of an application is a [`WILDCARD`] with its span.
    Variable(&'a str),
    Constant(Constant),
    Binary(ArithOp, Box<Expr<'a>>, Box<Expr<'a>>),
    /// A built-in function, and its name as written.
    Apply(Function, &'a str, Vec<Expr<'a>>),
}

/// A literal.
#[derive(Clone)]
pub struct Constant {
    /// What it is when nothing asks for another type.
    pub value: Value,
    /// For a decimal, the float nearest to its digits, of which there may be more than a decimal keeps.
    pub float: Option<Float>,
}

/// A built-in with at most one result.
#[derive(Clone, Copy)]
pub enum Function {
    Builtin(Builtin),
    Procedure(Procedure),
    /// A conversion between two spellings of one type.
    Identity(Type),
}

/// The variable that is a new one at each use.
pub const WILDCARD: &str = "_";

impl Fold {
    /// The core aggregate that does the same, if one does.
    pub fn kind(self) -> Option<AggregateKind> {
        match self {
            Fold::Total => Some(AggregateKind::Total),
            Fold::Min | Fold::And => Some(AggregateKind::Min),
            Fold::Max | Fold::Or => Some(AggregateKind::Max),
            Fold::Average | Fold::Ambig => None,
        }
    }
}

impl Form {
    pub fn keys(self) -> Option<usize> {
        match self {
            Form::Relation => None,
            Form::Function(keys) => Some(keys),
            Form::Refmode => Some(1),
        }
    }
}

impl Function {
    pub fn parameters(self) -> Vec<Type> {
        match self {
            Function::Builtin(builtin) => builtin.parameters().expect("a constructor has no spelling"),
            Function::Procedure(procedure) => procedure.inputs(),
            Function::Identity(ty) => vec![ty],
        }
    }

    pub fn result(self) -> Type {
        match self {
            Function::Builtin(builtin) => builtin.result(),
            Function::Procedure(procedure) => procedure.outputs()[0],
            Function::Identity(ty) => ty,
        }
    }
}

impl Constant {
    /// Its value where `ty` is needed, unless it cannot have that type.
    pub fn at(&self, ty: Type) -> Option<Value> {
        match (&self.value, ty) {
            (value, _) if value.ty() == ty => Some(value.clone()),
            (Value::Decimal(decimal), Type::Float) => {
                Some(Value::Float(self.float.unwrap_or_else(|| decimal.to_float())))
            }
            (Value::Int(_), Type::Decimal | Type::Float) => {
                Builtin::Convert(Type::Int, ty).apply(std::slice::from_ref(&self.value))
            }
            (Value::String(text), Type::Datetime) => Datetime::parse(text).map(Value::Datetime),
            _ => None,
        }
    }
}

impl<'a> Expr<'a> {
    pub fn constant(value: Value, span: Span) -> Self {
        Expr { kind: ExprKind::Constant(Constant { value, float: None }), span }
    }

    pub fn binary(op: ArithOp, left: Self, right: Self, span: Span) -> Self {
        Expr { kind: ExprKind::Binary(op, Box::new(left), Box::new(right)), span }
    }

    pub fn as_variable(&self) -> Option<Name<'a>> {
        match self.kind {
            ExprKind::Variable(text) => Some(Name { text, span: self.span }),
            _ => None,
        }
    }

    pub fn as_constant(&self) -> Option<&Constant> {
        match &self.kind {
            ExprKind::Constant(constant) => Some(constant),
            _ => None,
        }
    }
}

impl<'a> From<Name<'a>> for Expr<'a> {
    fn from(variable: Name<'a>) -> Self {
        Expr { kind: ExprKind::Variable(variable.text), span: variable.span }
    }
}
