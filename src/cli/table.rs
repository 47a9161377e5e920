//! Rows in aligned columns, for a terminal.

use std::io::{self, Write};

use corsac::{Database, Predicate, Rows, Value};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::failure::Failure;
use super::screen;

/// How many rows are measured before they are printed, so that a result of any size streams.
const PAGE_ROWS: usize = 1000;

pub fn print(database: &Database, predicate: Predicate<'_>, out: impl Write) -> Result<(), Failure> {
    let mut table = Table::new(predicate.column_names(), out);
    database.for_each_row(predicate.name(), |row| table.push(row).map_err(Failure::from))?;
    Ok(table.finish()?)
}

pub fn print_rows(rows: &Rows, out: impl Write) -> io::Result<()> {
    let mut table = Table::new(rows.column_names().iter().map(|name| Some(name.as_str())), out);
    rows.iter().try_for_each(|row| table.push(&row))?;
    table.finish()
}

struct Table<W> {
    out: W,
    /// The names of the columns, until they have been printed, and only if each has one.
    header: Option<Vec<String>>,
    /// They only ever grow.
    widths: Vec<usize>,
    /// Numbers keep to the right of their columns.
    is_number: Vec<bool>,
    page: Vec<Vec<String>>,
    rows: u64,
}

impl<W: Write> Table<W> {
    fn new<'a>(names: impl Iterator<Item = Option<&'a str>>, out: W) -> Self {
        let names = Vec::from_iter(names);
        let header: Option<Vec<_>> = names.iter().map(|name| name.map(str::to_owned)).collect();
        Self {
            out,
            header: header.filter(|header| !header.is_empty()),
            widths: names.iter().map(|name| name.map_or(0, UnicodeWidthStr::width)).collect(),
            is_number: vec![false; names.len()],
            page: Vec::new(),
            rows: 0,
        }
    }

    fn push(&mut self, row: &[Value]) -> io::Result<()> {
        let cells = Vec::from_iter(row.iter().map(|value| escape(&value.to_string())));
        for (at, (value, cell)) in row.iter().zip(&cells).enumerate() {
            self.widths[at] = self.widths[at].max(cell.width());
            self.is_number[at] = matches!(value, Value::Int(_) | Value::Decimal(_) | Value::Float(_));
        }
        self.page.push(cells);
        self.rows += 1;
        if self.page.len() == PAGE_ROWS { self.print_page() } else { Ok(()) }
    }

    fn finish(mut self) -> io::Result<()> {
        self.print_page()?;
        writeln!(self.out, "({} {})", self.rows, if self.rows == 1 { "row" } else { "rows" })
    }

    fn print_page(&mut self) -> io::Result<()> {
        let rule = self.widths.iter().map(|&width| "-".repeat(width)).collect();
        let heading = self.header.take().map(|header| [header, rule]);
        let lines = heading.iter().flatten().chain(&self.page).map(|cells| self.line(cells) + "\n");
        let text = String::from_iter(lines);
        self.page.clear();
        self.out.write_all(text.as_bytes())
    }

    fn line(&self, cells: &[String]) -> String {
        if cells.is_empty() {
            return "()".to_owned();
        }
        let pad = |(at, cell): (usize, &String)| {
            let padding = " ".repeat(self.widths[at] - cell.width());
            if self.is_number[at] { padding + cell } else { cell.clone() + &padding }
        };
        cells.iter().enumerate().map(pad).join("  ").trim_end().to_owned()
    }
}

/// Data must not be able to move the cursor or recolour the screen.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if screen::is_dangerous(character) || character == '\\' {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(names: &[Option<&str>], rows: &[Vec<Value>]) -> String {
        let mut text = Vec::new();
        let mut table = Table::new(names.iter().copied(), &mut text);
        rows.iter().for_each(|row| table.push(row).unwrap());
        table.finish().unwrap();
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn columns_line_up_and_control_characters_are_escaped() {
        let rows = [vec!["東京".into(), 7.into()], vec!["a\t\x1b".into(), (-1200).into()]];
        let expected = "\
            port        fare\n\
            ---------  -----\n\
            東京           7\n\
            a\\t\\u{1b}  -1200\n\
            (2 rows)\n";
        assert_eq!(render(&[Some("port"), Some("fare")], &rows), expected);
    }

    #[test]
    fn numbers_of_every_type_keep_to_the_right() {
        let row = |mantissa, float, truth: bool| {
            let (decimal, float) = (corsac::Decimal::new(mantissa, 2), corsac::Float::new(float));
            vec![decimal.unwrap().into(), truth.into(), float.unwrap().into()]
        };
        let rows = [row(50, 10.25, true), row(1999, 2.5, false)];
        assert_eq!(render(&[None; 3], &rows), "  0.5  true   10.25\n19.99  false    2.5\n(2 rows)\n");
    }

    #[test]
    fn the_empty_tuple_is_visible() {
        assert_eq!(render(&[], &[vec![]]), "()\n(1 row)\n");
    }

    #[test]
    fn a_long_table_has_one_header_and_every_row() {
        let rows = Vec::from_iter((0..2500).map(|n| vec![Value::Int(n)]));
        let text = render(&[Some("n")], &rows);
        assert_eq!(text.lines().count(), 2 + 2500 + 1);
        assert!(text.ends_with("2499\n(2500 rows)\n"));
    }
}
