//! Finds the columns that a loop never changes, so that each value of them can run to its own fixpoint.
//!
//! ```text
//! block0: ...                           block0: ...
//!   jump block1                           local by path[0]
//! block2:                       =>        jump block1
//!   pipeline over path.delta            block2: as before
//!     r0 = load path.0
//!     ...
//!     emit path(r0, r2)
//! ```
//!
//! The loop stays, for data whose parts turn out too few or too large. Runs after `tidy`, which leaves one register
//! for each column that is loaded, and after `schedule`, since the new kernel must come last.

use std::collections::HashMap;

use itertools::Itertools;

use crate::{Home, Kernel, Local, Member, Pipeline, Program, Step, VariableId};

/// Beyond this, the kernel takes long to compile.
const MAX_STEPS: usize = 512;

pub(crate) fn localize(mut program: Program) -> Program {
    if let Some(local) = find(&program) {
        program.blocks[0].kernels.push(Kernel::Local(local));
    }
    program
}

fn find(program: &Program) -> Option<Local> {
    let (_, body) = program.main_loop()?;
    let alone = |kernel: &Kernel| match kernel {
        Kernel::Pipeline(pipeline) if keeps_to_itself(program, pipeline) => Some(pipeline.clone()),
        _ => None,
    };
    let pipelines: Vec<_> = program.blocks[body.0].kernels.iter().map(alone).collect::<Option<_>>()?;
    let sources = pipelines.iter().filter_map(|pipeline| Some(pipeline.source?.0));
    let logs =
        sources.chain(pipelines.iter().flat_map(Pipeline::emits).map(|(log, _)| log)).unique().collect_vec();
    if logs.len() > Local::MAX_MEMBERS || pipelines.iter().map(|it| it.steps.len()).sum::<usize>() > MAX_STEPS
    {
        return None;
    }
    let first = *logs.first()?;
    let mut members = Vec::from_iter(logs.iter().map(|&log| Member { log, part: vec![], rest: vec![] }));
    for column in 0..program.columns(first).len() {
        if let Some(columns) = trace(&pipelines, first, column)
            && members.iter().all(|it| columns.get(&it.log).is_some_and(|column| !it.part.contains(column)))
        {
            members.iter_mut().for_each(|member| member.part.push(columns[&member.log]));
        }
    }
    for Member { log, part, rest } in &mut members {
        rest.extend((0..program.columns(*log).len()).filter(|column| !part.contains(column)));
    }
    (!members[0].part.is_empty()).then_some(Local { members, pipelines })
}

/// Whether a pipeline needs nothing but one row of a member and the inputs, and can fail in no way.
fn keeps_to_itself(program: &Program, pipeline: &Pipeline) -> bool {
    let home = |variable| program.log_of(variable).1.home;
    let is_member = |log| matches!(home(log), Home::Output(_) | Home::Cache);
    let Some((source, _)) = pipeline.source.filter(|&(log, _)| is_member(log)) else { return false };
    pipeline.steps.iter().all(|step| match step {
        Step::Load { from, .. } if *from == source => true,
        Step::Emit { log, .. } => is_member(*log),
        Step::Call { function, .. } => !function.interns(),
        Step::Require { .. } | Step::Fold { .. } | Step::Improve { .. } => false,
        _ => step.variable().is_none_or(|read| matches!(home(read), Home::Input(_))),
    })
}

/// The column of each log that a column of `first` is copied to, if every emit copies it.
pub(crate) fn trace(
    pipelines: &[Pipeline],
    first: VariableId,
    column: usize,
) -> Option<HashMap<VariableId, usize>> {
    let mut columns = HashMap::from([(first, column)]);
    let mut waiting = vec![first];
    while let Some(source) = waiting.pop() {
        for pipeline in pipelines.iter().filter(|it| it.source.is_some_and(|(log, _)| log == source)) {
            let loaded = pipeline.loaded(source, columns[&source])?;
            for step in &pipeline.steps {
                let Step::Emit { log, tuple, .. } = step else { continue };
                let position = tuple.iter().position(|&register| register == loaded)?;
                let column = *columns.entry(*log).or_insert_with(|| {
                    waiting.push(*log);
                    position
                });
                (tuple[column] == loaded).then_some(())?;
            }
        }
    }
    Some(columns)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::passes::{fuse, tidy};
    use crate::testing::*;

    fn part(program: Program) -> Option<Vec<usize>> {
        Some(find(&tidy(fuse(program)))?.members.remove(0).part)
    }

    #[test]
    fn a_column_that_is_copied_splits_the_loop() {
        assert_eq!(part(closure()), Some(vec![0]));
    }

    #[test]
    fn a_column_that_moves_does_not() {
        let mut program = closure();
        program.blocks[2].kernels[1] = project(JOINED, &[2, 0]);
        assert_eq!(part(program), None);
    }

    #[test]
    fn nor_does_a_loop_that_looks_into_a_member() {
        let mut program = fuse(closure());
        let Kernel::Pipeline(pipeline) = &mut program.blocks[2].kernels[0] else { panic!("no pipeline") };
        let (emit, tuple) = (pipeline.steps.pop().unwrap(), vec![crate::Register(1); 2]);
        let condition =
            pipeline.compute(crate::Domain::BOOLEAN, |to| Step::Contains { to, set: PATH_SET, tuple });
        pipeline.steps.extend([Step::Filter { condition }, emit]);
        assert_eq!(part(program), None);
    }
}
