//! Parquet files of every stored type, and damaged ones.

use std::fs;
use std::io::Write;
use std::sync::Arc;
use std::thread;

use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use corsac_formats::{Column, Error, Layout, Source, Values, from_batch};
use corsac_values::Type;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use tempfile::NamedTempFile;

use crate::{Table, batches, column, read_all, read_wanted};

fn array(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}

fn ints(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    array(Int64Array::from_iter_values(values))
}

fn floats(values: &[f64]) -> ArrayRef {
    array(Float64Array::from(values.to_vec()))
}

fn decimals(counts: &[i128], scale: i8) -> ArrayRef {
    array(Decimal128Array::from(counts.to_vec()).with_precision_and_scale(38, scale).unwrap())
}

fn write(columns: &[(&str, ArrayRef)], properties: WriterPropertiesBuilder) -> NamedTempFile {
    let columns = columns.iter().map(|(name, array)| (name, array.clone(), array.is_nullable()));
    let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
    let file = NamedTempFile::with_suffix(".parquet").unwrap();
    let mut writer = ArrowWriter::try_new(file.as_file(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    file
}

fn groups_of(rows: usize) -> WriterPropertiesBuilder {
    WriterProperties::builder().set_max_row_group_row_count(Some(rows))
}

fn read(file: &NamedTempFile, columns: &[Column]) -> Result<(Table, Vec<String>), String> {
    read_all(file.path(), columns, Layout::ByName).map_err(|error| error.to_string())
}

fn read_one(stored: ArrayRef, declared: Column) -> Result<String, String> {
    Ok(read(&write(&[("x", stored)], groups_of(2)), &[declared])?.0.concat().join(" "))
}

#[test]
fn any_stored_type_is_read_as_one_that_holds_its_values() {
    let day = 86_400;
    let coded_ints = DictionaryArray::new(Int8Array::from(vec![1, 0]), ints([7, 8]));
    for (stored, ty, expected) in [
        (array(Int8Array::from(vec![-128, 127])), Type::Int, "-128 127"),
        (array(UInt32Array::from(vec![u32::MAX])), Type::Int, "4294967295"),
        (array(UInt64Array::from(vec![i64::MAX as u64])), Type::Int, "9223372036854775807"),
        (array(coded_ints), Type::Int, "8 7"),
        (decimals(&[-1000, 0], 2), Type::Int, "-10 0"),
        (floats(&[2f64.powi(62), -0.0]), Type::Int, "4611686018427387904 0"),
        (ints([-3, 10]), Type::Decimal, "-3 10"),
        (
            array(Decimal32Array::from(vec![150]).with_precision_and_scale(5, 2).unwrap()),
            Type::Decimal,
            "1.5",
        ),
        (
            array(Decimal64Array::from(vec![-7]).with_precision_and_scale(15, 3).unwrap()),
            Type::Decimal,
            "-0.007",
        ),
        (
            decimals(&[10i128.pow(30), 2 * 10i128.pow(17), 1], 18),
            Type::Decimal,
            "1000000000000 0.2 0.000000000000000001",
        ),
        (decimals(&[15 * 10i128.pow(24)], 25), Type::Decimal, "1.5"),
        (floats(&[0.1]), Type::Decimal, "0.1"),
        (array(Float32Array::from(vec![0.1])), Type::Decimal, "0.1"),
        (array(Float32Array::from(vec![0.25, f32::INFINITY])), Type::Float, "0.25 inf"),
        (ints([3, 1 << 62]), Type::Float, "3.0 4.611686018427388e18"),
        (decimals(&[10], 2), Type::Float, "0.1"),
        (array(BooleanArray::from(vec![true, false, true])), Type::Boolean, "true false true"),
        (array(Date32Array::from(vec![-1])), Type::Datetime, "1969-12-31"),
        (array(Date64Array::from(vec![day * 1000])), Type::Datetime, "1970-01-02"),
        (array(TimestampSecondArray::from(vec![day + 1])), Type::Datetime, "1970-01-02T00:00:01"),
        (array(TimestampMillisecondArray::from(vec![1])), Type::Datetime, "1970-01-01T00:00:00.001000"),
        (
            array(TimestampMicrosecondArray::from(vec![0]).with_timezone("+02:00")),
            Type::Datetime,
            "1970-01-01",
        ),
        (array(TimestampNanosecondArray::from(vec![-1000])), Type::Datetime, "1969-12-31T23:59:59.999999"),
        (array(StringArray::from(vec!["1998-12-01"])), Type::Datetime, "1998-12-01"),
        (array(StringArray::from(vec!["é", "", "é"])), Type::String, "é  é"),
        (
            array(StringViewArray::from(vec!["longer than twelve bytes"])),
            Type::String,
            "longer than twelve bytes",
        ),
        (array(DictionaryArray::<Int8Type>::from_iter(["b", "a", "b"])), Type::String, "b a b"),
        (array(BinaryArray::from(vec![&b"text"[..]])), Type::String, "text"),
        (ints([]), Type::Int, ""),
    ] {
        assert_eq!(read_one(stored.clone(), column("x", ty)).as_deref(), Ok(expected), "{stored:?}");
    }
}

#[test]
fn a_value_that_would_be_lost_is_named_by_row_and_column() {
    for (stored, ty, expected) in [
        (
            array(Int64Array::from(vec![Some(1), Some(2), Some(3), None])),
            Type::Int,
            "row 4: column 1 (x): the value is null",
        ),
        (
            array(StringArray::from(vec![Some("a"), None])),
            Type::String,
            "row 2: column 1 (x): the value is null",
        ),
        (array(NullArray::new(1)), Type::Float, "row 1: column 1 (x): the value is null"),
        (floats(&[1.0, 2.0, f64::NAN]), Type::Float, "row 3: column 1 (x): \"NaN\" is not a float"),
        (floats(&[1.0, 2.5]), Type::Int, "row 2: column 1 (x): \"2.5\" is not an integer"),
        (floats(&[1e-30]), Type::Decimal, "is not a decimal"),
        (array(UInt64Array::from(vec![u64::MAX])), Type::Int, "\"18446744073709551615\" is outside"),
        (ints([(1 << 53) + 1]), Type::Float, "no float equals \"9007199254740993\""),
        (ints([10i64.pow(18)]), Type::Decimal, "is not a decimal"),
        (
            decimals(&[0, 10i128.pow(20)], 2),
            Type::Decimal,
            "row 2: column 1 (x): \"1000000000000000000\" is not",
        ),
        (decimals(&[1], 19), Type::Decimal, "is not a decimal"),
        (
            array(Date32Array::from(vec![i32::MAX])),
            Type::Datetime,
            "2147483647 days from 1970 is not a datetime",
        ),
        (array(TimestampNanosecondArray::from(vec![1])), Type::Datetime, "1 nanoseconds from 1970"),
        (array(BinaryArray::from(vec![&b"\xff"[..]])), Type::String, "is not UTF-8"),
        (
            ints([1]),
            Type::String,
            ".parquet: column 1 (x): the values are stored as \"Int64\", which cannot be read as string",
        ),
    ] {
        let message = read_one(stored, column("x", ty)).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
    let byte = Column { range: Some(0..=255), ..column("x", Type::Int) };
    assert!(
        read_one(ints([255, 256]), byte)
            .unwrap_err()
            .contains("row 2: column 1 (x): \"256\" is outside 0 to 255")
    );
}

#[test]
fn columns_go_by_name_if_all_match_and_otherwise_by_position() {
    let int = |name| column(name, Type::Int);
    let file = write(&[("a", ints([1])), ("B", ints([2])), ("c", ints([3]))], groups_of(2));
    assert_eq!(read(&file, &[int("C"), int("b")]).unwrap(), (vec![vec!["3".into(), "2".into()]], vec![]));
    let (_, warnings) = read(&file, &[int("a"), int("y"), int("z")]).unwrap();
    assert!(matches!(&warnings[..], [one] if one.contains("the columns go by position")), "{warnings:?}");
    let (rows, warnings) = read(&file, &[int("b"), int("a"), int("z")]).unwrap();
    assert_eq!(rows, [["1", "2", "3"]]);
    assert!(warnings[0].contains("\"B\" is filled from the file's \"a\""), "{warnings:?}");
    assert!(
        read(&file, &[int("a"), int("z")])
            .unwrap_err()
            .contains("expected 2 columns, found 3 in \"a, B, c\"")
    );
}

#[test]
fn only_wanted_columns_are_decoded() {
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>((0..5).map(|n| Some([Some(n)])));
    let nested = StructArray::try_from(vec![("p", ints(0..5)), ("q", array(lists))]).unwrap();
    let words = StringArray::from(vec!["a", "b", "c", "d", "e"]);
    let file = write(&[("nested", array(nested)), ("n", ints(0..5)), ("word", array(words))], groups_of(2));
    let columns = [column("x", Type::Int), column("y", Type::Int), column("z", Type::String)];
    let source = Source::open(file.path(), &columns, Layout::ByName).unwrap();
    assert_eq!(read_wanted(&source, &[2, 1]).unwrap().0.concat().concat(), "a0b1c2d3e4");
    assert_eq!(read_wanted(&source, &[]).unwrap().0.len(), 5);
    assert!(batches(&source, &[0]).unwrap_err().to_string().contains("cannot be read as int"));
}

#[test]
fn strings_stay_in_a_dictionary_and_decimals_drop_unused_places() {
    let strings =
        |distinct: i32| array(StringArray::from_iter_values((0..5000).map(|n| (n % distinct).to_string())));
    let stored = [("few", strings(7)), ("many", strings(5000)), ("money", decimals(&[1500; 5000], 4))];
    let file = write(&stored, WriterProperties::builder().set_dictionary_page_size_limit(100));
    let columns = [column("few", Type::String), column("many", Type::String), column("money", Type::Decimal)];
    let contents =
        batches(&Source::open(file.path(), &columns, Layout::ByName).unwrap(), &[0, 1, 2]).unwrap();
    let values = from_batch(&contents.batches[0]).unwrap();
    let [Values::Strings(few), Values::String(_), Values::Decimal(money)] = &values[..] else {
        panic!("{values:?}")
    };
    assert_eq!((few.values().len(), money.scale(), money.value(0)), (7, 2, 15));
}

#[test]
fn a_long_row_group_becomes_several_batches() {
    let rows = 1_100_000;
    let file = write(&[("x", ints(0..rows))], groups_of(usize::MAX).set_dictionary_enabled(false));
    let read = |range| {
        batches(
            &Source::open(file.path(), &[Column { range, ..column("x", Type::Int) }], Layout::ByName)?,
            &[0],
        )
    };
    let batches = read(None).unwrap().batches;
    let values = batches
        .iter()
        .flat_map(|batch| cast::as_primitive_array::<types::Int64Type>(batch.column(0)).values());
    assert!(batches.len() > 1 && values.copied().eq(0..rows));
    assert!(read(Some(0..=rows - 2)).unwrap_err().to_string().contains("row 1100000:"));
}

#[test]
fn the_usual_compressions_are_read() {
    let (gzip, zstd) = (Compression::GZIP(Default::default()), Compression::ZSTD(Default::default()));
    for compression in [Compression::SNAPPY, Compression::LZ4, Compression::LZ4_RAW, gzip, zstd] {
        let file = write(&[("x", ints([4, 5]))], groups_of(2).set_compression(compression));
        assert_eq!(read(&file, &[column("x", Type::Int)]).unwrap().0, [["4"], ["5"]]);
    }
}

#[test]
fn damage_anywhere_gives_rows_or_an_error_about_the_file() {
    let words = array(StringArray::from(vec!["a", "bc", "a"]));
    let stored = [("n", ints([1, 2, 3])), ("word", words), ("money", decimals(&[1, 20, 300], 2))];
    let columns = [column("n", Type::Int), column("word", Type::String), column("money", Type::Decimal)];
    for is_coded in [true, false] {
        let file = write(&stored, groups_of(3).set_dictionary_enabled(is_coded));
        let whole = fs::read(file.path()).unwrap();
        let outcome = |bytes: &[u8]| {
            let damaged = NamedTempFile::with_suffix(".parquet").unwrap();
            damaged.as_file().write_all(bytes).unwrap();
            read_all(damaged.path(), &columns, Layout::ByName)
        };
        for at in 0..whole.len() {
            assert!(matches!(outcome(&whole[..at]), Err(Error::Data { .. })), "cut at {at}");
            for flip in [0x01, 0x10, 0xff] {
                let mut bytes = whole.clone();
                bytes[at] ^= flip;
                match outcome(&bytes) {
                    Ok((rows, _)) => assert_eq!(rows.len(), 3, "byte {at}"),
                    Err(error) => assert!(matches!(error, Error::Data { .. }), "byte {at}: {error}"),
                }
            }
        }
    }
}

#[test]
fn a_schema_is_refused_if_it_is_too_deep_however_wide_it_may_be() {
    let nest = |inner: ArrayRef, _| array(StructArray::try_from(vec![("g", inner)]).unwrap());
    let moment = array(TimestampMicrosecondArray::from(vec![0]).with_timezone("UTC"));
    let names = Vec::from_iter((0..200).map(|at| format!("c{at}")));
    let mut stored = Vec::from_iter(names.iter().map(|name| (&**name, (0..2).fold(moment.clone(), nest))));
    stored.extend([
        ("money", decimals(&[1], 2)),
        ("small", array(Int8Array::from(vec![1]))),
        ("x", ints([7])),
    ]);
    let outcome = |depth| {
        let deep = [("deep", (1..depth).fold(ints([1]), nest))];
        let stored = [&stored[..], &deep].concat();
        // Unoptimised, the writer needs more stack for this than a test has.
        let writer = thread::Builder::new().stack_size(64 << 20);
        let file = thread::scope(|scope| {
            writer.spawn_scoped(scope, || write(&stored, groups_of(1))).unwrap().join()
        });
        read(&file.unwrap(), &[column("x", Type::Int)])
    };
    assert_eq!(outcome(64).unwrap().0, [["7"]]);
    assert!(outcome(65).unwrap_err().contains("its columns are nested more than 64 deep"));
}
