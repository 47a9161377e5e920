//! What keeps duplicates out of a log.
//!
//! A set holds nothing that its log does not, so it can be rebuilt at any size and in any kind between two
//! launches. It starts as a small table, and becomes a bit matrix once the relation has grown enough to
//! repay clearing one. A matrix never grows, so one whose extra rows do no harm can outlast its log.

use corsac_kernel_ir::Domain;

use crate::{Column, Device, Fill, Log, Result};

/// How a set is laid out. In each kind, zeros mean empty.
///
/// The tables probe linearly, from the slot named by the top bits of a hash. Doubling a table therefore
/// keeps its keys in order, and streams through memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetKind {
    /// One bit for each key: see [`Domain::last_key`].
    Bits,
    /// A table of keys plus one. The largest key, which that would turn into "empty", has a word of its
    /// own after the table.
    Keys,
    /// For tuples too wide for a key: a table of row numbers plus two, under 24 bits of their hash. A
    /// slot holds 1 in place of its row number while that row is being written.
    Rows,
}

/// The tuples of a log, arranged to answer whether one is there.
pub struct Set {
    kind: SetKind,
    words: Column,
    /// A table has `1 << bits` slots.
    bits: u32,
    allow_bits: bool,
}

/// How many low bits of a slot hold a row number, here and in a hash directory.
pub(crate) const ROW_BITS: u32 = 40;
/// A table grows fourfold while it has fewer than this many slots, and then twofold.
const QUICK_GROWTH_SLOTS: u64 = 1 << 25;

/// The rows that a table takes before probes grow long.
pub(crate) fn table_capacity(bits: u32) -> u64 {
    (5 << bits) / 8
}

/// The smallest table that takes `rows` has `1 << table_bits(rows)` slots.
pub(crate) fn table_bits(rows: u64) -> u32 {
    (2..ROW_BITS).find(|&bits| table_capacity(bits) >= rows).unwrap_or(ROW_BITS)
}

impl Set {
    /// An empty set for tuples over `domains`. Unless `allow_bits`, it stays a table at any size.
    pub fn new(device: &dyn Device, domains: &[Domain], allow_bits: bool) -> Result<Self> {
        Self::with_slots(device, domains, allow_bits, 2)
    }

    /// A table of `1 << bits` slots, or the bit matrix that is better than one.
    fn with_slots(device: &dyn Device, domains: &[Domain], allow_bits: bool, bits: u32) -> Result<Self> {
        let slots = 1u64 << bits;
        let affordable = (slots * device.profile().bits_per_table).min(device.ledger().available() / 2 / 8);
        let (kind, words) = match Domain::last_key(domains.iter().copied()).map(|last| last / 64 + 1) {
            Some(words) if allow_bits && words <= affordable.max(slots) => (SetKind::Bits, words),
            Some(_) => (SetKind::Keys, slots + 1),
            None => (SetKind::Rows, slots),
        };
        Ok(Self { kind, words: Column::words(device, words, Fill::Zero)?, bits, allow_bits })
    }

    /// A set of the rows that `log` holds now.
    pub fn of(device: &dyn Device, log: &Log, allow_bits: bool) -> Result<Self> {
        Self::with_room(device, log, allow_bits, 0)
    }

    /// The same, with room for so many more.
    pub fn with_room(device: &dyn Device, log: &Log, allow_bits: bool, rows: u64) -> Result<Self> {
        let set = Self::with_slots(device, log.domains(), allow_bits, table_bits(log.count() + rows))?;
        set.fill(device, log)?;
        Ok(set)
    }

    fn fill(&self, device: &dyn Device, log: &Log) -> Result<()> {
        log.visit(device, 0..log.count(), 0..log.domains().len(), |first, rows| {
            device.fill_set(self, &rows, first)
        })
    }

    /// Makes sure that the set of `log` can take at least `rows` more, and returns how many it can.
    /// After an error the set is of no further use.
    pub fn reserve(&mut self, device: &dyn Device, log: &Log, rows: u64) -> Result<u64> {
        if self.capacity() < log.count() + rows {
            self.grow(device, log, table_bits(log.count() + rows))?;
        }
        Ok(self.capacity() - log.count())
    }

    fn grow(&mut self, device: &dyn Device, log: &Log, least_bits: u32) -> Result<()> {
        // Once the log has released rows, only the table has them.
        let is_whole = log.held().start == 0;
        let (domains, allow_bits) = (log.domains(), self.allow_bits && is_whole);
        let step = if 1 << self.bits < QUICK_GROWTH_SLOTS && !device.profile().tiny { 2 } else { 1 };
        *self = match Self::with_slots(device, domains, allow_bits, least_bits.max(self.bits + step)) {
            Ok(grown) if grown.kind == SetKind::Keys => {
                device.rehash(self, &grown)?;
                *self = grown;
                return Ok(());
            }
            Err(error) if error.is_out_of_memory() && is_whole => {
                // The smallest that will do may fit once the old table has gone.
                *self = Self::new(device, domains, allow_bits)?;
                Self::with_slots(device, domains, allow_bits, least_bits)?
            }
            grown => grown?,
        };
        self.fill(device, log)
    }

    fn capacity(&self) -> u64 {
        if self.kind == SetKind::Bits { u64::MAX } else { table_capacity(self.bits) }
    }

    /// The device's own memory that it takes.
    pub fn bytes(&self) -> u64 {
        self.words.bytes()
    }

    /// How it is laid out now.
    pub fn kind(&self) -> SetKind {
        self.kind
    }

    pub(crate) fn words(&self) -> &Column {
        &self.words
    }

    pub(crate) fn bits(&self) -> u32 {
        self.bits
    }
}
