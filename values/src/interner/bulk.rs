//! Interning many strings on all cores.
//!
//! 1. Each chunk of rows finds its distinct strings, the *candidates*. With few distinct strings, this is
//!    nearly all the work.
//! 2. Each shard looks up its candidates in the order of the rows. The first of each new string enters the
//!    table under a provisional code that says where it is.
//! 3. Each chunk numbers and copies the new strings that it was the first to have.
//! 4. Final codes replace the provisional ones in the tables and the rows.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashTable;
use rayon::prelude::*;

use super::{Interner, SHARDS, StringHasher, shard_of};

/// The rows in a chunk. A position in one fits 16 bits.
const CHUNK: usize = 1 << 16;

/// Marks a code that is the number of a chunk and of a candidate in it.
const PROVISIONAL: u64 = 1 << 63;

fn provisional(chunk: usize, candidate: usize) -> u64 {
    PROVISIONAL | (chunk * CHUNK + candidate) as u64
}

#[derive(Default)]
struct Candidate<'a> {
    string: &'a [u8],
    hash: u64,
    /// One thread writes it in each step, and others read it only in later steps.
    code: AtomicU64,
}

struct Chunk<'a> {
    /// Sorted by shard, so that each shard reads and writes memory of its own.
    candidates: Vec<Candidate<'a>>,
    /// Where each shard's candidates start, and where the last one's end.
    starts: [usize; SHARDS + 1],
    /// The positions of the candidates, in the order of the rows.
    order: Vec<u16>,
}

impl<'a> Chunk<'a> {
    /// Leaves in `rows` where each row's candidate is in `order`.
    fn gather(rows: &mut [i64], hasher: &StringHasher, string: impl Fn(usize) -> &'a [u8]) -> Self {
        let mut distinct: Vec<(&[u8], u64)> = Vec::new();
        let mut seen = HashTable::<u16>::with_capacity(rows.len());
        for (row, position) in rows.iter_mut().enumerate() {
            let string = string(row);
            let hash = hasher.hash(string);
            let same = |&at: &u16| distinct[usize::from(at)].0 == string;
            let entry = seen.entry(hash, same, |&at| distinct[usize::from(at)].1).or_insert_with(|| {
                distinct.push((string, hash));
                (distinct.len() - 1) as u16
            });
            *position = i64::from(*entry.get());
        }
        Self::sorted(&distinct)
    }

    /// A counting sort of strings and their hashes.
    fn sorted(distinct: &[(&'a [u8], u64)]) -> Self {
        let mut starts = [0; SHARDS + 1];
        distinct.iter().for_each(|&(_, hash)| starts[shard_of(hash) + 1] += 1);
        (0..SHARDS).for_each(|shard| starts[shard + 1] += starts[shard]);
        let mut candidates = Vec::from_iter(distinct.iter().map(|_| Candidate::default()));
        let mut next = starts;
        let place = |&(string, hash): &(&'a [u8], u64)| {
            let at = next[shard_of(hash)];
            next[shard_of(hash)] += 1;
            candidates[at] = Candidate { string, hash, code: AtomicU64::new(0) };
            at as u16
        };
        let order = distinct.iter().map(place).collect();
        Self { candidates, starts, order }
    }

    fn in_shard(&self, shard: usize) -> Range<usize> {
        self.starts[shard]..self.starts[shard + 1]
    }

    /// The candidates whose strings come first in this chunk, given its number.
    fn firsts(&self, number: usize) -> impl Iterator<Item = &Candidate<'a>> {
        let is_first = move |&at: &usize| self.candidates[at].code.load(Relaxed) == provisional(number, at);
        self.order.iter().map(|&at| usize::from(at)).filter(is_first).map(|at| &self.candidates[at])
    }
}

/// The candidate that a code stands for, if it is provisional.
fn candidate_of<'c, 'a>(chunks: &'c [Chunk<'a>], code: u64) -> Option<&'c Candidate<'a>> {
    let place = code.checked_sub(PROVISIONAL)? as usize;
    Some(&chunks[place / CHUNK].candidates[place % CHUNK])
}

fn final_code(chunks: &[Chunk], code: u64) -> u64 {
    candidate_of(chunks, code).map_or(code, |first| first.code.load(Relaxed))
}

impl Interner {
    /// The codes that [`Self::intern`] would give `string(0)` to `string(count - 1)` in turn.
    pub fn intern_all<'a>(&mut self, count: usize, string: impl Fn(usize) -> &'a [u8] + Sync) -> Vec<i64> {
        if count <= CHUNK {
            return (0..count).map(|row| self.intern(string(row))).collect();
        }
        let mut codes = vec![0; count];
        let chunks: Vec<Chunk> = (codes.par_chunks_mut(CHUNK).enumerate())
            .map(|(number, rows)| Chunk::gather(rows, &self.hasher, |row| string(number * CHUNK + row)))
            .collect();
        let entered = self.look_up(&chunks);
        self.append_firsts(&chunks);
        self.shards.par_iter_mut().zip(entered).for_each(|(table, entered)| {
            for (hash, code) in entered {
                if let Some(slot) = table.find_mut(hash, |&other| other == code) {
                    *slot = final_code(&chunks, code);
                }
            }
        });
        codes.par_chunks_mut(CHUNK).zip(&chunks).for_each(|(rows, chunk)| {
            let code = |&at: &u16| final_code(&chunks, chunk.candidates[usize::from(at)].code.load(Relaxed));
            let codes = Vec::from_iter(chunk.order.iter().map(code));
            rows.iter_mut().for_each(|row| *row = codes[*row as usize].cast_signed());
        });
        chunks.into_par_iter().for_each(drop);
        codes
    }

    /// Gives each candidate its string's code, and returns the hashes and codes that entered each shard.
    fn look_up(&mut self, chunks: &[Chunk]) -> Vec<Vec<(u64, u64)>> {
        let Self { strings, hasher, shards } = self;
        let string_of =
            |code| candidate_of(chunks, code).map_or_else(|| strings.get(code), |first| first.string);
        let hash_of = |&code: &u64| {
            candidate_of(chunks, code).map_or_else(|| hasher.hash(strings.get(code)), |first| first.hash)
        };
        let fill = |(shard, table): (usize, &mut HashTable<u64>)| {
            let mut entered = Vec::new();
            table.reserve(chunks.iter().map(|chunk| chunk.in_shard(shard).len()).sum(), hash_of);
            for (number, chunk) in chunks.iter().enumerate() {
                for at in chunk.in_shard(shard) {
                    let Candidate { string, hash, code } = &chunk.candidates[at];
                    let entry = table
                        .entry(*hash, |&code| string_of(code) == *string, hash_of)
                        .or_insert_with(|| {
                            let code = provisional(number, at);
                            entered.push((*hash, code));
                            code
                        });
                    code.store(*entry.get(), Relaxed);
                }
            }
            table.shrink_to(2 * table.len(), hash_of);
            entered
        };
        shards.par_iter_mut().enumerate().map(fill).collect()
    }

    /// Stores the new strings, and gives the first candidate of each its final code.
    fn append_firsts(&mut self, chunks: &[Chunk]) {
        let measure = |(number, chunk): (usize, &Chunk)| {
            chunk.firsts(number).fold((0, 0), |(count, size), first| (count + 1, size + first.string.len()))
        };
        let sizes: Vec<(usize, usize)> = chunks.par_iter().enumerate().map(measure).collect();
        let (mut next_code, mut next_byte) = (self.len(), self.bytes().len());
        let mut ends = grow(&mut self.strings.ends, sizes.iter().map(|size| size.0).sum());
        let mut bytes = grow(&mut self.strings.bytes, sizes.iter().map(|size| size.1).sum());
        let mut shares = Vec::with_capacity(chunks.len());
        for (count, size) in sizes {
            let (own_ends, own_bytes);
            (own_ends, ends) = ends.split_at_mut(count);
            (own_bytes, bytes) = bytes.split_at_mut(size);
            shares.push((next_code as u64, own_ends, next_byte, own_bytes));
            next_code += count;
            next_byte += size;
        }
        shares.into_par_iter().enumerate().for_each(|(number, (first_code, ends, first_byte, bytes))| {
            let mut filled = 0;
            for ((first, end), code) in chunks[number].firsts(number).zip(ends).zip(first_code..) {
                bytes[filled..][..first.string.len()].copy_from_slice(first.string);
                filled += first.string.len();
                *end = (first_byte + filled) as u64;
                first.code.store(code, Relaxed);
            }
        });
    }
}

/// Appends zeros and returns them. Fresh pages are slow to touch, so all cores do it.
fn grow<T: Copy + Default + Send>(items: &mut Vec<T>, more: usize) -> &mut [T] {
    let old = items.len();
    items.par_extend(rayon::iter::repeat_n(T::default(), more).with_min_len(CHUNK));
    &mut items[old..]
}
