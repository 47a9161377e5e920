//! Lists and opens devices.

use corsac_primitives::cpu::{self, Cpu};
use corsac_primitives::cuda::{self, Cuda};
use corsac_primitives::{self as primitives, Settings};

use super::failure::{device_error, kind_of};
use crate::{Compile, Device, Error, ErrorKind, Options};

pub(crate) struct Found {
    pub device: Device,
    pub usable: bool,
    pub description: String,
}

pub(crate) fn devices() -> Vec<Found> {
    let gpu = cuda::describe();
    vec![
        Found {
            device: Device::Gpu,
            usable: gpu.is_ok(),
            description: gpu.unwrap_or_else(|why| why.to_string()),
        },
        Found { device: Device::Cpu, usable: true, description: cpu::describe() },
    ]
}

pub(super) struct Opened {
    pub kind: Device,
    pub device: Box<dyn primitives::Device>,
    /// What is wrong with the GPU, if there is one and the CPU stands in for it.
    pub passed_over: Option<String>,
}

/// The device that the options ask for.
pub(super) fn open(options: &Options) -> Result<Opened, Error> {
    let settings = Settings {
        threads: options.threads,
        memory_limit: options.memory_limit,
        never_compile: options.compile == Compile::Never,
        #[cfg(feature = "testing")]
        tiny_buffers: options.tiny_buffers,
        #[cfg(not(feature = "testing"))]
        tiny_buffers: false,
    };
    let mut passed_over = None;
    if options.device != Device::Cpu {
        let memory_limit = options.memory_limit.into_iter().chain(options.device_memory).min();
        match Cuda::open(Settings { memory_limit, ..settings }) {
            Ok(cuda) => return Ok(Opened { kind: Device::Gpu, device: Box::new(cuda), passed_over }),
            Err(error) if options.device == Device::Gpu => {
                return Err(Error::new(
                    kind_of(&error),
                    format!("{error}\n  help: `--device cpu` needs no GPU"),
                ));
            }
            Err(primitives::Error::NoGpu(_)) => {}
            Err(error) => passed_over = Some(error.to_string()),
        }
    }
    Ok(Opened {
        kind: Device::Cpu,
        device: Box::new(Cpu::open(settings).map_err(device_error)?),
        passed_over,
    })
}

/// The threads that read and encode inputs: the process's own pool, unless the options ask for fewer.
pub(super) struct Threads(Option<rayon::ThreadPool>);

impl Threads {
    pub fn start(options: &Options) -> Result<Self, Error> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let start = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            pool.map_err(|cause| {
                Error::new(ErrorKind::Device, format!("cannot start {threads} threads: {cause}"))
            })
        };
        options.threads.filter(|&threads| threads < cores).map(start).transpose().map(Self)
    }

    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}
