//! Lays out a script, which is what the interpreting kernels run. `kernels/script.cuh` has its structs, and `assemble`
//! writes its instructions.

use std::collections::HashMap;

use super::arguments::Words;
use super::layout::MAX_PARAMETER_WORDS;
use super::{BLOCK, Cuda, WARP};
use crate::{Buffer, Device, Fill, Result};

/// As in `script.cuh`.
pub(super) const SLOT_BYTES: u32 = 8 * WARP as u32;

/// A number in a script.
#[derive(Clone, Copy)]
pub(super) enum Number {
    Plain(u32),
    /// The offset of the words that start at one of the [`Words::marks`] of the arguments, plus some bytes.
    Argument {
        mark: usize,
        plus: u32,
    },
}

impl From<u32> for Number {
    fn from(number: u32) -> Self {
        Self::Plain(number)
    }
}

/// All of an arena but the arguments, which differ from launch to launch.
#[derive(Default)]
pub(super) struct Script {
    /// The bytes of the caches, which come before it.
    first: u32,
    numbers: Vec<u32>,
    /// The position of each number that a mark is yet to be added to, and which mark.
    links: Vec<(usize, usize)>,
    constants: HashMap<i64, u32>,
    /// How many slots each warp needs.
    pub slots: u32,
    /// Whether it needs more than the lean kernels have.
    pub full: bool,
}

impl Script {
    pub fn after(cache_bytes: u32) -> Self {
        Self { first: cache_bytes.next_multiple_of(16), ..Self::default() }
    }

    /// Sets aside zeros for `count` numbers, aligned for an instruction, and returns their offset.
    pub fn reserve(&mut self, count: usize) -> u32 {
        let start = self.numbers.len().next_multiple_of(4);
        self.numbers.resize(start + count, 0);
        self.first + 4 * start as u32
    }

    /// Writes numbers that were set aside.
    pub fn fill(&mut self, offset: u32, numbers: impl IntoIterator<Item = Number>) {
        for (at, number) in ((offset - self.first) as usize / 4..).zip(numbers) {
            self.numbers[at] = match number {
                Number::Plain(number) => number,
                Number::Argument { mark, plus } => {
                    self.links.push((at, mark));
                    plus
                }
            };
        }
    }

    /// Adds some numbers, and returns their offset.
    pub fn list(&mut self, numbers: impl IntoIterator<Item = u32>) -> u32 {
        let numbers = Vec::from_iter(numbers);
        let offset = self.reserve(numbers.len());
        self.fill(offset, numbers.into_iter().map(Number::Plain));
        offset
    }

    /// The operand for a value.
    pub fn constant(&mut self, value: i64) -> u32 {
        let known = self.constants.get(&value).copied();
        let offset = known.unwrap_or_else(|| self.list([value as u32, (value >> 32) as u32]));
        *self.constants.entry(value).or_insert(offset)
    }

    /// Where the slots start, after so many words of arguments.
    fn end(&self, argument_words: usize) -> u64 {
        u64::from(self.first) + 8 * (self.numbers.len().div_ceil(2) + argument_words) as u64
    }

    /// The size of the arena of a block of `threads`.
    pub fn arena_bytes(&self, argument_words: usize, threads: u64) -> u64 {
        (self.end(argument_words) + threads / WARP * u64::from(self.slots * SLOT_BYTES)).next_multiple_of(16)
    }

    /// Room for the arenas of some blocks of the usual shape, and how much shared memory each block then needs.
    pub fn arenas(&self, cuda: &Cuda, arguments: &Words, blocks: u64) -> Result<(Arena, u64)> {
        let bytes = self.arena_bytes(arguments.as_slice().len(), BLOCK);
        Ok(match shared_bytes(cuda, bytes) {
            0 => (Arena::Global(cuda.allocate(blocks * bytes, Fill::Any)?), 0),
            shared_bytes => (Arena::Shared { origin: 0 }, shared_bytes),
        })
    }

    /// The struct `Script`, for blocks of `threads` whose arenas are at `place`.
    pub fn link(&self, cuda: &Cuda, arguments: Words, threads: u64, place: Arena) -> Result<Words> {
        let (mut numbers, count) = (self.numbers.clone(), arguments.as_slice().len());
        numbers.resize(numbers.len().next_multiple_of(2), 0);
        for &(at, mark) in &self.links {
            numbers[at] += self.end(arguments.marks()[mark]) as u32;
        }
        let script = Words::of(numbers.chunks(2).map(|pair| u64::from(pair[1]) << 32 | u64::from(pair[0])));
        let script = script.then(arguments);
        let words = match place {
            Arena::Shared { origin } => Words::of([0, origin]),
            Arena::Global(arenas) => Words::default().owned(arenas).and([0]),
        };
        let warp_bytes = self.slots * SLOT_BYTES;
        let words = words.and([
            self.arena_bytes(count, threads),
            self.first.into(),
            self.end(count),
            warp_bytes.into(),
        ]);
        let padding = |used| std::iter::repeat_n(0, MAX_PARAMETER_WORDS - used);
        Ok(match script.as_slice().len() {
            used @ ..=MAX_PARAMETER_WORDS => words.and([0]).then(script).and(padding(used)),
            _ => words.pointer_to(cuda, script)?.and(padding(0)),
        })
    }
}

/// The size of an arena if it fits in shared memory, of which tiny buffers leave little; or else 0.
pub(super) fn shared_bytes(cuda: &Cuda, arena_bytes: u64) -> u64 {
    let room = if cuda.profile.tiny { 16 << 10 } else { cuda.free_shared_bytes() };
    if arena_bytes <= room { arena_bytes } else { 0 }
}

/// Where the arenas of a launch are.
pub(super) enum Arena {
    /// After so many bytes of shared memory, which is a multiple of 16.
    Shared { origin: u64 },
    /// Side by side, one for each block.
    Global(Buffer),
}
