//! The query plan: a control-flow graph of relational operators.
//!
//! A query is a left-deep tree, written as a list: a stream of rows starts at a scan, and each operator
//! takes that stream and at most one table. Anything bushier passes through a temporary table, and several
//! queries that insert into one table form a union. The plan speaks of values; how they are coded is left
//! to lowering.

use corsac_frontend::{PredicateId, RuleId};
use corsac_kernel_ir::{BinaryOp, BlockId, RelationId, Version};

use crate::Statistics;

/// A position in [`Plan::tables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct TableId(pub usize);

/// A position in [`Query::names`]. Variables are numbered as they are bound, so queries that do the same
/// thing are equal whatever the rules called them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Var(pub usize);

/// How to evaluate one stratum.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub(crate) tables: Vec<Table>,
    /// Control starts at the first.
    pub(crate) blocks: Vec<Block>,
}

/// A set of rows.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub name: String,
    pub arity: usize,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Role {
    /// Complete before the stratum starts.
    Input(RelationId, Statistics),
    /// A member of the stratum.
    Output(PredicateId),
    /// Written and read within one block.
    Temporary,
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub queries: Vec<Query>,
    pub exit: Exit,
}

#[derive(Clone, Debug)]
pub(crate) enum Exit {
    Jump(BlockId),
    /// Makes the rows that each output has gained its delta. Goes to `body` if there are any.
    NextRound {
        body: BlockId,
        done: BlockId,
    },
    Return,
}

#[derive(Clone, Debug)]
pub(crate) struct Query {
    /// `None` for the query that copies a predicate's input into its result.
    pub rule: Option<RuleId>,
    pub names: Vec<String>,
    /// It has no keys. `None` gives one row with no columns.
    pub scan: Option<Access>,
    /// The last is an insert.
    pub operators: Vec<Operator>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    /// Keeps the rows that pass a test.
    Select(Expr),
    /// Adds a column.
    Map(Var, Expr),
    /// Keeps these columns, and may drop the duplicates that this makes.
    Project(Vec<Var>),
    /// With no key, a product. On every column, a semijoin is an intersection and an antijoin a difference.
    Join(JoinKind, JoinMethod, Access),
    /// Adds a row to a table, and passes the stream on.
    Insert(TableId, Vec<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum JoinKind {
    Inner,
    Semi,
    Anti,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum JoinMethod {
    /// Looks each row up in an index, or in the table's set if the key is the whole tuple.
    Lookup,
    /// Walks the scan and the table together. Both are sorted on the key.
    Merge,
}

/// A use of a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub table: TableId,
    pub version: Version,
    /// One for each column.
    pub slots: Vec<Slot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    /// The column must equal this.
    Key(Term),
    /// The column's value gets this name.
    Bind(Var),
    Ignore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Var(Var),
    Constant(i64),
}

/// A value. A test is one whose value is 0 or 1. Every expression is total.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Expr {
    Term(Term),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    /// A string's position among all strings in order.
    Rank(Box<Expr>),
    /// Whether a table has a row with these keys. It binds nothing.
    Member(Access),
}

impl Table {
    pub fn statistics(&self) -> Option<&Statistics> {
        match &self.role {
            Role::Input(_, statistics) => Some(statistics),
            Role::Output(_) | Role::Temporary => None,
        }
    }
}

impl Plan {
    pub(crate) fn table(&self, id: TableId) -> &Table {
        &self.tables[id.0]
    }

    pub(crate) fn queries(&self) -> impl Iterator<Item = &Query> {
        self.blocks.iter().flat_map(|block| &block.queries)
    }

    /// Rewrites each query by itself.
    pub(crate) fn map_queries(mut self, rewrite: impl Fn(&mut Query, &[Table])) -> Self {
        self.blocks
            .iter_mut()
            .flat_map(|block| &mut block.queries)
            .for_each(|query| rewrite(query, &self.tables));
        self
    }
}

impl Query {
    /// Every use of a table for a lookup: by a join, or within an expression.
    pub fn lookups(&self) -> Vec<(JoinMethod, &Access)> {
        let mut lookups = Vec::new();
        for operator in &self.operators {
            match operator {
                Operator::Join(_, method, access) => lookups.push((*method, access)),
                Operator::Select(expr) | Operator::Map(_, expr) => expr.visit(&mut |part| {
                    if let Expr::Member(access) = part {
                        lookups.push((JoinMethod::Lookup, access));
                    }
                }),
                Operator::Project(_) | Operator::Insert(..) => {}
            }
        }
        lookups
    }

    pub fn targets(&self) -> impl Iterator<Item = TableId> {
        self.operators.iter().filter_map(|operator| match operator {
            Operator::Insert(table, _) => Some(*table),
            _ => None,
        })
    }
}

impl Operator {
    pub fn reads(&self) -> Vec<Var> {
        match self {
            Self::Select(expr) | Self::Map(_, expr) => expr.reads(),
            Self::Project(kept) => kept.clone(),
            Self::Join(_, _, access) => access.reads().collect(),
            Self::Insert(_, terms) => terms.iter().filter_map(|term| term.var()).collect(),
        }
    }

    pub fn binds(&self) -> Vec<Var> {
        match self {
            Self::Map(var, _) => vec![*var],
            Self::Join(_, _, access) => access.binds().map(|(_, var)| var).collect(),
            Self::Select(_) | Self::Project(_) | Self::Insert(..) => vec![],
        }
    }
}

impl Access {
    /// Each key, with its column.
    pub fn keys(&self) -> impl Iterator<Item = (usize, Term)> {
        self.slots.iter().enumerate().filter_map(|(column, slot)| match slot {
            Slot::Key(term) => Some((column, *term)),
            Slot::Bind(_) | Slot::Ignore => None,
        })
    }

    /// Each variable that it binds, with its column.
    pub fn binds(&self) -> impl Iterator<Item = (usize, Var)> {
        self.slots.iter().enumerate().filter_map(|(column, slot)| match slot {
            Slot::Bind(var) => Some((column, *var)),
            Slot::Key(_) | Slot::Ignore => None,
        })
    }

    pub fn reads(&self) -> impl Iterator<Item = Var> {
        self.keys().filter_map(|(_, term)| term.var())
    }

    pub fn is_whole_tuple(&self) -> bool {
        self.keys().count() == self.slots.len()
    }
}

impl Term {
    pub fn var(self) -> Option<Var> {
        match self {
            Self::Var(var) => Some(var),
            Self::Constant(_) => None,
        }
    }
}

impl Expr {
    pub const FALSE: Self = Self::constant(0);
    pub const TRUE: Self = Self::constant(1);

    pub const fn constant(value: i64) -> Self {
        Self::Term(Term::Constant(value))
    }

    pub fn binary(op: BinaryOp, left: Self, right: Self) -> Self {
        Self::Binary(op, left.into(), right.into())
    }

    /// Visits the expression and all its parts.
    pub fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::Binary(_, left, right) => [left, right].into_iter().for_each(|side| side.visit(visit)),
            Self::Not(inner) | Self::Rank(inner) => inner.visit(visit),
            Self::Term(_) | Self::Member(_) => {}
        }
    }

    pub fn reads(&self) -> Vec<Var> {
        let mut reads = Vec::new();
        self.visit(&mut |part| match part {
            Self::Term(term) => reads.extend(term.var()),
            Self::Member(access) => reads.extend(access.reads()),
            _ => {}
        });
        reads
    }
}
