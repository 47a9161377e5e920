//! Fills in the struct `Arguments` that `generate` declares for a pipeline, and that a script reads in the same way.

use corsac_kernel_ir::Step;

use super::Cuda;
use super::arguments::Words;
use super::shape::Shape;
use crate::unique::Directory;
use crate::{Binding, Heap, Result};

/// As in `pipeline.cuh`.
pub(super) const MAX_PARAMETER_WORDS: usize = 448;

/// What a pipeline's arguments are, step for step.
pub(super) struct Layout {
    steps: Vec<StepShape>,
    uses_heap: bool,
}

struct StepShape {
    step: Step,
    /// The most runs of its index, and whether that is searched.
    max_runs: usize,
    searches: bool,
    /// In a local loop, the member that it reads or writes.
    member: Option<usize>,
}

/// What a pipeline writes, which differs with its skeleton.
pub(super) trait Outputs {
    /// The address of the flag that says that the heap is full, and that of the tally.
    fn counters(&self) -> [u64; 2];

    /// Adds the argument of a step that has a sink or a table, or in a local loop the queue of a member.
    fn add(&self, words: Words, binding: Binding) -> Result<Words>;
}

impl Layout {
    pub fn new(shape: Shape) -> Self {
        let step = |step: &Step| StepShape {
            step: step.clone(),
            max_runs: shape.max_runs(step),
            searches: shape.searches(step),
            member: shape.member(step).map(|(at, _)| at),
        };
        Self { steps: shape.pipeline.steps.iter().map(step).collect(), uses_heap: shape.uses_heap() }
    }

    /// Adds the arguments to `words`, with a mark at their start and one at each step.
    pub fn add(
        &self,
        cuda: &Cuda,
        mut words: Words,
        bindings: &[Binding],
        heap: &Heap,
        outputs: &dyn Outputs,
    ) -> Result<Words> {
        let [heap_full, tally] = outputs.counters();
        words = words.marked();
        if self.uses_heap {
            words = words.heap(heap, heap_full);
        }
        for (StepShape { step, max_runs, searches, member }, &binding) in self.steps.iter().zip(bindings) {
            words = words.marked();
            words = match (step, member.map_or(binding, Binding::Sink)) {
                (Step::Constant { value, .. }, _) => words.and([*value as u64]),
                (Step::Tally, _) => words.and([tally]),
                (Step::Translate { .. }, Binding::Column(table)) => {
                    words.column(table).and([table.capacity()])
                }
                (_, Binding::Column(column)) => words.column(column),
                (_, Binding::Set(set, log)) => words.relation(cuda, log, Some(set))?,
                (_, Binding::Index(key, runs)) if *searches => {
                    words.searched_index(key, runs.last().map_or(0, |run| run.rows.end), false)
                }
                (_, Binding::Unique(index)) if *searches => words.searched_index(
                    index.key(),
                    index.rows(),
                    matches!(index.directory(), Directory::Identity),
                ),
                (_, Binding::Index(key, runs)) => words.index(key, runs, *max_runs),
                (_, Binding::Unique(index)) => words.unique_index(index),
                (_, Binding::Slots(groups)) => words.groups(groups, 0, 0),
                (_, Binding::Improve(table, sink)) => {
                    outputs.add(outputs.add(words, Binding::Table(table))?, Binding::Sink(sink))?
                }
                (_, binding @ (Binding::Sink(_) | Binding::Table(_))) => outputs.add(words, binding)?,
                (_, Binding::None) => words,
            };
        }
        Ok(words)
    }
}

impl Words {
    /// A `Passed`: the words themselves, or a pointer to them if they are too many.
    pub fn passed(self, cuda: &Cuda) -> Result<Self> {
        match self.as_slice().len() {
            // An empty struct still has a byte.
            0 => Ok(0.into()),
            1..=MAX_PARAMETER_WORDS => Ok(self),
            _ => Self::default().pointer_to(cuda, self),
        }
    }
}
