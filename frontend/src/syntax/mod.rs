//! Text to syntax trees.
//!
//! A source is first cut into clauses, and each is parsed alone. That is the whole of error recovery: a clause
//! with a mistake yields one error and is left out.

pub mod ast;
mod builtin;
mod clause;
mod declaration;
mod expr;
mod formula;
mod literal;
mod split;
mod tree;
mod unexpected;

use std::path::Path;

use self::ast::Clauses;
use crate::diagnostics::{Feature, Mistake, Report};
use crate::source::{SourceMap, Span};

pub fn parse<'a>(sources: &SourceMap<'a>, report: &mut Report) -> Clauses<'a> {
    let mut clauses = Clauses::default();
    for (source, file) in sources.files().iter().enumerate() {
        if Path::new(&*file.name).extension().is_some_and(|extension| extension == "dl") {
            report.add(Mistake::Unsupported(Feature::Souffle).at(Span { source, start: 0, end: 0 }));
            clauses.refused_words.extend(words(file.text));
            continue;
        }
        for split::Piece { span, fault } in split::Splitter::new(source, file.text) {
            let text = sources.text(span);
            if let Some(fault) = fault.or_else(|| clause::add(text, span, &mut clauses).err()) {
                report.add(fault);
                clauses.refused_words.extend(words(text));
            }
        }
    }
    clauses
}

/// Whatever in `text` could be a name.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_character(c) && c != ':').map(|word| word.trim_matches(':'))
}

/// Covers the characters of simple names and numbers, and more besides: enough to find where a token ends.
fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '?') || !(c.is_ascii() || c.is_whitespace())
}
