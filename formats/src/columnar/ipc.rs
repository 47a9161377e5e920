//! Decodes an Arrow IPC file or stream.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, LargeBinaryArray, LargeStringArray, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader, read_footer_length};
use arrow_ipc::{Block, root_as_footer};
use arrow_schema::{ArrowError, DataType, Fields, SchemaRef};
use arrow_select::take::{TakeOptions, take};
use itertools::Itertools;

use super::damage::guarded;
use super::recast::string;
use crate::Fault;
use crate::storage::{Storage, head};

const FORMAT: &str = "Arrow";

/// A file whose schema has been read.
pub(super) struct IpcFile {
    storage: Storage,
    schema: SchemaRef,
}

/// A count of rows, and an array of so many for each field.
type Batch = (usize, Vec<ArrayRef>);

impl IpcFile {
    pub(super) fn open(storage: Storage) -> Result<Self, Fault> {
        let schema = guarded(FORMAT, || reader(&storage, None).map(|reader| reader.schema()))?;
        Ok(Self { storage, schema })
    }

    pub(super) fn fields(&self) -> &Fields {
        self.schema.fields()
    }

    /// Whether it ends as a file does, or with the marker that a stream may leave out.
    pub(super) fn is_closed(&self) -> io::Result<bool> {
        let tail = head(self.storage.reader(self.storage.size().saturating_sub(8)))?;
        Ok(tail.ends_with(b"ARROW1") || tail == [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0])
    }

    /// The fields may repeat, and be in any order.
    pub(super) fn batches(
        &self,
        fields: &[usize],
    ) -> Result<impl Iterator<Item = Result<Batch, Fault>>, Fault> {
        let decoded = Vec::from_iter(fields.iter().copied().sorted().dedup());
        let order = Vec::from_iter(fields.iter().map(|&field| decoded.partition_point(|&it| it < field)));
        let mut reader = guarded(FORMAT, || reader(&self.storage, Some(decoded)))?;
        Ok(std::iter::from_fn(move || {
            let batch = guarded(FORMAT, || reader.next().transpose()).transpose()?;
            Some(
                batch.map(|batch| {
                    (batch.num_rows(), order.iter().map(|&at| batch.column(at).clone()).collect())
                }),
            )
        }))
    }
}

fn reader(storage: &Storage, fields: Option<Vec<usize>>) -> Result<Box<dyn RecordBatchReader>, ArrowError> {
    let bytes = BufReader::new(storage.reader(0));
    Ok(match head(storage.reader(0))?.starts_with(b"ARROW1") {
        true => Box::new(check_footer(storage).and_then(|()| FileReader::try_new(bytes, fields))?),
        false => Box::new(StreamReader::try_new(bytes, fields)?),
    })
}

/// The decoder allocates by the length of the footer, and by those in it, before it reads what they measure.
fn check_footer(storage: &Storage) -> Result<(), ArrowError> {
    let outside = || ArrowError::IpcError("a part of it lies outside the file".to_owned());
    let mut tail = [0; 10];
    let end = storage.size().checked_sub(tail.len() as u64).ok_or_else(outside)?;
    storage.reader(end).read_exact(&mut tail)?;
    let length = read_footer_length(tail)?;
    let start = end.checked_sub(length as u64).ok_or_else(outside)?;
    let mut footer = vec![0; length];
    storage.reader(start).read_exact(&mut footer)?;
    let footer =
        root_as_footer(&footer).map_err(|_| ArrowError::IpcError("its footer is damaged".to_owned()))?;
    let lies_within = |block: &Block| {
        let parts = [block.offset(), block.metaDataLength().into(), block.bodyLength()];
        parts.iter().try_fold(start, |room, &part| room.checked_sub(part.try_into().ok()?)).is_some()
    };
    let mut blocks = footer.dictionaries().into_iter().chain(footer.recordBatches()).flatten();
    if blocks.all(lies_within) { Ok(()) } else { Err(outside()) }
}

/// What strings take once each row has a copy, in a layout that lets any number of rows share one.
pub(super) fn shared_bytes(array: &ArrayRef) -> usize {
    let length = |strings, row| string(strings, row).map_or(0, <[u8]>::len);
    match array.as_any_dictionary_opt() {
        Some(coded) if coded.values().is_empty() => 0,
        Some(coded) => coded.normalized_keys().into_iter().map(|key| length(coded.values(), key)).sum(),
        None if matches!(array.data_type(), DataType::Utf8View | DataType::BinaryView) => {
            (0..array.len()).map(|row| length(array, row)).sum()
        }
        None => 0,
    }
}

/// The same values in one of the fewer types that the Parquet decoder is asked for.
pub(super) fn as_parquet_gives(array: &ArrayRef) -> Result<ArrayRef, Fault> {
    Ok(match array.data_type() {
        DataType::Utf8 => Arc::new(LargeStringArray::from_iter(array.as_string::<i32>())),
        DataType::Utf8View => Arc::new(LargeStringArray::from_iter(array.as_string_view())),
        DataType::Binary => Arc::new(LargeBinaryArray::from_iter(array.as_binary::<i32>())),
        DataType::BinaryView => Arc::new(LargeBinaryArray::from_iter(array.as_binary_view())),
        DataType::Dictionary(..) => {
            let (coded, checked) = (array.as_any_dictionary(), Some(TakeOptions { check_bounds: true }));
            as_parquet_gives(&guarded(FORMAT, || take(coded.values(), coded.keys(), checked))?)?
        }
        _ => array.clone(),
    })
}
