//! Cuts text into clauses without parsing it.
//!
//! The scan knows only strings, comments and brackets. It also refuses nesting that would overflow the parser's
//! stack, so it must agree with the grammar on where strings and comments end.

use super::is_word_character;
use crate::diagnostics::{Fault, Limit, Mistake};
use crate::limits::MAX_BRACKETS;
use crate::source::{SourceMap, Span};

/// The text of one clause, from its first token to its last.
pub struct Piece {
    pub span: Span,
    /// A reason not to parse it.
    pub fault: Option<Fault>,
}

pub struct Splitter<'a> {
    source: usize,
    text: &'a [u8],
    at: usize,
    /// The first fault in the current piece.
    fault: Option<Fault>,
}

impl<'a> Splitter<'a> {
    pub fn new(sources: &SourceMap<'a>, stretch: Span) -> Self {
        let text = sources.text(Span { start: 0, ..stretch }).as_bytes();
        Splitter { source: stretch.source, text, at: stretch.start, fault: None }
    }

    /// Moves past one clause, and returns the end of its last token.
    fn clause(&mut self) -> usize {
        let (mut brackets, mut braces) = (0_usize, 0_usize);
        loop {
            let start = self.at;
            match self.rest() {
                [b'(' | b'[' | b'{', ..] if brackets + braces == MAX_BRACKETS => {
                    self.refuse(Mistake::TooLarge(Limit::Brackets), 1)
                }
                [b'(' | b'[', ..] => brackets += 1,
                [b')' | b']', ..] => brackets = brackets.saturating_sub(1),
                [b'{', ..] => braces += 1,
                [b'}', ..] => braces = braces.saturating_sub(1),
                _ => {}
            }
            match self.rest() {
                [b'"', b'"', b'"', ..] => self.long_string(),
                [b'"', ..] => self.short_string(),
                [b'.', b'0'..=b'9', ..] => self.at += 2,
                _ => self.at += 1,
            }
            let end = self.at;
            // An unclosed string may have swallowed the period. Those inside braces belong to a module.
            if braces == 0 && self.text[start..end].trim_ascii_end().ends_with(b".") {
                return end;
            }
            self.skip_blanks();
            if self.rest().is_empty() || (brackets + braces == 0 && self.starts_new_clause(end)) {
                return end;
            }
        }
    }

    /// Whether a name at the left margin follows a complete operand, which is how a forgotten `.` looks.
    fn starts_new_clause(&self, previous_end: usize) -> bool {
        let is_word = |byte: u8| byte.is_ascii() && is_word_character(byte.into());
        let previous = self.text[previous_end - 1];
        self.text[self.at - 1] == b'\n'
            && is_word(self.text[self.at])
            && (is_word(previous) || matches!(previous, b')' | b'"'))
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.rest() {
                [byte, ..] if byte.is_ascii_whitespace() => self.at += 1,
                [b'/', b'/', ..] => self.skip_line(),
                [b'/', b'*', inside @ ..] => match inside.windows(2).position(|pair| pair == b"*/") {
                    Some(length) => self.at += length + 4,
                    None => {
                        self.refuse(Mistake::Unclosed { what: "comment", closer: "`*/`" }, 2);
                        self.at = self.text.len();
                    }
                },
                _ => return,
            }
        }
    }

    fn skip_line(&mut self) {
        self.at += self.rest().iter().take_while(|&&byte| byte != b'\n').count();
    }

    /// Moves past a string, or to the end of the line if it is not closed.
    fn short_string(&mut self) {
        let mut rest = &self.rest()[1..];
        while !rest.starts_with(b"\"") {
            rest = match rest {
                [] | [b'\n', ..] | [b'\\', b'\n', ..] => {
                    self.refuse(Mistake::Unclosed { what: "string", closer: "`\"` on the same line" }, 1);
                    return self.skip_line();
                }
                [b'\\', _, tail @ ..] | [_, tail @ ..] => tail,
            };
        }
        self.at = self.text.len() - rest.len() + 1;
    }

    fn long_string(&mut self) {
        let mut rest = &self.rest()[3..];
        while !rest.starts_with(b"\"\"\"") {
            let ([b'\\', _, tail @ ..] | [_, tail @ ..]) = rest else {
                self.refuse(Mistake::Unclosed { what: "string", closer: "`\"\"\"`" }, 3);
                self.at = self.text.len();
                return;
            };
            rest = tail;
        }
        self.at = self.text.len() - rest.len() + 3;
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// Blames the next `length` bytes.
    fn refuse(&mut self, mistake: Mistake, length: usize) {
        let span = Span { source: self.source, start: self.at, end: self.at + length };
        self.fault.get_or_insert_with(|| mistake.at(span));
    }
}

impl Iterator for Splitter<'_> {
    type Item = Piece;

    fn next(&mut self) -> Option<Piece> {
        let previous_end = self.at;
        self.skip_blanks();
        let (start, end) = match self.rest() {
            [] if self.fault.is_none() => return None,
            // An unclosed comment has swallowed the rest.
            [] => (previous_end, self.at),
            // A directive or a comment of another language ends with its line, and no clause starts like one.
            [b'#' | b'%', ..] | [b'.', b'a'..=b'z', ..] => {
                let start = self.at;
                self.skip_line();
                (start, self.at)
            }
            _ => {
                let start = self.at;
                let end = self.clause();
                (start, if self.fault.is_some() { self.at } else { end })
            }
        };
        Some(Piece { span: Span { source: self.source, start, end }, fault: self.fault.take() })
    }
}
