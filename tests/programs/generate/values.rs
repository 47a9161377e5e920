//! The values of one random program, and rows and constants made from them.

use std::sync::LazyLock;

use itertools::{Itertools, repeat_n};
use rand::prelude::*;

use crate::syntax::{Row, Type, Value};

/// The integers that tempt an engine as markers, or that lie at the edge of a narrower width.
pub const EXTREMES: [i64; 12] = [
    i64::MIN,
    i64::MAX,
    -1,
    0,
    1,
    i64::MIN + 1,
    i64::MAX - 1,
    u32::MAX as i64,
    u32::MAX as i64 + 1,
    i32::MAX as i64,
    i32::MIN as i64,
    2,
];

/// Strings from short to long. They hold prefixes of each other, long common prefixes, characters that need
/// an escape, and a pair that UTF-8 and UTF-16 order differently.
static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let letters = ["a", "B", "b", " ", "é", "\"", "\\", "\u{ff5e}", "\u{1f98a}"];
    let endings = (0..=4).flat_map(|length| repeat_n(letters, length).multi_cartesian_product());
    endings
        .flat_map(|ending| {
            ["", "a long way to the first difference "].map(|start| start.to_owned() + &ending.concat())
        })
        .collect()
});

/// How a program's integers lie in the 64-bit range.
#[derive(Clone, Copy)]
pub enum Spread {
    /// From zero up.
    Dense,
    /// On both sides of zero, mostly below.
    Negative,
    /// Anywhere.
    Scattered,
    /// [`EXTREMES`], and small numbers to make up the count.
    Extreme,
    /// Dense, but far from zero.
    Offset,
}

impl Spread {
    pub const ALL: [Self; 5] = [Self::Dense, Self::Negative, Self::Scattered, Self::Extreme, Self::Offset];
}

/// The values that a program's rows are made of. They are few, so that joins find matches.
pub struct Domain {
    ints: Vec<Value>,
    strings: Vec<Value>,
    /// The share of the columns that hold strings.
    string_share: f64,
    /// Whether some columns hold one value in a third of their rows.
    skewed: bool,
}

impl Domain {
    pub fn draw(rng: &mut StdRng, size: usize, spread: Spread, skewed: bool) -> Self {
        let from = |first: i64| (first..=i64::MAX).take(size).collect_vec();
        let ints = match spread {
            Spread::Dense => from(0),
            Spread::Negative => from(-(size as i64) * 3 / 4),
            Spread::Scattered => (0..size).map(|_| rng.random()).collect(),
            Spread::Extreme => EXTREMES.into_iter().chain(3..).take(size).collect(),
            Spread::Offset => from(pick(rng, &[i64::MIN, (1 << 32) - 3, i64::MAX - size as i64 + 1])),
        };
        let strings = WORDS[..size * 2].choose_multiple(rng, size).map(|word| Value::String(word)).collect();
        let ints = ints.into_iter().sorted().map(Value::Int).collect();
        Self { ints, strings, string_share: pick(rng, &[0.0, 0.0, 0.3, 0.7]), skewed }
    }

    pub fn size(&self) -> usize {
        self.ints.len()
    }

    pub fn ty(&self, rng: &mut StdRng) -> Type {
        if rng.random_bool(self.string_share) { Type::String } else { Type::Int }
    }

    /// Mostly a value of the domain.
    pub fn constant(&self, rng: &mut StdRng, ty: Type) -> Value {
        let member = pick(rng, self.values(ty));
        match member {
            _ if rng.random_bool(0.7) => member,
            Value::String(_) => Value::String(&WORDS[rng.random_range(0..self.size() * 4)]),
            Value::Int(_) if rng.random_bool(0.3) => Value::Int(pick(rng, &EXTREMES)),
            // Cut down to the width of a narrow column, most of these would pass for the member.
            Value::Int(int) => Value::Int(int.wrapping_add(pick(rng, &[-1, 1, 1 << 8, -1 << 16, 1 << 32]))),
        }
    }

    pub fn rows(&self, rng: &mut StdRng, types: &[Type], count: usize) -> Vec<Row> {
        let columns = types.iter().map(|&ty| self.column(rng, ty, count)).collect_vec();
        (0..count).map(|row| columns.iter().map(|column| column[row]).collect()).collect()
    }

    /// Columns cover different parts of the domain, so that the two sides of a join are stored differently.
    fn column(&self, rng: &mut StdRng, ty: Type, count: usize) -> Vec<Value> {
        let (values, size) = (self.values(ty), self.size());
        let part = match rng.random_range(0..16) {
            0 => &values[size / 2..][..1],
            1..=3 => &values[size / 3..],
            4..=6 => &values[..size - size / 3],
            _ => values,
        };
        let hub_share = if self.skewed && rng.random_bool(0.4) { 0.33 } else { 0.0 };
        (0..count)
            .map(|_| if rng.random_bool(hub_share) { values[size / 2] } else { pick(rng, part) })
            .collect()
    }

    fn values(&self, ty: Type) -> &[Value] {
        match ty {
            Type::Int => &self.ints,
            Type::String => &self.strings,
        }
    }
}

/// One of `choices`, which is not empty. Listing a choice twice doubles its chance.
pub fn pick<T: Clone>(rng: &mut StdRng, choices: &[T]) -> T {
    choices.choose(rng).expect("there is a choice").clone()
}
