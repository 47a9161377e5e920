//! Codes for byte strings.

mod bulk;

use std::hash::{BuildHasher, Hasher};

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};

/// The tables that the strings are shared among, so that many threads can add strings without locks.
const SHARDS: usize = 128;

/// Gives byte strings the codes 0, 1, ... in the order in which they first come.
#[derive(Clone, Debug)]
pub struct Interner {
    strings: Strings,
    hasher: StringHasher,
    /// The codes, each in the shard that its string's hash picks.
    shards: Vec<HashTable<u64>>,
}

/// Strings laid end to end.
#[derive(Clone, Debug, Default)]
struct Strings {
    bytes: Vec<u8>,
    ends: Vec<u64>,
}

impl Strings {
    #[inline]
    fn get(&self, code: u64) -> &[u8] {
        let start = code.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.bytes[start as usize..self.ends[code as usize] as usize]
    }
}

#[derive(Clone, Debug, Default)]
struct StringHasher(DefaultHashBuilder);

impl StringHasher {
    #[inline]
    fn hash(&self, string: &[u8]) -> u64 {
        let mut hasher = self.0.build_hasher();
        hasher.write(string);
        hasher.finish()
    }
}

/// By bits from the middle of the hash, since a table uses those at both ends.
#[inline]
fn shard_of(hash: u64) -> usize {
    (hash >> 40) as usize % SHARDS
}

impl Default for Interner {
    fn default() -> Self {
        Self {
            strings: Strings::default(),
            hasher: StringHasher::default(),
            shards: vec![HashTable::new(); SHARDS],
        }
    }
}

impl Interner {
    /// The string's code, which is the next one if the string is new.
    pub fn intern(&mut self, string: &[u8]) -> i64 {
        let Self { strings, hasher, shards } = self;
        let hash = hasher.hash(string);
        let same = |&code: &u64| strings.get(code) == string;
        match shards[shard_of(hash)].entry(hash, same, |&code| hasher.hash(strings.get(code))) {
            Entry::Occupied(entry) => entry.get().cast_signed(),
            Entry::Vacant(entry) => {
                let code = strings.ends.len() as u64;
                entry.insert(code);
                strings.bytes.extend_from_slice(string);
                strings.ends.push(strings.bytes.len() as u64);
                code.cast_signed()
            }
        }
    }

    /// The string's code, if it has one.
    #[inline]
    pub fn find(&self, string: &[u8]) -> Option<i64> {
        let hash = self.hasher.hash(string);
        let code = self.shards[shard_of(hash)].find(hash, |&code| self.strings.get(code) == string)?;
        Some(code.cast_signed())
    }

    /// The string that was given this code. Panics if none was.
    #[inline]
    pub fn get(&self, code: i64) -> &[u8] {
        self.strings.get(code.cast_unsigned())
    }

    /// The number of strings.
    #[inline]
    pub fn len(&self) -> usize {
        self.strings.ends.len()
    }

    /// Whether it has no strings.
    pub fn is_empty(&self) -> bool {
        self.strings.ends.is_empty()
    }

    /// All the strings end to end, in the order of their codes.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.strings.bytes
    }

    /// Where each string ends in [`Self::bytes`].
    #[inline]
    pub fn ends(&self) -> &[u64] {
        &self.strings.ends
    }
}
