//! The first lines of a file, from which its shape is guessed.

use std::io::Read;

use memchr::{memchr_iter, memrchr};

use super::decode::{Input, Text};
use super::record::{Next, Records, is_blank};
use super::syntax::Syntax;
use crate::source::Request;
use crate::{Dialect, Error, Fault};

/// How many records are looked at, besides blank lines and comments.
pub(crate) const SAMPLE_RECORDS: usize = 100;
const FIRST_BYTES: usize = 1 << 14;
const MOST_BYTES: usize = 1 << 24;
/// Blank lines and comments included.
const MOST_LINES: usize = 100_000;
/// About what a cell takes while a guess is made from it.
const CELL_BYTES: usize = 128;

const SPREADSHEET_ERRORS: [&str; 7] = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

/// Whole lines from the top of a file, after those that the caller said to skip.
pub(super) struct Sample<'a> {
    pub request: Request<'a>,
    bytes: Vec<u8>,
    /// Whether the file goes on after them.
    is_cut: bool,
    pub start: Start,
}

/// Where a line starts.
#[derive(Clone, Copy)]
pub(super) struct Start {
    pub offset: u64,
    pub lines_above: u64,
}

/// A record of a sample.
pub(super) struct Line {
    pub start: Start,
    pub next: Start,
    pub text: Vec<u8>,
    /// A damaged record has none.
    cells: Vec<Vec<u8>>,
}

impl<'a> Sample<'a> {
    pub(super) fn take(request: Request<'a>, text: &Text) -> Result<Self, Error> {
        let failed = |error| Error::reading(request.path, error);
        let mut skipped = Records::new(request, Syntax::LINES, text.at(text.start).map_err(failed)?);
        while skipped.lines_read() < request.dialect.skip_lines.unwrap_or(0) {
            if let Next::End = skipped.advance()? {
                break;
            }
        }
        let start = Start { offset: skipped.next_offset(), lines_above: skipped.lines_read() };

        let (mut reader, mut bytes) = (text.at(start.offset).map_err(failed)?.reader, Vec::new());
        let is_cut = loop {
            let wanted = FIRST_BYTES.max(bytes.len());
            if reader.by_ref().take(wanted as u64).read_to_end(&mut bytes).map_err(failed)? < wanted {
                break false;
            }
            let starts = memchr_iter(b'\n', &bytes).filter_map(|end| bytes.get(end + 1..));
            if bytes.len() >= MOST_BYTES || starts.filter(|rest| counts(rest)).count() > SAMPLE_RECORDS {
                bytes.truncate(memrchr(b'\n', &bytes).map_or(0, |last| last + 1));
                break true;
            }
        };
        Ok(Self { request, bytes, is_cut, start })
    }

    /// What follows one of its lines, in a dialect that the line has shown.
    pub(super) fn after(mut self, line: &Line, dialect: Dialect) -> Self {
        self.bytes.drain(..self.bytes.len().min((line.next.offset - self.start.offset) as usize));
        Self { request: Request { dialect, ..self.request }, start: line.next, ..self }
    }

    /// Its records, if it has this syntax.
    pub(super) fn lines(&self, syntax: Syntax) -> Result<Vec<Line>, Error> {
        let input = Input { reader: Box::new(&self.bytes[..]), offset: self.start.offset };
        let mut records = Records::new(self.request, syntax, input);
        let (mut lines, mut start, mut counted) = (Vec::new(), self.start, 0);
        let mut held = 0;
        while counted < SAMPLE_RECORDS && lines.len() < MOST_LINES {
            match records.advance()? {
                Next::Damaged(fault) if self.is_cut && matches!(*fault, Fault::OpenQuote(..)) => break,
                Next::End => break,
                Next::Record | Next::Damaged(_) => {}
            }
            held += records.cells().len() * CELL_BYTES;
            self.request.allowance.covers(self.request.path, held)?;
            let lines_above = self.start.lines_above + records.lines_read();
            let next = Start { offset: records.next_offset(), lines_above };
            let (text, cells) = (records.line().to_vec(), records.cells().map(<[u8]>::to_vec).collect());
            // Once there is a record, the rest may all be rows, whatever they start with.
            counted += usize::from(counted > 0 || counts(&text));
            lines.push(Line { start: std::mem::replace(&mut start, next), next, text, cells });
        }
        Ok(lines)
    }
}

/// Whether a line that starts so is sure to be neither blank nor a comment.
fn counts(line: &[u8]) -> bool {
    !matches!(line, [] | [b'#' | b'%' | b'\r' | b'\n', ..])
}

impl Line {
    pub(super) fn number(&self) -> u64 {
        self.start.lines_above + 1
    }

    pub(super) fn cells(&self) -> impl ExactSizeIterator<Item = &[u8]> + DoubleEndedIterator + Clone {
        self.cells.iter().map(Vec::as_slice)
    }

    /// Whether it has only spaces and separators.
    pub(super) fn is_blank(&self) -> bool {
        is_blank(&self.text, self.cells())
    }

    /// Whether it is a single line that starts with `#` or `%`, and not with what a spreadsheet writes for a formula
    /// that failed.
    pub(super) fn looks_like_comment(&self) -> bool {
        matches!(self.text[..], [b'#' | b'%', ..])
            && self.next.lines_above == self.number()
            && !SPREADSHEET_ERRORS.iter().any(|error| self.text.starts_with(error.as_bytes()))
    }
}
