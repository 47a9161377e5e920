//! Drives the stages for one program on one device: load, then for each stratum plan, lower and run.

mod devices;
mod explain;
mod load;
mod read;

use std::sync::Arc;
use std::time::{Duration, Instant};

use corsac_frontend::{PredicateId, Program, Stratum};
use corsac_kernel_ir::{self as ir, Fusion};
use corsac_planner::{self as planner, Catalog, Plan, Statistics, Task, input_of, result_of};
use corsac_primitives as primitives;
use corsac_runtime::{self as runtime, Cause, Store};

pub(crate) use self::devices::{Found, devices};
use crate::{Compile, Device, Error, ErrorKind, Options, Pass};

/// Rows on the host, column by column. A string is its position in the interner.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rows {
    pub len: usize,
    pub columns: Vec<Vec<i64>>,
}

/// What one evaluation took and gave.
#[derive(Default)]
pub(crate) struct Evaluation {
    /// Part of `evaluate`.
    pub plan: Duration,
    /// Part of `evaluate`.
    pub compile_wait: Duration,
    pub evaluate: Duration,
    pub peak_bytes: u64,
    pub rows: Vec<(PredicateId, u64)>,
}

pub(crate) struct Engine {
    program: Arc<Program>,
    options: Options,
    kind: Device,
    store: Store,
    /// The inputs and their dictionaries. Nothing that an evaluation learns is kept in it.
    catalog: Catalog,
    /// For each predicate, whether it has rules.
    derived: Vec<bool>,
    /// Whether the kernels of later strata have been started since the inputs were loaded.
    looked_ahead: bool,
    passed_over: Option<String>,
    device: Box<dyn primitives::Device>,
}

impl Engine {
    pub fn open(program: Arc<Program>, options: &Options) -> Result<Self, Error> {
        let devices::Opened { kind, device, passed_over } = devices::open(options)?;
        let mut derived = vec![false; program.predicates.len()];
        program
            .strata
            .iter()
            .flat_map(|stratum| &stratum.predicates)
            .for_each(|member| derived[member.0] = true);
        let (store, catalog) = Default::default();
        Ok(Self {
            program,
            options: options.clone(),
            kind,
            store,
            catalog,
            derived,
            looked_ahead: false,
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

    /// Evaluates `wanted` from the inputs alone. After a failure there are no results.
    pub fn evaluate(&mut self, wanted: &[PredicateId]) -> Result<Evaluation, Error> {
        self.drop_results();
        self.device.synchronize().map_err(device_error)?;
        self.device.ledger().take_peak();
        let start = Instant::now();
        let mut evaluation = Evaluation::default();
        self.run_strata(wanted, start, &mut evaluation).inspect_err(|_| self.drop_results())?;
        evaluation.evaluate = start.elapsed();
        evaluation.peak_bytes = self.device.ledger().take_peak();
        let inputs = (0..self.derived.len()).map(PredicateId).filter(|predicate| !self.derived[predicate.0]);
        evaluation.rows.extend(inputs.filter_map(|predicate| Some((predicate, self.count(predicate)?))));
        evaluation.rows.sort_unstable();
        Ok(evaluation)
    }

    fn run_strata(
        &mut self,
        wanted: &[PredicateId],
        start: Instant,
        evaluation: &mut Evaluation,
    ) -> Result<(), Error> {
        let program = self.program.clone();
        let tasks = planner::tasks(&program, wanted, &self.disabled_passes());
        if self.kind == Device::Gpu && tasks.len() > 1 && !std::mem::replace(&mut self.looked_ahead, true) {
            // Most kernels do not depend on sizes, so those of every stratum can compile side by side.
            for (_, _, kernels) in self.plan_ahead(&tasks) {
                kernels.pipelines().for_each(|pipeline| drop(self.device.prepare(&kernels, pipeline)));
            }
            evaluation.plan = start.elapsed();
        }
        let options = runtime::Options {
            deadline: self.options.timeout.and_then(|timeout| start.checked_add(timeout)),
            compile_first: self.options.compile == Compile::Wait,
            bit_sets: !self.options.disabled.contains(&Pass::BitSets),
        };
        let mut catalog = self.catalog.clone();
        for Task { stratum, last_use_of } in tasks {
            let planning = Instant::now();
            let (_, kernels) = self.plan(stratum, &catalog);
            evaluation.plan += planning.elapsed();
            let report = runtime::run(&*self.device, &kernels, &mut self.store, options);
            evaluation.compile_wait += report.map_err(|error| self.run_error(stratum, error))?.compile_wait;
            for &member in &stratum.predicates {
                let log = &self.store.logs[&result_of(member)];
                catalog.record(result_of(member), Statistics::unmeasured(log.count(), log.domains()));
                evaluation.rows.push((member, log.count()));
            }
            last_use_of.into_iter().for_each(|predicate| drop(self.store.logs.remove(&result_of(predicate))));
        }
        Ok(())
    }

    /// The stages from a stratum to the kernels that run it.
    fn plan(&self, stratum: &Stratum, catalog: &Catalog) -> (Plan, ir::Program) {
        let plan = planner::plan(&self.program, stratum, catalog, &self.disabled_passes());
        let unfused = planner::lower(&plan, catalog);
        let fusion = if self.options.disabled.contains(&Pass::Fusion) { Fusion::Off } else { Fusion::On };
        (plan, ir::finish(unfused, fusion))
    }

    /// Plans every stratum without running any, from guesses at the sizes of their results.
    fn plan_ahead<'a>(&'a self, tasks: &'a [Task]) -> impl Iterator<Item = (&'a Stratum, Plan, ir::Program)> {
        let mut catalog = self.catalog.clone();
        tasks.iter().map(move |task| {
            let (plan, kernels) = self.plan(task.stratum, &catalog);
            catalog.assume(&kernels);
            (task.stratum, plan, kernels)
        })
    }

    fn disabled_passes(&self) -> Vec<planner::Pass> {
        let in_planner = |pass: &Pass| match pass {
            Pass::Fusion | Pass::BitSets => None,
            Pass::ConstantFolding => Some(planner::Pass::ConstantFolding),
            Pass::SelectionPushDown => Some(planner::Pass::SelectionPushDown),
            Pass::ProjectionPushDown => Some(planner::Pass::ProjectionPushDown),
            Pass::CommonSubexpressions => Some(planner::Pass::CommonSubexpressions),
            Pass::DeadRules => Some(planner::Pass::DeadRules),
            Pass::MergeJoins => Some(planner::Pass::MergeJoins),
        };
        self.options.disabled.iter().filter_map(in_planner).collect()
    }

    fn drop_results(&mut self) {
        (0..self.derived.len()).for_each(|at| drop(self.store.logs.remove(&result_of(PredicateId(at)))));
    }

    /// A predicate's rows, if it has no rules or the last evaluation was asked for it.
    fn log(&self, predicate: PredicateId) -> Option<&primitives::Log> {
        self.store.logs.get(&if self.derived[predicate.0] {
            result_of(predicate)
        } else {
            input_of(predicate)
        })
    }

    pub fn count(&self, predicate: PredicateId) -> Option<u64> {
        self.log(predicate).map(primitives::Log::count)
    }

    fn names(&self, stratum: &Stratum) -> String {
        Vec::from_iter(stratum.predicates.iter().map(|&member| self.program[member].name.as_str())).join(", ")
    }

    /// Says what was being evaluated.
    fn run_error(&self, stratum: &Stratum, error: runtime::Error) -> Error {
        let rule = error.origin.and_then(planner::rule_of);
        let rule =
            rule.map_or_else(String::new, |rule| format!(", in the rule at {}", self.program[rule].place));
        let place = format!("while evaluating {}{rule}", self.names(stratum));
        let (kind, what) = match error.cause {
            Cause::TimedOut => (ErrorKind::TimedOut, "out of time".to_owned()),
            Cause::Device(cause) => (kind_of(&cause), cause.to_string()),
        };
        let help = match kind {
            ErrorKind::TimedOut | ErrorKind::OutOfMemory => {
                "\n  help: raise the limit, or look for a recursion with no bound or a very large join; `corsac explain` shows the plan"
            }
            _ => "",
        };
        Error::new(kind, format!("{what}\n  {place}{help}"))
    }
}

fn kind_of(error: &primitives::Error) -> ErrorKind {
    match error {
        primitives::Error::OutOfMemory { .. } | primitives::Error::DriverOutOfMemory { .. } => {
            ErrorKind::OutOfMemory
        }
        primitives::Error::NoGpu(_)
        | primitives::Error::Unavailable(_)
        | primitives::Error::Driver { .. } => ErrorKind::Device,
        primitives::Error::Compile(_) => ErrorKind::Internal,
    }
}

/// Not a `From`, which would make the inner crate's type a part of the public API.
fn device_error(error: primitives::Error) -> Error {
    Error::new(kind_of(&error), error.to_string())
}
