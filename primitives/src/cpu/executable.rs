//! Launches a pipeline on a crew of threads, and gathers what they leave behind.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use corsac_kernel_ir::Pipeline;
use rayon::prelude::*;

use super::Cpu;
use super::code::Code;
use super::view::words;
use super::worker::{Counters, Leftover, Worker};
use crate::launch::Backlog;
use crate::{Column, Crew, Executable, Fill, Launch, Outcome, Result, Work};

/// Enough rows to repay the dispatch of a step, and few enough that the registers stay in cache.
const BATCH_ROWS: usize = 1024;
const TINY_BATCH_ROWS: usize = 8;

/// A pipeline, with what the interpreter needs to know about it.
pub(super) struct Interpreted<'a> {
    pub cpu: &'a Cpu,
    pub code: Code,
    pub batch_rows: usize,
}

impl<'a> Interpreted<'a> {
    pub fn new(cpu: &'a Cpu, pipeline: &Pipeline) -> Self {
        let batch_rows = if cpu.profile.tiny { TINY_BATCH_ROWS } else { BATCH_ROWS };
        Self { cpu, code: Code::new(pipeline), batch_rows }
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
    fn is_ready(&self) -> bool {
        true
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn crew(&self, work: &Work, overshoot: u64) -> Result<Crew> {
        let workers =
            work.tasks().min((overshoot / self.batch_rows as u64).clamp(1, self.cpu.profile.workers));
        Ok(Crew { workers, overshoot: workers * self.batch_rows as u64 })
    }

    fn launch(&self, launch: &Launch, work: Work) -> Result<Outcome> {
        let emitted = launch.sinks.iter().map(|_| AtomicU64::new(0)).collect();
        let counters = Counters { emitted, ..Counters::default() };
        let run = |_| Worker::new(self, launch, &work, &counters).run();
        let left: Vec<Vec<Leftover>> = match launch.crew.workers as usize {
            1 => vec![run(0)],
            workers => {
                self.cpu.pool.install(|| (0..workers).into_par_iter().with_max_len(1).map(run).collect())
            }
        };
        let mut backlogs = Vec::new();
        for stage in 0..self.code.stages.len() {
            let parts = Vec::from_iter(left.iter().map(|stages| &stages[stage]));
            backlogs.extend(self.backlog(&parts)?.map(|backlog| (stage, backlog)));
        }
        Ok(Outcome {
            emitted: counters.emitted.into_iter().map(AtomicU64::into_inner).collect(),
            groups: counters.groups.into_inner(),
            unmet: counters.unmet.into_inner(),
            heap_full: counters.heap_full.into_inner(),
            unfinished: work.leftovers(self.cpu, counters.tasks.into_inner(), backlogs)?,
        })
    }
}
