//! A file whose columns can be read when it is known which are needed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use corsac_values::Type;

use crate::storage::Storage;
use crate::{Column, Error, Format, Layout, columnar, text};

/// A file of rows. It may be read many times, even if it is a pipe.
#[derive(Clone, Debug)]
pub struct Source {
    path: PathBuf,
    columns: Vec<Column>,
    /// None for Parquet.
    format: Option<Format>,
    /// What a pipe gave, since it gives it only once.
    drained: Arc<Mutex<Option<Storage>>>,
}

/// Some columns of a file.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// All its rows, in order. No batch is empty.
    pub batches: Vec<RecordBatch>,
    /// The first few guesses made about it, which the user should hear of.
    pub warnings: Vec<String>,
}

/// What is to be read, and from where.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub path: &'a Path,
    pub storage: &'a Storage,
    pub columns: &'a [Column],
    pub wanted: &'a [usize],
}

impl Source {
    /// Checks that the file is there and that its format can be read, and reads none of it.
    pub fn open(path: &Path, columns: &[Column], layout: Layout) -> Result<Self, Error> {
        let format = layout.text_format(path)?;
        if columns.iter().any(|column| column.ty == Type::Entity) {
            let remedy = "read their keys, and construct them with a rule";
            return Err(Error::unsupported(path, "reading entities", remedy));
        }
        let has_offsets = format.is_some_and(Format::has_offsets);
        if has_offsets && columns.first().is_none_or(|column| column.ty != Type::Int) {
            return Err(Error::unsupported(
                path,
                "an offset that is no integer",
                "declare the first column as int",
            ));
        }
        if fs::metadata(path).map_err(|error| Error::reading(path, error))?.is_dir() {
            return Err(Error::reading(path, io::ErrorKind::IsADirectory.into()));
        }
        Ok(Self { path: path.to_owned(), columns: columns.to_vec(), format, drained: Arc::default() })
    }

    /// The path that it was opened with.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Reads the columns at these positions, in this order, on all threads. The values in other columns are
    /// not checked, except in the first row of a text file.
    pub fn read(&self, wanted: &[usize]) -> Result<Contents, Error> {
        let storage = self.storage().map_err(|error| Error::reading(&self.path, error))?;
        let request = Request { path: &self.path, storage: &storage, columns: &self.columns, wanted };
        match self.format {
            Some(format) => text::read(request, format),
            None => columnar::read(request),
        }
    }

    fn storage(&self) -> io::Result<Storage> {
        let mut drained = self.drained.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(storage) = &*drained {
            return Ok(storage.clone());
        }
        let file = File::open(&self.path)?;
        let metadata = file.metadata()?;
        Ok(match metadata.is_file() {
            true => Storage::File { file: Arc::new(file), size: metadata.len() },
            false => drained.insert(Storage::drain(file)?).clone(),
        })
    }
}
