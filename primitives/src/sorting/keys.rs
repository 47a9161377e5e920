//! Looks for rows that share a key.

use super::{download_columns, gather_all, sort, sorted_order};
use crate::device::low_bits;
use crate::{Column, Device, Log, Result, Slice};

/// The most rows to show for one key.
const SHOWN_ROWS: u64 = 10;

/// A few rows of `log`, and at least two, that agree on their first `keys` columns; or `None` if no two do.
/// If the log is known to be `sorted`, its order is not checked.
pub fn repeated_key(
    device: &dyn Device,
    log: &Log,
    keys: usize,
    sorted: bool,
) -> Result<Option<Vec<Vec<i64>>>> {
    let count = log.count();
    if count < 2 {
        return Ok(None);
    }
    let columns = |arity| (0..arity).map(|at| log.column(device, at)).collect::<Result<Vec<_>>>();
    let key = columns(keys)?;
    let key = Slice { columns: &key, rows: 0..count };
    let mut neighbours = device.compare_neighbours(&key)?;
    let in_order = sorted || !neighbours.descends;
    if !in_order {
        let copy = Log::from_columns(key.columns.to_vec(), count).copy_out(device, 0..count)?;
        let copy = Slice { columns: &copy, rows: 0..count };
        sort(device, &copy, keys)?;
        neighbours = device.compare_neighbours(&copy)?;
    }
    let Some(second) = neighbours.first_repeat else { return Ok(None) };

    // Only now is it worth knowing where the sorted keys came from.
    let shown = second - 1..count.min(second - 1 + SHOWN_ROWS);
    let positions = if in_order {
        Vec::from_iter(shown)
    } else {
        let (order, bits) = sorted_order(device, &key, keys)?;
        order.read_words(device, shown)?.into_iter().map(|word| word & low_bits(bits)).collect()
    };
    let found = gather_all(device, &columns(log.domains().len())?, &Column::from_words(device, &positions)?)?;
    let found = download_columns(device, &found, positions.len() as u64)?;
    let same_key = |&row: &usize| found[..keys].iter().all(|column| column[row] == column[0]);
    let rows = (0..positions.len()).take_while(same_key);
    Ok(Some(rows.map(|row| found.iter().map(|column| column[row]).collect()).collect()))
}
