//! Runs a pipeline whose sets, indexes and tables do not fit the device together, in passes over shares of them.
//!
//! No size is foreseen. A pass that runs out of memory is undone, the largest thing in it is halved, and it is tried again.
//! What has been learned serves the later rounds of a loop. Where halving cannot help, or a loop has many small rounds,
//! the pipeline **overflows**: what does not fit is allocated in the host's memory.

use std::ops::Range;

use corsac_kernel_ir::{Kernel, Lookup, Outlet, Pipeline, Share, Step, Strand, VariableId};
use corsac_primitives::{Device, Executable, Log};

use crate::error::Stop;
use crate::interpreter::Interpreter;

/// Each pass scans the whole source. Past `1 << MOST_BITS` of them, reaching across the bus is quicker.
const MOST_BITS: u32 = 9;
const MOST_TINY_BITS: u32 = 4;
/// A run is **thin** if its passes read this many times the rows of its source. After as many of those, making the whole once,
/// and reaching across the bus for each row, would have been quicker.
const THIN: u64 = 64;
/// Something that takes less than this part of the memory is not why that ran out.
const NEGLIGIBLE_SHARE: u64 = 16;
/// The most that a row is likely to take while its set or its index is being made.
const BUILD_BYTES_PER_ROW: u64 = 64;

/// Whether a device has room for pieces that are worth cutting. With tiny buffers any are.
pub(crate) fn divides(device: &dyn Device) -> bool {
    device.profile().tiny || !device.ledger().is_cramped()
}

/// How a strand has been divided so far.
#[derive(Default)]
pub(crate) struct Division {
    /// Each lookup has `1 << bits` shares. With 0 it uses the whole.
    lookups: Vec<u32>,
    /// The same for the sink, unless that uses the whole. One share of a set holds only the rows of this run.
    sink: Option<u32>,
    overflows: bool,
    thin_runs: u64,
}

impl Division {
    fn whole(strand: &Strand, overflows: bool) -> Self {
        Self { lookups: vec![0; strand.lookups.len()], overflows, ..Self::default() }
    }

    fn is_whole(&self) -> bool {
        self.sink.is_none() && self.lookups.iter().all(|&bits| bits == 0)
    }
}

/// The sizes of what a pipeline writes, before it runs.
struct Checkpoint {
    /// The logs with no set. Rows that went through a set can stay, since they will not come twice.
    logs: Vec<(VariableId, u64)>,
    tables: Vec<VariableId>,
    rows: u64,
    tally: Option<u64>,
}

impl Interpreter<'_, '_> {
    /// `divisions` is empty until the pipeline has failed to fit as it is.
    pub(crate) fn run_in_shares(
        &mut self,
        (kernel, executable): (&Kernel, &dyn Executable),
        strands: &[Strand],
        divisions: &mut Vec<Division>,
    ) -> Result<(), Stop> {
        self.overflows = false;
        if let ([pipeline], []) = (kernel.pipelines(), &divisions[..]) {
            let checkpoint = self.checkpoint(pipeline);
            match self.run_wave(kernel, executable, None) {
                Err(stop) if stop.is_full() => self.undo(pipeline, checkpoint),
                outcome => return outcome,
            }
            divisions.extend(strands.iter().map(|strand| Division::whole(strand, !divides(self.device))));
        }
        if divisions.iter().all(|division| division.overflows && division.is_whole()) {
            self.overflows = true;
            return self.run_wave(kernel, executable, None);
        }
        strands.iter().zip(divisions).try_for_each(|(strand, division)| self.run_strand(strand, division))
    }

    fn run_strand(&mut self, strand: &Strand, division: &mut Division) -> Result<(), Stop> {
        let source = self.variables.source_rows(&strand.pipeline);
        if source.is_empty() {
            return Ok(());
        }
        let lookups = strand
            .lookups
            .iter()
            .zip(&division.lookups)
            .filter(|(_, bits)| **bits > 0)
            .map(|(it, _)| it.whole);
        let divided = lookups.chain(strand.sink.zip(division.sink).map(|(it, _)| it.whole));
        division.thin_runs += u64::from(
            divided.map(|it| self.variables.rows(it)).sum::<u64>() / THIN >= source.end - source.start,
        );
        if division.thin_runs == THIN {
            *division = Division::whole(strand, true);
        }
        // A round may well derive fewer rows than the last.
        division.sink = division.sink.map(|bits| bits.saturating_sub(1));
        let mut left = Vec::from_iter(Share::all(division.sink.unwrap_or(0)));
        let table = strand.sink.filter(|sink| self.program.as_groups(sink.whole).is_some());
        table.iter().try_for_each(|table| self.variables.allocate(table.other))?;
        while let Some(share) = left.pop() {
            let (checkpoint, mut building) = (self.checkpoint(&strand.pipeline), None);
            self.overflows = division.overflows;
            let sink = strand.sink.filter(|_| division.sink.is_some());
            let outcome = self.run_share(strand, division, sink.map(|sink| (sink, share)), &mut building);
            self.pinned.clear();
            let is_full = !division.overflows && outcome.as_ref().is_err_and(Stop::is_full);
            if is_full {
                left.extend(self.divide(strand, division, share, building));
                self.undo(&strand.pipeline, checkpoint);
            }
            let copies = strand.lookups.iter().map(|it| it.copy).chain(sink.map(|it| it.copy));
            copies
                .chain(sink.filter(|_| table.is_none()).map(|it| it.other))
                .for_each(|it| self.free_copy(it));
            if !is_full {
                outcome?;
            }
        }
        if let Some(table) = table.filter(|_| division.sink.is_some()) {
            self.variables.close_as(table.whole, table.other);
        }
        Ok(())
    }

    /// Makes the passes for one share of the sink. If it fails, `building` is the lookup that was being made, if one was.
    fn run_share(
        &mut self,
        strand: &Strand,
        division: &Division,
        sink: Option<(Outlet, Share)>,
        building: &mut Option<usize>,
    ) -> Result<(), Stop> {
        let Some((sink, share)) = sink else {
            return self.cover(strand, division, None, &mut Vec::new(), building);
        };
        self.allocate_copy(sink.copy)?;
        self.cover(strand, division, Some(share), &mut Vec::new(), building)?;
        strand.lookups.iter().for_each(|lookup| self.free_copy(lookup.copy));
        let log = self.program.log_of(sink.copy).0;
        match sink.meet(self.program, strand) {
            Some(_) if self.variables.log(log).count() == 0 => return Ok(()),
            Some(meet) => {
                self.allocate_copy(sink.other)?;
                self.run_pipeline(meet, Some(self.variables.log(self.program.log_of(sink.whole).0).held()))?;
            }
            None => self.variables.close(sink.copy),
        }
        self.variables.free(sink.copy);
        self.variables.discard(sink.whole);
        // Half of it could not be undone.
        self.overflows = true;
        self.run_pipeline(sink.hand_in(self.program, strand), None)
    }

    /// Makes a pass for each combination of shares of the lookups after those that have been `chosen`.
    fn cover(
        &mut self,
        strand: &Strand,
        division: &Division,
        sink: Option<Share>,
        chosen: &mut Vec<Option<Share>>,
        building: &mut Option<usize>,
    ) -> Result<(), Stop> {
        let (at, pinned) = (chosen.len(), self.pinned.len());
        let Some(lookup) = strand.lookups.get(at) else {
            (*building, self.report.spills.passes) = (None, self.report.spills.passes + 1);
            return self.run_pipeline(strand.pass(self.program, chosen, sink), None);
        };
        for share in Share::all(division.lookups[at]) {
            *building = Some(at);
            let share = Some(share).filter(|share| share.bits() > 0);
            let variable = share.map_or(lookup.whole, |_| lookup.copy);
            share.map_or(Ok(()), |share| self.fill(strand, lookup, share))?;
            self.pin(variable);
            self.with_room(&[], |it| it.restore(variable))?;
            if share.is_some() && !self.program.reads_log(variable) {
                self.variables.log_mut(self.program.log_of(variable).0).release_all();
            }
            chosen.push(share);
            self.cover(strand, division, sink, chosen, building)?;
            chosen.pop();
            self.pinned.truncate(pinned);
        }
        Ok(())
    }

    /// Gives the log of a lookup's copy the rows of a share.
    fn fill(&mut self, strand: &Strand, lookup: &Lookup, share: Share) -> Result<(), Stop> {
        let ([whole, copy], rows) =
            ([lookup.whole, lookup.copy].map(|it| self.program.log_of(it).0), self.rows_seen(lookup));
        self.allocate_copy(lookup.copy)?;
        if !lookup.by_rows {
            return self.run_pipeline(lookup.fill(self.program, strand, share), Some(rows));
        }
        let rows = share.of(rows);
        let columns = self.with_room(&[], |it| {
            it.variables.log(whole).project(it.device, lookup.columns(), rows.clone())
        })?;
        self.variables.put(copy, Log::from_columns(columns, rows.end - rows.start));
        Ok(())
    }

    /// Halves what is most to blame for a failure in a share of the sink, and gives the shares to run in its place.
    fn divide(
        &self,
        strand: &Strand,
        division: &mut Division,
        share: Share,
        building: Option<usize>,
    ) -> Vec<Share> {
        let limit = self.device.ledger().limit();
        // What failed to grow has no size to show. Anything that has more than a fair part goes before it.
        let weight = |variable, rows: u64, has_failed: bool| {
            let fair = limit / (strand.lookups.len() as u64 + 1);
            let wanted = if has_failed { rows.saturating_mul(BUILD_BYTES_PER_ROW).min(fair) } else { 0 };
            Some(self.variables.bytes(variable).max(wanted))
                .filter(|&bytes| rows > 1 && bytes >= limit / NEGLIGIBLE_SHARE)
        };
        let lookups =
            strand.lookups.iter().zip(&division.lookups).enumerate().filter_map(|(at, (lookup, &bits))| {
                let (variable, rows) =
                    (if bits > 0 { lookup.copy } else { lookup.whole }, self.rows_seen(lookup));
                Some((weight(variable, (rows.end - rows.start) >> bits, building == Some(at))?, Some(at)))
            });
        let sink = strand.sink.and_then(|sink| {
            let variable = if division.sink.is_some() { sink.copy } else { sink.whole };
            Some((weight(variable, self.variables.rows(variable), building.is_none())?, None))
        });
        let most = if self.device.profile().tiny { MOST_TINY_BITS } else { MOST_BITS };
        match lookups.chain(sink).max() {
            Some(_) if division.lookups.iter().sum::<u32>() + share.bits() >= most => {
                division.lookups.fill(0);
                division.overflows = true;
            }
            Some((_, Some(at))) => division.lookups[at] += 1,
            Some((_, None)) if division.sink.is_none() && strand.pipeline.folds().next().is_none() => {
                division.sink = Some(0)
            }
            Some((_, None)) => {
                division.sink = division.sink.max(Some(share.bits() + 1));
                return share.halves().into();
            }
            None => division.overflows = true,
        }
        vec![share]
    }

    fn rows_seen(&self, lookup: &Lookup) -> Range<u64> {
        let log = self.variables.log(self.program.log_of(lookup.whole).0);
        lookup.version.map_or(0..log.count(), |version| log.rows(version))
    }

    /// Runs a pipeline that is no part of the program, on some `rows` of its source or else on those that it names.
    fn run_pipeline(&mut self, pipeline: Pipeline, rows: Option<Range<u64>>) -> Result<(), Stop> {
        let kernel = Kernel::Pipeline(pipeline);
        self.run_wave(&kernel, &*self.device.prepare(self.program, &kernel), rows)
    }

    /// The copy itself is made when it is first needed.
    fn allocate_copy(&mut self, copy: VariableId) -> Result<(), Stop> {
        self.variables.discard(copy);
        Ok(self.variables.allocate(self.program.log_of(copy).0)?)
    }

    fn free_copy(&mut self, copy: VariableId) {
        self.variables.free(copy);
        self.variables.free(self.program.log_of(copy).0);
    }

    fn checkpoint(&self, pipeline: &Pipeline) -> Checkpoint {
        let (mut logs, mut tables) = (Vec::new(), Vec::new());
        for step in &pipeline.steps {
            match *step {
                Step::Emit { log, set: None, .. } => logs.push((log, self.variables.log(log).count())),
                Step::Fold { groups, .. } => tables.push(groups),
                _ => {}
            }
        }
        let tally = self.report.costs.get(&pipeline.origin).map(|cost| cost.tally);
        Checkpoint { logs, tables, rows: self.report.rows, tally }
    }

    /// A table was empty before, since no other pipeline folds into it.
    fn undo(&mut self, pipeline: &Pipeline, Checkpoint { logs, tables, rows, tally }: Checkpoint) {
        logs.into_iter().for_each(|(log, count)| self.variables.log_mut(log).truncate(count));
        tables.into_iter().for_each(|table| self.variables.discard(table));
        self.report.rows = rows;
        self.report.costs.entry(pipeline.origin).and_modify(|cost| cost.tally = tally.unwrap_or(0));
    }
}
