//! The steps that find, make and stop rows.

use corsac_kernel_ir::{BinaryOp, Domain, Index, Step, Version};
use itertools::iproduct;

use crate::case::{Case, ints};

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Unsorted,
    Sorted,
    Searched,
}

/// Looks up pairs, in and around the domains of a table's keys, and fetches their values.
fn look_up(domain: Domain, keys: &[(i64, i64)], order: Order) -> Case {
    let value = |(a, b): (i64, i64)| a.wrapping_mul(31) ^ b;
    let probes = Vec::from_iter(iproduct!(-9..30, -9..30).chain(keys.iter().copied()));
    let found = probes.iter().filter(|pair| keys.contains(pair));
    let mut case = Case::default();
    case.expected = Some(found.map(|&(a, b)| ints([a, b, value((a, b))])).collect());

    let rows = keys.iter().map(|&(a, b)| ints([a, b, value((a, b))]));
    let log = case.input(&[domain, domain, Domain::FULL], rows.collect(), order != Order::Unsorted);
    let searched = order == Order::Searched;
    let index =
        case.build(Index { log, key: vec![0, 1], payload: vec![2], growing: false, unique: true, searched });
    let probes = case.input(&[Domain::FULL; 2], probes.iter().map(|&(a, b)| ints([a, b])).collect(), false);
    let (mut pipeline, key) = case.scan(probes);
    let row = pipeline.compute(Domain::range(-1, 1 << 20), |to| Step::Find { to, index, key: key.clone() });
    let left = pipeline.compute(Domain::range(-1, -1), |to| Step::Constant { to, value: -1 });
    let condition =
        pipeline.compute(Domain::BOOLEAN, |to| Step::Binary { to, op: BinaryOp::Less, left, right: row });
    pipeline.steps.push(Step::Filter { condition });
    let value = pipeline.compute(Domain::FULL, |to| Step::Fetch { to, from: index, column: 2, row });
    case.output(pipeline, vec![key[0], key[1], value]);
    case
}

/// Each key as its row, a row for each key, a hash table, a search, and no rows.
pub fn every_kind_of_unique_index() -> Vec<Case> {
    let (small, all) = (Domain::range(-3, 20), Vec::from_iter(iproduct!(-3..=20, -3..=20)));
    let some = Vec::from_iter(all.iter().step_by(5).copied());
    let scattered = [&[(1 << 32, 1), (i64::MIN, i64::MAX)], &some[..]].concat();
    vec![
        look_up(small, &all, Order::Sorted),
        look_up(small, &all, Order::Searched),
        look_up(small, &some, Order::Unsorted),
        look_up(Domain::FULL, &scattered, Order::Unsorted),
        look_up(small, &some, Order::Searched),
        look_up(small, &[], Order::Unsorted),
    ]
}

/// Probes for every key in and around a log whose groups have many sizes, with long gaps between some of them.
pub fn probes_with_and_without_a_directory() -> Vec<Case> {
    let size = |key: i64| {
        if key % 5000 < 3000 {
            [0, 1, 0, 0, 2, 3, 0, 8][key as usize % 8]
        } else {
            500 * i64::from(key == 4000)
        }
    };
    let rows = Vec::from_iter((0..40_000).flat_map(|key| (0..size(key)).map(move |at| ints([key, at]))));
    let case = |searched| {
        let mut case = Case::default();
        case.expected = Some(rows.clone());
        let log = case.input(&[Domain::range(0, 39_999), Domain::range(0, 500)], rows.clone(), true);
        let index = case.build(Index {
            log,
            key: vec![0],
            payload: vec![1],
            growing: false,
            unique: false,
            searched,
        });
        let probes =
            case.input(&[Domain::range(-5, 40_005)], (-5..=40_005).map(|key| ints([key])).collect(), false);
        let (mut pipeline, key) = case.scan(probes);
        let version = Version::Full;
        let condition =
            pipeline.compute(Domain::BOOLEAN, |to| Step::Exists { to, index, version, key: key.clone() });
        pipeline
            .steps
            .extend([Step::Probe { index, version, key: key.clone() }, Step::Require { condition }]);
        let at = pipeline.compute(Domain::range(0, 500), |to| Step::Load { to, from: index, column: 1 });
        case.output(pipeline, vec![key[0], at]);
        case
    };
    vec![case(false), case(true)]
}

pub fn ranges_of_positions() -> Vec<Case> {
    let far = [(i64::MIN, i64::MIN + 3), (i64::MAX - 2, i64::MAX), (i64::MAX, i64::MIN), (-7000, 7000)];
    let ranges = Vec::from_iter(iproduct!(-20..20, -20..20).chain(far));
    let mut case = Case::default();
    let positions = ranges.iter().flat_map(|&(first, end)| (first..end).map(move |at| ints([end, at])));
    case.expected = Some(positions.collect());
    let input = case.input(
        &[Domain::FULL; 2],
        ranges.iter().map(|&(first, end)| ints([first, end])).collect(),
        false,
    );
    let (mut pipeline, loaded) = case.scan(input);
    pipeline.steps.push(Step::Range { log: None, first: loaded[0], end: loaded[1] });
    let position = pipeline.compute(Domain::FULL, |to| Step::Position { to });
    case.output(pipeline, vec![loaded[1], position]);
    vec![case]
}

/// One row in thousands fails a requirement, which matters only if a filter has not dropped it first.
pub fn requirements() -> Vec<Case> {
    let case = |dropped: i64| {
        let mut case = Case::default();
        case.expected = (dropped == 2500).then(|| vec![ints([1]); 2999]);
        let rows = (0..3000).map(|at| ints([(at != dropped).into(), (at != 2500).into()]));
        let input = case.input(&[Domain::BOOLEAN; 2], rows.collect(), false);
        let (mut pipeline, loaded) = case.scan(input);
        pipeline
            .steps
            .extend([Step::Filter { condition: loaded[0] }, Step::Require { condition: loaded[1] }]);
        case.output(pipeline, vec![loaded[1]]);
        case
    };
    vec![case(2500), case(2501)]
}
