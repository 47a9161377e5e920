//! Waits for work on another thread, without the GIL and with an ear for Ctrl-C.
//!
//! Python runs signal handlers only on its main thread, and only when asked to. The engine can go for long without calling
//! back on the thread that called it, so the caller hands the work over and does the asking.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use pyo3::prelude::*;

use crate::error::{DeviceError, InternalError, exception};

const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(50);

/// That of a main thread, on which the command runs the same code.
const STACK_BYTES: usize = 8 << 20;

/// How many rows are converted between chances for other threads to take the GIL.
const ROWS_BETWEEN_PAUSES: usize = 1 << 15;

/// The next message, or else what a signal handler raises.
pub fn receive<T: Send>(py: Python<'_>, messages: &mut Receiver<T>) -> PyResult<T> {
    loop {
        // A receiver can be sent, but not shared.
        let messages = &mut *messages;
        match py.detach(move || messages.recv_timeout(BETWEEN_SIGNAL_CHECKS)) {
            Ok(message) => return Ok(message),
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(InternalError::new_err("the engine has panicked, which is a bug in Corsac"));
            }
        }
    }
}

/// Does work that cannot be cancelled and changes nothing. After Ctrl-C it runs to its end unheeded.
pub fn apart<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, corsac::Error> + Send + 'static,
) -> PyResult<T> {
    let (sender, mut outcome) = mpsc::channel();
    spawn(move || drop(sender.send(work())))?;
    receive(py, &mut outcome)?.map_err(|error| exception(py, error))
}

pub fn spawn(work: impl FnOnce() + Send + 'static) -> PyResult<JoinHandle<()>> {
    let thread = thread::Builder::new().name("corsac".into()).stack_size(STACK_BYTES).spawn(work);
    thread.map_err(|error| DeviceError::new_err(format!("cannot start a thread: {error}")))
}

/// Does for a loop over rows, which needs the GIL, what the interpreter does for a loop in Python.
pub fn pause(py: Python<'_>, rows_done: usize) -> PyResult<()> {
    if (rows_done + 1).is_multiple_of(ROWS_BETWEEN_PAUSES) {
        py.detach(|| ());
        py.check_signals()?;
    }
    Ok(())
}
