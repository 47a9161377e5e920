//! Changes to facts.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;

use crate::{facts, lock};

/// Changes to a database's facts, which `Database.commit` applies in order: all of them, or none.
///
/// Each method returns the transaction, which can be committed any number of times.
#[pyclass(module = "corsac", frozen)]
#[derive(Default)]
pub struct Transaction(Mutex<Arc<corsac::Transaction>>);

impl Transaction {
    /// The steps so far. They are copied only if another thread adds one while they are being committed.
    pub fn snapshot(&self) -> Arc<corsac::Transaction> {
        lock(&self.0).clone()
    }

    fn with(this: Bound<'_, Self>, add: impl FnOnce(&mut corsac::Transaction)) -> Bound<'_, Self> {
        add(Arc::make_mut(&mut lock(&this.get().0)));
        this
    }
}

type Chained<'py> = PyResult<Bound<'py, Transaction>>;

#[pymethods]
impl Transaction {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Adds facts, which are given as to `Database.insert`. Some may be there already.
    fn insert<'py>(this: Bound<'py, Self>, predicate: &str, facts: &Bound<'py, PyAny>) -> Chained<'py> {
        let facts = facts::convert(("insert", "into"), predicate, facts)?;
        Ok(Self::with(this, |steps| _ = steps.insert(predicate, facts)))
    }

    /// Removes facts, wherever they came from. Some may not be there. A row stays for as long as a rule derives it.
    fn retract<'py>(this: Bound<'py, Self>, predicate: &str, facts: &Bound<'py, PyAny>) -> Chained<'py> {
        let facts = facts::convert(("retract", "from"), predicate, facts)?;
        Ok(Self::with(this, |steps| _ = steps.retract(predicate, facts)))
    }

    /// Adds facts to a function, in place of those that have their keys.
    fn upsert<'py>(this: Bound<'py, Self>, predicate: &str, facts: &Bound<'py, PyAny>) -> Chained<'py> {
        let facts = facts::convert(("upsert", "into"), predicate, facts)?;
        Ok(Self::with(this, |steps| _ = steps.upsert(predicate, facts)))
    }

    /// Runs LogiQL whose heads insert with `+`, retract with `-` and upsert with `^`. A body reads the facts from before the
    /// transaction with `@prev`.
    fn execute<'py>(this: Bound<'py, Self>, text: &str) -> Bound<'py, Self> {
        Self::with(this, |steps| _ = steps.execute(text))
    }
}
