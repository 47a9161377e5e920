//! Plans small programs for the tests of this crate.

use corsac_frontend::{PredicateId, Program, Source};
use corsac_kernel_ir::{Domain, Version};
use expect_test::Expect;

use crate::{Catalog, Pass, Plan, Statistics, Survey, input_of, lower, passes, plan, result_of};

/// The inputs that a test may read, with their sizes. Their values run from 0 to 999.
const INPUTS: [(&str, usize, u64); 7] = [
    ("a", 2, 5000),
    ("b", 2, 2000),
    ("c", 2, 1000),
    ("edge", 2, 3000),
    ("node", 1, 900),
    ("few", 1, 3),
    ("none", 2, 0),
];

pub fn compile(text: &str) -> Program {
    corsac_frontend::compile(&[Source { name: "test.logic".into(), text: text.into() }])
        .unwrap_or_else(|errors| panic!("{errors}"))
}

pub fn with_inputs(rules: &str) -> (Program, Catalog) {
    let declare = |(name, arity, _)| match arity {
        1 => format!("{name}(x) -> int(x).\n"),
        _ => format!("{name}(x, y) -> int(x), int(y).\n"),
    };
    let program = compile(&(INPUTS.map(declare).concat() + rules));
    let mut catalog = Catalog::default();
    crate::strings(&program).into_iter().zip(0..).for_each(|(text, code)| catalog.add_string(text, code));
    for (at, predicate) in program.predicates.iter().enumerate() {
        let rows = INPUTS.get(at).map_or(predicate.facts.len() as u64, |input| input.2);
        let statistics = Statistics::unmeasured(rows, &vec![Domain::range(0, 999); predicate.columns.len()]);
        catalog.record(input_of(PredicateId(at)), Statistics { sorted: true, ..statistics });
    }
    (program, catalog)
}

/// The plan of the only stratum, after just these passes.
pub fn plan_with(rules: &str, enabled: &[Pass]) -> Plan {
    let (program, catalog) = with_inputs(rules);
    let disabled = Vec::from_iter(
        passes::ORDER
            .into_iter()
            .map(|(pass, _)| pass)
            .chain([Pass::AggregatePushDown])
            .filter(|pass| !enabled.contains(pass)),
    );
    assert_eq!(program.strata.len(), 1);
    plan(&program, &program.strata[0], &catalog, None, &disabled)
}

/// The plan of the only stratum in mid-loop, when some predicates have these rows. A member's are all its delta.
pub fn plan_midway((program, mut catalog): (Program, Catalog), relations: &[(&str, &[[i64; 2]])]) -> Plan {
    let (mut survey, domains) = (Survey::default(), [Domain::range(0, 999); 2]);
    for &(name, rows) in relations {
        let (predicate, count) = (program.predicate(name).unwrap(), rows.len() as u64);
        let subjects = if program.strata[0].predicates.contains(&predicate) {
            survey.add_member(result_of(predicate), &domains, count);
            vec![(result_of(predicate), Version::Full), (result_of(predicate), Version::Delta)]
        } else {
            catalog.record(input_of(predicate), Statistics::unmeasured(count, &domains));
            vec![(input_of(predicate), Version::Full)]
        };
        for subject in subjects {
            let columns = (0..2).map(|column| rows.iter().map(|row| row[column]).collect()).collect();
            survey.add_sample(&catalog, subject, count, &domains, columns);
        }
    }
    plan(&program, &program.strata[0], &catalog, Some(&survey), &[])
}

#[track_caller]
pub fn check_plan(rules: &str, enabled: &[Pass], expected: Expect) {
    expected.assert_eq(&plan_with(rules, enabled).to_string());
}

/// Checks the fused kernels of the only stratum, after every pass.
#[track_caller]
pub fn check_kernels((program, catalog): (Program, Catalog), expected: Expect) {
    let lowered = lower(&plan(&program, &program.strata[0], &catalog, None, &[]), &catalog);
    expected.assert_eq(&corsac_kernel_ir::finish(lowered, &[]).to_string());
}
