//! Rebuilds the fixed kernels that ship inside the binary. Run it after any change in `src/cuda/kernels`.
//!
//! ```sh
//! pip install --target nvrtc 'nvidia-cuda-nvrtc-cu12==12.8.*'
//! CORSAC_NVRTC=nvrtc/nvidia/cuda_nvrtc/lib cargo run -p corsac-primitives --example ship
//! ```

use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let outcome = corsac_primitives::cuda::ship(&Path::new(env!("CARGO_MANIFEST_DIR")).join("shipped"));
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
