//! The front end from the outside: text in, the printed core program or the errors out.

mod accepted;
mod best;
mod binding;
mod entities;
mod grouping;
mod limits;
mod mistakes;
mod modules;
mod pragmas;
mod random;
mod syntax_errors;
mod types;
mod unsupported;
mod verify;

use corsac_frontend::{Diagnostics, Program, Source, compile};
use expect_test::Expect;
use itertools::Itertools;

fn source(name: &str, text: &str) -> Source {
    Source { name: name.into(), text: text.into() }
}

fn compile_text(text: &str) -> Result<Program, Diagnostics> {
    compile(&[source("a.logic", text)])
}

#[track_caller]
fn accept(text: &str) -> Program {
    compile_text(text).unwrap_or_else(|errors| panic!("{errors}"))
}

#[track_caller]
fn refuse(text: &str) -> String {
    compile_text(text).expect_err("the program is wrong").to_string()
}

#[track_caller]
fn check_core(text: &str, expected: Expect) {
    expected.assert_eq(&accept(text).to_string());
}

/// Checks the facts and rules of the core program, each once.
#[track_caller]
fn check_clauses(text: &str, expected: Expect) {
    let printed = accept(text).to_string();
    let clauses = printed.lines().filter(|line| line.ends_with('.') && !line.contains(" -> "));
    expected.assert_eq(&clauses.unique().map(|line| format!("{line}\n")).join(""));
}

/// Checks the errors of several programs, each with its place, message and help.
#[track_caller]
fn check_errors(texts: &[&str], expected: Expect) {
    let mut brief = String::new();
    for text in texts {
        brief += &format!("{}\n", text.replace('\n', " ⏎ "));
        for line in refuse(text).lines() {
            if let Some(message) = line.strip_prefix("a.logic:") {
                brief += &format!("  {}\n", message.replacen(" error:", "", 1));
            } else if let Some((_, help)) = line.split_once("= help: ") {
                brief += &format!("    {help}\n");
            }
        }
    }
    expected.assert_eq(&brief);
}
