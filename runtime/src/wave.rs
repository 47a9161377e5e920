//! Runs the pipelines of a wave to their ends: makes room in their sinks, launches them, and resumes what they leave.

use std::ops::Range;
use std::rc::Rc;
use std::time::Instant;

use corsac_kernel_ir::{self as ir, Kernel, Pipeline, VariableId, Version};
use corsac_primitives::{Column, Crew, Executable, Feed, Launch, Outcome, Sink, Table, Wave, Work};

use crate::Cause;
use crate::error::Stop;
use crate::feed::Progress;
use crate::interpreter::Interpreter;
use crate::targets::{Demand, Targets, forecast};
use crate::weight::weights;

/// Room that is made ahead of need takes at most this part of the memory that is left.
const SPARE_SHARE: u64 = 16;
/// About what a row takes in a hash table.
const SET_BYTES_PER_ROW: u64 = 16;
/// After this many small rounds, more are likely, and the device is asked to repeat them.
const SMALL_ROUNDS: u64 = 16;
/// The rows that a wave that repeats is taken to read.
const REPEATED_ROWS: u64 = 1 << 12;

/// A launch that is about to be made.
struct Turn {
    pipeline: usize,
    /// With none, it follows its source.
    work: Option<(Rc<[Column]>, Work)>,
    crew: Crew,
}

impl Interpreter<'_, '_> {
    /// With `rows`, a lone pipeline runs on those of its source.
    pub(crate) fn run_wave(
        &mut self,
        kernel: &Kernel,
        executable: &dyn Executable,
        rows: Option<Range<u64>>,
    ) -> Result<(), Stop> {
        let (pipelines, channels) = (kernel.pipelines(), kernel.channels());
        let mut progress =
            Vec::from_iter(pipelines.iter().map(|pipeline| self.start(pipeline, rows.clone())));
        if pipelines
            .iter()
            .zip(&progress)
            .all(|(pipeline, progress)| self.standing(pipeline, progress).1 == 0)
        {
            return Ok(());
        }
        self.make_ready(pipelines)?;
        if matches!(kernel, Kernel::Wave(ir::Wave { repeats: true, .. })) && !self.options.analyze {
            self.repeat(pipelines, executable, &mut progress)?;
        }
        loop {
            let start = self
                .options
                .analyze
                .then(|| self.device.synchronize().map(|()| Instant::now()))
                .transpose()?;
            for (pipeline, progress) in pipelines.iter().zip(&mut progress) {
                self.refill((pipelines, channels), pipeline, progress)?;
            }
            let (turns, targets) = self.take_turns(kernel, executable, &mut progress)?;
            let Some(first) = turns.first().map(|turn| &pipelines[turn.pipeline]) else { break };
            self.launch(pipelines, executable, &mut progress, (turns, &targets), false)?;
            if let Some(start) = start {
                self.report.costs.entry(first.origin).or_default().time += start.elapsed();
            }
        }
        for pipeline in pipelines.iter().filter(|_| self.options.analyze) {
            self.report.costs.entry(pipeline.origin).or_default().scanned +=
                self.variables.delta_rows(pipeline);
        }
        Ok(())
    }

    /// If the round is small, has the device run it and the next ones. Each pipeline is left where it got to, and the
    /// deltas reach as far as any of them did.
    fn repeat(
        &mut self,
        pipelines: &[Pipeline],
        executable: &dyn Executable,
        progress: &mut [Progress],
    ) -> Result<(), Stop> {
        let rows = pipelines.iter().map(|it| self.variables.delta_rows(it)).sum::<u64>();
        let profile = self.device.profile();
        *self.small_rounds += u64::from(rows <= profile.small_round);
        if rows > profile.small_round || *self.small_rounds < if profile.tiny { 2 } else { SMALL_ROUNDS } {
            return Ok(());
        }
        let Some(crew) = executable.repeating_crew() else { return Ok(()) };
        let mut targets = Targets::default();
        pipelines
            .iter()
            .for_each(|it| targets.add(it, crew, if profile.tiny { 64 } else { REPEATED_ROWS }, |_| None));
        self.make_room(pipelines, &targets)?;
        let is_in_last_chunk = |(pipeline, progress): (&Pipeline, &Progress)| {
            let chunk = pipeline.source.and_then(|(log, _)| self.variables.log(log).chunks().last());
            chunk.is_some_and(|chunk| chunk.rows.start <= progress.taken)
        };
        if pipelines.iter().zip(&*progress).all(is_in_last_chunk) {
            let turns = (0..pipelines.len()).map(|pipeline| Turn { pipeline, work: None, crew }).collect();
            self.launch(pipelines, executable, progress, (turns, &targets), true)?;
            for (pipeline, progress) in pipelines.iter().zip(progress) {
                if let Some((log, Version::Delta)) = pipeline.source {
                    self.variables.log_mut(log).extend_delta(progress.taken);
                }
            }
        }
        Ok(())
    }

    /// A launch for each pipeline that has work, or whose source an earlier one is about to write. One that writes a
    /// channel waits while that is full.
    fn take_turns(
        &mut self,
        kernel: &Kernel,
        executable: &dyn Executable,
        progress: &mut [Progress],
    ) -> Result<(Vec<Turn>, Targets), Stop> {
        let (pipelines, profile) = (kernel.pipelines(), self.device.profile());
        let busy = progress.iter().filter(|progress| !progress.pending.is_empty()).count().max(1) as u64;
        let spare = self.device.ledger().within_reach() / SPARE_SHARE / busy;
        let tile = |channel| match profile.tiny {
            true => self.variables.log(channel).count() / 8 + 1,
            false => (spare.min(profile.hand_over) / self.variables.log(channel).row_bytes().max(1)).max(1),
        };
        let is_full = |&channel: &VariableId| {
            let mut readers = pipelines
                .iter()
                .zip(&*progress)
                .filter(|(it, _)| it.source.is_some_and(|(log, _)| log == channel));
            readers.any(|(pipeline, progress)| self.standing(pipeline, progress).1 >= 2 * tile(channel))
        };
        let full = Vec::from_iter(kernel.channels().iter().copied().filter(is_full));
        let (mut turns, mut targets) = (Vec::new(), Targets::default());
        for (at, (pipeline, progress)) in pipelines.iter().zip(progress).enumerate() {
            if pipeline.emits().any(|(log, _)| full.contains(&log)) {
                continue;
            }
            let (done, left) = self.standing(pipeline, progress);
            let work = progress.pending.pop();
            let rows = match (&work, pipeline.source) {
                (Some((_, work)), _) => work.rows(),
                (None, Some((log, Version::New))) if let Some(demand) = targets.logs.get(&log) => {
                    demand.likely
                }
                (None, _) => continue,
            };
            let row_bytes = self.row_bytes(pipeline);
            let crew = executable.crew(at, work.as_ref().map(|(_, work)| work), spare / row_bytes)?;
            let crew =
                progress.tiling().map_or(crew, |tiling| crew.at_most(tiling.blocks * profile.block_workers));
            let likely = rows.saturating_mul(2).min(spare.min(profile.foresight) / row_bytes);
            let ahead = |log| {
                forecast(pipeline, self.variables.log(log).count(), done, left).filter(|_| work.is_some())
            };
            targets.add(pipeline, crew, likely, ahead);
            turns.push(Turn { pipeline: at, work, crew });
            if self.options.analyze {
                break;
            }
        }
        for &channel in kernel.channels() {
            targets.bound(channel, self.variables.log(channel).count(), tile(channel));
        }
        Ok((turns, targets))
    }

    /// About what all that a pipeline writes for one row takes.
    fn row_bytes(&self, pipeline: &Pipeline) -> u64 {
        let bytes = |(log, set): (VariableId, Option<VariableId>)| {
            let columns = self.program.columns(log).iter().map(|column| column.bytes() as u64);
            columns.chain(set.map(|_| SET_BYTES_PER_ROW)).sum::<u64>()
        };
        pipeline
            .emits()
            .chain(pipeline.folds().map(|groups| (groups, Some(groups))))
            .map(bytes)
            .sum::<u64>()
            .max(1)
    }

    /// Gives each log and each table room for its demand, and returns their limits.
    fn make_room(&mut self, pipelines: &[Pipeline], targets: &Targets) -> Result<[Vec<u64>; 2], Cause> {
        let limits = self.with_room(pipelines, |Self { device, variables, .. }| {
            let (mut logs, mut tables) = (Vec::new(), Vec::new());
            for (&groups, &Demand { overshoot, .. }) in &targets.tables {
                tables.push(variables.groups_mut(groups).reserve(*device, overshoot)? - overshoot);
            }
            for (&log, &Demand { set, overshoot, likely, forecast, most }) in &targets.logs {
                let in_set =
                    set.map_or(Ok(u64::MAX), |set| variables.reserve_set(set, overshoot + likely))?;
                let log = variables.log_mut(log);
                let room = match forecast {
                    Some(rows) => {
                        log.reserve_ahead(*device, overshoot + likely.min(rows / 2), overshoot + rows)?
                    }
                    None => log.reserve(*device, overshoot + likely)?,
                };
                let most =
                    if device.profile().tiny { Some(log.count() / 8) } else { None }.into_iter().chain(most);
                logs.push(most.fold(room.min(in_set) - overshoot, u64::min));
            }
            Ok([logs, tables])
        })?;
        self.keep_margin(pipelines)?;
        Ok(limits)
    }

    fn launch(
        &mut self,
        pipelines: &[Pipeline],
        executable: &dyn Executable,
        progress: &mut [Progress],
        (turns, targets): (Vec<Turn>, &Targets),
        repeats: bool,
    ) -> Result<(), Stop> {
        let rows = |turn: &Turn| turn.work.as_ref().map_or(0, |(_, work)| work.rows());
        let scanned = Vec::from_iter(
            turns.iter().map(|turn| turn.work.as_ref().map_or(0, |(_, work)| work.source_rows())),
        );
        let blame = self.announce(turns.iter().map(|turn| (&pipelines[turn.pipeline], rows(turn))));
        let room = self.watch.check().and_then(|()| self.make_room(pipelines, targets));
        let [log_limits, table_limits] = room.map_err(|cause| Stop::from(cause).within(blame))?;
        let sinks = Vec::from_iter(targets.logs.iter().zip(log_limits).map(|((&log, demand), limit)| Sink {
            log: self.variables.log(log),
            set: demand.set.map(|set| self.variables.set(set)),
            limit,
        }));
        let tables = targets.tables.keys().zip(table_limits);
        let tables =
            Vec::from_iter(tables.map(|(&id, limit)| Table { groups: self.variables.groups(id), limit }));

        // For each launch: its pipeline, the chunk that it is on, and if it follows, where that starts.
        let (mut places, mut feeds) = (Vec::new(), Vec::new());
        for Turn { pipeline, work, crew } in turns {
            let (columns, rows, start) = match work {
                Some((columns, work)) => (columns, Feed::Work(work), None),
                None => {
                    let sink =
                        pipelines[pipeline].source.and_then(|(log, _)| targets.logs.get_index_of(&log));
                    let Some((sink, Some(chunk))) = sink.map(|sink| (sink, sinks[sink].log.chunks().last()))
                    else {
                        unreachable!("a launch follows only a sink of its wave, which has room")
                    };
                    let first = progress[pipeline].taken - chunk.rows.start;
                    (chunk.columns.as_slice().into(), Feed::Follow { sink, first }, Some(chunk.rows.start))
                }
            };
            places.push((pipeline, columns, start));
            feeds.push((crew, rows));
        }
        let launches = places.iter().zip(feeds).map(|((pipeline, columns, _), (crew, rows))| {
            let bindings = self
                .bind(&pipelines[*pipeline], |step| targets.binding(&pipelines[*pipeline], columns, step));
            Launch { pipeline: *pipeline, bindings, crew, rows }
        });
        let wave = Wave { sinks: &sinks, tables: &tables, heap: &self.store.heap, repeats };
        let outcome =
            executable.launch(&wave, launches.collect()).map_err(|cause| Stop::from(cause).within(blame))?;

        self.commit(targets, &outcome);
        let landed = || places.iter().map(|place| &pipelines[place.0]).zip(&outcome.launches);
        if let Some((pipeline, _)) = landed().find(|(_, landing)| landing.heap_full) {
            let rows = self.variables.source_rows(pipeline);
            return Err(Stop::HeapFull(rows.end - rows.start));
        } else if let Some((pipeline, _)) = landed().find(|(_, landing)| landing.unmet) {
            return Err(Stop::from(Cause::Overflow).within(Some(pipeline.origin)));
        }
        for (((at, columns, start), landing), scanned) in
            places.into_iter().zip(outcome.launches).zip(scanned)
        {
            progress[at].taken = start.map_or(progress[at].taken, |start| start + landing.followed_to);
            if self.options.analyze {
                let scanned = scanned.saturating_sub(landing.unfinished.iter().map(Work::source_rows).sum());
                self.tally(&pipelines[at], progress[at].tiling().is_some(), scanned, landing.tally);
            }
            progress[at].pending.extend(landing.unfinished.into_iter().map(|work| (columns.clone(), work)));
        }
        Ok(())
    }

    /// Takes in a launch for the analysis. The first steps on a tile have been predicted with it.
    fn tally(&mut self, pipeline: &Pipeline, is_tile: bool, scanned: u64, tally: u64) {
        let (model, [first, later]) = (self.device.model(), weights(self.program, pipeline));
        let cost = self.report.costs.entry(pipeline.origin).or_default();
        cost.tally += tally;
        // The later steps see from all the rows down to those that reach the end.
        cost.predicted += model.work(scanned.saturating_mul(tally).isqrt().max(tally), later);
        if !is_tile {
            cost.predicted += model.launch() + model.work(scanned, first);
        }
    }

    fn commit(&mut self, targets: &Targets, outcome: &Outcome) {
        for (&log, &rows) in targets.logs.keys().zip(&outcome.emitted) {
            self.variables.log_mut(log).commit(rows);
            self.report.rows += self.relation(log).map_or(0, |_| rows);
        }
        targets
            .tables
            .keys()
            .zip(&outcome.groups)
            .for_each(|(&id, &slots)| self.variables.groups_mut(id).commit(slots));
        self.report.launches += 1;
        self.report.rounds += outcome.repeats;
        self.report.suspensions += u64::from(outcome.launches.iter().any(|it| !it.unfinished.is_empty()));
    }
}
