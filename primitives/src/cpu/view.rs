//! Columns and rows as the CPU's kernels see them.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use corsac_kernel_ir::Domain;

use super::memory::{cells, settled};
use super::vector::for_each;
use crate::{Column, Slice};

/// The rows that a primitive reads into a vector at a time.
pub(super) const BLOCK_ROWS: usize = 512;

/// Cuts `rows` into blocks, each as its first row and its length.
pub(super) fn blocks(rows: Range<u64>) -> impl Iterator<Item = (u64, usize)> {
    rows.clone()
        .step_by(BLOCK_ROWS)
        .map(move |first| (first, (rows.end - first).min(BLOCK_ROWS as u64) as usize))
}

/// A column, with its width resolved.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    cells: Cells<'a>,
    pub domain: Domain,
}

#[derive(Clone, Copy)]
enum Cells<'a> {
    U8(&'a [AtomicU8]),
    U16(&'a [AtomicU16]),
    U32(&'a [AtomicU32]),
    U64(&'a [AtomicU64]),
}

/// Compiles `$body` once for each width, so that a loop inside it does not branch on the width.
macro_rules! with_cells {
    ($view:expr, $cells:ident => $body:expr) => {
        match $view.cells {
            Cells::U8($cells) => $body,
            Cells::U16($cells) => $body,
            Cells::U32($cells) => $body,
            Cells::U64($cells) => $body,
        }
    };
}

#[allow(clippy::useless_conversion, reason = "the widest case needs none")]
impl<'a> View<'a> {
    pub fn of(column: &'a Column) -> Self {
        let cells = match column.domain().bytes() {
            1 => Cells::U8(cells(column.buffer())),
            2 => Cells::U16(cells(column.buffer())),
            4 => Cells::U32(cells(column.buffer())),
            _ => Cells::U64(cells(column.buffer())),
        };
        Self { cells, domain: column.domain() }
    }

    /// A view whose values are the offsets that the column stores.
    pub fn offsets(column: &'a Column) -> Self {
        Self { domain: Domain::ROWS, ..Self::of(column) }
    }

    #[inline(always)]
    pub fn offset(self, row: u64) -> u64 {
        with_cells!(self, cells => cells[row as usize].load(Relaxed).into())
    }

    #[inline(always)]
    pub fn set_offset(self, row: u64, offset: u64) {
        with_cells!(self, cells => cells[row as usize].store(offset as _, Relaxed));
    }

    #[inline(always)]
    pub fn value(self, row: u64) -> i64 {
        self.domain.min.wrapping_add_unsigned(self.offset(row))
    }

    /// Reads the rows from `first` on.
    pub fn load(self, first: u64, values: &mut [i64]) {
        let min = self.domain.min;
        with_cells!(self, cells => {
            // SAFETY: rows are read in bulk only if an earlier kernel wrote them, and a kernel writes only new
            // rows, or in a transfer its own block once it has read it.
            let offsets = unsafe { settled(&cells[first as usize..][..values.len()]) };
            for_each(values, offsets, move |value, &offset| *value = min.wrapping_add_unsigned(offset.into()));
        });
    }

    /// Reads `rows`, one for each of `values`.
    pub fn gather(self, rows: impl Iterator<Item = u64>, values: &mut [i64]) {
        let min = self.domain.min;
        with_cells!(self, cells => {
            for (value, row) in values.iter_mut().zip(rows) {
                *value = min.wrapping_add_unsigned(cells[row as usize].load(Relaxed).into());
            }
        });
    }

    /// Replaces each of `keys` by one less than the offset in that row. A key of -1 stays.
    pub fn follow(self, keys: &mut [i64]) {
        with_cells!(self, cells => {
            for key in keys {
                let offset = u64::from(cells[(*key).max(0) as usize].load(Relaxed));
                *key = (offset as i64 - 1) | *key >> 63;
            }
        });
    }

    /// Writes some rows of a column of the same domain to the rows from `first` on.
    pub fn copy(self, first: u64, from: Self, rows: Range<u64>) {
        with_cells!(self, to => with_cells!(from, from => {
            for (to, from) in to[first as usize..].iter().zip(&from[rows.start as usize..rows.end as usize]) {
                to.store(u64::from(from.load(Relaxed)) as _, Relaxed);
            }
        }));
    }

    /// Writes `values` to the rows from `first` on.
    pub fn store(self, first: u64, values: impl ExactSizeIterator<Item = i64>) {
        let min = self.domain.min;
        with_cells!(self, cells => {
            for (cell, value) in cells[first as usize..][..values.len()].iter().zip(values) {
                cell.store(value.wrapping_sub(min) as _, Relaxed);
            }
        });
    }
}

/// A column of words.
pub(super) fn words(column: &Column) -> &[AtomicU64] {
    &cells(column.buffer())[..column.capacity() as usize]
}

/// A slice, whose rows are counted from its start.
pub(super) struct Rows<'a> {
    pub columns: Vec<View<'a>>,
    pub first: u64,
    pub count: u64,
}

impl<'a> Rows<'a> {
    pub fn of(slice: &Slice<'a>) -> Self {
        Self {
            columns: slice.columns.iter().map(View::of).collect(),
            first: slice.rows.start,
            count: slice.count(),
        }
    }

    pub fn values(&self, row: u64) -> impl Iterator<Item = i64> {
        self.columns.iter().map(move |column| column.value(self.first + row))
    }

    #[inline]
    pub fn compare(&self, row: u64, other: &Self, other_row: u64) -> Ordering {
        self.values(row).cmp(other.values(other_row))
    }

    /// See [`Domain::last_key`].
    #[inline]
    pub fn key(&self, row: u64) -> u64 {
        self.columns
            .iter()
            .fold(0, |key, column| extend_key(key, column.domain, column.offset(self.first + row)))
    }

    /// Calls `visit` with the number and the key of each of `rows`.
    pub fn for_each_key(&self, rows: Range<u64>, mut visit: impl FnMut(u64, u64)) {
        self.key_blocks(rows, |first, keys| (first..).zip(keys).for_each(|(row, &key)| visit(row, key)));
    }

    /// Calls `visit` with the first row and the keys of each block of `rows`.
    pub fn key_blocks(&self, rows: Range<u64>, visit: impl FnMut(u64, &[u64])) {
        self.digest(
            rows,
            |key, domain, value| extend_key(key, domain, value.wrapping_sub(domain.min) as u64),
            visit,
        );
    }

    /// Calls `visit` with the first row and the hashes of each block of `rows`.
    pub fn hash_blocks(&self, rows: Range<u64>, visit: impl FnMut(u64, &[u64])) {
        self.digest(rows, |hash, _, value| mix(hash.wrapping_add_signed(value)), visit);
    }

    fn digest(
        &self,
        rows: Range<u64>,
        extend: impl Fn(u64, Domain, i64) -> u64,
        mut visit: impl FnMut(u64, &[u64]),
    ) {
        let (mut digests, mut values) = ([0; BLOCK_ROWS], [0; BLOCK_ROWS]);
        for (first, count) in blocks(rows) {
            let (digests, values) = (&mut digests[..count], &mut values[..count]);
            digests.fill(0);
            for column in &self.columns {
                column.load(self.first + first, values);
                for_each(digests, &*values, |digest, &value| *digest = extend(*digest, column.domain, value));
            }
            visit(first, digests);
        }
    }

    /// Leaves in `starts` those of a block of sorted rows that start a group, and gives the end of the last such group.
    pub fn group_starts(&self, first: u64, count: usize, starts: &mut Vec<u64>) -> u64 {
        let (mut values, mut differs) = ([0; BLOCK_ROWS], [false; BLOCK_ROWS]);
        for column in &self.columns {
            column.load(self.first + first, &mut values[..count]);
            for_each(&mut differs[1..count], values.iter().zip(&values[1..]), |to, (a, b)| *to |= a != b);
        }
        differs[0] = self.starts_group(first);
        starts.clear();
        starts.extend((first..).zip(&differs[..count]).filter(|(_, differs)| **differs).map(|(row, _)| row));
        let end = first + count as u64;
        starts
            .last()
            .map_or(end, |&last| gallop(end, self.count, |row| self.compare(row, self, last).is_eq()))
    }

    /// Whether a row differs from the one before it.
    pub fn starts_group(&self, row: u64) -> bool {
        row == 0 || self.compare(row - 1, self, row).is_ne()
    }
}

/// The key of a tuple with one more column. The size wraps only where the key so far must be 0.
#[inline(always)]
pub(super) fn extend_key(key: u64, domain: Domain, offset: u64) -> u64 {
    key.wrapping_mul(domain.span().wrapping_add(1)).wrapping_add(offset)
}

/// Spreads the bits of a word over all of its hash.
#[inline(always)]
pub(super) fn mix(word: u64) -> u64 {
    let word = word.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let word = (word ^ word >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    word ^ word >> 32
}

pub(super) fn hash(values: impl Iterator<Item = i64>) -> u64 {
    values.fold(0, |hash, value| mix(hash.wrapping_add_signed(value)))
}

/// The first of `first..end` for which `before` is false, given that it is true for a prefix.
pub(super) fn partition_point(mut first: u64, mut end: u64, before: impl Fn(u64) -> bool) -> u64 {
    while first < end {
        let middle = first + (end - first) / 2;
        if before(middle) { first = middle + 1 } else { end = middle }
    }
    first
}

/// Like [`partition_point`], in time logarithmic in the distance from `first`.
pub(super) fn gallop(mut first: u64, end: u64, before: impl Fn(u64) -> bool) -> u64 {
    let mut stride = 1;
    while first + stride <= end && before(first + stride - 1) {
        first += stride;
        stride *= 2;
    }
    partition_point(first, end.min(first + stride - 1), before)
}
