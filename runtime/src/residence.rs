//! Keeps what a kernel needs on the device, and makes room by evicting the rest.
//!
//! Only logs go to the host. A set or an index holds nothing that its log does not, so it is dropped, and made again when
//! it is next needed. Nothing is evicted until memory runs short, and nothing comes back until it is read.

use std::collections::HashSet;

use corsac_kernel_ir::{Home, Pipeline, RelationId, Step, VariableId, VariableKind, Version};
use corsac_primitives::{Error, Log, Placement, Result};

use crate::interpreter::Interpreter;

/// Before each launch, this part of the memory is made free for its small needs.
const MARGIN_SHARE: u64 = 16;
/// Once memory has run short, this part is. Rows then leave while kernels run, and no allocation waits for them.
const PRESSED_SHARE: u64 = 4;
/// An allocation that fails has at least this part evicted, and twice as much each time that it fails again.
const EVICTED_SHARE: u64 = 8;

/// Something that can leave the device.
#[derive(Clone, Copy)]
enum Victim {
    /// The oldest chunk of a log that the program does not use.
    Stored(RelationId),
    /// The oldest chunk of a log, or all of a set or an index.
    Own(VariableId),
}

/// What it costs to do without something, from the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    /// Rows that the program does not read.
    Idle,
    /// Rows that a loop has finished with, unless it makes a set or an index again.
    Old,
    /// Rows that may be scanned.
    Scanned,
    /// A set or an index.
    Derived,
    /// The chunk that a log is being written to.
    Open,
}

impl Interpreter<'_, '_> {
    /// Does some work that can be tried again, while evicting what the `busy` pipelines can do without. If that is not
    /// enough it fails as [`Error::Full`], unless it may overflow.
    pub(crate) fn with_room<T>(
        &mut self,
        busy: &[Pipeline],
        mut work: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let device = self.device;
        let mut bytes = device.ledger().limit() / EVICTED_SHARE;
        loop {
            let near = device.place(Placement::Near);
            let outcome = work(self);
            drop(near);
            let Err(Error::Full { needed }) = outcome else { return outcome };
            self.variables.pressed = true;
            if !self.evict(busy, bytes.max(needed), Loss::Open)? {
                self.report.spills.overflows += u64::from(self.overflows);
                return if self.overflows { work(self) } else { outcome };
            }
            bytes = bytes.saturating_mul(2);
        }
    }

    /// Starts to evict, if little memory is free or about to be. It leaves the room that has been made in sinks.
    pub(crate) fn keep_margin(&mut self, busy: &[Pipeline]) -> Result<()> {
        let ledger = self.device.ledger();
        // Spilling frees nothing of a limit on the device and its host together.
        let Some(host) = self.device.host().filter(|_| ledger.limit() < ledger.whole().limit()) else {
            return Ok(());
        };
        let margins = [(PRESSED_SHARE, Loss::Old), (MARGIN_SHARE, Loss::Derived)];
        for (share, most) in margins.into_iter().skip((!self.variables.pressed).into()) {
            let lacking =
                (ledger.limit() / share).saturating_sub(ledger.limit().saturating_sub(ledger.used()));
            if lacking > 0 {
                self.variables.pressed |= self.evict(busy, lacking.saturating_sub(host.leaving()), most)?;
            }
        }
        Ok(())
    }

    /// Brings back what some pipelines cannot run without.
    pub(crate) fn make_ready(&mut self, pipelines: &[Pipeline]) -> Result<()> {
        if !self.variables.pressed {
            return Ok(());
        }
        self.needs(pipelines)
            .into_iter()
            .try_for_each(|needed| self.with_room(pipelines, |it| it.restore(needed)))
    }

    /// Puts all of a variable on the device.
    pub(crate) fn restore(&mut self, variable: VariableId) -> Result<()> {
        let (log, _) = self.program.log_of(variable);
        if log == variable || self.program.reads_log(variable) {
            self.move_rows(log, Log::fetch)?;
        }
        self.variables.restore(variable)
    }

    /// Has a variable stay on the device, until `pinned` is truncated.
    pub(crate) fn pin(&mut self, variable: VariableId) {
        self.pinned.push(variable);
        self.pinned.extend(self.program.reads_log(variable).then(|| self.program.log_of(variable).0));
    }

    /// Moves the rows of a log. The store has an input's too.
    pub(crate) fn move_rows(
        &mut self,
        variable: VariableId,
        how: fn(&mut Log, &dyn corsac_primitives::Device) -> Result<()>,
    ) -> Result<()> {
        let log = self.variables.log_mut(variable);
        how(log, self.device)?;
        if let Home::Input(relation) = self.program.log_of(variable).1.home {
            self.store.logs.insert(relation, log.clone());
        }
        Ok(())
    }

    /// The logs that must be whole, and then the sets, indexes and tables.
    fn needs(&self, pipelines: &[Pipeline]) -> Vec<VariableId> {
        let used = |step: &Step| match *step {
            Step::Emit { set, .. } => set,
            Step::Fold { groups, .. } | Step::Improve { groups, .. } => Some(groups),
            _ => step.variable().filter(|&it| self.program.log_of(it).0 != it),
        };
        let logs = pipelines.iter().flat_map(|pipeline| self.program.needs_whole(pipeline));
        logs.chain(pipelines.iter().flat_map(|pipeline| &pipeline.steps).filter_map(used)).collect()
    }

    /// Evicts about so many bytes, with no more than the `most` loss. Says whether it found anything but unused room.
    fn evict(&mut self, busy: &[Pipeline], bytes: u64, most: Loss) -> Result<bool> {
        let kept = HashSet::from_iter(self.needs(busy).into_iter().chain(self.pinned.iter().copied()));
        let (mut freed, mut found) = (0, false);
        while freed < bytes
            && let Some((_, victim)) =
                self.victims(&kept).min_by_key(|&(loss, _)| loss).filter(|it| it.0.0 <= most)
        {
            let oldest =
                |log: &Log| log.chunks().first().map_or((0, false), |it| (it.bytes(), it.count() > 0));
            let (size, is_used) = match victim {
                Victim::Stored(relation) => {
                    let Some(log) = self.store.logs.get_mut(&relation) else { break };
                    let size = oldest(log);
                    log.evict_oldest(self.device).map(|()| size)?
                }
                Victim::Own(log) if self.program.log_of(log).0 == log => {
                    let size = oldest(self.variables.log(log));
                    self.move_rows(log, Log::evict_oldest).map(|()| size)?
                }
                Victim::Own(derived) => {
                    let size = self.variables.bytes(derived);
                    self.variables.discard(derived);
                    self.report.spills.dropped += 1;
                    (size, true)
                }
            };
            (freed, found) = (freed + size, found || is_used);
        }
        Ok(found)
    }

    /// Each with its loss, and whether it has to be copied first.
    fn victims<'s>(&'s self, kept: &'s HashSet<VariableId>) -> impl Iterator<Item = ((Loss, bool), Victim)> {
        let all = || (0..self.program.variables.len()).map(VariableId);
        let input = |variable| {
            if let Home::Input(it) = self.program.log_of(variable).1.home { Some(it) } else { None }
        };
        let inputs =
            HashSet::<_>::from_iter(all().filter(|&it| self.variables.is_present(it)).filter_map(input));
        let stored = self.store.logs.iter().filter(move |(it, log)| !inputs.contains(it) && takes_room(log));
        let stored = stored.map(|(&relation, log)| ((Loss::Idle, !log.is_saved()), Victim::Stored(relation)));

        let present = move || all().filter(|&it| self.variables.is_present(it));
        let read = HashSet::<_>::from_iter(
            present().filter(|&it| self.program.reads_log(it)).map(|it| self.program.log_of(it).0),
        );
        let loss = move |variable: VariableId| match &self.program[variable].kind {
            VariableKind::Log(shape) if !read.contains(&variable) => {
                let log = self.variables.log(variable);
                let loss = match log.chunks() {
                    _ if !takes_room(log) => return None,
                    [_] if !matches!(shape.home, Home::Input(_)) => Loss::Open,
                    [oldest, ..] if oldest.rows.end <= log.rows(Version::Old).end => Loss::Old,
                    // A log that no loop advances has no old rows, but is not read until it is complete.
                    _ if log.rows(Version::New) == (0..log.count())
                        && !matches!(shape.home, Home::Input(_)) =>
                    {
                        Loss::Old
                    }
                    _ => Loss::Scanned,
                };
                Some((loss, !log.is_saved()))
            }
            VariableKind::Set(_) | VariableKind::Index(_) => {
                (self.variables.bytes(variable) > 0).then_some((Loss::Derived, false))
            }
            VariableKind::Log(_) | VariableKind::Groups(_) => None,
        };
        let own = present()
            .filter(|it| !kept.contains(it))
            .filter_map(move |it| Some((loss(it)?, Victim::Own(it))));
        stored.chain(own)
    }
}

/// Chunks that have overflowed are better left where they are.
fn takes_room(log: &Log) -> bool {
    log.chunks().iter().any(|chunk| chunk.bytes() > 0)
}
