//! A program with its facts and its results. Each method converts its arguments, and hands the call to the [`Worker`].

use std::collections::BTreeMap;
use std::mem;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use corsac::{FileOptions, Options, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping};
use pyo3::{PyTraverseError, PyVisit};

use crate::error::UsageError;
use crate::program::Program;
use crate::proof::Proof;
use crate::rows::Rows;
use crate::transaction::Transaction;
use crate::worker::{Open, Worker};
use crate::{facts, lock, names, records, value, wait};

/// A program with its facts and its results, on one device. Limits on memory are in bytes, and `timeout` is in seconds.
///
/// Any threads may use it. Their calls run one at a time, release the GIL and obey Ctrl-C.
#[pyclass(module = "corsac", frozen, weakref)]
pub struct Database {
    worker: Worker,
    hook: Mutex<Option<Py<PyAny>>>,
}

#[pymethods]
impl Database {
    #[new]
    #[pyo3(signature = (
        program, *, device = "auto", threads = None, memory_limit = None, device_memory = None, timeout = None,
        compile = "background", disabled = None, allow_files = false, escape_formulas = false,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn new(
        py: Python<'_>,
        program: &Program,
        device: &str,
        threads: Option<usize>,
        memory_limit: Option<u64>,
        device_memory: Option<u64>,
        timeout: Option<f64>,
        compile: &str,
        disabled: Option<Vec<String>>,
        allow_files: bool,
        escape_formulas: bool,
    ) -> PyResult<Self> {
        let timeout = timeout.map(Duration::try_from_secs_f64).transpose();
        let mut options = Options::default();
        options.device = names::device(device)?;
        options.threads = threads;
        options.memory_limit = memory_limit;
        options.device_memory = device_memory;
        options.timeout = timeout.map_err(|error| UsageError::new_err(format!("`timeout`: {error}")))?;
        options.compile = names::compile(compile)?;
        options.disabled =
            disabled.iter().flatten().map(|name| names::pass(name)).collect::<PyResult<_>>()?;
        options.allow_files = allow_files;
        options.escape_formulas = escape_formulas;
        let program = program.0.clone();
        let open = move || Ok(Open { database: corsac::Database::open(&program, options)?, program });
        Ok(Self { worker: Worker::start(wait::apart(py, open)?)?, hook: Mutex::default() })
    }

    /// The program that it was opened on, or last extended to.
    #[getter]
    fn program(&self, py: Python<'_>) -> PyResult<Program> {
        self.call(py, |open| Ok(Program(open.program.clone())))
    }

    /// The device in use. With `"auto"` it is the CPU, until a job moves to the GPU.
    #[getter]
    fn device(&self, py: Python<'_>) -> PyResult<String> {
        self.call(py, |open| Ok(open.database.device().to_string()))
    }

    /// Adds rows to a predicate: an iterable of tuples, or a table from pandas, Polars, DuckDB, PyArrow or any other library
    /// with Arrow's PyCapsule interface. A table's columns go by name if it has each variable of the declaration, and
    /// otherwise by position.
    fn insert(&self, py: Python<'_>, predicate: String, facts: &Bound<'_, PyAny>) -> PyResult<()> {
        let facts = facts::convert(("insert", "into"), &predicate, facts)?;
        self.call(py, move |open| open.database.insert(&predicate, facts))
    }

    /// Computes these predicates, or else all the derived ones, and checks the program's constraints.
    #[pyo3(signature = (*predicates))]
    fn evaluate<'py>(&self, py: Python<'py>, predicates: Vec<String>) -> PyResult<Bound<'py, PyAny>> {
        let report =
            self.call(py, move |open| open.database.evaluate(&wanted(&open.program, &predicates)))?;
        records::report(py, report)
    }

    /// All the rows of a predicate that is up to date: by `evaluate`, or by a commit.
    fn read(&self, py: Python<'_>, predicate: String) -> PyResult<Rows> {
        self.call(py, move |open| open.database.read(&predicate)).map(Rows::from)
    }

    /// The number of rows in a predicate that is up to date.
    fn count(&self, py: Python<'_>, predicate: String) -> PyResult<u64> {
        self.call(py, move |open| open.database.count(&predicate))
    }

    /// Answers a query against the facts as they now are.
    ///
    /// The text is a formula, whose variables are the columns of the answer, or else clauses that derive `_`. It reads a
    /// parameter as a function with no keys: `query("path(start[], y)", start=1)`. A keyword overrides the mapping.
    #[pyo3(signature = (text, parameters = None, /, **named))]
    fn query(
        &self,
        py: Python<'_>,
        text: String,
        parameters: Option<&Bound<'_, PyMapping>>,
        named: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Rows> {
        let mut values = BTreeMap::<String, Value>::new();
        for mapping in parameters.into_iter().chain(named.map(|named| named.as_mapping())) {
            for item in mapping.items()? {
                let (name, value) = item.extract::<(String, Bound<'_, PyAny>)>()?;
                values.insert(name, value::from_python(&value)?);
            }
        }
        let rows = self.call(py, move |open| {
            let values = Vec::from_iter(values.iter().map(|(name, value)| (name.as_str(), value.clone())));
            open.database.query(&text, &values)
        });
        rows.map(Rows::from)
    }

    /// Applies a transaction, and says what that changed in the derived predicates. A commit that fails leaves the database
    /// as it was.
    fn commit<'py>(&self, py: Python<'py>, transaction: &Transaction) -> PyResult<Bound<'py, PyAny>> {
        let transaction = transaction.snapshot();
        records::changes(py, &self.call(py, move |open| open.database.commit(&transaction))?)
    }

    /// A proof of least height of a fact, or `None` if it does not hold.
    fn why(&self, py: Python<'_>, predicate: String, row: &Bound<'_, PyAny>) -> PyResult<Option<Proof>> {
        let row = facts::row(row)?;
        Ok(self.call(py, move |open| open.database.why(&predicate, row))?.map(Proof::from))
    }

    /// Changes to a program that `Program.with_text` has made from this one's, and keeps the facts.
    fn extend(&self, py: Python<'_>, program: &Program) -> PyResult<()> {
        let program = program.0.clone();
        self.call(py, move |open| open.database.extend(&program).map(|()| open.program = program))
    }

    /// Shows how these predicates, or else all the derived ones, would be evaluated. The text is for people.
    #[pyo3(signature = (*predicates, stage = "plan"))]
    fn explain(&self, py: Python<'_>, predicates: Vec<String>, stage: &str) -> PyResult<String> {
        let stage = names::stage(stage)?;
        self.call(py, move |open| open.database.explain(&wanted(&open.program, &predicates), stage))
    }

    /// Evaluates, and shows for each rule the plans that ran, their rows and their time. The text is for people.
    #[pyo3(signature = (*predicates, stage = "plan"))]
    fn analyze(&self, py: Python<'_>, predicates: Vec<String>, stage: &str) -> PyResult<String> {
        let stage = names::stage(stage)?;
        self.call(py, move |open| open.database.analyze(&wanted(&open.program, &predicates), stage))
    }

    /// Says how the files of a predicate are written. Whatever is `None` is worked out from a file's name and contents.
    #[pyo3(signature = (
        predicate, *, format = None, delimiter = None, quoting = None, header = None, skip_lines = None,
        encoding = None, decimal_comma = None, day_first = None, skip_bad_rows = false,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn set_file_options(
        &self,
        py: Python<'_>,
        predicate: String,
        format: Option<&str>,
        delimiter: Option<char>,
        quoting: Option<&str>,
        header: Option<bool>,
        skip_lines: Option<u64>,
        encoding: Option<String>,
        decimal_comma: Option<bool>,
        day_first: Option<bool>,
        skip_bad_rows: bool,
    ) -> PyResult<()> {
        let mut options = FileOptions::default();
        options.format = format.map(names::format).transpose()?;
        options.delimiter = delimiter;
        options.quoting = quoting.map(names::quoting).transpose()?;
        options.header = header;
        options.skip_lines = skip_lines;
        options.encoding = encoding;
        options.decimal_comma = decimal_comma;
        options.day_first = day_first;
        options.skip_bad_rows = skip_bad_rows;
        self.call(py, move |open| open.database.set_file_options(&predicate, &options))
    }

    /// Reads all of a file now, and adds its rows to a predicate.
    fn load_file(&self, py: Python<'_>, predicate: String, path: PathBuf) -> PyResult<()> {
        self.call(py, move |open| open.database.load_file(&predicate, path))
    }

    /// Adds the rows of a file to a predicate. Each evaluation reads the columns that it needs, so the file must stay as it
    /// is.
    fn attach_file(&self, py: Python<'_>, predicate: String, path: PathBuf) -> PyResult<()> {
        self.call(py, move |open| open.database.attach_file(&predicate, path))
    }

    /// Attaches a file to each declared predicate that has one of its name in the folder.
    fn attach_folder(&self, py: Python<'_>, folder: PathBuf) -> PyResult<()> {
        self.call(py, move |open| open.database.attach_folder(folder))
    }

    /// Writes a predicate that is up to date, in the format that the extension says. The file appears whole or not at all.
    fn write_file(&self, py: Python<'_>, predicate: String, path: PathBuf) -> PyResult<()> {
        self.call(py, move |open| open.database.write_file(&predicate, path))
    }

    /// Writes a predicate that is up to date to the file that the program names for it. That needs `allow_files`.
    fn export(&self, py: Python<'_>, predicate: String) -> PyResult<()> {
        self.call(py, move |open| open.database.export(&predicate))
    }

    /// What may be wrong so far: a GPU that cannot be used, guesses about files, and predicates that nothing has filled.
    fn warnings(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.call(py, |open| Ok(open.database.warnings().iter().map(ToString::to_string).collect()))
    }

    /// Has `hook` called with a `Progress` about every 50 ms during later calls, on the thread that made the call. If it
    /// raises an exception, the call is cancelled and raises that. `None` removes the hook.
    fn on_progress(&self, hook: Option<Bound<'_, PyAny>>) -> PyResult<()> {
        if hook.as_ref().is_some_and(|hook| !hook.is_callable()) {
            return Err(PyTypeError::new_err("the hook must be callable, or None"));
        }
        self.replace_hook(hook.map(Bound::unbind));
        Ok(())
    }

    /// Has the call that is running, if any, raise `CancelledError`. This does not wait for it.
    fn cancel(&self) {
        self.worker.cancel();
    }

    // A hook may well refer to its database.
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&*lock(&self.hook))
    }

    fn __clear__(&self) {
        self.replace_hook(None);
    }
}

impl Database {
    fn call<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Open) -> Result<T, corsac::Error> + Send + 'static,
    ) -> PyResult<T> {
        let hook = lock(&self.hook).as_ref().map(|hook| hook.clone_ref(py));
        self.worker.call(py, hook.as_ref(), work)
    }

    /// The earlier hook is returned, so that its finaliser does not run under the lock.
    fn replace_hook(&self, hook: Option<Py<PyAny>>) -> Option<Py<PyAny>> {
        mem::replace(&mut lock(&self.hook), hook)
    }
}

fn wanted<'a>(program: &'a corsac::Program, given: &'a [String]) -> Vec<&'a str> {
    match given {
        [] => program.predicates().filter(|it| it.is_derived()).map(|it| it.name()).collect(),
        _ => given.iter().map(String::as_str).collect(),
    }
}
