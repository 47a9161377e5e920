//! The text of the answers that are not rows.

use corsac::{Changes, Predicate, Program, Rows, Value};
use itertools::Itertools;

/// The most rows to show of those that a predicate gained, or lost.
const SHOWN_ROWS: usize = 5;

pub fn changes(changes: &Changes) -> String {
    let lines = changes.iter().flat_map(|change| {
        changed_rows('-', &change.predicate, &change.removed).chain(changed_rows(
            '+',
            &change.predicate,
            &change.added,
        ))
    });
    lines.format("\n").to_string()
}

pub fn predicates(program: &Program) -> String {
    let line = |predicate: Predicate<'_>| {
        let columns = predicate.column_names().map(|name| name.unwrap_or("_")).join(", ");
        format!(
            "{}({columns})\t{}",
            predicate.name(),
            if predicate.is_derived() { "derived" } else { "input" }
        )
    };
    program.predicates().map(line).join("\n")
}

fn changed_rows(sign: char, name: &str, rows: &Rows) -> impl Iterator<Item = String> {
    let line = move |row: Vec<Value>| format!("{sign}{name}({})", row.iter().map(literal).join(", "));
    let others = (rows.len() > SHOWN_ROWS).then(|| format!("{sign}{name}: {} more", rows.len() - SHOWN_ROWS));
    rows.iter().take(SHOWN_ROWS).map(line).chain(others)
}

fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text:?}"),
        Value::Datetime(_) => format!("#{value}#"),
        _ => value.to_string(),
    }
}
