//! Rows that have been brought back from the device, and the forms that they can be given in.

use std::fmt;
use std::io::{self, Write};

use arrow_array::RecordBatch;
use corsac_formats::{self as formats, Encoder};
use corsac_frontend::Column;

use super::FromRow;
use crate::engine::{self, Batch};
use crate::{Error, ErrorKind, Format, Value};

/// Rows that were read from a database: in ascending order, each once, and held by column. They do not borrow the
/// database, and later changes to it leave them as they are.
///
/// ```
/// # use corsac::{Database, Format, Options, Program, Value};
/// let text = r#"berths(port, count) -> string(port), int(count). berths("Oslo", 12). berths("Kiel", 7)."#;
/// let mut database = Database::open(&Program::from_text("ports.logic", text)?, Options::default())?;
/// database.evaluate(&["berths"])?;
/// let rows = database.read("berths")?;
///
/// assert_eq!(rows.column_names(), ["port", "count"]);
/// assert_eq!(rows.to_vec::<(String, i64)>()?, [("Kiel".into(), 7), ("Oslo".into(), 12)]);
/// assert_eq!(rows.iter().next(), Some(vec![Value::from("Kiel"), Value::from(7)]));
/// assert_eq!(rows.to_arrow()?[0].num_rows(), 2);
///
/// let mut csv = Vec::new();
/// rows.write(Format::Csv, &mut csv)?;
/// assert_eq!(csv, b"Kiel,7\nOslo,12\n");
/// # Ok::<(), corsac::Error>(())
/// ```
#[derive(Clone)]
pub struct Rows {
    columns: Vec<formats::Column>,
    names: Vec<String>,
    batches: Vec<Batch>,
    escape_formulas: bool,
}

impl Rows {
    pub(crate) fn new(columns: &[Column], batches: Vec<Batch>) -> Self {
        let columns = Vec::from_iter(columns.iter().map(engine::file_column));
        Self { names: formats::column_names(&columns), columns, batches, escape_formulas: false }
    }

    /// Carries [`Options::escape_formulas`](crate::Options::escape_formulas) over to [`Self::write`].
    pub(crate) fn escaping_formulas(self, escape_formulas: bool) -> Self {
        Self { escape_formulas, ..self }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.batches.iter().map(Batch::count).sum()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A name for each column: its variable, or `column1`, `column2` and so on where it has none or names repeat.
    pub fn column_names(&self) -> &[String] {
        &self.names
    }

    /// The values of each row.
    pub fn iter(&self) -> impl Iterator<Item = Vec<Value>> {
        self.values().map(Vec::from_iter)
    }

    /// The rows as [tuples](FromRow). It is an error if their length or their types are not those of the columns.
    pub fn to_vec<T: FromRow>(&self) -> Result<Vec<T>, Error> {
        let refused =
            |why| Error::new(ErrorKind::Usage, format!("cannot read the rows as such tuples: {why}"));
        if let Some(length) = T::LENGTH.filter(|&length| length != self.columns.len()) {
            return Err(refused(format!(
                "their length is {length}, but the arity is {}",
                self.columns.len()
            )));
        }
        self.values().map(|row| T::from_values(row).map_err(refused)).collect()
    }

    /// The rows as Arrow batches with one schema, which is that of [`Format::Arrow`]. There is at least one batch.
    ///
    /// | Type | Arrow type |
    /// |---|---|
    /// | `int` | `Int64` |
    /// | `decimal` | `Decimal128(36, 18)` |
    /// | `float` | `Float64` |
    /// | `boolean` | `Boolean` |
    /// | `datetime` | `Timestamp(Microsecond, None)` |
    /// | `string`, and an entity with no reference mode | `LargeUtf8` |
    ///
    /// Rows of no columns get one called `holds`, which is true.
    pub fn to_arrow(&self) -> Result<Vec<RecordBatch>, Error> {
        let batches = self.batches.iter().map(Batch::batch).collect::<Result<Vec<_>, _>>()?;
        formats::export_batches(&self.columns, &batches).map_err(Error::from_arrow)
    }

    /// Writes the rows to a stream, and flushes it, as [`Database::write`](crate::Database::write) does.
    pub fn write(&self, format: Format, mut sink: impl Write) -> Result<(), Error> {
        let encoder = Encoder::for_stream("the rows".as_ref(), format.inner(), &self.columns);
        let mut encoder = encoder.map_err(Error::from_formats)?;
        if self.escape_formulas {
            encoder.escape_formulas();
        }
        let failed = |error| Error::io("write the rows", error);
        for batch in &self.batches {
            write_pieces(encoder.encode(&batch.batch()?), &mut sink, &failed)?;
        }
        write_pieces(encoder.finish(), &mut sink, &failed)?;
        sink.flush().map_err(failed)
    }

    fn values(&self) -> impl Iterator<Item = impl Iterator<Item = Value>> {
        self.batches
            .iter()
            .flat_map(|batch| (0..batch.count()).map(|at| batch.row(at).map(Value::from_inner)))
    }
}

/// Shows the first few rows.
impl fmt::Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 10;
        f.debug_struct("Rows")
            .field("columns", &self.names)
            .field("len", &self.len())
            .field("first", &Vec::from_iter(self.iter().take(SHOWN)))
            .finish()
    }
}

/// Writes what an [`Encoder`] gave.
pub(crate) fn write_pieces(
    pieces: Result<Vec<Vec<u8>>, formats::Error>,
    sink: &mut dyn Write,
    failed: &dyn Fn(io::Error) -> Error,
) -> Result<(), Error> {
    pieces.map_err(Error::from_formats)?.iter().try_for_each(|piece| sink.write_all(piece)).map_err(failed)
}
