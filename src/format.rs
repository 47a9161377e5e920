//! The formats of files, and what a caller can say about a file so that it is not guessed.

use std::path::Path;

use corsac_formats::{self as formats, Dialect, Encoder, Encoding};

use crate::{Error, ErrorKind};

/// How rows are stored. Delimited text writes the row of no columns as `()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Tabs between values and no quotes. Strings have `\t`, `\n`, `\r` and `\\` escaped.
    Tsv,
    /// Commas between values, and quotes as in RFC 4180.
    Csv,
    /// A JSON object on each line.
    JsonLines,
    /// Apache Parquet.
    Parquet,
    /// An Arrow IPC file. A stream can be read too.
    Arrow,
}

/// How delimited text spells a string that holds a delimiter or a line break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Quoting {
    /// In quotes, as in RFC 4180.
    Quotes,
    /// With `\t`, `\n`, `\r` and `\\`.
    Escapes,
    /// It cannot: quotes and backslashes stand for themselves.
    None,
}

/// How to read the files of one predicate. Whatever is `None` is worked out from a file's name and contents.
///
/// ```
/// # use corsac::{Database, FileOptions, Options, Program};
/// let program = Program::from_text("fares.logic", "fare(port, price) -> string(port), decimal(price).")?;
/// let mut database = Database::open(&program, Options::default())?;
/// let mut german = FileOptions::default();
/// german.delimiter = Some(';');
/// german.decimal_comma = Some(true);
/// database.set_file_options("fare", &german)?;
/// # Ok::<(), corsac::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileOptions {
    /// Stands in for the file's extension.
    pub format: Option<Format>,
    /// What separates values: an ASCII character other than NUL, a quote or a line end. A space stands for any run of
    /// spaces and tabs.
    pub delimiter: Option<char>,
    /// How a string holds a delimiter or a line break.
    pub quoting: Option<Quoting>,
    /// Whether the first line that is no comment is a header.
    pub header: Option<bool>,
    /// How many lines to pass over at the top. No more are then taken for titles.
    pub skip_lines: Option<u64>,
    /// The encoding of text that has no byte-order mark, by a name that web browsers know, such as `windows-1251`.
    pub encoding: Option<String>,
    /// Whether numbers are like `1.234,5`, as opposed to `1,234.5`.
    pub decimal_comma: Option<bool>,
    /// Whether `01/02/2024` is in February.
    pub day_first: Option<bool>,
    /// Whether to drop the rows that are at fault. A [`Warning`](crate::Warning) counts them.
    pub skip_bad_rows: bool,
}

impl Format {
    /// The format in which [`Database::write_file`](crate::Database::write_file) would write `path`, or its reason to
    /// refuse the name.
    pub fn of_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        let refused = |why: formats::Error| Error::new(ErrorKind::Usage, why.to_string());
        Ok(match Encoder::format_of(path.as_ref()).map_err(refused)? {
            formats::Format::Csv => Self::Csv,
            formats::Format::JsonLines => Self::JsonLines,
            formats::Format::Parquet => Self::Parquet,
            formats::Format::Arrow => Self::Arrow,
            _ => Self::Tsv,
        })
    }

    pub(crate) fn inner(self) -> formats::Format {
        match self {
            Self::Tsv => formats::Format::Tsv,
            Self::Csv => formats::Format::Csv,
            Self::JsonLines => formats::Format::JsonLines,
            Self::Parquet => formats::Format::Parquet,
            Self::Arrow => formats::Format::Arrow,
        }
    }
}

impl FileOptions {
    pub(crate) fn dialect(&self) -> Result<Dialect, Error> {
        let refused = |why| Error::new(ErrorKind::Usage, why);
        let delimiter = |delimiter: char| {
            u8::try_from(delimiter).ok().filter(|&byte| Dialect::is_delimiter(byte)).ok_or_else(|| {
                refused(format!("{delimiter:?} cannot be a delimiter; use an ASCII character other than NUL, a quote or a line end"))
            })
        };
        let encoding = |name: &String| {
            Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(|| {
                refused(format!(
                    "no encoding is called {name:?}; use a name such as utf-8, utf-16le, latin1 or shift_jis"
                ))
            })
        };
        Ok(Dialect {
            format: self.format.map(Format::inner),
            delimiter: self.delimiter.map(delimiter).transpose()?,
            quoting: self.quoting.map(|quoting| match quoting {
                Quoting::Quotes => formats::Quoting::Quotes,
                Quoting::Escapes => formats::Quoting::Escapes,
                Quoting::None => formats::Quoting::None,
            }),
            header: self.header,
            skip_lines: self.skip_lines,
            encoding: self.encoding.as_ref().map(encoding).transpose()?,
            decimal_comma: self.decimal_comma,
            day_first: self.day_first,
            skip_bad_rows: self.skip_bad_rows,
        })
    }
}
