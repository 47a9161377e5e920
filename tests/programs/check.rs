//! Runs a case in every configuration of a device, and says how the engine's answers differ.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};
use std::panic::{AssertUnwindSafe, catch_unwind};

use corsac::{Compile, Device, Options, Pass, Value};
use itertools::{Itertools, iproduct};

use crate::case::{Case, engine_row};

/// These change the plan and nothing below it, so one device is enough to test them.
const PLANNER_PASSES: [Pass; 6] = [
    Pass::ConstantFolding,
    Pass::SelectionPushDown,
    Pass::ProjectionPushDown,
    Pass::CommonSubexpressions,
    Pass::DeadRules,
    Pass::MergeJoins,
];

/// One way to run a program. None may change its answers.
pub struct Configuration {
    pub device: Device,
    pub disabled: Vec<Pass>,
    pub tiny_buffers: bool,
}

impl Configuration {
    pub fn all(device: Device) -> Vec<Self> {
        let mut variants = iproduct!([None, Some(Pass::BitSets)], [false, true]).collect_vec();
        if device == Device::Cpu {
            variants.extend(PLANNER_PASSES.map(|pass| (Some(pass), false)));
        }
        let configuration = |(fusion, (pass, tiny_buffers))| Self {
            device,
            disabled: [fusion, pass].into_iter().flatten().collect(),
            tiny_buffers,
        };
        iproduct!([None, Some(Pass::Fusion)], variants).map(configuration).collect()
    }

    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.device = self.device;
        options.disabled = self.disabled.clone();
        options.tiny_buffers = self.tiny_buffers;
        options.compile = Compile::Wait;
        options
    }
}

impl Display for Configuration {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let buffers = if self.tiny_buffers { "tiny" } else { "normal" };
        write!(f, "{:?}, {buffers} buffers, disabled {:?}", self.device, self.disabled)
    }
}

/// Runs a case in every configuration. An error is a report that is enough to reproduce the fault.
pub fn check(case: &Case, device: Device) -> Result<(), String> {
    let configurations = Configuration::all(device);
    let faults =
        configurations.iter().filter_map(|it| Some((it, run(case, it.options()).err()?))).collect_vec();
    let Some((first, fault)) = faults.first() else { return Ok(()) };
    let others = faults[1..].iter().map(|(other, _)| format!("\nIt also fails with {other}.")).join("");
    Err(format!("{case}\n\nWith {first}:\n{fault}\n{others}"))
}

/// Runs a case once. A panic becomes an error too, so that its report names the program.
pub fn run(case: &Case, options: Options) -> Result<(), String> {
    match catch_unwind(AssertUnwindSafe(|| differences(case, options))) {
        Ok(Ok(differences)) if differences.is_empty() => Ok(()),
        Ok(Ok(differences)) => Err(differences.join("\n")),
        Ok(Err(error)) => Err(format!("{:?} error: {error}", error.kind())),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str);
            Err(format!("panic: {}", message.or(panic.downcast_ref().copied()).unwrap_or("no message")))
        }
    }
}

fn differences(case: &Case, options: Options) -> Result<Vec<String>, corsac::Error> {
    let mut database = case.load(options)?;
    database.evaluate(&case.wanted())?;
    let mut differences = Vec::new();
    for (predicate, expected) in &case.expected {
        let expected = expected.iter().map(engine_row).collect_vec();
        let (count, rows) = (database.count(predicate)?, database.rows(predicate)?);
        if rows != expected {
            differences.push(format!("{predicate}: {}", describe(&rows, &expected)));
        } else if count != rows.len() as u64 {
            differences.push(format!("{predicate}: its {} rows are counted as {count}", rows.len()));
        }
    }
    Ok(differences)
}

fn describe(found: &[Vec<Value>], expected: &[Vec<Value>]) -> String {
    let sizes = format!("{} rows, expected {}", found.len(), expected.len());
    let (found, expected) = (BTreeSet::from_iter(found), BTreeSet::from_iter(expected));
    if found == expected {
        return format!("{sizes}; the right ones, but repeated or out of order");
    }
    let [missing, unexpected] = [&expected - &found, &found - &expected]
        .map(|rows| format!("{}: {:?}", rows.len(), rows.iter().take(5).format(" ")));
    format!("{sizes}\n  missing {missing}\n  unexpected {unexpected}")
}

#[test]
fn a_wrong_answer_is_reported_with_its_program_and_rows() {
    let case = Case::new("p(1). p(2).").derives("p", [[1], [3]]);
    let report = check(&case, Device::Cpu).expect_err("the case expects a row that is not there");
    for part in ["p(1). p(2).", "With Cpu, normal buffers", "missing 1: [Int(3)]", "unexpected 1: [Int(2)]"] {
        assert!(report.contains(part), "no {part:?} in:\n{report}");
    }
}
