//! Programs at the stated limits run on an ordinary thread, and a short text cannot make planning endless.

use std::thread;

use corsac::{Database, Device, ErrorKind, Options, Program, Stage, Value};
use itertools::Itertools;

fn open(text: &str) -> Database {
    let mut options = Options::default();
    (options.device, options.threads, options.memory_limit) = (Device::Cpu, Some(1), Some(32 << 20));
    Database::open(&Program::from_text("a.logic", text).unwrap(), options).unwrap()
}

#[track_caller]
fn check(text: &str, expected: &[i64]) {
    let mut database = open(text);
    database.evaluate(&["p"]).unwrap();
    assert_eq!(database.rows("p").unwrap(), Vec::from_iter(expected.iter().map(|&it| vec![Value::from(it)])));
}

#[test]
fn the_deepest_programs_run_on_a_stack_of_two_mebibytes() {
    let joins = (0..99).map(|i| format!("(e(x{i}, x{i}) ; e(x{i}, x{}), ", i + 1)).join("");
    let cases = [
        (format!("x0 = {}-1{}", "int:abs[".repeat(100), "]".repeat(100)), vec![1]),
        (format!("n(y), x0 = y{}", " + y".repeat(200)), vec![201, 402]),
        (format!("n(y), y = x0{}", " + 1".repeat(200)), vec![-199, -198]),
        (format!("n(y), x0 = {}y", "-".repeat(200)), vec![1, 2]),
        (format!("n(x0), {}x0 = 2", "!".repeat(200)), vec![2]),
        (format!("n(x0), {}x0 = 2{}", "!(x0 = 3 ; ".repeat(100), ")".repeat(100)), vec![2]),
        (format!("n(x0), {joins}x99 = 1{}", ")".repeat(99)), vec![2]),
    ];
    let run = move || {
        for (body, expected) in cases {
            let text = format!("n(1). n(2). e(1, 2). e(2, 1). p(x0) <- {body}.");
            check(&text, &expected);
            open(&text).explain(&["p"], Stage::Cuda).unwrap();
        }
    };
    thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn a_string_that_doubles_sixty_times_is_left_to_the_run_and_its_limits() {
    let rules = (0..60).map(|i| format!("s{}[] = s{i}[] + s{i}[].", i + 1)).join(" ");
    let text = |last| format!("s0[] = \"a\". {rules} p(string:length[s{last}[]]).");
    check(&text(14), &[1 << 14]);
    assert_eq!(open(&text(60)).evaluate(&["p"]).unwrap_err().kind(), ErrorKind::OutOfMemory);
}

#[test]
fn a_body_that_doubles_sixty_times_is_not_inlined() {
    let rules = (0..60).map(|i| format!("f{}[x] = f{i}[f{i}[x]].", i + 1)).join(" ");
    check(&format!("f0[1] = 2. f0[2] = 3. f0[3] = 1. {rules} p(f60[1])."), &[2]);
}

#[test]
fn a_rule_takes_in_only_so_much_of_its_helpers() {
    let helpers = (0..99).map(|i| format!("h{i}[x] = {}x{}.", "f[".repeat(25), "]".repeat(25))).join(" ");
    let body = (0..99).map(|i| format!("h{i}[x{i}] = x{}", i + 1)).join(", ");
    check(&format!("f[1] = 2. f[2] = 1. {helpers} p(x99) <- x0 = 1, {body}."), &[2]);
}

/// Each rule is written before the one that feeds it, so what a column can hold has to travel against the text.
#[test]
fn a_ring_of_rules_in_reverse() {
    let rules = (0..200).map(|i| format!("q{i}(x) <- q{}(x).", (i + 1) % 200)).join(" ");
    check(&format!("q0(7). q100(-9). {rules} p(x) <- q1(x)."), &[-9, 7]);
}

/// As a product, each would take many times the memory limit, whichever side is the smaller.
#[test]
fn a_call_or_a_disjunction_joins_atoms_that_share_no_variable() {
    let bodies = [
        (
            "name(s), word(t), string:lower[s] = string:lower[t], x = string:int:convert[string:substring[t, 1, 9]]",
            1,
        ),
        (
            "name(s), word(t), string:length[s] = string:length[t], string:lower[s] = string:lower[t],
             x = string:int:convert[string:substring[t, 1, 9]]",
            1,
        ),
        ("name(s), number(x), string:int:convert[string:substring[s, 1, 9]] = x", 1),
        ("name(s), number(x), s = \"N\" + int:string:convert[x]", 1),
        ("name(s), line(x, t), string:split[t, \" \", _] = s", 1),
        (
            "name(s), number(x), (s = \"N\" + int:string:convert[x] ; s = \"N\" + int:string:convert[x / 2])",
            2,
        ),
    ];
    for ((body, reach), [names, numbers]) in itertools::iproduct!(bodies, [[4000, 9000], [9000, 4000]]) {
        let mut database = open(&format!(
            "name(s) -> string(s). word(s) -> string(s). number(x) -> int(x). line(x, s) -> int(x), string(s).
             p(x) <- {body}."
        ));
        database.insert("name", (0..names).map(|x| (format!("N{x}"),))).unwrap();
        database.insert("word", (0..numbers).map(|x| (format!("n{x}"),))).unwrap();
        database.insert("number", (0..numbers).map(|x| (x,))).unwrap();
        database.insert("line", (0..numbers).map(|x| (x, format!("see N{x}")))).unwrap();
        database.evaluate(&["p"]).unwrap_or_else(|error| panic!("{body}: {error}"));
        let expected = Vec::from_iter((0..numbers.min(reach * names)).map(|x: i64| (x,)));
        assert!(database.read("p").unwrap().to_vec::<(i64,)>().unwrap() == expected, "{body}");
    }
}

#[test]
fn a_regular_expression_that_joins_nothing_is_not_held_to_the_limit() {
    for pattern in ["s", "string:upper[s]"] {
        let mut database = open(&format!(
            "uses(i, y) -> int(i), int(y). pattern(i, s) -> int(i), string(s).
             p(y) <- uses(i, y), pattern(i, s), string:match(\"N1\", {pattern})."
        ));
        let patterns = (0..2000).map(|i| (i, format!("N{i}"))).chain([(-1, "(a{1000}){1000}".into())]);
        database.insert("pattern", patterns).unwrap();
        database.insert("uses", (0..300_000).map(|y| (y % 1000, y))).unwrap();
        database.evaluate(&["p"]).unwrap();
        assert_eq!(database.count("p").unwrap(), 300);
    }
}
