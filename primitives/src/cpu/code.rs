//! Arranges a pipeline for the interpreter.
//!
//! A filter must copy every live register, so each read of a column moves down to its first use. Registers whose
//! lives do not overlap share a vector, so that a batch stays in the cache. A constant has a vector of its own,
//! which is filled once, and is neither filtered nor carried.

use corsac_kernel_ir::{Pipeline, Register, Stage, Step};

/// A pipeline's steps in the order in which they run, and where its registers lie.
pub(super) struct Code {
    pub steps: Vec<Instruction>,
    pub stages: Vec<Stage>,
    /// For each register, its vector.
    pub places: Vec<usize>,
    /// For each vector, its value if it holds a constant.
    pub constants: Vec<Option<i64>>,
}

/// A step that is not a constant.
pub(super) struct Instruction {
    pub step: Step,
    /// Its position in the pipeline, and so among the bindings.
    pub binding: usize,
    /// For a filter, the vectors that are read after it.
    pub survivors: Vec<usize>,
}

impl Code {
    pub fn new(pipeline: &Pipeline) -> Self {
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
                Step::Filter { .. } => live.iter().map(|register| places[register.0]).collect(),
                _ => Vec::new(),
            };
            steps.push(Instruction { step: step.clone(), binding, survivors });
        }
        let mut stages = pipeline.stages();
        for stage in &mut stages {
            stage.carried.retain(|register| constants[places[register.0]].is_none());
        }
        Self { steps, stages, places, constants }
    }
}

/// The positions of the steps other than constants, with each read as late as it can be within its stage.
fn delay_reads(pipeline: &Pipeline) -> Vec<usize> {
    let (mut order, mut waiting) = (Vec::new(), Vec::<usize>::new());
    for (at, step) in pipeline.steps.iter().enumerate() {
        let inputs = Vec::from_iter(step.inputs().map(Some));
        order.extend(
            waiting.extract_if(.., |read| step.expands() || inputs.contains(&pipeline.steps[*read].output())),
        );
        match step {
            Step::Constant { .. } => {}
            Step::Load { .. } | Step::Position { .. } | Step::Fetch { .. } => waiting.push(at),
            _ => order.push(at),
        }
    }
    order
}
