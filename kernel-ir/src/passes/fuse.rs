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
//! takes only as many as its [`crate::Footprint`] allows.
//!
//! Kernels that need their whole input, such as an index build, are never pipelines.
//!
//! A set on the log in between is dropped with it, unless the duplicates that it removes are likely to be
//! many and would be multiplied. So lowering must not count on the set of a scratch log that is scanned, unless
//! it pins the log: a stream that can have duplicates ends in a set of its own.

use crate::{Kernel, Limit, Pipeline, Program, Register, Step, VariableId};

/// Fuses greedily, in program order.
pub(crate) fn fuse(mut program: Program) -> Program {
    for at in 0..program.blocks.len() {
        let kernels = std::mem::take(&mut program.blocks[at].kernels);
        program.blocks[at].kernels = weave_neighbours(&program, kernels);
    }
    program
}

/// Weaves a fold that several pipelines feed into each, so that their rows are never stored. Runs after `fuse`.
pub(crate) fn distribute_folds(mut program: Program) -> Program {
    for at in 0..program.blocks.len() {
        let kernels = std::mem::take(&mut program.blocks[at].kernels);
        program.blocks[at].kernels = weave_folds(&program, kernels);
    }
    program
}

/// For each variable, how many kernels use it if it is a log that may be fused away, and otherwise 0.
fn users(program: &Program, kernels: &[Kernel]) -> Vec<usize> {
    let mut users = vec![0; program.variables.len()];
    let mentioned = kernels.iter().flat_map(|kernel| program.mentions(kernel));
    let fusible = mentioned.filter(|&used| program.is_scratch(used) && !program.log_of(used).1.pinned);
    fusible.for_each(|used| users[used.0] += 1);
    users
}

fn weave_neighbours(program: &Program, kernels: Vec<Kernel>) -> Vec<Kernel> {
    let (users, mut fused) = (users(program, &kernels), Vec::new());
    // A tally counts for its pipeline's origin.
    let is_tallied = kernels.iter().flat_map(Kernel::pipelines).any(|it| it.steps.contains(&Step::Tally));
    for kernel in kernels {
        if let (Some(Kernel::Pipeline(producer)), Kernel::Pipeline(consumer)) = (fused.last_mut(), &kernel)
            && let Some((link, _)) = consumer.source
            && users[link.0] == 2
            && (!is_tallied || producer.origin == consumer.origin)
            && !deduplication_pays(producer, consumer)
            && let Some(woven) = weave(producer, link, consumer)
        {
            producer.limit = obstacle(program, &woven, consumer);
            if producer.limit.is_none() {
                *producer = woven;
                continue;
            }
        }
        fused.push(kernel);
    }
    fused
}

fn weave_folds(program: &Program, kernels: Vec<Kernel>) -> Vec<Kernel> {
    let users = users(program, &kernels);
    let mut writers = vec![Vec::new(); program.variables.len()];
    for (at, kernel) in kernels.iter().enumerate() {
        kernel.pipelines().iter().flat_map(Pipeline::emits).for_each(|(log, _)| writers[log.0].push(at));
    }
    let mut kernels = Vec::from_iter(kernels.into_iter().map(Some));
    for at in (0..kernels.len()).rev() {
        let Some(kernel @ Kernel::Pipeline(fold)) = &kernels[at] else { continue };
        let (Some((link, _)), Some(Step::Fold { .. })) = (fold.source, fold.steps.last()) else { continue };
        let into = |&at: &usize| match &kernels[at] {
            Some(Kernel::Pipeline(producer)) if producer.emits().eq([(link, None)]) => Some((
                at,
                weave(producer, link, fold).filter(|woven| obstacle(program, woven, fold).is_none())?,
            )),
            _ => None,
        };
        if users[link.0] == 0 || program.reads(kernel) != [link] {
            continue;
        }
        let woven = Vec::from_iter(writers[link.0].iter().filter(|&&writer| writer < at).filter_map(into));
        if users[link.0] == woven.len() + 1 && !woven.is_empty() {
            woven.into_iter().for_each(|(at, pipeline)| kernels[at] = Some(Kernel::Pipeline(pipeline)));
            kernels[at] = None;
        }
    }
    kernels.into_iter().flatten().collect()
}

/// Whether to keep the set between two pipelines. Straight after a scan it costs one insert a row, and after
/// two joins there are usually many duplicates. After one join it pays only on dense data, unless a product
/// is about to multiply them all.
fn deduplication_pays(producer: &Pipeline, consumer: &Pipeline) -> bool {
    let is_product = |step: &Step| matches!(step, Step::Probe { key, .. } if key.is_empty());
    matches!(producer.steps.last(), Some(Step::Emit { set: Some(_), .. }))
        && consumer.expansions() > 0
        && (producer.expansions() != 1 || consumer.steps.iter().any(is_product))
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
    woven.operators += consumer.operators;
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

/// What keeps `consumer` out. Without an expansion it needs no more registers woven than it would alone.
fn obstacle(program: &Program, woven: &Pipeline, consumer: &Pipeline) -> Option<Limit> {
    match consumer.expansions() > 0 && woven.expansions() > 1 {
        true => program.exceeded_limit(woven),
        false => program.hard_limit(woven),
    }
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

    #[test]
    fn a_fold_is_woven_into_each_pipeline_that_feeds_it() {
        let mut program = closure();
        let slots = program.declare("slots".into(), log(1, Home::Scratch));
        let shape = crate::Groups { log: slots, folds: vec![], slots: crate::Slots::Dense(10) };
        let groups = program.declare("groups".into(), VariableKind::Groups(shape));
        let (mut fold, loaded) = scan(JOINED, Version::Full, &[2]);
        fold.steps.push(Step::Fold { groups, key: loaded[0], values: vec![] });
        let feed = join(PATH, Version::Delta, JOINED, None);
        program.blocks[2].kernels = vec![feed.clone(), feed, Kernel::Pipeline(fold)];
        let fused = distribute_folds(fuse(program));
        assert_eq!(expansions(&fused), [1, 1]);
        assert!(fused.pipelines().skip(1).all(|it| it.emits().count() == 0 && it.folds().eq([groups])));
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
        let fused = fuse(chain_of_joins(false));
        assert_eq!(expansions(&fused), [4, 2]);
        assert_eq!(Vec::from_iter(fused.pipelines().map(|it| it.limit)), [None, Some(Limit::Stages), None]);
    }

    #[test]
    fn wide_rows_are_carried_through_fewer_joins() {
        let mut program = chain_of_joins(false);
        for kernel in &mut program.blocks[2].kernels {
            let Kernel::Pipeline(pipeline) = kernel else { panic!("no pipeline") };
            let (Some((from, _)), Some(Step::Emit { log, set, mut tuple })) =
                (pipeline.source, pipeline.steps.pop())
            else {
                panic!("no emit")
            };
            for column in 3..15 {
                tuple.push(pipeline.compute(crate::Domain::FULL, |to| Step::Load { to, from, column }));
                pipeline.steps.rotate_right(1);
            }
            pipeline.steps.push(Step::Emit { log, set, tuple });
        }
        let fused = fuse(program);
        assert_eq!(expansions(&fused), [1; 6]);
        assert_eq!(fused.pipelines().nth(1).unwrap().limit, Some(Limit::Registers));
    }

    #[test]
    fn duplicates_are_removed_after_every_second_join() {
        assert_eq!(expansions(&fuse(chain_of_joins(true))), [2, 2, 2]);
    }
}
