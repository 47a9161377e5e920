//! The library's errors as the exceptions of `corsac._errors`.

use std::error::Error as _;
use std::io;

use corsac::ErrorKind;
use pyo3::exceptions::PyOSError;
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(corsac._errors, CancelledError);
import_exception!(corsac._errors, DataError);
import_exception!(corsac._errors, DeviceError);
import_exception!(corsac._errors, InternalError);
import_exception!(corsac._errors, IoError);
import_exception!(corsac._errors, OutOfMemoryError);
import_exception!(corsac._errors, ProgramError);
import_exception!(corsac._errors, TimedOutError);
import_exception!(corsac._errors, UsageError);

pub fn exception(py: Python<'_>, error: corsac::Error) -> PyErr {
    let message = error.to_string();
    let exception = match error.kind() {
        ErrorKind::Program => ProgramError::new_err(message),
        ErrorKind::Data => DataError::new_err(message),
        ErrorKind::Usage => {
            UsageError::new_err(message.replace("`Options::allow_files`", "`allow_files=True`"))
        }
        ErrorKind::Io => IoError::new_err(message),
        ErrorKind::OutOfMemory => OutOfMemoryError::new_err(message),
        ErrorKind::TimedOut => TimedOutError::new_err(message),
        ErrorKind::Cancelled => CancelledError::new_err(message),
        ErrorKind::Device => DeviceError::new_err(message),
        _ => InternalError::new_err(message),
    };
    exception.set_cause(py, error.source().and_then(|source| source.downcast_ref()).map(os_error));
    exception
}

/// Given a number, `OSError` becomes the subclass for it.
fn os_error(error: &io::Error) -> PyErr {
    match error.raw_os_error() {
        Some(number) => PyOSError::new_err((number, error.kind().to_string())),
        None => io::Error::new(error.kind(), error.to_string()).into(),
    }
}
