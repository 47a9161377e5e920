//! What a file's name says about its contents.

use std::path::{Path, PathBuf};

use crate::Error;

/// The extensions that [`find_files`] tries, each also with `.gz` after it.
pub const INPUT_EXTENSIONS: [&str; 5] = ["facts", "tsv", "csv", "tbl", "parquet"];

const USE_TEXT: &str = "use a .tsv or .csv file";

/// How rows are spelled as UTF-8 text. All formats write the row of no columns as `()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Tabs and no quotes. `\t`, `\n`, `\r` and `\\` are escapes; any other backslash stands for itself.
    Tsv,
    /// As [`Format::Tsv`], but by convention with no header, so a line that can be a row is one.
    Facts,
    /// Commas, and quotes as in RFC 4180.
    Csv,
    /// A bar after each value, as TPC-H's generator writes them. It has no quotes, escapes or header, and
    /// cannot be written, since not every string can be spelled in it.
    Tbl,
    /// As [`Layout::Delimited`] describes.
    #[expect(missing_docs, reason = "the layout describes them")]
    Delimited { delimiter: u8, header: bool, offsets: bool },
}

/// How the caller says that a file is laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// As its extension says, `.gz` aside. Unknown extensions are TSV.
    #[default]
    ByName,
    /// Quotes as in RFC 4180, columns by position, and no guessing.
    Delimited {
        /// An ASCII character other than NUL, a quote or a line end.
        delimiter: u8,
        /// Whether the first record is a header. It is skipped in reading, and written from the columns' names.
        header: bool,
        /// Whether column 0 is not in the file, but is the byte offset of each record.
        offsets: bool,
    },
}

impl Layout {
    /// The format of the file, or none if it is Parquet.
    pub(crate) fn text_format(self, path: &Path) -> Result<Option<Format>, Error> {
        if let Self::Delimited { delimiter, header, offsets } = self {
            if !delimiter.is_ascii() || matches!(delimiter, 0 | b'"' | b'\n' | b'\r') {
                let remedy = "use an ASCII character other than NUL, a quote or a line end";
                return Err(Error::unsupported(path, "this delimiter", remedy));
            }
            return Ok(Some(Format::Delimited { delimiter, header, offsets }));
        }
        let plain = if is_gzip(path) { path.with_extension("") } else { path.to_owned() };
        let unsupported = |format| Err(Error::unsupported(path, format, USE_TEXT));
        match plain.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("facts") => Ok(Some(Format::Facts)),
            Some("csv") => Ok(Some(Format::Csv)),
            Some("tbl") => Ok(Some(Format::Tbl)),
            Some("parquet") => Ok(None),
            Some("arrow" | "feather") => unsupported("Arrow IPC"),
            Some("json" | "jsonl" | "ndjson") => unsupported("JSON"),
            Some("zst") => unsupported("zstd"),
            _ => Ok(Some(Format::Tsv)),
        }
    }

    /// The format of the file, if that can be written.
    pub(crate) fn writable_format(self, path: &Path) -> Result<Format, Error> {
        match self.text_format(path)? {
            None => Err(Error::unsupported(path, "writing Parquet", USE_TEXT)),
            Some(Format::Tbl) => Err(Error::unsupported(path, "writing .tbl", USE_TEXT)),
            Some(format) => Ok(format),
        }
    }
}

impl Format {
    /// The format that a file's extension stands for, if that can be written.
    pub fn for_writing(path: &Path) -> Result<Self, Error> {
        Layout::ByName.writable_format(path)
    }

    pub(crate) fn has_offsets(self) -> bool {
        matches!(self, Self::Delimited { offsets: true, .. })
    }

    #[inline]
    pub(crate) fn separator(self) -> u8 {
        match self {
            Self::Tsv | Self::Facts => b'\t',
            Self::Csv => b',',
            Self::Tbl => b'|',
            Self::Delimited { delimiter, .. } => delimiter,
        }
    }

    /// Whether a first line that could be either a header or a row is a header.
    pub(crate) fn prefers_header(self) -> bool {
        matches!(self, Self::Tsv | Self::Csv)
    }
}

pub(crate) fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// The files in `folder` that are called `stem` plus one of the [`INPUT_EXTENSIONS`].
pub fn find_files(folder: &Path, stem: &str) -> Vec<PathBuf> {
    let names = INPUT_EXTENSIONS.iter().flat_map(|ext| ["", ".gz"].map(|gz| format!("{stem}.{ext}{gz}")));
    // A broken link counts as found, so that it is reported when opened.
    names.map(|name| folder.join(name)).filter(|path| path.symlink_metadata().is_ok()).collect()
}
