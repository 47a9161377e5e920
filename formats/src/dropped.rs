//! The rows that were dropped because the caller asked for that.

use std::path::Path;

use crate::{Error, Fault, Place};

/// Their count, and why the first was.
#[derive(Default)]
pub(crate) struct Dropped {
    count: u64,
    first: Option<(Place, Fault)>,
}

impl Dropped {
    pub(crate) fn add(&mut self, place: Place, fault: Fault) {
        self.count += 1;
        self.first.get_or_insert((place, fault));
    }

    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// Adds those of a later part of the file, which starts after so many lines.
    pub(crate) fn append(&mut self, later: Self, lines: u64) {
        self.count += later.count;
        self.first = self.first.take().or(later.first.map(|(place, fault)| (place.after(lines), fault)));
    }

    pub(crate) fn warning(self, path: &Path) -> Option<String> {
        let (place, fault) = self.first?;
        let rows = if self.count == 1 { "row:" } else { "rows, of which the first is" };
        let first = Error::data(path, place, fault);
        Some(format!("{}: skipped {} bad {rows} {first}", path.display(), self.count))
    }
}
