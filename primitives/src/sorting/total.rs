//! Puts the rows of a log in the order of their values, which for some columns is not the order of their codes.

use std::cmp::Ordering;

use corsac_kernel_ir::Domain;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rayon::prelude::*;

use super::{download_columns, gather, gather_all, sort_wide};
use crate::{Column, Device, Heap, Log, Result, Slice, Transfer};

/// So few rows take less time to sort on the host than a device takes to start its kernels.
const HOST_ROWS: u64 = 1 << 10;
const TINY_HOST_ROWS: u64 = 2;
/// A limit is worth a selection if it is at most this part of the rows.
const LIMIT_SHARE: u64 = 8;

/// The rows of `log` in ascending order, as one chunk of just their size, and no more than `limit` of them.
/// The columns listed in `by_bytes` hold codes, and are compared by their bytes.
pub fn sorted(
    device: &dyn Device,
    heap: &mut Heap,
    log: &Log,
    by_bytes: &[usize],
    limit: Option<u64>,
) -> Result<Log> {
    let columns = (0..log.domains().len()).map(|at| log.column(device, at)).collect::<Result<_>>()?;
    let mut table = Table { device, heap, by_bytes, columns, rows: log.count() };
    let kept = limit.unwrap_or(u64::MAX).min(table.rows);
    if kept == 0 {
        return Ok(Log::from_columns(log.copy_out(device, 0..0)?, 0));
    }
    let few = if device.profile().tiny { TINY_HOST_ROWS } else { HOST_ROWS };
    while table.rows > few && kept <= table.rows / LIMIT_SHARE {
        let before = table.rows;
        table.select(kept)?;
        if table.rows > before / 2 {
            break;
        }
    }
    let columns = if table.rows <= few { table.sort_on_host(kept)? } else { table.sort_on_device(kept)? };
    Ok(Log::from_columns(columns, kept))
}

/// Rows on their way to being sorted. The columns may be shared, and are only read.
struct Table<'a> {
    device: &'a dyn Device,
    heap: &'a mut Heap,
    by_bytes: &'a [usize],
    columns: Vec<Column>,
    rows: u64,
}

impl Table<'_> {
    /// Drops rows that cannot be among the first `limit`, going by the first column that can tell rows apart.
    ///
    /// At least `limit` rows are at or below the `limit`-th smallest value of a sample. With a sample of the
    /// geometric mean of the rows and the limit, about as many rows stay as were sampled.
    fn select(&mut self, limit: u64) -> Result<()> {
        let Some(at) = self.columns.iter().position(|column| column.domain().span() > 0) else {
            return Ok(());
        };
        let (device, leading) = (self.device, self.order_of(at)?);
        let size = self.rows.saturating_mul(limit).isqrt().max(limit);
        let positions = Vec::from_iter((0..size).map(|at| at * (self.rows / size)));
        let sample = gather(device, &leading, 0, &Column::from_words(device, &positions)?, u64::BITS)?;
        let bound = *sample.download(device, 0..size)?.select_nth_unstable(limit as usize - 1).1;
        let chosen = device.select(&leading, self.rows, bound.abs_diff(leading.domain().min))?;
        if chosen.capacity() < self.rows {
            (self.columns, self.rows) = (gather_all(device, &self.columns, &chosen)?, chosen.capacity());
        }
        Ok(())
    }

    /// A column whose integers are in the order of the values of column `at`.
    fn order_of(&mut self, at: usize) -> Result<Column> {
        if !self.by_bytes.contains(&at) {
            return Ok(self.columns[at].clone());
        }
        let mut codes = self.columns[at].download(self.device, 0..self.rows)?;
        self.heap.pull_codes(self.device, &codes)?;
        let distinct = rank(self.heap, &mut codes);
        Column::upload(self.device, Domain::range(0, distinct as i64 - 1), &codes)
    }

    /// Each column that is compared by bytes gives its place in the key to its ranks, and rides along after it.
    fn sort_on_device(&mut self, kept: u64) -> Result<Vec<Column>> {
        let (device, arity) = (self.device, self.columns.len());
        let mut wide = Vec::new();
        for at in 0..arity {
            let ranks = self.order_of(at)?;
            wide.push(if self.by_bytes.contains(&at) { ranks } else { copy(device, &ranks, self.rows)? });
        }
        for &at in self.by_bytes {
            wide.push(copy(device, &self.columns[at], self.rows)?);
        }
        sort_wide(device, &Slice { columns: &wide, rows: 0..self.rows }, arity)?;
        for (&at, codes) in self.by_bytes.iter().zip(wide.split_off(arity)) {
            wide[at] = codes;
        }
        if kept == self.rows {
            Ok(wide)
        } else {
            wide.iter().map(|column| copy(device, column, kept)).collect()
        }
    }

    fn sort_on_host(&mut self, kept: u64) -> Result<Vec<Column>> {
        let values = download_columns(self.device, &self.columns, self.rows)?;
        self.by_bytes.iter().try_for_each(|&at| self.heap.pull_codes(self.device, &values[at]))?;
        let compare = |(at, column): (usize, &Vec<i64>), a: usize, b: usize| match column[a].cmp(&column[b]) {
            Ordering::Equal => None,
            _ if self.by_bytes.contains(&at) => Some(self.heap.get(column[a]).cmp(self.heap.get(column[b]))),
            order => Some(order),
        };
        let mut order = Vec::from_iter(0..self.rows as usize);
        order.sort_unstable_by(|&a, &b| {
            values.iter().enumerate().find_map(|column| compare(column, a, b)).unwrap_or(Ordering::Equal)
        });
        let upload = |(column, values): (&Column, &Vec<i64>)| {
            let sorted = Vec::from_iter(order[..kept as usize].iter().map(|&row| values[row]));
            Column::upload(self.device, column.domain(), &sorted)
        };
        self.columns.iter().zip(&values).map(upload).collect()
    }
}

fn copy(device: &dyn Device, column: &Column, rows: u64) -> Result<Column> {
    let copy = Column::new(device, column.domain(), rows)?;
    device.transfer(&Transfer::copy(column, 0, &copy, 0..rows))?;
    Ok(copy)
}

/// Replaces each code by its position among the distinct ones in the order of their bytes, and counts those.
fn rank(heap: &Heap, codes: &mut [i64]) -> usize {
    let mut distinct = IndexSet::<i64, RandomState>::default();
    codes.iter_mut().for_each(|code| *code = distinct.insert_full(*code).0 as i64);
    let mut order = Vec::from_iter(distinct.iter().enumerate().map(|(at, &code)| (heap.get(code), at)));
    order.par_sort_unstable();
    let mut ranks = vec![0; order.len()];
    (0..).zip(&order).for_each(|(rank, &(_, at))| ranks[at] = rank);
    codes.iter_mut().for_each(|code| *code = ranks[*code as usize]);
    order.len()
}
