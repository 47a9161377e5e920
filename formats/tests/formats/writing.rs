//! What is written reads back, and appears whole.

use std::fs;
use std::io::Write;

use corsac_formats::{Encoder, Format, Layout, OutputFile, Values, to_batch};
use proptest::prelude::*;

use crate::*;

fn batch_of(rows: &[Vec<String>], arity: usize) -> arrow_array::RecordBatch {
    let column = |at: usize| Values::String(rows.iter().map(|row| Some(&row[at])).collect());
    to_batch(rows.len(), (0..arity).map(column)).unwrap()
}

const NAMES: [&str; 9] =
    ["r.tsv", "r.facts", "r", "r.csv", "r.csv.gz", "r.tsv.zst", "r.jsonl", "r.parquet", "r.arrow"];

#[test]
fn a_file_appears_only_on_commit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.tsv");
    fs::write(&path, "old\n").unwrap();
    let start = || {
        let mut file = OutputFile::create(&path).unwrap();
        file.write_all(b"new\n").unwrap();
        file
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
    OutputFile::create(&link).unwrap().commit().unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(target).unwrap(), "");
}

#[test]
fn no_rows_and_no_columns_read_back() {
    for name in NAMES {
        check(name, written(name, &edge(), Layout::ByName, &[]), &edge(), &[]);
        check(name, written(name, &[], Layout::ByName, &[]), &[], &[]);
        check(name, written(name, &[], Layout::ByName, &[to_batch(1, []).unwrap()]), &[], &[[]]);
    }
}

#[test]
fn pieces_and_batches_keep_their_order() {
    let batch =
        |rows: std::ops::Range<i64>| to_batch(rows.clone().count(), [Values::Int(rows.collect())]).unwrap();
    let expected = Vec::from_iter((0..140_010).map(|n| [n.to_string()]));
    for name in ["n.csv.gz", "n.jsonl.zst", "n.parquet", "n.arrow"] {
        let bytes = written(
            name,
            &[int("n")],
            Layout::ByName,
            &[batch(0..140_000), batch(0..0), batch(140_000..140_010)],
        );
        assert!(
            read(name, bytes, &[int("n")]).unwrap() == (expected.iter().map(Vec::from).collect(), Vec::new()),
            "{name}"
        );
    }
}

#[test]
fn a_header_is_written_only_above_a_row_that_looks_like_one() {
    let text = |rows: &[[&str; 2]]| {
        let rows = Vec::from_iter(rows.iter().map(|row| row.map(String::from).to_vec()));
        String::from_utf8(written("l.csv", &lane(), Layout::ByName, &[batch_of(&rows, 2)])).unwrap()
    };
    assert_eq!(text(&[["#a", "b;c"], ["b", "c"], ["to", "from"]]), "#a,\"b;c\"\nb,c\nto,from\n");
    assert_eq!(text(&[["To", "from"]]), "from,to\nTo,from\n");
    assert_eq!(text(&[["a", ""], ["from", "to"]]), "from,to\na,\"\"\nfrom,to\n");
}

#[test]
fn formulas_are_escaped_on_request() {
    let words = ["=1+1", "+1", "-x", "@SUM(A1)", "\tx", " =x", "a=b", "a;=b"];
    let batch =
        to_batch(8, [Values::String(words.to_vec().into()), Values::Int(vec![-1; 8].into())]).unwrap();
    let mut encoder =
        Encoder::for_file("w.csv".as_ref(), &[string("word"), int("n")], Layout::ByName).unwrap();
    encoder.escape_formulas();
    let expected = "'=1+1,-1\n'+1,-1\n'-x,-1\n'@SUM(A1),-1\n\"'\tx\",-1\n' =x,-1\na=b,-1\n\"a;=b\",-1\n";
    assert_eq!(String::from_utf8(encode(encoder, &[batch])).unwrap(), expected);

    let mut encoder = Encoder::for_stream("w".as_ref(), Format::Tsv, &[string("word")]).unwrap();
    encoder.escape_formulas();
    assert_eq!(encode(encoder, &[batch_of(&[vec!["\"=1\"".into()]], 1)]), b"'\"=1\"\n");
}

#[test]
fn a_name_that_promises_what_would_not_be_written_is_refused() {
    for name in ["e.tbl", "e.mtx", "e.xlsx", "e.csv.xz", "e.arrows", "e.parquet.gz"] {
        let message = Encoder::format_of(name.as_ref()).unwrap_err().to_string();
        assert!(message.contains("use .tsv, .csv"), "{message}");
    }
}

/// Ascending rows of values that look like quotes, escapes, comments, headers, blank lines and other formats.
fn awkward_rows() -> impl Strategy<Value = (usize, Table)> {
    let starts = r#"from|To|# ?from|"from"|"to"|sep=;|PAR1\x15|PK\x03\x04|a\x00b\x00|\{"from":1\}|%%MatrixMarket matrix"#;
    let value = move || prop_oneof![starts, "[a#%,;\"\\\\tn \t\r\n|\u{feff}é]{0,3}"];
    let rows = move |arity| prop::collection::btree_set(prop::collection::vec(value(), arity), 0..4);
    (1..=2usize).prop_flat_map(move |arity| (Just(arity), rows(arity).prop_map(Vec::from_iter)))
}

proptest! {
    #[test]
    fn what_is_written_reads_back((arity, rows) in awkward_rows()) {
        for name in NAMES {
            let columns = &lane()[..arity];
            let bytes = written(name, columns, Layout::ByName, &[batch_of(&rows, arity)]);
            prop_assert_eq!(&read(name, bytes, columns)?.0, &rows, "{}", name);
        }
    }

    #[test]
    fn the_csv_crate_reads_our_csv_alike((arity, rows) in awkward_rows()) {
        let encoder = Encoder::for_stream("l".as_ref(), Format::Csv, &lane()[..arity])?;
        // A stream has no byte-order mark, but that crate would drop one.
        let text = [Vec::from("\u{feff}"), encode(encoder, &[batch_of(&rows, arity)])].concat();
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(&text[..]);
        prop_assert_eq!(reader.records().collect::<Result<Vec<_>, _>>()?, rows);
    }
}
