//! Turns CUDA source into loaded modules: on background threads, once for the process, and through the
//! disk cache.

use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError, RwLock};

use cudarc::driver::{result, sys};

use super::cache::Entry;
use super::card::{Card, failed};
use super::nvrtc::Nvrtc;
use crate::{Error, Result, Settings, cpu};

const HEADERS: [(&str, &str); 11] = [
    ("column.cuh", include_str!("kernels/column.cuh")),
    ("lookup.cuh", include_str!("kernels/lookup.cuh")),
    ("sink.cuh", include_str!("kernels/sink.cuh")),
    ("pipeline.cuh", include_str!("kernels/pipeline.cuh")),
    ("fold.cuh", include_str!("kernels/fold.cuh")),
    ("integer.cuh", include_str!("kernels/integer.cuh")),
    ("float.cuh", include_str!("kernels/float.cuh")),
    ("calendar.cuh", include_str!("kernels/calendar.cuh")),
    ("heap.cuh", include_str!("kernels/heap.cuh")),
    ("text.cuh", include_str!("kernels/text.cuh")),
    ("decimal.cuh", include_str!("kernels/decimal.cuh")),
];

/// Lambdas with `auto` parameters need the default of `__device__`.
fn options(architecture: u32) -> [String; 5] {
    let architecture = format!("--gpu-architecture=sm_{architecture}");
    [&architecture, "--std=c++17", "--fmad=false", "--device-int128", "--device-as-default-execution-space"]
        .map(String::from)
}

/// Compiles a kernel for the H100 with no GPU and no cache, to check that it compiles.
pub fn compile_offline(source: &str) -> Result<Vec<u8>> {
    const H100: u32 = 90;
    static NVRTC: LazyLock<Result<Nvrtc>> =
        LazyLock::new(|| Nvrtc::find(H100, None).map_err(Error::Unavailable));
    NVRTC.as_ref().map_err(Error::clone)?.compile(source, &HEADERS, &options(H100))
}

/// A handle of the driver's to a module or a function. Modules stay loaded to the end of the process.
#[derive(Clone, Copy)]
pub(super) struct Handle<T: Loaded>(pub T);
pub(super) trait Loaded {}
impl Loaded for sys::CUmodule {}
impl Loaded for sys::CUfunction {}
// SAFETY: the driver lets any thread use a module or a function, and neither is ever unloaded.
unsafe impl<T: Loaded> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T: Loaded> Sync for Handle<T> {}

pub(super) type Function = Handle<sys::CUfunction>;

/// Some source, which is compiled by whichever thread gets to it first.
#[derive(Clone)]
pub(super) struct Module {
    card: &'static Card,
    never_compile: bool,
    source: Arc<str>,
    /// Holds nothing after a failure, so that another database can try again.
    loaded: Arc<Mutex<Option<Handle<sys::CUmodule>>>>,
}

impl Module {
    /// Waits for the module, and finds a kernel in it.
    pub fn function(&self, name: &CStr) -> Result<Function> {
        let module = self.load()?;
        self.card.enter()?;
        // SAFETY: the module is loaded, in the context that this thread has just entered.
        unsafe { result::module::get_function(module.0, name.to_owned()) }
            .map(Handle)
            .map_err(failed("find a kernel"))
    }

    pub fn load(&self) -> Result<Handle<sys::CUmodule>> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = *loaded {
            return Ok(module);
        }
        let cubin = self.cubin()?;
        self.card.enter()?;
        // SAFETY: the image is a whole cubin: NVRTC has just made it, or its digest has been checked.
        let module =
            unsafe { result::module::load_data(cubin.as_ptr().cast()) }.map_err(failed("load a kernel"))?;
        Ok(*loaded.insert(Handle(module)))
    }

    fn cubin(&self) -> Result<Vec<u8>> {
        let (options, version) = (options(self.card.architecture), format!("{:?}", self.card.nvrtc.version));
        let settings = options.iter().chain([&version]).map(String::as_str);
        let entry = Entry::new(settings.chain(HEADERS.map(|header| header.1)).chain([&*self.source]));
        if let Some(cubin) = entry.as_ref().and_then(Entry::read) {
            return Ok(cubin);
        }
        if self.never_compile {
            let why =
                "compiling is turned off, and a kernel is not in the cache; run once with `--compile wait`";
            return Err(Error::Unavailable(why.into()));
        }
        let cubin = self.card.nvrtc.compile(&self.source, &HEADERS, &options)?;
        if let Some(entry) = entry {
            let _ = entry.write(&cubin);
        }
        Ok(cubin)
    }
}

/// One device's background threads.
pub(super) struct Compiler {
    card: &'static Card,
    never_compile: bool,
    pool: rayon::ThreadPool,
    jobs: Arc<Jobs>,
}

#[derive(Default)]
struct Jobs {
    cancelled: AtomicBool,
    /// Each job that has started holds this for reading.
    running: RwLock<()>,
}

impl Compiler {
    pub fn new(card: &'static Card, settings: Settings) -> Result<Self> {
        let pool = cpu::thread_pool(settings.threads)?;
        Ok(Self { card, never_compile: settings.never_compile, pool, jobs: Arc::default() })
    }

    /// The module for some source. If it is new to the process, it starts to compile.
    pub fn start(&self, source: &str) -> Module {
        static MODULES: OnceLock<Mutex<HashMap<Arc<str>, Module>>> = OnceLock::new();
        let mut modules = MODULES.get_or_init(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner);
        let Self { card, never_compile, .. } = *self;
        if let Some(known) = modules.get(source) {
            return Module { never_compile, ..known.clone() };
        }
        let module = Module { card, never_compile, source: source.into(), loaded: Arc::default() };
        modules.insert(module.source.clone(), module.clone());
        let (job, jobs) = (module.clone(), self.jobs.clone());
        self.pool.spawn_fifo(move || {
            let _running = jobs.running.read();
            if !jobs.cancelled.load(Relaxed) {
                // Whoever needs the module meets the same failure, and reports it.
                let _ = job.load();
            }
        });
        module
    }
}

/// A process that exits while NVRTC is running can crash, so the jobs that have started are waited for.
impl Drop for Compiler {
    fn drop(&mut self) {
        self.jobs.cancelled.store(true, Relaxed);
        drop(self.jobs.running.write());
    }
}
