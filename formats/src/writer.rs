//! Spells batches as text.

use std::io::{self, Write};

use arrow_array::RecordBatch;

use crate::{Format, Values, from_batch};

/// Writes rows as text, with no header and with LF line ends.
pub struct Writer<W> {
    sink: W,
    format: Format,
    /// One batch's text, so that the sink needs no buffer of its own.
    text: Vec<u8>,
}

impl<W: Write> Writer<W> {
    /// Writes [`Format::Tsv`].
    pub fn tsv(sink: W) -> Self {
        Self::new(sink, Format::Tsv)
    }

    /// Writes [`Format::Csv`].
    pub fn csv(sink: W) -> Self {
        Self::new(sink, Format::Csv)
    }

    pub(crate) fn new(sink: W, format: Format) -> Self {
        Self { sink, format, text: Vec::new() }
    }

    /// Writes every row of a batch.
    pub fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let columns = from_batch(batch).map_err(io::Error::other)?;
        let columns = columns.get(usize::from(self.format.has_offsets())..).unwrap_or_default();
        let separator = self.format.separator();
        let has_quotes = matches!(self.format, Format::Csv | Format::Delimited { .. });
        let integers_are_bare = !matches!(separator, b'-' | b'0'..=b'9');
        let spell = |value: &str, text: &mut Vec<u8>| {
            if has_quotes { quote(value, separator, text) } else { escape(value, text) }
        };
        let mut digits = itoa::Buffer::new();
        self.text.clear();
        for row in 0..batch.num_rows() {
            for (at, column) in columns.iter().enumerate() {
                if at > 0 {
                    self.text.push(separator);
                }
                match column {
                    Values::Int(values) if integers_are_bare => {
                        self.text.extend_from_slice(digits.format(values.value(row)).as_bytes())
                    }
                    Values::String(values) => spell(values.value(row), &mut self.text),
                    other => spell(&other.get(row).to_string(), &mut self.text),
                }
            }
            self.text.extend_from_slice(if columns.is_empty() { b"()\n" } else { b"\n" });
        }
        self.sink.write_all(&self.text)
    }

    /// Flushes the sink and gives it back.
    pub fn finish(mut self) -> io::Result<W> {
        self.sink.flush()?;
        Ok(self.sink)
    }

    pub(crate) fn sink(&mut self) -> &mut W {
        &mut self.sink
    }
}

fn escape(value: &str, text: &mut Vec<u8>) {
    for byte in value.bytes() {
        match byte {
            b'\t' => text.extend_from_slice(br"\t"),
            b'\n' => text.extend_from_slice(br"\n"),
            b'\r' => text.extend_from_slice(br"\r"),
            b'\\' => text.extend_from_slice(br"\\"),
            _ => text.push(byte),
        }
    }
}

/// The empty string is quoted too, since alone it would make a blank line.
fn quote(value: &str, separator: u8, text: &mut Vec<u8>) {
    if value.is_empty() || value.contains([separator.into(), '"', '\n', '\r']) {
        text.push(b'"');
        text.extend_from_slice(value.replace('"', "\"\"").as_bytes());
        text.push(b'"');
    } else {
        text.extend_from_slice(value.as_bytes());
    }
}
