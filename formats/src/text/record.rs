//! Splits text into records, and records into cells.
//!
//! Quotes are checked strictly. A lenient parser reads one that is never closed as a long value, and the
//! rows that it swallows are lost without a word.

use std::io::Read;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2_iter, memrchr};

use super::decode::Input;
use super::marks::Marks;
use super::syntax::{Separator, Syntax};
use crate::error::excerpt;
use crate::source::Request;
use crate::{Error, Fault, Place, Quoting};

/// A quote that is never closed makes one record of the rest of a file.
const MAX_RECORD_MIB: usize = 256;

/// Small enough to stay in a core's cache.
const READ_BYTES: usize = 1 << 17;

/// A cursor over the records of a file. A record is one line, unless a quoted value holds line breaks.
pub(super) struct Records<'a> {
    request: Request<'a>,
    syntax: Syntax,
    /// Its offset is that of the buffer's first byte.
    input: Input<'a>,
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

/// What a cursor has moved to.
pub(super) enum Next {
    Record,
    /// A line that starts no record. It has no cells.
    Damaged(Box<Fault>),
    End,
}

/// Whether a record has only spaces and separators. A lone `""` is how a row of one empty cell is told from that.
pub(super) fn is_blank<'c>(line: &[u8], mut cells: impl ExactSizeIterator<Item = &'c [u8]>) -> bool {
    line.trim_ascii().is_empty() || cells.len() > 1 && cells.all(|cell| cell.trim_ascii().is_empty())
}

/// Why a record could not be split.
enum Stop {
    /// It does not end within the buffer.
    Short,
    Fault(Box<Fault>),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault.into())
    }
}

impl<'a> Records<'a> {
    pub(super) fn new(request: Request<'a>, syntax: Syntax, input: Input<'a>) -> Self {
        let [first, second] = syntax.separator.bytes();
        let special = match syntax.quoting {
            Quoting::Escapes => b'\\',
            Quoting::Quotes => b'"',
            Quoting::None => first,
        };
        Self {
            request,
            syntax,
            input,
            is_drained: false,
            buffer: Vec::new(),
            whole: 0,
            filled: 0,
            marks: Marks::new([first, second, special]),
            lines_read: 0,
            first_line: 0,
            line: 0..0,
            next: 0,
            cells: Vec::new(),
        }
    }

    /// Moves to the next record. An empty line is a record of one empty cell, or of none if spaces separate them.
    #[inline]
    pub(super) fn advance(&mut self) -> Result<Next, Error> {
        self.first_line = self.lines_read + 1;
        loop {
            self.buffer.truncate(self.filled);
            self.cells.clear();
            self.lines_read = self.first_line;
            let has_runs = self.syntax.separator == Separator::Spaces;
            match if has_runs { self.split::<true>() } else { self.split::<false>() } {
                Ok(()) => return Ok(Next::Record),
                Err(Stop::Fault(fault)) => return Ok(self.pass_line(fault)),
                Err(Stop::Short) if !self.is_drained => self.fill()?,
                Err(Stop::Short) if self.next < self.whole => {
                    return Ok(self.pass_line(Fault::OpenQuote(self.cells.len() + 1, self.excerpt()).into()));
                }
                Err(Stop::Short) => {
                    self.lines_read -= 1;
                    return Ok(Next::End);
                }
            }
        }
    }

    /// Takes just the first line of a damaged record, so that the lines after it are not lost with it.
    #[cold]
    fn pass_line(&mut self, fault: Box<Fault>) -> Next {
        let end = self.next + memchr(b'\n', &self.buffer[self.next..self.whole]).unwrap_or(0);
        (self.line, self.next, self.lines_read) = (self.next..end, end + 1, self.first_line);
        self.cells.clear();
        self.marks.restart(self.next);
        Next::Damaged(fault)
    }

    /// The line that is being split, for a message.
    #[cold]
    fn excerpt(&self) -> String {
        let rest = &self.buffer[self.next..self.whole];
        excerpt(rest[..memchr(b'\n', rest).unwrap_or(0)].trim_ascii_end())
    }

    /// The current record as the file spells it, without its line end.
    #[inline]
    pub(super) fn line(&self) -> &[u8] {
        &self.buffer[self.line.clone()]
    }

    pub(super) fn line_number(&self) -> u64 {
        self.first_line
    }

    pub(super) fn lines_read(&self) -> u64 {
        self.lines_read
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

    /// Replaces the cells of the current record.
    pub(super) fn set_cells<'c>(&mut self, cells: impl Iterator<Item = &'c [u8]>) {
        self.cells.clear();
        for cell in cells {
            self.cells.push(self.buffer.len()..self.buffer.len() + cell.len());
            self.buffer.extend_from_slice(cell);
        }
    }

    /// Places a fault at the current record.
    pub(super) fn error(&self, fault: Fault) -> Error {
        Error::data(self.request.path, Place::Line(self.first_line), fault)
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
        if self.buffer.len() >= MAX_RECORD_MIB << 20 {
            return Err(self.error(Fault::LongRecord(MAX_RECORD_MIB)));
        }
        let wanted = READ_BYTES.max(self.buffer.len());
        self.request.allowance.covers(self.request.path, 2 * self.buffer.len())?;
        self.buffer.reserve(wanted);
        let read = self.input.reader.by_ref().take(wanted as u64).read_to_end(&mut self.buffer);
        self.is_drained = read.map_err(|error| Error::reading(self.request.path, error))? < wanted;
        if self.is_drained && self.buffer.last().is_some_and(|&last| last != b'\n') {
            self.buffer.push(b'\n');
        }
        self.filled = self.buffer.len();
        self.whole = memrchr(b'\n', &self.buffer).map_or(0, |last| last + 1);
        if wanted > READ_BYTES {
            let [first, second] = self.syntax.separator.bytes();
            let cells = memchr2_iter(first, second, &self.buffer).count();
            self.request.allowance.covers(self.request.path, cells * 2 * size_of::<Range<usize>>())?;
        }
        Ok(())
    }

    /// Finds the cells of the record at `next`. With `RUNS`, nothing between two separators is no cell.
    #[inline]
    fn split<const RUNS: bool>(&mut self) -> Result<(), Stop> {
        let [first, second] = self.syntax.separator.bytes();
        let separates = |byte| byte == first || RUNS && byte == second;
        let mut start = self.next;
        let end = loop {
            let text = &self.buffer[..self.whole];
            let mark = loop {
                let mark = self.marks.next(text).ok_or(Stop::Short)?;
                if !separates(text[mark]) {
                    break mark;
                }
                if !RUNS || start < mark {
                    self.cells.push(start..mark);
                }
                start = mark + 1;
            };
            let (cell, end) = match text[mark] {
                b'\n' | b'\r' if RUNS && start == mark => break mark,
                b'\n' | b'\r' => (start..mark, mark),
                b'"' if mark == start => self.unquote(start)?,
                b'"' => self.with_inner_quote(start, mark)?,
                _ => self.unescape(start),
            };
            self.cells.push(cell);
            match self.buffer[end] {
                b'\n' | b'\r' => break end,
                byte if separates(byte) => start = end + 1,
                _ => return Err(Fault::OutsideQuotes(self.cells.len(), self.excerpt()).into()),
            }
            self.marks.skip_to(start);
        };
        let newline = end + self.buffer[end..].iter().take_while(|&&byte| byte == b'\r').count();
        if self.buffer[newline] != b'\n' {
            return Err(Fault::CarriageReturn.into());
        }
        if start == end && self.cells.len() > 1 && matches!(self.syntax.separator, Separator::After(_)) {
            self.cells.pop();
        }
        (self.line, self.next) = (self.next..end, newline + 1);
        self.marks.skip_to(self.next);
        Ok(())
    }

    /// Where a cell without quotes ends.
    fn bare_end(&self, start: usize) -> usize {
        let ([first, second], rest) = (self.syntax.separator.bytes(), &self.buffer[start..self.whole]);
        start + rest.iter().take_while(|byte| ![first, second, b'\n', b'\r'].contains(byte)).count()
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
            return Err(Fault::OutsideQuotes(self.cells.len() + 1, self.excerpt()).into());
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
