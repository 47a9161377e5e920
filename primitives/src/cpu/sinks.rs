//! Where a worker's rows go.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use corsac_kernel_ir::Step;

use super::batch::Batch;
use super::fold::{Folder, Improver};
use super::heap::HeapView;
use super::set::{Emitter, append};
use crate::{Binding, Wave};

/// What takes the batches of the steps that write.
pub(super) trait Sinks {
    /// Takes the rows of a batch through a step. Says whether the worker must suspend.
    fn write(&mut self, step: &Step, binding: Binding, batch: &Batch) -> bool;
}

/// What the launches of a wave have added to each of its sinks and tables.
pub(super) struct Totals {
    pub emitted: Vec<AtomicU64>,
    pub groups: Vec<AtomicU64>,
}

impl Totals {
    pub fn new(wave: &Wave) -> Self {
        let zeros = |count| (0..count).map(|_| AtomicU64::new(0)).collect();
        Self { emitted: zeros(wave.sinks.len()), groups: zeros(wave.tables.len()) }
    }
}

/// One worker's way into the sinks and the tables of a wave.
pub(super) struct Shared<'a> {
    wave: &'a Wave<'a>,
    totals: &'a Totals,
    heap: HeapView<'a>,
    /// Whether no other worker is running.
    alone: bool,
    rows: u64,
    batch_rows: usize,
    emitter: Emitter,
    improver: Improver,
    /// One for each table of the wave.
    folders: Vec<Option<Folder<'a>>>,
}

impl<'a> Shared<'a> {
    /// For a launch over about `rows`, in batches of at most `batch_rows`.
    pub fn new(wave: &'a Wave<'a>, totals: &'a Totals, alone: bool, rows: u64, batch_rows: usize) -> Self {
        let (heap, emitter, improver) = (HeapView::of(wave.heap), Emitter::default(), Improver::default());
        let folders = wave.tables.iter().map(|_| None).collect();
        Self { wave, totals, heap, alone, rows, batch_rows, emitter, improver, folders }
    }

    /// Hands in all that was held back.
    pub fn finish(self) {
        self.folders.into_iter().flatten().for_each(Folder::finish);
    }

    fn is_past_limit(&self, sink: usize) -> bool {
        self.totals.emitted[sink].load(Relaxed) > self.wave.sinks[sink].limit
    }

    /// Counts slots that were taken, and says whether the table is then past its limit.
    fn take_slots(&self, table: usize, taken: u64) -> bool {
        taken > 0
            && self.totals.groups[table].fetch_add(taken, Relaxed) + taken > self.wave.tables[table].limit
    }
}

impl Sinks for Shared<'_> {
    fn write(&mut self, step: &Step, binding: Binding, batch: &Batch) -> bool {
        let Wave { sinks, tables, .. } = self.wave;
        match (step, binding) {
            (Step::Emit { tuple, .. }, Binding::Sink(sink)) => {
                self.emitter.emit(&sinks[sink], &self.totals.emitted[sink], &batch.tuples(tuple));
                self.is_past_limit(sink)
            }
            (Step::Fold { key, values, .. }, Binding::Table(table)) => {
                let new =
                    || Folder::new(tables[table].groups, self.heap, self.alone, self.rows, self.batch_rows);
                let taken =
                    self.folders[table].get_or_insert_with(new).fold(batch.get(*key), &batch.tuples(values));
                self.take_slots(table, taken)
            }
            (Step::Improve { key, tuple, .. }, Binding::Improve(table, sink)) => {
                let tuples = batch.tuples(tuple);
                let values = tuples.columns[tuple.len() - 1];
                let (better, taken) =
                    self.improver.improve(tables[table].groups, &self.heap, batch.get(*key), values);
                append(
                    sinks[sink].log,
                    &self.totals.emitted[sink],
                    &tuples,
                    better.iter().map(|&at| at as usize),
                );
                self.take_slots(table, taken) | self.is_past_limit(sink)
            }
            _ => unreachable!("{step:?} was bound to the wrong kind of data"),
        }
    }
}
