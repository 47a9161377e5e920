//! Single values, to and from Python. `corsac._convert` has the parts that are best said in Python.

use corsac::{Datetime, Decimal, Float, Value};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString, PyTuple, PyType};

use crate::error::{DataError, InternalError};

static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
static DATE: PyOnceLock<Py<PyType>> = PyOnceLock::new();

/// The function of this name in `corsac._convert`.
macro_rules! converter {
    ($py:expr, $name:literal) => {{
        static FUNCTION: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
        FUNCTION.import($py, "corsac._convert", $name)?
    }};
}
pub(crate) use converter;

/// An entity with no reference mode. It can be compared with others from the same evaluation, and means nothing outside
/// that.
#[pyclass(module = "corsac", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct Entity(corsac::Entity);

#[pymethods]
impl Entity {
    fn __repr__(&self) -> String {
        format!("<corsac.Entity {}>", self.0)
    }
}

pub fn from_python(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    if let Some(value) = from_known_type(object)? {
        return Ok(value);
    }
    match from_known_type(&converter!(object.py(), "from_numpy").call1((object,))?)? {
        Some(value) => Ok(value),
        None if object.is_none() => Err(DataError::new_err("a value cannot be None")),
        None => Err(DataError::new_err(format!(
            "a value is an int, float, bool, str, Decimal, datetime or date, not {}",
            object.get_type().name()?
        ))),
    }
}

fn from_known_type(object: &Bound<'_, PyAny>) -> PyResult<Option<Value>> {
    let py = object.py();
    let refused = DataError::new_err::<&str>;
    // A bool is also an int.
    let value = if let Ok(boolean) = object.cast::<PyBool>() {
        Value::Boolean(boolean.is_true())
    } else if object.is_instance_of::<PyInt>() {
        Value::Int(object.extract().map_err(|_| refused("an int must fit in 64 bits"))?)
    } else if let Ok(text) = object.cast::<PyString>() {
        text.to_str().map_err(|_| refused("a str cannot hold a lone surrogate"))?.into()
    } else if let Ok(float) = object.cast::<PyFloat>() {
        Float::new(float.value()).ok_or_else(|| refused("a value cannot be NaN"))?.into()
    } else if object.is_instance(DECIMAL.import(py, "decimal", "Decimal")?)? {
        let (mantissa, scale) = converter!(py, "to_mantissa").call1((object,))?.extract()?;
        Decimal::new(mantissa, scale).ok_or_else(|| refused("a decimal has too many digits"))?.into()
    } else if object.is_instance(DATE.import(py, "datetime", "date")?)? {
        let moment = Datetime::from_micros(converter!(py, "to_micros").call1((object,))?.extract()?);
        moment.ok_or_else(|| refused("a datetime must lie in the years 1 to 9999, in UTC"))?.into()
    } else if let Ok(entity) = object.cast::<Entity>() {
        Value::Entity(entity.get().0)
    } else {
        return Ok(None);
    };
    Ok(Some(value))
}

pub fn tuple<'py>(py: Python<'py>, row: &[Value]) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, row.iter().map(|value| to_python(py, value)).collect::<PyResult<Vec<_>>>()?)
}

fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Int(int) => int.into_bound_py_any(py),
        Value::Float(float) => float.get().into_bound_py_any(py),
        Value::Boolean(boolean) => boolean.into_bound_py_any(py),
        Value::String(text) => text.into_bound_py_any(py),
        Value::Decimal(decimal) => DECIMAL.import(py, "decimal", "Decimal")?.call1((decimal.to_string(),)),
        Value::Datetime(moment) => converter!(py, "from_micros").call1((moment.micros(),)),
        Value::Entity(entity) => Entity(*entity).into_bound_py_any(py),
        other => Err(InternalError::new_err(format!("{other:?} has no Python type"))),
    }
}
