//! Writes the CUDA functor for a pipeline's bytecode. `kernels/pipeline.cuh` says what it must provide.
//!
//! Sizes, bit widths, constants and the kind of each set and directory are arguments. The code depends on
//! the data only through whether a register fits 32 bits and a tuple 64, and through the size of a table of
//! groups that fits in registers, so new data reuses cached code. No name or string of the user's reaches it.

use std::fmt::Write;

use corsac_kernel_ir::{
    Domain, Folder, Function, Pipeline, Program, Register, Stage, Step, Translation, VariableId,
};
use itertools::Itertools;

use super::expression::{Call, binary, call};
use super::shape::{Shape, Skeleton};

/// The structs `Arguments` and `Functor`.
pub(super) fn functor(shape: Shape) -> String {
    let (Shape { program, pipeline, .. }, mut source) = (shape, String::new());
    // Writing to a string cannot fail.
    let _ = Generator { program, pipeline, shape, early_loads: pipeline.early_loads() }.write(&mut source);
    source
}

struct Generator<'a> {
    program: &'a Program,
    pipeline: &'a Pipeline,
    shape: Shape<'a>,
    early_loads: Vec<(usize, Register)>,
}

fn tuple_of(integer: &str, registers: &[Register]) -> String {
    let names = registers.iter().map(|register| format!("f.{register}")).join(", ");
    format!("Tuple<{integer}, {}>{{{{{names}}}}}", registers.len())
}

fn call_on(function: Function, arguments: &[Register]) -> String {
    let (argument, rest) =
        (&|at: usize| format!("f.{}", arguments[at]), &|at: usize| tuple_of("i64", &arguments[at..]));
    call(function, Call { heap: "a.heap", argument, rest })
}

fn integer(narrow: bool) -> &'static str {
    if narrow { "i32" } else { "i64" }
}

impl Generator<'_> {
    fn write(&self, out: &mut String) -> std::fmt::Result {
        let stages = self.pipeline.stages();
        let steps = || self.pipeline.steps.iter().enumerate();
        writeln!(out, "\nstruct Arguments {{{}", if self.shape.uses_heap() { "\n  Heap heap;" } else { "" })?;
        for (at, step) in steps() {
            if let Some(argument) = self.argument(step) {
                writeln!(out, "  {argument} a{at};")?;
            }
        }
        writeln!(out, "}};\n\nstruct Functor {{\n  static constexpr int STAGES = {};", stages.len())?;
        writeln!(
            out,
            "  static constexpr bool SCANS = {}, FOLLOWS = {};",
            self.pipeline.scans(),
            self.shape.follows()
        )?;
        let early = || {
            let word = |to| if self.pipeline.domain(to).is_narrow() { "u32" } else { "u64" };
            self.early_loads.iter().map(move |&(at, to)| (at, word(to)))
        };
        writeln!(
            out,
            "  struct Ahead {{{} }};",
            early().map(|(at, word)| format!(" {word} w{at};")).format("")
        )?;
        let registers = self.pipeline.registers.iter().enumerate();
        let registers = registers.map(|(at, domain)| format!(" {} r{at};", integer(domain.is_narrow())));
        writeln!(out, "  struct Frame {{ Ahead ahead;{} }};\n", registers.format(""))?;
        match self.shape.skeleton {
            Skeleton::Local(_) => writeln!(out, "  const i64* part;")?,
            Skeleton::Pipeline | Skeleton::Rounds => writeln!(out, "  const Schedule& schedule;")?,
        }
        writeln!(out, "  const Arguments& a;\n  bool suspend = false;")?;
        let writers = Vec::from_iter(steps().filter_map(|(at, step)| Some((at, self.writer(at, step)?))));
        for (_, writer) in &writers {
            writeln!(out, "  {writer};")?;
        }
        let starts = steps().filter(|(_, step)| matches!(step, Step::Fold { .. }));
        let starts = starts.map(|(at, _)| format!(" e{at}.start();"));
        writeln!(out, "\n  INLINE void start() {{{} }}", starts.format(""))?;
        let reads = early().map(|(at, word)| format!(" ahead.w{at} = a.a{at}.word<{word}>(row);"));
        writeln!(out, "  INLINE void read(Ahead& ahead, u64 row) const {{{} }}", reads.format(""))?;
        for (number, stage) in stages.iter().enumerate() {
            self.write_stage(out, number, stage)?;
        }
        let flushes = writers.iter().map(|(at, _)| format!(" e{at}.flush(a.a{at}, suspend);"));
        writeln!(out, "\n  INLINE void flush() {{{} }}\n}};", flushes.format(""))
    }

    fn write_stage(&self, out: &mut String, number: usize, stage: &Stage) -> std::fmt::Result {
        let visits = stage.carried.iter().map(|register| format!(" visit(f.{register});")).format("");
        writeln!(
            out,
            "\n  template <class Visit> static INLINE void carry(Stage<{number}>, Frame& f, Visit visit) {{{visits} }}"
        )?;
        writeln!(out, "  INLINE bool run(Stage<{number}>, Frame& f, u64 row, bool live) {{")?;
        // The assignments between two statements for the whole warp share one test of `live`.
        let mut guarded = false;
        for at in stage.steps.clone() {
            let step = &self.pipeline.steps[at];
            let assignment = self.assignment(at, step);
            if assignment.is_some() != guarded {
                guarded = !guarded;
                writeln!(out, "{}", if guarded { "    if (live) {" } else { "    }" })?;
            }
            if let Some(assignment) = assignment {
                writeln!(out, "      {assignment};")?;
            } else if let Some(statement) = self.for_whole_warp(at, step) {
                writeln!(out, "    {statement};")?;
            }
        }
        writeln!(out, "{}    return live;\n  }}", if guarded { "    }\n" } else { "" })?;

        let Some(at) = stage.steps.clone().last() else { return Ok(()) };
        let (runs, matches) = match &self.pipeline.steps[at] {
            Step::Probe { index, key, .. } => {
                (format!("a.a{at}.runs()"), format!("a.a{at}.find(run, {})", self.key(*index, key)))
            }
            Step::Range { first, end, .. } => ("1".into(), format!("range(f.{first}, f.{end})")),
            _ => return Ok(()),
        };
        writeln!(out, "  INLINE u32 runs(Stage<{number}>) const {{ return {runs}; }}")?;
        writeln!(
            out,
            "  INLINE Matches find(Stage<{number}>, const Frame& f, u32 run) const {{ return {matches}; }}"
        )
    }

    /// The type of a step's member of `Arguments`.
    fn argument(&self, step: &Step) -> Option<String> {
        if let Some((_, member)) = self.shape.member(step) {
            return Some(format!("Queue<{}>", member.rest.len()));
        }
        Some(match step {
            Step::Load { .. } | Step::Fetch { .. } => "Column".into(),
            Step::Constant { .. } => "i64".into(),
            Step::Translate { .. } => "Table".into(),
            Step::Contains { set, tuple, .. } => {
                format!("Relation<{:?}, {}>", self.shape.set(Some(*set)), tuple.len())
            }
            Step::Exists { key, .. }
            | Step::Count { key, .. }
            | Step::Probe { key, .. }
            | Step::Find { key, .. }
                if self.shape.searches(step) =>
            {
                format!("SearchedIndex<{}>", key.len())
            }
            Step::Exists { key, .. } | Step::Count { key, .. } | Step::Probe { key, .. } => {
                format!("Index<{}, {}>", key.len(), self.shape.max_runs(step))
            }
            Step::Find { key, .. } => format!("UniqueIndex<{}>", key.len()),
            Step::Emit { set, tuple, .. } => format!("Sink<{:?}, {}>", self.shape.set(*set), tuple.len()),
            Step::Fold { values, .. } => format!("Groups<{}>", values.len()),
            Step::Slot { .. } => "Groups<1>".into(),
            Step::Improve { tuple, .. } => format!("Improvements<{}>", tuple.len()),
            Step::Tally => "u64*".into(),
            Step::Position { .. }
            | Step::Binary { .. }
            | Step::Not { .. }
            | Step::Call { .. }
            | Step::Filter { .. }
            | Step::Require { .. }
            | Step::Branch
            | Step::Rejoin
            | Step::Range { .. } => return None,
        })
    }

    /// The declaration of a step's emitter or folder, if it has one.
    fn writer(&self, at: usize, step: &Step) -> Option<String> {
        let heap = if self.shape.uses_heap() { "&a.heap" } else { "nullptr" };
        // Its type, and how it starts.
        let emitter = |log: VariableId, tuple: &[Register]| match self.shape.staged_rows(step) {
            Some(rows) => {
                let integer = integer(self.pipeline.is_narrow(tuple, self.program.columns(log)));
                (format!("StagedEmitter<{at}, {integer}, {}, {rows}>", tuple.len()), "{schedule.burst}")
            }
            None => ("DirectEmitter".to_owned(), "{}"),
        };
        Some(match step {
            Step::Emit { log, tuple, .. } if self.shape.member(step).is_none() => {
                let (emitter, start) = emitter(*log, tuple);
                format!("{emitter} e{at}{start}")
            }
            Step::Improve { groups, log, tuple, .. } => {
                let ((emitter, start), fold) =
                    (emitter(*log, tuple), self.program.as_groups(*groups)?.folds[0]);
                format!("Improver<{fold:?}, {emitter}> e{at}{{{heap}, {emitter}{start}}}")
            }
            Step::Tally => format!("Tally e{at}{{}}"),
            Step::Fold { .. } => {
                let groups = self.program.folded(step)?;
                let folds = groups.folds.iter().map(|fold| format!(", {fold:?}")).join("");
                match Folder::of(groups) {
                    Folder::Registers { slots } => format!("RegisterFolder<{slots}{folds}> e{at}{{{heap}}}"),
                    Folder::Cached { lines } => {
                        format!("CachedFolder<{at}, {lines}{folds}> e{at}{{{heap}, schedule.burst}}")
                    }
                }
            }
            _ => return None,
        })
    }

    /// The statement for a step that a live lane computes alone.
    fn assignment(&self, at: usize, step: &Step) -> Option<String> {
        let to = step.output()?;
        let result = integer(self.pipeline.domain(to).is_narrow());
        let value = match step {
            Step::Load { column, .. } if let Some((_, member)) = self.shape.member(step) => {
                let position = |columns: &[usize]| columns.iter().position(|other| other == column);
                match position(&member.part) {
                    Some(name) => format!("part[{name}]"),
                    None => format!("a.a{at}.value<{result}>({}, row)", position(&member.rest)?),
                }
            }
            Step::Load { .. } if self.early_loads.contains(&(at, to)) => {
                format!("a.a{at}.value_in(f.ahead.w{at}, row)")
            }
            Step::Load { .. } => format!("a.a{at}.value<{result}>(row)"),
            Step::Fetch { row, .. } if self.shape.acquires(step) => {
                format!("acquired(a.a{at}.value(f.{row}))")
            }
            Step::Fetch { row, .. } => format!("a.a{at}.value<{result}>(f.{row})"),
            Step::Position { .. } => "row".into(),
            Step::Constant { .. } => format!("a.a{at}"),
            Step::Binary { op, left, right, .. } => {
                let operands = integer(self.pipeline.is_narrow(&[*left, *right], &[]));
                binary(*op, operands, &format!("f.{left}"), &format!("f.{right}"))
            }
            Step::Not { from, .. } => format!("!f.{from}"),
            Step::Call { function, arguments, .. } if !function.interns() => call_on(*function, arguments),
            Step::Translate { by: Translation::Encode(_), from, .. } => format!("a.a{at}.position(f.{from})"),
            Step::Translate { from, .. } => format!("a.a{at}.column.value(f.{from})"),
            Step::Contains { set, tuple, .. } => {
                format!("contains(a.a{at}, {})", self.tuple(tuple, self.program.columns(*set)))
            }
            Step::Exists { index, key, .. } => format!("a.a{at}.exists({})", self.key(*index, key)),
            Step::Count { index, key, .. } => format!("count(a.a{at}, {})", self.key(*index, key)),
            Step::Slot { key, .. } => format!("a.a{at}.slot(f.{key})"),
            Step::Find { index, key, .. } => format!("a.a{at}.row({})", self.key(*index, key)),
            Step::Call { .. }
            | Step::Filter { .. }
            | Step::Require { .. }
            | Step::Branch
            | Step::Rejoin
            | Step::Probe { .. }
            | Step::Range { .. }
            | Step::Emit { .. }
            | Step::Improve { .. }
            | Step::Tally
            | Step::Fold { .. } => return None,
        };
        Some(format!("f.{to} = {value}"))
    }

    /// The statement for a step with no [`Self::assignment`], unless it is an expansion.
    fn for_whole_warp(&self, at: usize, step: &Step) -> Option<String> {
        Some(match step {
            Step::Call { to, function, arguments } => format!("f.{to} = {}", call_on(*function, arguments)),
            Step::Branch => format!("const bool before{at} = live"),
            Step::Rejoin => {
                format!(
                    "live = before{}",
                    self.pipeline.steps[..at].iter().rposition(|it| *it == Step::Branch)?
                )
            }
            Step::Filter { condition } => format!("live = live && f.{condition}"),
            Step::Require { condition } => format!("live = schedule.require(live, f.{condition})"),
            Step::Emit { log, tuple, .. } if let Some((_, member)) = self.shape.member(step) => {
                let rest = member.rest.iter().map(|&at| (tuple[at], self.program.columns(*log)[at]));
                let (registers, columns): (Vec<_>, Vec<_>) = rest.unzip();
                format!("a.a{at}.push(live, {})", self.tuple(&registers, &columns))
            }
            Step::Improve { key, log, tuple, .. } => {
                format!(
                    "e{at}.emit(a.a{at}, live, f.{key}, {}, suspend)",
                    self.tuple(tuple, self.program.columns(*log))
                )
            }
            Step::Tally => format!("e{at}.rows += live"),
            Step::Emit { log, tuple, .. } => {
                format!(
                    "e{at}.emit(a.a{at}, live, {}, suspend)",
                    self.tuple(tuple, self.program.columns(*log))
                )
            }
            Step::Fold { key, values, .. } => {
                format!("e{at}.fold(a.a{at}, live, suspend, f.{key}, {})", tuple_of("i64", values))
            }
            _ => return None,
        })
    }

    /// Registers as a tuple that will meet `columns`.
    fn tuple(&self, registers: &[Register], columns: &[Domain]) -> String {
        tuple_of(integer(self.pipeline.is_narrow(registers, columns)), registers)
    }

    fn key(&self, index: VariableId, registers: &[Register]) -> String {
        let key = self.program.as_index(index).into_iter().flat_map(|index| &index.key);
        self.tuple(registers, &Vec::from_iter(key.map(|&column| self.program.columns(index)[column])))
    }
}
