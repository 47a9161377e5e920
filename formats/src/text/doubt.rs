//! Guesses that could be wrong, and rows that are legal but probably not what their author meant.
//!
//! Any text is a valid string, so in columns of strings a file's quirks cause no error. They are worth a warning.

use corsac_values::Type;

use super::sample::Line;
use crate::error::excerpt;
use crate::matching::Names;
use crate::{Column, Dialect, Format, Quoting};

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
    let in_order = Vec::from_iter(0..columns.len().min(header.cells().len()));
    let misplaced = with_names(header, |names| names.doubt(columns, &in_order));
    let remedy =
        "its names are not the declaration's, so the columns go by position; --header yes or no settles it";
    let guessed = || dialect.header.is_none().then(|| Doubt::new(header, "a header", remedy));
    misplaced.map(|text| Doubt { line: header.number(), text }).or_else(guessed)
}

/// About the first few rows, whose cells at `positions` are the columns.
pub(super) fn about_rows(
    rows: &[&Line],
    columns: &[Column],
    positions: &[usize],
    quoting: Quoting,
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
    if dialect.quoting.is_none() && quoting == Quoting::Escapes && dialect.format != Some(Format::Facts) {
        let is_quoted = |row: &Line| has_string(row, |cell| matches!(cell, [b'"', .., b'"']));
        warn(rows, &is_quoted, "its quotes are part of the values, unless you pass --quoting quotes");
    }
    if dialect.quoting.is_none() && quoting == Quoting::Escapes {
        // Whatever writes escapes doubles the other backslashes.
        let has_backslash =
            |row: &Line, is_escape| escapes(&row.text).any(|it| b"tnr\\".contains(&it) == is_escape);
        let is_raw = rows.iter().any(|row| has_backslash(row, false));
        let advice = "its \\t, \\n, \\r and \\\\ are escapes, unless you pass --quoting none";
        warn(rows, &|row| is_raw && has_backslash(row, true), advice);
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

/// The byte after each backslash that is not itself escaped.
fn escapes(text: &[u8]) -> impl Iterator<Item = u8> {
    let mut bytes = text.iter().copied();
    std::iter::from_fn(move || bytes.find(|&byte| byte == b'\\').map(|_| bytes.next().unwrap_or(b' ')))
}
