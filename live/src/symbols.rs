//! Turns every value into one word, as a device's register holds it.
//!
//! A string, a decimal and an entity are the **code** of some bytes, which are the bytes that a device would intern for
//! them. So tables go to a device and come back with their codes. Codes that no row has any more are used again.

use std::sync::Arc;

use corsac_frontend::{Type, Value};
use corsac_values::{Datetime, Decimal, Float, Interner};
use foldhash::HashMap;

use crate::rows::Rows;
use crate::table::Table;

/// Fewer new codes and bytes than these are not worth a collection.
const FEW: usize = 1 << 10;
const FEW_BYTES: u64 = 1 << 20;
/// About what a code takes beside its bytes.
const OVERHEAD_BYTES: u64 = 64;

/// The bytes of each code.
#[derive(Default)]
pub struct Symbols {
    slots: Vec<Slot>,
    codes: HashMap<Arc<[u8]>, i64>,
    free: Vec<i64>,
    /// The codes in use that are not pinned.
    young: Vec<i64>,
    /// How many were young after the last collection, and how many pinned after the last full one.
    survivors: (usize, usize),
    bytes: u64,
    /// Its bytes after the last collection, and after the last chance of one.
    surviving_bytes: u64,
    settled_bytes: u64,
    generation: u64,
}

#[derive(Default)]
struct Slot {
    bytes: Option<Arc<[u8]>>,
    /// Whether a base has it. Only a full collection looks at bases a second time.
    pinned: bool,
    marked: bool,
}

/// Whether the words of a type are codes, whose order says nothing of their values'.
pub fn is_coded(ty: Type) -> bool {
    matches!(ty, Type::String | Type::Decimal | Type::Entity)
}

impl Symbols {
    /// The word for a value.
    pub fn word(&mut self, value: &Value) -> i64 {
        match *value {
            Value::Int(word)
            | Value::Entity(word)
            | Value::Float(Float(word))
            | Value::Datetime(Datetime(word)) => word,
            Value::Boolean(boolean) => boolean.into(),
            Value::Decimal(decimal) => self.intern(&decimal.to_bytes()),
            Value::String(ref text) => self.intern(text.as_bytes()),
        }
    }

    /// The words for some rows.
    pub fn rows<'v>(&mut self, arity: usize, values: impl IntoIterator<Item = &'v [Value]>) -> Rows {
        let mut rows = Rows::new(arity);
        values.into_iter().for_each(|row| rows.push(row.iter().map(|value| self.word(value))));
        rows
    }

    /// The value of a word.
    pub fn value(&self, ty: Type, word: i64) -> Value {
        match ty {
            Type::Int => Value::Int(word),
            Type::Float => Value::Float(Float(word)),
            Type::Boolean => Value::Boolean(word != 0),
            Type::Datetime => Value::Datetime(Datetime(word)),
            Type::Entity => Value::Entity(word),
            Type::Decimal => {
                Value::Decimal(self.get(word).try_into().map_or(Decimal(0), Decimal::from_bytes))
            }
            Type::String => Value::String(String::from_utf8_lossy(self.get(word)).into()),
        }
    }

    /// Compares two words as their values compare.
    pub fn compare(&self, ty: Type, a: i64, b: i64) -> std::cmp::Ordering {
        if a != b && matches!(ty, Type::String | Type::Decimal) {
            self.get(a).cmp(self.get(b))
        } else {
            a.cmp(&b)
        }
    }

    /// Compares two rows from left to right.
    pub fn compare_rows(&self, types: &[Type], a: &[i64], b: &[i64]) -> std::cmp::Ordering {
        let differing = itertools::izip!(types, a, b).find(|(_, a, b)| a != b);
        differing.map_or(std::cmp::Ordering::Equal, |(&ty, &a, &b)| self.compare(ty, a, b))
    }

    /// The entity that a constructor makes of some keys.
    pub fn construct(&mut self, constructor: usize, keys: impl IntoIterator<Item = i64>) -> i64 {
        self.intern(&Vec::from_iter([constructor as i64].into_iter().chain(keys).flat_map(i64::to_le_bytes)))
    }

    /// The constructor of an entity, and then its keys.
    pub(crate) fn parts(&self, entity: i64) -> impl Iterator<Item = i64> {
        self.get(entity).as_chunks().0.iter().map(|&word| i64::from_le_bytes(word))
    }

    /// The code of some bytes.
    pub fn intern(&mut self, bytes: &[u8]) -> i64 {
        if let Some(&code) = self.codes.get(bytes) {
            return code;
        }
        let code = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.slots.len() as i64 - 1
        });
        let bytes = Arc::<[u8]>::from(bytes);
        (self.bytes, self.generation) =
            (self.bytes + OVERHEAD_BYTES + bytes.len() as u64, self.generation + 1);
        self.slots[code as usize].bytes = Some(bytes.clone());
        self.codes.insert(bytes, code);
        self.young.push(code);
        code
    }

    /// The bytes of a code.
    pub fn get(&self, code: i64) -> &[u8] {
        self.slots.get(code as usize).and_then(|slot| slot.bytes.as_deref()).unwrap_or_default()
    }

    /// It changes whenever a code is given out or freed.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// The same codes, for a device. One that is free gets bytes that are no value's: nine, and not UTF-8.
    pub fn interner(&self) -> Interner {
        let mut interner = Interner::default();
        for (slot, code) in self.slots.iter().zip(0u64..) {
            match &slot.bytes {
                Some(bytes) => interner.intern(bytes),
                None => interner.intern(&[&[0xff], &code.to_le_bytes()[..]].concat()),
            };
        }
        interner
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The bytes that it has gained since the last call of [`Self::collect`].
    pub(crate) fn growth(&self) -> u64 {
        self.bytes - self.settled_bytes
    }

    /// Frees the codes that no table has, if it must be `thorough` or there are enough new ones to repay the search. Says
    /// whether it did.
    pub(crate) fn collect(&mut self, tables: &[Arc<Table>], thorough: bool) -> bool {
        let full = thorough || self.codes.len() - self.young.len() > 2 * self.survivors.1 + FEW;
        self.settled_bytes = self.bytes;
        if !full
            && self.young.len() <= 2 * self.survivors.0 + FEW
            && self.bytes <= 2 * self.surviving_bytes + FEW_BYTES
        {
            return false;
        }
        if full {
            self.slots.iter_mut().for_each(|slot| slot.pinned = false);
            self.young = self.codes.values().copied().collect();
        }
        for table in tables {
            table.base().visit_codes_once(full, |code| self.mark(code, |slot| &mut slot.pinned));
        }
        for table in tables {
            table.visit_added_codes(|code| self.mark(code, |slot| &mut slot.marked));
        }
        let Self { slots, codes, free, bytes: total, .. } = self;
        self.young.retain(|&code| {
            let slot = &mut slots[code as usize];
            let marked = std::mem::take(&mut slot.marked);
            if let Some(bytes) = slot.bytes.take_if(|_| !marked && !slot.pinned) {
                codes.remove(&bytes);
                free.push(code);
                *total -= OVERHEAD_BYTES + bytes.len() as u64;
            }
            marked && !slot.pinned
        });
        self.young.shrink_to(2 * FEW);
        let pinned = if full { self.codes.len() - self.young.len() } else { self.survivors.1 };
        (self.survivors, self.generation) = ((self.young.len(), pinned), self.generation + 1);
        (self.surviving_bytes, self.settled_bytes) = (self.bytes, self.bytes);
        true
    }

    /// An entity keeps its keys. Which of them are codes is not known, so each word that could be one is taken for one.
    fn mark(&mut self, code: i64, flag: fn(&mut Slot) -> &mut bool) {
        let mut pending = smallvec::SmallVec::<[i64; 8]>::from_slice(&[code]);
        while let Some(code) = pending.pop() {
            let slot = self.slots.get_mut(code as usize).filter(|slot| slot.bytes.is_some() && !slot.pinned);
            if slot.is_some_and(|slot| !std::mem::replace(flag(slot), true))
                && self.get(code).len().is_multiple_of(8)
            {
                pending.extend(self.parts(code).skip(1));
            }
        }
    }
}
