//! Floats without NaN or -0.

use std::fmt;

use crate::{ArithOp, Float, Rounding};

impl Float {
    /// Any number but a NaN.
    #[inline]
    pub fn new(value: f64) -> Option<Self> {
        (!value.is_nan()).then(|| Self::from_number(value))
    }

    /// For a value that cannot be a NaN.
    #[inline]
    pub(crate) fn from_number(value: f64) -> Self {
        let magnitude = value.abs().to_bits().cast_signed();
        Self(if value < 0.0 { -magnitude } else { magnitude })
    }

    /// The number.
    #[inline]
    pub fn get(self) -> f64 {
        f64::from_bits(self.0.unsigned_abs() | (self.0 & i64::MIN).cast_unsigned())
    }

    /// The nearest float. An infinity must be spelt out: digits that overflow are refused.
    pub fn parse(text: &str) -> Option<Self> {
        let value: f64 = text.parse().ok()?;
        let overflowed = value.is_infinite() && text.bytes().any(|byte| byte.is_ascii_digit());
        Self::new(value).filter(|_| !overflowed)
    }

    /// Division by zero and a NaN have no value.
    #[inline]
    pub fn apply(self, op: ArithOp, other: Self) -> Option<Self> {
        let (left, right) = (self.get(), other.get());
        Self::new(match op {
            ArithOp::Add => left + right,
            ArithOp::Subtract => left - right,
            ArithOp::Multiply => left * right,
            ArithOp::Divide if right == 0.0 => return None,
            ArithOp::Divide => left / right,
            ArithOp::Remainder => left % right,
        })
    }

    /// A whole number, or the same infinity.
    #[inline]
    pub fn round(self, rounding: Rounding) -> Self {
        Self::from_number(match rounding {
            Rounding::Floor => self.get().floor(),
            Rounding::Ceiling => self.get().ceil(),
            Rounding::Nearest => self.get().round(),
        })
    }

    /// A negative number has none.
    #[inline]
    pub fn sqrt(self) -> Option<Self> {
        Self::new(self.get().sqrt())
    }

    /// Truncates toward zero, if the result fits.
    #[inline]
    pub fn to_int(self) -> Option<i64> {
        const LOWEST: f64 = i64::MIN as f64;
        let value = self.get();
        (LOWEST..-LOWEST).contains(&value).then_some(value as i64)
    }
}

/// The shortest form that reads back exactly, with a point or an exponent.
impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.get())
    }
}
