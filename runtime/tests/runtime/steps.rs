//! Finding rows by key, counting, and the checks that stop a program.

use std::collections::HashMap;

use corsac_kernel_ir::{
    self as ir, BinaryOp, Domain, Kernel, Origin, RelationId, Step, VariableKind, Version,
};
use corsac_primitives::Settings;
use corsac_runtime::{Cause, Error};

use crate::Open;
use crate::bench::{Bench, Row, at_each_size, constant};

/// Looks for each of `keys`, and for its neighbours, in a table of those keys, which is searched if it is in order.
fn check_find(mut bench: Bench, domains: &[Domain], keys: Vec<Row>) {
    let (arity, numbers) = (domains.len(), HashMap::<Row, i64>::from_iter(keys.iter().cloned().zip(5..)));
    let with_number = |key: &Row| Some([key.as_slice(), &[*numbers.get(key)?]].concat());
    let log = bench
        .input(&[domains, &[Domain::ROWS]].concat(), &Vec::from_iter(keys.iter().filter_map(with_number)));
    let shape = ir::Index {
        log,
        key: (0..arity).collect(),
        payload: vec![arity],
        growing: false,
        unique: true,
        searched: keys.is_sorted(),
    };
    let index = bench.program.declare("index".into(), VariableKind::Index(shape));
    bench.kernels.push(Kernel::Build(index));

    let near =
        |key: &Row| [-1, 0, 1].map(|by| Vec::from_iter(key.iter().map(|value| value.wrapping_add(by))));
    let probes = Vec::from_iter(keys.iter().chain([&vec![i64::MAX; arity]]).flat_map(near));
    let input = bench.input(&vec![Domain::FULL; arity], &probes);
    let (mut pipeline, mut tuple) = bench.scan(input);
    let row = pipeline.compute(Domain::range(-1, keys.len() as i64), |to| Step::Find {
        to,
        index,
        key: tuple.clone(),
    });
    let none = constant(&mut pipeline, -1);
    let condition = pipeline.compute(Domain::BOOLEAN, |to| Step::Binary {
        to,
        op: BinaryOp::Less,
        left: none,
        right: row,
    });
    pipeline.steps.push(Step::Filter { condition });
    tuple.push(pipeline.compute(Domain::ROWS, |to| Step::Fetch { to, from: index, column: arity, row }));
    let output = bench.emit(pipeline, &tuple);
    bench.run().unwrap();
    let mut expected = Vec::from_iter(probes.iter().filter_map(with_number));
    expected.sort();
    assert!(bench.rows(output) == expected, "{} keys over {domains:?}", keys.len());
}

fn find_needs_no_directory_when_every_key_is_there_in_order(open: Open) {
    at_each_size(open, 10_000, |bench, rows| {
        let domains = [Domain::range(1, rows), Domain::range(-1, 1)];
        check_find(bench, &domains, (0..3 * rows).map(|at| vec![1 + at / 3, at % 3 - 1]).collect());
    });
    at_each_size(open, 0, |bench, _| check_find(bench, &[], vec![vec![]]));
}

fn find_goes_straight_to_keys_that_lie_close(open: Open) {
    at_each_size(open, 40_000, |bench, rows| {
        check_find(
            bench,
            &[Domain::range(-5, 3 * rows)],
            (0..rows).map(|at| vec![at * 7919 % (3 * rows) - 5]).collect(),
        );
    });
}

fn find_hashes_keys_that_lie_apart(open: Open) {
    at_each_size(open, 40_000, |bench, rows| {
        let key = |at: i64| vec![(at / 2).wrapping_mul(0x1234_5678_9ABC_DEF1) + at % 2, i64::MIN + at % 2];
        check_find(bench, &[Domain::FULL; 2], (0..rows).map(key).collect());
    });
}

fn find_tells_apart_keys_with_one_hash(open: Open) {
    // A pair hashes as `mix(mix(a) + b)`, so each of these hashes as `mix(0)`.
    let mix = |word: u64| {
        let word = word.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let word = (word ^ word >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93);
        word ^ word >> 32
    };
    at_each_size(open, 0, |bench, _| {
        check_find(
            bench,
            &[Domain::FULL; 2],
            (0..5).rev().map(|a| vec![a as i64, mix(a).wrapping_neg() as i64]).collect(),
        );
    });
}

fn find_searches_keys_that_are_in_order(open: Open) {
    at_each_size(open, 40_000, |bench, rows| {
        check_find(
            bench,
            &[Domain::FULL; 2],
            (0..rows).map(|at| vec![at / 7 - 9, at % 7 + at % 7 / 3]).collect(),
        );
    });
    at_each_size(open, 0, |bench, _| check_find(bench, &[Domain::range(0, 9)], vec![vec![4]]));
}

fn a_probe_finds_the_same_rows_with_a_directory_and_without(open: Open) {
    for (searched, key) in [(false, Domain::range(0, 50_000)), (false, Domain::FULL), (true, Domain::FULL)] {
        at_each_size(open, 50_000, |mut bench, count| {
            let rows =
                Vec::from_iter((0..count).map(|at| vec![at / (1 + 9 * i64::from(at < 99)) / 3 * 3, at]));
            let log = bench.input(&[key, Domain::ROWS], &rows);
            let shape =
                ir::Index { log, key: vec![0], payload: vec![1], growing: false, unique: false, searched };
            let index = bench.program.declare("index".into(), VariableKind::Index(shape));
            bench.kernels.push(Kernel::Build(index));
            let input =
                bench.input(&[Domain::FULL], &Vec::from_iter((-2..count + 2).rev().map(|at| vec![at])));
            let (mut pipeline, key) = bench.scan(input);
            pipeline.steps.push(Step::Probe { index, version: Version::Full, key: key.clone() });
            let value = pipeline.compute(Domain::ROWS, |to| Step::Load { to, from: index, column: 1 });
            let output = bench.emit(pipeline, &[key[0], value]);
            bench.run().unwrap();
            assert!(bench.rows(output) == rows);
        });
    }
}

fn find_finds_nothing_in_an_empty_log(open: Open) {
    at_each_size(open, 0, |bench, _| check_find(bench, &[], vec![]));
    at_each_size(open, 0, |bench, _| check_find(bench, &[Domain::range(0, 0)], vec![]));
}

fn a_range_with_no_log_counts(open: Open) {
    at_each_size(open, 100_000, |mut bench, end| {
        let rows = [[0, end], [3, 3], [9, 2], [7, 9], [5, 2000]].map(Vec::from);
        let input = bench.input(&[Domain::ROWS; 2], &rows);
        let (mut pipeline, loaded) = bench.scan(input);
        let three = constant(&mut pipeline, 3);
        pipeline.steps.push(Step::Range { log: None, first: loaded[0], end: loaded[1] });
        let left = pipeline.compute(Domain::ROWS, |to| Step::Position { to });
        let condition = pipeline.compute(Domain::range(0, 3), |to| Step::Binary {
            to,
            op: BinaryOp::And,
            left,
            right: three,
        });
        pipeline.steps.push(Step::Filter { condition });
        let output = bench.emit(pipeline, &[loaded[0], left, three]);
        bench.run().unwrap();
        let counted = |row: &Row| {
            Vec::from_iter((row[0]..row[1]).filter(|at| at % 4 > 0).map(|at| vec![row[0], at, 3]))
        };
        let mut expected = Vec::from_iter(rows.iter().flat_map(counted));
        expected.sort();
        assert!(bench.rows(output) == expected);
    });
}

fn one_row_that_fails_a_requirement_stops_the_program(open: Open) {
    for first in [0, 1] {
        at_each_size(open, 50_000, |mut bench, rows| {
            let input = bench.input(&[Domain::ROWS], &Vec::from_iter((first..rows).rev().map(|at| vec![at])));
            let (mut pipeline, loaded) = bench.scan(input);
            pipeline.steps.push(Step::Require { condition: loaded[0] });
            bench.emit(pipeline, &loaded);
            match bench.run() {
                Ok(_) => assert_eq!(first, 1),
                Err(Error { cause: Cause::Overflow, origin: Some(Origin(0)) }) => assert_eq!(first, 0),
                Err(other) => panic!("{other:?}"),
            }
        });
    }
}

fn a_repeated_key_names_its_relation_and_its_rows(open: Open) {
    let mut bench = Bench::new(open(Settings::default()));
    let input = bench.input(&[Domain::range(0, 9); 2], &[[4, 1], [2, 2], [7, 3], [2, 4]].map(Vec::from));
    let (pipeline, loaded) = bench.scan(input);
    let log = bench.emit(pipeline, &loaded);
    bench.kernels.push(Kernel::CheckKeys { log, keys: 1, last: true });
    let Cause::RepeatedKey { relation, domains, mut rows } = bench.run().unwrap_err().cause else { panic!() };
    rows.sort();
    assert_eq!((relation, domains.len(), rows), (RelationId(log.0), 2, vec![vec![2, 2], vec![2, 4]]));
    assert!(!bench.store.logs.contains_key(&relation));
}

fn a_copy_gets_its_room_at_once_and_a_selection_from_its_rate(open: Open) {
    const ROWS: i64 = 1_000_000;
    for (selects, most_chunks) in [(false, 1), (true, 3)] {
        let mut bench = Bench::new(open(Settings { threads: Some(2), ..Settings::default() }));
        let rows = Vec::from_iter((0..ROWS).map(|at| vec![at, at % 2]));
        let input = bench.input(&[Domain::ROWS, Domain::BOOLEAN], &rows);
        let (mut pipeline, loaded) = bench.scan(input);
        pipeline.steps.extend(selects.then_some(Step::Filter { condition: loaded[1] }));
        let output = bench.emit(pipeline, &loaded);
        bench.run().unwrap();
        let log = &bench.store.logs[&RelationId(output.0)];
        assert_eq!(log.count(), ROWS as u64 >> u32::from(selects));
        assert!(log.chunks().len() <= most_chunks, "{} chunks", log.chunks().len());
    }
}

on_each_device! {
    a_copy_gets_its_room_at_once_and_a_selection_from_its_rate
    find_needs_no_directory_when_every_key_is_there_in_order
    find_goes_straight_to_keys_that_lie_close
    find_hashes_keys_that_lie_apart
    find_tells_apart_keys_with_one_hash
    find_searches_keys_that_are_in_order
    a_probe_finds_the_same_rows_with_a_directory_and_without
    find_finds_nothing_in_an_empty_log
    a_range_with_no_log_counts
    one_row_that_fails_a_requirement_stops_the_program
    a_repeated_key_names_its_relation_and_its_rows
}
