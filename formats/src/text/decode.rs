//! Turns a file into UTF-8 whose lines end in LF or CRLF.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use memchr::memchr;

use crate::storage::{Storage, head};

pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// How much is decoded at a time, and how much is looked at to tell what ends the lines.
const PIECE_BYTES: usize = 1 << 16;

/// A file as text. Offsets count its bytes after decoding, a byte-order mark included.
pub(super) struct Text<'a> {
    storage: &'a Storage,
    /// None where it is only presumed to be UTF-8.
    encoding: Option<&'static Encoding>,
    is_compressed: bool,
    /// Whether a lone carriage return ends each line, as in files from old Macintosh programs.
    has_returns: bool,
    /// Where the first line starts.
    pub start: u64,
}

/// Text from some offset on.
pub(super) struct Input<'a> {
    pub reader: Box<dyn Read + Send + 'a>,
    pub offset: u64,
}

impl<'a> Text<'a> {
    /// A byte-order mark overrules the encoding that is given.
    pub(super) fn open(storage: &'a Storage, given: Option<&'static Encoding>) -> io::Result<Self> {
        let head = head(storage.decompressed()?)?;
        let marked = Encoding::for_bom(&head).map(|(encoding, _)| encoding);
        let encoding = marked.or(given).or(match *head {
            [1..=255, 0, 1..=255, 0, ..] => Some(UTF_16LE),
            [0, 1..=255, 0, 1..=255, ..] => Some(UTF_16BE),
            _ => None,
        });
        let start = marked.map_or(0, |_| BYTE_ORDER_MARK.len() as u64);
        let is_compressed = storage.compression()?.is_some();
        let mut text = Self { storage, encoding, is_compressed, has_returns: false, start };
        let mut top = Vec::new();
        text.at(0)?.reader.take(PIECE_BYTES as u64).read_to_end(&mut top)?;
        let is_quoted = |at| top[..at].iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
        text.has_returns =
            memchr(b'\n', &top).is_none() && memchr(b'\r', &top).is_some_and(|at| !is_quoted(at));
        Ok(text)
    }

    pub(super) fn is_presumed_utf8(&self) -> bool {
        self.encoding.is_none()
    }

    /// Its size, if it is stored just as it is read. Only then can it be entered in the middle at no cost.
    pub(super) fn plain_size(&self) -> Option<u64> {
        let is_plain = !self.is_compressed && !self.has_returns && self.encoding.is_none_or(|it| it == UTF_8);
        is_plain.then(|| self.storage.size())
    }

    pub(super) fn at(&self, offset: u64) -> io::Result<Input<'static>> {
        if self.plain_size().is_some() {
            return Ok(Input { reader: Box::new(self.storage.reader(offset)), offset });
        }
        let mut reader = self.storage.decompressed()?;
        if let Some(encoding) = self.encoding.filter(|&it| it != UTF_8) {
            let decoder = Some(encoding.new_decoder_without_bom_handling());
            let stored = BufReader::with_capacity(PIECE_BYTES, reader);
            reader = Box::new(Transcoded { stored, decoder, piece: io::Cursor::default() });
        }
        if self.has_returns {
            reader = Box::new(ReturnsAsNewlines(reader));
        }
        io::copy(&mut reader.by_ref().take(offset), &mut io::sink())?;
        Ok(Input { reader, offset })
    }

    /// Where the first line starts that does so at `from` or later, but at most `to`. `from` is not 0.
    pub(super) fn line_start(&self, from: u64, to: u64) -> io::Result<u64> {
        let skipped = BufReader::new(self.at(from - 1)?.reader.take(to - from + 1)).skip_until(b'\n')?;
        Ok(from - 1 + skipped as u64)
    }

    /// Whether some line is UTF-8 and not just ASCII, which text in another encoding hardly ever is.
    pub(super) fn has_utf8(&self) -> io::Result<bool> {
        let (mut reader, mut line) = (BufReader::new(self.at(0)?.reader), Vec::new());
        while reader.by_ref().take(PIECE_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
            if !line.is_ascii() && str::from_utf8(&line).is_ok() {
                return Ok(true);
            }
            line.clear();
        }
        Ok(false)
    }
}

/// Text in another encoding. What is malformed becomes a byte that UTF-8 never has, so that it is reported with its line.
struct Transcoded<R> {
    stored: R,
    /// None after the end.
    decoder: Option<Decoder>,
    piece: io::Cursor<Vec<u8>>,
}

impl<R: BufRead> Read for Transcoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let (Some(decoder), []) = (&mut self.decoder, self.piece.fill_buf()?) {
            let (stored, piece) = (self.stored.fill_buf()?, self.piece.get_mut());
            let is_last = stored.is_empty();
            piece.resize(PIECE_BYTES, 0);
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(stored, piece, is_last);
            piece.truncate(written);
            match result {
                DecoderResult::Malformed(..) => piece.push(0xff),
                DecoderResult::InputEmpty if is_last => self.decoder = None,
                DecoderResult::InputEmpty | DecoderResult::OutputFull => {}
            }
            self.stored.consume(read);
            self.piece.set_position(0);
        }
        self.piece.read(buffer)
    }
}

struct ReturnsAsNewlines<R>(R);

impl<R: Read> Read for ReturnsAsNewlines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        buffer[..count].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(count)
    }
}
