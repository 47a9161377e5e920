//! Interprets Kernel IR, block by block, over a [`Store`] that outlives programs.
//!
//! The crate is internal to `corsac` and promises no stable API. It knows nothing of rules, and it does
//! not know which device it drives.

mod error;
mod host;
mod interpreter;
mod pipeline;
mod store;
mod variables;

use std::time::{Duration, Instant};

pub use error::{Cause, Error};
pub use interpreter::run;
pub use store::Store;

/// How to run a program.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// When to give up. It is checked between launches, each of which is bounded.
    pub deadline: Option<Instant>,
    /// Whether every kernel is compiled before the first one runs. Otherwise each is waited for in turn.
    pub compile_first: bool,
    /// Whether a set may be a bit matrix.
    pub bit_sets: bool,
}

/// What a run did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// How many times it went round a loop.
    pub rounds: u64,
    /// How many times it launched a pipeline.
    pub launches: u64,
    /// How many of those launches left work for another.
    pub suspensions: u64,
    /// How many times it filled the heap, and started again.
    pub restarts: u64,
    /// How long it waited for the compiler.
    pub compile_wait: Duration,
}
