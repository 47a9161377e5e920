//! Tables in and out, through Arrow's PyCapsule interface.

use std::ffi::CStr;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::{ArrayStreamReader, FFI_ArrowArrayStream};
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchIterator, make_array};
use arrow_schema::{ArrowError, Schema};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::DataError;

const STREAM: &CStr = c"arrow_array_stream";

/// How PyArrow names the columns that it makes of a pandas index with no name.
const INDEX_PREFIX: &str = "__index_level_";

pub fn export(py: Python<'_>, batches: Vec<RecordBatch>) -> PyResult<Bound<'_, PyCapsule>> {
    let schema = batches.first().map_or_else(|| Arc::new(Schema::empty()), RecordBatch::schema);
    let reader = RecordBatchIterator::new(batches.into_iter().map(Ok), schema);
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)
}

/// All the batches of an object, if it has the interface.
pub fn import(table: &Bound<'_, PyAny>) -> PyResult<Option<Vec<RecordBatch>>> {
    let py = table.py();
    if let Some(method) = table.getattr_opt(intern!(py, "__arrow_c_stream__"))? {
        import_stream(method.call0()?.cast()?).map(Some)
    } else if let Some(method) = table.getattr_opt(intern!(py, "__arrow_c_array__"))? {
        let (schema, array) = method.call0()?.extract()?;
        Ok(Some(vec![import_array(&schema, &array)?]))
    } else {
        Ok(None)
    }
}

/// It is read on the caller's thread, since its producer may be tied to that.
fn import_stream(capsule: &Bound<'_, PyCapsule>) -> PyResult<Vec<RecordBatch>> {
    let py = capsule.py();
    let pointer = capsule.pointer_checked(Some(STREAM))?;
    // SAFETY: by the interface, a capsule of this name holds an `ArrowArrayStream`, which a consumer may move out of it.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) };
    let mut reader = py.detach(|| ArrayStreamReader::try_new(stream)).map_err(unreadable)?;
    let mut batches = Vec::new();
    loop {
        let array = py.detach(|| reader.next());
        py.check_signals()?;
        let Some(array) = array else { return Ok(batches) };
        batches.push(array.and_then(batch).map_err(unreadable)?);
    }
}

fn import_array(schema: &Bound<'_, PyCapsule>, array: &Bound<'_, PyCapsule>) -> PyResult<RecordBatch> {
    let schema = schema.pointer_checked(Some(c"arrow_schema"))?.cast::<FFI_ArrowSchema>();
    let array = array.pointer_checked(Some(c"arrow_array"))?.cast::<FFI_ArrowArray>();
    // SAFETY: by the interface, capsules of these names hold these structures, which a consumer may move out of them.
    let (schema, array) =
        unsafe { (FFI_ArrowSchema::from_raw(schema.as_ptr()), FFI_ArrowArray::from_raw(array.as_ptr())) };
    if array.is_released() || schema.release().is_none() {
        return Err(DataError::new_err("cannot read the table: its capsules have been used already"));
    }
    // SAFETY: neither has been released, and by the interface the schema is that of the array.
    let data = unsafe { from_ffi(array, &schema) };
    data.map(make_array).and_then(batch).map_err(unreadable)
}

/// A table comes as an array of structs. Any other array is one column.
fn batch(array: ArrayRef) -> Result<RecordBatch, ArrowError> {
    let Some(table) = array.as_struct_opt() else { return RecordBatch::try_from_iter([("", array)]) };
    if table.null_count() > 0 {
        return Err(ArrowError::InvalidArgumentError("a row is null".into()));
    }
    let fields = table.fields().iter().enumerate();
    let kept = fields.filter(|(_, field)| !field.name().starts_with(INDEX_PREFIX)).map(|(at, _)| at);
    RecordBatch::from(table).project(&Vec::from_iter(kept))
}

fn unreadable(error: ArrowError) -> PyErr {
    DataError::new_err(format!("cannot read the table: {error}"))
}
