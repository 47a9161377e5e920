//! Builds and searches a unique index. [`Directory`] gives the layouts.

use std::sync::atomic::Ordering::Relaxed;

use super::Cpu;
use super::batch::{Search, Tuples};
use super::directory::{self, Matches};
use super::set::{FIRST_ROW, claim, home, probes, row_part};
use super::view::{Rows, View, words};
use crate::unique::Directory;
use crate::{Column, Slice, UniqueIndex};

fn rows(index: &UniqueIndex) -> Rows<'_> {
    Rows::of(&Slice { columns: index.key(), rows: 0..index.rows() })
}

pub(super) fn fill(cpu: &Cpu, index: &UniqueIndex) {
    let rows = rows(index);
    cpu.split(0..rows.count, |these| match index.directory() {
        Directory::Identity | Directory::Searched => {}
        Directory::Direct(directory) => {
            let directory = View::of(directory);
            rows.for_each_key(these, |row, key| directory.set_offset(key, row + 1));
        }
        Directory::Hashed { table, bits } => {
            let table = words(table);
            rows.hash_blocks(these, |row, hashes| claim(table, *bits, row, hashes));
        }
    });
}

/// Writes the row of each of `tuples`, or -1.
pub(super) fn find(index: &UniqueIndex, tuples: &Tuples, found: &mut [i64], search: &mut Search) {
    let domains = index.key().iter().map(Column::domain);
    match index.directory() {
        Directory::Identity => tuples.small_keys(domains, found),
        Directory::Searched => {
            let matches = directory::search(rows(index), tuples, search);
            found
                .iter_mut()
                .zip(matches)
                .for_each(|(row, Matches { first, count })| *row = if count > 0 { first as i64 } else { -1 });
        }
        Directory::Direct(directory) => {
            tuples.small_keys(domains, found);
            View::of(directory).follow(found);
        }
        Directory::Hashed { table, bits } => {
            let (rows, table) = (rows(index), words(table));
            search.sift(tuples, table, |hash| home(hash, *bits), |slot, _| table[slot].load(Relaxed) != 0);
            found.fill(-1);
            let tagged = |hash| {
                let entries = probes(hash, *bits).map(|slot| table[slot].load(Relaxed));
                entries
                    .take_while(|&entry| entry != 0)
                    .filter_map(move |entry| Some(row_part(entry, hash)? - FIRST_ROW))
            };
            search
                .candidates()
                .for_each(|(at, hash)| found[at] = tagged(hash).next().map_or(-1, |row| row as i64));
            // The first row with the tag is nearly always right. Checking those a column at a time overlaps the misses.
            let mut wrong = false;
            for (column, wanted) in rows.columns.iter().zip(&tuples.columns) {
                for (at, _) in search.candidates() {
                    wrong |= (found[at] >= 0) & (column.value(found[at].max(0) as u64) != wanted[at]);
                }
            }
            for (at, hash) in search.candidates().filter(|_| wrong) {
                found[at] = tagged(hash)
                    .find(|&row| rows.values(row).eq(tuples.values(at)))
                    .map_or(-1, |row| row as i64);
            }
        }
    }
}
