//! Runs a pipeline to its end: makes room in its sinks, launches it, and resumes what the launch leaves.

use corsac_kernel_ir::{Pipeline, Step, VariableId};
use corsac_primitives::{Binding, Column, Crew, Executable, Launch, Sink, Work};
use indexmap::IndexMap;

use crate::Cause;
use crate::interpreter::Interpreter;

/// The logs that a pipeline writes, each with its set and the number of emits into it.
type Targets = IndexMap<VariableId, (Option<VariableId>, u64)>;

/// Room that is made ahead of need takes at most this part of the memory that is left.
const SPARE_SHARE: u64 = 16;
/// About what a row takes in a hash table.
const SET_BYTES_PER_ROW: u64 = 16;

impl Interpreter<'_, '_> {
    pub(crate) fn run_pipeline(
        &mut self,
        pipeline: &Pipeline,
        executable: &dyn Executable,
    ) -> Result<(), Cause> {
        // The handles are copied, since the source may be a log that this pipeline adds to.
        let chunks = match pipeline.source {
            Some((log, version)) => {
                let log = self.variables.log(log);
                Vec::from_iter(
                    log.slices(log.rows(version)).map(|(_, slice)| (slice.columns.to_vec(), slice.rows)),
                )
            }
            None => vec![(Vec::new(), 0..1)],
        };
        if chunks.is_empty() {
            return Ok(());
        }
        self.wait_for(executable)?;
        let mut targets = Targets::new();
        pipeline.emits().for_each(|(log, set)| targets.entry(log).or_insert((set, 0)).1 += 1);
        let bytes = |(log, set): (VariableId, Option<VariableId>)| {
            let columns = self.program.columns(log).iter().map(|column| column.bytes() as u64);
            columns.chain(set.map(|_| SET_BYTES_PER_ROW)).sum::<u64>()
        };
        let row_bytes = pipeline.emits().map(bytes).sum::<u64>().max(1);

        for (source, rows) in chunks {
            let mut pending = vec![Work::source(self.device.profile(), rows)];
            while let Some(work) = pending.pop() {
                self.check_deadline()?;
                let spare = self.device.ledger().available() / SPARE_SHARE;
                let crew = executable.crew(&work, spare / row_bytes)?;
                let likely = (2 * work.rows()).min(spare.min(self.device.profile().foresight) / row_bytes);
                let limits = self.make_room(&targets, crew, likely)?;
                let sinks = Vec::from_iter(targets.iter().zip(limits).map(|((&log, &(set, _)), limit)| {
                    Sink { log: self.variables.log(log), set: set.map(|set| self.variables.set(set)), limit }
                }));
                let bindings = self.bind(pipeline, &source, &targets);
                let outcome =
                    executable.launch(&Launch { bindings: &bindings, sinks: &sinks, crew }, work)?;
                for (&log, rows) in targets.keys().zip(outcome.emitted) {
                    self.variables.log_mut(log).commit(rows);
                }
                self.report.launches += 1;
                self.report.suspensions += u64::from(!outcome.unfinished.is_empty());
                pending.extend(outcome.unfinished);
            }
        }
        Ok(())
    }

    /// Gives each sink room for the crew's overshoot and for the rows that are `likely`, and returns each
    /// one's limit. A wrong guess costs only a suspension.
    fn make_room(&mut self, targets: &Targets, crew: Crew, likely: u64) -> Result<Vec<u64>, Cause> {
        let profile = self.device.profile();
        let mut limit = |(&log, &(set, emits)): (&VariableId, &(Option<VariableId>, u64))| {
            let overshoot = emits * crew.overshoot;
            let limit = self.variables.reserve(log, set, overshoot + likely)? - overshoot;
            Ok(if profile.tiny { limit.min(self.variables.log(log).count() / 8) } else { limit })
        };
        targets.iter().map(&mut limit).collect()
    }

    /// The data of each step. `source` is the chunk of the source that is being scanned.
    fn bind<'b>(&'b self, pipeline: &Pipeline, source: &'b [Column], targets: &Targets) -> Vec<Binding<'b>> {
        let log_of = |variable| self.variables.log(self.program.log_of(variable).0);
        let bind = |step: &Step| match *step {
            Step::Load { from, column, .. } if self.program.as_index(from).is_some() => {
                self.variables.index(from).column(column).map(Binding::Column)
            }
            Step::Load { from, column, .. } if pipeline.source.is_some_and(|(log, _)| log == from) => {
                source.get(column).map(Binding::Column)
            }
            // The two sides of a merge, and its matches, are each one chunk.
            Step::Load { from, column, .. } => {
                log_of(from).chunks().first().map(|chunk| Binding::Column(&chunk.columns[column]))
            }
            Step::Translate { by, .. } => self.store.table(by).map(Binding::Column),
            Step::Contains { set, .. } => Some(Binding::Set(self.variables.set(set), log_of(set))),
            Step::Exists { index: id, version, .. } | Step::Probe { index: id, version, .. } => {
                let index = self.variables.index(id);
                Some(Binding::Index(index.key(), index.runs(log_of(id).rows(version).end)))
            }
            Step::Emit { log, .. } => targets.get_index_of(&log).map(Binding::Sink),
            Step::Constant { .. }
            | Step::Binary { .. }
            | Step::Not { .. }
            | Step::Filter { .. }
            | Step::Range { .. } => Some(Binding::None),
        };
        pipeline
            .steps
            .iter()
            .map(|step| bind(step).unwrap_or_else(|| unreachable!("{step:?} has no data")))
            .collect()
    }
}
