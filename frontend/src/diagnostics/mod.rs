//! Gathers the mistakes that the stages find, and renders them.

mod cycle;
mod excerpt;
mod feature;
mod help;
mod mistake;
mod misuse;

use std::fmt;

use itertools::Itertools;

pub(crate) use self::cycle::{Cycle, Dependency};
use self::excerpt::Excerpt;
pub(crate) use self::feature::Feature;
pub(crate) use self::mistake::{Advice, Limit, Mistake};
pub(crate) use self::misuse::Misuse;
use crate::Place;
use crate::limits::MAX_ERRORS;
use crate::source::{SourceMap, Span};

/// A mistake, and the text at fault.
#[derive(Debug, PartialEq)]
pub(crate) struct Fault {
    span: Span,
    mistake: Box<Mistake>,
}

impl Mistake {
    pub(crate) fn at(self, span: Span) -> Fault {
        Fault { span, mistake: Box::new(self) }
    }
}

/// The faults found so far. Every stage adds to it and carries on with what is sound.
pub(crate) struct Report<'a> {
    sources: &'a SourceMap<'a>,
    faults: Vec<Fault>,
}

impl<'a> Report<'a> {
    pub fn new(sources: &'a SourceMap<'a>) -> Self {
        Report { sources, faults: Vec::new() }
    }

    pub fn add(&mut self, fault: Fault) {
        self.faults.push(fault);
    }

    pub fn place(&self, span: Span) -> Place {
        self.sources.place(span)
    }

    pub fn finish(mut self) -> Result<(), Diagnostics> {
        if self.faults.is_empty() {
            return Ok(());
        }
        self.faults.sort_by_key(|fault| fault.span);
        // The middle of a chain `a < b < c` is checked once for each link.
        self.faults.dedup();
        let shown = self.faults.iter().take(MAX_ERRORS).map(|Fault { span, mistake }| Diagnostic {
            place: self.sources.place(*span),
            message: mistake.to_string(),
            excerpt: Excerpt::new(self.sources.files()[span.source].text, span.start..span.end),
            help: mistake.help(),
        });
        Err(Diagnostics { shown: shown.collect(), omitted: self.faults.len().saturating_sub(MAX_ERRORS) })
    }
}

/// Everything that is wrong with a program. It displays the first 500 errors in source order and counts the
/// rest, with no colour and no final line break.
#[derive(Clone, Debug)]
pub struct Diagnostics {
    shown: Vec<Diagnostic>,
    omitted: usize,
}

#[derive(Clone, Debug)]
struct Diagnostic {
    place: Place,
    message: String,
    excerpt: Excerpt,
    help: String,
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.shown.iter().format("\n\n"))?;
        if self.omitted > 0 {
            write!(f, "\n\nand {} more; only the first {MAX_ERRORS} errors are shown", self.omitted)?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostics {}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Diagnostic { place, message, excerpt, help } = self;
        let number = place.line.to_string();
        let margin = " ".repeat(number.len());
        writeln!(f, "{place}: error: {message}")?;
        writeln!(f, " {number} | {}", excerpt.line)?;
        writeln!(f, " {margin} | {}", excerpt.carets)?;
        write!(f, " {margin} = help: {help}")
    }
}
