//! What the caller expects of a file's columns, and how cells become their values.

use std::ops::RangeInclusive;

use arrow_array::builder::LargeStringBuilder;

use crate::error::excerpt;
use crate::{Fault, Values, integer};

/// One column of a file.
#[derive(Clone, Debug)]
pub struct Column {
    /// What a header would call it. A file can have a header only if every column has a name.
    pub name: Option<String>,
    /// The values that it may hold.
    pub ty: Type,
}

/// The values that a column may hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// Integers within a range.
    Int(RangeInclusive<i64>),
    /// UTF-8 text.
    String,
}

impl Column {
    /// Whether a header's cell names this column, letter case and surrounding spaces aside.
    pub(crate) fn is_named(&self, cell: &[u8]) -> bool {
        let cell = String::from_utf8_lossy(cell.trim_ascii());
        self.name.as_ref().is_some_and(|name| name.to_lowercase() == cell.to_lowercase())
    }

    /// Whether `cell` is a value of this column or a damaged one, as opposed to prose.
    pub(crate) fn resembles(&self, cell: &[u8]) -> bool {
        match self.ty {
            Type::Int(_) => matches!(cell.trim_ascii(), [b'+' | b'-' | b'0'..=b'9', ..]),
            Type::String => true,
        }
    }
}

/// If `cells` name every column once, the column that each of them names.
pub(crate) fn header_order<'a>(
    columns: &[Column],
    cells: impl Iterator<Item = &'a [u8]>,
) -> Option<Vec<usize>> {
    let mut order = Vec::new();
    for cell in cells {
        order.push((0..columns.len()).find(|at| columns[*at].is_named(cell) && !order.contains(at))?);
    }
    (!order.is_empty() && order.len() == columns.len()).then_some(order)
}

/// The values read so far for one column of a batch.
pub(crate) enum Builder {
    Int { range: RangeInclusive<i64>, values: Vec<i64> },
    String(LargeStringBuilder),
}

impl Builder {
    pub(crate) fn new(column: &Column) -> Self {
        match &column.ty {
            Type::Int(range) => Self::Int { range: range.clone(), values: Vec::new() },
            Type::String => Self::String(LargeStringBuilder::new()),
        }
    }

    pub(crate) fn push(&mut self, cell: &[u8]) -> Result<(), Fault> {
        match self {
            Self::Int { range, values } => values.push(integer::parse_cell(cell, range)?),
            Self::String(values) => {
                values.append_value(str::from_utf8(cell).map_err(|_| Fault::NotUtf8(excerpt(cell)))?);
            }
        }
        Ok(())
    }

    /// Takes the values, leaving the builder empty.
    pub(crate) fn finish(&mut self) -> Values {
        match self {
            Self::Int { values, .. } => Values::Int(std::mem::take(values).into()),
            Self::String(values) => Values::String(values.finish()),
        }
    }
}
