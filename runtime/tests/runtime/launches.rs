//! What the runtime promises beyond right answers: few launches, suspension, deadlines and memory limits.

use std::time::Instant;

use corsac_kernel_ir::{
    self as ir, Block, BlockId, Domain, Home, Kernel, Origin, Pipeline, Program, RelationId, Step,
    Terminator, VariableKind, Version,
};
use corsac_primitives::{self as primitives, Column, Device, Settings, sorting};
use corsac_runtime::{Cause, Error, Options, Report, Store};

use crate::{OPTIONS, Open};

const EDGE: RelationId = RelationId(0);
const REACHED: RelationId = RelationId(1);

/// `reached(0). reached(y) <- reached(x), edge(x, y).`, with so many copies of the rule.
fn reachability(node: Domain, rules: usize, disabled: &[ir::Pass]) -> Program {
    let mut program = Program::default();
    let log = |arity, home, sorted| {
        VariableKind::Log(ir::Log { columns: vec![node; arity], home, sorted, pinned: false })
    };
    let edge = program.declare("edge".into(), log(2, Home::Input(EDGE), true));
    let reached = program.declare("reached".into(), log(1, Home::Output(REACHED), false));
    let set = Some(program.declare("set".into(), VariableKind::Set(reached)));
    let index = ir::Index {
        log: edge,
        key: vec![0],
        payload: vec![1],
        growing: false,
        unique: false,
        searched: false,
    };
    let index = program.declare("index".into(), VariableKind::Index(index));

    let mut start = Pipeline::new(None, Origin(0));
    let zero = start.compute(node, |to| Step::Constant { to, value: 0 });
    start.steps.push(Step::Emit { log: reached, set, tuple: vec![zero] });
    let mut step = Pipeline::new(Some((reached, Version::Delta)), Origin(1));
    let x = step.compute(node, |to| Step::Load { to, from: reached, column: 0 });
    step.steps.push(Step::Probe { index, version: Version::Full, key: vec![x] });
    let y = step.compute(node, |to| Step::Load { to, from: index, column: 1 });
    step.steps.push(Step::Emit { log: reached, set, tuple: vec![y] });

    let again = Terminator::IfDelta { logs: vec![reached], then: BlockId(2), otherwise: BlockId(3) };
    let blocks = [
        (vec![Kernel::Build(index), Kernel::Pipeline(start)], Terminator::Jump(BlockId(1))),
        (vec![Kernel::Advance(reached)], again),
        (vec![Kernel::Pipeline(step); rules], Terminator::Jump(BlockId(1))),
        (vec![], Terminator::Return),
    ];
    program.blocks = blocks.map(|(kernels, terminator)| Block { kernels, terminator }).into();
    ir::finish(program, disabled)
}

/// Edges from `parent(y)` to each `y` from 1 to `last`, and the program that follows them.
fn tree(device: &dyn Device, last: i64, parent: fn(i64) -> i64) -> (Store, Program) {
    let node = Domain::range(0, last);
    let columns = [Vec::from_iter((1..=last).map(parent)), Vec::from_iter(1..=last)];
    let columns = columns.map(|values| Column::upload(device, node, &values).unwrap());
    let mut store = Store::default();
    store.logs.insert(EDGE, sorting::distinct(device, columns.into(), last as u64).unwrap());
    (store, reachability(node, 1, &[]))
}

fn reach_all(device: &dyn Device, last: i64, parent: fn(i64) -> i64) -> Report {
    let (mut store, program) = tree(device, last, parent);
    let report = corsac_runtime::Run::new(device, program, OPTIONS).finish(&mut store).unwrap();
    assert_eq!(store.logs[&REACHED].count(), last as u64 + 1);
    report
}

/// The report of a run along a chain of 100 edges.
fn follow_chain(device: &dyn Device, rules: usize, disabled: &[ir::Pass]) -> Report {
    let (mut store, _) = tree(device, 100, |y| y - 1);
    let program = reachability(Domain::range(0, 100), rules, disabled);
    let report = corsac_runtime::Run::new(device, program, OPTIONS).finish(&mut store).unwrap();
    assert_eq!(store.logs[&REACHED].count(), 101);
    report
}

fn a_small_round_is_one_launch(open: Open) {
    let report = follow_chain(&*open(Settings::default()), 1, &[ir::Pass::Waves]);
    assert_eq!((report.rounds, report.launches, report.suspensions), (101, 102, 0));
}

fn a_round_of_many_rules_is_one_read_back(open: Open) {
    let report = follow_chain(&*open(Settings::default()), 40, &[]);
    assert_eq!((report.rounds, report.launches, report.suspensions), (101, 102, 0));
}

fn small_rounds_stay_on_a_device_that_can_repeat_them(open: Open) {
    let device = open(Settings::default());
    let report = follow_chain(&*device, 3, &[]);
    assert_eq!(report.rounds, 101);
    assert!(report.launches <= if device.profile().small_round > 0 { 20 } else { 102 }, "{report:?}");
}

fn tiny_buffers_overflow_and_lose_nothing(open: Open) {
    let report = reach_all(&*open(Settings { tiny_buffers: true, ..Settings::default() }), 5000, |y| y / 100);
    assert_eq!(report.rounds, 3);
    assert!(report.suspensions > report.rounds, "{report:?}");
}

fn one_key_with_a_million_matches_is_handed_back_to_be_shared(open: Open) {
    let report = reach_all(&*open(Settings { threads: Some(4), ..Settings::default() }), 1_000_000, |_| 0);
    assert_eq!(report.rounds, 2);
    assert!((1..40).contains(&report.suspensions), "{report:?}");
}

fn a_passed_deadline_names_the_pipeline_and_stores_nothing(open: Open) {
    let device = open(Settings::default());
    let (mut store, program) = tree(&*device, 10, |y| y - 1);
    let options = Options { deadline: Some(Instant::now()), ..OPTIONS };
    let error = corsac_runtime::Run::new(&*device, program, options).finish(&mut store).unwrap_err();
    assert!(matches!(error, Error { cause: Cause::TimedOut, origin: Some(Origin(0)) }), "{error:?}");
    assert!(!store.logs.contains_key(&REACHED));
}

fn under_any_memory_limit_a_run_is_right_or_fails_cleanly(open: Open) {
    let mut outcomes = Vec::new();
    for spare in (0..24).map(|shift| 1 << shift) {
        let device = open(Settings::default());
        let (mut store, program) = tree(&*device, 20_000, |y| y / 3);
        device.ledger().whole().restrict(device.ledger().used() + spare);
        match corsac_runtime::Run::new(&*device, program, Options { bit_sets: false, ..OPTIONS })
            .finish(&mut store)
        {
            Ok(_) => assert_eq!(store.logs[&REACHED].count(), 20_001),
            Err(Error { cause: Cause::Device(primitives::Error::OutOfMemory { .. }), .. }) => {}
            Err(other) => panic!("{other}"),
        }
        outcomes.push(store.logs.contains_key(&REACHED));
    }
    assert_eq!((outcomes.first(), outcomes.last()), (Some(&false), Some(&true)));
}

on_each_device! {
    a_small_round_is_one_launch
    a_round_of_many_rules_is_one_read_back
    small_rounds_stay_on_a_device_that_can_repeat_them
    tiny_buffers_overflow_and_lose_nothing
    one_key_with_a_million_matches_is_handed_back_to_be_shared
    a_passed_deadline_names_the_pipeline_and_stores_nothing
    under_any_memory_limit_a_run_is_right_or_fails_cleanly
}
