//! Turns the decoded arrays of a file into batches of the declared columns.

use std::ops::Range;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::Fields;
use arrow_select::filter::filter;
use rayon::prelude::*;

use super::{convert, recast};
use crate::dropped::Dropped;
use crate::matching::{BY_POSITION, Names};
use crate::notation::Notation;
use crate::source::Request;
use crate::{Column, Contents, Error, Fault, Place, Values, to_batch};

/// The declared columns, matched with a file's fields.
pub(super) struct Table<'a> {
    request: Request<'a>,
    /// The columns to decode, each with its field. The wanted ones come first.
    fields: Vec<(&'a Column, usize)>,
    doubt: Option<String>,
}

/// Some rows, and those among them that were dropped.
pub(super) struct Converted(RecordBatch, Dropped);

impl<'a> Table<'a> {
    pub(super) fn new(request: Request<'a>, stored: &Fields) -> Result<Self, Error> {
        let Request { path, columns, wanted, dialect, .. } = request;
        let in_file = |fault| Error::data(path, Place::File, fault);
        let names = Names::new(stored.iter().map(|field| field.name().as_str()));
        let positions = names.positions(columns).map_err(in_file)?;
        // Which rows are dropped must not depend on which columns are wanted.
        let checked = (0..columns.len()).filter(|at| dialect.skip_bad_rows && !wanted.contains(at));
        let fields =
            Vec::from_iter(wanted.iter().copied().chain(checked).map(|at| (&columns[at], positions[at])));
        for &(column, field) in &fields {
            let stored = stored[field].data_type();
            if !recast::is_possible(stored, column.ty) {
                let fault = Fault::StoredType { stored: stored.to_string(), declared: column.ty };
                return Err(in_file(column.blame(field, fault)));
            }
        }
        let unconfirmed = || (dialect.header != Some(true)).then(|| BY_POSITION.to_owned());
        let doubt = names.are_other_than(columns).then(|| names.misplaced(columns).or_else(unconfirmed));
        Ok(Self { request, fields, doubt: doubt.flatten() })
    }

    pub(super) fn fields(&self) -> &[(&'a Column, usize)] {
        &self.fields
    }

    /// Checks that there is room for so many rows, before they are decoded. A few bytes can stand for any number.
    pub(super) fn expect(&self, rows: u64) -> Result<(), Error> {
        let bytes = rows.saturating_mul(4 * self.fields.len() as u64).max(rows / 8);
        self.request.allowance.covers(self.request.path, bytes.try_into().unwrap_or(usize::MAX))
    }

    /// `arrays` has these rows of each of the [`Self::fields`].
    pub(super) fn convert(&self, rows: Range<u64>, arrays: &[ArrayRef]) -> Result<Converted, Error> {
        let (mut count, mut dropped) = ((rows.end - rows.start) as usize, Dropped::default());
        let place = |row: usize| Place::Row(rows.start + row as u64 + 1);
        let fail = |(row, fault)| Error::data(self.request.path, place(row), fault);
        let mut values = match self.values(arrays) {
            Err(_) if self.request.dialect.skip_bad_rows => {
                let mut is_kept = Vec::new();
                for row in 0..count {
                    let fault =
                        (0..arrays.len()).find_map(|at| self.column(at, &arrays[at].slice(row, 1)).err());
                    is_kept.push(fault.is_none());
                    match fault {
                        Some((_, fault)) if matches!(fault.root(), Fault::Ambiguous(..)) => {
                            return Err(fail((row, fault)));
                        }
                        Some((_, fault)) => dropped.add(place(row), fault),
                        None => {}
                    }
                }
                count -= dropped.count() as usize;
                let is_kept = BooleanArray::from(is_kept);
                let kept =
                    arrays.iter().map(|array| filter(array, &is_kept)).collect::<Result<Vec<_>, _>>()?;
                self.values(&kept).map_err(fail)?
            }
            values => values.map_err(fail)?,
        };
        values.truncate(self.request.wanted.len());
        let batch = to_batch(count, values)?;
        let bytes = batch.columns().iter().map(|array| array.to_data().get_slice_memory_size());
        self.request.allowance.spend(self.request.path, bytes.sum::<Result<_, _>>()?)?;
        Ok(Converted(batch, dropped))
    }

    fn values(&self, arrays: &[ArrayRef]) -> Result<Vec<Values>, (usize, Fault)> {
        let values: Vec<_> =
            arrays.par_iter().enumerate().map(|(at, array)| self.column(at, array)).collect();
        values.into_iter().collect()
    }

    fn column(&self, at: usize, array: &ArrayRef) -> Result<Values, (usize, Fault)> {
        let ((column, field), notation) = (self.fields[at], Notation::plain(self.request.dialect));
        convert::values(array, column, notation).map_err(|(row, fault)| (row, column.blame(field, fault)))
    }

    pub(super) fn contents(&self, parts: impl IntoIterator<Item = Converted>) -> Contents {
        let (path, mut batches, mut dropped) = (self.request.path, Vec::new(), Dropped::default());
        for Converted(batch, its_dropped) in parts {
            batches.extend(Some(batch).filter(|batch| batch.num_rows() > 0));
            dropped.append(its_dropped, 0);
        }
        let doubt = self.doubt.iter().map(|doubt| format!("{}: {doubt}", path.display()));
        Contents { batches, warnings: doubt.chain(dropped.warning(path)).collect() }
    }
}
