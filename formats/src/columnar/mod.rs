//! Reads Parquet files, with one task for each wanted column of each row group.

mod convert;
mod file;
mod matching;
mod recast;

use flate2::read::MultiGzDecoder;
use rayon::prelude::*;

use self::file::ParquetFile;
use crate::source::Request;
use crate::storage::Storage;
use crate::{Contents, Error, Fault, Place, Values, to_batch};

/// Large, since each batch carries the whole dictionary of its row group.
const BATCH_ROWS: usize = 1 << 20;

pub(crate) fn read(request: Request) -> Result<Contents, Error> {
    let Request { path, columns, wanted, .. } = request;
    let in_file = |fault| Error::data(path, Place::File, fault);
    let storage = decompressed(request.storage).map_err(|error| Error::reading(path, error))?;
    let file = ParquetFile::open(storage).map_err(in_file)?;
    let names = Vec::from_iter(file.fields().iter().map(|field| field.name().as_str()));
    let (positions, doubt) = matching::positions(columns, &names).map_err(in_file)?;
    for &at in wanted {
        let (column, stored) = (&columns[at], file.fields()[positions[at]].data_type());
        if !recast::is_possible(stored, column.ty) {
            let fault = Fault::StoredType { stored: stored.to_string(), declared: column.ty };
            return Err(in_file(column.blame(positions[at], fault)));
        }
    }

    let read_chunk = |task: usize| {
        let (group, at) = (task / wanted.len(), wanted[task % wanted.len()]);
        let (column, position) = (&columns[at], positions[at]);
        let arrays = file.read(group, position).map_err(|fault| in_file(column.blame(position, fault)))?;
        let convert = |(batch, array): (usize, _)| {
            convert::values(&array, column).map_err(|(row, fault)| {
                let row = file.groups()[group].start + (batch * BATCH_ROWS + row) as u64 + 1;
                Error::data(path, Place::Row(row), column.blame(position, fault))
            })
        };
        arrays.into_iter().enumerate().map(convert).collect::<Result<Vec<Values>, Error>>()
    };
    let tasks = (0..file.groups().len() * wanted.len()).into_par_iter().with_max_len(1);
    // Gathered before any error is looked at, so that the same one is always reported.
    let mut chunks = tasks.map(read_chunk).collect::<Vec<_>>().into_iter();

    let mut batches = Vec::new();
    for group in file.groups() {
        let chunks = chunks.by_ref().take(wanted.len()).collect::<Result<Vec<_>, _>>()?;
        for (batch, start) in group.clone().step_by(BATCH_ROWS).enumerate() {
            let rows = (group.end - start).min(BATCH_ROWS as u64) as usize;
            batches.push(to_batch(rows, chunks.iter().map(|chunk| chunk[batch].clone()))?);
        }
    }
    let warnings = Vec::from_iter(doubt.map(|doubt| format!("{}: {doubt}", path.display())));
    Ok(Contents { batches, warnings })
}

fn decompressed(storage: &Storage) -> std::io::Result<Storage> {
    if storage.is_gzip()? {
        Storage::drain(MultiGzDecoder::new(storage.reader(0)))
    } else {
        Ok(storage.clone())
    }
}
