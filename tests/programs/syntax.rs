//! The programs that the oracle evaluates.
//!
//! They spell out two things that the engine has to find for itself: the strata, and an order in which
//! each body binds its variables before it uses them.

use std::collections::BTreeSet;

use crate::builtin::{Comparator, Function, Operator, Relation};
use crate::value::{Row, Type, Value};

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub predicates: Vec<Predicate>,
    /// A layer reads no predicate that a later one derives, and neither negates nor groups one that it
    /// derives itself, except with `min` and `max`.
    pub layers: Vec<Vec<Rule>>,
    pub constraints: Vec<Constraint>,
}

#[derive(Clone, Debug)]
pub struct Predicate {
    pub name: String,
    pub types: Vec<Type>,
    pub kind: Kind,
    /// Otherwise the engine infers the types.
    pub declared: bool,
    /// Stated in the text.
    pub facts: Vec<Row>,
    /// Inserted through the API. They may repeat.
    pub inputs: Vec<Row>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Relation,
    /// With this many leading columns as its keys.
    Function(usize),
    EntityType,
    /// A function that makes its value when a head leaves it unbound.
    Constructor,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub heads: Vec<Atom>,
    pub body: Vec<Literal>,
    pub grouping: Option<Grouping>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Grouping {
    /// `agg<<...>>`, with one head for each aggregate, whose value is its output.
    Aggregate(Vec<Aggregate>),
    /// `+=`, `min=` or `max=` for the `=` of the one head. All the rules of a function combine.
    Accumulate(Fold),
    /// `seq<<>>`, with the key of the head that is the position.
    Sequence(Variable),
    /// `series<<...>>`, in a rule whose head has the keys of the body's one function.
    RunningTotal { index: Variable, input: Variable, output: Variable },
    /// `list<<...>>`. The heads are `first(group, element)` and `next(group, element, following)`.
    List { group: Vec<Variable> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    pub fold: Fold,
    /// A count has none.
    pub input: Option<Variable>,
    pub output: Variable,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fold {
    Count,
    Total,
    Min,
    Max,
    Average,
}

/// `left -> right.`
#[derive(Clone, Debug)]
pub struct Constraint {
    pub left: Vec<Literal>,
    pub right: Vec<Literal>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Atom(Atom),
    Builtin(Relation, Vec<Term>),
    Compare(Term, Comparator, Term),
    Not(Vec<Literal>),
    Or(Vec<Vec<Literal>>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Atom {
    pub predicate: String,
    /// In a body, `x + bound` and `x - bound` bind an int `x` that nothing has bound before.
    pub terms: Vec<Term>,
    /// How many terms are written as keys, if it is written as a function.
    pub keys: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Wildcard,
    Variable(Variable),
    Constant(Value),
    /// The narrower of two numbers widens.
    Arithmetic(Box<Term>, Operator, Box<Term>),
    Call(Function, Vec<Term>),
    /// `f[keys]`, with its type. It is only a way to spell an atom, and the oracle never meets it.
    Application(String, Vec<Term>, Type),
}

/// A rule never uses one number for two variables, whatever their scopes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable {
    pub number: usize,
    pub ty: Type,
}

impl Program {
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.layers.iter().flatten()
    }

    /// The predicates that stand in a head.
    pub fn derived(&self) -> BTreeSet<&str> {
        self.rules().flat_map(|rule| &rule.heads).map(|head| head.predicate.as_str()).collect()
    }

    /// Whether the body of a rule mentions `predicate`, at any depth.
    pub fn reads(&self, predicate: &str) -> bool {
        self.rules().flat_map(|rule| atoms(&rule.body)).any(|atom| atom.predicate == predicate)
    }
}

impl Predicate {
    /// A declared predicate with no rows.
    pub fn new(name: impl Into<String>, types: Vec<Type>, kind: Kind) -> Self {
        Self { name: name.into(), types, kind, declared: true, facts: Vec::new(), inputs: Vec::new() }
    }

    pub fn keys(&self) -> Option<usize> {
        match self.kind {
            Kind::Relation | Kind::EntityType => None,
            Kind::Function(keys) => Some(keys),
            Kind::Constructor => Some(self.types.len() - 1),
        }
    }

    /// A variable for each.
    pub fn columns(&self) -> impl Iterator<Item = Variable> {
        self.types.iter().enumerate().map(|(number, &ty)| Variable { number, ty })
    }

    pub fn atom(&self, terms: impl IntoIterator<Item: Into<Term>>) -> Atom {
        let terms = terms.into_iter().map(Into::into).collect();
        Atom { predicate: self.name.clone(), terms, keys: self.keys() }
    }
}

impl Rule {
    pub fn new(heads: Vec<Atom>, body: Vec<Literal>) -> Self {
        Self { heads, body, grouping: None }
    }
}

impl Constraint {
    /// The conjunction that nothing may satisfy.
    pub fn violation(&self) -> Vec<Literal> {
        [self.left.clone(), vec![Literal::Not(self.right.clone())]].concat()
    }
}

impl Fold {
    /// The type of the result, for contributions of type `input`.
    pub fn result(self, input: Type) -> Type {
        match self {
            Self::Count => Type::Int,
            Self::Average => input.max(Type::Decimal),
            Self::Total | Self::Min | Self::Max => input,
        }
    }
}

impl Literal {
    /// Its own terms, which leaves out those of the literals inside it.
    pub fn terms(&self) -> Vec<&Term> {
        match self {
            Self::Atom(Atom { terms, .. }) | Self::Builtin(_, terms) => terms.iter().collect(),
            Self::Compare(left, _, right) => vec![left, right],
            Self::Not(_) | Self::Or(_) => Vec::new(),
        }
    }
}

impl From<Variable> for Term {
    fn from(variable: Variable) -> Self {
        Self::Variable(variable)
    }
}

impl From<Value> for Term {
    fn from(value: Value) -> Self {
        Self::Constant(value)
    }
}

impl Term {
    pub fn int(value: i64) -> Self {
        Self::Constant(Value::Int(value))
    }

    pub fn arithmetic(left: impl Into<Self>, operator: Operator, right: impl Into<Self>) -> Self {
        Self::Arithmetic(Box::new(left.into()), operator, Box::new(right.into()))
    }

    pub fn as_variable(&self) -> Option<Variable> {
        match self {
            Self::Variable(variable) => Some(*variable),
            _ => None,
        }
    }

    pub fn ty(&self) -> Type {
        match self {
            Self::Wildcard => panic!("a wildcard stands only for an argument of a body atom"),
            Self::Variable(variable) => variable.ty,
            Self::Constant(value) => value.ty(),
            Self::Arithmetic(left, _, right) => left.ty().max(right.ty()),
            Self::Call(function, _) => function.signature().1,
            Self::Application(_, _, ty) => *ty,
        }
    }

    /// The term and all those inside it.
    pub fn parts(&self) -> Vec<&Self> {
        let inner = match self {
            Self::Wildcard | Self::Variable(_) | Self::Constant(_) => Vec::new(),
            Self::Arithmetic(left, _, right) => [left.parts(), right.parts()].concat(),
            Self::Call(_, terms) | Self::Application(_, terms, _) => {
                terms.iter().flat_map(Self::parts).collect()
            }
        };
        [vec![self], inner].concat()
    }

    /// One for each occurrence.
    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        self.parts().into_iter().filter_map(Self::as_variable)
    }
}

/// The literals of a conjunction, at every depth.
pub fn literals(conjunction: &[Literal]) -> Vec<&Literal> {
    let mut found = Vec::new();
    for literal in conjunction {
        found.push(literal);
        match literal {
            Literal::Not(body) => found.extend(literals(body)),
            Literal::Or(branches) => found.extend(branches.iter().flat_map(|branch| literals(branch))),
            Literal::Atom(_) | Literal::Builtin(..) | Literal::Compare(..) => {}
        }
    }
    found
}

/// The atoms of a conjunction, at every depth.
pub fn atoms(conjunction: &[Literal]) -> impl Iterator<Item = &Atom> {
    literals(conjunction).into_iter().filter_map(|literal| match literal {
        Literal::Atom(atom) => Some(atom),
        _ => None,
    })
}

/// The terms of a conjunction, at every depth of literal and of expression.
pub fn terms(conjunction: &[Literal]) -> impl Iterator<Item = &Term> {
    literals(conjunction).into_iter().flat_map(Literal::terms).flat_map(Term::parts)
}
