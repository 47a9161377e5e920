//! A flat array of integers, stored as narrow as their domain allows.

use std::ops::Range;

use corsac_kernel_ir::Domain;
use rayon::prelude::*;

use crate::{Buffer, Device, Fill, Result};

/// A shared handle to `capacity` offsets from `domain.min`, each of `domain.bytes()` bytes.
#[derive(Clone)]
pub struct Column {
    buffer: Buffer,
    domain: Domain,
    capacity: u64,
}

/// Some rows of some columns.
#[derive(Clone)]
pub struct Slice<'a> {
    /// The columns, all at least `rows.end` long.
    pub columns: &'a [Column],
    /// The rows.
    pub rows: Range<u64>,
}

/// Narrowing and widening on the host are split into tasks no smaller than this.
const PARALLEL_ROWS: usize = 1 << 16;

impl Column {
    /// A column whose rows are yet to be written.
    pub fn new(device: &dyn Device, domain: Domain, capacity: u64) -> Result<Self> {
        Self::filled(device, domain, capacity, Fill::Any)
    }

    /// A column of 64-bit words, whose offsets are their values.
    pub fn words(device: &dyn Device, capacity: u64, fill: Fill) -> Result<Self> {
        Self::filled(device, Domain::ROWS, capacity, fill)
    }

    /// Sends words to the device.
    pub(crate) fn from_words(device: &dyn Device, words: &[u64]) -> Result<Self> {
        let column = Self::words(device, words.len() as u64, Fill::Any)?;
        device.write(&column.buffer, bytemuck::cast_slice(words))?;
        Ok(column)
    }

    /// Reads some rows of a column of words back to the host.
    pub(crate) fn read_words(&self, device: &dyn Device, rows: Range<u64>) -> Result<Vec<u64>> {
        let mut words = vec![0; rows.end.saturating_sub(rows.start) as usize];
        if !words.is_empty() {
            device.read(&self.buffer, 8 * rows.start, bytemuck::cast_slice_mut(&mut words))?;
        }
        Ok(words)
    }

    pub(crate) fn filled(device: &dyn Device, domain: Domain, capacity: u64, fill: Fill) -> Result<Self> {
        let buffer = device.allocate(capacity.saturating_mul(domain.bytes() as u64), fill)?;
        Ok(Self { buffer, domain, capacity })
    }

    /// Sends `values`, all of which lie in `domain`, to the device.
    pub fn upload(device: &dyn Device, domain: Domain, values: &[i64]) -> Result<Self> {
        let column = Self::new(device, domain, values.len() as u64)?;
        let offsets = values.par_iter().with_min_len(PARALLEL_ROWS).map(|value| value.abs_diff(domain.min));
        macro_rules! write_as {
            ($narrow:ty) => {{
                let narrowed: Vec<_> = offsets.map(|offset| offset as $narrow).collect();
                device.write(&column.buffer, bytemuck::cast_slice(&narrowed))?
            }};
        }
        match domain.bytes() {
            1 => write_as!(u8),
            2 => write_as!(u16),
            4 => write_as!(u32),
            _ => write_as!(u64),
        }
        Ok(column)
    }

    /// Sends offsets that are already `domain.bytes()` wide, and little-endian, to the device.
    pub fn upload_offsets(device: &dyn Device, domain: Domain, bytes: &[u8]) -> Result<Self> {
        let column = Self::new(device, domain, (bytes.len() / domain.bytes()) as u64)?;
        device.write(&column.buffer, bytes)?;
        Ok(column)
    }

    /// The first `rows` rows in the same memory, under a domain with the same minimum and width.
    pub(crate) fn prefix(&self, domain: Domain, rows: u64) -> Self {
        debug_assert!(
            domain.min == self.domain.min && domain.bytes() == self.domain.bytes() && rows <= self.capacity
        );
        Self { buffer: self.buffer.clone(), domain, capacity: rows }
    }

    /// Reads the values of some rows back to the host.
    pub fn download(&self, device: &dyn Device, rows: Range<u64>) -> Result<Vec<i64>> {
        macro_rules! read_as {
            ($narrow:ty) => {{
                let mut offsets = vec![<$narrow>::MIN; (rows.end - rows.start) as usize];
                let at = rows.start * size_of::<$narrow>() as u64;
                device.read(&self.buffer, at, bytemuck::cast_slice_mut(&mut offsets))?;
                offsets
                    .into_iter()
                    .map(|offset| self.domain.min.wrapping_add_unsigned(offset.into()))
                    .collect()
            }};
        }
        Ok(match self.domain.bytes() {
            1 => read_as!(u8),
            2 => read_as!(u16),
            4 => read_as!(u32),
            _ => read_as!(u64),
        })
    }

    /// What the column can hold.
    pub fn domain(&self) -> Domain {
        self.domain
    }

    /// How many rows there is room for.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// What it takes of the device's own memory.
    pub fn bytes(&self) -> u64 {
        if self.buffer.is_far() { 0 } else { self.buffer.bytes() }
    }

    pub(crate) fn buffer(&self) -> &Buffer {
        &self.buffer
    }
}

impl Slice<'_> {
    /// Whether the rows lie within every column.
    pub(crate) fn is_in_bounds(&self) -> bool {
        self.rows.start <= self.rows.end && self.columns.iter().all(|column| self.rows.end <= column.capacity)
    }

    /// How many rows there are.
    pub fn count(&self) -> u64 {
        self.rows.end - self.rows.start
    }
}
