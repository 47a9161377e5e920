//! A program with its facts and its results, on one device.

mod files;
mod inputs;
mod results;

use std::fmt;
use std::path::PathBuf;
use std::time::Instant;

use corsac_frontend::PredicateId;
use itertools::Itertools;

use crate::engine::Engine;
use crate::{Device, Error, ErrorKind, Options, Program, Report, Stage, Value, Warning};
use inputs::Inputs;
pub use results::Format;

/// A [`Program`] with its facts and its results, on one device.
///
/// Facts come from the program's text, from [`insert`](Self::insert) and from files, and add up. Any predicate
/// can be given facts, even one that has rules. A call that fails to add facts adds none.
///
/// [`evaluate`](Self::evaluate) computes results, which can be read until facts are added or it is called
/// again. A database can move between threads.
pub struct Database {
    program: Program,
    engine: Engine,
    inputs: Inputs,
    /// Whether the engine holds `inputs` as they now are.
    sent: bool,
    /// The folders in which files were looked for.
    folders: Vec<PathBuf>,
    /// The guesses made while reading files.
    guesses: Vec<Warning>,
}

impl Database {
    /// Opens the device that `options` ask for, and starts with the facts in the program's text.
    pub fn open(program: &Program, options: Options) -> Result<Self, Error> {
        if options.threads == Some(0) {
            return Err(Error::new(ErrorKind::Usage, "the number of threads must be at least 1"));
        }
        Ok(Self {
            program: program.clone(),
            engine: Engine::open(program.core.clone(), &options)?,
            inputs: Inputs::new(&program.core),
            sent: false,
            folders: Vec::new(),
            guesses: Vec::new(),
        })
    }

    /// The device in use, which is never [`Device::Auto`].
    pub fn device(&self) -> Device {
        self.engine.device()
    }

    /// Adds rows to a predicate. They may repeat.
    ///
    /// ```
    /// # use corsac::{Database, Options, Program, Value};
    /// let program = Program::from_text("ages.logic", "age(name, years) -> string(name), int(years).")?;
    /// let mut database = Database::open(&program, Options::default())?;
    /// database.insert("age", [[Value::from("Ada"), Value::from(36)]])?;
    /// assert!(database.insert("age", [[Value::from("Alan"), Value::from("41")]]).is_err());
    /// # Ok::<(), corsac::Error>(())
    /// ```
    pub fn insert(
        &mut self,
        predicate: &str,
        rows: impl IntoIterator<Item = impl AsRef<[Value]>>,
    ) -> Result<(), Error> {
        let predicate = self.program.predicate(predicate)?;
        let mut addition = self.inputs.begin();
        addition.push_rows(predicate, rows)?;
        addition.commit();
        self.sent = false;
        Ok(())
    }

    /// Computes these predicates from the facts as they now are, along with whatever they depend on.
    pub fn evaluate(&mut self, predicates: &[&str]) -> Result<Report, Error> {
        let wanted = self.resolve(predicates)?;
        let start = Instant::now();
        let waited = self.engine.wait_for_compiler()?;
        self.send_inputs()?;
        let load = start.elapsed() - waited;
        let done = self.engine.evaluate(&wanted)?;
        Ok(Report {
            load,
            evaluate: done.evaluate,
            plan: done.plan,
            compile_wait: waited + done.compile_wait,
            peak_bytes: done.peak_bytes,
            rows: done.rows.iter().map(|&(id, rows)| (self.program.core[id].name.clone(), rows)).collect(),
        })
    }

    /// Shows how these predicates would be evaluated, without evaluating them. The text is for people, and
    /// its form may change between versions.
    pub fn explain(&mut self, predicates: &[&str], stage: Stage) -> Result<String, Error> {
        let wanted = self.resolve(predicates)?;
        self.send_inputs()?;
        self.engine.explain(&wanted, stage)
    }

    /// What may be wrong so far: a GPU that is there but cannot be used, guesses made while reading files,
    /// and predicates that a rule reads but that nothing has filled.
    pub fn warnings(&self) -> Vec<Warning> {
        let unfilled = self.program.predicates().filter(|p| p.needs_input() && !self.inputs.was_given(p.id));
        let unfilled = unfilled.map(|p| files::no_input(p, &self.folders));
        let device =
            self.engine.passed_over().map(|why| Warning { message: format!("using the CPU: {why}") });
        device.into_iter().chain(self.guesses.iter().cloned()).chain(unfilled).collect()
    }

    fn resolve(&self, names: &[&str]) -> Result<Vec<PredicateId>, Error> {
        names.iter().unique().map(|name| Ok(self.program.predicate(name)?.id)).collect()
    }

    fn send_inputs(&mut self) -> Result<(), Error> {
        if !self.sent {
            self.engine.load(self.inputs.tables(), self.inputs.strings())?;
            self.sent = true;
        }
        Ok(())
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database").field("device", &self.device()).finish_non_exhaustive()
    }
}
