//! Scan, radix sort and selection. Each counts in parallel, sums the counts, and then writes in parallel.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::view::words;
use super::{Cpu, GRAIN};
use crate::device::low_bits;
use crate::{Column, Fill, Result};

const DIGIT_BITS: u32 = 8;

fn part(words: &[AtomicU64], rows: Range<u64>) -> &[AtomicU64] {
    &words[rows.start as usize..rows.end as usize]
}

/// Turns counts into the sums of those before them, and returns the total.
fn accumulate<'a>(counts: impl IntoIterator<Item = &'a mut u64>) -> u64 {
    counts.into_iter().fold(0, |sum, count| sum + std::mem::replace(count, sum))
}

pub(super) fn scan(cpu: &Cpu, column: &Column, rows: Range<u64>) {
    let words = words(column);
    let mut sums =
        cpu.split(rows.clone(), |rows| part(words, rows).iter().map(|word| word.load(Relaxed)).sum());
    words[rows.end as usize].store(accumulate(&mut sums), Relaxed);
    cpu.split(rows.clone(), |these| {
        let mut sum = sums[((these.start - rows.start) / GRAIN) as usize];
        for word in part(words, these) {
            let count = word.load(Relaxed);
            word.store(sum, Relaxed);
            sum += count;
        }
    });
}

pub(super) fn radix_sort(cpu: &Cpu, mut column: Column, bits: Range<u32>) -> Result<Column> {
    let count = column.capacity();
    let mut spare = Column::words(cpu, count, Fill::Any)?;
    for shift in bits.clone().step_by(DIGIT_BITS as usize) {
        let mask = low_bits(DIGIT_BITS.min(bits.end - shift));
        let digit = |word: u64| usize::from((word >> shift & mask) as u8);
        let (from, to) = (words(&column), words(&spare));
        let mut places = cpu.split(0..count, |rows| {
            let mut counts = [0; 1 << DIGIT_BITS];
            part(from, rows).iter().for_each(|word| counts[digit(word.load(Relaxed))] += 1);
            counts
        });
        let mut sum = 0;
        for digit in 0..=mask as usize {
            places.iter_mut().for_each(|counts| sum += std::mem::replace(&mut counts[digit], sum));
        }
        cpu.split(0..count, |rows| {
            let mut places = places[(rows.start / GRAIN) as usize];
            for word in part(from, rows).iter().map(|word| word.load(Relaxed)) {
                to[places[digit(word)]].store(word, Relaxed);
                places[digit(word)] += 1;
            }
        });
        std::mem::swap(&mut column, &mut spare);
    }
    Ok(column)
}

/// The numbers of those of the first `count` rows that pass `test`.
pub(super) fn select(cpu: &Cpu, count: u64, test: impl Fn(u64) -> bool + Sync) -> Result<Column> {
    let chosen = |rows: Range<u64>| rows.filter(|&row| test(row));
    let mut places = cpu.split(0..count, |rows| chosen(rows).count() as u64);
    let column = Column::words(cpu, accumulate(&mut places), Fill::Any)?;
    cpu.split(0..count, |rows| {
        let to = &words(&column)[places[(rows.start / GRAIN) as usize] as usize..];
        chosen(rows).zip(to).for_each(|(row, word)| word.store(row, Relaxed));
    });
    Ok(column)
}
