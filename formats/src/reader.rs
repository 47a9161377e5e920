//! Decides which records of a file are rows, and gathers those into batches.
//!
//! A record is skipped as a blank or a comment only if it cannot be a row. Columns of strings leave two
//! cases that no rule can settle:
//!
//! - A first line that names the columns is a header, and the caller gets a warning.
//! - With one column and no quotes, a blank line is the only way to spell the empty string. It is a row,
//!   except among the blank lines after the last row. Ascending rows never put it there.

use std::path::Path;

use arrow_array::RecordBatch;

use crate::column::{Builder, header_order};
use crate::error::excerpt;
use crate::record::Records;
use crate::{Column, Error, Fault, Format, Type, doubt, to_batch};

const BATCH_ROWS: usize = 1 << 16;
const MAX_WARNINGS: usize = 5;

/// The rows of a file, in batches. It ends after the first error.
pub struct Reader {
    records: Records,
    columns: Vec<Column>,
    /// The column that each cell of a record belongs to. Only a header changes it.
    order: Vec<usize>,
    has_header: bool,
    progress: Progress,
    /// Whether a blank line has been passed that is the empty string if a row follows.
    held_blank: bool,
    warnings: Vec<String>,
    builders: Vec<Builder>,
    /// How many rows the builders hold.
    rows: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    BeforeRows,
    AmongRows,
    Done,
}

impl Reader {
    /// Opens a file in the format that its name stands for.
    pub fn open(path: &Path, columns: &[Column]) -> Result<Self, Error> {
        Ok(Self {
            records: Records::open(path, Format::for_reading(path)?)?,
            columns: columns.to_vec(),
            order: (0..columns.len()).collect(),
            has_header: false,
            progress: Progress::BeforeRows,
            held_blank: false,
            warnings: Vec::new(),
            builders: columns.iter().map(Builder::new).collect(),
            rows: 0,
        })
    }

    /// The first few guesses made about the lines read so far, which the user should hear of.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn read_batch(&mut self) -> Result<Option<RecordBatch>, Error> {
        let mut integers = self.is_plain_integers().then(|| vec![0; self.columns.len()]);
        while self.rows < BATCH_ROWS && self.progress != Progress::Done {
            if self.progress == Progress::AmongRows
                && let Some(row) = &mut integers
                && self.push_integers(row)
            {
                continue;
            }
            let taken = if self.records.advance()? { self.take_record() } else { self.take_end() };
            taken.map_err(|fault| self.records.error(fault))?;
        }
        match std::mem::take(&mut self.rows) {
            0 => Ok(None),
            rows => Ok(Some(to_batch(rows, self.builders.iter_mut().map(Builder::finish))?)),
        }
    }

    fn is_plain_integers(&self) -> bool {
        !self.columns.is_empty() && self.columns.iter().all(|column| matches!(column.ty, Type::Int(_)))
    }

    /// The short cut for files of integers. A line that it declines goes the long way.
    fn push_integers(&mut self, row: &mut [i64]) -> bool {
        let fits = |(value, &column): (&i64, &usize)| matches!(&self.builders[column], Builder::Int { range, .. } if range.contains(value));
        if !self.records.take_integers(row, |row| row.iter().zip(&self.order).all(fits)) {
            return false;
        }
        for (&value, &column) in row.iter().zip(&self.order) {
            if let Builder::Int { values, .. } = &mut self.builders[column] {
                values.push(value);
            }
        }
        self.rows += 1;
        true
    }

    fn take_record(&mut self) -> Result<(), Fault> {
        if self.records.line().is_empty() {
            self.held_blank = self.records.format().separator() == b'\t' && self.could_be_row();
            return Ok(());
        }
        let is_blank = self.records.cells().all(|cell| cell.trim_ascii().is_empty());
        let is_comment = self.progress == Progress::BeforeRows && self.records.looks_like_comment();
        if (is_blank || is_comment) && !self.could_be_row() {
            return Ok(());
        }
        if self.could_be_header() && self.take_header() {
            return Ok(());
        }
        self.push_held_blank()?;
        self.push_record().map_err(|fault| self.suggest_header(fault))?;
        let advice = match self.progress {
            Progress::BeforeRows => doubt::about_first_row(&self.records, &self.columns, &self.order),
            _ if self.has_header => None,
            _ => doubt::about_later_row(&self.records, &self.columns),
        };
        if let Some(advice) = advice.or_else(|| doubt::about_any_row(&self.records)) {
            self.warn("a row", advice);
        }
        self.progress = Progress::AmongRows;
        Ok(())
    }

    fn take_end(&mut self) -> Result<(), Fault> {
        if self.progress == Progress::BeforeRows {
            self.push_held_blank()?;
        }
        self.progress = Progress::Done;
        Ok(())
    }

    fn could_be_row(&self) -> bool {
        let cells = self.records.cells();
        cells.len() == self.order.len()
            && cells.zip(&self.order).all(|(cell, &at)| self.columns[at].resembles(cell))
    }

    fn could_be_header(&self) -> bool {
        self.progress == Progress::BeforeRows && !self.has_header
    }

    fn take_header(&mut self) -> bool {
        let Some(order) = header_order(&self.columns, self.records.cells()) else {
            return false;
        };
        if self.could_be_row() {
            if self.held_blank || !self.records.format().prefers_header() {
                return false;
            }
            self.warn("a header", "if it is a row, write a header above it");
        }
        self.order = order;
        self.has_header = true;
        true
    }

    fn warn(&mut self, guess: &str, remedy: &str) {
        if self.warnings.len() < MAX_WARNINGS {
            let (place, line) = (self.records.place(), excerpt(self.records.line()));
            self.warnings.push(format!("{place}: took {line} for {guess}; {remedy}"));
        }
    }

    fn push_held_blank(&mut self) -> Result<(), Fault> {
        if std::mem::take(&mut self.held_blank) {
            self.builders[0].push(b"")?;
            self.rows += 1;
        }
        Ok(())
    }

    fn push_record(&mut self) -> Result<(), Fault> {
        let (line, cells) = (self.records.line(), self.records.cells());
        let (expected, found) = (self.columns.len(), cells.len());
        if expected == 0 {
            if line.trim_ascii() != b"()" {
                return Err(Fault::NotTheEmptyTuple(excerpt(line)));
            }
        } else if found != expected {
            let remedy = width_remedy(self.records.format(), expected, found);
            return Err(Fault::Width { expected, found, row: excerpt(line), remedy });
        }
        for (at, (cell, &column)) in cells.zip(&self.order).enumerate() {
            self.builders[column].push(cell).map_err(|fault| Fault::InColumn {
                position: at + 1,
                name: self.columns[column].name.clone(),
                fault: Box::new(fault),
            })?;
        }
        self.rows += 1;
        Ok(())
    }

    /// A first row that fails may be a header with other names than the columns have.
    fn suggest_header(&self, fault: Fault) -> Fault {
        let is_words = self.records.cells().len() == self.columns.len()
            && self
                .records
                .cells()
                .all(|cell| cell.trim_ascii().first().is_some_and(u8::is_ascii_alphabetic));
        match self.columns.iter().map(|column| column.name.as_deref()).collect::<Option<Vec<_>>>() {
            Some(names) if is_words && self.could_be_header() => {
                Fault::InFirstRow { fault: Box::new(fault), names: names.join(", ") }
            }
            _ => fault,
        }
    }
}

impl Iterator for Reader {
    type Item = Result<RecordBatch, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.read_batch();
        if batch.is_err() {
            (self.progress, self.rows) = (Progress::Done, 0);
        }
        batch.transpose()
    }
}

fn width_remedy(format: Format, expected: usize, found: usize) -> &'static str {
    match format {
        Format::Tsv | Format::Facts if found == 1 => {
            "separate them with tabs, or name a file with commas .csv"
        }
        Format::Csv if found == 1 => "separate them with commas, or name a file with tabs .tsv",
        Format::Tbl if found == 1 => "end each value with a bar",
        Format::Csv if found > expected => "quote values that hold commas, or correct the declaration",
        _ => "correct the row or the declaration",
    }
}
