//! Guesses that could be wrong, and rows that are legal but probably not what their author meant.
//!
//! Any text is a valid string, so in columns of strings a file's quirks cause no error. They are worth a warning.

use corsac_values::Type;
use itertools::Itertools;
use memchr::memchr_iter;

use super::sample::Line;
use super::syntax::{Separator, Syntax};
use crate::error::excerpt;
use crate::matching::{BY_POSITION, Names};
use crate::{Column, Dialect, Quoting};

/// A warning about one line.
pub(super) struct Doubt {
    pub line: u64,
    pub text: String,
}

impl Doubt {
    pub(super) fn new(line: &Line, guess: &str, remedy: &str) -> Self {
        Self::at(line.number(), &line.text, guess, remedy)
    }

    pub(super) fn at(line: u64, text: &[u8], guess: &str, remedy: &str) -> Self {
        Self { line, text: format!("took {} for {guess}; {remedy}", excerpt(text)) }
    }
}

fn with_names<T>(line: &Line, ask: impl FnOnce(&Names) -> T) -> T {
    let cells = Vec::from_iter(line.cells().map(String::from_utf8_lossy));
    ask(&Names::new(cells.iter().map(|cell| &**cell)))
}

/// About a header whose names are not the declaration's.
pub(super) fn about_other_names(header: &Line, columns: &[Column], dialect: Dialect) -> Option<Doubt> {
    let misplaced = with_names(header, |names| names.misplaced(columns));
    let guessed = || dialect.header.is_none().then(|| Doubt::new(header, "a header", BY_POSITION));
    misplaced.map(|text| Doubt { line: header.number(), text }).or_else(guessed)
}

/// About the first few rows, whose cells at `positions` are the columns.
pub(super) fn about_rows(
    rows: &[&Line],
    columns: &[Column],
    positions: &[usize],
    Syntax { separator, quoting }: Syntax,
    dialect: Dialect,
    has_header: bool,
) -> Vec<Doubt> {
    let has_string = |row: &Line, holds: fn(&[u8]) -> bool| {
        let cells = Vec::from_iter(row.cells());
        columns.iter().zip(positions).any(|(column, &at)| column.ty == Type::String && holds(cells[at]))
    };
    let mut doubts = Vec::new();
    let mut warn = |rows: &[&Line], holds: &dyn Fn(&Line) -> bool, advice| {
        doubts.extend(rows.iter().find(|row| holds(row)).map(|row| Doubt::new(row, "a row", advice)));
    };
    let first = &rows[..rows.len().min(1)];
    if dialect.skip_lines.is_none() && dialect.header.is_none() {
        warn(first, &Line::looks_like_comment, "if it is a comment, pass over it with --skip-lines");
    }
    if !has_header && dialect.header.is_none() {
        let names_one =
            |row: &Line| with_names(row, |names| columns.iter().any(|it| names.find(it).is_some()));
        let is_text = columns.iter().all(|column| column.ty == Type::String);
        warn(first, &|row| is_text && names_one(row), "if it is a header, pass --header yes");
        let names_all = |row: &Line| with_names(row, |names| names.by_name(columns).is_some());
        let advice = "if it is the header, pass over the lines above it with --skip-lines";
        warn(&rows[first.len()..], &|row| is_text && columns.len() > 1 && names_all(row), advice);
    }
    if !has_header && dialect.delimiter.is_none() && columns.iter().any(|column| column.ty == Type::String) {
        if separator == Separator::Spaces && dialect.format.is_some() {
            warn(first, &|_| true, "its values are separated by spaces, unless you pass --delimiter");
        }
        let count = |row: &&Line, byte| memchr_iter(byte, &row.text).count();
        let is_in_step = |byte: &u8| {
            !separator.bytes().contains(byte)
                && matches!(rows.iter().map(|row| count(row, *byte)).all_equal_value(), Ok(1..))
        };
        let is_bare = quoting == Quoting::Quotes && rows.iter().all(|row| count(row, b'"') == 0);
        let has_other = is_bare && columns.len() > 1 && rows.len() > 1 && b";\t|".iter().any(is_in_step);
        warn(
            first,
            &|_| has_other,
            "the other delimiter in it is part of a value, unless you pass --delimiter",
        );
    }
    if quoting == Quoting::Quotes && columns.len() > 1 {
        let is_spaced = |row: &Line| has_string(row, |cell| cell.starts_with(b" "));
        let advice = "its spaces are part of the values, so delete any that only follow a delimiter";
        warn(
            first,
            &|row| is_spaced(row) && rows.iter().filter(|row| is_spaced(row)).count() > rows.len() / 2,
            advice,
        );
    }
    doubts
}
