//! Runs a pipeline to its end: makes room in its sinks, launches it, and resumes what the launch leaves.

use corsac_kernel_ir::{Pipeline, Step, Translation, VariableId};
use corsac_primitives::{Binding, Column, Crew, Executable, Launch, Sink, Work};
use indexmap::IndexMap;

use crate::Cause;
use crate::error::Stop;
use crate::interpreter::{Interpreter, check_deadline};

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
    ) -> Result<(), Stop> {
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
        let slots = pipeline.groups().map(|groups| (groups, Some(groups)));
        let row_bytes = pipeline.emits().chain(slots).map(bytes).sum::<u64>().max(1);
        let source_rows = chunks.iter().map(|(_, rows)| rows.end - rows.start).sum();

        for (source, rows) in chunks {
            let mut pending = vec![Work::source(self.device.profile(), rows)];
            while let Some(work) = pending.pop() {
                check_deadline(self.options.deadline)?;
                let spare = self.device.ledger().available() / SPARE_SHARE;
                let crew = executable.crew(&work, spare / row_bytes)?;
                let likely =
                    work.rows().saturating_mul(2).min(spare.min(self.device.profile().foresight) / row_bytes);
                let limits = self.make_room(&targets, crew, likely)?;
                let group_limit =
                    pipeline.groups().map_or(Ok(0), |groups| self.make_room_for_groups(groups, crew))?;
                let sinks = Vec::from_iter(targets.iter().zip(limits).map(|((&log, &(set, _)), limit)| {
                    Sink { log: self.variables.log(log), set: set.map(|set| self.variables.set(set)), limit }
                }));
                let bindings = self.bind(pipeline, &source, &targets, group_limit);
                let launch = Launch { bindings: &bindings, sinks: &sinks, heap: &self.store.heap, crew };
                let outcome = executable.launch(&launch, work)?;
                self.report.launches += 1;
                if outcome.heap_full {
                    return Err(Stop::HeapFull(source_rows));
                } else if outcome.unmet {
                    return Err(Cause::Overflow.into());
                }
                for (&log, rows) in targets.keys().zip(outcome.emitted) {
                    self.variables.log_mut(log).commit(rows);
                }
                if let Some(groups) = pipeline.groups() {
                    self.variables.groups_mut(groups).commit(outcome.groups);
                }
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

    /// Gives a table of groups room for the crew's overshoot, and returns its limit.
    fn make_room_for_groups(&mut self, groups: VariableId, crew: Crew) -> Result<u64, Cause> {
        Ok(self.variables.groups_mut(groups).reserve(self.device, crew.overshoot)? - crew.overshoot)
    }

    /// The data of each step. `source` is the chunk of the source that is being scanned.
    fn bind<'b>(
        &'b self,
        pipeline: &Pipeline,
        source: &'b [Column],
        targets: &Targets,
        group_limit: u64,
    ) -> Vec<Binding<'b>> {
        let log_of = |variable| self.variables.log(self.program.log_of(variable).0);
        let bind = |step: &Step| match *step {
            Step::Load { from, column, .. } if self.program.as_index(from).is_some() => {
                self.variables.index(from).column(column).map(Binding::Column)
            }
            Step::Load { from, column, .. } if pipeline.source.is_some_and(|(log, _)| log == from) => {
                source.get(column).map(Binding::Column)
            }
            // The log of a range, and the matches of a merge, are each one chunk.
            Step::Load { from, column, .. } => {
                log_of(from).chunks().first().map(|chunk| Binding::Column(&chunk.columns[column]))
            }
            Step::Fetch { from, column, .. } => {
                self.variables.unique(from).column(column).map(Binding::Column)
            }
            Step::Translate { by: Translation::Decode(id) | Translation::Encode(id), .. } => {
                self.store.dictionaries.get(&id).map(Binding::Column)
            }
            Step::Find { index, .. } => Some(Binding::Unique(self.variables.unique(index))),
            Step::Fold { groups, .. } => Some(Binding::Groups(self.variables.groups(groups), group_limit)),
            Step::Contains { set, .. } => Some(Binding::Set(self.variables.set(set), log_of(set))),
            Step::Exists { index: id, version, .. } | Step::Probe { index: id, version, .. } => {
                let index = self.variables.index(id);
                Some(Binding::Index(index.key(), index.runs(log_of(id).rows(version).end)))
            }
            Step::Emit { log, .. } => targets.get_index_of(&log).map(Binding::Sink),
            Step::Constant { .. }
            | Step::Binary { .. }
            | Step::Position { .. }
            | Step::Not { .. }
            | Step::Call { .. }
            | Step::Require { .. }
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
