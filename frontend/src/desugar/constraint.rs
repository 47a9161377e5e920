//! A constraint is a rule that derives its own violations.
//!
//! ```text
//! lane(a, b) -> toll[a, b] = _.   =>   $violations(a, b) <- lane(a, b), !toll[a, b] = _.
//! ```

use itertools::Itertools;

use crate::draft::{Assembly, Draft, terms, unique_names};
use crate::syntax::ast::WILDCARD;
use crate::{Constraint, Literal, Program, VariableId};

pub fn add(mut draft: Draft, assembly: &mut Assembly) {
    let shown =
        draft.body.iter().flat_map(Literal::variables).filter(|id| draft.variables[id.0].written.is_some());
    let shown = shown.sorted().dedup().collect_vec();
    let names = unique_names(&shown.iter().map(|&id| name(id, &draft, &assembly.program)).collect_vec());
    let sorts = shown.iter().map(|id| draft.variables[id.0].sort).collect();

    let violations = assembly.hide(None, "violations", sorts, None, draft.span);
    for (column, name) in assembly.predicate(violations).columns.iter_mut().zip(names) {
        column.name = Some(name);
    }
    let (text, place) = (assembly.text(draft.span).into(), assembly.place(draft.span));
    assembly.program.constraints.push(Constraint { violations, text, place });
    draft.derive(violations, terms(&shown));
    assembly.add(draft);
}

/// A `_` borrows the name of its column, if that has one.
fn name<'n>(id: VariableId, draft: &'n Draft, program: &'n Program) -> &'n str {
    let own = draft.variables[id.0].name.as_str();
    let of_column = |literal: &'n Literal| {
        let Literal::Atom(atom) = literal else { return None };
        let index = atom.terms.iter().position(|term| *term == id.into())?;
        let name = program[atom.predicate].columns[index].name.as_deref();
        name.filter(|&name| own == WILDCARD && draft.variables.iter().all(|other| other.name != name))
    };
    draft.body.iter().find_map(of_column).unwrap_or(own)
}
