//! Opens a file as UTF-8 text. Its first bytes decide how, whatever its name says.

use std::io::{self, BufRead, BufReader, Read};

use flate2::read::MultiGzDecoder;

use crate::source::Request;
use crate::storage::{Storage, head};
use crate::{Error, Fault, Place};

pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Text, decompressed and without a byte-order mark.
pub(super) struct Input {
    pub reader: Box<dyn Read + Send>,
    /// The bytes before its first, counted after decompression.
    pub offset: u64,
    /// Whether it starts with the file's first line.
    pub is_top: bool,
}

impl Input {
    /// All of a file.
    pub(super) fn whole(request: Request, is_gzip: bool) -> Result<Self, Error> {
        let stored = request.storage.reader(0);
        let mut rest: Box<dyn Read + Send> =
            if is_gzip { Box::new(MultiGzDecoder::new(stored)) } else { Box::new(stored) };
        let mut head = head(&mut rest).map_err(|error| Error::reading(request.path, error))?;
        if let Some(encoding) = foreign_encoding(&head) {
            return Err(Error::data(request.path, Place::Line(1), Fault::Encoding(encoding)));
        }
        let skipped = if head.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        head.drain(..skipped);
        Ok(Self { reader: Box::new(io::Cursor::new(head).chain(rest)), offset: skipped as u64, is_top: true })
    }

    /// The rest of a file that is not compressed.
    pub(super) fn at(storage: &Storage, offset: u64) -> Self {
        Self { reader: Box::new(storage.reader(offset)), offset, is_top: false }
    }
}

/// Where the first line starts that does so at `from` or later, but at most `to`. `from` is not 0.
pub(super) fn line_start(storage: &Storage, from: u64, to: u64) -> io::Result<u64> {
    let skipped = BufReader::new(storage.reader(from - 1).take(to - from + 1)).skip_until(b'\n')?;
    Ok(from - 1 + skipped as u64)
}

fn foreign_encoding(head: &[u8]) -> Option<&'static str> {
    match head {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..] => {
            Some("UTF-16")
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some("compressed with zstd"),
        [b'P', b'K', 3, 4, ..] => Some("a ZIP archive or a spreadsheet"),
        b"PAR1\x15" => Some("Parquet, but its name does not end in .parquet"),
        _ => None,
    }
}
