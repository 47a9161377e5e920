//! Moves each load and computation below the filters that do not need it.
//!
//! ```text
//! r0 = load t.0           r0 = load t.0
//! r1 = load t.1           r2 = r0 < r0
//! r2 = r0 < r0     =>     filter r2
//! filter r2               r1 = load t.1
//! emit out(r1)            emit out(r1)
//! ```
//!
//! A selective filter then spares most of the other columns from being read. Nothing moves past an expansion,
//! which would change the row that a load reads and multiply the work. Runs after `tidy`.

use crate::{Kernel, Pipeline, Program, Step};

pub(crate) fn defer(mut program: Program) -> Program {
    for kernel in program.blocks.iter_mut().flat_map(|block| &mut block.kernels) {
        if let Kernel::Pipeline(pipeline) = kernel {
            defer_in(pipeline);
        }
    }
    program
}

/// Works backwards. A step's depth is the number of filters and expansions from its place to the end.
fn defer_in(pipeline: &mut Pipeline) {
    let mut first_use = vec![0; pipeline.registers.len()];
    let (mut here, mut end_of_stage) = (0, 0);
    let mut placed = Vec::new();
    for step in std::mem::take(&mut pipeline.steps).into_iter().rev() {
        here += usize::from(step.expands() || matches!(step, Step::Filter { .. }));
        if step.expands() {
            end_of_stage = here;
        }
        let depth = step.output().map_or(here, |output| first_use[output.0].max(end_of_stage));
        step.inputs().for_each(|input| first_use[input.0] = first_use[input.0].max(depth));
        placed.push((depth, step));
    }
    placed.sort_by_key(|(depth, _)| *depth);
    pipeline.steps = placed.into_iter().rev().map(|(_, step)| step).collect();
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use itertools::Itertools;

    use super::*;
    use crate::Version;
    use crate::testing::*;

    #[test]
    fn a_load_waits_for_the_filters_of_its_own_stage_only() {
        let (mut pipeline, loaded) = scan(EDGE, Version::Full, &[0, 1]);
        pipeline.steps.push(Step::Filter { condition: loaded[1] });
        pipeline.steps.push(Step::Probe { index: EDGE_INDEX, version: Version::Full, key: vec![loaded[1]] });
        let next = pipeline.compute(NODE, |to| Step::Load { to, from: EDGE_INDEX, column: 1 });
        pipeline.steps.push(Step::Filter { condition: next });
        pipeline.steps.push(Step::Emit { log: PATH, set: None, tuple: vec![loaded[0], next] });
        defer_in(&mut pipeline);
        expect![[r#"
            r1 = load edge.1
            filter r1
            r0 = load edge.0
            probe edge[0](r1)
            r2 = load edge[0].1
            filter r2
            emit path(r0, r2)"#]]
        .assert_eq(&pipeline.steps.iter().map(|step| closure().describe_step(step)).join("\n"));
    }
}
