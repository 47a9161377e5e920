//! The devices that can evaluate rules.

use std::fmt;

use crate::engine;

/// Where rules are evaluated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// Corsac's choice. A job starts on the CPU, and moves to the GPU for good if it is large and one is usable.
    #[default]
    Auto,
    /// An NVIDIA GPU. Opening a database fails if none is usable.
    Gpu,
    /// The CPU's cores.
    Cpu,
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Gpu => "gpu",
            Self::Cpu => "cpu",
        })
    }
}

/// What [`devices`] found out about one device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its kind, which is never [`Device::Auto`].
    pub device: Device,
    /// Whether a database can be opened on it.
    pub usable: bool,
    /// Its name and size, or why it is not usable.
    pub description: String,
}

/// Looks for this machine's devices. A missing GPU is listed as not usable, with the reason.
pub fn devices() -> Vec<DeviceInfo> {
    let info = |engine::Found { device, usable, description }| DeviceInfo { device, usable, description };
    engine::devices().into_iter().map(info).collect()
}
