//! Lays out the structs that kernels take. Each is a row of 64-bit words, so there is no padding to match.
//! Every method here is named after the struct in `kernels/` that it writes.

use corsac_kernel_ir::Domain;
use itertools::Itertools;

use super::Cuda;
use super::stream::address;
use crate::device::low_bits;
use crate::unique::Directory;
use crate::{Buffer, Column, Device, Fill, Groups, Heap, Log, Result, Run, Set, SetKind, Slice, UniqueIndex};

/// As `Rows::NEAR` in `column.cuh`.
const NEAR_COLUMNS: usize = 8;

/// One parameter of a kernel.
#[derive(Default)]
pub(super) struct Words {
    words: Vec<u64>,
    /// Tables that were sent to the card for these words to point at.
    tables: Vec<Buffer>,
    /// The positions of the words that a script names.
    marks: Vec<usize>,
}

/// The address of a row of a column of words.
pub(super) fn word_address(words: &Column, row: u64) -> u64 {
    address(words.buffer()) + 8 * row
}

impl From<u64> for Words {
    fn from(word: u64) -> Self {
        Self::of([word])
    }
}

/// A pointer to a column of words.
impl From<&Column> for Words {
    fn from(words: &Column) -> Self {
        word_address(words, 0).into()
    }
}

impl Words {
    pub fn of(words: impl IntoIterator<Item = u64>) -> Self {
        Self { words: words.into_iter().collect(), ..Self::default() }
    }

    pub fn as_slice(&self) -> &[u64] {
        &self.words
    }

    pub fn and(mut self, words: impl IntoIterator<Item = u64>) -> Self {
        self.words.extend(words);
        self
    }

    /// Sends `table` to the card, and adds a pointer to it.
    pub fn pointer_to(mut self, cuda: &Cuda, table: Self) -> Result<Self> {
        let buffer = cuda.allocate(8 * table.words.len() as u64, Fill::Any)?;
        cuda.write(&buffer, bytemuck::cast_slice(&table.words))?;
        self.tables.extend(table.tables);
        Ok(self.owned(buffer))
    }

    /// Adds a pointer to a buffer, which then lasts as long as the words.
    pub fn owned(mut self, buffer: Buffer) -> Self {
        self.words.push(address(&buffer));
        self.tables.push(buffer);
        self
    }

    pub fn then(mut self, next: Self) -> Self {
        self.tables.extend(next.tables);
        self.and(next.words)
    }

    /// Notes where the next word goes.
    pub fn marked(mut self) -> Self {
        self.marks.push(self.words.len());
        self
    }

    pub fn marks(&self) -> &[usize] {
        &self.marks
    }

    fn column_at(self, data: u64, domain: Domain) -> Self {
        let bytes = domain.bytes() as u32;
        self.and([data, domain.min as u64, domain.span(), bytes.ilog2().into(), low_bits(8 * bytes)])
    }

    pub fn column<'a>(self, column: impl Into<Option<&'a Column>>) -> Self {
        match column.into() {
            Some(column) => self.column_at(address(column.buffer()), column.domain()),
            None => self.column_at(0, Domain::FULL),
        }
    }

    /// An `Array<Column, N>`.
    pub fn columns(self, columns: &[Column]) -> Self {
        match columns {
            [] => self.column(None),
            _ => columns.iter().fold(self, Self::column),
        }
    }

    pub fn rows(cuda: &Cuda, slice: &Slice) -> Result<Self> {
        assert!(slice.is_in_bounds());
        let near = (0..NEAR_COLUMNS).fold(Self::default(), |words, at| words.column(slice.columns.get(at)));
        let columns = match slice.columns.get(NEAR_COLUMNS..) {
            None | Some([]) => near.and([0]),
            Some(far) => near.pointer_to(cuda, Self::default().columns(far))?,
        };
        Ok(columns.and([slice.columns.len() as u64, slice.rows.start, slice.count()]))
    }

    /// Also the start of a `RowSet`.
    pub fn key_set(self, set: &Set) -> Self {
        let bits = if set.kind() == SetKind::Bits { 0 } else { set.bits() };
        self.and([word_address(set.words(), 0), bits.into()])
    }

    pub fn relation(self, cuda: &Cuda, log: &Log, set: Option<&Set>) -> Result<Self> {
        let words = match log.chunks().last() {
            Some(chunk) => self.columns(&chunk.columns),
            None if log.domains().is_empty() => self.columns(&[]),
            None => log.domains().iter().fold(self, |words, &domain| words.column_at(0, domain)),
        };
        match set {
            None => Ok(words.and([0])),
            Some(set) if set.kind() != SetKind::Rows => Ok(words.key_set(set)),
            Some(set) => {
                let chunks = log.chunks().iter().flat_map(|chunk| {
                    [chunk.rows.start]
                        .into_iter()
                        .chain(chunk.columns.iter().map(|column| address(column.buffer())))
                });
                Ok(words.key_set(set).pointer_to(cuda, Self::of(chunks))?.and([log.chunks().len() as u64]))
            }
        }
    }

    pub fn directory(self, run: &Run) -> Self {
        let words = run.directory.as_ref().map_or(0, |words| word_address(words, 0));
        self.and([words, run.hash_bits.unwrap_or(0).into()])
    }

    pub fn index(self, key: &[Column], runs: &[Run], max_runs: usize) -> Self {
        let words = runs.iter().fold(self.columns(key).and([runs.len() as u64]), Self::directory);
        words.and(std::iter::repeat_n(0, 2 * (max_runs - runs.len())))
    }

    pub fn unique_index(self, index: &UniqueIndex) -> Self {
        let (directory, hash_bits) = match index.directory() {
            Directory::Identity | Directory::Searched => (None, 0),
            Directory::Direct(rows) => (Some(rows), 0),
            Directory::Hashed { table, bits } => (Some(table), *bits),
        };
        self.columns(index.key()).column(directory).and([hash_bits.into()])
    }

    pub fn searched_index(self, key: &[Column], rows: u64, identity: bool) -> Self {
        self.columns(key).and([rows, identity.into()])
    }

    pub fn group_slots(self, groups: &Groups) -> Self {
        self.and([address(groups.mark().buffer()), groups.hash_bits().unwrap_or(0).into()])
    }

    /// `taken` is the address of the counter of slots.
    pub fn groups(self, groups: &Groups, taken: u64, limit: u64) -> Self {
        let words = groups.accumulators().iter().map(|words| word_address(words, 0)).pad_using(1, |_| 0);
        self.group_slots(groups).and([groups.slots()]).and(words).and([taken, limit])
    }

    /// `full` is the address of the flag.
    pub fn heap(self, heap: &Heap, full: u64) -> Self {
        let loaded = heap
            .loaded()
            .map(|loaded| [loaded.count, word_address(&loaded.starts, 0), address(&loaded.bytes)]);
        let room = heap.room().map(|room| {
            let [spans, bytes, counters, table] =
                [&room.spans, &room.bytes, &room.counters, &room.table].map(|words| word_address(words, 0));
            [room.max_values, room.max_words, spans, bytes, counters, table, room.bits.into()]
        });
        self.and(loaded.unwrap_or_default()).and(room.unwrap_or_default()).and([full])
    }
}
