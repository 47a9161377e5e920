//! Encodings, numbers and dates as Windows, spreadsheets and other countries have them.

use corsac_formats::{Dialect, Encoding};
use corsac_values::Type;

use crate::*;

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn utf16_is_read_in_either_order_with_or_without_its_mark() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        for mark in ["", "\u{feff}"] {
            let file = utf16(&format!("{mark}Port\tFare\r\nBodø ⛴🚢\t4.5\r\n"), bytes);
            check("f.txt", &file, &fare(), &[["Bodø ⛴🚢", "4.5"]]);
            check("f.csv.gz", gzip(&file), &fare(), &[["Bodø ⛴🚢", "4.5"]]);
        }
    }
    let cut = utf16("\u{feff}a\nb🚢", u16::to_le_bytes);
    check_error(
        "w.txt",
        &cut[..cut.len() - 2],
        &[string("word")],
        "w.txt:2: column 1 (word): \"b\u{fffd}\" is not",
    );
    let long = Vec::from_iter((0..40_000).map(|n| [format!("é{n}")]));
    assert!(
        read(
            "w.txt",
            utf16(&format!("\u{feff}{}", long.concat().join("\n")), u16::to_le_bytes),
            &[string("w")]
        )
        .unwrap()
        .0 == long
    );
}

#[test]
fn text_that_is_not_utf8_is_windows_1252_unless_told_otherwise() {
    let guess = "f.csv:2: the text is not UTF-8, and was read as Windows-1252";
    check_warning("f.csv", b"Oslo,1\nBod\xf8 \x80,2\n", &fare(), &[["Oslo", "1"], ["Bodø €", "2"]], guess);
    let cyrillic = Dialect { encoding: Encoding::for_label(b"windows-1251"), ..Dialect::default() };
    check_as("f.csv", b"\xd0\xe8\xe3\xe0,2\n", &fare(), cyrillic, &[["Рига", "2"]]);
    check_as("f.csv", "\u{feff}Рига,2\n", &fare(), cyrillic, &[["Рига", "2"]]);
    check_error(
        "f.csv",
        b"Bod\xf8,1\nR\xc3\xb8st,2\n",
        &fare(),
        "f.csv:1: column 1 (port): \"Bod\u{fffd}\" is not UTF-8",
    );
    check_error("f.csv", b"\xef\xbb\xbfBod\xf8,1\n", &fare(), "--encoding");
}

#[test]
fn lines_may_end_in_a_carriage_return_alone() {
    check("f.csv", "port,fare\rOslo,1\rKiel,2\r", &fare(), &[["Oslo", "1"], ["Kiel", "2"]]);
    check("f.csv", "\"a\rb\",1", &fare(), &[["a\rb", "1"]]);
    check_error("w.tsv", "a\rb\nc\n", &[string("word")], "w.tsv:1: a carriage return");
}

/// One column of a file whose first holds a number that tells nothing.
fn values(ty: Type, separator: char, cells: &[&str], dialect: Dialect) -> Result<Vec<String>, String> {
    let text = String::from_iter(cells.iter().map(|cell| format!("7{separator}\"{cell}\"\n")));
    let file = source("v.csv", text, &[int("n"), column("v", ty)]);
    read_with(&file, &[1], dialect).map(|(rows, _)| rows.concat()).map_err(|error| error.to_string())
}

#[test]
fn one_number_that_can_be_read_in_only_one_way_settles_the_others() {
    for (separator, cells, expected) in [
        (';', &["1,234", "10,5", "-1.234", "1.234.567,8"][..], &["1.234", "10.5", "-1234", "1234567.8"][..]),
        (';', &["1.234", "0.5"], &["1.234", "0.5"]),
        (',', &["1,234", "1,234,567", "1.234"], &["1234", "1234567", "1.234"]),
        (',', &["1.234"], &["1.234"]),
        (',', &["0,125", "1 234,5", "1,5e2"], &["0.125", "1234.5", "150"]),
        (',', &["1'234.5", "−1\u{202f}234"], &["1234.5", "-1234"]),
    ] {
        assert_eq!(values(Type::Decimal, separator, cells, Dialect::default()).unwrap(), expected);
    }
    assert_eq!(values(Type::Float, ';', &["1.234", "2,5"], Dialect::default()).unwrap(), ["1234.0", "2.5"]);
    assert_eq!(
        values(Type::Int, ',', &["3.0", "1,234", "1.000"], Dialect::default()).unwrap(),
        ["3", "1234", "1"]
    );
}

#[test]
fn what_settles_a_notation_may_be_far_down_or_in_a_column_that_is_not_wanted() {
    let cells = [&["1,234"; 5000][..], &["2,5"]].concat();
    assert_eq!(values(Type::Decimal, ';', &cells, Dialect::default()).unwrap()[4999..], ["1.234", "2.5"]);
    let columns = [column("a", Type::Decimal), column("b", Type::Decimal)];
    for (name, text) in [("v.csv", "1.234;2,5\n"), ("v.tsv", "1.234\t1.002,5\n")] {
        assert_eq!(read_wanted(&source(name, text, &columns), &[0]).unwrap().0, [["1234"]]);
    }
}

#[test]
fn a_stray_comma_does_not_make_thousands_of_the_other_numbers() {
    let skipping = Dialect { skip_bad_rows: true, ..Dialect::default() };
    for dialect in [Dialect::default(), skipping] {
        for rows in [1, 5000] {
            for cells in [[vec!["1.234"; rows], vec!["10,5"]], [vec!["10,5"; rows], vec!["1.234"]]] {
                let message = values(Type::Decimal, ',', &cells.concat(), dialect).unwrap_err();
                assert!(message.contains("--decimal-mark"), "{message}");
            }
        }
    }
    assert!(
        values(Type::Decimal, ';', &["1,5", "2.5", "3.5"], skipping).unwrap_err().contains("--decimal-mark")
    );
    let told = Dialect { decimal_comma: Some(false), ..skipping };
    assert_eq!(values(Type::Decimal, ';', &["1,5", "2.5", "3.5"], told).unwrap(), ["2.5", "3.5"]);
}

#[test]
fn a_number_that_nothing_settles_or_that_breaks_the_pattern_is_an_error() {
    for (ty, separator, cells, expected) in [
        (Type::Decimal, ',', &["1,234"][..], "v.csv:1: column 2 (v): \"1,234\" can be read in two ways"),
        (Type::Decimal, ';', &["2", "1.234"], "v.csv:2: column 2 (v): \"1.234\" can be read in two ways"),
        (Type::Int, ',', &["1.000"], "--decimal-mark"),
        (Type::Int, ',', &["1 234"], "--decimal-mark"),
        (Type::Decimal, ';', &["1,5", "2.5"], "\"2.5\" is not written as in a file that has decimal commas"),
        (Type::Float, ',', &["2.5", "1,5"], "\"1,5\" is not written as in a file that has decimal points"),
        (Type::Decimal, ',', &["2.5", "1,23,456"], "is not a decimal"),
        (Type::Int, ',', &["1.5"], "is not an integer"),
        (Type::Int, ',', &["1.23457E+11"], "is not an integer"),
    ] {
        let message = values(ty, separator, cells, Dialect::default()).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
    assert_eq!(
        values(Type::Int, ',', &["1e+05", "7.", "1.234567890120e12"], Dialect::default()).unwrap(),
        ["100000", "7", "1234567890120"]
    );
    for (decimal_comma, expected) in [(true, "1.234"), (false, "1234")] {
        let dialect = Dialect { decimal_comma: Some(decimal_comma), ..Dialect::default() };
        assert_eq!(values(Type::Decimal, ';', &["1,234"], dialect).unwrap(), [expected]);
    }
}

#[test]
fn dates_are_read_in_each_spelling_that_has_one_meaning() {
    let dates = |cells: &[&str], day_first| {
        values(Type::Datetime, ',', cells, Dialect { day_first, ..Dialect::default() })
    };
    for cell in [
        "2024-2-1",
        "2024/02/01",
        "2024.02.01",
        "20240201",
        "1.2.2024",
        "1 Feb 2024",
        "01-FEB-2024",
        "February 1, 2024",
    ] {
        assert_eq!(dates(&[cell], None).unwrap(), ["2024-02-01"], "{cell}");
    }
    for (cell, expected) in [
        ("2/25/2024 1:05 PM", "2024-02-25T13:05:00"),
        ("25/02/2024 0:05:09.5", "2024-02-25T00:05:09.500000"),
        ("Feb 1, 2024, 12:00:00 AM +01:00", "2024-01-31T23:00:00"),
        ("03/03/2024", "2024-03-03"),
    ] {
        assert_eq!(dates(&[cell], None).unwrap(), [expected]);
    }
    assert_eq!(dates(&["01/02/2024", "13/02/2024"], None).unwrap()[0], "2024-02-01");
    assert_eq!(dates(&["01/02/2024", "02/13/2024"], None).unwrap()[0], "2024-01-02");
    assert_eq!(dates(&["01/02/2024"], Some(true)).unwrap(), ["2024-02-01"]);
    assert_eq!(dates(&["01-02-2024"], Some(false)).unwrap(), ["2024-01-02"]);
    assert!(dates(&["01/02/2024"], None).unwrap_err().contains("pass --date-order dmy or --date-order mdy"));
    assert!(
        dates(&["13/02/2024", "02/13/2024"], None)
            .unwrap_err()
            .contains("v.csv:2: column 2 (v): \"02/13/2024\" is not written as")
    );
    for cell in
        ["25/02/24", "31/02/2024", "01022024", "45323", "1 Ju 2024", "2024-02-01 13:00 PM", "Feb Mar 2024"]
    {
        assert!(dates(&[cell], None).unwrap_err().contains("is not a datetime"), "{cell}");
    }
}
