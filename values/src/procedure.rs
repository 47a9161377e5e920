//! The built-ins that are relations, or that only the host computes.

use crate::Type;

/// A relation from inputs to any number of rows of outputs, none of them twice. All but [`Self::Range`] run
/// on the host, once for each distinct input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Procedure {
    /// `(first, last, step) -> int`, with both ends included. A negative step counts down, and 0 gives nothing.
    Range,
    /// `value -> value`, from the first type to the second: any primitive to or from a string, and a float to
    /// the decimal that its shortest form spells.
    Convert(Type, Type),
    /// `float -> float`.
    Maths(Maths),
    /// `(float, float) -> float`.
    Power,
    /// `string -> string`.
    Upper,
    /// `string -> string`.
    Lower,
    /// `string -> string`.
    Trim,
    /// `(string, old, new) -> string`.
    Replace,
    /// `(string, separator) -> (position, piece)`, empty pieces included.
    Split,
    /// `(string, part) -> from`, for each place where the part occurs.
    Search,
    /// `string -> (from, length, part)`, for every part that is not empty.
    Substrings,
    /// `(string, regular expression) -> ()`, if it matches the whole string.
    Match,
    /// `(string, format, zone) -> datetime`.
    ParseDatetime,
    /// `(datetime, format, zone) -> string`.
    FormatDatetime,
}

/// A function of one float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Maths {
    Exp,
    Log,
    Log10,
    Sin,
    Cos,
    Tan,
    Arcsin,
    Arccos,
    Arctan,
}
