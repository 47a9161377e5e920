//! The values that rows are made of.

use std::fmt;
use std::str::FromStr;

use corsac_values as inner;

use crate::{Error, ErrorKind};

/// One cell of a row. Values of one type are ordered as they are in rules, which for strings is by bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Value {
    /// A value of type `int`.
    Int(i64),
    /// A value of type `decimal`.
    Decimal(Decimal),
    /// A value of type `float`.
    Float(Float),
    /// A value of type `boolean`.
    Boolean(bool),
    /// A value of type `datetime`.
    Datetime(Datetime),
    /// A value of type `string`.
    String(String),
    /// An entity with no reference mode. One that has a reference mode is read and written as that.
    Entity(Entity),
}

/// An exact number with 18 digits on each side of the point.
///
/// ```
/// let price: corsac::Decimal = "19.90".parse()?;
/// assert_eq!(Some(price), corsac::Decimal::new(199, 1));
/// assert_eq!(price.to_string(), "19.9");
/// # Ok::<(), corsac::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Decimal(inner::Decimal);

/// An IEEE 754 double that is neither a NaN nor a negative zero.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Float(inner::Float);

/// A moment in the years 1 to 9999, in UTC, to the microsecond. Its text is in ISO 8601 form.
///
/// ```
/// let noon: corsac::Datetime = "1970-01-01T12:00:00".parse()?;
/// assert_eq!(noon.micros(), 12 * 3600 * 1_000_000);
/// # Ok::<(), corsac::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Datetime(inner::Datetime);

/// What a constructor made. It stands for its entity until the next evaluation or, in a database that takes commits, for
/// as long as a predicate holds that entity. After that it may equal another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Entity(i64);

impl Decimal {
    /// `mantissa` divided by 10 to the power of `scale`, if a decimal holds that exactly.
    pub fn new(mantissa: i128, scale: u32) -> Option<Self> {
        let count = match inner::Decimal::PLACES.checked_sub(scale) {
            Some(missing) => mantissa.checked_mul(10i128.pow(missing))?,
            None if mantissa == 0 => 0,
            None => {
                let excess = 10i128.checked_pow(scale - inner::Decimal::PLACES)?;
                (mantissa % excess == 0).then_some(mantissa / excess)?
            }
        };
        inner::Decimal::new(count).map(Self)
    }
}

impl Float {
    /// `None` for a NaN. A negative zero becomes zero.
    pub fn new(value: f64) -> Option<Self> {
        inner::Float::new(value).map(Self)
    }

    /// The number.
    pub fn get(self) -> f64 {
        self.0.get()
    }
}

impl Datetime {
    /// The moment this many microseconds after 1970 began, if it lies in the years 1 to 9999.
    pub fn from_micros(micros: i64) -> Option<Self> {
        inner::Datetime::new(micros).map(Self)
    }

    /// The microseconds since 1970 began.
    pub fn micros(self) -> i64 {
        self.0.0
    }
}

impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let expected = "a decimal with up to 18 digits on each side of the point";
        inner::Decimal::parse(text).map(Self).ok_or_else(|| unreadable(text, expected))
    }
}

impl FromStr for Datetime {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let expected = "a datetime such as 1998-12-01 or 1998-12-01T08:30:00";
        inner::Datetime::parse(text).map(Self).ok_or_else(|| unreadable(text, expected))
    }
}

fn unreadable(text: &str, expected: &str) -> Error {
    Error::new(ErrorKind::Data, format!("{text:?} is not {expected}"))
}

/// Not `From`s, which would make the inner crate's type a part of the public API.
impl Value {
    pub(crate) fn from_inner(value: inner::Value) -> Self {
        match value {
            inner::Value::Int(value) => Self::Int(value),
            inner::Value::Decimal(value) => Self::Decimal(Decimal(value)),
            inner::Value::Float(value) => Self::Float(Float(value)),
            inner::Value::Boolean(value) => Self::Boolean(value),
            inner::Value::Datetime(value) => Self::Datetime(Datetime(value)),
            inner::Value::String(value) => Self::String(String::from(&*value)),
            inner::Value::Entity(code) => Self::Entity(Entity(code)),
        }
    }

    pub(crate) fn to_inner(&self) -> inner::Value {
        match self {
            Self::Int(value) => inner::Value::Int(*value),
            Self::Decimal(value) => inner::Value::Decimal(value.0),
            Self::Float(value) => inner::Value::Float(value.0),
            Self::Boolean(value) => inner::Value::Boolean(*value),
            Self::Datetime(value) => inner::Value::Datetime(value.0),
            Self::String(value) => inner::Value::String(value.as_str().into()),
            Self::Entity(entity) => inner::Value::Entity(entity.0),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(i64 => Int, i32 => Int, i16 => Int, i8 => Int, u32 => Int, u16 => Int, u8 => Int);
value_from!(Decimal => Decimal, Float => Float, bool => Boolean);
value_from!(Datetime => Datetime, String => String, &str => String, &String => String);

/// Values are shown as in the text formats, but strings have no quotes or escapes.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::String(value) => value.fmt(f),
            other => other.to_inner().fmt(f),
        }
    }
}

macro_rules! shown_as_value {
    ($($ty:ident),*) => {$(
        impl fmt::Display for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&Value::$ty(*self), f)
            }
        }

        impl fmt::Debug for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}

shown_as_value!(Decimal, Float, Datetime, Entity);
