//! Rows as Rust tuples, and the forms that results take.

use corsac::{
    Database, Datetime, Decimal, Device, Entity, ErrorKind, Facts, Float, Format, Options, Program, Value,
};

use crate::{CLOSURE, EVERY_TYPE, PORTS, check_error, evaluate, open, read, rows};

#[test]
fn a_tuple_of_every_type_comes_back() {
    let mut database = open(EVERY_TYPE);
    let (price, day): (Decimal, Datetime) = ("19.9".parse().unwrap(), "1998-12-01".parse().unwrap());
    database.insert("p", [(2, price, 0.5, true, day, "b"), (1, price, -0.0, false, day, "a")]).unwrap();
    let rows = read(&mut database, "p");
    let expected = [(1, price, 0.0, false, day, "a".to_owned()), (2, price, 0.5, true, day, "b".to_owned())];
    assert_eq!(rows.to_vec::<(i64, Decimal, f64, bool, Datetime, String)>().unwrap(), expected);
    assert_eq!(rows.to_vec::<(Value, Value, Float, Value, Value, Value)>().unwrap()[1].2.get(), 0.5);
    assert_eq!(rows.to_vec::<Vec<Value>>().unwrap(), database.rows("p").unwrap());
    assert!(rows.iter().eq(database.rows("p").unwrap()));
}

#[test]
fn a_row_may_be_a_tuple_an_array_a_vec_or_a_reference() {
    let mut database = open(CLOSURE);
    let pair = |n: i64| [Value::Int(n), Value::Int(n)];
    database.insert("edge", [(0, 0i64)]).unwrap();
    database.insert("edge", [[1, 1]]).unwrap();
    database.insert("edge", vec![vec![2, 2]]).unwrap();
    database.insert("edge", [pair(3)].iter()).unwrap();
    database.insert("edge", [&pair(4)[..]]).unwrap();
    database.insert("edge", [Vec::from(pair(5))].iter()).unwrap();
    database.insert("edge", Facts::from([pair(6)])).unwrap();
    assert_eq!(evaluate(&mut database, "edge"), rows((0..7).map(pair)));
}

#[test]
fn tuples_have_from_no_members_to_twelve() {
    let wide = "wide(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0).";
    let mut database = open(&format!("{wide} on() -> . off() -> ."));
    database.insert("wide", [(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)]).unwrap();
    database.insert("on", [(), ()]).unwrap();
    let rows =
        read(&mut database, "wide").to_vec::<(i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64)>();
    assert_eq!(rows.unwrap()[1], (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
    assert_eq!(read(&mut database, "on").to_vec::<()>().unwrap().len(), 1);
    assert!(read(&mut database, "off").is_empty());
}

#[test]
fn a_nan_is_refused() {
    let mut database = open("p(i, f) -> int(i), float(f).");
    let words = "row 2 into `p`: column 2 cannot hold a NaN";
    check_error(database.insert("p", [(1, 1.0), (2, f64::NAN)]), ErrorKind::Data, words);
    assert!(read(&mut database, "p").is_empty());
}

#[test]
fn a_tuple_of_the_wrong_shape_is_an_error() {
    let mut database = open(&format!(r#"{CLOSURE} age("Ada", 36)."#));
    let words = "column 2 holds the integer 36, which is no `f64`";
    check_error(read(&mut database, "age").to_vec::<(String, f64)>(), ErrorKind::Usage, words);
    check_error(read(&mut database, "edge").to_vec::<(i64,)>(), ErrorKind::Usage, "the arity is 2");
    check_error(database.read("age"), ErrorKind::Usage, "evaluate it");
}

#[test]
fn rows_outlive_their_database_and_are_written_as_it_writes_them() {
    let mut options = Options::default();
    (options.device, options.escape_formulas) = (Device::Cpu, true);
    let program = Program::from_text("test.logic", PORTS).unwrap();
    let mut database = Database::open(&program, options).unwrap();
    database.insert("lane", [("=OSL", "KEL"), ("BGO", "a,b")]).unwrap();
    let rows = read(&mut database, "make_trip");
    let written =
        [Format::Tsv, Format::Csv, Format::JsonLines, Format::Parquet, Format::Arrow].map(|format| {
            let mut bytes = Vec::new();
            database.write("make_trip", format, &mut bytes).unwrap();
            (format, bytes)
        });
    drop(database);
    for (format, expected) in written {
        let mut bytes = Vec::new();
        rows.write(format, &mut bytes).unwrap();
        assert_eq!(bytes, expected, "{format:?}");
    }
    assert_eq!(rows.to_vec::<(String, String, Entity)>().unwrap().len(), 2);
    assert_eq!(rows.to_arrow().unwrap()[0].column(2).data_type().to_string(), "LargeUtf8");
    check_error(rows.write(Format::Tsv, &mut [0u8; 3][..]), ErrorKind::Io, "cannot write");
}
