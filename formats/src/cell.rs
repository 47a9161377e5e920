//! The value that a cell of text spells. Spaces may surround it.

use std::num::IntErrorKind;
use std::ops::RangeInclusive;

use corsac_values::{Datetime, Decimal, Float, Type};

use crate::Fault;
use crate::error::excerpt;

/// No number of this many digits overflows an integer or a decimal.
const SHORT: usize = 18;

/// Appends digits to a number.
#[inline]
fn append(number: i64, digits: &[u8]) -> Option<i64> {
    digits.iter().try_fold(number, |number, byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| number * 10 + i64::from(digit))
    })
}

#[inline]
fn split_sign(cell: &[u8]) -> (i64, &[u8]) {
    cell.strip_prefix(b"-").map_or((1, cell), |digits| (-1, digits))
}

/// Decimal digits with an optional sign.
#[inline]
pub(crate) fn integer(cell: &[u8], range: &RangeInclusive<i64>) -> Result<i64, Fault> {
    let (sign, digits) = split_sign(cell);
    if (1..=SHORT).contains(&digits.len())
        && let Some(magnitude) = append(0, digits)
        && range.contains(&(sign * magnitude))
    {
        return Ok(sign * magnitude);
    }
    unusual_integer(cell, range)
}

#[cold]
fn unusual_integer(cell: &[u8], range: &RangeInclusive<i64>) -> Result<i64, Fault> {
    match String::from_utf8_lossy(cell.trim_ascii()).parse::<i64>().map_err(|error| *error.kind()) {
        Ok(value) if range.contains(&value) => Ok(value),
        Ok(_) | Err(IntErrorKind::PosOverflow | IntErrorKind::NegOverflow) => {
            Err(Fault::OutOfRange { value: excerpt(cell), range: range.clone() })
        }
        Err(_) => Err(misspelt(cell, Type::Int)),
    }
}

/// The digits of a short, plain decimal, and how many of them follow the point. Any other cell, right or
/// wrong, is left to [`decimal`].
#[inline]
pub(crate) fn short_decimal(cell: &[u8]) -> Option<(i64, u32)> {
    let (sign, text) = split_sign(cell);
    if text.len() > SHORT {
        return None;
    }
    let (mut number, mut whole) = (0, 0);
    while let Some(digit @ b'0'..=b'9') = text.get(whole) {
        (number, whole) = (number * 10 + i64::from(digit - b'0'), whole + 1);
    }
    match &text[whole..] {
        _ if whole == 0 => None,
        [] => Some((sign * number, 0)),
        [b'.', fraction @ ..] => Some((sign * append(number, fraction)?, fraction.len() as u32)),
        _ => None,
    }
}

pub(crate) fn decimal(cell: &[u8]) -> Result<Decimal, Fault> {
    trimmed(cell).and_then(Decimal::parse).ok_or_else(|| misspelt(cell, Type::Decimal))
}

pub(crate) fn float(cell: &[u8]) -> Result<Float, Fault> {
    trimmed(cell).and_then(Float::parse).ok_or_else(|| misspelt(cell, Type::Float))
}

/// `true` or `false` in any letter case, or `1` or `0`.
pub(crate) fn boolean(cell: &[u8]) -> Result<bool, Fault> {
    match cell.trim_ascii() {
        word if word == b"1" || word.eq_ignore_ascii_case(b"true") => Ok(true),
        word if word == b"0" || word.eq_ignore_ascii_case(b"false") => Ok(false),
        _ => Err(misspelt(cell, Type::Boolean)),
    }
}

#[inline]
pub(crate) fn datetime(cell: &[u8]) -> Result<Datetime, Fault> {
    Datetime::parse_bytes(cell.trim_ascii()).ok_or_else(|| misspelt(cell, Type::Datetime))
}

fn trimmed(cell: &[u8]) -> Option<&str> {
    str::from_utf8(cell.trim_ascii()).ok()
}

#[cold]
fn misspelt(cell: &[u8], ty: Type) -> Fault {
    if cell.trim_ascii().is_empty() { Fault::Empty(ty) } else { Fault::Misspelt { value: excerpt(cell), ty } }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn any_integer(text: &str) -> Option<i64> {
        integer(text.as_bytes(), &(i64::MIN..=i64::MAX)).ok()
    }

    #[test]
    fn integers_cover_all_64_bits_and_no_more() {
        assert_eq!(any_integer("9223372036854775807"), Some(i64::MAX));
        assert_eq!(any_integer("-9223372036854775808"), Some(i64::MIN));
        for text in ["9223372036854775808", "-9223372036854775809", "18446744073709551617", "-", ""] {
            assert_eq!(any_integer(text), None, "{text}");
        }
    }

    proptest! {
        #[test]
        fn integers_are_read_as_the_standard_library_reads_them(text in "[-+ ]?[0-9]{0,22}[x. ]?") {
            prop_assert_eq!(any_integer(&text), text.trim().parse().ok());
        }

        #[test]
        fn a_short_decimal_is_read_as_any_other(text in "[-+]?[0-9]{0,19}\\.?[0-9]{0,4}[x. ]?") {
            if let Some((digits, places)) = short_decimal(text.as_bytes()) {
                let count = i128::from(digits) * 10i128.pow(Decimal::PLACES - places);
                prop_assert_eq!(Decimal::parse(&text), Some(Decimal(count)));
            }
        }
    }
}
