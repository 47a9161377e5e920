//! Files to and from Arrow batches.
//!
//! This crate is internal to `corsac` and promises no stable API. It knows nothing of programs, plans or
//! devices: the caller says which [`Column`]s a file has. Integers travel as `Int64` and strings as
//! `LargeUtf8`, without nulls.
//!
//! A misread row is a wrong answer, so a [`Reader`] stops at whatever it cannot be sure of. What
//! a [`FileWriter`] writes from ascending rows reads back as the same set of rows.

mod batch;
mod column;
mod doubt;
mod error;
mod format;
mod input;
mod integer;
mod output;
mod reader;
mod record;
mod writer;

pub use batch::{Values, from_batch, to_batch};
pub use column::{Column, Type};
pub use error::{Error, Fault};
pub use format::{Format, INPUT_EXTENSIONS, find_files};
pub use output::FileWriter;
pub use reader::Reader;
pub use writer::Writer;
