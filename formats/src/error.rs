//! What can go wrong with a file. Each message says where, what and what to change.

use std::io;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use arrow_schema::ArrowError;

/// A failure to read or write a file.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages show what the fields hold")]
pub enum Error {
    /// The operating system refused, or compressed data is damaged.
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    /// The file's name stands for a format that cannot be used.
    #[error("{}: {format} is not supported; use a .tsv or .csv file", path.display())]
    Unsupported { path: PathBuf, format: &'static str },
    /// The file's contents are at fault. Lines count from 1.
    #[error("{}:{line}: {fault}", path.display())]
    Data { path: PathBuf, line: u64, fault: Fault },
    /// A batch is not as this crate makes them.
    #[error(transparent)]
    Batch(#[from] ArrowError),
}

impl Error {
    pub(crate) fn reading(path: &Path, source: io::Error) -> Self {
        Self::Io { action: "read", path: path.to_owned(), source }
    }

    pub(crate) fn writing(path: &Path, source: io::Error) -> Self {
        Self::Io { action: "write", path: path.to_owned(), source }
    }
}

/// What is wrong with one line of a file.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what each variant means")]
pub enum Fault {
    #[error("the file is {0}; save it as UTF-8 text, plain or gzipped")]
    Encoding(&'static str),
    #[error("a carriage return stands inside the line; save the file with LF or CRLF line ends")]
    CarriageReturn,
    #[error("column {0}: the quote is never closed; close it, and write a quote inside the value as \"\"")]
    OpenQuote(usize),
    #[error(
        "column {0}: text stands outside the quotes; quote all of the value, and write a quote in it as \"\""
    )]
    OutsideQuotes(usize),
    #[error("expected {expected} {}, found {found} in {row}; {remedy}", if *expected == 1 { "column" } else { "columns" })]
    Width { expected: usize, found: usize, row: String, remedy: &'static str },
    #[error("found {0} where there are no columns; write the empty tuple as ()")]
    NotTheEmptyTuple(String),
    #[error("column {position}{}: {fault}", name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default())]
    InColumn { position: usize, name: Option<String>, fault: Box<Fault> },
    #[error("{fault}. If this line is a header, delete it or name the columns {names}")]
    InFirstRow { fault: Box<Fault>, names: String },
    #[error("the cell is empty; write an integer there or delete the row")]
    Empty,
    #[error("{0} is not an integer; write it in plain digits, or declare the column as a string")]
    NotAnInteger(String),
    #[error("{value} is outside {} to {}; correct it, or declare a type that holds it", range.start(), range.end())]
    OutOfRange { value: String, range: RangeInclusive<i64> },
    #[error("{0} is not UTF-8; save the file as UTF-8")]
    NotUtf8(String),
}

/// Quotes the start of some text for a message, with nothing in it that a terminal would act on.
pub(crate) fn excerpt(text: &[u8]) -> String {
    const MAX_CHARS: usize = 60;
    let text = String::from_utf8_lossy(text);
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
