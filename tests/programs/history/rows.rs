//! Rows to insert and to retract. They are mostly made of the values that are there, so that joins find matches.

use itertools::Itertools;
use rand::prelude::*;

use super::State;
use crate::generate::{EXTREME_DECIMALS, EXTREME_FLOATS, EXTREMES, pick};
use crate::oracle::{calendar, improving};
use crate::syntax::Predicate;
use crate::value::{DECIMAL_LIMIT, ONE, Row, Type, Value};

impl State {
    /// A predicate to change: mostly an input that is read, and at times one with rules.
    pub(super) fn target(&self, rng: &mut StdRng) -> &Predicate {
        let derived = self.program.derived();
        let weight = |it: &Predicate| match &*it.name {
            _ if it.types.iter().any(|ty| ty.is_entity()) => 0,
            name if derived.contains(name) => 2 + 4 * usize::from(!it.inputs.is_empty()),
            name => 1 + 11 * usize::from(self.program.reads(name)),
        };
        self.program.predicates.choose_weighted(rng, weight).expect("a program has inputs")
    }

    /// Mostly facts, and else rows that are only derived, or that are not there. At times they are all the facts.
    pub(super) fn old_rows(&self, predicate: &Predicate, rng: &mut StdRng) -> Vec<Row> {
        let count = pick(rng, &[1, 1, 1, 2, 3, 8]);
        let rows = match rng.random_range(0..20) {
            0 => predicate.inputs.clone(),
            1 => Vec::new(),
            2..=4 => self.model.rows(&predicate.name).cloned().choose_multiple(rng, count),
            _ => predicate.inputs.choose_multiple(rng, count).cloned().collect(),
        };
        if rows.is_empty() { self.new_rows(predicate, rng) } else { rows }
    }

    /// Some differ in one value from a row that is there, and a few in none.
    pub(super) fn new_rows(&self, predicate: &Predicate, rng: &mut StdRng) -> Vec<Row> {
        let (arity, held) = (predicate.types.len(), self.model.rows(&predicate.name).collect_vec());
        let many = if predicate.keys().is_some() { 3 } else { held.len() / 2 + 1 };
        let count = pick(rng, &[1, 1, 1, 1, 1, 2, 2, 3, 6, many]);
        let row = |_| {
            let mut row = (0..arity).map(|at| self.value(predicate, at, rng)).collect_vec();
            if let Some(near) = held.choose(rng).filter(|_| rng.random()) {
                let changed = rng.random_range(0..=arity);
                (0..arity).filter(|&at| at != changed).for_each(|at| row[at] = near[at].clone());
            }
            row
        };
        (0..count).map(row).collect()
    }

    /// Whether a recursion through `min` or `max` may add up a column. The oracle does not know that an overflow there is a
    /// fault, so such values stay small and keep their signs.
    pub(super) fn is_weight(&self, predicate: &Predicate, at: usize) -> bool {
        at + 1 == predicate.types.len()
            && predicate.types[at].is_numeric()
            && self.program.layers.iter().any(|layer| !improving(layer).is_empty())
    }

    pub(super) fn value(&self, predicate: &Predicate, at: usize, rng: &mut StdRng) -> Value {
        let ty = predicate.types[at];
        let held = |predicate: &Predicate, at: usize, rng: &mut StdRng| {
            let mut rows = self.model.rows(&predicate.name);
            rows.nth(rng.random_range(0..rows.len().max(1))).map(|row| row[at].clone())
        };
        let own = held(predicate, at, rng);
        if self.is_weight(predicate, at) {
            let grows = rng.random_bool(0.2) && !self.program.derived().contains(&*predicate.name);
            let weight = own.unwrap_or_else(|| zero(ty));
            return if grows { larger(weight, rng) } else { weight };
        }
        let other = |rng: &mut StdRng| {
            let columns = self
                .program
                .predicates
                .iter()
                .flat_map(|it| it.types.iter().positions(|&it| it == ty).map(move |at| (it, at)));
            columns.choose(rng).and_then(|(predicate, at)| held(predicate, at, rng))
        };
        match (rng.random_range(0..20), own) {
            (0, _) => extreme(ty, rng),
            (1..=2, Some(value)) => larger(value, rng),
            (3..=5, _) | (_, None) => other(rng).unwrap_or_else(|| zero(ty)),
            (_, Some(value)) => value,
        }
    }
}

fn zero(ty: Type) -> Value {
    match ty {
        Type::Int => Value::Int(0),
        Type::Decimal => Value::Decimal(0),
        Type::Float => Value::float(0.0),
        Type::Boolean => Value::Boolean(false),
        Type::Datetime => Value::Datetime(0),
        Type::String => Value::string(""),
        Type::Entity(_) => panic!("only rules make entities"),
    }
}

/// It may be too wide or too fine for the way in which its column has been stored.
fn larger(value: Value, rng: &mut StdRng) -> Value {
    let step = pick(rng, &[1, 1, 300, 70_000]);
    match value {
        Value::Int(int) => Value::Int(int.saturating_add(step)),
        Value::Decimal(units) => Value::Decimal(
            (units + i128::from(step) * pick(rng, &[1, ONE / 1000, ONE])).min(DECIMAL_LIMIT - 1),
        ),
        Value::Float(float) => Value::float(float.get() + step as f64 / 4.0),
        Value::Datetime(time) => Value::Datetime((time + step).min(*calendar::RANGE.end())),
        Value::String(text) => Value::string(format!("{text}{step}")),
        _ => Value::Boolean(true),
    }
}

fn extreme(ty: Type, rng: &mut StdRng) -> Value {
    match ty {
        Type::Int => Value::Int(pick(rng, &EXTREMES)),
        Type::Decimal => Value::Decimal(pick(rng, &EXTREME_DECIMALS)),
        Type::Float => Value::float(pick(rng, &EXTREME_FLOATS)),
        Type::Datetime => Value::Datetime(pick(rng, &[*calendar::RANGE.start(), *calendar::RANGE.end()])),
        // The last two are as long as the bytes of a decimal and of an entity.
        Type::String => Value::string(pick(rng, &["", "\u{10ffff}", "sixteen letters.", "8 bytes."])),
        _ => zero(ty),
    }
}
