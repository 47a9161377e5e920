//! What stays on a device between programs.

use std::collections::HashMap;

use corsac_kernel_ir::{DictionaryId, RelationId, Translation};
use corsac_primitives::{Column, Log};

/// The stored relations, and the tables that translate their values.
#[derive(Default)]
pub struct Store {
    /// Each relation's rows.
    pub logs: HashMap<RelationId, Log>,
    /// Each dictionary's values, in ascending order.
    pub dictionaries: HashMap<DictionaryId, Column>,
    /// For each string's code, its position among all strings in order.
    pub ranks: Option<Column>,
}

impl Store {
    /// The table that a translation reads.
    pub fn table(&self, translation: Translation) -> Option<&Column> {
        match translation {
            Translation::Decode(id) | Translation::Encode(id) => self.dictionaries.get(&id),
            Translation::Rank => self.ranks.as_ref(),
        }
    }
}
