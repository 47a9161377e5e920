//! The core program as text, which is itself a LogiQL program with the same meaning.

use std::fmt::{self, Display, Formatter, Write, from_fn};

use itertools::Itertools;

use crate::{
    ArithOp, Atom, Column, CompareOp, Constant, Expr, Literal, Place, Predicate, Program, Rule, RuleId, Term,
    Type,
};

/// Each predicate with its facts, then each stratum with its rules.
impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for predicate in &self.predicates {
            writeln!(f, "{}", declaration(predicate))?;
            for fact in &predicate.facts {
                let values = fact.iter().map(|&value| constant(self, value));
                writeln!(f, "{}({}).", predicate.name, values.format(", "))?;
            }
        }
        for (index, stratum) in self.strata.iter().enumerate() {
            let recursive = if stratum.recursive { ", recursive" } else { "" };
            let members = stratum.predicates.iter().map(|&id| &self[id].name);
            writeln!(f, "\n// stratum {index}{recursive}: {}", members.format(", "))?;
            for &id in &stratum.rules {
                writeln!(f, "{}", self.display_rule(id))?;
            }
        }
        Ok(())
    }
}

impl Program {
    /// The rule on one line.
    pub fn display_rule(&self, id: RuleId) -> impl Display {
        RulePrinter { program: self, rule: &self[id] }
    }
}

fn declaration(predicate: &Predicate) -> impl Display {
    from_fn(move |f| {
        let columns = predicate.columns.iter().zip(1..);
        let names: Vec<_> =
            columns.map(|(column, n)| column.name.clone().unwrap_or_else(|| format!("_{n}"))).collect();
        let types = predicate
            .columns
            .iter()
            .zip(&names)
            .map(|(column, name)| format!("{}({name})", spelling(column)));
        write!(f, "{}({}) -> {}.", predicate.name, names.iter().format(", "), types.format(", "))?;
        if predicate.declared { Ok(()) } else { f.write_str(" // inferred") }
    })
}

fn spelling(column: &Column) -> String {
    let Some(range) = &column.range else { return column.ty.to_string() };
    let bits = range.end().count_ones().next_power_of_two();
    format!("{}int{bits}", if *range.start() == 0 { "u" } else { "" })
}

fn constant(program: &Program, constant: Constant) -> impl Display {
    from_fn(move |f| match constant {
        Constant::Int(value) => write!(f, "{value}"),
        Constant::String(id) => {
            f.write_char('"')?;
            for c in program.strings[id.0].chars() {
                match c {
                    '"' | '\\' | '\t' | '\n' | '\r' => write!(f, "{}", c.escape_default())?,
                    c if c.is_control() => write!(f, "\\u{:04X}", u32::from(c))?,
                    c => f.write_char(c)?,
                }
            }
            f.write_char('"')
        }
    })
}

#[derive(Clone, Copy)]
struct RulePrinter<'a> {
    program: &'a Program,
    rule: &'a Rule,
}

impl Display for RulePrinter<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let heads = self.rule.heads.iter().map(|head| self.atom(head));
        write!(f, "{} <- {}.", heads.format(", "), self.conjunction(&self.rule.body))
    }
}

impl RulePrinter<'_> {
    fn conjunction(self, literals: &[Literal]) -> impl Display {
        literals.iter().format_with(", ", move |literal, emit| emit(&from_fn(|f| self.literal(f, literal))))
    }

    fn literal(self, f: &mut Formatter<'_>, literal: &Literal) -> fmt::Result {
        match literal {
            Literal::Atom(atom) => write!(f, "{}", self.atom(atom)),
            Literal::Compare(comparison) => {
                self.expr(f, &comparison.left, 0)?;
                write!(f, " {} ", comparison.op)?;
                self.expr(f, &comparison.right, 0)
            }
            Literal::Not(negation) => match negation.body[..] {
                [Literal::Atom(_) | Literal::Not(_) | Literal::Or(_)] => {
                    write!(f, "!{}", self.conjunction(&negation.body))
                }
                _ => write!(f, "!({})", self.conjunction(&negation.body)),
            },
            Literal::Or(disjunction) => {
                write!(
                    f,
                    "({})",
                    disjunction.branches.iter().map(|branch| self.conjunction(branch)).format(" ; ")
                )
            }
        }
    }

    fn atom(self, atom: &Atom) -> impl Display {
        from_fn(move |f| {
            let terms = atom.terms.iter().map(|&term| self.term(term));
            write!(f, "{}({})", self.program[atom.predicate].name, terms.format(", "))
        })
    }

    /// Brackets the expression if its operator binds less tightly than `context`.
    fn expr(self, f: &mut Formatter<'_>, expr: &Expr, context: u8) -> fmt::Result {
        let (op, left, right) = match expr {
            Expr::Term(term) => return write!(f, "{}", self.term(*term)),
            Expr::Binary(op, left, right) => (op, left, right),
        };
        let precedence = if matches!(op, ArithOp::Add | ArithOp::Subtract) { 1 } else { 2 };
        let (open, close) = if precedence < context { ("(", ")") } else { ("", "") };
        f.write_str(open)?;
        self.expr(f, left, precedence)?;
        write!(f, " {op} ")?;
        self.expr(f, right, precedence + 1)?;
        f.write_str(close)
    }

    fn term(self, term: Term) -> impl Display {
        from_fn(move |f| match term {
            Term::Variable(id) => f.write_str(&self.rule.variables[id.0].name),
            Term::Constant(value) => write!(f, "{}", constant(self.program, value)),
        })
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Type::Int => "int",
            Type::String => "string",
        })
    }
}

impl Display for ArithOp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            ArithOp::Add => "+",
            ArithOp::Subtract => "-",
            ArithOp::Multiply => "*",
            ArithOp::Divide => "/",
            ArithOp::Remainder => "%",
        })
    }
}

impl Display for CompareOp {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            CompareOp::Equal => "=",
            CompareOp::NotEqual => "!=",
            CompareOp::Less => "<",
            CompareOp::LessOrEqual => "<=",
            CompareOp::Greater => ">",
            CompareOp::GreaterOrEqual => ">=",
        })
    }
}
