//! JSON Lines.

use corsac_formats::Dialect;
use corsac_values::Type;

use crate::*;

#[test]
fn objects_go_by_their_keys_and_arrays_by_position() {
    let text = "\u{feff}{\"Fare\":123456789012345678.25,\"port\":\"Bod\\u00f8\\n\",\"more\":[{}]}\r\n\n { \"port\" : 7, \"Fare\" : \"1e2\" }\n[\"a\",0]";
    let rows = [["Bodø\n", "123456789012345678.25"], ["7", "100"], ["a", "0"]];
    for name in ["f.jsonl", "f.ndjson", "f.json", "f"] {
        check(name, text, &fare(), &rows);
    }
    check("f.jsonl.gz", gzip(text), &fare(), &rows);
    check("e.jsonl", "# Edges\n{\"column1\":1,\"column2\":2}", &edge(), &[["1", "2"]]);
    check_warning(
        "e.jsonl",
        "{\"b\":1,\"a\":2}\n{\"a\":4,\"b\":3}",
        &edge(),
        &[["1", "2"], ["3", "4"]],
        "the columns go by position",
    );
}

#[test]
fn a_line_of_json_is_a_string_where_nothing_says_otherwise() {
    check("w.txt", "{\"a\":1}\n", &[string("word")], &[["{\"a\":1}"]]);
    check("w.txt", "{\"word\":1}\n", &[string("word")], &[["1"]]);
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    for (line, expected) in [
        ("{\"x\":1}", "the row has no key \"y\""),
        ("{\"x\":1,\"y\":2,\"x\":3}", "the row has the key \"x\" twice"),
        ("{\"x\":1,\"y\":null}", "column 2 (y): the value is null"),
        ("{\"x\":[1],\"y\":2}", "column 1 (x): \"[1]\" is not a single value"),
        ("{\"x\":1,\"y\":2.5}", "column 2 (y): \"2.5\" is not an integer"),
        ("{\"x\":1,\"y\":\"1,000\"}", "column 2 (y): \"1,000\" is not an integer"),
        ("{\"x\":1,\"y\":2},", "the line is no JSON object or array (trailing characters at character 14)"),
        ("[1,2,3]", "expected 2 columns, found 3"),
        ("7", "the line is no JSON object or array"),
    ] {
        let text = format!("{{\"x\":1,\"y\":2}}\n{line}\n");
        check_error("e.jsonl", &text, &edge(), &format!("e.jsonl:2: {expected}"));
        let skipping = Dialect { skip_bad_rows: true, ..Dialect::default() };
        assert_eq!(read_as("e.jsonl", &text, &edge(), skipping).unwrap().0, [["1", "2"]]);
    }
    check_error(
        "e.json",
        "[\n {\"x\":1,\"y\":2}\n]\n",
        &edge(),
        "e.json:1: the line is no JSON object or array",
    );
    check_error("d.jsonl", "[\"01/02/2024\"]", &[column("d", Type::Datetime)], "--date-order");
}
