//! Why a run stopped short.

use corsac_kernel_ir::Origin;

/// A run that did not finish. It leaves the store as it was.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    /// What stopped it.
    pub cause: Cause,
    /// The pipeline that was running, if one was.
    pub origin: Option<Origin>,
}

/// What stopped a run.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// The deadline passed.
    #[error("out of time")]
    TimedOut,
    /// The device failed, or is full.
    #[error(transparent)]
    Device(#[from] corsac_primitives::Error),
}

impl<T: Into<Cause>> From<T> for Error {
    fn from(cause: T) -> Self {
        Self { cause: cause.into(), origin: None }
    }
}
