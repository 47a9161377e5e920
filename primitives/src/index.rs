//! Finds the rows of a log by key.
//!
//! An index copies the columns that its probes need, as a few **runs** that lie one after another. Each
//! run is sorted by key and has a directory from key to rows. A round adds its delta as a new run, after
//! merging the latest runs until their sizes fall geometrically. So a row is merged a logarithmic number
//! of times, a round costs about what its delta costs, and the old rows are all the runs but the last.

use std::ops::Range;

use corsac_kernel_ir::{self as ir, Domain, Version};

use crate::{Column, Device, Fill, Log, Result, Slice, Transfer, sorting};

/// Each run is at least this many times the size of the next, the newest apart.
const RUN_RATIO: u64 = 4;
/// Offsets by key are worth their size up to this many for each row.
const OFFSETS_PER_ROW: u64 = 8;

/// Some columns of a log, grouped by key.
pub struct Index {
    /// The columns of the log that are kept: the key, then the payload.
    kept: Vec<usize>,
    key_columns: usize,
    growing: bool,
    searched: bool,
    columns: Vec<Column>,
    runs: Vec<Run>,
}

/// Rows of an index that are sorted by key, and where each key's rows are.
pub struct Run {
    /// The same numbers as these rows have in the log, though they are in another order.
    pub(crate) rows: Range<u64>,
    /// With no `hash_bits`, the first row of each key (see [`Domain::last_key`]), and then the last key's end.
    /// Otherwise a table of `1 << hash_bits` pairs of words, probed like a set: a key's first row plus one,
    /// under 24 bits of its hash, and the end of its rows.
    ///
    /// A **searched** run has none, and a probe finds its rows by binary search in the key columns. It starts at
    /// row 0, has at least one row and one key column, and is the only run of its index.
    pub(crate) directory: Option<Column>,
    pub(crate) hash_bits: Option<u32>,
}

impl Index {
    /// The most runs that a growing index has. Any other has at most one.
    pub const MAX_RUNS: usize = 5;

    /// An index with no rows yet.
    pub fn new(device: &dyn Device, shape: &ir::Index, domains: &[Domain]) -> Result<Self> {
        let kept = [shape.key.as_slice(), &shape.payload].concat();
        let columns = kept.iter().map(|&at| Column::new(device, domains[at], 0)).collect::<Result<_>>()?;
        Ok(Self {
            kept,
            key_columns: shape.key.len(),
            growing: shape.growing,
            searched: shape.searched,
            columns,
            runs: Vec::new(),
        })
    }

    /// Takes in the rows that `log` has gained. If it is `sorted`, it is in ascending order.
    pub fn update(&mut self, device: &dyn Device, log: &Log, sorted: bool) -> Result<()> {
        // An index that starts in mid-loop needs a run for the old rows, and another for the delta.
        [Version::Old, Version::Full]
            .into_iter()
            .try_for_each(|it| self.extend(device, log, sorted, log.rows(it).end))
    }

    fn extend(&mut self, device: &dyn Device, log: &Log, sorted: bool, end: u64) -> Result<()> {
        let rows = self.runs.last().map_or(0, |run| run.rows.end)..end;
        if rows.is_empty() {
            return Ok(());
        }
        let in_order = sorted && self.kept[..self.key_columns].iter().copied().eq(0..self.key_columns);
        if in_order {
            self.columns = self.kept.iter().map(|&at| log.column(device, at)).collect::<Result<_>>()?;
            if self.searched && self.key_columns > 0 {
                self.runs.push(Run { rows, directory: None, hash_bits: None });
                return Ok(());
            }
        } else {
            self.merge_runs(device)?;
            self.reserve(device, &rows)?;
            for (&at, column) in self.kept.iter().zip(&self.columns) {
                log.copy(device, at, rows.clone(), column, rows.start)?;
            }
            sorting::sort(device, &Slice { columns: &self.columns, rows: rows.clone() }, self.key_columns)?;
        }
        self.push_run(device, rows)
    }

    fn reserve(&mut self, device: &dyn Device, rows: &Range<u64>) -> Result<()> {
        let capacity = if self.growing { rows.end + rows.end / 2 } else { rows.end };
        for column in self.columns.iter_mut().filter(|column| column.capacity() < rows.end) {
            let larger = Column::new(device, column.domain(), capacity)?;
            device.transfer(&Transfer::copy(column, 0, &larger, 0..rows.start))?;
            *column = larger;
        }
        Ok(())
    }

    /// Restores the ratio between runs, and leaves a place for one more.
    fn merge_runs(&mut self, device: &dyn Device) -> Result<()> {
        let Some(mut merged) = self.runs.last().map(|run| run.rows.clone()) else { return Ok(()) };
        let runs = self.runs.len();
        while let [.., before, _] = &self.runs[..]
            && (self.runs.len() >= Self::MAX_RUNS
                || before.rows.end - before.rows.start < RUN_RATIO * (merged.end - merged.start))
        {
            let middle = merged.start;
            merged.start = before.rows.start;
            let both = Slice { columns: &self.columns, rows: merged.clone() };
            sorting::merge(device, &both, middle, self.key_columns)?;
            self.runs.pop();
        }
        if self.runs.len() < runs {
            self.runs.pop();
            self.push_run(device, merged)?;
        }
        Ok(())
    }

    fn push_run(&mut self, device: &dyn Device, rows: Range<u64>) -> Result<()> {
        let count = rows.end - rows.start;
        let affordable = OFFSETS_PER_ROW * count + device.profile().free_offsets;
        let (directory, hash_bits) = match Domain::last_key(self.key().iter().map(Column::domain)) {
            Some(last) if last < affordable => (Column::words(device, last + 2, Fill::Any)?, None),
            _ => {
                let bits = (count + count / 2).ilog2() + 1;
                (Column::words(device, 2 << bits, Fill::Zero)?, Some(bits))
            }
        };
        let run = Run { rows, directory: Some(directory), hash_bits };
        device.fill_directory(self.key(), &run)?;
        self.runs.push(run);
        Ok(())
    }

    /// The device's own memory that it takes, or shares with its log.
    pub fn bytes(&self) -> u64 {
        self.columns.iter().chain(self.runs.iter().flat_map(|run| &run.directory)).map(Column::bytes).sum()
    }

    /// The key columns.
    pub fn key(&self) -> &[Column] {
        &self.columns[..self.key_columns]
    }

    /// The index's copy of a column of the log, if it keeps one.
    pub fn column(&self, of_log: usize) -> Option<&Column> {
        self.kept.iter().position(|&kept| kept == of_log).map(|at| &self.columns[at])
    }

    /// The runs that hold the log's rows before `end`, which is where some update ended.
    pub fn runs(&self, end: u64) -> &[Run] {
        &self.runs[..self.runs.partition_point(|run| run.rows.end <= end)]
    }
}
