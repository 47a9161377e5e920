//! Rows anywhere in a file that are legal, but that its author may have meant otherwise.

use corsac_values::Type;
use memchr::memchr2;

use super::decode::BYTE_ORDER_MARK;
use super::doubt::Doubt;
use super::record::Records;
use super::shape::Shape;
use crate::source::Request;
use crate::{Format, Quoting};

/// The first row of each kind in some stretch of a file.
#[derive(Default)]
pub(super) struct Quirks {
    pub separators_only: Option<Doubt>,
    marked: Option<Doubt>,
    quoted: Option<Doubt>,
    /// It counts only if there is a raw backslash too, since whatever writes escapes doubles those.
    escaped: Option<Doubt>,
    has_raw_backslash: bool,
}

impl Quirks {
    /// Only a string can hide one.
    pub(super) fn are_possible(request: Request, shape: &Shape) -> bool {
        shape.json.is_none() && request.columns.iter().any(|column| column.ty == Type::String)
    }

    #[inline]
    pub(super) fn notice(&mut self, request: Request, shape: &Shape, records: &Records) {
        let line = records.line();
        let doubt = |advice| Doubt::at(records.line_number(), line, "a row", advice);
        if line.starts_with(BYTE_ORDER_MARK) {
            self.marked.get_or_insert_with(|| {
                doubt("its byte-order mark is part of the value, so delete any that joined files left")
            });
        }
        let has_guessed_escapes =
            shape.syntax.quoting == Quoting::Escapes && request.dialect.quoting.is_none();
        if !has_guessed_escapes || memchr2(b'"', b'\\', line).is_none() {
            return;
        }
        if self.quoted.is_none()
            && request.dialect.format != Some(Format::Facts)
            && records.cells().any(is_quoted)
        {
            self.quoted = Some(doubt("its quotes are part of the values, unless you pass --quoting quotes"));
        }
        for (before, escaped) in escapes(line) {
            let is_escape = b"tnr\\".contains(&escaped);
            let is_after_drive =
                matches!(before, [b'A'..=b'Z', b':'] | [.., b'\t' | b' ', b'A'..=b'Z', b':']);
            self.has_raw_backslash |= !is_escape || is_after_drive && escaped != b'\\';
            if is_escape && self.escaped.is_none() {
                self.escaped =
                    Some(doubt("its \\t, \\n, \\r and \\\\ are escapes, unless you pass --quoting none"));
            }
        }
    }

    /// Adds those of a later stretch, which starts after so many lines.
    pub(super) fn append(&mut self, later: Self, lines: u64) {
        let keep = |first: &mut Option<Doubt>, later: Option<Doubt>| {
            *first = first.take().or(later.map(|doubt| Doubt { line: lines + doubt.line, ..doubt }));
        };
        keep(&mut self.separators_only, later.separators_only);
        keep(&mut self.marked, later.marked);
        keep(&mut self.quoted, later.quoted);
        keep(&mut self.escaped, later.escaped);
        self.has_raw_backslash |= later.has_raw_backslash;
    }

    pub(super) fn doubts(self) -> impl Iterator<Item = Doubt> {
        let escaped = self.escaped.filter(|_| self.has_raw_backslash);
        [self.separators_only, self.marked, self.quoted, escaped].into_iter().flatten()
    }
}

/// Whether a cell is in quotes, or opens one that a later line may close.
fn is_quoted(cell: &[u8]) -> bool {
    let quotes = cell.iter().filter(|&&byte| byte == b'"').count();
    matches!(cell, [b'"', .., last] if *last == b'"' || quotes % 2 == 1)
}

/// For each backslash that is not itself escaped, the text before it and the byte after it.
fn escapes(text: &[u8]) -> impl Iterator<Item = (&[u8], u8)> {
    let mut bytes = text.iter().enumerate();
    std::iter::from_fn(move || {
        let (at, _) = bytes.find(|(_, byte)| **byte == b'\\')?;
        Some((&text[..at], bytes.next().map_or(b' ', |(_, byte)| *byte)))
    })
}
