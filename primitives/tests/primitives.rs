//! Each primitive against a few lines of plain Rust, on each device, around the edges of its tiles.
//! Pipelines, and the sets that they insert into, are tested through whole programs in the root package.

use std::collections::BTreeSet;

use corsac_kernel_ir::Domain;
use corsac_primitives::cpu::Cpu;
use corsac_primitives::cuda::Cuda;
use corsac_primitives::{Column, Device, Error, Fill, Log, Set, SetKind, Settings, Slice, sorting};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

type Row = Vec<i64>;

/// Around a warp, a tile of the GPU's, and a task of the CPU's.
const LENGTHS: [usize; 11] = [0, 1, 2, 31, 33, 4095, 4096, 4097, 32768, 32769, 100_003];

/// One word that packs, one that does not, columns of one value, and none.
fn shapes() -> [Vec<Domain>; 5] {
    [
        vec![Domain::range(-3, 200), Domain::range(5, 70_000)],
        vec![Domain::FULL],
        vec![Domain::range(0, 1 << 40), Domain::FULL, Domain::range(-1, 600)],
        vec![Domain::range(7, 7), Domain::range(0, 3), Domain::range(9, 9)],
        vec![],
    ]
}

/// A third of the values are the middle of their domain, and the ends come up often.
fn skewed_rows(seed: usize, domains: &[Domain], count: usize) -> Vec<Row> {
    let mut random = StdRng::seed_from_u64(seed as u64);
    let mut value = |domain: &Domain| match random.random_range(0..12) {
        0 => domain.min,
        1 => domain.max,
        2..6 => domain.min.midpoint(domain.max),
        _ => random.random_range(domain.min..=domain.max),
    };
    (0..count).map(|_| domains.iter().map(&mut value).collect()).collect()
}

fn upload(device: &dyn Device, domains: &[Domain], rows: &[Row]) -> Vec<Column> {
    let column =
        |(at, &domain)| Column::upload(device, domain, &Vec::from_iter(rows.iter().map(|row: &Row| row[at])));
    domains.iter().enumerate().map(column).collect::<Result<_, _>>().unwrap()
}

fn download(device: &dyn Device, columns: &[Column], count: u64) -> Vec<Row> {
    let columns = Vec::from_iter(columns.iter().map(|column| column.download(device, 0..count).unwrap()));
    (0..count as usize).map(|at| columns.iter().map(|column| column[at]).collect()).collect()
}

fn rows_of(device: &dyn Device, log: &Log) -> Vec<Row> {
    download(device, &log.copy_out(device, 0..log.count()).unwrap(), log.count())
}

fn for_each_input(mut check: impl FnMut(&[Domain], Vec<Row>)) {
    for domains in shapes() {
        LENGTHS.into_iter().for_each(|length| check(&domains, skewed_rows(length, &domains, length)));
    }
}

fn scan_sums_what_comes_before(device: &dyn Device) {
    for length in LENGTHS.into_iter().chain([4096 * 4096 + 5]) {
        let counts = Vec::from_iter((0..length as i64 + 3).map(|at| (at * at % 1009) << 20));
        let words = Column::upload(device, Domain::ROWS, &counts).unwrap();
        device.scan(&words, 1..1 + length as u64).unwrap();
        let mut expected = counts.clone();
        expected[1] = 0;
        (1..=length).for_each(|at| expected[at + 1] = expected[at] + counts[at]);
        assert!(words.download(device, 0..counts.len() as u64).unwrap() == expected, "{length} rows");
    }
}

fn sort_orders_a_slice_by_its_key_and_keeps_ties_in_order(device: &dyn Device) {
    for_each_input(|domains, rows| {
        for key in 1..=domains.len() {
            let (columns, first) = (upload(device, domains, &rows), rows.len() / 50);
            let slice = Slice { columns: &columns, rows: first as u64..rows.len() as u64 };
            sorting::sort(device, &slice, key).unwrap();
            let mut expected = rows.clone();
            expected[first..].sort_by(|a, b| a[..key].cmp(&b[..key]));
            assert!(
                download(device, &columns, rows.len() as u64) == expected,
                "{} of {domains:?} by {key}",
                rows.len()
            );
        }
    });
}

fn distinct_gives_the_set_of_rows(device: &dyn Device) {
    for_each_input(|domains, rows| {
        let log = sorting::distinct(device, upload(device, domains, &rows), rows.len() as u64).unwrap();
        let expected = Vec::from_iter(BTreeSet::from_iter(rows));
        assert!(rows_of(device, &log) == expected, "{} of {domains:?}", expected.len());
    });
}

fn merge_is_a_stable_sort_of_two_runs(device: &dyn Device) {
    for_each_input(|domains, mut rows| {
        let key = domains.len().min(1);
        let by_key = |a: &Row, b: &Row| a[..key].cmp(&b[..key]);
        let middle = rows.len() / 3;
        rows[..middle].sort_by(by_key);
        rows[middle..].sort_by(by_key);
        let (columns, count) = (upload(device, domains, &rows), rows.len() as u64);
        sorting::merge(device, &Slice { columns: &columns, rows: 0..count }, middle as u64, key).unwrap();
        rows.sort_by(by_key);
        assert!(download(device, &columns, count) == rows, "{count} of {domains:?}");
    });
}

fn merge_match_finds_each_rows_range_across_different_domains(device: &dyn Device) {
    for_each_input(|domains, left| {
        let wider = Vec::from_iter(
            domains.iter().map(|domain| Domain::range(domain.min.saturating_sub(300), domain.max)),
        );
        let mut right = skewed_rows(1, &wider, 5000);
        right.extend(left.iter().step_by(3).cloned());
        let log = |domains, rows: &[Row]| {
            sorting::distinct(device, upload(device, domains, rows), rows.len() as u64).unwrap()
        };
        let (left, right) = (log(domains, &left), log(&wider, &right));
        let (left_rows, right_rows) = (rows_of(device, &left), rows_of(device, &right));
        for key in 1..=domains.len() {
            let bounds = |row: &Row| {
                let first = right_rows.partition_point(|other| other[..key] < row[..key]);
                vec![first as i64, right_rows.partition_point(|other| other[..key] <= row[..key]) as i64]
            };
            let matches = sorting::merge_match(device, &left, &right, key).unwrap();
            assert!(
                rows_of(device, &matches) == Vec::from_iter(left_rows.iter().map(bounds)),
                "{domains:?} on {key}"
            );
        }
    });
}

fn a_set_changes_kind_as_its_relation_grows(device: &dyn Device) {
    let kinds = |domains: &[Domain], allow_bits| {
        let log =
            sorting::distinct(device, upload(device, domains, &skewed_rows(1, domains, 100)), 100).unwrap();
        let mut set = Set::of(device, &log, allow_bits).unwrap();
        let small = set.kind();
        assert!(set.reserve(device, &log, 1 << 20).unwrap() >= 1 << 20);
        [small, set.kind()]
    };
    let pair = [Domain::range(0, 20_000); 2];
    assert_eq!(kinds(&pair, true), [SetKind::Keys, SetKind::Bits]);
    assert_eq!(kinds(&pair, false), [SetKind::Keys, SetKind::Keys]);
    assert_eq!(kinds(&[Domain::FULL], true), [SetKind::Keys, SetKind::Keys]);
    assert_eq!(kinds(&[Domain::FULL; 2], true), [SetKind::Rows, SetKind::Rows]);
}

fn memory_is_counted_bounded_and_given_back(device: &dyn Device) {
    let ledger = device.ledger();
    let buffer = device.allocate(1 << 20, Fill::Zero).unwrap();
    assert_eq!(ledger.used(), 1 << 20);
    for bytes in [ledger.available() + 1, u64::MAX] {
        assert!(matches!(device.allocate(bytes, Fill::Any), Err(Error::OutOfMemory { used: 0x10_0000, .. })));
    }
    drop(buffer);
    assert_eq!((ledger.used(), ledger.take_peak(), ledger.take_peak()), (0, 1 << 20, 0));
}

macro_rules! on_each_device {
    ($($test:ident)*) => {
        mod cpu {
            $(#[test]
            fn $test() {
                super::$test(&super::Cpu::open(super::Settings::default()).unwrap());
            })*
        }
        mod gpu {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $test() {
                super::$test(&super::Cuda::open(super::Settings::default()).unwrap());
            })*
        }
    };
}

on_each_device! {
    scan_sums_what_comes_before
    sort_orders_a_slice_by_its_key_and_keeps_ties_in_order
    distinct_gives_the_set_of_rows
    merge_is_a_stable_sort_of_two_runs
    merge_match_finds_each_rows_range_across_different_domains
    a_set_changes_kind_as_its_relation_grows
    memory_is_counted_bounded_and_given_back
}
