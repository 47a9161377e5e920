//! Evaluates the facts in the text, and stores them with their predicates.

use indexmap::IndexSet;

use crate::catalog::Catalog;
use crate::diagnostics::{Fault, Mistake, Report};
use crate::syntax::ast::{Atom, Expr, ExprKind};
use crate::{Constant, Program, StringId};

pub fn store(facts: &[Atom], catalog: &Catalog, program: &mut Program, report: &mut Report) {
    for fact in facts {
        let Some(id) = catalog.fit(fact) else { continue };
        let predicate = &mut program.predicates[id.0];
        let mut tuple = Vec::with_capacity(fact.arguments.len());
        for (index, (argument, column)) in fact.arguments.iter().zip(&predicate.columns).enumerate() {
            match (evaluate(argument, &mut program.strings), &column.range) {
                (Ok(Constant::Int(value)), Some(range)) if !range.contains(&value) => {
                    let (predicate, range) = (predicate.name.clone(), range.clone());
                    report.add(
                        Mistake::OutOfRange { predicate, position: index + 1, value, range }
                            .at(argument.span),
                    );
                }
                (Ok(value), _) => tuple.push(value),
                (Err(fault), _) => report.add(fault),
            }
        }
        predicate.facts.push(tuple);
    }
}

fn evaluate(expr: &Expr, strings: &mut IndexSet<String>) -> Result<Constant, Fault> {
    match &expr.kind {
        ExprKind::Variable(_) => unreachable!("facts have no variables"),
        ExprKind::Int(value) => Ok(Constant::Int(*value)),
        ExprKind::String(text) => Ok(intern(text, strings)),
        ExprKind::Binary(op, left, right) => match (evaluate(left, strings)?, evaluate(right, strings)?) {
            (Constant::Int(a), Constant::Int(b)) => {
                op.apply(a, b).map(Constant::Int).ok_or_else(|| Mistake::DivisionByZero.at(right.span))
            }
            // Type inference has reported this.
            (string @ Constant::String(_), _) | (_, string) => Ok(string),
        },
    }
}

pub fn intern(text: &str, strings: &mut IndexSet<String>) -> Constant {
    Constant::String(StringId(
        strings.get_index_of(text).unwrap_or_else(|| strings.insert_full(text.into()).0),
    ))
}
