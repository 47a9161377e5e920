//! `--print`, `--count`, `--output` and `-D`: which results go where.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use corsac::{Database, Format, Predicate, Program};
use itertools::Itertools;

use super::args::{OutputArgs, Show};
use super::failure::{Failure, ignore_closed_pipe};
use super::table;

pub struct Outputs<'a> {
    shown: Vec<(Show, Predicate<'a>)>,
    files: Vec<(Predicate<'a>, PathBuf)>,
    folder: Option<&'a Path>,
}

impl<'a> Outputs<'a> {
    /// Checks the names of predicates and files, and fills in the defaults. It touches no file.
    pub fn choose(program: &'a Program, args: &'a OutputArgs) -> Result<Self, Failure> {
        let mut outputs =
            Self { shown: Vec::new(), files: Vec::new(), folder: args.output_folder.as_deref() };
        for (show, name) in &args.shown {
            outputs.shown.push((*show, program.predicate(name)?));
        }
        for (name, path) in &args.output {
            Format::of_path(path)?;
            outputs.files.push((program.predicate(name)?, path.clone()));
        }
        let asked = outputs.predicates();
        let is_wanted =
            |p: &Predicate<'_>| if asked.is_empty() { p.is_output() } else { asked.contains(&p.name()) };
        for predicate in program.predicates().filter(is_wanted) {
            if let Some(folder) = outputs.folder {
                outputs.files.push((predicate, file_in(folder, predicate.name())?));
            } else if asked.is_empty() {
                outputs.shown.push((Show::RowsUnderName, predicate));
            }
        }
        Ok(outputs)
    }

    /// The predicates that have to be evaluated.
    pub fn predicates(&self) -> Vec<&'a str> {
        let shown = self.shown.iter().map(|(_, predicate)| predicate.name());
        shown.chain(self.files.iter().map(|(predicate, _)| predicate.name())).unique().collect()
    }

    /// Makes the `-D` folder and looks for the others, so that a long run does not end with nowhere to write.
    pub fn prepare(&self) -> Result<(), Failure> {
        if let Some(folder) = self.folder {
            fs::create_dir_all(folder).map_err(|error| Failure::File(folder.to_owned(), error))?;
        }
        self.files.iter().try_for_each(|(_, path)| check_folder_of(path))
    }

    /// A closed pipe ends only the output that goes to it.
    pub fn write(&self, database: &Database) -> Result<(), Failure> {
        for (predicate, path) in &self.files {
            ignore_closed_pipe(database.write_file(predicate.name(), path).map_err(Failure::from))?;
        }
        ignore_closed_pipe(self.print(database))
    }

    fn print(&self, database: &Database) -> Result<(), Failure> {
        let mut out = io::stdout().lock();
        for (at, &(show, predicate)) in self.shown.iter().enumerate() {
            let name = predicate.name();
            let titled = match show {
                Show::Count => {
                    writeln!(out, "{name}\t{}", database.count(name)?)?;
                    continue;
                }
                Show::Rows => out.is_terminal(),
                Show::RowsUnderName => true,
            };
            if titled {
                writeln!(out, "{}{name}", if at > 0 { "\n" } else { "" })?;
            }
            if out.is_terminal() {
                table::print(database, predicate, &mut out)?;
            } else {
                database.write(name, Format::Tsv, &mut out)?;
            }
        }
        Ok(())
    }
}

/// Fails unless the folder that would hold `file` exists.
pub fn check_folder_of(file: &Path) -> Result<(), Failure> {
    let folder = file.parent().unwrap_or(file).join(".");
    folder.metadata().map(drop).map_err(|error| Failure::File(file.to_owned(), error))
}

/// The file for a predicate, which lies directly in `folder` whatever the predicate is called.
fn file_in(folder: &Path, predicate: &str) -> Result<PathBuf, Failure> {
    let name = format!("{predicate}.tsv");
    if Path::new(&name).file_name() != Some(name.as_ref()) {
        return Err(Failure::NotAFileName(predicate.to_owned()));
    }
    Ok(folder.join(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_the_folder() {
        let folder = Path::new("out");
        assert_eq!(file_in(folder, "ship:eta").unwrap(), folder.join("ship:eta.tsv"));
        for name in ["../p", "/p", "a/p"] {
            assert!(file_in(folder, name).is_err(), "{name}");
        }
    }
}
