//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

/// A file that is being written. Nothing shows at its path before [`OutputFile::commit`], unless it is a pipe or a
/// device.
pub struct OutputFile(Destination);

enum Destination {
    Stream(File),
    Replacement(AtomicWriteFile),
}

impl OutputFile {
    /// Starts a file that will replace whatever is at `path`.
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self(match fs::metadata(path) {
            // Renaming over a pipe, a device or a link would replace it, not write to it.
            Ok(existing) if !existing.is_file() => Destination::Stream(File::create(path)?),
            Ok(_) => Destination::Replacement(AtomicWriteFile::open(path.canonicalize()?)?),
            Err(_) => Destination::Replacement(AtomicWriteFile::open(path)?),
        }))
    }

    /// Puts the file in place.
    pub fn commit(self) -> io::Result<()> {
        match self.0 {
            Destination::Stream(_) => Ok(()),
            Destination::Replacement(file) => file.commit(),
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.0 {
            Destination::Stream(file) => file.write(bytes),
            Destination::Replacement(file) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
