//! Splits text into records, and records into cells.
//!
//! Quotes are checked strictly. A lenient parser reads one that is never closed as a long value, and the
//! rows that it swallows are lost without a word.

use std::io::BufRead;
use std::path::{Path, PathBuf};

use crate::input::{self, Input};
use crate::{Error, Fault, Format, integer};

const SPREADSHEET_ERRORS: [&str; 7] = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

/// A cursor over the records of a file. A record is one line, unless a quoted value holds line breaks.
pub(crate) struct Records {
    path: PathBuf,
    format: Format,
    input: Input,
    lines_read: u64,
    /// The line on which the current record starts.
    first_line: u64,
    /// The current record as the file spells it.
    raw: Vec<u8>,
    /// Its cells end to end, with quotes and escapes resolved.
    text: Vec<u8>,
    /// Where each cell ends in `text`.
    ends: Vec<usize>,
}

impl Records {
    pub(crate) fn open(path: &Path, format: Format) -> Result<Self, Error> {
        Ok(Self {
            path: path.to_owned(),
            format,
            input: input::open(path)?,
            lines_read: 0,
            first_line: 0,
            raw: Vec::new(),
            text: Vec::new(),
            ends: Vec::new(),
        })
    }

    /// Moves to the next record, if there is one. A blank line is a record of one empty cell.
    pub(crate) fn advance(&mut self) -> Result<bool, Error> {
        self.raw.clear();
        self.text.clear();
        self.ends.clear();
        self.first_line = self.lines_read + 1;
        if !self.read_line()? {
            return Ok(false);
        }
        let mut at = 0;
        loop {
            at = match self.format {
                Format::Csv if self.raw.get(at) == Some(&b'"') => self.read_quoted_cell(at + 1)?,
                _ => self.read_bare_cell(at)?,
            };
            self.ends.push(self.text.len());
            match &self.line()[at..] {
                [] => return Ok(true),
                b"|" if self.format == Format::Tbl => return Ok(true),
                [next, ..] if *next == self.format.separator() => at += 1,
                [b'\r', ..] => return Err(self.error(Fault::CarriageReturn)),
                _ => return Err(self.error(Fault::OutsideQuotes(self.ends.len()))),
            }
        }
    }

    /// Skips the next line if it is already buffered and holds `row.len()` bare integers that pass
    /// `accept`, and leaves them in `row`. The current record stays as it is.
    #[inline]
    pub(crate) fn take_integers(&mut self, row: &mut [i64], accept: impl FnOnce(&[i64]) -> bool) -> bool {
        match integer::parse_line(self.input.buffer(), self.format.separator(), row) {
            Some(len) if accept(row) => {
                self.input.consume(len);
                self.lines_read += 1;
                true
            }
            _ => false,
        }
    }

    /// The current record as the file spells it, without its line end.
    pub(crate) fn line(&self) -> &[u8] {
        let last = self.raw.iter().rposition(|byte| !matches!(byte, b'\r' | b'\n'));
        &self.raw[..last.map_or(0, |last| last + 1)]
    }

    /// Whether the current record is a single line that starts with `#` or `%`, and not with what a
    /// spreadsheet writes for a formula that failed.
    pub(crate) fn looks_like_comment(&self) -> bool {
        matches!(self.line(), [b'#' | b'%', ..])
            && self.first_line == self.lines_read
            && !SPREADSHEET_ERRORS.iter().any(|error| self.line().starts_with(error.as_bytes()))
    }

    pub(crate) fn format(&self) -> Format {
        self.format
    }

    pub(crate) fn line_number(&self) -> u64 {
        self.first_line
    }

    pub(crate) fn cells(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.text[std::mem::replace(&mut start, end)..end])
    }

    /// `FILE:LINE` of the current record.
    pub(crate) fn place(&self) -> String {
        format!("{}:{}", self.path.display(), self.first_line)
    }

    /// Places a fault at the current record.
    pub(crate) fn error(&self, fault: Fault) -> Error {
        Error::Data { path: self.path.clone(), line: self.first_line, fault }
    }

    /// Appends a line to `raw`, unless the file has ended.
    fn read_line(&mut self) -> Result<bool, Error> {
        let read = self.input.read_until(b'\n', &mut self.raw);
        let found = read.map_err(|error| Error::reading(&self.path, error))? > 0;
        self.lines_read += u64::from(found);
        Ok(found)
    }

    /// Appends the cell that starts at `raw[start]` to `text`, and returns where it ends.
    fn read_bare_cell(&mut self, start: usize) -> Result<usize, Error> {
        let separator = self.format.separator();
        let rest = &self.raw[start..];
        let len = rest.iter().position(|&byte| byte == separator || byte == b'\r' || byte == b'\n');
        let cell = &rest[..len.unwrap_or(rest.len())];
        match self.format {
            Format::Tsv | Format::Facts => unescape(cell, &mut self.text),
            Format::Csv if cell.trim_ascii_start().starts_with(b"\"") => {
                return Err(self.error(Fault::OutsideQuotes(self.ends.len() + 1)));
            }
            Format::Csv | Format::Tbl => self.text.extend_from_slice(cell),
        }
        Ok(start + cell.len())
    }

    /// As `read_bare_cell`, for a cell whose opening quote is just before `raw[at]`.
    fn read_quoted_cell(&mut self, mut at: usize) -> Result<usize, Error> {
        loop {
            let (byte, len) = match self.raw[at..] {
                [b'"', b'"', ..] => (b'"', 2),
                [b'"', ..] => return Ok(at + 1),
                [byte, ..] => (byte, 1),
                [] => match self.read_line()? {
                    true => continue,
                    false => return Err(self.error(Fault::OpenQuote(self.ends.len() + 1))),
                },
            };
            self.text.push(byte);
            at += len;
        }
    }
}

fn unescape(mut cell: &[u8], text: &mut Vec<u8>) {
    while let Some(at) = cell.iter().position(|&byte| byte == b'\\') {
        let (byte, len) = match cell.get(at + 1) {
            Some(b't') => (b'\t', 2),
            Some(b'n') => (b'\n', 2),
            Some(b'r') => (b'\r', 2),
            Some(b'\\') => (b'\\', 2),
            _ => (b'\\', 1),
        };
        text.extend_from_slice(&cell[..at]);
        text.push(byte);
        cell = &cell[at + len..];
    }
    text.extend_from_slice(cell);
}
