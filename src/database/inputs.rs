//! The host's copy of every fact given so far, in the form that the engine loads.

use corsac_formats::Values;
use corsac_frontend::{self as frontend, PredicateId, Type};
use indexmap::IndexSet;

use crate::engine::Rows;
use crate::{Error, ErrorKind, Predicate, Value};

pub(super) struct Inputs {
    /// One for each predicate. Rows may repeat.
    tables: Vec<Rows>,
    /// For each predicate, whether the caller has supplied it, if only with no rows.
    given: Vec<bool>,
    /// A string's code is its position here. The program's constants come first.
    strings: IndexSet<String>,
}

impl Inputs {
    pub(super) fn new(program: &frontend::Program) -> Self {
        let facts = |predicate: &frontend::Predicate| {
            let column = |at: usize| predicate.facts.iter().map(|fact| fact[at].code()).collect();
            Rows { len: predicate.facts.len(), columns: (0..predicate.columns.len()).map(column).collect() }
        };
        Self {
            tables: program.predicates.iter().map(facts).collect(),
            given: vec![false; program.predicates.len()],
            strings: program.strings.clone(),
        }
    }

    pub(super) fn tables(&self) -> &[Rows] {
        &self.tables
    }

    pub(super) fn strings(&self) -> &IndexSet<String> {
        &self.strings
    }

    pub(super) fn was_given(&self, predicate: PredicateId) -> bool {
        self.given[predicate.0]
    }

    pub(super) fn begin(&mut self) -> Addition<'_> {
        Addition { kept_strings: self.strings.len(), kept_rows: Vec::new(), inputs: self }
    }
}

/// Appends to [`Inputs`] in place, and takes everything back if it is dropped before its commit.
pub(super) struct Addition<'a> {
    inputs: &'a mut Inputs,
    kept_strings: usize,
    /// Each table that has been appended to, with its length before that.
    kept_rows: Vec<(PredicateId, usize)>,
}

impl Addition<'_> {
    pub(super) fn push_rows(
        &mut self,
        predicate: Predicate<'_>,
        rows: impl IntoIterator<Item = impl AsRef<[Value]>>,
    ) -> Result<(), Error> {
        let (table, strings) = self.open(predicate.id);
        for (at, row) in rows.into_iter().enumerate() {
            push_row(table, strings, &predicate.core().columns, row.as_ref()).map_err(|fault| {
                let (number, name) = (at + 1, predicate.name());
                Error::new(ErrorKind::Data, format!("cannot insert row {number} into `{name}`: {fault}"))
            })?;
        }
        Ok(())
    }

    /// Appends what a reader made for this predicate's columns, and so has already checked.
    pub(super) fn push_file(
        &mut self,
        predicate: PredicateId,
        reader: &mut corsac_formats::Reader,
    ) -> Result<(), corsac_formats::Error> {
        let (table, strings) = self.open(predicate);
        for batch in reader {
            let batch = batch?;
            for (codes, values) in table.columns.iter_mut().zip(corsac_formats::from_batch(&batch)?) {
                match values {
                    Values::Int(values) => codes.extend_from_slice(values.values()),
                    Values::String(values) => {
                        codes.extend(values.iter().flatten().map(|s| intern(strings, s)))
                    }
                }
            }
            table.len += batch.num_rows();
        }
        Ok(())
    }

    pub(super) fn commit(mut self) {
        for (predicate, _) in self.kept_rows.drain(..) {
            self.inputs.given[predicate.0] = true;
        }
        self.kept_strings = self.inputs.strings.len();
    }

    fn open(&mut self, predicate: PredicateId) -> (&mut Rows, &mut IndexSet<String>) {
        let table = &mut self.inputs.tables[predicate.0];
        self.kept_rows.push((predicate, table.len));
        (table, &mut self.inputs.strings)
    }
}

impl Drop for Addition<'_> {
    fn drop(&mut self) {
        for &(predicate, len) in self.kept_rows.iter().rev() {
            let table = &mut self.inputs.tables[predicate.0];
            table.len = len;
            table.columns.iter_mut().for_each(|column| column.truncate(len));
        }
        self.inputs.strings.truncate(self.kept_strings);
    }
}

fn push_row(
    table: &mut Rows,
    strings: &mut IndexSet<String>,
    columns: &[frontend::Column],
    row: &[Value],
) -> Result<(), String> {
    if row.len() != columns.len() {
        return Err(format!("its length is {}, but the predicate's arity is {}", row.len(), columns.len()));
    }
    for (at, (value, column)) in row.iter().zip(columns).enumerate() {
        let code = encode(value, column, strings).map_err(|fault| format!("column {} {fault}", at + 1))?;
        table.columns[at].push(code);
    }
    table.len += 1;
    Ok(())
}

fn encode(value: &Value, column: &frontend::Column, strings: &mut IndexSet<String>) -> Result<i64, String> {
    match (value, column.ty) {
        (Value::Int(value), Type::Int) => match &column.range {
            Some(range) if !range.contains(value) => {
                Err(format!("holds integers from {} to {}, not {value}", range.start(), range.end()))
            }
            _ => Ok(*value),
        },
        (Value::String(value), Type::String) => Ok(intern(strings, value)),
        (Value::Int(value), Type::String) => Err(format!("holds strings, not the integer {value}")),
        (Value::String(value), Type::Int) => Err(format!("holds integers, not the string {value:?}")),
    }
}

fn intern(strings: &mut IndexSet<String>, value: &str) -> i64 {
    // Looking first saves an allocation for every repeat.
    let position = strings.get_index_of(value).unwrap_or_else(|| strings.insert_full(value.to_owned()).0);
    frontend::Constant::String(frontend::StringId(position)).code()
}
