//! Builds and searches the directory of a run. [`Run`] gives the layouts.

use std::sync::atomic::Ordering::Relaxed;

use super::Cpu;
use super::batch::Tuples;
use super::set::{probes, row_part, tag};
use super::view::{Rows, gallop, hash, words};
use crate::{Column, Run, Slice};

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
    let directory = words(&run.directory);
    match run.hash_bits {
        None => cpu.split(0..directory.len() as u64, |keys| {
            let mut row = 0;
            for key in keys {
                row = gallop(row, rows.count, |row| rows.key(row) < key);
                directory[key as usize].store(run.rows.start + row, Relaxed);
            }
        }),
        Some(bits) => cpu.split(0..rows.count, |these| {
            for first in these.filter(|&row| rows.starts_group(row)) {
                let end = gallop(first + 1, rows.count, |row| rows.compare(row, &rows, first).is_eq());
                let hash = hash(rows.values(first));
                let entry = tag(hash) | (run.rows.start + first + 1);
                let claim =
                    |&slot: &usize| directory[2 * slot].compare_exchange(0, entry, Relaxed, Relaxed).is_ok();
                if let Some(slot) = probes(hash, bits).find(claim) {
                    directory[2 * slot + 1].store(run.rows.start + end, Relaxed);
                }
            }
        }),
    };
}

/// Leaves in `found` the rows of `run` that match each of `tuples`.
pub(super) fn find(key: &[Column], run: &Run, tuples: &Tuples, found: &mut Vec<Matches>) {
    let word = |at: usize| words(&run.directory)[at].load(Relaxed);
    found.clear();
    if let Some(bits) = run.hash_bits {
        let rows = Rows::of(&Slice { columns: key, rows: 0..run.rows.end });
        found.extend((0..tuples.count).map(|at| {
            let hash = tuples.hash(at);
            let filled =
                probes(hash, bits).map(|slot| (slot, word(2 * slot))).take_while(|&(_, entry)| entry != 0);
            let mut candidates = filled.filter_map(|(slot, entry)| Some((slot, row_part(entry, hash)? - 1)));
            let hit = candidates.find(|&(_, first)| rows.values(first).eq(tuples.values(at)));
            hit.map_or_else(Matches::default, |(slot, first)| Matches::between(first, word(2 * slot + 1)))
        }));
    } else {
        let (domains, offsets) = (Vec::from_iter(key.iter().map(Column::domain)), words(&run.directory));
        found.extend((0..tuples.count).map(|at| match tuples.key(at, &domains) {
            Some(key) => {
                Matches::between(offsets[key as usize].load(Relaxed), offsets[key as usize + 1].load(Relaxed))
            }
            None => Matches::default(),
        }));
    }
}
