//! Writes results to streams and files.

use std::io::{self, Write};
use std::path::Path;

use corsac_formats::{self as formats, Column, Encoder, Layout, OutputFile};

use corsac_frontend::{FilePredicate, Print};

use super::files::layout;
use crate::engine::{Reading, file_columns};
use crate::rows::write_pieces;
use crate::{Database, Error, ErrorKind, Format, Predicate};

/// These methods take a predicate that the last [`evaluate`](Self::evaluate) was asked for. They write its rows in
/// ascending order, a batch at a time, and encode each batch on all threads.
impl Database {
    /// Writes a predicate to a stream, in large pieces, and flushes it. Delimited text has no header.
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
    pub fn write(&self, predicate: &str, format: Format, mut sink: impl Write) -> Result<(), Error> {
        let (predicate, _) = self.evaluated(predicate)?;
        let encoder =
            Encoder::for_stream(predicate.name().as_ref(), format.inner(), &self.columns(predicate));
        let failed = |error| Error::io(format_args!("write `{}`", predicate.name()), error);
        self.encode((predicate, false), encoder.map_err(Error::from_formats)?, &mut sink, &failed)
    }

    /// Writes a predicate to a file, in the format that its extension says: `.csv`, `.jsonl`, `.parquet`, `.arrow`, or
    /// else TSV. A further `.gz` or `.zst` compresses it. The file appears whole or not at all, and
    /// [`load_file`](Self::load_file) reads the same rows back from it.
    pub fn write_file(&self, predicate: &str, path: impl AsRef<Path>) -> Result<(), Error> {
        let (predicate, _) = self.evaluated(predicate)?;
        Format::of_path(&path)?;
        self.fill(predicate, path.as_ref(), &self.columns(predicate), Layout::ByName)
    }

    /// Writes a predicate to its [`export_paths`](Predicate::export_paths), laid out as the program says. That
    /// is an error unless [`Options::allow_files`](crate::Options::allow_files) is set.
    pub fn export(&self, predicate: &str) -> Result<(), Error> {
        let files = Vec::from_iter(self.program.predicate(predicate)?.files().filter(|file| file.export));
        if files.is_empty() {
            return Err(Error::new(
                ErrorKind::Usage,
                format!("the program does not export `{predicate}` to a file"),
            ));
        }
        files.into_iter().try_for_each(|file| {
            let layout = self.permit(file)?;
            let (predicate, _) = self.evaluated(predicate)?;
            self.fill(
                predicate,
                &self.export_folder.join(&file.path),
                &named_columns(predicate, file),
                layout,
            )
        })
    }

    /// Writes what the program asks to have on standard output, and first its exports if `with_exports`. The predicates are
    /// those for which [`Predicate::prints_rows`] or [`Predicate::prints_count`] holds.
    pub fn print(&self, with_exports: bool, mut sink: impl Write) -> Result<(), Error> {
        const RULE: &str = "===============";
        let (core, failed) = (&self.program.core, |error| Error::io("print the results", error));
        let exports = core.files.iter().filter(|file| file.export && with_exports);
        let headed =
            |file: &FilePredicate| Print::Rows(FilePredicate { header: Some(Vec::new()), ..file.clone() });
        let prints = Vec::from_iter(exports.map(headed).chain(core.prints.iter().cloned()));
        // The other ranks must be done with before the sink can fail.
        let fetch = |print: &Print| match print {
            Print::Size(_) => self.count(&core[print.predicate()].name),
            Print::Rows(_) => self.engine.collect(print.predicate(), true).map(|_| 0),
        };
        let sizes = prints.iter().map(fetch).collect::<Result<Vec<_>, _>>()?;
        for (print, size) in prints.into_iter().zip(sizes) {
            let name = &core[print.predicate()].name;
            let Print::Rows(file) = print else {
                writeln!(sink, "{name}\t{size}").map_err(failed)?;
                continue;
            };
            let (predicate, _) = self.evaluated(name)?;
            let columns = named_columns(predicate, &file);
            let encoder = |file| Encoder::for_file("-".as_ref(), &columns, layout(file));
            let header = encoder(&file).and_then(Encoder::finish).map_err(Error::from_formats)?.concat();
            write!(sink, "---------------\n{name}\n{}{RULE}\n", String::from_utf8_lossy(&header))
                .map_err(failed)?;
            let rows =
                encoder(&FilePredicate { header: None, ..file.clone() }).map_err(Error::from_formats)?;
            self.encode((predicate, false), rows, &mut sink, &failed)?;
            writeln!(sink, "{RULE}").map_err(failed)?;
        }
        sink.flush().map_err(failed)
    }

    fn columns(&self, predicate: Predicate<'_>) -> Vec<Column> {
        file_columns(&self.program.core[predicate.shown()])
    }

    fn fill(
        &self,
        predicate: Predicate<'_>,
        path: &Path,
        columns: &[Column],
        layout: Layout,
    ) -> Result<(), Error> {
        let (shown, cluster) = (predicate.shown(), self.engine.cluster());
        let path = &match cluster {
            Some(cluster) if cluster.parts => OutputFile::part_of(path, cluster.rank, cluster.hosts.len()),
            Some(cluster) if cluster.rank > 0 => {
                return self.engine.collect(shown, true).and_then(|_| self.engine.wait_for_ranks(shown));
            }
            _ => path.to_owned(),
        };
        let failed = |error| Error::from_formats(formats::Error::writing(path, error));
        let encoder = Encoder::for_file(path, columns, layout).map_err(Error::from_formats)?;
        let mut file = OutputFile::create(path).map_err(failed)?;
        let written =
            self.encode((predicate, cluster.is_some_and(|it| it.parts)), encoder, &mut file, &failed);
        // A reader that has had enough is no failure of the others'.
        if written.as_ref().err().is_none_or(Error::is_closed_pipe) {
            self.engine.wait_for_ranks(shown)?;
        }
        written.and_then(|()| file.commit().map_err(failed))
    }

    fn encode(
        &self,
        (predicate, in_parts): (Predicate<'_>, bool),
        mut encoder: Encoder,
        sink: &mut dyn Write,
        failed: &dyn Fn(io::Error) -> Error,
    ) -> Result<(), Error> {
        if self.escape_formulas {
            encoder.escape_formulas();
        }
        let mut put = |pieces| write_pieces(pieces, sink, failed);
        self.engine.read(predicate.shown(), Reading { quotes: encoder.quotes_all(), in_parts }, |rows| {
            let batch = rows.batch()?;
            put(self.engine.on_threads(|| encoder.encode(&batch)))
        })?;
        put(self.engine.on_threads(|| encoder.finish()))?;
        sink.flush().map_err(failed)
    }
}

/// The columns of a predicate, under the names that the header of its file has.
fn named_columns(predicate: Predicate<'_>, file: &FilePredicate) -> Vec<Column> {
    let mut columns = file_columns(predicate.core());
    let names = file.header.iter().flatten().rev();
    columns.iter_mut().rev().zip(names).for_each(|(column, name)| column.name = Some(name.clone()));
    columns
}
