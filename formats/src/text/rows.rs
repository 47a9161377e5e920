//! Decides which records of a file are rows.
//!
//! A record is skipped as a blank or a comment only if it cannot be a row. Columns of strings leave two
//! cases that no rule can settle:
//!
//! - A first line that names the columns is a header, and the caller gets a warning.
//! - With one column and no quotes, a blank line is the only way to spell the empty string. It is a row,
//!   except among the blank lines after the last row. Ascending rows never put it there.
//!
//! Nothing is guessed about [`Format::Delimited`]: every record is a row, but for empty lines and a header that
//! the caller announced.

use arrow_array::RecordBatch;

use super::gather::Gatherer;
use super::input::Input;
use super::record::Records;
use super::{MAX_WARNINGS, doubt};
use crate::builder::Builder;
use crate::column::header_order;
use crate::error::excerpt;
use crate::source::Request;
use crate::{Column, Error, Fault, Format};

/// What was read from one stretch of a file. Its lines are counted from its own start.
pub(super) struct Part {
    pub batches: Vec<RecordBatch>,
    /// Each with its line.
    pub warnings: Vec<(u64, String)>,
    pub lines: u64,
    /// Where the next record starts, unless the file has ended.
    pub next: Option<u64>,
    /// The column that each cell of a record belongs to.
    pub order: Vec<usize>,
}

/// Reads the rows of one stretch of a file.
pub(super) struct Rows<'a> {
    request: Request<'a>,
    records: Records<'a>,
    /// The column that each cell of a record belongs to. Only a header changes it.
    order: Vec<usize>,
    has_header: bool,
    is_among_rows: bool,
    /// Whether a blank line has been passed that is the empty string if a row follows.
    held_blank: bool,
    warnings: Vec<(u64, String)>,
    gatherer: Gatherer<'a>,
}

impl<'a> Rows<'a> {
    /// `order` comes from the file's first part, and is none for that part itself.
    pub(super) fn new(request: Request<'a>, format: Format, input: Input, order: Option<&[usize]>) -> Self {
        let is_among_rows = order.is_some();
        let declared = usize::from(format.has_offsets())..request.columns.len();
        let order = order.map_or_else(|| declared.collect(), <[usize]>::to_vec);
        Self {
            request,
            records: Records::new(request.path, format, input),
            gatherer: Gatherer::new(request, &order),
            order,
            has_header: false,
            is_among_rows,
            held_blank: false,
            warnings: Vec::new(),
        }
    }

    /// Reads the records that start before the offset `end`, and any more that cannot be understood without
    /// them.
    pub(super) fn read_until(mut self, end: u64) -> Result<Part, Error> {
        let next = loop {
            if self.records.next_offset() >= end && self.is_settled() {
                break Some(self.records.next_offset());
            }
            if !self.records.advance()? {
                break None;
            }
            let taken = match self.records.format() {
                Format::Delimited { header, .. } => self.take_as_told(header),
                _ => self.take_by_guessing(),
            };
            taken.map_err(|fault| self.records.error(fault))?;
            self.gatherer.make_room()?;
        };
        if !self.is_among_rows {
            self.push_held_blank();
        }
        let (warnings, lines, order) = (self.warnings, self.records.lines_read(), self.order);
        Ok(Part { batches: self.gatherer.finish()?, warnings, lines, next, order })
    }

    /// Whether the rest of the file can be read knowing only the order of its columns.
    fn is_settled(&self) -> bool {
        self.is_among_rows && !self.held_blank && !self.records.is_within(doubt::HEADER_LINES)
    }

    #[inline]
    fn take_as_told(&mut self, header: bool) -> Result<(), Fault> {
        if self.records.line().is_empty() {
            return Ok(());
        }
        if header && self.could_be_header() {
            self.has_header = true;
            return Ok(());
        }
        self.push_record()?;
        self.is_among_rows = true;
        Ok(())
    }

    #[inline]
    fn take_by_guessing(&mut self) -> Result<(), Fault> {
        if self.records.line().is_empty() {
            self.held_blank = self.records.format().separator() == b'\t' && self.could_be_row();
            return Ok(());
        }
        let is_blank = self.records.cells().all(|cell| cell.iter().all(u8::is_ascii_whitespace));
        let is_comment = !self.is_among_rows && self.records.looks_like_comment();
        if (is_blank || is_comment) && !self.could_be_row() {
            return Ok(());
        }
        if self.could_be_header() && self.take_header() {
            return Ok(());
        }
        self.push_held_blank();
        self.push_record().map_err(|fault| self.suggest_header(fault))?;
        let advice = match (self.is_among_rows, self.has_header) {
            (false, _) => doubt::about_first_row(&self.records, self.columns(), &self.order),
            (true, false) => doubt::about_later_row(&self.records, self.columns()),
            (true, true) => None,
        };
        if let Some(advice) = advice.or_else(|| doubt::about_any_row(&self.records)) {
            self.warn("a row", advice);
        }
        self.is_among_rows = true;
        Ok(())
    }

    fn columns(&self) -> &'a [Column] {
        self.request.columns
    }

    fn could_be_row(&self) -> bool {
        let cells = self.records.cells();
        cells.len() == self.order.len()
            && cells.zip(&self.order).all(|(cell, &at)| self.columns()[at].resembles(cell))
    }

    fn could_be_header(&self) -> bool {
        !self.is_among_rows && !self.has_header
    }

    fn take_header(&mut self) -> bool {
        let Some(order) = header_order(self.columns(), self.records.cells()) else {
            return false;
        };
        if self.could_be_row() {
            if self.held_blank || !self.records.format().prefers_header() {
                return false;
            }
            self.warn("a header", "if it is a row, write a header above it");
        }
        self.gatherer = Gatherer::new(self.request, &order);
        self.order = order;
        self.has_header = true;
        true
    }

    #[cold]
    fn warn(&mut self, guess: &str, remedy: &str) {
        if self.warnings.len() < MAX_WARNINGS {
            let line = excerpt(self.records.line());
            self.warnings.push((self.records.line_number(), format!("took {line} for {guess}; {remedy}")));
        }
    }

    #[inline]
    fn push_held_blank(&mut self) {
        if std::mem::take(&mut self.held_blank) {
            self.gatherer.push_empty_string();
        }
    }

    #[inline]
    fn push_record(&mut self) -> Result<(), Fault> {
        if self.records.cells().len() != self.order.len() {
            self.check_odd_width()?;
        }
        if !self.is_among_rows {
            self.check_every_cell()?;
        }
        self.gatherer.push(&self.records)
    }

    /// A header with other names must not pass for a row because only its strings are wanted.
    #[cold]
    fn check_every_cell(&self) -> Result<(), Fault> {
        self.records.cells().zip(&self.order).enumerate().try_for_each(|(at, (cell, &column))| {
            let column = &self.columns()[column];
            Builder::new(column.ty)
                .push_text(cell, &column.integers())
                .map_err(|fault| column.blame(at, fault))
        })
    }

    /// Passes the empty tuple, and a bar at the end of a line of values that bars separate.
    fn check_odd_width(&self) -> Result<(), Fault> {
        let (line, format) = (self.records.line(), self.records.format());
        let (expected, found) = (self.order.len(), self.records.cells().len());
        match format {
            _ if expected == 0 && line.trim_ascii() == b"()" => Ok(()),
            _ if expected == 0 => Err(Fault::NotTheEmptyTuple(excerpt(line))),
            Format::Delimited { delimiter: b'|', .. } if found == expected + 1 && line.ends_with(b"|") => {
                Ok(())
            }
            _ => Err(Fault::Width {
                expected,
                found,
                row: excerpt(line),
                remedy: width_remedy(format, expected, found),
            }),
        }
    }

    /// A first row that fails may be a header with other names than the columns have.
    #[cold]
    fn suggest_header(&self, fault: Fault) -> Fault {
        let is_word = |cell: &[u8]| cell.trim_ascii().first().is_some_and(u8::is_ascii_alphabetic);
        let is_words =
            self.records.cells().len() == self.columns().len() && self.records.cells().all(is_word);
        match self.columns().iter().map(|column| column.name.as_deref()).collect::<Option<Vec<_>>>() {
            Some(names) if is_words && self.could_be_header() => {
                Fault::InFirstRow { fault: Box::new(fault), names: names.join(", ") }
            }
            _ => fault,
        }
    }
}

fn width_remedy(format: Format, expected: usize, found: usize) -> &'static str {
    match format {
        Format::Tsv | Format::Facts if found == 1 => {
            "separate them with tabs, or name a file with commas .csv"
        }
        Format::Csv if found == 1 => "separate them with commas, or name a file with tabs .tsv",
        Format::Tbl if found == 1 => "end each value with a bar",
        Format::Delimited { .. } if found == 1 => "set the delimiter to the one that the file has",
        Format::Csv if found > expected => "quote values that hold commas, or correct the declaration",
        _ => "correct the row or the declaration",
    }
}
