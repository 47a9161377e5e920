//! What a pipeline takes of a GPU's multiprocessor, which decides how much is fused into it.
//!
//! Shared memory is known exactly, since the code generator lays it out from the sizes here. Registers are the
//! compiler's choice. The estimate counts the values that are live at once, and the tests that compile kernels hold
//! it to what the compiler reports.

use std::fmt::{self, Display, Formatter};

use crate::{Domain, Function, Groups, Pipeline, Program, Register, Slots, Step, Version};

/// The threads that run in step.
pub const WARP: u64 = 32;
/// The warps of a block, which share its memory.
pub const WARPS: u64 = 8;

/// With more registers than this, a multiprocessor holds only one block.
const MAX_REGISTERS: u64 = 128;
/// All that a kernel may declare, less what its skeleton needs.
const MAX_SHARED_BYTES: u64 = 47 << 10;
/// Compile time grows faster than code does.
const MAX_STEPS: usize = 2048;

/// The shared memory in which a block stages its rows, and the most rows that a warp stages for one sink. More would
/// cost the occupancy and the L1 cache that lookups need.
const STAGING: (u64, u64) = (16 << 10, 128);
/// The same for a scan that looks nothing up. That waits only for its sinks' counters, each of which can serve about
/// one warp in two nanoseconds.
const STREAMING: (u64, u64) = (44 << 10, 384);
/// The shared memory for the slots that a block caches.
const CACHE_BYTES: u64 = 20 << 10;
/// The most words of a table of groups that a thread keeps in registers. Two blocks then fit a multiprocessor.
const MAX_REGISTER_WORDS: u64 = 42;
/// Each slot there costs every row some instructions, so more slots than this are better off in the cache.
const MAX_REGISTER_SLOTS: u64 = 8;
/// The most registers that hold the next batch of a scan.
const MAX_AHEAD_REGISTERS: u64 = 8;

/// The registers that the skeleton takes, and those of each expansion, each sink and each cached fold. They are fitted
/// to the kernels of TPC-H and some recursive programs.
const SKELETON_REGISTERS: u64 = 28;
const EXPANSION_REGISTERS: u64 = 13;
const SINK_REGISTERS: u64 = 5;
const CACHE_REGISTERS: u64 = 13;
/// Those of the largest function, if one works on text or adds to the heap.
const TEXT_REGISTERS: u64 = 12;
const INTERNING_REGISTERS: u64 = 24;

/// What a pipeline's kernel needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// About how many 32-bit registers each thread has.
    pub registers: u64,
    /// The shared memory of a block.
    pub shared_bytes: u64,
}

/// What a pipeline can have too much of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// See [`Pipeline::MAX_STAGES`].
    Stages,
    /// See [`Pipeline::MAX_EMITS`].
    Emits,
    /// Code to compile.
    Steps,
    /// See [`Footprint::shared_bytes`].
    SharedMemory,
    /// See [`Footprint::registers`].
    Registers,
}

/// Where a fold combines its rows before they go to its table.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "each variant describes its field")]
pub enum Folder {
    /// Each thread has a copy of all the `slots`.
    Registers { slots: u64 },
    /// Each block has a cache of `lines` slots.
    Cached { lines: u64 },
}

impl Folder {
    /// The best for a table.
    pub fn of(groups: &Groups) -> Self {
        match groups.slots {
            Slots::Dense(slots @ 1..=MAX_REGISTER_SLOTS)
                if slots * groups.folds.len() as u64 <= MAX_REGISTER_WORDS =>
            {
                Self::Registers { slots }
            }
            _ => Self::Cached { lines: Self::lines(groups) },
        }
    }

    /// How many slots of a table a cache would have.
    pub fn lines(groups: &Groups) -> u64 {
        1 << (CACHE_BYTES / line_bytes(groups).max(16)).max(1).ilog2()
    }
}

fn line_bytes(groups: &Groups) -> u64 {
    8 * (1 + groups.folds.len() as u64)
}

impl Pipeline {
    /// Whether 32 bits hold some registers, and the columns that they meet.
    pub fn is_narrow(&self, registers: &[Register], columns: &[Domain]) -> bool {
        let domains = registers.iter().map(|&register| self.domain(register));
        domains.chain(columns.iter().copied()).all(Domain::is_narrow)
    }

    fn width(&self, register: Register) -> u64 {
        if self.domain(register).is_narrow() { 1 } else { 2 }
    }

    /// Whether its first stage takes the path for long scans. In a round of a loop the time goes to the later
    /// stages, which are better off with the registers.
    pub fn scans(&self) -> bool {
        self.source.is_some_and(|(_, version)| matches!(version, Version::Old | Version::Full))
    }

    /// Whether it touches no data but its source and the ends of logs, which it takes in order.
    fn streams(&self) -> bool {
        let in_order = |step: &Step| match step {
            Step::Load { .. } | Step::Emit { set: None, .. } => true,
            Step::Emit { .. } | Step::Fold { .. } | Step::Improve { .. } => false,
            Step::Call { .. } | Step::Translate { .. } => false,
            _ => step.variable().is_none() && !step.expands(),
        };
        self.scans() && self.steps.iter().all(in_order)
    }

    /// The loads that a scan starts a batch early, each with its position.
    pub fn early_loads(&self) -> Vec<(usize, Register)> {
        let first_stage = self.steps.iter().take_while(|step| self.scans() && !step.expands());
        let loads = first_stage.enumerate().filter_map(|(at, step)| match step {
            Step::Load { to, .. } => Some((at, *to)),
            _ => None,
        });
        let mut registers = 0;
        let fitting = loads.take_while(|&(_, to)| {
            registers += self.width(to);
            registers <= MAX_AHEAD_REGISTERS
        });
        fitting.collect()
    }

    /// The most registers that values take at once. A stage holds what it carries on until the later ones return.
    fn live_registers(&self) -> u64 {
        let mut changes = vec![0; self.steps.len() + 1];
        for (at, lifetime) in self.lifetimes().into_iter().enumerate() {
            let width = self.width(Register(at)).cast_signed();
            changes[lifetime.start] += width;
            changes[lifetime.end] -= width;
        }
        let (mut live, mut held, mut most) = (0, 0, 0);
        for (at, change) in changes.into_iter().enumerate() {
            live += change;
            if at > 0 && self.steps[at - 1].expands() {
                held += live;
            }
            most = most.max(live + held);
        }
        most.unsigned_abs()
    }
}

impl Program {
    /// How many rows each warp stages for a step, and the bytes of a row; if it appends and that is worth doing.
    pub fn staging(&self, pipeline: &Pipeline, step: &Step) -> Option<(u64, u64)> {
        let (log, has_set, tuple) = match step {
            Step::Emit { log, set, tuple } => (*log, set.is_some(), tuple),
            Step::Improve { log, tuple, .. } => (*log, false, tuple),
            _ => return None,
        };
        let row_bytes = tuple.len() as u64 * if pipeline.is_narrow(tuple, self.columns(log)) { 4 } else { 8 };
        let (bytes, most_rows) = if pipeline.streams() { STREAMING } else { STAGING };
        let share = bytes / WARPS / pipeline.emits().count() as u64;
        let rows = (share.checked_div(row_bytes)? / WARP * WARP).min(most_rows);
        // A set of tuples that have no key looks at their rows, which must then be in the log.
        let can_wait = !has_set || Domain::last_key(self.columns(log).iter().copied()).is_some();
        (rows > WARP && can_wait).then_some((rows, row_bytes))
    }

    /// What a pipeline's kernel needs.
    pub fn footprint(&self, pipeline: &Pipeline) -> Footprint {
        Footprint { registers: self.registers(pipeline), shared_bytes: self.shared_bytes(pipeline) }
    }

    fn folder(&self, step: &Step) -> Option<(Folder, &Groups)> {
        self.folded(step).map(|groups| (Folder::of(groups), groups))
    }

    fn shared_bytes(&self, pipeline: &Pipeline) -> u64 {
        let bytes = |step| match self.folder(step) {
            Some((Folder::Cached { lines }, groups)) => lines * line_bytes(groups),
            _ => self.staging(pipeline, step).map_or(0, |(rows, bytes)| WARPS * rows * bytes),
        };
        pipeline.steps.iter().map(bytes).sum()
    }

    fn registers(&self, pipeline: &Pipeline) -> u64 {
        let held = |step| match (step, self.folder(step)) {
            (&Step::Probe { .. } | &Step::Range { .. }, _) => EXPANSION_REGISTERS,
            (&Step::Emit { .. } | &Step::Improve { .. }, _) => SINK_REGISTERS,
            (_, Some((Folder::Registers { slots }, groups))) => {
                SINK_REGISTERS + 2 * slots * groups.folds.len() as u64
            }
            (_, Some((Folder::Cached { .. }, _))) => CACHE_REGISTERS,
            _ => 0,
        };
        let passing = |step: &Step| match step {
            Step::Call { function, .. } if function.interns() => INTERNING_REGISTERS,
            Step::Call { function: Function::Like | Function::CompareBytes | Function::Length, .. } => {
                TEXT_REGISTERS
            }
            _ => 0,
        };
        let ahead = pipeline.early_loads().into_iter().map(|(_, to)| pipeline.width(to));
        let steps = pipeline.steps.iter().map(held).chain(pipeline.steps.iter().map(passing).max());
        SKELETON_REGISTERS + pipeline.live_registers() + ahead.chain(steps).sum::<u64>()
    }

    /// A limit that a pipeline is beyond, of those that hold whatever it gains.
    pub(crate) fn hard_limit(&self, pipeline: &Pipeline) -> Option<Limit> {
        let limits = [
            (Limit::Stages, pipeline.expansions() >= Pipeline::MAX_STAGES),
            (Limit::Emits, pipeline.emits().count() > Pipeline::MAX_EMITS),
            (Limit::Steps, pipeline.steps.len() > MAX_STEPS),
            (Limit::SharedMemory, self.shared_bytes(pipeline) > MAX_SHARED_BYTES),
        ];
        limits.into_iter().find_map(|(limit, exceeded)| exceeded.then_some(limit))
    }

    /// Any limit that a pipeline is beyond.
    pub(crate) fn exceeded_limit(&self, pipeline: &Pipeline) -> Option<Limit> {
        self.hard_limit(pipeline)
            .or_else(|| (self.registers(pipeline) > MAX_REGISTERS).then_some(Limit::Registers))
    }
}

impl Display for Footprint {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "about {} registers, {} bytes of shared memory", self.registers, self.shared_bytes)
    }
}

impl Display for Limit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stages => write!(f, "{} expansions", Pipeline::MAX_STAGES - 1),
            Self::Emits => write!(f, "{} sinks", Pipeline::MAX_EMITS),
            Self::Steps => write!(f, "{MAX_STEPS} steps"),
            Self::SharedMemory => write!(f, "{MAX_SHARED_BYTES} bytes of shared memory"),
            Self::Registers => write!(f, "{MAX_REGISTERS} registers"),
        }
    }
}
