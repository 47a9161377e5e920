//! Arrow batches in and out.

use std::sync::Arc;

use corsac::arrow_array::types::Int8Type;
use corsac::arrow_array::{
    ArrayRef, BooleanArray, Decimal128Array, DictionaryArray, Float32Array, Float64Array, Int8Array,
    Int32Array, Int64Array, NullArray, RecordBatch, StringArray, StringViewArray, TimestampSecondArray,
};
use corsac::{Database, Device, ErrorKind, Facts, Options, Program};

use crate::{CLOSURE, EVERY_TYPE, check_error, evaluate, open, printed, read, rows};

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn ints<const N: usize>(values: [i64; N]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

#[test]
fn other_types_convert_as_they_do_in_files() {
    let cents = Decimal128Array::from(vec![1990, 5]).with_precision_and_scale(9, 2).unwrap();
    let strings: [ArrayRef; 3] = [
        Arc::new(StringArray::from(vec!["a", "longer than twelve bytes"])),
        Arc::new(StringViewArray::from(vec!["a", "longer than twelve bytes"])),
        Arc::new(DictionaryArray::<Int8Type>::from_iter(["a", "longer than twelve bytes"])),
    ];
    for strings in strings {
        let given = batch([
            ("i", Arc::new(Int8Array::from(vec![-1, 2]))),
            ("d", Arc::new(cents.clone())),
            ("f", Arc::new(Float32Array::from(vec![0.5, 2.0]))),
            ("b", Arc::new(BooleanArray::from(vec![true, false]))),
            ("t", Arc::new(TimestampSecondArray::from(vec![0, 90]).with_timezone("+01:00"))),
            ("s", strings),
        ]);
        let mut database = open(EVERY_TYPE);
        database.insert("p", Facts::arrow([given])).unwrap();
        let expected = "-1\t19.9\t0.5\ttrue\t1970-01-01\ta\n\
                        2\t0.05\t2.0\tfalse\t1970-01-01T00:01:30\tlonger than twelve bytes\n";
        assert_eq!(printed(&mut database, "p"), expected);

        let mut copy = open(EVERY_TYPE);
        copy.insert("p", Facts::arrow(database.read("p").unwrap().to_arrow().unwrap())).unwrap();
        assert_eq!(printed(&mut copy, "p"), expected);
    }
}

#[test]
fn columns_go_by_name_or_else_by_position() {
    let mut database = open(CLOSURE);
    let named = batch([("Y", ints([2])), ("weight", ints([9])), ("x", ints([1]))]);
    let unnamed = batch([("from", ints([0, 3])), ("to", ints([0, 4]))]);
    database.insert("edge", Facts::arrow([named, unnamed.slice(1, 1), unnamed.slice(0, 0)])).unwrap();
    database.insert("edge", Facts::arrow([])).unwrap();
    assert_eq!(evaluate(&mut database, "edge"), rows([[1, 2], [3, 4]]));
}

#[test]
fn a_bad_batch_is_named_by_row_and_column_and_adds_nothing() {
    let mut database = open("p(x, y) -> uint[8](x), float(y).");
    let with = |x: ArrayRef, y: ArrayRef| batch([("x", x), ("y", y)]);
    let nan = Arc::new(Float64Array::from(vec![f64::NAN]));
    for (bad, words) in [
        (
            with(Arc::new(Int32Array::from(vec![Some(1), None])), ints([1, 2])),
            "row 3 into `p`: column 1 (x): the value is null",
        ),
        (with(Arc::new(NullArray::new(1)), ints([1])), "row 2 into `p`: column 1 (x): the value is null"),
        (with(ints([256]), ints([1])), "outside 0 to 255"),
        (with(ints([1]), nan), "row 2 into `p`: column 2 (y)"),
        (with(Arc::new(BooleanArray::from(vec![true])), ints([1])), "stored as \"Boolean\""),
        (batch([("x", ints([1]))]), "a batch into `p`: expected 2 columns, found 1"),
    ] {
        let facts = Facts::arrow([with(ints([1]), ints([1])), bad]);
        check_error(database.insert("p", facts), ErrorKind::Data, words);
    }
    assert!(read(&mut database, "p").is_empty());
}

#[test]
fn slices_count_only_their_own_rows_against_the_memory_limit() {
    let mut options = Options::default();
    (options.device, options.memory_limit) = (Device::Cpu, Some(64 << 20));
    let mut database =
        Database::open(&Program::from_text("test.logic", "n(x) -> int(x).").unwrap(), options).unwrap();
    let whole = batch([("x", Arc::new(Int64Array::from_iter_values(0..200_000)))]);
    database.insert("n", Facts::arrow((0..200).map(|at| whole.slice(at * 1000, 1000)))).unwrap();
    assert_eq!(read(&mut database, "n").len(), 200_000);
}

#[test]
fn no_rows_and_no_columns_still_have_a_schema() {
    let mut database = open(&format!("{CLOSURE} on() -> . copy() -> . on()."));
    let [empty] = &read(&mut database, "edge").to_arrow().unwrap()[..] else { panic!("not one batch") };
    assert_eq!(empty.num_rows(), 0);
    assert!(empty.schema().fields().iter().map(|field| field.name()).eq(["x", "y"]));

    let holds = read(&mut database, "on").to_arrow().unwrap();
    assert_eq!(holds[0].schema().field(0).name(), "holds");
    database.insert("copy", Facts::arrow(holds)).unwrap();
    assert_eq!(read(&mut database, "copy").len(), 1);
}
