//! What stays on a device between programs.

use std::collections::HashMap;

use corsac_kernel_ir::{DictionaryId, RelationId};
use corsac_primitives::{Column, Device, Error, Heap, Log, Placement, Result};

/// The stored relations, and the tables that give their integers a meaning.
#[derive(Default)]
pub struct Store {
    /// Each relation's rows.
    pub logs: HashMap<RelationId, Log>,
    /// Each dictionary's values, in ascending order.
    pub dictionaries: HashMap<DictionaryId, Column>,
    /// The bytes of each code.
    pub heap: Heap,
}

impl Store {
    /// Does some work that can be tried again, in the device's own memory. If that is full, it evicts every log and tries
    /// once more.
    pub fn near<T>(
        &mut self,
        device: &dyn Device,
        mut work: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let _near = device.place(Placement::Near);
        match work(self) {
            Err(Error::Full { .. }) => {
                self.logs.values_mut().try_for_each(|log| log.evict(device)).and_then(|()| work(self))
            }
            outcome => outcome,
        }
    }

    /// The same, but what still does not fit goes into the host's memory.
    pub(crate) fn with_room<T>(
        &mut self,
        device: &dyn Device,
        mut work: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        match self.near(device, &mut work) {
            Err(Error::Full { .. }) => work(self),
            outcome => outcome,
        }
    }
}
