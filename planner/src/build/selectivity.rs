//! Guesses how many rows pass a test, from the ranges and the distinct counts of the columns.

use std::collections::HashMap;

use corsac_frontend::{Builtin, CompareOp, Comparison, Expr, Literal, Term, Type, Value, VariableId};
use corsac_kernel_ir::Coding;
use corsac_values::{Decimal, Float};

use super::tables::Tables;
use crate::plan::Role;
use crate::walk;

/// The shares that pass a test of which nothing more is known: an order, an equality, a pattern, a lookup.
const ORDERED: f64 = 0.4;
const EQUAL: f64 = 0.1;
const LIKE: f64 = 0.1;
const FOUND: f64 = 0.5;

/// What is known of the values that each variable of a rule takes in the stored tables.
#[derive(Default)]
pub(super) struct Spreads {
    distinct: HashMap<VariableId, f64>,
    ranges: HashMap<VariableId, (f64, f64)>,
}

/// A value's place on a line, if it has one.
pub(super) fn place(value: &Value) -> Option<f64> {
    match value {
        Value::Int(value) => Some(*value as f64),
        Value::Decimal(value) => Some(value.0 as f64 / Decimal::ONE.0 as f64),
        Value::Float(value) => Some(value.get()),
        Value::Datetime(value) => Some(value.0 as f64),
        Value::Boolean(_) | Value::String(_) | Value::Entity(_) => None,
    }
}

impl Spreads {
    pub fn new(tables: &mut Tables, body: &[Literal]) -> Self {
        let mut spreads = Self::default();
        walk::literals(body, &mut |literal| {
            let Literal::Atom(atom) = literal else { return };
            let id = tables.of(atom.predicate);
            let table = &tables.list[id.0];
            for (column, term) in
                atom.terms.iter().enumerate().filter(|_| !matches!(table.role, Role::Output(..)))
            {
                let Some(variable) = term.as_variable() else { continue };
                let distinct = spreads.distinct.entry(variable).or_insert(1.0);
                *distinct = distinct.max(tables.estimates[id.0].distinct[column]);
                if let Some(range) = column_range(tables, id.0, column) {
                    spreads.ranges.entry(variable).or_insert(range);
                }
            }
        });
        spreads
    }

    /// The most different values that a variable has in any one table.
    pub fn distinct(&self, variable: VariableId) -> Option<f64> {
        self.distinct.get(&variable).copied()
    }

    /// The share of rows that each of `tests` keeps. Two bounds on one variable are not independent, so the
    /// later one gets its share of what the earlier one leaves.
    pub fn shares<'a>(&self, tests: impl IntoIterator<Item = &'a Literal>) -> Vec<f64> {
        let mut left = HashMap::new();
        let share = |test: &Literal| match test {
            Literal::Compare(test) => self.bounded(test, &mut left).unwrap_or_else(|| self.compared(test)),
            Literal::Not(negation) => (1.0 - self.share(&negation.body)).max(EQUAL),
            Literal::Or(or) => or.branches.iter().map(|branch| self.share(branch)).sum::<f64>().min(1.0),
            Literal::Atom(_) | Literal::Call(_) => FOUND,
        };
        tests.into_iter().map(share).collect()
    }

    fn share(&self, conjunction: &[Literal]) -> f64 {
        self.shares(conjunction).into_iter().product()
    }

    fn bounded(&self, test: &Comparison, left: &mut HashMap<VariableId, (f64, f64)>) -> Option<f64> {
        let is_less = match test.op {
            CompareOp::Less | CompareOp::LessOrEqual => true,
            CompareOp::Greater | CompareOp::GreaterOrEqual => false,
            CompareOp::Equal | CompareOp::NotEqual => return None,
        };
        let (variable, bound, is_upper) = match (&test.left, &test.right) {
            (side, Expr::Term(Term::Constant(bound))) => (side.as_variable()?, place(bound)?, is_less),
            (Expr::Term(Term::Constant(bound)), side) => (side.as_variable()?, place(bound)?, !is_less),
            _ => return None,
        };
        let (min, max) = *self.ranges.get(&variable)?;
        // One more step keeps a range of a single value from being taken for none.
        let step = (max - min) / self.distinct(variable)?;
        let (low, high) = left.entry(variable).or_insert((min, max));
        let before = *high - *low + step;
        if is_upper {
            *high = high.min(bound).max(*low)
        } else {
            *low = low.max(bound).min(*high)
        }
        Some((*high - *low + step) / before).filter(|share| share.is_finite())
    }

    fn compared(&self, test: &Comparison) -> f64 {
        let distinct =
            [&test.left, &test.right].into_iter().filter_map(|side| self.distinct(side.as_variable()?));
        let equal = match (&test.left, &test.right) {
            (Expr::Apply(Builtin::Like, _), Expr::Term(Term::Constant(Value::Boolean(false)))) => 1.0 - LIKE,
            (Expr::Apply(Builtin::Like, _), _) => LIKE,
            _ => distinct.reduce(f64::max).map_or(EQUAL, f64::recip),
        };
        match test.op {
            CompareOp::Equal => equal,
            CompareOp::NotEqual => (1.0 - equal).max(FOUND),
            _ => ORDERED,
        }
    }
}

/// The least and the greatest value of a stored column, if it has them.
pub(super) fn column_range(tables: &Tables, table: usize, column: usize) -> Option<(f64, f64)> {
    let table = &tables.list[table];
    let domain = tables.catalog.decoded(table.statistics()?.columns[column].domain);
    let Coding::Scaled(unit) = domain.coding else { return None };
    let place = |integer: i64| match table.types[column] {
        Type::Int | Type::Datetime => Some(integer as f64 * unit as f64),
        Type::Decimal => Some(integer as f64 * unit as f64 / Decimal::ONE.0 as f64),
        Type::Float => Some(Float(integer).get()).filter(|float| float.is_finite()),
        Type::Boolean | Type::String | Type::Entity => None,
    };
    place(domain.min).zip(place(domain.max))
}
