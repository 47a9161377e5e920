//! The rows of a predicate: a [`Base`], less the rows that have been removed from it, plus those that have been added.
//!
//! The two sets are persistent, so a copy of a table costs nothing and is not touched by later changes. A transaction
//! works on copies, which gives it the rows as they were and leaves it nothing to undo.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use corsac_frontend::Type;
use corsac_primitives::packed::{Narrow, measure};
use corsac_primitives::{self as primitives, Device};
use imbl::OrdSet;
use imbl::ordset::DiffItem;
use itertools::Itertools;

use crate::base::{Base, Order};
use crate::rows::{Row, Rows};
use crate::symbols::is_coded;

/// Changes are kept apart from the base while they are fewer than this many, or than this part of its rows.
const FEW_CHANGES: usize = 1 << 9;
const BASE_SHARE: usize = 4;
/// About what a row takes in a set, beside its words.
const OVERHEAD_BYTES: u64 = 48;

/// A set of rows.
pub struct Table {
    base: Arc<Base>,
    /// None is in the base.
    added: OrdSet<Row>,
    /// The same rows, with their columns in each order that has been asked for.
    reordered: Mutex<Vec<(Order, OrdSet<Row>)>>,
    /// All are in the base.
    removed: OrdSet<Row>,
    version: u64,
}

/// How one table differs from an earlier one.
#[derive(Debug)]
pub struct Delta {
    /// The rows that only the later has.
    pub added: Rows,
    /// The rows that only the earlier has.
    pub removed: Rows,
}

impl Delta {
    /// Whether they are the same.
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }
}

fn next_version() -> u64 {
    static VERSIONS: AtomicU64 = AtomicU64::new(0);
    VERSIONS.fetch_add(1, Relaxed)
}

fn arrange(row: &[i64], order: &Order) -> Row {
    order.iter().map(|&at| row[at]).collect()
}

impl Table {
    pub(crate) fn empty(types: Arc<[Type]>) -> Self {
        let columns = types.iter().map(|_| Narrow::of(&[])).collect();
        Self::of(Base::new(types, columns, 0))
    }

    pub(crate) fn of(base: Base) -> Self {
        let (added, reordered, removed) = Default::default();
        Self { base: base.into(), added, reordered, removed, version: next_version() }
    }

    /// Tables with the same version have the same rows.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The type of each column.
    pub fn types(&self) -> &Arc<[Type]> {
        self.base.types()
    }

    /// How many rows it has.
    pub fn len(&self) -> usize {
        self.base.len() - self.removed.len() + self.added.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn base(&self) -> &Base {
        &self.base
    }

    /// About how many rows have given words in some columns.
    pub(crate) fn matches(&self, columns: impl Iterator<Item = usize>) -> f64 {
        let values = columns.map(|at| (self.base.distinct(at) + self.added.len() as u64 / 2).max(1) as f64);
        let rows = self.len().max(1) as f64;
        rows / values.product::<f64>().min(rows)
    }

    pub(crate) fn contains(&self, row: &[i64]) -> bool {
        let row = Row::from_slice(row);
        self.added.contains(&row) || self.base.contains(&row) && !self.removed.contains(&row)
    }

    /// Says whether it is new.
    pub(crate) fn insert(&mut self, row: &[i64]) -> bool {
        let row = Row::from_slice(row);
        self.version = next_version();
        if self.added.contains(&row) {
            return false;
        } else if self.base.contains(&row) {
            return self.removed.contains(&row) && self.removed.remove(&row).is_some();
        }
        let reordered = self.reordered.get_mut().unwrap_or_else(PoisonError::into_inner);
        reordered.iter_mut().for_each(|(order, rows)| drop(rows.insert(arrange(&row, order))));
        self.added.insert(row);
        true
    }

    /// Says whether it was there.
    pub(crate) fn remove(&mut self, row: &[i64]) -> bool {
        let row = Row::from_slice(row);
        self.version = next_version();
        if !self.added.contains(&row) {
            return !self.removed.contains(&row)
                && self.base.contains(&row)
                && self.removed.insert(row).is_none();
        }
        let reordered = self.reordered.get_mut().unwrap_or_else(PoisonError::into_inner);
        reordered.iter_mut().for_each(|(order, rows)| drop(rows.remove(&arrange(&row, order))));
        self.added.remove(&row);
        true
    }

    /// Adds any rows. Many are quicker to sort than to insert.
    pub(crate) fn extend(&mut self, device: &dyn Device, mut rows: Rows) -> primitives::Result<()> {
        if !self.is_many(rows.len()) {
            rows.iter().for_each(|row| _ = self.insert(row));
            return Ok(());
        }
        self.iter().for_each(|row| rows.push(row));
        let columns = rows.columns().iter().map(|column| column.upload(device)).try_collect()?;
        *self = Self::of(Base::sort(device, self.types().clone(), columns, rows.len() as u64)?);
        Ok(())
    }

    fn is_many(&self, rows: usize) -> bool {
        rows > FEW_CHANGES.max(self.base.len() / BASE_SHARE)
    }

    /// The same rows, all in a base, if the changes have become many, or if there are any and it must be `thorough`.
    pub(crate) fn compacted(&self, thorough: bool) -> Option<Self> {
        let changes = self.added.len() + self.removed.len();
        (self.is_many(changes) || thorough && changes > 0).then(|| {
            let base = Base::new(self.types().clone(), self.all().columns(), self.len());
            Self { version: self.version, ..Self::of(base) }
        })
    }

    /// Visits the rows that start with `key`, once their columns are in an `order`, or else in their own.
    pub(crate) fn scan<E: From<primitives::Error>>(
        &self,
        device: &dyn Device,
        order: Option<&Order>,
        key: &[i64],
        mut visit: impl FnMut(&[i64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let sorted = self.base.in_order(device, order)?;
        let (columns, rows) = (&sorted.columns, sorted.starting_with(key));
        let (mut row, mut own) = (Row::from_elem(0, columns.len()), Row::from_elem(0, columns.len()));
        for at in rows {
            row.iter_mut().zip(columns).for_each(|(word, column)| *word = column.get(at));
            if !self.removed.is_empty() {
                row.iter()
                    .enumerate()
                    .for_each(|(at, &word)| own[order.map_or(at, |order| order[at])] = word);
                if self.removed.contains(&own) {
                    continue;
                }
            }
            visit(&row)?;
        }
        if self.added.is_empty() {
            return Ok(());
        }
        let added = order.map_or_else(|| self.added.clone(), |order| self.added_in(order));
        added
            .range(Row::from_slice(key)..)
            .take_while(|row| row.starts_with(key))
            .try_for_each(|row| visit(row))
    }

    fn added_in(&self, order: &Order) -> OrdSet<Row> {
        let mut reordered = self.reordered.lock().unwrap_or_else(PoisonError::into_inner);
        let known = reordered.iter().find(|(other, _)| other == order).map(|(_, rows)| rows.clone());
        known.unwrap_or_else(|| {
            let rows = OrdSet::from_iter(self.added.iter().map(|row| arrange(row, order)));
            reordered.push((order.clone(), rows.clone()));
            rows
        })
    }

    /// The rows that start with `key`.
    pub(crate) fn starting_with(&self, device: &dyn Device, key: &[i64]) -> primitives::Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.scan(device, None, key, |row| {
            rows.push(Row::from_slice(row));
            Ok::<_, primitives::Error>(())
        })?;
        Ok(rows)
    }

    /// Every row, in the order of its words.
    pub fn iter(&self) -> impl Iterator<Item = Row> {
        let mut removed = self.removed.iter().peekable();
        let kept = (0..self.base.len())
            .map(|at| self.base.row(at))
            .filter(move |row| removed.next_if_eq(&row).is_none());
        kept.merge(self.added.iter().cloned())
    }

    /// The same, at once.
    pub fn all(&self) -> Rows {
        let mut rows = Rows::new(self.types().len());
        self.iter().for_each(|row| rows.push(row));
        rows
    }

    /// The words of one column, in that order.
    pub fn column(&self, at: usize) -> Vec<i64> {
        match self.added.is_empty() && self.removed.is_empty() {
            true => self.base.columns()[at].values(0..self.base.len()),
            false => self.iter().map(|row| row[at]).collect(),
        }
    }

    /// It costs what has changed, if the two have one base.
    pub(crate) fn since(&self, earlier: &Self) -> Delta {
        let (mut added, mut removed) = (Rows::new(self.types().len()), Rows::new(self.types().len()));
        if Arc::ptr_eq(&self.base, &earlier.base) {
            let hidden = self.removed.diff(&earlier.removed);
            for item in earlier.added.diff(&self.added).chain(hidden) {
                match item {
                    DiffItem::Add(row) => added.push(row.iter().copied()),
                    DiffItem::Remove(row) => removed.push(row.iter().copied()),
                }
            }
        } else {
            self.base.compare(&earlier.base, |row, is_later| {
                let (own, other, rows) =
                    if is_later { (self, earlier, &mut added) } else { (earlier, self, &mut removed) };
                if !own.removed.contains(&row) && !other.added.contains(&row) {
                    rows.push(row);
                }
            });
            for (own, other, rows) in [(self, earlier, &mut added), (earlier, self, &mut removed)] {
                let kept =
                    other.removed.iter().filter(|row| own.base.contains(row) && !own.removed.contains(*row));
                let only = own.added.iter().filter(|row| !other.contains(row)).chain(kept);
                only.for_each(|row| rows.push(row.iter().copied()));
            }
        }
        Delta { added, removed }
    }

    /// Rows that agree on so many `keys`, if there are any, given that `earlier` had none.
    pub(crate) fn repeated_key(
        &self,
        device: &dyn Device,
        earlier: &Self,
        keys: usize,
    ) -> primitives::Result<Vec<Row>> {
        let suspect = if Arc::ptr_eq(&self.base, &earlier.base) {
            let added = self.since(earlier).added;
            let groups = added.iter().map(|row| self.starting_with(device, &row[..keys]));
            return groups.filter_ok(|rows| rows.len() > 1).next().unwrap_or(Ok(Vec::new()));
        } else if self.added.is_empty()
            && measure::ascending_keys(self.base.columns(), self.base.len()) <= Some(keys)
        {
            None
        } else {
            self.iter().tuple_windows().find(|(a, b)| a[..keys] == b[..keys])
        };
        suspect.map_or(Ok(Vec::new()), |(row, _)| self.starting_with(device, &row[..keys]))
    }

    pub(crate) fn bytes(&self) -> u64 {
        let copies = 1 + self.reordered.lock().unwrap_or_else(PoisonError::into_inner).len();
        let rows = (copies * self.added.len() + self.removed.len()) as u64;
        self.base.bytes() + rows * (OVERHEAD_BYTES + 8 * self.types().len() as u64)
    }

    pub(crate) fn visit_added_codes(&self, mut visit: impl FnMut(i64)) {
        for at in self.types().iter().positions(|&ty| is_coded(ty)) {
            self.added.iter().for_each(|row| visit(row[at]));
        }
    }
}

impl Clone for Table {
    fn clone(&self) -> Self {
        let reordered = self.reordered.lock().unwrap_or_else(PoisonError::into_inner).clone().into();
        Self {
            base: self.base.clone(),
            added: self.added.clone(),
            reordered,
            removed: self.removed.clone(),
            ..*self
        }
    }
}
