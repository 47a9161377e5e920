//! How the values in a line are told apart.

use crate::Quoting;

/// What separates values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    /// A byte between each two.
    Between(u8),
    /// The same, but one at the end of a line starts no value.
    After(u8),
    /// Any run of spaces and tabs, which may also start or end a line.
    Spaces,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Syntax {
    pub separator: Separator,
    pub quoting: Quoting,
}

impl Separator {
    pub(super) const TAB: Self = Self::Between(b'\t');
    pub(super) const SEMICOLON: Self = Self::Between(b';');

    /// The two bytes that it may consist of, which are often the same.
    #[inline]
    pub(super) fn bytes(self) -> [u8; 2] {
        match self {
            Self::Between(byte) | Self::After(byte) => [byte; 2],
            Self::Spaces => *b" \t",
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self.bytes()[0] {
            b'\t' => "tabs",
            b',' => "commas",
            b';' => "semicolons",
            b'|' => "bars",
            b' ' => "spaces",
            _ => "the delimiter",
        }
    }
}

impl Syntax {
    /// Each line is one value. No text has the separator.
    pub(super) const LINES: Self = Self { separator: Separator::Between(0), quoting: Quoting::None };
}
