//! Rows that a caller has given, and their conversion to the columns of a predicate.

use std::fmt;

use arrow_array::RecordBatch;
use corsac_formats::{self as formats, Place};
use corsac_frontend::{Builtin, Column, Type};
use corsac_values as inner;
use itertools::Itertools;

use super::{IntoRow, noun};
use crate::{Error, ErrorKind, Value, engine};

/// Rows on their way into a database. They are checked by the call that takes them.
///
/// Any iterator or collection of [rows](IntoRow) converts into `Facts`. As in rules, an int then widens to a decimal or
/// a float, and a decimal to a float. An entity is given as its reference mode. For millions of rows,
/// [Arrow batches](Self::arrow) are quicker and take less memory.
#[derive(Clone)]
pub struct Facts(Given);

#[derive(Clone)]
enum Given {
    /// The rows end to end, with `None` for a NaN, and where each row ends.
    Values {
        cells: Vec<Option<Value>>,
        ends: Vec<usize>,
    },
    Arrow(Vec<RecordBatch>),
}

impl<I: IntoIterator<Item: IntoRow>> From<I> for Facts {
    fn from(rows: I) -> Self {
        let mut cells = Vec::new();
        let append = |row: I::Item| {
            super::into_row::sealed::Row::append_to(row, &mut cells);
            cells.len()
        };
        let ends = rows.into_iter().map(append).collect();
        Self(Given::Values { cells, ends })
    }
}

impl Facts {
    /// The rows of Arrow batches, which are read as those of an Arrow file are.
    ///
    /// Columns go by name if a batch has the name of each variable of the declaration, and it may then have others too.
    /// Otherwise they go by position. A column may have any type whose values convert exactly: integers and floats of any
    /// width, decimals, dates and timestamps, strings in any layout, or a dictionary of those. A null is an error.
    ///
    /// ```
    /// # use corsac::{Database, Facts, Options, Program};
    /// use corsac::arrow_array::{ArrayRef, Int16Array, RecordBatch, StringArray};
    /// use std::sync::Arc;
    ///
    /// let program = Program::from_text("ages.logic", "age(name, years) -> string(name), int(years).")?;
    /// let mut database = Database::open(&program, Options::default())?;
    /// let batch = RecordBatch::try_from_iter([
    ///     ("years", Arc::new(Int16Array::from(vec![41, 36])) as ArrayRef),
    ///     ("name", Arc::new(StringArray::from(vec!["Alan", "Ada"]))),
    /// ])?;
    /// database.insert("age", Facts::arrow([batch]))?;
    /// database.evaluate(&["age"])?;
    /// assert_eq!(database.read("age")?.to_vec::<(String, i64)>()?[0], ("Ada".to_owned(), 36));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn arrow(batches: impl IntoIterator<Item = RecordBatch>) -> Self {
        Self(Given::Arrow(batches.into_iter().collect()))
    }

    /// The rows with just the types of `columns`, none of which holds entities. No batch is empty. An error says what
    /// could not be done with them, in a verb and a preposition.
    pub(crate) fn batches(
        &self,
        (verb, preposition): (&str, &str),
        predicate: &str,
        columns: &[Column],
    ) -> Result<Vec<RecordBatch>, Error> {
        let refused = |place, fault: &dyn fmt::Display| {
            let rows =
                if let Place::Row(number) = place { format!("row {number}") } else { "a batch".into() };
            Error::new(ErrorKind::Data, format!("cannot {verb} {rows} {preposition} `{predicate}`: {fault}"))
        };
        match &self.0 {
            Given::Values { cells, ends } => {
                let rows = [&0].into_iter().chain(ends).zip(ends).map(|(&start, &end)| &cells[start..end]);
                let checked = rows.zip(1..).map(|(row, number)| {
                    convert_row(row, columns).map_err(|fault| refused(Place::Row(number), &fault))
                });
                checked.process_results(|rows| engine::batches(columns, rows))?
            }
            Given::Arrow(batches) => {
                let columns = Vec::from_iter(columns.iter().map(engine::file_column));
                formats::read_batches(predicate.as_ref(), batches, &columns).map_err(|error| match error {
                    formats::Error::Data { place, fault, .. } => refused(place, &fault),
                    other => Error::from_formats(other),
                })
            }
        }
    }
}

impl fmt::Debug for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = match &self.0 {
            Given::Values { ends, .. } => ends.len(),
            Given::Arrow(batches) => batches.iter().map(RecordBatch::num_rows).fold(0, usize::saturating_add),
        };
        f.debug_struct("Facts").field("rows", &rows).finish_non_exhaustive()
    }
}

/// A row with just the types of `columns`, or what is wrong with it.
pub(crate) fn checked_row(row: impl IntoRow, columns: &[Column]) -> Result<Vec<inner::Value>, String> {
    let mut cells = Vec::new();
    super::into_row::sealed::Row::append_to(row, &mut cells);
    convert_row(&cells, columns)
}

fn convert_row(row: &[Option<Value>], columns: &[Column]) -> Result<Vec<inner::Value>, String> {
    if row.len() != columns.len() {
        return Err(format!("its length is {}, but the predicate's arity is {}", row.len(), columns.len()));
    }
    let cell = |((value, column), number): ((&Option<Value>, &Column), u64)| {
        let value = value.as_ref().ok_or_else(|| "cannot hold a NaN".to_owned());
        value
            .and_then(|it| convert(it.to_inner(), column))
            .map_err(|fault| format!("column {number} {fault}"))
    };
    row.iter().zip(columns).zip(1..).map(cell).collect()
}

fn convert(value: inner::Value, column: &Column) -> Result<inner::Value, String> {
    if let (inner::Value::Int(int), Type::Int, Some(range)) = (&value, column.ty, &column.range)
        && !range.contains(int)
    {
        return Err(format!("holds integers from {} to {}, not {int}", range.start(), range.end()));
    }
    match (value.ty(), column.ty) {
        (from, to) if from == to => Ok(value),
        (from @ Type::Int, to @ Type::Decimal) | (from @ (Type::Int | Type::Decimal), to @ Type::Float) => {
            let widened = Builtin::Convert(from, to).apply(std::slice::from_ref(&value));
            widened.ok_or_else(|| format!("holds {}s, and {value} is too large for one", noun(to)))
        }
        (from, to) => Err(format!("holds {}s, not the {} {}", noun(to), noun(from), engine::quoted(&value))),
    }
}
