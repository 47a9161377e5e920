//! Launches the kernels of a wave: fills in their schedules and their arguments, and reads their reports.

use corsac_kernel_ir::{Pipeline, Program};

use super::arguments::{Words, word_address};
use super::control::{
    COUNTERS, CYCLES, END_ROW, ENTRIES, HEAP_FULL, REPEATS, ROWS, SHIFT, TALLY, TASKS, UNMET,
};
use super::layout::Outputs;
use super::rounds::Rounds;
use super::tiers::Tiers;
use super::{BLOCK, Cuda, WARP, WARPS};
use crate::launch::{Backlog, PIECES_PER_TASK, Ranges, TASKS_PER_WORKER};
use crate::{Binding, Crew, Executable, Feed, Landing, Launch, Outcome, Result, Wave, Work};

/// The pipelines of a wave.
pub(super) struct Kernels<'a> {
    cuda: &'a Cuda,
    each: Vec<Tiers>,
    rounds: Option<Rounds>,
}

/// Where the counters of one launch are. Those of the wave's sinks come first, then its tables', then the
/// one for its last launches, and then each launch's.
struct Place<'a> {
    cuda: &'a Cuda,
    wave: &'a Wave<'a>,
    first: usize,
}

/// The positions of launches, in groups that run one after another. A launch that follows a sink runs after those that
/// write it, and beside none that does.
fn phases(launches: &[Launch]) -> Vec<Vec<usize>> {
    let follows =
        |at: usize| if let Feed::Follow { sink, .. } = launches[at].rows { Some(sink) } else { None };
    let feeds = |writer: usize, follower: usize| {
        launches[writer].bindings.iter().any(|binding| match *binding {
            Binding::Sink(sink) | Binding::Improve(_, sink) => Some(sink) == follows(follower),
            _ => false,
        })
    };
    let (followers, first): (Vec<_>, Vec<_>) = (0..launches.len()).partition(|&at| follows(at).is_some());
    let mut phases = vec![first];
    for (rank, at) in followers.into_iter().enumerate() {
        match phases.last_mut() {
            Some(phase) if rank > 0 && phase.iter().all(|&it| !feeds(it, at) && !feeds(at, it)) => {
                phase.push(at)
            }
            _ => phases.push(vec![at]),
        }
    }
    phases
}

impl<'a> Kernels<'a> {
    pub fn new(cuda: &'a Cuda, program: &Program, pipelines: &[Pipeline], repeats: bool) -> Self {
        let each = pipelines.iter().map(|pipeline| Tiers::new(cuda, program, pipeline)).collect();
        Self { cuda, each, rounds: repeats.then(|| Rounds::new(program, pipelines)).flatten() }
    }

    /// For each launch, an empty backlog for each stage, with room for all that its warps can leave.
    fn empty_backlogs(&self, launches: &[Launch]) -> Result<Vec<Vec<Backlog>>> {
        let mut words = 0;
        let places = Vec::from_iter(launches.iter().map(|launch| {
            Vec::from_iter(self.each[launch.pipeline].backlogs.iter().map(|shape| {
                let (offsets, entries) = (words, launch.crew.workers * shape.entries);
                words += entries + 1 + entries * shape.frame_words;
                (offsets, offsets + entries + 1)
            }))
        }));
        let room = self.cuda.control.backlog_room(self.cuda, words)?;
        let backlog =
            |(offsets, frames)| Backlog { words: room.clone(), offsets, frames, entries: 0, rows: 0 };
        Ok(places.into_iter().map(|places| places.into_iter().map(backlog).collect()).collect())
    }

    /// If it is one of the wave's last launches, there are so many `finalists`, and otherwise 0.
    fn schedule(
        &self,
        words: Words,
        place: &Place,
        launch: &Launch,
        outputs: &[Backlog],
        finalists: usize,
    ) -> Words {
        let (Cuda { control, profile, .. }, wave) = (self.cuda, place.wave);
        let addresses =
            |backlog: &Backlog| [backlog.offsets, backlog.frames].map(|at| word_address(&backlog.words, at));
        let totals = if finalists > 0 { wave.sinks.len() + wave.tables.len() } else { 0 };
        let words = words
            .and(control.counters(place.first))
            .and(control.counters(0))
            .and([totals as u64, finalists as u64]);
        let words = match &launch.rows {
            Feed::Work(work @ Work { stage, ranges, shift, pieces }) => {
                let words = words.and([(*shift).into(), pieces.start, pieces.end, work.tasks()]);
                match ranges {
                    Ranges::Source(rows) => words.and([rows.start, rows.end, 0, 0, 0, 0, 0]),
                    Ranges::Backlog(backlog) => {
                        words.and([0, 0, 0, *stage as u64, backlog.entries]).and(addresses(backlog))
                    }
                }
            }
            &Feed::Follow { sink, first } => {
                // A wave that repeats hands each warp one task at most.
                let (task_rows, tasks) = match wave.repeats {
                    true => (profile.small_round.max(WARP), 1),
                    false => (*profile.task_rows.end(), 2 * TASKS_PER_WORKER),
                };
                let (shift, pieces) =
                    ((task_rows / PIECES_PER_TASK).ilog2(), launch.crew.workers * tasks * PIECES_PER_TASK);
                let end = wave.sinks[sink].log.chunks().last().map_or(0, |chunk| chunk.count());
                words.and([shift.into(), 0, pieces, 0, first, end, control.address(sink), 0, 0, 0, 0])
            }
        };
        let outputs =
            (0..Pipeline::MAX_STAGES).flat_map(|stage| outputs.get(stage).map_or([0, 0], addresses));
        words.and(outputs).and([profile.patience, profile.stamina, self.each[launch.pipeline].burst])
    }

    fn start(&self, wave: &Wave, launches: &[Launch], backlogs: &[Vec<Backlog>]) -> Result<()> {
        let (cuda, totals) = (self.cuda, wave.sinks.len() + wave.tables.len());
        let place = |at: usize| Place { cuda, wave, first: totals + 1 + at * COUNTERS };
        let schedule =
            |words, at, finalists| self.schedule(words, &place(at), &launches[at], &backlogs[at], finalists);
        let arguments = |words, at: usize| {
            self.each[launches[at].pipeline].layout.add(
                cuda,
                words,
                &launches[at].bindings,
                wave.heap,
                &place(at),
            )
        };
        if let Some(rounds) = self.rounds.as_ref().filter(|_| wave.repeats) {
            let schedule = |words, at| schedule(words, at, usize::from(at + 1 == launches.len()));
            let all = (0..launches.len())
                .try_fold((0..launches.len()).fold(Words::default().marked(), schedule), arguments)?;
            // SAFETY: these are a schedule for each pipeline, and then the arguments of each.
            return unsafe { rounds.run(cuda, all) };
        }
        // Nothing may fail between two launches, or the totals would not be cleared.
        let phases = phases(launches);
        let prepare = |(number, phase): (usize, &Vec<usize>)| {
            let finalists = if number + 1 == phases.len() { phase.len() } else { 0 };
            let queued = |&at: &usize| {
                let (tiers, blocks) =
                    (&self.each[launches[at].pipeline], launches[at].crew.workers.div_ceil(WARPS));
                tiers.launch(
                    cuda,
                    blocks,
                    schedule(Words::default(), at, finalists),
                    arguments(Words::default(), at)?,
                )
            };
            phase.iter().map(queued).collect()
        };
        let prepared: Vec<Vec<_>> = phases.iter().enumerate().map(prepare).collect::<Result<_>>()?;
        // SAFETY: the schedules and the arguments follow the skeletons and `generate`, step for step. Each
        // backlog has room for every warp that gets a task, and each sink for their overshoot. The launches of a
        // phase share only what the warps of one launch would.
        prepared.iter().try_for_each(|phase| unsafe { cuda.stream.launch_together(phase) })
    }

    fn land(
        &self,
        wave: &Wave,
        launch: Launch,
        mut backlogs: Vec<Backlog>,
        report: &[u64],
    ) -> Result<Landing> {
        for (stage, backlog) in backlogs.iter_mut().enumerate() {
            (backlog.entries, backlog.rows) = (report[ENTRIES + stage], report[ROWS + stage]);
        }
        let backlogs = backlogs.into_iter().enumerate().filter(|(_, backlog)| backlog.entries > 0);
        self.each[launch.pipeline].heat(self.cuda, report[CYCLES]);
        let work = match launch.rows {
            Feed::Work(work) => work,
            Feed::Follow { .. } if wave.repeats => Work::in_pieces(0, 0..0),
            Feed::Follow { first, .. } => Work::in_pieces(report[SHIFT] as u32, first..report[END_ROW]),
        };
        Ok(Landing {
            unmet: report[UNMET] != 0,
            heap_full: report[HEAP_FULL] != 0,
            tally: report[TALLY],
            followed_to: report[END_ROW],
            unfinished: work.leftovers(
                self.cuda,
                launch.crew.workers.next_multiple_of(WARPS) + report[TASKS],
                backlogs,
            )?,
        })
    }
}

impl Outputs for Place<'_> {
    fn counters(&self) -> [u64; 2] {
        [HEAP_FULL, TALLY].map(|counter| self.cuda.control.address(self.first + counter))
    }

    fn add(&self, words: Words, binding: Binding) -> Result<Words> {
        let (Wave { sinks, tables, .. }, control) = (self.wave, &self.cuda.control);
        Ok(match binding {
            Binding::Sink(at) => {
                let sink = &sinks[at];
                let chunk_row = sink.log.chunks().last().map_or(0, |chunk| chunk.count());
                words.relation(self.cuda, sink.log, sink.set)?.and([
                    control.address(at),
                    chunk_row,
                    sink.log.count(),
                    sink.limit,
                ])
            }
            Binding::Table(at) => {
                words.groups(tables[at].groups, control.address(sinks.len() + at), tables[at].limit)
            }
            _ => words,
        })
    }
}

impl Executable for Kernels<'_> {
    fn wait(&self) -> Result<()> {
        self.each.iter().try_for_each(|tiers| tiers.promote(self.cuda, 0))
    }

    fn crew(&self, pipeline: usize, work: Option<&Work>, overshoot: u64) -> Result<Crew> {
        let tiers = &self.each[pipeline];
        tiers.promote(self.cuda, work.map_or(0, Work::rows))?;
        let blocks = (overshoot / (WARPS * tiers.burst)).clamp(1, tiers.blocks(self.cuda)?);
        let workers = work.map_or(u64::MAX, Work::tasks).min(WARPS * blocks);
        Ok(Crew { workers, overshoot: workers * tiers.burst })
    }

    fn repeating_crew(&self) -> Option<Crew> {
        self.rounds.as_ref().map(|_| Crew { workers: WARPS, overshoot: BLOCK })
    }

    fn launch(&self, wave: &Wave, mut launches: Vec<Launch>) -> Result<Outcome> {
        let Cuda { control, profile, stream, .. } = self.cuda;
        launches.iter_mut().for_each(|launch| self.each[launch.pipeline].recut(profile, &mut launch.rows));
        let counters = wave.sinks.len() + wave.tables.len() + 1 + launches.len() * COUNTERS;
        control.reserve(stream, counters)?;
        let backlogs = self.empty_backlogs(&launches)?;
        self.start(wave, &launches, &backlogs)?;

        let report = control.download(counters)?;
        let (emitted, rest) = report.split_at(wave.sinks.len());
        let (groups, reports) = (&rest[..wave.tables.len()], &rest[wave.tables.len() + 1..]);
        let landed = launches.into_iter().zip(backlogs).zip(reports.chunks(COUNTERS));
        Ok(Outcome {
            emitted: emitted.to_vec(),
            groups: groups.to_vec(),
            repeats: reports[REPEATS],
            launches: landed
                .map(|((launch, backlogs), report)| self.land(wave, launch, backlogs, report))
                .collect::<Result<_>>()?,
        })
    }
}
