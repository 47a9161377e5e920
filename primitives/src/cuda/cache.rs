//! Compiled kernels on disk. The cache is disposable: any failure to read or write it only costs a compile.

use std::io::Write;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

/// Names the folder, in place of `corsac` in the user's cache folder.
const OVERRIDE: &str = "CORSAC_CACHE";

/// The place of one kernel. The file holds a digest of the cubin, and then the cubin.
pub(super) struct Entry {
    folder: PathBuf,
    name: String,
}

impl Entry {
    /// The entry for everything that goes into a compile, if there is a folder to keep it in.
    pub fn new<'a>(inputs: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let chosen = std::env::var_os(OVERRIDE).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        Some(Self::within(chosen.or_else(|| Some(dirs::cache_dir()?.join("corsac")))?, inputs))
    }

    fn within<'a>(folder: PathBuf, inputs: impl IntoIterator<Item = &'a str>) -> Self {
        let digest = inputs
            .into_iter()
            .fold(Sha256::new(), |digest, input| digest.chain_update(input).chain_update([0]));
        Self { folder, name: format!("{:x}.kernel", digest.finalize()) }
    }

    /// The cubin, if it is there and whole.
    pub fn read(&self) -> Option<Vec<u8>> {
        let bytes = std::fs::read(self.folder.join(&self.name)).ok()?;
        let (digest, cubin) = bytes.split_at_checked(Sha256::output_size())?;
        (*digest == *Sha256::digest(cubin)).then(|| cubin.to_vec())
    }

    /// The file appears by a rename, so that no reader and no other writer sees a part of it.
    pub fn write(&self, cubin: &[u8]) -> std::io::Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&Sha256::digest(cubin))?;
        file.write_all(cubin)?;
        file.persist(self.folder.join(&self.name))?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_found_by_its_inputs_and_only_if_whole() {
        let folder = tempfile::tempdir().unwrap();
        let entry = |inputs: [&str; 2]| Entry::within(folder.path().join("made on demand"), inputs);
        let stored = entry(["ab", "c"]);
        stored.write(b"cubin").unwrap();
        assert_eq!(entry(["ab", "c"]).read().unwrap(), b"cubin");
        assert_eq!(entry(["a", "bc"]).read(), None);

        let file = stored.folder.join(&stored.name);
        let bytes = std::fs::read(&file).unwrap();
        for kept in [bytes.len() - 1, 3] {
            std::fs::write(&file, &bytes[..kept]).unwrap();
            assert_eq!(stored.read(), None);
        }
    }
}
