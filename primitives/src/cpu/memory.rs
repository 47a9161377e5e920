//! Host memory that many threads may read and write at once.
//!
//! Kernels see a buffer only as a slice of atomics, whose relaxed loads and stores are plain moves. So the rest of the back end needs no `unsafe`.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use memmap2::{MmapOptions, MmapRaw};

use crate::Buffer;

/// From this size on, memory comes straight from the system, which zeroes a page when it is first touched.
const MAPPED_BYTES: usize = 1 << 21;

pub(crate) enum Memory {
    Heap(Box<[AtomicU64]>),
    Mapped(MmapRaw),
}

impl Memory {
    /// `bytes` is a multiple of 8.
    pub(super) fn zeroed(bytes: usize) -> Option<Self> {
        if bytes < MAPPED_BYTES {
            return Some(Self::Heap((0..bytes / 8).map(|_| AtomicU64::new(0)).collect()));
        }
        let map = MmapRaw::from(MmapOptions::new().len(bytes).map_anon().ok()?);
        // Sets are probed at random, and miss the TLB on small pages. It is only advice, so it may fail.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Some(Self::Mapped(map))
    }
}

/// The atomic integers, for which any bits are a value.
pub(super) trait Cell: Sync {}
impl Cell for AtomicU8 {}
impl Cell for AtomicU16 {}
impl Cell for AtomicU32 {}
impl Cell for AtomicU64 {}

/// A buffer as a slice of one kind of atomic.
pub(super) fn cells<T: Cell>(buffer: &Buffer) -> &[T] {
    let start = match buffer.memory() {
        crate::memory::Memory::Host(Memory::Heap(words)) => words.as_ptr().cast(),
        crate::memory::Memory::Host(Memory::Mapped(map)) => map.as_mut_ptr().cast_const().cast(),
        crate::memory::Memory::Cuda(_) => unreachable!("the CPU was given a buffer of the GPU"),
    };
    // SAFETY: the memory is `buffer.bytes()` long, aligned to 8 and initialised, and lives as long as
    // `buffer`. It may be written through a shared reference, since it is atomics or a raw map.
    unsafe { std::slice::from_raw_parts(start, buffer.bytes() as usize / size_of::<T>()) }
}

pub(super) fn write(to: &Buffer, bytes: &[u8]) {
    cells::<AtomicU8>(to)[..bytes.len()]
        .iter()
        .zip(bytes)
        .for_each(|(cell, &byte)| cell.store(byte, Relaxed));
}

pub(super) fn read(from: &Buffer, at: usize, bytes: &mut [u8]) {
    cells::<AtomicU8>(from)[at..][..bytes.len()]
        .iter()
        .zip(bytes)
        .for_each(|(cell, byte)| *byte = cell.load(Relaxed));
}

/// The machine's memory, or the container's share of it.
pub(super) fn physical_bytes() -> u64 {
    static BYTES: OnceLock<u64> = OnceLock::new();
    *BYTES.get_or_init(|| {
        let mut system = sysinfo::System::new();
        system.refresh_memory();
        match system.total_memory() {
            0 => u64::MAX,
            total => system.cgroup_limits().map_or(total, |limits| limits.total_memory),
        }
    })
}
