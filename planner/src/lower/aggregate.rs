//! Lowers an aggregate: one pipeline folds the rows into a table of groups, and another reads the results out.
//!
//! The columns of a group's key are packed into one integer: as digits where their ranges allow, and otherwise
//! through the heap. A total that might not fit one word is split into **limbs**, so narrow that no sum of them
//! can overflow. Devices therefore only ever combine single words, in any order, and totals are still exact.

use corsac_frontend::Type;
use corsac_kernel_ir::{BinaryOp, Coding, Domain, Fold, Function, NO_VALUE, Register, Slots, Step};

use super::builtins::scaled_decimals;
use super::registers::Registers;
use crate::plan::Combiner;

/// Slots by key are worth their size up to this many for each row that goes in, and within these bounds.
const SLOTS_PER_ROW: u64 = 4;
const FREE_SLOTS: u64 = 1 << 12;
const MAX_SLOTS: u64 = 1 << 28;
/// The most groups that a hash table starts with room for.
const MAX_FORESEEN_GROUPS: u64 = 1 << 22;
/// No run lasts long enough to fold more rows than this.
const MAX_ROWS: u64 = 1 << 48;
/// The bits of a decimal's magnitude.
const DECIMAL_BITS: u32 = 120;

/// How one aggregate is laid out.
pub(super) struct Layout {
    keys: Vec<Domain>,
    /// The last key, if keys are packed as digits.
    last_key: Option<i64>,
    pub slots: Slots,
    accumulators: Vec<Accumulator>,
}

/// The words that hold one column's result.
enum Accumulator {
    Word(Fold, Domain),
    Limbs { count: u32, width: u32, input: Domain, ty: Type },
}

impl Layout {
    /// For rows of these domains and types, whose last columns have `combiners`.
    pub fn new(
        columns: &[Domain],
        types: &[Type],
        combiners: &[Combiner],
        expected: u64,
        at_most: u64,
    ) -> Self {
        let (keys, values) = columns.split_at(columns.len() - combiners.len());
        let last_key = Domain::last_key(keys.iter().copied()).filter(|&last| last < i64::MAX as u64 - 1);
        let affordable = expected.saturating_mul(SLOTS_PER_ROW).clamp(FREE_SLOTS, MAX_SLOTS);
        let slots = match last_key {
            Some(last) if last < affordable => Slots::Dense(last + 1),
            _ => Slots::Hashed(expected.min(MAX_FORESEEN_GROUPS)),
        };
        let accumulator =
            |((&input, &ty), &combiner)| Accumulator::new(combiner, ty, input, at_most.clamp(1, MAX_ROWS));
        let accumulators = values.iter().zip(&types[keys.len()..]).zip(combiners).map(accumulator).collect();
        Self { keys: keys.to_vec(), last_key: last_key.map(|last| last as i64), slots, accumulators }
    }

    /// The same, with a hash table in place of dense slots that take more than so many `bytes`. Only that can be formed a
    /// share at a time.
    pub fn within(mut self, bytes: Option<u64>) -> Self {
        if let (Slots::Dense(slots), Some(bytes)) = (self.slots, bytes)
            && slots * (1 + 8 * self.folds().len() as u64) > bytes
        {
            self.slots = Slots::Hashed(slots.min(MAX_FORESEEN_GROUPS));
        }
        self
    }

    pub fn folds(&self) -> Vec<Fold> {
        let folds = self.accumulators.iter().flat_map(|accumulator| match *accumulator {
            Accumulator::Word(fold, _) => vec![fold],
            Accumulator::Limbs { count, .. } => vec![Fold::Sum; count as usize],
        });
        folds.collect()
    }

    /// The columns of the closed table of groups.
    pub fn slot_columns(&self) -> Vec<Domain> {
        let mark = if let Slots::Dense(_) = self.slots { Domain::BOOLEAN } else { Domain::ROWS };
        [mark].into_iter().chain(self.folds().iter().map(|_| Domain::FULL)).collect()
    }

    /// The columns of the result.
    pub fn result_columns(&self) -> Vec<Domain> {
        let results = self.accumulators.iter().map(|accumulator| match *accumulator {
            Accumulator::Word(_, result) => result,
            Accumulator::Limbs { ty, .. } => Domain::of(ty),
        });
        self.keys.iter().copied().chain(results).collect()
    }

    /// The key and the words to fold for one row.
    pub fn pack(&self, registers: &mut Registers, row: &[Register]) -> (Register, Vec<Register>) {
        let (keys, values) = row.split_at(self.keys.len());
        let key = self.key(registers, keys);
        let words = values.iter().zip(&self.accumulators).flat_map(|(&value, it)| it.words(registers, value));
        (key, words.collect())
    }

    /// The key of the group with these columns, each of which lies in its domain.
    pub fn key(&self, registers: &mut Registers, keys: &[Register]) -> Register {
        let key = match self.last_key {
            Some(_) => keys.iter().zip(&self.keys).fold(None, |key, (&column, domain)| {
                let min = registers.int(domain.min);
                let digit = registers.binary(BinaryOp::Subtract, column, min);
                let Some(key) = key else { return Some(digit) };
                let shifted = registers.with_int(BinaryOp::Multiply, key, domain.span() as i64 + 1);
                Some(registers.binary(BinaryOp::Add, shifted, digit))
            }),
            // A row that gets no code goes no further.
            None => Some(registers.call(Function::Pack, keys, Domain { min: 0, ..Domain::CODES })),
        };
        key.unwrap_or_else(|| registers.int(0))
    }

    /// The result for one slot. Empty slots are dropped.
    pub fn unpack(&self, registers: &mut Registers, slot: &[Register]) -> Vec<Register> {
        let filled = registers.with_int(BinaryOp::NotEqual, slot[0], 0);
        registers.filter(filled);
        let keys = Domain::range(0, self.last_key.unwrap_or(Domain::CODES.max));
        let mut key = match self.slots {
            Slots::Dense(_) => registers.pipeline.compute(keys, |to| Step::Position { to }),
            Slots::Hashed(_) => {
                let one = registers.int(1);
                registers.binary_in(keys, BinaryOp::Subtract, slot[0], one)
            }
        };
        let mut row = Vec::new();
        for (at, &domain) in self.keys.iter().enumerate().rev() {
            row.push(if self.last_key.is_some() {
                let base = domain.span() as i64 + 1;
                let digit = if at == 0 { key } else { registers.with_int(BinaryOp::Remainder, key, base) };
                key = registers.with_int(BinaryOp::Divide, key, base);
                let min = registers.int(domain.min);
                registers.binary_in(domain, BinaryOp::Add, digit, min)
            } else {
                let position = registers.int(at as i64);
                registers.call(Function::Unpack, &[key, position], domain)
            });
        }
        row.reverse();
        let mut words = slot[1..].iter().copied();
        row.extend(self.accumulators.iter().map(|accumulator| accumulator.result(registers, &mut words)));
        row
    }
}

impl Accumulator {
    fn new(combiner: Combiner, ty: Type, input: Domain, rows: u64) -> Self {
        let by_bytes = ty == Type::String || input.coding == Coding::Boxed;
        let sums = BinaryOp::Multiply.bounds(input, Domain::range(1, rows as i64));
        let exact = match (ty, input.coding) {
            (Type::Int, _) => sums,
            (_, Coding::Scaled(unit)) => sums.and_then(|sums| scaled_decimals(sums, unit)),
            _ => None,
        };
        match (combiner, exact) {
            (Combiner::Min, _) if by_bytes => Self::Word(Fold::LeastBytes, input),
            (Combiner::Max, _) if by_bytes => Self::Word(Fold::GreatestBytes, input),
            (Combiner::Min, _) => Self::Word(Fold::Least, input),
            (Combiner::Max | Combiner::Any, _) => Self::Word(Fold::Greatest, input),
            _ if ty == Type::Float => Self::Word(Fold::FloatSum, Domain::FULL),
            (_, Some(sums)) => Self::Word(Fold::Sum, sums),
            (Combiner::WrappingTotal, None) => Self::Word(Fold::Sum, Domain::FULL),
            (Combiner::Total, None) => {
                let magnitude = input.min.unsigned_abs().max(input.max.unsigned_abs());
                let bits = if by_bytes { DECIMAL_BITS } else { u64::BITS - magnitude.leading_zeros() };
                let width = rows.leading_zeros() - 1;
                Self::Limbs { count: bits.div_ceil(width).max(1), width, input, ty }
            }
        }
    }

    fn words(&self, registers: &mut Registers, value: Register) -> Vec<Register> {
        let &Self::Limbs { count, width, input, .. } = self else { return vec![value] };
        let limb = |at: u32| {
            let (shift, is_top) = (i64::from(at * width), at + 1 == count);
            if input.coding == Coding::Boxed {
                let place =
                    [shift, if is_top { 0 } else { width.into() }].map(|number| registers.int(number));
                return registers.call(Function::Limb, &[value, place[0], place[1]], Domain::FULL);
            }
            let shifted = registers.with_int(BinaryOp::ShiftRight, value, shift);
            if is_top { shifted } else { registers.with_int(BinaryOp::And, shifted, (1 << width) - 1) }
        };
        (0..count).map(limb).collect()
    }

    fn result(&self, registers: &mut Registers, words: &mut impl Iterator<Item = Register>) -> Register {
        let mut read = |registers: &mut Registers, fold, domain| {
            registers.call(Function::Result(fold), &Vec::from_iter(words.next()), domain)
        };
        let (count, width, input, ty) = match *self {
            Self::Word(fold, domain) => {
                let result = read(registers, fold, domain);
                if fold == Fold::FloatSum {
                    let is_number = registers.with_int(BinaryOp::NotEqual, result, NO_VALUE);
                    registers.filter(is_number);
                }
                return result;
            }
            Self::Limbs { count, width, input, ty } => (count, width, input, ty),
        };
        let limbs = Vec::from_iter((0..count).map(|_| read(registers, Fold::Sum, Domain::FULL)));
        let mut arguments = [vec![registers.int(width.into())], limbs.clone()].concat();
        let (total, condition) = if ty == Type::Int {
            let total = limbs.into_iter().rev().fold(registers.int(0), |higher, limb| {
                let shifted = registers.with_int(BinaryOp::Multiply, higher, 1 << width);
                registers.binary(BinaryOp::Add, shifted, limb)
            });
            (total, registers.call(Function::LimbsFit, &arguments, Domain::BOOLEAN))
        } else {
            arguments
                .insert(0, registers.int(if let Coding::Scaled(unit) = input.coding { unit } else { 1 }));
            let total = registers.call(Function::BoxLimbs, &arguments, Domain::BOXED);
            (total, registers.is_code(total))
        };
        registers.push(Step::Require { condition });
        total
    }
}
