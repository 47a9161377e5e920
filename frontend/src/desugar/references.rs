//! Outside a program, an entity is known by its reference mode's value. Hidden predicates translate both ways.
//!
//! ```text
//! closed(p), code[p] = c, port(p) <- closed$loaded(c), p = construct:1[c].
//! closed$shown(c) <- closed(p), code[p] = c.
//! ```

use crate::catalog::Catalog;
use crate::draft::{Assembly, Draft};
use crate::lower::{Creations, create_by_reference};
use crate::syntax::ast::WILDCARD;
use crate::types::Sort;
use crate::{Atom, PredicateId, Term, Type, Value};

/// Stores the facts of each predicate, and lets rows be loaded into those whose entities all have reference modes.
pub fn load(facts: Vec<Vec<Vec<Value>>>, catalog: &Catalog, assembly: &mut Assembly) {
    for ((id, entry), mut facts) in catalog.iter().zip(facts) {
        let sorts = assembly.sorts[id.0].clone();
        let outside: Vec<_> =
            sorts.iter().map(|&sort| catalog.reference_sort(sort).unwrap_or(sort)).collect();
        let translates = outside != sorts && outside.iter().all(|sort| sort.ty() != Type::Entity);
        if !translates || (facts.is_empty() && !entry.is_declared()) || assembly.program[id].hidden.is_some()
        {
            let stored = &mut assembly.predicate(id).facts;
            facts.append(stored);
            *stored = facts;
            continue;
        }

        let loaded = assembly.hide_twin(id, "loaded", outside.clone());
        assembly.predicate(id).loaded_as = Some(loaded);
        assembly.predicate(loaded).facts = facts;
        for (column, &sort) in assembly.predicate(loaded).columns.iter_mut().zip(&sorts) {
            if let Some((_, reference)) = catalog.refmode(sort) {
                column.range.clone_from(&reference.range);
            }
        }
        let mut rule = Draft::new(entry.span());
        let row = variables(&mut rule, &outside);
        rule.read(loaded, row.clone());
        let mut equations = Vec::new();
        let terms = sorts
            .into_iter()
            .zip(row)
            .map(|(sort, value)| create_by_reference(&mut rule, sort, value, &mut equations, catalog));
        let head = Atom { predicate: id, terms: terms.collect() };
        rule.heads.retain(|other| *other != head);
        rule.heads.insert(0, head);
        rule.body.extend(equations);
        assembly.add(rule);
    }
}

/// Gives a translation to each predicate whose rows can be printed, or shown in an error. A type with entities
/// that have no reference mode's value keeps its numbers, since their rows would go missing.
pub fn show(catalog: &Catalog, creations: &Creations, assembly: &mut Assembly) {
    let refmode = |sort| {
        let is_named = matches!(sort, Sort::Entity(ty) if !creations.nameless.contains(&catalog.root(ty)));
        catalog.refmode(sort).filter(|_| is_named).and_then(|(refmode, column)| Some((refmode, column.sort?)))
    };
    for id in (0..assembly.sorts.len()).map(PredicateId) {
        let (predicate, sorts) = (&assembly.program[id], assembly.sorts[id.0].clone());
        let outside: Vec<_> =
            sorts.iter().map(|&sort| refmode(sort).map_or(sort, |(_, reference)| reference)).collect();
        if outside == sorts || !(predicate.hidden.is_none_or(|owner| owner == id) || predicate.declared) {
            continue;
        }
        let mut rule = Draft::new(assembly.spans[id.0]);
        let mut row = variables(&mut rule, &sorts);
        rule.read(id, row.clone());
        for (term, (refmode, reference)) in
            row.iter_mut().zip(sorts).filter_map(|(term, sort)| Some((term, refmode(sort)?)))
        {
            let value = Term::from(rule.fresh(WILDCARD, reference));
            rule.read(refmode, vec![std::mem::replace(term, value.clone()), value]);
        }
        let shown = assembly.hide_twin(id, "shown", outside);
        assembly.predicate(id).shown_as = Some(shown);
        // The keys are checked on the entities.
        assembly.predicate(shown).keys = None;
        rule.derive(shown, row);
        assembly.add(rule);
    }
}

pub fn variables(rule: &mut Draft, sorts: &[Sort]) -> Vec<Term> {
    sorts.iter().map(|&sort| rule.fresh(WILDCARD, sort).into()).collect()
}
