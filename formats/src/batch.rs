//! The Arrow types that stand for each type of column.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, LargeStringArray, RecordBatch, RecordBatchOptions};
use arrow_schema::{ArrowError, DataType, Field, Schema};

/// One column of a batch, by type. Cloning it shares the values.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Integers.
    Int(Int64Array),
    /// Strings.
    String(LargeStringArray),
}

/// Makes a batch of `rows` rows. The count is given because there may be no columns.
pub fn to_batch(rows: usize, columns: impl IntoIterator<Item = Values>) -> Result<RecordBatch, ArrowError> {
    let erase = |values| -> ArrayRef {
        match values {
            Values::Int(array) => Arc::new(array),
            Values::String(array) => Arc::new(array),
        }
    };
    let arrays: Vec<ArrayRef> = columns.into_iter().map(erase).collect();
    let field =
        |(at, array): (usize, &ArrayRef)| Field::new(at.to_string(), array.data_type().clone(), false);
    let schema = Schema::new(Vec::from_iter(arrays.iter().enumerate().map(field)));
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(Arc::new(schema), arrays, &options)
}

/// The columns of a batch. Nulls, and types that [`Values`] lacks, are errors.
pub fn from_batch(batch: &RecordBatch) -> Result<Vec<Values>, ArrowError> {
    let downcast = |array: &ArrayRef| match (array.data_type(), array.null_count()) {
        (DataType::Int64, 0) => Ok(Values::Int(array.as_primitive::<Int64Type>().clone())),
        (DataType::LargeUtf8, 0) => Ok(Values::String(array.as_string().clone())),
        (ty, nulls) => Err(ArrowError::SchemaError(format!("unsupported column: {ty} with {nulls} nulls"))),
    };
    batch.columns().iter().map(downcast).collect()
}
