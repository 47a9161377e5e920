//! What Tab offers: commands where an entry starts, files where a command takes them, and predicates.

use corsac::{Predicate, Program};
use itertools::Itertools;
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::validate::Validator;
use rustyline::{Context, Helper};

use super::command::{COMMANDS, Command};
use super::scan;
use crate::cli::screen;

pub struct Completion {
    pub program: Program,
    /// Whether the line is the first of its entry.
    pub starts_entry: bool,
}

impl Completer for Completion {
    type Candidate = Pair;

    fn complete(&self, line: &str, at: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = &line[..at];
        let command = Command::starting(typed.trim_start()).filter(|_| self.starts_entry);
        let wants_file = command.is_some_and(|(command, arguments)| match command {
            Command::Load => !arguments.is_empty(),
            Command::Input => arguments.contains('='),
            _ => false,
        });
        if wants_file {
            let (start, mut files) = FilenameCompleter::new().complete_path(line, at)?;
            files.retain(|file| !file.replacement.contains(screen::is_dangerous));
            return Ok((start, files));
        }
        let (before, word) = typed.split_at(typed.trim_end_matches(scan::is_name_part).len());
        let (has_colon, word) = word.strip_prefix(':').map_or((false, word), |word| (true, word));
        let commands =
            COMMANDS.iter().map(|(name, _)| *name).filter(|_| self.starts_entry && before.trim().is_empty());
        let predicates = self.program.predicates().map(Predicate::name).filter(|_| !has_colon);
        let names = commands.chain(predicates).filter(|name| name.starts_with(word)).sorted().dedup();
        let pairs = names.map(|name| Pair { display: name.to_owned(), replacement: name.to_owned() });
        Ok((at - word.len(), pairs.collect()))
    }
}

impl Hinter for Completion {
    type Hint = String;
}

impl Highlighter for Completion {}
impl Validator for Completion {}
impl Helper for Completion {}
