//! Turns a decoded array into the values of a column.
//!
//! The usual pairs of types are converted a whole array at a time. Any other array, and any with a value that
//! is at fault, is left to [`recast`], which goes row by row.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal32Type, Decimal64Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type,
    Int32Type, Int64Type, TimestampMicrosecondType, TimestampMillisecondType, TimestampNanosecondType,
    UInt8Type, UInt16Type, UInt32Type,
};
use arrow_array::{ArrayRef, ArrowPrimitiveType, Decimal128Array, PrimitiveArray};
use arrow_buffer::{ArrowNativeType, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};
use corsac_values::{Datetime, Decimal, Type};

use super::recast;
use crate::builder::decimals;
use crate::notation::Notation;
use crate::{Column, Fault, Values};

/// The values, or the first row that has none. The types must be such that [`recast::is_possible`].
pub(super) fn values(
    array: &ArrayRef,
    column: &Column,
    notation: Notation,
) -> Result<Values, (usize, Fault)> {
    let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    if let Some(row) = nulls.and_then(|nulls| nulls.iter().position(|is_valid| !is_valid)) {
        return Err((row, Fault::Null));
    }
    whole_array(array, column).map_or_else(|| recast::rows(array, column, notation), Ok)
}

fn whole_array(array: &ArrayRef, column: &Column) -> Option<Values> {
    match column.ty {
        Type::Int => {
            let values = integers(array)?;
            let fits = column.range.as_ref().is_none_or(|range| all(&values, |value| range.contains(&value)));
            fits.then(|| Values::Int(PrimitiveArray::new(values, None)))
        }
        Type::Decimal => {
            let (counts, scale) = match *array.data_type() {
                DataType::Decimal32(_, scale) => (map::<Decimal32Type, _>(array, i128::from), scale),
                DataType::Decimal64(_, scale) => (map::<Decimal64Type, _>(array, i128::from), scale),
                DataType::Decimal128(_, scale) => (share::<Decimal128Type>(array), scale),
                _ => (integers(array)?.iter().map(|&value| i128::from(value)).collect(), 0),
            };
            smallest_scale(counts, scale.try_into().ok().filter(|&scale| scale <= Decimal::PLACES)?)
        }
        Type::Float => {
            let values = match array.data_type() {
                DataType::Float32 => map::<Float32Type, _>(array, f64::from),
                DataType::Float64 => share::<Float64Type>(array),
                _ => return None,
            };
            all(&values, |value| !value.is_nan()).then(|| Values::Float(PrimitiveArray::new(values, None)))
        }
        Type::Datetime => {
            let values = microseconds(array)?;
            let fits = all(&values, |value| Datetime::new(value).is_some());
            fits.then(|| Values::Datetime(PrimitiveArray::new(values, None)))
        }
        Type::Boolean => array.as_boolean_opt().cloned().map(Values::Boolean),
        Type::String | Type::Entity => Values::from_array(array),
    }
}

fn integers(array: &ArrayRef) -> Option<ScalarBuffer<i64>> {
    Some(match array.data_type() {
        DataType::Int8 => map::<Int8Type, _>(array, i64::from),
        DataType::Int16 => map::<Int16Type, _>(array, i64::from),
        DataType::Int32 => map::<Int32Type, _>(array, i64::from),
        DataType::Int64 => share::<Int64Type>(array),
        DataType::UInt8 => map::<UInt8Type, _>(array, i64::from),
        DataType::UInt16 => map::<UInt16Type, _>(array, i64::from),
        DataType::UInt32 => map::<UInt32Type, _>(array, i64::from),
        _ => return None,
    })
}

/// A time that has no count of microseconds becomes one that is no datetime.
fn microseconds(array: &ArrayRef) -> Option<ScalarBuffer<i64>> {
    Some(match array.data_type() {
        DataType::Date32 => map::<Date32Type, _>(array, |days| i64::from(days).saturating_mul(Datetime::DAY)),
        DataType::Timestamp(TimeUnit::Millisecond, _) => {
            map::<TimestampMillisecondType, _>(array, |count| count.saturating_mul(1000))
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => share::<TimestampMicrosecondType>(array),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            map::<TimestampNanosecondType, _>(
                array,
                |count| if count % 1000 == 0 { count / 1000 } else { i64::MAX },
            )
        }
        _ => return None,
    })
}

/// Drops the places that no value needs, if all are valid decimals.
fn smallest_scale(counts: ScalarBuffer<i128>, scale: u32) -> Option<Values> {
    let limit = 10u128.pow(Decimal::PLACES + scale);
    if !all(&counts, |count| count.unsigned_abs() < limit) {
        return None;
    }
    let mut unit = 10i64.pow(scale);
    for &count in &counts {
        while divide(count, unit) * i128::from(unit) != count {
            unit /= 10;
        }
        if unit == 1 {
            return Some(decimals(Decimal128Array::new(counts, None), scale));
        }
    }
    Some(decimals(Vec::from_iter(counts.iter().map(|&count| divide(count, unit))), scale - unit.ilog10()))
}

/// Dividing 64 bits is several times quicker.
fn divide(count: i128, unit: i64) -> i128 {
    i64::try_from(count).map_or_else(|_| count / i128::from(unit), |count| (count / unit).into())
}

fn share<T: ArrowPrimitiveType>(array: &ArrayRef) -> ScalarBuffer<T::Native> {
    array.as_primitive::<T>().values().clone()
}

fn map<T: ArrowPrimitiveType, U: ArrowNativeType>(
    array: &ArrayRef,
    convert: impl Fn(T::Native) -> U,
) -> ScalarBuffer<U> {
    array.as_primitive::<T>().values().iter().map(|&value| convert(value)).collect()
}

/// Without an early exit, so that it runs on vectors.
fn all<T: Copy>(values: &[T], holds: impl Fn(T) -> bool) -> bool {
    values.iter().fold(true, |all, &value| all & holds(value))
}
