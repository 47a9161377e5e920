//! What a file's name and its first bytes say about its contents.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;

use crate::compression::Compression;

/// The extensions that [`find_files`] looks for, each also with `.gz` or `.zst` after it.
pub const INPUT_EXTENSIONS: [&str; 10] =
    ["facts", "tsv", "csv", "tbl", "mtx", "jsonl", "ndjson", "parquet", "arrow", "feather"];

/// A kind of file. Delimited text writes the row of no columns as `()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Tabs and escapes.
    Tsv,
    /// As [`Format::Tsv`], but by convention with no header, so a line that can be a row is one.
    Facts,
    /// Commas and quotes. Spreadsheets give the name to files with other delimiters too.
    Csv,
    /// A bar after each value, as TPC-H's generator writes them. It has no quotes, escapes or header, and
    /// cannot be written, since not every string can be spelled in it.
    Tbl,
    /// The entries of a sparse matrix, below a banner and its size. It cannot be written.
    MatrixMarket,
    /// A JSON object or array on each line.
    JsonLines,
    /// Apache Parquet.
    Parquet,
    /// An Arrow IPC file or stream.
    Arrow,
}

impl Format {
    /// What the extension stands for, if anything. That of a compression is passed over.
    pub fn of_name(path: &Path) -> Option<Self> {
        Some(match Compression::stripped(path).extension()?.to_ascii_lowercase().to_str()? {
            "tsv" => Self::Tsv,
            "facts" => Self::Facts,
            "csv" => Self::Csv,
            "tbl" => Self::Tbl,
            "mtx" => Self::MatrixMarket,
            "jsonl" | "ndjson" | "json" => Self::JsonLines,
            "parquet" => Self::Parquet,
            "arrow" | "arrows" | "feather" | "ipc" => Self::Arrow,
            _ => return None,
        })
    }

    /// The binary format that starts with these bytes.
    pub(crate) fn of_head(head: &[u8]) -> Option<Self> {
        match head {
            [b'P', b'A', b'R', b'1', 0x15, ..] => Some(Self::Parquet),
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, 0] | [0xff, 0xff, 0xff, 0xff, ..] => Some(Self::Arrow),
            _ => None,
        }
    }
}

/// The files in a folder that have one of the [`INPUT_EXTENSIONS`], in any letter case, by what stands before that.
pub fn find_files(folder: &Path) -> io::Result<HashMap<String, Vec<PathBuf>>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let plain = Compression::stripped(&path);
        let extension = plain.extension().unwrap_or_default();
        let rank = INPUT_EXTENSIONS.iter().position(|known| extension.eq_ignore_ascii_case(known));
        let stem = plain.file_stem().and_then(|stem| stem.to_str());
        found.extend(rank.zip(stem).map(|(rank, stem)| (rank, stem.to_owned(), path)));
    }
    Ok(found.into_iter().sorted().map(|(_, stem, path)| (stem, path)).into_group_map())
}
