//! Writes the CUDA functor for a pipeline's bytecode. `kernels/pipeline.cuh` says what it must provide.
//!
//! Sizes, bit widths, constants and the kind of each set and directory are arguments. The code depends on
//! the data only through whether a register fits 32 bits and a tuple 64, so new data reuses cached code.
//! No name or string of the user's reaches it.

use std::fmt::Write;

use corsac_kernel_ir::{BinaryOp, Domain, Pipeline, Program, Register, Stage, Step, Translation, VariableId};
use itertools::Itertools;

use super::{WARP, WARPS};
use crate::Index;

/// The shared memory in which a block stages its rows. More would cost occupancy and L1 cache.
const STAGING_BYTES: u64 = 16 << 10;
const MAX_STAGED_ROWS: u64 = 128;

/// The source of a pipeline's kernel, which is named `pipeline`.
pub fn generate(program: &Program, pipeline: &Pipeline) -> String {
    let mut source = String::new();
    // Writing to a string cannot fail.
    let _ = Generator { program, pipeline }.write(&mut source);
    source
}

/// The most rows that a warp of the pipeline's kernel writes at once for one emit.
pub(super) fn burst(program: &Program, pipeline: &Pipeline) -> u64 {
    let generator = Generator { program, pipeline };
    pipeline.steps.iter().filter_map(|step| generator.staged_rows(step)).max().unwrap_or(WARP)
}

/// How many runs an index has room for in a kernel's arguments.
pub(super) fn max_runs(program: &Program, index: VariableId) -> usize {
    if program.as_index(index).is_some_and(|index| index.growing) { Index::MAX_RUNS } else { 1 }
}

struct Generator<'a> {
    program: &'a Program,
    pipeline: &'a Pipeline,
}

fn integer(narrow: bool) -> &'static str {
    if narrow { "i32" } else { "i64" }
}

impl Generator<'_> {
    fn write(&self, out: &mut String) -> std::fmt::Result {
        let stages = self.pipeline.stages();
        let steps = || self.pipeline.steps.iter().enumerate();
        writeln!(out, "#include \"pipeline.cuh\"\n\nstruct Arguments {{")?;
        for (at, step) in steps() {
            if let Some(argument) = self.argument(step) {
                writeln!(out, "  {argument} a{at};")?;
            }
        }
        writeln!(out, "}};\n\nstruct Functor {{\n  static constexpr int STAGES = {};", stages.len())?;
        let registers = self.pipeline.registers.iter().enumerate();
        let registers = registers.map(|(at, domain)| format!(" {} r{at};", integer(domain.is_narrow())));
        writeln!(out, "  struct Frame {{{} }};\n", registers.format(""))?;
        writeln!(out, "  const Schedule& schedule;\n  const Arguments& a;\n  bool suspend = false;")?;
        let emits = Vec::from_iter(steps().filter_map(|(at, step)| Some((at, self.emitter(at, step)?))));
        for (_, emitter) in &emits {
            writeln!(out, "  {emitter};")?;
        }
        for (number, stage) in stages.iter().enumerate() {
            self.write_stage(out, number, stage)?;
        }
        let flushes = emits.iter().map(|(at, _)| format!(" e{at}.flush(a.a{at}, suspend);"));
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
        // An emit is for the whole warp. The steps between two emits or filters share one test of `live`.
        let mut guarded = false;
        for at in stage.steps.clone() {
            let step = &self.pipeline.steps[at];
            let statement = self.statement(at, step);
            if statement.is_some() != guarded {
                guarded = !guarded;
                writeln!(out, "{}", if guarded { "    if (live) {" } else { "    }" })?;
            }
            if let Some(statement) = statement {
                writeln!(out, "      {statement};")?;
            }
            match step {
                Step::Filter { condition } => writeln!(out, "    live = live && f.{condition};")?,
                Step::Emit { log, tuple, .. } => {
                    let tuple = self.tuple(tuple, self.program.columns(*log));
                    writeln!(out, "    e{at}.emit(a.a{at}, live, {tuple}, suspend);")?;
                }
                _ => {}
            }
        }
        writeln!(out, "{}    return live;\n  }}", if guarded { "    }\n" } else { "" })?;

        let Some(at) = stage.steps.clone().last() else { return Ok(()) };
        let (runs, matches) = match &self.pipeline.steps[at] {
            Step::Probe { index, key, .. } => {
                (format!("a.a{at}.runs()"), format!("a.a{at}.find(run, {})", self.key(*index, key)))
            }
            Step::Range { first, end, .. } => {
                ("1".into(), format!("{{u64(f.{first}), u64(f.{end} - f.{first})}}"))
            }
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
            Step::Load { .. } => "Column".into(),
            Step::Constant { .. } => "i64".into(),
            Step::Translate { .. } => "Table".into(),
            Step::Contains { set, tuple, .. } => {
                format!("Relation<{}, {}>", self.set(Some(*set)), tuple.len())
            }
            Step::Exists { index, key, .. } | Step::Probe { index, key, .. } => {
                format!("Index<{}, {}>", key.len(), max_runs(self.program, *index))
            }
            Step::Emit { set, tuple, .. } => format!("Sink<{}, {}>", self.set(*set), tuple.len()),
            Step::Binary { .. } | Step::Not { .. } | Step::Filter { .. } | Step::Range { .. } => return None,
        })
    }

    fn set(&self, set: Option<VariableId>) -> &'static str {
        match set.map(|set| Domain::last_key(self.program.columns(set).iter().copied())) {
            None => "NoSet",
            Some(Some(_)) => "KeySet",
            Some(None) => "RowSet",
        }
    }

    /// How many rows a step stages, if it is an emit and that is worth doing.
    fn staged_rows(&self, step: &Step) -> Option<u64> {
        let Step::Emit { log, set, tuple } = step else { return None };
        let row_bytes =
            tuple.len() as u64 * if self.is_narrow(tuple, self.program.columns(*log)) { 4 } else { 8 };
        let share = STAGING_BYTES / WARPS / self.pipeline.emits().count() as u64;
        let rows = (share.checked_div(row_bytes)? / WARP * WARP).min(MAX_STAGED_ROWS);
        (rows > WARP && self.set(*set) != "RowSet").then_some(rows)
    }

    /// The declaration of the emitter for a step, if it is an emit.
    fn emitter(&self, at: usize, step: &Step) -> Option<String> {
        let Step::Emit { log, tuple, .. } = step else { return None };
        let (integer, arity) = (integer(self.is_narrow(tuple, self.program.columns(*log))), tuple.len());
        Some(match self.staged_rows(step) {
            Some(rows) => format!("StagedEmitter<{at}, {integer}, {arity}, {rows}> e{at}{{schedule.burst}}"),
            None => format!("DirectEmitter e{at}{{}}"),
        })
    }

    /// The assignment for a step that computes a register.
    fn statement(&self, at: usize, step: &Step) -> Option<String> {
        let to = step.output()?;
        let integer = integer(self.pipeline.domain(to).is_narrow());
        let value = match step {
            Step::Load { .. } => format!("a.a{at}.value<{integer}>(row)"),
            Step::Constant { .. } => format!("a.a{at}"),
            Step::Binary { op, left, right, .. } => binary(*op, &format!("f.{left}"), &format!("f.{right}")),
            Step::Not { from, .. } => format!("!f.{from}"),
            Step::Translate { by: Translation::Encode(_), from, .. } => format!("a.a{at}.position(f.{from})"),
            Step::Translate { from, .. } => format!("a.a{at}.column.value(f.{from})"),
            Step::Contains { set, tuple, .. } => {
                format!("contains(a.a{at}, {})", self.tuple(tuple, self.program.columns(*set)))
            }
            Step::Exists { index, key, .. } => format!("a.a{at}.exists({})", self.key(*index, key)),
            Step::Filter { .. } | Step::Probe { .. } | Step::Range { .. } | Step::Emit { .. } => return None,
        };
        Some(format!("f.{to} = {value}"))
    }

    fn is_narrow(&self, registers: &[Register], columns: &[Domain]) -> bool {
        let domains = registers.iter().map(|&register| self.pipeline.domain(register));
        domains.chain(columns.iter().copied()).all(Domain::is_narrow)
    }

    /// Registers as a tuple that will meet `columns`.
    fn tuple(&self, registers: &[Register], columns: &[Domain]) -> String {
        let values = registers.iter().map(|register| format!("f.{register}")).format(", ");
        format!("Tuple<{}, {}>{{{{{values}}}}}", integer(self.is_narrow(registers, columns)), registers.len())
    }

    fn key(&self, index: VariableId, registers: &[Register]) -> String {
        let key = self.program.as_index(index).into_iter().flat_map(|index| &index.key);
        self.tuple(registers, &Vec::from_iter(key.map(|&column| self.program.columns(index)[column])))
    }
}

fn binary(op: BinaryOp, left: &str, right: &str) -> String {
    let call = |function| format!("{function}({left}, {right})");
    let infix = |operator| format!("{left} {operator} {right}");
    match op {
        BinaryOp::Add => call("add"),
        BinaryOp::Subtract => call("subtract"),
        BinaryOp::Multiply => call("multiply"),
        BinaryOp::Divide => call("divide"),
        BinaryOp::Remainder => call("modulo"),
        BinaryOp::Equal => infix("=="),
        BinaryOp::NotEqual => infix("!="),
        BinaryOp::Less => infix("<"),
        BinaryOp::LessOrEqual => infix("<="),
        BinaryOp::And => infix("&"),
        BinaryOp::Or => infix("|"),
    }
}
