//! What a program and an evaluation say of themselves.

use std::error::Error as _;
use std::io;

use corsac::{Device, ErrorKind, Format, Program, Stage};

use crate::{CLOSURE, check_error, evaluate, open, rows};

#[test]
fn results_are_never_stale() {
    let mut database = open(&format!("{CLOSURE} source(x) <- edge(x, _), !edge(_, x)."));
    check_error(database.count("path"), ErrorKind::Usage, "evaluate it");
    database.insert("edge", rows([[2, 3]])).unwrap();
    assert_eq!(evaluate(&mut database, "source"), rows([[2]]));
    check_error(database.count("edge"), ErrorKind::Usage, "evaluate it");
    check_error(database.rows("path"), ErrorKind::Usage, "evaluate it");

    database.insert("edge", rows([[1, 2]])).unwrap();
    check_error(database.rows("source"), ErrorKind::Usage, "evaluate it");
    assert_eq!(evaluate(&mut database, "source"), rows([[1]]));
}

#[test]
fn a_report_gives_sizes_and_times() {
    let mut database = open(CLOSURE);
    database.insert("edge", rows((0..100).map(|n| [n, n + 1]))).unwrap();
    let report = database.evaluate(&["path", "path"]).unwrap();
    assert!(report.rows.contains(&("path".into(), 5050)), "{report:?}");
    assert_eq!(report.input_bytes, 200, "two columns of a byte each");
    assert!(report.plan <= report.evaluate && report.peak_bytes > 0, "{report:?}");
    assert_eq!(database.device(), Device::Cpu);
}

#[test]
fn reading_stops_at_the_callers_error() {
    let mut database = open("n(1). n(2). n(3).");
    database.evaluate(&["n"]).unwrap();
    let mut seen = Vec::new();
    let outcome = database.for_each_row::<Box<dyn std::error::Error>>("n", |row| {
        seen.push(row.to_vec());
        if seen.len() == 2 { Err("enough".into()) } else { Ok(()) }
    });
    assert_eq!(outcome.unwrap_err().to_string(), "enough");
    assert_eq!(seen, rows([[1], [2]]));

    let error = database.write("n", Format::Tsv, &mut [0u8; 3][..]).unwrap_err();
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    assert_eq!((error.kind(), cause.map(io::Error::kind)), (ErrorKind::Io, Some(io::ErrorKind::WriteZero)));
}

#[test]
fn an_input_is_warned_of_until_it_is_given() {
    let mut database = open(CLOSURE);
    let warnings = Vec::from_iter(database.warnings().iter().map(ToString::to_string));
    assert!(
        matches!(&warnings[..], [one] if one.starts_with("test.logic:2:5: `edge` has no")),
        "{warnings:?}"
    );
    database.insert("edge", rows::<i64, 2>([])).unwrap();
    assert_eq!(database.warnings(), []);
}

#[test]
fn a_program_lists_its_predicates() {
    let program = Program::from_text("test.logic", &format!("{CLOSURE} loop(x) <- path(x, x).")).unwrap();
    let roles = Vec::from_iter(program.predicates().map(|p| (p.name(), p.is_derived(), p.is_output())));
    assert_eq!(roles, [("edge", false, false), ("path", true, false), ("loop", true, true)]);
    assert!(program.predicate("edge").unwrap().column_names().eq([Some("x"), Some("y")]));
    check_error(program.predicate("Paht"), ErrorKind::Usage, "did you mean `path`?");
}

#[test]
fn a_recursion_through_min_keeps_the_roles_of_the_text() {
    let text = "edge(x, y) -> int(x), int(y).
        walk(1, 0). walk(y, d + 1) <- walk(x, d), edge(x, y). walk(y, d) <- far[x] = d, edge(y, x).
        offer(x, d) <- walk(x, d). far[x] min= d <- offer(x, d).
        hops(1, 0). hops(y, m) <- agg<<m = min(d + 1)>> hops(x, d), edge(x, y).";
    let program = Program::from_text("test.logic", text).unwrap();
    let roles = Vec::from_iter(program.predicates().map(|p| (p.name(), p.is_derived(), p.is_output())));
    let members = ["walk", "far", "offer"].map(|name| (name, true, false));
    assert_eq!(roles, [&[("edge", false, false)], &members[..], &[("hops", true, true)]].concat());
}

#[test]
fn explaining_leaves_results_in_place() {
    let mut database = open(&format!("{CLOSURE} edge(1, 2). edge(2, 3)."));
    database.evaluate(&["path"]).unwrap();
    assert!(database.explain(&["path"], Stage::Plan).unwrap().contains("edge"));
    database.explain(&["edge"], Stage::Plan).unwrap();
    assert_eq!(database.count("path").unwrap(), 3);
}
