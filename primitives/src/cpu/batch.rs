//! The rows that one stage of a pipeline is working on.

use std::sync::atomic::AtomicU64;

use corsac_kernel_ir::{BinaryOp, Domain, Register};

use super::code::Code;
use super::vector::{for_each, passing, prefetch, prefix, select};
use super::view::{View, extend_key, hash, mix};

/// The registers of some rows. A vector only grows, and holds leftovers past `count`.
pub(super) struct Batch<'a> {
    code: &'a Code,
    count: usize,
    /// Where the first row stands in the source or the latest expansion, as long as the others follow it.
    first: Option<u64>,
    /// Where each row stands, once they do not.
    rows: Vec<u64>,
    vectors: Vec<Vec<i64>>,
    saved: Saved,
}

/// What a batch was when a branch began.
#[derive(Default)]
struct Saved {
    count: usize,
    first: Option<u64>,
    rows: Vec<u64>,
    places: Vec<usize>,
    /// A copy of the vector at each of those places.
    vectors: Vec<Vec<i64>>,
}

/// Some registers of a batch, read as a tuple for each row.
pub(super) struct Tuples<'a> {
    pub columns: Vec<&'a [i64]>,
    pub count: usize,
}

impl<'a> Batch<'a> {
    pub fn new(code: &'a Code) -> Self {
        Self {
            code,
            count: 0,
            first: None,
            rows: Vec::new(),
            vectors: vec![Vec::new(); code.constants.len()],
            saved: Saved::default(),
        }
    }

    /// Starts again, with `count` rows in a row.
    pub fn start_at(&mut self, first: u64, count: usize) {
        (self.first, self.count) = (Some(first), count);
        for (vector, value) in
            self.vectors.iter_mut().zip(self.code.constants.iter().map_while(|value| *value))
        {
            vector.resize(vector.len().max(count), value);
        }
    }

    /// Starts again, with the rows that `list` writes and counts.
    pub fn start_with(&mut self, list: impl FnOnce(&mut Vec<u64>) -> usize) {
        let count = list(&mut self.rows);
        self.start_at(0, count);
        self.first = None;
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Drops every row.
    pub fn clear(&mut self) {
        self.count = 0;
    }

    pub fn get(&self, register: Register) -> &[i64] {
        &self.vectors[self.code.places[register.0]][..self.count]
    }

    pub fn tuples(&self, registers: &[Register]) -> Tuples<'_> {
        Tuples { columns: registers.iter().map(|&register| self.get(register)).collect(), count: self.count }
    }

    /// Has `fill` write a register's value for each row.
    pub fn compute<T>(&mut self, to: Register, fill: impl FnOnce(&Self, &mut [i64]) -> T) -> T {
        let mut vector = std::mem::take(&mut self.vectors[self.code.places[to.0]]);
        let result = fill(self, prefix(&mut vector, self.count));
        self.vectors[self.code.places[to.0]] = vector;
        result
    }

    pub fn load(&mut self, to: Register, column: View) {
        self.compute(to, |batch, values| match batch.first {
            Some(first) => column.load(first, values),
            None => column.gather(batch.rows.iter().copied(), values),
        });
    }

    pub fn position(&mut self, to: Register) {
        self.compute(to, |batch, values| match batch.first {
            Some(first) => {
                for_each(values, 0..batch.count, |to, at| *to = first.wrapping_add(at as u64) as i64)
            }
            None => for_each(values, &batch.rows, |to, &row| *to = row as i64),
        });
    }

    pub fn binary(&mut self, to: Register, op: BinaryOp, left: Register, right: Register) {
        let constants = [left, right].map(|register| self.code.constants[self.code.places[register.0]]);
        self.compute(to, |batch, values| {
            let (left, right) = (batch.get(left), batch.get(right));
            // One loop for each operation and each side that is constant, so that each can be vectorised.
            macro_rules! dispatch {
                ($($name:ident)*) => {
                    match (op, constants) {$(
                        (BinaryOp::$name, [_, Some(b)]) => {
                            for_each(values, left, move |to, &a| *to = BinaryOp::$name.apply(a, b))
                        }
                        (BinaryOp::$name, [Some(a), _]) => {
                            for_each(values, right, move |to, &b| *to = BinaryOp::$name.apply(a, b))
                        }
                        (BinaryOp::$name, _) => {
                            for_each(values, left.iter().zip(right), |to, (&a, &b)| *to = BinaryOp::$name.apply(a, b))
                        }
                    )*}
                };
            }
            dispatch!(
                Add Subtract Multiply Divide Remainder Least Greatest ShiftRight
                Equal NotEqual Less LessOrEqual And Or
            );
        });
    }

    /// Drops the rows whose `condition` is 0, from the vectors that are `live`.
    pub fn filter(&mut self, condition: Register, live: &[usize], room: &mut Vec<u32>) {
        let kept = passing(self.get(condition), room);
        if kept.len() == self.count {
            return;
        }
        self.count = kept.len();
        match self.first.take() {
            Some(first) => {
                for_each(prefix(&mut self.rows, kept.len()), kept, |row, &at| {
                    *row = first.wrapping_add(at.into())
                });
            }
            None => compact(&mut self.rows, kept),
        }
        live.iter().for_each(|&vector| compact(&mut self.vectors[vector], kept));
    }

    /// Remembers the rows, with the vectors at `places`.
    pub fn branch(&mut self, places: &[usize]) {
        let saved = &mut self.saved;
        (saved.count, saved.first) = (self.count, self.first);
        if self.first.is_none() {
            self.rows[..self.count].clone_into(&mut saved.rows);
        }
        places.clone_into(&mut saved.places);
        saved.vectors.resize_with(saved.vectors.len().max(places.len()), Vec::new);
        for (&place, copy) in places.iter().zip(&mut saved.vectors) {
            self.vectors[place][..self.count].clone_into(copy);
        }
    }

    /// Goes back to the rows that [`Self::branch`] saw.
    pub fn rejoin(&mut self) {
        let saved = &mut self.saved;
        (self.count, self.first) = (saved.count, saved.first);
        if self.first.is_none() {
            std::mem::swap(&mut self.rows, &mut saved.rows);
        }
        for (&place, copy) in saved.places.iter().zip(&mut saved.vectors) {
            std::mem::swap(&mut self.vectors[place], copy);
        }
    }
}

fn compact<T: Copy>(values: &mut [T], kept: &[u32]) {
    assert!(kept.len() <= values.len());
    for (to, &from) in kept.iter().enumerate() {
        values[to] = values[from as usize];
    }
}

impl Tuples<'_> {
    pub fn values(&self, at: usize) -> impl Iterator<Item = i64> {
        self.columns.iter().map(move |column| column[at])
    }

    pub fn hash(&self, at: usize) -> u64 {
        hash(self.values(at))
    }

    /// Writes each tuple's hash.
    pub fn hashes(&self, hashes: &mut [u64]) {
        hashes.fill(0);
        for &column in &self.columns {
            for_each(hashes, column, |hash, &value| *hash = mix(hash.wrapping_add_signed(value)));
        }
    }

    /// Writes each tuple's key. All the tuples lie within `domains`.
    pub fn keys(&self, domains: &[Domain], keys: &mut [u64]) {
        keys.fill(0);
        for (&column, &domain) in self.columns.iter().zip(domains) {
            for_each(keys, column, move |key, value| {
                *key = extend_key(*key, domain, value.wrapping_sub(domain.min) as u64);
            });
        }
    }

    /// Writes each tuple's key, or -1 if it lies outside `domains`. Every key fits 63 bits.
    pub fn small_keys(&self, domains: impl IntoIterator<Item = Domain>, keys: &mut [i64]) {
        let mut columns = self.columns.iter().copied().zip(domains);
        let offset = |value: i64, domain: Domain| {
            let offset = value.wrapping_sub(domain.min);
            if offset as u64 <= domain.span() { offset } else { -1 }
        };
        match columns.next() {
            Some((column, domain)) => for_each(keys, column, move |key, &value| *key = offset(value, domain)),
            None => keys.fill(0),
        }
        for (column, domain) in columns {
            for_each(keys, column, move |key, &value| {
                let offset = offset(value, domain);
                *key = if *key | offset < 0 {
                    -1
                } else {
                    extend_key(*key as u64, domain, offset as u64) as i64
                };
            });
        }
    }

    /// A tuple's key, or `None` if it lies outside `domains`.
    #[inline(always)]
    pub fn key(&self, at: usize, domains: &[Domain]) -> Option<u64> {
        self.values(at).zip(domains).try_fold(0, |key, (value, &domain)| {
            let offset = value.wrapping_sub(domain.min) as u64;
            (offset <= domain.span()).then(|| extend_key(key, domain, offset))
        })
    }
}

/// The working vectors of a search, kept from one batch to the next.
#[derive(Default)]
pub(super) struct Search {
    /// The hash or the key of each tuple.
    pub words: Vec<u64>,
    candidates: Vec<u32>,
}

impl Search {
    /// Hashes `tuples`, and keeps those that `may_be_there`, judging by the word of `table` that is their `home`.
    #[inline(always)]
    pub fn sift(
        &mut self,
        tuples: &Tuples,
        table: &[AtomicU64],
        home: impl Fn(u64) -> usize,
        may_be_there: impl Fn(usize, u64) -> bool,
    ) {
        let hashes = prefix(&mut self.words, tuples.count);
        tuples.hashes(hashes);
        prefetch(table, hashes.iter().map(|&hash| home(hash)));
        select(0..tuples.count as u32, &mut self.candidates, |at| may_be_there(home(hashes[at]), hashes[at]));
    }

    /// The position and the hash of each tuple that was kept.
    pub fn candidates(&self) -> impl Iterator<Item = (usize, u64)> {
        self.candidates.iter().map(|&at| (at as usize, self.words[at as usize]))
    }
}
