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
//!
//! Launches go out in **waves**, and the host hears of all of a wave's at once. They count their rows together, on the
//! device, so a launch can **follow** a sink: its source is what the launches before it have just written there. A
//! wave that **repeats** has only followers, and runs them again and again for as long as they find few rows.

use std::ops::Range;

use crate::{Column, Device, Error, Groups, Heap, Log, Profile, Result, Run, Set, UniqueIndex};

/// One piece for each lane of a warp.
pub(crate) const PIECES_PER_TASK: u64 = 32;
/// Several tasks for each worker let the quick ones make up for the slow.
pub(crate) const TASKS_PER_WORKER: u64 = 4;
/// Beyond this, counts of rows could overflow.
const MAX_BACKLOG_ROWS: u64 = 1 << 62;

/// The pipelines of a wave, on a device. Each is named by its position.
pub trait Executable {
    /// Waits for the pipelines, if the device is to compile them all before they run.
    fn wait(&self) -> Result<()> {
        Ok(())
    }

    /// Who would run `work`, or follow a sink: as many workers as can be used, but if possible with no more than
    /// `overshoot`.
    fn crew(&self, pipeline: usize, work: Option<&Work>, overshoot: u64) -> Result<Crew>;

    /// The crew of each launch in a wave that repeats, if the device can run one.
    fn repeating_crew(&self) -> Option<Crew> {
        None
    }

    /// Runs the launches: in order, or side by side where none follows another's sink. Each runs some or all of its rows, and at least one batch if it has any.
    fn launch(&self, wave: &Wave, launches: Vec<Launch>) -> Result<Outcome>;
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

impl Crew {
    /// The same crew with no more than so many workers.
    #[must_use]
    pub fn at_most(self, workers: u64) -> Self {
        let workers = self.workers.min(workers);
        Self { workers, overshoot: self.overshoot / self.workers * workers }
    }
}

/// What the launches of a wave share.
pub struct Wave<'a> {
    /// One for each log that is written.
    pub sinks: &'a [Sink<'a>],
    /// One for each table of groups that is written.
    pub tables: &'a [Table<'a>],
    /// The bytes of the codes.
    pub heap: &'a Heap,
    /// Whether it repeats. Then it has a launch for each pipeline, with the [`Executable::repeating_crew`].
    pub repeats: bool,
}

/// One pipeline's part in a wave.
pub struct Launch<'a> {
    /// Which.
    pub pipeline: usize,
    /// One for each of its steps.
    pub bindings: Vec<Binding<'a>>,
    /// What [`Executable::crew`] answered.
    pub crew: Crew,
    /// What it runs on.
    pub rows: Feed,
}

/// The rows of a launch.
pub enum Feed {
    /// These.
    Work(Work),
    /// The last chunk of a sink, from its row `first` to wherever it ends when the launch starts.
    #[expect(missing_docs, reason = "the variant describes its fields")]
    Follow { sink: usize, first: u64 },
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
    /// For a probe, a count or a test of existence: the key columns, and the runs to look in.
    Index(&'a [Column], &'a [Run]),
    /// For an emit: a position in [`Wave::sinks`].
    Sink(usize),
    /// For a find.
    Unique(&'a UniqueIndex),
    /// For the search for a slot.
    Slots(&'a Groups),
    /// For a fold: a position in [`Wave::tables`].
    Table(usize),
    /// For an improvement: the positions of its table and of its sink.
    Improve(usize, usize),
}

/// Where rows go.
pub struct Sink<'a> {
    /// The log, whose last chunk has room for `limit` rows and the overshoot of each emit of the wave.
    pub log: &'a Log,
    /// Its set, with as much room. So no tuple can reach only one of them.
    pub set: Option<&'a Set>,
    /// Workers suspend once they see that the wave has written more rows than this.
    pub limit: u64,
}

/// Where rows are folded.
pub struct Table<'a> {
    /// If it is hashed, it has room for `limit` more groups and the overshoot of each fold of the wave.
    pub groups: &'a Groups,
    /// Workers suspend once they see that the wave has taken more slots than this.
    pub limit: u64,
}

/// What a wave did.
pub struct Outcome {
    /// How many rows each sink received.
    pub emitted: Vec<u64>,
    /// How many slots of each table were taken, if it is hashed.
    pub groups: Vec<u64>,
    /// How many times it ran again, if it repeats.
    pub repeats: u64,
    /// One for each launch.
    pub launches: Vec<Landing>,
}

/// What a launch did.
pub struct Landing {
    /// Whether a row failed a requirement. The outcome is then of no use.
    pub unmet: bool,
    /// Whether a row was dropped because the heap was full. The outcome, `unmet` included, is then of no use.
    pub heap_full: bool,
    /// How many rows it tallied.
    pub tally: u64,
    /// If it followed a sink, the row of the chunk before which all have been run or are `unfinished`.
    pub followed_to: u64,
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
        Self::in_pieces(piece_shift(profile, rows.end - rows.start), rows)
    }

    pub(crate) fn in_pieces(shift: u32, rows: Range<u64>) -> Self {
        let count = rows.end - rows.start;
        Self { stage: 0, ranges: Ranges::Source(rows), shift, pieces: 0..count.div_ceil(1 << shift) }
    }

    /// About how many rows there are.
    pub fn rows(&self) -> u64 {
        (self.pieces.end - self.pieces.start) << self.shift
    }

    /// The same, more closely: it is exact for a source, and for a backlog that is yet to be started.
    pub fn rows_left(&self) -> u64 {
        let all = match &self.ranges {
            Ranges::Source(rows) => rows.end - rows.start,
            Ranges::Backlog(backlog) => backlog.rows,
        };
        all.saturating_sub(self.pieces.start << self.shift)
    }

    /// Those of them that are rows of the source.
    pub fn source_rows(&self) -> u64 {
        if let Ranges::Source(_) = self.ranges { self.rows_left() } else { 0 }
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
