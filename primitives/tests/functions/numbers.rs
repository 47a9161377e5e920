//! Ints, floats, decimals and datetimes: every pair of some edge cases, and random values of every size.

use corsac_kernel_ir::{BinaryOp, Domain, Function, NO_VALUE};
use corsac_values::{ArithOp, Datetime, Decimal, Float, Rounding, TimeField, TimeUnit};
use itertools::iproduct;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::case::Operation::{Binary, Call};
use crate::case::{Case, Cell, ints};

const ARITHMETIC: [ArithOp; 5] =
    [ArithOp::Add, ArithOp::Subtract, ArithOp::Multiply, ArithOp::Divide, ArithOp::Remainder];
const ROUNDINGS: [Rounding; 3] = [Rounding::Floor, Rounding::Ceiling, Rounding::Nearest];
const ONE: i128 = Decimal::ONE.0;

/// Every pair of `edges`, and then pairs of which either may be random.
fn pairs<T: Clone>(edges: &[T], any: impl Fn(&mut StdRng) -> T) -> Vec<(T, T)> {
    let random = &mut StdRng::seed_from_u64(1);
    let mut pick =
        || if random.random_bool(0.2) { edges.choose(random).unwrap().clone() } else { any(random) };
    let more = Vec::from_iter((0..1500).map(|_| (pick(), pick())));
    iproduct!(edges.iter().cloned(), edges.iter().cloned()).chain(more).collect()
}

fn any_int(random: &mut StdRng) -> i64 {
    random.random::<i64>() >> random.random_range(0..64)
}

fn with_negatives<T: Copy + std::ops::Neg<Output = T>>(values: &[T]) -> Vec<T> {
    values.iter().flat_map(|&value| [value, -value]).collect()
}

pub fn integers() -> Vec<Case> {
    use BinaryOp::*;
    let edges =
        [with_negatives(&[0, 1, 2, 31, 32, 63, 64, 1 << 31, (1 << 31) - 1, i64::MAX]), vec![i64::MIN]]
            .concat();
    let rows = pairs(&edges, any_int).into_iter().zip(edges.iter().cycle());
    let rows = rows.map(|((a, b), &c)| ints([a, b, c, (a as i32).into(), (b as i32).into()]));
    let ops = [Add, Subtract, Multiply, Divide, Remainder, Least, Greatest, ShiftRight, Less, And, Or];
    let mut operations = Vec::from_iter(iproduct!(ops, [0, 3], [1, 4]).map(|(op, a, b)| Binary(op, a, b)));
    operations.extend([Call(Function::Choose, vec![2, 0, 4]), Call(Function::Steps, vec![0, 1, 2])]);
    let (wide, narrow) = (Domain::FULL, Domain::range(i32::MIN.into(), i32::MAX.into()));
    vec![Case::map(&[wide, wide, wide, narrow, narrow], rows.collect(), &operations, |function, cells| {
        let [a, b, c] = [0, 1, 2].map(|at| i128::from(cells[at].int()));
        Cell::Int(match function {
            Function::Choose => (if a != 0 { b } else { c }) as i64,
            _ if c == 0 || (b - a).signum() == -c.signum() => 0,
            _ => ((b - a) / c + 1).try_into().unwrap_or(i64::MAX),
        })
    })]
}

pub fn floats() -> Vec<Case> {
    use Function as F;
    let halves = [0.5, 0.5f64.next_down(), 1.5, 2.5, 4_503_599_627_370_495.5];
    let extremes =
        [5e-324, f64::MIN_POSITIVE, 2f64.powi(63), 2f64.powi(63).next_down(), f64::MAX, f64::INFINITY];
    let edges = with_negatives(&[[0.0, 1.0, 0.1, 3.0].as_slice(), &halves, &extremes].concat());
    let any = |random: &mut StdRng| match f64::from_bits(random.random()) {
        wild if !wild.is_nan() && random.random() => wild,
        _ => any_int(random) as f64 / 1000.0,
    };
    let rows = pairs(&edges, any).into_iter().map(|(a, b)| {
        let [a, b] = [a, b].map(|value| Float::new(value).unwrap());
        ints([a.0, b.0, if a.to_int().is_some() { a.0 } else { 0 }])
    });
    let mut operations = Vec::from(ARITHMETIC.map(|op| Call(F::Float(op), vec![0, 1])));
    operations.extend(ROUNDINGS.map(|rounding| Call(F::RoundFloat(rounding), vec![0])));
    operations.extend([
        Call(F::SquareRoot, vec![0]),
        Call(F::IntToFloat, vec![0]),
        Call(F::FloatToInt, vec![2]),
    ]);
    vec![Case::map(&[Domain::FULL; 3], rows.collect(), &operations, |function, cells| {
        let a = Float(cells[0].int());
        let result = match function {
            F::Float(op) => a.apply(op, Float(cells[1].int())),
            F::RoundFloat(rounding) => Some(a.round(rounding)),
            F::SquareRoot => a.sqrt(),
            F::IntToFloat => Float::new(a.0 as f64),
            _ => return Cell::Int(a.to_int().unwrap()),
        };
        Cell::Int(result.map_or(NO_VALUE, |float| float.0))
    })]
}

fn boxed(decimal: Option<Decimal>) -> Cell {
    Cell::code(decimal.map(Decimal::to_bytes))
}

/// The count in an integer and its unit.
fn count(cells: &[Cell]) -> i128 {
    match &cells[0] {
        Cell::Int(integer) => i128::from(*integer) * i128::from(cells[1].int()),
        Cell::Bytes(bytes) => Decimal::from_bytes(bytes[..].try_into().unwrap()).0,
    }
}

pub fn decimals() -> Vec<Case> {
    use Function as F;
    let large =
        [((1 << 53) + 1) * ONE, ((1 << 53) + 3) * ONE, 1 << 63, 1 << 64, (ONE - 1) * ONE, ONE * ONE - 1];
    let small = [0, 1, 3, ONE / 2 - 1, ONE / 2, ONE, 2 * ONE, 5 * ONE / 2, 1_000_000_000 * ONE];
    let edges = with_negatives(&[large.as_slice(), &small].concat());
    let any = |random: &mut StdRng| {
        let count = (random.random::<i128>() >> random.random_range(0..128)) % (ONE * ONE);
        count - count % 10i128.pow(random.random_range(0..19))
    };
    let random = &mut StdRng::seed_from_u64(2);
    let rows = pairs(&edges, any).into_iter().map(|(a, b)| {
        let mut coded = |count: i128| {
            let unit = Decimal(count).unit();
            match i64::try_from(count / i128::from(unit)) {
                Ok(integer) if integer != i64::MIN && random.random() => ints([integer, unit]),
                _ => vec![boxed(Some(Decimal(count))), Cell::Int(0)],
            }
        };
        let (coded, wider) = ([coded(a), coded(b)].concat(), a * 2);
        let to = 10i64.pow(random.random_range(0..19));
        [coded, ints([to, any_int(random), (wider >> 64) as i64, wider as i64])].concat()
    });
    let mut operations = Vec::from(ARITHMETIC.map(|op| Call(F::Decimal(op), vec![0, 1, 2, 3])));
    operations.extend(ROUNDINGS.map(|rounding| Call(F::RoundDecimal(rounding), vec![0, 1])));
    operations.extend([F::DecimalToFloat, F::DecimalToInt].map(|function| Call(function, vec![0, 1])));
    operations.extend([Call(F::CompareDecimals, vec![0, 1, 2, 3]), Call(F::Rescale, vec![0, 1, 4])]);
    operations.extend([Call(F::Box, vec![5, 4]), Call(F::BoxHalves, vec![6, 7])]);
    vec![Case::map(&[Domain::FULL; 8], rows.collect(), &operations, |function, cells| {
        let a = Decimal(count(cells));
        match function {
            F::Decimal(op) => boxed(a.apply(op, Decimal(count(&cells[2..])))),
            F::RoundDecimal(rounding) => boxed(a.round(rounding)),
            F::DecimalToFloat => Cell::Int(a.to_float().0),
            F::DecimalToInt => Cell::Int(a.to_int()),
            F::CompareDecimals => Cell::Int(a.0.cmp(&count(&cells[2..])) as i64),
            F::Rescale => {
                let to = i128::from(cells[2].int());
                Cell::Int(i64::try_from(a.0 / to).ok().filter(|_| a.0 % to == 0).unwrap_or(NO_VALUE))
            }
            F::Box => boxed(Decimal::new(a.0)),
            _ => boxed(Decimal::new((i128::from(cells[0].int()) << 64) + i128::from(cells[1].int() as u64))),
        }
    })]
}

pub fn limbs() -> Vec<Case> {
    use Function as F;
    let edges = [0, 1, -1, -2, 1 << 31, -1 << 31, i64::MAX, i64::MIN];
    let random = &mut StdRng::seed_from_u64(3);
    let rows = pairs(&edges, any_int).into_iter().map(|(low, top)| {
        let decimal = Decimal((i128::from(top) << 56) + i128::from(low));
        let (unit, width) =
            (10i64.pow(random.random_range(0..19)), *[1, 20, 32, 37, 62].choose(random).unwrap());
        let numbers = [unit, width, low & i64::MAX, any_int(random) & i64::MAX, top];
        let places = [random.random_range(0..100), random.random_range(57..120), 0];
        [ints(numbers), vec![boxed(Some(decimal))], ints(places)].concat()
    });
    let operations = [
        Call(F::BoxLimbs, vec![0, 1, 4]),
        Call(F::BoxLimbs, vec![0, 1, 2, 3, 4]),
        Call(F::LimbsFit, vec![1, 2, 4]),
        Call(F::LimbsFit, vec![1, 2, 3, 4]),
        Call(F::Limb, vec![5, 6, 1]),
        Call(F::Limb, vec![5, 7, 8]),
    ];
    let sum = |cells: &[Cell]| {
        let add =
            |sum: i128, limb: &Cell| sum.checked_mul(1 << cells[0].int())?.checked_add(limb.int().into());
        cells[1..].iter().rev().try_fold(0, add)
    };
    vec![Case::map(&[Domain::FULL; 9], rows.collect(), &operations, |function, cells| match function {
        F::BoxLimbs => {
            boxed(sum(&cells[1..]).and_then(|sum| Decimal::new(sum.checked_mul(cells[0].int().into())?)))
        }
        F::LimbsFit => Cell::Int(sum(cells).is_some_and(|sum| i64::try_from(sum).is_ok()).into()),
        _ => Cell::Int(match (count(cells) >> cells[1].int(), cells[2].int()) {
            (rest, 0) => rest.try_into().unwrap(),
            (rest, width) => rest.rem_euclid(1 << width) as i64,
        }),
    })]
}

pub fn datetimes() -> Vec<Case> {
    use {Function as F, TimeField::*, TimeUnit::*};
    let days =
        ["0001-01-31", "1900-02-28", "1969-12-31", "1970-01-01", "2000-02-29", "2000-03-31", "2024-01-30"];
    let days = days.map(|day| Datetime::parse(day).unwrap().0);
    let edges = [&days[..], &days.map(|day| day - 1), &[Datetime::MIN.0, Datetime::MAX.0]].concat();
    let random = &mut StdRng::seed_from_u64(4);
    let rows = pairs(&edges, |random| random.random_range(Datetime::MIN.0..=Datetime::MAX.0));
    let rows = rows.into_iter().map(|(from, to)| {
        let count = if random.random() { random.random_range(-50..50) } else { any_int(random) };
        let year = *[0, 1, 1900, 2000, 2023, 2024, 9999, 10_000, (1 << 32) + 1].choose(random).unwrap();
        let fields = [0..=13, 26..=32, -1..=24, -1..=60, -1..=60].map(|range| random.random_range(range));
        ints([from, to, count, year].into_iter().chain(fields))
    });
    let units = [Years, Months, Weeks, Days, Hours, Minutes, Seconds, Milliseconds, Microseconds];
    let mut operations = Vec::from(units.map(|unit| Call(F::AddTime(unit), vec![0, 2])));
    operations.extend(units.map(|unit| Call(F::TimeBetween(unit), vec![0, 1])));
    let fields = [Year, Month, Day, Hour, Minute, Second, Microsecond];
    operations.extend(fields.map(|field| Call(F::TimePart(field), vec![0])));
    operations.push(Call(F::MakeDatetime, Vec::from_iter(3..9)));
    vec![Case::map(&[Domain::FULL; 9], rows.collect(), &operations, |function, cells| {
        let (a, value) =
            (Datetime(cells[0].int()), |made: Option<Datetime>| made.map_or(NO_VALUE, |made| made.0));
        Cell::Int(match function {
            F::AddTime(unit) => value(a.add(cells[1].int(), unit)),
            F::TimeBetween(unit) => a.until(Datetime(cells[1].int()), unit),
            F::TimePart(field) => a.part(field),
            _ => value(Datetime::from_fields(std::array::from_fn(|at| cells[at].int()))),
        })
    })]
}
