//! The values of literals.

use corsac_values::{Datetime, Decimal, Float};

use super::ast::Constant;
use super::tree::{Node, Rule};
use crate::diagnostics::{Fault, Feature, Mistake};
use crate::{Type, Value};

/// Only a number can be `negative`.
pub fn constant(node: &Node, negative: bool) -> Result<Constant, Fault> {
    let value = match node.rule() {
        Rule::integer => Value::Int(integer(node, negative)?),
        Rule::strings => Value::String(string(node)?.into()),
        Rule::datetime => Value::Datetime(
            datetime(node.text().trim_matches('#').trim())
                .ok_or_else(|| Mistake::MalformedDatetime.at(node.span()))?,
        ),
        _ => return fraction(node, negative),
    };
    Ok(Constant { value, float: None })
}

/// Hexadecimal and binary literals are bit patterns, so they may set the sign bit.
fn integer(node: &Node, negative: bool) -> Result<i64, Fault> {
    let pattern = |digits, radix| {
        let value = u64::from_str_radix(digits, radix).ok()?.cast_signed();
        Some(if negative { value.wrapping_neg() } else { value })
    };
    let value = match node.text().split_at_checked(2) {
        Some(("0x", digits)) => pattern(digits, 16),
        Some(("0b", digits)) => pattern(digits, 2),
        _ => node.text().parse().ok().and_then(|magnitude| match negative {
            true => 0_i64.checked_sub_unsigned(magnitude),
            false => i64::try_from(magnitude).ok(),
        }),
    };
    value.ok_or_else(|| Mistake::DoesNotFit(Type::Int).at(node.span()))
}

/// A token that starts with a digit and is not an int. It is a decimal, unless it has `f` or an exponent, or is
/// too large for one.
fn fraction(node: &Node, negative: bool) -> Result<Constant, Fault> {
    let digits = node.text().strip_suffix(['d', 'f', 'q']).unwrap_or(node.text());
    let suffix = &node.text()[digits.len()..];
    if digits.parse::<f64>().is_err() {
        return Err(Mistake::MalformedNumber.at(node.span()));
    }
    let signed = format!("{}{digits}", if negative { "-" } else { "" });
    let float = Float::parse(&signed);
    let as_decimal = || rounded_decimal(&signed).map(Value::Decimal);
    let value = match suffix {
        "q" => return Err(Mistake::Unsupported(Feature::Int128).at(node.span())),
        "d" => as_decimal(),
        _ if suffix == "f" || digits.contains(['e', 'E']) => float.map(Value::Float),
        _ => as_decimal().or(float.map(Value::Float)),
    };
    let ty = if suffix == "d" { Type::Decimal } else { Type::Float };
    Ok(Constant { value: value.ok_or_else(|| Mistake::DoesNotFit(ty).at(node.span()))?, float })
}

/// Rounds any places beyond a decimal's half away from zero.
fn rounded_decimal(text: &str) -> Option<Decimal> {
    Decimal::parse(text).or_else(|| {
        let point = text.find('.').filter(|_| !text.contains(['e', 'E']))?;
        let (kept, dropped) = text.split_at_checked(point + 1 + usize::try_from(Decimal::PLACES).ok()?)?;
        let away = i128::from(dropped >= "5") * if text.starts_with('-') { -1 } else { 1 };
        Decimal::new(Decimal::parse(kept)?.0 + away)
    })
}

/// `12/01/1998`, month first, or the ISO form. A time may follow either.
fn datetime(text: &str) -> Option<Datetime> {
    let (date, time) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let time = time.replace("GMT", "UTC");
    match date.split('/').collect::<Vec<_>>()[..] {
        [month, day, year] => Datetime::parse(&format!("{year}-{month:0>2}-{day:0>2}{time}")),
        _ => Datetime::parse(text),
    }
}

/// Joins neighbouring strings and resolves their escapes.
fn string(node: &Node) -> Result<String, Fault> {
    let mut value = String::new();
    for piece in node.children() {
        let quotes = if piece.rule() == Rule::long_string { 3 } else { 1 };
        let end = piece.text().len() - quotes;
        let mut rest = &piece.text()[quotes..end];
        while let Some(c) = rest.chars().next() {
            let (c, length) = match c {
                '\\' => escape(rest).ok_or_else(|| {
                    let start = end - rest.len();
                    Mistake::UnknownEscape.at(piece.span().part(start, start + rest.ceil_char_boundary(2)))
                })?,
                // A program means the same whichever line ending it is saved with.
                '\r' if rest.starts_with("\r\n") => ('\n', 2),
                c => (c, c.len_utf8()),
            };
            value.push(c);
            rest = &rest[length..];
        }
    }
    Ok(value)
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let c = match text.chars().nth(1)? {
        't' => '\t',
        'n' => '\n',
        'r' => '\r',
        'b' => '\u{8}',
        'f' => '\u{C}',
        c @ ('"' | '\'' | '\\') => c,
        'u' => {
            // A character beyond U+FFFF is written as a surrogate pair.
            const LENGTH: usize = r"\uXXXX".len();
            let units = [0, LENGTH].into_iter().map_while(|start| {
                let digits = text.get(start..start + LENGTH)?.strip_prefix(r"\u")?;
                u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
            });
            let c = char::decode_utf16(units).next()?.ok()?;
            return Some((c, c.len_utf16() * LENGTH));
        }
        _ => return None,
    };
    Some((c, 2))
}
