//! Writes the CUDA functor for a pipeline's bytecode. `kernels/pipeline.cuh` says what it must provide.
//!
//! Sizes, bit widths, constants and the kind of each set and directory are arguments. The code depends on
//! the data only through whether a register fits 32 bits and a tuple 64, and through the size of a table of
//! groups that fits in registers, so new data reuses cached code. No name or string of the user's reaches it.

use std::fmt::Write;

use corsac_kernel_ir::{Domain, Pipeline, Program, Register, Stage, Step, Translation, VariableId};
use itertools::Itertools;

use super::expression::{binary, call};
use super::shape::{Folder, Shape};

/// The source of a pipeline's kernel, which is named `pipeline`.
pub fn generate(program: &Program, pipeline: &Pipeline) -> String {
    let shape = Shape { program, pipeline };
    let mut source = String::new();
    // Writing to a string cannot fail.
    let _ = Generator { program, pipeline, shape, early_loads: shape.early_loads() }.write(&mut source);
    source
}

struct Generator<'a> {
    program: &'a Program,
    pipeline: &'a Pipeline,
    shape: Shape<'a>,
    early_loads: Vec<(usize, Register)>,
}

fn names(registers: &[Register]) -> Vec<String> {
    registers.iter().map(|register| format!("f.{register}")).collect()
}

fn integer(narrow: bool) -> &'static str {
    if narrow { "i32" } else { "i64" }
}

impl Generator<'_> {
    fn write(&self, out: &mut String) -> std::fmt::Result {
        let stages = self.pipeline.stages();
        let steps = || self.pipeline.steps.iter().enumerate();
        for header in ["pipeline.cuh"].into_iter().chain(self.shape.headers()) {
            writeln!(out, "#include \"{header}\"")?;
        }
        writeln!(out, "\nstruct Arguments {{{}", if self.shape.uses_heap() { "\n  Heap heap;" } else { "" })?;
        for (at, step) in steps() {
            if let Some(argument) = self.argument(step) {
                writeln!(out, "  {argument} a{at};")?;
            }
        }
        writeln!(out, "}};\n\nstruct Functor {{\n  static constexpr int STAGES = {};", stages.len())?;
        writeln!(out, "  static constexpr bool SCANS = {};", self.shape.scans())?;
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
        writeln!(out, "  const Schedule& schedule;\n  const Arguments& a;\n  bool suspend = false;")?;
        let writers = Vec::from_iter(steps().filter_map(|(at, step)| Some((at, self.writer(at, step)?))));
        for (_, writer) in &writers {
            writeln!(out, "  {writer};")?;
        }
        let start = self.shape.groups().map(|_| format!(" e{}.start();", self.pipeline.steps.len() - 1));
        writeln!(out, "\n  INLINE void start() {{{} }}", start.unwrap_or_default())?;
        let reads = early().map(|(at, word)| format!(" ahead.w{at} = a.a{at}.word<{word}>(row);"));
        writeln!(out, "  INLINE void read(Ahead& ahead, u64 row) const {{{} }}", reads.format(""))?;
        for (number, stage) in stages.iter().enumerate() {
            self.write_stage(out, number, stage)?;
        }
        let flushes = writers.iter().map(|(at, _)| format!(" e{at}.flush(a.a{at}, suspend);"));
        writeln!(out, "\n  INLINE void flush() {{{} }}\n}};\n", flushes.format(""))?;
        writeln!(out, "PIPELINE_KERNEL(Functor, Arguments)")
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
        Some(match step {
            Step::Load { .. } | Step::Fetch { .. } => "Column".into(),
            Step::Constant { .. } => "i64".into(),
            Step::Translate { .. } => "Table".into(),
            Step::Contains { set, tuple, .. } => {
                format!("Relation<{}, {}>", self.shape.set(Some(*set)), tuple.len())
            }
            Step::Exists { key, .. } | Step::Probe { key, .. } | Step::Find { key, .. }
                if self.shape.searches(step) =>
            {
                format!("SearchedIndex<{}>", key.len())
            }
            Step::Exists { key, .. } | Step::Probe { key, .. } => {
                format!("Index<{}, {}>", key.len(), self.shape.max_runs(step))
            }
            Step::Find { key, .. } => format!("UniqueIndex<{}>", key.len()),
            Step::Emit { set, tuple, .. } => format!("Sink<{}, {}>", self.shape.set(*set), tuple.len()),
            Step::Fold { values, .. } => format!("Groups<{}>", values.len()),
            Step::Position { .. }
            | Step::Binary { .. }
            | Step::Not { .. }
            | Step::Call { .. }
            | Step::Filter { .. }
            | Step::Require { .. }
            | Step::Range { .. } => return None,
        })
    }

    /// The declaration of a step's emitter or folder, if it has one.
    fn writer(&self, at: usize, step: &Step) -> Option<String> {
        Some(match (step, self.shape.staged_rows(step)) {
            (Step::Emit { log, tuple, .. }, Some(rows)) => {
                let integer = integer(self.shape.is_narrow(tuple, self.program.columns(*log)));
                format!("StagedEmitter<{at}, {integer}, {}, {rows}> e{at}{{schedule.burst}}", tuple.len())
            }
            (Step::Emit { .. }, None) => format!("DirectEmitter e{at}{{}}"),
            (Step::Fold { .. }, _) => {
                let groups = self.shape.groups()?;
                let folds = groups.folds.iter().map(|fold| format!(", {fold:?}")).join("");
                let heap = if self.shape.uses_heap() { "&a.heap" } else { "nullptr" };
                match Folder::of(groups) {
                    Folder::Registers { slots } => format!("RegisterFolder<{slots}{folds}> e{at}{{{heap}}}"),
                    Folder::Cached { lines } => {
                        format!("CachedFolder<{lines}{folds}> e{at}{{{heap}, schedule.burst}}")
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
            Step::Load { .. } if self.early_loads.contains(&(at, to)) => {
                format!("a.a{at}.value_in(f.ahead.w{at}, row)")
            }
            Step::Load { .. } => format!("a.a{at}.value<{result}>(row)"),
            Step::Fetch { row, .. } => format!("a.a{at}.value<{result}>(f.{row})"),
            Step::Position { .. } => "row".into(),
            Step::Constant { .. } => format!("a.a{at}"),
            Step::Binary { op, left, right, .. } => {
                let operands = integer(self.shape.is_narrow(&[*left, *right], &[]));
                binary(*op, operands, &format!("f.{left}"), &format!("f.{right}"))
            }
            Step::Not { from, .. } => format!("!f.{from}"),
            Step::Call { function, arguments, .. } if !function.interns() => {
                call(*function, &names(arguments))
            }
            Step::Translate { by: Translation::Encode(_), from, .. } => format!("a.a{at}.position(f.{from})"),
            Step::Translate { from, .. } => format!("a.a{at}.column.value(f.{from})"),
            Step::Contains { set, tuple, .. } => {
                format!("contains(a.a{at}, {})", self.tuple(tuple, self.program.columns(*set)))
            }
            Step::Exists { index, key, .. } => format!("a.a{at}.exists({})", self.key(*index, key)),
            Step::Find { index, key, .. } => format!("a.a{at}.row({})", self.key(*index, key)),
            Step::Call { .. }
            | Step::Filter { .. }
            | Step::Require { .. }
            | Step::Probe { .. }
            | Step::Range { .. }
            | Step::Emit { .. }
            | Step::Fold { .. } => return None,
        };
        Some(format!("f.{to} = {value}"))
    }

    /// The statement for a step with no [`Self::assignment`], unless it is an expansion.
    fn for_whole_warp(&self, at: usize, step: &Step) -> Option<String> {
        Some(match step {
            Step::Call { to, function, arguments } => {
                let value = call(*function, &names(arguments));
                format!("f.{to} = intern(a.heap, live, suspend, [&] {{ return {value}; }})")
            }
            Step::Filter { condition } => format!("live = live && f.{condition}"),
            Step::Require { condition } => format!("live = schedule.require(live, f.{condition})"),
            Step::Emit { log, tuple, .. } => {
                format!(
                    "e{at}.emit(a.a{at}, live, {}, suspend)",
                    self.tuple(tuple, self.program.columns(*log))
                )
            }
            Step::Fold { key, values, .. } => {
                let values = values.iter().map(|value| format!(", f.{value}")).join("");
                format!("e{at}.fold(a.a{at}, live, suspend, f.{key}{values})")
            }
            _ => return None,
        })
    }

    /// Registers as a tuple that will meet `columns`.
    fn tuple(&self, registers: &[Register], columns: &[Domain]) -> String {
        let integer = integer(self.shape.is_narrow(registers, columns));
        format!("Tuple<{integer}, {}>{{{{{}}}}}", registers.len(), names(registers).join(", "))
    }

    fn key(&self, index: VariableId, registers: &[Register]) -> String {
        let key = self.program.as_index(index).into_iter().flat_map(|index| &index.key);
        self.tuple(registers, &Vec::from_iter(key.map(|&column| self.program.columns(index)[column])))
    }
}
