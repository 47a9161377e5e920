//! Compiled programs.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::{records, wait};

/// A program that has been parsed, typed and stratified. `name` stands for its text in messages and proofs.
#[pyclass(module = "corsac", frozen)]
pub struct Program(pub corsac::Program);

#[pymethods]
impl Program {
    #[new]
    #[pyo3(signature = (text, *, name = "<program>"))]
    fn new(py: Python<'_>, text: String, name: &str) -> PyResult<Self> {
        let name = name.to_owned();
        wait::apart(py, move || corsac::Program::from_text(&name, &text)).map(Self)
    }

    /// Compiles several files as one program.
    #[staticmethod]
    #[pyo3(signature = (*paths))]
    fn from_files(py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<Self> {
        wait::apart(py, move || corsac::Program::from_files(paths)).map(Self)
    }

    /// Compiles this program and one more text as a new program, for `Database.extend`.
    #[pyo3(signature = (text, *, name = "<added>"))]
    fn with_text(&self, py: Python<'_>, text: String, name: &str) -> PyResult<Self> {
        let (program, name) = (self.0.clone(), name.to_owned());
        wait::apart(py, move || program.with_text(&name, &text)).map(Self)
    }

    /// Every predicate by name, in order of first mention.
    #[getter]
    fn predicates<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let all = PyDict::new(py);
        for predicate in self.0.predicates() {
            all.set_item(predicate.name(), records::predicate(py, predicate)?)?;
        }
        Ok(all)
    }
}
