//! Writes the script for a pipeline's bytecode. `kernels/execute.cuh` says what each instruction takes.
//!
//! A constant is an operand, and takes no instruction. Every other register has a slot, which it shares with those of
//! its stage that are never live at the same time.

use std::ops::Range;

use corsac_kernel_ir::{
    BinaryOp, Folder, Groups, Local, Pipeline, Program, Register, Slots, Stage, Step, Translation,
};

use super::opcode::{Opcode, number};
use super::script::{Number, SLOT_BYTES, Script};
use super::shape::{SetType, Shape, Skeleton};
use super::{BLOCK, WARP};

/// The sizes of structs in `script.cuh` and `interpret.cu`, in numbers; and those of a `Column` and a `Groups<1>`, in bytes.
const INSTRUCTION: usize = 4;
const STAGE_CODE: usize = 5;
const ROUTINE: usize = STAGE_CODE * Pipeline::MAX_STAGES + 3;
const LOOP_CODE: usize = 6 + 2 * Local::MAX_MEMBERS;
const COLUMN_BYTES: u32 = 40;
const ONE_FOLD_BYTES: u32 = 48;
/// As in `execute.cuh`.
const LEAN_STAGES: usize = 3;

/// Staged rows are 64 bits wide here, and share an arena with the registers. A warp stages at most so many for one sink,
/// and a block so many bytes in all.
const MAX_STAGED_ROWS: u64 = 96;
const MAX_STAGED_BYTES: u64 = 32 << 10;

/// The script of the kernel `interpret`. A warp writes at most `burst` rows at once.
pub(super) fn pipeline(shape: Shape, burst: u64) -> Script {
    let cache_bytes =
        shape.pipeline.steps.iter().filter_map(|step| shape.program.folded(step)).map(cache_bytes).sum();
    let mut script = Script::after(cache_bytes);
    let routine = script.reserve(ROUTINE);
    Assembler::new(&mut script, shape, 0, burst, 0).write(routine);
    script
}

/// The script of the kernel `interpret_local`. Its arguments have a mark at their start and one at each member.
pub(super) fn local(program: &Program, local: &Local) -> Script {
    let mut script = Script::after(0);
    let (names, pipelines) = (local.members[0].part.len(), local.pipelines.len());
    let [code, part, routines] =
        [LOOP_CODE, 2 * names, ROUTINE * pipelines].map(|count| script.reserve(count));
    let at = |mark| Number::Argument { mark, plus: 0 };
    let counts = [part, pipelines as u32, routines, local.members.len() as u32].map(Number::from);
    let members = (1..).zip(&local.members).flat_map(|(mark, it)| [at(mark), (it.rest.len() as u32).into()]);
    script.fill(code, [(names as u32).into(), at(0)].into_iter().chain(counts).chain(members));
    let shapes =
        local.pipelines.iter().map(|pipeline| Shape { program, pipeline, skeleton: Skeleton::Local(local) });
    with_routines(script, routines, shapes, 1 + local.members.len(), part)
}

/// The script of the kernel `interpret_rounds`. Its arguments start with a mark, and then the schedules.
pub(super) fn rounds(program: &Program, pipelines: &[Pipeline]) -> Script {
    let mut script = Script::after(0);
    let [code, routines] = [3, ROUTINE * pipelines.len()].map(|count| script.reserve(count));
    script.fill(
        code,
        [(pipelines.len() as u32).into(), routines.into(), Number::Argument { mark: 0, plus: 0 }],
    );
    let shapes = pipelines.iter().map(|pipeline| Shape { program, pipeline, skeleton: Skeleton::Rounds });
    with_routines(script, routines, shapes, 1, 0)
}

/// Writes routines side by side from `first` on, whose arguments start at `mark`. None holds anything back between
/// batches, so they share their slots.
fn with_routines<'a>(
    mut script: Script,
    first: u32,
    shapes: impl Iterator<Item = Shape<'a>>,
    mut mark: usize,
    part: u32,
) -> Script {
    for (routine, shape) in (first..).step_by(4 * ROUTINE).zip(shapes) {
        Assembler::new(&mut script, shape, mark, WARP, part).write(routine);
        mark += 1 + shape.pipeline.steps.len();
    }
    script
}

/// A line for each lane is all that a slot can use.
fn cache_lines(groups: &Groups) -> u32 {
    let lines = Folder::lines(groups);
    match groups.slots {
        Slots::Dense(slots) => lines.min(WARP * slots.min(lines).next_power_of_two()) as u32,
        Slots::Hashed(_) => lines as u32,
    }
}

fn cache_bytes(groups: &Groups) -> u32 {
    8 * (1 + groups.folds.len() as u32) * cache_lines(groups)
}

#[derive(Clone, Copy)]
struct Instruction {
    opcode: Opcode,
    count: usize,
    to: u32,
    a: Number,
    b: u32,
}

impl Instruction {
    fn of(opcode: Opcode) -> Self {
        Self { opcode, count: 0, to: 0, a: 0.into(), b: 0 }
    }
}

struct Assembler<'a> {
    script: &'a mut Script,
    shape: Shape<'a>,
    /// The mark of its arguments, which is followed by one for each step.
    mark: usize,
    burst: u64,
    /// In a local loop, where the names of the part are.
    part: u32,
    lifetimes: Vec<Range<usize>>,
    /// For each register, its operand in the current stage.
    operands: Vec<u32>,
    /// How many slots have been taken, and those of the current stage that are free again.
    slots: u32,
    free: Vec<u32>,
    /// The bytes of the caches so far.
    caches: u32,
    flushes: Vec<Instruction>,
}

impl<'a> Assembler<'a> {
    fn new(script: &'a mut Script, shape: Shape<'a>, mark: usize, burst: u64, part: u32) -> Self {
        let (lifetimes, operands) = (shape.pipeline.lifetimes(), vec![0; shape.pipeline.registers.len()]);
        let (slots, free, caches, flushes) = Default::default();
        Self { script, shape, mark, burst, part, lifetimes, operands, slots, free, caches, flushes }
    }

    fn write(mut self, routine: u32) {
        let stages = self.shape.pipeline.stages();
        let mut numbers = Vec::from_iter(stages.iter().flat_map(|stage| self.stage(stage)));
        numbers.resize(STAGE_CODE * Pipeline::MAX_STAGES, 0.into());
        let (flushes, heap) =
            (std::mem::take(&mut self.flushes), Number::Argument { mark: self.mark, plus: 0 });
        let source = match (self.shape.skeleton, self.shape.pipeline.source) {
            (Skeleton::Local(local), Some((log, _))) => local.position(log).unwrap_or(0) as u32,
            _ => 0,
        };
        let flush = if flushes.is_empty() { 0 } else { self.block(flushes, None).0 };
        numbers.extend([flush.into(), heap, source.into()]);
        self.script.fill(routine, numbers);
        let is_rare =
            |step: &Step| matches!(step, Step::Call { .. } | Step::Fold { .. } | Step::Improve { .. });
        self.script.full |= stages.len() > LEAN_STAGES || self.shape.pipeline.steps.iter().any(is_rare);
        self.script.slots = self.script.slots.max(self.slots);
    }

    /// The struct `StageCode`.
    fn stage(&mut self, stage: &Stage) -> [Number; STAGE_CODE] {
        let carried = self.list(&stage.carried, []);
        let in_slots =
            Vec::from_iter(stage.carried.iter().copied().filter(|it| self.operands[it.0] & 1 == 1));
        let mut code = Vec::new();
        if !in_slots.is_empty() {
            let (b, to) = (self.list(&in_slots, []), self.take_slots(in_slots.len()));
            code.push(Instruction { count: in_slots.len(), to, b, ..Instruction::of(Opcode::Inherit) });
            (to + 1..)
                .step_by(SLOT_BYTES as usize)
                .zip(in_slots)
                .for_each(|(slot, it)| self.operands[it.0] = slot);
        }
        self.free.clear();
        for at in stage.steps.clone() {
            code.extend(self.step(at));
        }
        let last = stage.steps.clone().last().map(|at| (at, &self.shape.pipeline.steps[at]));
        let (expansion, runs) = match last {
            Some((at, step @ Step::Probe { key, .. })) if !self.shape.searches(step) => {
                let plus = COLUMN_BYTES * key.len().max(1) as u32;
                (code.pop(), Number::Argument { mark: self.mark + 1 + at, plus })
            }
            Some((_, step)) if step.expands() => (code.pop(), self.script.constant(1).into()),
            _ => (None, self.script.constant(0).into()),
        };
        let (start, expansion) = self.block(code, expansion);
        [start.into(), expansion.into(), runs, carried.into(), (stage.carried.len() as u32).into()]
    }

    /// Adds instructions, an end, and an expansion. Returns the offsets of the first and the last.
    fn block(&mut self, mut code: Vec<Instruction>, expansion: Option<Instruction>) -> (u32, u32) {
        code.extend([Instruction::of(Opcode::End)].into_iter().chain(expansion));
        let start = self.script.reserve(INSTRUCTION * code.len());
        let offset = |at: usize| start + 4 * (INSTRUCTION * at) as u32;
        // Where a filter goes with no row left: to the end of its branch, or else of the stage.
        let (mut end, mut exit) = (0, 0);
        for (at, Instruction { opcode, count, to, a, b }) in code.iter().copied().enumerate().rev() {
            match opcode {
                Opcode::End => (end, exit) = (offset(at), offset(at)),
                Opcode::Rejoin => exit = offset(at),
                Opcode::Branch => exit = end,
                _ => {}
            }
            let (head, a) = (
                (count as u32) << 8 | number(opcode),
                if opcode == Opcode::Filter { exit.into() } else { a },
            );
            self.script.fill(offset(at), [head.into(), to.into(), a, b.into()]);
        }
        (start, offset(code.len() - 1))
    }

    /// The offset of some slots side by side, which nothing else will use.
    fn take_slots(&mut self, count: usize) -> u32 {
        self.slots += count as u32;
        (self.slots - count as u32) * SLOT_BYTES
    }

    fn list(&mut self, registers: &[Register], extras: impl IntoIterator<Item = u32>) -> u32 {
        self.script.list(registers.iter().map(|register| self.operands[register.0]).chain(extras))
    }

    /// The instructions of a step. Its result may take the slot of a register that it is the last to read.
    fn step(&mut self, at: usize) -> Vec<Instruction> {
        let step = &self.shape.pipeline.steps[at];
        let mut code = self.instructions(step, self.mark + 1 + at);
        for input in step.inputs().filter(|input| self.lifetimes[input.0].end == at + 1) {
            let operand = std::mem::take(&mut self.operands[input.0]);
            self.free.extend((operand & 1 == 1).then_some(operand & !1));
        }
        if let Some(output) = step.output().filter(|_| !code.is_empty()) {
            let slot = self.free.pop().unwrap_or_else(|| self.take_slots(1));
            self.operands[output.0] = slot + 1;
            code.iter_mut().for_each(|instruction| instruction.to = slot);
        }
        code
    }

    /// `mark` is that of the step's arguments.
    fn instructions(&mut self, step: &Step, mark: usize) -> Vec<Instruction> {
        let (shape, searches, a) =
            (self.shape, self.shape.searches(step), Number::Argument { mark, plus: 0 });
        let plain = |opcode| Instruction { a, ..Instruction::of(opcode) };
        let on = |this: &Self, opcode, register: &Register| Instruction {
            b: this.operands[register.0],
            ..plain(opcode)
        };
        let on_all = |this: &mut Self, opcode, registers: &[Register]| Instruction {
            count: registers.len(),
            b: this.list(registers, []),
            ..plain(opcode)
        };
        let binary = |opcode, a: u32, b| Instruction { a: a.into(), b, ..Instruction::of(opcode) };
        vec![match step {
            Step::Load { to, column, .. } if let Some((_, member)) = shape.member(step) => {
                if let Some(name) = member.part.iter().position(|other| other == column) {
                    self.operands[to.0] = self.part + 8 * name as u32;
                    return vec![];
                }
                let b = member.rest.iter().take_while(|&other| other != column).count() as u32;
                let opcode = if member.rest.len() == 1 { Opcode::LoadSingle } else { Opcode::LoadQueue };
                Instruction { count: member.rest.len(), b, ..plain(opcode) }
            }
            Step::Load { .. } => plain(Opcode::Load),
            Step::Position { .. } => plain(Opcode::Position),
            Step::Constant { to, value } => {
                self.operands[to.0] = self.script.constant(*value);
                return vec![];
            }
            Step::Binary { op, left, right, .. } => {
                binary(Opcode::Binary(*op), self.operands[left.0], self.operands[right.0])
            }
            Step::Not { from, .. } => {
                binary(Opcode::Binary(BinaryOp::Equal), self.operands[from.0], self.script.constant(0))
            }
            Step::Call { function, arguments, .. } => {
                Instruction { a: number(*function).into(), ..on_all(self, Opcode::Call, arguments) }
            }
            Step::Translate { by: Translation::Encode(_), from, .. } => on(self, Opcode::Encode, from),
            Step::Fetch { row, .. } if shape.acquires(step) => on(self, Opcode::Acquire, row),
            Step::Translate { from: row, .. } | Step::Fetch { row, .. } => on(self, Opcode::Fetch, row),
            Step::Slot { key, .. } => on(self, Opcode::Slot, key),
            Step::Contains { set, tuple, .. } => match shape.set(Some(*set)) {
                SetType::RowSet => on_all(self, Opcode::ContainsRow, tuple),
                _ => on_all(self, Opcode::ContainsKey, tuple),
            },
            Step::Exists { key, .. } => {
                on_all(self, if searches { Opcode::ExistsSearched } else { Opcode::Exists }, key)
            }
            Step::Count { key, .. } => {
                on_all(self, if searches { Opcode::CountSearched } else { Opcode::Count }, key)
            }
            Step::Find { key, .. } => {
                on_all(self, if searches { Opcode::FindSearched } else { Opcode::Find }, key)
            }
            Step::Probe { key, .. } => {
                on_all(self, if searches { Opcode::ProbeSearched } else { Opcode::Probe }, key)
            }
            Step::Range { first, end, .. } => {
                binary(Opcode::Range, self.operands[first.0], self.operands[end.0])
            }
            Step::Filter { condition } => on(self, Opcode::Filter, condition),
            Step::Require { condition } => on(self, Opcode::Require, condition),
            Step::Tally => plain(Opcode::TallyRows),
            Step::Branch => plain(Opcode::Branch),
            Step::Rejoin => plain(Opcode::Rejoin),
            Step::Emit { tuple, .. } if let Some((_, member)) = shape.member(step) => {
                let opcode = if member.rest.len() == 1 { Opcode::PushSingle } else { Opcode::Push };
                on_all(self, opcode, &Vec::from_iter(member.rest.iter().map(|&at| tuple[at])))
            }
            Step::Emit { set, tuple, .. } if shape.set(*set) == SetType::RowSet => {
                on_all(self, Opcode::EmitRow, tuple)
            }
            Step::Emit { set, tuple, .. } => {
                let always = self.script.constant(1);
                self.emit(step, a, tuple, set.is_some(), always)
            }
            Step::Improve { groups, key, tuple, .. } => {
                let fold = shape.program.as_groups(*groups).map_or(0, |groups| number(groups.folds[0]));
                let (to, b) = (self.take_slots(1), self.list(&[*key, tuple[tuple.len() - 1]], [fold]));
                let sink = Number::Argument { mark, plus: ONE_FOLD_BYTES };
                let improve = Instruction { count: 2, to, b, ..plain(Opcode::Improve) };
                return vec![improve, self.emit(step, sink, tuple, false, to + 1)];
            }
            Step::Fold { key, values, .. } => {
                return Vec::from_iter(
                    shape.program.folded(step).map(|groups| self.fold(groups, a, *key, values)),
                );
            }
        }]
    }

    fn emit(
        &mut self,
        step: &Step,
        a: Number,
        tuple: &[Register],
        has_set: bool,
        condition: u32,
    ) -> Instruction {
        let batch_bytes = BLOCK * 8 * (tuple.len() * self.shape.pipeline.emits().count()).max(1) as u64;
        let most = (MAX_STAGED_BYTES / batch_bytes * WARP).min(MAX_STAGED_ROWS).min(self.burst);
        let rows = self.shape.staged_rows(step).map_or(0, |rows| rows.min(most));
        let to = self.take_slots(1 + tuple.len() * (rows / WARP) as usize);
        let b = self.list(tuple, [has_set.into(), rows as u32, condition]);
        let opcode = if has_set && rows > 0 && tuple.len() == 2 { Opcode::EmitPair } else { Opcode::Emit };
        let emit = Instruction { opcode, count: tuple.len(), to, a, b };
        self.flushes.extend((rows > 0).then_some(Instruction { opcode: Opcode::FlushEmit, ..emit }));
        emit
    }

    fn fold(&mut self, groups: &Groups, a: Number, key: Register, values: &[Register]) -> Instruction {
        let extras = [self.operands[key.0], self.caches, cache_lines(groups), (self.burst - WARP) as u32];
        let b = self.list(values, extras.into_iter().chain(groups.folds.iter().copied().map(number)));
        let fold = Instruction {
            opcode: Opcode::Fold,
            count: values.len(),
            to: self.take_slots(1 + values.len()),
            a,
            b,
        };
        self.caches += cache_bytes(groups);
        self.flushes.push(Instruction { opcode: Opcode::FlushFold, ..fold });
        fold
    }
}
