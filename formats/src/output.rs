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
use crate::text::BYTE_ORDER_MARK;
use crate::{Column, Error, Format, Layout, Values, Writer, from_batch, to_batch};

/// Writes a file of text. Nothing shows at the path before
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
    pub fn create(path: &Path, columns: &[Column], layout: Layout) -> Result<Self, Error> {
        let format = layout.writable_format(path)?;
        let sink = open_sink(path).map_err(|error| Error::writing(path, error))?;
        let writer = Writer::new(sink, format);
        let mut file =
            Self { path: path.to_owned(), format, columns: columns.to_vec(), writer, is_empty: true };
        if let Format::Delimited { header: true, .. } = format {
            file.write(&file.header()?)?;
        }
        Ok(file)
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
        let written = values.iter().skip(self.format.has_offsets().into());
        let cells = Vec::from_iter(written.map(|column| column.get(0).to_string()));
        let cells = cells.iter().map(String::as_bytes);
        let written = if cells.clone().next().is_some_and(|first| first.starts_with(BYTE_ORDER_MARK)) {
            self.writer.sink().write_all(BYTE_ORDER_MARK)
        } else if self.format.prefers_header() && header_order(&self.columns, cells).is_some() {
            self.writer.write(&self.header()?)
        } else {
            Ok(())
        };
        written.map_err(|error| Error::writing(&self.path, error))
    }

    /// The columns' names as a row. One without a name is called by its position.
    fn header(&self) -> Result<RecordBatch, Error> {
        let name = |(column, position): (&Column, usize)| {
            Values::String(vec![column.name.clone().unwrap_or_else(|| format!("column{position}"))].into())
        };
        let first = usize::from(!self.format.has_offsets());
        Ok(to_batch(1, self.columns.iter().zip(first..).map(name))?)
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
