//! `corsac._native`, the compiled part of the Python package. It knows only the public API of `corsac`.
//!
//! Doc comments on classes and methods are their Python docstrings. Their types are in `corsac/_native.pyi`.

mod arrow;
mod database;
mod error;
mod facts;
mod names;
mod program;
mod proof;
mod records;
mod rows;
mod transaction;
mod value;
mod wait;
mod worker;

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;

/// Looks for this machine's devices. A missing GPU is listed as not usable, with the reason.
#[pyfunction]
fn devices(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyAny>>> {
    wait::apart(py, || Ok(corsac::devices()))?.iter().map(|info| records::device_info(py, info)).collect()
}

#[pymodule(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<database::Database>()?;
    module.add_class::<program::Program>()?;
    module.add_class::<proof::Proof>()?;
    module.add_class::<rows::Rows>()?;
    module.add_class::<transaction::Transaction>()?;
    module.add_class::<value::Entity>()?;
    module.add_function(wrap_pyfunction!(devices, module)?)?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))
}

/// No Python code runs under any lock of this crate, and none waits for the GIL, so a thread that holds the GIL may wait
/// for one.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
