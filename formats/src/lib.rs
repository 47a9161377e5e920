//! Files to and from Arrow batches.
//!
//! This crate is internal to `corsac` and promises no stable API. It knows nothing of programs, plans or
//! devices: the caller says which [`Column`]s a file has. They travel as [`Values`], without nulls.
//!
//! A misread row is a wrong answer, so a [`Source`] stops at whatever it cannot be sure of. What
//! a [`FileWriter`] writes from ascending rows reads back as the same set of rows.

mod batch;
mod builder;
mod cell;
mod column;
mod columnar;
mod error;
mod format;
mod output;
mod source;
mod storage;
mod text;
mod writer;

pub use batch::{Values, from_batch, to_batch};
pub use column::Column;
pub use error::{Error, Fault, Place};
pub use format::{Format, INPUT_EXTENSIONS, Layout, find_files};
pub use output::FileWriter;
pub use source::{Contents, Source};
pub use writer::Writer;
