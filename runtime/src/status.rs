//! Works out which pipeline answers for a run that takes too long or too much memory.

use std::cmp::Reverse;

use corsac_kernel_ir::{Home, Origin, Pipeline, RelationId, Step, VariableId, Version};

use crate::Status;
use crate::interpreter::Interpreter;

impl Interpreter<'_, '_> {
    /// Tells the observer about the pipelines that are about to run, each with its rows, and returns the one to blame.
    pub(crate) fn announce<'p>(&self, work: impl Iterator<Item = (&'p Pipeline, u64)>) -> Option<Origin> {
        let growth = |log| {
            let log = self.variables.log(log);
            log.count() - log.rows(Version::Delta).start
        };
        let fastest =
            |pipeline: &Pipeline| pipeline.emits().map(|(log, _)| log).max_by_key(|&log| growth(log));
        let (pipeline, _) =
            work.min_by_key(|&(pipeline, rows)| Reverse((fastest(pipeline).map(growth), rows)))?;
        // The branches of a pipeline have other origins than its own.
        let origin = (!pipeline.steps.contains(&Step::Branch)).then_some(pipeline.origin);
        if let Some(observer) = self.options.observer {
            let growing = fastest(pipeline).filter(|&log| growth(log) > 0).and_then(|log| self.relation(log));
            let scanning = pipeline.source.and_then(|(log, _)| match self.program.log_of(log).1.home {
                Home::Input(relation) => Some(relation),
                _ => self.relation(log),
            });
            observer(Status {
                rounds: self.report.rounds,
                rows: self.report.rows,
                origin,
                growing,
                scanning,
            });
        }
        origin
    }

    /// The relation that a log is for, if the run is making it.
    pub(crate) fn relation(&self, log: VariableId) -> Option<RelationId> {
        match self.program.log_of(log).1.home {
            Home::Output(relation) | Home::Working(relation) => Some(relation),
            _ => None,
        }
    }
}
