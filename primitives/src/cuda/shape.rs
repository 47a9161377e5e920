//! What a pipeline's kernel is like, as far as both its source and its launches depend on that.

use std::collections::BTreeSet;

use corsac_kernel_ir::{
    self as ir, Domain, Groups, Pipeline, Program, Register, Slots, Step, VariableId, Version,
};

use super::expression::{HEAP_HEADERS, fold_headers, function_headers};
use super::{WARP, WARPS};
use crate::Index;

/// The shared memory in which a block stages its rows. More would cost occupancy and L1 cache.
const STAGING_BYTES: u64 = 16 << 10;
const MAX_STAGED_ROWS: u64 = 128;
/// The same for the slots that a block caches.
const CACHE_BYTES: u64 = 20 << 10;
/// The most words of a table of groups that a thread keeps in registers. Two blocks then fit a multiprocessor.
const MAX_REGISTER_WORDS: u64 = 42;
/// Each slot there costs every row some instructions, so more slots than this are better off in the cache.
const MAX_REGISTER_SLOTS: u64 = 8;
/// The most 32-bit registers that hold the next batch of a scan.
const MAX_AHEAD_REGISTERS: u64 = 8;

#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub program: &'a Program,
    pub pipeline: &'a Pipeline,
}

/// Where a fold combines its rows first. See `fold.cuh`.
pub(super) enum Folder {
    Registers { slots: u64 },
    Cached { lines: u64 },
}

impl<'a> Shape<'a> {
    /// The headers that it needs beyond the skeleton's.
    pub fn headers(self) -> BTreeSet<&'static str> {
        let calls = self.pipeline.steps.iter().flat_map(|step| match step {
            Step::Call { function, .. } => function_headers(*function),
            Step::Fold { .. } => &["fold.cuh"],
            _ => &[],
        });
        let folds = self.groups().into_iter().flat_map(|groups| &groups.folds);
        calls.chain(folds.flat_map(|&fold| fold_headers(fold))).copied().collect()
    }

    /// Whether its arguments start with the heap.
    pub fn uses_heap(self) -> bool {
        self.headers().iter().any(|header| HEAP_HEADERS.contains(header))
    }

    /// Whether its first stage takes the path for long scans. In a round of a loop the time goes to the later
    /// stages, which are better off with the registers.
    pub fn scans(self) -> bool {
        self.pipeline.source.is_some_and(|(_, version)| version != Version::Delta)
    }

    /// Whether a row of its source is likely to be so little work that tasks should be long.
    pub fn has_light_rows(self) -> bool {
        let first =
            self.pipeline.steps.iter().find(|step| step.expands() || matches!(step, Step::Filter { .. }));
        self.scans() && !first.is_some_and(Step::expands)
    }

    /// The loads that a scan starts a batch early, each with its position.
    pub fn early_loads(self) -> Vec<(usize, Register)> {
        let first_stage = self.pipeline.steps.iter().take_while(|step| self.scans() && !step.expands());
        let loads = first_stage.enumerate().filter_map(|(at, step)| match step {
            Step::Load { to, .. } => Some((at, *to)),
            _ => None,
        });
        let mut registers = 0;
        let fitting = loads.take_while(|&(_, to)| {
            registers += if self.pipeline.domain(to).is_narrow() { 1 } else { 2 };
            registers <= MAX_AHEAD_REGISTERS
        });
        fitting.collect()
    }

    fn index(self, step: &Step) -> Option<&'a ir::Index> {
        match *step {
            Step::Exists { index, .. } | Step::Probe { index, .. } | Step::Find { index, .. } => {
                self.program.as_index(index)
            }
            _ => None,
        }
    }

    /// How many runs a step has room for in the arguments.
    pub fn max_runs(self, step: &Step) -> usize {
        if self.index(step).is_some_and(|index| index.growing) { Index::MAX_RUNS } else { 1 }
    }

    /// Whether a step looks a key up with no directory.
    pub fn searches(self, step: &Step) -> bool {
        self.index(step).is_some_and(|index| index.searched)
    }

    /// The type of a set.
    pub fn set(self, set: Option<VariableId>) -> &'static str {
        match set.map(|set| Domain::last_key(self.program.columns(set).iter().copied())) {
            None => "NoSet",
            Some(Some(_)) => "KeySet",
            Some(None) => "RowSet",
        }
    }

    /// Whether 32 bits hold some registers, and the columns that they meet.
    pub fn is_narrow(self, registers: &[Register], columns: &[Domain]) -> bool {
        let domains = registers.iter().map(|&register| self.pipeline.domain(register));
        domains.chain(columns.iter().copied()).all(Domain::is_narrow)
    }

    /// How many rows a step stages, if it is an emit and that is worth doing.
    pub fn staged_rows(self, step: &Step) -> Option<u64> {
        let Step::Emit { log, set, tuple } = step else { return None };
        let row_bytes =
            tuple.len() as u64 * if self.is_narrow(tuple, self.program.columns(*log)) { 4 } else { 8 };
        let share = STAGING_BYTES / WARPS / self.pipeline.emits().count() as u64;
        let rows = (share.checked_div(row_bytes)? / WARP * WARP).min(MAX_STAGED_ROWS);
        (rows > WARP && self.set(*set) != "RowSet").then_some(rows)
    }

    /// The most rows that a warp writes at once for one emit, and the most slots that it takes uncounted.
    pub fn burst(self) -> u64 {
        let staged = self.pipeline.steps.iter().filter_map(|step| self.staged_rows(step));
        let hashed = self.groups().filter(|groups| matches!(groups.slots, Slots::Hashed(_)));
        staged.chain(hashed.map(|_| 2 * WARP)).max().unwrap_or(WARP)
    }

    /// The table that it folds into.
    pub fn groups(self) -> Option<&'a Groups> {
        self.program.as_groups(self.pipeline.groups()?)
    }
}

impl Folder {
    pub fn of(groups: &Groups) -> Self {
        let folds = groups.folds.len() as u64;
        match groups.slots {
            Slots::Dense(slots @ 1..=MAX_REGISTER_SLOTS) if slots * folds <= MAX_REGISTER_WORDS => {
                Self::Registers { slots }
            }
            _ => Self::Cached { lines: 1 << (CACHE_BYTES / 8 / (1 + folds.max(1))).max(1).ilog2() },
        }
    }
}
