//! What a file's name says about its contents.

use std::path::{Path, PathBuf};

use crate::Error;

/// The extensions that [`find_files`] tries, each also with `.gz` after it.
pub const INPUT_EXTENSIONS: [&str; 5] = ["facts", "tsv", "csv", "tbl", "parquet"];

/// How rows are spelled. All formats are UTF-8 text, and write the row of no columns as `()`.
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
}

impl Format {
    /// The format that a file's extension stands for, `.gz` aside. Unknown extensions are TSV.
    pub fn for_reading(path: &Path) -> Result<Self, Error> {
        let plain = if is_gzip(path) { path.with_extension("") } else { path.to_owned() };
        let unsupported = |format| Err(Error::Unsupported { path: path.to_owned(), format });
        match plain.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("facts") => Ok(Self::Facts),
            Some("csv") => Ok(Self::Csv),
            Some("tbl") => Ok(Self::Tbl),
            Some("parquet") => unsupported("Parquet"),
            Some("arrow" | "feather") => unsupported("Arrow IPC"),
            Some("json" | "jsonl" | "ndjson") => unsupported("JSON"),
            Some("zst") => unsupported("zstd"),
            _ => Ok(Self::Tsv),
        }
    }

    /// As [`Format::for_reading`], but only the formats that can be written.
    pub fn for_writing(path: &Path) -> Result<Self, Error> {
        match Self::for_reading(path)? {
            Self::Tbl => Err(Error::Unsupported { path: path.to_owned(), format: "writing .tbl" }),
            format => Ok(format),
        }
    }

    pub(crate) fn separator(self) -> u8 {
        match self {
            Self::Tsv | Self::Facts => b'\t',
            Self::Csv => b',',
            Self::Tbl => b'|',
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
