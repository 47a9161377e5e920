//! What a pipeline's kernel is like, as far as both its source and its launches depend on that.

use std::collections::BTreeSet;

use corsac_kernel_ir::{
    self as ir, Domain, Fold, Local, Member, Pipeline, Program, Slots, Step, VariableId, Version,
};

use super::WARP;
use super::expression::{HEAP_HEADERS, fold_headers, function_headers};
use crate::Index;

#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub program: &'a Program,
    pub pipeline: &'a Pipeline,
    pub skeleton: Skeleton<'a>,
}

/// What a functor runs in.
#[derive(Clone, Copy)]
pub(super) enum Skeleton<'a> {
    /// `pipeline.cuh`.
    Pipeline,
    /// `rounds.cuh`.
    Rounds,
    /// `local.cuh`.
    Local(&'a Local),
}

/// Each has the name of a struct in `lookup.cuh`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(clippy::enum_variant_names, reason = "generated code spells them")]
pub(super) enum SetType {
    NoSet,
    KeySet,
    RowSet,
}

impl<'a> Shape<'a> {
    /// The headers that it needs beyond the skeleton's.
    pub fn headers(self) -> BTreeSet<&'static str> {
        let calls = self.pipeline.steps.iter().flat_map(|step| match step {
            Step::Call { function, .. } => function_headers(*function),
            Step::Fold { .. } | Step::Slot { .. } => &["fold.cuh"],
            Step::Improve { .. } => &["improve.cuh"],
            _ => &[],
        });
        let tables = self.pipeline.folds().filter_map(|groups| self.program.as_groups(groups));
        let folds = tables.flat_map(|groups| &groups.folds);
        calls.chain(folds.flat_map(|&fold| fold_headers(fold))).copied().collect()
    }

    /// Whether its arguments start with the heap.
    pub fn uses_heap(self) -> bool {
        self.headers().iter().any(|header| HEAP_HEADERS.contains(header))
    }

    /// Whether its source may be a sink of its wave.
    pub fn follows(self) -> bool {
        self.pipeline.source.is_some_and(|(_, version)| version == Version::New)
    }

    /// In a local loop, the member that a step reads or writes, with its position.
    pub fn member(self, step: &Step) -> Option<(usize, &'a Member)> {
        let (Skeleton::Local(local), Step::Load { from: log, .. } | Step::Emit { log, .. }) =
            (self.skeleton, step)
        else {
            return None;
        };
        local.position(*log).map(|at| (at, &local.members[at]))
    }

    /// Whether a row of its source is likely to be so little work that tasks should be long.
    pub fn has_light_rows(self) -> bool {
        let own = self.pipeline.steps.rsplit(|step| *step == Step::Rejoin).next().unwrap_or_default();
        let first = own.iter().find(|step| step.expands() || matches!(step, Step::Filter { .. }));
        self.pipeline.scans() && !first.is_some_and(Step::expands)
    }

    fn index(self, step: &Step) -> Option<&'a ir::Index> {
        step.variable()
            .filter(|_| !matches!(step, Step::Load { .. } | Step::Fetch { .. }))
            .and_then(|it| self.program.as_index(it))
    }

    /// How many runs a step has room for in the arguments.
    pub fn max_runs(self, step: &Step) -> usize {
        if self.index(step).is_some_and(|index| index.growing) { Index::MAX_RUNS } else { 1 }
    }

    /// Whether a step looks a key up with no directory.
    pub fn searches(self, step: &Step) -> bool {
        self.index(step).is_some_and(|index| index.searched)
    }

    /// Whether a step fetches a code that another block may have just made.
    pub fn acquires(self, step: &Step) -> bool {
        let Step::Fetch { from, .. } = step else { return false };
        self.program
            .as_groups(*from)
            .is_some_and(|it| matches!(it.folds[0], Fold::LeastBytes | Fold::GreatestBytes))
    }

    pub fn set(self, set: Option<VariableId>) -> SetType {
        match set.map(|set| Domain::last_key(self.program.columns(set).iter().copied())) {
            None => SetType::NoSet,
            Some(Some(_)) => SetType::KeySet,
            Some(None) => SetType::RowSet,
        }
    }

    /// How many rows a step stages, if it appends and that is worth doing.
    pub fn staged_rows(self, step: &Step) -> Option<u64> {
        let staging = self.program.staging(self.pipeline, step);
        staging.filter(|_| matches!(self.skeleton, Skeleton::Pipeline)).map(|(rows, _)| rows)
    }

    /// The most rows that a warp writes at once for one emit, and the most slots that it takes uncounted.
    pub fn burst(self) -> u64 {
        let staged = self.pipeline.steps.iter().filter_map(|step| self.staged_rows(step));
        let groups = self.pipeline.steps.iter().filter_map(|step| self.program.folded(step));
        let hashed = groups.filter(|groups| matches!(groups.slots, Slots::Hashed(_)));
        staged.chain(hashed.map(|_| 2 * WARP)).max().unwrap_or(WARP)
    }
}
