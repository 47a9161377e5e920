//! The promises of the public library, as an application meets them.

use std::error::Error as _;
use std::{fs, io};

use corsac::{Database, Device, Error, ErrorKind, Format, Options, Program, Stage, Value};

const CLOSURE: &str = "
    edge(x, y) -> int(x), int(y).
    path(x, y) -> int(x), int(y).
    path(x, y) <- edge(x, y).
    path(x, z) <- path(x, y), edge(y, z).";

fn open(text: &str) -> Database {
    let mut options = Options::default();
    options.device = Device::Cpu;
    Database::open(&Program::from_text("test.logic", text).unwrap(), options).unwrap()
}

fn rows<T: Into<Value>, const N: usize>(rows: impl IntoIterator<Item = [T; N]>) -> Vec<Vec<Value>> {
    rows.into_iter().map(|row| row.map(T::into).to_vec()).collect()
}

fn evaluate(database: &mut Database, predicate: &str) -> Vec<Vec<Value>> {
    database.evaluate(&[predicate]).unwrap();
    database.rows(predicate).unwrap()
}

#[track_caller]
fn check_error<T: std::fmt::Debug>(outcome: Result<T, Error>, kind: ErrorKind, words: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn text_rows_files_and_rules_add_up() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("path.csv"), "7,1\n").unwrap();
    let mut database = open(&format!("{CLOSURE} edge(1, 2). path(8, 1)."));
    database.insert("path", rows([[9, 1], [9, 1]])).unwrap();
    database.load_folder(folder.path()).unwrap();
    let expected = rows([[1, 2], [7, 1], [7, 2], [8, 1], [8, 2], [9, 1], [9, 2]]);
    assert_eq!(evaluate(&mut database, "path"), expected);
}

#[test]
fn results_are_never_stale() {
    let mut database = open(&format!("{CLOSURE} source(x) <- edge(x, _), !edge(_, x)."));
    check_error(database.count("path"), ErrorKind::Usage, "evaluate it");
    database.insert("edge", rows([[2, 3]])).unwrap();
    assert_eq!(evaluate(&mut database, "source"), rows([[2]]));
    assert_eq!(database.count("edge").unwrap(), 1);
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
    assert!(report.plan <= report.evaluate && report.peak_bytes > 0, "{report:?}");
    assert_eq!(database.device(), Device::Cpu);
}

#[test]
fn a_failed_insert_changes_nothing() {
    let mut database = open(r#"age(name, years) -> string(name), uint[8](years). age("Ada", 36)."#);
    let before = evaluate(&mut database, "age");
    let good = || vec![Value::from("Alan"), Value::from(41)];
    for (bad, words) in [
        (vec!["Kurt".into()], "row 2 into `age`: its length is 1"),
        (vec!["Kurt".into(), "71".into()], "column 2 holds integers, not the string \"71\""),
        (vec![7.into(), 71.into()], "column 1 holds strings"),
        (vec!["Kurt".into(), 256.into()], "from 0 to 255, not 256"),
    ] {
        check_error(database.insert("age", [good(), bad]), ErrorKind::Data, words);
        assert_eq!(database.rows("age").unwrap(), before);
    }
    database.insert("age", [["Emmy".into(), 53.into()]]).unwrap();
    assert_eq!(evaluate(&mut database, "age"), [before[0].clone(), vec!["Emmy".into(), 53.into()]]);
}

#[test]
fn a_failed_load_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("edge.tsv"), "1\t2\n").unwrap();
    fs::write(folder.path().join("path.tsv"), "3\t4\n".repeat(100_000) + "5\n").unwrap();
    let mut database = open(CLOSURE);
    check_error(database.load_folder(folder.path()), ErrorKind::Data, "path.tsv:100001");
    check_error(database.load_file("edge", folder.path().join("absent")), ErrorKind::Io, "absent");
    assert!(evaluate(&mut database, "path").is_empty());
}

#[test]
fn strings_come_back_in_byte_order_and_meet_the_constants() {
    let mut database = open(r#"word(w) -> string(w). kept(w) <- word(w), w != "b"."#);
    database.insert("word", rows([["é"], ["b"], ["a"], [""], ["Z"]])).unwrap();
    assert_eq!(evaluate(&mut database, "kept"), rows([[""], ["Z"], ["a"], ["é"]]));
}

#[test]
fn a_written_file_loads_as_the_same_rows() {
    let folder = tempfile::tempdir().unwrap();
    let program = "lane(a, b) -> string(a), string(b).";
    let lanes = rows([["a", "b"], ["b\t\\n", "\"x\", y\r\n"], ["c", ""]]);
    let mut database = open(program);
    database.insert("lane", &lanes).unwrap();
    database.evaluate(&["lane"]).unwrap();
    for name in ["lane.tsv", "lane.csv", "lane.facts", "lane.csv.gz"] {
        database.write_file("lane", folder.path().join(name)).unwrap();
        let mut copy = open(program);
        copy.load_file("lane", folder.path().join(name)).unwrap();
        assert_eq!(evaluate(&mut copy, "lane"), lanes, "{name}");
    }
    check_error(database.write_file("lane", folder.path().join("lane.parquet")), ErrorKind::Usage, "Parquet");
    check_error(database.load_folder(folder.path()), ErrorKind::Data, "more than one file");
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
fn explaining_leaves_results_in_place() {
    let mut database = open(&format!("{CLOSURE} edge(1, 2)."));
    database.evaluate(&["path"]).unwrap();
    assert!(database.explain(&["path"], Stage::Plan).unwrap().contains("edge"));
    assert_eq!(database.count("path").unwrap(), 1);
}

#[test]
fn a_database_outlives_a_limit_and_moves_between_threads() {
    let program = Program::from_text("test.logic", "n(0). n(x + 1) <- n(x). m(1). one(x) <- m(x).").unwrap();
    let mut options = Options::default();
    options.device = Device::Cpu;
    options.timeout = Some(std::time::Duration::from_secs(1));
    let mut database = Database::open(&program, options).unwrap();
    let error = database.evaluate(&["n"]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut, "{error}");
    check_error(database.count("n"), ErrorKind::Usage, "evaluate it");
    assert_eq!(std::thread::spawn(move || evaluate(&mut database, "one")).join().unwrap(), rows([[1]]));
}

#[test]
fn zero_threads_are_refused() {
    let mut options = Options::default();
    options.threads = Some(0);
    let program = Program::from_text("test.logic", CLOSURE).unwrap();
    check_error(Database::open(&program, options), ErrorKind::Usage, "at least 1");
}
