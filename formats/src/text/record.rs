//! Splits text into records, and records into cells.
//!
//! Quotes are checked strictly. A lenient parser reads one that is never closed as a long value, and the
//! rows that it swallows are lost without a word.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use memchr::{memchr, memchr_iter, memchr3, memrchr};

use super::input::Input;
use super::marks::Marks;
use crate::{Error, Fault, Format, Place};

const SPREADSHEET_ERRORS: [&str; 7] = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

/// Small enough to stay in a core's cache.
const READ_BYTES: usize = 1 << 17;

/// A cursor over the records of a file. A record is one line, unless a quoted value holds line breaks.
pub(super) struct Records<'a> {
    path: &'a Path,
    format: Format,
    /// Its offset is that of the buffer's first byte.
    input: Input,
    is_drained: bool,
    /// Whole lines up to `whole`, then the start of a line up to `filled`, and then those cells of the current
    /// record that had quotes or escapes to resolve.
    buffer: Vec<u8>,
    whole: usize,
    filled: usize,
    marks: Marks,
    /// Counted from the start of the input, as is `first_line`.
    lines_read: u64,
    /// The line on which the current record starts.
    first_line: u64,
    /// The current record in the buffer, without its line end.
    line: Range<usize>,
    /// Where the next one starts.
    next: usize,
    cells: Vec<Range<usize>>,
}

/// Why a record could not be split.
enum Stop {
    /// It does not end within the buffer.
    Short,
    Fault(Fault),
}

impl<'a> Records<'a> {
    pub(super) fn new(path: &'a Path, format: Format, input: Input) -> Self {
        let separator = format.separator();
        let special = match format {
            Format::Tsv | Format::Facts => b'\\',
            Format::Csv | Format::Delimited { .. } => b'"',
            Format::Tbl => separator,
        };
        Self {
            path,
            format,
            input,
            is_drained: false,
            buffer: Vec::new(),
            whole: 0,
            filled: 0,
            marks: Marks::new([separator, special]),
            lines_read: 0,
            first_line: 0,
            line: 0..0,
            next: 0,
            cells: Vec::new(),
        }
    }

    /// Moves to the next record, if there is one. A blank line is a record of one empty cell.
    #[inline]
    pub(super) fn advance(&mut self) -> Result<bool, Error> {
        self.first_line = self.lines_read + 1;
        loop {
            self.buffer.truncate(self.filled);
            self.cells.clear();
            self.lines_read = self.first_line;
            match self.split() {
                Ok(()) => return Ok(true),
                Err(Stop::Fault(fault)) => return Err(self.error(fault)),
                Err(Stop::Short) if !self.is_drained => self.fill()?,
                Err(Stop::Short) if self.next < self.whole => {
                    return Err(self.error(Fault::OpenQuote(self.cells.len() + 1)));
                }
                Err(Stop::Short) => {
                    self.lines_read -= 1;
                    return Ok(false);
                }
            }
        }
    }

    /// The current record as the file spells it, without its line end.
    #[inline]
    pub(super) fn line(&self) -> &[u8] {
        &self.buffer[self.line.clone()]
    }

    /// Whether the current record is a single line that starts with `#` or `%`, and not with what a
    /// spreadsheet writes for a formula that failed.
    pub(super) fn looks_like_comment(&self) -> bool {
        matches!(self.line(), [b'#' | b'%', ..])
            && self.first_line == self.lines_read
            && !SPREADSHEET_ERRORS.iter().any(|error| self.line().starts_with(error.as_bytes()))
    }

    pub(super) fn format(&self) -> Format {
        self.format
    }

    pub(super) fn line_number(&self) -> u64 {
        self.first_line
    }

    pub(super) fn lines_read(&self) -> u64 {
        self.lines_read
    }

    /// Whether the current record starts within so many lines of the top of the file.
    pub(super) fn is_within(&self, lines: u64) -> bool {
        self.input.is_top && self.first_line <= lines
    }

    /// Where in the file the current record starts.
    pub(super) fn offset(&self) -> u64 {
        self.input.offset + self.line.start as u64
    }

    /// Where in the file the next record starts.
    pub(super) fn next_offset(&self) -> u64 {
        self.input.offset + self.next as u64
    }

    #[inline]
    pub(super) fn cell(&self, at: usize) -> &[u8] {
        &self.buffer[self.cells[at].clone()]
    }

    #[inline]
    pub(super) fn cells(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.cells.iter().map(|cell| &self.buffer[cell.clone()])
    }

    /// Places a fault at the current record.
    pub(super) fn error(&self, fault: Fault) -> Error {
        Error::data(self.path, Place::Line(self.first_line), fault)
    }

    /// Drops the records that are done with, and reads at least as much as is left, so that a long record is
    /// split only a few times.
    #[cold]
    fn fill(&mut self) -> Result<(), Error> {
        self.buffer.truncate(self.filled);
        self.buffer.drain(..self.next);
        self.input.offset += self.next as u64;
        self.next = 0;
        self.marks.restart(0);
        let wanted = READ_BYTES.max(self.buffer.len());
        self.buffer.reserve(wanted);
        let read = self.input.reader.by_ref().take(wanted as u64).read_to_end(&mut self.buffer);
        self.is_drained = read.map_err(|error| Error::reading(self.path, error))? < wanted;
        if self.is_drained && self.buffer.last().is_some_and(|&last| last != b'\n') {
            self.buffer.push(b'\n');
        }
        self.filled = self.buffer.len();
        self.whole = memrchr(b'\n', &self.buffer).map_or(0, |last| last + 1);
        Ok(())
    }

    /// Finds the cells of the record at `next`.
    #[inline]
    fn split(&mut self) -> Result<(), Stop> {
        let separator = self.format.separator();
        let mut start = self.next;
        let end = loop {
            let text = &self.buffer[..self.whole];
            let mark = loop {
                let mark = self.marks.next(text).ok_or(Stop::Short)?;
                if text[mark] != separator {
                    break mark;
                }
                self.cells.push(start..mark);
                start = mark + 1;
            };
            let (cell, end) = match text[mark] {
                b'\n' | b'\r' => (start..mark, mark),
                b'"' if mark == start => self.unquote(start)?,
                b'"' => self.with_inner_quote(start, mark)?,
                _ => self.unescape(start),
            };
            self.cells.push(cell);
            match self.buffer[end] {
                b'\n' | b'\r' => break end,
                byte if byte == separator => start = end + 1,
                _ => return Err(Stop::Fault(Fault::OutsideQuotes(self.cells.len()))),
            }
            self.marks.skip_to(start);
        };
        let newline = end + self.buffer[end..].iter().take_while(|&&byte| byte == b'\r').count();
        if self.buffer[newline] != b'\n' {
            return Err(Stop::Fault(Fault::CarriageReturn));
        }
        if self.format == Format::Tbl && start == end && self.cells.len() > 1 {
            self.cells.pop();
        }
        (self.line, self.next) = (self.next..end, newline + 1);
        self.marks.skip_to(self.next);
        Ok(())
    }

    /// Where a cell without quotes ends.
    fn bare_end(&self, start: usize) -> usize {
        let rest = &self.buffer[start..self.whole];
        start + memchr3(self.format.separator(), b'\n', b'\r', rest).unwrap_or(rest.len())
    }

    /// The cell whose opening quote is at `start`, and what follows its closing quote.
    fn unquote(&mut self, start: usize) -> Result<(Range<usize>, usize), Stop> {
        let (copy, mut from) = (self.buffer.len(), start + 1);
        let close = loop {
            let quote = from + memchr(b'"', &self.buffer[from..self.whole]).ok_or(Stop::Short)?;
            if self.buffer[quote + 1] != b'"' {
                break quote;
            }
            self.buffer.extend_from_within(from..=quote);
            from = quote + 2;
        };
        self.lines_read += memchr_iter(b'\n', &self.buffer[start..close]).count() as u64;
        if from == start + 1 {
            return Ok((from..close, close + 1));
        }
        self.buffer.extend_from_within(from..close);
        Ok((copy..self.buffer.len(), close + 1))
    }

    /// A quote inside a cell stands for itself, unless only spaces come before it.
    fn with_inner_quote(&self, start: usize, quote: usize) -> Result<(Range<usize>, usize), Stop> {
        if self.buffer[start..quote].trim_ascii().is_empty() {
            return Err(Stop::Fault(Fault::OutsideQuotes(self.cells.len() + 1)));
        }
        let end = self.bare_end(quote);
        Ok((start..end, end))
    }

    /// The cell at `start` with its escapes resolved, and where it ends.
    fn unescape(&mut self, start: usize) -> (Range<usize>, usize) {
        let (copy, end, mut at) = (self.buffer.len(), self.bare_end(start), start);
        while at < end {
            let (byte, len) = match self.buffer[at..end] {
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b'r', ..] => (b'\r', 2),
                [b'\\', b'\\', ..] => (b'\\', 2),
                _ => (self.buffer[at], 1),
            };
            self.buffer.push(byte);
            at += len;
        }
        (copy..self.buffer.len(), end)
    }
}
