//! Finds the one row of a log that has a key.
//!
//! Unlike an [`crate::Index`], it sorts nothing, and it reads a log of one chunk where that lies.

use corsac_kernel_ir::{self as ir, Domain, Version};

use crate::set::table_bits;
use crate::{Column, Device, Fill, Log, Result};

/// A row number for each key is worth its size up to this many keys for each row.
const KEYS_PER_ROW: u64 = 16;
/// Clearing this many, for each of [`crate::Profile::free_offsets`], costs next to nothing.
const FREE_KEYS: u64 = 256;
/// A directory that stays in the cache is worth it at far more keys for each row: the few rows that a filter has
/// left are often looked for by all the rows of a large log.
const CACHED_KEYS: u64 = 1 << 23;
const CACHED_KEYS_PER_ROW: u64 = 256;
/// That is a luxury, for when memory is plentiful.
const BYTES_LEFT_PER_KEY: u64 = 64;

/// Some columns of a log in which no two rows have the same key, and a way from a key to its row.
pub struct UniqueIndex {
    /// The columns of the log that are kept: the key, then the payload.
    kept: Vec<usize>,
    key_columns: usize,
    columns: Vec<Column>,
    rows: u64,
    directory: Directory,
}

/// The way from a tuple to its row. With `Identity` and `Direct`, a tuple outside the domains of the key columns has no
/// row, and any other is numbered as [`Domain::last_key`] says.
pub(crate) enum Directory {
    /// Every key has a row, whose number is the key.
    Identity,
    /// The rows are sorted by key, and are found by binary search. There are some, and the key has columns.
    Searched,
    /// For each key, its row plus one, or 0. It is a narrow column, whose domain is from 0 to the number of rows.
    Direct(Column),
    /// `1 << bits` words, just as in [`crate::SetKind::Rows`] over the key columns: a tag over a row plus two.
    /// An index with no rows is always of this kind.
    Hashed { table: Column, bits: u32 },
}

impl UniqueIndex {
    /// An index of the rows that `log` holds now. If it is `sorted`, it is in ascending order.
    pub fn of(device: &dyn Device, shape: &ir::Index, log: &Log, sorted: bool) -> Result<Self> {
        let (kept, rows) = ([shape.key.as_slice(), &shape.payload].concat(), log.rows(Version::Full).end);
        let columns = kept.iter().map(|&at| log.column(device, at)).collect::<Result<_>>()?;
        let in_order = rows == 1 || sorted && shape.key.iter().copied().eq(0..shape.key.len());
        let cached = (CACHED_KEYS_PER_ROW * rows)
            .min(CACHED_KEYS)
            .min(device.ledger().available() / BYTES_LEFT_PER_KEY);
        let affordable = cached.max(KEYS_PER_ROW * rows) + FREE_KEYS * device.profile().free_offsets;
        let directory = match Domain::last_key(shape.key.iter().map(|&at| log.domains()[at])) {
            Some(last) if in_order && rows.checked_sub(1) == Some(last) => Directory::Identity,
            _ if in_order && shape.searched && rows > 0 && !shape.key.is_empty() => Directory::Searched,
            Some(last) if rows > 0 && last < affordable => Directory::Direct(Column::filled(
                device,
                Domain::range(0, rows as i64),
                last + 1,
                Fill::Zero,
            )?),
            _ => {
                let bits = table_bits(rows);
                Directory::Hashed { table: Column::words(device, 1 << bits, Fill::Zero)?, bits }
            }
        };
        let index = Self { kept, key_columns: shape.key.len(), columns, rows, directory };
        if rows > 0 && matches!(index.directory, Directory::Direct(_) | Directory::Hashed { .. }) {
            device.fill_unique(&index)?;
        }
        Ok(index)
    }

    /// A column of the log, if the index keeps it.
    pub fn column(&self, of_log: usize) -> Option<&Column> {
        self.kept.iter().position(|&kept| kept == of_log).map(|at| &self.columns[at])
    }

    /// The device's own memory that it takes, or shares with its log.
    pub fn bytes(&self) -> u64 {
        let directory = match &self.directory {
            Directory::Identity | Directory::Searched => None,
            Directory::Direct(table) | Directory::Hashed { table, .. } => Some(table),
        };
        self.columns.iter().chain(directory).map(Column::bytes).sum()
    }

    /// The key columns.
    pub(crate) fn key(&self) -> &[Column] {
        &self.columns[..self.key_columns]
    }

    /// The rows are those from 0 up to this.
    pub(crate) fn rows(&self) -> u64 {
        self.rows
    }

    pub(crate) fn directory(&self) -> &Directory {
        &self.directory
    }
}
