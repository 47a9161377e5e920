//! Files on disk that outlast a run. The cache is disposable: any failure to read or write it only costs a compile, or
//! a calibration.
//!
//! A file holds a digest of its contents, and then those. It appears by a rename, so that no reader and no other writer
//! sees a part of it.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

/// Names the folder, in place of `corsac` in the user's cache folder.
const OVERRIDE: &str = "CORSAC_CACHE";
/// Some thousands of kernels.
const LIMIT: u64 = 128 << 20;
/// The length of a name, before its extension.
const NAME_LENGTH: usize = 64;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// A cubin.
    Kernel,
    /// A source that is worth compiling.
    Hot,
    /// A card's cost model.
    Model,
    /// Anything, on its way in. A run that is killed may leave one.
    Draft,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Kernel, Self::Hot, Self::Model, Self::Draft];

    fn extension(self) -> &'static str {
        match self {
            Self::Kernel => ".kernel",
            Self::Hot => ".hot",
            Self::Model => ".model",
            Self::Draft => ".draft",
        }
    }
}

#[derive(Clone)]
pub(super) struct Cache {
    folder: PathBuf,
    limit: u64,
}

pub(super) struct Entry {
    pub name: String,
    pub kind: Kind,
    /// When it was last written or read.
    pub used: SystemTime,
    bytes: u64,
}

impl Cache {
    /// The user's cache, if there is a folder for one.
    pub fn find() -> Option<Self> {
        let chosen = std::env::var_os(OVERRIDE).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        Some(Self { folder: chosen.or_else(|| Some(dirs::cache_dir()?.join("corsac")))?, limit: LIMIT })
    }

    /// The name of the file for some text.
    pub fn name(text: &str) -> String {
        format!("{:x}", Sha256::digest(text))
    }

    fn path(&self, name: &str, kind: Kind) -> PathBuf {
        self.folder.join([name, kind.extension()].concat())
    }

    /// The contents of a file, if it is there and whole.
    pub fn read(&self, name: &str, kind: Kind) -> Option<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(self.path(name, kind)).ok()?, Vec::new());
        (&mut file).take(self.limit).read_to_end(&mut bytes).ok()?;
        if matches!(kind, Kind::Kernel | Kind::Model) {
            let _ = file.set_modified(SystemTime::now());
        }
        let (digest, contents) = bytes.split_at_checked(Sha256::output_size())?;
        (*digest == *Sha256::digest(contents)).then(|| contents.to_vec())
    }

    pub fn write(&self, name: &str, kind: Kind, contents: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut draft = tempfile::Builder::new();
        let draft = draft.prefix("").rand_bytes(NAME_LENGTH).suffix(Kind::Draft.extension());
        let mut file = draft.tempfile_in(&self.folder)?;
        file.write_all(&[&Sha256::digest(contents), contents].concat())?;
        file.persist(self.path(name, kind))?;
        Ok(())
    }

    pub fn remove(&self, name: &str, kind: Kind) {
        let _ = fs::remove_file(self.path(name, kind));
    }

    /// The files of some kinds, the latest first. The folder may hold other files, which are never touched.
    pub fn list(&self, kinds: &[Kind]) -> Vec<Entry> {
        let entry = |file: fs::DirEntry| {
            let whole = file.file_name().into_string().ok()?;
            let (name, extension) = whole.split_at_checked(NAME_LENGTH)?;
            let kind = *kinds.iter().find(|kind| kind.extension() == extension)?;
            let about = file.metadata().ok()?;
            Some(Entry { name: name.into(), kind, used: about.modified().ok()?, bytes: about.len() })
        };
        let mut entries =
            Vec::from_iter(fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(entry));
        entries.sort_by_key(|entry| Reverse(entry.used));
        entries
    }

    /// Removes the files that were used least recently, until the rest are within the limit.
    pub fn trim(&self) {
        let mut bytes = 0;
        for entry in self.list(&Kind::ALL) {
            bytes += entry.bytes;
            if bytes > self.limit {
                self.remove(&entry.name, entry.kind);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn name(letter: char) -> String {
        letter.to_string().repeat(NAME_LENGTH)
    }

    fn within(folder: &tempfile::TempDir, limit: u64) -> Cache {
        Cache { folder: folder.path().join("made on demand"), limit }
    }

    #[test]
    fn an_entry_is_found_only_if_whole() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, stored) = (within(&folder, LIMIT), name('a'));
        cache.write(&stored, Kind::Kernel, b"cubin").unwrap();
        assert_eq!(cache.read(&stored, Kind::Kernel).unwrap(), b"cubin");
        assert_eq!(cache.read(&stored, Kind::Hot), None);
        assert_eq!(cache.read(&name('b'), Kind::Kernel), None);

        let file = cache.path(&stored, Kind::Kernel);
        let bytes = fs::read(&file).unwrap();
        for damaged in [&bytes[..bytes.len() - 1], &bytes[..3], &bytes.to_ascii_uppercase(), &[]] {
            fs::write(&file, damaged).unwrap();
            assert_eq!(cache.read(&stored, Kind::Kernel), None);
        }
        cache.write(&stored, Kind::Kernel, b"again").unwrap();
        assert_eq!(cache.read(&stored, Kind::Kernel).unwrap(), b"again");
    }

    #[test]
    fn the_entries_used_least_recently_go_first_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let cache = within(&folder, 300);
        for (age, letter) in [(40, 'a'), (30, 'b'), (20, 'c'), (10, 'd')] {
            cache.write(&name(letter), Kind::Kernel, &[0; 100]).unwrap();
            let file = File::open(cache.path(&name(letter), Kind::Kernel)).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        fs::write(cache.folder.join("notes.kernel"), [0; 1000]).unwrap();
        cache.read(&name('a'), Kind::Kernel).unwrap();
        cache.trim();
        assert_eq!(
            Vec::from_iter(cache.list(&Kind::ALL).into_iter().map(|it| it.name)),
            ['a', 'd'].map(name)
        );
        assert!(cache.folder.join("notes.kernel").exists());
    }

    #[test]
    fn readers_see_whole_entries_while_writers_race() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, shared) = (&within(&folder, LIMIT), &name('a'));
        std::thread::scope(|scope| {
            for writer in 0..4 {
                scope.spawn(move || {
                    for _ in 0..50 {
                        cache.write(shared, Kind::Kernel, &[writer; 20_000]).unwrap();
                        assert_eq!(cache.read(shared, Kind::Kernel).unwrap().len(), 20_000);
                    }
                });
            }
        });
        assert_eq!(cache.list(&Kind::ALL).len(), 1);
    }

    #[test]
    fn a_folder_that_cannot_be_written_is_an_empty_cache() {
        let folder = tempfile::tempdir().unwrap();
        let cache = within(&folder, LIMIT);
        fs::write(&cache.folder, "a file in its place").unwrap();
        assert!(cache.write(&name('a'), Kind::Kernel, b"cubin").is_err());
        assert_eq!(cache.read(&name('a'), Kind::Kernel), None);
        cache.trim();
        assert!(cache.list(&Kind::ALL).is_empty());
    }
}
