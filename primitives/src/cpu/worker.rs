//! One thread's part in a launch: the interpreter of pipeline bytecode, a batch of rows at a time.
//! [`crate::launch`] describes how work is shared out and suspended.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use corsac_kernel_ir::{Step, Translation};

use super::batch::{Batch, Search};
use super::code::{Code, Instruction};
use super::cursor::Cursor;
use super::directory::{self, Matches};
use super::heap::{Full, HeapView};
use super::sinks::Sinks;
use super::vector::for_each;
use super::view::{View, partition_point, words};
use super::{fold, function, set, unique};
use crate::launch::{PIECES_PER_TASK, Ranges};
use crate::{Binding, Profile, Work};

/// What the workers of a launch share. [`crate::Landing`] describes most of it.
#[derive(Default)]
pub(super) struct Counters {
    /// The tasks handed out.
    pub tasks: AtomicU64,
    pub tally: AtomicU64,
    pub unmet: AtomicBool,
    pub heap_full: AtomicBool,
}

/// One worker's entries in the backlog of one stage.
#[derive(Clone, Default)]
pub(super) struct Leftover {
    pub counts: Vec<u64>,
    pub frames: Vec<u64>,
}

/// The memory of one stage.
struct Level<'a> {
    batch: Batch<'a>,
    /// For each row of the batch, its matches in the next stage.
    matches: Vec<Matches>,
}

pub(super) struct Worker<'a> {
    code: &'a Code,
    profile: &'a Profile,
    bindings: &'a [Binding<'a>],
    counters: &'a Counters,
    heap: HeapView<'a>,
    /// One for the rows that it is given, and one for each stage. They are taken out while it runs.
    levels: Vec<Level<'a>>,
    search: Search,
    /// Positions within a batch.
    picks: Vec<u32>,
    leftovers: Vec<Leftover>,
    /// How many tasks the launch has.
    tasks: u64,
    batches: u64,
    others_idle: bool,
    suspended: bool,
}

impl<'a> Worker<'a> {
    pub fn new(
        code: &'a Code,
        profile: &'a Profile,
        bindings: &'a [Binding<'a>],
        heap: HeapView<'a>,
        counters: &'a Counters,
    ) -> Self {
        let level = |_| Level { batch: Batch::new(code), matches: Vec::new() };
        Self {
            code,
            profile,
            bindings,
            counters,
            heap,
            levels: (0..=code.stages.len()).map(level).collect(),
            search: Search::default(),
            picks: Vec::new(),
            leftovers: vec![Leftover::default(); code.stages.len()],
            tasks: u64::MAX,
            batches: 0,
            others_idle: false,
            suspended: false,
        }
    }

    /// Takes tasks until there are none or it suspends, and returns what it left at each stage.
    pub fn run(mut self, work: &Work, sinks: &mut dyn Sinks) -> Vec<Leftover> {
        let mut levels = std::mem::take(&mut self.levels);
        let (pieces, stages) = levels.split_at_mut(1);
        self.tasks = work.tasks();
        while !self.suspended {
            let task = self.counters.tasks.fetch_add(1, Relaxed);
            if task >= self.tasks {
                break;
            }
            self.fetch(work, task, &mut pieces[0]);
            self.expand(work.stage, &pieces[0], &mut stages[work.stage..], sinks);
        }
        self.leftovers
    }

    /// Runs some rows of the source by itself, and says whether it got to their end.
    pub fn run_rows(&mut self, rows: Range<u64>, sinks: &mut dyn Sinks) -> bool {
        let mut levels = std::mem::take(&mut self.levels);
        let (given, stages) = levels.split_at_mut(1);
        self.batches = 0;
        given[0].matches.clear();
        given[0].matches.push(Matches::between(rows.start, rows.end));
        self.expand(0, &given[0], stages, sinks);
        self.levels = levels;
        !self.suspended
    }

    /// Presents the pieces of a task as the matches of a batch.
    fn fetch(&self, work: &Work, task: u64, to: &mut Level) {
        let Work { stage, ref ranges, shift, ref pieces } = *work;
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
                let (mut frames, mut latest) = (Vec::new(), None);
                for piece in pieces {
                    let entry = partition_point(0, backlog.entries, |entry| first_piece(entry) <= piece) - 1;
                    let within = |piece: u64| (offset(entry + 1) - offset(entry)).min(piece << shift);
                    let piece = piece - first_piece(entry);
                    let count = within(piece + 1) - within(piece);
                    match to.matches.last_mut() {
                        Some(matches) if latest == Some(entry) => matches.count += count,
                        _ => {
                            let frame = backlog.frames + entry * (1 + carried.len() as u64);
                            to.matches
                                .push(Matches { first: word(frame).wrapping_add(within(piece)), count });
                            frames.push(frame);
                        }
                    }
                    latest = Some(entry);
                }
                to.batch.start_at(0, frames.len());
                for (at, &register) in (1..).zip(carried) {
                    to.batch.compute(register, |_, values| {
                        values
                            .iter_mut()
                            .zip(&frames)
                            .for_each(|(value, frame)| *value = word(frame + at) as i64);
                    });
                }
            }
        }
    }

    /// Runs `stage`, and the stages after it, on the matches of `parent`.
    fn expand(&mut self, stage: usize, parent: &Level, levels: &mut [Level], sinks: &mut dyn Sinks) {
        let Some((level, deeper)) = levels.split_first_mut() else { return };
        let code = self.code;
        let mut cursor = Cursor::default();
        while cursor.owner < parent.matches.len() && !self.suspended {
            let only_owner = cursor.take(&parent.matches, code.batch_rows, &mut level.batch, &mut self.picks);
            for &register in &code.stages[stage].carried {
                let values = parent.batch.get(register);
                level.batch.compute(register, |_, to| match only_owner {
                    Some(owner) => to.fill(values[owner]),
                    None => to.iter_mut().zip(&self.picks).for_each(|(to, &at)| *to = values[at as usize]),
                });
            }
            let mut in_branch = false;
            for instruction in &code.steps[code.stages[stage].steps.clone()] {
                match instruction.step {
                    Step::Rejoin => {
                        in_branch = false;
                        level.batch.rejoin();
                    }
                    _ if level.batch.count() == 0 && in_branch => {}
                    _ if level.batch.count() == 0 => break,
                    Step::Branch => {
                        in_branch = true;
                        level.batch.branch(&instruction.survivors);
                    }
                    _ => self.step(stage, instruction, level, deeper, sinks),
                }
            }
            self.count_batch();
        }
        self.leave(stage, parent, cursor);
    }

    fn step(
        &mut self,
        stage: usize,
        instruction: &Instruction,
        level: &mut Level,
        deeper: &mut [Level],
        sinks: &mut dyn Sinks,
    ) {
        let batch = &mut level.batch;
        match (&instruction.step, self.bindings[instruction.binding]) {
            (&Step::Load { to, .. }, Binding::Column(column)) => batch.load(to, View::of(column)),
            (&Step::Position { to }, _) => batch.position(to),
            (&Step::Binary { to, op, left, right }, _) => batch.binary(to, op, left, right),
            (&Step::Not { to, from }, _) => {
                batch.compute(to, |batch, values| {
                    for_each(values, batch.get(from), |to, test| *to = test ^ 1)
                });
            }
            (Step::Call { to, function, arguments }, _) => {
                let call = |batch: &Batch, results: &mut [i64]| {
                    function::call(*function, &batch.tuples(arguments).columns, &self.heap, results)
                };
                if let Err(Full) = batch.compute(*to, call) {
                    self.abandon(batch, &self.counters.heap_full);
                }
            }
            (
                &(Step::Fetch { to, row: from, .. }
                | Step::Translate { to, by: Translation::Decode(_), from }),
                Binding::Column(column),
            ) => batch.compute(to, |batch, values| {
                View::of(column).gather(batch.get(from).iter().map(|&row| row as u64), values);
            }),
            (&Step::Translate { to, by: Translation::Encode(_), from }, Binding::Column(table)) => {
                let (size, table) = (table.capacity(), View::of(table));
                batch.compute(to, |batch, positions| {
                    for (position, &value) in positions.iter_mut().zip(batch.get(from)) {
                        let at = partition_point(0, size, |at| table.value(at) < value);
                        *position = if at < size && table.value(at) == value { at as i64 } else { -1 };
                    }
                });
            }
            (Step::Contains { to, tuple, .. }, Binding::Set(set, log)) => {
                batch.compute(*to, |batch, answers| set::contains(set, log, &batch.tuples(tuple), answers));
            }
            (
                step @ (Step::Exists { to, key, .. } | Step::Count { to, key, .. }),
                Binding::Index(columns, runs),
            ) => batch.compute(*to, |batch, counts| {
                counts.fill(0);
                for run in runs {
                    directory::find(columns, run, &batch.tuples(key), &mut level.matches, &mut self.search);
                    for_each(counts, &level.matches, |count, found| *count += found.count as i64);
                }
                if let Step::Exists { .. } = step {
                    counts.iter_mut().for_each(|count| *count = (*count > 0).into());
                }
            }),
            (&Step::Slot { to, key, .. }, Binding::Slots(groups)) => batch.compute(to, |batch, slots| {
                slots
                    .iter_mut()
                    .zip(batch.get(key))
                    .for_each(|(slot, &key)| *slot = fold::slot_of(groups, key));
            }),
            (Step::Find { to, key, .. }, Binding::Unique(index)) => {
                batch.compute(*to, |batch, rows| {
                    unique::find(index, &batch.tuples(key), rows, &mut self.search)
                });
            }
            (&Step::Filter { condition }, _) => {
                batch.filter(condition, &instruction.survivors, &mut self.picks)
            }
            (&Step::Require { condition }, _) => {
                if batch.get(condition).contains(&0) {
                    self.abandon(batch, &self.counters.unmet);
                }
            }
            (Step::Probe { key, .. }, Binding::Index(columns, runs)) => {
                for run in runs {
                    directory::find(
                        columns,
                        run,
                        &level.batch.tuples(key),
                        &mut level.matches,
                        &mut self.search,
                    );
                    self.expand(stage + 1, level, deeper, sinks);
                }
            }
            (&Step::Range { first, end, .. }, _) => {
                let bounds = batch.get(first).iter().zip(batch.get(end));
                level.matches.clear();
                level.matches.extend(bounds.map(|(&first, &end)| Matches {
                    first: first as u64,
                    count: end.max(first).abs_diff(first),
                }));
                self.expand(stage + 1, level, deeper, sinks);
            }
            (step @ (Step::Emit { .. } | Step::Fold { .. } | Step::Improve { .. }), binding) => {
                self.suspended |= sinks.write(step, binding, batch);
            }
            (Step::Tally, _) => _ = self.counters.tally.fetch_add(batch.count() as u64, Relaxed),
            (step, _) => unreachable!("{step:?} was bound to the wrong kind of data"),
        }
    }

    /// Stops for a `reason` that makes the launch useless.
    fn abandon(&mut self, batch: &mut Batch, reason: &AtomicBool) {
        reason.store(true, Relaxed);
        batch.clear();
        self.suspended = true;
    }

    fn count_batch(&mut self) {
        let Self { profile, counters, .. } = *self;
        self.batches += 1;
        if self.batches.is_multiple_of(profile.patience) {
            self.suspended |= self.others_idle || self.batches >= profile.stamina;
            self.suspended |= counters.unmet.load(Relaxed) || counters.heap_full.load(Relaxed);
            self.others_idle = profile.workers > 1 && counters.tasks.load(Relaxed) >= self.tasks;
        }
    }

    /// Writes the matches from `cursor` on to the backlog.
    fn leave(&mut self, stage: usize, parent: &Level, Cursor { owner, mut taken }: Cursor) {
        let Leftover { counts, frames } = &mut self.leftovers[stage];
        for (owner, matches) in parent.matches.iter().enumerate().skip(owner) {
            if matches.count > taken {
                let carried = self.code.stages[stage].carried.iter();
                counts.push(matches.count - taken);
                frames.push(matches.first.wrapping_add(taken));
                frames.extend(carried.map(|&register| parent.batch.get(register)[owner] as u64));
            }
            taken = 0;
        }
    }
}
