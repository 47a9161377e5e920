//! Turns whatever stops a decoder into a fault of the file.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::errors::ParquetError;

use crate::Fault;

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would become an error about a file, so that a panic hook need not report it.
pub fn is_decoding() -> bool {
    IS_DECODING.get()
}

/// The decoders assert some things about their input, so a panic in them is damage too.
pub(super) fn guarded<T, E: Display>(
    format: &'static str,
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T, Fault> {
    let was_decoding = IS_DECODING.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(was_decoding);
    match outcome {
        Ok(Ok(decoded)) => Ok(decoded),
        Ok(Err(error)) => Err(Fault::Damaged(format, reason(&error))),
        Err(_) => Err(Fault::Damaged(format, "its data contradicts itself".to_owned())),
    }
}

/// Damage that is found on behalf of the Parquet decoder.
pub(super) fn damage(what: &str) -> ParquetError {
    ParquetError::General(what.to_owned())
}

/// An error's message, without the names of the layers that it passed through or any control characters.
fn reason(error: &dyn Display) -> String {
    let layers = [
        "Parquet argument error: ",
        "Parquet error: ",
        "Arrow: ",
        "External: ",
        "Ipc error: ",
        "Parser error: ",
        "Io error: ",
    ];
    let message = layers.iter().fold(error.to_string(), |message, layer| message.replace(layer, ""));
    let codecs = "its compression must be snappy, zstd, gzip or lz4, not";
    message.replace("Disabled feature at compile time:", codecs).replace(char::is_control, " ")
}
