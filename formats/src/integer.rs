//! Integers from text: a forgiving parser for one cell, and a quick one for whole lines.

use std::num::IntErrorKind;
use std::ops::RangeInclusive;

use crate::Fault;
use crate::error::excerpt;

/// Parses decimal digits with an optional sign. Spaces may surround them.
pub(crate) fn parse_cell(cell: &[u8], range: &RangeInclusive<i64>) -> Result<i64, Fault> {
    match String::from_utf8_lossy(cell.trim_ascii()).parse::<i64>().map_err(|error| *error.kind()) {
        Ok(value) if range.contains(&value) => Ok(value),
        Ok(_) | Err(IntErrorKind::PosOverflow | IntErrorKind::NegOverflow) => {
            Err(Fault::OutOfRange { value: excerpt(cell), range: range.clone() })
        }
        Err(IntErrorKind::Empty) => Err(Fault::Empty),
        Err(_) => Err(Fault::NotAnInteger(excerpt(cell))),
    }
}

/// Fills `row` if `bytes` starts with a whole line of just that many bare integers, and returns the
/// line's length. Nearly every line of an edge list is of this kind, and is read here in one pass with
/// no copy. Any other line, right or wrong, is left to [`parse_cell`].
#[inline]
pub(crate) fn parse_line(bytes: &[u8], separator: u8, row: &mut [i64]) -> Option<usize> {
    let mut rest = bytes;
    for (at, value) in row.iter_mut().enumerate() {
        if at > 0 {
            rest = rest.strip_prefix(&[separator])?;
        }
        (*value, rest) = parse_prefix(rest)?;
    }
    match rest {
        [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => Some(bytes.len() - rest.len()),
        _ => None,
    }
}

#[inline]
fn parse_prefix(bytes: &[u8]) -> Option<(i64, &[u8])> {
    /// No number of this many digits overflows a `u64`.
    const MAX_DIGITS: usize = 19;

    let (negative, bytes) = bytes.strip_prefix(b"-").map_or((false, bytes), |digits| (true, digits));
    let (mut magnitude, mut digits) = (0u64, 0);
    while let Some(digit @ b'0'..=b'9') = bytes.get(digits) {
        magnitude = magnitude.wrapping_mul(10).wrapping_add(u64::from(digit.wrapping_sub(b'0')));
        digits += 1;
    }
    if !(1..=MAX_DIGITS).contains(&digits) {
        return None;
    }
    let value = if negative { 0i64.checked_sub_unsigned(magnitude)? } else { magnitude.try_into().ok()? };
    Some((value, &bytes[digits..]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse_one(text: &str) -> Option<i64> {
        let mut row = [0];
        parse_line(format!("{text}\n").as_bytes(), b'\t', &mut row).map(|_| row[0])
    }

    #[test]
    fn the_quick_parser_covers_all_64_bits_and_no_more() {
        assert_eq!(parse_one("9223372036854775807"), Some(i64::MAX));
        assert_eq!(parse_one("-9223372036854775808"), Some(i64::MIN));
        for text in ["9223372036854775808", "-9223372036854775809", "18446744073709551617", "-", ""] {
            assert_eq!(parse_one(text), None, "{text}");
        }
    }

    proptest! {
        #[test]
        fn the_quick_parser_never_contradicts_the_forgiving_one(text in "[-+ ]?[0-9]{0,22}[x. ]?") {
            if let Some(value) = parse_one(&text) {
                prop_assert_eq!(parse_cell(text.as_bytes(), &(i64::MIN..=i64::MAX)).ok(), Some(value));
            }
        }
    }
}
