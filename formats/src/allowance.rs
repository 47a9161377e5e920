//! The memory that reading may take, and whether it may go on at all.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Error;

/// Counts the bytes that are kept of some files, on all threads. Once it is overspent, it stays so.
pub struct Allowance {
    limit: u64,
    spent: Arc<AtomicU64>,
    cancelled: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Allowance {
    /// One of so many bytes.
    pub fn new(limit: u64) -> Self {
        Self { limit, spent: Arc::default(), cancelled: None }
    }

    /// The same allowance, withdrawn once `cancelled` holds. Every reader looks at its allowance before it takes more
    /// memory, so all of them then stop soon.
    pub fn until(&self, cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { limit: self.limit, spent: self.spent.clone(), cancelled: Some(Arc::new(cancelled)) }
    }

    /// Counts bytes that are kept of the file at `path`.
    pub(crate) fn spend(&self, path: &Path, bytes: usize) -> Result<(), Error> {
        self.spent.fetch_add(bytes as u64, Relaxed);
        self.covers(path, 0)
    }

    /// Checks that there is room for bytes that will not be kept.
    pub(crate) fn covers(&self, path: &Path, bytes: usize) -> Result<(), Error> {
        if self.cancelled.as_ref().is_some_and(|cancelled| cancelled()) {
            return Err(Error::Cancelled);
        }
        match self.spent.load(Relaxed).saturating_add(bytes as u64) <= self.limit {
            true => Ok(()),
            false => Err(Error::TooLarge { path: path.to_owned() }),
        }
    }

    /// What is left of it, for an attempt that may be thrown away.
    pub(crate) fn rest(&self) -> Self {
        Self {
            cancelled: self.cancelled.clone(),
            ..Self::new(self.limit.saturating_sub(self.spent.load(Relaxed)))
        }
    }

    /// Counts what such an attempt has spent, since it is kept.
    pub(crate) fn absorb(&self, path: &Path, attempt: &Self) -> Result<(), Error> {
        self.spend(path, attempt.spent.load(Relaxed) as usize)
    }
}
