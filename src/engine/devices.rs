//! Lists and opens devices.

use corsac_primitives::cpu::{self, Cpu};
use corsac_primitives::cuda::{self, Cuda};
use corsac_primitives::{self as primitives, Settings};

use super::device_error;
use crate::{Compile, Device, Error, Options};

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

/// The device that the options ask for, and which kind it is.
pub(super) fn open(options: &Options) -> Result<(Device, Box<dyn primitives::Device>), Error> {
    let settings = Settings {
        threads: options.threads,
        memory_limit: options.memory_limit,
        never_compile: options.compile == Compile::Never,
        #[cfg(feature = "testing")]
        tiny_buffers: options.tiny_buffers,
        #[cfg(not(feature = "testing"))]
        tiny_buffers: false,
    };
    if options.device != Device::Cpu {
        let memory_limit = options.memory_limit.into_iter().chain(options.device_memory).min();
        match Cuda::open(Settings { memory_limit, ..settings }) {
            Ok(cuda) => return Ok((Device::Gpu, Box::new(cuda))),
            Err(error) if options.device == Device::Gpu => return Err(device_error(error)),
            Err(_) => {}
        }
    }
    Ok((Device::Cpu, Box::new(Cpu::open(settings).map_err(device_error)?)))
}
