//! Reads results back from the device: as counts, as values, or as text.

use std::io::Write;
use std::path::Path;

use corsac_formats::{self as formats, FileWriter, Layout, Writer};

use crate::engine::file_columns;
use crate::{Database, Error, ErrorKind, Predicate, Value};

/// How rows are written. The text formats have no header, and write the row of no columns as `()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Tabs between values and no quotes. Strings have `\t`, `\n`, `\r` and `\\` escaped.
    Tsv,
    /// Commas between values, and quotes as in RFC 4180.
    Csv,
}

impl Format {
    /// The format in which [`Database::write_file`] would write `path`, or its reason to refuse the name.
    pub fn of_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        match formats::Format::for_writing(path.as_ref()) {
            Ok(formats::Format::Csv) => Ok(Self::Csv),
            Ok(_) => Ok(Self::Tsv),
            Err(refusal) => Err(Error::new(ErrorKind::Usage, refusal.to_string())),
        }
    }
}

/// These methods take a predicate that the last [`evaluate`](Self::evaluate) was asked for. Rows come in
/// ascending order, each once.
impl Database {
    /// The number of rows in a predicate.
    pub fn count(&self, predicate: &str) -> Result<u64, Error> {
        Ok(self.evaluated(predicate)?.1)
    }

    /// All the rows of a predicate. For many rows, prefer [`for_each_row`](Self::for_each_row).
    pub fn rows(&self, predicate: &str) -> Result<Vec<Vec<Value>>, Error> {
        let mut rows = Vec::new();
        self.for_each_row(predicate, |row| {
            rows.push(row.to_vec());
            Ok::<_, Error>(())
        })?;
        Ok(rows)
    }

    /// Calls `visit` with each row of a predicate, until it fails.
    pub fn for_each_row<E: From<Error>>(
        &self,
        predicate: &str,
        mut visit: impl FnMut(&[Value]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (predicate, _) = self.evaluated(predicate)?;
        let mut row = Vec::new();
        let mut outcome = Ok(());
        let read = self.engine.read(predicate.shown(), |rows| {
            outcome = (0..rows.count()).try_for_each(|at| {
                row.clear();
                row.extend(rows.row(at).map(Value::from_inner));
                visit(&row)
            });
            // The engine stops only for an `Error`. The caller's own takes this one's place below.
            outcome.as_ref().copied().map_err(|_| Error::new(ErrorKind::Internal, "stopped by the caller"))
        });
        outcome?;
        Ok(read?)
    }

    /// Writes a predicate to a stream, in large pieces, and flushes it.
    ///
    /// ```
    /// # use corsac::{Database, Format, Options, Program};
    /// let program = Program::from_text("ports.logic", r#"port("Oslo", 2). port("Bergen, Norway", 1)."#)?;
    /// let mut database = Database::open(&program, Options::default())?;
    /// database.evaluate(&["port"])?;
    /// let mut text = Vec::new();
    /// database.write("port", Format::Csv, &mut text)?;
    /// assert_eq!(text, b"\"Bergen, Norway\",1\nOslo,2\n");
    /// # Ok::<(), corsac::Error>(())
    /// ```
    pub fn write(&self, predicate: &str, format: Format, sink: impl Write) -> Result<(), Error> {
        let (predicate, _) = self.evaluated(predicate)?;
        let failed = |error| Error::io(format_args!("write `{}`", predicate.name()), error);
        let mut writer = match format {
            Format::Tsv => Writer::tsv(sink),
            Format::Csv => Writer::csv(sink),
        };
        self.engine.read(predicate.shown(), |rows| writer.write(&rows.batch()?).map_err(failed))?;
        writer.finish().map(drop).map_err(failed)
    }

    /// Writes a predicate to a file, as CSV if its name ends in `.csv` and otherwise as TSV. A further `.gz`
    /// compresses it. The file appears whole or not at all, and [`load_file`](Self::load_file) reads the
    /// same rows back from it.
    pub fn write_file(&self, predicate: &str, path: impl AsRef<Path>) -> Result<(), Error> {
        let (predicate, _) = self.evaluated(predicate)?;
        Format::of_path(&path)?;
        let columns = file_columns(&self.program.core[predicate.shown()]);
        self.fill(predicate, FileWriter::create(path.as_ref(), &columns, Layout::default()))
    }

    /// Writes a predicate to its [`export_path`](Predicate::export_path), laid out as the program says. That
    /// is an error unless [`Options::allow_files`](crate::Options::allow_files) is set.
    pub fn export(&self, predicate: &str) -> Result<(), Error> {
        let file = self.program.predicate(predicate)?.file().filter(|file| file.export).ok_or_else(|| {
            Error::new(ErrorKind::Usage, format!("the program does not export `{predicate}` to a file"))
        })?;
        let layout = self.permit(file)?;
        let (predicate, _) = self.evaluated(predicate)?;
        let mut columns = file_columns(predicate.core());
        let written = columns.iter_mut().skip(file.offsets.into());
        written.zip(file.header.iter().flatten()).for_each(|(column, name)| column.name = Some(name.clone()));
        self.fill(predicate, FileWriter::create(file.path.as_ref(), &columns, layout))
    }

    fn fill(&self, predicate: Predicate<'_>, file: Result<FileWriter, formats::Error>) -> Result<(), Error> {
        let mut file = file.map_err(Error::from_formats)?;
        self.engine
            .read(predicate.shown(), |rows| file.write(&rows.batch()?).map_err(Error::from_formats))?;
        file.commit().map_err(Error::from_formats)
    }

    /// The predicate and its size, if the engine holds its rows and they reflect every fact given.
    fn evaluated(&self, name: &str) -> Result<(Predicate<'_>, u64), Error> {
        let predicate = self.program.predicate(name)?;
        self.engine.count(predicate.shown()).map(|count| (predicate, count)).ok_or_else(|| {
            Error::new(ErrorKind::Usage, format!("`{name}` is not up to date; evaluate it before reading it"))
        })
    }
}
