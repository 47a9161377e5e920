//! The device that is an NVIDIA GPU, through the driver API and NVRTC, both found at run time.
//!
//! The kernels are in `kernels/`. The fixed ones work on rows of any width. A pipeline is a hand-written
//! skeleton around a small functor, which [`generate`] writes from its bytecode.

mod arguments;
mod cache;
mod card;
mod compiler;
mod executable;
mod expression;
mod fixed;
mod generate;
mod nvrtc;
mod shape;
mod stream;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use corsac_kernel_ir::{Pipeline, Program};

use self::card::Card;
use self::compiler::Compiler;
pub use self::compiler::compile_offline;
use self::executable::{Compiled, Control};
use self::fixed::Fixed;
pub use self::generate::generate;
pub(crate) use self::stream::Memory;
use self::stream::Stream;
use crate::{
    Buffer, Column, Device, Executable, Fill, Groups, Heap, Ledger, Neighbours, Profile, Result, Run, Set,
    Settings, Slice, Ties, Transfer, UniqueIndex,
};

/// The shape of every block, as in `column.cuh`.
const WARP: u64 = 32;
const WARPS: u64 = 8;
const BLOCK: u64 = WARP * WARPS;

/// Left to the driver, for code and for the stacks of threads.
const DRIVER_BYTES: u64 = 256 << 20;

/// One stream of work on the first GPU.
pub struct Cuda {
    card: &'static Card,
    stream: Arc<Stream>,
    ledger: Arc<Ledger>,
    profile: Profile,
    compiler: Compiler,
    fixed: Fixed,
    control: Control,
}

/// The card, driver and compiler that [`Cuda::open`] would use, in words; or why it would fail.
pub fn describe() -> Result<String> {
    Card::get().map(Card::describe)
}

impl Cuda {
    /// Opens the card, and starts to compile the fixed kernels.
    pub fn open(settings: Settings) -> Result<Self> {
        let card = Card::get()?;
        let compiler = Compiler::new(card, settings)?;
        let fixed = Fixed::start(&compiler);
        let stream = Arc::new(Stream::new(card)?);
        let limit =
            stream.free_bytes()?.saturating_sub(DRIVER_BYTES).min(settings.memory_limit.unwrap_or(u64::MAX));
        let profile = Profile {
            workers: card.resident_warps,
            task_rows: 32..=256,
            patience: 64,
            stamina: 1 << 15,
            foresight: 192 << 20,
            bits_per_table: 32,
            free_offsets: 1 << 17,
            tiny: false,
        };
        let control = Control::new(&stream)?;
        let ledger = Ledger::new("GPU", limit);
        Ok(Self { card, stream, ledger, profile: profile.with(settings), compiler, fixed, control })
    }
}

impl Device for Cuda {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    fn allocate(&self, bytes: u64, fill: Fill) -> Result<Buffer> {
        self.ledger
            .allocate(bytes, |bytes| Ok(self.stream.allocate(bytes, fill)?.map(crate::memory::Memory::Cuda)))
    }

    fn write(&self, to: &Buffer, bytes: &[u8]) -> Result<()> {
        self.stream.write(to, bytes)
    }

    fn read(&self, from: &Buffer, at: u64, bytes: &mut [u8]) -> Result<()> {
        self.stream.read(from, at, bytes)
    }

    fn synchronize(&self) -> Result<()> {
        self.stream.synchronize()
    }

    fn wait_until_ready(&self) -> Result<Duration> {
        let start = Instant::now();
        self.fixed.wait().map(|()| start.elapsed())
    }

    fn transfer(&self, transfer: &Transfer) -> Result<()> {
        fixed::transfer(self, transfer)
    }

    fn scan(&self, words: &Column, rows: Range<u64>) -> Result<()> {
        fixed::scan(self, words, rows)
    }

    fn radix_sort(&self, words: Column, bits: Range<u32>) -> Result<Column> {
        fixed::radix_sort(self, words, bits)
    }

    fn unique(&self, sorted: &Slice) -> Result<Column> {
        fixed::unique(self, sorted)
    }

    fn compare_neighbours(&self, rows: &Slice) -> Result<Neighbours> {
        fixed::compare_neighbours(self, rows)
    }

    fn select(&self, column: &Column, rows: u64, bound: u64) -> Result<Column> {
        fixed::select(self, column, rows, bound)
    }

    fn measure(&self, rows: &Slice, bounds: &Column) -> Result<()> {
        fixed::measure(self, rows, bounds)
    }

    fn merge(&self, left: &Slice, right: &Slice) -> Result<Column> {
        fixed::merge(self, left, right)
    }

    fn merge_ranks(&self, left: &Slice, right: &Slice, ties: Ties) -> Result<Column> {
        fixed::merge_ranks(self, left, right, ties)
    }

    fn fill_directory(&self, key: &[Column], run: &Run) -> Result<()> {
        fixed::fill_directory(self, key, run)
    }

    fn fill_set(&self, set: &Set, rows: &Slice, first: u64) -> Result<()> {
        fixed::fill_set(self, set, rows, first)
    }

    fn rehash(&self, from: &Set, to: &Set) -> Result<()> {
        fixed::rehash(self, from, to)
    }

    fn fill_unique(&self, index: &UniqueIndex) -> Result<()> {
        fixed::fill_unique(self, index)
    }

    fn regroup(&self, from: &Groups, to: &Groups) -> Result<()> {
        fixed::regroup(self, from, to)
    }

    fn fill_heap(&self, heap: &Heap, codes: Range<u64>) -> Result<()> {
        fixed::fill_heap(self, heap, codes)
    }

    fn prepare<'a>(&'a self, program: &Program, pipeline: &Pipeline) -> Box<dyn Executable + 'a> {
        Box::new(Compiled::new(self, program, pipeline))
    }
}
