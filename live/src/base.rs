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

/// Distinct rows, in the ascending order of their words.
pub struct Base {
    types: Arc<[Type]>,
    rows: usize,
    columns: Arc<[Narrow]>,
    /// About how many values each column has.
    distinct: Vec<u64>,
    reordered: Mutex<Vec<(Order, Arc<[Narrow]>)>>,
    visited: AtomicBool,
}

impl Base {
    /// Of rows that are distinct and in order.
    pub(crate) fn new(types: Arc<[Type]>, columns: Vec<Narrow>, rows: usize) -> Self {
        let distinct =
            columns.iter().map(|it| if rows == 0 { 0 } else { measure::count_distinct(it) }).collect();
        let (reordered, visited) = Default::default();
        Self { types, rows, columns: columns.into(), distinct, reordered, visited }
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
        self.rows
    }

    pub(crate) fn distinct(&self, column: usize) -> u64 {
        self.distinct[column]
    }

    pub(crate) fn columns(&self) -> &[Narrow] {
        &self.columns
    }

    pub(crate) fn row(&self, at: usize) -> Row {
        self.columns.iter().map(|column| column.get(at)).collect()
    }

    pub(crate) fn contains(&self, row: &[i64]) -> bool {
        !starting_with(&self.columns, self.rows, row).is_empty()
    }

    /// The columns in another order, or else in their own, and the rows of those that start with `key`.
    pub(crate) fn find(
        &self,
        device: &dyn Device,
        order: Option<&Order>,
        key: &[i64],
    ) -> Result<(Arc<[Narrow]>, Range<usize>)> {
        let columns = match order.filter(|_| self.rows > 0) {
            Some(order) => self.reorder(device, order)?,
            None => self.columns.clone(),
        };
        let rows = starting_with(&columns, self.rows, key);
        Ok((columns, rows))
    }

    fn reorder(&self, device: &dyn Device, order: &Order) -> Result<Arc<[Narrow]>> {
        let mut reordered = self.reordered.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, columns)) = reordered.iter().find(|(other, _)| other == order) {
            return Ok(columns.clone());
        }
        let columns = order.iter().map(|&at| self.columns[at].upload(device)).collect::<Result<_>>()?;
        let columns = Arc::<[Narrow]>::from(sort(device, columns, self.rows as u64)?.0);
        reordered.push((order.clone(), columns.clone()));
        Ok(columns)
    }

    pub(crate) fn bytes(&self) -> u64 {
        let copies = 1 + self.reordered.lock().unwrap_or_else(PoisonError::into_inner).len();
        self.columns.iter().map(|column| (copies * column.bytes().len()) as u64).sum()
    }

    /// Visits its codes, unless it has done so before and is not asked to do so `again`.
    pub(crate) fn visit_codes_once(&self, again: bool, mut visit: impl FnMut(i64)) {
        if !self.visited.swap(true, Relaxed) || again {
            for (column, _) in self.columns.iter().zip(&*self.types).filter(|(_, ty)| is_coded(**ty)) {
                (0..self.rows).for_each(|row| visit(column.get(row)));
            }
        }
    }
}

fn sort(device: &dyn Device, columns: Vec<Column>, rows: u64) -> Result<(Vec<Narrow>, usize)> {
    if rows == 0 || columns.is_empty() {
        return Ok((columns.iter().map(|_| Narrow::of(&[])).collect(), rows.min(1) as usize));
    }
    let log = sorting::distinct(device, columns, rows)?;
    let download = |at| Narrow::download(device, &log.column(device, at)?, log.count());
    Ok(((0..log.domains().len()).map(download).collect::<Result<_>>()?, log.count() as usize))
}

fn starting_with(columns: &[Narrow], rows: usize, key: &[i64]) -> Range<usize> {
    columns.iter().zip(key).fold(0..rows, |rows, (column, &word)| {
        let first = column.partition_point(rows.clone(), |other| other < word);
        // Most groups are short, so their end is sought from their start.
        let mut stride = 1;
        while first + stride < rows.end && column.get(first + stride) == word {
            stride *= 2;
        }
        first..column.partition_point(first..rows.end.min(first + stride), |other| other <= word)
    })
}
