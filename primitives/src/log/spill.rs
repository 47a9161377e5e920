//! Moves the rows of a log between the device and the host.
//!
//! The host has the oldest rows and the device the newest, and those in between may be on both. Rows never change, so
//! one that has been on the host leaves the device again for nothing.

use std::ops::{Range, RangeInclusive};

use corsac_kernel_ir::Domain;

use super::{Chunk, Log};
use crate::host::{Crossing, Direction, Flight};
use crate::{Column, Device, Result, Transfer};

/// Pieces on the host are merged up to this size.
const CRUMB_ROWS: u64 = 1 << 16;

/// Rows of a log that lie side by side on the host.
#[derive(Clone)]
pub(super) struct Spilled {
    /// Their domains may be narrower than the log's.
    pub columns: Vec<Column>,
    /// Where in those the rows start.
    pub first: u64,
    /// The numbers that the rows have in the log.
    pub rows: Range<u64>,
    /// The columns cannot be read before this has landed.
    pub flight: Flight,
}

impl Spilled {
    /// Those of its rows that are among `rows`, if any are.
    pub fn within(&self, rows: &Range<u64>) -> Option<Self> {
        let rows = rows.start.max(self.rows.start)..rows.end.min(self.rows.end);
        (!rows.is_empty()).then(|| Self {
            first: self.first + rows.start - self.rows.start,
            rows,
            ..self.clone()
        })
    }

    pub fn count(&self) -> u64 {
        self.rows.end - self.rows.start
    }
}

impl Log {
    /// The same rows on the host alone, from a log of the host's own device.
    pub fn into_spilled(self) -> Self {
        let spill =
            |Chunk { columns, rows, .. }| Spilled { columns, first: 0, rows, flight: Flight::landed() };
        let spilled = self.chunks.into_iter().filter(|chunk| chunk.count() > 0).map(spill).collect();
        Self { chunks: Vec::new(), spilled, ..self }
    }

    /// The row numbers that are on the device.
    pub fn resident(&self) -> Range<u64> {
        self.chunks.first().map_or(self.count, |chunk| chunk.rows.start)..self.count
    }

    /// Whether the device has all the rows that are held.
    pub fn is_resident(&self) -> bool {
        self.resident() == self.held()
    }

    /// Whether the oldest chunk can leave the device with no copy.
    pub fn is_saved(&self) -> bool {
        self.chunks.first().is_some_and(|chunk| chunk.rows.end <= self.saved())
    }

    /// The host has the rows that are held before this one.
    fn saved(&self) -> u64 {
        self.spilled.last().map_or(self.held().start, |spilled| spilled.rows.end)
    }

    /// Takes the oldest chunk off the device, which has a host. Its memory is free once its rows have landed there.
    pub fn evict_oldest(&mut self, device: &dyn Device) -> Result<()> {
        let Some(chunk) = self.chunks.first() else { return Ok(()) };
        let rows = self.saved().max(chunk.rows.start)..chunk.rows.end;
        if !rows.is_empty() {
            let count = rows.end - rows.start;
            let Chunk { columns, .. } = Chunk::new(device.backing(), &self.domains, 0, count)?;
            let crossing =
                |(from, to): (&Column, &Column)| from.crossing(rows.start - chunk.rows.start, to, 0, count);
            let crossings = chunk.columns.iter().zip(&columns).map(crossing).collect();
            // Fresh pages are slow to fill, so every stream helps.
            let flight = device.send(crossings, Direction::Down, usize::MAX)?;
            self.spilled.push(Spilled { columns, first: 0, rows, flight });
        }
        self.chunks.remove(0);
        Ok(())
    }

    /// Takes all its rows off the device.
    pub fn evict(&mut self, device: &dyn Device) -> Result<()> {
        (0..self.chunks.len()).try_for_each(|_| self.evict_oldest(device))
    }

    /// If any rows are on the host alone, or it has no chunk, puts all its rows on the device as one.
    pub fn fetch(&mut self, device: &dyn Device) -> Result<()> {
        if !self.is_resident() || self.chunks.is_empty() {
            let rows = self.held();
            let (columns, capacity) = (self.copy_out(device, rows.clone())?, rows.end - rows.start);
            self.chunks = vec![Chunk { columns, rows, capacity }];
        }
        Ok(())
    }

    /// Appends the rows that `other` holds from its `first` on, which fit the domains. All are then on the host alone.
    pub fn absorb(&mut self, device: &dyn Device, mut other: Self, first: u64) -> Result<()> {
        other.release(first);
        self.evict(device)?;
        other.evict(device)?;
        for spilled in other.spilled.iter().filter_map(|spilled| spilled.within(&(first..other.count))) {
            let rows = self.count..self.count + spilled.count();
            self.count = rows.end;
            self.spilled.push(Spilled { rows, ..spilled });
            self.merge_crumbs(device.backing())?;
        }
        Ok(())
    }

    /// Each piece on the host costs a launch to scan, so small ones at the end are merged until their sizes fall geometrically.
    fn merge_crumbs(&mut self, host: &dyn Device) -> Result<()> {
        while let [.., before, last] = &self.spilled[..]
            && before.count() <= 2 * last.count()
            && before.count() + last.count() <= CRUMB_ROWS
        {
            let hull = |(a, b): (&Column, &Column)| {
                let (a, b) = (a.domain(), b.domain());
                Domain { min: a.min.min(b.min), max: a.max.max(b.max), ..a }
            };
            let domains = Vec::from_iter(before.columns.iter().zip(&last.columns).map(hull));
            let (rows, kept) = (before.rows.start..last.rows.end, self.spilled.len() - 2);
            let columns = join(host, &domains, &self.spilled[kept..])?;
            self.spilled.splice(kept.., [Spilled { columns, first: 0, rows, flight: Flight::landed() }]);
        }
        Ok(())
    }

    /// Of a log that is on the host alone, at least the rows whose `column` has one of `values`.
    pub fn candidates(&self, column: usize, values: &RangeInclusive<i64>) -> Self {
        debug_assert!(self.resident().is_empty());
        let mut log = Self::new(self.domains.clone());
        for spilled in &self.spilled {
            let Domain { min, max, .. } = spilled.columns[column].domain();
            if min <= *values.end() && *values.start() <= max {
                let rows = log.count..log.count + spilled.count();
                log.count = rows.end;
                log.spilled.push(Spilled { rows, ..spilled.clone() });
            }
        }
        log
    }

    /// A copy of all its rows, as a log of the host's own device.
    pub fn copy_to_host(&self, device: &dyn Device) -> Result<Self> {
        let mut log = self.clone();
        log.evict(device)?;
        Ok(Self::from_columns(join(device.backing(), &self.domains, &log.spilled)?, self.count))
    }
}

/// The rows of some pieces, one after another in new columns of the host.
fn join(host: &dyn Device, domains: &[Domain], pieces: &[Spilled]) -> Result<Vec<Column>> {
    let Chunk { columns, .. } = Chunk::new(host, domains, 0, pieces.iter().map(Spilled::count).sum())?;
    let mut at = 0;
    for piece in pieces {
        piece.flight.wait()?;
        for (from, to) in piece.columns.iter().zip(&columns) {
            host.transfer(&Transfer::recode(from, piece.first, to, at..at + piece.count()))?;
        }
        at += piece.count();
    }
    Ok(columns)
}

impl Column {
    /// A copy of `count` rows, between this column from its row `first` and one on the host that is as wide.
    pub(crate) fn crossing(&self, first: u64, host: &Self, host_first: u64, count: u64) -> Crossing {
        let width = self.domain().bytes() as u64;
        assert!(
            host.domain().bytes() as u64 == width
                && first + count <= self.capacity()
                && host_first + count <= host.capacity()
        );
        Crossing {
            device: (self.buffer().clone(), first * width),
            host: (host.buffer().clone(), host_first * width),
            bytes: count * width,
        }
    }
}
