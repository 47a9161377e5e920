//! Each primitive against a few lines of plain Rust, on each device, around the edges of its tiles.
//! Pipelines, and the structures that they read and write, are tested through programs in `corsac-runtime` and in
//! the root package.

use std::collections::BTreeSet;
use std::sync::Arc;

use corsac_kernel_ir::Domain;
use corsac_primitives::cpu::Cpu;
use corsac_primitives::cuda::Cuda;
use corsac_primitives::{
    Column, Device, Error, Fill, Heap, Log, Placement, Set, SetKind, Settings, Slice, sorting,
};
use corsac_values::Interner;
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

/// The same rows in three chunks.
fn chunked(device: &dyn Device, domains: &[Domain], rows: &[Row]) -> Log {
    let mut log = Log::new(domains.to_vec());
    for part in rows.chunks(rows.len() / 3 + 1) {
        log.append(upload(device, domains, part), part.len() as u64);
    }
    log
}

fn neighbours_show_a_descent_and_the_first_repeat(device: &dyn Device) {
    for_each_input(|domains, shuffled| {
        let mut sorted = shuffled.clone();
        sorted.sort();
        let distinct = Vec::from_iter(BTreeSet::from_iter(shuffled.clone()));
        let mut late_descent = distinct.clone();
        late_descent.extend(distinct.first().cloned());
        for rows in [shuffled, sorted, distinct, late_descent] {
            let (columns, first) = (upload(device, domains, &rows), rows.len() / 50);
            let found = device
                .compare_neighbours(&Slice { columns: &columns, rows: first as u64..rows.len() as u64 });
            let repeat = rows[first..].windows(2).position(|pair| pair[0] == pair[1]).map(|at| at as u64 + 1);
            let found = found.map(|found| (found.descends, found.first_repeat)).unwrap();
            assert_eq!(found, (!rows[first..].is_sorted(), repeat), "{} of {domains:?}", rows.len());
        }
    });
}

fn sorted_gives_the_first_rows_up_to_a_limit(device: &dyn Device) {
    for_each_input(|domains, rows| {
        let mut expected = rows.clone();
        expected.sort();
        let log = chunked(device, domains, &rows);
        for limit in [None, Some(0), Some(1), Some(100), Some(4000)] {
            let sorted = sorting::sorted(device, &mut Heap::default(), &log, &[], limit).unwrap();
            let kept = rows.len().min(limit.unwrap_or(u64::MAX) as usize);
            assert_eq!(sorted.chunks().len(), 1);
            assert!(
                rows_of(device, &sorted) == expected[..kept],
                "{limit:?} of {} of {domains:?}",
                rows.len()
            );
        }
        assert!(rows_of(device, &log) == rows);
    });
}

fn sorted_compares_codes_by_their_bytes(device: &dyn Device) {
    let mut interner = Interner::default();
    (0..3000).for_each(|at| _ = interner.intern((at * 7919 % 3001).to_string().as_bytes()));
    let mut heap = Heap::new(device, Arc::new(interner), true).unwrap();
    let made = heap.intern(device, ["", "15é", "999999"].iter()).unwrap();
    let domains = [Domain::range(0, made[2]), Domain::range(-2, 2), Domain::range(0, made[2])];
    for (length, limit) in
        [(500, None), (500, Some(7)), (20_000, None), (20_000, Some(7)), (20_000, Some(2000))]
    {
        let mut rows = skewed_rows(length, &domains, length);
        let sorted =
            sorting::sorted(device, &mut heap, &chunked(device, &domains, &rows), &[0, 2], limit).unwrap();
        rows.sort_by_key(|row| (heap.get(row[0]), row[1], heap.get(row[2])));
        rows.truncate(limit.map_or(length, |limit| limit as usize));
        assert!(rows_of(device, &sorted) == rows, "{limit:?} of {length}");
    }
}

fn a_repeated_key_is_found_and_shown_with_its_rows(device: &dyn Device) {
    let domains = [Domain::FULL, Domain::range(0, 2), Domain::range(-9, 9)];
    for (length, stride) in [(2, 1), (33, 1), (33, 7), (40_000, 1), (40_000, 7919)] {
        let key = |at: i64| at * stride % length;
        let mut rows = Vec::from_iter((0..length).map(|at| vec![(key(at) / 3) << 40, key(at) % 3, 0]));
        let repeated = |rows: &[Row], keys| {
            sorting::repeated_key(device, &chunked(device, &domains, rows), keys, false).unwrap()
        };
        assert_eq!(repeated(&rows, 2), None);
        assert_eq!(repeated(&rows[..1], 0), None);
        assert_eq!(repeated(&rows, 0).unwrap(), rows[..rows.len().min(10)]);
        let original = rows[rows.len() / 2].clone();
        let twin = vec![original[0], original[1], -9];
        rows.insert(rows.len() / 2 + 1, twin.clone());
        assert_eq!(repeated(&rows, 2), Some(vec![original, twin]));
    }
}

fn narrowing_keeps_the_rows_and_fits_the_wide_columns(device: &dyn Device) {
    let actual =
        [Domain::range(-70_000, -69_900), Domain::range(3, 9), Domain::range(0, 1 << 40), Domain::FULL];
    let declared = [Domain::FULL, Domain::range(0, 999), Domain::ROWS, Domain::FULL];
    for length in [200, 100_003] {
        let rows = skewed_rows(length, &actual, length);
        let whole = Log::from_columns(upload(device, &declared, &rows), length as u64);
        for mut log in [whole, chunked(device, &declared, &rows)] {
            log.narrow(device).unwrap();
            assert_eq!(
                (log.domains(), log.chunks().len()),
                (&[actual[0], declared[1], actual[2], actual[3]][..], 1)
            );
            assert!(rows_of(device, &log) == rows);
        }
    }
}

fn a_sample_is_the_same_in_any_order_of_the_rows(device: &dyn Device) {
    let domains = [Domain::range(-3, 200), Domain::range(0, 1 << 40)];
    let sample = |rows: &[Row], seed| {
        let mut log = Log::new(domains.to_vec());
        rows.chunks(30_000).for_each(|rows| log.append(upload(device, &domains, rows), rows.len() as u64));
        let columns = log.sample(device, 0..log.count(), 1000, seed).unwrap();
        BTreeSet::from_iter(columns[0].iter().zip(&columns[1]).map(|(&a, &b)| vec![a, b]))
    };
    for length in LENGTHS {
        let mut rows = Vec::from_iter((0..length as i64).map(|at| vec![at % 200 - 3, at / 200]));
        let (all, drawn) = (BTreeSet::from_iter(rows.clone()), sample(&rows, 1));
        assert!(drawn.is_subset(&all));
        if length <= 1000 {
            assert_eq!(drawn, all);
        } else {
            assert!((880..1120).contains(&drawn.len()), "{} of {length}", drawn.len());
            assert!(drawn.intersection(&sample(&rows, 2)).count() < 330);
        }
        rows.reverse();
        assert_eq!(sample(&rows, 1), drawn);
    }
}

fn memory_that_is_used_again_is_cleared(device: &dyn Device) {
    let rows = 1 << 19;
    drop(Column::upload(device, Domain::ROWS, &vec![7; rows]).unwrap());
    let words = Column::words(device, rows as u64 - 9, Fill::Zero).unwrap();
    assert!(words.download(device, 0..words.capacity()).unwrap().iter().all(|&word| word == 0));
}

/// A card changes its way of copying once it has copied enough.
fn many_copies_of_a_few_megabytes_come_back_whole(device: &dyn Device) {
    for at in 0..24 {
        let values = Vec::from_iter((0..100_000 + 25_001 * at).map(|row| row * 31 + at));
        let column = Column::upload(device, Domain::ROWS, &values).unwrap();
        assert!(column.download(device, 3..column.capacity()).unwrap() == values[3..], "copy {at}");
    }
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
    let near = device.place(Placement::Near);
    for bytes in [ledger.available() + 1, 1 << 60] {
        match device.allocate(bytes, Fill::Any).err() {
            Some(Error::Full { .. }) => assert!(device.host().is_some()),
            Some(Error::OutOfMemory { used: 0x10_0000, .. }) => assert!(device.host().is_none()),
            other => panic!("{other:?}"),
        }
    }
    drop(near);
    assert!(matches!(device.allocate(u64::MAX, Fill::Any), Err(Error::OutOfMemory { used: 0x10_0000, .. })));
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
    neighbours_show_a_descent_and_the_first_repeat
    sorted_gives_the_first_rows_up_to_a_limit
    sorted_compares_codes_by_their_bytes
    a_repeated_key_is_found_and_shown_with_its_rows
    narrowing_keeps_the_rows_and_fits_the_wide_columns
    a_sample_is_the_same_in_any_order_of_the_rows
    memory_that_is_used_again_is_cleared
    many_copies_of_a_few_megabytes_come_back_whole
    a_set_changes_kind_as_its_relation_grows
    memory_is_counted_bounded_and_given_back
}
