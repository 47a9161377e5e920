//! Fixed-point arithmetic.

use std::fmt;

use ethnum::U256;

use crate::{ArithOp, Decimal, Float, Rounding};

/// The count that stands for 1.
const SCALE: u128 = 10u128.pow(Decimal::PLACES);

/// The first magnitude that is too large.
const LIMIT: u128 = SCALE * SCALE;

impl Decimal {
    /// The digits on each side of the point.
    pub const PLACES: u32 = 18;

    /// The number 1.
    pub const ONE: Self = Self(SCALE as i128);

    /// From a count of 10^-18, if it is in range.
    #[inline]
    pub fn new(count: i128) -> Option<Self> {
        (count.unsigned_abs() < LIMIT).then_some(Self(count))
    }

    #[inline]
    fn signed(negative: bool, magnitude: u128) -> Option<Self> {
        let count = i128::try_from(magnitude).ok()?;
        Self::new(if negative { -count } else { count })
    }

    /// The same number, if it has at most 18 digits.
    #[inline]
    pub fn from_int(value: i64) -> Option<Self> {
        Self::new(i128::from(value) * Self::ONE.0)
    }

    /// What the float's shortest form spells, rounded half away from zero.
    pub fn from_float(value: Float) -> Option<Self> {
        Self::read(&value.to_string()).map(|(rounded, _)| rounded)
    }

    /// Reads digits with an optional sign, point and exponent, if the number fits exactly.
    pub fn parse(text: &str) -> Option<Self> {
        Self::read(text).and_then(|(value, exact)| exact.then_some(value))
    }

    /// The nearest decimal, and whether it is exact.
    fn read(text: &str) -> Option<(Self, bool)> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
            None => (unsigned, 0),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        // How many more digits belong to the count. Those after them are rounded off.
        let mut wanted = whole.len() as i64 + i64::from(exponent) + i64::from(Self::PLACES);
        let (mut count, mut exact) = (0u128, true);
        for byte in whole.bytes().chain(fraction.bytes()) {
            let digit = char::from(byte).to_digit(10)?;
            if wanted > 0 {
                count = Some(count * 10 + u128::from(digit)).filter(|&count| count < LIMIT)?;
            } else {
                count += u128::from(wanted == 0 && digit >= 5);
                exact &= digit == 0;
            }
            wanted -= 1;
        }
        if wanted > 0 && count != 0 {
            count = count.checked_mul(10u128.checked_pow(wanted.try_into().ok()?)?)?;
        }
        Some((Self::signed(text.starts_with('-'), count)?, exact))
    }

    /// Rounds half away from zero. Overflow and division by zero have no value.
    #[inline]
    pub fn apply(self, op: ArithOp, other: Self) -> Option<Self> {
        let negative = (self.0 < 0) != (other.0 < 0);
        let (left, right) = (self.0.unsigned_abs(), other.0.unsigned_abs());
        match op {
            ArithOp::Add => Self::new(self.0.checked_add(other.0)?),
            ArithOp::Subtract => Self::new(self.0.checked_sub(other.0)?),
            ArithOp::Multiply => Self::signed(negative, multiply_divide(left, right, SCALE)?),
            ArithOp::Divide => Self::signed(negative, multiply_divide(left, SCALE, right)?),
            ArithOp::Remainder => Self::new(self.0.checked_rem(other.0)?),
        }
    }

    /// A whole number, if that fits.
    #[inline]
    pub fn round(self, rounding: Rounding) -> Option<Self> {
        let (negative, magnitude) = (self.0 < 0, self.0.unsigned_abs());
        let fraction = magnitude % SCALE;
        let away = match rounding {
            Rounding::Floor => negative && fraction != 0,
            Rounding::Ceiling => !negative && fraction != 0,
            Rounding::Nearest => fraction >= SCALE / 2,
        };
        Self::signed(negative, magnitude - fraction + if away { SCALE } else { 0 })
    }

    /// Truncates toward zero.
    #[inline]
    pub fn to_int(self) -> i64 {
        (self.0 / Self::ONE.0) as i64
    }

    /// The nearest float, or the even one of two.
    #[inline]
    pub fn to_float(self) -> Float {
        const FIVES: u128 = 5u128.pow(Decimal::PLACES);
        if self.0 == 0 {
            return Float(0);
        }
        // The quotient has over 80 bits, so its last can stand for the remainder when the cast rounds.
        let shift = self.0.unsigned_abs().leading_zeros();
        let dividend = self.0.unsigned_abs() << shift;
        let quotient = dividend / FIVES;
        let rounded = (quotient | u128::from(quotient * FIVES != dividend)) as f64;
        let power_of_two = f64::from_bits(u64::from(1023 - shift - Self::PLACES) << 52);
        let magnitude = rounded * power_of_two;
        Float::from_number(if self.0 < 0 { -magnitude } else { magnitude })
    }

    /// Bytes that sort as the numbers do.
    #[inline]
    pub fn to_bytes(self) -> [u8; 16] {
        (self.0 ^ i128::MIN).to_be_bytes()
    }

    /// The inverse of [`Self::to_bytes`].
    #[inline]
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(i128::from_be_bytes(bytes) ^ i128::MIN)
    }

    /// The largest power of ten, up to 10^18, that divides its count.
    pub fn unit(self) -> i64 {
        10i64.pow(Self::PLACES - self.fraction().1)
    }

    /// The digits after the point without trailing zeros, and how many places they fill.
    fn fraction(self) -> (u64, u32) {
        let (mut digits, mut places) = ((self.0.unsigned_abs() % SCALE) as u64, Self::PLACES);
        for step in [16, 8, 4, 2, 1] {
            if places >= step && digits.is_multiple_of(10u64.pow(step)) {
                digits /= 10u64.pow(step);
                places -= step;
            }
        }
        (digits, places)
    }
}

/// `a * b / divisor`, rounded half up.
#[inline]
fn multiply_divide(a: u128, b: u128, divisor: u128) -> Option<u128> {
    let half = divisor / 2;
    match a.checked_mul(b).and_then(|product| product.checked_add(half)) {
        Some(dividend) => dividend.checked_div(divisor),
        None => {
            let dividend = U256::new(a) * U256::new(b) + half;
            dividend.checked_div(U256::new(divisor))?.try_into().ok()
        }
    }
}

/// Without trailing zeros, and without a point if it is whole.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        write!(f, "{sign}{}", self.0.unsigned_abs() / SCALE)?;
        match self.fraction() {
            (_, 0) => Ok(()),
            (digits, places) => write!(f, ".{digits:0width$}", width = places as usize),
        }
    }
}
