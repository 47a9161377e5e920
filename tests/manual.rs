//! The language reference is true: its examples give what it shows, and its sums are as exact as it says.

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
            let error = evaluate(&format!("{twice} {rest}"), &["sum"]).err().expect("it overflows");
            assert_eq!(error.kind(), ErrorKind::Data);
        }

        // The third and fourth values are summed together first.
        let series = format!(
            "v[1] = -{largest}. v[2] = 0. v[3] = {largest}. v[4] = {largest}.
             s[d] = t <- series<<t = runtotal[d](x)>> v[d] = x."
        );
        let sums = format!("s: (1, -{largest}) (2, -{largest}) (3, 0) (4, {largest})");
        assert_eq!(outcome(&series, &["s"]), sums);
        let error = evaluate(&format!("{series} v[5] = {least}."), &["s"]).err().expect("it overflows");
        assert_eq!(error.kind(), ErrorKind::Data);
    }
    let mean = "v(9000000000000000000). v(-1). v(-2). w(x) <- v(x) ; int:range(1, 97, 1, x).
                mean[] = m <- agg<<m = average(x)>> w(x).";
    assert_eq!(outcome(mean, &["mean"]), "mean: (90000000000000047.5)");
}
