//! The values of number and string literals.

use super::tree::{Node, Rule};
use crate::diagnostics::{Fault, Feature, Mistake};

/// Hexadecimal and binary literals are bit patterns, so they may set the sign bit.
pub fn integer(node: &Node, negative: bool) -> Result<i64, Fault> {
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
    value.ok_or_else(|| Mistake::IntegerOverflow.at(node.span()))
}

/// The error for a token that starts with a digit and is not an int.
pub fn refuse_number(node: &Node) -> Fault {
    let text = node.text();
    let digits = text.strip_suffix(['d', 'f', 'q']).unwrap_or(text);
    let ty = match &text[digits.len()..] {
        _ if digits.parse::<f64>().is_err() => return Mistake::MalformedNumber.at(node.span()),
        "q" => "int128",
        "f" => "float",
        _ if digits.contains(['e', 'E']) => "float",
        _ => "decimal",
    };
    Mistake::Unsupported(Feature::Type(ty)).at(node.span())
}

/// Joins neighbouring strings and resolves their escapes.
pub fn string(node: &Node) -> Result<String, Fault> {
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
