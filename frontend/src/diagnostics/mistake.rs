//! Everything that can be wrong with a program: what each error says, and what it advises.

use std::ops::RangeInclusive;

use itertools::Itertools;
use thiserror::Error;

use super::Feature;
use crate::limits::{MAX_ARITY, MAX_BRACKETS, MAX_DEPTH, MAX_LITERALS, MAX_NAME};
use crate::{ArithOp, Place, Type};

#[derive(Debug, Error, PartialEq)]
pub enum Mistake {
    #[error("{0} not supported yet")]
    Unsupported(Feature),
    #[error("{0}")]
    TooLarge(Limit),

    // Tokens and grammar.
    #[error("this {what} is never closed")]
    Unclosed { what: &'static str, closer: &'static str },
    #[error("expected {expected}, found {found}")]
    Unexpected { expected: &'static str, found: String, help: &'static str },
    #[error("this clause does not end with `.`")]
    MissingPeriod,
    #[error("this is not a number")]
    MalformedNumber,
    #[error("this number does not fit in an int")]
    IntegerOverflow,
    #[error("this escape stands for no character")]
    UnknownEscape,
    #[error("expected an atom or a comparison, found a value")]
    ValueAsFormula,
    #[error("expected a value, found a formula")]
    FormulaAsValue,
    #[error("`=` and `!=` can only be the first link of a chain of comparisons")]
    LateEquality,
    #[error("{0} cannot be a fact or the head of a rule")]
    BadHead(&'static str),
    #[error("`{name}` takes {}", count(*expected, "argument"))]
    BuiltInArity { name: String, expected: usize, usage: &'static str },
    #[error("an integer type has 8, 16, 32 or 64 bits")]
    UnknownWidth,
    #[error("division by zero")]
    DivisionByZero,

    // Declarations and predicates.
    #[error("`{0}` is not a primitive type, and entity types and constraints are not supported yet")]
    UnknownType(String),
    #[error("`{0}` has no type")]
    Untyped(String),
    #[error("`{0}` already has a type")]
    Retyped(String),
    #[error("`{variable}` is not an argument of `{predicate}`")]
    NotAnArgument { variable: String, predicate: String },
    #[error("`{predicate}` is already declared with other types")]
    Redeclared { predicate: String, first: Place },
    #[error("`{predicate}` has no declaration, fact or rule")]
    Undefined { predicate: String, arity: usize, similar: Option<String> },
    #[error("`{predicate}` takes {}, but is given {found}", count(*expected, "argument"))]
    Arity { predicate: String, expected: usize, found: usize, origin: Place },

    // Types.
    #[error("argument {position} of `{predicate}` is {}, but this is {}", a(*expected), a(*found))]
    ArgumentType { predicate: String, position: usize, expected: Type, found: Type, origin: Place },
    #[error("cannot compare {} with {}", a(*left), a(*right))]
    ComparisonType { left: Type, right: Type, origin: Place },
    #[error("`{op}` takes ints, but this is {}", a(*found))]
    OperandType { op: ArithOp, found: Type, origin: Place },
    #[error("arithmetic gives an int, but {} is needed here", a(*expected))]
    ResultType { expected: Type, origin: Place },
    #[error("this is {}, so it cannot be {}", a(*found), a(*asserted))]
    AssertedType { asserted: Type, found: Type, origin: Place },
    #[error("{value} is out of range for argument {position} of `{predicate}`")]
    OutOfRange { predicate: String, position: usize, value: i64, range: RangeInclusive<i64> },

    // Safety and strata.
    #[error("`{0}` is not bound")]
    Unbound(String),
    #[error("`{0}` is a variable, and a fact has no body to bind it")]
    UnboundInFact(String),
    #[error("`{0}` is not bound outside a negation")]
    UnboundInNegation(String),
    #[error("`{0}` is not bound in every branch of a disjunction")]
    UnboundInBranch(String),
    /// Each predicate of the cycle reads the next, and the last reads the first. `true` marks a negated read.
    #[error("recursion through negation: {}", describe_cycle(.0))]
    Unstratified(Vec<(String, bool)>),
}

#[derive(Debug, Error, PartialEq)]
pub enum Limit {
    #[error("brackets are nested more than {MAX_BRACKETS} deep")]
    Brackets,
    #[error("brackets are nested too deep for this thread's stack")]
    Stack,
    #[error("operators are nested or chained more than {MAX_DEPTH} deep")]
    Depth,
    #[error("this atom has more than {MAX_ARITY} arguments")]
    Arity,
    #[error("this rule has more than {MAX_LITERALS} atoms, comparisons and computed arguments")]
    Literals,
    #[error("this name is longer than {MAX_NAME} characters")]
    Name,
}

impl Mistake {
    /// What to change.
    pub fn help(&self) -> String {
        match self {
            Self::Unsupported(feature) => feature.help().into(),
            Self::TooLarge(Limit::Brackets | Limit::Stack | Limit::Depth) => {
                "give a part its own variable or its own predicate".into()
            }
            Self::TooLarge(Limit::Arity) => "split the predicate into several that share a key".into(),
            Self::TooLarge(Limit::Literals) => "move a part into a rule of its own".into(),
            Self::TooLarge(Limit::Name) => "shorten it".into(),

            Self::Unclosed { closer, .. } => format!("end it with {closer}"),
            Self::Unexpected { help, .. } => (*help).into(),
            Self::MissingPeriod => "add `.` here, or `,` if the clause goes on".into(),
            Self::MalformedNumber => "write an int as `41`, `0x2F` or `0b101`".into(),
            Self::IntegerOverflow => format!("use a value from {} to {}", i64::MIN, i64::MAX),
            Self::UnknownEscape => r#"use one of \t \n \r \b \f \" \' \\ \uXXXX"#.into(),
            Self::ValueAsFormula => "write `p()` for an atom with no arguments, or compare the value".into(),
            Self::FormulaAsValue => "put the formula in the body, and use one of its variables here".into(),
            Self::LateEquality => "write separate comparisons, joined by `,`".into(),
            Self::BadHead(_) => "write only atoms such as `p(x)` here, and put conditions after `<-`".into(),
            Self::BuiltInArity { usage, .. } => format!("write it like `{usage}`"),
            Self::UnknownWidth => "write one of those widths, as in `int[32](x)`, or plain `int(x)`".into(),
            Self::DivisionByZero => "this never has a value; change the divisor".into(),

            Self::UnknownType(_) => "use `int` or `string`".into(),
            Self::Untyped(name) if name == "_" => "name the argument, and give it a type after `->`".into(),
            Self::Untyped(name) => format!("add `int({name})` or `string({name})` after `->`"),
            Self::Retyped(_) => "give each argument exactly one type".into(),
            Self::NotAnArgument { .. } => "use a variable from the left of `->`".into(),
            Self::Redeclared { first, .. } => format!("remove this declaration or the one at {first}"),
            Self::Undefined { similar: Some(similar), .. } => format!("did you mean `{similar}`?"),
            Self::Undefined { predicate, arity, .. } => {
                let names = Vec::from_iter(
                    (1..=*arity).map(|at| if *arity == 1 { "x".into() } else { format!("x{at}") }),
                );
                let types = Vec::from_iter(names.iter().map(|name| format!("int({name})"))).join(", ");
                format!(
                    "give it a fact or a rule, or declare it as an input: `{predicate}({}) -> {types}.`",
                    names.join(", ")
                )
            }
            Self::Arity { origin, .. } => format!("use the same number of arguments as at {origin}"),

            Self::ArgumentType { expected, origin, .. } | Self::ResultType { expected, origin, .. } => {
                format!("use {} here, or change {origin}, which calls for one", a(*expected))
            }
            Self::ComparisonType { left, origin, .. } => {
                format!("give both sides one type; the left is {} because of {origin}", a(*left))
            }
            Self::OperandType { found, origin, .. } => {
                format!("use an int here; this is {} because of {origin}", a(*found))
            }
            Self::AssertedType { found, origin, .. } => {
                format!("change or remove the type atom; this is {} because of {origin}", a(*found))
            }
            Self::OutOfRange { range, .. } => {
                format!("use a value from {} to {}, or declare it as `int`", range.start(), range.end())
            }

            Self::Unbound(name) | Self::UnboundInFact(name) if name == "_" => {
                "`_` matches anything in a body's atom; here, write a value or a bound variable".into()
            }
            Self::Unbound(name) => {
                format!("use `{name}` in a positive atom of the body, or set it with `{name} = ...`")
            }
            Self::UnboundInFact(name) => format!("write `\"{name}\"` for a string, or add a body with `<-`"),
            Self::UnboundInNegation(name) => {
                format!("use `{name}` in a positive atom too, or write `_` under `!` for any value")
            }
            Self::UnboundInBranch(name) => {
                format!("bind `{name}` in each branch, or outside the disjunction")
            }
            Self::Unstratified(_) => {
                "a predicate must be complete before it is negated; remove one step of this cycle".into()
            }
        }
    }
}

fn a(ty: Type) -> &'static str {
    match ty {
        Type::Int => "an int",
        Type::Decimal => "a decimal",
        Type::Float => "a float",
        Type::Boolean => "a boolean",
        Type::Datetime => "a datetime",
        Type::String => "a string",
        Type::Entity => "an entity",
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn describe_cycle(cycle: &[(String, bool)]) -> String {
    let steps = cycle
        .iter()
        .circular_tuple_windows()
        .map(|((_, negated), (next, _))| format!("{} `{next}`", if *negated { "negates" } else { "reads" }));
    format!("`{}` {}", cycle[0].0, steps.format(", which "))
}
