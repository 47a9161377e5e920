//! Finds the entity types, with their supertypes and reference modes.

use std::collections::{HashMap, HashSet};
use std::iter::successors;

use indexmap::IndexSet;

use super::pragmas::{Effect, Setting};
use super::{Catalog, DeclaredColumn, Definition, Entity};
use crate::PredicateId;
use crate::diagnostics::{Limit, Mistake, Report};
use crate::limits::MAX_SUPERTYPES;
use crate::syntax::ast::{Atom, Form, Formula, Implication, Name};
use crate::types::Sort;

pub fn find<'a>(
    implications: &[Implication<'a>],
    settings: &[Setting],
    catalog: &mut Catalog<'a>,
    report: &mut Report,
) {
    let with = |wanted: fn(&Effect) -> bool| settings.iter().filter(move |setting| wanted(&setting.effect));
    let constructors: HashSet<_> =
        with(|effect| matches!(effect, Effect::Constructor)).map(|each| each.subject).collect();

    // `sub(x) -> super(x).` declares a subtype only if something asks for `sub` to be an entity type.
    let mut supertypes = HashMap::new();
    let mut asked: Vec<_> =
        with(|effect| matches!(effect, Effect::Entity)).map(|each| (each.subject, each.span)).collect();
    for implication in implications {
        if let Some((entity, _)) = implication.refmode() {
            declare(entity, None, catalog);
        }
        let Some((atom, variables)) = implication.subject() else { continue };
        let Some(&last) = variables.last() else { continue };
        let named_type = type_of(last, &implication.right).map(|ty| (catalog.id(ty), ty.span));
        match (atom.sole_variable(), named_type) {
            (Some(_), _) if implication.right.is_empty() => declare(atom, None, catalog),
            (Some(_), Some((supertype, _))) => {
                supertypes.entry(catalog.id(atom)).or_insert((atom, supertype));
            }
            (None, Some(made)) if constructors.contains(&catalog.id(atom)) => asked.push(made),
            _ => {}
        }
    }

    for (start, span) in asked {
        let mut chain = IndexSet::new();
        let mut top = start;
        while let (None, Some(&(_, supertype))) = (catalog[top].entity, supertypes.get(&top))
            && chain.insert(top)
        {
            top = supertype;
        }
        if catalog[top].entity.is_none() {
            report.add(Mistake::NotAnEntity(catalog[start].name.clone()).at(span));
            continue;
        }
        for &(atom, supertype) in chain.iter().rev().map(|id| &supertypes[id]) {
            // One that is too deep starts a hierarchy of its own, so that no later walk is long.
            let is_too_deep = catalog.lineage(supertype).count() > MAX_SUPERTYPES;
            if is_too_deep {
                report.add(Mistake::TooLarge(Limit::Supertypes).at(atom.predicate.span));
            }
            declare(atom, (!is_too_deep).then_some(supertype), catalog);
        }
    }
}

/// The first unary atom on `variable`.
fn type_of<'f, 'a>(variable: Name, right: &'f [Formula<'a>]) -> Option<&'f Atom<'a>> {
    right.iter().find_map(|member| match member {
        Formula::Atom(atom) if atom.sole_variable()?.text == variable.text => Some(atom),
        _ => None,
    })
}

fn declare<'a>(atom: &Atom<'a>, supertype: Option<PredicateId>, catalog: &mut Catalog<'a>) {
    let id = catalog.id(atom);
    let entry = &mut catalog[id];
    if entry.entity.is_none() {
        entry.entity = Some(Entity { supertype, refmode: None });
        entry.definition = Some(Definition { arity: 1, declared: true, span: atom.predicate.span });
        let name = atom.sole_variable().and_then(super::declarations::column_name);
        entry.columns =
            vec![DeclaredColumn { name, sort: Some(Sort::Entity(id)), range: None, domain: Some(id) }];
    }
}

/// Makes a predicate that has just been declared as `code(p:c)` the reference mode of its entity type.
pub fn attach_refmode<'a>(atom: &Atom<'a>, catalog: &mut Catalog<'a>, report: &mut Report) {
    let id = catalog.id(atom);
    if atom.form != Form::Refmode {
        return;
    }
    let [
        DeclaredColumn { sort: Some(Sort::Entity(owner)), .. },
        DeclaredColumn { sort: Some(Sort::Primitive(_)), .. },
    ] = catalog[id].columns[..]
    else {
        return report.add(Mistake::BadRefmode.at(atom.span));
    };
    match &mut catalog[owner].entity {
        Some(Entity { supertype: None, refmode }) if refmode.is_none_or(|known| known == id) => {
            *refmode = Some(id);
            catalog[id].creates = Some(0);
        }
        _ => report.add(Mistake::SecondRefmode(catalog[owner].name.clone()).at(atom.span)),
    }
}

impl Catalog<'_> {
    /// An entity type, and then its supertypes from the nearest.
    pub fn lineage(&self, entity: PredicateId) -> impl Iterator<Item = PredicateId> {
        successors(Some(entity), |&id| self[id].entity?.supertype)
    }

    pub fn root(&self, entity: PredicateId) -> PredicateId {
        self.lineage(entity).last().unwrap_or(entity)
    }

    /// The reference mode of an entity type, and the column of its values.
    pub fn refmode(&self, sort: Sort) -> Option<(PredicateId, &DeclaredColumn)> {
        let Sort::Entity(entity) = sort else { return None };
        let refmode = self[self.root(entity)].entity?.refmode?;
        Some((refmode, &self[refmode].columns[1]))
    }

    /// The type of the values that name the entities of `sort`.
    pub fn reference_sort(&self, sort: Sort) -> Option<Sort> {
        self.refmode(sort)?.1.sort
    }
}
