//! Launches each pipeline of a wave on a crew of threads, and gathers what they leave behind.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use corsac_kernel_ir::Pipeline;
use rayon::prelude::*;

use super::Cpu;
use super::code::Code;
use super::heap::HeapView;
use super::sinks::{Shared, Totals};
use super::view::words;
use super::worker::{Counters, Leftover, Worker};
use crate::launch::Backlog;
use crate::{Column, Crew, Executable, Feed, Fill, Landing, Launch, Outcome, Result, Wave, Work};

/// Pipelines, with what the interpreter needs to know about them.
pub(super) struct Interpreted<'a> {
    cpu: &'a Cpu,
    codes: Vec<Code>,
}

impl<'a> Interpreted<'a> {
    pub fn new(cpu: &'a Cpu, pipelines: &[Pipeline]) -> Self {
        Self { cpu, codes: pipelines.iter().map(|pipeline| Code::new(pipeline, &cpu.profile)).collect() }
    }

    fn run(&self, wave: &Wave, launch: Launch, totals: &Totals) -> Result<Landing> {
        let (code, profile, counters) =
            (&self.codes[launch.pipeline], &self.cpu.profile, Counters::default());
        let (work, followed_to) = match launch.rows {
            Feed::Work(work) => (work, 0),
            Feed::Follow { sink, first } => {
                let before = wave.sinks[sink].log.chunks().last().map_or(0, |chunk| chunk.count());
                let end = before + totals.emitted[sink].load(Relaxed);
                (Work::source(profile, first..end), end)
            }
        };
        let workers = launch.crew.workers.min(work.tasks()) as usize;
        let run = |_| {
            let mut sinks = Shared::new(wave, totals, workers == 1, work.rows(), code.batch_rows);
            let worker = Worker::new(code, profile, &launch.bindings, HeapView::of(wave.heap), &counters);
            let left = worker.run(&work, &mut sinks);
            sinks.finish();
            left
        };
        let left: Vec<Vec<Leftover>> = match workers {
            0 | 1 => vec![run(0)],
            _ => self.cpu.pool.install(|| (0..workers).into_par_iter().with_max_len(1).map(run).collect()),
        };
        let mut backlogs = Vec::new();
        for stage in 0..code.stages.len() {
            let parts = Vec::from_iter(left.iter().map(|stages| &stages[stage]));
            backlogs.extend(self.backlog(&parts)?.map(|backlog| (stage, backlog)));
        }
        Ok(Landing {
            unmet: counters.unmet.into_inner(),
            heap_full: counters.heap_full.into_inner(),
            tally: counters.tally.into_inner(),
            followed_to,
            unfinished: work.leftovers(self.cpu, counters.tasks.into_inner(), backlogs)?,
        })
    }

    /// What all the workers left at one stage, in one piece.
    fn backlog(&self, parts: &[&Leftover]) -> Result<Option<Backlog>> {
        let counts = || parts.iter().flat_map(|part| &part.counts);
        let frames = || parts.iter().flat_map(|part| &part.frames);
        let entries = counts().count() as u64;
        if entries == 0 {
            return Ok(None);
        }
        let column = Column::words(self.cpu, entries + 1 + frames().count() as u64, Fill::Any)?;
        let contents = counts().chain(&[0]).chain(frames());
        words(&column).iter().zip(contents).for_each(|(word, &value)| word.store(value, Relaxed));
        let rows = counts().fold(0u64, |rows, &count| rows.saturating_add(count));
        Ok(Some(Backlog { words: column, offsets: 0, frames: entries + 1, entries, rows }))
    }
}

impl Executable for Interpreted<'_> {
    fn crew(&self, pipeline: usize, work: Option<&Work>, overshoot: u64) -> Result<Crew> {
        let batch_rows = self.codes[pipeline].batch_rows as u64;
        let workers = (overshoot / batch_rows).clamp(1, self.cpu.profile.workers);
        let workers = work.map_or(workers, |work| work.tasks().min(workers));
        Ok(Crew { workers, overshoot: workers * batch_rows })
    }

    fn launch(&self, wave: &Wave, launches: Vec<Launch>) -> Result<Outcome> {
        let totals = Totals::new(wave);
        let launches =
            launches.into_iter().map(|launch| self.run(wave, launch, &totals)).collect::<Result<_>>()?;
        let [emitted, groups] = [totals.emitted, totals.groups]
            .map(|counts| counts.into_iter().map(AtomicU64::into_inner).collect());
        Ok(Outcome { emitted, groups, repeats: 0, launches })
    }
}
