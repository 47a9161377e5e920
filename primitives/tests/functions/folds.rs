//! Folds into tables of every size, with keys that come in runs and keys that do not.

use std::collections::BTreeMap;

use corsac_kernel_ir::{
    BinaryOp, Domain, Fold, Function, Groups, Home, Kernel, NO_VALUE, Slots, Step, VariableKind,
};
use corsac_values::Float;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::case::{Case, Cell, Row, ints};
use crate::text::any_string;

/// The columns of the input: whether the row counts, its key, and a value of each type.
const KEPT: usize = 0;
const KEY: usize = 1;

fn column_for(fold: Fold) -> usize {
    match fold {
        Fold::Sum | Fold::Least | Fold::Greatest => 2,
        Fold::FloatSum => 3,
        Fold::LeastBytes | Fold::GreatestBytes => 4,
    }
}

/// Stretches of rows differ in how long their runs are, and in how many of them the filter keeps. The floats
/// add up exactly, in any order.
fn rows(count: usize, keys: i64, stride: i64) -> Vec<Row> {
    let random = &mut StdRng::seed_from_u64(keys as u64);
    let mut key = 0;
    let row = |at: usize| {
        if random.random_bool([1.0, 0.3, 0.02][at / 200 % 3]) {
            key = random.random_range(0..keys);
        }
        let kept = random.random_bool([1.0, 0.7, 0.1, 0.0][at / 600 % 4]) && (keys == 1 || key != 3);
        let int = [0, i64::MIN, i64::MAX].get(random.random_range(0..50)).copied().unwrap_or(random.random());
        let float = match random.random_range(0..10_000) {
            0 => f64::INFINITY,
            1 => f64::NEG_INFINITY,
            _ => f64::from(random.random_range(-1000..1000)) / 8.0,
        };
        let numbers = ints([kept.into(), key * stride, int, Float::new(float).unwrap().0]);
        [numbers, vec![Cell::code(Some(any_string(random)))]].concat()
    };
    (0..count).map(row).collect()
}

fn combine(fold: Fold, group: &[&Row]) -> Cell {
    let values = group.iter().map(|row| &row[column_for(fold)]);
    match fold {
        Fold::Sum => Cell::Int(values.fold(0, |sum, value| value.int().wrapping_add(sum))),
        Fold::FloatSum => Cell::Int(
            Float::new(values.map(|value| Float(value.int()).get()).sum()).map_or(NO_VALUE, |sum| sum.0),
        ),
        Fold::Least | Fold::LeastBytes => values.min().unwrap().clone(),
        Fold::Greatest | Fold::GreatestBytes => values.max().unwrap().clone(),
    }
}

/// Folds `count` rows with `keys` keys, closes the table, and reads its groups.
fn aggregate(folds: &[Fold], slots: Slots, keys: i64, count: usize) -> Case {
    let dense = matches!(slots, Slots::Dense(_));
    let (stride, mark) =
        if dense { (1, Domain::BOOLEAN) } else { ((i64::MAX - 1) / (keys - 1), Domain::ROWS) };
    let rows = rows(count, keys, stride);
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    rows.iter()
        .filter(|row| row[KEPT].int() != 0)
        .for_each(|row| by_key.entry(&row[KEY]).or_default().push(row));
    let result = |(key, group): (&Cell, Vec<_>)| {
        [key.clone()].into_iter().chain(folds.iter().map(|&fold| combine(fold, &group))).collect()
    };
    let mut case = Case::default();
    case.expected = Some(by_key.into_iter().map(result).collect());

    let key = Domain::range(0, (keys - 1) * stride);
    let input = case.input(&[Domain::BOOLEAN, key, Domain::FULL, Domain::FULL, Domain::CODES], rows, false);
    let log = case.log(&[vec![mark], vec![Domain::FULL; folds.len()]].concat(), Home::Scratch, false);
    let groups = VariableKind::Groups(Groups { log, folds: folds.to_vec(), slots });
    let groups = case.program.declare("groups".into(), groups);
    let (mut fill, loaded) = case.scan(input);
    let values = folds.iter().map(|&fold| loaded[column_for(fold)]).collect();
    fill.steps
        .extend([Step::Filter { condition: loaded[KEPT] }, Step::Fold { groups, key: loaded[KEY], values }]);
    case.kernels.extend([Kernel::Pipeline(fill), Kernel::Close(groups)]);

    let (mut read, loaded) = case.scan(log);
    let (left, right) = (loaded[0], read.compute(Domain::BOOLEAN, |to| Step::Constant { to, value: 1 }));
    let key = read.compute(Domain::FULL, |to| Step::Binary { to, op: BinaryOp::Subtract, left, right });
    let used = |to| Step::Binary { to, op: BinaryOp::LessOrEqual, left: right, right: left };
    let condition = read.compute(Domain::BOOLEAN, used);
    read.steps.push(Step::Filter { condition });
    let mut tuple = vec![if dense { read.compute(Domain::ROWS, |to| Step::Position { to }) } else { key }];
    for (&fold, &word) in folds.iter().zip(&loaded[1..]) {
        let domain =
            if matches!(fold, Fold::LeastBytes | Fold::GreatestBytes) { Domain::CODES } else { Domain::FULL };
        tuple.push(read.compute(domain, |to| Step::Call {
            to,
            function: Function::Result(fold),
            arguments: vec![word],
        }));
    }
    case.output(read, tuple);
    case
}

/// On the GPU: in registers, in many lines of the cache each, in one line each, and mostly past the cache.
pub fn every_fold_in_every_kind_of_table() -> Vec<Case> {
    let all = [Fold::Sum, Fold::FloatSum, Fold::Least, Fold::Greatest, Fold::LeastBytes, Fold::GreatestBytes];
    let dense =
        [1, 6, 8, 25, 100, 200, 5000].map(|slots| aggregate(&all, Slots::Dense(slots), slots as i64, 8000));
    let hashed =
        [(2, 8000), (20_000, 60_000)].map(|(keys, rows)| aggregate(&all, Slots::Hashed(1), keys, rows));
    dense.into_iter().chain(hashed).collect()
}

pub fn groups_with_no_folds() -> Vec<Case> {
    vec![aggregate(&[], Slots::Dense(8), 8, 500), aggregate(&[], Slots::Hashed(10), 3000, 5000)]
}
