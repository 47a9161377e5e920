//! Spells out what the core program has no word for, in hidden predicates and ordinary rules.

mod accumulate;
mod aggregate;
mod batch;
mod best;
mod constraint;
pub mod defaults;
mod exact;
pub mod expand;
pub mod implied;
mod index;
mod order;
mod references;
mod running_total;
mod uses;

use indexmap::IndexMap;

use self::batch::Batches;
use self::defaults::Defaults;
use crate::catalog::Catalog;
use crate::diagnostics::Report;
use crate::draft::Assembly;
use crate::lower::{Creations, Lowered, Shape};
use crate::{CompareOp, Comparison, Diagnostics, Literal, Value};

/// Adds `facts` and `rules` to the program. The only mistakes left to find are in recursions through `min` and `max`.
pub fn program(
    facts: Vec<Vec<Vec<Value>>>,
    mut rules: Vec<Lowered>,
    defaults: &Defaults,
    creations: &Creations,
    catalog: &Catalog,
    assembly: &mut Assembly,
    mut report: Report,
) -> Result<(), Diagnostics> {
    rules.iter_mut().for_each(|rule| rule.draft.body.retain(|literal| !is_type_atom(literal)));
    let recursions = best::extract(&mut rules, assembly, &mut report);
    report.finish()?;

    let mut accumulations = IndexMap::<_, Vec<_>>::new();
    let mut batches = Batches::default();
    for Lowered { draft, finish, shape, is_data, .. } in rules {
        match shape {
            Shape::Plain if is_data && !draft.body.is_empty() => batches.push(draft),
            Shape::Plain => assembly.add(draft),
            Shape::Aggregate(outputs) => aggregate::add(draft, &finish, &outputs, assembly),
            Shape::Accumulate(kind) => {
                accumulations.entry((draft.heads[0].predicate, kind)).or_default().push(draft)
            }
            Shape::Sequence { position } => order::sequence(draft, position, assembly),
            Shape::List { values, successors } => order::list(draft, finish, &values, &successors, assembly),
            Shape::RunningTotal { total, index, resets } => {
                running_total::add(draft, finish, total, &index, resets, assembly)
            }
            Shape::Constraint => {
                let check = constraint::as_written(&draft);
                constraint::add(draft, check, assembly)
            }
            Shape::Check(check) => constraint::add(draft, check, assembly),
        }
    }
    batches.add(assembly);
    for ((function, kind), drafts) in accumulations {
        accumulate::add(function, kind, drafts, assembly);
    }
    references::load(facts, catalog, assembly);
    best::add(recursions, assembly);
    defaults.extend(assembly);
    references::show(catalog, creations, assembly);
    Ok(())
}

/// The `x = x` that a type atom leaves in a body is of no use once the safety check has seen that `x` is bound.
/// Nested ones stay, since a branch or a negation may have nothing else.
fn is_type_atom(literal: &Literal) -> bool {
    matches!(literal, Literal::Compare(Comparison { op: CompareOp::Equal, left, right, .. })
        if left.as_variable().is_some() && left == right)
}
