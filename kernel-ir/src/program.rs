//! Blocks, kernels and the variables that they read and write.

use crate::{Domain, Pipeline, Step};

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

/// The three parts of a relation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VariableKind {
    /// The rows, in order of arrival.
    Log(Log),
    /// Says whether the given log holds a tuple.
    Set(VariableId),
    /// Finds the rows of a log by some of their columns.
    Index(Index),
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
}

/// How long a log lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// It is in the store already, and is only read.
    Input(RelationId),
    /// The program makes it, and leaves it in the store.
    Output(RelationId),
    /// It lives within one block, and is empty each time that block starts.
    Scratch,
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
    /// Brings a set or an index up to date with the full version of its log.
    Build(VariableId),
    /// Walks two sorted logs together. Each row of `left` gives one row of `matches`: the start and the end
    /// of the rows of `right` that agree with it on the leading `key` columns.
    #[expect(missing_docs, reason = "the variant describes its fields")]
    MergeMatch { left: VariableId, right: VariableId, key: usize, matches: VariableId },
    /// Streams rows from one log into others.
    Pipeline(Pipeline),
}

/// The end of a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    /// Goes to a block.
    Jump(BlockId),
    /// Goes to `then` if any of `logs` has a delta, and else to `otherwise`.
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
            VariableKind::Set(log) | VariableKind::Index(Index { log, .. }) => self.log_of(*log),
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
            VariableKind::Log(_) | VariableKind::Set(_) => None,
        }
    }

    /// Whether a variable lives within one block.
    pub fn is_scratch(&self, variable: VariableId) -> bool {
        self.log_of(variable).1.home == Home::Scratch
    }

    /// Every pipeline, block by block.
    pub fn pipelines(&self) -> impl Iterator<Item = &Pipeline> {
        self.blocks.iter().flat_map(|block| &block.kernels).filter_map(|kernel| match kernel {
            Kernel::Pipeline(pipeline) => Some(pipeline),
            _ => None,
        })
    }

    /// The variables that a kernel reads. Using a set or an index reads its log too, since either may
    /// point into it.
    pub fn reads(&self, kernel: &Kernel) -> Vec<VariableId> {
        match kernel {
            Kernel::Allocate(_) | Kernel::Free(_) | Kernel::Advance(_) => vec![],
            Kernel::Build(variable) => vec![self.log_of(*variable).0],
            Kernel::MergeMatch { left, right, .. } => vec![*left, *right],
            Kernel::Pipeline(pipeline) => {
                let used = pipeline.steps.iter().filter_map(|step| match step {
                    Step::Load { from: used, .. }
                    | Step::Contains { set: used, .. }
                    | Step::Exists { index: used, .. }
                    | Step::Probe { index: used, .. }
                    | Step::Range { log: used, .. } => Some(*used),
                    _ => None,
                });
                let source = pipeline.source.map(|(log, _)| log);
                distinct(used.flat_map(|used| [used, self.log_of(used).0]).chain(source))
            }
        }
    }

    /// The variables that a kernel changes.
    pub fn writes(&self, kernel: &Kernel) -> Vec<VariableId> {
        match kernel {
            Kernel::Allocate(variable)
            | Kernel::Free(variable)
            | Kernel::Advance(variable)
            | Kernel::Build(variable)
            | Kernel::MergeMatch { matches: variable, .. } => vec![*variable],
            Kernel::Pipeline(pipeline) => {
                distinct(pipeline.emits().flat_map(|(log, set)| set.into_iter().chain([log])))
            }
        }
    }

    /// The variables that a kernel reads or changes.
    pub fn mentions(&self, kernel: &Kernel) -> Vec<VariableId> {
        distinct(self.reads(kernel).into_iter().chain(self.writes(kernel)))
    }
}

fn distinct(variables: impl Iterator<Item = VariableId>) -> Vec<VariableId> {
    let mut variables = Vec::from_iter(variables);
    variables.sort_unstable();
    variables.dedup();
    variables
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
