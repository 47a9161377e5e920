//! What the tests of all formats share.

use std::path::Path;

use corsac_formats::{Column, Error, Layout, Source, from_batch};
use corsac_values::Type;

/// Rows of printed values.
pub type Table = Vec<Vec<String>>;

pub fn column(name: &str, ty: Type) -> Column {
    Column { name: Some(name.into()), ty, range: None }
}

/// Some columns of a file, and the warnings about it.
pub fn read_wanted(source: &Source, wanted: &[usize]) -> Result<(Table, Vec<String>), Error> {
    let contents = source.read(wanted)?;
    let mut table = Table::new();
    for batch in &contents.batches {
        let columns = from_batch(batch)?;
        assert!(batch.num_rows() > 0 && columns.len() == wanted.len());
        let row = |row| columns.iter().map(|column| column.get(row).to_string()).collect();
        table.extend((0..batch.num_rows()).map(row));
    }
    Ok((table, contents.warnings))
}

/// All the columns of a file, and the warnings about it.
pub fn read_all(path: &Path, columns: &[Column], layout: Layout) -> Result<(Table, Vec<String>), Error> {
    read_wanted(&Source::open(path, columns, layout)?, &Vec::from_iter(0..columns.len()))
}
