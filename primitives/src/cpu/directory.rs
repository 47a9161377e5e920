//! Builds and searches the directory of a run. [`Run`] gives the layouts.

use std::sync::atomic::Ordering::Relaxed;

use super::Cpu;
use super::batch::{Search, Tuples};
use super::set::{home, probes, row_part, tag};
use super::vector::{prefetch, prefix};
use super::view::{Rows, gallop, partition_point, words};
use crate::{Column, Run, Slice};

/// Past this many rows for each key, a search for each key costs less than a look at each row.
const COUNTED_ROWS_PER_KEY: u64 = 16;

/// The rows that match one tuple.
#[derive(Clone, Copy, Default)]
pub(super) struct Matches {
    pub first: u64,
    pub count: u64,
}

impl Matches {
    pub fn between(first: u64, end: u64) -> Self {
        Self { first, count: end - first }
    }
}

pub(super) fn fill(cpu: &Cpu, key: &[Column], run: &Run) {
    let rows = Rows::of(&Slice { columns: key, rows: run.rows.clone() });
    let Some(directory) = run.directory.as_ref().map(words) else { return };
    match run.hash_bits {
        None => cpu.split(0..directory.len() as u64, |keys| {
            let [mut row, end] =
                [keys.start, keys.end].map(|key| partition_point(0, rows.count, |row| rows.key(row) < key));
            let offsets = &directory[keys.start as usize..keys.end as usize];
            if end - row > COUNTED_ROWS_PER_KEY * offsets.len() as u64 {
                for (key, offset) in keys.zip(offsets) {
                    row = gallop(row, end, |row| rows.key(row) < key);
                    offset.store(run.rows.start + row, Relaxed);
                }
            } else {
                let mut ends = vec![0; offsets.len()];
                rows.for_each_key(row..end, |row, key| ends[(key - keys.start) as usize] = row + 1);
                for (end, offset) in ends.into_iter().zip(offsets) {
                    offset.store(run.rows.start + row, Relaxed);
                    row = row.max(end);
                }
            }
        }),
        Some(bits) => cpu.split(0..rows.count, |these| {
            let mut starts = Vec::new();
            rows.hash_blocks(these, |first, hashes| {
                let rest = rows.group_starts(first, hashes.len(), &mut starts);
                let hash_of = |&row: &u64| hashes[(row - first) as usize];
                prefetch(directory, starts.iter().map(|row| 2 * home(hash_of(row), bits)));
                for (row, end) in starts.iter().zip(starts.iter().skip(1).chain([&rest])) {
                    let entry = tag(hash_of(row)) | (run.rows.start + row + 1);
                    let claim = |&slot: &usize| {
                        directory[2 * slot].compare_exchange(0, entry, Relaxed, Relaxed).is_ok()
                    };
                    if let Some(slot) = probes(hash_of(row), bits).find(claim) {
                        directory[2 * slot + 1].store(run.rows.start + end, Relaxed);
                    }
                }
            });
        }),
    };
}

/// Leaves in `found` the rows of `run` that match each of `tuples`.
pub(super) fn find(
    key: &[Column],
    run: &Run,
    tuples: &Tuples,
    found: &mut Vec<Matches>,
    search: &mut Search,
) {
    let rows = || Rows::of(&Slice { columns: key, rows: 0..run.rows.end });
    found.clear();
    let Some(directory) = run.directory.as_ref().map(words) else {
        return found.extend(self::search(rows(), tuples, search));
    };
    let word = |at: usize| directory[at].load(Relaxed);
    if let Some(bits) = run.hash_bits {
        let rows = rows();
        search.sift(
            tuples,
            directory,
            |hash| 2 * home(hash, bits),
            |slot, hash| {
                let [entry, next] = [word(slot), word((slot + 2) & (directory.len() - 1))];
                (entry != 0) & (row_part(entry, hash).is_some() | (next != 0))
            },
        );
        found.resize(tuples.count, Matches::default());
        for (at, hash) in search.candidates() {
            let filled =
                probes(hash, bits).map(|slot| (slot, word(2 * slot))).take_while(|&(_, entry)| entry != 0);
            let mut candidates = filled.filter_map(|(slot, entry)| Some((slot, row_part(entry, hash)? - 1)));
            if let Some((slot, first)) =
                candidates.find(|&(_, first)| rows.values(first).eq(tuples.values(at)))
            {
                found[at] = Matches::between(first, word(2 * slot + 1));
            }
        }
    } else {
        let keys = bytemuck::cast_slice_mut(prefix(&mut search.words, tuples.count));
        tuples.small_keys(key.iter().map(Column::domain), keys);
        prefetch(directory, keys.iter().map(|&key| key as usize));
        // A key of -1 reads the first offset twice.
        found.extend(
            keys.iter().map(|&key| Matches::between(word(key.max(0) as usize), word((key + 1) as usize))),
        );
    }
}

/// The rows that match each of `tuples`, with no directory. The searches in the first column advance side by side,
/// so that their cache misses overlap.
pub(super) fn search<'a>(
    sorted: Rows<'a>,
    tuples: &'a Tuples,
    search: &'a mut Search,
) -> impl Iterator<Item = Matches> + 'a {
    let (lows, leading) = (prefix(&mut search.words, tuples.count), sorted.columns[0]);
    lows.fill(0);
    let mut left = sorted.count;
    while left > 1 {
        let half = left / 2;
        for (low, &wanted) in lows.iter_mut().zip(tuples.columns[0]) {
            *low = std::hint::select_unpredictable(leading.value(*low + half) < wanted, *low + half, *low);
        }
        left -= half;
    }
    lows.iter().enumerate().map(move |(at, &low)| {
        let first = gallop(low, sorted.count, |row| sorted.values(row).lt(tuples.values(at)));
        Matches::between(first, gallop(first, sorted.count, |row| sorted.values(row).eq(tuples.values(at))))
    })
}
