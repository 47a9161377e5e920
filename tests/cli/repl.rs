//! `corsac repl`, with piped input.

use crate::{CLOSURE, ENDLESS, Folder, Outcome, PATHS};

fn repl(folder: Folder, arguments: &str, script: impl AsRef<[u8]>) -> Outcome {
    let folder = folder.with("script", script);
    let outcome = folder.shell(&format!("XDG_STATE_HOME=$PWD/state $CORSAC repl {arguments} < script"));
    assert!(!folder.0.path().join("state").exists());
    outcome
}

fn answers(script: &str) -> String {
    repl(Folder::new(), "", script).success()
}

#[track_caller]
fn check_went_on(outcome: Outcome, stdout: &str, words: &[&str]) {
    assert_eq!(outcome.stdout, stdout, "{}", outcome.stderr);
    Outcome { stdout: String::new(), ..outcome }.check(1, words);
}

#[test]
fn a_program_is_built_up_from_nothing() {
    let script = "edge(1, 2). edge(2, 3).
        path(x, y) <- edge(x, y).
        path(x, z) <- // Not the end.
            path(x, y), /* Nor. this. */
            edge(y, z).
        edge(3, 4), edge(7, 8).
        ?- path(1, y).
        ?- path(1, 4). ?- path(4, 1).
        _(x) <- path(x, 3). _(x) <- path(x, 8).
        why path(1, 2)
        quit
        count path";
    let proof = "path(1, 2)  by <repl 2>:1:1\n└─ edge(1, 2)  (input)\n";
    assert_eq!(answers(script), format!("2\n3\n4\ntrue\nfalse\n1\n2\n7\n{proof}"));
}

#[test]
fn strings_and_decimals_end_no_clause() {
    assert_eq!(answers("price(\"a. \\\" // b\",\n1.5\n).\nprint price"), "a. \" // b\t1.5\n");
}

#[test]
fn the_updates_of_a_line_are_one_transaction_whose_changes_are_shown() {
    let script = "-edge(1, 2). +edge(10, 11).\n+edge(0, y) <- int:range(21, 27, 1, y).";
    let added = String::from_iter((21..26).map(|y| format!("+path(0, {y})\n")));
    let expected = format!("-path(1, 2)\n-path(1, 10)\n+path(2, 11)\n+path(10, 11)\n{added}+path: 2 more\n");
    assert_eq!(repl(Folder::new(), "tc.logic -F in", script).success(), expected);
    let script = "f[\"a\"] = 1. big(k) <- f[k] > 1.\n^f[\"a\"] = 2.\nprint f";
    assert_eq!(answers(script), "+big(\"a\")\na\t2\n");
}

#[test]
fn a_retracted_fact_can_be_stated_again() {
    let script = "p(1).\n-p(1).\n?- p(1).\np(1).\n?- p(1).\n-p(1).\np(1). q(x) <- p(x).\n?- q(1).";
    assert_eq!(answers(script), "false\ntrue\ntrue\n");
}

#[test]
fn commands_leave_their_names_to_predicates() {
    let script = "list(1). count [1] = 2. why(x) <- list(x). quit().
        print list
        :count count.
        why why(1). list";
    let proof = "why(1)  by <repl 1>:1:25\n└─ list(1)  (input)\n";
    let list = "list(_)\tinput\ncount(_, _)\tinput\nwhy(_)\tderived\nquit()\tinput\n";
    assert_eq!(answers(script), format!("1\ncount\t1\n{proof}{list}"));
    let text = repl(Folder::new(), "tc.logic -F in", "explain path\n:help").success();
    assert!(text.contains("path.delta") && text.contains("why FACT"), "{text}");
}

#[test]
fn files_of_rules_and_of_data_are_loaded() {
    let folder = Folder::new().with("far away.logic", "far(y) <- path(1, y).").with("more.csv", "10,11\n");
    let script = "load far\\ away.logic in/edge.tsv tc.logic\nprint path\ninput edge=\"more.csv\"\nprint far";
    assert_eq!(repl(folder, "", script).success(), format!("{PATHS}2\n10\n11\n"));
}

#[test]
fn a_mistake_leaves_all_as_it_was() {
    let script = b"edge(x, _) -> x > 0.
        edge(5, 6). near(x) <- edge(x, _), nothing(x).
        edge(x, _) -> x > 1.
        edge(7, 8). edge(0, 1).
        +edge(7, 8). +edge(0, 1).
        edge(\"a\", 1).
        \xff
        :frob
        print near
        why path(9, 9)
        print path
        edge(1,";
    let words =
        ["<repl 2>:1:", "`:frob`", "UTF-8", "no predicate `near`", "does not hold", "10 commands failed"];
    check_went_on(repl(Folder::new(), "tc.logic -F in", script), PATHS, &words);
}

#[test]
fn a_bad_file_leaves_nothing_behind() {
    let folder = Folder::new().with("bad.tsv", "5\t6\n7\tx\n").with("bad.logic", "p(x) <- ");
    let script =
        "input edge=bad.tsv\ninput edge=gone.tsv\ninput edge=-\nload bad.logic\nload tc.logic\nprint path";
    let words = ["bad.tsv:2", "gone.tsv", "standard input", "bad.logic:1", "already", "5 commands failed"];
    check_went_on(repl(folder, "tc.logic -F in", script), PATHS, &words);
    repl(Folder::new().with("in/edge.tsv", "1\t2\n7\tx\n"), "tc.logic -F in", "list")
        .check(1, &["edge.tsv:2"]);
}

#[test]
fn loaded_rows_that_break_a_constraint_can_be_retracted() {
    let folder = Folder::new().with("tc.logic", format!("{CLOSURE} edge(x, _) -> x > 1."));
    let script = "load tc.logic\nload in/edge.tsv\n-edge(1, 2).\nprint edge";
    let outcome = repl(folder, "", script);
    assert!(outcome.stdout.ends_with("2\t10\n"), "{}", outcome.stderr);
    assert!(outcome.stderr.contains("retract those at fault") && outcome.stderr.contains("1 command failed"));
}

#[test]
fn each_command_has_its_own_time_limit() {
    let script = format!("p(1).\n{ENDLESS}\ncount n\ncount n\ncount p");
    check_went_on(
        repl(Folder::new(), "--timeout 1s", script),
        "p\t1\n",
        &["out of time", "2 commands failed"],
    );
}
