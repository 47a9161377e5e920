//! Runs that have to be stopped.

use std::io::{BufRead, BufReader};
use std::process::Command;

use crate::{ENDLESS, Folder, finish, start};

/// Doubles in size every round.
const EXPLOSIVE: &str = "n(1). n(2 * x), n(2 * x + 1) <- n(x).";

#[test]
fn running_out_of_time_gives_status_3() {
    Folder::new()
        .with("n.logic", ENDLESS)
        .corsac("run n.logic --device cpu --timeout 200ms")
        .check(3, &["time"]);
}

#[test]
fn running_out_of_memory_gives_status_3_and_leaves_old_files_alone() {
    let folder = Folder::new().with("n.logic", EXPLOSIVE).with("n.tsv", "old\n");
    folder.corsac("run n.logic --device cpu --memory-limit 32MiB --output n=n.tsv").check(3, &["memory"]);
    assert_eq!(folder.read("n.tsv"), "old\n");
}

#[test]
fn a_failure_in_a_shared_scan_blames_no_innocent_rule() {
    let rules = "t(x) <- int:range(1, 1000000, 1, x).
        huge(x, x * x, x * x * x) <- t(x).
        tiny(x) <- t(x), x = 7 % x.
        sum[] += x * 4000000000000 <- t(x).";
    let folder = Folder::new().with("n.logic", rules);
    let stopped =
        folder.corsac("run n.logic --disable inlining --count huge --count tiny --memory-limit 16MB");
    assert!(!stopped.stderr.contains("n.logic:3"), "{}", stopped.stderr);
    stopped.check(3, &["memory", "huge"]);
    folder
        .corsac("run n.logic --disable inlining --count tiny --count sum")
        .check(1, &["evaluating sum, in"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_gives_status_130() {
    let folder = Folder::new().with("n.logic", ENDLESS);
    let mut child = start(folder.0.path(), "run n.logic tc.logic --timeout 60s");
    // The warning about `edge` shows that the process is past its start.
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    Command::new("sh").args(["-c", &format!("sleep 1; kill -INT {}", child.id())]).status().unwrap();
    finish(child).check(130, &["interrupted", "evaluating n, in the rule at n.logic:1:7", "round "]);
}

#[test]
fn the_rule_that_grows_is_named_among_those_that_do_not() {
    let rules = "n(1). small(x) <- n(x), x < 9.
        n(x) <- small(x).
        wide(2 * x), wide(2 * x + 1) <- wide(x).
        wide(x) <- n(x).
        small(x) <- wide(x), x < 5.";
    let folder = Folder::new().with("n.logic", rules);
    folder
        .corsac("run n.logic --count n --memory-limit 32MiB")
        .check(3, &["evaluating wide, ", "rule at n.logic:3:9"]);
}

#[test]
fn rules_that_share_a_kernel_and_a_head_are_named_together() {
    let folder = Folder::new().with("n.logic", "n(1).\nn(2 * x) <- n(x).\nn(2 * x + 1) <- n(x).");
    folder.corsac("run n.logic --memory-limit 32MiB").check(3, &["rule at n.logic:2:1 or n.logic:3:1\n"]);
}

#[test]
fn one_huge_join_is_stopped_and_named() {
    let rules = "t(x) <- int:range(1, 100000, 1, x).\np(x) <- t(x), t(y), t(z), x * y + z * z < x - z.";
    let folder = Folder::new().with("p.logic", rules);
    folder
        .corsac("run p.logic --timeout 1s")
        .check(3, &["out of time", "evaluating p, in the rule at p.logic:2:1"]);
}

#[test]
fn the_time_limit_holds_while_a_pipe_is_silent() {
    let folder = Folder::new();
    let mut child = start(folder.0.path(), "run tc.logic --input edge=- --timeout 1s");
    let _open = child.stdin.take();
    finish(child).check(3, &["out of time", "while reading edge"]);
}

#[cfg(unix)]
#[test]
fn the_time_limit_holds_while_nothing_reads_standard_error() {
    let folder = Folder::new().with("n.logic", "n(x) <- int:range(1, 1000000, 1, x).");
    let mut child = start(folder.0.path(), "run n.logic --output n=/dev/stderr --timeout 1s");
    assert_eq!(child.wait().unwrap().code(), Some(3));
}

#[test]
fn a_computed_string_that_is_too_large_is_an_error() {
    let long = "a".repeat(120_000);
    for (rule, expected) in [
        ("p(s) <- w(s), string:match(s, s).", "regular expression"),
        (r#"p(t) <- w(s), t = string:replace[s, "a", s]."#, "beyond 1 GiB"),
    ] {
        let folder =
            Folder::new().with("p.logic", format!("w(s) -> string(s).\n{rule}")).with("w.tsv", &long);
        folder.corsac("run p.logic -F . --count p").check(1, &[expected, "p.logic:2:1"]);
    }
}

#[cfg(unix)]
#[test]
fn the_memory_limit_holds_while_a_file_is_read() {
    let folder = Folder::new().with("in/edge.tsv", "1\t2\n".repeat(1 << 20));
    folder.corsac("run tc.logic -F in --memory-limit 8MiB").check(3, &["memory while reading in/edge.tsv"]);
    folder
        .corsac("run tc.logic --input edge=/dev/zero --memory-limit 8MiB")
        .check(3, &["memory while reading"]);
}

/// `script` gives the command a terminal.
#[cfg(target_os = "linux")]
#[test]
fn a_terminal_shows_a_live_line_and_erases_it() {
    let folder = Folder::new().with("n.logic", ENDLESS);
    let outcome = folder.shell("TERM=xterm script -qec '$CORSAC run n.logic --timeout 1500ms' /dev/null");
    let lines = Vec::from_iter(outcome.stdout.split("\r\x1b[K"));
    let [.., live, last] = lines[..] else { panic!("{lines:?} {}", outcome.stderr) };
    assert!(live.starts_with("stratum 1/1, round ") && live.contains(" rows, "), "{live:?}");
    assert!(live.contains("B on the cpu, ") && last.starts_with("error: out of time"), "{lines:?}");
}
