//! Weaves each pipeline into the one that feeds it, so that rows pass in registers and not through memory.
//!
//! ```text
//! pipeline over path.delta              pipeline over path.delta
//!   r0, r1 = load ...                     r0, r1 = load ...
//!   probe edge[0](r1)                     probe edge[0](r1)
//!   r2 = load edge[0].1           =>      r2 = load edge[0].1
//!   emit joined(r0, r1, r2)               emit path(r0, r2) if new in path{}
//! pipeline over joined
//!   r0, r1 = load joined.0, joined.2
//!   emit path(r0, r1) if new in path{}
//! ```
//!
//! Steps that depend only on their own row (select, map, project, semijoin, antijoin) cost nothing to
//! fuse. An expansion holds the registers that it carries for as long as its matches last, so a pipeline
//! takes only so many. Kernels that need their whole input, such as an index build, are never pipelines.
//!
//! A set on the log in between is dropped with it, unless the duplicates that it removes are likely to be
//! many and would be multiplied. So lowering must not count on the set of a scratch log that is scanned, unless
//! it marks the log as counted: a stream that can have duplicates ends in a set of its own.

use crate::{Kernel, Pipeline, Program, Register, Step, VariableId};

/// The most registers that the expansions of one pipeline may carry between them.
const MAX_CARRIED: usize = 32;
/// Compile time grows faster than code does.
const MAX_STEPS: usize = 2048;

/// Fuses greedily, in program order.
pub(crate) fn fuse(mut program: Program) -> Program {
    let mut users = vec![0; program.variables.len()];
    for kernel in program.blocks.iter().flat_map(|block| &block.kernels) {
        program.mentions(kernel).iter().for_each(|variable| users[variable.0] += 1);
    }
    let fusible =
        |v| users[v] == 2 && program.is_scratch(VariableId(v)) && !program.log_of(VariableId(v)).1.counted;
    let private = Vec::from_iter((0..users.len()).map(fusible));
    for block in &mut program.blocks {
        for kernel in std::mem::take(&mut block.kernels) {
            if let (Some(Kernel::Pipeline(producer)), Kernel::Pipeline(consumer)) =
                (block.kernels.last_mut(), &kernel)
                && let Some((link, _)) = consumer.source
                && private[link.0]
                && !deduplication_pays(producer, consumer)
                && let Some(woven) = weave(producer, link, consumer)
                && within_budget(&woven, consumer)
            {
                *producer = woven;
            } else {
                block.kernels.push(kernel);
            }
        }
    }
    program
}

/// Whether to keep the set between two pipelines. Straight after a scan it costs one insert a row, and after
/// two joins there are usually many duplicates. After one join it pays only on dense data, unless a product
/// is about to multiply them all.
fn deduplication_pays(producer: &Pipeline, consumer: &Pipeline) -> bool {
    let expansions = |pipeline: &Pipeline| pipeline.steps.iter().filter(|step| step.expands()).count();
    let is_product = |step: &Step| matches!(step, Step::Probe { key, .. } if key.is_empty());
    matches!(producer.steps.last(), Some(Step::Emit { set: Some(_), .. }))
        && expansions(consumer) > 0
        && (expansions(producer) != 1 || consumer.steps.iter().any(is_product))
}

/// The two as one pipeline, if the last step of `producer` is all that writes `link`.
fn weave(producer: &Pipeline, link: VariableId, consumer: &Pipeline) -> Option<Pipeline> {
    let mut woven = producer.clone();
    let Some(Step::Emit { log, tuple, .. }) = woven.steps.pop() else { return None };
    if log != link || woven.emits().any(|(log, _)| log == link) {
        return None;
    }
    let mut renamed =
        Vec::from_iter((0..consumer.registers.len()).map(|r| Register(woven.registers.len() + r)));
    woven.registers.extend(&consumer.registers);
    for mut step in consumer.steps.iter().cloned() {
        match step {
            Step::Load { to, from, column } if from == link => renamed[to.0] = tuple[column],
            _ => {
                step.rename(|register| renamed[register.0]);
                woven.steps.push(step);
            }
        }
    }
    Some(woven)
}

fn within_budget(woven: &Pipeline, consumer: &Pipeline) -> bool {
    let expansions_fit = || {
        let stages = woven.stages();
        let carried: usize = stages.iter().map(|stage| stage.carried.len()).sum();
        stages.len() <= 2 || carried <= MAX_CARRIED
    };
    woven.steps.len() <= MAX_STEPS
        && woven.within_limits()
        && (!consumer.steps.iter().any(Step::expands) || expansions_fit())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;
    use crate::{Home, VariableKind, Version};

    fn expansions(program: &Program) -> Vec<usize> {
        let body = program.pipelines().skip(1);
        body.map(|pipeline| pipeline.stages().len() - 1).collect()
    }

    #[test]
    fn a_join_and_its_projection_become_one_kernel() {
        assert_eq!(expansions(&closure()), [1, 0]);
        assert_eq!(expansions(&fuse(closure())), [1]);
    }

    #[test]
    fn a_log_with_two_readers_stays_in_memory() {
        let mut program = closure();
        program.blocks[2].kernels.push(project(JOINED, &[2, 0]));
        assert_eq!(expansions(&fuse(program)), [1, 0, 0]);
    }

    /// Six joins in a row, with or without a set between each two.
    fn chain_of_joins(deduplicated: bool) -> Program {
        let mut program = closure();
        program.blocks[2].kernels.clear();
        let mut last = (PATH, Version::Delta);
        for at in 0..6 {
            let next = program.declare(format!("t{at}"), log(3, Home::Scratch));
            let set = deduplicated.then(|| program.declare(format!("s{at}"), VariableKind::Set(next)));
            program.blocks[2].kernels.push(join(last.0, last.1, next, set));
            last = (next, Version::Full);
        }
        program.blocks[2].kernels.push(project(last.0, &[0, 2]));
        program
    }

    #[test]
    fn a_long_chain_of_joins_is_cut_at_the_budget() {
        assert_eq!(expansions(&fuse(chain_of_joins(false))), [4, 2]);
    }

    #[test]
    fn duplicates_are_removed_after_every_second_join() {
        assert_eq!(expansions(&fuse(chain_of_joins(true))), [2, 2, 2]);
    }
}
