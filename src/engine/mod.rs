//! Drives the stages for one program on one device: specialize, load, then for each stratum plan, lower and run.

mod analysis;
mod devices;
mod dot;
mod evaluate;
mod explain;
mod failure;
mod gpu;
mod inputs;
mod load;
mod plan;
mod prepare;
mod read;
mod retell;
mod stratum;
mod threads;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use corsac_formats::Source;
use corsac_frontend::{PredicateId, Program};
use corsac_primitives as primitives;

use self::analysis::Analysis;
pub(crate) use self::devices::{Found, devices};
pub(crate) use self::failure::quoted;
use self::inputs::Guesses;
pub(crate) use self::inputs::{Inputs, Part, batches, file_columns};
use self::prepare::Prepared;
use crate::{Device, Error, Options};

/// What one evaluation took and gave. The times are those of a [`Report`](crate::Report).
#[derive(Default)]
pub(crate) struct Evaluation {
    pub startup: Duration,
    pub load: Duration,
    pub evaluate: Duration,
    pub plan: Duration,
    pub compile_wait: Duration,
    pub input_bytes: u64,
    pub peak_bytes: u64,
    pub rows: HashMap<PredicateId, u64>,
    /// If it is to be analyzed, each stratum so far.
    analyses: Option<Vec<Analysis>>,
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
    threads: threads::Threads,
    /// What `device` is, or is sure to be before anything is put on it.
    kind: Device,
    gpu: gpu::Gpu,
    device: Box<dyn primitives::Device>,
}

impl Engine {
    pub fn open(program: Arc<Program>, options: &Options) -> Result<Self, Error> {
        let mut engine = Self {
            program,
            options: options.clone(),
            inputs: Inputs::default(),
            guesses: Guesses::default(),
            keyless: BTreeSet::new(),
            prepared: None,
            threads: threads::Threads::start(options)?,
            kind: if options.device == Device::Gpu { Device::Gpu } else { Device::Cpu },
            gpu: gpu::Gpu::new(options),
            device: devices::cpu(options)?,
        };
        if !options.open_in_background {
            engine.move_to_gpu(&mut Evaluation::default())?;
        }
        Ok(engine)
    }

    /// The GPU or the CPU.
    pub fn device(&self) -> Device {
        self.kind
    }

    /// Why a GPU that would have helped was not used, or not at its full speed.
    pub fn device_warning(&self) -> Option<String> {
        self.gpu.passed_over().map(|why| format!("using the CPU: {why}")).or_else(|| self.device.warning())
    }

    /// Waits for the GPU to open, and changes to it if it does. All that was on the CPU is dropped.
    fn move_to_gpu(&mut self, times: &mut Evaluation) -> Result<(), Error> {
        let start = Instant::now();
        if let Some(cuda) = self.gpu.take()? {
            (self.kind, self.device, self.prepared) = (Device::Gpu, Box::new(cuda), None);
        }
        times.startup += start.elapsed();
        Ok(())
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
