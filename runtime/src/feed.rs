//! Hands a pipeline its source, a chunk at a time from the device and a tile at a time from the host.

use std::ops::Range;
use std::rc::Rc;

use corsac_kernel_ir::{Pipeline, Step, VariableId};
use corsac_primitives::{Column, Result, Tile, Tiles, Tiling, Work};

use crate::interpreter::Interpreter;
use crate::weight::weights;

/// How far one pipeline has got with its source.
pub(crate) struct Progress {
    /// The rows to run, if not those that the pipeline names.
    rows: Option<Range<u64>>,
    /// The rows before this have been run, or are pending.
    pub taken: u64,
    /// Each with the chunk that it is on. The handles are copied, since the source may be a log that the wave adds to.
    pub pending: Vec<(Rc<[Column]>, Work)>,
    /// While its rows come from the host.
    tiles: Option<Tiles>,
}

impl Progress {
    /// How the rows that it is on were cut, if they are from the host.
    pub fn tiling(&self) -> Option<Tiling> {
        self.tiles.as_ref().map(|tiles| tiles.tiling)
    }
}

impl Interpreter<'_, '_> {
    /// Before the first of some `rows` of its source, or else of those that it names.
    pub(crate) fn start(&self, pipeline: &Pipeline, rows: Option<Range<u64>>) -> Progress {
        let taken = rows.clone().unwrap_or_else(|| self.variables.source_rows(pipeline)).start;
        Progress { rows, taken, pending: Vec::new(), tiles: None }
    }

    /// About how many rows have been run, and how many are left.
    pub(crate) fn standing(&self, pipeline: &Pipeline, progress: &Progress) -> (u64, u64) {
        let rows = progress.rows.clone().unwrap_or_else(|| self.variables.source_rows(pipeline));
        let pending = progress.pending.iter().map(|(_, work)| work.rows_left()).sum::<u64>();
        (
            (progress.taken - rows.start).saturating_sub(pending),
            rows.end.saturating_sub(progress.taken) + pending,
        )
    }

    /// If a pipeline of a wave has nothing pending, makes work of its next rows.
    pub(crate) fn refill(
        &mut self,
        (wave, channels): (&[Pipeline], &[VariableId]),
        pipeline: &Pipeline,
        progress: &mut Progress,
    ) -> Result<()> {
        if !progress.pending.is_empty() {
            return Ok(());
        }
        let (device, rows) =
            (self.device, progress.taken..progress.taken + self.standing(pipeline, progress).1);
        let (columns, rows) = match pipeline.source {
            _ if rows.is_empty() => return Ok(()),
            None => (Rc::default(), rows),
            Some((log, _)) => {
                match self.next_tile(wave, pipeline, (log, rows.clone()), &mut progress.tiles)? {
                    Some(Tile { columns, rows }) => (columns.into(), 0..rows.end - rows.start),
                    None => {
                        let Some((_, slice)) = self.variables.log(log).slices(rows).next() else {
                            unreachable!("rows that are not on the host alone are on the device")
                        };
                        (slice.columns.into(), slice.rows)
                    }
                }
            }
        };
        progress.taken += rows.end - rows.start;
        progress.pending.push((columns, Work::source(device.profile(), rows)));
        if let Some((log, _)) = pipeline.source.filter(|(log, _)| channels.contains(log)) {
            self.variables.log_mut(log).release(progress.taken);
        }
        Ok(())
    }

    /// The first of some rows of a log, if those are on the host.
    fn next_tile(
        &mut self,
        wave: &[Pipeline],
        pipeline: &Pipeline,
        (source, rows): (VariableId, Range<u64>),
        tiles: &mut Option<Tiles>,
    ) -> Result<Option<Tile>> {
        loop {
            if let Some(coming) = tiles
                && let Some(tile) = self.with_room(wave, |it| coming.next(it.device))?
            {
                self.report.spills.tiles += 1;
                return Ok(Some(tile));
            }
            *tiles = None;
            let log = self.variables.log(source);
            if rows.start >= log.resident().start {
                return Ok(None);
            }
            let loads = |column: &usize| {
                pipeline.steps.iter().any(
                    |it| matches!(it, Step::Load { from, column: at, .. } if (*from, at) == (source, column)),
                )
            };
            let (wanted, weights) =
                ((0..log.domains().len()).filter(loads).collect(), weights(self.program, pipeline));
            let tiling = tiles.insert(Tiles::new(self.device, log, rows.clone(), wanted, weights)).tiling;
            if self.options.analyze {
                let cost = self.report.costs.entry(pipeline.origin).or_default();
                cost.predicted += tiling.predicted;
                cost.tiling = cost.tiling.into_iter().chain([tiling]).max_by_key(|it| it.predicted);
            }
        }
    }
}
