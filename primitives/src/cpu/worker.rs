//! One thread's part in a launch: the interpreter of pipeline bytecode, a batch of rows at a time.
//! [`crate::launch`] describes how work is shared out and suspended.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use corsac_kernel_ir::{Step, Translation};

use super::batch::Batch;
use super::directory::{self, Matches};
use super::executable::Interpreted;
use super::set::{self, Emitter};
use super::view::{View, partition_point, words};
use crate::launch::{PIECES_PER_TASK, Ranges};
use crate::{Binding, Launch, Work};

/// What the workers of a launch share.
pub(super) struct Counters {
    /// The tasks handed out.
    pub tasks: AtomicU64,
    /// The rows that each sink has received.
    pub emitted: Vec<AtomicU64>,
}

/// One worker's entries in the backlog of one stage.
#[derive(Clone, Default)]
pub(super) struct Leftover {
    pub counts: Vec<u64>,
    pub frames: Vec<u64>,
}

/// The memory of one stage.
struct Level {
    batch: Batch,
    /// For each row of the batch, its matches in the next stage.
    matches: Vec<Matches>,
}

pub(super) struct Worker<'a> {
    code: &'a Interpreted<'a>,
    launch: &'a Launch<'a>,
    work: &'a Work,
    counters: &'a Counters,
    emitter: Emitter,
    /// Positions within a batch.
    picks: Vec<u32>,
    leftovers: Vec<Leftover>,
    batches: u64,
    others_idle: bool,
    suspended: bool,
}

impl<'a> Worker<'a> {
    pub fn new(code: &'a Interpreted, launch: &'a Launch, work: &'a Work, counters: &'a Counters) -> Self {
        Self {
            code,
            launch,
            work,
            counters,
            emitter: Emitter::default(),
            picks: Vec::new(),
            leftovers: vec![Leftover::default(); code.stages.len()],
            batches: 0,
            others_idle: false,
            suspended: false,
        }
    }

    /// Takes tasks until there are none or it suspends, and returns what it left at each stage.
    pub fn run(mut self) -> Vec<Leftover> {
        let level = || Level { batch: Batch::new(self.code.pipeline.registers.len()), matches: Vec::new() };
        let mut levels = Vec::from_iter((self.work.stage..self.code.stages.len()).map(|_| level()));
        let mut pieces = level();
        while !self.suspended {
            let task = self.counters.tasks.fetch_add(1, Relaxed);
            if task >= self.work.tasks() {
                break;
            }
            self.fetch(task, &mut pieces);
            self.expand(self.work.stage, &pieces, &mut levels);
        }
        self.leftovers
    }

    /// Presents the pieces of a task as the matches of a batch.
    fn fetch(&self, task: u64, to: &mut Level) {
        let Work { stage, ref ranges, shift, ref pieces } = *self.work;
        let first = pieces.start + task * PIECES_PER_TASK;
        let pieces = first..pieces.end.min(first + PIECES_PER_TASK);
        to.matches.clear();
        match ranges {
            Ranges::Source(rows) => {
                let row = |piece: u64| rows.end.min(rows.start + (piece << shift));
                to.matches.push(Matches::between(row(pieces.start), row(pieces.end)));
            }
            Ranges::Backlog(backlog) => {
                let word = |at: u64| words(&backlog.words)[at as usize].load(Relaxed);
                let offset = |entry| word(backlog.offsets + entry);
                let first_piece = |entry| (offset(entry) >> shift) + entry;
                let carried = &self.code.stages[stage].carried;
                carried.iter().for_each(|register| to.batch.registers[register.0].clear());
                for piece in pieces {
                    let entry = partition_point(0, backlog.entries, |entry| first_piece(entry) <= piece) - 1;
                    let frame = backlog.frames + entry * (1 + carried.len() as u64);
                    let within = |piece: u64| (offset(entry + 1) - offset(entry)).min(piece << shift);
                    let piece = piece - first_piece(entry);
                    to.matches
                        .push(Matches::between(word(frame) + within(piece), word(frame) + within(piece + 1)));
                    for (at, register) in (frame + 1..).zip(carried) {
                        to.batch.registers[register.0].push(word(at) as i64);
                    }
                }
            }
        }
    }

    /// Runs `stage`, and the stages after it, on the matches of `parent`.
    fn expand(&mut self, stage: usize, parent: &Level, levels: &mut [Level]) {
        let Some((level, deeper)) = levels.split_first_mut() else { return };
        let code = self.code;
        let mut cursor = Cursor::default();
        while cursor.owner < parent.matches.len() && !self.suspended {
            cursor.take(&parent.matches, code.batch_rows, &mut level.batch.rows, &mut self.picks);
            for &register in &code.stages[stage].carried {
                let values = parent.batch.get(register);
                level
                    .batch
                    .compute(register, |_, to| to.extend(self.picks.iter().map(|&at| values[at as usize])));
            }
            for at in code.stages[stage].steps.clone() {
                if level.batch.rows.is_empty() {
                    break;
                }
                self.step(stage, at, level, deeper);
            }
            self.count_batch();
        }
        self.leave(stage, parent, cursor);
    }

    fn step(&mut self, stage: usize, at: usize, level: &mut Level, deeper: &mut [Level]) {
        let batch = &mut level.batch;
        match (&self.code.pipeline.steps[at], self.launch.bindings[at]) {
            (&Step::Load { to, .. }, Binding::Column(column)) => {
                batch
                    .compute(to, |batch, values| View::of(column).gather(batch.rows.iter().copied(), values));
            }
            (&Step::Constant { to, value }, _) => {
                batch.compute(to, |batch, to| to.resize(batch.rows.len(), value))
            }
            (&Step::Binary { to, op, left, right }, _) => batch.binary(to, op, left, right),
            (&Step::Not { to, from }, _) => {
                batch.compute(to, |batch, values| values.extend(batch.get(from).iter().map(|test| test ^ 1)));
            }
            (&Step::Translate { to, by, from }, Binding::Column(table)) => {
                batch.compute(to, |batch, values| {
                    let (inputs, size, table) = (batch.get(from).iter(), table.capacity(), View::of(table));
                    match by {
                        Translation::Decode(_) | Translation::Rank => {
                            table.gather(inputs.map(|&at| at as u64), values)
                        }
                        Translation::Encode(_) => values.extend(inputs.map(|&value| {
                            let at = partition_point(0, size, |at| table.value(at) < value);
                            if at < size && table.value(at) == value { at as i64 } else { -1 }
                        })),
                    }
                })
            }
            (Step::Contains { to, tuple, .. }, Binding::Set(set, log)) => {
                batch.compute(*to, |batch, answers| set::contains(set, log, &batch.tuples(tuple), answers));
            }
            (Step::Exists { to, key, .. }, Binding::Index(columns, runs)) => {
                batch.compute(*to, |batch, answers| {
                    answers.resize(batch.rows.len(), 0);
                    for run in runs {
                        directory::find(columns, run, &batch.tuples(key), &mut level.matches);
                        answers
                            .iter_mut()
                            .zip(&level.matches)
                            .for_each(|(any, found)| *any |= i64::from(found.count > 0));
                    }
                })
            }
            (&Step::Filter { condition }, _) => {
                batch.filter(condition, &self.code.survivors[at], &mut self.picks)
            }
            (Step::Probe { key, .. }, Binding::Index(columns, runs)) => {
                for run in runs {
                    directory::find(columns, run, &level.batch.tuples(key), &mut level.matches);
                    self.expand(stage + 1, level, deeper);
                }
            }
            (&Step::Range { first, end, .. }, _) => {
                let bounds = batch.get(first).iter().zip(batch.get(end));
                level.matches.clear();
                level.matches.extend(bounds.map(|(&first, &end)| Matches::between(first as u64, end as u64)));
                self.expand(stage + 1, level, deeper);
            }
            (Step::Emit { tuple, .. }, Binding::Sink(sink)) => {
                let (emitted, sink) = (&self.counters.emitted[sink], &self.launch.sinks[sink]);
                self.emitter.emit(sink, emitted, &batch.tuples(tuple));
                self.suspended |= emitted.load(Relaxed) > sink.limit;
            }
            (step, _) => unreachable!("{step:?} was bound to the wrong kind of data"),
        }
    }

    fn count_batch(&mut self) {
        let profile = &self.code.cpu.profile;
        self.batches += 1;
        if self.batches.is_multiple_of(profile.patience) {
            self.suspended |= self.others_idle || self.batches >= profile.stamina;
            self.others_idle = profile.workers > 1 && self.counters.tasks.load(Relaxed) >= self.work.tasks();
        }
    }

    /// Writes the matches from `cursor` on to the backlog.
    fn leave(&mut self, stage: usize, parent: &Level, Cursor { owner, mut taken }: Cursor) {
        let Leftover { counts, frames } = &mut self.leftovers[stage];
        for (owner, matches) in parent.matches.iter().enumerate().skip(owner) {
            if matches.count > taken {
                let carried = self.code.stages[stage].carried.iter();
                counts.push(matches.count - taken);
                frames.push(matches.first + taken);
                frames.extend(carried.map(|&register| parent.batch.get(register)[owner] as u64));
            }
            taken = 0;
        }
    }
}

/// A place among the matches of a batch.
#[derive(Default)]
struct Cursor {
    /// The row of the batch.
    owner: usize,
    /// How many of its matches are done.
    taken: u64,
}

impl Cursor {
    /// Moves past at most `limit` matches, and leaves in `rows` and `owners` what and whose they are.
    fn take(&mut self, matches: &[Matches], limit: usize, rows: &mut Vec<u64>, owners: &mut Vec<u32>) {
        // Most keys have few matches. Writing this many regardless saves a mispredicted branch for each.
        const AHEAD: usize = 4;
        let available = matches[self.owner..].iter().map(|matches| matches.count).sum::<u64>() - self.taken;
        let limit = available.min(limit as u64) as usize;
        rows.resize(limit + AHEAD, 0);
        owners.resize(limit + AHEAD, 0);
        let mut filled = 0;
        while let Some(&Matches { first, count }) = matches.get(self.owner) {
            let (first, left) = (first + self.taken, count - self.taken);
            let share = left.min((limit - filled) as u64) as usize;
            let mut write = |from: usize, to: usize| {
                (first + from as u64..)
                    .zip(&mut rows[filled + from..filled + to])
                    .for_each(|(row, to)| *to = row);
                owners[filled + from..filled + to].fill(self.owner as u32);
            };
            write(0, AHEAD);
            if share > AHEAD {
                write(AHEAD, share);
            }
            filled += share;
            if (share as u64) < left {
                self.taken += share as u64;
                break;
            }
            (self.owner, self.taken) = (self.owner + 1, 0);
        }
        rows.truncate(filled);
        owners.truncate(filled);
    }
}
