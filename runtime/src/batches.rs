//! Runs a loop a batch at a time, each confined to a window of one column's values.
//!
//! Between batches every row is on the host: **done**, if it has been taken, or else **waiting**. The windows sweep up
//! and down the values for as long as any row waits. So a loop that splits by the column takes one sweep, and so does any
//! whose values only rise. A window that does not fit is halved, and one that has room to spare doubles the next.
//!
//! Where derivations keep hopping between windows, each batch finds little for what it has to load. Batches are then given up.

use std::ops::RangeInclusive;

use corsac_kernel_ir::{Domain, Ports, Program, Windows};
use corsac_primitives::{Device, Log, Result};

use crate::variables::Variables;

/// A window's bit matrices, or its rows in hash tables, should take this part of the memory.
const WINDOW_SHARE: u64 = 4;
/// About what a row takes in a log and a hash table, at most.
const BYTES_PER_ROW: u64 = 32;
/// Bit matrices that need more windows than this are too sparse to size them by.
const MOST_FIRST_WINDOWS: u128 = 64;
/// A batch is **thin** if it loads this many times the rows that it finds. Batches are given up after as many of those.
const THIN: u64 = 64;
/// Starting a batch costs about as much as loading this many rows.
const START_ROWS: u64 = 1 << 12;

pub(crate) struct Batches {
    /// The latest plan, before it is confined.
    program: Program,
    windows: Windows,
    /// One of each for each member.
    done: Vec<Log>,
    waiting: Vec<Log>,
    ports: Vec<Ports>,
    window: RangeInclusive<i64>,
    /// The value at which the next window starts, and whether that reaches up from it.
    cursor: i128,
    rising: bool,
    width: i128,
    /// How many batches have been thin, less those that have not.
    thin: u64,
}

impl Batches {
    /// Starts from the rows that the first block of a program has derived.
    pub fn new(
        device: &dyn Device,
        program: &Program,
        windows: Windows,
        variables: &mut Variables,
    ) -> Result<Self> {
        let (mut done, mut waiting, mut values, mut bits) = (Vec::new(), Vec::new(), 1, 0);
        for &(_, log, column) in &windows.members {
            let domains = program.columns(log);
            done.push(Log::new(domains.to_vec()));
            waiting.push_mut(Log::new(domains.to_vec())).absorb(device, variables.take(log), 0)?;
            values = values.max(i128::from(domains[column].span()) + 1);
            bits += Domain::last_key(domains.iter().copied()).map_or(u64::MAX, |last| last) as u128;
        }
        let count = (bits / 8).div_ceil((device.ledger().limit() / WINDOW_SHARE).max(1).into());
        let width = (values / if count <= MOST_FIRST_WINDOWS { count.max(2) as i128 } else { 2 }).max(1);
        let (program, ports, cursor) = (program.clone(), Vec::new(), i128::MIN);
        Ok(Self {
            program,
            windows,
            done,
            waiting,
            ports,
            window: 0..=0,
            cursor,
            rising: true,
            width,
            thin: 0,
        })
    }

    /// The program for the next window, unless no row is waiting.
    pub fn next(&mut self, device: &dyn Device) -> Result<Option<Program>> {
        let Some((least, most)) = self.bounds(device, self.waiting.iter())? else { return Ok(None) };
        self.rising = if self.rising { self.cursor <= most } else { self.cursor < least };
        self.cursor = self.cursor.clamp(least, most);
        let end = if self.rising { self.cursor + self.width - 1 } else { self.cursor - self.width + 1 };
        let bound = |value: i128| value.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        self.window = bound(self.cursor.min(end))..=bound(self.cursor.max(end));
        Ok(Some(self.confine(true)))
    }

    /// Gives the program of a window its rows.
    pub fn supply(&self, variables: &mut Variables) {
        for (at, ports) in self.ports.iter().enumerate() {
            variables.put(ports.done, self.done[at].candidates(self.windows.members[at].2, &self.window));
            variables.put(ports.waiting, self.waiting[at].clone());
        }
    }

    /// The program that takes over the window from a later plan, if that can.
    pub fn switch(&mut self, program: Program) -> Option<Program> {
        self.windows = Windows::of(&program).filter(|windows| self.windows.agree(windows))?;
        self.program = program;
        Some(self.confine(false))
    }

    fn confine(&mut self, begins: bool) -> Program {
        let program;
        (program, self.ports) = self.windows.confine(&self.program, &self.window, begins);
        program
    }

    /// Takes the rows of a window that has reached its fixpoint, and says whether batches are still worth running.
    pub fn collect(&mut self, device: &dyn Device, mut variables: Variables) -> Result<bool> {
        if 2 * variables.rows_made() * BYTES_PER_ROW <= device.ledger().limit() / WINDOW_SHARE {
            self.width = (2 * self.width).min(1 << 64);
        }
        let (start, end) = (i128::from(*self.window.start()), i128::from(*self.window.end()));
        self.cursor = if self.rising { end + 1 } else { start - 1 };
        let (mut loaded, before) = (START_ROWS, self.rows());
        for (at, ports) in self.ports.iter().enumerate() {
            let old = variables.log(ports.old).count();
            loaded += old + self.waiting[at].count();
            self.done[at].absorb(device, variables.take(ports.log), old)?;
            self.waiting[at] = variables.take(ports.rest);
            self.waiting[at].absorb(device, variables.take(ports.outbox), 0)?;
        }
        self.thin =
            if loaded / THIN > self.rows() - before { self.thin + 1 } else { self.thin.saturating_sub(1) };
        Ok(self.thin < THIN)
    }

    /// After a window has run out of memory, says whether a narrower one might not.
    pub fn narrow(&mut self, device: &dyn Device, variables: &Variables) -> Result<bool> {
        // The values that it had reached may be a small part of it.
        let reached = self.bounds(device, self.ports.iter().map(|ports| variables.log(ports.log)))?;
        let reach = reached.map_or(0, |(least, most)| (most - self.cursor).max(self.cursor - least));
        self.width = (reach + 1) / 2;
        let passing =
            self.ports.iter().flat_map(|it| [it.done, it.waiting, it.rest]).map(|log| variables.rows(log));
        let own = variables.rows_made().saturating_sub(passing.sum());
        Ok(self.width > 0 && 2 * own * BYTES_PER_ROW > device.ledger().limit() / WINDOW_SHARE)
    }

    /// The least and the greatest value that windows bound, in a log for each member.
    fn bounds<'l>(
        &self,
        device: &dyn Device,
        logs: impl Iterator<Item = &'l Log>,
    ) -> Result<Option<(i128, i128)>> {
        let (mut least, mut most) = (i128::MAX, i128::MIN);
        for (log, &(_, _, column)) in logs.zip(&self.windows.members).filter(|(log, _)| log.count() > 0) {
            let Domain { min, max, .. } = log.measure(device, &[column])?[column];
            (least, most) = (least.min(min.into()), most.max(max.into()));
        }
        Ok((least <= most).then_some((least, most)))
    }

    /// The rows that are done.
    pub fn rows(&self) -> u64 {
        self.done.iter().map(Log::count).sum()
    }

    /// Puts them in the logs of the members, as `windows` has those.
    pub fn finish(self, windows: &Windows, variables: &mut Variables) {
        windows.members.iter().zip(self.done).for_each(|(&(_, log, _), rows)| variables.put(log, rows));
    }
}
