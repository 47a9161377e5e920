//! Reads Parquet and Arrow files and Arrow batches, whose values have types of their own.

mod convert;
mod damage;
mod ipc;
mod memory;
mod pages;
mod parquet;
mod recast;
mod table;
mod thrift;

use std::ops::Range;

use arrow_array::ArrayRef;
use rayon::prelude::*;

pub use self::damage::is_decoding;
use self::ipc::IpcFile;
pub use self::memory::read_batches;
use self::parquet::ParquetFile;
use self::table::{Converted, Table};
use crate::source::Request;
use crate::storage::Storage;
use crate::{Column, Contents, Error, Place};

/// Large, since each batch carries the whole dictionary of its row group.
const BATCH_ROWS: usize = 1 << 20;

/// Each column of each row group is a task.
pub(crate) fn read_parquet(request: Request) -> Result<Contents, Error> {
    let in_file = |fault| Error::data(request.path, Place::File, fault);
    let file = ParquetFile::open(uncompressed(request)?).map_err(in_file)?;
    let table = Table::new(request, file.fields())?;
    let read_group = |(group, rows): (usize, &Range<u64>)| {
        table.expect(rows.end - rows.start)?;
        let read = |&(column, field): &(&Column, usize)| {
            request.allowance.covers(request.path, file.bytes(group, field))?;
            file.read(group, field).map_err(|fault| in_file(column.blame(field, fault)))
        };
        let chunks: Vec<_> = table.fields().par_iter().with_max_len(1).map(read).collect();
        let chunks = chunks.into_iter().collect::<Result<Vec<_>, _>>()?;
        let convert = |(batch, first): (usize, u64)| {
            let arrays = Vec::from_iter(chunks.iter().map(|chunk| chunk[batch].clone()));
            table.convert(first..rows.end.min(first + BATCH_ROWS as u64), &arrays)
        };
        rows.clone().step_by(BATCH_ROWS).enumerate().map(convert).collect::<Result<Vec<_>, _>>()
    };
    // Gathered before any error is looked at, so that the same one is always reported.
    let groups: Vec<_> = file.groups().par_iter().enumerate().with_max_len(1).map(read_group).collect();
    Ok(table.contents(groups.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten()))
}

/// The batches are decoded in turn, which is mostly copying. Each of their columns is then a task.
pub(crate) fn read_arrow(request: Request) -> Result<Contents, Error> {
    let in_file = |fault| Error::data(request.path, Place::File, fault);
    let file = IpcFile::open(uncompressed(request)?).map_err(in_file)?;
    let table = Table::new(request, file.fields())?;
    let fields = Vec::from_iter(table.fields().iter().map(|&(_, field)| field));
    let (mut converted, mut first) = (Vec::new(), 0u64);
    for batch in file.batches(&fields).map_err(in_file)? {
        let (rows, arrays) = batch.map_err(in_file)?;
        converted.extend(convert_arrow(request, &table, first, rows, &arrays)?);
        first += rows as u64;
    }
    let mut contents = table.contents(converted);
    if !file.is_closed().map_err(|error| Error::reading(request.path, error))? {
        let doubt = "the stream has no end marker, so it may be cut short; close its writer";
        contents.warnings.push(format!("{}: {doubt}", request.path.display()));
    }
    Ok(contents)
}

/// Converts one batch, which follows `first` rows. It has an array for each of the table's fields.
fn convert_arrow(
    Request { path, allowance, .. }: Request,
    table: &Table,
    first: u64,
    rows: usize,
    arrays: &[ArrayRef],
) -> Result<Vec<Converted>, Error> {
    table.expect(rows as u64)?;
    let convert = |start| {
        let count = BATCH_ROWS.min(rows - start);
        let arrays = Vec::from_iter(arrays.iter().map(|array| array.slice(start, count)));
        allowance.covers(path, arrays.iter().map(ipc::shared_bytes).sum())?;
        let arrays = arrays.iter().map(ipc::as_parquet_gives).collect::<Result<Vec<_>, _>>();
        let arrays = arrays.map_err(|fault| Error::data(path, Place::File, fault))?;
        table.convert(first + start as u64..first + (start + count) as u64, &arrays)
    };
    (0..rows).step_by(BATCH_ROWS).map(convert).collect()
}

fn uncompressed(Request { path, storage, allowance, .. }: Request) -> Result<Storage, Error> {
    let failed = |error| Error::reading(path, error);
    match storage.compression().map_err(failed)? {
        Some(_) => Storage::drain(path, storage.decompressed().map_err(failed)?, allowance),
        None => Ok(storage.clone()),
    }
}
