//! The device that every machine has: its cores, on rayon.
//!
//! Every call finishes its work before it returns. Small jobs stay on the calling thread.

mod batch;
mod directory;
mod executable;
mod memory;
mod merge;
mod set;
mod sort;
mod view;
mod worker;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use corsac_kernel_ir::{Pipeline, Program};
use rayon::prelude::*;

pub(crate) use self::memory::Memory;
use self::view::{Rows, View};
use crate::device::low_bits;
use crate::{
    Buffer, Column, Device, Error, Executable, Field, Fill, Ledger, Profile, Result, Run, Set, Settings,
    Slice, Ties, Transfer,
};

/// The rows in one task of a parallel primitive.
const GRAIN: u64 = 1 << 15;

/// Beyond this, threads only get in each other's way.
const MAX_THREADS_PER_CORE: usize = 16;

/// The host's cores and memory.
pub struct Cpu {
    pool: rayon::ThreadPool,
    ledger: Arc<Ledger>,
    profile: Profile,
}

/// The cores and memory that this process may use, in words.
pub fn describe() -> String {
    format!("{} cores, {}", cores(), bytesize::ByteSize(memory::physical_bytes()))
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
        let pool = thread_pool(settings.threads)?;
        let profile = Profile {
            workers: pool.current_num_threads() as u64,
            task_rows: 2048..=16384,
            patience: 32,
            stamina: 1 << 13,
            foresight: 384 << 10,
            bits_per_table: 16,
            free_offsets: 1 << 8,
            tiny: false,
        };
        // The rest is left for the inputs on their way in, and for other processes.
        let limit = settings.memory_limit.unwrap_or_else(|| memory::physical_bytes() / 10 * 8);
        Ok(Self { pool, ledger: Ledger::new("host", limit), profile: profile.with(settings) })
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
}

impl Device for Cpu {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    fn allocate(&self, bytes: u64, _: Fill) -> Result<Buffer> {
        self.ledger.allocate(bytes, |bytes| Ok(Memory::zeroed(bytes).map(crate::memory::Memory::Host)))
    }

    fn write(&self, to: &Buffer, bytes: &[u8]) -> Result<()> {
        memory::write(to, bytes);
        Ok(())
    }

    fn read(&self, from: &Buffer, at: u64, bytes: &mut [u8]) -> Result<()> {
        memory::read(from, at as usize, bytes);
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn wait_until_ready(&self) -> Result<Duration> {
        Ok(Duration::ZERO)
    }

    fn transfer(&self, transfer: &Transfer) -> Result<()> {
        let Field { skip, mask, shift, keep } = transfer.field;
        let (from, to) = (transfer.from.map(View::of), View::of(transfer.to));
        let order = transfer.order.map(|(order, bits)| (View::of(order), low_bits(bits)));
        self.split(transfer.rows.clone(), |rows| {
            for row in rows {
                let at = row - transfer.rows.start;
                let source = transfer.first + order.map_or(at, |(order, low)| order.offset(at) & low);
                let new = from.map_or(source, |from| from.offset(source));
                let old = if keep == 0 { 0 } else { to.offset(row) };
                to.set_offset(row, old & keep | (new >> skip & mask) << shift);
            }
        });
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
        sort::unique(self, &Rows::of(sorted))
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

    fn prepare<'a>(&'a self, _: &Program, pipeline: &Pipeline) -> Box<dyn Executable + 'a> {
        Box::new(executable::Interpreted::new(self, pipeline))
    }
}
