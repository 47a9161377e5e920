//! The operators and built-ins that the oracle knows, with their signatures.

use itertools::iproduct;

use crate::value::Type;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    /// It also joins strings.
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// A built-in with at most one result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Min(Type),
    Max(Type),
    Abs(Type),
    Floor(Type),
    Ceil(Type),
    Round(Type),
    Sqrt,
    Convert(Type, Type),
    /// A comparison as a boolean.
    Test(Comparator, Type),
    Not,
    And,
    Or,
    Length,
    Substring,
    Upper,
    Lower,
    AddTime(Unit),
    SubtractTime(Unit),
    Offset(Unit),
    Part(Unit),
    CreateDatetime,
}

/// A built-in that stands as an atom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    /// `(first, last, step, int)`
    Range,
    /// `(string, separator, position, piece)`
    Split,
    /// `(string, pattern)`
    Like,
    NotLike,
}

/// A length of time, and but for weeks and milliseconds a field of a datetime.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Year,
    Month,
    Week,
    Day,
    Hour,
    Minute,
    Second,
    Millisecond,
    Microsecond,
}

impl Operator {
    pub const ALL: [Self; 5] = [Self::Add, Self::Subtract, Self::Multiply, Self::Divide, Self::Remainder];
}

impl Comparator {
    pub const ALL: [Self; 6] =
        [Self::Equal, Self::NotEqual, Self::Less, Self::LessOrEqual, Self::Greater, Self::GreaterOrEqual];
}

impl Unit {
    pub const FIELDS: [Self; 7] =
        [Self::Year, Self::Month, Self::Day, Self::Hour, Self::Minute, Self::Second, Self::Microsecond];

    pub fn all() -> impl Iterator<Item = Self> + Clone {
        Self::FIELDS.into_iter().chain([Self::Week, Self::Millisecond])
    }
}

impl Relation {
    pub const ALL: [Self; 4] = [Self::Range, Self::Split, Self::Like, Self::NotLike];

    /// How many leading arguments must be bound.
    pub fn inputs(self) -> usize {
        if self == Self::Range { 3 } else { 2 }
    }
}

impl Function {
    pub fn all() -> Vec<Self> {
        use Type::*;
        let mut all = vec![Self::Sqrt, Self::Not, Self::And, Self::Or, Self::CreateDatetime];
        all.extend([Self::Length, Self::Substring, Self::Upper, Self::Lower]);
        let ordered = [Int, Decimal, Float, Datetime, String];
        all.extend(ordered.into_iter().flat_map(|ty| [Self::Min(ty), Self::Max(ty)]));
        all.extend(iproduct!(Comparator::ALL, ordered).map(|(comparator, ty)| Self::Test(comparator, ty)));
        all.extend(Type::NUMERIC.map(Self::Abs));
        all.extend(
            [Decimal, Float].into_iter().flat_map(|ty| [Self::Floor(ty), Self::Ceil(ty), Self::Round(ty)]),
        );
        let numeric = [(Int, Decimal), (Int, Float), (Decimal, Float), (Decimal, Int), (Float, Int)];
        let textual = [Int, Decimal, Boolean].into_iter().flat_map(|ty| [(ty, String), (String, ty)]);
        all.extend(numeric.into_iter().chain(textual).map(|(from, to)| Self::Convert(from, to)));
        all.extend(
            Unit::all().flat_map(|unit| [Self::AddTime(unit), Self::SubtractTime(unit), Self::Offset(unit)]),
        );
        all.extend(Unit::FIELDS.map(Self::Part));
        all
    }

    /// The types of the arguments, less any unit, and of the result.
    pub fn signature(self) -> (Vec<Type>, Type) {
        use Type::*;
        match self {
            Self::Min(ty) | Self::Max(ty) => (vec![ty, ty], ty),
            Self::Abs(ty) | Self::Floor(ty) | Self::Ceil(ty) | Self::Round(ty) => (vec![ty], ty),
            Self::Sqrt => (vec![Float], Float),
            Self::Convert(from, to) => (vec![from], to),
            Self::Test(_, ty) => (vec![ty, ty], Boolean),
            Self::Not => (vec![Boolean], Boolean),
            Self::And | Self::Or => (vec![Boolean, Boolean], Boolean),
            Self::Length => (vec![String], Int),
            Self::Substring => (vec![String, Int, Int], String),
            Self::Upper | Self::Lower => (vec![String], String),
            Self::AddTime(_) | Self::SubtractTime(_) => (vec![Datetime, Int], Datetime),
            Self::Offset(_) => (vec![Datetime, Datetime], Int),
            Self::Part(_) => (vec![Datetime], Int),
            Self::CreateDatetime => (vec![Int; 6], Datetime),
        }
    }
}
