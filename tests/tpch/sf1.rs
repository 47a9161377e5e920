//! Every query at scale factor 1, against the official answers in the `tpchgen` crate.

use std::iter;

use corsac::{Device, Options};
use itertools::Itertools;
use tpchgen::q_and_a::answers_sf1;

use crate::data;
use crate::query::{Query, close, interpreted_on_gpu, on};

/// The rows of `answer`. The crate has a header, pads each value with spaces, and has no positions.
fn official(query: &Query) -> Vec<Vec<String>> {
    let lines = answers_sf1::answer(query.number.try_into().unwrap()).unwrap().trim().lines().skip(1);
    let row = |(position, line): (usize, &str)| {
        iter::once(position.to_string()).chain(line.split('|').map(str::trim).map_into()).collect()
    };
    lines.enumerate().map(row).collect()
}

fn agree(query: &Query, column: usize, found: &str, expected: &str) -> bool {
    match (query.number, column) {
        // The crate's copy has lost the last two digits of each part key.
        (11, 1) => found.len().checked_sub(2).is_some_and(|kept| &found[..kept] == expected),
        // The exact quotient is 2438842.38 / 7 = 348406.054..., which TPC's rule for sums, $100, allows.
        (17, 1) => expected == "348406.02" && close(found, "348406.0542857", |_| 1e-6),
        // Decimals are rounded to two places. The margin covers the comparison's own error in floats.
        _ if expected.contains('.') && close(found, expected, |_| 0.005_1) => true,
        _ => found.trim() == expected,
    }
}

fn check(options: Options) {
    let data = data::generate(1.0);
    let fault = |query: Query| {
        query.fault(data.path(), &options, &official(&query), |column, found, expected| {
            agree(&query, column, found, expected)
        })
    };
    let faults = Query::all().filter_map(fault).join("\n");
    assert!(faults.is_empty(), "{faults}");
}

#[test]
#[ignore = "writes a gigabyte, and is slow without --release"]
fn cpu() {
    check(on(Device::Cpu));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_compiled() {
    check(on(Device::Gpu));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_interpreted() {
    check(interpreted_on_gpu());
}
