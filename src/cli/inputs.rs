//! `-F` and `--input`.

use corsac::{Database, Error, Program};

use super::args::InputArgs;

/// Finds a misspelt predicate before any time goes into opening a device or reading a file.
pub fn check(program: &Program, args: &InputArgs) -> Result<(), Error> {
    args.input.iter().try_for_each(|(name, _)| program.predicate(name).map(drop))
}

pub fn attach(database: &mut Database, args: &InputArgs) -> Result<(), Error> {
    if let Some(folder) = &args.input_folder {
        database.attach_folder(folder)?;
    }
    for (predicate, file) in &args.input {
        database.attach_file(predicate, file)?;
    }
    Ok(())
}

/// Runs `work`, which reads the attached files. Warnings that are known beforehand do not wait for it, and
/// those that it gives rise to are shown even if it fails.
pub fn with_warnings<T>(database: &mut Database, work: impl FnOnce(&mut Database) -> T) -> T {
    let known = database.warnings();
    known.iter().for_each(super::warn);
    let outcome = work(database);
    database.warnings().iter().filter(|warning| !known.contains(warning)).for_each(super::warn);
    outcome
}
