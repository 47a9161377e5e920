//! The three kinds of set, and the sinks that append through them. [`SetKind`] gives the layouts.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use corsac_kernel_ir::Domain;

use super::Cpu;
use super::batch::Tuples;
use super::vector::{prefetch, prefix, select};
use super::view::{Rows, View, mix, words};
use crate::device::low_bits;
use crate::set::ROW_BITS;
use crate::{Log, Set, SetKind, Sink};

/// In place of a row number: the row is still being written.
pub(super) const BUSY: u64 = 1;
pub(super) const FIRST_ROW: u64 = 2;

/// The first slot to try for a hash, of `1 << bits`.
#[inline(always)]
pub(super) fn home(hash: u64, bits: u32) -> usize {
    (hash >> (u64::BITS - bits)) as usize
}

/// The slots to try for a hash, in order. No table is ever full, so a search ends at an empty one.
pub(super) fn probes(hash: u64, bits: u32) -> impl Iterator<Item = usize> {
    let (home, mask) = (home(hash, bits), (1 << bits) - 1);
    (0..=mask).map(move |step| (home + step) & mask)
}

pub(super) fn tag(hash: u64) -> u64 {
    hash << ROW_BITS
}

/// What an entry holds under its tag, if that is the tag of `hash`.
pub(super) fn row_part(entry: u64, hash: u64) -> Option<u64> {
    (entry & !low_bits(ROW_BITS) == tag(hash)).then_some(entry & low_bits(ROW_BITS))
}

/// Enters the rows from `first` on, one for each of `hashes`, in a table of row numbers that does not hold them yet.
pub(super) fn claim(table: &[AtomicU64], bits: u32, first: u64, hashes: &[u64]) {
    prefetch(table, hashes.iter().map(|&hash| home(hash, bits)));
    for (row, &hash) in (first..).zip(hashes) {
        let entry = tag(hash) | (FIRST_ROW + row);
        probes(hash, bits)
            .map(|slot| &table[slot])
            .any(|slot| slot.load(Relaxed) == 0 && slot.compare_exchange(0, entry, Relaxed, Relaxed).is_ok());
    }
}

/// A set, with its memory resolved.
#[derive(Clone, Copy)]
struct Table<'a> {
    kind: SetKind,
    words: &'a [AtomicU64],
    bits: u32,
}

/// What came of looking for a wide tuple.
enum Found {
    Present,
    /// The slot where it would go.
    Vacant(usize),
    /// A row with its tag is being written, and may be the same tuple.
    Undecided,
}

impl<'a> Table<'a> {
    fn of(set: &'a Set) -> Self {
        Self { kind: set.kind(), words: words(set.words()), bits: set.bits() }
    }

    /// Starts to bring in the first word to look at for each of some keys.
    #[inline(always)]
    fn prefetch(self, keys: impl Iterator<Item = u64>) {
        match self.kind {
            SetKind::Bits => prefetch(self.words, keys.map(|key| (key / 64) as usize)),
            _ => prefetch(self.words, keys.map(|key| home(mix(key), self.bits))),
        }
    }

    #[inline(always)]
    fn has_bit(self, key: u64) -> bool {
        self.words[(key / 64) as usize].load(Relaxed) >> (key % 64) & 1 != 0
    }

    /// Whether a key lies in the first slot to try for it.
    #[inline(always)]
    fn has_at_home(self, key: u64) -> bool {
        (key != u64::MAX) & (self.words[home(mix(key), self.bits)].load(Relaxed) == key.wrapping_add(1))
    }

    fn has_key(self, key: u64) -> bool {
        let Some(entry) = key.checked_add(1) else { return self.words[1 << self.bits].load(Relaxed) != 0 };
        let entries = probes(mix(key), self.bits).map(|slot| self.words[slot].load(Relaxed));
        entries.take_while(|&seen| seen != 0).any(|seen| seen == entry)
    }

    /// Whether the key was new.
    #[inline(always)]
    fn insert_key(self, key: u64) -> bool {
        if self.kind == SetKind::Bits {
            let bit = 1 << (key % 64);
            return self.words[(key / 64) as usize].fetch_or(bit, Relaxed) & bit == 0;
        }
        let Some(entry) = key.checked_add(1) else { return self.words[1 << self.bits].swap(1, Relaxed) == 0 };
        let settled = probes(mix(key), self.bits).find_map(|slot| {
            let seen = match self.words[slot].load(Relaxed) {
                0 => {
                    self.words[slot].compare_exchange(0, entry, Relaxed, Relaxed).unwrap_or_else(|seen| seen)
                }
                seen => seen,
            };
            (seen == 0 || seen == entry).then_some(seen == 0)
        });
        settled == Some(true)
    }

    fn find_row(self, log: &Log, tuples: &Tuples, at: usize, hash: u64) -> Found {
        let mut undecided = false;
        for slot in probes(hash, self.bits) {
            match self.words[slot].load(Acquire) {
                0 if undecided => break,
                0 => return Found::Vacant(slot),
                entry => match row_part(entry, hash) {
                    Some(BUSY) => undecided = true,
                    Some(row) if row_values(log, row - FIRST_ROW).eq(tuples.values(at)) => {
                        return Found::Present;
                    }
                    _ => {}
                },
            }
        }
        Found::Undecided
    }
}

/// A row of a log, which may lie in the part of the last chunk that this launch is writing.
fn row_values(log: &Log, row: u64) -> impl Iterator<Item = i64> {
    let chunk = &log.chunks()[log.chunks().partition_point(|chunk| chunk.rows.start <= row) - 1];
    chunk.columns.iter().map(move |column| View::of(column).value(row - chunk.rows.start))
}

pub(super) fn fill(cpu: &Cpu, set: &Set, rows: &Rows, first: u64) {
    let table = Table::of(set);
    cpu.split(0..rows.count, |these| match table.kind {
        SetKind::Rows => {
            rows.hash_blocks(these, |row, hashes| claim(table.words, table.bits, first + row, hashes))
        }
        SetKind::Bits | SetKind::Keys => rows.key_blocks(these, |_, keys| {
            table.prefetch(keys.iter().copied());
            keys.iter().for_each(|&key| _ = table.insert_key(key));
        }),
    });
}

pub(super) fn rehash(cpu: &Cpu, from: &Set, to: &Set) {
    let (from, to) = (Table::of(from), Table::of(to));
    cpu.split(0..1 << from.bits, |slots| {
        for key in slots.filter_map(|slot| from.words[slot as usize].load(Relaxed).checked_sub(1)) {
            to.insert_key(key);
        }
    });
    to.words[1 << to.bits].store(from.words[1 << from.bits].load(Relaxed), Relaxed);
}

/// Writes whether the set holds each of `tuples`. A row that is still being written does not count: it is in
/// the next delta.
pub(super) fn contains(set: &Set, log: &Log, tuples: &Tuples, answers: &mut [i64]) {
    let table = Table::of(set);
    if Domain::last_key(log.domains().iter().copied()).is_some_and(|last| last <= i64::MAX as u64) {
        tuples.small_keys(log.domains().iter().copied(), answers);
        table.prefetch(answers.iter().map(|&key| key as u64));
        let keys = answers.iter_mut();
        return match table.kind {
            SetKind::Bits => {
                keys.for_each(|key| *key = ((*key >= 0) & table.has_bit((*key).max(0) as u64)).into())
            }
            _ => keys.for_each(|key| *key = (*key >= 0 && table.has_key(*key as u64)).into()),
        };
    }
    for (at, answer) in answers.iter_mut().enumerate() {
        *answer = i64::from(match table.kind {
            SetKind::Rows => matches!(table.find_row(log, tuples, at, tuples.hash(at)), Found::Present),
            _ => tuples.key(at, log.domains()).is_some_and(|key| table.has_key(key)),
        });
    }
}

/// Appends batches to sinks, and keeps its working vectors between them.
#[derive(Default)]
pub(super) struct Emitter {
    keys: Vec<u64>,
    candidates: Vec<u32>,
    fresh: Vec<u32>,
}

impl Emitter {
    /// Appends those of `tuples` that are new. `emitted` counts the rows that the sink has received.
    pub fn emit(&mut self, sink: &Sink, emitted: &AtomicU64, tuples: &Tuples) {
        let all = 0..tuples.count as u32;
        match sink.set.map(Table::of) {
            None => _ = append(sink.log, emitted, tuples, 0..tuples.count),
            Some(table) if table.kind == SetKind::Rows => self.emit_wide(table, sink, emitted, tuples),
            Some(table) => {
                let keys = prefix(&mut self.keys, tuples.count);
                tuples.keys(sink.log.domains(), keys);
                table.prefetch(keys.iter().copied());
                // The first pass drops most duplicates, so that the second locks few lines.
                match table.kind {
                    SetKind::Bits => select(all, &mut self.candidates, |at| !table.has_bit(keys[at])),
                    _ => select(all, &mut self.candidates, |at| !table.has_at_home(keys[at])),
                }
                select(self.candidates.iter().copied(), &mut self.fresh, |at| table.insert_key(keys[at]));
                append(sink.log, emitted, tuples, self.fresh.iter().map(|&at| at as usize));
            }
        }
    }

    /// Claims slots, writes their rows and publishes them, and goes round again for the tuples that met a
    /// claim. Nothing waits while it holds a claim, so this cannot deadlock.
    fn emit_wide(&mut self, table: Table, sink: &Sink, emitted: &AtomicU64, tuples: &Tuples) {
        tuples.hashes(prefix(&mut self.keys, tuples.count));
        select(0..tuples.count as u32, &mut self.candidates, |_| true);
        let mut claimed = Vec::new();
        while !self.candidates.is_empty() {
            self.fresh.clear();
            self.candidates.retain(|&at| {
                let hash = self.keys[at as usize];
                match table.find_row(sink.log, tuples, at as usize, hash) {
                    Found::Present => false,
                    Found::Vacant(slot)
                        if table.words[slot]
                            .compare_exchange(0, tag(hash) | BUSY, Relaxed, Relaxed)
                            .is_ok() =>
                    {
                        claimed.push((slot, tag(hash)));
                        self.fresh.push(at);
                        false
                    }
                    Found::Vacant(_) | Found::Undecided => true,
                }
            });
            let first = append(sink.log, emitted, tuples, self.fresh.iter().map(|&at| at as usize));
            for (row, (slot, tag)) in (first..).zip(claimed.drain(..)) {
                table.words[slot].store(tag | (FIRST_ROW + row), Release);
            }
            if self.fresh.is_empty() && !self.candidates.is_empty() {
                std::thread::yield_now();
            }
        }
    }
}

/// Writes the `chosen` tuples after the end of a log, and returns the row number of the first.
pub(super) fn append(
    log: &Log,
    emitted: &AtomicU64,
    tuples: &Tuples,
    chosen: impl ExactSizeIterator<Item = usize> + Clone,
) -> u64 {
    let at = emitted.fetch_add(chosen.len() as u64, Relaxed);
    if let Some(chunk) = log.chunks().last() {
        for (column, values) in chunk.columns.iter().zip(&tuples.columns) {
            View::of(column).store(chunk.count() + at, chosen.clone().map(|at| values[at]));
        }
    }
    log.count() + at
}
