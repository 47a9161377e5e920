//! Lowers heads, and creates the entities that they call for.
//!
//! ```text
//! mk[k] = t <- slot(k).   =>   mk[k] = t, trip(t) <- slot(k), t = construct:1[k].
//! ```

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;

use super::expr::Typed;
use super::{Lowering, Parameter};
use crate::catalog::Catalog;
use crate::diagnostics::Mistake;
use crate::draft::{Draft, terms};
use crate::facts::check_range;
use crate::syntax::ast::{self, Formula, Mode, WILDCARD};
use crate::types::Sort;
use crate::{Atom, Builtin, Expr, Literal, PredicateId, Term, Type, VariableId};

/// A constructor has its predicate's number. Heads with none are numbered from here, so that more text changes no number.
const FIRST_ANONYMOUS: usize = 1 << 23;

impl<'a> Lowering<'_, 'a, '_> {
    /// Fills the draft's heads, those of the text first. Returns what computes their arguments.
    pub fn heads(&mut self, in_body: &BTreeSet<VariableId>) -> Vec<Literal> {
        let syntax = self.scoped.syntax;
        let mut finish = Vec::new();
        let mut heads = Vec::new();
        for head in &syntax.heads {
            let terms = self.arguments(head, &mut finish, Self::derived);
            if let (Some(id), []) = (self.catalog.fit(head), &syntax.body[..]) {
                for (index, term) in terms.iter().enumerate() {
                    let fault = term
                        .as_constant()
                        .and_then(|value| check_range(value, head, id, index, self.catalog).err());
                    fault.into_iter().for_each(|fault| self.report.add(fault));
                }
            }
            heads.push(Atom { predicate: self.catalog.id(head), terms });
        }
        let fitting =
            heads.iter().zip(&syntax.heads).filter(|(_, written)| self.catalog.fit(written).is_some());
        let fitting: Vec<_> = fitting.map(|(head, _)| head.clone()).collect();
        let staged = |(head, written)| Atom { predicate: self.catalog.staged(written), ..head };
        self.draft.heads.splice(0..0, heads.into_iter().zip(&syntax.heads).map(staged));

        let created = self.create(&fitting, in_body, &mut finish);
        for head in &fitting {
            self.derive_supertypes(head, &created);
        }
        finish
    }

    /// A term of the parameter's type for `value`, which may widen but not narrow.
    fn derived(
        &mut self,
        argument: &ast::Expr<'a>,
        value: Typed,
        parameter: Parameter,
        finish: &mut Vec<Literal>,
    ) -> Term {
        if let Some((_, reference)) = self.reference(parameter.sort, |reference| value.widens_to(reference)) {
            let reference = self.derived(argument, value, Parameter { sort: reference, ..parameter }, finish);
            return create_by_reference(&mut self.draft, parameter.sort, reference, finish, self.catalog);
        }
        if !value.sort().agrees_with(parameter.sort, self.catalog) && !value.widens_to(parameter.sort) {
            self.mismatch(argument, &value, parameter);
        } else if argument.as_constant().is_some() && value.sort() != parameter.sort {
            self.report.add(Mistake::DoesNotFit(parameter.sort.ty()).at(argument.span));
        }
        // Not every int has a decimal. What an aggregate takes or gives is left for it to widen, or to fail on.
        if (value.sort().ty(), parameter.sort.ty()) == (Type::Int, Type::Decimal) {
            if self.is_contribution(argument) {
                return self.draft.term(value.expr, finish);
            }
            if let Some(output) = self.as_output(argument) {
                let widened = self.widened.entry(output);
                return (*widened.or_insert_with(|| self.draft.fresh(WILDCARD, Type::Decimal))).into();
            }
        }
        self.draft.term(value.widened(parameter.sort), finish)
    }

    fn is_contribution(&self, argument: &ast::Expr<'a>) -> bool {
        let syntax = self.scoped.syntax;
        matches!(syntax.mode, Mode::Accumulate(_))
            && syntax.heads[0].arguments.last().is_some_and(|last| std::ptr::eq(last, argument))
    }

    /// The variable that `argument` is, if that is the result of an aggregate.
    fn as_output(&self, argument: &ast::Expr<'a>) -> Option<VariableId> {
        let aggregates = match &self.scoped.syntax.mode {
            Mode::Aggregate(aggregates) => &aggregates[..],
            Mode::RunningTotal { total, .. } => std::slice::from_ref(total),
            _ => return None,
        };
        let id = self.scoped.variable(argument.as_variable()?.span);
        aggregates.iter().any(|each| self.scoped.variable(each.output.span) == id).then_some(id)
    }

    /// Binds each entity variable that only heads mention, and returns each with its type. A constructor goes
    /// before a reference mode. With neither, a rule with `+` makes one entity for each binding of its body.
    fn create(
        &mut self,
        heads: &[Atom],
        in_body: &BTreeSet<VariableId>,
        finish: &mut Vec<Literal>,
    ) -> IndexMap<VariableId, PredicateId> {
        let (catalog, variables) = (self.catalog, self.variables);
        let unbound = |term: &Term| {
            term.as_variable().filter(|id| {
                !in_body.contains(id)
                    && variables.get(id.0).is_some_and(|each| each.sort.ty() == Type::Entity)
            })
        };
        let is_refmode = |head: &&Atom| {
            let first = self.columns[head.predicate.0].first();
            first
                .and_then(|column| catalog.refmode(column.sort))
                .is_some_and(|(refmode, _)| refmode == head.predicate)
        };
        let mut created = IndexMap::new();
        let mut bind = |id, entity, number, keys: Vec<Term>| {
            created.entry(id).or_insert_with(|| {
                let keys = keys.into_iter().map(Expr::Term).collect();
                finish.push(self.draft.equation(id, Expr::Apply(Builtin::Construct(number), keys)));
                entity
            });
        };
        for head in heads.iter().sorted_by_key(is_refmode) {
            let Some(column) = catalog[head.predicate].creates else { continue };
            if let (Some(id), Sort::Entity(entity)) =
                (unbound(&head.terms[column]), self.columns[head.predicate.0][column].sort)
            {
                let mut keys = head.terms.clone();
                keys.remove(column);
                bind(id, entity, head.predicate.0, keys);
            }
        }
        let syntax = self.scoped.syntax;
        for head in heads.iter().filter(|head| {
            syntax.inserts && matches!(syntax.mode, Mode::Plain) && catalog[head.predicate].entity.is_some()
        }) {
            if let (Some(id), None) = (unbound(&head.terms[0]), catalog.refmode(Sort::Entity(head.predicate)))
            {
                let binding = in_body
                    .iter()
                    .filter(|id| self.scoped.variables.get(id.0).is_some_and(|each| each.depth == 0));
                bind(id, head.predicate, FIRST_ANONYMOUS + self.creations.anonymous, terms(binding));
                self.creations.anonymous += 1;
            }
        }

        for (&id, &entity) in &created {
            if !heads.iter().filter(is_refmode).any(|head| head.terms[0] == id.into()) {
                self.creations.nameless.insert(catalog.root(entity));
            }
            catalog.lineage(entity).for_each(|ty| self.draft.derive(ty, vec![id.into()]));
        }
        created
    }

    /// A member of a subtype belongs to its supertypes. Those that the body already puts it in are left out, so
    /// that a rule can pick from a type without being recursive in it.
    fn derive_supertypes(&mut self, head: &Atom, created: &IndexMap<VariableId, PredicateId>) {
        let catalog = self.catalog;
        let (Some(_), [term @ Term::Variable(id)]) = (catalog[head.predicate].entity, &head.terms[..]) else {
            return;
        };
        let mut known = Vec::from_iter((!created.contains_key(id)).then(|| catalog.root(head.predicate)));
        for member in &self.scoped.syntax.body {
            let Formula::Atom(atom) = member else { continue };
            let columns = catalog.fit(atom).map_or(&[][..], |read| &self.columns[read.0]);
            for (argument, column) in atom.arguments.iter().zip(columns) {
                if let (Some(name), Sort::Entity(entity)) = (argument.as_variable(), column.sort)
                    && self.scoped.variable(name.span) == *id
                {
                    known.extend(catalog.lineage(entity));
                }
            }
        }
        for supertype in catalog.lineage(head.predicate).filter(|ty| !known.contains(ty)) {
            self.draft.derive(supertype, vec![term.clone()]);
        }
    }
}

/// The entity of `sort` that `reference` names. The heads that create it join `draft`, and its equation `beside`.
pub fn create_by_reference(
    draft: &mut Draft,
    sort: Sort,
    reference: Term,
    beside: &mut Vec<Literal>,
    catalog: &Catalog,
) -> Term {
    let (Sort::Entity(ty), Some((refmode, _))) = (sort, catalog.refmode(sort)) else { return reference };
    let entity = draft.fresh(WILDCARD, sort);
    beside.push(
        draft.equation(entity, Expr::Apply(Builtin::Construct(refmode.0), vec![reference.clone().into()])),
    );
    draft.derive(refmode, vec![entity.into(), reference]);
    catalog.lineage(ty).for_each(|ty| draft.derive(ty, vec![entity.into()]));
    entity.into()
}
