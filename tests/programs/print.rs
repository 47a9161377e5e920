//! The oracle's programs as LogiQL text.
//!
//! A constant is written so that it shows its type, as in `2.5f`, unless its place gives it one.

use std::fmt::{Display, Formatter, Result};

use itertools::Itertools;

use crate::builtin::{Comparator, Function, Operator, Relation, Unit};
use crate::oracle::{calendar, spell_decimal};
use crate::syntax::{
    Aggregate, Atom, Constraint, Fold, Grouping, Kind, Literal, Predicate, Program, Rule, Term, Variable,
};
use crate::value::{Type, Value};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let (predicates, constraints) =
            (self.predicates.iter().format(""), self.constraints.iter().format(""));
        write!(f, "{predicates}{}{constraints}", self.rules().format(""))
    }
}

/// The declaration and the facts.
impl Display for Predicate {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if self.kind == Kind::EntityType {
            writeln!(f, "{} -> .", self.atom(self.columns()))?;
        } else if self.declared {
            let types = self.columns().map(|column| format!("{}({column})", column.ty));
            writeln!(f, "{} -> {}.", self.atom(self.columns()), types.format(", "))?;
        }
        if self.kind == Kind::Constructor {
            writeln!(f, "lang:constructor(`{}).", self.name)?;
        }
        let fact = |row: &Vec<Value>| spell_atom(&self.atom(row.clone()), self.declared, "=");
        self.facts.iter().try_for_each(|row| writeln!(f, "{}.", fact(row)))
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let sign = match self.grouping {
            Some(Grouping::Accumulate(Fold::Total)) => "+=".to_owned(),
            Some(Grouping::Accumulate(fold)) => format!("{fold}="),
            _ => "=".to_owned(),
        };
        let special = match &self.grouping {
            None | Some(Grouping::Accumulate(_)) => String::new(),
            Some(Grouping::Aggregate(aggregates)) => format!("agg<<{}>> ", aggregates.iter().format(", ")),
            Some(Grouping::Sequence(_)) => "seq<<>> ".to_owned(),
            Some(Grouping::RunningTotal { index, input, output }) => {
                format!("series<<{output} = runtotal[{index}]({input})>> ")
            }
            Some(Grouping::List { group }) if group.is_empty() => "list<<>> ".to_owned(),
            Some(Grouping::List { group }) => format!("list<<group-by({})>> ", group.iter().format(", ")),
        };
        let heads = self.heads.iter().map(|head| spell_atom(head, false, &sign)).format(", ");
        match self.body.as_slice() {
            [] => writeln!(f, "{heads}."),
            body => writeln!(f, "{heads} <- {special}{}.", body.iter().format(", ")),
        }
    }
}

impl Display for Aggregate {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{} = {}({})", self.output, self.fold, self.input.iter().format(""))
    }
}

impl Display for Constraint {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "{} -> {}.", self.left.iter().format(", "), self.right.iter().format(", "))
    }
}

impl Display for Literal {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Atom(atom) => write!(f, "{atom}"),
            Self::Builtin(Relation::Split, terms) => {
                write!(f, "string:split[{}] = {}", terms[..3].iter().format(", "), terms[3])
            }
            Self::Builtin(Relation::Range, terms) => write!(f, "int:range({})", terms.iter().format(", ")),
            Self::Builtin(like, terms) => {
                write!(f, "string:{}({})", lowercase(like), terms.iter().format(", "))
            }
            // Here a variable may get its type from the constant.
            Self::Compare(left, Comparator::Equal, right) => write!(f, "{left} = {right}"),
            Self::Compare(left, comparator, right) => {
                write!(f, "{} {comparator} {}", beside(left, right), beside(right, left))
            }
            Self::Not(body) => match body.as_slice() {
                [unit @ (Self::Atom(_) | Self::Builtin(..) | Self::Or(_))] => write!(f, "!{unit}"),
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
        f.write_str(&spell_atom(self, true, "="))
    }
}

/// `typed` says that something else fixes the types of the columns. `sign` stands before a function's value.
fn spell_atom(atom: &Atom, typed: bool, sign: &str) -> String {
    let spell = |term| if typed { untyped(term) } else { term.to_string() };
    let (name, terms) = (&atom.predicate, atom.terms.iter().map(spell).collect_vec());
    match atom.keys.map(|keys| terms.split_at(keys)) {
        None => format!("{name}({})", terms.join(", ")),
        Some((keys, [value])) => format!("{name}[{}] {sign} {value}", keys.join(", ")),
        Some((keys, values)) => format!("{name}({}; {})", keys.join(", "), values.join(", ")),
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
                let first = bracketed_if(precedence(left) < precedence(self), beside(left, right));
                let second = bracketed_if(precedence(right) <= precedence(self), beside(right, left));
                write!(f, "{first} {operator} {second}")
            }
            Self::Call(function, terms) => {
                let unit = match function {
                    Function::AddTime(unit) | Function::SubtractTime(unit) | Function::Offset(unit) => {
                        format!(", \"{unit}s\"")
                    }
                    Function::Part(unit) => format!(", \"{unit}\""),
                    _ => String::new(),
                };
                write!(f, "{function}[{}{unit}]", terms.iter().map(untyped).format(", "))
            }
            Self::Application(name, keys, _) => {
                write!(f, "{name}[{}]", keys.iter().map(untyped).format(", "))
            }
        }
    }
}

/// One of two operands.
fn beside(term: &Term, other: &Term) -> String {
    let typed = other.variables().next().is_some() && other.ty() == term.ty();
    if typed { untyped(term) } else { term.to_string() }
}

/// A term in a place that has its type.
fn untyped(term: &Term) -> String {
    match term {
        Term::Constant(Value::Decimal(decimal)) => spell_decimal(*decimal),
        Term::Constant(Value::Float(float)) if (1e-2..1e6).contains(&float.get().abs()) => {
            float.get().to_string()
        }
        Term::Constant(Value::Datetime(time)) => format!("\"{}\"", calendar::iso(*time)),
        _ => term.to_string(),
    }
}

fn precedence(term: &Term) -> u8 {
    match term {
        Term::Arithmetic(_, Operator::Add | Operator::Subtract, _) => 0,
        Term::Arithmetic(..) => 1,
        _ => 2,
    }
}

fn bracketed_if(needed: bool, text: String) -> String {
    if needed { format!("({text})") } else { text }
}

fn lowercase(variant: &impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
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
            Self::Int(int) => write!(f, "{int}"),
            Self::Decimal(decimal) => write!(f, "{}d", spell_decimal(*decimal)),
            Self::Float(float) if float.get().is_infinite() => {
                write!(f, "(1e308f * {}0f)", float.get().signum())
            }
            Self::Float(float) => write!(f, "{:?}f", float.get()),
            Self::Boolean(boolean) => write!(f, "{boolean}"),
            Self::Datetime(time) => {
                let [whole @ .., fraction] = calendar::fields(*time);
                let whole = format!("datetime:create[{}]", whole.iter().format(", "));
                match fraction {
                    0 => write!(f, "{whole}"),
                    _ => write!(f, "datetime:add[{whole}, {fraction}, \"microseconds\"]"),
                }
            }
            Self::String(text) => write!(f, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
            Self::Entity(made) => write!(f, "{}[{}]", made.0, made.1.iter().format(", ")),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Entity(position) => write!(f, "kind{position}"),
            primitive => f.write_str(&lowercase(primitive)),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let operation = match self {
            Self::Min(_) => "min",
            Self::Max(_) => "max",
            Self::Abs(_) => "abs",
            Self::Floor(_) => "floor",
            Self::Ceil(_) => "ceil",
            Self::Round(_) => "round",
            Self::Convert(_, to) => &format!("{to}:convert"),
            Self::Test(comparator, _) => {
                ["eq_3", "ne_3", "lt_3", "le_3", "gt_3", "ge_3"][*comparator as usize]
            }
            Self::AddTime(_) => "add",
            Self::SubtractTime(_) => "subtract",
            Self::Offset(_) => "offset",
            Self::Part(_) => "part",
            Self::CreateDatetime => return f.write_str("datetime:create"),
            plain => &lowercase(plain),
        };
        write!(f, "{}:{operation}", self.signature().0[0])
    }
}

impl Display for Fold {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(&lowercase(self))
    }
}

impl Display for Unit {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(&lowercase(self))
    }
}

impl Display for Operator {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(["+", "-", "*", "/", "%"][*self as usize])
    }
}

impl Display for Comparator {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(["=", "!=", "<", "<=", ">", ">="][*self as usize])
    }
}
