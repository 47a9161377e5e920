//! Text to syntax trees.
//!
//! A source is first cut into clauses, and each is parsed alone. That is the whole of error recovery: a clause
//! with a mistake yields one error and is left out.

pub mod ast;
mod block;
mod builtin;
mod clause;
mod expr;
mod formula;
mod grouping;
mod literal;
mod operation;
mod primitive;
mod shape;
mod split;
mod tree;
mod unexpected;
mod walk;

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use corsac_values::Datetime;
use itertools::Itertools;

use self::ast::Clauses;
pub use self::primitive::is_reserved;
pub use self::walk::Role;
use crate::diagnostics::{Fault, Feature, Limit, Mistake, Report};
use crate::limits::MAX_CLAUSE;
use crate::source::{SourceMap, Span};

/// The source that is a `question`, if any, holds one formula.
pub fn parse<'a>(
    sources: &SourceMap<'a>,
    question: Option<usize>,
    transaction: Option<usize>,
    report: &mut Report,
) -> Clauses<'a> {
    let mut parser = Parser { sources, transaction, now: now(), clauses: Clauses::default(), report };
    for (source, file) in sources.files().iter().enumerate() {
        let whole = Span { source, start: 0, end: file.text.len() };
        match other_language(&file.name, file.text) {
            Some(feature) => parser.refuse(whole, Mistake::Unsupported(feature).at(whole.part(0, 0))),
            None if question == Some(source) => parser.question(whole),
            None => parser.stretch(whole, true),
        }
    }
    parser.clauses
}

/// Whether none of a query's clauses starts with the predicate `_`.
pub fn is_formula(sources: &SourceMap, source: usize) -> bool {
    let whole = Span { source, start: 0, end: sources.files()[source].text.len() };
    !split::Splitter::new(sources, whole).any(|piece| {
        sources
            .text(piece.span)
            .strip_prefix('_')
            .is_some_and(|rest| rest.trim_start().starts_with(['(', '[']))
    })
}

/// What the file holds, if that is not LogiQL.
fn other_language(name: &str, text: &str) -> Option<Feature> {
    let is_command =
        |line: &str| matches!(line.split_whitespace().next(), Some("addblock" | "addproject" | "exec"));
    match Path::new(name).extension()?.to_str()? {
        "dl" => Some(Feature::Souffle),
        "project" => Some(Feature::Projects),
        "lb" if text.lines().any(is_command) => Some(Feature::Scripts),
        _ => None,
    }
}

struct Parser<'a, 'p, 's> {
    sources: &'p SourceMap<'a>,
    /// The source that is one, if any.
    transaction: Option<usize>,
    now: Datetime,
    clauses: Clauses<'a>,
    report: &'p mut Report<'s>,
}

impl Parser<'_, '_, '_> {
    /// Reads the clauses of a file, which may be blocks, or those of one section of a block.
    fn stretch(&mut self, stretch: Span, is_file: bool) {
        for split::Piece { span, fault } in split::Splitter::new(self.sources, stretch) {
            let text = self.sources.text(span);
            let outcome = match fault {
                Some(fault) => Err(fault),
                None if is_file && block::is_block(text) => block::read(text, span).map(|active| {
                    if let Some((block, stretches)) = active {
                        self.clauses.blocks.push(block);
                        stretches.into_iter().for_each(|inner| self.stretch(inner, false));
                    }
                }),
                None if text.len() > MAX_CLAUSE => Err(Mistake::TooLarge(Limit::Clause).at(span)),
                None => {
                    let mut reader = formula::Reader::new(self.now);
                    reader.in_transaction = self.transaction == Some(span.source);
                    clause::add(text, span, reader, &mut self.clauses)
                }
            };
            if let Err(fault) = outcome {
                self.refuse(span, fault);
            }
        }
    }

    /// Reads a formula as a rule for `_`. Past its period, one clause is enough for the grammar to object to.
    fn question(&mut self, whole: Span) {
        let mut pieces = split::Splitter::new(self.sources, whole);
        let mut own = pieces
            .by_ref()
            .take_while_inclusive(|it| !self.sources.text(it.span).ends_with('.'))
            .collect_vec();
        own.extend(pieces.next());
        let span = own
            .first()
            .zip(own.last())
            .map_or(whole, |(first, last)| Span { end: last.span.end, ..first.span });
        let outcome = match own.into_iter().find_map(|piece| piece.fault) {
            Some(fault) => Err(fault),
            None if span.end - span.start > MAX_CLAUSE => Err(Mistake::TooLarge(Limit::Clause).at(span)),
            None => clause::ask(self.sources.text(span), span, self.now),
        };
        match outcome {
            Ok(rule) => self.clauses.rules.push(rule),
            Err(fault) => self.refuse(span, fault),
        }
    }

    /// Keeps whatever in the refused text could be a name.
    fn refuse(&mut self, text: Span, fault: Fault) {
        let words = self.sources.text(text).split(|c| !is_word_character(c) && c != ':');
        self.clauses.refused_words.extend(words.map(|word| word.trim_matches(':')));
        self.report.add(fault);
    }
}

/// A clock that is set outside the range of datetimes reads as the start of 1970.
fn now() -> Datetime {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    i64::try_from(elapsed.as_micros()).ok().and_then(Datetime::new).unwrap_or(Datetime(0))
}

/// Covers the characters of simple names and numbers, and more besides: enough to find where a token ends.
fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '?') || !(c.is_ascii() || c.is_whitespace())
}
