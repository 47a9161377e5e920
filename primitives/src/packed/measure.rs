//! What a pass over the columns of an input finds out: their distinct values, and whether the rows are in order.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use corsac_kernel_ir::Domain;
use rayon::prelude::*;

use super::{Narrow, blocks};

/// A bitmap is the quickest way to find the distinct values of a range of up to this many for each row.
const BITMAP_VALUES_PER_ROW: u64 = 64;
/// The distinct values of a wider range are estimated from their hashes, with this many bits for each row.
const HASH_BITS_PER_ROW: usize = 4;

/// Bits that many threads set at once.
pub struct Bitmap(Vec<AtomicU64>);

impl Bitmap {
    /// One bit for each member of `domain`, set for those in `columns`; if that is small beside the columns.
    pub fn of_values(columns: &[&Narrow], domain: Domain) -> Option<Self> {
        let rows: usize = columns.iter().map(|column| column.rows()).sum();
        (domain.span() / BITMAP_VALUES_PER_ROW < rows as u64)
            .then(|| Self::new(columns, domain.span() + 1, |value| value.abs_diff(domain.min)))
    }

    fn new(columns: &[&Narrow], bits: u64, bit_of: impl Fn(i64) -> u64 + Sync) -> Self {
        let words = Vec::from_iter((0..bits.div_ceil(64)).map(|_| AtomicU64::new(0)));
        columns.par_iter().flat_map(|column| column.par_values()).for_each(|values| {
            for bit in values.into_iter().map(&bit_of) {
                let (word, mask) = (&words[(bit / 64) as usize], 1 << (bit % 64));
                // Looking first keeps threads from fighting over the few words of a small range.
                if word.load(Relaxed) & mask == 0 {
                    word.fetch_or(mask, Relaxed);
                }
            }
        });
        Self(words)
    }

    /// How many are set.
    pub fn count(&self) -> u64 {
        self.0.iter().map(|word| u64::from(word.load(Relaxed).count_ones())).sum()
    }

    /// The bits that are set, in ascending order.
    pub fn ones(self) -> impl Iterator<Item = u64> {
        let words = self.0.into_iter().map(AtomicU64::into_inner).zip((0..).step_by(64));
        words.flat_map(|(word, first)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| first + u64::from(rest.trailing_zeros()))
        })
    }
}

/// Exact for a dense range, and otherwise within a percent or two.
pub fn count_distinct(column: &Narrow) -> u64 {
    if let Some(bitmap) = Bitmap::of_values(&[column], column.domain()) {
        return bitmap.count();
    }
    // Linear counting: n distinct values leave a share e^(-n / bits) of the bits clear.
    let bits = (HASH_BITS_PER_ROW * column.rows()).next_power_of_two().max(1 << 12) as u64;
    let set = Bitmap::new(&[column], bits, |value| scramble(value) >> (u64::BITS - bits.ilog2())).count();
    let estimate = -(bits as f64) * (1.0 - set as f64 / bits as f64).ln();
    (estimate.round() as u64).min(column.rows() as u64)
}

fn scramble(value: i64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    (0..2).fold(value.cast_unsigned(), |hash, _| (hash ^ hash >> 32).wrapping_mul(ODD))
}

/// If the rows ascend, how many leading columns it takes to tell each from the next: one more than there are,
/// if a row repeats.
pub fn ascending_keys(columns: &[Narrow], rows: usize) -> Option<usize> {
    let blocks = Vec::from_iter(blocks(1..rows)).into_par_iter();
    blocks.map(|rows| keys_within(columns, rows)).try_reduce(|| 0, |a, b| Some(a.max(b)))
}

/// Compares each of `rows` with the row before it.
fn keys_within(columns: &[Narrow], rows: Range<usize>) -> Option<usize> {
    let mut tied = vec![true; rows.len()];
    for (column, keys) in columns.iter().zip(1..) {
        let values = column.values(rows.start - 1..rows.end);
        let mut descends = false;
        for (tied, (before, value)) in tied.iter_mut().zip(values.iter().zip(&values[1..])) {
            descends |= *tied & (before > value);
            *tied &= before == value;
        }
        if descends || !tied.contains(&true) {
            return (!descends).then_some(keys);
        }
    }
    Some(columns.len() + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distinct_counts_are_exact_for_dense_or_few_values_and_close_for_others() {
        let count =
            |value: fn(i64) -> i64| count_distinct(&Narrow::of(&Vec::from_iter((0..100_000).map(value))));
        assert_eq!(count(|at| at % 777), 777);
        assert_eq!(count(|at| (at % 13) << 40), 13);
        assert!((99_000..=100_000).contains(&count(|at| at << 40)));
        assert!((24_750..25_250).contains(&count(|at| at / 4 * 1_000_003)));
        assert_eq!(count_distinct(&Narrow::of(&[])), 0);
    }

    #[test]
    fn a_tie_or_a_descent_is_found_at_any_row() {
        let keys =
            |first: &[i64], second: &[i64]| ascending_keys(&[first, second].map(Narrow::of), first.len());
        let rising = Vec::from_iter(0..20_000);
        assert_eq!(keys(&rising, &vec![0; 20_000]), Some(1));
        for row in [1, 8191, 8192, 8193, 8194, 19_999] {
            let with = |value| [&rising[..row], &[value], &rising[row + 1..]].concat();
            let (tie, descent) = (with(row as i64 - 1), with(-1));
            assert_eq!([keys(&tie, &rising), keys(&tie, &tie)], [Some(2), Some(3)], "{row}");
            assert_eq!([keys(&descent, &rising), keys(&tie, &descent)], [None, None], "{row}");
        }
        assert_eq!([0, 1, 2].map(|rows| ascending_keys(&[], rows)), [Some(0), Some(0), Some(1)]);
    }
}
