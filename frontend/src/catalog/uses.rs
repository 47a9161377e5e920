//! Defines each undeclared predicate by its first head, and checks that all are defined and keep one arity.

use std::collections::HashMap;

use super::{Catalog, Definition};
use crate::diagnostics::{Feature, Mistake, Report};
use crate::syntax::ast::{Atom, Clauses};
use crate::syntax::{Role, is_reserved};

/// Undefined names that get a suggestion. Each costs a look at every predicate.
const MAX_SUGGESTIONS: usize = 20;

pub fn check<'a>(clauses: &Clauses<'a>, catalog: &mut Catalog<'a>, report: &mut Report) {
    clauses.for_each_atom(|atom, role| {
        if role == Role::Head {
            define(atom, catalog);
        }
    });
    let mut undefined = HashMap::new();
    clauses.for_each_atom(|atom, _| {
        let (id, found) = (catalog.id(atom), atom.arguments.len());
        match catalog[id].definition {
            Some(Definition { arity, span, .. }) if arity != found => {
                let (predicate, origin) = (atom.predicate.text.into(), report.place(span));
                report.add(Mistake::Arity { predicate, expected: arity, found, origin }.at(atom.span));
            }
            None if !clauses.refused_words.contains(atom.predicate.text) => {
                undefined.entry(id).or_insert(atom);
            }
            _ => {}
        }
    });
    for (index, (entry, atom)) in
        catalog.iter().filter_map(|(id, entry)| Some((entry, undefined.get(&id)?))).enumerate()
    {
        let predicate = atom.predicate.text.to_owned();
        let mistake = if is_reserved(&predicate) {
            Mistake::Unsupported(Feature::BuiltIn(predicate))
        } else {
            let similar = if index < MAX_SUGGESTIONS { similar(&predicate, catalog) } else { None };
            Mistake::Undefined { predicate, arity: atom.arguments.len(), similar }
        };
        report.add(mistake.at(entry.first_mention));
    }
}

/// An undeclared predicate is a function if any of its heads is written as one.
fn define<'a>(head: &Atom<'a>, catalog: &mut Catalog<'a>) {
    let id = catalog.id(head);
    let (entry, arity) = (&mut catalog[id], head.arguments.len());
    if entry.is_declared() {
        return;
    }
    if entry.definition.is_none_or(|first| head.span < first.span) {
        entry.definition = Some(Definition { arity, declared: false, span: head.span });
    }
    entry.keys = [entry.keys, head.form.keys()].into_iter().flatten().find(|&keys| keys < entry.arity());
}

/// The defined predicate that `name` is most likely a misspelling of.
pub fn similar(name: &str, catalog: &Catalog) -> Option<String> {
    let name = name.to_lowercase();
    let tolerance = name.chars().count() / 3;
    let distance = |other: &str| {
        // It may be all there, and only out of reach.
        let is_inside = other.rsplit_once(':').is_some_and(|(_, last)| last == name);
        if is_inside { 0 } else { strsim::osa_distance(&name, other) }
    };
    (catalog.iter())
        .filter(|(_, entry)| entry.definition.is_some())
        .map(|(_, other)| (distance(&other.name.to_lowercase()), &other.name))
        .filter(|&(distance, _)| distance <= tolerance)
        .min()
        .map(|(_, other)| other.clone())
}
