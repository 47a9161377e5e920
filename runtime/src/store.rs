//! What stays on a device between programs.

use std::collections::HashMap;

use corsac_kernel_ir::{DictionaryId, RelationId};
use corsac_primitives::{Column, Heap, Log};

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
