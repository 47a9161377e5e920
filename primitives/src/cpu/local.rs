//! Runs a local loop in tasks. [`crate::parts`] has the idea.
//!
//! One part seldom has enough rows at a time to fill a batch. So a task takes as many neighbouring parts as its bits
//! have room for: a **window** on the bit matrix that all the parts would make.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use corsac_kernel_ir::{Domain, Local, Member, Program, Register, Step};
use rayon::prelude::*;

use super::Cpu;
use super::batch::{Batch, Tuples};
use super::code::Code;
use super::heap::HeapView;
use super::sinks::Sinks;
use super::vector::{prefix, select};
use super::view::{Rows, View, blocks, gallop, words};
use super::worker::{Counters, Worker};
use crate::host::lock;
use crate::parts::{Seeds, name_domains, tuples};
use crate::{Binding, Column, Fill, Job, LocalExecutable, Log, Result, Slice};

/// The bits of a window, over all members, fit in a core's own cache; unless one part alone has more.
const WINDOW_BITS: u64 = 1 << 22;
const MAX_PART_BITS: u64 = 1 << 24;
/// The queues take at most this part of the memory that is left.
const QUEUE_SHARE: u64 = 8;
/// A task runs this many rows between looks at whether to go on. If they take longer than a launch may, it gives up.
const ROWS_AT_A_TIME: u64 = 1 << 11;
/// Past the first few, tasks must average this many rows for each round, or whole rounds would be quicker.
const TRIAL_ROUNDS: u64 = 1 << 14;
const LEAST_ROWS_PER_ROUND: u64 = 16;

pub(super) struct Tasks<'a> {
    cpu: &'a Cpu,
    local: Local,
    codes: Vec<Code>,
    /// For each member, how many tuples a part can have.
    tuples: Vec<u64>,
    names: Vec<Domain>,
    /// How many keys of `names` a window spans at most.
    width: u64,
}

/// What the threads share.
struct Progress<'a> {
    logs: Mutex<&'a mut [Log]>,
    next_part: Mutex<u64>,
    rounds: AtomicU64,
    rows: AtomicU64,
    gave_up: AtomicBool,
    /// One for each pipeline.
    counters: Vec<Counters>,
}

/// One for each member.
struct Queues<'a>(Vec<Queue<'a>>);

/// One member's rows in a task.
struct Queue<'a> {
    member: &'a Member,
    /// With the domains of its log.
    columns: Vec<Column>,
    /// The domains by which a tuple gets its key: those of the names, and then the rest.
    domains: Vec<Domain>,
    /// The key of the window's first bit.
    first_key: u64,
    seen: Column,
    seeds: u64,
    tail: u64,
    keys: Vec<u64>,
    fresh: Vec<u32>,
}

impl<'a> Tasks<'a> {
    pub fn new(cpu: &'a Cpu, program: &Program, local: &Local) -> Option<Self> {
        let tuples: Vec<_> =
            local.members.iter().map(|member| tuples(program, member)).collect::<Option<_>>()?;
        let names = name_domains(local.members.iter().map(|member| (member, program.columns(member.log))));
        let (bits, parts) =
            (tuples.iter().sum::<u64>(), Domain::last_key(names.iter().copied())?.checked_add(1)?);
        let row_bytes =
            local.members.iter().map(|member| 8 * program.columns(member.log).len() as u64).max()?;
        let affordable = cpu.ledger.available() / QUEUE_SHARE / cpu.profile.workers / row_bytes;
        let width = (WINDOW_BITS.min(affordable) / bits).min(parts / cpu.profile.least_parts).max(1);
        let fits = bits <= MAX_PART_BITS.min(affordable) && parts.checked_mul(bits).is_some();
        let codes = local.pipelines.iter().map(|pipeline| Code::new(pipeline, &cpu.profile));
        fits.then(|| Self { cpu, local: local.clone(), codes: codes.collect(), tuples, names, width })
    }

    /// One thread's share: tasks, until there are none.
    fn work(&self, job: &Job, progress: &Progress, go_on: &dyn Fn() -> bool) -> Result<()> {
        let domains = |at: usize| lock(&progress.logs)[at].domains().to_vec();
        let queue = |(at, member)| Queue::new(self, member, &domains(at), self.tuples[at]);
        let mut queues = Queues(self.local.members.iter().enumerate().map(queue).collect::<Result<_>>()?);
        let columns = Vec::from_iter(queues.0.iter().map(|queue| queue.columns.clone()));
        let bindings =
            Vec::from_iter(self.local.pipelines.iter().zip(job.bindings).map(|(pipeline, given)| {
                let own = |step: &Step| match *step {
                    Step::Load { from, column, .. } => {
                        Some(Binding::Column(&columns[self.local.position(from)?][column]))
                    }
                    Step::Emit { log, .. } => self.local.position(log).map(Binding::Sink),
                    _ => None,
                };
                Vec::from_iter(
                    pipeline.steps.iter().zip(given).map(|(step, &given)| own(step).unwrap_or(given)),
                )
            }));
        let mut workers = Vec::from_iter(self.codes.iter().enumerate().map(|(at, code)| {
            Worker::new(
                code,
                &self.cpu.profile,
                &bindings[at],
                HeapView::of(job.heap),
                &progress.counters[at],
            )
        }));
        let names = Rows::of(&Slice { columns: &job.parts.names, rows: 0..job.parts.count() });
        while let Some(parts) = self.take_parts(&names, progress) {
            for ((queue, seeds), tuples) in queues.0.iter_mut().zip(&job.parts.seeds).zip(&self.tuples) {
                queue.start(names.key(parts.start) * tuples, seeds.as_ref(), &parts);
            }
            let rounds = self.fixpoint(&mut workers, &mut queues, go_on);
            let rows = queues.0.iter().map(|queue| queue.tail).sum::<u64>();
            let all_rows = progress.rows.fetch_add(rows, Relaxed) + rows;
            let all_rounds = rounds.map(|rounds| progress.rounds.fetch_add(rounds, Relaxed) + rounds);
            if all_rounds.is_none_or(|all| all > TRIAL_ROUNDS && all_rows < LEAST_ROWS_PER_ROUND * all) {
                progress.gave_up.store(true, Relaxed);
                break;
            }
            for (at, queue) in queues.0.iter_mut().enumerate() {
                queue.hand_in(self.cpu, at, &progress.logs)?;
            }
        }
        Ok(())
    }

    fn take_parts(&self, names: &Rows, progress: &Progress) -> Option<Range<u64>> {
        let mut next = lock(&progress.next_part);
        let first = Some(*next).filter(|&first| first < names.count && !progress.gave_up.load(Relaxed))?;
        *next = gallop(first, names.count, |part| names.key(part) - names.key(first) < self.width);
        Some(first..*next)
    }

    /// Says how many rounds it took, unless it gave up.
    fn fixpoint(&self, workers: &mut [Worker], queues: &mut Queues, go_on: &dyn Fn() -> bool) -> Option<u64> {
        let sources = self.local.pipelines.iter().map(|pipeline| self.local.position(pipeline.source?.0));
        let mut heads: Vec<_> = sources.map(|source| Some((source?, 0))).collect::<Option<_>>()?;
        let mut rounds = 0;
        while heads.iter().any(|&(source, head)| head < queues.0[source].tail) {
            for (worker, (source, head)) in workers.iter_mut().zip(&mut heads) {
                let rows = *head..queues.0[*source].tail.min(*head + ROWS_AT_A_TIME);
                *head = rows.end;
                (rows.is_empty() || worker.run_rows(rows, queues) && go_on()).then_some(())?;
            }
            rounds += 1;
        }
        Some(rounds)
    }
}

impl LocalExecutable for Tasks<'_> {
    fn run(
        &self,
        job: &Job,
        logs: &mut [Log],
        go_on: &(dyn Fn() -> bool + Sync),
    ) -> Result<Option<Vec<u64>>> {
        let progress = Progress {
            logs: Mutex::new(logs),
            next_part: Mutex::new(0),
            rounds: 0.into(),
            rows: 0.into(),
            gave_up: false.into(),
            counters: self.codes.iter().map(|_| Counters::default()).collect(),
        };
        let work =
            |_| self.work(job, &progress, go_on).inspect_err(|_| progress.gave_up.store(true, Relaxed));
        let threads = (0..self.cpu.profile.workers as usize).into_par_iter().with_max_len(1);
        self.cpu.pool.install(|| threads.try_for_each(work))?;
        let tallies = progress.counters.iter().map(|counters| counters.tally.load(Relaxed));
        Ok((!progress.gave_up.load(Relaxed)).then(|| tallies.collect()))
    }
}

impl<'a> Queue<'a> {
    fn new(tasks: &Tasks, member: &'a Member, domains: &[Domain], tuples: u64) -> Result<Self> {
        let rows = tasks.width * tuples;
        Ok(Self {
            member,
            columns: domains
                .iter()
                .map(|&domain| Column::new(tasks.cpu, domain, rows))
                .collect::<Result<_>>()?,
            domains: tasks.names.iter().copied().chain(member.rest.iter().map(|&at| domains[at])).collect(),
            first_key: 0,
            seen: Column::words(tasks.cpu, rows.div_ceil(64), Fill::Zero)?,
            seeds: 0,
            tail: 0,
            keys: Vec::new(),
            fresh: Vec::new(),
        })
    }

    fn order(&self) -> impl Iterator<Item = usize> + use<'a> {
        self.member.part.iter().chain(&self.member.rest).copied()
    }

    fn start(&mut self, first_key: u64, seeds: Option<&Seeds>, parts: &Range<u64>) {
        (self.first_key, self.tail) = (first_key, 0);
        if let Some(Seeds { columns, bounds }) = seeds {
            let rows = View::of(&bounds[0]).offset(parts.start)..View::of(&bounds[1]).offset(parts.end - 1);
            in_blocks(columns, rows, |tuples| self.push(tuples));
        }
        self.seeds = self.tail;
    }

    /// Appends those of `tuples`, whose columns are in [`Self::order`], that are new.
    fn push(&mut self, tuples: &Tuples) {
        let (keys, seen, first_key) =
            (prefix(&mut self.keys, tuples.count), words(&self.seen), self.first_key);
        tuples.keys(&self.domains, keys);
        select(0..tuples.count as u32, &mut self.fresh, |at| {
            let bit = keys[at] - first_key;
            let (word, mask) = (&seen[(bit / 64) as usize], 1 << (bit % 64));
            let old = word.load(Relaxed);
            word.store(old | mask, Relaxed);
            old & mask == 0
        });
        for (column, values) in self.order().zip(&tuples.columns) {
            View::of(&self.columns[column])
                .store(self.tail, self.fresh.iter().map(|&at| values[at as usize]));
        }
        self.tail += self.fresh.len() as u64;
    }

    /// Appends the rows that are no seeds to the member's log, and clears the bits.
    fn hand_in(&mut self, cpu: &Cpu, member: usize, logs: &Mutex<&mut [Log]>) -> Result<()> {
        let (count, seen) = (self.tail - self.seeds, words(&self.seen));
        if self.tail < seen.len() as u64 / 8 {
            let columns = Vec::from_iter(self.order().map(|at| self.columns[at].clone()));
            in_blocks(&columns, 0..self.tail, |tuples| {
                let keys = prefix(&mut self.keys, tuples.count);
                tuples.keys(&self.domains, keys);
                keys.iter().for_each(|key| seen[((key - self.first_key) / 64) as usize].store(0, Relaxed));
            });
        } else {
            seen.iter().for_each(|word| word.store(0, Relaxed));
        }
        let chunk = {
            let log = &mut lock(logs)[member];
            log.reserve(cpu, count)?;
            log.commit(count);
            log.chunks().last().cloned()
        };
        if let Some(chunk) = chunk {
            for (from, to) in self.columns.iter().zip(&chunk.columns) {
                View::of(to).copy(chunk.count() - count, View::of(from), self.seeds..self.tail);
            }
        }
        Ok(())
    }
}

/// Presents some rows of some columns as tuples, a block at a time.
fn in_blocks(columns: &[Column], rows: Range<u64>, mut visit: impl FnMut(&Tuples)) {
    let mut values = vec![Vec::new(); columns.len()];
    for (first, count) in blocks(rows) {
        columns
            .iter()
            .zip(&mut values)
            .for_each(|(column, to)| View::of(column).load(first, prefix(to, count)));
        visit(&Tuples { columns: values.iter().map(|values| &values[..count]).collect(), count });
    }
}

impl Sinks for Queues<'_> {
    fn write(&mut self, step: &Step, binding: Binding, batch: &Batch) -> bool {
        let (Step::Emit { tuple, .. }, Binding::Sink(member)) = (step, binding) else {
            unreachable!("a local loop only emits, and has no {step:?}")
        };
        let ordered: Vec<Register> = self.0[member].order().map(|column| tuple[column]).collect();
        self.0[member].push(&batch.tuples(&ordered));
        false
    }
}
