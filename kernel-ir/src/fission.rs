//! Fission: takes a pipeline apart, so that it can run on a piece of its data at a time.
//!
//! Its source is cut into tiles, for which it needs no change. What it looks into and what it writes are cut into
//! **shares**, and it makes one **pass** for each combination of those, on copies that hold a single share:
//!
//! ```text
//! pipeline over orders              pipeline over customer           pipeline over orders
//!   r0, r1 = load ...                 r0, r1 = load ...                r0, r1 = load ...
//!   r2 = find customer[0](r0)   =>    filter share(r0) = i             filter share(r0) = i
//!   ...                               emit customer/i(r0, r1)          r2 = find customer/i[0](r0)
//!   fold total<>(r1, r3)                                               ...
//!                                                                      filter share(r1) = j
//!                                                                      fold total/j<>(r1, r3)
//! ```
//!
//! Each row that would reach the sink does so in exactly one pass, so nothing is stored between the joins. The index of a
//! join that expands is shared out by row and not by key. That needs no filter, and no key can be too popular for it.
//!
//! Runs on a finished program, in which one pipeline at most folds into each table.

use crate::{
    BinaryOp, Groups, Home, Index, Log, Pipeline, Program, Register, Share, Slots, Step, VariableId,
    VariableKind, Version,
};

/// The steps of a pipeline that lead to one of its sinks.
#[derive(Clone, Debug)]
pub struct Strand {
    /// It ends in that sink.
    pub pipeline: Pipeline,
    /// Those that can be shared out, in the order of their steps.
    pub lookups: Vec<Lookup>,
    /// If the sink can be shared out.
    pub sink: Option<Outlet>,
}

/// One step's use of a set or an index.
#[derive(Clone, Debug)]
pub struct Lookup {
    step: usize,
    /// The set or the index.
    pub whole: VariableId,
    /// The rows of its log that the step sees, if not all.
    pub version: Option<Version>,
    /// Whether a share is a range of those rows. Otherwise it is those whose keys hash into it.
    pub by_rows: bool,
    /// What takes its place for one share. It has a log of its own, with the key and then the payload.
    pub copy: VariableId,
    key: Vec<usize>,
    payload: Vec<usize>,
}

/// What stands in for a sink that takes one share of its rows at a time.
#[derive(Clone, Copy, Debug)]
pub struct Outlet {
    /// The set or the table of groups.
    pub whole: VariableId,
    /// One like it, which starts each share empty, and has a log of its own.
    pub copy: VariableId,
    /// For a set, another for those rows of `copy` that the whole had already. For a table, a log of the groups of all
    /// the shares so far.
    pub other: VariableId,
}

/// The strands of a pipeline, whose copies are declared in `program`.
pub fn fission(program: &mut Program, pipeline: &Pipeline) -> Vec<Strand> {
    let strand = |pipeline: Pipeline| {
        let lookups = pipeline
            .steps
            .iter()
            .enumerate()
            .filter_map(|(at, step)| Lookup::of(program, at, step))
            .collect();
        Strand { sink: pipeline.steps.last().and_then(|step| Outlet::of(program, step)), lookups, pipeline }
    };
    pipeline.by_sink().into_iter().map(strand).collect()
}

/// Declares a log for some columns of the one that `whole` belongs to, and then a variable of that log.
fn declare(
    program: &mut Program,
    whole: VariableId,
    columns: impl IntoIterator<Item = usize>,
    kind: impl FnOnce(VariableId) -> VariableKind,
) -> VariableId {
    let log = declare_log(program, whole, columns);
    program.declare(format!("{}/{}", program[whole].name, log.0), kind(log))
}

fn declare_log(
    program: &mut Program,
    whole: VariableId,
    columns: impl IntoIterator<Item = usize>,
) -> VariableId {
    let columns = columns.into_iter().map(|at| program.columns(whole)[at]).collect();
    let name = format!("{}/{}", program[program.log_of(whole).0].name, program.variables.len());
    program
        .declare(name, VariableKind::Log(Log { columns, home: Home::Scratch, sorted: false, pinned: true }))
}

impl Lookup {
    fn of(program: &mut Program, step: usize, lookup: &Step) -> Option<Self> {
        let (whole, version, has_payload) = match *lookup {
            Step::Probe { index, version, .. } => (index, Some(version), true),
            Step::Find { index, .. } => (index, Some(Version::Full), true),
            Step::Exists { index, version, .. } => (index, Some(version), false),
            Step::Contains { set, .. } => (set, None, false),
            _ => return None,
        };
        let index = program.as_index(whole).cloned();
        let key =
            index.as_ref().map_or_else(|| (0..program.columns(whole).len()).collect(), |it| it.key.clone());
        let index = index.filter(|_| has_payload);
        let payload = index.as_ref().map_or_else(Vec::new, |index| index.payload.clone());
        let columns = [&key[..], &payload].concat();
        // A range of rows keeps their order, which an index can use if it is that of the key.
        let by_rows = lookup.expands();
        let sorted = by_rows && program.log_of(whole).1.sorted && key.iter().copied().eq(0..key.len());
        // A test for a key needs a set of keys, however many rows have each.
        let copy = declare(program, whole, columns.iter().copied(), |log| match index {
            Some(index) => {
                let (key, payload) = ((0..key.len()).collect(), (key.len()..columns.len()).collect());
                VariableKind::Index(Index {
                    log,
                    key,
                    payload,
                    growing: false,
                    searched: sorted && index.searched,
                    ..index
                })
            }
            None => VariableKind::Set(log),
        });
        let log = program.log_of(copy).0;
        if let VariableKind::Log(shape) = &mut program.variables[log.0].kind {
            shape.sorted = sorted;
        }
        Some(Self { step, whole, version, by_rows, copy, key, payload })
    }

    /// The columns of the whole that the log of the copy has.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.key.iter().chain(&self.payload).copied()
    }

    /// The pipeline that puts a share of the keys into that log, and into the copy if that is a set.
    pub fn fill(&self, program: &Program, strand: &Strand, share: Share) -> Pipeline {
        let (mut pipeline, tuple) =
            program.scan(program.log_of(self.whole).0, self.columns(), strand.pipeline.origin);
        pipeline.keep_share(&tuple[..self.key.len()], share);
        pipeline.emitting(
            program.log_of(self.copy).0,
            program.as_index(self.copy).is_none().then_some(self.copy),
            tuple,
        )
    }

    /// The step that uses the copy, and the key that it looks for.
    fn redirect(&self, step: &Step) -> (Step, Vec<Register>) {
        let (index, key) = (self.copy, Vec::from_iter(step.inputs()));
        let step = match (step, step.output()) {
            (Step::Find { .. }, Some(to)) => Step::Find { to, index, key: key.clone() },
            (_, Some(to)) => Step::Contains { to, set: self.copy, tuple: key.clone() },
            (_, None) => Step::Probe { index, version: Version::Full, key: key.clone() },
        };
        (step, key)
    }

    /// Where the copy has a column of the payload.
    fn column(&self, column: usize) -> usize {
        self.key.len() + self.payload.partition_point(|&kept| kept < column)
    }
}

impl Outlet {
    /// A dense table has a slot for every key, so a share of it would be no smaller.
    fn of(program: &mut Program, step: &Step) -> Option<Self> {
        let (Step::Emit { set: Some(whole), .. } | Step::Fold { groups: whole, .. }) = *step else {
            return None;
        };
        let all = 0..program.columns(whole).len();
        let [copy, other] = match program.as_groups(whole).cloned() {
            None => [(); 2].map(|()| declare(program, whole, all.clone(), VariableKind::Set)),
            Some(Groups { slots: Slots::Dense(_), .. }) => return None,
            Some(groups) => [
                declare(program, whole, all.clone(), |log| VariableKind::Groups(Groups { log, ..groups })),
                declare_log(program, whole, all),
            ],
        };
        Some(Self { whole, copy, other })
    }

    /// For a set, the pipeline that finds which rows of the copy the whole has.
    pub fn meet(&self, program: &Program, strand: &Strand) -> Option<Pipeline> {
        program.as_groups(self.whole).is_none().then(|| {
            let (pipeline, tuple) = sift(program, strand, self.whole, self.copy, true);
            pipeline.emitting(program.log_of(self.other).0, Some(self.other), tuple)
        })
    }

    /// The pipeline that ends a share. It adds the new rows of a set to the log of the whole, and the groups of a table,
    /// once that is closed, to the log for those.
    pub fn hand_in(&self, program: &Program, strand: &Strand) -> Pipeline {
        if program.as_groups(self.whole).is_none() {
            let (pipeline, tuple) = sift(program, strand, self.copy, self.other, false);
            return pipeline.emitting(program.log_of(self.whole).0, None, tuple);
        }
        let (mut pipeline, slot) = program.scan_all(program.log_of(self.copy).0, strand.pipeline.origin);
        let empty = pipeline.parameter(0);
        let is_taken = pipeline.test(BinaryOp::NotEqual, slot[0], empty);
        pipeline.keep(is_taken, true);
        pipeline.emitting(self.other, None, slot)
    }
}

/// The rows of the log of `from` that a set holds, or else those that it does not.
fn sift(
    program: &Program,
    strand: &Strand,
    from: VariableId,
    set: VariableId,
    holds: bool,
) -> (Pipeline, Vec<Register>) {
    let (mut pipeline, tuple) = program.scan_all(program.log_of(from).0, strand.pipeline.origin);
    let test =
        pipeline.compute(crate::Domain::BOOLEAN, |to| Step::Contains { to, set, tuple: tuple.clone() });
    pipeline.keep(test, holds);
    (pipeline, tuple)
}

impl Strand {
    /// The pipeline for a share of each lookup, and of the sink. Where there is none, it uses the whole.
    pub fn pass(&self, program: &Program, lookups: &[Option<Share>], sink: Option<Share>) -> Pipeline {
        let mut pass = Pipeline { steps: Vec::new(), ..self.pipeline.clone() };
        let shared = |at| {
            self.lookups
                .iter()
                .zip(lookups)
                .find_map(|(it, &share)| Some((it, share?)).filter(|_| it.step == at))
        };
        let finder = |row| self.pipeline.steps.iter().position(|step| step.output() == Some(row));
        let mut expansion = None;
        for (at, mut step) in self.pipeline.steps.iter().cloned().enumerate() {
            if step.expands() {
                expansion = Some(at);
            }
            let found_by = if let Step::Fetch { row, .. } = step { finder(row) } else { expansion };
            match (&mut step, self.sink.zip(sink)) {
                (Step::Load { from, column, .. } | Step::Fetch { from, column, .. }, _) => {
                    if let Some((lookup, _)) = found_by.and_then(shared) {
                        (*from, *column) = (lookup.copy, lookup.column(*column));
                    }
                }
                (Step::Emit { log, set, tuple }, Some((sink, share))) => {
                    guard(&mut pass, tuple, share);
                    (*log, *set) = (program.log_of(sink.copy).0, Some(sink.copy));
                }
                (Step::Fold { groups, key, .. }, Some((sink, share))) => {
                    guard(&mut pass, &[*key], share);
                    *groups = sink.copy;
                }
                _ => {}
            }
            if let Some((lookup, share)) = shared(at) {
                let key;
                (step, key) = lookup.redirect(&step);
                if !lookup.by_rows {
                    guard(&mut pass, &key, share);
                }
            }
            pass.steps.push(step);
        }
        crate::passes::renumber(&mut pass);
        pass
    }
}

/// Keeps the rows of a share. A tally moves after that, so that it counts a row in one pass only.
fn guard(pass: &mut Pipeline, key: &[Register], share: Share) {
    let tally = pass.steps.iter().position(|step| *step == Step::Tally).map(|at| pass.steps.remove(at));
    pass.keep_share(key, share);
    pass.steps.extend(tally);
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use itertools::Itertools;

    use super::*;
    use crate::testing::*;
    use crate::{Kernel, finish, verify};

    #[test]
    fn a_pass_uses_copies_of_a_share_and_hands_in_what_is_new() {
        let mut program = finish(closure(), &[]);
        let join = program.pipelines().last().unwrap().clone();
        let [strand] = &fission(&mut program, &join)[..] else { panic!("one sink") };
        let (half, sink) = (Share::all(1).last(), strand.sink.unwrap());
        let pipelines = [
            strand.pass(&program, &[half], Share::all(0).last()),
            sink.meet(&program, strand).unwrap(),
            sink.hand_in(&program, strand),
        ];
        let lines = |it: &Pipeline| it.steps.iter().map(|step| program.describe_step(step)).join("; ");
        expect![[r#"
            r0 = load path.0; r1 = load path.1; probe edge[0]/5(r1); r2 = load edge[0]/5.1; emit path/7(r0, r2) if new in path{}/7
            r0 = load path.0; r1 = load path.1; r2 = contains path{}/7(r0, r1); filter r2; emit path/9(r0, r1) if new in path{}/9
            r0 = load path/7.0; r1 = load path/7.1; r2 = contains path{}/9(r0, r1); r3 = not r2; filter r3; emit path(r0, r1)"#]].assert_eq(&pipelines.iter().map(lines).join("\n"));
        let guarded = strand.pass(&program, &[None], half);
        assert_eq!(guarded.steps.iter().filter(|step| matches!(step, Step::Filter { .. })).count(), 1);
        program.blocks[2].kernels = pipelines.into_iter().chain([guarded]).map(Kernel::Pipeline).collect();
        assert_eq!(verify(&program), Vec::<String>::new());
    }

    #[test]
    fn a_shared_scan_has_a_strand_for_each_sink() {
        let mut program = closure();
        program.blocks[0].kernels.push(join(EDGE, Version::Full, JOINED, None));
        program.blocks[2].kernels = vec![project(PATH, &[1, 0])];
        let mut program = finish(program, &[]);
        let shared = program.pipelines().find(|it| it.steps.contains(&Step::Branch)).unwrap().clone();
        let shapes =
            fission(&mut program, &shared).into_iter().map(|it| (it.lookups.len(), it.sink.is_some()));
        assert_eq!(shapes.collect_vec(), [(0, true), (1, false)]);
    }
}
