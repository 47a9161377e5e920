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
mod ring;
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

use self::cache::{Cache, Kind};
use self::card::Card;
use self::compiler::Compiler;
use self::control::Control;
use self::fixed::Fixed;
use self::ring::{Ring, Span};
pub use self::shipped::ship;
pub use self::source::sources;
pub(crate) use self::stream::Memory;
use self::stream::{Stream, address};
pub use self::toolchain::{Usage, check_offline, compile_offline};
use crate::cpu::{self, Cpu};
use crate::model::Calibration;
use crate::{
    Buffer, Column, Crossing, Device, Direction, Executable, Fill, Flight, Groups, Heap, Host, Ledger,
    LocalExecutable, Model, Neighbours, Profile, Result, Run, Set, Settings, Slice, Ties, Transfer,
    UniqueIndex, default_memory_limit,
};

/// The shape of every block, as in `column.cuh`.
const BLOCK: u64 = WARP * WARPS;

/// Left to the driver, for code and for the stacks of threads.
const DRIVER_BYTES: u64 = 256 << 20;
/// More than the shared memory that a skeleton declares.
const SKELETON_SHARED_BYTES: u64 = 2 << 10;
/// Few waves have more launches that are worth running at once than these and the main stream.
const SIDE_STREAMS: usize = 3;

/// One sequence of work on one GPU.
pub struct Cuda {
    card: &'static Card,
    ring: Ring,
    host: Host,
    model: Calibration,
    stream: Arc<Stream>,
    ledger: Arc<Ledger>,
    profile: Profile,
    compiler: Compiler,
    fixed: Fixed,
    control: Control,
}

/// The card, driver and compiler that [`Cuda::open`] would use at a [`position`](crate::Tenancy::position), in words; or why there is no
/// card to use.
pub fn describe(position: usize) -> Result<String> {
    let card = Card::get(position)?;
    card.fixed().map(|_| card.describe())
}

impl Cuda {
    /// Starts the compiler, and beside it the driver, which takes some tenths of a second.
    pub fn open(settings: Settings) -> Result<Self> {
        card::driver_version()?;
        let compiler = Compiler::new(settings)?;
        let card = Card::get(settings.tenancy.position)?;
        compiler.aim_at(card);
        let stream = Arc::new(Stream::new(card, if settings.one_stream { 0 } else { SIDE_STREAMS })?);
        // A process that is shown only some cards cannot tell which the others have, and takes its own to be no one else's.
        let sees_all = std::env::var_os("CUDA_VISIBLE_DEVICES").is_none();
        let workers = if sees_all { settings.tenancy.on_machine } else { settings.tenancy.in_process };
        let share = stream.free_bytes()? / workers.div_ceil(card.siblings) as u64;
        let budget = share.saturating_sub(DRIVER_BYTES).min(settings.device_memory.unwrap_or(u64::MAX));
        stream.keep_at_most(budget.max(DRIVER_BYTES))?;
        let profile = Profile {
            workers: card.resident_warps,
            block_workers: WARPS,
            task_rows: 32..=256,
            patience: 64,
            stamina: 1 << 15,
            foresight: 192 << 20,
            hand_over: 512 << 20,
            bits_per_table: 32,
            free_offsets: 1 << 17,
            least_parts: 2 * card.multiprocessors,
            small_round: 512,
            has_bus: true,
            overlaps: !settings.serial_copies,
            tile_bytes: settings.tile_bytes,
            tiny: false,
        };
        let control = Control::new(&stream)?;
        let all = Ledger::new("host and GPU", settings.memory_limit.unwrap_or(u64::MAX));
        let [ledger, rest] = all.divide(budget, settings.memory_limit.unwrap_or_else(default_memory_limit));
        let threads = Arc::new(cpu::thread_pool(settings.threads)?);
        let host = Host::new(Cpu::on(threads.clone(), rest, settings));
        card.fixed()?;
        Ok(Self {
            card,
            ring: Ring::new(stream.clone(), threads, host.traffic.clone()),
            host,
            model: Calibration::default(),
            stream,
            ledger,
            profile: profile.with(settings),
            compiler,
            fixed: Fixed::default(),
            control,
        })
    }

    /// Copies between a buffer, from its byte `at` on, and the host's memory.
    ///
    /// # Safety
    ///
    /// `host` must be valid for so many `bytes`, and for writing if they go there.
    unsafe fn copy(
        &self,
        buffer: &Buffer,
        at: u64,
        host: *mut u8,
        bytes: usize,
        direction: Direction,
    ) -> Result<()> {
        assert!(at + bytes as u64 <= buffer.bytes());
        let span = Span { device: address(buffer) + at, host, bytes: bytes as u64 };
        // SAFETY: both ends are in bounds, and stay borrowed until the copy has landed.
        unsafe { self.ring.start(vec![span], Vec::new(), direction, usize::MAX) }?.wait()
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

    fn host(&self) -> Option<&Host> {
        Some(&self.host)
    }

    /// How fast the ring is depends on the threads that fill it.
    fn model(&self) -> Model {
        let name = || Cache::name(&format!("{} {}", self.card.identity(), self.host.cpu().profile().workers));
        self.model.get(
            self,
            || Cache::find()?.read(&name(), Kind::Model),
            |bytes| drop(Cache::find().map(|cache| cache.write(&name(), Kind::Model, bytes))),
        )
    }

    fn carry(&self, crossings: Vec<Crossing>, direction: Direction, streams: usize) -> Result<Flight> {
        let span = |Crossing { device, host, bytes }: &Crossing| Span {
            device: address(&device.0) + device.1,
            host: cpu::start(&host.0).wrapping_add(host.1 as usize),
            bytes: *bytes,
        };
        let spans = crossings.iter().map(span).collect();
        let buffers =
            crossings.into_iter().flat_map(|crossing| [crossing.device.0, crossing.host.0]).collect();
        // SAFETY: a crossing is in bounds, and the flight holds its buffers. What it reads are rows of a log, which never
        // change, and what it writes is not read before it has landed.
        unsafe { self.ring.start(spans, buffers, direction, streams) }
    }

    fn allocate(&self, bytes: u64, fill: Fill) -> Result<Buffer> {
        let near = |bytes| Ok(self.stream.allocate(bytes, fill)?.map(crate::memory::Memory::Cuda));
        let far = |bytes| Ok(Some(crate::memory::Memory::Cuda(self.stream.allocate_far(bytes)?)));
        self.host
            .allocate(|| self.ledger.allocate(bytes, near), || self.host.cpu().ledger().allocate(bytes, far))
    }

    fn write(&self, to: &Buffer, bytes: &[u8]) -> Result<()> {
        if !self.ring.repays(bytes.len()) {
            return self.stream.write(to, bytes);
        }
        // SAFETY: the slice is only read.
        unsafe { self.copy(to, 0, bytes.as_ptr().cast_mut(), bytes.len(), Direction::Up) }
    }

    fn read(&self, from: &Buffer, at: u64, bytes: &mut [u8]) -> Result<()> {
        if !self.ring.repays(bytes.len()) {
            return self.stream.read(from, at, bytes);
        }
        // SAFETY: the slice is borrowed for writing.
        unsafe { self.copy(from, at, bytes.as_mut_ptr(), bytes.len(), Direction::Down) }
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
