//! Delimiters, headers and titles, and the dialects that overrule a guess.

use corsac_formats::{Dialect, Format, Quoting};
use corsac_values::Type;

use crate::*;

const EDGES: [[&str; 2]; 2] = [["1", "2"], ["-3", "4"]];

#[test]
fn each_usual_delimiter_is_found_under_any_name() {
    for name in ["e.csv", "e.tsv", "e.facts", "e.txt", "e"] {
        for text in [
            "1,2\n-3,4",
            "1\t2\n-3\t4",
            "1;2\n-3;4",
            "1|2\n-3|4",
            "1 2\n-3 4",
            "1, 2\n-3, 4",
            "  1   2 \r\n\n -3  4\r\n",
        ] {
            check(name, text, &edge(), &EDGES);
        }
    }
    check("e.txt", "1 \t\t2\n-3 4\n", &edge(), &EDGES);
    check("e.csv", "sep=;\ny;x\n2;1\n4;-3\n", &edge(), &EDGES);
    check("l.txt", "\"New York\"  Oslo\n", &lane(), &[["New York", "Oslo"]]);
    check("f.tsv", "\"a\tb\"\t\"1.5\"\n", &fare(), &[["a\tb", "1.5"]]);
}

#[test]
fn a_delimiter_inside_strings_does_not_mislead() {
    check("l.csv", "New York,Oslo\n", &lane(), &[["New York", "Oslo"]]);
    check("l.csv", "a;b,c\nd,e\n", &lane(), &[["a;b", "c"], ["d", "e"]]);
    check("l.csv", "a,b;c\nd;e\n", &lane(), &[["a,b", "c"], ["d", "e"]]);
    check("l.tsv", "a,b\tc\n", &lane(), &[["a,b", "c"]]);
    check("w.txt", "a, b\nc, d\n", &[string("word")], &[["a, b"], ["c, d"]]);
    check_error("l.csv", "New York,Oslo\nLos Angeles\n", &lane(), "l.csv:2: expected 2 columns, found 1");
    check_error("l.tsv", "a,b\tc\nd,e\n", &lane(), "l.tsv:2: expected 2 columns, found 1");
    check_error("n.csv", "10,5\n", &[column("n", Type::Decimal)], "expected 1 column, found 2");
}

#[test]
fn spaces_do_not_split_what_is_meant_as_one_value() {
    check("f.txt", "Oslo, 12\nKiel, 7\n", &fare(), &[["Oslo", "12"], ["Kiel", "7"]]);
    check_error("f.csv", "Oslo, 12x\nKiel, 7x\n", &fare(), "f.csv:1: column 2 (fare)");
    let names = "Full Name\nAda Lovelace\n";
    check("n.csv", names, &[string("name")], &[["Full Name"], ["Ada Lovelace"]]);
    check_error("n.txt", names, &[string("name")], "say which with --delimiter");
}

#[test]
fn a_doubtful_delimiter_between_strings_comes_with_a_warning() {
    check_warning("l.csv", "New York\n", &lane(), &[["New", "York"]], "separated by spaces");
    let rows = [["1;Doe", "J;x"], ["2;Roe", "R;y"]];
    check_warning("l.csv", "1;Doe,J;x\n2;Roe,R;y\n", &lane(), &rows, "the other delimiter in it");
}

#[test]
fn two_delimiters_that_both_fit_need_a_choice() {
    let text = "Oslo;10,5\nKiel;7,25\n";
    check_error("f.csv", text, &fare(), "f.csv:1: the values could be separated by commas or by semicolons");
    check_error("f.txt", "Oslo 10,5\n", &fare(), "by commas or by spaces; say which with --delimiter");
    let rows = [["Oslo", "10.5"], ["Kiel", "7.25"]];
    check("f.csv", format!("Port;Fare\n{text}"), &fare(), &rows);
    check_as("f.csv", text, &fare(), Dialect { delimiter: Some(b';'), ..Dialect::default() }, &rows);
}

#[test]
fn a_bad_row_is_reported_under_the_delimiter_that_the_others_have() {
    check_error("e.csv", "1;2\n3;x\n5;6\n", &edge(), "e.csv:2: column 2 (y): \"x\" is not an integer");
    check_error("e.txt", "1 2\n3\n", &edge(), "e.txt:2: expected 2 columns, found 1");
}

#[test]
fn a_header_has_the_declared_names_in_any_order_among_others() {
    for text in [
        ",Y,note,x\n0,2,a,1\n1,4,b,-3\n",
        "x,y,,\n1,2,,\n,,,\n-3,4,,\n",
        "1,2,\n-3,4,\n",
        "# y,x\n2,1\n4,-3\n",
        "# Edges from x to y\n# y x\n2 1\n4 -3\n",
        "Edges by x and y\nExported: 2024-01-05, \"noon\n\ny,x\n# in hops\n2,1\n4,-3\n",
        "Edges;\n;\nX;Y\n1;2\n-3;4\n",
    ] {
        check("e.csv", text, &edge(), &EDGES);
    }
    check("p.csv", "Unit Price,?item\n3,a\n", &[string("item"), int("unit_price")], &[["a", "3"]]);
    check("c.csv", "A,a\n1,2\n", &[int("a"), int("A")], &[["2", "1"]]);
    check("f.csv", "port,fare\n", &fare(), &[]);
    check_error("e.csv", "x,x,y\n1,2,3\n", &edge(), "e.csv:1: expected 2 columns");
    check_error("e.csv", "1,2,\n3,4,5\n", &edge(), "e.csv:2: expected 2 columns, found 3");
}

#[test]
fn a_row_is_never_taken_for_a_title_in_silence() {
    check_error(
        "e.csv",
        "1,2\nx,y\n3,4\n",
        &edge(),
        "e.csv:2: \"x,y\" looks like a header, but has rows above it",
    );
    check_warning("e.csv", "1,2x\nx,y\n3,4\n", &edge(), &[["3", "4"]], "e.csv:1: took \"1,2x\" for a title");
    let rows = [["a", "b"], ["from", "to"]];
    check_warning("l.csv", "a,b\nfrom,to\n", &lane(), &rows, "l.csv:2: took \"from,to\" for a row");
    let (rows, warnings) = read("l.csv", "Lanes,\n\nfrom,to\na,b\n", &lane()).unwrap();
    assert_eq!(rows, [["a", "b"]]);
    assert!(warnings.concat().contains("l.csv:1: took \"Lanes,\" for a title"), "{warnings:?}");
}

#[test]
fn a_title_with_values_comes_with_a_warning() {
    check_warning("f.csv", "Oslo,3,late\nport,fare\nKiel,4\n", &fare(), &[["Kiel", "4"]], "f.csv:1: took");
    check_warning("f.csv", "Oslo,n/a\nport,fare\nKiel,4\n", &fare(), &[["Kiel", "4"]], "for a title");
}

#[test]
fn twenty_titles_are_skipped_and_no_more() {
    let titled = |titles| "Edges\n".repeat(titles) + "x,y\n1,2\n-3,4\n";
    check("e.csv", titled(20), &edge(), &EDGES);
    check_error("e.csv", titled(21), &edge(), "e.csv:1: expected 2 columns");
}

#[test]
fn a_damaged_row_is_never_taken_for_a_comment_in_silence() {
    check_error("f.csv", "port,fare\n#1 dock,n/a\nKiel,4\n", &fare(), "f.csv:2: column 2 (fare)");
    check_warning("f.csv", "#1 dock,n/a\nKiel,4\n", &fare(), &[["Kiel", "4"]], "for a comment");
}

#[test]
fn other_names_are_a_header_only_where_they_cannot_be_a_row() {
    check_warning("e.csv", "src,dst\n1,2\n-3,4\n", &edge(), &EDGES, "e.csv:1: took \"src,dst\" for a header");
    check_warning(
        "e.csv",
        "y,w\n1,2\n-3,4\n",
        &edge(),
        &EDGES,
        "the columns go by position, so \"y\" is filled from the file's \"w\"",
    );
    check_error("f.csv", "town,price\nOslo,3\n", &fare(), "name the columns port, fare or pass --header yes");
    for damaged in ["1,y1", "x1,2", "1x,2y", "NA,NULL", "a,a", "a,", "#N/A,#REF!", "?,?"] {
        check_error("e.csv", format!("{damaged}\n1,2\n"), &edge(), "e.csv:1: column ");
    }
    check_error("d.csv", "Jan 35 2024\n", &[column("day", Type::Datetime)], "d.csv:1: column 1");
    let rows = [["From", "Target"], ["a", "b"]];
    check_warning("l.csv", "From,Target\na,b\n", &lane(), &rows, "if it is a header, pass --header yes");
}

#[test]
fn a_dialect_overrules_each_guess() {
    let none = Dialect::default();
    check_as(
        "l.csv",
        "to,from\na,b\n",
        &lane(),
        Dialect { header: Some(false), ..none },
        &[["to", "from"], ["a", "b"]],
    );
    check_as("l.csv", "to,from\na,b\n", &lane(), Dialect { header: Some(true), ..none }, &[["b", "a"]]);
    check_as(
        "l.facts",
        "# c\nsrc\tdst\na\tb\n",
        &lane(),
        Dialect { header: Some(true), ..none },
        &[["a", "b"]],
    );
    check_as("e.csv", "7,7\n\"\ny,x\n2,1\n4,-3\n", &edge(), Dialect { skip_lines: Some(2), ..none }, &EDGES);
    check_as("e.csv", "1,2\n", &edge(), Dialect { skip_lines: Some(u64::MAX), ..none }, &[]);
    check_as("e.csv", "1:2\n-3:4\n", &edge(), Dialect { delimiter: Some(b':'), ..none }, &EDGES);
    check_as(
        "e.csv",
        "[1,2]\n[-3,4]\n",
        &edge(),
        Dialect { format: Some(Format::JsonLines), ..none },
        &EDGES,
    );
    let text = "\"a\"\tC:\\new\n";
    check_as(
        "l.tsv",
        text,
        &lane(),
        Dialect { quoting: Some(Quoting::None), ..none },
        &[["\"a\"", "C:\\new"]],
    );
    check_as("l.tsv", text, &lane(), Dialect { quoting: Some(Quoting::Quotes), ..none }, &[["a", "C:\\new"]]);
    let titled = read_as("e.csv", "Edges\nx,y\n1,2\n", &edge(), Dialect { skip_lines: Some(0), ..none });
    assert!(titled.unwrap_err().to_string().contains("e.csv:1: expected 2 columns"));
}

#[test]
fn bad_rows_are_dropped_on_request_and_counted_whichever_columns_are_wanted() {
    let skipping = Dialect { skip_bad_rows: true, ..Dialect::default() };
    let text = "1,2\n5,x\n6\n7,\"8\n,9\n-3,4\n\"a\"b,1\n";
    let (rows, warnings) = read_as("e.csv", text, &edge(), skipping).unwrap();
    assert_eq!(rows, EDGES);
    let expected = "e.csv: skipped 5 bad rows, of which the first is e.csv:2: column 2 (y): \"x\" is not";
    assert!(matches!(&warnings[..], [one] if one.starts_with(expected)), "{warnings:?}");
    assert_eq!(
        read_with(&source("e.csv", text, &edge()), &[0], skipping).unwrap(),
        (vec![vec!["1".into()], vec!["-3".into()]], warnings)
    );

    let ambiguous = read_as("d.csv", "01/02/2024\n", &[column("day", Type::Datetime)], skipping);
    assert!(ambiguous.unwrap_err().to_string().contains("--date-order"));
    assert_eq!(read_as("w.csv", b"Bod\xf8\n", &[string("word")], skipping).unwrap().0, [["Bodø"]]);
    assert_eq!(read_as("w.csv", b"\xc3\xa9\nBod\xf8\n", &[string("word")], skipping).unwrap().0, [["é"]]);
}

#[test]
fn a_matrix_market_file_is_a_list_of_its_entries() {
    let matrix =
        |kind: &str, entries: &str| format!("%%MatrixMarket matrix {kind}\n% a, \"b\n\n  9 9 2\n{entries}");
    check("m.mtx", matrix("coordinate pattern general", "2 1\n3  3\n"), &edge(), &[["2", "1"], ["3", "3"]]);
    let weighted = matrix("coordinate real general", "2 1 0.5\n3 3 -1e2\n");
    check("m.txt", &weighted, &edge(), &[["2", "1"], ["3", "3"]]);
    let columns = [int("x"), int("y"), column("w", Type::Float)];
    check("m.mtx", &weighted, &columns, &[["2", "1", "0.5"], ["3", "3", "-100.0"]]);

    let symmetric = matrix("coordinate pattern symmetric", "2 1\n3 1\n");
    let rows = [["2", "1"], ["3", "1"], ["1", "2"], ["1", "3"]];
    check_warning(
        "m.mtx",
        &symmetric,
        &edge(),
        &rows,
        "both directions; --skip-lines 4 reads them as they stand",
    );
    check_as("m.mtx", &symmetric, &edge(), Dialect { skip_lines: Some(4), ..Dialect::default() }, &rows[..2]);

    check_error(
        "m.mtx",
        matrix("coordinate pattern general", "2 1\n"),
        &edge(),
        "m.mtx:4: the matrix is said to have 2",
    );
    check_error(
        "m.mtx",
        matrix("array real general", "1\n"),
        &edge(),
        "m.mtx:1: a Matrix Market file that is",
    );
    check_error("m.mtx", matrix("coordinate real skew-symmetric", ""), &columns, "cannot be read");
    check_error(
        "m.mtx",
        "%%MatrixMarket matrix coordinate pattern general\n1 2\n",
        &edge(),
        "m.mtx:2: expected the size",
    );
}

#[test]
fn the_size_of_a_matrix_is_never_taken_for_an_entry() {
    let entries = "9 9 1\n2 1 7\n";
    let columns = [int("x"), int("y"), int("w")];
    for banner in ["%MatrixMarket\tmatrix", "% Roads\n%%matrixmarket  matrix"] {
        check(
            "m.txt",
            format!("{banner} coordinate integer general\n{entries}"),
            &columns,
            &[["2", "1", "7"]],
        );
    }
    check_error("m.mtx", entries, &columns, "m.mtx:1: the file has no %%MatrixMarket banner");
    check_as(
        "m.mtx",
        entries,
        &columns,
        Dialect { skip_lines: Some(1), ..Dialect::default() },
        &[["2", "1", "7"]],
    );
    let whole = format!("%%MatrixMarket matrix coordinate integer general\n{entries}");
    check_error("m.mtx", whole, &[string("line")], "declare a column for each position");
}
