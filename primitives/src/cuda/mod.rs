//! The device that is an NVIDIA GPU, through the driver API and NVRTC, both found at run time.
//!
//! The kernels are in `kernels/`. The fixed ones work on rows of any width, and are `shipped` in the binary. A pipeline is
//! a hand-written skeleton around a functor, on one of two `tiers`: a fixed functor interprets a script that `assemble`
//! writes from its bytecode, or `generate` writes one for the `compiler`.

mod arguments;
mod assemble;
mod cache;
mod card;
mod compiler;
mod control;
mod executable;
mod expression;
mod fixed;
mod generate;
mod layout;
mod local;
mod module;
mod nvrtc;
mod opcode;
mod rounds;
mod script;
mod shape;
mod shipped;
mod source;
mod stream;
mod tiers;
mod toolchain;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use corsac_kernel_ir::{Kernel, Local, Program, WARP, WARPS, Wave};

use self::card::Card;
use self::compiler::Compiler;
use self::control::Control;
use self::fixed::Fixed;
pub use self::shipped::ship;
pub use self::source::sources;
pub(crate) use self::stream::Memory;
use self::stream::Stream;
pub use self::toolchain::{Usage, check_offline, compile_offline};
use crate::{
    Buffer, Column, Device, Executable, Fill, Groups, Heap, Ledger, LocalExecutable, Neighbours, Profile,
    Result, Run, Set, Settings, Slice, Ties, Transfer, UniqueIndex,
};

/// The shape of every block, as in `column.cuh`.
const BLOCK: u64 = WARP * WARPS;

/// Left to the driver, for code and for the stacks of threads.
const DRIVER_BYTES: u64 = 256 << 20;
/// More than the shared memory that a skeleton declares.
const SKELETON_SHARED_BYTES: u64 = 2 << 10;
/// Few waves have more launches that are worth running at once than these and the main stream.
const SIDE_STREAMS: usize = 3;

/// One sequence of work on the first GPU.
pub struct Cuda {
    card: &'static Card,
    stream: Arc<Stream>,
    ledger: Arc<Ledger>,
    profile: Profile,
    compiler: Compiler,
    fixed: Fixed,
    control: Control,
}

/// The card, driver and compiler that [`Cuda::open`] would use, in words; or why there is no card to use.
pub fn describe() -> Result<String> {
    let card = Card::get()?;
    card.fixed().map(|_| card.describe())
}

impl Cuda {
    /// Starts the compiler, and beside it the driver, which takes some tenths of a second.
    pub fn open(settings: Settings) -> Result<Self> {
        card::driver_version()?;
        let compiler = Compiler::new(settings)?;
        let card = Card::get()?;
        compiler.aim_at(card);
        let stream = Arc::new(Stream::new(card, if settings.one_stream { 0 } else { SIDE_STREAMS })?);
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
            least_parts: 2 * card.multiprocessors,
            small_round: 512,
            tiny: false,
        };
        let control = Control::new(&stream)?;
        let ledger = Ledger::new("GPU", limit);
        card.fixed()?;
        Ok(Self {
            card,
            stream,
            ledger,
            profile: profile.with(settings),
            compiler,
            fixed: Fixed::default(),
            control,
        })
    }

    /// The most shared memory that a launch can ask for.
    fn free_shared_bytes(&self) -> u64 {
        self.card.shared_bytes - SKELETON_SHARED_BYTES
    }
}

impl Device for Cuda {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn ledger(&self) -> &Arc<Ledger> {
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

    fn compile_wait(&self) -> Duration {
        self.compiler.waited()
    }

    fn warning(&self) -> Option<String> {
        self.compiler.trouble().map(|why| format!("rules were interpreted, which is slower: {why}"))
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

    fn draw(&self, rows: &Slice, seed: u64, bound: u64, drawn: &Column) -> Result<()> {
        fixed::draw(self, rows, seed, bound, drawn)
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

    fn prepare<'a>(&'a self, program: &Program, kernel: &Kernel) -> Box<dyn Executable + 'a> {
        let repeats = matches!(kernel, Kernel::Wave(Wave { repeats: true, .. }));
        Box::new(executable::Kernels::new(self, program, kernel.pipelines(), repeats))
    }

    fn prepare_local<'a>(
        &'a self,
        program: &Program,
        local: &Local,
    ) -> Option<Box<dyn LocalExecutable + 'a>> {
        Some(Box::new(local::Blocks::new(self, program, local)?))
    }
}
