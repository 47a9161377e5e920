//! Buffers that free themselves, and the ledger that keeps their sum within a limit.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{Error, Result, cpu, cuda};

/// A device that spills can be counted on to free this part of its memory.
const REACH_SHARE: u64 = 8;
/// Work in smaller pieces than suit this much memory is slower than overflowing.
const LEAST_REACH: u64 = 256 << 10;

/// What a new buffer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    /// Anything: the caller writes before it reads.
    Any,
    /// Zeros.
    Zero,
}

/// A shared handle to memory on one device. Its size is a multiple of 8 bytes, and never 0.
#[derive(Clone)]
pub struct Buffer(Arc<Allocation>);

struct Allocation {
    memory: Memory,
    charge: Charge,
}

pub(crate) enum Memory {
    Host(cpu::Memory),
    Cuda(cuda::Memory),
}

impl Buffer {
    /// The size in bytes.
    pub fn bytes(&self) -> u64 {
        self.0.charge.bytes
    }

    /// Whether it is in the host's memory, for a device that spills.
    pub(crate) fn is_far(&self) -> bool {
        self.0.charge.ledger.whole.is_some() && self.0.charge.ledger.memory.is_some()
    }

    pub(crate) fn memory(&self) -> &Memory {
        &self.0.memory
    }

    pub(crate) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

/// Counts the bytes allocated on one device.
#[derive(Debug)]
pub struct Ledger {
    /// What messages call the memory. It is `None` for one that spills, and so is only ever [`Error::Full`].
    memory: Option<&'static str>,
    /// The ledger of a device and its host together, which counts all that this one does.
    whole: Option<Arc<Ledger>>,
    /// The most that the limit can be.
    ceiling: u64,
    limit: AtomicU64,
    used: AtomicU64,
    peak: AtomicU64,
    /// How many allocations have been asked for, and the range of those numbers that is to be refused.
    asked: AtomicU64,
    refused: [AtomicU64; 2],
}

struct Charge {
    ledger: Arc<Ledger>,
    bytes: u64,
}

impl Ledger {
    pub(crate) fn new(memory: &'static str, ceiling: u64) -> Arc<Self> {
        Self::with(Some(memory), None, ceiling)
    }

    /// A ledger for a device with a `budget`, and one for its host, which are both parts of this one.
    pub(crate) fn divide(self: Arc<Self>, budget: u64, host: u64) -> [Arc<Self>; 2] {
        [Self::with(None, Some(self.clone()), budget), Self::with(Some("host"), Some(self), host)]
    }

    fn with(memory: Option<&'static str>, whole: Option<Arc<Self>>, ceiling: u64) -> Arc<Self> {
        let (used, peak, asked, refused) = Default::default();
        Arc::new(Self { memory, whole, ceiling, limit: ceiling.into(), used, peak, asked, refused })
    }

    /// The ledger that it is a part of, or else itself.
    pub fn whole(&self) -> &Self {
        self.whole.as_deref().unwrap_or(self)
    }

    /// Has some allocations fail, counted from 0 from now on, for tests of what follows. Returns the count so far.
    pub fn refuse(&self, allocations: Range<u64>) -> u64 {
        self.refused[0].store(allocations.start, Relaxed);
        self.refused[1].store(allocations.end, Relaxed);
        self.asked.swap(0, Relaxed)
    }

    fn is_refused(&self) -> bool {
        (self.refused[0].load(Relaxed)..self.refused[1].load(Relaxed))
            .contains(&self.asked.fetch_add(1, Relaxed))
    }

    /// Sets the limit, though never above what it was when the device was opened.
    pub fn restrict(&self, bytes: u64) {
        self.limit.store(bytes.min(self.ceiling), Relaxed);
    }

    /// Makes a buffer of at least `bytes` with `allocate`, which answers `None` if the device is full.
    pub(crate) fn allocate(
        self: &Arc<Self>,
        bytes: u64,
        allocate: impl FnOnce(usize) -> Result<Option<Memory>>,
    ) -> Result<Buffer> {
        let bytes = bytes.max(1).div_ceil(8).saturating_mul(8);
        if bytes > self.whole().available() || self.is_refused() {
            return Err(self.whole().shortage(bytes));
        }
        let memory = match usize::try_from(bytes) {
            Ok(size) if bytes <= self.available() => allocate(size)?,
            _ => None,
        };
        let memory = memory.ok_or_else(|| self.shortage(bytes))?;
        for ledger in [self].into_iter().chain(&self.whole) {
            ledger.peak.fetch_max(ledger.used.fetch_add(bytes, Relaxed) + bytes, Relaxed);
        }
        Ok(Buffer(Arc::new(Allocation { memory, charge: Charge { ledger: self.clone(), bytes } })))
    }

    fn shortage(&self, needed: u64) -> Error {
        let (used, limit) = (self.used(), self.limit());
        self.memory.map_or(Error::Full { needed }, |memory| Error::OutOfMemory {
            memory,
            needed,
            used,
            limit,
        })
    }

    /// The most bytes that may be allocated at once.
    pub fn limit(&self) -> u64 {
        self.limit.load(Relaxed).min(self.whole().limit.load(Relaxed))
    }

    /// The bytes allocated now.
    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    /// The bytes that may still be allocated.
    pub fn available(&self) -> u64 {
        let left = |ledger: &Self| ledger.limit.load(Relaxed).saturating_sub(ledger.used());
        left(self).min(left(self.whole()))
    }

    /// The bytes that are available, or that spilling or overflowing a little would make so.
    pub fn within_reach(&self) -> u64 {
        let spilled = if self.memory.is_none() { LEAST_REACH.max(self.limit() / REACH_SHARE) } else { 0 };
        self.available().max(spilled.min(self.whole().available()))
    }

    /// Whether the limit is so small that what does not fit should overflow, and not be cut into pieces.
    pub fn is_cramped(&self) -> bool {
        self.limit() < LEAST_REACH
    }

    /// The most bytes allocated at once since the last call.
    pub fn take_peak(&self) -> u64 {
        self.peak.swap(self.used(), Relaxed)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        for ledger in [&self.ledger].into_iter().chain(&self.ledger.whole) {
            ledger.used.fetch_sub(self.bytes, Relaxed);
        }
    }
}
