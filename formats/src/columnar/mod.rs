//! Reads Parquet and Arrow files, whose values have types of their own.

mod convert;
mod damage;
mod ipc;
mod pages;
mod parquet;
mod recast;
mod table;
mod thrift;

use std::ops::Range;

use rayon::prelude::*;

pub use self::damage::is_decoding;
use self::ipc::IpcFile;
use self::parquet::ParquetFile;
use self::table::Table;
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
        table.expect(rows as u64)?;
        for start in (0..rows).step_by(BATCH_ROWS) {
            let count = BATCH_ROWS.min(rows - start);
            let arrays = Vec::from_iter(arrays.iter().map(|array| array.slice(start, count)));
            request.allowance.covers(request.path, arrays.iter().map(ipc::shared_bytes).sum())?;
            let arrays = arrays.iter().map(ipc::as_parquet_gives);
            let arrays = arrays.collect::<Result<Vec<_>, _>>().map_err(in_file)?;
            converted.push(table.convert(first..first + count as u64, &arrays)?);
            first += count as u64;
        }
    }
    let mut contents = table.contents(converted);
    if !file.is_closed().map_err(|error| Error::reading(request.path, error))? {
        let doubt = "the stream has no end marker, so it may be cut short; close its writer";
        contents.warnings.push(format!("{}: {doubt}", request.path.display()));
    }
    Ok(contents)
}

fn uncompressed(Request { path, storage, allowance, .. }: Request) -> Result<Storage, Error> {
    let failed = |error| Error::reading(path, error);
    match storage.compression().map_err(failed)? {
        Some(_) => Storage::drain(path, storage.decompressed().map_err(failed)?, allowance),
        None => Ok(storage.clone()),
    }
}
