//! Results, as tuples and as an Arrow stream.

use std::sync::{Arc, Mutex};

use corsac::Value;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};

use crate::error::exception;
use crate::{arrow, lock, value, wait};

/// Fewer rows than this are exported in about the time that it takes to start a thread.
const FEW: usize = 4096;

/// How many rows `repr` shows.
const SHOWN: usize = 5;

/// Rows in ascending order, each once. Later changes to their database leave them as they are.
///
/// Iterating gives tuples. PyArrow, pandas, Polars and DuckDB take them as a table.
#[pyclass(module = "corsac", frozen)]
pub struct Rows(Arc<corsac::Rows>);

impl From<corsac::Rows> for Rows {
    fn from(rows: corsac::Rows) -> Self {
        Self(Arc::new(rows))
    }
}

#[pymethods]
impl Rows {
    /// A name for each column: its variable, or `column1`, `column2` and so on where it has none or names repeat.
    #[getter]
    fn column_names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.column_names())
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __iter__(&self) -> RowIterator {
        RowIterator(Mutex::new(Cursor::new(self.0.clone(), |rows| Box::new(rows.iter().enumerate()))))
    }

    /// The rows as an Arrow stream. It always has their own schema, as the interface allows.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let rows = self.0.clone();
        let batches = match rows.len() {
            ..FEW => rows.to_arrow().map_err(|error| exception(py, error))?,
            _ => wait::apart(py, move || rows.to_arrow())?,
        };
        arrow::export(py, batches)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let shown = self.0.iter().take(SHOWN).map(|row| Ok(value::tuple(py, &row)?.repr()?.to_string()));
        let mut shown = shown.collect::<PyResult<Vec<_>>>()?;
        if self.0.len() > SHOWN {
            shown.push(format!("and {} more", self.0.len() - SHOWN));
        }
        Ok(format!("<corsac.Rows ({}): [{}]>", self.0.column_names().join(", "), shown.join(", ")))
    }
}

type Remaining<'a> = Box<dyn Iterator<Item = (usize, Vec<Value>)> + Send + 'a>;

self_cell::self_cell! {
    struct Cursor {
        owner: Arc<corsac::Rows>,
        #[not_covariant]
        dependent: Remaining,
    }
}

#[pyclass(module = "corsac", frozen)]
struct RowIterator(Mutex<Cursor>);

#[pymethods]
impl RowIterator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let next = lock(&self.0).with_dependent_mut(|_, remaining| remaining.next());
        // `list` and its like loop in C, where the interpreter does not pause.
        next.map(|(at, row)| wait::pause(py, at).and_then(|()| value::tuple(py, &row))).transpose()
    }
}
