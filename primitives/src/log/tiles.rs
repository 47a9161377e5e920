//! Brings rows from the host a **tile** at a time. While one tile is in use, the next ones are on their way.

use std::collections::VecDeque;
use std::ops::Range;

use corsac_kernel_ir::Domain;

use super::Log;
use super::spill::Spilled;
use crate::host::{Direction, Flight};
use crate::model::{Tiling, Weight};
use crate::{Column, Device, Error, Result, Slice, Transfer};

/// Some columns of some rows that are on the host, in order.
pub struct Tiles {
    domains: Vec<Domain>,
    wanted: Vec<usize>,
    /// What has not set out yet.
    waiting: VecDeque<Spilled>,
    arriving: VecDeque<Arrival>,
    /// How they are cut and sent.
    pub tiling: Tiling,
}

/// Rows on the device, each column of which starts with the first of them.
pub struct Tile {
    /// One for each column of the log. Those that were not wanted have no rows.
    pub columns: Vec<Column>,
    /// The numbers that the rows have in the log.
    pub rows: Range<u64>,
}

struct Arrival {
    tile: Tile,
    /// The columns that cross in a narrower form than the tile's, each with its position.
    narrow: Vec<(usize, Column)>,
    flight: Flight,
}

impl Tiles {
    /// The `wanted` columns of those of `rows` that are on the host alone, for steps of these weights.
    pub fn new(
        device: &dyn Device,
        log: &Log,
        rows: Range<u64>,
        wanted: Vec<usize>,
        weights: [Weight; 2],
    ) -> Self {
        let rows = rows.start..rows.end.min(log.resident().start);
        let waiting = VecDeque::from_iter(log.spilled.iter().filter_map(|spilled| spilled.within(&rows)));
        let row_bytes = wanted.iter().map(|&at| log.domains[at].bytes() as u64).sum();
        let tiling =
            device.model().tiling(device, waiting.iter().map(Spilled::count).sum(), row_bytes, weights);
        Self { domains: log.domains.clone(), wanted, waiting, arriving: VecDeque::new(), tiling }
    }

    /// Waits for the next tile, and sends for those after it. After an error it can be asked again.
    pub fn next(&mut self, device: &dyn Device) -> Result<Option<Tile>> {
        while self.arriving.len() <= self.tiling.ahead && !self.waiting.is_empty() {
            match self.send(device) {
                Err(Error::Full { .. }) if !self.arriving.is_empty() => break,
                outcome => outcome?,
            }
        }
        let Some(Arrival { tile, narrow, flight }) = self.arriving.front() else { return Ok(None) };
        flight.wait()?;
        for (at, column) in narrow {
            device.transfer(&Transfer::recode(column, 0, &tile.columns[*at], 0..column.capacity()))?;
        }
        Ok(self.arriving.pop_front().map(|arrival| arrival.tile))
    }

    fn send(&mut self, device: &dyn Device) -> Result<()> {
        let Some(spilled) = self.waiting.front() else { return Ok(()) };
        let count = spilled.count().min(self.tiling.rows);
        let rows = spilled.rows.start..spilled.rows.start + count;
        let column =
            |(at, &domain)| Column::new(device, domain, if self.wanted.contains(&at) { count } else { 0 });
        let columns: Vec<_> = self.domains.iter().enumerate().map(column).collect::<Result<_>>()?;
        let (mut narrow, mut crossings) = (Vec::new(), Vec::new());
        for &at in &self.wanted {
            let from = &spilled.columns[at];
            let to = match from.domain() == self.domains[at] {
                true => &columns[at],
                false => &narrow.push_mut((at, Column::new(device, from.domain(), count)?)).1,
            };
            crossings.push(to.crossing(0, from, spilled.first, count));
        }
        spilled.flight.wait()?;
        let flight = device.send(crossings, Direction::Up, self.tiling.streams)?;
        match spilled.within(&(rows.end..u64::MAX)) {
            Some(rest) => self.waiting[0] = rest,
            None => drop(self.waiting.pop_front()),
        }
        self.arriving.push_back(Arrival { tile: Tile { columns, rows }, narrow, flight });
        Ok(())
    }
}

impl Log {
    /// Calls `visit` on some rows wherever they are, a part at a time, with the number of the part's first row. Only the
    /// `wanted` columns of a part can be read.
    pub fn visit<E: From<Error>>(
        &self,
        device: &dyn Device,
        rows: Range<u64>,
        wanted: impl IntoIterator<Item = usize>,
        mut visit: impl FnMut(u64, Slice) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        if rows.start < rows.end.min(self.resident().start) {
            let mut tiles =
                Tiles::new(device, self, rows.clone(), wanted.into_iter().collect(), Default::default());
            while let Some(Tile { columns, rows }) = tiles.next(device)? {
                visit(rows.start, Slice { columns: &columns, rows: 0..rows.end - rows.start })?;
            }
        }
        self.slices(rows).try_for_each(|(first, slice)| visit(first, slice))
    }
}

/// Tiles that are abandoned must not hold memory that the next attempt is counting on.
impl Drop for Tiles {
    fn drop(&mut self) {
        self.arriving.iter().for_each(|arrival| drop(arrival.flight.wait()));
    }
}
