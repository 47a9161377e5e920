//! Converts an array row by row, through the text of each value.
//!
//! So a stored value is taken just where a text file could have it, and for the same reasons is refused. A
//! number must also come out as the same number: nothing is rounded.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Date64Type, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, Float16Type,
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, TimestampMicrosecondType,
    TimestampMillisecondType, TimestampNanosecondType, TimestampSecondType, UInt8Type, UInt16Type,
    UInt32Type, UInt64Type,
};
use arrow_schema::{DataType, TimeUnit};
use corsac_values::{Datetime, Type};

use crate::builder::Builder;
use crate::error::excerpt;
use crate::notation::Notation;
use crate::{Column, Fault, Values};

/// Whether any value of the stored type can be one of the declared type.
pub(super) fn is_possible(stored: &DataType, declared: Type) -> bool {
    match stored {
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View | DataType::Null => true,
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => true,
        DataType::Dictionary(_, values) => is_possible(values, declared),
        DataType::Boolean => declared == Type::Boolean,
        DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => declared == Type::Datetime,
        _ => stored.is_numeric() && declared.is_numeric(),
    }
}

/// The values of an array without nulls, or the first row that has none.
pub(super) fn rows(array: &ArrayRef, column: &Column, notation: Notation) -> Result<Values, (usize, Fault)> {
    let (mut builder, range) = (Builder::new(column.ty), column.integers());
    let stored = array.data_type();
    let must_survive = column.ty == Type::Float && stored.is_numeric() && !stored.is_floating();
    for row in 0..array.len() {
        let pushed = match string(array, row) {
            Some(text) => builder.push_text(text, &range, notation),
            None => spell(array, row, column.ty).and_then(|text| match must_survive && !is_a_float(&text) {
                true => Err(Fault::NoExactFloat(excerpt(text.as_bytes()))),
                false => builder.push_text(text.as_bytes(), &range, notation),
            }),
        };
        pushed.map_err(|fault| (row, fault))?;
    }
    Ok(builder.finish())
}

/// Whether the nearest float has the same digits, either exactly or in its shortest form.
fn is_a_float(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(|float| {
        float.to_string() == text || (float.fract() == 0.0 && format!("{float:.0}") == text)
    })
}

/// A row's bytes, if the array holds strings.
pub(super) fn string(array: &ArrayRef, row: usize) -> Option<&[u8]> {
    match array.data_type() {
        DataType::Utf8 => Some(array.as_string::<i32>().value(row).as_bytes()),
        DataType::LargeUtf8 => Some(array.as_string::<i64>().value(row).as_bytes()),
        DataType::Utf8View => Some(array.as_string_view().value(row).as_bytes()),
        DataType::Binary => Some(array.as_binary::<i32>().value(row)),
        DataType::LargeBinary => Some(array.as_binary::<i64>().value(row)),
        DataType::BinaryView => Some(array.as_binary_view().value(row)),
        DataType::Dictionary(..) => {
            let array = array.as_dictionary_opt::<Int32Type>()?;
            string(array.values(), array.key(row)?)
        }
        _ => None,
    }
}

/// A number in plain digits without trailing zeros, or a time in ISO form.
fn spell(array: &ArrayRef, row: usize, declared: Type) -> Result<String, Fault> {
    macro_rules! value {
        ($stored:ty) => {
            array.as_primitive::<$stored>().value(row)
        };
    }
    Ok(match *array.data_type() {
        DataType::Int8 => value!(Int8Type).to_string(),
        DataType::Int16 => value!(Int16Type).to_string(),
        DataType::Int32 => value!(Int32Type).to_string(),
        DataType::Int64 => value!(Int64Type).to_string(),
        DataType::UInt8 => value!(UInt8Type).to_string(),
        DataType::UInt16 => value!(UInt16Type).to_string(),
        DataType::UInt32 => value!(UInt32Type).to_string(),
        DataType::UInt64 => value!(UInt64Type).to_string(),
        // A float's shortest form is the decimal that was meant.
        DataType::Float32 if declared == Type::Decimal => value!(Float32Type).to_string(),
        DataType::Float16 => spell_float(value!(Float16Type).into(), declared),
        DataType::Float32 => spell_float(value!(Float32Type).into(), declared),
        DataType::Float64 => spell_float(value!(Float64Type), declared),
        DataType::Decimal32(..) => trim(array.as_primitive::<Decimal32Type>().value_as_string(row)),
        DataType::Decimal64(..) => trim(array.as_primitive::<Decimal64Type>().value_as_string(row)),
        DataType::Decimal128(..) => trim(array.as_primitive::<Decimal128Type>().value_as_string(row)),
        DataType::Decimal256(..) => trim(array.as_primitive::<Decimal256Type>().value_as_string(row)),
        DataType::Date32 => spell_time(value!(Date32Type).into(), 86_400_000_000_000, "days")?,
        DataType::Date64 => spell_time(value!(Date64Type), 1_000_000, "milliseconds")?,
        DataType::Timestamp(unit, _) => match unit {
            TimeUnit::Second => spell_time(value!(TimestampSecondType), 1_000_000_000, "seconds")?,
            TimeUnit::Millisecond => spell_time(value!(TimestampMillisecondType), 1_000_000, "milliseconds")?,
            TimeUnit::Microsecond => spell_time(value!(TimestampMicrosecondType), 1000, "microseconds")?,
            TimeUnit::Nanosecond => spell_time(value!(TimestampNanosecondType), 1, "nanoseconds")?,
        },
        ref stored => return Err(Fault::StoredType { stored: stored.to_string(), declared }),
    })
}

/// The shortest form of a large whole float is not the integer that it equals.
fn spell_float(value: f64, declared: Type) -> String {
    if declared == Type::Int && value.fract() == 0.0 { format!("{value:.0}") } else { value.to_string() }
}

fn trim(decimal: String) -> String {
    if decimal.contains('.') {
        decimal.trim_end_matches('0').trim_end_matches('.').to_owned()
    } else {
        decimal
    }
}

/// `count` units, each of so many nanoseconds.
fn spell_time(count: i64, nanoseconds: i128, unit: &'static str) -> Result<String, Fault> {
    let total = i128::from(count) * nanoseconds;
    let time = i64::try_from(total / 1000).ok().filter(|_| total % 1000 == 0).and_then(Datetime::new);
    time.map(|time| time.to_string()).ok_or(Fault::NoDatetime { count, unit })
}
