//! Rows that are legal, but are probably not what their author meant.
//!
//! Any text is a valid string, so in columns of strings a file's quirks cause no error. They are worth a
//! warning. Each function looks at a record that has been read as a row, and returns the advice to give.

use corsac_values::Type;

use super::record::Records;
use crate::column::header_order;
use crate::{Column, Format};

/// How far down a header is looked for, below titles and notes.
pub(super) const HEADER_LINES: u64 = 20;

#[inline]
pub(super) fn about_any_row(records: &Records) -> Option<&'static str> {
    let only_separators = records.line().iter().all(|&byte| byte == records.format().separator());
    (only_separators && records.cells().len() > 1).then_some("if it is a blank line, delete it")
}

/// `order` gives the column of each cell.
pub(super) fn about_first_row(
    records: &Records,
    columns: &[Column],
    order: &[usize],
) -> Option<&'static str> {
    let cells = records.cells().zip(order);
    let mut strings = cells.filter(|(_, at)| columns[**at].ty == Type::String).map(|(cell, _)| cell);
    let is_spaced = |cell: &[u8]| cell.starts_with(b" ");
    match records.format() {
        _ if records.looks_like_comment() => Some("if it is a comment, delete it"),
        Format::Tsv if strings.any(|cell| matches!(cell, [b'"', .., b'"'])) => {
            Some("its quotes are part of the values, since only .csv files have quoting")
        }
        Format::Csv if records.cells().skip(1).all(is_spaced) && strings.any(is_spaced) => {
            Some("its spaces are part of the values, so delete any that only follow a comma")
        }
        _ => None,
    }
}

#[inline]
pub(super) fn about_later_row(records: &Records, columns: &[Column]) -> Option<&'static str> {
    let is_header = records.is_within(HEADER_LINES)
        && records.format().prefers_header()
        && header_order(columns, records.cells()).is_some();
    is_header.then_some("if it is the header, delete the lines above it")
}
