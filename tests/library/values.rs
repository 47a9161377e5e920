//! Values of each type, on their way in and out.

use corsac::{Datetime, Decimal, ErrorKind, Float, Value};

use crate::{check_error, datetime, decimal, evaluate, float, open, rows};

#[test]
fn a_failed_insert_changes_nothing() {
    let mut database = open(r#"age(name, years) -> string(name), uint[8](years). age("Ada", 36)."#);
    let before = evaluate(&mut database, "age");
    let good = || vec![Value::from("Alan"), Value::from(41)];
    for (bad, words) in [
        (vec!["Kurt".into()], "row 2 into `age`: its length is 1"),
        (vec!["Kurt".into(), "71".into()], "column 2 holds integers, not the string \"71\""),
        (vec![7.into(), 71.into()], "column 1 holds strings"),
        (vec!["Kurt".into(), 256.into()], "from 0 to 255, not 256"),
    ] {
        check_error(database.insert("age", [good(), bad]), ErrorKind::Data, words);
        assert_eq!(database.rows("age").unwrap(), before);
    }
    database.insert("age", [("Emmy", 53)]).unwrap();
    assert_eq!(evaluate(&mut database, "age"), [before[0].clone(), vec!["Emmy".into(), 53.into()]]);
}

#[test]
fn strings_come_back_in_byte_order_and_meet_the_constants() {
    let mut database = open(r#"word(w) -> string(w). kept(w) <- word(w), w != "b"."#);
    database.insert("word", rows([["é"], ["b"], ["a"], [""], ["Z"]])).unwrap();
    assert_eq!(evaluate(&mut database, "kept"), rows([[""], ["Z"], ["a"], ["é"]]));
}

#[test]
fn values_are_made_only_within_their_types() {
    assert_eq!(Decimal::new(-1250, 3).unwrap().to_string(), "-1.25");
    assert_eq!(Decimal::new(500, 20), Decimal::new(5, 18));
    assert_eq!([Decimal::new(1, 19), Decimal::new(10i128.pow(18), 0), Decimal::new(i128::MAX, 0)], [None; 3]);
    assert_eq!((Float::new(f64::NAN), Float::new(-0.0)), (None, Float::new(0.0)));
    assert_eq!(Float::new(-2.5).map(Float::get), Some(-2.5));
    assert_eq!(Datetime::from_micros(-86_400_000_000).unwrap().to_string(), "1969-12-31");
    assert_eq!(Datetime::from_micros(i64::MAX), None);
    check_error("1,5".parse::<Decimal>(), ErrorKind::Data, "not a decimal");
    check_error("1999-02-29".parse::<Datetime>(), ErrorKind::Data, "not a datetime");
}

#[test]
fn every_type_comes_back_in_ascending_order() {
    let huge = "999999999999999999.999999999999999999";
    for (ty, ascending) in [
        ("decimal", ["-10.5", "0", "0.25", "3"].map(decimal).to_vec()),
        ("decimal", [&format!("-{huge}"), "-1", "0.000000000000000001", "20", huge].map(decimal).to_vec()),
        ("float", [f64::NEG_INFINITY, -1e300, -0.5, 0.0, 5e-324, 2.0].map(float).to_vec()),
        ("boolean", vec![false.into(), true.into()]),
        ("datetime", ["0001-01-01", "1969-12-31", "1998-12-01"].map(datetime).to_vec()),
        ("datetime", ["1969-12-31T23:59:59.5", "1970-01-01", "9999-12-31T23:59:59"].map(datetime).to_vec()),
    ] {
        let mut database = open(&format!("p(x) -> {ty}(x). q(x) <- p(x)."));
        database.insert("p", ascending.iter().rev().chain(&ascending).map(std::slice::from_ref)).unwrap();
        assert_eq!(evaluate(&mut database, "p").concat(), ascending);
        assert_eq!(evaluate(&mut database, "q").concat(), ascending);
    }
}

#[test]
fn strings_with_a_dictionary_and_strings_made_by_rules_are_in_byte_order() {
    let mut database = open(
        r#"part(name, flag) -> string(name), string(flag).
           flagged(f, n) <- part(n, f), f != "z".
           marked("<" + f) <- part(_, f)."#,
    );
    let parts = (0..300).map(|n| [format!("n{}", 999 - n), ["z", "m", "a"][n % 3].to_owned()]);
    database.insert("part", rows(parts.clone())).unwrap();
    let mut expected = rows(parts.map(|[name, flag]| [flag, name]).filter(|row| row[0] != "z"));
    expected.sort();
    assert_eq!(evaluate(&mut database, "flagged"), expected);
    assert_eq!(evaluate(&mut database, "marked"), rows([["<a"], ["<m"], ["<z"]]));
}

#[test]
fn inserted_numbers_widen_and_never_narrow() {
    let mut database = open("p(i, d, f) -> int(i), decimal(d), float(f).");
    database
        .insert("p", [[1.into(), 2.into(), 3.into()], [4.into(), decimal("5.5"), decimal("6.5")]])
        .unwrap();
    for (bad, words) in [
        ([decimal("1"), 2.into(), 3.into()], "column 1 holds integers, not the decimal 1"),
        ([1.into(), float(2.5), 3.into()], "column 2 holds decimals, not the float 2.5"),
        ([1.into(), i64::MAX.into(), 3.into()], "too large"),
    ] {
        check_error(database.insert("p", [bad]), ErrorKind::Data, words);
    }
    let expected = [[1.into(), decimal("2"), float(3.0)], [4.into(), decimal("5.5"), float(6.5)]];
    assert_eq!(evaluate(&mut database, "p"), expected);
}
