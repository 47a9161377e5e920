//! The bytes of a file, which many threads can read at different places.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use bytes::Bytes;

/// An open file, or all that a pipe gave. Cloning it shares either.
#[derive(Clone, Debug)]
pub(crate) enum Storage {
    File { file: Arc<File>, size: u64 },
    Memory(Bytes),
}

impl Storage {
    /// Reads a stream to its end.
    pub(crate) fn drain(mut stream: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes)?;
        Ok(Self::Memory(bytes.into()))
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

    pub(crate) fn is_gzip(&self) -> io::Result<bool> {
        Ok(head(self.reader(0))?.starts_with(&[0x1f, 0x8b]))
    }
}

/// Enough of the first bytes to tell what kind of file they belong to.
pub(crate) fn head(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    reader.take(5).read_to_end(&mut head)?;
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
