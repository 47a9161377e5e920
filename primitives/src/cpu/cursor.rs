//! Cuts the matches of one batch into the batches of the next stage.

use super::batch::Batch;
use super::directory::Matches;
use super::vector::prefix;

/// A place among the matches of a batch.
#[derive(Default)]
pub(super) struct Cursor {
    /// The row of the batch.
    pub owner: usize,
    /// How many of its matches are done.
    pub taken: u64,
}

impl Cursor {
    /// Moves past at most `limit` matches, and starts `batch` on them. Returns their owner if they have just one,
    /// and otherwise leaves the owner of each in `owners`.
    pub fn take(
        &mut self,
        matches: &[Matches],
        limit: usize,
        batch: &mut Batch,
        owners: &mut Vec<u32>,
    ) -> Option<usize> {
        let (owner, Matches { first, count }) = (self.owner, matches[self.owner]);
        let left = count - self.taken;
        if left < limit as u64 / 2 && owner + 1 < matches.len() {
            batch.start_with(|rows| self.list(matches, limit, rows, owners));
            return None;
        }
        let share = left.min(limit as u64);
        batch.start_at(first.wrapping_add(self.taken), share as usize);
        (self.owner, self.taken) = if share < left { (owner, self.taken + share) } else { (owner + 1, 0) };
        Some(owner)
    }

    fn list(
        &mut self,
        matches: &[Matches],
        limit: usize,
        rows: &mut Vec<u64>,
        owners: &mut Vec<u32>,
    ) -> usize {
        // Most keys have few matches. Writing this many regardless saves a mispredicted branch for each.
        const AHEAD: usize = 4;
        let (rows, owners) = (prefix(rows, limit + AHEAD), prefix(owners, limit + AHEAD));
        let (mut filled, mut owner, mut taken) = (0, self.owner, self.taken);
        while let Some(&Matches { first, count }) = matches.get(owner) {
            let (first, left) = (first.wrapping_add(taken), count - taken);
            let share = left.min((limit - filled) as u64) as usize;
            let mut write = |from: usize, to: usize| {
                let places = rows[filled + from..filled + to].iter_mut();
                places.enumerate().for_each(|(at, row)| *row = first.wrapping_add((from + at) as u64));
                owners[filled + from..filled + to].fill(owner as u32);
            };
            write(0, AHEAD);
            if share > AHEAD {
                write(AHEAD, share);
            }
            filled += share;
            if (share as u64) < left {
                taken += share as u64;
                break;
            }
            (owner, taken) = (owner + 1, 0);
        }
        (self.owner, self.taken) = (owner, taken);
        filled
    }
}
