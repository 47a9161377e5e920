//! The Arrow types that stand for each type of column.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{
    Array, ArrayRef, BooleanArray, Decimal128Array, DictionaryArray, Float64Array, Int64Array,
    LargeStringArray, RecordBatch, RecordBatchOptions, TimestampMicrosecondArray,
};
use arrow_schema::{ArrowError, DataType, Field, Schema, TimeUnit};
use corsac_values::{Datetime, Decimal, Float, Type, Value};

use crate::builder::Builder;

/// One column of a batch, by type. Cloning it shares the values.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Integers, or the codes of entities.
    Int(Int64Array),
    /// Valid [`Decimal`]s, at the smallest scale from 0 to 18 that holds them. It may differ between batches.
    Decimal(Decimal128Array),
    /// Floats, none of them a NaN.
    Float(Float64Array),
    /// Booleans.
    Boolean(BooleanArray),
    /// Valid [`Datetime`]s.
    Datetime(TimestampMicrosecondArray),
    /// Strings.
    String(LargeStringArray),
    /// Strings as positions in a `LargeUtf8` array, which may hold repeats and strings that no row has.
    Strings(DictionaryArray<Int32Type>),
}

impl Values {
    /// Gathers values, all of which must have the type `ty`.
    pub fn from_values(ty: Type, values: impl Iterator<Item = Value>) -> Self {
        let mut builder = Builder::new(ty);
        values.for_each(|value| builder.push(&value));
        builder.finish()
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.array().len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.array().is_empty()
    }

    /// The value in a row, which must be below [`Self::len`].
    pub fn get(&self, row: usize) -> Value {
        match self {
            Self::Int(array) => Value::Int(array.value(row)),
            Self::Decimal(array) => {
                let unit = 10i128.pow(Decimal::PLACES - u32::from(array.scale().unsigned_abs()));
                Value::Decimal(Decimal(array.value(row) * unit))
            }
            Self::Float(array) => Value::Float(Float::new(array.value(row)).expect("a batch holds no NaN")),
            Self::Boolean(array) => Value::Boolean(array.value(row)),
            Self::Datetime(array) => Value::Datetime(Datetime(array.value(row))),
            Self::String(array) => Value::String(array.value(row).into()),
            Self::Strings(array) => Value::String(
                array.values().as_string::<i64>().value(array.keys().value(row) as usize).into(),
            ),
        }
    }

    pub(crate) fn array(&self) -> &dyn Array {
        match self {
            Self::Int(array) => array,
            Self::Decimal(array) => array,
            Self::Float(array) => array,
            Self::Boolean(array) => array,
            Self::Datetime(array) => array,
            Self::String(array) => array,
            Self::Strings(array) => array,
        }
    }

    /// If the array has one of the types above and no nulls. Its values are not looked at.
    pub(crate) fn from_array(array: &dyn Array) -> Option<Self> {
        Some(match array.data_type() {
            _ if array.logical_null_count() > 0 => return None,
            DataType::Int64 => Self::Int(array.as_primitive().clone()),
            DataType::Decimal128(_, 0..=18) => Self::Decimal(array.as_primitive().clone()),
            DataType::Float64 => Self::Float(array.as_primitive().clone()),
            DataType::Boolean => Self::Boolean(array.as_boolean().clone()),
            DataType::Timestamp(TimeUnit::Microsecond, _) => Self::Datetime(array.as_primitive().clone()),
            DataType::LargeUtf8 => Self::String(array.as_string().clone()),
            DataType::Dictionary(_, values) if **values == DataType::LargeUtf8 => {
                Self::Strings(array.as_dictionary_opt()?.clone())
            }
            _ => return None,
        })
    }
}

/// Makes a batch of `rows` rows. The count is given because there may be no columns.
pub fn to_batch(rows: usize, columns: impl IntoIterator<Item = Values>) -> Result<RecordBatch, ArrowError> {
    let arrays: Vec<ArrayRef> =
        columns.into_iter().map(|values| values.array().slice(0, values.len())).collect();
    let field =
        |(at, array): (usize, &ArrayRef)| Field::new(at.to_string(), array.data_type().clone(), false);
    let schema = Schema::new(Vec::from_iter(arrays.iter().enumerate().map(field)));
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(Arc::new(schema), arrays, &options)
}

/// The columns of a batch that [`to_batch`] made. Nulls, and types that [`Values`] lacks, are errors.
pub fn from_batch(batch: &RecordBatch) -> Result<Vec<Values>, ArrowError> {
    let downcast = |array: &ArrayRef| {
        Values::from_array(array).ok_or_else(|| {
            let (ty, nulls) = (array.data_type(), array.logical_null_count());
            ArrowError::SchemaError(format!("unsupported column: {ty} with {nulls} nulls"))
        })
    };
    batch.columns().iter().map(downcast).collect()
}
