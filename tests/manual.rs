//! The language reference is true: its examples give what it shows, its sums are as exact as it says, and what
//! a declaration promises is checked.

use std::{env, fs};

use corsac::{Database, Device, Error, ErrorKind, Format, Options, Program, Value};
use itertools::Itertools;

const SOURCE: &str = "a.logic";

/// Evaluates every predicate that is `wanted`, or all of them if none is.
fn evaluate(text: &str, wanted: &[&str]) -> Result<Database, Error> {
    let program = Program::from_text(SOURCE, text)?;
    let mut options = Options::default();
    options.device = Device::Cpu;
    options.allow_files = true;
    let mut database = Database::open(&program, options)?;
    let all = program.predicates().map(|predicate| predicate.name()).collect_vec();
    database.evaluate(if wanted.is_empty() { &all } else { wanted })?;
    Ok(database)
}

/// A line such as `path: (1, 2) (1, 3)` for each predicate, or the error.
fn outcome(text: &str, wanted: &[&str]) -> String {
    let line = |database: &Database, name: &str| {
        let mut printed = Vec::new();
        database.write(name, Format::Tsv, &mut printed).unwrap();
        let rows = String::from_utf8(printed).unwrap().replace("()", "").replace('\t', ", ");
        format!("{name}:{}", rows.lines().map(|row| format!(" ({row})")).join(""))
    };
    match evaluate(text, wanted) {
        Ok(database) => wanted.iter().map(|name| line(&database, name)).join("\n"),
        Err(error) => error.to_string(),
    }
}

#[test]
fn each_example_gives_what_follows_it() {
    // The page's files are named relative to the current folder, which no other test here minds.
    let folder = tempfile::tempdir().unwrap();
    env::set_current_dir(&folder).unwrap();

    let fenced = include_str!("../docs/language.md").split("```").skip(1).step_by(2);
    let mut blocks = fenced.map(|block| block.split_once('\n').expect("a fence ends its line"));
    let (mut examples, mut faults) = (0, Vec::new());
    while let Some((kind, text)) = blocks.next() {
        if let Some(file) = kind.strip_prefix("csv ") {
            fs::write(file, text).unwrap();
            continue;
        }
        let ("logiql", Some(("text", shown))) = (kind, blocks.next()) else {
            panic!("no result follows:\n{text}")
        };
        let names =
            shown.lines().map(|line| line.split(' ').next().unwrap_or_default().trim_end_matches(':'));
        let wanted = names.filter(|_| !shown.starts_with(SOURCE)).collect_vec();
        let found = outcome(text, &wanted);
        if found != shown.trim_end() {
            faults.push(format!("{text}\ngives\n{found}\n\nand not\n{shown}"));
        }
        examples += 1;
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(examples > 20);
}

#[test]
fn running_totals_match_a_plain_loop() {
    let text = "v[g, d] = (d * 37 + g) % 101 - 50 <- int:range(0, 2, 1, g), int:range(0, 700 * g, 1, d).
                stop(d) <- v[2, d] = 7.
                all[g, d] = s <- series<<s = runtotal[d](x)>> v[g, d] = x.
                since[g, d] = s <- series<<s = runtotal[d](x) resets at stop(d)>> v[g, d] = x.";
    let database = evaluate(text, &["all", "since"]).unwrap();
    let value = |g: i64, d: i64| (d * 37 + g) % 101 - 50;
    for (name, resets) in [("all", false), ("since", true)] {
        let mut expected = Vec::new();
        for g in 0..=2 {
            let mut sum = 0;
            for d in 0..=700 * g {
                sum = value(g, d) + if resets && value(2, d) == 7 { 0 } else { sum };
                expected.push([g, d, sum].map(Value::Int));
            }
        }
        assert_eq!(database.rows(name).unwrap(), expected, "{name}");
    }
}

#[test]
fn a_sum_in_several_steps_fails_only_if_the_result_does_not_fit() {
    for (largest, least) in
        [("9223372036854775807", "1"), ("999999999999999999.999999999999999999", "0.000000000000000001")]
    {
        let twice = format!("v[1] = {largest}. v[2] = {largest}. sum[] += v[_].");
        assert_eq!(outcome(&format!("{twice} sum[] += -v[1]."), &["sum"]), format!("sum: ({largest})"));
        for rest in [format!("sum[] += {least} - v[1]."), "sum[] += v[_]. sum[] += 0.".into()] {
            let error = evaluate(&format!("{twice} {rest}"), &["sum"]).expect_err("it overflows");
            assert_eq!(error.kind(), ErrorKind::Data);
        }

        // The third and fourth values are summed together first.
        let series = format!(
            "v[1] = -{largest}. v[2] = 0. v[3] = {largest}. v[4] = {largest}.
             s[d] = t <- series<<t = runtotal[d](x)>> v[d] = x."
        );
        let sums = format!("s: (1, -{largest}) (2, -{largest}) (3, 0) (4, {largest})");
        assert_eq!(outcome(&series, &["s"]), sums);
        let error = evaluate(&format!("{series} v[5] = {least}."), &["s"]).expect_err("it overflows");
        assert_eq!(error.kind(), ErrorKind::Data);
    }
    let mean = "v(9000000000000000000). v(-1). v(-2). w(x) <- v(x) ; int:range(1, 97, 1, x).
                mean[] = m <- agg<<m = average(x)>> w(x).";
    assert_eq!(outcome(mean, &["mean"]), "mean: (90000000000000047.5)");
}

#[track_caller]
fn check(text: &str, expected: &str) {
    let name = expected.split_once(':').expect("a result starts with its predicate").0;
    assert_eq!(outcome(text, &[name]), expected, "{text}");
}

#[track_caller]
fn check_fails(text: &str, expected: &str) {
    let error = evaluate(text, &[]).err().unwrap_or_else(|| panic!("{text} succeeds"));
    assert!(error.kind() == ErrorKind::Data && error.to_string().contains(expected), "{text}\n{error}");
}

#[test]
fn ints_are_aggregated_before_they_become_decimals() {
    let program = |ints: &str, rules: &str| {
        let ints =
            ints.replace('B', "1000000000000000000").split(' ').map(|int| format!("n({int}).")).join(" ");
        format!("s[] = v -> decimal(v). m(-1.5). {ints} {rules}")
    };
    for (operator, fold, fitting, result, unfitting) in [
        ("+=", "total", "B -7", "999999999999999993", "B 5"),
        ("min=", "min", "B -7", "-7", "-B 5"),
        ("max=", "max", "-B -7", "-7", "B 5"),
    ] {
        for rule in [format!("s[] {operator} x <- n(x)."), format!("s[] = t <- agg<<t = {fold}(x)>> n(x).")] {
            check(&program(fitting, &rule), &format!("s: ({result})"));
            check_fails(&program(unfitting, &rule), "overflow");
        }
    }
    for (operator, ints, result) in [
        ("+=", "B", Some("999999999999999998.5")),
        ("+=", "B 2", None),
        ("max=", "B", None),
        ("max=", "-B", Some("-1.5")),
        ("max=", "-B -1", Some("-1")),
        ("min=", "-B", None),
        ("min=", "B", Some("-1.5")),
        ("min=", "B -2", Some("-2")),
    ] {
        let text = program(ints, &format!("s[] {operator} x <- n(x). s[] {operator} x <- m(x)."));
        match result {
            Some(result) => check(&text, &format!("s: ({result})")),
            None => check_fails(&text, "overflow"),
        }
    }
    check(
        "n(1, 3). n(2, 2). n(3, 1). m(2, 2.0). m(3, 1.5). m(4, 0.5). s[k] max= x <- n(k, x). s[k] max= x <- m(k, x).",
        "s: (1, 3) (2, 2) (3, 1.5) (4, 0.5)",
    );

    let series = "r[d] = t -> int(d), decimal(t). r[d] = t <- series<<t = runtotal[d](d)>> n(d).";
    check(&program("1 2", series), "r: (1, 1) (2, 3)");
    check_fails(&program("1 B", series), "overflow");
    let mean = "s[] = t <- agg<<t = average(x)>> n(x).";
    check(&program("-B -999999999999999999", mean), "s: (-999999999999999999.5)");
    check_fails(&program("1700000000000000000 1700000000000000002", mean), "overflow");
}

#[test]
fn a_float_total_that_is_nan_in_one_step_has_no_value() {
    let data = "n(0, 1f). n(1, 1e308 * 10f). n(1, -1e308 * 10f). n(2, 4f). m(1, 2f). m(2, 2f). m(3, 2f).";
    check(&format!("{data} s[k] += x <- n(k, x). s[k] += x <- m(k, x)."), "s: (0, 1.0) (2, 6.0) (3, 2.0)");
    check(&format!("{data} s[k] = t <- series<<t = runtotal[k](x)>> n(k, x)."), "s: (0, 1.0)");
}

#[test]
fn an_expanded_predicate_is_checked_at_each_use() {
    let derived = |name: &str, condition: &str| {
        format!(r#"{name}[x] = y -> int(x), int(y){condition}. lang:derivationType[`{name}] = "Derived". "#)
    };
    let overlapping = derived("f", "") + "f[x] = 1 <- x <= 5. f[x] = 2 <- x >= 5.";
    let bounded = derived("f", ", y >= 0") + "f[x] = 1 <- x < 5. f[x] = -1 <- x = 5. f[x] = 2 <- x > 5.";
    for (function, fault) in [
        (overlapping, "`f` has two values for one key\n  it fails for x = 5, y = "),
        (bounded, "y >= 0.\n  it fails for x = 5, y = -1"),
    ] {
        for rule in [
            "o(x) <- n(x), f[x] < 2.".to_owned(),
            "o(x) <- n(x), !(f[x] != 1).".to_owned(),
            "o(x) <- n(x), (x > 9 ; f[x] < 2).".to_owned(),
            "k[x] += f[x] <- n(x). o(x) <- k[x] = 1.".to_owned(),
            derived("g", "") + "g[x] = f[x + 1]. o(x) <- n(x), g[x - 1] < 2.",
        ] {
            check(&format!("{function} n(4). n(6). {rule}"), "o: (4)");
            check_fails(&format!("{function} n(4). n(5). {rule}"), fault);
        }
    }
}

#[test]
fn constructors_and_reference_modes_stay_one_to_one() {
    let schema = "t(x) -> . mk[k] = x -> int(k), t(x). lang:constructor(`mk).";
    for rules in ["t(x), mk[1] = x. mk[2] = x <- mk[1] = x.", "mk[1] = x, mk[2] = x."] {
        check_fails(&format!("{schema} {rules}"), "`mk` gives one entity for two keys");
    }
    check(&format!("{schema} +t(_). mk[2] = x <- t(x). o(k) <- mk[k] = _."), "o: (2)");

    let named = format!(r#"{schema} t(x), code(x:c) -> string(c). mk[1] = x, code(x:"a")."#);
    check(&format!(r#"{named} mk[2] = x, code(x:"b")."#), "mk: (1, a) (2, b)");
    check_fails(&format!(r#"{named} mk[2] = x, code(x:"a")."#), "`code` gives one value to two entities");
}

#[test]
fn an_argument_belongs_to_its_declared_subtype() {
    let schema =
        r#"a(x), ac(x:n) -> string(n). b(x) -> a(x). lang:entity(`b). +b("1"). +a("2"). r(x) -> b(x)."#;
    for rule in ["r(x) <- a(x).", "r(x) <- b(x) ; a(x).", r#"+r(x), +ac(x:"2")."#] {
        let fault = "argument 1 of `r` must be an entity of `b`\n  it fails for x = \"2\"";
        check_fails(&format!("{schema} {rule}"), fault);
    }
    for rule in ["r(x) <- a(x), b(x).", r#"r(x) <- ac(x:"1")."#] {
        check(&format!("{schema} {rule}"), "r: (1)");
    }
}

#[test]
fn a_file_in_the_older_dialect_has_no_offsets() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "7,70\n8,80\n").unwrap();
    let text = format!(
        r#"_r[k] = v -> int(k), int(v). lang:physical:filePath[`_r] = {:?}.
           lang:physical:storageModel[`_r] = "DelimitedFile". o(k, v) <- _r[k] = v."#,
        file.path()
    );
    check(&text, "o: (7, 70) (8, 80)");
}

#[test]
fn every_head_of_a_grouping_is_a_result() {
    let text = "p(1). p(2). first(x), next(x, y) <- list<<>> p(x).
                n[] = c, mean[] = m <- agg<<c = count(), m = average(x)>> p(x).";
    let program = Program::from_text(SOURCE, text).unwrap();
    let results = program.predicates().filter(|each| each.is_output()).map(|each| each.name());
    assert_eq!(results.collect_vec(), ["first", "next", "n", "mean"]);
}
