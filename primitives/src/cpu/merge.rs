//! Merge path: each task finds, by binary search, where its equal share of a merge starts in both inputs.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::Cpu;
use super::view::{Rows, View, partition_point, words};
use crate::{Column, Fill, Result, Ties};

/// Calls `visit(l, r, from_left)` for each step of the merge, with `l` and `r` rows taken before it.
fn walk(cpu: &Cpu, left: &Rows, right: &Rows, ties: Ties, visit: impl Fn(u64, u64, bool) + Sync) {
    let least_after = if ties == Ties::LeftFirst { Ordering::Greater } else { Ordering::Equal };
    let taken_from_left = |diagonal: u64| {
        let (least, most) = (diagonal.saturating_sub(right.count), diagonal.min(left.count));
        partition_point(least, most, |l| left.compare(l, right, diagonal - 1 - l) < least_after)
    };
    cpu.split(0..left.count + right.count, |steps| {
        let ls = taken_from_left(steps.start)..taken_from_left(steps.end);
        let rs = steps.start - ls.start..steps.end - ls.end;
        let (lefts, rights) = (load(left, &ls), load(right, &rs));
        match (&lefts[..], &rights[..]) {
            ([left], [right]) => interleave(ls, rs, |l, r| left[l].cmp(&right[r]) < least_after, &visit),
            _ => {
                let left_first = |l: usize, r: usize| {
                    let orders = lefts.iter().zip(&rights).map(|(left, right)| left[l].cmp(&right[r]));
                    orders.fold(Ordering::Equal, Ordering::then) < least_after
                };
                interleave(ls, rs, left_first, &visit);
            }
        }
    });
}

/// The values of some rows, column by column.
fn load(from: &Rows, rows: &Range<u64>) -> Vec<Vec<i64>> {
    let column = |column: &View| {
        let mut values = vec![0; (rows.end - rows.start) as usize];
        column.load(from.first + rows.start, &mut values);
        values
    };
    from.columns.iter().map(column).collect()
}

/// Walks two ranges of rows. `left_first` takes positions within them.
fn interleave(
    ls: Range<u64>,
    rs: Range<u64>,
    left_first: impl Fn(usize, usize) -> bool,
    visit: &impl Fn(u64, u64, bool),
) {
    let (mut l, mut r) = (ls.start, rs.start);
    while l < ls.end && r < rs.end {
        let from_left = left_first((l - ls.start) as usize, (r - rs.start) as usize);
        visit(l, r, from_left);
        (l, r) = (l + u64::from(from_left), r + u64::from(!from_left));
    }
    (l..ls.end).for_each(|l| visit(l, r, true));
    (r..rs.end).for_each(|r| visit(l, r, false));
}

pub(super) fn order(cpu: &Cpu, left: &Rows, right: &Rows) -> Result<Column> {
    let column = Column::words(cpu, left.count + right.count, Fill::Any)?;
    let order = words(&column);
    walk(cpu, left, right, Ties::LeftFirst, |l, r, from_left| {
        order[(l + r) as usize].store(if from_left { l } else { left.count + r }, Relaxed);
    });
    Ok(column)
}

pub(super) fn ranks(cpu: &Cpu, left: &Rows, right: &Rows, ties: Ties) -> Result<Column> {
    let column = Column::words(cpu, left.count, Fill::Any)?;
    let ranks = words(&column);
    walk(cpu, left, right, ties, |l, r, from_left| {
        if from_left {
            ranks[l as usize].store(r, Relaxed);
        }
    });
    Ok(column)
}
