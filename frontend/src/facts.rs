//! Gives the literals of facts their columns' types.

use crate::catalog::Catalog;
use crate::diagnostics::{Fault, Mistake, Report};
use crate::lower::Parameter;
use crate::source::Span;
use crate::syntax::ast::{Atom, Constant};
use crate::types::{Evidence, Sort};
use crate::{PredicateId, Value};

/// By predicate. An entity is stated by its reference mode's value, and stays as that.
pub fn collect<'a>(
    facts: &[Atom<'a>],
    catalog: &Catalog<'a>,
    columns: &[Vec<Evidence>],
    report: &mut Report,
) -> Vec<Vec<Vec<Value>>> {
    let mut tuples = vec![Vec::new(); columns.len()];
    for fact in facts {
        let Some(id) = catalog.fit(fact) else { continue };
        let mut tuple = Vec::with_capacity(fact.arguments.len());
        for (index, (argument, &column)) in fact.arguments.iter().zip(&columns[id.0]).enumerate() {
            let constant = argument.as_constant().expect("a fact has only literals");
            let value =
                typed(constant, argument.span, Parameter::column(fact, index, column), catalog, report);
            match value.and_then(|value| check_range(&value, fact, id, index, catalog).map(|()| value)) {
                Ok(value) => tuple.push(value),
                Err(fault) => report.add(fault),
            }
        }
        tuples[catalog.staged(fact).0].push(tuple);
    }
    tuples
}

/// The value of a literal as the parameter, or as the value that names an entity there.
pub fn typed(
    constant: &Constant,
    span: Span,
    parameter: Parameter,
    catalog: &Catalog,
    report: &Report,
) -> Result<Value, Fault> {
    let sort = catalog.reference_sort(parameter.sort).unwrap_or(parameter.sort);
    let found = Sort::from(constant.value.ty());
    constant.at(sort.ty()).ok_or_else(|| match found.wider(sort) {
        Some(wider) if wider == sort => Mistake::DoesNotFit(sort.ty()).at(span),
        _ => parameter.mismatch(found, catalog, report).at(span),
    })
}

/// Checks the value of one argument of a fact against any narrow spelling of its type.
pub fn check_range(
    value: &Value,
    fact: &Atom,
    id: PredicateId,
    index: usize,
    catalog: &Catalog,
) -> Result<(), Fault> {
    let Some(column) = catalog[id].columns.get(index) else { return Ok(()) };
    let column =
        column.sort.and_then(|sort| catalog.refmode(sort)).map_or(column, |(_, reference)| reference);
    match (value, &column.range) {
        (&Value::Int(value), Some(range)) if !range.contains(&value) => {
            let (predicate, range) = (fact.predicate.text.into(), range.clone());
            Err(Mistake::OutOfRange { predicate, position: index + 1, value, range }
                .at(fact.arguments[index].span))
        }
        _ => Ok(()),
    }
}
