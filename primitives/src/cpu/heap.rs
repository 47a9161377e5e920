//! Reads the heap, and adds to it. [`crate::heap`] gives the layout and the steps.

use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64};

use super::Cpu;
use super::memory::{cells, settled};
use super::set::{BUSY, FIRST_ROW, claim, probes, row_part, tag};
use super::view::{blocks, mix, words};
use crate::Heap;
use crate::heap::Room;

/// The heap has no room for a value.
pub(super) struct Full;

/// A heap, with its memory resolved.
#[derive(Clone, Copy)]
pub(super) struct HeapView<'a> {
    starts: &'a [AtomicU64],
    loaded: &'a [AtomicU8],
    loaded_count: u64,
    spans: &'a [AtomicU64],
    made: &'a [AtomicU8],
    room: Option<&'a Room>,
}

impl<'a> HeapView<'a> {
    pub fn of(heap: &'a Heap) -> Self {
        let (loaded, room) = (heap.loaded(), heap.room());
        Self {
            starts: loaded.map_or(&[], |loaded| words(&loaded.starts)),
            loaded: loaded.map_or(&[], |loaded| cells(&loaded.bytes)),
            loaded_count: heap.loaded_count(),
            spans: room.map_or(&[], |room| words(&room.spans)),
            made: room.map_or(&[], |room| cells(room.bytes.buffer())),
            room,
        }
    }

    #[inline]
    pub fn get(&self, code: i64) -> &'a [u8] {
        let (bounds, bytes) = match (code as u64).checked_sub(self.loaded_count) {
            None => (&self.starts[code as usize..][..2], self.loaded),
            Some(made) => match self.spans.as_chunks::<2>().0.get(made as usize) {
                Some(span) => (&span[..], self.made),
                None => return &[],
            },
        };
        let (end, start) = (bounds[1].load(Acquire), bounds[0].load(Relaxed));
        // SAFETY: the bytes of a value are written before its end is, and never again. Until then the end is 0.
        unsafe { settled(bytes.get(start as usize..end as usize).unwrap_or_default()) }
    }

    /// The code of some bytes, which may be new.
    pub fn intern(&self, bytes: &[u8]) -> Result<i64, Full> {
        let Some(room) = self.room else {
            unreachable!("a kernel that interns was launched on a closed heap")
        };
        let (hash, table) = (hash_bytes(bytes), words(&room.table));
        for slot in probes(hash, room.bits).map(|slot| &table[slot]) {
            loop {
                let entry = slot.load(Acquire);
                match row_part(entry, hash) {
                    _ if entry == 0 => {
                        if slot.compare_exchange(0, tag(hash) | BUSY, AcqRel, Relaxed).is_ok() {
                            let code = self.append(room, bytes);
                            slot.store(code.map_or(0, |code| tag(hash) | (FIRST_ROW + code)), Release);
                            return code.map(|code| code as i64).ok_or(Full);
                        }
                    }
                    Some(BUSY) => std::thread::yield_now(),
                    Some(row) if self.get((row - FIRST_ROW) as i64) == bytes => {
                        return Ok((row - FIRST_ROW) as i64);
                    }
                    _ => break,
                }
            }
        }
        // Every slot was taken or busy, and more are busy than the room can take.
        Err(Full)
    }

    fn append(&self, room: &Room, bytes: &[u8]) -> Option<u64> {
        let (counters, length) = (words(&room.counters), bytes.len().div_ceil(8) as u64);
        let first = counters[Room::WORDS].fetch_add(length, Relaxed);
        if first + length > room.max_words {
            return None;
        }
        let made = counters[Room::VALUES].fetch_add(1, Relaxed);
        let [start, end] = self.spans.as_chunks().0.get(made as usize)?;
        for (to, word) in words(&room.bytes)[first as usize..].iter().zip(padded_words(bytes)) {
            to.store(word.to_le(), Relaxed);
        }
        start.store(8 * first, Relaxed);
        end.store(8 * first + bytes.len() as u64, Release);
        Some(self.loaded_count + made)
    }
}

fn padded_words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let (whole, rest) = bytes.as_chunks();
    let last =
        (!rest.is_empty()).then(|| rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
    whole.iter().copied().map(u64::from_le_bytes).chain(last)
}

fn hash_bytes(bytes: &[u8]) -> u64 {
    padded_words(bytes).fold(mix(bytes.len() as u64), |hash, word| mix(hash.wrapping_add(word)))
}

pub(super) fn fill(cpu: &Cpu, heap: &Heap, codes: Range<u64>) {
    let (view, Some(room)) = (HeapView::of(heap), heap.room()) else { return };
    cpu.split(codes, |codes| {
        let mut hashes = Vec::new();
        for (first, count) in blocks(codes) {
            hashes.clear();
            hashes.extend((first..).take(count).map(|code| hash_bytes(view.get(code as i64))));
            claim(words(&room.table), room.bits, first, &hashes);
        }
    });
}
