//! Blocks, kernels and the variables that they read and write.

use corsac_values::Procedure;

use crate::{Domain, Exchange, Fold, Pipeline, Step};

/// A position in [`Program::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(pub usize);

/// A position in [`Program::blocks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub usize);

/// A log in the store, which outlives programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RelationId(pub usize);

/// The kernels that evaluate one stratum.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// Everything that the kernels keep in device memory.
    pub variables: Vec<Variable>,
    /// Control starts at the first, and never comes back to it.
    pub blocks: Vec<Block>,
}

/// A data structure whose memory the runtime manages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// What the printer calls it.
    pub name: String,
    /// What it is.
    pub kind: VariableKind,
}

/// The three parts of a relation, and the table in which an aggregate is formed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VariableKind {
    /// The rows, in order of arrival.
    Log(Log),
    /// Says whether the given log holds a tuple.
    Set(VariableId),
    /// Finds the rows of a log by some of their columns.
    Index(Index),
    /// Combines values by key, until it is closed.
    Groups(Groups),
}

/// A table of slots, each with a mark and one word for each fold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Groups {
    /// The log whose rows the slots become. Its first column is the mark, which is 0 in an empty slot.
    pub log: VariableId,
    /// How each of the other columns combines.
    pub folds: Vec<Fold>,
    /// How a key finds its slot. Keys run from 0 to below `i64::MAX`.
    pub slots: Slots,
}

/// How a key finds its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slots {
    /// There are this many, and the key is the slot's position. The mark is 1, in [`Domain::BOOLEAN`].
    Dense(u64),
    /// A hash table, which starts with room for this many groups, or fewer, and grows. The mark is the key
    /// plus one, in [`Domain::ROWS`].
    Hashed(u64),
}

/// A list of rows that only grows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Log {
    /// What each column can hold.
    pub columns: Vec<Domain>,
    /// Where it comes from and where it goes.
    pub home: Home,
    /// Whether it lies in one piece, in ascending order.
    pub sorted: bool,
    /// Whether fusion must keep it, because its set is what it is there for.
    pub pinned: bool,
}

/// How long a log lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// It is in the store already, and is only read.
    Input(RelationId),
    /// The program makes it, and leaves it in the store.
    Output(RelationId),
    /// It holds work towards a relation, which a later program of the same run takes over.
    Working(RelationId),
    /// It lasts through a loop, but only to keep out rows that an earlier round has passed on. A later program
    /// starts with it empty.
    Cache,
    /// It lives within one block, and is empty each time that block starts.
    Scratch,
    /// It is scratch, for the rows that a round sends to their owners. An owner needs a row only once, so its set may go on
    /// keeping out those of earlier rounds. Unlike a cache, it does not keep the rows themselves.
    Outgoing,
}

/// A copy of some columns of a log, grouped by key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Index {
    /// The log that it copies.
    pub log: VariableId,
    /// The columns that a probe supplies, in ascending order.
    pub key: Vec<usize>,
    /// The other columns that it can return, in ascending order.
    pub payload: Vec<usize>,
    /// Whether it follows a log through the rounds of a loop, and so may have several runs.
    pub growing: bool,
    /// Whether no two rows have the same key. Such an index is never growing, and serves [`Step::Find`] and
    /// nothing else. Its key may have no columns.
    pub unique: bool,
    /// Whether lookups are so few that they search the log itself, which is sorted on the key.
    pub searched: bool,
}

/// An order for all the rows of a log, none of which occurs twice: by each column, from left to right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sort {
    /// The log to read.
    pub from: VariableId,
    /// The log that becomes one chunk of those rows, in order. It has the same columns.
    pub to: VariableId,
    /// The columns that hold codes, with no dictionary, and are compared by their bytes. Their distinct values
    /// are ranked on the host.
    pub by_bytes: Vec<usize>,
    /// Rows after this many may be left out.
    pub limit: Option<u64>,
}

/// A slice of a log, as marked by [`Kernel::Advance`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    /// The rows before the delta.
    Old,
    /// The rows that the previous round added.
    Delta,
    /// Old and delta together. In a log that is never advanced, every row.
    Full,
    /// The rows that this round has added so far.
    New,
}

/// Kernels that run in order, and what happens next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// The work.
    pub kernels: Vec<Kernel>,
    /// The way out.
    pub terminator: Terminator,
}

/// One piece of work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kernel {
    /// Makes a variable, empty.
    Allocate(VariableId),
    /// Returns a variable's memory to the pool.
    Free(VariableId),
    /// Starts a round: the delta of a log becomes old, and the rows added since become the delta.
    Advance(VariableId),
    /// Frees old rows of a log, which nothing will read again.
    Forget(VariableId),
    /// Brings a set or an index up to date with the full version of its log.
    Build(VariableId),
    /// Walks two sorted logs together. Each row of `left` gives one row of `matches`: the start and the end
    /// of the rows of `right` that agree with it on the leading `key` columns.
    #[expect(missing_docs, reason = "the variant describes its fields")]
    MergeMatch { left: VariableId, right: VariableId, key: usize, matches: VariableId },
    /// Makes the slots of a table of groups the rows of its log, in one chunk. Empty slots are rows too.
    Close(VariableId),
    /// Sorts a log into another.
    Sort(Sort),
    /// Calls a procedure on the host for each row of `inputs`. Each row that it gives is appended to `outputs`,
    /// after a copy of that input. No column has a dictionary, and each new one has [`Domain::of`] its type.
    #[expect(missing_docs, reason = "the variant describes its fields")]
    Host { procedure: Procedure, inputs: VariableId, outputs: VariableId },
    /// Goes through the rows of `from` on the host, in order. Each is appended to `to` unless it agrees with an earlier one
    /// that was, on all the columns of one of the `domains`.
    #[expect(missing_docs, reason = "the variant describes its fields")]
    Choose { from: VariableId, to: VariableId, domains: Vec<Vec<usize>> },
    /// Stops the program if two rows of a log agree on its leading `keys` columns. Unless this check is the
    /// `last`, it is skipped until the log has doubled since the one before.
    #[expect(missing_docs, reason = "the variant describes its fields")]
    CheckKeys { log: VariableId, keys: usize, last: bool },
    /// Moves rows between workers.
    Exchange(Exchange),
    /// Streams rows from one log into others.
    Pipeline(Pipeline),
    /// Pipelines that are launched one after another, with one read-back for them all.
    Wave(Wave),
    /// Tries to take the loop that follows to its fixpoint, part by part. If it does, no rows are left for a delta.
    /// If the parts are too few or too large, it changes nothing.
    Local(Local),
}

/// Pipelines none of which needs another to have ended, except that one may scan the rows of a log that earlier
/// ones write: its new rows, or all of a channel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wave {
    /// At least one.
    pub pipelines: Vec<Pipeline>,
    /// The scratch logs that it writes, and of which one of its pipelines is the only reader. A row is freed once read.
    pub channels: Vec<VariableId>,
    /// Whether it is all that a round does, and writes every log that it scans. A device may then run further
    /// rounds by itself.
    pub repeats: bool,
}

/// A loop in which some columns never change, so that each value of them has a fixpoint of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Local {
    /// Every log of the loop.
    pub members: Vec<Member>,
    /// The loop's body. Each scans a member, emits into members, and otherwise reads only what never changes.
    pub pipelines: Vec<Pipeline>,
}

/// A log of a [`Local`] loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// The log.
    pub log: VariableId,
    /// The columns that name a row's part. Every member has as many, with the same codings.
    pub part: Vec<usize>,
    /// The others, in ascending order.
    pub rest: Vec<usize>,
}

impl Local {
    /// With more members than this, a kernel has too much to keep in registers.
    pub const MAX_MEMBERS: usize = 8;

    /// The position of a log among the members.
    pub fn position(&self, log: VariableId) -> Option<usize> {
        self.members.iter().position(|member| member.log == log)
    }
}

impl Kernel {
    /// The pipelines that it launches over the whole device.
    pub fn pipelines(&self) -> &[Pipeline] {
        match self {
            Self::Pipeline(pipeline) => std::slice::from_ref(pipeline),
            Self::Wave(wave) => &wave.pipelines,
            _ => &[],
        }
    }

    /// See [`Wave::channels`].
    pub fn channels(&self) -> &[VariableId] {
        if let Self::Wave(wave) = self { &wave.channels } else { &[] }
    }
}

/// The end of a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    /// Goes to a block.
    Jump(BlockId),
    /// Goes to `then` if any of `logs` has a delta, or may yet be sent one by another worker, and else to `otherwise`.
    #[expect(missing_docs, reason = "the variant describes its fields")]
    IfDelta { logs: Vec<VariableId>, then: BlockId, otherwise: BlockId },
    /// Ends the program.
    Return,
}

impl Program {
    /// Adds a variable.
    pub fn declare(&mut self, name: String, kind: VariableKind) -> VariableId {
        self.variables.push(Variable { name, kind });
        VariableId(self.variables.len() - 1)
    }

    /// The log that a variable is, or that it belongs to.
    pub fn log_of(&self, variable: VariableId) -> (VariableId, &Log) {
        match &self[variable].kind {
            VariableKind::Log(log) => (variable, log),
            VariableKind::Set(log)
            | VariableKind::Index(Index { log, .. })
            | VariableKind::Groups(Groups { log, .. }) => self.log_of(*log),
        }
    }

    /// The columns of the log that a variable is, or that it belongs to.
    pub fn columns(&self, variable: VariableId) -> &[Domain] {
        &self.log_of(variable).1.columns
    }

    /// The description of an index, if the variable is one.
    pub fn as_index(&self, variable: VariableId) -> Option<&Index> {
        match &self[variable].kind {
            VariableKind::Index(index) => Some(index),
            _ => None,
        }
    }

    /// The description of a table of groups, if the variable is one.
    pub fn as_groups(&self, variable: VariableId) -> Option<&Groups> {
        match &self[variable].kind {
            VariableKind::Groups(groups) => Some(groups),
            _ => None,
        }
    }

    /// The table that a step folds into, if it is a fold.
    pub fn folded(&self, step: &Step) -> Option<&Groups> {
        let Step::Fold { groups, .. } = step else { return None };
        self.as_groups(*groups)
    }

    /// Whether a variable holds a relation that the program makes, or work towards one.
    pub(crate) fn is_result(&self, variable: VariableId) -> bool {
        matches!(self.log_of(variable).1.home, Home::Output(_) | Home::Working(_))
    }

    /// Whether a variable lives within one block.
    pub fn is_scratch(&self, variable: VariableId) -> bool {
        matches!(self.log_of(variable).1.home, Home::Scratch | Home::Outgoing)
    }

    /// Every pipeline, block by block.
    pub fn pipelines(&self) -> impl Iterator<Item = &Pipeline> {
        self.blocks.iter().flat_map(|block| &block.kernels).flat_map(Kernel::pipelines)
    }

    /// Whether a block trades rows with other workers.
    pub fn has_traffic(&self, block: BlockId) -> bool {
        self.blocks[block.0]
            .kernels
            .iter()
            .any(|kernel| matches!(kernel, Kernel::Exchange(it) if it.has_traffic()))
    }

    /// The logs whose deltas keep the loop going, and the loop's body.
    pub fn main_loop(&self) -> Option<(&[VariableId], BlockId)> {
        self.blocks.iter().find_map(|block| match &block.terminator {
            Terminator::IfDelta { logs, then, .. } => Some((logs.as_slice(), *then)),
            _ => None,
        })
    }
}

impl Terminator {
    /// The blocks that can come next.
    pub fn successors(&self) -> Vec<BlockId> {
        match self {
            Self::Jump(next) => vec![*next],
            Self::IfDelta { then, otherwise, .. } => vec![*then, *otherwise],
            Self::Return => vec![],
        }
    }
}

impl std::ops::Index<VariableId> for Program {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.0]
    }
}
