//! The programs that the oracle evaluates.
//!
//! They spell out two things that the engine has to find for itself: the strata, and an order in which
//! each body binds its variables before it uses them.

use std::collections::BTreeSet;

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub predicates: Vec<Predicate>,
    /// A layer reads no predicate that a later one derives, and negates none that it derives itself.
    pub layers: Vec<Vec<Rule>>,
}

#[derive(Clone, Debug)]
pub struct Predicate {
    pub name: String,
    pub types: Vec<Type>,
    /// Otherwise the engine infers the types.
    pub declared: bool,
    /// Stated in the text.
    pub facts: Vec<Row>,
    /// Inserted through the API. They may repeat.
    pub inputs: Vec<Row>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub heads: Vec<Atom>,
    pub body: Vec<Literal>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Atom(Atom),
    Compare(Term, Comparator, Term),
    Not(Vec<Literal>),
    Or(Vec<Vec<Literal>>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Atom {
    pub predicate: String,
    pub terms: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Wildcard,
    Variable(Variable),
    Constant(Value),
    Arithmetic(Box<Term>, Operator, Box<Term>),
}

/// A rule never uses one number for two variables, whatever their scopes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable {
    pub number: usize,
    pub ty: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Int,
    String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    Int(i64),
    String(&'static str),
}

pub type Row = Vec<Value>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Operator {
    pub const ALL: [Self; 5] = [Self::Add, Self::Subtract, Self::Multiply, Self::Divide, Self::Remainder];
}

impl Comparator {
    pub const ALL: [Self; 6] =
        [Self::Equal, Self::NotEqual, Self::Less, Self::LessOrEqual, Self::Greater, Self::GreaterOrEqual];
}

impl Program {
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.layers.iter().flatten()
    }

    /// The predicates that stand in a head.
    pub fn derived(&self) -> BTreeSet<&str> {
        self.rules().flat_map(|rule| &rule.heads).map(|head| head.predicate.as_str()).collect()
    }
}

impl Rule {
    /// Whether the body mentions `predicate`, at any depth.
    pub fn reads(&self, predicate: &str) -> bool {
        atoms(&self.body).any(|atom| atom.predicate == predicate)
    }
}

impl Term {
    pub fn int(value: i64) -> Self {
        Self::Constant(Value::Int(value))
    }

    pub fn arithmetic(left: Self, operator: Operator, right: Self) -> Self {
        Self::Arithmetic(Box::new(left), operator, Box::new(right))
    }

    pub fn as_variable(&self) -> Option<Variable> {
        match self {
            Self::Variable(variable) => Some(*variable),
            _ => None,
        }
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
            Literal::Atom(_) | Literal::Compare(..) => {}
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
