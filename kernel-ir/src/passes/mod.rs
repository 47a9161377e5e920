//! The passes. [`crate::finish`] gives their order.

mod defer;
mod fuse;
mod gather;
mod localize;
mod place_memory;
mod schedule;
mod segment;
mod share_scans;
mod tidy;

pub(crate) use defer::defer;
pub(crate) use fuse::{distribute_folds, fuse};
pub(crate) use gather::gather;
pub(crate) use localize::{localize, trace};
pub(crate) use place_memory::place_memory;
pub(crate) use schedule::schedule;
pub(crate) use segment::segment;
pub(crate) use share_scans::share_scans;
pub(crate) use tidy::{drop_unused, renumber, tidy};
