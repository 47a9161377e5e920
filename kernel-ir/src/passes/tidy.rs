//! Removes repeated and unused steps from each pipeline, and numbers its registers in order.
//!
//! ```text
//! r0 = load t.0           r0 = load t.0
//! r1 = load t.1           r1 = r0 * r0
//! r2 = r0 * r0     =>     emit out(r1, r1)
//! r3 = r0 * r0
//! emit out(r2, r3)
//! ```
//!
//! Pipelines of one shape then have the same bytecode, and share their compiled code. Runs after `fuse`,
//! which puts the repeats side by side.

use std::collections::HashMap;

use crate::{Kernel, Pipeline, Program, Register, Step};

pub(crate) fn tidy(mut program: Program) -> Program {
    for kernel in program.blocks.iter_mut().flat_map(|block| &mut block.kernels) {
        if let Kernel::Pipeline(pipeline) = kernel {
            merge_repeats(pipeline);
            drop_unused(pipeline);
            renumber(pipeline);
        }
    }
    program
}

fn merge_repeats(pipeline: &mut Pipeline) {
    const ANY: Register = Register(usize::MAX);
    let mut same = Vec::from_iter((0..pipeline.registers.len()).map(Register));
    let mut known = HashMap::new();
    for step in &mut pipeline.steps {
        step.rename(|register| same[register.0]);
        if let Some(output) = step.output() {
            let mut value = step.clone();
            value.rename(|register| if register == output { ANY } else { register });
            same[output.0] = *known.entry((value, pipeline.registers[output.0])).or_insert(output);
        } else if step.expands() {
            // A load now reads another row, and a constant is cheaper to make again than to carry.
            known.retain(|(value, _), _| {
                !matches!(value, Step::Load { .. } | Step::Position { .. } | Step::Constant { .. })
            });
        }
    }
}

pub(crate) fn drop_unused(pipeline: &mut Pipeline) {
    let mut used = vec![false; pipeline.registers.len()];
    pipeline.steps.reverse();
    pipeline.steps.retain(|step| {
        let needed = step.output().is_none_or(|output| used[output.0]);
        if needed {
            step.inputs().for_each(|input| used[input.0] = true);
        }
        needed
    });
    pipeline.steps.reverse();
}

pub(crate) fn renumber(pipeline: &mut Pipeline) {
    let domains = std::mem::take(&mut pipeline.registers);
    let mut numbers = vec![None; domains.len()];
    for step in &mut pipeline.steps {
        step.rename(|old| {
            *numbers[old.0].get_or_insert_with(|| {
                pipeline.registers.push(domains[old.0]);
                Register(pipeline.registers.len() - 1)
            })
        });
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use itertools::Itertools;

    use super::*;
    use crate::testing::*;
    use crate::{BinaryOp, Domain, Version};

    #[test]
    fn repeats_merge_but_loads_of_different_rows_do_not() {
        let (mut pipeline, loaded) = scan(EDGE, Version::Full, &[1, 0, 0]);
        let mut tuple = Vec::new();
        for key in [loaded[1], loaded[2]] {
            let square = |to| Step::Binary { to, op: BinaryOp::Multiply, left: key, right: key };
            let key = vec![pipeline.compute(Domain::FULL, square)];
            pipeline.steps.push(Step::Probe { index: EDGE_INDEX, version: Version::Full, key });
            tuple.push(pipeline.compute(NODE, |to| Step::Load { to, from: EDGE_INDEX, column: 1 }));
        }
        pipeline.steps.push(Step::Emit { log: PATH, set: None, tuple });
        let mut program = closure();
        program.blocks[0].kernels = vec![Kernel::Pipeline(pipeline)];
        let program = tidy(program);
        let steps = &program.pipelines().next().unwrap().steps;
        expect![[r#"
            r0 = load edge.0
            r1 = r0 * r0
            probe edge[0](r1)
            r2 = load edge[0].1
            probe edge[0](r1)
            r3 = load edge[0].1
            emit path(r2, r3)"#]]
        .assert_eq(&steps.iter().map(|step| program.describe_step(step)).join("\n"));
    }
}
