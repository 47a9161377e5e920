//! Rows of words.

use corsac_primitives::packed::Narrow;
use smallvec::SmallVec;

/// One word for each column.
pub type Row = SmallVec<[i64; 4]>;

/// Rows of one arity, end to end.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    arity: usize,
    count: usize,
    words: Vec<i64>,
}

impl Rows {
    /// None yet.
    pub fn new(arity: usize) -> Self {
        Self { arity, ..Self::default() }
    }

    /// Adds one, which has the arity.
    pub fn push(&mut self, row: impl IntoIterator<Item = i64>) {
        self.words.extend(row);
        self.count += 1;
        debug_assert_eq!(self.words.len(), self.count * self.arity);
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// One of them.
    pub fn get(&self, at: usize) -> &[i64] {
        &self.words[at * self.arity..][..self.arity]
    }

    /// Each in turn.
    pub fn iter(&self) -> impl Iterator<Item = &[i64]> {
        (0..self.count).map(|at| self.get(at))
    }

    pub(crate) fn bytes(&self) -> u64 {
        size_of_val(&self.words[..]) as u64
    }

    pub(crate) fn columns(&self) -> Vec<Narrow> {
        (0..self.arity)
            .map(|column| Narrow::of(&Vec::from_iter(self.iter().map(|row| row[column]))))
            .collect()
    }
}
