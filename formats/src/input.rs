//! Opens a file as UTF-8 text. Its first bytes decide how, whatever its name says.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::{Error, Fault};

pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const BUFFER_BYTES: usize = 1 << 16;

pub(crate) type Input = BufReader<Box<dyn Read + Send>>;

/// The text of a file, decompressed and without a byte-order mark. It never seeks, so pipes work.
pub(crate) fn open(path: &Path) -> Result<Input, Error> {
    let (mut head, rest) = open_decompressed(path).map_err(|error| Error::reading(path, error))?;
    if let Some(encoding) = foreign_encoding(&head) {
        return Err(Error::Data { path: path.to_owned(), line: 1, fault: Fault::Encoding(encoding) });
    }
    if head.starts_with(BYTE_ORDER_MARK) {
        head.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(BufReader::with_capacity(BUFFER_BYTES, Box::new(Cursor::new(head).chain(rest))))
}

/// The first few bytes of the contents, and the rest.
fn open_decompressed(path: &Path) -> io::Result<(Vec<u8>, Box<dyn Read + Send>)> {
    let mut file = File::open(path)?;
    let head = read_head(&mut file)?;
    if !head.starts_with(GZIP_MAGIC) {
        return Ok((head, Box::new(file)));
    }
    let mut text = MultiGzDecoder::new(Cursor::new(head).chain(file));
    Ok((read_head(&mut text)?, Box::new(text)))
}

fn read_head(source: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    source.take(4).read_to_end(&mut head)?;
    Ok(head)
}

fn foreign_encoding(head: &[u8]) -> Option<&'static str> {
    match head {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=255, 0, 1..=255, 0] | [0, 1..=255, 0, 1..=255] => {
            Some("UTF-16")
        }
        [0x28, 0xb5, 0x2f, 0xfd] => Some("compressed with zstd"),
        b"PK\x03\x04" => Some("a ZIP archive or a spreadsheet"),
        _ => None,
    }
}
