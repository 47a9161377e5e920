//! Turns batches of values into the rows of a live database, and back.

use arrow_array::RecordBatch;
use corsac_formats::{self as formats, Values};
use corsac_frontend::Type;
use corsac_live::{Rows, Symbols, Table, is_coded};
use itertools::Itertools;
use rayon::prelude::*;

use crate::Error;
use crate::engine::Batch;

const BATCH_ROWS: usize = 1 << 16;

pub(super) fn encode(symbols: &mut Symbols, arity: usize, batches: &[RecordBatch]) -> Result<Rows, Error> {
    let mut rows = Rows::new(arity);
    for batch in batches {
        let columns = formats::from_batch(batch).map_err(Error::from_arrow)?;
        (0..batch.num_rows())
            .for_each(|at| rows.push(columns.iter().map(|column| symbols.word(&column.get(at)))));
    }
    Ok(rows)
}

/// In the ascending order of their values.
pub(super) fn decode<'a>(
    symbols: &'a Symbols,
    types: &'a [Type],
    rows: Rows,
) -> impl Iterator<Item = Batch> + 'a {
    let mut order = Vec::from_iter(0..rows.len());
    order.par_sort_unstable_by(|&a, &b| symbols.compare_rows(types, rows.get(a), rows.get(b)));
    (0..rows.len()).step_by(BATCH_ROWS).map(move |first| {
        let order = &order[first..order.len().min(first + BATCH_ROWS)];
        batch(symbols, types, &order.iter().map(|&at| rows.get(at)).collect_vec())
    })
}

/// The same for a table, which is in that order already unless it has codes.
pub(super) fn read(
    symbols: &Symbols,
    table: &Table,
    mut visit: impl FnMut(&Batch) -> Result<(), Error>,
) -> Result<(), Error> {
    if table.types().iter().any(|&ty| is_coded(ty)) {
        return decode(symbols, table.types(), table.all()).try_for_each(|batch| visit(&batch));
    }
    let chunks = table.iter().chunks(BATCH_ROWS);
    chunks.into_iter().try_for_each(|rows| visit(&batch(symbols, table.types(), &rows.collect_vec())))
}

fn batch(symbols: &Symbols, types: &[Type], rows: &[impl AsRef<[i64]>]) -> Batch {
    let column = |(at, &ty): (usize, &Type)| {
        (ty, Values::from_values(ty, rows.iter().map(|row| symbols.value(ty, row.as_ref()[at]))))
    };
    Batch::new(rows.len(), types.iter().enumerate().map(column).collect())
}
