//! Evaluates the facts in the text, and stores them with their predicates.

use crate::catalog::Catalog;
use crate::diagnostics::{Fault, Mistake, Report};
use crate::syntax::ast::{Atom, Expr, ExprKind};
use crate::{Program, Value};

pub fn store(facts: &[Atom], catalog: &Catalog, program: &mut Program, report: &mut Report) {
    for fact in facts {
        let Some(id) = catalog.fit(fact) else { continue };
        let predicate = &mut program.predicates[id.0];
        let mut tuple = Vec::with_capacity(fact.arguments.len());
        for (index, (argument, column)) in fact.arguments.iter().zip(&predicate.columns).enumerate() {
            match (evaluate(argument), &column.range) {
                (Ok(Value::Int(value)), Some(range)) if !range.contains(&value) => {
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

fn evaluate(expr: &Expr) -> Result<Value, Fault> {
    match &expr.kind {
        ExprKind::Variable(_) => unreachable!("facts have no variables"),
        ExprKind::Int(value) => Ok(Value::Int(*value)),
        ExprKind::String(text) => Ok(Value::String(text.as_str().into())),
        ExprKind::Binary(op, left, right) => match (evaluate(left)?, evaluate(right)?) {
            (Value::Int(a), Value::Int(b)) => {
                op.apply(a, b).map(Value::Int).ok_or_else(|| Mistake::DivisionByZero.at(right.span))
            }
            // Type inference has reported this.
            (string @ Value::String(_), _) | (_, string) => Ok(string),
        },
    }
}
