//! Decides, between launches, whether a run goes on.

use std::time::{Duration, Instant};

use crate::{Cause, Options};

/// A kernel that takes less than this is mostly the cost of starting it.
const LONG: Duration = Duration::from_micros(250);

/// The clock of one kernel.
#[derive(Clone, Copy)]
pub(crate) struct Watch<'a> {
    options: Options<'a>,
    started: Instant,
    busy_before: Duration,
    /// Whether the device does its work.
    counts: bool,
}

impl<'a> Watch<'a> {
    pub fn start(options: Options<'a>, busy_before: Duration, counts: bool) -> Self {
        Self { options, started: Instant::now(), busy_before, counts }
    }

    /// The time in long kernels, with this one if it has become long.
    pub fn busy(&self) -> Duration {
        self.busy_before
            + Some(self.started.elapsed()).filter(|&time| self.counts && time >= LONG).unwrap_or_default()
    }

    pub fn check(&self) -> Result<(), Cause> {
        match self.options {
            Options { deadline: Some(deadline), .. } if Instant::now() >= deadline => Err(Cause::TimedOut),
            Options { cancelled: Some(cancelled), .. } if cancelled() => Err(Cause::Cancelled),
            Options { gives_way: Some(gives_way), .. } if self.counts && gives_way(self.busy()) => {
                Err(Cause::GaveWay)
            }
            _ => Ok(()),
        }
    }
}
