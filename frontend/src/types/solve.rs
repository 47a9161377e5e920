//! Lets types flow until none changes. A slot changes only a few times, so the cost is nearly linear.

use std::collections::BTreeSet;

use super::flows::{Flow, Layout, Rank, Slot, Source};
use super::{Evidence, Sort, natural};
use crate::Type;
use crate::catalog::Catalog;
use crate::syntax::ast::{Atom, Expr, ExprKind};

#[derive(Clone, Copy)]
struct Known {
    evidence: Evidence,
    firmness: Firmness,
}

#[derive(Clone, Copy, PartialEq)]
enum Firmness {
    Declared,
    Inferred,
    /// A string, unless a use needs a datetime: only literals in ISO form have reached it.
    MayBeDatetime,
}

pub struct Solver<'s, 'r, 'a> {
    catalog: &'s Catalog<'a>,
    layout: &'s Layout<'r, 'a>,
    slots: Vec<Option<Known>>,
}

impl<'s, 'r, 'a> Solver<'s, 'r, 'a> {
    pub fn new(catalog: &'s Catalog<'a>, layout: &'s Layout<'r, 'a>) -> Self {
        let mut slots = vec![None; layout.slots];
        for (id, entry) in catalog.iter() {
            for (index, column) in entry.columns.iter().enumerate() {
                let known = |sort| Known {
                    evidence: Evidence { sort, origin: entry.span() },
                    firmness: Firmness::Declared,
                };
                slots[layout.column(id, index).0] = column.sort.map(known);
            }
        }
        Solver { catalog, layout, slots }
    }

    pub fn evidence(&self, slot: Slot) -> Option<Evidence> {
        Some(self.slots[slot.0]?.evidence)
    }

    pub fn fact(&mut self, fact: &Atom<'a>) {
        let Some(id) = self.catalog.fit(fact) else { return };
        for (index, argument) in fact.arguments.iter().enumerate() {
            if let Some(known) = self.expr(argument, 0) {
                self.widen(self.layout.column(id, index), known);
            }
        }
    }

    pub fn run(&mut self, flows: &[Flow]) {
        let mut readers = vec![Vec::new(); self.slots.len()];
        for (index, flow) in flows.iter().enumerate() {
            match flow.source {
                Source::Slot(slot) => readers[slot.0].push(index),
                Source::Expr(expr, rule) => {
                    expr.for_each_operand(&mut |name| {
                        readers[self.layout.variable(rule, name.span).0].push(index)
                    });
                }
                Source::Fixed(_) => {}
            }
            if flow.rank != Rank::Value {
                readers[flow.target.0].push(index);
            }
        }
        // A flow that has given a slot its type goes on like one of values, lest the slot fall behind its source.
        let mut ranks: Vec<_> = flows.iter().map(|flow| flow.rank).collect();
        let mut pending: BTreeSet<_> = ranks.iter().copied().zip(0..).collect();
        while let Some((_, index)) = pending.pop_first() {
            let Flow { source, target, .. } = flows[index];
            let Some(known) = self.source(source) else { continue };
            let is_open = self.slots[target.0].is_none_or(|old| {
                old.firmness == Firmness::MayBeDatetime && known.evidence.sort == Type::Datetime.into()
            });
            if (ranks[index] == Rank::Value || is_open) && self.widen(target, known) {
                ranks[index] = Rank::Value;
                pending.extend(readers[target.0].iter().map(|&reader| (ranks[reader], reader)));
            }
        }
    }

    fn source(&self, source: Source) -> Option<Known> {
        match source {
            Source::Slot(slot) => self.slots[slot.0],
            Source::Expr(expr, rule) => self.expr(expr, rule),
            Source::Fixed(evidence) => Some(Known { evidence, firmness: Firmness::Inferred }),
        }
    }

    fn expr(&self, expr: &Expr, rule: usize) -> Option<Known> {
        let evidence = natural(expr, &|span| self.evidence(self.layout.variable(rule, span)))?;
        let firmness = match &expr.kind {
            ExprKind::Variable(_) => return self.slots[self.layout.variable(rule, expr.span).0],
            ExprKind::Constant(text)
                if text.value.ty() == Type::String && text.at(Type::Datetime).is_some() =>
            {
                Firmness::MayBeDatetime
            }
            _ => Firmness::Inferred,
        };
        Some(Known { evidence, firmness })
    }

    /// Returns whether the slot changed.
    fn widen(&mut self, slot: Slot, mut new: Known) -> bool {
        if new.firmness == Firmness::Declared {
            new.firmness = Firmness::Inferred;
        }
        let changed = match self.slots[slot.0] {
            None => Some(new),
            Some(old) if old.firmness == Firmness::Declared => None,
            Some(old) => self.join(old, new, slot.0 < self.layout.columns),
        };
        changed.map(|known| self.slots[slot.0] = Some(known)).is_some()
    }

    /// What `old` must become to take in `new` too, unless that is what it is or nothing would do.
    fn join(&self, old: Known, new: Known, is_column: bool) -> Option<Known> {
        let (old_sort, new_sort) = (old.evidence.sort, new.evidence.sort);
        let names = |value: Known, entity| {
            self.catalog.reference_sort(entity).is_some_and(|reference| {
                reference == value.evidence.sort
                    || reference.wider(value.evidence.sort) == Some(reference)
                    || (value.firmness, reference.ty()) == (Firmness::MayBeDatetime, Type::Datetime)
            })
        };
        let replace = match (old_sort, new_sort) {
            (Sort::Entity(one), Sort::Entity(other)) => {
                let common = self
                    .catalog
                    .lineage(one)
                    .find(|&above| self.catalog.lineage(other).any(|id| id == above))?;
                let evidence = Evidence { sort: Sort::Entity(common), ..old.evidence };
                return (common != one).then_some(Known { evidence, ..old });
            }
            // A reference mode's value can stand for its entity, but not the other way round. So a variable that
            // is both holds values, and a column that takes both holds entities.
            (Sort::Entity(_), _) => !is_column && names(new, old_sort),
            (_, Sort::Entity(_)) => is_column && names(old, new_sort),
            _ if old.firmness == Firmness::MayBeDatetime => {
                new.firmness == Firmness::Inferred && matches!(new_sort.ty(), Type::String | Type::Datetime)
            }
            _ => old_sort.wider(new_sort).is_some_and(|wider| wider != old_sort),
        };
        replace.then_some(new)
    }
}
