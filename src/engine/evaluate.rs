//! Runs the strata in order, and checks each constraint as soon as it can be.

use std::time::Instant;

use corsac_frontend::{Grouping, PredicateId, RuleId};
use corsac_planner::{self as planner, Keys, Task, input_of, result_of};
use corsac_runtime as runtime;

use super::failure::device_error;
use super::prepare::Prepared;
use super::{Engine, Evaluation};
use crate::{Compile, Device, Error, Pass};

impl Engine {
    /// Evaluates `wanted`, which ascends, from the inputs alone. After a failure there are no results.
    pub fn evaluate(&mut self, wanted: &[PredicateId]) -> Result<Evaluation, Error> {
        self.attempt(wanted).map_err(|error| self.retell(error))
    }

    pub(super) fn attempt(&mut self, wanted: &[PredicateId]) -> Result<Evaluation, Error> {
        let mut evaluation = Evaluation::default();
        let mut earlier = self.prepared.take();
        earlier.iter_mut().for_each(Prepared::drop_results);
        let mut prepared = self.prepare(wanted, earlier, &mut evaluation)?;
        let outcome = self.run(&mut prepared, &mut evaluation);
        match outcome {
            Ok(()) => prepared.evaluated = true,
            Err(_) => prepared.drop_results(),
        }
        self.prepared = Some(prepared);
        outcome.map(|()| evaluation)
    }

    fn run(&self, prepared: &mut Prepared, evaluation: &mut Evaluation) -> Result<(), Error> {
        self.limit_memory(prepared.loaded.string_bytes);
        evaluation.input_bytes = prepared.loaded.column_bytes + prepared.loaded.string_bytes;
        self.device.synchronize().map_err(device_error)?;
        self.device.ledger().take_peak();
        let (start, specializing) = (Instant::now(), evaluation.plan);
        evaluation.rows.extend(self.input_sizes(prepared));
        self.run_strata(prepared, start, evaluation)?;
        evaluation.evaluate = specializing + start.elapsed();
        evaluation.peak_bytes = self.device.ledger().take_peak();
        Ok(())
    }

    fn run_strata(
        &self,
        prepared: &mut Prepared,
        start: Instant,
        evaluation: &mut Evaluation,
    ) -> Result<(), Error> {
        let Prepared { wanted, program, loaded, looked_ahead, .. } = prepared;
        let tasks = planner::tasks(program, wanted);
        if self.kind == Device::Gpu && tasks.len() > 1 && !std::mem::replace(looked_ahead, true) {
            // Most kernels do not depend on sizes, so those of every stratum can compile side by side.
            for (_, _, kernels) in self.plan_ahead(program, &tasks, loaded.catalog.clone()) {
                kernels.pipelines().for_each(|pipeline| drop(self.device.prepare(&kernels, pipeline)));
            }
        }
        let options = runtime::Options {
            deadline: self.options.timeout.and_then(|timeout| start.checked_add(timeout)),
            compile_first: self.options.compile == Compile::Wait,
            bit_sets: !self.options.disabled.contains(&Pass::BitSets),
        };
        let mut catalog = loaded.catalog.clone();
        evaluation.plan += start.elapsed();

        self.check_constraints(program, loaded, input_of)?;
        for Task { stratum, last_use_of, read_later } in tasks {
            let planning = Instant::now();
            let (_, kernels) = self.plan(program, stratum, &catalog);
            evaluation.plan += planning.elapsed();
            let report = runtime::run(&*self.device, &kernels, loaded.store.get_mut(), options);
            let report = report.map_err(|error| self.run_error(program, stratum, loaded, error))?;
            evaluation.compile_wait += report.compile_wait;
            self.check_constraints(program, loaded, result_of)?;

            let has_limit = |&rule: &RuleId| {
                matches!(program[rule].grouping, Some(Grouping::Sequence { limit: Some(_), .. }))
            };
            let is_cut_short = stratum.rules.iter().any(has_limit);
            let logs = &mut loaded.store.get_mut().logs;
            for &member in &stratum.predicates {
                let log = logs.get_mut(&result_of(member)).expect("a stratum leaves a log for each member");
                if read_later.contains(&member) {
                    log.narrow(&*self.device).map_err(device_error)?;
                }
                catalog.record_result(program, member, log.count(), log.domains());
                evaluation.rows.extend((!is_cut_short).then_some((member, log.count())));
            }
            last_use_of.into_iter().for_each(|predicate| drop(logs.remove(&result_of(predicate))));
        }
        Ok(())
    }

    /// The sizes of the inputs that have no rules, where leaving out columns has merged none of their rows.
    fn input_sizes(&self, prepared: &Prepared) -> Vec<(PredicateId, u64)> {
        let mut whole = Vec::from_iter(self.program.predicates.iter().map(|p| Some(p.columns.len())));
        self.program.strata.iter().flat_map(|stratum| &stratum.predicates).for_each(|id| whole[id.0] = None);
        let loads = prepared.loaded.loads.iter().filter(|load| {
            let arity = whole.get(load.predicate.0).copied().flatten();
            arity.is_some_and(|arity| load.columns.len() == arity || load.keys != Keys::None)
        });
        let rows = |predicate| prepared.loaded.catalog.statistics(input_of(predicate)).rows;
        loads.map(|load| (load.predicate, rows(load.predicate))).collect()
    }
}

impl Prepared {
    fn drop_results(&mut self) {
        let store = self.loaded.store.get_mut();
        (0..self.program.predicates.len())
            .for_each(|at| drop(store.logs.remove(&result_of(PredicateId(at)))));
        store.heap.forget();
        self.evaluated = false;
    }
}
