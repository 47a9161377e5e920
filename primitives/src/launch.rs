//! How a pipeline is run: in bounded launches, each of which hands back the work that it did not do.
//!
//! Work is a list of ranges of rows for one stage of a pipeline. It is cut into pieces of equal length, and
//! a worker (a warp or a thread) takes [`PIECES_PER_TASK`] of them at a time. It runs the stage on a batch
//! of rows, and then, depth first, the next stage on their matches.
//!
//! A worker **suspends** when a sink passes its limit, when it has run for too long, or when it is still
//! busy well after the others ran out of tasks. At each stage it then writes the matches that it has yet
//! to visit, with the registers that they need, to that stage's backlog. Each backlog is new work, cut
//! into pieces by output row. So one mechanism grows the sinks, bounds the time between checks of a
//! deadline, and spreads a key with a million matches over the device; and no row is ever run twice.

use std::ops::Range;

use crate::{Column, Device, Error, Groups, Heap, Log, Profile, Result, Run, Set, UniqueIndex};

/// One piece for each lane of a warp.
pub(crate) const PIECES_PER_TASK: u64 = 32;
/// Several tasks for each worker let the quick ones make up for the slow.
const TASKS_PER_WORKER: u64 = 4;
/// Beyond this, counts of rows could overflow.
const MAX_BACKLOG_ROWS: u64 = 1 << 62;

/// A pipeline on a device.
pub trait Executable {
    /// Whether [`Self::wait`] is known to return at once.
    fn is_ready(&self) -> bool;

    /// Waits until it can be launched.
    fn wait(&self) -> Result<()>;

    /// Who would run `work`: as many workers as it can use, but if possible with no more than `overshoot`.
    fn crew(&self, work: &Work, overshoot: u64) -> Result<Crew>;

    /// Runs some or all of `work`, and at least one batch.
    fn launch(&self, launch: &Launch, work: Work) -> Result<Outcome>;
}

/// The workers of one launch.
#[derive(Clone, Copy, Debug)]
pub struct Crew {
    /// How many there are.
    pub workers: u64,
    /// The most rows that one emit can write past a sink's limit before they have all stopped, and the most
    /// slots that a fold can take past the limit of a hashed table.
    pub overshoot: u64,
}

/// The data that one launch works on.
pub struct Launch<'a> {
    /// One for each step of the pipeline.
    pub bindings: &'a [Binding<'a>],
    /// One for each log that is written.
    pub sinks: &'a [Sink<'a>],
    /// The bytes of the codes.
    pub heap: &'a Heap,
    /// What [`Executable::crew`] answered.
    pub crew: Crew,
}

/// The data of one step.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    /// For a step that only uses registers.
    None,
    /// For a load, a fetch or a translation.
    Column(&'a Column),
    /// For a test of membership.
    Set(&'a Set, &'a Log),
    /// For a probe or a test of existence: the key columns, and the runs to look in.
    Index(&'a [Column], &'a [Run]),
    /// For an emit: a position in [`Launch::sinks`].
    Sink(usize),
    /// For a find.
    Unique(&'a UniqueIndex),
    /// For a fold: the table, and its limit. Workers suspend once they see that this launch has taken more
    /// slots of a hashed table than that. It has room for the limit and the overshoot.
    Groups(&'a Groups, u64),
}

/// Where rows go.
pub struct Sink<'a> {
    /// The log, whose last chunk has room for `limit` rows and the overshoot of each emit.
    pub log: &'a Log,
    /// Its set, with as much room. So no tuple can reach only one of them.
    pub set: Option<&'a Set>,
    /// Workers suspend once they see that more rows than this were written.
    pub limit: u64,
}

/// What a launch did.
pub struct Outcome {
    /// How many rows each sink received.
    pub emitted: Vec<u64>,
    /// How many slots of a hashed table of groups were taken.
    pub groups: u64,
    /// Whether a row failed a requirement. The rest of the outcome is then of no use.
    pub unmet: bool,
    /// Whether a row was dropped because the heap was full. The rest, `unmet` included, is then of no use.
    pub heap_full: bool,
    /// What is left, with the latest stage last.
    pub unfinished: Vec<Work>,
}

/// Rows that one stage has yet to run on.
pub struct Work {
    pub(crate) stage: usize,
    pub(crate) ranges: Ranges,
    /// A piece has `1 << shift` rows, or fewer at the end of a range.
    pub(crate) shift: u32,
    pub(crate) pieces: Range<u64>,
}

pub(crate) enum Ranges {
    /// Rows of the source.
    Source(Range<u64>),
    /// The first piece of entry `e` is number `(offsets[e] >> shift) + e`. That leaves each entry enough
    /// pieces, and at most one empty one, with no second scan.
    Backlog(Backlog),
}

/// Ranges of matches that workers left behind.
pub(crate) struct Backlog {
    pub words: Column,
    /// Where in `words` there is each entry's number of rows, and one word more. They are scanned in place.
    pub offsets: u64,
    /// Where in `words` there is, entry by entry, the first row and then the carried registers.
    pub frames: u64,
    pub entries: u64,
    /// The number of rows of all entries.
    pub rows: u64,
}

impl Work {
    /// Rows of the source, for the first stage.
    pub fn source(profile: &Profile, rows: Range<u64>) -> Self {
        let count = rows.end - rows.start;
        let shift = piece_shift(profile, count);
        Self { stage: 0, ranges: Ranges::Source(rows), shift, pieces: 0..count.div_ceil(1 << shift) }
    }

    /// About how many rows there are.
    pub fn rows(&self) -> u64 {
        (self.pieces.end - self.pieces.start) << self.shift
    }

    pub(crate) fn tasks(&self) -> u64 {
        (self.pieces.end - self.pieces.start).div_ceil(PIECES_PER_TASK)
    }

    /// What is left once `taken` tasks were handed out, and each stage got its entry of `backlogs`.
    pub(crate) fn leftovers(
        mut self,
        device: &dyn Device,
        taken: u64,
        backlogs: impl IntoIterator<Item = (usize, Backlog)>,
    ) -> Result<Vec<Self>> {
        self.pieces.start += taken * PIECES_PER_TASK;
        let mut left = Vec::from_iter((!self.pieces.is_empty()).then_some(self));
        for (stage, backlog) in backlogs {
            if backlog.rows > MAX_BACKLOG_ROWS {
                return Err(Error::Unavailable("a rule has more matches than any device could visit".into()));
            }
            device.scan(&backlog.words, backlog.offsets..backlog.offsets + backlog.entries)?;
            let shift = piece_shift(device.profile(), backlog.rows);
            let pieces = 0..(backlog.rows >> shift) + backlog.entries;
            left.push(Self { stage, ranges: Ranges::Backlog(backlog), shift, pieces });
        }
        Ok(left)
    }
}

fn piece_shift(profile: &Profile, rows: u64) -> u32 {
    let even_share = rows / (profile.workers * TASKS_PER_WORKER);
    (even_share.clamp(*profile.task_rows.start(), *profile.task_rows.end()) / PIECES_PER_TASK).ilog2()
}
