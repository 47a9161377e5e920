//! Arrow IPC files and streams.

use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, DictionaryArray, Int32Array, RecordBatch, StringArray, StringViewArray};
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use corsac_formats::{Dialect, Error};

use crate::*;

/// The same batch twice, as a file and as a stream.
fn files(columns: Vec<(&str, ArrayRef)>, compression: Option<CompressionType>) -> [Vec<u8>; 2] {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let options = || IpcWriteOptions::default().try_with_compression(compression).unwrap();
    let mut file = FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options()).unwrap();
    let mut stream = StreamWriter::try_new_with_options(Vec::new(), &batch.schema(), options()).unwrap();
    (0..2).for_each(|_| file.write(&batch).and(stream.write(&batch)).unwrap());
    [file.into_inner().unwrap(), stream.into_inner().unwrap()]
}

#[test]
fn strings_of_each_layout_are_read_under_any_name_and_compression() {
    let words = ["a", "a string that is too long for a view"];
    let layouts: [ArrayRef; 3] = [
        Arc::new(StringArray::from(words.to_vec())),
        Arc::new(StringViewArray::from(words.to_vec())),
        Arc::new(DictionaryArray::<Int8Type>::from_iter(words)),
    ];
    for (port, compression) in
        layouts.into_iter().zip([None, Some(CompressionType::LZ4_FRAME), Some(CompressionType::ZSTD)])
    {
        let fares: ArrayRef = Arc::new(Int32Array::from(vec![3, -4]));
        for bytes in files(vec![("Fare", fares.clone()), ("other", fares), ("port", port)], compression) {
            let rows = [[words[0], "3"], [words[1], "-4"]].repeat(2);
            check("f.arrow", &bytes, &fare(), &rows);
            check("f", gzip(&bytes), &fare(), &rows);
            assert_eq!(read_wanted(&source("f", &bytes, &fare()), &[]).unwrap().0.len(), 4);
        }
    }
}

#[test]
fn a_null_is_an_error_or_on_request_a_dropped_row() {
    let [x, y] = [vec![Some(1), Some(3)], vec![Some(2), None]]
        .map(|values| Arc::new(Int32Array::from(values)) as ArrayRef);
    for bytes in files(vec![("x", x), ("y", y)], None) {
        check_error("e.arrow", &bytes, &edge(), "e.arrow: row 2: column 2 (y): the value is null");
        let skipping = Dialect { skip_bad_rows: true, ..Dialect::default() };
        let (rows, warnings) = read_with(&source("e.arrow", &bytes, &edge()), &[0], skipping).unwrap();
        assert_eq!(rows, [["1"], ["1"]]);
        assert!(
            warnings[0].contains("skipped 2 bad rows, of which the first is e.arrow: row 2"),
            "{warnings:?}"
        );
    }
}

#[test]
fn a_file_that_is_cut_short_is_an_error() {
    let [file, stream] = files(vec![("x", Arc::new(Int32Array::from(vec![1; 50])))], None);
    for length in 0..file.len() {
        assert!(matches!(read("x.arrow", &file[..length], &[int("x")]), Err(Error::Data { .. })), "{length}");
    }
    check_error("x.arrow", &stream[..stream.len() - 20], &[int("x")], "cannot be read as Arrow");
}

#[test]
fn a_stream_that_is_cut_between_batches_comes_with_a_warning() {
    let [_, stream] = files(vec![("x", Arc::new(Int32Array::from(vec![1])))], None);
    check_warning("x.arrows", &stream[..stream.len() - 8], &[int("x")], &[["1"], ["1"]], "no end marker");
}

#[test]
fn columns_of_other_names_go_by_position_with_a_warning_unless_that_is_asked_for() {
    let [file, _] = files(vec![("id", Arc::new(Int32Array::from(vec![1])))], None);
    check_warning("x.arrow", &file, &[int("x")], &[["1"], ["1"]], "the columns go by position");
    let told = Dialect { header: Some(true), ..Dialect::default() };
    check_as("x.arrow", &file, &[int("x")], told, &[["1"], ["1"]]);
}
