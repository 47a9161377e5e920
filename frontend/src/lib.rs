//! Turns program text into a typed, stratified [`Program`].
//!
//! This crate is internal to `corsac` and promises no stable API. It knows nothing of plans or devices.

mod program;

pub use program::*;
