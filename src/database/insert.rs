//! Facts from the caller's own values.

use corsac_frontend::{Builtin, Column, Type};
use corsac_values as inner;
use itertools::Itertools;

use crate::engine::{self, Part};
use crate::{Database, Error, ErrorKind, Value};

impl Database {
    /// Adds rows to a predicate. They may repeat. As in rules, an int widens to a decimal or a float, and a
    /// decimal to a float. An entity is given as its reference mode.
    ///
    /// ```
    /// # use corsac::{Database, Options, Program, Value};
    /// let program = Program::from_text("ages.logic", "age(name, years) -> string(name), int(years).")?;
    /// let mut database = Database::open(&program, Options::default())?;
    /// database.insert("age", [[Value::from("Ada"), Value::from(36)]])?;
    /// assert!(database.insert("age", [[Value::from("Alan"), Value::from("41")]]).is_err());
    /// # Ok::<(), corsac::Error>(())
    /// ```
    pub fn insert(
        &mut self,
        predicate: &str,
        rows: impl IntoIterator<Item = impl AsRef<[Value]>>,
    ) -> Result<(), Error> {
        let (target, core) = self.program.predicate(predicate)?.loaded()?;
        let columns = &core.columns;
        let checked = rows.into_iter().zip(1u64..).map(|(row, number)| {
            convert_row(row.as_ref(), columns).map_err(|fault| {
                Error::new(ErrorKind::Data, format!("cannot insert row {number} into `{predicate}`: {fault}"))
            })
        });
        let batches = checked.process_results(|rows| engine::batches(columns, rows))??;
        self.engine.supply(target, Part::Batches(batches));
        Ok(())
    }
}

fn convert_row(row: &[Value], columns: &[Column]) -> Result<Vec<inner::Value>, String> {
    if row.len() != columns.len() {
        return Err(format!("its length is {}, but the predicate's arity is {}", row.len(), columns.len()));
    }
    let cell = |((value, column), number): ((&Value, &Column), u64)| {
        convert(value.to_inner(), column).map_err(|fault| format!("column {number} {fault}"))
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

fn noun(ty: Type) -> String {
    if ty == Type::Int { "integer".to_owned() } else { ty.to_string() }
}
