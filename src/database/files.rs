//! Facts from files and folders.

use std::fs;
use std::path::{Path, PathBuf};

use corsac_formats::{self as formats, INPUT_EXTENSIONS, Reader};
use corsac_frontend::{self as frontend, PredicateId, Type};
use itertools::Itertools;

use crate::{Database, Error, ErrorKind, Predicate, Warning};

impl Database {
    /// Adds the rows of a file to a predicate.
    ///
    /// A `.csv` file has commas and RFC 4180 quotes, a `.tbl` file a bar after each value, and any other is
    /// read as [`Format::Tsv`](crate::Format::Tsv). Each may be gzipped. A header is optional, and is
    /// recognised by the declaration's variable names. A bad row is an error that gives its line.
    pub fn load_file(&mut self, predicate: &str, path: impl AsRef<Path>) -> Result<(), Error> {
        self.load(&[(self.program.predicate(predicate)?.id, path.as_ref().to_owned())])
    }

    /// Loads each declared predicate that has a file in `folder`: its name plus `.facts`, `.tsv`, `.csv` or
    /// `.tbl`, and perhaps `.gz`. Two files for one predicate are an error.
    pub fn load_folder(&mut self, folder: impl AsRef<Path>) -> Result<(), Error> {
        let folder = folder.as_ref();
        fs::read_dir(folder).map_err(|error| Error::io(format_args!("read {}", folder.display()), error))?;
        let mut files = Vec::new();
        for predicate in self.program.predicates().filter(|predicate| predicate.core().declared) {
            match formats::find_files(folder, predicate.name()).as_slice() {
                [] => {}
                [file] => files.push((predicate.id, file.clone())),
                several => {
                    let (name, paths) = (predicate.name(), several.iter().map(|p| p.display()).join(" and "));
                    let message = format!("`{name}` has more than one file, {paths}; keep only one of them");
                    return Err(Error::new(ErrorKind::Data, message));
                }
            }
        }
        self.load(&files)?;
        self.folders.push(folder.to_owned());
        Ok(())
    }

    fn load(&mut self, files: &[(PredicateId, PathBuf)]) -> Result<(), Error> {
        let mut addition = self.inputs.begin();
        let mut guesses = Vec::new();
        for (predicate, path) in files {
            let columns = file_columns(&self.program.core[*predicate]);
            let mut reader = Reader::open(path, &columns).map_err(Error::from_formats)?;
            addition.push_file(*predicate, &mut reader).map_err(Error::from_formats)?;
            guesses.extend(reader.warnings().iter().cloned().map(|message| Warning { message }));
        }
        addition.commit();
        self.guesses.append(&mut guesses);
        self.sent = false;
        Ok(())
    }
}

/// The columns of a file that holds this predicate.
pub(super) fn file_columns(predicate: &frontend::Predicate) -> Vec<formats::Column> {
    let describe = |column: &frontend::Column| formats::Column {
        name: column.name.clone(),
        ty: match column.ty {
            Type::Int => formats::Type::Int(column.range.clone().unwrap_or(i64::MIN..=i64::MAX)),
            Type::String => formats::Type::String,
        },
    };
    predicate.columns.iter().map(describe).collect()
}

/// The warning for a predicate that is read but has nothing to fill it.
pub(super) fn no_input(predicate: Predicate<'_>, folders: &[PathBuf]) -> Warning {
    let (name, place) = (predicate.name(), &predicate.core().place);
    let detail = if folders.is_empty() {
        "no input was given for it".to_owned()
    } else {
        let paths = folders.iter().cartesian_product(INPUT_EXTENSIONS);
        let paths = paths.map(|(folder, extension)| folder.join(format!("{name}.{extension}")));
        format!("looked for {}, each also with .gz", paths.map(|path| path.display().to_string()).join(", "))
    };
    Warning { message: format!("{place}: `{name}` has no rule, fact or file, so it is empty; {detail}") }
}
