//! What can go wrong on a device.

use bytesize::ByteSize;

/// The result of work on a device.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure of a device, never of the user's program.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// An allocation passed the limit, or the device refused it.
    #[error(
        "out of {memory} memory: {} more was needed, with {} in use of the {} available",
        ByteSize(*.needed), ByteSize(*.used), ByteSize(*.limit)
    )]
    OutOfMemory {
        /// Whose it is, as in "host".
        memory: &'static str,
        /// The size of the allocation, in bytes.
        needed: u64,
        /// The bytes already allocated.
        used: u64,
        /// The most bytes that may be allocated.
        limit: u64,
    },
    /// The device's own memory has no room, though its host's may have.
    #[error("out of device memory: {} more was needed", ByteSize(*.needed))]
    Full {
        /// The size of the allocation, in bytes.
        needed: u64,
    },
    /// The driver had too little memory for its own needs.
    #[error("out of GPU memory: there is too little left to {operation}")]
    DriverOutOfMemory {
        /// What was asked of it.
        operation: &'static str,
    },
    /// The machine has no GPU, or no driver.
    #[error("no usable GPU: {0}")]
    NoGpu(String),
    /// Something that the device needs is missing. The text says what to do.
    #[error("{0}")]
    Unavailable(String),
    /// The driver refused an operation.
    #[error("the GPU failed to {operation}: {cause}")]
    Driver {
        /// What was asked of it.
        operation: &'static str,
        /// What it answered.
        cause: String,
    },
    /// NVRTC rejected our code, which is a fault in Corsac.
    #[error("a kernel did not compile:\n{0}")]
    Compile(String),
}

impl Error {
    /// Whether a smaller allocation might succeed.
    pub fn is_out_of_memory(&self) -> bool {
        matches!(self, Self::OutOfMemory { .. } | Self::Full { .. })
    }
}
