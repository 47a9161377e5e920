//! Decodes an Arrow IPC file or stream.

use std::io::{self, BufReader};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, LargeBinaryArray, LargeStringArray, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, DataType, Fields, SchemaRef};
use arrow_select::take::{TakeOptions, take};
use itertools::Itertools;

use super::damage::guarded;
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
        true => Box::new(FileReader::try_new(bytes, fields)?),
        false => Box::new(StreamReader::try_new(bytes, fields)?),
    })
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
