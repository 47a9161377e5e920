//! Random programs agree with the oracle.

use std::ops::Range;

use corsac::Device;
use itertools::Itertools;
use rand::prelude::*;

use crate::case::Case;
use crate::check::check;
use crate::generate::{self, FIRST_GRAPH, Theme};
use crate::parallel;

pub const CPU_SEEDS: [Range<u64>; 2] = [0..200, FIRST_GRAPH..FIRST_GRAPH + 60];

/// Fewer, because NVRTC compiles each of their kernels. The census checks what they still cover.
pub const GPU_SEEDS: [Range<u64>; 2] = [45..71, FIRST_GRAPH..FIRST_GRAPH + 6];

/// The seeds that `CORSAC_SEEDS` names, as `17` or `100..200`, or else the default ones.
pub fn seeds(default: [Range<u64>; 2]) -> impl Iterator<Item = u64> {
    let Ok(text) = std::env::var("CORSAC_SEEDS") else { return Vec::from(default).into_iter().flatten() };
    let number = |text: &str| text.parse::<u64>().expect("CORSAC_SEEDS is like 17 or 100..200");
    let seeds = match text.split_once("..") {
        Some((start, end)) => number(start)..number(end),
        None => number(&text)..number(&text) + 1,
    };
    assert!(!seeds.is_empty(), "CORSAC_SEEDS={text} names no seed");
    vec![seeds].into_iter().flatten()
}

pub fn case(seed: u64) -> Case {
    let program = generate::program(seed);
    let mut case = Case::from_oracle(&program);
    let mut rng = StdRng::seed_from_u64(!seed);
    if rng.random_bool(0.7) {
        case.text = generate::respelled(&program, &mut rng).to_string();
    }
    let last = &program.predicates.last().expect("a program has predicates").name;
    // A function's keys are checked only if it is evaluated, so a program with a fault is asked for all.
    if case.fault.is_some() {
        return case;
    }
    if rng.random_bool(0.2) {
        // This leaves rules, and single heads of rules, for the engine to drop.
        case.expected.retain(|predicate, _| predicate == last || rng.random_bool(0.3));
    } else if rng.random_bool(if Theme::of(seed) == Theme::Warehouse { 0.85 } else { 0.25 }) {
        // This leaves helpers to inline, rankings to cut short and columns not to load.
        case.expected.retain(|name, _| name == last || !program.reads(name) && !name.starts_with("col"));
    }
    case
}

fn agree_with_the_oracle(device: Device, seeds: impl Iterator<Item = u64> + Send) {
    for_each_seed(seeds, |seed| check(&case(seed), device));
}

/// What `test` gives for each seed. If it fails for any, this prints the first reports and panics.
pub fn for_each_seed<T: Send>(
    seeds: impl Iterator<Item = u64> + Send,
    test: impl Fn(u64) -> Result<T, String> + Sync,
) -> Vec<T> {
    let outcomes = parallel::map(seeds, |seed| test(seed).map_err(|report| (seed, report)));
    let (results, failures): (_, Vec<_>) = outcomes.into_iter().partition_result();
    for (seed, report) in failures.iter().take(3) {
        println!("// CORSAC_SEEDS={seed}\n{report}\n");
    }
    assert!(failures.is_empty(), "these seeds fail: {}", failures.iter().map(|(seed, _)| seed).format(", "));
    results
}

/// Panics unless each kind of work was `done` as often as it is listed with. Chosen seeds may do as little as they like.
pub fn assert_done(done: impl IntoIterator<Item = &'static str>, least: &[(&str, usize)]) {
    let counts = done.into_iter().counts();
    println!("{:?}", counts.iter().sorted().format(" "));
    let lacking = least.iter().filter(|(work, least)| counts.get(work).unwrap_or(&0) < least).collect_vec();
    assert!(lacking.is_empty() || std::env::var("CORSAC_SEEDS").is_ok(), "too few of {lacking:?}");
}

#[test]
fn cpu() {
    agree_with_the_oracle(Device::Cpu, seeds(CPU_SEEDS));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu() {
    agree_with_the_oracle(Device::Gpu, seeds(GPU_SEEDS));
}
