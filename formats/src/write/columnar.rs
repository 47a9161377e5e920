//! Encodes batches as Parquet or as an Arrow IPC file.

use std::mem::take;
use std::sync::Arc;

use arrow_array::types::Decimal128Type;
use arrow_array::{ArrayRef, BooleanArray, LargeStringArray, RecordBatch};
use arrow_ipc::writer::FileWriter;
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef, TimeUnit};
use corsac_values::{Decimal, Type};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;

use super::column_names;
use crate::{Column, Values, from_batch};

/// The most rows in a row group. Each of its columns is a task, in writing as in reading.
const GROUP_ROWS: usize = 1 << 17;

/// Every decimal fits, so the schema does not depend on the rows.
const DECIMAL: DataType = DataType::Decimal128(2 * Decimal::PLACES as u8, Decimal::PLACES as i8);

/// A file that is being made in memory, whose bytes are taken as they come.
pub(super) struct Columnar {
    schema: SchemaRef,
    writer: Writer,
}

enum Writer {
    Parquet(Box<SerializedFileWriter<Vec<u8>>>, ArrowRowGroupWriterFactory),
    Arrow(Box<FileWriter<Vec<u8>>>),
}

impl Columnar {
    pub(super) fn parquet(columns: &[Column], names: &[String]) -> Result<Self, ArrowError> {
        let (schema, properties) = (schema(columns, names), WriterProperties::builder());
        let properties = properties.set_compression(Compression::SNAPPY).build();
        let (file, factory) =
            ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties))?.into_serialized_writer()?;
        Ok(Self { schema, writer: Writer::Parquet(file.into(), factory) })
    }

    pub(super) fn arrow(columns: &[Column], names: &[String]) -> Result<Self, ArrowError> {
        let schema = schema(columns, names);
        Ok(Self { writer: Writer::Arrow(FileWriter::try_new(Vec::new(), &schema)?.into()), schema })
    }

    pub(super) fn encode(&mut self, values: &[Values], rows: usize) -> Result<Vec<u8>, ArrowError> {
        let batch = exported(&self.schema, values, rows)?;
        match &mut self.writer {
            Writer::Arrow(file) => file.write(&batch)?,
            Writer::Parquet(file, factory) => write_groups(file, factory, &batch)?,
        }
        Ok(self.take_bytes())
    }

    pub(super) fn finish(&mut self) -> Result<Vec<u8>, ArrowError> {
        match &mut self.writer {
            Writer::Arrow(file) => file.finish()?,
            Writer::Parquet(file, _) => drop(file.finish()?),
        }
        Ok(self.take_bytes())
    }

    /// Both writers count their offsets themselves.
    fn take_bytes(&mut self) -> Vec<u8> {
        match &mut self.writer {
            Writer::Arrow(file) => take(file.get_mut()),
            Writer::Parquet(file, _) => take(file.inner_mut()),
        }
    }
}

fn write_groups(
    file: &mut SerializedFileWriter<Vec<u8>>,
    factory: &ArrowRowGroupWriterFactory,
    batch: &RecordBatch,
) -> Result<(), ParquetError> {
    let mut tasks = Vec::new();
    for (group, first) in (file.flushed_row_groups().len()..).zip((0..batch.num_rows()).step_by(GROUP_ROWS)) {
        let arrays = batch.slice(first, GROUP_ROWS.min(batch.num_rows() - first)).columns().to_vec();
        tasks.extend(itertools::izip!(
            factory.create_column_writers(group)?,
            batch.schema_ref().fields(),
            arrays
        ));
    }
    let encode = |(mut writer, field, array): (ArrowColumnWriter, &Arc<Field>, ArrayRef)| {
        compute_leaves(field, &array)?.iter().try_for_each(|leaf| writer.write(leaf))?;
        writer.close()
    };
    let chunks: Vec<ArrowColumnChunk> =
        tasks.into_par_iter().with_max_len(1).map(encode).collect::<Result<_, _>>()?;
    let mut chunks = chunks.into_iter().peekable();
    while chunks.peek().is_some() {
        let mut group = file.next_row_group()?;
        chunks
            .by_ref()
            .take(batch.num_columns())
            .try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        group.close()?;
    }
    Ok(())
}

/// The batches that an Arrow file of these rows would hold. Where there are none, an empty one carries the schema.
pub fn export_batches(columns: &[Column], batches: &[RecordBatch]) -> Result<Vec<RecordBatch>, ArrowError> {
    let schema = schema(columns, &column_names(columns));
    if batches.is_empty() {
        return Ok(vec![RecordBatch::new_empty(schema)]);
    }
    batches.iter().map(|batch| exported(&schema, &from_batch(batch)?, batch.num_rows())).collect()
}

fn exported(schema: &SchemaRef, values: &[Values], rows: usize) -> Result<RecordBatch, ArrowError> {
    let arrays = match values {
        [] => vec![Arc::new(BooleanArray::from(vec![true; rows])) as ArrayRef],
        _ => values.iter().map(array).collect(),
    };
    RecordBatch::try_new(schema.clone(), arrays)
}

/// Parquet cannot count rows that have no columns, so those get one.
fn schema(columns: &[Column], names: &[String]) -> SchemaRef {
    let field = |(column, name): (&Column, &String)| {
        let ty = match column.ty {
            Type::Int | Type::Entity => DataType::Int64,
            Type::Decimal => DECIMAL,
            Type::Float => DataType::Float64,
            Type::Boolean => DataType::Boolean,
            Type::Datetime => DataType::Timestamp(TimeUnit::Microsecond, None),
            Type::String => DataType::LargeUtf8,
        };
        Field::new(name, ty, false)
    };
    let holds = columns.is_empty().then(|| Field::new("holds", DataType::Boolean, false));
    Arc::new(Schema::new(Vec::from_iter(columns.iter().zip(names).map(field).chain(holds))))
}

fn array(values: &Values) -> ArrayRef {
    match values {
        Values::Decimal(counts) => {
            let unit = 10i128.pow(Decimal::PLACES - u32::from(counts.scale().unsigned_abs()));
            Arc::new(counts.unary::<_, Decimal128Type>(|count| count * unit).with_data_type(DECIMAL))
        }
        Values::Strings(_) => Arc::new(LargeStringArray::from_iter_values(
            (0..values.len()).map(|row| values.get(row).to_string()),
        )),
        other => other.array().slice(0, other.len()),
    }
}
