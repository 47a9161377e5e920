//! Random queries with bound arguments agree with the oracle, whether or not demand is pushed into them.

use std::ops::Range;

use corsac::{Pass, Stage};
use itertools::Itertools;
use rand::prelude::*;

use crate::case::Case;
use crate::check::{Configuration, run};
use crate::generate::{self, queries};
use crate::random::seeds;
use crate::{oracle, parallel};

const SEEDS: Range<u64> = 0..120;
/// Seeds from here on put their queries above the general program that is this many less.
const FIRST_GENERAL: u64 = 1 << 32;

fn case(seed: u64) -> Case {
    let above = seed.checked_sub(FIRST_GENERAL).map(generate::program).and_then(|program| {
        let model = oracle::evaluate(&program).ok()?;
        Some(queries::above(program, &model, seed))
    });
    let program = above.unwrap_or_else(|| queries::program(seed));
    let mut case = Case::from_oracle(&program);
    case.text = generate::respelled(&program, &mut StdRng::seed_from_u64(!seed)).to_string();
    case.expected.retain(|name, _| name.starts_with(queries::QUERY));
    case
}

#[test]
fn random_queries_agree_with_the_oracle() {
    let others = [Pass::Inlining, Pass::ConstantFolding, Pass::DeadRules];
    let failures = parallel::map(seeds([SEEDS, FIRST_GENERAL + 9..FIRST_GENERAL + 33]), |seed| {
        let case = case(seed);
        [None, Some(Pass::Demand), Some(others[seed as usize % others.len()])]
            .map(Configuration::on_cpu)
            .iter()
            .find_map(|it| {
                let fault = run(&case, it.options()).err()?;
                Some(format!("// CORSAC_SEEDS={seed}\n{case}\n\nWith {it}:\n{fault}\n"))
            })
    });
    let failures = failures.into_iter().flatten().collect_vec();
    assert!(failures.is_empty(), "{} seeds fail:\n{}", failures.len(), failures.iter().take(3).format("\n"));
}

#[test]
fn random_queries_take_every_way_of_pushing_demand() {
    let plans = parallel::map(SEEDS, |seed| {
        let case = case(seed);
        let mut database = case.load(Configuration::on_cpu(None).options()).expect("the program is valid");
        let plan = database.explain(&case.wanted(), Stage::Plan).expect("it has a plan");
        (plan, case.expected.values().any(|rows| !rows.is_empty()))
    });
    let strata =
        |plan: &str| plan.lines().filter(|it| it.starts_with("stratum")).map(str::to_owned).collect_vec();
    let with_answers =
        plans.iter().filter(|(_, has_rows)| *has_rows).map(|(plan, _)| strata(plan)).collect_vec();
    let features: [(&str, &[&str], usize); 6] = [
        ("a demand", &["$asked"], 60),
        ("a second demand on one predicate", &["$asked2"], 15),
        ("a walk", &["$reached"], 5),
        ("seeds that are counted", &["$seeds"], 3),
        ("a demand in one loop with its copy", &["$asked", "$b"], 10),
        ("a demand in one loop with its reader", &["$asked", queries::QUERY], 2),
    ];
    let counts = features.map(|(feature, names, least)| {
        let has_all = |stratum: &String| names.iter().all(|name| stratum.contains(name));
        (feature, with_answers.iter().filter(|strata| strata.iter().any(has_all)).count(), least)
    });
    assert!(
        counts.iter().all(|(_, count, least)| count >= least),
        "too few programs with answers: {counts:?}"
    );
}

#[test]
fn a_running_total_keeps_its_few_rounds() {
    let case = Case::new("v[i] = x -> int(i), int(x). sum[i] = s <- series<<s = runtotal[i](x)>> v[i] = x.");
    let mut database =
        case.given("v", (0..2000).map(|i| [i, i % 7])).load(Configuration::on_cpu(None).options()).unwrap();
    let analysis = database.analyze(&["sum"], Stage::Plan).unwrap();
    let rounds =
        analysis.lines().filter_map(|line| line.trim().split_once(" rounds")).map(|it| it.0.parse::<u32>());
    assert!(rounds.map(|count| count.is_ok_and(|count| count < 20)).eq([true, true]), "{analysis}");
}
