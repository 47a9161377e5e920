//! The oracle's programs as LogiQL text.

use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;

use crate::syntax::{
    Atom, Comparator, Literal, Operator, Predicate, Program, Rule, Term, Type, Value, Variable,
};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}{}", self.predicates.iter().format(""), self.rules().format(""))
    }
}

/// The declaration and the facts.
impl Display for Predicate {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if self.declared {
            let columns = || self.types.iter().enumerate().map(|(number, &ty)| Variable { number, ty });
            let types = columns().map(|column| format!("{}({column})", column.ty));
            writeln!(f, "{}({}) -> {}.", self.name, columns().format(", "), types.format(", "))?;
        }
        self.facts.iter().try_for_each(|row| writeln!(f, "{}({}).", self.name, row.iter().format(", ")))
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "{} <- {}.", self.heads.iter().format(", "), self.body.iter().format(", "))
    }
}

impl Display for Literal {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Atom(atom) => write!(f, "{atom}"),
            Self::Compare(left, comparator, right) => write!(f, "{left} {comparator} {right}"),
            Self::Not(body) => match body.as_slice() {
                [unit @ (Self::Atom(_) | Self::Or(_))] => write!(f, "!{unit}"),
                _ => write!(f, "!({})", body.iter().format(", ")),
            },
            Self::Or(branches) => {
                write!(f, "({})", branches.iter().map(|branch| branch.iter().format(", ")).format(" ; "))
            }
        }
    }
}

impl Display for Atom {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}({})", self.predicate, self.terms.iter().format(", "))
    }
}

/// Brackets stand only where they must, so that the parser's precedence and associativity are tested.
impl Display for Term {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Wildcard => write!(f, "_"),
            Self::Variable(variable) => write!(f, "{variable}"),
            Self::Constant(value) => write!(f, "{value}"),
            Self::Arithmetic(left, operator, right) => {
                let left = bracketed_if(precedence(left) < precedence(self), left);
                let right = bracketed_if(precedence(right) <= precedence(self), right);
                write!(f, "{left} {operator} {right}")
            }
        }
    }
}

fn precedence(term: &Term) -> u8 {
    match term {
        Term::Arithmetic(_, Operator::Add | Operator::Subtract, _) => 0,
        Term::Arithmetic(..) => 1,
        _ => 2,
    }
}

fn bracketed_if(needed: bool, term: &Term) -> String {
    if needed { format!("({term})") } else { term.to_string() }
}

/// `a` to `z`, then `a1` to `z1`, and so on.
impl Display for Variable {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let letter = char::from(b'a' + (self.number % 26) as u8);
        match self.number / 26 {
            0 => write!(f, "{letter}"),
            lap => write!(f, "{letter}{lap}"),
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::String(text) => write!(f, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(match self {
            Self::Int => "int",
            Self::String => "string",
        })
    }
}

impl Display for Operator {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        })
    }
}

impl Display for Comparator {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(match self {
            Self::Equal => "=",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
        })
    }
}
