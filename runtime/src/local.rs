//! Tries a loop part by part.

use std::time::Instant;

use corsac_kernel_ir::{Local, Step};
use corsac_primitives::{Binding, Job, LocalExecutable, Parts, Placement};

use crate::Cause;
use crate::interpreter::Interpreter;

impl Interpreter<'_, '_> {
    /// If the parts all reach their fixpoints, the members have all their rows and no new ones. Otherwise they are
    /// as they were. Their sets are not kept up, since only the loop would use them.
    pub(crate) fn run_local(&mut self, local: &Local, executable: &dyn LocalExecutable) -> Result<(), Cause> {
        let _near = self.device.place(Placement::Near);
        match self
            .make_ready(&local.pipelines)
            .map_err(Cause::from)
            .and_then(|()| self.run_parts(local, executable))
        {
            // The loop needs no sorted seeds and no queues, so it may fit.
            Err(Cause::Device(error)) if error.is_out_of_memory() => Ok(()),
            outcome => outcome,
        }
    }

    fn run_parts(&mut self, local: &Local, executable: &dyn LocalExecutable) -> Result<(), Cause> {
        let (start, waited) = (Instant::now(), self.device.compile_wait());
        self.announce(local.pipelines.iter().map(|pipeline| (pipeline, 0)));
        let mut logs =
            Vec::from_iter(local.members.iter().map(|member| self.variables.log(member.log).clone()));
        let Some(parts) = Parts::of(self.device, &local.members, &logs)? else { return Ok(()) };
        let own = |step: &Step| match *step {
            Step::Load { from: log, .. } | Step::Emit { log, .. } => {
                local.position(log).map(|_| Binding::None)
            }
            _ => None,
        };
        let bindings = Vec::from_iter(local.pipelines.iter().map(|pipeline| self.bind(pipeline, own)));
        let (job, watch) = (Job { parts: &parts, bindings: &bindings, heap: &self.store.heap }, self.watch);
        let Some(tallies) = executable.run(&job, &mut logs, &|| watch.check().is_ok())? else {
            return watch.check();
        };
        for (member, mut log) in local.members.iter().zip(logs) {
            // The delta is now every row, and the loop's own advance leaves it none.
            log.advance();
            self.report.rows += log.count().saturating_sub(self.variables.log(member.log).count());
            *self.variables.log_mut(member.log) = log;
        }
        self.report.local =
            Some((parts.count(), start.elapsed().saturating_sub(self.device.compile_wait() - waited)));
        for (pipeline, tally) in local.pipelines.iter().zip(tallies).filter(|_| self.options.analyze) {
            let cost = self.report.costs.entry(pipeline.origin).or_default();
            (cost.tally, cost.scanned) =
                (cost.tally + tally, cost.scanned + self.variables.delta_rows(pipeline));
        }
        Ok(())
    }
}
