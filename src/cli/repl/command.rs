//! The commands, and how they are told from clauses about predicates of the same names.

use super::scan;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Why,
    Explain,
    Load,
    Input,
    Print,
    Count,
    List,
    Help,
    Quit,
}

pub const COMMANDS: [(&str, Command); 10] = [
    ("why", Command::Why),
    ("explain", Command::Explain),
    ("load", Command::Load),
    ("input", Command::Input),
    ("print", Command::Print),
    ("count", Command::Count),
    ("list", Command::List),
    ("help", Command::Help),
    ("quit", Command::Quit),
    ("exit", Command::Quit),
];

pub const HELP: &str = "\
edge(1, 2).                 add a fact
path(x, y) <- edge(x, y).   add a rule, a declaration or a constraint
+edge(2, 3). -edge(1, 2).   insert, retract and with ^ upsert, as one transaction
?- path(1, y).              ask a query
_(y) <- path(_, y).         ask a query with clauses that define _
why FACT                    show how a fact follows from the input facts
explain PRED                show the plan of a predicate
load FILE...                add files of rules, or of data named after their predicates
input PRED=FILE             add the rows of a file to a predicate
print PRED                  show the rows of a predicate
count PRED                  show how many rows it has
list                        show the predicates
help                        show this
quit                        leave, as Ctrl-D does

A command may start with a colon. Tab completes. Ctrl-C stops a command, or clears the line.";

impl Command {
    /// The command that starts the text, and all that follows its name.
    pub fn starting(text: &str) -> Option<(Self, &str)> {
        let (word, rest) = scan::split_name(text.strip_prefix(':').unwrap_or(text));
        let &(_, command) = COMMANDS.iter().find(|(name, _)| *name == word)?;
        // The name of a predicate is always followed by its arguments or its stage.
        let is_atom = rest.trim_start_matches([' ', '\t']).starts_with(['(', '[', '@']);
        (text.starts_with(':') || !is_atom).then_some((command, rest))
    }

    /// Periods, quotes and slashes in their names follow none of LogiQL's rules.
    pub fn takes_files(self) -> bool {
        matches!(self, Self::Load | Self::Input)
    }
}
