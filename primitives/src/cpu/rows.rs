//! Moves, measures and compares the rows of columns, a block at a time.

use std::sync::atomic::Ordering::Relaxed;

use super::Cpu;
use super::vector::{for_each, select, vectorised};
use super::view::{BLOCK_ROWS, Rows, View, blocks, mix, words};
use crate::device::low_bits;
use crate::{Column, Field, Neighbours, Transfer};

pub(super) fn transfer(cpu: &Cpu, transfer: &Transfer) {
    let Field { base, skip, mask, shift, keep } = transfer.field;
    let (from, to) = (transfer.from.map(View::offsets), View::offsets(transfer.to));
    let order = transfer.order.map(|(order, bits)| (View::offsets(order), low_bits(bits)));
    cpu.split(transfer.rows.clone(), |rows| {
        let (mut new, mut other) = ([0; BLOCK_ROWS], [0; BLOCK_ROWS]);
        for (row, count) in blocks(rows) {
            let (new, other, done) = (&mut new[..count], &mut other[..count], row - transfer.rows.start);
            match (from, order) {
                (Some(from), None) => from.load(transfer.first + done, new),
                (None, None) => for_each(new, transfer.first + done.., |to, row| *to = row as i64),
                (_, Some((order, low))) => {
                    order.load(done, other);
                    let sources = other.iter().map(|&at| transfer.first + (at as u64 & low));
                    match from {
                        Some(from) => from.gather(sources, new),
                        None => for_each(new, sources, |to, row| *to = row as i64),
                    }
                }
            }
            if keep != 0 {
                to.load(row, other);
            }
            for_each(new, &*other, move |new, &old| {
                *new =
                    (old as u64 & keep | ((*new as u64).wrapping_sub(base) >> skip & mask) << shift) as i64;
            });
            to.store(row, new.iter().copied());
        }
    });
}

pub(super) fn draw(cpu: &Cpu, rows: &Rows, seed: u64, bound: u64, drawn: &Column) {
    let (count, room) = words(drawn).split_first().expect("there is a word to count in");
    cpu.split(0..rows.count, |these| {
        rows.hash_blocks(these, |first, hashes| {
            for (row, _) in (first..).zip(hashes).filter(|(_, hash)| mix(hash.wrapping_add(seed)) <= bound) {
                let at = count.fetch_add(rows.columns.len() as u64, Relaxed) as usize;
                let place = room.get(at..at + rows.columns.len()).unwrap_or_default();
                place
                    .iter()
                    .zip(rows.values(row))
                    .for_each(|(word, value)| word.store(value as u64, Relaxed));
            }
        });
    });
}

pub(super) fn measure(cpu: &Cpu, rows: &Rows, bounds: &Column) {
    cpu.split(0..rows.count, |these| {
        let mut values = [0; BLOCK_ROWS];
        for (column, [complement, largest]) in rows.columns.iter().zip(words(bounds).as_chunks().0) {
            let (mut min, mut max) = (i64::MAX, i64::MIN);
            for (row, count) in blocks(these.clone()) {
                column.load(rows.first + row, &mut values[..count]);
                (min, max) = vectorised(
                    #[inline(always)]
                    || {
                        values[..count]
                            .iter()
                            .fold((min, max), |(min, max), &value| (min.min(value), max.max(value)))
                    },
                );
            }
            complement.fetch_max(!min.abs_diff(column.domain.min), Relaxed);
            largest.fetch_max(max.abs_diff(column.domain.min), Relaxed);
        }
    });
}

pub(super) fn compare_neighbours(cpu: &Cpu, rows: &Rows) -> Neighbours {
    let parts = cpu.split(0..rows.count.saturating_sub(1), |pairs| {
        let mut found = Neighbours { descends: false, first_repeat: None };
        let (mut values, mut tied, mut still_tied) = ([0; BLOCK_ROWS + 1], Vec::new(), Vec::new());
        for (row, count) in blocks(pairs) {
            tied.clear();
            tied.extend(0..count as u32);
            for column in &rows.columns {
                column.load(rows.first + row, &mut values[..=count]);
                select(tied.iter().copied(), &mut still_tied, |at| {
                    found.descends |= values[at + 1] < values[at];
                    values[at + 1] == values[at]
                });
                std::mem::swap(&mut tied, &mut still_tied);
                if tied.is_empty() {
                    break;
                }
            }
            found.first_repeat = found.first_repeat.or(tied.first().map(|&at| row + u64::from(at) + 1));
        }
        found
    });
    Neighbours {
        descends: parts.iter().any(|part| part.descends),
        first_repeat: parts.iter().find_map(|part| part.first_repeat),
    }
}
