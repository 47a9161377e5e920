//! The one description of a pipeline that every device consumes.
//!
//! A pipeline takes each row of its source through a straight list of steps. A filter drops the row. An
//! expansion replaces it by one row for each match, and the steps after it run once for each of those.
//! Registers are written once, and hold 64-bit integers.
//!
//! Several rules can share one scan. All but the last are then **branches**, after each of which the rows that
//! it dropped are back.

use enum_iterator::Sequence;

use crate::{DictionaryId, Domain, Function, Limit, VariableId, Version};

/// A position in [`Pipeline::registers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register(pub usize);

/// Names what a kernel was made from, for messages. Only the planner can read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin(pub usize);

/// A kernel that streams rows from a log into other logs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pipeline {
    /// The log to scan and which of its rows, or `None` for one row with no columns.
    pub source: Option<(VariableId, Version)>,
    /// What happens to each row.
    pub steps: Vec<Step>,
    /// What each register can hold.
    pub registers: Vec<Domain>,
    /// What the pipeline was made from.
    pub origin: Origin,
    /// How many operators were fused into it.
    pub operators: usize,
    /// What kept the next operator out, if one could have followed.
    pub limit: Option<Limit>,
}

/// One instruction. `to` is the register that it writes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Step {
    /// Reads a column at the current row: that of the latest expansion, or else that of the source.
    /// For an index, `column` counts the columns of its log.
    Load { to: Register, from: VariableId, column: usize },
    /// The number of the current row: in the latest expansion, or else in a source that is one chunk.
    Position { to: Register },
    /// Sets a register to `value`.
    Constant { to: Register, value: i64 },
    /// Computes `left op right`.
    Binary { to: Register, op: BinaryOp, left: Register, right: Register },
    /// Turns 0 into 1 and 1 into 0.
    Not { to: Register, from: Register },
    /// Computes a function.
    Call { to: Register, function: Function, arguments: Vec<Register> },
    /// Maps a value through a table.
    Translate { to: Register, by: Translation, from: Register },
    /// Tests whether a set holds `tuple`.
    Contains { to: Register, set: VariableId, tuple: Vec<Register> },
    /// Tests whether an index has a row with `key`.
    Exists { to: Register, index: VariableId, version: Version, key: Vec<Register> },
    /// How many rows of an index have `key`.
    Count { to: Register, index: VariableId, version: Version, key: Vec<Register> },
    /// The number of the row of a unique index that has `key`, or -1.
    Find { to: Register, index: VariableId, key: Vec<Register> },
    /// The slot of `key` in a table of groups, or -1. Its value may still be on its way, and then its word is 0.
    Slot { to: Register, groups: VariableId, key: Register },
    /// Reads a column of a unique index at a row that was found, or of a table of groups at a slot. A filter has
    /// shown that not to be -1.
    Fetch { to: Register, from: VariableId, column: usize, row: Register },
    /// Drops the row if `condition` is 0.
    Filter { condition: Register },
    /// Stops the program if `condition` is 0, which means that a total or the length of a range is too large.
    Require { condition: Register },
    /// Expands to the rows of an index that have `key`. With no key, this is a product.
    Probe { index: VariableId, version: Version, key: Vec<Register> },
    /// Expands to the rows of a sorted log from `first` up to, and not including, `end`. With no log, the rows
    /// have only their positions.
    Range { log: Option<VariableId>, first: Register, end: Register },
    /// Appends `tuple` to a log. With a set, does so only if adding it to the set finds it new.
    Emit { log: VariableId, set: Option<VariableId>, tuple: Vec<Register> },
    /// Combines `values`, one for each fold, into the group of `key`. It ends its pipeline or its branch.
    Fold { groups: VariableId, key: Register, values: Vec<Register> },
    /// Folds the last of `tuple` into the group of `key`, in a table with one fold, which keeps an extreme. If that
    /// changes the group, appends `tuple` to a log.
    Improve { groups: VariableId, key: Register, log: VariableId, tuple: Vec<Register> },
    /// Counts the rows that get this far, for the report of a run.
    Tally,
    /// Starts a branch, which has no expansion and no other branch in it. Nothing after it reads its registers.
    Branch,
    /// Ends a branch, and goes on with the rows that it started with.
    Rejoin,
}

/// An operation on two registers. Each is total, so that a step never fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Sequence)]
pub enum BinaryOp {
    /// Wraps.
    Add,
    /// Wraps.
    Subtract,
    /// Wraps.
    Multiply,
    /// Truncates toward zero and wraps. A zero divisor gives 0; the planner filters those rows out.
    Divide,
    /// Has the sign of the dividend. A zero divisor gives 0.
    Remainder,
    /// The smaller.
    Least,
    /// The larger.
    Greatest,
    /// Keeps the sign. The distance is taken modulo 64.
    ShiftRight,
    /// Gives 1 or 0, like the three that follow.
    Equal,
    /// `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// Bit by bit, and so both of two tests.
    And,
    /// Bit by bit, and so either of two tests.
    Or,
}

/// A table that maps integers to integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Translation {
    /// From a position in a dictionary to the value there.
    Decode(DictionaryId),
    /// From a value to its position in a dictionary, or to -1, which matches nothing.
    Encode(DictionaryId),
}

impl BinaryOp {
    /// What every device must compute.
    #[inline(always)]
    pub fn apply(self, left: i64, right: i64) -> i64 {
        match self {
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide | Self::Remainder if right == 0 => 0,
            Self::Divide => left.wrapping_div(right),
            Self::Remainder => left.wrapping_rem(right),
            Self::Least => left.min(right),
            Self::Greatest => left.max(right),
            Self::ShiftRight => left.wrapping_shr(right as u32),
            Self::Equal => (left == right).into(),
            Self::NotEqual => (left != right).into(),
            Self::Less => (left < right).into(),
            Self::LessOrEqual => (left <= right).into(),
            Self::And => left & right,
            Self::Or => left | right,
        }
    }

    /// The range that holds the result for all operands within two ranges, or `None` if it may wrap.
    pub fn bounds(self, left: Domain, right: Domain) -> Option<Domain> {
        let corners = |apply: fn(i64, i64) -> Option<i64>| {
            let [a, b] =
                [left.min, left.max].map(|left| [right.min, right.max].map(|right| apply(left, right)));
            let all = [a[0]?, a[1]?, b[0]?, b[1]?];
            Some(Domain::range(*all.iter().min()?, *all.iter().max()?))
        };
        let magnitude = |domain: Domain| Some(domain.min.checked_abs()?.max(domain.max.checked_abs()?));
        let signed = |most: i64, negative: bool| Domain::range(if negative { -most } else { 0 }, most);
        match self {
            Self::Add => corners(i64::checked_add),
            Self::Subtract => corners(i64::checked_sub),
            Self::Multiply => corners(i64::checked_mul),
            Self::Least => corners(|a, b| Some(a.min(b))),
            Self::Greatest => corners(|a, b| Some(a.max(b))),
            Self::Divide if right.min > 0 => corners(i64::checked_div),
            Self::Divide => Some(signed(magnitude(left)?, left.min < 0 || right.min < 0)),
            Self::Remainder => Some(signed((magnitude(right)? - 1).max(0), left.min < 0)),
            Self::ShiftRight if right.min >= 0 && right.max < 64 => corners(|a, b| Some(a >> b)),
            Self::Equal | Self::NotEqual | Self::Less | Self::LessOrEqual => Some(Domain::BOOLEAN),
            Self::And if right.min >= 0 => Some(Domain::range(0, right.max)),
            Self::Or if left.min >= 0 && right.min >= 0 && left.max <= 1 && right.max <= 1 => {
                Some(Domain::BOOLEAN)
            }
            Self::ShiftRight | Self::And | Self::Or => None,
        }
    }
}

/// Splits a step, borrowed in either way, into the register it writes and the registers it reads.
macro_rules! operands {
    ($step:expr) => {
        match $step {
            Step::Load { to, .. } | Step::Position { to } | Step::Constant { to, .. } => (Some(to), vec![]),
            Step::Binary { to, left, right, .. } => (Some(to), vec![left, right]),
            Step::Not { to, from }
            | Step::Translate { to, from, .. }
            | Step::Fetch { to, row: from, .. }
            | Step::Slot { to, key: from, .. } => (Some(to), vec![from]),
            Step::Call { to, arguments: key, .. }
            | Step::Contains { to, tuple: key, .. }
            | Step::Exists { to, key, .. }
            | Step::Count { to, key, .. }
            | Step::Find { to, key, .. } => (Some(to), Vec::from_iter(key)),
            Step::Filter { condition } | Step::Require { condition } => (None, vec![condition]),
            Step::Fold { key, values, .. } | Step::Improve { key, tuple: values, .. } => {
                (None, Vec::from_iter([key].into_iter().chain(values)))
            }
            Step::Tally | Step::Branch | Step::Rejoin => (None, vec![]),
            Step::Range { first, end, .. } => (None, vec![first, end]),
            Step::Probe { key, .. } | Step::Emit { tuple: key, .. } => (None, Vec::from_iter(key)),
        }
    };
}

impl Step {
    /// The register that the step writes. A step that has one does nothing else that can be seen.
    pub fn output(&self) -> Option<Register> {
        operands!(self).0.copied()
    }

    /// The registers that the step reads.
    pub fn inputs(&self) -> impl Iterator<Item = Register> {
        operands!(self).1.into_iter().copied()
    }

    /// Replaces every register, the one written included.
    pub(crate) fn rename(&mut self, mut rename: impl FnMut(Register) -> Register) {
        let (output, inputs) = operands!(self);
        for register in inputs.into_iter().chain(output) {
            *register = rename(*register);
        }
    }

    /// The variable that the step reads.
    pub fn variable(&self) -> Option<VariableId> {
        match *self {
            Self::Load { from: used, .. }
            | Self::Contains { set: used, .. }
            | Self::Exists { index: used, .. }
            | Self::Count { index: used, .. }
            | Self::Probe { index: used, .. }
            | Self::Find { index: used, .. }
            | Self::Slot { groups: used, .. }
            | Self::Fetch { from: used, .. } => Some(used),
            Self::Range { log, .. } => log,
            _ => None,
        }
    }

    /// Whether the step can turn one row into many.
    pub fn expands(&self) -> bool {
        matches!(self, Self::Probe { .. } | Self::Range { .. })
    }
}

impl Pipeline {
    /// The most stages that a pipeline may have: one for its source and one for each expansion.
    pub const MAX_STAGES: usize = 5;
    /// The most emits that a pipeline may have. Each stages its rows in shared memory.
    pub const MAX_EMITS: usize = 8;

    /// A pipeline with no steps yet.
    pub fn new(source: Option<(VariableId, Version)>, origin: Origin) -> Self {
        Self { source, steps: Vec::new(), registers: Vec::new(), origin, operators: 1, limit: None }
    }

    /// Appends a step that writes a new register, and returns that register.
    pub fn compute(&mut self, domain: Domain, step: impl FnOnce(Register) -> Step) -> Register {
        let register = Register(self.registers.len());
        self.registers.push(domain);
        self.steps.push(step(register));
        register
    }

    /// How many of its steps expand.
    pub fn expansions(&self) -> usize {
        self.steps.iter().filter(|step| step.expands()).count()
    }

    /// The log and the set of each step that appends, in order.
    pub fn emits(&self) -> impl Iterator<Item = (VariableId, Option<VariableId>)> {
        self.steps.iter().filter_map(|step| match step {
            Step::Emit { log, set, .. } => Some((*log, *set)),
            Step::Improve { log, .. } => Some((*log, None)),
            _ => None,
        })
    }

    /// The table of groups of each step that folds into one.
    pub fn folds(&self) -> impl Iterator<Item = VariableId> {
        self.steps.iter().filter_map(|step| match step {
            Step::Fold { groups, .. } | Step::Improve { groups, .. } => Some(*groups),
            _ => None,
        })
    }

    /// The first register that a column of a variable is loaded into.
    pub(crate) fn loaded(&self, variable: VariableId, wanted: usize) -> Option<Register> {
        self.steps.iter().find_map(|step| match *step {
            Step::Load { to, from, column } if (from, column) == (variable, wanted) => Some(to),
            _ => None,
        })
    }

    /// What a register can hold.
    pub fn domain(&self, register: Register) -> Domain {
        self.registers[register.0]
    }
}
