//! Draws some rows of a log, for the planner.
//!
//! A row is drawn if its hash is small. So a sample, and the plan made from it, does not depend on the order in which
//! the workers happened to write the rows, and a second run finds its kernels compiled.

use std::ops::Range;

use crate::{Column, Device, Fill, Log, Result};

impl Log {
    /// Column by column, the values of about `count` of `rows`, or of all if there are no more. They are in no order.
    /// Samples with different seeds are independent.
    pub fn sample(
        &self,
        device: &dyn Device,
        rows: Range<u64>,
        count: u64,
        seed: u64,
    ) -> Result<Vec<Vec<i64>>> {
        let (total, arity) = (rows.end - rows.start, self.domains().len());
        let bound = if total <= count { u64::MAX } else { u64::MAX / total * count };
        let room = total.min(2 * count) * arity as u64;
        let drawn = Column::words(device, 1 + room, Fill::Zero)?;
        self.visit(device, rows, 0..arity, |_, slice| device.draw(&slice, seed, bound, &drawn))?;
        let words = drawn.read_words(device, 0..1 + room)?;
        let values = &words[1..][..room.min(words[0]) as usize];
        let column = |at| values.iter().skip(at).step_by(arity).map(|&word| word as i64).collect();
        Ok((0..arity).map(column).collect())
    }
}
