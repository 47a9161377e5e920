//! Host memory that many threads may read and write at once.
//!
//! Kernels see a buffer as a slice of atomics, whose relaxed loads and stores are plain moves. Only copies, and
//! reads that are to be vectorised, go around that.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use memmap2::{MmapOptions, MmapRaw};

use crate::Buffer;

/// From this size on, memory comes straight from the system, which zeroes a page when it is first touched.
const MAPPED_BYTES: usize = 1 << 21;
/// A larger map is not kept. It may be a bit matrix, most of whose pages are never touched.
const MAX_KEPT_BYTES: usize = 1 << 27;
/// The maps that are kept take at most this much, and at most this part of the memory that is left.
const MAX_POOL_BYTES: usize = 1 << 29;
const POOL_SHARE: u64 = 4;

pub(crate) enum Memory {
    Heap(Box<[AtomicU64]>),
    /// The map is there until it is dropped.
    Mapped(Option<MmapRaw>, Arc<Pool>),
}

/// Maps that were freed, oldest first. Using one again costs no page faults.
#[derive(Default)]
pub(crate) struct Pool(Mutex<Vec<MmapRaw>>);

impl Pool {
    fn maps(&self) -> MutexGuard<'_, Vec<MmapRaw>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Memory of `bytes`, a multiple of 8, and whether it is known to be zeros. The ledger has `spare` bytes left.
    pub(super) fn take(self: &Arc<Self>, bytes: usize, spare: u64) -> Option<(Memory, bool)> {
        if bytes < MAPPED_BYTES {
            return Some((Memory::Heap((0..bytes / 8).map(|_| AtomicU64::new(0)).collect()), true));
        }
        let mut maps = self.maps();
        let fits = (0..maps.len()).filter(|&at| (bytes..=bytes + bytes / 2).contains(&maps[at].len()));
        if let Some(best) = fits.min_by_key(|&at| maps[at].len()) {
            return Some((Memory::Mapped(Some(maps.remove(best)), self.clone()), false));
        }
        trim(&mut maps, (spare.saturating_sub(bytes as u64) / POOL_SHARE) as usize);
        let map = MmapRaw::from(MmapOptions::new().len(bytes).map_anon().ok()?);
        // Sets are probed at random, and miss the TLB on small pages. It is only advice, so it may fail.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Some((Memory::Mapped(Some(map), self.clone()), true))
    }
}

fn trim(maps: &mut Vec<MmapRaw>, bytes: usize) {
    while maps.iter().map(MmapRaw::len).sum::<usize>() > bytes {
        maps.remove(0);
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Self::Mapped(map, pool) = self {
            let mut maps = pool.maps();
            maps.extend(map.take().filter(|map| map.len() <= MAX_KEPT_BYTES));
            trim(&mut maps, MAX_POOL_BYTES);
        }
    }
}

/// The atomic integers, for which any bits are a value.
pub(super) trait Cell: Sync {
    /// The integer with the same size.
    type Plain: Copy + Into<u64>;
}
impl Cell for AtomicU8 {
    type Plain = u8;
}
impl Cell for AtomicU16 {
    type Plain = u16;
}
impl Cell for AtomicU32 {
    type Plain = u32;
}
impl Cell for AtomicU64 {
    type Plain = u64;
}

/// A buffer as a slice of one kind of atomic.
pub(super) fn cells<T: Cell>(buffer: &Buffer) -> &[T] {
    let start = match buffer.memory() {
        crate::memory::Memory::Host(Memory::Heap(words)) => words.as_ptr().cast(),
        crate::memory::Memory::Host(Memory::Mapped(Some(map), _)) => map.as_mut_ptr().cast_const().cast(),
        _ => unreachable!("the CPU was given a buffer of the GPU"),
    };
    // SAFETY: the memory is at least `buffer.bytes()` long, aligned to 8 and initialised, and lives as long as
    // `buffer`. It may be written through a shared reference, since it is atomics or a raw map.
    unsafe { std::slice::from_raw_parts(start, buffer.bytes() as usize / size_of::<T>()) }
}

/// Where a buffer's bytes start. They may be written through the pointer.
pub(crate) fn start(buffer: &Buffer) -> *mut u8 {
    cells::<AtomicU8>(buffer).as_ptr().cast_mut().cast()
}

/// Cells as plain integers, which the compiler may read many at a time.
///
/// # Safety
/// Nothing may write to the cells while the result is in use.
#[inline(always)]
pub(super) unsafe fn settled<T: Cell>(cells: &[T]) -> &[T::Plain] {
    // SAFETY: the two types have one size, the atomic is at least as aligned, and the caller rules out writes.
    unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), cells.len()) }
}

/// Cells as plain bytes to write to.
///
/// # Safety
/// Nothing else may use the cells while the result is in use.
#[expect(clippy::mut_from_ref, reason = "atomics may be written through a shared reference")]
pub(super) unsafe fn exclusive(cells: &[AtomicU8]) -> &mut [u8] {
    // SAFETY: the two types have one layout, and the caller rules out any other access.
    unsafe { std::slice::from_raw_parts_mut(cells.as_ptr().cast_mut().cast(), cells.len()) }
}
