//! Merge path: each task finds, by binary search, where its equal share of a merge starts in both inputs.

use std::sync::atomic::Ordering::Relaxed;

use super::Cpu;
use super::view::{Rows, partition_point, words};
use crate::{Column, Fill, Result, Ties};

/// Calls `visit(l, r, from_left)` for each step of the merge, with `l` and `r` rows taken before it.
fn walk(cpu: &Cpu, left: &Rows, right: &Rows, ties: Ties, visit: impl Fn(u64, u64, bool) + Sync) {
    let left_first = |l, r| match ties {
        Ties::LeftFirst => left.compare(l, right, r).is_le(),
        Ties::RightFirst => left.compare(l, right, r).is_lt(),
    };
    cpu.split(0..left.count + right.count, |steps| {
        let diagonal = steps.start;
        let (least, most) = (diagonal.saturating_sub(right.count), diagonal.min(left.count));
        let mut l = partition_point(least, most, |l| left_first(l, diagonal - 1 - l));
        for step in steps {
            let r = step - l;
            let from_left = r == right.count || l < left.count && left_first(l, r);
            visit(l, r, from_left);
            l += u64::from(from_left);
        }
    });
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
