//! Reads `left -> right.` as a declaration: one atom over distinct variables, then a type for each of them.
//! A clause of any other shape is a constraint.

use indexmap::IndexMap;
use itertools::Itertools;

use super::ast::{Declaration, Formula, Name, Primitive, WILDCARD};
use crate::Column;
use crate::diagnostics::{Fault, Feature, Mistake};
use crate::source::Span;

pub fn declaration<'a>(
    left: &[Formula<'a>],
    right: &[Formula<'a>],
    span: Span,
) -> Result<Declaration<'a>, Fault> {
    let constraint = || Mistake::Unsupported(Feature::Constraints).at(span);
    let [Formula::Atom(atom)] = left else { return Err(constraint()) };
    let variables: Vec<Name> =
        atom.arguments.iter().map(|argument| argument.as_variable().ok_or_else(constraint)).try_collect()?;
    if !variables.iter().map(|variable| variable.text).filter(|&name| name != WILDCARD).all_unique() {
        return Err(constraint());
    }
    if variables.len() == 1 && right.is_empty() {
        return Err(Mistake::Unsupported(Feature::Entities).at(span));
    }

    let mut types: IndexMap<&str, Option<&Primitive>> =
        variables.iter().map(|variable| (variable.text, None)).collect();
    for formula in right {
        let (primitive, variable) = match formula {
            Formula::Typed(primitive, value) => (primitive, value.as_variable().ok_or_else(constraint)?),
            Formula::Atom(unary) if unary.arguments.len() == 1 => {
                return Err(Mistake::UnknownType(unary.predicate.text.into()).at(unary.predicate.span));
            }
            _ => return Err(constraint()),
        };
        let Some(slot) = types.get_mut(variable.text).filter(|_| variable.text != WILDCARD) else {
            let (name, predicate) = (variable.text.into(), atom.predicate.text.into());
            return Err(Mistake::NotAnArgument { variable: name, predicate }.at(variable.span));
        };
        if slot.replace(primitive).is_some() {
            return Err(Mistake::Retyped(variable.text.into()).at(variable.span));
        }
    }

    let column = |variable: &Name| match types[variable.text] {
        Some(Primitive { ty, range }) => {
            Ok(Column { name: Some(variable.text.into()), ty: *ty, range: range.clone() })
        }
        None => Err(Mistake::Untyped(variable.text.into()).at(variable.span)),
    };
    Ok(Declaration { predicate: atom.predicate, columns: variables.iter().map(column).try_collect()? })
}
