//! The promises of the public library, as an application meets them.

use std::error::Error as _;
use std::{fs, io};

use corsac::{
    Database, Datetime, Decimal, Device, Error, ErrorKind, Float, Format, Options, Program, Stage, Value,
};

const CLOSURE: &str = "
    edge(x, y) -> int(x), int(y).
    path(x, y) -> int(x), int(y).
    path(x, y) <- edge(x, y).
    path(x, z) <- path(x, y), edge(y, z).";

/// A table with a function for each column, whose key is only assumed.
const ITEMS: &str = "
    item(id, price, note) -> int(id), int(price), string(note).
    price[id] = p <- item(id, p, _).
    note[id] = n <- item(id, _, n).
    sum[] += price[_].
    lines[] = n <- agg<<n = count()>> item(_, _, _).";
const PORTS: &str = "
    port(p), code(p:c) -> string(c).
    lane(a, b) -> port(a), port(b).
    trip(t) -> .
    make_trip[a, b] = t -> port(a), port(b), trip(t).
    lang:constructor(`make_trip).
    trip(t), make_trip[a, b] = t <- lane(a, b).
    back(b, a) <- lane(a, b).
    !lane(a, a).";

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

fn printed(database: &mut Database, predicate: &str) -> String {
    database.evaluate(&[predicate]).unwrap();
    let mut text = Vec::new();
    database.write(predicate, Format::Tsv, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn decimal(text: &str) -> Value {
    Value::Decimal(text.parse().unwrap())
}

fn float(value: f64) -> Value {
    Value::Float(Float::new(value).unwrap())
}

fn datetime(text: &str) -> Value {
    Value::Datetime(text.parse().unwrap())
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
    database.attach_folder(folder.path()).unwrap();
    let expected = rows([[1, 2], [7, 1], [7, 2], [8, 1], [8, 2], [9, 1], [9, 2]]);
    assert_eq!(evaluate(&mut database, "path"), expected);
}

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
    database.insert("age", [("Emmy", 53)]).unwrap();
    assert_eq!(evaluate(&mut database, "age"), [before[0].clone(), vec!["Emmy".into(), 53.into()]]);
}

#[test]
fn a_failed_load_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("edge.tsv"), "1\t2\n").unwrap();
    fs::write(folder.path().join("path.tsv"), "3\t4\n".repeat(100_000) + "5\n").unwrap();
    let mut database = open(CLOSURE);
    check_error(
        database.load_file("path", folder.path().join("path.tsv")),
        ErrorKind::Data,
        "path.tsv:100001",
    );
    check_error(database.attach_file("edge", folder.path().join("absent")), ErrorKind::Io, "absent");
    fs::write(folder.path().join("path.csv"), "").unwrap();
    check_error(database.attach_folder(folder.path()), ErrorKind::Data, "more than one file");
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
    for name in
        ["lane.tsv", "lane.csv", "lane.facts", "lane.csv.gz", "lane.jsonl", "lane.parquet", "lane.arrow"]
    {
        database.write_file("lane", folder.path().join(name)).unwrap();
        let mut copy = open(program);
        copy.load_file("lane", folder.path().join(name)).unwrap();
        assert_eq!(evaluate(&mut copy, "lane"), lanes, "{name}");
    }
    check_error(database.write_file("lane", folder.path().join("lane.xlsx")), ErrorKind::Usage, "use .tsv");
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

#[test]
fn values_are_made_only_within_their_types() {
    assert_eq!(Decimal::new(-1250, 3).unwrap().to_string(), "-1.25");
    assert_eq!(Decimal::new(500, 20), Decimal::new(5, 18));
    assert_eq!([Decimal::new(1, 19), Decimal::new(10i128.pow(18), 0), Decimal::new(i128::MAX, 0)], [None; 3]);
    assert_eq!((Float::new(f64::NAN), Float::new(-0.0)), (None, Float::new(0.0)));
    assert_eq!(Float::new(-2.5).map(Float::get), Some(-2.5));
    assert_eq!(Datetime::from_micros(-86_400_000_000).unwrap().to_string(), "1969-12-31");
    assert_eq!(Datetime::from_micros(i64::MAX), None);
    check_error("1,5".parse::<Decimal>(), ErrorKind::Data, "not a decimal");
    check_error("1999-02-29".parse::<Datetime>(), ErrorKind::Data, "not a datetime");
}

#[test]
fn every_type_comes_back_in_ascending_order() {
    let huge = "999999999999999999.999999999999999999";
    for (ty, ascending) in [
        ("decimal", ["-10.5", "0", "0.25", "3"].map(decimal).to_vec()),
        ("decimal", [&format!("-{huge}"), "-1", "0.000000000000000001", "20", huge].map(decimal).to_vec()),
        ("float", [f64::NEG_INFINITY, -1e300, -0.5, 0.0, 5e-324, 2.0].map(float).to_vec()),
        ("boolean", vec![false.into(), true.into()]),
        ("datetime", ["0001-01-01", "1969-12-31", "1998-12-01"].map(datetime).to_vec()),
        ("datetime", ["1969-12-31T23:59:59.5", "1970-01-01", "9999-12-31T23:59:59"].map(datetime).to_vec()),
    ] {
        let mut database = open(&format!("p(x) -> {ty}(x). q(x) <- p(x)."));
        database.insert("p", ascending.iter().rev().chain(&ascending).map(std::slice::from_ref)).unwrap();
        assert_eq!(evaluate(&mut database, "p").concat(), ascending);
        assert_eq!(evaluate(&mut database, "q").concat(), ascending);
    }
}

#[test]
fn strings_with_a_dictionary_and_strings_made_by_rules_are_in_byte_order() {
    let mut database = open(
        r#"part(name, flag) -> string(name), string(flag).
           flagged(f, n) <- part(n, f), f != "z".
           marked("<" + f) <- part(_, f)."#,
    );
    let parts = (0..300).map(|n| [format!("n{}", 999 - n), ["z", "m", "a"][n % 3].to_owned()]);
    database.insert("part", rows(parts.clone())).unwrap();
    let mut expected = rows(parts.map(|[name, flag]| [flag, name]).filter(|row| row[0] != "z"));
    expected.sort();
    assert_eq!(evaluate(&mut database, "flagged"), expected);
    assert_eq!(evaluate(&mut database, "marked"), rows([["<a"], ["<m"], ["<z"]]));
}

#[test]
fn inserted_numbers_widen_and_never_narrow() {
    let mut database = open("p(i, d, f) -> int(i), decimal(d), float(f).");
    database
        .insert("p", [[1.into(), 2.into(), 3.into()], [4.into(), decimal("5.5"), decimal("6.5")]])
        .unwrap();
    for (bad, words) in [
        ([decimal("1"), 2.into(), 3.into()], "column 1 holds integers, not the decimal 1"),
        ([1.into(), float(2.5), 3.into()], "column 2 holds decimals, not the float 2.5"),
        ([1.into(), i64::MAX.into(), 3.into()], "too large"),
    ] {
        check_error(database.insert("p", [bad]), ErrorKind::Data, words);
    }
    let expected = [[1.into(), decimal("2"), float(3.0)], [4.into(), decimal("5.5"), float(6.5)]];
    assert_eq!(evaluate(&mut database, "p"), expected);
}

#[test]
fn attached_files_are_read_only_as_far_as_they_are_needed() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("item.tsv"), "1\t10\tnew\n2\tten\told\n").unwrap();
    fs::write(folder.path().join("edge.tsv"), "not a row\n").unwrap();
    let mut database = open(&format!("{ITEMS} {CLOSURE}"));
    database.attach_folder(folder.path()).unwrap();
    assert_eq!(printed(&mut database, "note"), "1\tnew\n2\told\n");
    check_error(database.evaluate(&["price"]), ErrorKind::Data, "item.tsv:2");
    check_error(database.evaluate(&["path"]), ErrorKind::Data, "edge.tsv:1");
    check_error(database.count("note"), ErrorKind::Usage, "evaluate it");
}

#[test]
fn the_same_inputs_are_loaded_once() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("edge.tsv"), "1\t2\n2\t3\n").unwrap();
    let mut database = open(CLOSURE);
    database.attach_folder(folder.path()).unwrap();
    database.evaluate(&["path"]).unwrap();
    fs::remove_file(folder.path().join("edge.tsv")).unwrap();
    for wanted in [&["path"][..], &["path", "edge"]] {
        assert!(database.evaluate(wanted).unwrap().load.is_zero());
        assert_eq!(database.count("path").unwrap(), 3);
    }
    database.insert("edge", rows([[3, 4]])).unwrap();
    check_error(database.evaluate(&["path"]), ErrorKind::Io, "edge.tsv");
}

#[test]
fn a_repeated_assumed_key_is_an_error_only_for_a_function_that_gets_two_values() {
    // The repeat is next to its twin in rows that ascend, and far from it in rows that do not.
    for ids in [[1, 1, 2], [1, 2, 1]] {
        let with = |second: (i64, &str)| {
            let mut database = open(ITEMS);
            let mut repeats = [(10, "a"), second].into_iter();
            for id in ids {
                let (price, note) = if id == 1 { repeats.next().unwrap() } else { (5, "c") };
                database.insert("item", [[Value::Int(id), price.into(), note.into()]]).unwrap();
            }
            database
        };
        let mut equal = with((10, "a"));
        assert_eq!(evaluate(&mut equal, "sum"), rows([[15]]));
        assert_eq!(evaluate(&mut with((10, "a")), "lines"), rows([[2]]));
        assert_eq!(printed(&mut equal, "note"), "1\ta\n2\tc\n");

        let mut other_note = with((10, "b"));
        assert_eq!(evaluate(&mut other_note, "sum"), rows([[15]]));
        assert_eq!(evaluate(&mut with((10, "b")), "lines"), rows([[3]]));
        check_error(other_note.evaluate(&["note"]), ErrorKind::Data, "note[1] = \"a\"\n  note[1] = \"b\"");

        check_error(with((11, "a")).evaluate(&["sum"]), ErrorKind::Data, "price[1] = 10\n  price[1] = 11");
    }
}

#[test]
fn a_declared_key_may_repeat_only_in_equal_rows() {
    for keys in [["a", "a", "b"], ["a", "b", "a"]] {
        let mut database = open("weight[k] = w -> string(k), decimal(w). known(k) <- weight[k] = _.");
        database.insert("weight", keys.map(|key| [key.into(), decimal("1.5")])).unwrap();
        assert_eq!(evaluate(&mut database, "known"), rows([["a"], ["b"]]));
        assert_eq!(printed(&mut database, "weight"), "a\t1.5\nb\t1.5\n");
        database.insert("weight", [["b".into(), decimal("2")]]).unwrap();
        let message =
            "test.logic:1:1: `weight` has two values for one key\n  weight[\"b\"] = 1.5\n  weight[\"b\"] = 2";
        check_error(database.evaluate(&["weight"]), ErrorKind::Data, message);
        check_error(database.evaluate(&["known"]), ErrorKind::Data, message);
    }
}

#[test]
fn a_broken_constraint_is_shown_with_its_first_bindings_whatever_is_asked_for() {
    let mut database = open("toll(a, t) -> string(a), int(t).\ntoll(a, t) -> t >= 0.\nother(1).");
    database.insert("toll", [("ok", 1)]).unwrap();
    assert_eq!(evaluate(&mut database, "other"), rows([[1]]));
    database.insert("toll", (1..=8).map(|n| [format!("r{}", 9 - n).into(), Value::Int(-n)])).unwrap();
    for words in
        ["test.logic:2:1", "toll(a, t) -> t >= 0", "a = \"r1\", t = -8", "\"r5\", t = -4\n  and for 3 more"]
    {
        check_error(database.evaluate(&["other"]), ErrorKind::Data, words);
    }
    check_error(database.count("other"), ErrorKind::Usage, "evaluate it");
}

#[test]
fn entities_are_given_and_read_as_their_reference_modes() {
    let mut database = open(PORTS);
    assert_eq!(database.warnings().len(), 1, "{:?}", database.warnings());
    database.insert("lane", rows([["OSL", "KEL"], ["BGO", "OSL"]])).unwrap();
    assert_eq!(database.warnings(), []);
    assert_eq!(evaluate(&mut database, "back"), rows([["KEL", "OSL"], ["OSL", "BGO"]]));
    assert_eq!(printed(&mut database, "port"), "BGO\nKEL\nOSL\n");

    let trips = evaluate(&mut database, "trip").concat();
    assert!(matches!(&trips[..], [Value::Entity(a), Value::Entity(b)] if a < b), "{trips:?}");
    assert!(printed(&mut database, "trip").starts_with('#'));
    check_error(database.insert("trip", [&trips[..1]]), ErrorKind::Usage, "no reference mode");
}

#[test]
fn a_default_value_does_not_make_an_input_derived() {
    let text =
        format!("{PORTS} fee[p] = n -> port(p), int(n). lang:defaultValue[`fee] = 7. due[p] = 2 * fee[p].");
    let program = Program::from_text("test.logic", &text).unwrap();
    assert_eq!(["fee", "due"].map(|name| program.predicate(name).unwrap().is_derived()), [false, true]);

    let mut database = open(&text);
    database.insert("lane", rows([["OSL", "KEL"]])).unwrap();
    let warnings = database.warnings();
    assert!(matches!(&warnings[..], [one] if one.to_string().contains("only its default")), "{warnings:?}");
    database.insert("fee", [("OSL", 1)]).unwrap();
    assert_eq!(database.warnings(), []);
    assert_eq!(printed(&mut database, "due"), "KEL\t14\nOSL\t2\n");
}

#[test]
fn failed_checks_name_entities_by_their_reference_modes() {
    let mut database = open(&format!("{PORTS} next[a] = b <- lane(a, b)."));
    database.insert("lane", rows([["OSL", "KEL"], ["OSL", "BGO"]])).unwrap();
    let tuples = "next[\"OSL\"] = \"BGO\"\n  next[\"OSL\"] = \"KEL\"";
    check_error(database.evaluate(&["next"]), ErrorKind::Data, tuples);
    assert_eq!(evaluate(&mut database, "back").len(), 2);
    database.insert("lane", rows([["KEL", "KEL"]])).unwrap();
    check_error(database.evaluate(&["back"]), ErrorKind::Data, "it fails for a = \"KEL\"");
}

#[test]
fn hidden_predicates_are_invisible() {
    let program = Program::from_text("test.logic", PORTS).unwrap();
    let roles = Vec::from_iter(program.predicates().map(|p| (p.name(), p.is_derived(), p.is_output())));
    let inputs = ["port", "code", "lane"].map(|name| (name, false, false));
    assert_eq!(roles, [inputs, ["trip", "make_trip", "back"].map(|name| (name, true, true))].concat());

    let mut database = open(PORTS);
    database.insert("lane", rows([["OSL", "KEL"]])).unwrap();
    let report = database.evaluate(&["back"]).unwrap();
    assert!(report.rows.contains(&("back".into(), 1)), "{report:?}");
    assert!(report.rows.iter().all(|(name, _)| program.predicate(name).is_ok()), "{report:?}");
}

#[test]
fn a_program_touches_its_own_files_only_if_it_is_allowed_to() {
    let folder = tempfile::tempdir().unwrap();
    let (from, to) = (folder.path().join("from.txt"), folder.path().join("to.txt"));
    fs::write(&from, "2\n1\n").unwrap();
    let import = format!("given(x) -> int(x). lang:physical:filePath[`given] = {from:?}.");
    let export = format!(
        r#"made(x) -> int(x). made(x + 1) <- given(x).
           lang:physical:filePath[`made] = {to:?}. lang:physical:fileMode[`made] = "export"."#
    );
    let program = Program::from_text("test.logic", &format!("{import} {export}")).unwrap();
    let mut options = Options::default();
    options.device = Device::Cpu;
    check_error(Database::open(&program, options.clone()), ErrorKind::Usage, "allow_files");
    let mut database = open(&format!("given(1). {export}"));
    database.evaluate(&["made"]).unwrap();
    check_error(database.export("made"), ErrorKind::Usage, "allow_files");
    assert!(!to.exists());

    options.allow_files = true;
    let mut database = Database::open(&program, options).unwrap();
    database.evaluate(&["made", "given"]).unwrap();
    check_error(database.export("given"), ErrorKind::Usage, "does not export");
    database.export("made").unwrap();
    assert_eq!(program.predicate("made").unwrap().export_path(), Some(&*to));
    assert_eq!(fs::read_to_string(to).unwrap(), "2\n3\n");
}

#[test]
fn a_total_with_no_value_drops_its_group_however_it_is_evaluated() {
    let mut database = open(
        "huge(1, 1e308f). huge(1, -1e308f). huge(2, 1f). huge(2, 2f).
         term(x, v) <- huge(x, w), v = w * 10f.
         other(1, 1). other(1, 2). other(2, 1). other(2, 2). other(3, 1).
         joined[] = s <- agg<<s = total(v)>> term(x, v), other(x, _).
         sum[x] = s, terms[x] = n <- agg<<s = total(v), n = count()>> term(x, v).",
    );
    assert_eq!(evaluate(&mut database, "joined"), Vec::<Vec<Value>>::new());
    assert_eq!(evaluate(&mut database, "terms"), rows([[2, 2]]));
}

#[test]
fn huge_values_that_a_join_drops_do_not_overflow_its_total() {
    let mut database = open(
        "big(1, 2.0). big(2, 2.0).
         big(3, 999999999999999999.000000000000000001). big(4, 999999999999999999.000000000000000001).
         small(1, 1). small(2, 1). small(1, 2). small(2, 2). small(3, 1).
         sum[] += v <- big(_, v), small(_, h), v = h * 2.",
    );
    assert_eq!(evaluate(&mut database, "sum"), rows([[Value::Decimal("12".parse().unwrap())]]));
}
