//! Commits: what they change, what their text means, and what a failed one leaves.

use std::ops::ControlFlow;
use std::time::Duration;

use corsac::{Changes, Database, Device, ErrorKind, Format, Options, Program, Rows, Stage, Transaction};
use itertools::Itertools;

use crate::{CLOSURE, HUGE_JOIN, PORTS, check_error, open, printed};

/// A database that does all on the host, and one that does all on the device.
pub fn both(device: Device, text: &str) -> [Database; 2] {
    [None, Some(0)].map(|rows_on_host| {
        let mut options = Options::default();
        (options.device, options.rows_on_host, options.interpret_only) = (device, rows_on_host, true);
        Database::open(&Program::from_text("test.logic", text).unwrap(), options).unwrap()
    })
}

pub fn text(rows: &Rows) -> String {
    let mut text = Vec::new();
    rows.write(Format::Csv, &mut text).unwrap();
    String::from_utf8(text).unwrap().lines().join(" ")
}

fn summary(changes: &Changes) -> String {
    changes
        .iter()
        .map(|it| format!("{} +[{}] -[{}]", it.predicate, text(&it.added), text(&it.removed)))
        .join("; ")
}

/// Runs each text as a transaction, and then each query.
#[track_caller]
fn check(program: &str, steps: &[(&str, &str, &str)]) {
    for mut database in both(Device::Cpu, program) {
        for (transaction, query, expected) in steps {
            database
                .commit(Transaction::new().execute(transaction))
                .unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(text(&database.query(query, &[]).unwrap()), *expected, "{transaction}");
        }
    }
}

fn changes_go_through_every_kind_of_rule(device: Device) {
    let program = "road(a, b, km) -> string(a), string(b), decimal(km).
        distance[b] min= km <- road(\"A\", b, km).
        distance[c] min= distance[b] + km <- road(b, c, km).
        stranded(b) <- road(b, _, _), b != \"A\", !distance[b] = _.
        length[] += km <- road(_, _, km).
        nearest(i; km, b) <- seq<<>> distance[b] = km.";
    for mut database in both(device, program) {
        database.insert("road", [("A", "B", 4), ("B", "C", 1), ("D", "A", 1)]).unwrap();
        let mut commit = |transaction: &mut Transaction| summary(&database.commit(transaction).unwrap());
        assert_eq!(commit(&mut Transaction::new()), "");
        assert_eq!(
            commit(Transaction::new().insert("road", [("A", "C", 2)])),
            "distance +[C,2] -[C,5]; length +[8] -[6]; nearest +[0,2,C 1,4,B] -[0,4,B 1,5,C]"
        );
        assert_eq!(
            commit(Transaction::new().retract("road", [("A", "B", 4), ("no", "such", 1)])),
            "distance +[] -[B,4]; stranded +[B] -[]; length +[4] -[8]; nearest +[] -[1,4,B]"
        );
        assert_eq!(
            commit(Transaction::new().insert("road", [("X", "Y", 1)]).retract("road", [("X", "Y", 1)])),
            ""
        );
    }
}

#[test]
fn changes_on_the_cpu() {
    changes_go_through_every_kind_of_rule(Device::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn changes_on_the_gpu() {
    changes_go_through_every_kind_of_rule(Device::Gpu);
}

#[test]
fn marks_insert_retract_and_upsert() {
    check(
        "toll[a] = t -> string(a), int(t). toll[\"x\"] = 1. dear(a) <- toll[a] > 5.",
        &[
            (r#"+toll["y"] = 7. +toll("z", 9)."#, "dear(a)", "y z"),
            (r#"^toll["x"] = 6. *toll["y"] = 0."#, "dear(a)", "x z"),
            ("^toll[a] = t + 1 <- toll@prev[a] = t.", "toll[a] = t", "x,7 y,1 z,10"),
            (r#"-toll["x"] = _. -toll["y"] = 2. -toll["none"] = _."#, "toll[a] = t", "y,1 z,10"),
            (r#"-toll["y"] = _, +toll["y"] = 3."#, "toll[a] = t", "y,3 z,10"),
            (r#"^toll["y"] = toll["y"] * 2."#, "toll[a] = t", "y,6 z,10"),
            (r#"^toll["all"] = s <- agg<<s = total(t)>> toll@previous[_] = t."#, "toll[\"all\"] = t", "16"),
            ("-toll[a] = t <- dear@prev(a), toll@prev[a] = t, t > 6.", "toll[a] = t", "y,6"),
            ("-toll(_, _).", "toll[a] = t", ""),
        ],
    );
    check(
        "f[1] = 5. f[2] = 6. log(x) -> int(x).",
        &[
            ("-f[1] = _. +log(v) <- -f[_] = v.", "log(x)", "5"),
            ("+log(v) <- v = -f[_]. +log(v) <- -int:abs[7] = v.", "log(x)", "-7 -6 5"),
        ],
    );
}

#[test]
fn a_body_reads_what_the_rest_of_its_transaction_has_done() {
    check(
        &format!("{CLOSURE} log(x) -> int(x)."),
        &[
            ("+log(y) <- path(1, y). +edge(1, 2). +edge(2, 3).", "log(x)", "2 3"),
            ("-log(_). +edge(3, 4). +log(10 * y) <- path@prev(1, y).", "log(x)", "20 30"),
            ("-log(_). +edge(4, 5). +log(x) <- +edge(x, _).", "log(x)", "4"),
        ],
    );
    check(
        &format!("{CLOSURE} log(x) -> int(x). edge(1, 2). edge(2, 3)."),
        &[
            ("-edge(2, 3). +log(x) <- -path(x, 3).", "log(x)", "1 2"),
            ("_n(5). _n(x + 1) <- _n(x), x < 7. +edge(x, x + 1) <- _n(x).", "path(5, y)", "6 7 8"),
            ("-edge(x, y) <- edge(x, y), x > 5.", "path(x, y)", "1,2 5,6"),
        ],
    );
}

#[test]
fn entities_are_made_and_found_by_their_reference_modes() {
    check(
        PORTS,
        &[
            (r#"+port(p), +code(p:"OSL"). +lane(a, "KIEL") <- code(a:"OSL")."#, "back(a, b)", "KIEL,OSL"),
            (r#"+lane("KIEL", "RIGA")."#, "_[] += 1 <- trip(_).", "2"),
            (r#"-lane("OSL", _)."#, "port(p)", "KIEL OSL RIGA"),
            (r#"-port("OSL")."#, "port(p)", "KIEL RIGA"),
            ("+trip(t). +trip(u).", "_[] += 1 <- trip(_).", "3"),
            ("+trip(t).", "_[] += 1 <- trip(_).", "4"),
            ("-trip(t) <- trip@prev(t).", "_[] += 1 <- trip(_).", "1"),
        ],
    );
    let mut database = open(PORTS);
    database.commit(Transaction::new().execute(r#"+lane("A", "B")."#)).unwrap();
    let changes = database.commit(Transaction::new().retract("lane", [("A", "B")])).unwrap();
    assert_eq!(text(&changes.get("back").unwrap().removed), "B,A");
    check_error(
        database.commit(Transaction::new().insert("lane", [("C", "C")])),
        ErrorKind::Data,
        r#"a = "C""#,
    );
}

const STAFF: &str = "person(p), name(p:n) -> string(n). manager(p) -> person(p). lang:entity(`manager).
    boss[p] = m -> person(p), manager(m). pay[p] = n -> person(p), uint8(n). lang:defaultValue[`pay] = 0.
    task(t) -> . numbered[n] = t -> int(n), task(t). lang:constructor(`numbered). owner[t] = p -> task(t), person(p).
    new(p) -> person(p). seen(p) -> person(p).";

#[test]
fn an_entity_lasts_while_a_fact_mentions_it_and_takes_its_facts_along() {
    check(
        STAFF,
        &[
            (r#"+boss["a"] = "m". +person("b")."#, "person(p)", "a b m"),
            (r#"-boss["a"] = _."#, "person(p)", "b"),
            (r#"+boss["b"] = "m". +pay["m"] = 2. +pay["b"] = 1."#, "boss[p] = m", "b,m"),
            (r#"-manager("m")."#, "pay[p] = n, !boss[p] = _, !manager(p)", "b,1 m,2"),
            (
                r#"+numbered[1] = t, +owner[t] = "c". +numbered[2] = t, +owner[t] = "b"."#,
                "person(p)",
                "b c m",
            ),
            ("-task(t) <- numbered[1] = t.", "_(n, p) <- numbered[n] = t, owner[t] = p.", "2,b"),
            (r#"-person("b")."#, "pay[p] = n, !owner[_] = _, task(_)", "c,0 m,2"),
        ],
    );
    let mut database = open(STAFF);
    database
        .commit(Transaction::new().insert("boss", [("a", "m"), ("b", "a")]).insert("pay", [("m", 1)]))
        .unwrap();
    database.commit(Transaction::new().retract("person", [("a",)])).unwrap();
    assert_eq!([printed(&mut database, "boss"), printed(&mut database, "person")], ["", "m\n"]);
    database.commit(Transaction::new().retract("name", [("m", "m")])).unwrap();
    assert_eq!(printed(&mut database, "pay"), "");
}

#[test]
fn a_rule_may_read_the_entities_that_it_writes_by_name() {
    check(
        STAFF,
        &[
            (r#"+pay["a"] = 1 <- !person@prev("a")."#, "pay[p] = n", "a,1"),
            (r#"^pay["a"] = pay@prev["a"] + 5."#, "pay[p] = n", "a,6"),
            ("+new(p) <- person(p). +seen(p) <- new(p).", "seen(p)", "a"),
            (r#"-pay["a"] = _."#, "pay[p] = n", "a,0"),
        ],
    );
}

#[test]
fn a_transaction_keeps_to_subtypes_and_ranges() {
    let mut database = open(&format!(r#"{STAFF} person("a")."#));
    let mut execute = |text| database.commit(Transaction::new().execute(text));
    check_error(execute("+boss[p] = p <- person(p)."), ErrorKind::Program, "must be an entity of `manager`");
    check_error(execute("^pay[p] = pay[p] - 1 <- person(p)."), ErrorKind::Data, "from 0 to 255, and not -1");
    check_error(execute(r#"^name[p] = "b" <- person(p)."#), ErrorKind::Program, "a second way to name");
    check_error(execute("+numbered[2] = t <- task(t)."), ErrorKind::Program, "a second way to name");
    execute("+boss[p] = p, +manager(p) <- person(p).").unwrap();
}

#[test]
fn keys_need_only_hold_at_the_end() {
    let mut database = open("f[1] = 1. g(1). h(x) <- g(x). k[x] = y <- f[x] = y.");
    check_error(
        database.commit(Transaction::new().insert("f", [(1, 2)]).execute("+g(2) <- h(1).")),
        ErrorKind::Data,
        "two values",
    );
    database.commit(Transaction::new().insert("f", [(1, 2)]).execute("-f[1] = 1 <- h(1).")).unwrap();
    assert_eq!(printed(&mut database, "k"), "1\t2\n");
}

#[test]
fn a_commit_that_mends_rows_sees_them_as_previous() {
    let mut database = open("p(x) -> int(x), x >= 0. log(x) -> int(x). p(5). twice(2 * x) <- p(x).");
    database.insert("p", [(1,), (-1,)]).unwrap();
    database
        .commit(Transaction::new().execute("-p(x) <- p@prev(x), x < 0. +log(x) <- twice@prev(x)."))
        .unwrap();
    assert_eq!([printed(&mut database, "p"), printed(&mut database, "log")], ["1\n5\n", "-2\n2\n10\n"]);
}

#[test]
fn strings_count_towards_the_memory_limit_while_they_are_held() {
    let mut options = Options::default();
    (options.device, options.memory_limit) = (Device::Cpu, Some(16 << 20));
    let program = Program::from_text("test.logic", "s(x) -> string(x).").unwrap();
    let mut database = Database::open(&program, options).unwrap();
    check_error(database.query(r#"_("a"). _(s + s) <- _(s)."#, &[]), ErrorKind::OutOfMemory, "memory");
    for number in 0..100 {
        let row = [(number.to_string().repeat(250_000),)];
        database.commit(Transaction::new().insert("s", row.clone())).unwrap();
        database.commit(Transaction::new().retract("s", row)).unwrap();
    }
    assert_eq!(database.count("s").unwrap(), 0);
}

#[test]
fn a_longer_program_keeps_entities_and_local_names_apart() {
    let program = Program::from_text(
        "test.logic",
        "thing(t) -> . w[t] = n -> thing(t), int(n). tag(t) -> thing(t). _h(1). _h(2).
         +thing(t), +w[t] = 10 <- _h(1). +thing(t), +w[t] = 20 <- _h(1). e(1). e(2).",
    )
    .unwrap();
    let mut database = Database::open(&program, Options::default()).unwrap();
    database.commit(Transaction::new().execute("+tag(t) <- w[t] = 20. -e(_).").insert("_h", [(3,)])).unwrap();
    database.extend(&program.with_text("more.logic", r#"_h("a"). e(2)."#).unwrap()).unwrap();
    assert_eq!(text(&database.query("tag(_t), w[_t] = n, e(x)", &[]).unwrap()), "20,2");
}

#[test]
fn a_default_value_comes_back_when_the_stored_one_goes() {
    check(
        "item(i) -> int(i). stock[i] = n -> item(i), int(n). lang:defaultValue[`stock] = 0. item(1). item(2).",
        &[
            ("^stock[1] = 5.", "stock[i] = n", "1,5 2,0"),
            ("^stock[i] = stock@prev[i] + 1 <- item(i).", "stock[i] = n", "1,6 2,1"),
            ("-stock[1] = _. +item(3).", "stock[i] = n", "1,0 2,1 3,0"),
        ],
    );
}

#[test]
fn a_best_value_that_only_rests_on_itself_goes() {
    check(
        "seed(x, v) -> int(x), int(v). link(1, 2). link(2, 1).
         low[x] min= v <- seed(x, v).  low[y] min= 0 <- low[x] < 10, link(x, y).",
        &[("+seed(1, 9).", "low[x] = v", "1,0 2,0"), ("-seed(1, 9).", "low[x] = v", "")],
    );
    check(
        "start(1). d[x] min= 0f <- start(x).  d[x] min= d[x] + w <- turn(x, w). turn(1, -1f / 0f).",
        &[("-start(1).", "d[x] = v", "")],
    );
}

#[test]
fn mistakes_in_a_transaction_are_named() {
    let mut database = open(CLOSURE);
    for (text, words) in [
        ("edge(1, 2).", "put `+`, `-` or `^` before it"),
        ("+egde(1, 2).", "`egde` is not a predicate that the program stores"),
        ("egde(1, 2).", "has no mark"),
        (
            r#"_f(o; a) -> int(o), int(a). lang:physical:filePath[`_f] = "f". +edge(a, a) <- _f(_; a)."#,
            "a file",
        ),
        ("^edge(1, 2).", "`edge` is not a function"),
        ("+edge@prev(1, 2).", "only one of"),
        ("edge@prev(1, 2).", "an atom with `@prev`"),
        (r#"+edge(1, "a")."#, "<transaction>:1:10"),
        ("-edge(1, y).", "`y`"),
    ] {
        check_error(database.commit(Transaction::new().execute(text)), ErrorKind::Program, words);
    }
    check_error(
        database.commit(Transaction::new().upsert("edge", [(1, 2)])),
        ErrorKind::Usage,
        "not a function",
    );
    check_error(
        database.commit(Transaction::new().retract("edge", [(1,)])),
        ErrorKind::Data,
        "cannot retract row 1 from",
    );
    check_error(
        database.commit(Transaction::new().execute("+edge(1, 1). !path(x, x).")),
        ErrorKind::Data,
        "x = 1",
    );
    let mut inferred = open("p(1).");
    check_error(
        inferred.commit(Transaction::new().execute("+p(1.5).")),
        ErrorKind::Program,
        "inferred for `p`",
    );
}

#[test]
fn a_failed_commit_leaves_everything_as_it_was() {
    let program = format!(
        "{CLOSURE} {HUGE_JOIN} !path(x, x). next[x] = y <- edge(x, y). sum[] += 4000000000000000000 <- edge(_, _).
         seed(x) -> int(x). grows(x) <- seed(x). grows(2 * x), grows(2 * x + 1) <- grows(x)."
    );
    let mut options = Options::default();
    (options.device, options.memory_limit, options.timeout) =
        (Device::Cpu, Some(64 << 20), Some(Duration::from_secs(3)));
    let mut database = Database::open(&Program::from_text("test.logic", &program).unwrap(), options).unwrap();
    database.commit(Transaction::new().insert("edge", [(1, 2)])).unwrap();
    let refused = |database: &mut Database, transaction: &mut Transaction, kind, words| {
        check_error(database.commit(transaction.retract("n", [(-1,)])), kind, words);
        let counts =
            ["edge", "path", "next", "sum", "n", "few", "grows"].map(|it| database.count(it).unwrap());
        assert_eq!(counts, [1, 1, 1, 1, 0, 0, 0], "{words}");
    };
    let (edges, join) = (
        |edges: &[(i64, i64)]| Transaction::new().insert("edge", edges.to_vec()).clone(),
        || (0..100_000).map(|n| (n,)),
    );
    refused(&mut database, &mut edges(&[(2, 1)]), ErrorKind::Data, "this constraint does not hold");
    refused(&mut database, &mut edges(&[(1, 3)]), ErrorKind::Data, "`next` has two values for one key");
    refused(&mut database, &mut edges(&[(2, 3), (3, 4)]), ErrorKind::Data, "overflow");
    refused(
        &mut database,
        edges(&[(2, 3)]).insert("seed", [(1,)]),
        ErrorKind::OutOfMemory,
        "evaluating grows",
    );
    refused(&mut database, edges(&[(2, 3)]).insert("n", join()), ErrorKind::TimedOut, "out of time");
    database.on_progress(|_| ControlFlow::Break(()));
    refused(&mut database, edges(&[(2, 3)]).insert("n", join()), ErrorKind::Cancelled, "cancelled");
    database.on_progress(|_| ControlFlow::Continue(()));
    assert_eq!(text(&database.commit(&edges(&[(2, 3)])).unwrap().get("path").unwrap().added), "1,3 2,3");
}

#[test]
fn whichever_allocation_fails_a_commit_changes_nothing() {
    let [_, mut database] = both(Device::Cpu, &format!("{PORTS} lanes[a] += 1 <- lane(a, _)."));
    database.commit(Transaction::new().insert("lane", [("A", "B")])).unwrap();
    let mut transaction = Transaction::new();
    transaction.execute(r#"+lane(b, "C") <- lane@prev(_, b)."#);
    for first in 0.. {
        database.refuse_allocations(first..u64::MAX);
        let outcome = database.commit(&transaction);
        database.refuse_allocations(0..0);
        if outcome.is_ok() {
            assert!(first > 20);
            break;
        }
        check_error(outcome, ErrorKind::OutOfMemory, "memory");
        assert_eq!(text(&database.read("lanes").unwrap()), "A,1");
    }
    assert_eq!(text(&database.read("lanes").unwrap()), "A,1 B,1");
}

#[test]
fn a_constraint_need_only_hold_at_the_end_and_a_commit_can_mend_one() {
    let mut database = open("a(x) -> int(x). b(x) -> int(x). a(x) -> b(x).");
    database.commit(Transaction::new().execute("+a(1).").execute("+b(x) <- a(x).")).unwrap();
    database.insert("a", [(2,)]).unwrap();
    check_error(database.query("a(x)", &[]), ErrorKind::Data, "x = 2");
    database.commit(Transaction::new().retract("a", [(2,)])).unwrap();
    assert_eq!(printed(&mut database, "a"), "1\n");
}

#[test]
fn a_large_change_recomputes_only_the_strata_that_it_reaches() {
    let mut database = open(&format!("{CLOSURE} {HUGE_JOIN} first(x) <- path(x, _), x < 2."));
    database.commit(Transaction::new().insert("n", (0..400).map(|n| (n,)))).unwrap();
    let seen = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    database.on_progress({
        let seen = seen.clone();
        move |progress| {
            seen.lock().unwrap().push(progress.activity.clone());
            ControlFlow::Continue(())
        }
    });
    let changes = database.commit(Transaction::new().insert("edge", (0..1500).map(|n| (n, n + 1)))).unwrap();
    assert_eq!(changes.iter().map(|it| it.added.len()).collect_vec(), [1500 * 1501 / 2, 2]);
    assert!(!seen.lock().unwrap().contains(&"evaluating far".to_owned()));
    let changes = database.commit(Transaction::new().retract("edge", [(749, 750)])).unwrap();
    assert_eq!(changes.get("path").unwrap().removed.len(), 750 * 751);
}

#[test]
fn the_other_calls_go_on_working_after_a_commit() {
    let mut database = open(&format!("{CLOSURE} edge(1, 2). edge(2, 3)."));
    database.commit(Transaction::new().retract("edge", [(1, 2)])).unwrap();
    database.insert("edge", [(3, 4)]).unwrap();
    check_error(database.count("path"), ErrorKind::Usage, "not up to date");
    assert_eq!(printed(&mut database, "path"), "2\t3\n2\t4\n3\t4\n");
    assert!(database.analyze(&["path"], Stage::Plan).unwrap().contains("path has 3 rows"));
    assert_eq!(database.count("path").unwrap(), 3);
}

#[test]
fn a_longer_program_keeps_the_facts() {
    let program =
        Program::from_text("test.logic", &format!("{PORTS} lane(\"A\", \"B\"). lane(\"B\", \"C\")."))
            .unwrap();
    let mut database = Database::open(&program, Options::default()).unwrap();
    database.commit(Transaction::new().retract("lane", [("A", "B")]).insert("lane", [("C", "D")])).unwrap();
    let longer =
        program.with_text("more.logic", "end(b) <- lane(_, b), !lane(b, _). lane(\"D\", \"E\").").unwrap();
    check_error(
        database.extend(&program.with_text("bad.logic", "!lane(_, \"D\").").unwrap()),
        ErrorKind::Data,
        "bad.logic",
    );
    database.extend(&longer).unwrap();
    assert_eq!(
        [printed(&mut database, "lane"), printed(&mut database, "end")],
        ["B\tC\nC\tD\nD\tE\n", "E\n"]
    );
    check_error(database.extend(&program), ErrorKind::Usage, "with_text");
}

#[test]
fn a_longer_program_must_suit_the_facts() {
    let rules = format!("{PORTS} a(1). f[x] = y -> int(x), int(y). start(p) <- lane(p, _). thing(t) -> .");
    let program = Program::from_text("test.logic", &rules).unwrap();
    let mut database = Database::open(&program, Options::default()).unwrap();
    database.commit(Transaction::new().execute(r#"+a(300). +f[1] = 5. +start("Z"). +thing(t)."#)).unwrap();
    let mut extend = |text| database.extend(&program.with_text("more.logic", text).unwrap());
    check_error(extend("a(x) -> uint8(x)."), ErrorKind::Data, "not 300");
    check_error(
        extend(r#"lang:derivationType[`f] = "Derived". f[x] = x + 1."#),
        ErrorKind::Usage,
        "`f` has facts",
    );
    check_error(extend("thing(t), id(t:i) -> int(i)."), ErrorKind::Usage, "`thing` has facts");
    extend("start(p) -> port(p).").unwrap();
    database.commit(Transaction::new().retract("start", [("Z",)])).unwrap();
    assert_eq!(database.count("start").unwrap(), 0);
}
