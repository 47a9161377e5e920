//! Folds batches into a table of groups. [`Groups`] gives the layouts, and [`Fold`] the words.
//!
//! Every row is first combined into an accumulator that only its worker sees.
//!
//! - A small dense table has one for each slot, until the launch ends.
//! - Otherwise a run of equal keys finds its slot once. A direct-mapped cache keeps the accumulators of the slots
//!   that it met first, which is likely to include any hot one, and is emptied from time to time. Any other run
//!   borrows an accumulator until the end of its batch.
//!
//! A hashed slot is taken when its key is first met, so what is held back never needs room.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use corsac_kernel_ir::{Fold, NO_VALUE};
use corsac_values::Float;

use super::Cpu;
use super::batch::Tuples;
use super::heap::HeapView;
use super::set::probes;
use super::vector::{for_each, prefix, select, vectorised};
use super::view::{View, mix, words};
use crate::Groups;

/// A worker's copy of a whole table has at most this many words, so that it stays in the cache.
const PRIVATE_WORDS: u64 = 1 << 19;
/// The most slots in a worker's cache, and the batches after which it is emptied.
const CACHED_SLOTS: u64 = 1 << 10;
const CACHE_BATCHES: u64 = 256;
/// In place of a slot: the accumulator is not in use, or its key has no slot.
const NO_SLOT: u64 = u64::MAX;

/// Compiles `$body` once for each fold, with `$known` a constant.
macro_rules! with_fold {
    ($fold:expr, $known:ident => $body:expr) => {
        with_fold!($fold, $known => $body, Sum FloatSum Least Greatest LeastBytes GreatestBytes)
    };
    ($fold:expr, $known:ident => $body:expr, $($name:ident)*) => {
        match $fold {
            $(Fold::$name => {
                const $known: Fold = Fold::$name;
                $body
            })*
        }
    };
}

/// The word of a group with one value.
#[inline(always)]
fn word(fold: Fold, value: i64) -> u64 {
    match fold {
        Fold::Sum => value as u64,
        Fold::FloatSum => Float(value).get().to_bits(),
        Fold::Least => i64::MAX.wrapping_sub(value) as u64,
        Fold::Greatest => value.wrapping_sub(i64::MIN) as u64,
        Fold::LeastBytes | Fold::GreatestBytes => value.wrapping_add(1) as u64,
    }
}

/// The value of a group's word.
#[inline(always)]
pub(super) fn result(fold: Fold, word: u64) -> i64 {
    match fold {
        Fold::Sum => word as i64,
        Fold::FloatSum => Float::new(f64::from_bits(word)).map_or(NO_VALUE, |float| float.0),
        Fold::Least => i64::MAX.wrapping_sub_unsigned(word),
        Fold::Greatest => i64::MIN.wrapping_add_unsigned(word),
        Fold::LeastBytes | Fold::GreatestBytes => word.wrapping_sub(1) as i64,
    }
}

#[inline(always)]
fn combine(fold: Fold, heap: &HeapView, a: u64, b: u64) -> u64 {
    let bytes = |word| heap.get(result(fold, word));
    match fold {
        Fold::Sum => a.wrapping_add(b),
        Fold::FloatSum => (f64::from_bits(a) + f64::from_bits(b)).to_bits(),
        Fold::Least | Fold::Greatest => a.max(b),
        Fold::LeastBytes | Fold::GreatestBytes if a == 0 || b == 0 || a == b => a | b,
        Fold::LeastBytes if bytes(b) < bytes(a) => b,
        Fold::GreatestBytes if bytes(b) > bytes(a) => b,
        Fold::LeastBytes | Fold::GreatestBytes => a,
    }
}

/// One worker's accumulators.
pub(super) struct Folder<'a> {
    groups: &'a Groups,
    heap: HeapView<'a>,
    /// Whether no other worker shares the table.
    alone: bool,
    /// Whether each slot has the accumulator with its own number, and keys with no slot share the last one.
    whole: bool,
    /// How many accumulators outlast a batch. Those after them are borrowed.
    kept: usize,
    /// For each accumulator, its slot.
    slots: Vec<u64>,
    /// For each fold, the word of each accumulator.
    words: Vec<Vec<u64>>,
    /// For each row of a batch, its accumulator.
    targets: Vec<u32>,
    /// For each run of equal keys, its first row and then its accumulator.
    runs: Vec<u32>,
    batches: u64,
}

impl<'a> Folder<'a> {
    /// For a launch over about `rows`, in batches of at most `batch_rows`.
    pub fn new(groups: &'a Groups, heap: HeapView<'a>, alone: bool, rows: u64, batch_rows: usize) -> Self {
        let (slots, folds) = (groups.slots(), groups.folds().len());
        let affordable = (PRIVATE_WORDS / (1 + folds as u64)).min(rows.max(batch_rows as u64));
        let whole = groups.hash_bits().is_none() && slots <= affordable;
        let kept =
            if whole { slots + 1 } else { CACHED_SLOTS.min(batch_rows as u64).next_power_of_two() } as usize;
        let all = if whole { kept } else { kept + batch_rows };
        let (slots, words) = (vec![NO_SLOT; all], vec![vec![0; all]; folds]);
        Self {
            groups,
            heap,
            alone,
            whole,
            kept,
            slots,
            words,
            targets: Vec::new(),
            runs: Vec::new(),
            batches: 0,
        }
    }

    /// Takes in a batch, and returns how many slots of a hashed table it took.
    pub fn fold(&mut self, keys: &[i64], values: &Tuples) -> u64 {
        let (borrowed, taken) = if self.whole { self.aim_directly(keys) } else { self.aim_runs(keys) };
        let (heap, targets) = (&self.heap, &self.targets[..keys.len()]);
        let single = targets.iter().all(|&target| target == targets[0]);
        for ((&fold, words), &values) in self.groups.folds().iter().zip(&mut self.words).zip(&values.columns)
        {
            with_fold!(fold, FOLD => if single {
                let to = &mut words[targets[0] as usize];
                *to = vectorised(
                    #[inline(always)]
                    || values.iter().fold(*to, |sum, &value| combine(FOLD, heap, sum, word(FOLD, value))),
                );
            } else {
                let words = words.as_mut_slice();
                for (&target, &value) in targets.iter().zip(values) {
                    words[target as usize] = combine(FOLD, heap, words[target as usize], word(FOLD, value));
                }
            });
        }
        self.batches += 1;
        let stale = !self.whole && self.batches.is_multiple_of(CACHE_BATCHES);
        self.flush(if stale { 0 } else { self.kept }..self.kept + borrowed);
        taken
    }

    /// Hands in all that was held back.
    pub fn finish(mut self) {
        self.flush(0..self.kept);
    }

    fn aim_directly(&mut self, keys: &[i64]) -> (usize, u64) {
        let (targets, last) = (prefix(&mut self.targets, keys.len()), self.groups.slots());
        for_each(targets, keys, move |target, &key| *target = (key as u64).min(last) as u32);
        let slots = self.slots.as_mut_slice();
        targets.iter().for_each(|&target| slots[target as usize] = target.into());
        slots[last as usize] = NO_SLOT;
        (0, 0)
    }

    /// Returns how many accumulators were borrowed, and how many slots taken.
    fn aim_runs(&mut self, keys: &[i64]) -> (usize, u64) {
        let starts_run = |at: usize| at == 0 || keys[at] != keys[at - 1];
        select(0..keys.len() as u32, &mut self.runs, starts_run);
        // The slots of the runs are listed where those of the borrowed accumulators will be.
        let (cache, listed) = self.slots.split_at_mut(self.kept);
        let listed = &mut listed[..self.runs.len()];
        let taken = find_slots(self.groups, self.runs.iter().map(|&at| keys[at as usize]), listed);
        let mut borrowed = 0;
        for (run, target) in self.runs.iter_mut().enumerate() {
            let slot = listed[run];
            let line = slot as usize & (cache.len() - 1);
            if slot != NO_SLOT && (cache[line] == slot || cache[line] == NO_SLOT) {
                (cache[line], *target) = (slot, line as u32);
            } else {
                (listed[borrowed], *target) = (slot, (cache.len() + borrowed) as u32);
                borrowed += 1;
            }
        }
        let mut runs = 0;
        for (at, target) in prefix(&mut self.targets, keys.len()).iter_mut().enumerate() {
            runs += usize::from(starts_run(at));
            *target = self.runs[runs - 1];
        }
        (borrowed, taken)
    }

    /// Combines some accumulators into their slots, and empties them.
    fn flush(&mut self, accumulators: Range<usize>) {
        let (heap, alone, slots) = (&self.heap, self.alone, &mut self.slots[accumulators.clone()]);
        if self.groups.hash_bits().is_none() {
            let mark = View::of(self.groups.mark());
            // A store, even of the same value, would take the line from the other workers.
            let unmarked = slots.iter().filter(|&&slot| slot != NO_SLOT && mark.offset(slot) == 0);
            unmarked.for_each(|&slot| mark.set_offset(slot, 1));
        }
        for ((&fold, own), column) in
            self.groups.folds().iter().zip(&mut self.words).zip(self.groups.accumulators())
        {
            let (own, shared) = (&mut own[accumulators.clone()], words(column));
            let pairs = || {
                slots.iter().zip(&*own).filter_map(|(&slot, &word)| Some((shared.get(slot as usize)?, word)))
            };
            with_fold!(fold, FOLD => if alone {
                pairs().for_each(|(to, word)| to.store(combine(FOLD, heap, to.load(Relaxed), word), Relaxed));
            } else {
                // Plain loads bring in many lines at once, which locked instructions would wait for in turn.
                pairs().for_each(|(to, _)| _ = std::hint::black_box(to.load(Relaxed)));
                pairs().for_each(|(to, word)| merge(FOLD, heap, to, word));
            });
            own.fill(0);
        }
        slots.fill(NO_SLOT);
    }
}

/// Folds batches straight into a table of extremes, and keeps its working vectors between them.
#[derive(Default)]
pub(super) struct Improver {
    slots: Vec<u64>,
    candidates: Vec<u32>,
    better: Vec<u32>,
}

impl Improver {
    /// Gives the positions of the rows that changed their groups, and how many slots of a hashed table were taken.
    pub fn improve(
        &mut self,
        groups: &Groups,
        heap: &HeapView,
        keys: &[i64],
        values: &[i64],
    ) -> (&[u32], u64) {
        let slots = prefix(&mut self.slots, keys.len());
        let (best, mark) = (words(&groups.accumulators()[0]), View::of(groups.mark()));
        // The value whose word is 0 changes only an empty group, and only the mark tells.
        let worst = values.iter().any(|&value| word(groups.folds()[0], value) == 0);
        let absent = Vec::from_iter(keys.iter().filter(|_| worst).map(|&key| slot_of(groups, key) < 0));
        let taken = find_slots(groups, keys.iter().copied(), slots);
        with_fold!(groups.folds()[0], FOLD => {
            let beats = |at: usize, old| combine(FOLD, heap, old, word(FOLD, values[at])) != old;
            let is_first = |at: usize| worst && absent[at];
            select(0..keys.len() as u32, &mut self.candidates, |at| {
                best.get(slots[at] as usize).is_some_and(|old| beats(at, old.load(Acquire)) | is_first(at))
            });
            select(self.candidates.iter().copied(), &mut self.better, |at| {
                let new = |old| beats(at, old).then_some(word(FOLD, values[at]));
                let old = best[slots[at] as usize].fetch_update(AcqRel, Acquire, new);
                if groups.hash_bits().is_none() && matches!(old, Ok(0) | Err(0)) {
                    mark.set_offset(slots[at], 1);
                }
                old.is_ok() || is_first(at)
            });
        });
        (&self.better, taken)
    }
}

/// The slot of a key that has been folded, or -1.
pub(super) fn slot_of(groups: &Groups, key: i64) -> i64 {
    let mark = View::of(groups.mark());
    let Some(bits) = groups.hash_bits() else {
        return if (key as u64) < groups.slots() && mark.offset(key as u64) != 0 { key } else { -1 };
    };
    let filled = probes(mix(key as u64), bits).take_while(|&slot| mark.offset(slot as u64) != 0);
    let mut found = filled.filter(|&slot| mark.offset(slot as u64) == (key as u64).wrapping_add(1));
    found.next().map_or(-1, |slot| slot as i64)
}

#[inline(always)]
fn merge(fold: Fold, heap: &HeapView, to: &AtomicU64, word: u64) {
    match fold {
        Fold::Sum if word != 0 => _ = to.fetch_add(word, Relaxed),
        _ => {
            // A word may be a code, whose bytes the next worker must see.
            _ = to.fetch_update(AcqRel, Acquire, |old| {
                Some(combine(fold, heap, old, word)).filter(|&new| new != old)
            });
        }
    }
}

/// Writes the slot of each key, and returns how many slots of a hashed table that took.
fn find_slots(groups: &Groups, keys: impl Iterator<Item = i64> + Clone, slots: &mut [u64]) -> u64 {
    let Some(bits) = groups.hash_bits() else {
        let within = |key: i64| if (key as u64) < groups.slots() { key as u64 } else { NO_SLOT };
        slots.iter_mut().zip(keys).for_each(|(slot, key)| *slot = within(key));
        return 0;
    };
    let (marks, mut taken) = (words(groups.mark()), 0);
    // Most keys are at home, and those loads overlap.
    for (slot, key) in slots.iter_mut().zip(keys.clone()) {
        let home = mix(key as u64) >> (u64::BITS - bits);
        let found = (key >= 0) & (marks[home as usize].load(Relaxed) == (key as u64).wrapping_add(1));
        *slot = if found { home } else { NO_SLOT };
    }
    for (slot, key) in slots.iter_mut().zip(keys) {
        if *slot == NO_SLOT && (0..i64::MAX).contains(&key) {
            let (found, new) = take_slot(marks, bits, key as u64);
            (*slot, taken) = (found as u64, taken + u64::from(new));
        }
    }
    taken
}

/// The slot of a key, and whether it is new.
#[inline(always)]
fn take_slot(marks: &[AtomicU64], bits: u32, key: u64) -> (usize, bool) {
    let found = probes(mix(key), bits).find_map(|slot| {
        let seen = match marks[slot].load(Relaxed) {
            0 => marks[slot].compare_exchange(0, key + 1, Relaxed, Relaxed).unwrap_or_else(|seen| seen),
            seen => seen,
        };
        (seen == 0 || seen == key + 1).then_some((slot, seen == 0))
    });
    found.unwrap_or_else(|| unreachable!("a table of groups is never full"))
}

pub(super) fn regroup(cpu: &Cpu, from: &Groups, to: &Groups) {
    let (old, new, Some(bits)) = (words(from.mark()), words(to.mark()), to.hash_bits()) else { return };
    cpu.split(0..from.slots(), |slots| {
        let moves = Vec::from_iter(slots.filter_map(|slot| {
            let key = old[slot as usize].load(Relaxed).checked_sub(1)?;
            Some((slot as usize, take_slot(new, bits, key).0))
        }));
        for (from, to) in from.accumulators().iter().map(words).zip(to.accumulators().iter().map(words)) {
            moves.iter().for_each(|&(old, new)| to[new].store(from[old].load(Relaxed), Relaxed));
        }
    });
}
