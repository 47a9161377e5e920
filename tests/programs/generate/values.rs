//! The values of one random program, and rows and constants made from them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::{Itertools, repeat_n};
use rand::prelude::*;

use crate::oracle::calendar::{self, DAY, SECOND, midnight};
use crate::value::{DECIMAL_LIMIT, ONE, Row, Type, Value};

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

/// The ends of the decimals, those around the edge of 64 bits at some scale, and ties for rounding.
pub const EXTREME_DECIMALS: [i128; 14] = [
    DECIMAL_LIMIT - 1,
    1 - DECIMAL_LIMIT,
    0,
    1,
    -1,
    ONE,
    ONE / 2,
    -5 * ONE / 2,
    i64::MAX as i128,
    i64::MIN as i128,
    1 << 64,
    i64::MAX as i128 * (ONE / 100),
    DECIMAL_LIMIT - ONE,
    1_000_000_000 * ONE,
];

/// The ends of the floats, those around the edge of the ints, and ties for rounding.
pub const EXTREME_FLOATS: [f64; 14] = [
    f64::INFINITY,
    f64::NEG_INFINITY,
    0.0,
    f64::MAX,
    5e-324,
    -f64::MIN_POSITIVE,
    0.1,
    -2.5,
    0.499_999_999_999_999_94,
    -1.0,
    i64::MAX as f64,
    i64::MIN as f64,
    (1_i64 << 53) as f64,
    1e18,
];

/// Strings that convert to another type, or nearly do.
const CONVERTIBLE: [&str; 8] = ["12", "-7", "007", "0.50", "true", "false", "9223372036854775808", "-3.125"];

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
    /// In ascending order.
    values: BTreeMap<Type, Vec<Value>>,
    /// The types of columns, each as often as it is to be drawn.
    types: Vec<Type>,
    /// Whether some columns hold one value in a third of their rows.
    skewed: bool,
}

impl Domain {
    pub fn draw(rng: &mut StdRng, size: usize, spread: Spread, types: Vec<Type>) -> Self {
        let from = |first: i64| (first..=i64::MAX).take(size).collect_vec();
        let ints = match spread {
            Spread::Dense => from(0),
            Spread::Negative => from(-(size as i64) * 3 / 4),
            Spread::Scattered => (0..size).map(|_| rng.random()).collect(),
            Spread::Extreme => EXTREMES.into_iter().chain(3..).take(size).collect(),
            Spread::Offset => from(pick(rng, &[i64::MIN, (1 << 32) - 3, i64::MAX - size as i64 + 1])),
        };
        let mut strings = WORDS[..size * 2].choose_multiple(rng, size).map(Value::string).collect_vec();
        strings.splice(
            ..size.min(16) / 4,
            CONVERTIBLE.choose_multiple(rng, size.min(16) / 4).map(Value::string),
        );
        let lists = [
            ints.into_iter().map(Value::Int).collect(),
            decimals(rng, size),
            floats(rng, size),
            vec![Value::Boolean(false), Value::Boolean(true)],
            datetimes(rng, size),
            strings,
        ];
        let values =
            lists.into_iter().map(|list| (list[0].ty(), list.into_iter().sorted().dedup().collect()));
        Self { values: values.collect(), types, skewed: rng.random_bool(0.67) }
    }

    pub fn size(&self) -> usize {
        self.values[&Type::Int].len()
    }

    pub fn ty(&self, rng: &mut StdRng) -> Type {
        pick(rng, &self.types)
    }

    pub fn member(&self, rng: &mut StdRng, ty: Type) -> Value {
        pick(rng, &self.values[&ty])
    }

    /// Up to `count` different members, in random order.
    pub fn members(&self, rng: &mut StdRng, ty: Type, count: usize) -> Vec<Value> {
        let all = &self.values[&ty];
        let mut members = if rng.random() {
            all.iter().take(count).cloned().collect_vec()
        } else {
            all.choose_multiple(rng, count).cloned().collect()
        };
        members.shuffle(rng);
        members
    }

    /// Mostly a member. Cut down to the width or the scale of a narrow column, many others would pass for one.
    pub fn constant(&self, rng: &mut StdRng, ty: Type) -> Value {
        let member = self.member(rng, ty);
        if rng.random_bool(0.7) {
            return member;
        }
        let extreme = rng.random_bool(0.3);
        match member {
            Value::String(_) => Value::string(&WORDS[rng.random_range(0..self.size() * 4)]),
            Value::Int(_) if extreme => Value::Int(pick(rng, &EXTREMES)),
            Value::Int(int) => Value::Int(int.wrapping_add(pick(rng, &[-1, 1, 1 << 8, -1 << 16, 1 << 32]))),
            Value::Decimal(_) if extreme => Value::Decimal(pick(rng, &EXTREME_DECIMALS)),
            Value::Decimal(units) => {
                Value::Decimal((units + pick(rng, &[1, -1, ONE / 1000, 1 << 64])) % DECIMAL_LIMIT)
            }
            Value::Float(_) if extreme => Value::float(pick(rng, &EXTREME_FLOATS)),
            Value::Float(float) => Value::float(float.get().next_up()),
            Value::Datetime(time) => {
                let moved = time + pick(rng, &[1, -1, -SECOND, DAY / 2]);
                Value::Datetime(if calendar::RANGE.contains(&moved) { moved } else { time })
            }
            _ => member,
        }
    }

    pub fn rows(&self, rng: &mut StdRng, types: &[Type], count: usize) -> Vec<Row> {
        let columns = types.iter().map(|&ty| self.column(rng, ty, count)).collect_vec();
        (0..count).map(|row| columns.iter().map(|column| column[row].clone()).collect()).collect()
    }

    /// Columns cover different parts of the domain, so that the two sides of a join are stored differently.
    pub fn column(&self, rng: &mut StdRng, ty: Type, count: usize) -> Vec<Value> {
        let (values, size) = (&self.values[&ty][..], self.values[&ty].len());
        let part = match rng.random_range(0..16) {
            0 => &values[size / 2..][..1],
            1..=3 => &values[size / 3..],
            4..=6 => &values[..size - size / 3],
            _ => values,
        };
        let hub_share = if self.skewed && rng.random_bool(0.4) { 0.33 } else { 0.0 };
        (0..count)
            .map(|_| if rng.random_bool(hub_share) { values[size / 2].clone() } else { pick(rng, part) })
            .collect()
    }
}

/// Money, whole numbers, one odd scale, many scales, all 36 digits, or the extremes.
fn decimals(rng: &mut StdRng, size: usize) -> Vec<Value> {
    let (kind, scale, reach) = (rng.random_range(0..8), rng.random_range(0..=18), size as i128);
    let draw = |at: usize| match kind {
        0..=2 => Value::decimal(rng.random_range(-500..100_000), 2),
        3 => Value::decimal(at as i128 - reach / 4, 0),
        4 => Value::decimal(rng.random_range(-ONE + 1..ONE) >> pick(rng, &[0, 28, 50]), scale),
        5 => Value::decimal(rng.random_range(-999..999), rng.random_range(0..=18)),
        6 => Value::Decimal(rng.random_range(1 - DECIMAL_LIMIT..DECIMAL_LIMIT) >> pick(rng, &[0, 8, 40, 60])),
        _ => EXTREME_DECIMALS.get(at).map_or(Value::decimal(at as i128, 1), |&units| Value::Decimal(units)),
    };
    (0..size).map(draw).collect()
}

/// Mostly quarters, whose sums are exact.
fn floats(rng: &mut StdRng, size: usize) -> Vec<Value> {
    let kind = rng.random_range(0..6);
    let draw = |at: usize| match kind {
        0 => EXTREME_FLOATS.get(at).copied().unwrap_or(at as f64),
        1 => rng.random_range(-1.0..1.0) * 10_f64.powi(rng.random_range(-3..6)),
        _ => (at as f64 - size as f64 / 3.0).round() / 4.0,
    };
    (0..size).map(draw).map(Value::float).collect()
}

/// Days in a row, the ends of months, whole seconds around 1970, or any instants.
fn datetimes(rng: &mut StdRng, size: usize) -> Vec<Value> {
    let kind = rng.random_range(0..4);
    let draw = |at: i64| match kind {
        0 => midnight(1999, 12, 25) + at * 5 * DAY,
        1 => midnight(pick(rng, &[1900, 1996, 1997, 2000]) + at / 16, rng.random_range(1..=12), 1) - DAY,
        2 => rng.random_range(-200_000..200_000) * SECOND,
        _ if at == 0 => *calendar::RANGE.start(),
        _ if at == 1 => *calendar::RANGE.end(),
        _ => rng.random_range(calendar::RANGE),
    };
    (0..size as i64).map(draw).map(Value::Datetime).collect()
}

/// One of `choices`, which is not empty. Listing a choice twice doubles its chance.
pub fn pick<T: Clone>(rng: &mut StdRng, choices: &[T]) -> T {
    choices.choose(rng).expect("there is a choice").clone()
}
