//! Gives the Parquet decoder the pages of a column chunk, once the sizes that they declare have been checked.
//!
//! The decoder allocates by those sizes before it reads what they measure. An allocation that fails is no panic
//! that could be caught: it ends the process.

use std::io::{BufRead, BufReader};
use std::sync::Arc;

use bytes::Bytes;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::{Encoding, Type as PhysicalType};
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::damage::damage;
use super::thrift::{page_size, varint};
use crate::storage::{Reader, Storage};

/// A page may be this large whatever the footer says of its column, since no decoder needs a writer to get that right.
const TRUSTED_BYTES: u64 = 64 << 20;

/// What the footer says that a chunk's pages take in all.
pub(super) fn decompressed_bytes(chunk: &ColumnChunkMetaData) -> u64 {
    chunk.uncompressed_size().try_into().unwrap_or(0)
}

/// One row group, of which columns that are not nested can be read from start to end.
pub(super) struct Group<'a> {
    pub storage: &'a Storage,
    pub file: &'a ParquetMetaData,
    pub group: &'a RowGroupMetaData,
}

impl RowGroups for Group<'_> {
    fn num_rows(&self) -> usize {
        self.group.num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let (chunk, rows) = (self.group.column(leaf), self.num_rows());
        let headers = Headers {
            storage: self.storage.clone(),
            most_bytes: decompressed_bytes(chunk).max(TRUSTED_BYTES),
        };
        Ok(Box::new(OneChunk(Some(Pages {
            unchecked: SerializedPageReader::new(Arc::new(headers), chunk, rows, None)?,
            rows: rows as u64,
            is_nullable: chunk.column_descr().max_def_level() > 0,
            least_bits: if chunk.column_type() == PhysicalType::BOOLEAN { 1 } else { 8 },
        }))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.group))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.file
    }
}

/// A file that checks each page's header as it is asked for.
struct Headers {
    storage: Storage,
    most_bytes: u64,
}

impl Length for Headers {
    fn len(&self) -> u64 {
        self.storage.size()
    }
}

impl ChunkReader for Headers {
    type T = BufReader<Reader>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut header = self.storage.get_read(start)?;
        match page_size(header.fill_buf()?) {
            Some(bytes) if bytes <= self.most_bytes => Ok(header),
            Some(_) => Err(damage("a page is larger than its column")),
            None => Err(damage("a page's header is damaged")),
        }
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.storage.get_bytes(start, length)
    }
}

struct OneChunk(Option<Pages>);

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

impl PageIterator for OneChunk {}

/// Pages whose counts of values are checked.
struct Pages {
    unchecked: SerializedPageReader<Headers>,
    rows: u64,
    is_nullable: bool,
    /// What a value takes in a dictionary.
    least_bits: u64,
}

impl Pages {
    fn has_possible_counts(&self, page: &Page) -> bool {
        let count = u64::from(page.num_values());
        if page.is_dictionary_page() {
            return count * self.least_bits <= page.buffer().len() as u64 * 8;
        }
        // Each list of lengths has a count of its own.
        let lists = match page.encoding() {
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => 0,
        };
        let mut values = self.values(page).unwrap_or_default();
        for _ in 0..lists {
            // A page of nulls may have no values at all.
            if !values.is_empty() && skip_deltas(&mut values, count).is_none() {
                return false;
            }
        }
        count <= self.rows
    }

    /// What follows a data page's levels.
    fn values<'a>(&self, page: &'a Page) -> Option<&'a [u8]> {
        let bytes = page.buffer();
        bytes.get(
            match *page {
                Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
                    def_levels_byte_len as usize + rep_levels_byte_len as usize
                }
                _ if !self.is_nullable => 0,
                Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
                    4 + u32::from_le_bytes(*bytes.first_chunk()?) as usize
                }
                _ => page.num_values().div_ceil(8) as usize,
            }..,
        )
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        match self.unchecked.get_next_page()? {
            Some(page) if !self.has_possible_counts(&page) => Err(damage("a page has an impossible count")),
            page => Ok(page),
        }
    }

    /// Only a nested column or a selection of rows needs it. After it, [`Headers`] would be asked for a page's body.
    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        Err(ParquetError::NYI("looking ahead at a page".to_owned()))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.get_next_page().map(drop)
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}

/// Moves past a list in the `DELTA_BINARY_PACKED` encoding, if it has at most so many integers.
fn skip_deltas(bytes: &mut &[u8], most: u64) -> Option<()> {
    let (per_block, miniblocks) = (varint(bytes)?, varint(bytes)?);
    let per_miniblock = per_block.checked_div(miniblocks)?;
    let (count, _first) = (varint(bytes).filter(|&count| count <= most)?, varint(bytes)?);
    let mut deltas = count.saturating_sub(1);
    while deltas > 0 {
        let (_least, widths) = (varint(bytes)?, bytes.split_off(..miniblocks as usize)?);
        for &bits in widths {
            // The miniblocks after the last integer take no room, and the one before them may lack its padding.
            if deltas > 0 {
                let length = per_miniblock.checked_mul(bits.into())? / 8;
                *bytes = bytes.get(length as usize..).unwrap_or_default();
            }
            deltas = deltas.saturating_sub(per_miniblock);
        }
    }
    Some(())
}
