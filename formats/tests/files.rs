//! Reads files as people have them, and reads back what was written.

mod common;

use std::fs;
use std::io::Write;

use common::{Table, column, read_all, read_wanted};
use corsac_formats::{Column, Error, FileWriter, Layout, Place, Source, Values, Writer, to_batch};
use corsac_values::Type;
use flate2::write::GzEncoder;
use proptest::prelude::*;

fn int(name: &str) -> Column {
    column(name, Type::Int)
}

fn string(name: &str) -> Column {
    column(name, Type::String)
}

fn edge() -> [Column; 2] {
    [int("x"), int("y")]
}

fn lane() -> [Column; 2] {
    [string("from"), string("to")]
}

fn read(name: &str, contents: impl AsRef<[u8]>, columns: &[Column]) -> Result<(Table, Vec<String>), Error> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), contents).unwrap();
    read_all(&folder.path().join(name), columns, Layout::ByName)
}

#[track_caller]
fn check<const N: usize>(name: &str, contents: impl AsRef<[u8]>, columns: &[Column; N], rows: &[[&str; N]]) {
    let (table, warnings) = read(name, contents, columns).unwrap();
    assert_eq!(table, rows);
    assert_eq!(warnings, [""; 0]);
}

#[track_caller]
fn check_error(name: &str, contents: impl AsRef<[u8]>, columns: &[Column], expected: &str) {
    let message = read(name, contents, columns).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_spelling_of_an_edge_list_gives_the_same_rows() {
    for (name, contents) in [
        ("e.tsv", "1\t2\n-3\t4\n"),
        ("e.facts", "1\t2\r\n-3\t4"),
        ("e.txt", "\u{feff}\n1\t2\n\n \n\t\n-3\t4\n\n"),
        ("e", "# Nodes: 4\n% Edges: 2\n# From\tTo\n1\t2\n-3\t4\n"),
        ("e.CSV", " X , Y\r\r\n+1, 02 \r\r\n,\n\"-3\",\"4\"\r\r\n"),
        ("e.csv", "y,x\n2,1\n4,-3\n"),
        ("e.tbl", "1|2|\n-3|4\n"),
    ] {
        check(name, contents, &edge(), &[["1", "2"], ["-3", "4"]]);
        check(&format!("{name}.gz"), gzip(contents), &edge(), &[["1", "2"], ["-3", "4"]]);
    }
}

#[test]
fn gzip_is_read_to_its_true_end() {
    check("e.tsv.gz", [gzip("1\t2\n"), gzip("3\t4\n")].concat(), &edge(), &[["1", "2"], ["3", "4"]]);
    let whole = gzip(&"1\t2\n".repeat(100));
    check_error("e.tsv.gz", &whole[..whole.len() - 5], &edge(), "cannot read");
}

#[test]
fn each_format_has_its_own_quoting() {
    check("l.facts", "\"a\"\tb\\tc\\n\\r\\\\\\d\\\n", &lane(), &[["\"a\"", "b\tc\n\r\\\\d\\"]]);
    check("l.csv", "\"a,\"\"b\"\"\r\n\nc\",5\" \\t\n", &lane(), &[["a,\"b\"\r\n\nc", "5\" \\t"]]);
    check("l.tbl", "\"a\\t||\n", &lane(), &[["\"a\\t", ""]]);
}

#[test]
fn a_blank_line_is_the_empty_string_only_where_nothing_else_spells_it() {
    let word = [string("word")];
    check("w.tsv", "\n", &word, &[[""]]);
    check("w.tsv", "a\n\nb\n\n\n", &word, &[["a"], [""], ["b"]]);
    check("w.csv", "a\n\n\"\"\n", &word, &[["a"], [""]]);
    check("w.tsv", "", &word, &[]);
}

#[test]
fn a_file_of_no_columns_holds_the_empty_tuple_or_nothing() {
    check("f.tsv", "()\n", &[], &[[]]);
    check("f.csv", "\n", &[], &[]);
    check_error("f.tsv", "1\n", &[], "f.tsv:1: found \"1\" where there are no columns");
}

#[test]
fn a_guess_about_the_first_line_comes_with_a_warning() {
    let (rows, warnings) = read("l.csv", "From,To\na,b\n", &lane()).unwrap();
    assert_eq!(rows, [["a", "b"]]);
    assert!(warnings[0].contains("l.csv:1: took \"From,To\" for a header"), "{warnings:?}");

    let (rows, warnings) = read("l.tsv", "# Lanes\n#a\tb\n", &lane()).unwrap();
    assert_eq!(rows, [["#a", "b"]]);
    assert!(warnings[0].contains("l.tsv:2: took \"#a\\tb\" for a row"), "{warnings:?}");

    check("l.facts", "from\tto\n", &lane(), &[["from", "to"]]);
}

#[test]
fn a_quirk_that_strings_would_hide_comes_with_a_warning() {
    for (name, contents, expected) in [
        ("l.csv", "Lanes,\n\nfrom,to\na,b\n", "l.csv:3: took \"from,to\" for a row; if it is the header"),
        ("l.csv", "a,b\n,\n\"\",\"\"\n", "l.csv:2: took \",\" for a row; if it is a blank line"),
        ("l.csv", "a, b\nc, d\n", "its spaces are part of the values"),
        ("l.tsv", "\"a\"\t\"b\"\n", "its quotes are part of the values"),
    ] {
        let (_, warnings) = read(name, contents, &lane()).unwrap();
        assert!(matches!(&warnings[..], [one] if one.contains(expected)), "{warnings:?}");
    }
}

#[test]
fn a_bad_row_is_named_by_line_column_and_value() {
    check_error("e.tsv", "1\t2\r\n\r\n3\t4x\r\n", &edge(), "e.tsv:3: column 2 (y): \"4x\" is not an integer");
    check_error("e.csv", "1,2\n,4\n", &edge(), "e.csv:2: column 1 (x): the cell is empty");
    check_error("e.tsv", "1\t2\n1\t9223372036854775808\n", &edge(), "e.tsv:2: column 2 (y): \"92");
    check_error("e.tsv", "1\t2\n1\t2\t3\n", &edge(), "e.tsv:2: expected 2 columns, found 3");
    check_error("e.tsv", "1 2\n", &edge(), "found 1 in \"1 2\"; separate them with tabs");
    check_error("e.tsv", "1\t2\n# late\n", &edge(), "e.tsv:2: expected 2 columns");
    check_error("e.csv", "src,dst\n", &edge(), "delete it or name the columns x, y");
    check_error("e.tsv", "#N/A\t2\n", &edge(), "e.tsv:1: column 1 (x): \"#N/A\"");
    check_error("n.tsv", "#tag\t1x\n", &[string("tag"), int("n")], "n.tsv:1: column 2 (n)");
    let byte = [Column { name: None, ty: Type::Int, range: Some(0..=255) }];
    check_error("b.tsv", "255\n256\n", &byte, "b.tsv:2: column 1: \"256\" is outside 0 to 255");
}

#[test]
fn damaged_quotes_never_swallow_rows() {
    check_error("l.csv", "\"a\nb\",c\nd,\"e\nf,g\n", &lane(), "l.csv:3: column 2: the quote is never closed");
    check_error("l.csv", "a,\"b\nc,\"d\"\n", &lane(), "l.csv:1: column 2: text stands outside the quotes");
    check_error("l.csv", "a, \"b\"\n", &lane(), "l.csv:1: column 2: text stands outside the quotes");
}

#[test]
fn other_encodings_and_formats_are_refused() {
    check_error("l.tsv", b"\xff\xfea\0\t\0b\0", &lane(), "UTF-16");
    check_error("l.tsv", b"a\0\t\0b\0", &lane(), "UTF-16");
    check_error("l.tsv", b"a\tBod\xf8\n", &lane(), "l.tsv:1: column 2 (to): \"Bod\u{fffd}\" is not UTF-8");
    check_error("w.tsv", "a\rb\r", &[string("word")], "carriage return");
    check_error("l.json", "", &lane(), "JSON is not supported");
    check_error("l.tsv", b"PAR1\x15\x04", &lane(), "the file is Parquet");
    check_error("l.tsv", "1\n", &[column("e", Type::Entity)], "reading entities is not supported");
}

#[test]
fn rows_and_line_numbers_carry_across_buffers_batches_and_parts() {
    let rows = Vec::from_iter((0..450_000i64).map(|n| [n.to_string(), (-n * n).to_string()]));
    let text = String::from_iter(rows.iter().map(|row| row.join("\t") + "\n"));
    assert!(read("e.tsv", &text, &edge()).unwrap().0 == rows);
    check_error("e.tsv", text + "x\t1\n", &edge(), "e.tsv:450001:");
}

#[test]
fn a_record_may_be_longer_than_any_buffer() {
    let long = "ab\"\n".repeat(100_000);
    let text = format!("x,y\n\"{}\",z\n", long.replace('"', "\"\""));
    assert!(read("l.csv", &text, &lane()).unwrap().0 == [["x", "y"], [&long, "z"]]);
    check_error("l.csv", text + "w\n", &lane(), "l.csv:100003:");
}

#[test]
fn only_wanted_cells_are_read_but_every_row_has_its_width_checked() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv");
    fs::write(&path, "c,a,b\n3,1,2\n6,4,?\n").unwrap();
    let source = Source::open(&path, &[int("a"), int("b"), int("c")], Layout::ByName).unwrap();
    assert_eq!(read_wanted(&source, &[2, 0, 2]).unwrap().0, [["3", "1", "3"], ["6", "4", "6"]]);
    assert_eq!(read_wanted(&source, &[]).unwrap().0.len(), 2);
    assert!(source.read(&[1]).unwrap_err().to_string().contains("t.csv:3: column 3 (b)"));
    fs::write(&path, "p,q,r\n1,2,3\n").unwrap();
    assert!(source.read(&[]).unwrap_err().to_string().contains("If this line is a header"));
    fs::write(&path, "1,2,3\n4,5\n").unwrap();
    assert!(source.read(&[]).unwrap_err().to_string().contains("t.csv:2: expected 3 columns"));
}

#[test]
fn opening_needs_a_file() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path(), &folder.path().join("missing.tsv")] {
        assert!(matches!(Source::open(path, &edge(), Layout::ByName), Err(Error::Io { .. })));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_pipe_can_be_read_twice() {
    use std::os::fd::AsRawFd;

    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"1\t2\n").unwrap();
    drop(writer);
    let path = format!("/proc/self/fd/{}", reader.as_raw_fd());
    let source = Source::open(path.as_ref(), &edge(), Layout::ByName).unwrap();
    assert_eq!(read_wanted(&source, &[0]).unwrap().0, [["1"]]);
    assert_eq!(read_wanted(&source, &[1]).unwrap().0, [["2"]]);
}

fn batch_of(rows: &[Vec<String>], arity: usize) -> arrow_array::RecordBatch {
    let column = |at: usize| Values::String(rows.iter().map(|row| Some(&row[at])).collect());
    to_batch(rows.len(), (0..arity).map(column)).unwrap()
}

#[test]
fn a_file_appears_only_on_commit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.tsv");
    fs::write(&path, "old\n").unwrap();
    let start = || {
        let mut writer = FileWriter::create(&path, &[string("word")], Layout::ByName).unwrap();
        writer.write(&batch_of(&[vec!["new".into()]], 1)).unwrap();
        writer
    };
    drop(start());
    assert_eq!(fs::read_to_string(&path).unwrap(), "old\n");
    start().commit().unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "new\n");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn writing_to_a_link_keeps_the_link() {
    let folder = tempfile::tempdir().unwrap();
    let (target, link) = (folder.path().join("target"), folder.path().join("link.tsv"));
    fs::write(&target, "old\n").unwrap();
    std::os::unix::fs::symlink(&target, &link).unwrap();
    FileWriter::create(&link, &edge(), Layout::ByName).unwrap().commit().unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(target).unwrap(), "");
}

/// Ascending rows of values that look like quotes, escapes, comments, headers and blank lines.
fn awkward_rows() -> impl Strategy<Value = (usize, Table)> {
    let value = || prop_oneof!["from|To", "[a#%,\"\\\\tn \t\r\n|\u{feff}é]{0,3}"];
    let rows = move |arity| prop::collection::btree_set(prop::collection::vec(value(), arity), 0..4);
    (1..=2usize).prop_flat_map(move |arity| (Just(arity), rows(arity).prop_map(Vec::from_iter)))
}

proptest! {
    #[test]
    fn what_is_written_reads_back((arity, rows) in awkward_rows(), name in "l\\.(tsv|facts|csv|csv\\.gz)") {
        let folder = tempfile::tempdir()?;
        let (path, columns) = (folder.path().join(name), &lane()[..arity]);
        let mut writer = FileWriter::create(&path, columns, Layout::ByName)?;
        writer.write(&batch_of(&rows, arity))?;
        writer.commit()?;
        prop_assert_eq!(read_all(&path, columns, Layout::ByName)?.0, rows);
    }

    #[test]
    fn the_csv_crate_reads_our_csv_alike((arity, rows) in awkward_rows()) {
        // A stream has no byte-order mark, but that crate would drop one.
        let mut writer = Writer::csv(Vec::from("\u{feff}"));
        writer.write(&batch_of(&rows, arity))?;
        let text = writer.finish()?;
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(&text[..]);
        prop_assert_eq!(reader.records().collect::<Result<Vec<_>, _>>()?, rows);
    }

    #[test]
    fn noise_gives_rows_or_a_placed_error(text in "[-01x#,\"\\\\ \t\r\n|()]{0,12}", name in "n\\.(tsv|csv|tbl)") {
        for columns in [&edge()[..], &lane(), &lane()[..1], &[]] {
            match read(&name, &text, columns) {
                Ok((rows, _)) => prop_assert!(rows.len() <= text.lines().count()),
                Err(Error::Data { place: Place::Line(line), .. }) => prop_assert!(line as usize <= text.lines().count()),
                Err(other) => prop_assert!(false, "{other}"),
            }
        }
    }
}
