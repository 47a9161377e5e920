//! Rows on their way in: from a table of any library, or from an iterable of tuples.

use corsac::{Facts, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyList, PyMapping, PyString, PyTuple};

use crate::error::DataError;
use crate::value::{self, converter};
use crate::{arrow, wait};

/// `action` completes "cannot ... row 3 ...", in a verb and a preposition.
pub fn convert(action: (&str, &str), predicate: &str, given: &Bound<'_, PyAny>) -> PyResult<Facts> {
    let py = given.py();
    // A list is the usual way to give a few rows, and should not pay for the search.
    if !given.is_exact_instance_of::<PyList>()
        && let Some(batches) = arrow::import(&converter!(py, "without_index").call1((given,))?)?
    {
        return Ok(Facts::arrow(batches));
    }
    let locate = |error: PyErr, number: usize| {
        if !error.is_instance_of::<DataError>(py) {
            return error;
        }
        let ((verb, preposition), fault) = (action, error.value(py));
        DataError::new_err(format!("cannot {verb} row {number} {preposition} `{predicate}`: {fault}"))
    };
    let mut failure = None;
    let rows = given.try_iter()?.enumerate().map(|(at, item)| {
        wait::pause(py, at)?;
        row(&item?).map_err(|error| locate(error, at + 1))
    });
    let facts = Facts::from(rows.map_while(|row| row.map_err(|error| failure = Some(error)).ok()));
    failure.map_or(Ok(facts), Err)
}

pub fn row(given: &Bound<'_, PyAny>) -> PyResult<Vec<Value>> {
    if let Ok(tuple) = given.cast::<PyTuple>() {
        return tuple.iter().map(|cell| value::from_python(&cell)).collect();
    }
    if !is_row(given)? {
        let name = given.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "a row is a tuple or a list, not {name}; write one of a single value as `(x,)`"
        )));
    }
    given.try_iter()?.map(|cell| value::from_python(&cell?)).collect()
}

/// Text, sets and mappings can be iterated too, but would not give what was meant. NumPy's arrays are no `Sequence`.
fn is_row(given: &Bound<'_, PyAny>) -> PyResult<bool> {
    let py = given.py();
    let is_text = given.is_instance_of::<PyString>()
        || given.is_instance_of::<PyBytes>()
        || given.is_instance_of::<PyByteArray>();
    Ok(given.is_instance_of::<PyList>()
        || (!is_text
            && given.cast::<PyMapping>().is_err()
            && given.hasattr(intern!(py, "__getitem__"))?
            && given.hasattr(intern!(py, "__len__"))?))
}
