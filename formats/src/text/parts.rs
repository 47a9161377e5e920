//! Reads the rows of a file on all threads.
//!
//! The text is cut into parts, each of which is read from its first line on. That line may be inside a quoted value,
//! so a part counts only if the one before it stopped just there. Otherwise it is read again from the right place.
//! Text that is compressed or not in UTF-8 cannot be entered in the middle, so it is all one part.

use arrow_array::RecordBatch;
use rayon::prelude::*;

use super::decode::Text;
use super::quirks::Quirks;
use super::rows::{Part, Rows};
use super::shape::Shape;
use crate::Error;
use crate::dropped::Dropped;
use crate::source::Request;

/// The parts so far, with their lines counted from the top of the file.
#[derive(Default)]
pub(super) struct Joined {
    pub batches: Vec<RecordBatch>,
    pub quirks: Quirks,
    pub dropped: Dropped,
    lines: u64,
}

pub(super) fn read(request: Request, text: &Text, shape: &Shape, part_bytes: u64) -> Result<Joined, Error> {
    let read_part = |start, end| Rows::new(request, text, shape, start)?.read_until(end);
    let guess = |&from: &u64| {
        let end = from + part_bytes;
        let start = if from == shape.start { Some(from) } else { text.line_start(from, end).ok() };
        (end, start.map(|start| (start, read_part(start, end))))
    };
    let cuts = Vec::from_iter((shape.start..text.plain_size().unwrap_or(0)).step_by(part_bytes as usize));
    let guesses: Vec<_> = match cuts.len() {
        0 | 1 => Vec::new(),
        _ => cuts.par_iter().with_max_len(1).map(guess).collect(),
    };

    let (mut joined, mut next) =
        (Joined { lines: shape.lines_above, ..Joined::default() }, Some(shape.start));
    // The last entry is for a file that was not cut, or that is longer than it was said to be.
    for (end, guessed) in guesses.into_iter().chain([(u64::MAX, None)]) {
        let Some(start) = next else { break };
        next = joined.append(match guessed {
            Some((guessed_start, part)) if guessed_start == start => part,
            _ => read_part(start, end),
        })?;
    }
    Ok(joined)
}

impl Joined {
    /// Returns where the next part starts.
    fn append(&mut self, part: Result<Part, Error>) -> Result<Option<u64>, Error> {
        let Part { batches, quirks, dropped, lines, next } = part.map_err(|error| error.after(self.lines))?;
        self.quirks.append(quirks, self.lines);
        self.dropped.append(dropped, self.lines);
        self.batches.extend(batches);
        self.lines += lines;
        Ok(next)
    }
}
