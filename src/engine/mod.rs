//! Drives the stages for one program on one device: specialize, load, then for each stratum plan, lower and run.

mod devices;
mod evaluate;
mod explain;
mod failure;
mod inputs;
mod load;
mod plan;
mod prepare;
mod read;
mod retell;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use corsac_formats::Source;
use corsac_frontend::{PredicateId, Program};
use corsac_primitives as primitives;

pub(crate) use self::devices::{Found, devices};
pub(crate) use self::failure::quoted;
use self::inputs::Guesses;
pub(crate) use self::inputs::{Inputs, Part, batches, file_columns};
use self::prepare::Prepared;
use crate::{Device, Error, Options};

/// What one evaluation took and gave. The times are those of a [`Report`](crate::Report).
#[derive(Default)]
pub(crate) struct Evaluation {
    pub load: Duration,
    pub evaluate: Duration,
    pub plan: Duration,
    pub compile_wait: Duration,
    pub input_bytes: u64,
    pub peak_bytes: u64,
    pub rows: HashMap<PredicateId, u64>,
}

pub(crate) struct Engine {
    program: Arc<Program>,
    options: Options,
    inputs: Inputs,
    guesses: Guesses,
    /// The predicates in which an assumed key has repeated. Rows are only ever added, so it always will.
    keyless: BTreeSet<PredicateId>,
    /// What the last evaluation left, unless rows have been supplied since.
    prepared: Option<Prepared>,
    threads: devices::Threads,
    kind: Device,
    passed_over: Option<String>,
    device: Box<dyn primitives::Device>,
}

impl Engine {
    pub fn open(program: Arc<Program>, options: &Options) -> Result<Self, Error> {
        let devices::Opened { kind, device, passed_over } = devices::open(options)?;
        Ok(Self {
            program,
            options: options.clone(),
            inputs: Inputs::default(),
            guesses: Guesses::default(),
            keyless: BTreeSet::new(),
            prepared: None,
            threads: devices::Threads::start(options)?,
            kind,
            passed_over,
            device,
        })
    }

    /// The GPU or the CPU.
    pub fn device(&self) -> Device {
        self.kind
    }

    /// Why a GPU that the machine has is not in use, although the options allow it.
    pub fn passed_over(&self) -> Option<&str> {
        self.passed_over.as_deref()
    }

    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// What was guessed while reading files.
    pub fn guesses(&self) -> impl Iterator<Item = &str> {
        self.guesses.iter().map(String::as_str)
    }

    /// Adds rows to a predicate, and drops all that is on the device.
    pub fn supply(&mut self, predicate: PredicateId, part: Part) {
        self.inputs.add(predicate, part);
        self.prepared = None;
    }

    /// Reads all the columns of a file that holds a predicate, and adds its rows.
    pub fn supply_now(&mut self, predicate: PredicateId, file: &Source) -> Result<(), Error> {
        let (columns, guesses) =
            (Vec::from_iter(0..self.program[predicate].columns.len()), &mut self.guesses);
        let batches = self.threads.run(|| inputs::read_file(file, &columns, guesses))?;
        self.supply(predicate, Part::Batches(batches));
        Ok(())
    }
}
