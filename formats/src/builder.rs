//! Gathers the values of one column of a batch.

use std::mem::take;
use std::ops::RangeInclusive;

use arrow_array::{Decimal128Array, LargeStringArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType};
use corsac_values::{Decimal, Type, Value};

use crate::notation::Notation;
use crate::{Fault, Values, cell};

/// The values so far.
pub(crate) enum Builder {
    Int(Vec<i64>),
    Decimal(Decimals),
    Float(Vec<f64>),
    Boolean(Vec<bool>),
    Datetime(Vec<i64>),
    /// UTF-8 strings end to end, and 0 followed by where each ends.
    String {
        bytes: Vec<u8>,
        offsets: Vec<i64>,
    },
}

impl Builder {
    pub(crate) fn new(ty: Type) -> Self {
        match ty {
            Type::Int | Type::Entity => Self::Int(Vec::new()),
            Type::Decimal => Self::Decimal(Decimals::default()),
            Type::Float => Self::Float(Vec::new()),
            Type::Boolean => Self::Boolean(Vec::new()),
            Type::Datetime => Self::Datetime(Vec::new()),
            Type::String => Self::String { bytes: Vec::new(), offsets: vec![0] },
        }
    }

    /// Adds a value of the builder's type.
    pub(crate) fn push(&mut self, value: &Value) {
        match (self, value) {
            (Self::Int(values), Value::Int(value) | Value::Entity(value)) => values.push(*value),
            (Self::Decimal(values), Value::Decimal(value)) => values.push(*value),
            (Self::Float(values), Value::Float(value)) => values.push(value.get()),
            (Self::Boolean(values), Value::Boolean(value)) => values.push(*value),
            (Self::Datetime(values), Value::Datetime(value)) => values.push(value.0),
            (Self::String { bytes, offsets }, Value::String(value)) => {
                bytes.extend_from_slice(value.as_bytes());
                offsets.push(bytes.len() as i64);
            }
            _ => unreachable!("a column of another type is given the {} {value}", value.ty()),
        }
    }

    /// Adds the value that some text spells. An integer must be within `range`.
    #[inline]
    pub(crate) fn push_text(
        &mut self,
        text: &[u8],
        range: &RangeInclusive<i64>,
        notation: Notation,
    ) -> Result<(), Fault> {
        match self {
            Self::Int(values) => values.push(cell::integer(text, range, notation)?),
            Self::Decimal(values) => match cell::short_decimal(text, notation) {
                Some((digits, places)) => values.push_digits(digits, places),
                None => values.push(cell::decimal(text, notation)?),
            },
            Self::Float(values) => values.push(cell::float(text, notation)?.get()),
            Self::Boolean(values) => values.push(cell::boolean(text)?),
            Self::Datetime(values) => values.push(cell::datetime(text, notation)?.0),
            Self::String { bytes, offsets } => {
                bytes.extend_from_slice(cell::string(text)?);
                offsets.push(bytes.len() as i64);
            }
        }
        Ok(())
    }

    /// Takes the values, leaving the builder empty.
    pub(crate) fn finish(&mut self) -> Values {
        match self {
            Self::Int(values) => Values::Int(take_fitted(values).into()),
            Self::Decimal(values) => decimals(take_fitted(&mut values.counts), take(&mut values.scale)),
            Self::Float(values) => Values::Float(take_fitted(values).into()),
            Self::Boolean(values) => Values::Boolean(take(values).into()),
            Self::Datetime(values) => Values::Datetime(take_fitted(values).into()),
            Self::String { bytes, offsets } => {
                let taken = OffsetBuffer::new(take_fitted(offsets).into());
                offsets.push(0);
                Values::String(LargeStringArray::new(taken, Buffer::from_vec(take_fitted(bytes)), None))
            }
        }
    }
}

fn take_fitted<T>(values: &mut Vec<T>) -> Vec<T> {
    values.shrink_to_fit();
    take(values)
}

/// Counts of 10^-`scale`.
pub(crate) fn decimals(counts: impl Into<Decimal128Array>, scale: u32) -> Values {
    Values::Decimal(counts.into().with_data_type(DataType::Decimal128(DECIMAL128_MAX_PRECISION, scale as i8)))
}

/// Decimals as counts of 10^-`scale`. The scale grows only when a value needs it to.
#[derive(Default)]
pub(crate) struct Decimals {
    counts: Vec<i128>,
    scale: u32,
}

impl Decimals {
    fn push(&mut self, value: Decimal) {
        let unit = value.unit();
        self.push_count(value.0 / i128::from(unit), Decimal::PLACES - unit.ilog10());
    }

    #[inline]
    fn push_digits(&mut self, mut digits: i64, mut places: u32) {
        while places > self.scale && digits % 10 == 0 {
            (digits, places) = (digits / 10, places - 1);
        }
        self.push_count(digits.into(), places);
    }

    #[inline]
    fn push_count(&mut self, count: i128, places: u32) {
        if places > self.scale {
            let factor = 10i128.pow(places - self.scale);
            self.counts.iter_mut().for_each(|count| *count *= factor);
            self.scale = places;
        }
        self.counts.push(count * i128::from(10i64.pow(self.scale - places)));
    }
}
