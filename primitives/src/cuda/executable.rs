//! Launches a pipeline's kernel: fills in its schedule and its arguments, and reads its report.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use corsac_kernel_ir::{Pipeline, Program, Step};

use super::arguments::{Words, word_address};
use super::compiler::{Function, Module};
use super::generate::generate;
use super::shape::Shape;
use super::stream::{Memory, Pinned, Stream};
use super::{Cuda, WARP, WARPS};
use crate::launch::{Backlog, Ranges};
use crate::unique::Directory;
use crate::{Binding, Column, Crew, Error, Executable, Fill, Launch, Outcome, Profile, Result, Work};

/// As `Counter` in `pipeline.cuh`.
const TASKS: usize = 0;
const GROUPS: usize = 2;
const UNMET: usize = 3;
const HEAP_FULL: usize = 4;
const EMITTED: usize = 5;
const ENTRIES: usize = EMITTED + Pipeline::MAX_EMITS;
const ROWS: usize = ENTRIES + Pipeline::MAX_STAGES;
const COUNTERS: usize = ROWS + Pipeline::MAX_STAGES;
const COUNTER_BYTES: usize = 128;
/// As in `pipeline.cuh`.
const MAX_PARAMETER_WORDS: usize = 448;

/// The most words to set aside for the backlogs of one launch. Wide pipelines get fewer warps.
const MAX_BACKLOG_WORDS: u64 = 1 << 24;
/// The longest task of a scan whose rows are light. Each task costs an atomic on one counter, and a wait for
/// its first loads. This is as many batches as a warp's patience, so none is suspended for coming last.
const LONG_TASK_ROWS: u64 = 64 * WARP;

/// What every launch on a stream uses in turn.
pub(super) struct Control {
    counters: Memory,
    report: Pinned<COUNTERS>,
    /// Most launches leave no backlog, and so can pass the room for one on to the next.
    spare: RefCell<Option<Column>>,
}

impl Control {
    pub fn new(stream: &Arc<Stream>) -> Result<Self> {
        let counters = stream.allocate(COUNTERS * COUNTER_BYTES, Fill::Zero)?;
        let counters =
            counters.ok_or_else(|| Error::Unavailable("no usable GPU: its memory is full".into()))?;
        Ok(Self { counters, report: Pinned::new(stream)?, spare: RefCell::default() })
    }

    fn counter_address(&self, counter: usize) -> u64 {
        self.counters.address + (counter * COUNTER_BYTES) as u64
    }

    fn backlog_room(&self, cuda: &Cuda, words: u64) -> Result<Column> {
        let spare =
            self.spare.take().filter(|spare| spare.capacity() >= words && !spare.buffer().is_shared());
        let room = spare.map_or_else(|| Column::words(cuda, words, Fill::Any), Ok)?;
        self.spare.replace(Some(room.clone()));
        Ok(room)
    }
}

/// A pipeline whose kernel is compiled, or on its way.
pub(super) struct Compiled<'a> {
    cuda: &'a Cuda,
    module: Module,
    /// The kernel, and how many of its blocks to launch at most.
    kernel: OnceCell<(Function, u64)>,
    /// Each step, with the most runs of its index and whether that is searched.
    steps: Vec<(Step, usize, bool)>,
    backlogs: Vec<BacklogShape>,
    /// See [`Shape::burst`].
    burst: u64,
    uses_heap: bool,
    long_tasks: bool,
}

/// What one warp can leave in the backlog of a stage.
struct BacklogShape {
    entries: u64,
    frame_words: u64,
}

impl<'a> Compiled<'a> {
    pub fn new(cuda: &'a Cuda, program: &Program, pipeline: &Pipeline) -> Self {
        let shape = Shape { program, pipeline };
        let runs = |step: &Step| shape.max_runs(step);
        let backlogs = pipeline.stages().into_iter().map(|stage| BacklogShape {
            entries: WARP * pipeline.steps[..stage.steps.start].last().map_or(1, runs) as u64,
            frame_words: 1 + stage.carried.len() as u64,
        });
        Self {
            cuda,
            module: cuda.compiler.start(&generate(program, pipeline)),
            kernel: OnceCell::new(),
            steps: pipeline
                .steps
                .iter()
                .map(|step| (step.clone(), runs(step), shape.searches(step)))
                .collect(),
            backlogs: backlogs.collect(),
            burst: if cuda.profile.tiny { WARP } else { shape.burst() },
            uses_heap: shape.uses_heap(),
            long_tasks: shape.has_light_rows() && !cuda.profile.tiny,
        }
    }

    fn kernel(&self) -> Result<(Function, u64)> {
        if let Some(kernel) = self.kernel.get() {
            return Ok(*kernel);
        }
        let function = self.module.function(c"pipeline")?;
        let per_warp: u64 = self.backlogs.iter().map(|shape| shape.entries * (1 + shape.frame_words)).sum();
        let warps = self.cuda.profile.workers.min(MAX_BACKLOG_WORDS.div_ceil(per_warp));
        let blocks = self.cuda.stream.resident_blocks(function)?.min(warps.div_ceil(WARPS));
        Ok(*self.kernel.get_or_init(|| (function, blocks)))
    }

    /// Cuts a source that is yet to be started into longer tasks, where that suits it. Every worker still gets
    /// several.
    fn recut(&self, work: Work) -> Work {
        let profile = &self.cuda.profile;
        match &work.ranges {
            Ranges::Source(rows) if self.long_tasks && work.pieces.start == 0 => {
                let task_rows = *profile.task_rows.start()..=LONG_TASK_ROWS;
                Work::source(&Profile { task_rows, ..*profile }, rows.clone())
            }
            _ => work,
        }
    }

    /// An empty backlog for each stage, with room for all that `warps` can leave.
    fn empty_backlogs(&self, warps: u64) -> Result<Vec<Backlog>> {
        let mut words = 0;
        let places = Vec::from_iter(self.backlogs.iter().map(|shape| {
            let (offsets, entries) = (words, warps * shape.entries);
            words += entries + 1 + entries * shape.frame_words;
            (offsets, offsets + entries + 1)
        }));
        let room = self.cuda.control.backlog_room(self.cuda, words)?;
        let backlog =
            |(offsets, frames)| Backlog { words: room.clone(), offsets, frames, entries: 0, rows: 0 };
        Ok(places.into_iter().map(backlog).collect())
    }

    fn schedule(&self, work: &Work, outputs: &[Backlog]) -> Words {
        let Cuda { control, profile, .. } = self.cuda;
        let addresses =
            |backlog: &Backlog| [backlog.offsets, backlog.frames].map(|at| word_address(&backlog.words, at));
        let words = Words::of([control.counter_address(0), control.report.address()]);
        let words = words.and([
            work.stage as u64,
            work.shift.into(),
            work.pieces.start,
            work.pieces.end,
            work.tasks(),
        ]);
        let words = match &work.ranges {
            Ranges::Source(rows) => words.and([rows.start, rows.end, 0, 0, 0]),
            Ranges::Backlog(backlog) => words.and([0, 0, backlog.entries]).and(addresses(backlog)),
        };
        let outputs =
            (0..Pipeline::MAX_STAGES).flat_map(|stage| outputs.get(stage).map_or([0, 0], addresses));
        words.and(outputs).and([profile.patience, profile.stamina, self.burst])
    }

    /// The struct `Arguments` that `generate` declares, or a pointer to it if it is too large.
    fn arguments(&self, launch: &Launch) -> Result<Words> {
        let counter = |counter| self.cuda.control.counter_address(counter);
        let mut words = Words::default();
        if self.uses_heap {
            words = words.heap(launch.heap, counter(HEAP_FULL));
        }
        for ((step, max_runs, searches), binding) in self.steps.iter().zip(launch.bindings) {
            words = match (step, *binding) {
                (Step::Constant { value, .. }, _) => words.and([*value as u64]),
                (Step::Translate { .. }, Binding::Column(table)) => {
                    words.column(table).and([table.capacity()])
                }
                (_, Binding::Column(column)) => words.column(column),
                (_, Binding::Set(set, log)) => words.relation(self.cuda, log, Some(set))?,
                (_, Binding::Index(key, runs)) if *searches => {
                    words.searched_index(key, runs.last().map_or(0, |run| run.rows.end), false)
                }
                (_, Binding::Unique(index)) if *searches => words.searched_index(
                    index.key(),
                    index.rows(),
                    matches!(index.directory(), Directory::Identity),
                ),
                (_, Binding::Index(key, runs)) => words.index(key, runs, *max_runs),
                (_, Binding::Sink(at)) => {
                    let (sink, emitted) = (&launch.sinks[at], counter(EMITTED + at));
                    let chunk_row = sink.log.chunks().last().map_or(0, |chunk| chunk.count());
                    words.relation(self.cuda, sink.log, sink.set)?.and([
                        emitted,
                        chunk_row,
                        sink.log.count(),
                        sink.limit,
                    ])
                }
                (_, Binding::Unique(index)) => words.unique_index(index),
                (_, Binding::Groups(groups, limit)) => words.groups(groups, counter(GROUPS), limit),
                (_, Binding::None) => words,
            };
        }
        match words.as_slice().len() {
            // An empty struct still has a byte.
            0 => Ok(0.into()),
            1..=MAX_PARAMETER_WORDS => Ok(words),
            _ => Words::default().pointer_to(self.cuda, words),
        }
    }
}

impl Executable for Compiled<'_> {
    fn is_ready(&self) -> bool {
        self.kernel.get().is_some()
    }

    fn wait(&self) -> Result<()> {
        self.kernel().map(drop)
    }

    fn crew(&self, work: &Work, overshoot: u64) -> Result<Crew> {
        let blocks = (overshoot / (WARPS * self.burst)).clamp(1, self.kernel()?.1);
        let workers = work.tasks().min(WARPS * blocks);
        Ok(Crew { workers, overshoot: workers * self.burst })
    }

    fn launch(&self, launch: &Launch, work: Work) -> Result<Outcome> {
        let (work, blocks) = (self.recut(work), launch.crew.workers.div_ceil(WARPS));
        let mut backlogs = self.empty_backlogs(launch.crew.workers)?;
        let parameters = [self.schedule(&work, &backlogs), self.arguments(launch)?];
        // SAFETY: the schedule and the arguments follow `pipeline.cuh` and `generate`, step for step. Each
        // backlog has room for every warp that gets a task, and each sink for their overshoot.
        unsafe { self.cuda.stream.launch(self.kernel()?.0, blocks, &parameters) }?;
        let report = self.cuda.control.report.download()?;
        for (stage, backlog) in backlogs.iter_mut().enumerate() {
            (backlog.entries, backlog.rows) = (report[ENTRIES + stage], report[ROWS + stage]);
        }
        let backlogs = backlogs.into_iter().enumerate().filter(|(_, backlog)| backlog.entries > 0);
        Ok(Outcome {
            emitted: report[EMITTED..][..launch.sinks.len()].to_vec(),
            groups: report[GROUPS],
            unmet: report[UNMET] != 0,
            heap_full: report[HEAP_FULL] != 0,
            unfinished: work.leftovers(self.cuda, blocks * WARPS + report[TASKS], backlogs)?,
        })
    }
}
