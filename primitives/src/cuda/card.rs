//! Finds the driver, the GPU and a compiler for it, once for the process.

use std::sync::{Arc, OnceLock};

use bytesize::ByteSize;
use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cudarc::driver::{CudaContext, DriverError, result, sys};

use super::WARP;
use super::nvrtc::Nvrtc;
use crate::{Error, Result};

/// The oldest compute capability that the kernels are written for.
const OLDEST_ARCHITECTURE: u32 = 75;
const OLDEST_DRIVER: i32 = 12_000;

/// The first GPU. Its context is kept to the end of the process, since making one takes a quarter second.
pub(super) struct Card {
    pub context: Arc<CudaContext>,
    pub nvrtc: Nvrtc,
    /// The compute capability, as in `sm_90`.
    pub architecture: u32,
    pub multiprocessors: u64,
    pub resident_warps: u64,
    name: String,
    bytes: u64,
    driver: i32,
}

/// Names the operation in a driver's error.
pub(super) fn failed(operation: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| match error.0 {
        sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::DriverOutOfMemory { operation },
        _ => Error::Driver { operation, cause: explain(error) },
    }
}

fn explain(error: DriverError) -> String {
    error.error_string().map_or_else(|_| format!("{:?}", error.0), |text| text.to_string_lossy().into_owned())
}

impl Card {
    pub fn get() -> Result<&'static Self> {
        static CARD: OnceLock<Result<Card>> = OnceLock::new();
        CARD.get_or_init(Self::find).as_ref().map_err(Error::clone)
    }

    fn find() -> Result<Self> {
        let unavailable = |why: String| Error::Unavailable(format!("no usable GPU: {why}"));
        // SAFETY: this only loads the driver's library, as every CUDA program does. Any other call into
        // cudarc would panic without it.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::NoGpu("the NVIDIA driver (libcuda) is not installed".into()));
        }
        let refused = |error| unavailable(format!("the NVIDIA driver says: {}", explain(error)));
        result::init()
            .map_err(|error| Error::NoGpu(format!("the NVIDIA driver says: {}", explain(error))))?;
        let mut driver = 0;
        // SAFETY: the library is present, and the pointer is to a live integer.
        unsafe { sys::cuDriverGetVersion(&mut driver) }.result().map_err(refused)?;
        if driver < OLDEST_DRIVER {
            return Err(unavailable("the NVIDIA driver is older than CUDA 12; update it".into()));
        }

        let context = CudaContext::new(0).map_err(refused)?;
        let attribute = |which| context.attribute(which).map(|value| value.unsigned_abs()).map_err(refused);
        let name = context.name().map_err(refused)?;
        let architecture = 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        if architecture < OLDEST_ARCHITECTURE {
            return Err(unavailable(format!("the {name} is older than compute capability 7.5")));
        }
        if attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
            return Err(unavailable(format!("the driver offers no memory pools on the {name}")));
        }
        let multiprocessors = u64::from(attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?);
        let threads = u64::from(attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?);
        let bytes = result::mem_get_info().map_err(refused)?.1 as u64;
        let nvrtc = Nvrtc::find(architecture, Some(driver / 1000))
            .map_err(|why| unavailable(format!("found the {name}, but {why}")))?;
        let resident_warps = multiprocessors * threads / WARP;
        Ok(Self { context, nvrtc, architecture, multiprocessors, resident_warps, name, bytes, driver })
    }

    pub fn describe(&self) -> String {
        let Self { name, architecture, driver, nvrtc, .. } = self;
        let (major, minor) = nvrtc.version;
        let driver = format!("{}.{}", driver / 1000, driver % 1000 / 10);
        format!(
            "{name}, {}, sm_{architecture}, CUDA driver {driver}, NVRTC {major}.{minor}",
            ByteSize(self.bytes)
        )
    }

    /// Makes the card the one that this thread's driver calls go to.
    pub fn enter(&self) -> Result<()> {
        self.context.bind_to_thread().map_err(failed("bind a thread"))
    }
}
