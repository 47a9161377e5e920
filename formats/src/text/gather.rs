//! Gathers the wanted cells of rows into batches.

use std::ops::RangeInclusive;

use arrow_array::RecordBatch;
use corsac_values::Value;

use super::record::Records;
use crate::builder::Builder;
use crate::source::Request;
use crate::{Column, Error, Fault, to_batch};

const BATCH_ROWS: usize = 1 << 16;

/// One wanted column.
struct Slot<'a> {
    column: &'a Column,
    range: RangeInclusive<i64>,
    /// Which cell of a record holds it. None for the record's offset.
    cell: Option<usize>,
    builder: Builder,
}

/// The rows so far.
pub(super) struct Gatherer<'a> {
    slots: Vec<Slot<'a>>,
    /// How many rows the slots hold.
    rows: usize,
    batches: Vec<RecordBatch>,
}

impl<'a> Gatherer<'a> {
    /// `order` gives the column of each cell.
    pub(super) fn new(request: Request<'a>, order: &[usize]) -> Self {
        let slot = |&at: &usize| {
            let column = &request.columns[at];
            let cell = order.iter().position(|&other| other == at);
            Slot { column, range: column.integers(), cell, builder: Builder::new(column.ty) }
        };
        Self { slots: request.wanted.iter().map(slot).collect(), rows: 0, batches: Vec::new() }
    }

    /// Adds the current record, which has a cell for each column.
    #[inline]
    pub(super) fn push(&mut self, records: &Records) -> Result<(), Fault> {
        for Slot { column, range, cell, builder } in &mut self.slots {
            match *cell {
                Some(at) => {
                    builder.push_text(records.cell(at), range).map_err(|fault| column.blame(at, fault))?
                }
                None => builder.push(&Value::Int(records.offset().cast_signed())),
            }
        }
        self.rows += 1;
        Ok(())
    }

    /// Adds a row to a file of one column of strings.
    pub(super) fn push_empty_string(&mut self) {
        for slot in &mut self.slots {
            slot.builder.push(&Value::String("".into()));
        }
        self.rows += 1;
    }

    /// Ends the batch if it is full.
    #[inline]
    pub(super) fn make_room(&mut self) -> Result<(), Error> {
        if self.rows < BATCH_ROWS { Ok(()) } else { self.end_batch() }
    }

    pub(super) fn finish(mut self) -> Result<Vec<RecordBatch>, Error> {
        self.end_batch()?;
        Ok(self.batches)
    }

    fn end_batch(&mut self) -> Result<(), Error> {
        if self.rows > 0 {
            let columns = self.slots.iter_mut().map(|slot| slot.builder.finish());
            self.batches.push(to_batch(std::mem::take(&mut self.rows), columns)?);
        }
        Ok(())
    }
}
