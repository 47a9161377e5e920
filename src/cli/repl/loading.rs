//! `load` and `input`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use corsac::{ErrorKind, Program};
use encoding_rs::UTF_8;
use itertools::{Either, Itertools};

use super::session::Session;
use crate::cli::failure::Failure;
use crate::cli::{args, inputs};

/// Those that `-F` looks for.
const DATA_EXTENSIONS: [&str; 10] =
    ["facts", "tsv", "csv", "tbl", "mtx", "jsonl", "ndjson", "parquet", "arrow", "feather"];

impl Session<'_> {
    /// The rules go first, all or none, since they may declare the predicates of the data.
    pub(super) fn load(&mut self, arguments: &str) -> Result<(), Failure> {
        let paths = words(arguments).into_iter().map(|word| expand_home(word.into()));
        let (data, rules): (Vec<_>, Vec<_>) = paths.partition_map(|path| match predicate_of(&path) {
            Some(name) => Either::Left((name.to_owned(), path.clone())),
            None => Either::Right(path),
        });
        if !rules.is_empty() {
            self.load_rules(&rules)?;
        }
        self.load_rows(&data)
    }

    pub(super) fn input(&mut self, arguments: &str) -> Result<(), Failure> {
        let file = |word: String| match args::predicate_and_file(&word) {
            Ok((name, path)) => Ok((name, expand_home(path))),
            Err(why) => Err(Failure::BadCommand(why.into())),
        };
        let files: Vec<_> = words(arguments).into_iter().map(file).try_collect()?;
        self.load_rows(&files)
    }

    fn load_rules(&mut self, paths: &[PathBuf]) -> Result<(), Failure> {
        let (mut loaded, mut sources) = (self.loaded.clone(), Vec::new());
        for path in paths {
            refuse_standard_input(path)?;
            let unreadable = |error| Failure::Unreadable(path.clone(), error);
            let name = path.display().to_string();
            // A second copy of its rules would count twice in a total.
            if !loaded.insert(path.canonicalize().map_err(unreadable)?) {
                return Err(Failure::BadCommand(format!("{name} is already part of the program")));
            }
            sources.push((name, read_text(path).map_err(unreadable)?));
        }
        self.extend(with_sources(self.program.clone(), sources)?)?;
        self.loaded = loaded;
        Ok(())
    }

    /// Each file is read whole and at once, so that one that cannot be read leaves nothing behind.
    fn load_rows(&mut self, files: &[(String, PathBuf)]) -> Result<(), Failure> {
        for (name, path) in files {
            refuse_standard_input(path)?;
            self.database.set_file_options(name, &self.reading.options(name))?;
            self.with_warnings(|database| database.load_file(name, path))?;
        }
        match self.with_warnings(|database| database.evaluate(&[])) {
            Err(error) if error.kind() == ErrorKind::Data => Err(Failure::RowsAtFault(error)),
            outcome => Ok(outcome.map(drop)?),
        }
    }
}

/// A program grows by one text at a time, so a file that needs a later one waits for it.
fn with_sources(mut program: Program, mut sources: Vec<(String, String)>) -> Result<Program, corsac::Error> {
    loop {
        let (count, mut first_error) = (sources.len(), None);
        sources.retain(|(name, text)| match program.with_text(name, text) {
            Ok(longer) => {
                program = longer;
                false
            }
            Err(error) => {
                first_error.get_or_insert(error);
                true
            }
        });
        match first_error {
            None => return Ok(program),
            Some(error) if sources.len() == count => return Err(error),
            Some(_) => {}
        }
    }
}

fn refuse_standard_input(path: &Path) -> Result<(), Failure> {
    if inputs::is_standard_input(path) { Err(Failure::InputHoldsCommands) } else { Ok(()) }
}

/// As for any program, it is UTF-8, or UTF-16 with a byte-order mark.
fn read_text(path: &Path) -> io::Result<String> {
    // Nothing could cancel the reading of a silent pipe or an endless device.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    match UTF_8.decode(&fs::read(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => Err(io::Error::other(format!("the text is not {}", encoding.name()))),
    }
}

/// The predicate that a file of data is named after.
fn predicate_of(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    let (stem, extension) =
        name.strip_suffix(".gz").or(name.strip_suffix(".zst")).unwrap_or(name).rsplit_once('.')?;
    DATA_EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension)).then_some(stem)
}

fn expand_home(path: PathBuf) -> PathBuf {
    path.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or(path)
}

/// Splits at white space that is not quoted or escaped, as a shell does, and as Tab writes the names of files.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => quote = Some(character),
            '\\' if cfg!(unix) && quote != Some('\'') => word.extend(characters.next()),
            _ if character.is_whitespace() && quote.is_none() => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).take_while(|word| word != "//").collect()
}
