//! Files that appear whole or not at all, and that read back as they were written.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use atomic_write_file::AtomicWriteFile;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::column::header_order;
use crate::format::is_gzip;
use crate::input::BYTE_ORDER_MARK;
use crate::{Column, Error, Format, Values, Writer, from_batch, to_batch};

/// Writes a file in the format that its name stands for. Nothing shows at the path before
/// [`FileWriter::commit`], unless it is a pipe or a device.
pub struct FileWriter {
    path: PathBuf,
    format: Format,
    columns: Vec<Column>,
    writer: Writer<Box<dyn Sink>>,
    is_empty: bool,
}

impl FileWriter {
    /// Starts a file that will replace whatever is at `path`.
    pub fn create(path: &Path, columns: &[Column]) -> Result<Self, Error> {
        let format = Format::for_writing(path)?;
        let sink = open_sink(path).map_err(|error| Error::writing(path, error))?;
        let writer = if format == Format::Csv { Writer::csv(sink) } else { Writer::tsv(sink) };
        Ok(Self { path: path.to_owned(), format, columns: columns.to_vec(), writer, is_empty: true })
    }

    /// Writes every row of a batch.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        if self.is_empty && batch.num_rows() > 0 {
            self.is_empty = false;
            self.shield_first_row(batch)?;
        }
        self.writer.write(batch).map_err(|error| Error::writing(&self.path, error))
    }

    /// Puts the file in place.
    pub fn commit(self) -> Result<(), Error> {
        self.writer.finish().and_then(Sink::commit).map_err(|error| Error::writing(&self.path, error))
    }

    /// A reader drops a byte-order mark and a header from the start of a file. Where the first row looks
    /// like one of them, this writes a real one to be dropped instead.
    fn shield_first_row(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        let values = from_batch(batch)?;
        let strings = values.iter().map_while(|column| match column {
            Values::String(strings) => Some(strings.value(0).as_bytes()),
            Values::Int(_) => None,
        });
        let written = if strings.clone().next().is_some_and(|first| first.starts_with(BYTE_ORDER_MARK)) {
            self.writer.sink().write_all(BYTE_ORDER_MARK)
        } else if self.format.prefers_header() && header_order(&self.columns, strings).is_some() {
            let name = |column: &Column| Values::String(vec![column.name.as_deref()].into());
            self.writer.write(&to_batch(1, self.columns.iter().map(name))?)
        } else {
            Ok(())
        };
        written.map_err(|error| Error::writing(&self.path, error))
    }
}

fn open_sink(path: &Path) -> io::Result<Box<dyn Sink>> {
    let file: Box<dyn Sink> = match fs::metadata(path) {
        // Renaming over a pipe, a device or a link would replace it, not write to it.
        Ok(existing) if !existing.is_file() => Box::new(File::create(path)?),
        Ok(_) => Box::new(AtomicWriteFile::open(path.canonicalize()?)?),
        Err(_) => Box::new(AtomicWriteFile::open(path)?),
    };
    Ok(if is_gzip(path) { Box::new(GzEncoder::new(file, Compression::fast())) } else { file })
}

/// A destination that must be told when its contents are complete.
trait Sink: Write {
    fn commit(self: Box<Self>) -> io::Result<()>;
}

impl Sink for File {
    fn commit(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for AtomicWriteFile {
    fn commit(self: Box<Self>) -> io::Result<()> {
        AtomicWriteFile::commit(*self)
    }
}

impl Sink for GzEncoder<Box<dyn Sink>> {
    fn commit(self: Box<Self>) -> io::Result<()> {
        self.finish()?.commit()
    }
}
