//! Stops one command on Ctrl-C or when its time is up, and draws its live line.
//!
//! The supervisor of the other subcommands ends the process. Here that must live on, so the library is asked to cancel.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use corsac::Monitor;
use signal_hook::consts::SIGINT;

use crate::cli::failure::Failure;
use crate::cli::screen;
use crate::cli::supervisor::{self, QUIET, REDRAW, TICK};

#[derive(Default)]
pub struct Watch {
    timeout: Option<Duration>,
    monitor: OnceLock<Monitor>,
    interrupted: Arc<AtomicBool>,
    timed_out: AtomicBool,
    /// When the running command started. It is held while cancelling, so that the next command is never hit.
    started: Mutex<Option<Instant>>,
    has_started: Condvar,
}

/// Standard output, which fails once the command is to stop.
struct Stdout<'a>(&'a Watch);

impl Watch {
    pub fn start(timeout: Option<Duration>) -> io::Result<&'static Self> {
        let this: &Self = Box::leak(Box::new(Self { timeout, ..Self::default() }));
        signal_hook::flag::register(SIGINT, this.interrupted.clone())?;
        thread::Builder::new().spawn(|| this.watch())?;
        if screen::has_live_line() {
            thread::Builder::new().spawn(|| this.draw())?;
        }
        Ok(this)
    }

    pub fn follow(&self, monitor: Monitor) {
        self.monitor.get_or_init(|| monitor);
    }

    /// Runs one command. If it finishes before it can be stopped, it has succeeded.
    pub fn over<T>(&self, command: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        self.interrupted.store(false, SeqCst);
        self.timed_out.store(false, SeqCst);
        *self.started() = Some(Instant::now());
        self.has_started.notify_all();
        screen::resume_live_line();
        let outcome = command();
        screen::end_live_line();
        *self.started() = None;
        outcome.map_err(|failure| self.reason_to_stop().unwrap_or(failure))
    }

    pub fn stdout(&self) -> impl Write {
        screen::end_live_line();
        Stdout(self)
    }

    fn reason_to_stop(&self) -> Option<Failure> {
        match self.interrupted.load(SeqCst) {
            true => Some(Failure::Interrupted),
            false => self.timeout.filter(|_| self.timed_out.load(SeqCst)).map(Failure::OutOfTime),
        }
    }

    /// It cancels again on each tick, since a command may make several calls, and a cancellation lasts for only one.
    fn watch(&self) {
        loop {
            thread::sleep(TICK);
            let started = self.wait_for_command();
            if started.zip(self.timeout).is_some_and(|(start, timeout)| start.elapsed() >= timeout) {
                self.timed_out.store(true, SeqCst);
            }
            if let (Some(_), Some(monitor)) = (self.reason_to_stop(), self.monitor.get()) {
                monitor.cancel();
            }
        }
    }

    fn draw(&self) {
        loop {
            thread::sleep(REDRAW);
            let elapsed = self.wait_for_command().map(|start| start.elapsed()).filter(|&time| time >= QUIET);
            if let Some((elapsed, progress)) = elapsed.zip(self.monitor.get().and_then(Monitor::progress)) {
                screen::show(&supervisor::live_line(&progress, elapsed));
            }
        }
    }

    fn wait_for_command(&self) -> MutexGuard<'_, Option<Instant>> {
        self.has_started.wait_while(self.started(), |it| it.is_none()).unwrap_or_else(PoisonError::into_inner)
    }

    fn started(&self) -> MutexGuard<'_, Option<Instant>> {
        self.started.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for Stdout<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.reason_to_stop() {
            Some(_) => Err(io::Error::other("the command was stopped")),
            None => io::stdout().write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
