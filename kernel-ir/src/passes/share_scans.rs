//! Makes one pipeline of several that scan the same rows, so that those are read once.
//!
//! ```text
//! pipeline over t                pipeline over t
//!   r0 = load t.0                  r0 = load t.0
//!   filter r0                      branch
//!   emit a(r0)            =>         filter r0
//! pipeline over t                    emit a(r0)
//!   r0 = load t.0                  probe u[0](r0)
//!   probe u[0](r0)                 ...
//!   ...
//! ```
//!
//! At most one of them may expand, since work that is suspended resumes at an expansion and goes on from there
//! alone. Runs after `tidy` and `defer`, which know nothing of branches.

use std::collections::HashMap;

use super::tidy::renumber;
use crate::{Kernel, Pipeline, Program, Register, Step, VariableId};

/// How many kernels back a pipeline looks for another.
const WINDOW: usize = 64;

/// A kernel, with what it uses.
struct Entry {
    kernel: Kernel,
    reads: Vec<VariableId>,
    writes: Vec<VariableId>,
}

pub(crate) fn share_scans(mut program: Program) -> Program {
    let body = program.main_loop().map(|(_, body)| body.0);
    for at in 0..program.blocks.len() {
        let mut placed = Vec::new();
        for kernel in std::mem::take(&mut program.blocks[at].kernels) {
            place(&program, body == Some(at), &mut placed, Entry::new(&program, kernel));
        }
        program.blocks[at].kernels = placed.into_iter().map(|entry| entry.kernel).collect();
    }
    program
}

/// Appends `next`. If it takes in an earlier pipeline, the kernels that wait for that one move after it.
fn place(program: &Program, in_loop: bool, placed: &mut Vec<Entry>, next: Entry) {
    let mut stopped = Vec::new();
    let with = |at: usize| {
        let (Kernel::Pipeline(earlier), Kernel::Pipeline(later)) = (&placed[at].kernel, &next.kernel) else {
            return None;
        };
        (earlier.source.is_some() && earlier.source == later.source).then_some(())?;
        let mut waiting = vec![at];
        for (between, entry) in placed.iter().enumerate().skip(at + 1) {
            if waiting.iter().any(|&it| entry.waits_for(program, in_loop, &placed[it])) {
                waiting.push(between);
            }
        }
        waiting.iter().all(|&it| !next.waits_for(program, in_loop, &placed[it])).then_some(())?;
        let shared = share(earlier, later).or_else(|| share(later, earlier))?;
        let limit = program.exceeded_limit(&shared);
        stopped.extend(limit.map(|limit| (at, limit)));
        limit.is_none().then_some((shared, waiting))
    };
    let Some((shared, waiting)) = (0..placed.len()).rev().take(WINDOW).find_map(with) else {
        for (at, limit) in stopped {
            if let Kernel::Pipeline(earlier) = &mut placed[at].kernel {
                earlier.limit.get_or_insert(limit);
            }
        }
        return placed.push(next);
    };
    let moved = Vec::from_iter(waiting.into_iter().rev().map(|at| placed.remove(at)));
    placed.push(Entry::new(program, Kernel::Pipeline(shared)));
    placed.extend(moved.into_iter().rev().skip(1));
}

impl Entry {
    fn new(program: &Program, kernel: Kernel) -> Self {
        Self { reads: program.reads(&kernel), writes: program.writes(&kernel), kernel }
    }

    /// Pipelines may add to a variable in any order, and the rows that a round adds to a result wait for the next.
    fn waits_for(&self, program: &Program, in_loop: bool, earlier: &Self) -> bool {
        let stream = matches!((&self.kernel, &earlier.kernel), (Kernel::Pipeline(_), Kernel::Pipeline(_)));
        let feeds = |writer: &Self, reader: &Self| {
            writer
                .writes
                .iter()
                .any(|&it| reader.reads.contains(&it) && !(stream && in_loop && program.is_result(it)))
        };
        feeds(earlier, self)
            || feeds(self, earlier)
            || !stream && earlier.writes.iter().any(|it| self.writes.contains(it))
    }
}

/// `host`, with `guest` as a branch before it. A tally or a failed requirement is put down to the whole pipeline,
/// so a guest can have neither.
fn share(guest: &Pipeline, host: &Pipeline) -> Option<Pipeline> {
    let is_refused = |step: &Step| step.expands() || matches!(step, Step::Tally | Step::Require { .. });
    if guest.steps.iter().any(is_refused) {
        return None;
    }
    let mut shared =
        Pipeline { steps: Vec::new(), operators: guest.operators + host.operators, ..host.clone() };
    shared.registers.extend(&guest.registers);
    let mut guest = guest.steps.clone();
    guest.iter_mut().for_each(|step| step.rename(|register| Register(host.registers.len() + register.0)));
    let mut host = host.steps.clone();

    // The columns that both read come first, and so does what either one has before its own branches.
    let mut first = Vec::new();
    for steps in [&mut guest, &mut host] {
        first.extend(steps.drain(..steps.iter().position(|step| *step == Step::Branch).unwrap_or(0)));
    }
    let first_stage = host.iter().position(Step::expands).unwrap_or(host.len());
    let columns = |steps: &[Step]| Vec::from_iter(steps.iter().filter_map(column_of));
    let (early, theirs, ours) = (columns(&first), columns(&guest), columns(&host[..first_stage]));
    let is_common = |step: &mut Step| {
        column_of(step).is_some_and(|it| early.contains(&it) || theirs.contains(&it) && ours.contains(&it))
    };
    first.extend(guest.extract_if(.., is_common).chain(host.extract_if(..first_stage, is_common)));

    let (mut loaded, mut same) = (HashMap::new(), HashMap::new());
    for step in first {
        let (column, to) = (column_of(&step)?, step.output()?);
        let kept = *loaded.entry(column).or_insert(to);
        (shared.domain(kept) == shared.domain(to)).then_some(())?;
        same.insert(to, kept);
        shared.steps.extend((kept == to).then_some(step));
    }
    guest.insert(guest.iter().rposition(|step| *step == Step::Rejoin).map_or(0, |at| at + 1), Step::Branch);
    shared.steps.extend(guest.into_iter().chain([Step::Rejoin]).chain(host));
    shared
        .steps
        .iter_mut()
        .for_each(|step| step.rename(|register| *same.get(&register).unwrap_or(&register)));
    renumber(&mut shared);
    Some(shared)
}

fn column_of(step: &Step) -> Option<(VariableId, usize)> {
    match *step {
        Step::Load { from, column, .. } => Some((from, column)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;
    use crate::testing::*;
    use crate::{Version, verify};

    fn select(column: usize) -> Kernel {
        let (mut pipeline, loaded) = scan(EDGE, Version::Full, &[column]);
        pipeline.steps.push(Step::Filter { condition: loaded[0] });
        pipeline.steps.push(Step::Emit { log: PATH, set: Some(PATH_SET), tuple: vec![loaded[0]; 2] });
        Kernel::Pipeline(pipeline)
    }

    fn shared(kernels: Vec<Kernel>) -> Program {
        let mut program = closure();
        program.blocks.truncate(1);
        program.blocks[0] = crate::Block { kernels, terminator: crate::Terminator::Return };
        let program = share_scans(program);
        assert_eq!(verify(&program), Vec::<String>::new());
        program
    }

    #[test]
    fn selections_become_branches_of_a_join_and_its_reader_stays_after_it() {
        let join = join(EDGE, Version::Full, JOINED, None);
        let kernels = vec![select(0), Kernel::Build(EDGE_INDEX), join, project(JOINED, &[0, 2]), select(1)];
        expect![[r#"
            input edge(0..=9, 0..=9) sorted
            index edge[0] of edge from [0] to [1]
            output path(0..=9, 0..=9)
            set path{} of path
            scratch joined(0..=9, 0..=9, 0..=9)
            block0:
              build edge[0]
              pipeline over edge
                r0 = load edge.0
                r1 = load edge.1
                branch
                  filter r1
                  emit path(r1, r1) if new in path{}
                branch
                  filter r0
                  emit path(r0, r0) if new in path{}
                probe edge[0](r1)
                r2 = load edge[0].1
                emit joined(r0, r1, r2)
              pipeline over joined
                r0 = load joined.0
                r1 = load joined.2
                emit path(r0, r1) if new in path{}
              return
        "#]]
        .assert_eq(&shared(kernels).to_string());
    }

    #[test]
    fn two_expansions_stay_apart_and_so_does_a_reader_of_the_other() {
        let join = || join(EDGE, Version::Full, JOINED, None);
        assert_eq!(shared(vec![join(), join()]).pipelines().count(), 2);

        let (mut reader, tuple) = scan(EDGE, Version::Full, &[0, 1]);
        let condition =
            reader.compute(crate::Domain::BOOLEAN, |to| Step::Contains { to, set: PATH_SET, tuple });
        reader.steps.push(Step::Emit { log: JOINED, set: None, tuple: vec![condition; 3] });
        assert_eq!(shared(vec![select(0), Kernel::Pipeline(reader)]).pipelines().count(), 2);
    }

    #[test]
    fn sharing_ends_at_the_budget() {
        let program = shared(vec![select(0); 11]);
        let ends = Vec::from_iter(program.pipelines().map(|it| (it.emits().count(), it.limit)));
        assert_eq!(
            ends,
            [(Pipeline::MAX_EMITS, Some(crate::Limit::Emits)), (11 - Pipeline::MAX_EMITS, None)]
        );
    }
}
