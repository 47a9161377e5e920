//! The types, and a value of any of them.

use std::fmt;
use std::sync::Arc;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    /// A 64-bit two's complement integer.
    Int,
    /// See [`Decimal`].
    Decimal,
    /// See [`Float`].
    Float,
    /// False comes before true.
    Boolean,
    /// See [`Datetime`].
    Datetime,
    /// UTF-8 text, ordered by bytes, and measured and cut in code points.
    String,
    /// What a constructor makes. Entities have no order.
    Entity,
}

/// A value. Those of one type are ordered as they are in rules.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each variant is described by its type")]
pub enum Value {
    Int(i64),
    Decimal(Decimal),
    Float(Float),
    Boolean(bool),
    Datetime(Datetime),
    String(Arc<str>),
    /// Its code, which means nothing outside one evaluation.
    Entity(i64),
}

/// Fixed point, with 18 digits on each side: a count of 10^-18 whose magnitude is below 10^36.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Decimal(pub i128);

/// An IEEE 754 double that is not a NaN, as an integer with the same order: the bits of its magnitude,
/// negated if it is negative. So -0 is 0, and `i64::MIN` is no float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Float(pub i64);

/// Microseconds since 1970 began in UTC, within the years 1 to 9999.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Datetime(pub i64);

impl Type {
    /// Whether it is int, decimal or float.
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Int | Self::Decimal | Self::Float)
    }
}

impl Value {
    /// Reads what [`fmt::Display`] writes, and the other usual spellings. No text spells an entity.
    pub fn parse(ty: Type, text: &str) -> Option<Self> {
        match ty {
            Type::Int => text.parse().ok().map(Self::Int),
            Type::Decimal => Decimal::parse(text).map(Self::Decimal),
            Type::Float => Float::parse(text).map(Self::Float),
            Type::Boolean if text.eq_ignore_ascii_case("true") => Some(Self::Boolean(true)),
            Type::Boolean if text.eq_ignore_ascii_case("false") => Some(Self::Boolean(false)),
            Type::Datetime => Datetime::parse(text).map(Self::Datetime),
            Type::String => Some(Self::String(text.into())),
            Type::Boolean | Type::Entity => None,
        }
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        match self {
            Self::Int(_) => Type::Int,
            Self::Decimal(_) => Type::Decimal,
            Self::Float(_) => Type::Float,
            Self::Boolean(_) => Type::Boolean,
            Self::Datetime(_) => Type::Datetime,
            Self::String(_) => Type::String,
            Self::Entity(_) => Type::Entity,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Decimal(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Boolean(value) => value.fmt(f),
            Self::Datetime(value) => value.fmt(f),
            Self::String(value) => value.fmt(f),
            Self::Entity(code) => write!(f, "#{code}"),
        }
    }
}
