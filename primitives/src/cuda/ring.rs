//! Moves bytes between the card and ordinary host memory, through a small ring of pinned buffers.
//!
//! The card copies at full speed only from pinned memory, and pinning is slower than copying. One core cannot fill the bus
//! either. So a copy is cut into **pieces**, which wait in a queue, and each of several **lanes** takes them in turn. A
//! lane is a thread with a stream and two pinned slots: it fills or empties one while the card works on the other.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Instant;

use cudarc::driver::{CudaEvent, CudaStream, result};
use rayon::ThreadPool;

use super::card::failed;
use super::stream::{Pinned, Stream};
use crate::host::{Direction, Flight, Traffic, lock};
use crate::model::SLOT_BYTES;
use crate::{Buffer, Error, Result};

/// More only get in each other's way.
const MAX_LANES: usize = 16;
/// The driver makes a smaller copy sooner than a lane wakes.
const LEAST_BYTES: u64 = 1 << 20;
/// Copying this much repays pinning the slots.
const REPAYING_BYTES: u64 = 64 << 20;

pub(super) struct Ring {
    shared: Arc<Shared>,
    threads: Arc<ThreadPool>,
    /// The bytes of all the copies that it was asked about, and that were large enough.
    offered: AtomicU64,
}

struct Shared {
    stream: Arc<Stream>,
    queue: Mutex<Queue>,
    /// Tells that the last lane has stopped.
    stopped: Condvar,
    traffic: Arc<Mutex<Traffic>>,
}

struct Queue {
    /// Kernels wait for these, so they go first. A scan has only so many on their way.
    uploads: VecDeque<Piece>,
    downloads: VecDeque<Piece>,
    /// How many lanes are at work, and since when some have been.
    running: usize,
    since: Instant,
    idle: Vec<Lane>,
}

/// Bytes on the card, and as many on the host.
pub(super) struct Span {
    pub device: u64,
    pub host: *mut u8,
    pub bytes: u64,
}

// SAFETY: whoever starts a copy keeps both ends alive and untouched until it has landed, on whichever thread.
unsafe impl Send for Span {}

struct Piece {
    span: Span,
    job: Arc<Job>,
}

/// What the pieces of one flight share. It lands when the last of them is dropped.
struct Job {
    direction: Direction,
    /// The point in the main stream from which the card's memory can be used.
    ready: CudaEvent,
    buffers: Vec<Buffer>,
    failure: Mutex<Option<Error>>,
    flight: Flight,
}

struct Lane {
    stream: Arc<CudaStream>,
    /// Each with the point where the card has finished with it.
    slots: [(Pinned, CudaEvent); 2],
}

impl Ring {
    /// Nothing is pinned until a lane first runs.
    pub fn new(stream: Arc<Stream>, threads: Arc<ThreadPool>, traffic: Arc<Mutex<Traffic>>) -> Self {
        let queue = Queue {
            uploads: VecDeque::new(),
            downloads: VecDeque::new(),
            running: 0,
            since: Instant::now(),
            idle: Vec::new(),
        };
        Self {
            shared: Arc::new(Shared { stream, queue: queue.into(), stopped: Condvar::new(), traffic }),
            threads,
            offered: 0.into(),
        }
    }

    /// Whether a copy that the driver could make should go through the ring, given those that came before it.
    pub fn repays(&self, bytes: usize) -> bool {
        let bytes = bytes as u64;
        bytes >= LEAST_BYTES && self.offered.fetch_add(bytes, Relaxed) + bytes >= REPAYING_BYTES
    }

    /// Starts copies, which come after all the work so far, on up to so many `lanes`. They hold `buffers` until they land.
    ///
    /// # Safety
    ///
    /// Until then, both ends of each span must stay alive. Nothing may read the end that is written, or write the other.
    pub unsafe fn start(
        &self,
        spans: Vec<Span>,
        buffers: Vec<Buffer>,
        direction: Direction,
        lanes: usize,
    ) -> Result<Flight> {
        let (flight, ready) = (Flight::default(), self.shared.stream.mark()?);
        let job = Arc::new(Job { direction, ready, buffers, failure: None.into(), flight: flight.clone() });
        let mut queue = lock(&self.shared.queue);
        let pieces = if direction == Direction::Up { &mut queue.uploads } else { &mut queue.downloads };
        for Span { device, host, bytes } in spans {
            pieces.extend((0..bytes).step_by(SLOT_BYTES as usize).map(|at| {
                let (device, host) = (device + at, host.wrapping_add(at as usize));
                Piece { span: Span { device, host, bytes: SLOT_BYTES.min(bytes - at) }, job: job.clone() }
            }));
        }
        // One core is left to the thread that launches kernels.
        let most = lanes.min(MAX_LANES).min(self.threads.current_num_threads() - 1).max(1);
        for _ in 0..most.saturating_sub(queue.running).min(queue.uploads.len() + queue.downloads.len()) {
            if queue.running == 0 {
                queue.since = Instant::now();
            }
            queue.running += 1;
            let (shared, lane) = (self.shared.clone(), queue.idle.pop());
            self.threads.spawn(move || shared.work(lane));
        }
        Ok(flight)
    }
}

/// No thread may be in the driver when the process ends.
impl Drop for Ring {
    fn drop(&mut self) {
        let queue = self.shared.stopped.wait_while(lock(&self.shared.queue), |queue| queue.running > 0);
        queue.unwrap_or_else(PoisonError::into_inner).idle.clear();
    }
}

impl Shared {
    /// Runs a lane until no piece is left. A lane that cannot be made fails the pieces that it takes.
    fn work(&self, lane: Option<Lane>) {
        let lane = self.stream.enter().and_then(|_| lane.map_or_else(|| Lane::new(&self.stream), Ok));
        let (mut flying, mut slot) = (None::<Piece>, 0);
        loop {
            let mut queue = lock(&self.queue);
            let next = queue.uploads.pop_front().or_else(|| queue.downloads.pop_front());
            if next.is_none() && flying.is_none() {
                queue.idle.extend(lane);
                queue.running -= 1;
                if queue.running == 0 {
                    lock(&self.traffic).time += queue.since.elapsed();
                    self.stopped.notify_all();
                }
                return;
            }
            drop(queue);
            let lane = lane.as_ref().map_err(Error::clone);
            let next =
                next.filter(|piece| piece.job.passes(lane.clone().and_then(|it| it.start(piece, slot))));
            slot = 1 - slot;
            if let Some(piece) = std::mem::replace(&mut flying, next) {
                piece.job.passes(lane.and_then(|lane| lane.finish(&piece, slot)));
            }
        }
    }
}

impl Lane {
    fn new(stream: &Arc<Stream>) -> Result<Self> {
        let (own, first) = stream.sibling()?;
        let slot = |event| Ok((Pinned::new(stream, SLOT_BYTES as usize / 8)?, event));
        Ok(Self { stream: own, slots: [slot(first)?, slot(stream.mark()?)?] })
    }

    fn start(&self, Piece { span, job }: &Piece, slot: usize) -> Result<()> {
        let ((slot, done), stream) = (&self.slots[slot], self.stream.cu_stream());
        self.stream.wait(&job.ready).map_err(failed("order its streams"))?;
        // SAFETY: a piece fits a slot, and the last piece in this one has been finished. The caller of `Ring::start` vouches
        // for the span.
        let copied = unsafe {
            let staged = std::slice::from_raw_parts_mut(slot.start(), span.bytes as usize);
            match job.direction {
                Direction::Up => {
                    staged.as_mut_ptr().copy_from_nonoverlapping(span.host, staged.len());
                    result::memcpy_htod_async(span.device, staged, stream)
                }
                Direction::Down => result::memcpy_dtoh_async(staged, span.device, stream),
            }
        };
        copied.and_then(|()| done.record(&self.stream)).map_err(failed("move data"))
    }

    fn finish(&self, Piece { span, job }: &Piece, slot: usize) -> Result<()> {
        let (slot, done) = &self.slots[slot];
        done.synchronize().map_err(failed("move data"))?;
        if job.direction == Direction::Down {
            // SAFETY: as in `start`, and the card has finished with the slot.
            unsafe { span.host.copy_from_nonoverlapping(slot.start(), span.bytes as usize) };
        }
        Ok(())
    }
}

impl Job {
    /// Takes note of a failure.
    fn passes(&self, outcome: Result<()>) -> bool {
        outcome.map_err(|error| *lock(&self.failure) = Some(error)).is_ok()
    }
}

/// Whoever waits for the flight finds its buffers free.
impl Drop for Job {
    fn drop(&mut self) {
        self.buffers.clear();
        self.flight.land(lock(&self.failure).take().map_or(Ok(()), Err));
    }
}
