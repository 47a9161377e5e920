//! The memory through which the launches of a wave report to the host, which every wave on a stream uses in turn.

use std::cell::RefCell;
use std::sync::Arc;

use corsac_kernel_ir::Pipeline;

use super::Cuda;
use super::stream::{Memory, Pinned, Stream};
use crate::{Column, Error, Fill, Result};

/// As `Counter` in `pipeline.cuh`.
pub(super) const TASKS: usize = 0;
pub(super) const UNMET: usize = 2;
pub(super) const HEAP_FULL: usize = 3;
pub(super) const TALLY: usize = 4;
pub(super) const CYCLES: usize = 5;
pub(super) const ENTRIES: usize = 6;
pub(super) const ROWS: usize = ENTRIES + Pipeline::MAX_STAGES;
pub(super) const END_ROW: usize = ROWS + Pipeline::MAX_STAGES;
pub(super) const SHIFT: usize = END_ROW + 1;
pub(super) const REPEATS: usize = SHIFT + 1;
pub(super) const COUNTERS: usize = REPEATS + 1;
const COUNTER_BYTES: usize = 128;

/// Enough counters for most waves.
const FIRST_COUNTERS: usize = 512;

pub(super) struct Control {
    /// The counters, and the host's copy.
    memory: RefCell<(Memory, Pinned)>,
    /// Most waves leave no backlog, and so can pass the room for one on to the next.
    spare: RefCell<Option<Column>>,
}

impl Control {
    pub fn new(stream: &Arc<Stream>) -> Result<Self> {
        Ok(Self { memory: Self::allocate(stream, FIRST_COUNTERS)?.into(), spare: RefCell::default() })
    }

    fn allocate(stream: &Arc<Stream>, counters: usize) -> Result<(Memory, Pinned)> {
        let lines = stream.allocate(counters * COUNTER_BYTES, Fill::Zero)?;
        let lines = lines.ok_or_else(|| Error::Unavailable("no usable GPU: its memory is full".into()))?;
        Ok((lines, Pinned::new(stream, counters)?))
    }

    /// Makes sure that there are this many counters.
    pub fn reserve(&self, stream: &Arc<Stream>, counters: usize) -> Result<()> {
        if self.memory.borrow().1.words() < counters {
            self.memory.replace(Self::allocate(stream, 2 * counters)?);
        }
        Ok(())
    }

    pub fn address(&self, counter: usize) -> u64 {
        self.memory.borrow().0.address + (counter * COUNTER_BYTES) as u64
    }

    /// The struct `Counters`, for those from `first` on.
    pub fn counters(&self, first: usize) -> [u64; 2] {
        [self.address(first), self.memory.borrow().1.address() + 8 * first as u64]
    }

    /// Waits for the stream, and gives what was reported of the first `counters`.
    pub fn download(&self, counters: usize) -> Result<Vec<u64>> {
        self.memory.borrow().1.download(counters)
    }

    pub fn backlog_room(&self, cuda: &Cuda, words: u64) -> Result<Column> {
        let spare =
            self.spare.take().filter(|spare| spare.capacity() >= words && !spare.buffer().is_shared());
        let room = spare.map_or_else(|| Column::words(cuda, words, Fill::Any), Ok)?;
        self.spare.replace(Some(room.clone()));
        Ok(room)
    }
}
