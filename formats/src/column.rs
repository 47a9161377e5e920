//! What the caller expects of a file's columns.

use std::ops::RangeInclusive;

use corsac_values::Type;

use crate::{Fault, cell};

/// One column of a file.
#[derive(Clone, Debug)]
pub struct Column {
    /// What a header would call it. A file can have a header only if every column has a name.
    pub name: Option<String>,
    /// The type of its values. An entity is written as its code, and cannot be read.
    pub ty: Type,
    /// The values that a column of integers is limited to.
    pub range: Option<RangeInclusive<i64>>,
}

impl Column {
    pub(crate) fn integers(&self) -> RangeInclusive<i64> {
        self.range.clone().unwrap_or(i64::MIN..=i64::MAX)
    }

    /// Whether a header's cell names this column, letter case and surrounding spaces aside.
    pub(crate) fn is_named(&self, cell: &[u8]) -> bool {
        let cell = String::from_utf8_lossy(cell.trim_ascii());
        self.name.as_ref().is_some_and(|name| name.to_lowercase() == cell.to_lowercase())
    }

    /// Whether `cell` is a value of this column or a damaged one, as opposed to prose.
    pub(crate) fn resembles(&self, cell: &[u8]) -> bool {
        match self.ty {
            Type::String => true,
            Type::Boolean => cell::boolean(cell).is_ok(),
            Type::Decimal | Type::Float if cell::float(cell).is_ok() => true,
            _ => matches!(cell.trim_ascii(), [b'+' | b'-' | b'0'..=b'9', ..]),
        }
    }

    /// Places a fault in this column, which the file has at `position`, counted from 0.
    pub(crate) fn blame(&self, position: usize, fault: Fault) -> Fault {
        Fault::InColumn { position: position + 1, name: self.name.clone(), fault: Box::new(fault) }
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
