//! Queries against loaded facts, and proofs.

use corsac::{Database, Device, ErrorKind, Program, Transaction, Value};

use crate::transactions::{both, text};
use crate::{CLOSURE, EVERY_TYPE, ITEMS, PORTS, check_error, datetime, decimal, float, open};

fn ask(database: &mut Database, query: &str, parameters: &[(&str, Value)]) -> String {
    text(&database.query(query, parameters).unwrap_or_else(|error| panic!("{error}")))
}

#[test]
fn a_query_is_a_formula_or_clauses_and_leaves_the_program_alone() {
    for mut database in both(Device::Cpu, &format!("{CLOSURE} edge(1, 2). edge(2, 3). edge(1, 3).")) {
        for _ in ["derived for the query", "kept up"] {
            assert_eq!(ask(&mut database, "path(x, y), !edge(y, _).", &[]), "1,3 2,3");
            assert_eq!(ask(&mut database, "path(a[], _y), z = _y * 2 // doubled", &[("a", 1.into())]), "4 6");
            assert_eq!(ask(&mut database, "path(a[], _y), z = _y * 2 // doubled", &[("a", 2.into())]), "6");
            assert_eq!(ask(&mut database, "out[x] += 1 <- path(x, _). _(x) <- out[x] > 1.", &[]), "1");
            assert_eq!(
                ask(&mut database, "_[1] min= 0. _[y] min= _[x] + 1 <- edge(x, y).", &[]),
                "1,0 2,1 3,1"
            );
            assert_eq!(
                [(1, 3), (3, 1)].map(|(x, y)| database.query(&format!("path({x}, {y})"), &[]).unwrap().len()),
                [1, 0]
            );
            database.commit(&Transaction::new()).unwrap();
        }
        assert_eq!(database.query("edge(to, from)", &[]).unwrap().column_names(), ["to", "from"]);
        check_error(database.query("out[x] = n", &[]), ErrorKind::Program, "`out`");
    }
}

#[test]
fn a_query_derives_only_what_it_asks_for() {
    let mut database = open("n(x) -> int(x). up(x, x) <- n(x). up(x, y + 1) <- up(x, y), y != 9.");
    database.insert("n", [(7,), (10,)]).unwrap();
    assert_eq!(ask(&mut database, "up(from[], y)", &[("from", 7.into())]), "7 8 9");
}

#[test]
fn a_parameter_may_have_any_type_and_stand_for_an_entity() {
    let row = [1.into(), decimal("2.5"), float(0.5), true.into(), datetime("2030-01-02"), "a\" _(".into()];
    let parameters = Vec::from_iter(["i", "d", "f", "b", "t", "s"].into_iter().zip(row.clone()));
    for mut database in both(Device::Cpu, &format!("{EVERY_TYPE} {PORTS} lane(\"A\", \"B\").")) {
        database.commit(Transaction::new().insert("p", [row.clone()])).unwrap();
        let query = r#"p(i[], d[], f[], b[], t[], s[]), p(_, d, _, _, t, "a\" _("), e = d * d"#;
        assert_eq!(ask(&mut database, query, &parameters), "2.5,2030-01-02,6.25");
        assert_eq!(ask(&mut database, "lane(from[], to)", &[("from", "A".into())]), "B");
    }
}

#[test]
fn mistakes_in_a_query_are_named() {
    let mut database = open(CLOSURE);
    check_error(database.query("path(x y)", &[]), ErrorKind::Program, "<query>:1:8");
    check_error(database.query("nope(x).", &[]), ErrorKind::Program, "1 | nope(x).");
    for nothing in ["", ".", " // a comment", "path(x, y). path(y, x).", "p(x) <- path(x, _)."] {
        check_error(database.query(nothing, &[]), ErrorKind::Program, "<query>:1:");
    }
    check_error(
        database.query("edge(1, 2). _(x) <- path(x, _).", &[]),
        ErrorKind::Program,
        "name the head `_`",
    );
    check_error(database.query("_(x) <- edge@prev(x, _).", &[]), ErrorKind::Program, "only a transaction");
    check_error(database.query("path(a[], y)", &[("a", "one".into())]), ErrorKind::Program, "string");
    for name in ["edge", "a b", "", "_a"] {
        check_error(database.query("path(x, y)", &[(name, 1.into())]), ErrorKind::Usage, "the parameter");
    }
}

#[test]
fn inputs_stay_on_the_device_until_they_change() {
    let mut database = open(ITEMS);
    database.insert("item", (0..200_000).map(|id| (id, id % 7, "note"))).unwrap();
    let allocations = |database: &mut Database, least: i64, expected: &str| {
        database.refuse_allocations(0..0);
        assert_eq!(ask(database, "_[] += 1 <- price[_] >= least[].", &[("least", least.into())]), expected);
        database.refuse_allocations(0..0)
    };
    let (first, second) = (allocations(&mut database, 6, "28571"), allocations(&mut database, 5, "57142"));
    assert!(second < first && database.monitor().memory() > 200_000, "{first} {second}");
    database.insert("item", [(-1, 9, "new")]).unwrap();
    assert!(allocations(&mut database, 6, "28572") > second);
}

#[test]
fn a_proof_shows_rules_inputs_and_negations() {
    let program = format!(
        "{PORTS}\nlane(\"A\", \"B\").\nend(b) <- (back(b, _) ; lane(b, b)), !lane(b, _).\nends[] += 1 <- end(_)."
    );
    let proof = open(&program).why("ends", (1,)).unwrap().unwrap();
    let lines = [
        "ends[] = 1  by test.logic:12:1",
        "└─ end(\"B\")  by test.logic:11:1",
        "   ├─ back(\"B\", \"A\")  by test.logic:8:5",
        "   │  └─ lane(\"A\", \"B\")  (input)",
        "   └─ !lane(\"B\", _2)",
    ];
    assert_eq!((proof.to_string(), proof.height()), (lines.join("\n"), 3));
    assert!(
        proof.to_dot().contains("n3 [label=\"lane(\\\"A\\\", \\\"B\\\")\", shape=box];"),
        "{}",
        proof.to_dot()
    );
    assert_eq!(
        open(&program).why("back", ("B", "A")).unwrap().unwrap().steps()[1].row,
        ["A".into(), "B".into()]
    );
    check_error(open(&program).why("back", ("B",)), ErrorKind::Data, "no row of `back`");
}

#[test]
fn the_text_of_a_deep_proof_has_short_lines_and_every_step() {
    let mut database = open(CLOSURE);
    database.insert("edge", (0..100).map(|n| (n, n + 1))).unwrap();
    let text = database.why("path", (0, 100)).unwrap().unwrap().to_string();
    assert_eq!([text.matches(" by ").count(), text.matches("(input)").count()], [100, 100]);
    assert!(text.lines().all(|line| line.chars().count() < 120), "{text}");
}

#[test]
fn a_fact_is_read_with_the_types_of_its_columns() {
    let program = Program::from_text(
        "test.logic",
        &format!("{PORTS} toll[p, t] = d -> port(p), datetime(t), decimal(d)."),
    )
    .unwrap();
    let (predicate, row) = program.fact(r#" toll["A", "2030-01-02"] = -2. "#).unwrap();
    assert_eq!((predicate.name(), row), ("toll", vec!["A".into(), datetime("2030-01-02"), decimal("-2")]));
    for text in ["lane(\"A\", b)", "lane(\"A\", \"B\"). +port(\"C\")", "", "lanes(1)", "lane(1, 2)"] {
        assert!(program.fact(text).is_err(), "{text}");
    }
}

#[test]
fn a_comment_does_not_change_what_kind_of_query_a_text_is() {
    let mut database = crate::open("p(1).");
    assert_eq!(ask(&mut database, "p(x) // not _(x)", &[]), "1");
    assert_eq!(ask(&mut database, "// a 5\" pipe\n_(x) <- p(x).", &[]), "1");
}

#[test]
fn a_query_reads_the_clock_each_time() {
    let mut database = crate::open("p(1).");
    let first = ask(&mut database, "t = datetime:now[]", &[]);
    std::thread::sleep(std::time::Duration::from_millis(2));
    assert_ne!(ask(&mut database, "t = datetime:now[]", &[]), first);
}
