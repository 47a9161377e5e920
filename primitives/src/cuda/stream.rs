//! A stream with a pool of memory: every call into the driver that moves data or starts work.

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::{CudaStream, DriverError, result, sys};

use super::BLOCK;
use super::arguments::Words;
use super::card::{Card, failed};
use super::compiler::Function;
use crate::{Buffer, Fill, Result};

pub(super) struct Stream {
    card: &'static Card,
    stream: Arc<CudaStream>,
    /// Keeps all that is freed, so that a warm allocation never reaches the operating system.
    pool: sys::CUmemoryPool,
}

// SAFETY: the driver lets any thread use a pool, and each call first enters the context.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

/// Memory from a stream's pool. It goes back in stream order, so work that is still queued may use it.
pub(crate) struct Memory {
    pub(super) address: u64,
    stream: Arc<Stream>,
}

/// Host memory that kernels can write.
pub(super) struct Pinned<const WORDS: usize> {
    words: *mut [u64; WORDS],
    stream: Arc<Stream>,
}

// SAFETY: it owns its memory, which is tied to no thread.
unsafe impl<const WORDS: usize> Send for Pinned<WORDS> {}

pub(super) fn address(buffer: &Buffer) -> u64 {
    match buffer.memory() {
        crate::memory::Memory::Cuda(memory) => memory.address,
        crate::memory::Memory::Host(_) => unreachable!("the GPU was given a buffer of the CPU"),
    }
}

impl Stream {
    pub fn new(card: &'static Card) -> Result<Self> {
        card.enter()?;
        let stream = card.context.new_stream().map_err(failed("create a stream"))?;
        let mut keep = u64::MAX;
        // SAFETY: zeros are valid for every property, and are the defaults. The attribute takes a u64.
        let pool = unsafe {
            let mut properties: sys::CUmemPoolProps = std::mem::zeroed();
            properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            result::mem_pool::create(&properties).and_then(|pool| {
                result::mem_pool::set_attribute(pool, threshold, (&raw mut keep).cast()).map(|()| pool)
            })
        };
        Ok(Self { card, stream, pool: pool.map_err(failed("create a memory pool"))? })
    }

    fn enter(&self) -> Result<sys::CUstream> {
        self.card.enter().map(|()| self.stream.cu_stream())
    }

    pub fn free_bytes(&self) -> Result<u64> {
        self.enter()?;
        result::mem_get_info().map(|(free, _)| free as u64).map_err(failed("measure its memory"))
    }

    /// `None` if the card is full.
    pub fn allocate(self: &Arc<Self>, bytes: usize, fill: Fill) -> Result<Option<Memory>> {
        let stream = self.enter()?;
        // SAFETY: the pool and the stream live as long as `self`.
        let memory = match unsafe { result::mem_pool::alloc_async(self.pool, bytes, stream) } {
            Ok(address) => Memory { address, stream: self.clone() },
            Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => return Ok(None),
            Err(error) => return Err(failed("allocate memory")(error)),
        };
        if fill == Fill::Zero {
            // SAFETY: exactly this range was just allocated on this stream.
            unsafe { result::memset_d8_async(memory.address, 0, bytes, stream) }
                .map_err(failed("clear memory"))?;
        }
        Ok(Some(memory))
    }

    pub fn write(&self, to: &Buffer, bytes: &[u8]) -> Result<()> {
        assert!(bytes.len() as u64 <= to.bytes());
        // SAFETY: the range is in bounds, and a copy from pageable memory has read it all when it returns.
        unsafe { result::memcpy_htod_async(address(to), bytes, self.enter()?) }
            .map_err(failed("receive data"))
    }

    pub fn read(&self, from: &Buffer, at: u64, bytes: &mut [u8]) -> Result<()> {
        assert!(at + bytes.len() as u64 <= from.bytes());
        // SAFETY: the range is in bounds, and `bytes` stays borrowed until the copy has been waited for.
        unsafe { result::memcpy_dtoh_async(bytes, address(from) + at, self.enter()?) }
            .map_err(failed("send data"))?;
        self.synchronize()
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream lives as long as `self`.
        unsafe { result::stream::synchronize(self.enter()?) }.map_err(failed("run a kernel"))
    }

    /// Queues a kernel, with one entry of `parameters` for each of its own.
    ///
    /// # Safety
    ///
    /// Each entry must have the layout of the kernel's parameter, and must describe memory of this stream
    /// that is as large as the kernel takes it to be.
    pub unsafe fn launch(&self, function: Function, blocks: u64, parameters: &[Words]) -> Result<()> {
        let mut pointers = Vec::from_iter(
            parameters.iter().map(|words| words.as_slice().as_ptr().cast_mut().cast::<c_void>()),
        );
        let (grid, block) = ((blocks as u32, 1, 1), (BLOCK as u32, 1, 1));
        // SAFETY: the caller vouches for the parameters, which the driver copies before it returns.
        unsafe { result::launch_kernel(function.0, grid, block, 0, self.enter()?, &mut pointers) }
            .map_err(failed("launch a kernel"))
    }

    /// How many blocks of a kernel the card can run at once.
    pub fn resident_blocks(&self, function: Function) -> Result<u64> {
        self.enter()?;
        // SAFETY: functions are never unloaded.
        let blocks =
            unsafe { result::occupancy::max_active_block_per_multiprocessor(function.0, BLOCK as i32, 0) };
        Ok(u64::from(blocks.map_err(failed("size a launch"))?.unsigned_abs()).max(1)
            * self.card.multiprocessors)
    }
}

// A failure to give memory back cannot be reported from a destructor. The next call reports its cause.
impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.synchronize();
        // SAFETY: all memory from the pool holds the stream, so none is left.
        let _ = unsafe { result::mem_pool::destroy(self.pool) };
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Ok(stream) = self.stream.enter() {
            // SAFETY: the memory came from this stream, and is freed once.
            let _ = unsafe { result::free_async(self.address, stream) };
        }
    }
}

impl<const WORDS: usize> Pinned<WORDS> {
    pub fn new(stream: &Arc<Stream>) -> Result<Self> {
        stream.enter()?;
        // SAFETY: the memory is as large as the array, and is zeroed before anything reads it.
        let words = unsafe {
            let words = result::malloc_host(size_of::<[u64; WORDS]>(), sys::CU_MEMHOSTALLOC_DEVICEMAP);
            let words = words.map_err(failed("pin host memory"))?.cast::<[u64; WORDS]>();
            words.write([0; WORDS]);
            words
        };
        Ok(Self { words, stream: stream.clone() })
    }

    /// With unified addressing, the same on the card as on the host.
    pub fn address(&self) -> u64 {
        self.words as u64
    }

    /// Waits for the stream, and reads what its kernels wrote.
    pub fn download(&self) -> Result<[u64; WORDS]> {
        self.stream.synchronize()?;
        // SAFETY: the memory is live, and no kernel is writing to it now.
        Ok(unsafe { self.words.read_volatile() })
    }
}

impl<const WORDS: usize> Drop for Pinned<WORDS> {
    fn drop(&mut self) {
        let _ = self.stream.synchronize();
        // SAFETY: the memory came from `malloc_host`, no kernel is using it, and it is freed once.
        let _ = unsafe { result::free_host(self.words.cast()) };
    }
}
