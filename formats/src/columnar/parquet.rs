//! Decodes the column chunks of a Parquet file, and turns all damage into faults.

use std::io::{BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Fields, Schema, TimeUnit};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::{Encoding, Type as PhysicalType};
use parquet::errors::Result as ParquetResult;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{ColumnChunkMetaData, FooterTail, ParquetMetaData};
use parquet::file::reader::{ChunkReader, Length};

use super::BATCH_ROWS;
use super::damage::damage;
use super::pages::{Group, decompressed_bytes};
use super::thrift::schema_depth;
use crate::Fault;
use crate::storage::{Reader, Storage};

/// The decoder recurses through a schema, and a full stack ends the process.
const MOST_DEPTH: usize = 64;

/// A file whose footer has been read.
pub(super) struct ParquetFile {
    storage: Storage,
    /// Decodes strings as `LargeUtf8`.
    plain: ArrowReaderMetadata,
    /// Decodes them as dictionaries of that.
    coded: ArrowReaderMetadata,
    /// The first column chunk of each field in a row group. A nested field has many.
    leaves: Vec<usize>,
    groups: Vec<Range<u64>>,
}

impl ParquetFile {
    pub(super) fn open(storage: Storage) -> Result<Self, Fault> {
        guarded(|| {
            match footer(&storage).map(|footer| schema_depth(&footer)) {
                None | Some(Some(..=MOST_DEPTH)) => {}
                Some(Some(_)) => {
                    return Err(damage(&format!("its columns are nested more than {MOST_DEPTH} deep")));
                }
                Some(None) => return Err(damage("its schema cannot be read")),
            }
            // A writer's note of its Arrow types may name one that is no standard's.
            let load = |options| ArrowReaderMetadata::load(&storage, options);
            let stored = load(ArrowReaderOptions::new())
                .or_else(|_| load(ArrowReaderOptions::new().with_skip_arrow_metadata(true)))?;
            let schema = stored.parquet_schema();
            let roots =
                Vec::from_iter((0..schema.num_columns()).map(|leaf| schema.get_column_root_idx(leaf)));
            let fields = 0..stored.schema().fields().len();
            let coded = DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::LargeUtf8));
            Ok(Self {
                storage,
                plain: with_strings_as(&stored, &DataType::LargeUtf8)?,
                coded: with_strings_as(&stored, &coded)?,
                leaves: fields.map(|field| roots.partition_point(|&root| root < field)).collect(),
                groups: row_groups(stored.metadata())?,
            })
        })
    }

    pub(super) fn fields(&self) -> &Fields {
        self.plain.schema().fields()
    }

    /// The rows of each row group.
    pub(super) fn groups(&self) -> &[Range<u64>] {
        &self.groups
    }

    /// What one field of a row group takes once it is decompressed, and before it is decoded.
    pub(super) fn bytes(&self, group: usize, field: usize) -> usize {
        self.chunk(group, field).map_or(0, decompressed_bytes).try_into().unwrap_or(usize::MAX)
    }

    fn chunk(&self, group: usize, field: usize) -> Option<&ColumnChunkMetaData> {
        self.plain.metadata().row_group(group).columns().get(self.leaves[field])
    }

    /// One field of a row group, in arrays that all but the last have [`BATCH_ROWS`] rows. The field is not nested.
    pub(super) fn read(&self, group: usize, field: usize) -> Result<Vec<ArrayRef>, Fault> {
        let rows = self.groups[group].end - self.groups[group].start;
        if rows == 0 {
            return Ok(Vec::new());
        }
        guarded(|| {
            let chunk = self.chunk(group, field).filter(|chunk| lies_within(chunk, self.storage.size()));
            let chunk = chunk.ok_or_else(|| damage("a column lies outside the file"))?;
            let metadata = if is_all_coded(chunk) { &self.coded } else { &self.plain };
            let (schema, types) = (metadata.parquet_schema(), Some(metadata.schema().fields()));
            let levels =
                parquet_to_arrow_field_levels(schema, ProjectionMask::roots(schema, [field]), types)?;
            let file = self.plain.metadata();
            let pages = Group { storage: &self.storage, file, group: file.row_group(group) };
            let batch_rows = rows.min(BATCH_ROWS as u64) as usize;
            let reader =
                ParquetRecordBatchReader::try_new_with_row_groups(&levels, &pages, batch_rows, None)?;
            let arrays =
                reader.map(|batch| Ok(batch?.column(0).clone())).collect::<ParquetResult<Vec<_>>>()?;
            let expected = (0..rows).step_by(BATCH_ROWS).map(|start| (rows - start).min(BATCH_ROWS as u64));
            match arrays.iter().map(|array| array.len() as u64).eq(expected) {
                true => Ok(arrays),
                false => Err(damage("a column has the wrong number of rows")),
            }
        })
    }
}

fn guarded<T>(decode: impl FnOnce() -> ParquetResult<T>) -> Result<T, Fault> {
    super::damage::guarded("Parquet", decode)
}

/// The decoder is left to say why there is none.
fn footer(storage: &Storage) -> Option<Bytes> {
    let end = storage.size().checked_sub(FOOTER_SIZE as u64)?;
    let tail = FooterTail::try_from(&*storage.get_bytes(end, FOOTER_SIZE).ok()?).ok()?;
    let length = (!tail.is_encrypted_footer()).then(|| tail.metadata_length())?;
    storage.get_bytes(end.checked_sub(length as u64)?, length).ok()
}

fn row_groups(metadata: &ParquetMetaData) -> ParquetResult<Vec<Range<u64>>> {
    let mut total = 0i64;
    let groups = metadata.row_groups().iter().map(|group| {
        let start = total;
        total = total.checked_add(group.num_rows()).filter(|&end| end >= start)?;
        Some(start.cast_unsigned()..total.cast_unsigned())
    });
    let groups = groups.collect::<Option<_>>().filter(|_| total == metadata.file_metadata().num_rows());
    groups.ok_or_else(|| damage("its counts of rows disagree"))
}

fn lies_within(chunk: &ColumnChunkMetaData, size: u64) -> bool {
    let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
    let bounds = u64::try_from(start).ok().zip(u64::try_from(chunk.compressed_size()).ok());
    bounds.is_some_and(|(start, length)| start + length <= size)
}

/// A writer gives up on a dictionary that grows too large. Decoding such a chunk as one would build it anew.
fn is_all_coded(chunk: &ColumnChunkMetaData) -> bool {
    let is_coded = |encoding| matches!(encoding, Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY);
    match chunk.page_encoding_stats_mask() {
        Some(data_pages) => data_pages.encodings().all(is_coded),
        None => chunk.encodings().any(is_coded),
    }
}

/// The same file, with all its strings of one type and nothing else in a dictionary.
fn with_strings_as(stored: &ArrowReaderMetadata, strings: &DataType) -> ParquetResult<ArrowReaderMetadata> {
    let fields = stored.schema().fields().iter().zip(stored.parquet_schema().root_schema().get_fields());
    let fields = fields.map(|(field, physical)| {
        let values = match field.data_type() {
            DataType::Dictionary(_, values) => values,
            other => other,
        };
        let is_int96 = physical.is_primitive() && physical.get_physical_type() == PhysicalType::INT96;
        field.as_ref().clone().with_data_type(match values {
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => strings.clone(),
            DataType::Binary | DataType::BinaryView => DataType::LargeBinary,
            // As nanoseconds, those before 1677 and after 2262 would wrap.
            DataType::Timestamp(_, zone) if is_int96 => {
                DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
            }
            other => other.clone(),
        })
    });
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(Vec::from_iter(fields))));
    ArrowReaderMetadata::try_new(stored.metadata().clone(), options)
}

impl Length for Storage {
    fn len(&self) -> u64 {
        self.size()
    }
}

impl ChunkReader for Storage {
    type T = BufReader<Reader>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::new(self.reader(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        if start.saturating_add(length as u64) > self.size() {
            return Err(damage("it ends too soon"));
        }
        let mut bytes = vec![0; length];
        self.reader(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
