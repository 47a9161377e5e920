//! The oracle's types and values.

use std::cmp::Ordering;
use std::sync::Arc;

/// The numeric types come first, each before those that it widens to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Int,
    Decimal,
    Float,
    Boolean,
    Datetime,
    String,
    /// The entity type that the predicate at this position declares.
    Entity(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Int(i64),
    /// In units of 1 / [`ONE`], and below [`DECIMAL_LIMIT`] in magnitude.
    Decimal(i128),
    Float(Float),
    Boolean(bool),
    /// Microseconds since 1970 began.
    Datetime(i64),
    String(Arc<str>),
    /// The constructor and the keys that made it.
    Entity(Arc<(String, Row)>),
}

pub type Row = Vec<Value>;

pub const ONE: i128 = 10_i128.pow(18);
pub const DECIMAL_LIMIT: i128 = ONE * ONE;

/// Never a NaN or -0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Float(f64);

impl Type {
    pub const NUMERIC: [Self; 3] = [Self::Int, Self::Decimal, Self::Float];
    pub const PRIMITIVE: [Self; 6] =
        [Self::Int, Self::Decimal, Self::Float, Self::Boolean, Self::Datetime, Self::String];

    pub fn is_numeric(self) -> bool {
        self <= Self::Float
    }

    pub fn is_entity(self) -> bool {
        matches!(self, Self::Entity(_))
    }
}

impl Value {
    /// The decimal `mantissa / 10^scale`.
    pub fn decimal(mantissa: impl Into<i128>, scale: u32) -> Self {
        Self::Decimal(mantissa.into() * 10_i128.pow(18 - scale))
    }

    pub fn float(float: f64) -> Self {
        assert!(!float.is_nan(), "a NaN is no value");
        Self::Float(Float(if float == 0.0 { 0.0 } else { float }))
    }

    pub fn string(text: impl AsRef<str>) -> Self {
        Self::String(text.as_ref().into())
    }

    /// The type of a value that is no entity.
    pub fn ty(&self) -> Type {
        match self {
            Self::Int(_) => Type::Int,
            Self::Decimal(_) => Type::Decimal,
            Self::Float(_) => Type::Float,
            Self::Boolean(_) => Type::Boolean,
            Self::Datetime(_) => Type::Datetime,
            Self::String(_) => Type::String,
            Self::Entity(_) => panic!("an entity does not know its type"),
        }
    }

    pub fn is_entity(&self) -> bool {
        matches!(self, Self::Entity(_))
    }
}

impl Float {
    pub fn get(self) -> f64 {
        self.0
    }
}

impl Eq for Float {}

impl Ord for Float {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Float {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
