//! The device that every machine has: its cores, on rayon.
//!
//! Every call finishes its work before it returns. Small jobs stay on the calling thread.

mod batch;
mod code;
mod cursor;
mod directory;
mod executable;
mod fold;
mod function;
mod heap;
mod local;
mod memory;
mod merge;
mod rows;
mod set;
mod sinks;
mod sort;
mod unique;
mod vector;
mod view;
mod worker;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::time::Instant;

use corsac_kernel_ir::{Kernel, Local, Program};
use rayon::prelude::*;

pub(crate) use self::memory::{Memory, start};
use self::memory::{Pool, cells, exclusive, settled};
use self::view::{Rows, View};
use crate::host::lock;
use crate::model::Calibration;
use crate::{
    Buffer, Column, Crossing, Device, Direction, Error, Executable, Fill, Flight, Groups, Heap, Host, Ledger,
    LocalExecutable, Model, Neighbours, Profile, Result, Run, Set, Settings, Slice, Ties, Transfer,
    UniqueIndex, available_memory, default_memory_limit,
};

/// The rows in one task of a parallel primitive.
const GRAIN: u64 = 1 << 13;

/// The bytes in one task of a parallel copy.
const COPY_BYTES: usize = 1 << 21;

/// Beyond this, threads only get in each other's way.
const MAX_THREADS_PER_CORE: usize = 16;

/// The host's cores and memory. With a budget it stands in for a card: it keeps to that, and spills to the rest.
pub struct Cpu {
    pool: Arc<rayon::ThreadPool>,
    ledger: Arc<Ledger>,
    freed: Arc<Pool>,
    profile: Profile,
    host: Option<Box<Host>>,
    model: Calibration,
}

/// The cores and memory that this process may use, in words.
pub fn describe() -> String {
    format!("{} cores, {} available", cores(), bytesize::ByteSize(available_memory()))
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub(crate) fn thread_pool(threads: Option<usize>) -> Result<rayon::ThreadPool> {
    let threads = threads.unwrap_or_else(cores).clamp(1, MAX_THREADS_PER_CORE * cores());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|cause| Error::Unavailable(format!("cannot start {threads} threads: {cause}")))
}

impl Cpu {
    /// Starts the threads.
    pub fn open(settings: Settings) -> Result<Self> {
        let (pool, limit) =
            (thread_pool(settings.threads)?, settings.memory_limit.unwrap_or_else(default_memory_limit));
        let (pool, all) = (Arc::new(pool), Ledger::new("host", limit));
        let Some(budget) = settings.device_memory else { return Ok(Self::on(pool, all, settings)) };
        let [own, rest] = all.divide(budget, limit);
        let host = Host::new(Self::on(pool.clone(), rest, settings));
        Ok(Self { host: Some(host.into()), ..Self::on(pool, own, settings) })
    }

    /// One with no host, on threads that it may share.
    pub(crate) fn on(pool: Arc<rayon::ThreadPool>, ledger: Arc<Ledger>, settings: Settings) -> Self {
        let profile = Profile {
            workers: pool.current_num_threads() as u64,
            block_workers: 1,
            task_rows: 2048..=16384,
            patience: 32,
            stamina: 1 << 13,
            foresight: 384 << 10,
            hand_over: (4 << 20) * pool.current_num_threads() as u64,
            bits_per_table: 8,
            free_offsets: 1 << 8,
            least_parts: 4 * pool.current_num_threads() as u64,
            small_round: 0,
            has_bus: false,
            overlaps: !settings.serial_copies,
            tile_bytes: settings.tile_bytes,
            tiny: false,
        };
        let (freed, host, model) = Default::default();
        Self { pool, ledger, freed, profile: profile.with(settings), host, model }
    }

    fn allocate_own(&self, bytes: u64, fill: Fill) -> Result<Buffer> {
        let mut zeroed = false;
        let buffer = self.ledger.allocate(bytes, |bytes| {
            Ok(self.freed.take(bytes, self.ledger.whole().available()).map(|(memory, fresh)| {
                zeroed = fresh;
                crate::memory::Memory::Host(memory)
            }))
        })?;
        if fill == Fill::Zero && !zeroed {
            // SAFETY: there is no other handle to the buffer yet.
            self.fill_bytes(unsafe { exclusive(cells(&buffer)) }, |_, part| part.fill(0));
        }
        Ok(buffer)
    }

    /// Runs `task` on consecutive parts of `rows`, in parallel, and returns the results in order.
    fn split<T: Send>(&self, rows: Range<u64>, task: impl Fn(Range<u64>) -> T + Sync) -> Vec<T> {
        let parts = (rows.end - rows.start).div_ceil(GRAIN) as usize;
        let part = |at: usize| {
            let first = rows.start + at as u64 * GRAIN;
            task(first..rows.end.min(first + GRAIN))
        };
        match parts {
            0 | 1 => (0..parts).map(part).collect(),
            _ => self.pool.install(|| (0..parts).into_par_iter().map(part).collect()),
        }
    }

    /// Has `fill` write each part of `bytes`, in parallel. It is told where the part starts.
    fn fill_bytes(&self, bytes: &mut [u8], fill: impl Fn(usize, &mut [u8]) + Sync) {
        if bytes.len() <= COPY_BYTES {
            return fill(0, bytes);
        }
        let parts = bytes.par_chunks_mut(COPY_BYTES).enumerate();
        self.pool.install(|| parts.for_each(|(at, part)| fill(at * COPY_BYTES, part)));
    }

    fn copy_bytes(&self, from: &[u8], to: &mut [u8]) {
        self.fill_bytes(to, |at, part| part.copy_from_slice(&from[at..][..part.len()]));
    }
}

impl Device for Cpu {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn ledger(&self) -> &Arc<Ledger> {
        &self.ledger
    }

    fn host(&self) -> Option<&Host> {
        self.host.as_deref()
    }

    fn model(&self) -> Model {
        self.model.get(self, || None, |_| {})
    }

    fn carry(&self, crossings: Vec<Crossing>, direction: Direction, _: usize) -> Result<Flight> {
        let start = Instant::now();
        for Crossing { device, host, bytes } in &crossings {
            let [from, to] = if direction == Direction::Up { [host, device] } else { [device, host] }
                .map(|(buffer, at)| &cells::<AtomicU8>(buffer)[*at as usize..][..*bytes as usize]);
            // SAFETY: as for `write`, and the two buffers are not the same.
            unsafe { self.copy_bytes(settled(from), exclusive(to)) };
        }
        self.host.iter().for_each(|host| lock(&host.traffic).time += start.elapsed());
        Ok(Flight::landed())
    }

    fn allocate(&self, bytes: u64, fill: Fill) -> Result<Buffer> {
        match &self.host {
            Some(host) => {
                host.allocate(|| self.allocate_own(bytes, fill), || host.cpu().allocate(bytes, fill))
            }
            None => self.allocate_own(bytes, fill),
        }
    }

    fn write(&self, to: &Buffer, bytes: &[u8]) -> Result<()> {
        // SAFETY: calls that use one buffer come one after another, and each kernel has ended when its call returns.
        self.copy_bytes(bytes, unsafe { exclusive(&cells(to)[..bytes.len()]) });
        Ok(())
    }

    fn read(&self, from: &Buffer, at: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: as for `write`.
        self.copy_bytes(unsafe { settled(&cells::<AtomicU8>(from)[at as usize..][..bytes.len()]) }, bytes);
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn transfer(&self, transfer: &Transfer) -> Result<()> {
        rows::transfer(self, transfer);
        Ok(())
    }

    fn scan(&self, words: &Column, rows: Range<u64>) -> Result<()> {
        sort::scan(self, words, rows);
        Ok(())
    }

    fn radix_sort(&self, words: Column, bits: Range<u32>) -> Result<Column> {
        sort::radix_sort(self, words, bits)
    }

    fn unique(&self, sorted: &Slice) -> Result<Column> {
        let rows = Rows::of(sorted);
        sort::select(self, rows.count, |row| rows.starts_group(row))
    }

    fn compare_neighbours(&self, rows: &Slice) -> Result<Neighbours> {
        Ok(rows::compare_neighbours(self, &Rows::of(rows)))
    }

    fn select(&self, column: &Column, rows: u64, bound: u64) -> Result<Column> {
        let column = View::of(column);
        sort::select(self, rows, |row| column.offset(row) <= bound)
    }

    fn draw(&self, rows: &Slice, seed: u64, bound: u64, drawn: &Column) -> Result<()> {
        rows::draw(self, &Rows::of(rows), seed, bound, drawn);
        Ok(())
    }

    fn measure(&self, rows: &Slice, bounds: &Column) -> Result<()> {
        rows::measure(self, &Rows::of(rows), bounds);
        Ok(())
    }

    fn merge(&self, left: &Slice, right: &Slice) -> Result<Column> {
        merge::order(self, &Rows::of(left), &Rows::of(right))
    }

    fn merge_ranks(&self, left: &Slice, right: &Slice, ties: Ties) -> Result<Column> {
        merge::ranks(self, &Rows::of(left), &Rows::of(right), ties)
    }

    fn fill_directory(&self, key: &[Column], run: &Run) -> Result<()> {
        directory::fill(self, key, run);
        Ok(())
    }

    fn fill_set(&self, set: &Set, rows: &Slice, first: u64) -> Result<()> {
        set::fill(self, set, &Rows::of(rows), first);
        Ok(())
    }

    fn rehash(&self, from: &Set, to: &Set) -> Result<()> {
        set::rehash(self, from, to);
        Ok(())
    }

    fn fill_unique(&self, index: &UniqueIndex) -> Result<()> {
        unique::fill(self, index);
        Ok(())
    }

    fn regroup(&self, from: &Groups, to: &Groups) -> Result<()> {
        fold::regroup(self, from, to);
        Ok(())
    }

    fn fill_heap(&self, heap: &Heap, codes: Range<u64>) -> Result<()> {
        heap::fill(self, heap, codes);
        Ok(())
    }

    fn prepare<'a>(&'a self, _: &Program, kernel: &Kernel) -> Box<dyn Executable + 'a> {
        Box::new(executable::Interpreted::new(self, kernel.pipelines()))
    }

    fn prepare_local<'a>(
        &'a self,
        program: &Program,
        local: &Local,
    ) -> Option<Box<dyn LocalExecutable + 'a>> {
        Some(Box::new(local::Tasks::new(self, program, local)?))
    }
}
