//! Most of a table's rows: sorted, narrow and never changed. A device sorts them again for each order that is asked for.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use corsac_frontend::Type;
use corsac_primitives::packed::{Narrow, measure};
use corsac_primitives::{Column, Device, Result, sorting};

use crate::rows::Row;
use crate::symbols::is_coded;

/// All the columns of a table, in the order in which its rows are to be sorted and laid out.
pub(crate) type Order = Arc<[usize]>;

/// A directory of the first column is kept if it has at most one entry for this many rows.
const ROWS_PER_START: u64 = 8;

/// Two bases are compared at most this many rows at a time.
const MAX_RUN: usize = 1 << 12;

/// Distinct rows, in the ascending order of their words.
pub struct Base {
    types: Arc<[Type]>,
    own: Arc<Sorted>,
    /// About how many values each column has.
    distinct: Vec<u64>,
    reordered: Mutex<Vec<(Order, Arc<Sorted>)>>,
    visited: AtomicBool,
}

/// The rows in one order.
pub(crate) struct Sorted {
    pub columns: Vec<Narrow>,
    rows: usize,
    /// The first row of each word of the first column, and then the end; or nothing, if those would be too many.
    starts: Vec<usize>,
}

impl Base {
    /// Of rows that are distinct and in order.
    pub(crate) fn new(types: Arc<[Type]>, columns: Vec<Narrow>, rows: usize) -> Self {
        let distinct =
            columns.iter().map(|it| if rows == 0 { 0 } else { measure::count_distinct(it) }).collect();
        let (reordered, visited) = Default::default();
        Self { types, own: Sorted::new(columns, rows).into(), distinct, reordered, visited }
    }

    /// Of any rows, whose columns the device may overwrite.
    pub fn sort(device: &dyn Device, types: Arc<[Type]>, columns: Vec<Column>, rows: u64) -> Result<Self> {
        let (columns, rows) = sort(device, columns, rows)?;
        Ok(Self::new(types, columns, rows))
    }

    pub(crate) fn types(&self) -> &Arc<[Type]> {
        &self.types
    }

    pub(crate) fn len(&self) -> usize {
        self.own.rows
    }

    pub(crate) fn distinct(&self, column: usize) -> u64 {
        self.distinct[column]
    }

    pub(crate) fn columns(&self) -> &[Narrow] {
        &self.own.columns
    }

    pub(crate) fn row(&self, at: usize) -> Row {
        self.own.columns.iter().map(|column| column.get(at)).collect()
    }

    pub(crate) fn contains(&self, row: &[i64]) -> bool {
        !self.own.starting_with(row).is_empty()
    }

    /// Visits each row that only one of two bases has, and says whether that is this one. Equal rows are passed a run at a time.
    pub(crate) fn compare(&self, other: &Self, mut visit: impl FnMut(Row, bool)) {
        let (mut here, mut there, mut stride) = (0, 0, 1);
        while here < self.len() && there < other.len() {
            let most = stride.min(self.len() - here).min(other.len() - there);
            let pairs = self.columns().iter().zip(other.columns());
            let run = pairs.fold(most, |run, (own, others)| own.agreement(here..here + run, others, there));
            (here, there, stride) = (here + run, there + run, (2 * run).clamp(1, MAX_RUN));
            if run < most {
                let (own, others) = (self.row(here), other.row(there));
                let is_own = own < others;
                *(if is_own { &mut here } else { &mut there }) += 1;
                visit(if is_own { own } else { others }, is_own);
            }
        }
        (here..self.len()).for_each(|at| visit(self.row(at), true));
        (there..other.len()).for_each(|at| visit(other.row(at), false));
    }

    /// The rows in another order, or else in their own.
    pub(crate) fn in_order(&self, device: &dyn Device, order: Option<&Order>) -> Result<Arc<Sorted>> {
        let Some(order) = order.filter(|_| self.len() > 0) else { return Ok(self.own.clone()) };
        let mut reordered = self.reordered.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, sorted)) = reordered.iter().find(|(other, _)| other == order) {
            return Ok(sorted.clone());
        }
        let columns = order.iter().map(|&at| self.own.columns[at].upload(device)).collect::<Result<_>>()?;
        let (columns, rows) = sort(device, columns, self.len() as u64)?;
        Ok(reordered.push_mut((order.clone(), Sorted::new(columns, rows).into())).1.clone())
    }

    pub(crate) fn bytes(&self) -> u64 {
        let copies = 1 + self.reordered.lock().unwrap_or_else(PoisonError::into_inner).len();
        self.columns().iter().map(|column| (copies * column.bytes().len()) as u64).sum()
    }

    /// Visits its codes, unless it has done so before and is not asked to do so `again`.
    pub(crate) fn visit_codes_once(&self, again: bool, mut visit: impl FnMut(i64)) {
        if !self.visited.swap(true, Relaxed) || again {
            for (column, _) in self.columns().iter().zip(&*self.types).filter(|(_, ty)| is_coded(**ty)) {
                (0..self.len()).for_each(|row| visit(column.get(row)));
            }
        }
    }
}

fn sort(device: &dyn Device, columns: Vec<Column>, rows: u64) -> Result<(Vec<Narrow>, usize)> {
    if rows == 0 || columns.is_empty() {
        return Ok((columns.iter().map(|_| Narrow::of(&[])).collect(), rows.min(1) as usize));
    }
    let log = sorting::distinct(device, columns, rows)?;
    Ok((log.download(device, 0..log.count())?, log.count() as usize))
}

impl Sorted {
    fn new(columns: Vec<Narrow>, rows: usize) -> Self {
        let mut starts = Vec::new();
        if let Some(first) = columns.first().filter(|it| it.domain().span() < rows as u64 / ROWS_PER_START) {
            starts.push(0);
            for word in first.domain().min..=first.domain().max {
                starts.push(group_end(first, starts[starts.len() - 1]..rows, word));
            }
        }
        Self { columns, rows, starts }
    }

    pub fn starting_with(&self, key: &[i64]) -> Range<usize> {
        let (mut rows, mut parts) = (0..self.rows, self.columns.iter().zip(key));
        if !self.starts.is_empty()
            && let Some((first, &word)) = parts.next()
        {
            let at = word.wrapping_sub(first.domain().min) as usize;
            rows =
                self.starts.get(at..).and_then(<[_]>::first_chunk).map_or(0..0, |&[start, end]| start..end);
        }
        parts.fold(rows, |rows, (column, &word)| {
            let start = column.partition_point(rows.clone(), |other| other < word);
            start..group_end(column, start..rows.end, word)
        })
    }
}

/// The first of some rows that has more than `word`. Most groups are short, so it is sought from the start.
fn group_end(column: &Narrow, rows: Range<usize>, word: i64) -> usize {
    let mut stride = 1;
    while rows.start + stride < rows.end && column.get(rows.start + stride) == word {
        stride *= 2;
    }
    column.partition_point(rows.start..rows.end.min(rows.start + stride), |other| other <= word)
}
