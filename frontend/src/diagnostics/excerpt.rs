//! The piece of a source line that an error shows.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

/// Characters kept on each side of the start of the fault. A generated program may be one enormous line.
const REACH: usize = 100;

#[derive(Clone, Debug)]
pub struct Excerpt {
    pub line: String,
    /// Underlines the fault when printed below `line`.
    pub carets: String,
}

impl Excerpt {
    pub fn new(text: &str, fault: Range<usize>) -> Self {
        let (before, after) = text.split_at(fault.start);
        let before: String = within_reach(before.chars().rev()).into_iter().rev().collect();
        let after: String = within_reach(after.chars()).into_iter().collect();
        let length = text[fault].chars().take(REACH).count();
        let marked: String = after.trim_end().chars().take(length).collect();
        Excerpt {
            line: format!("{before}{after}").trim_end().to_owned(),
            carets: " ".repeat(before.width()) + &"^".repeat(marked.width().max(1)),
        }
    }
}

/// The characters up to a line break, made safe for a terminal, and an ellipsis if there are too many.
fn within_reach(characters: impl Iterator<Item = char>) -> Vec<char> {
    let mut line = characters.take_while(|&c| c != '\n').map(|c| match c {
        '\t' | '\r' => ' ',
        c if c.is_control() => char::REPLACEMENT_CHARACTER,
        c => c,
    });
    let mut kept: Vec<char> = line.by_ref().take(REACH).collect();
    if kept.len() == REACH && line.next().is_some() {
        kept.push('…');
    }
    kept
}
