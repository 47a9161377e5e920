//! Reads files of integers, with a row on each line.

use std::collections::BTreeSet;
use std::path::Path;

use crate::Result;

/// The distinct rows of a file, since Ascent keeps any repeats in its input.
pub fn read<const ARITY: usize, Row, Rows>(file: &Path) -> Result<Rows>
where
    Row: From<[u32; ARITY]>,
    Rows: FromIterator<Row>,
{
    let rows = distinct_rows(file).map_err(|error| format!("{}: {error}", file.display()))?;
    Ok(rows.into_iter().map(Row::from).collect())
}

fn distinct_rows<const ARITY: usize>(file: &Path) -> Result<BTreeSet<[u32; ARITY]>> {
    let row = |line: &str| {
        let values: Vec<u32> = line.split('\t').map(|value| Ok(value.parse()?)).collect::<Result<_>>()?;
        Ok(values.try_into().map_err(|_| format!("{line:?} does not have {ARITY} columns"))?)
    };
    std::fs::read_to_string(file)?.lines().map(row).collect()
}
