//! The host, as a device with a budget sees it: the place for what does not fit, and the bus that leads there.
//!
//! Rows cross the bus in the background, and are waited for only when they are needed. An allocation that the device's
//! own memory cannot take is by default made in the host's, where kernels reach it across the bus. That is slow, so a
//! caller who can do better asks for [`Placement::Near`], and handles [`Error::Full`].

use std::collections::VecDeque;
use std::ops::Sub;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use crate::cpu::Cpu;
use crate::{Buffer, Device, Error, Result};

/// The memory behind a device's own.
pub struct Host {
    cpu: Cpu,
    placement: Mutex<Placement>,
    /// The downloads that may not have landed, oldest first, each with its bytes.
    leaving: Mutex<VecDeque<(Flight, u64)>>,
    pub(crate) traffic: Arc<Mutex<Traffic>>,
}

/// Where a device puts a new buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// In its own memory, or nowhere.
    Near,
    /// In its own memory if that has room.
    Either,
    /// In the host's.
    Far,
}

/// Restores the earlier placement when it is dropped.
#[must_use]
pub struct Placing<'a>(Option<(&'a Host, Placement)>);

/// Which way bytes cross the bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// To the device.
    Up,
    /// To the host.
    Down,
}

/// Bytes to copy between two buffers, each of which is given with the place where they start.
pub struct Crossing {
    pub(crate) device: (Buffer, u64),
    pub(crate) host: (Buffer, u64),
    pub(crate) bytes: u64,
}

/// Copies that are under way. They hold their buffers until they land.
#[derive(Clone, Default)]
pub struct Flight(Arc<OnceLock<Result<()>>>);

/// What has crossed the bus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// The bytes that went to the device.
    pub up: u64,
    /// The bytes that went to the host.
    pub down: u64,
    /// The time for which any were on their way.
    pub time: Duration,
    /// The bytes of the buffers that were made in the host's memory, for want of room.
    pub far: u64,
}

pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Host {
    pub(crate) fn new(cpu: Cpu) -> Self {
        Self { cpu, placement: Placement::Either.into(), leaving: Mutex::default(), traffic: Arc::default() }
    }

    /// The device that holds its buffers, and can work on them.
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    /// The bytes of the device that will be free once the downloads have landed.
    pub fn leaving(&self) -> u64 {
        lock(&self.leaving).iter().filter(|(flight, _)| !flight.has_landed()).map(|(_, bytes)| bytes).sum()
    }

    /// Whether a buffer that does not fit the device is refused.
    pub(crate) fn is_strict(&self) -> bool {
        *lock(&self.placement) == Placement::Near
    }

    /// Waits for the oldest download, and says whether there was one.
    fn land_one(&self) -> Result<bool> {
        let oldest = lock(&self.leaving).pop_front();
        oldest.map_or(Ok(false), |(flight, _)| flight.wait().map(|()| true))
    }

    /// Makes a buffer in the device's memory or in the host's, as the placement says.
    pub(crate) fn allocate(
        &self,
        near: impl Fn() -> Result<Buffer>,
        far: impl FnOnce() -> Result<Buffer>,
    ) -> Result<Buffer> {
        let placement = *lock(&self.placement);
        loop {
            match (placement != Placement::Far).then(&near) {
                Some(Err(error)) if error.is_out_of_memory() && self.land_one()? => {}
                Some(Err(Error::Full { .. })) if placement == Placement::Either => break,
                Some(outcome) => return outcome,
                None => break,
            }
        }
        far().inspect(|buffer| lock(&self.traffic).far += buffer.bytes())
    }
}

impl dyn Device + '_ {
    /// Chooses where buffers go, for as long as the result is kept. A device with no host has no choice.
    pub fn place(&self, placement: Placement) -> Placing<'_> {
        Placing(self.host().map(|host| (host, std::mem::replace(&mut *lock(&host.placement), placement))))
    }

    /// All that has crossed its bus.
    pub fn traffic(&self) -> Traffic {
        self.host().map_or_else(Traffic::default, |host| *lock(&host.traffic))
    }

    /// Waits for all work so far, and for every download.
    pub fn settle(&self) -> Result<()> {
        while self.host().map_or(Ok(false), Host::land_one)? {}
        self.synchronize()
    }

    /// The device that holds what is spilled: the host's, or itself if it has no other memory.
    pub fn backing(&self) -> &dyn Device {
        self.host().map_or(self, |host| &host.cpu)
    }

    /// Starts copies on so many streams, and counts them.
    pub(crate) fn send(
        &self,
        crossings: Vec<Crossing>,
        direction: Direction,
        streams: usize,
    ) -> Result<Flight> {
        let bytes = crossings.iter().map(|crossing| crossing.bytes).sum();
        let flight = self.carry(crossings, direction, streams)?;
        if let Some(host) = self.host() {
            match direction {
                Direction::Up => lock(&host.traffic).up += bytes,
                Direction::Down => {
                    lock(&host.traffic).down += bytes;
                    let mut leaving = lock(&host.leaving);
                    leaving.retain(|(flight, _)| !matches!(flight.0.get(), Some(Ok(()))));
                    leaving.push_back((flight.clone(), bytes));
                }
            }
        }
        if !self.profile().overlaps {
            flight.wait()?;
        }
        Ok(flight)
    }
}

impl Drop for Placing<'_> {
    fn drop(&mut self) {
        if let Some((host, placement)) = self.0 {
            *lock(&host.placement) = placement;
        }
    }
}

impl Flight {
    /// One that has nothing left to do.
    pub(crate) fn landed() -> Self {
        Self(Arc::new(Ok(()).into()))
    }

    /// Only the first outcome counts.
    pub(crate) fn land(&self, outcome: Result<()>) {
        let _ = self.0.set(outcome);
    }

    fn has_landed(&self) -> bool {
        self.0.get().is_some()
    }

    /// Returns once it has landed.
    pub(crate) fn wait(&self) -> Result<()> {
        self.0.wait().clone()
    }
}

impl Sub for Traffic {
    type Output = Self;

    fn sub(self, before: Self) -> Self {
        Self {
            up: self.up.saturating_sub(before.up),
            down: self.down.saturating_sub(before.down),
            time: self.time.saturating_sub(before.time),
            far: self.far.saturating_sub(before.far),
        }
    }
}
