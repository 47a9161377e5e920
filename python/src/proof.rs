//! Why a fact holds.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use crate::records;

/// How a fact follows from input facts. It is a tree, in which a fact that is used twice is one step, and `str` draws it.
#[pyclass(module = "corsac", frozen)]
pub struct Proof {
    proof: corsac::Proof,
    /// They are kept because premises are positions, so a walk asks for them at each step.
    steps: PyOnceLock<Py<PyTuple>>,
}

impl From<corsac::Proof> for Proof {
    fn from(proof: corsac::Proof) -> Self {
        Self { proof, steps: PyOnceLock::new() }
    }
}

#[pymethods]
impl Proof {
    /// Each of its facts once, starting with the one that it proves.
    #[getter]
    fn steps(&self, py: Python<'_>) -> PyResult<Py<PyTuple>> {
        let steps = self.steps.get_or_try_init(py, || {
            let steps = self.proof.steps().iter().map(|step| records::step(py, step));
            PyTuple::new(py, steps.collect::<PyResult<Vec<_>>>()?).map(Bound::unbind)
        });
        Ok(steps?.clone_ref(py))
    }

    /// The most rules on any way from the fact to an input fact. No proof of the fact has fewer.
    #[getter]
    fn height(&self, py: Python<'_>) -> usize {
        py.detach(|| self.proof.height())
    }

    /// A graph in Graphviz's DOT language, with an arrow from each premise to what it supports.
    fn to_dot(&self, py: Python<'_>) -> String {
        py.detach(|| self.proof.to_dot())
    }

    fn __str__(&self, py: Python<'_>) -> String {
        py.detach(|| self.proof.to_string())
    }

    fn __repr__(&self) -> String {
        let fact = self.proof.steps().first().map(ToString::to_string).unwrap_or_default();
        format!("<corsac.Proof of {fact}>")
    }
}
