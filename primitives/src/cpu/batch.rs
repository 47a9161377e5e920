//! The rows that one stage of a pipeline is working on.

use corsac_kernel_ir::{BinaryOp, Domain, Register};

use super::view::{extend_key, hash};

/// The registers of some rows, a vector for each. A register that is not live holds leftovers.
#[derive(Default)]
pub(super) struct Batch {
    /// Where each row stands in the source, or in the latest expansion.
    pub rows: Vec<u64>,
    pub registers: Vec<Vec<i64>>,
}

/// Some registers of a batch, read as a tuple for each row.
pub(super) struct Tuples<'a> {
    pub columns: Vec<&'a [i64]>,
    pub count: usize,
}

impl Batch {
    pub fn new(registers: usize) -> Self {
        Self { rows: Vec::new(), registers: vec![Vec::new(); registers] }
    }

    pub fn get(&self, register: Register) -> &[i64] {
        &self.registers[register.0]
    }

    pub fn tuples(&self, registers: &[Register]) -> Tuples<'_> {
        Tuples {
            columns: registers.iter().map(|&register| self.get(register)).collect(),
            count: self.rows.len(),
        }
    }

    /// Has `fill` append a register's value for each row.
    pub fn compute(&mut self, to: Register, fill: impl FnOnce(&Self, &mut Vec<i64>)) {
        let mut values = std::mem::take(&mut self.registers[to.0]);
        values.clear();
        fill(self, &mut values);
        debug_assert_eq!(values.len(), self.rows.len());
        self.registers[to.0] = values;
    }

    pub fn binary(&mut self, to: Register, op: BinaryOp, left: Register, right: Register) {
        self.compute(to, |batch, values| {
            let pairs = batch.get(left).iter().zip(batch.get(right));
            // One loop for each operation, so that each can be vectorised.
            macro_rules! dispatch {
                ($($name:ident)*) => {
                    match op {
                        $(BinaryOp::$name => values.extend(pairs.map(|(&a, &b)| BinaryOp::$name.apply(a, b))),)*
                    }
                };
            }
            dispatch!(Add Subtract Multiply Divide Remainder Equal NotEqual Less LessOrEqual And Or);
        });
    }

    /// Drops the rows whose `condition` is 0, from the `live` registers.
    pub fn filter(&mut self, condition: Register, live: &[Register], kept: &mut Vec<u32>) {
        let passes = self.get(condition);
        select(0..passes.len() as u32, kept, |at| passes[at] != 0);
        if kept.len() < self.rows.len() {
            compact(&mut self.rows, kept);
            live.iter().for_each(|register| compact(&mut self.registers[register.0], kept));
        }
    }
}

/// Leaves in `kept` the `candidates` that pass `test`. It does not branch on the answer, so the cache
/// misses of many tests overlap.
#[inline(always)]
pub(super) fn select(
    candidates: impl ExactSizeIterator<Item = u32>,
    kept: &mut Vec<u32>,
    mut test: impl FnMut(usize) -> bool,
) {
    kept.resize(candidates.len(), 0);
    let mut count = 0;
    for at in candidates {
        kept[count] = at;
        count += usize::from(test(at as usize));
    }
    kept.truncate(count);
}

fn compact<T: Copy>(values: &mut Vec<T>, kept: &[u32]) {
    for (to, &from) in kept.iter().enumerate() {
        values[to] = values[from as usize];
    }
    values.truncate(kept.len());
}

impl Tuples<'_> {
    pub fn values(&self, at: usize) -> impl Iterator<Item = i64> {
        self.columns.iter().map(move |column| column[at])
    }

    pub fn hash(&self, at: usize) -> u64 {
        hash(self.values(at))
    }

    /// Leaves each tuple's key in `keys`. All the tuples lie within `domains`.
    pub fn keys(&self, domains: &[Domain], keys: &mut Vec<u64>) {
        keys.clear();
        keys.resize(self.count, 0);
        for (column, &domain) in self.columns.iter().zip(domains) {
            for (key, value) in keys.iter_mut().zip(*column) {
                *key = extend_key(*key, domain, value.wrapping_sub(domain.min) as u64);
            }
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
