//! Operators on ordered rows, composed from a device's primitives.

mod keys;
mod total;

pub use self::keys::repeated_key;
pub use self::total::sorted;
use crate::device::low_bits;
use crate::{Column, Device, Field, Fill, Log, Result, Slice, Ties, Transfer};

/// Sorts rows in place by their first `key` columns, keeping ties in order.
pub fn sort(device: &dyn Device, slice: &Slice, key: usize) -> Result<()> {
    if slice.count() < 2 || total_bits(&slice.columns[..key]) == 0 {
        Ok(())
    } else if total_bits(slice.columns) <= u64::BITS {
        sort_packed(device, slice, key)
    } else {
        let (order, bits) = sorted_order(device, slice, key)?;
        permute(device, slice, &order, bits)
    }
}

/// Sorts rows in place by their first `key` columns, and says whether any two agree on those.
///
/// Rows are often in order already, and a wide row is usually told from the rest by its first few columns. So
/// it tries no columns, then those that one word can sort, and only then all.
fn sort_wide(device: &dyn Device, slice: &Slice, key: usize) -> Result<bool> {
    let keys = Slice { columns: &slice.columns[..key], rows: slice.rows.clone() };
    let word_bits = slice.count().leading_zeros();
    let leading = (1..=key)
        .take_while(|&columns| total_bits(&keys.columns[..columns]) <= word_bits)
        .last()
        .unwrap_or(1);
    let shortcut = (total_bits(keys.columns) > 2 * u64::BITS).then_some(leading);
    let mut neighbours = device.compare_neighbours(&keys)?;
    for columns in shortcut.into_iter().chain([key]) {
        if neighbours.descends {
            sort(device, slice, columns)?;
            neighbours = device.compare_neighbours(&keys)?;
        }
    }
    Ok(neighbours.first_repeat.is_some())
}

fn total_bits(columns: &[Column]) -> u32 {
    columns.iter().map(|column| column.domain().bits()).sum()
}

/// Packs each whole row into a word, with the key in its top bits, and sorts the words.
fn sort_packed(device: &dyn Device, slice: &Slice, key: usize) -> Result<()> {
    let mut fields = Vec::new();
    let mut used = 0;
    for column in slice.columns.iter().rev().filter(|column| column.domain().bits() > 0) {
        fields.push((column, used, low_bits(column.domain().bits())));
        used += column.domain().bits();
    }
    let words = Column::words(device, slice.count(), Fill::Any)?;
    for &(column, shift, mask) in &fields {
        let field = Field { base: 0, skip: 0, mask, shift, keep: low_bits(shift) };
        device.transfer(&Transfer {
            field,
            ..Transfer::copy(column, slice.rows.start, &words, 0..slice.count())
        })?;
    }
    let words = device.radix_sort(words, total_bits(&slice.columns[key..])..used)?;
    fields.into_iter().try_for_each(|(column, skip, mask)| {
        let field = Field { skip, mask, ..Field::WHOLE };
        device.transfer(&Transfer { field, ..Transfer::copy(&words, 0, column, slice.rows.clone()) })
    })
}

/// Sorts words that hold a row number under as many bits of the key as fit, least significant bits first.
/// Returns the words, and how many of their low bits the row number has.
fn sorted_order(device: &dyn Device, slice: &Slice, key: usize) -> Result<(Column, u32)> {
    let (rows, row_bits) = (0..slice.count(), (slice.count() - 1).ilog2() + 1);
    let mut words = Column::words(device, slice.count(), Fill::Any)?;
    device.transfer(&Transfer { from: None, ..Transfer::copy(&words, 0, &words, rows.clone()) })?;
    let mut used = row_bits;
    for column in slice.columns[..key].iter().rev() {
        let mut skip = 0;
        while skip < column.domain().bits() {
            let bits = (column.domain().bits() - skip).min(u64::BITS - used);
            device.transfer(&Transfer {
                order: Some((&words, row_bits)),
                field: Field { base: 0, skip, mask: low_bits(bits), shift: used, keep: low_bits(used) },
                ..Transfer::copy(column, slice.rows.start, &words, rows.clone())
            })?;
            (skip, used) = (skip + bits, used + bits);
            if used == u64::BITS {
                (words, used) = (device.radix_sort(words, row_bits..used)?, row_bits);
            }
        }
    }
    Ok((device.radix_sort(words, row_bits..used)?, row_bits))
}

/// The rows of `from`, counted from `first`, that the low `bits` of the words of `order` name.
fn gather(device: &dyn Device, from: &Column, first: u64, order: &Column, bits: u32) -> Result<Column> {
    let to = Column::new(device, from.domain(), order.capacity())?;
    let rows = 0..order.capacity();
    device.transfer(&Transfer { order: Some((order, bits)), ..Transfer::copy(from, first, &to, rows) })?;
    Ok(to)
}

/// The rows of `columns` that a column of words names.
fn gather_all(device: &dyn Device, columns: &[Column], rows: &Column) -> Result<Vec<Column>> {
    columns.iter().map(|column| gather(device, column, 0, rows, u64::BITS)).collect()
}

/// The values in the first `rows` of each column, in one read.
fn download_columns(device: &dyn Device, columns: &[Column], rows: u64) -> Result<Vec<Vec<i64>>> {
    let all = Column::words(device, rows * columns.len() as u64, Fill::Any)?;
    for (at, column) in (0..).zip(columns) {
        device.transfer(&Transfer::copy(column, 0, &all, at * rows..(at + 1) * rows))?;
    }
    let mut offsets = all.read_words(device, 0..all.capacity())?.into_iter();
    let values = |column: &Column| {
        offsets
            .by_ref()
            .take(rows as usize)
            .map(|offset| column.domain().min.wrapping_add_unsigned(offset))
            .collect()
    };
    Ok(columns.iter().map(values).collect())
}

/// For each value of `positions`, the entry of `table` at that position.
pub fn look_up(device: &dyn Device, table: &Column, positions: &Column) -> Result<Column> {
    gather(device, table, positions.domain().min as u64, positions, u64::BITS)
}

fn permute(device: &dyn Device, slice: &Slice, order: &Column, bits: u32) -> Result<()> {
    slice.columns.iter().try_for_each(|column| {
        let gathered = gather(device, column, slice.rows.start, order, bits)?;
        device.transfer(&Transfer::copy(&gathered, 0, column, slice.rows.clone()))
    })
}

/// Merges in place the rows before `middle` with those from it on, each sorted by its first `key` columns.
pub fn merge(device: &dyn Device, slice: &Slice, middle: u64, key: usize) -> Result<()> {
    if key == 0 {
        return Ok(());
    }
    let side = |rows| Slice { columns: &slice.columns[..key], rows };
    let order = device.merge(&side(slice.rows.start..middle), &side(middle..slice.rows.end))?;
    permute(device, slice, &order, u64::BITS)
}

/// A log of the distinct rows of `columns`, in ascending order. The columns are sorted on the way.
pub fn distinct(device: &dyn Device, columns: Vec<Column>, rows: u64) -> Result<Log> {
    let all = Slice { columns: &columns, rows: 0..rows };
    if !sort_wide(device, &all, columns.len())? {
        return Ok(Log::from_columns(columns, rows));
    }
    let firsts = device.unique(&all)?;
    let kept = columns.into_iter().map(|column| gather(device, &column, 0, &firsts, u64::BITS));
    Ok(Log::from_columns(kept.collect::<Result<_>>()?, firsts.capacity()))
}

/// The first half of a sort-merge join of two sorted logs on their first `key` columns: for each row of
/// `left`, the start and the end of its matches in `right`. An antijoin, an intersection and a difference
/// need only know whether those differ.
pub fn merge_match(device: &dyn Device, left: &Log, right: &Log, key: usize) -> Result<Log> {
    let [left, right] =
        [left, right].map(|log| Slice { columns: &log.chunks()[0].columns[..key], rows: 0..log.count() });
    let bounds = [Ties::LeftFirst, Ties::RightFirst].map(|ties| device.merge_ranks(&left, &right, ties));
    Ok(Log::from_columns(bounds.into_iter().collect::<Result<_>>()?, left.count()))
}
