//! The passes, in the order that [`crate::finish`] runs them.

mod defer;
mod fuse;
mod place_memory;
mod schedule;
mod tidy;

pub(crate) use defer::defer;
pub(crate) use fuse::fuse;
pub(crate) use place_memory::place_memory;
pub(crate) use schedule::schedule;
pub(crate) use tidy::tidy;
