//! The flags that say how input files are written. Each is for all the files, or with `PRED=` for those of one predicate.

use clap::Args;
use corsac::{FileOptions, Format, Quoting};

#[derive(Args)]
#[command(
    next_help_heading = "Reading (each guessed unless given; write PRED=VALUE for one predicate's files)"
)]
pub struct ReadingArgs {
    /// The format, whatever the extension: tsv, csv, jsonl, parquet or arrow
    #[arg(long, value_name = "FORMAT", value_parser = scoped(format))]
    input_format: Vec<Scoped<Format>>,
    /// What separates values: one character, or tab, comma, semicolon, bar or spaces
    #[arg(long, value_name = "CHAR", value_parser = scoped(delimiter))]
    delimiter: Vec<Scoped<char>>,
    /// How a string holds a delimiter or a line break: quotes, escapes or none
    #[arg(long, value_name = "HOW", value_parser = scoped(quoting))]
    quoting: Vec<Scoped<Quoting>>,
    /// Whether the first line that is no comment is a header: yes or no
    #[arg(long, value_name = "YES|NO", value_parser = scoped(|word| one_of(word, &[("yes", true), ("no", false)])))]
    header: Vec<Scoped<bool>>,
    /// Pass over the first N lines
    #[arg(long, value_name = "N", value_parser = scoped(|text| text.parse::<u64>().map_err(|_| "write a whole number".into())))]
    skip_lines: Vec<Scoped<u64>>,
    /// The encoding of text with no byte-order mark, such as utf-8, windows-1251 or shift_jis
    #[arg(long, value_name = "NAME", value_parser = scoped(|name| Ok(name.to_owned())))]
    encoding: Vec<Scoped<String>>,
    /// point for 1,234.5 or comma for 1.234,5
    #[arg(long, value_name = "MARK", value_parser = scoped(|word| one_of(word, &[("point", false), ("comma", true)])))]
    decimal_mark: Vec<Scoped<bool>>,
    /// dmy if 01/02/2024 is in February, or mdy
    #[arg(long, value_name = "ORDER", value_parser = scoped(|word| one_of(word, &[("dmy", true), ("mdy", false)])))]
    date_order: Vec<Scoped<bool>>,
    /// Drop the rows that are at fault, and count them in a warning
    #[arg(long, value_name = "PRED", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    skip_bad_rows: Vec<String>,
}

/// A value, after the predicate that it is for. The empty name stands for all.
type Scoped<T> = (String, T);

impl ReadingArgs {
    /// The predicates that a flag names.
    pub fn predicates(&self) -> impl Iterator<Item = &str> {
        fn names<T>(values: &[Scoped<T>]) -> impl Iterator<Item = &String> {
            values.iter().map(|(name, _)| name)
        }
        let layout = names(&self.input_format).chain(names(&self.delimiter)).chain(names(&self.quoting));
        let top = names(&self.header).chain(names(&self.skip_lines)).chain(names(&self.encoding));
        let values = names(&self.decimal_mark).chain(names(&self.date_order)).chain(&self.skip_bad_rows);
        layout.chain(top).chain(values).map(String::as_str).filter(|name| !name.is_empty())
    }

    pub fn options(&self, predicate: &str) -> FileOptions {
        let mut options = FileOptions::default();
        options.format = pick(&self.input_format, predicate);
        options.delimiter = pick(&self.delimiter, predicate);
        options.quoting = pick(&self.quoting, predicate);
        options.header = pick(&self.header, predicate);
        options.skip_lines = pick(&self.skip_lines, predicate);
        options.encoding = pick(&self.encoding, predicate);
        options.decimal_comma = pick(&self.decimal_mark, predicate);
        options.day_first = pick(&self.date_order, predicate);
        options.skip_bad_rows = self.skip_bad_rows.iter().any(|name| name.is_empty() || name == predicate);
        options
    }
}

/// The last value for this predicate, or else the last for all.
fn pick<T: Clone>(values: &[Scoped<T>], predicate: &str) -> Option<T> {
    let last = |name| values.iter().rfind(|(scope, _)| scope == name);
    last(predicate).or_else(|| last("")).map(|(_, value)| value.clone())
}

fn scoped<T>(parse: fn(&str) -> Result<T, String>) -> impl Fn(&str) -> Result<Scoped<T>, String> + Clone {
    move |argument| {
        let (name, value) =
            argument.split_once('=').filter(|(name, _)| !name.is_empty()).unwrap_or(("", argument));
        Ok((name.to_owned(), parse(value)?))
    }
}

fn one_of<T: Copy>(word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let names = || Vec::from_iter(choices.iter().map(|(name, _)| *name)).join(", ");
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    found.map(|(_, value)| *value).ok_or_else(|| format!("write one of {}", names()))
}

fn format(word: &str) -> Result<Format, String> {
    use Format::{Arrow, Csv, JsonLines, Parquet, Tsv};
    one_of(word, &[("tsv", Tsv), ("csv", Csv), ("jsonl", JsonLines), ("parquet", Parquet), ("arrow", Arrow)])
}

fn quoting(word: &str) -> Result<Quoting, String> {
    one_of(word, &[("quotes", Quoting::Quotes), ("escapes", Quoting::Escapes), ("none", Quoting::None)])
}

fn delimiter(word: &str) -> Result<char, String> {
    let named =
        [("tab", '\t'), (r"\t", '\t'), ("comma", ','), ("semicolon", ';'), ("bar", '|'), ("spaces", ' ')];
    word.parse().or_else(|_| one_of(word, &named).map_err(|choices| choices + ", or one character"))
}
