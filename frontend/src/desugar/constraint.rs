//! A constraint is a rule that derives its own violations.
//!
//! ```text
//! lane(a, b) -> toll[a, b] = _.   =>   $violations(a, b) <- lane(a, b), !toll[a, b] = _.
//! ```

use itertools::Itertools;

use crate::draft::{Assembly, Draft, terms, unique_names};
use crate::lower::Check;
use crate::syntax::ast::WILDCARD;
use crate::{Constraint, Literal, Program, VariableId};

/// How a constraint of the text is reported.
pub fn as_written(draft: &Draft) -> Check {
    let shown =
        draft.body.iter().flat_map(Literal::variables).filter(|id| draft.variables[id.0].written.is_some());
    Check { message: None, shown: shown.sorted().dedup().collect() }
}

pub fn add(mut draft: Draft, Check { message, shown }: Check, assembly: &mut Assembly) {
    let names = unique_names(&shown.iter().map(|&id| name(id, &draft, &assembly.program)).collect_vec());
    let sorts = shown.iter().map(|id| draft.variables[id.0].sort).collect();

    let violations = assembly.hide(None, "violations", sorts, None, draft.span);
    for (column, name) in assembly.predicate(violations).columns.iter_mut().zip(names) {
        column.name = Some(name);
    }
    let message = message.unwrap_or_else(|| {
        format!("this constraint does not hold\n  {}", assembly.text(draft.span).lines().join("\n  "))
    });
    let place = assembly.place(draft.span);
    assembly.program.constraints.push(Constraint { violations, message, overflow_in: None, place });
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
