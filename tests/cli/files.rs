//! Input and output files.

use std::fs;
use std::io::{BufRead, BufReader, Write};

use crate::{ENDLESS, Folder, PATHS, finish, start};

#[test]
fn inputs_add_up() {
    let folder = Folder::new().with("a.csv", "x,y\n10,11\n").with("b.tbl", "11|12|\n");
    let outcome = folder.corsac("run tc.logic -F in --input edge=a.csv --input edge=b.tbl --count path");
    assert_eq!(outcome.success(), "path\t10\n");
}

#[test]
fn a_missing_input_is_warned_of_with_the_files_looked_for() {
    let outcome = Folder::new().corsac("run tc.logic -F . --print path");
    outcome.check(0, &["warning: tc.logic:2:5: `edge`", "edge.facts", "edge.csv", ".gz"]);
}

#[test]
fn results_go_to_files() {
    let folder = Folder::new();
    assert_eq!(folder.corsac("run tc.logic -F in --output path=p.csv").success(), "");
    assert_eq!(folder.read("p.csv"), PATHS.replace('\t', ","));

    assert_eq!(folder.corsac("run tc.logic -F in -D out/default").success(), "");
    assert_eq!(folder.list("out/default"), ["path.tsv"]);
    assert_eq!(folder.read("out/default/path.tsv"), PATHS);

    assert_eq!(folder.corsac("run tc.logic -F in -D asked --count edge").success(), "edge\t2\n");
    assert_eq!(folder.list("asked"), ["edge.tsv"]);
}

#[test]
fn every_type_is_read_and_printed() {
    let program = "p(d, f, b, t) -> decimal(d), float(f), boolean(b), datetime(t).";
    let rows =
        "10.50,1e3,true,1998-12-01T00:00:00\n-0.25,0.1,false,1998-12-01 08:30:00\n9.0,-2,true,0001-01-01\n";
    let folder = Folder::new().with("p.logic", program).with("p.csv", rows);
    let printed =
        "-0.25\t0.1\tfalse\t1998-12-01T08:30:00\n9\t-2.0\ttrue\t0001-01-01\n10.5\t1000.0\ttrue\t1998-12-01\n";
    assert_eq!(folder.corsac("run p.logic -F . --print p -D out").success(), printed);
    assert_eq!(folder.corsac("run p.logic -F out --print p").success(), printed);
}

#[test]
fn a_guess_about_a_file_is_warned_of_once() {
    let folder =
        Folder::new().with("p.logic", "p(a, b) -> string(a), string(b).").with("p.csv", "a,b\nx,y\n");
    let outcome = folder.corsac("run p.logic -F . --print p --repeat 2");
    assert_eq!((outcome.status, &*outcome.stdout), (Some(0), "x\ty\n"));
    assert_eq!(outcome.stderr.matches("warning:").count(), 1, "{}", outcome.stderr);
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read_once_even_if_its_rows_are_loaded_twice() {
    let program = "item(k, v, w) -> int(k), int(v), int(w). value[k] = v <- item(k, v, _).";
    let folder = Folder::new().with("p.logic", program);
    let mut child = start(folder.0.path(), "run p.logic --input item=/dev/stdin --print value");
    child.stdin.take().unwrap().write_all(b"1\t5\t0\n1\t5\t1\n").unwrap();
    assert_eq!(finish(child).success(), "1\t5\n");
}

#[test]
fn a_program_imports_and_exports_relative_to_the_current_folder() {
    let program = r#"
        raw(a, n) -> string(a), int(n).
        lang:physical:filePath[`raw] = "in/raw.csv".
        lang:physical:delimiter[`raw] = ";".
        twice(a, n) -> string(a), int(n).
        lang:physical:filePath[`twice] = "twice.txt".
        lang:physical:fileMode[`twice] = "export".
        twice(a, 2 * n) <- raw(a, n)."#;
    let folder = Folder::new().with("in/p.logic", program);
    folder.corsac("run in/p.logic").check(1, &["cannot read in/raw.csv"]);
    let folder = folder.with("in/raw.csv", "b;2\na,z;1\n");
    folder.corsac("explain in/p.logic").success();
    assert_eq!(folder.list("."), ["in", "tc.logic"]);
    folder.corsac("run in/p.logic --output raw=twice.txt").check(2, &["two results"]);
    assert_eq!(folder.corsac("run in/p.logic -F in").success(), "");
    assert_eq!(folder.read("twice.txt"), "\"a,z\",2\nb,4\n");
    fs::remove_file(folder.0.path().join("twice.txt")).unwrap();
    assert_eq!(folder.corsac("run in/p.logic --count raw").success(), "raw\t2\n");
    assert_eq!(folder.read("twice.txt").lines().count(), 2);
}

#[test]
fn a_missing_output_folder_is_found_before_evaluation() {
    let folder = Folder::new().with("n.logic", ENDLESS);
    folder
        .corsac("run n.logic --timeout 20s --output n=absent/n.tsv")
        .check(1, &["cannot write absent/n.tsv"]);
    folder
        .corsac("run n.logic --timeout 20s --stats absent/s.json")
        .check(1, &["cannot write absent/s.json"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let edges = String::from_iter((0..100_000).map(|n| format!("{n}\t{n}\n")));
    let folder = Folder::new().with("in/edge.tsv", edges);
    let mut child = start(folder.0.path(), "run tc.logic -F in --print edge --stats s.json");
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next();
    assert_eq!(first.unwrap().unwrap(), "0\t0");
    assert_eq!(finish(child).success(), "");
    assert!(folder.read("s.json").contains("100000"));
}

#[test]
fn every_format_that_is_written_is_found_in_a_folder_and_reads_back() {
    let declaration =
        "p(s, n, d, f, b, t) -> string(s), int(n), decimal(d), float(f), boolean(b), datetime(t).";
    let rows = "\t-1\t0.000000000000000001\tinf\tfalse\t0001-01-01\n#s\\t\"\t7\t-2.5\t0.1\ttrue\t1998-12-01T08:30:00.000001\n";
    for extension in ["tsv", "csv", "jsonl", "parquet", "arrow", "csv.gz", "jsonl.zst"] {
        let folder = Folder::new().with("p.logic", declaration).with("given.facts", rows);
        folder.corsac(&format!("run p.logic --input p=given.facts --output p=in/p.{extension}")).success();
        assert_eq!(folder.corsac("run p.logic -F in --output p=-").stdout, rows, "{extension}");
    }
}

#[cfg(unix)]
#[test]
fn standard_input_may_have_any_format() {
    let folder = Folder::new();
    for name in ["e.csv.gz", "e.jsonl", "e.parquet"] {
        folder.corsac(&format!("run tc.logic -F in --output edge={name}")).success();
        assert_eq!(
            folder.shell(&format!("cat {name} | $CORSAC run tc.logic --input edge=- --print path")).success(),
            PATHS
        );
    }
    folder
        .shell("printf '1 2\\n3 x' | $CORSAC run tc.logic --input edge=-")
        .check(1, &["<stdin>:2: column 2 (y)"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_standard_stream_is_the_same_under_its_other_name() {
    let folder = Folder::new().with("log", "old\n");
    folder.shell("$CORSAC run tc.logic -F in --output path=/dev/stdout >> log").success();
    assert_eq!(folder.read("log"), format!("old\n{PATHS}"));
    folder.corsac("run tc.logic --input edge=- --input edge=/dev/stdin").check(2, &["standard input"]);
}

#[test]
fn a_flag_for_one_predicate_overrules_one_for_all() {
    let program = "a(s, d) -> string(s), decimal(d). b(t, d) -> datetime(t), decimal(d).";
    let folder = Folder::new()
        .with("p.logic", program)
        .with("a.csv", b"1;2\nname:price\n\"\xd0\":1,234\n")
        .with("b.tsv", "01/02/2024=1,234\nnever=1\n");
    let flags = "--skip-lines a=1 --header a=yes --delimiter b== --delimiter : --encoding a=cp1251 --quoting a=none \
                 --input-format a=tsv --decimal-mark comma --decimal-mark b=point --date-order dmy";
    folder.corsac(&format!("run p.logic -F . --print b {flags} --skip-bad-rows=a")).check(1, &["b.tsv:2"]);
    let outcome = folder.corsac(&format!("run --skip-bad-rows p.logic -F . --print a --print b {flags}"));
    assert_eq!(outcome.stdout, "\"Р\"\t1.234\n2024-02-01\t1234\n", "{}", outcome.stderr);
    assert!(
        outcome.stderr.starts_with("warning: ./b.tsv: skipped 1 bad row: ./b.tsv:2:"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn formulas_are_escaped_on_request() {
    let folder = Folder::new().with("p.logic", r#"p("=1+1", -2)."#);
    folder.corsac("run p.logic --output p=plain.csv").success();
    folder.corsac("run p.logic --output p=safe.csv --escape-formulas").success();
    assert_eq!([folder.read("plain.csv"), folder.read("safe.csv")], ["=1+1,-2\n", "'=1+1,-2\n"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_that_fails_leaves_the_old_file_and_nothing_else() {
    let folder = Folder::new().with("n.logic", "n(x * x) <- int:range(1, 100000, 1, x).");
    for name in ["n.csv", "n.parquet"] {
        fs::write(folder.0.path().join("in").join(name), "old").unwrap();
        folder
            .shell(&format!("ulimit -f 16; $CORSAC run n.logic --output n=in/{name}"))
            .check(1, &["cannot write"]);
        assert_eq!(folder.read(&format!("in/{name}")), "old");
    }
    assert_eq!(folder.list("in"), ["edge.tsv", "n.csv", "n.parquet"]);
    folder.shell("$CORSAC run n.logic > /dev/full").check(1, &["No space left"]);
}

#[test]
fn a_message_has_no_control_characters() {
    let folder =
        Folder::new().with("p.logic", "p(x) <- q(y). // \x1b[2J\u{202e}").with("\x1b]0.tsv", "1\t\x1b[31m\n");
    for outcome in [folder.corsac("check p.logic"), folder.corsac("run tc.logic --input edge=\x1b]0.tsv")] {
        assert!(!outcome.stderr.contains(['\x1b', '\u{202e}']), "{:?}", outcome.stderr);
        outcome.check(1, &["error"]);
    }
}
