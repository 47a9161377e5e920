//! Arranges a pipeline for the interpreter.
//!
//! A filter must copy every live register, so each read of a column moves down to its first use. Registers whose
//! lives do not overlap share a vector, so that a batch stays in the cache. A constant has a vector of its own,
//! which is filled once, and is neither filtered nor carried.

use corsac_kernel_ir::{Pipeline, Register, Stage, Step};

use crate::Profile;

/// Enough rows to repay the dispatch of a step, and few enough that the registers stay in cache.
const BATCH_ROWS: usize = 1024;
const TINY_BATCH_ROWS: usize = 8;

/// A pipeline's steps in the order in which they run, and where its registers lie.
pub(super) struct Code {
    pub steps: Vec<Instruction>,
    pub stages: Vec<Stage>,
    /// For each register, its vector.
    pub places: Vec<usize>,
    /// For each vector, its value if it holds a constant.
    pub constants: Vec<Option<i64>>,
    /// The most rows in a batch.
    pub batch_rows: usize,
}

/// A step that is not a constant.
pub(super) struct Instruction {
    pub step: Step,
    /// Its position in the pipeline, and so among the bindings.
    pub binding: usize,
    /// For a filter, the vectors that are read before its branch or the pipeline ends. For the start of a branch, those
    /// that its filters would take from the steps after it.
    pub survivors: Vec<usize>,
}

impl Code {
    pub fn new(pipeline: &Pipeline, profile: &Profile) -> Self {
        let (mut places, mut constants) = (vec![usize::MAX; pipeline.registers.len()], Vec::new());
        for step in &pipeline.steps {
            if let Step::Constant { to, value } = *step {
                places[to.0] = constants.len();
                constants.push(Some(value));
            }
        }
        let order = delay_reads(pipeline);
        let steps = order.iter().map(|&at| pipeline.steps[at].clone()).collect();
        let pipeline = Pipeline { steps, registers: pipeline.registers.clone(), ..*pipeline };
        let lifetimes = pipeline.lifetimes();

        let (mut live, mut free, mut steps) = (Vec::<Register>::new(), Vec::new(), Vec::new());
        for (at, (step, binding)) in pipeline.steps.iter().zip(order).enumerate() {
            if let Some(output) = step.output() {
                places[output.0] = free.pop().unwrap_or_else(|| {
                    constants.push(None);
                    constants.len() - 1
                });
                live.push(output);
            }
            let dead = live.extract_if(.., |register| !lifetimes[register.0].contains(&(at + 1)));
            free.extend(dead.map(|register| places[register.0]));
            let survivors = match step {
                Step::Filter { .. } => read_in_branch(&pipeline, at, &live),
                Step::Branch => {
                    let end = branch_end(&pipeline, at);
                    let filter = (at..end).find(|&it| matches!(pipeline.steps[it], Step::Filter { .. }));
                    let taken =
                        filter.map(|filter| read_in_branch(&pipeline, filter, &live)).unwrap_or_default();
                    taken.into_iter().filter(|register| lifetimes[register.0].contains(&end)).collect()
                }
                _ => Vec::new(),
            };
            let survivors = survivors.into_iter().map(|register| places[register.0]).collect();
            steps.push(Instruction { step: step.clone(), binding, survivors });
        }
        let mut stages = pipeline.stages();
        for stage in &mut stages {
            stage.carried.retain(|register| constants[places[register.0]].is_none());
        }
        Self {
            steps,
            stages,
            places,
            constants,
            batch_rows: if profile.tiny { TINY_BATCH_ROWS } else { BATCH_ROWS },
        }
    }
}

/// The position of the step that ends the branch of step `at`, or else the end of the pipeline.
fn branch_end(pipeline: &Pipeline, at: usize) -> usize {
    let is_inside = |&end: &usize| !pipeline.steps[at + 1..end].contains(&Step::Branch);
    let rejoin = (at + 1..pipeline.steps.len()).find(|&later| pipeline.steps[later] == Step::Rejoin);
    rejoin.filter(is_inside).unwrap_or(pipeline.steps.len())
}

/// Those of the `live` registers that are read after step `at`, and before its branch or the pipeline ends.
fn read_in_branch(pipeline: &Pipeline, at: usize, live: &[Register]) -> Vec<Register> {
    let rest = &pipeline.steps[at + 1..branch_end(pipeline, at)];
    let is_last = at + 1 + rest.len() == pipeline.steps.len();
    let is_read = |register: &Register| rest.iter().flat_map(Step::inputs).any(|input| input == *register);
    live.iter().copied().filter(|register| is_last || is_read(register)).collect()
}

/// The positions of the steps other than constants, with each read as late as it can be within its stage and
/// outside the branches that follow it.
fn delay_reads(pipeline: &Pipeline) -> Vec<usize> {
    let (mut order, mut waiting) = (Vec::new(), Vec::<usize>::new());
    for (at, step) in pipeline.steps.iter().enumerate() {
        let inputs = Vec::from_iter(step.inputs().map(Some));
        order.extend(waiting.extract_if(.., |read| {
            step.expands() || *step == Step::Branch || inputs.contains(&pipeline.steps[*read].output())
        }));
        match step {
            Step::Constant { .. } => {}
            Step::Load { .. } | Step::Position { .. } | Step::Fetch { .. } => waiting.push(at),
            _ => order.push(at),
        }
    }
    order
}
