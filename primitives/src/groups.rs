//! The table in which an aggregate is formed.

use corsac_kernel_ir::{self as ir, Domain, Fold, Slots};

use crate::set::{table_bits, table_capacity};
use crate::{Column, Device, Fill, Log, Result};

/// A column of marks and a column of words for each fold, with a row for each slot. All start as zeros.
///
/// In a **dense** table a key is the number of its slot, and the mark is one byte, 0 or 1. In a **hashed** table
/// the mark is a word, the key plus one. A key probes as in [`crate::SetKind::Keys`], from the top bits of
/// `mix(key)`, and takes an empty slot by compare-and-swap. A hashed table is a sink, and each slot that is taken
/// counts as a row written to it.
///
/// A kernel ignores a key that no slot can have: one that is negative, `i64::MAX`, or beyond a dense table.
pub struct Groups {
    /// The mark, and then the folds.
    columns: Vec<Column>,
    folds: Vec<Fold>,
    hash_bits: Option<u32>,
    /// How many slots of a hashed table are taken.
    count: u64,
}

/// The first size of a hashed table is a guess, and takes at most this part of the memory that is left.
const GUESS_SHARE: u64 = 8;
/// A table grows fourfold while it has fewer than `1 << QUICK_GROWTH_BITS` slots, and then twofold.
const QUICK_GROWTH_BITS: u32 = 20;

impl Groups {
    /// A table with no groups yet.
    pub fn new(device: &dyn Device, shape: &ir::Groups) -> Result<Self> {
        match shape.slots {
            Slots::Dense(slots) => Self::with_slots(device, &shape.folds, slots, None),
            Slots::Hashed(_) if device.profile().tiny => Self::hashed(device, &shape.folds, 0),
            Slots::Hashed(groups) => {
                let group_bytes = 32 * (1 + shape.folds.len() as u64);
                Self::hashed(
                    device,
                    &shape.folds,
                    groups.min(device.ledger().available() / GUESS_SHARE / group_bytes),
                )
            }
        }
    }

    fn hashed(device: &dyn Device, folds: &[Fold], groups: u64) -> Result<Self> {
        let bits = table_bits(groups);
        Self::with_slots(device, folds, 1 << bits, Some(bits))
    }

    fn with_slots(device: &dyn Device, folds: &[Fold], slots: u64, hash_bits: Option<u32>) -> Result<Self> {
        let mark = if hash_bits.is_some() { Domain::ROWS } else { Domain::BOOLEAN };
        let domains = [mark].into_iter().chain(folds.iter().map(|_| Domain::FULL));
        let columns = domains.map(|domain| Column::filled(device, domain, slots, Fill::Zero));
        Ok(Self { columns: columns.collect::<Result<_>>()?, folds: folds.to_vec(), hash_bits, count: 0 })
    }

    /// Makes sure that at least `groups` more fit, and returns how many do.
    pub fn reserve(&mut self, device: &dyn Device, groups: u64) -> Result<u64> {
        let Some(bits) = self.hash_bits else { return Ok(u64::MAX) };
        if table_capacity(bits) < self.count + groups {
            let quick = bits < QUICK_GROWTH_BITS && !device.profile().tiny;
            let least = if quick { table_capacity(bits + 2) } else { 0 };
            let grown = Self::hashed(device, &self.folds, least.max(self.count + groups))?;
            if self.count > 0 {
                device.regroup(self, &grown)?;
            }
            *self = Self { count: self.count, ..grown };
        }
        Ok(self.hash_bits.map_or(u64::MAX, table_capacity) - self.count)
    }

    /// Takes note of the slots that a launch took.
    pub fn commit(&mut self, groups: u64) {
        self.count += groups;
    }

    /// The slots as the rows of a log, which shares their memory.
    pub fn close(&self) -> Log {
        Log::from_columns(self.columns.clone(), self.slots())
    }

    /// A column of the log that [`Self::close`] would give.
    pub fn column(&self, column: usize) -> Option<&Column> {
        self.columns.get(column)
    }

    /// How many groups a hashed table has.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The device's own memory that it takes.
    pub fn bytes(&self) -> u64 {
        self.columns.iter().map(Column::bytes).sum()
    }

    /// How many slots there are.
    pub(crate) fn slots(&self) -> u64 {
        self.mark().capacity()
    }

    /// A hashed table has `1 << hash_bits` slots, and at least four.
    pub(crate) fn hash_bits(&self) -> Option<u32> {
        self.hash_bits
    }

    pub(crate) fn mark(&self) -> &Column {
        &self.columns[0]
    }

    /// The column of each fold. [`Fold`] says what its words hold.
    pub(crate) fn accumulators(&self) -> &[Column] {
        &self.columns[1..]
    }

    pub(crate) fn folds(&self) -> &[Fold] {
        &self.folds
    }
}
