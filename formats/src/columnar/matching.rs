//! Decides which of a file's columns each declared column is.

use crate::error::excerpt;
use crate::{Column, Fault};

/// The position of each column among `names`, and any doubt about that.
///
/// If the file has every declared name, those decide, and it may have more columns. Otherwise it must have
/// just the declared number, in the declared order.
pub(super) fn positions(columns: &[Column], names: &[&str]) -> Result<(Vec<usize>, Option<String>), Fault> {
    let mut named: Vec<Option<usize>> = Vec::new();
    for column in columns {
        let free = (0..names.len()).filter(|&at| !named.contains(&Some(at)));
        let fitting = free.filter(|&at| column.is_named(names[at].as_bytes()));
        named.push(fitting.min_by_key(|&at| column.name.as_deref() != Some(names[at])));
    }
    if let Some(positions) = named.iter().copied().collect() {
        return Ok((positions, None));
    }
    if names.len() != columns.len() {
        let (expected, found) = (columns.len(), names.len());
        let remedy = "declare them all in that order, or give each variable the name of a column";
        return Err(Fault::Width { expected, found, row: excerpt(names.join(", ").as_bytes()), remedy });
    }
    let misplaced =
        named.iter().enumerate().find_map(|(at, found)| Some((at, found.filter(|&found| found != at)?)));
    let doubt = misplaced.map(|(at, found)| {
        let [taken, name] = [at, found].map(|at| excerpt(names[at].as_bytes()));
        format!("took the column {taken} for {name}, by its position; to go by names, give each variable the name of a column")
    });
    Ok(((0..columns.len()).collect(), doubt))
}
