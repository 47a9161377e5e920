//! The bytes of a file, which many threads can read at different places.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use crate::compression::Compression;
use crate::{Allowance, Error};

/// How much of a stream is read between two looks at the allowance.
const DRAIN_BYTES: u64 = 1 << 20;

/// An open file, or all that a pipe gave. Cloning it shares either.
#[derive(Clone, Debug)]
pub(crate) enum Storage {
    File { file: Arc<File>, size: u64 },
    Memory(Bytes),
}

impl Storage {
    /// Reads a stream to its end.
    pub(crate) fn drain(path: &Path, mut stream: impl Read, allowance: &Allowance) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        loop {
            match stream.by_ref().take(DRAIN_BYTES).read_to_end(&mut bytes) {
                Ok(0) => return Ok(Self::Memory(bytes.into())),
                Ok(read) => allowance.spend(path, read)?,
                Err(error) => return Err(Error::reading(path, error)),
            }
        }
    }

    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::File { size, .. } => *size,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    /// The bytes from `offset` on.
    pub(crate) fn reader(&self, offset: u64) -> Reader {
        Reader { storage: self.clone(), offset }
    }

    pub(crate) fn compression(&self) -> io::Result<Option<Compression>> {
        Ok(Compression::of_head(&head(self.reader(0))?))
    }

    /// All the bytes, with any compression undone.
    pub(crate) fn decompressed(&self) -> io::Result<Box<dyn Read + Send>> {
        match self.compression()? {
            Some(compression) => compression.decoder(self.reader(0)),
            None => Ok(Box::new(self.reader(0))),
        }
    }
}

/// Enough of the first bytes to tell what kind of file they belong to.
pub(crate) fn head(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    reader.take(8).read_to_end(&mut head)?;
    Ok(head)
}

/// A place in a [`Storage`].
pub(crate) struct Reader {
    storage: Storage,
    offset: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &self.storage {
            #[cfg(unix)]
            Storage::File { file, .. } => std::os::unix::fs::FileExt::read_at(&**file, buffer, self.offset)?,
            #[cfg(windows)]
            Storage::File { file, .. } => {
                std::os::windows::fs::FileExt::seek_read(&**file, buffer, self.offset)?
            }
            Storage::Memory(bytes) => bytes.get(self.offset as usize..).unwrap_or_default().read(buffer)?,
        };
        self.offset += count as u64;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let size = self.storage.size();
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(step) => size.checked_add_signed(step),
            SeekFrom::Current(step) => self.offset.checked_add_signed(step),
        };
        self.offset = offset.filter(|&offset| offset <= size).ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(self.offset)
    }
}
