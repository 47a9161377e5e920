//! Cuts what was typed into requests, by the look of each clause. Compiling them is left to the library.

use super::command::Command;
use super::scan::{self, Token};

/// Neighbouring clauses of one kind make one request, so they can refer to each other, and succeed or fail together.
#[derive(Debug, PartialEq)]
pub enum Request<'a> {
    /// Facts, rules, declarations and constraints.
    Program(&'a str),
    Transaction(&'a str),
    /// A formula, or clauses that define `_`.
    Query(&'a str),
    /// With its arguments.
    Command(Command, &'a str),
    UnknownCommand(&'a str),
}

pub struct Entry<'a> {
    pub requests: Vec<Request<'a>>,
    /// If not, the last request has the rest of the text.
    pub is_finished: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Program,
    Transaction,
    Answer,
    Formula,
    Command(Command),
    UnknownCommand,
}

pub fn cut(text: &str) -> Entry<'_> {
    let (mut pieces, mut is_finished) = (Vec::<(Kind, usize, usize)>::new(), true);
    let mut rest = scan::skip_blanks(text);
    while !rest.is_empty() {
        let (kind, body) = classify(rest);
        let length = length(kind, body);
        is_finished = length.is_some();
        let start = text.len() - body.len();
        let end = length.map_or(text.len(), |length| start + length);
        match pieces.last_mut() {
            Some(last)
                if last.0 == kind && matches!(kind, Kind::Program | Kind::Transaction | Kind::Answer) =>
            {
                last.2 = end
            }
            _ => pieces.push((kind, start, end)),
        }
        rest = scan::skip_blanks(&text[end..]);
    }
    let requests = pieces.into_iter().map(|(kind, start, end)| request(kind, text[start..end].trim()));
    Entry { requests: requests.collect(), is_finished }
}

/// The atoms of a clause that has no body, each as text.
pub fn stated_atoms(clause: &str) -> Option<Vec<&str>> {
    const OF_RULES: [&str; 8] = ["<-", ":-", "->", "+=", "&=", "|=", "min=", "max="];
    let (mut atoms, mut start) = (Vec::new(), 0);
    for (at, token) in scan::outer_tokens(clause) {
        match token {
            Token::Other(',') | Token::Period => {
                atoms.push(scan::skip_blanks(&clause[start..at]));
                start = at + 1;
            }
            _ if OF_RULES.iter().any(|symbol| clause[at..].starts_with(symbol)) => return None,
            _ => {}
        }
    }
    (start == clause.len()).then_some(atoms)
}

/// The clauses of a [`Request::Program`].
pub fn clauses(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let rest = Some(scan::skip_blanks(text)).filter(|rest| !rest.is_empty())?;
        let clause;
        (clause, text) = rest.split_at(length(Kind::Program, rest).unwrap_or(rest.len()));
        Some(clause)
    })
}

/// What starts the text, and the text without the word or the mark that only says so.
fn classify(text: &str) -> (Kind, &str) {
    if let Some((command, arguments)) = Command::starting(text) {
        (Kind::Command(command), arguments)
    } else if let Some(formula) = text.strip_prefix("?-") {
        (Kind::Formula, formula)
    } else if text.starts_with(':') {
        (Kind::UnknownCommand, text)
    } else if text.starts_with(['+', '-', '^', '*']) {
        (Kind::Transaction, text)
    } else if scan::split_name(text).0 == "_" {
        (Kind::Answer, text)
    } else {
        (Kind::Program, text)
    }
}

fn length(kind: Kind, text: &str) -> Option<usize> {
    let line = || Some(scan::line_length(text));
    match (kind, text.as_bytes()) {
        (Kind::Command(command), _) if command.takes_files() => line(),
        (Kind::Command(_), _) => scan::clause_length(text, true),
        // A directive or a comment of another language will never get a period.
        (Kind::UnknownCommand, _) | (Kind::Program, [b'#' | b'%', ..] | [b'.', b'a'..=b'z', ..]) => line(),
        _ => scan::clause_length(text, false),
    }
}

fn request(kind: Kind, text: &str) -> Request<'_> {
    match kind {
        Kind::Program => Request::Program(text),
        Kind::Transaction => Request::Transaction(text),
        Kind::Answer | Kind::Formula => Request::Query(text),
        Kind::Command(command) => Request::Command(command, text.strip_suffix('.').unwrap_or(text)),
        Kind::UnknownCommand => Request::UnknownCommand(text.split_whitespace().next().unwrap_or(text)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_period_of_the_clause_itself_ends_it() {
        for text in
            ["p(1.5)", r#"p("a.\".")"#, "p(1) // a.", "p(1). /* a.", r#"p("""a"."#, "b { p(1).", "why p(1,"]
        {
            assert!(!cut(&format!("{text}\n")).is_finished, "{text}");
        }
        for text in
            ["", "// a", "p(1). // a", "p(x) <- x = 1.", "p(1.", "p(\"é\\", "load a/*b", "why p(1)", "# a"]
        {
            assert!(cut(&format!("{text}\n")).is_finished, "{text}");
        }
    }

    #[test]
    fn neighbours_of_one_kind_are_one_request() {
        let expected = [
            Request::Program("list(1). count [1] = 2."),
            Request::Transaction("+p(1). -p(2)."),
            Request::Query("p(x)."),
            Request::Query("p(1)."),
            Request::Command(Command::Why, "p(1.5)"),
            Request::Command(Command::Print, "list"),
        ];
        let text = "list(1). count [1] = 2. +p(1). -p(2). ?- p(x). ?-p(1). why p(1.5). :print list\n";
        assert_eq!(cut(text).requests, expected);
    }
}
