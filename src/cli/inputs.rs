//! `-F` and `--input`.

use corsac::{Database, Error, Program};

use super::args::InputArgs;

/// Finds a misspelt predicate before any time goes into opening a device or reading a file.
pub fn check(program: &Program, args: &InputArgs) -> Result<(), Error> {
    args.input.iter().try_for_each(|(name, _)| program.predicate(name).map(drop))
}

pub fn load(database: &mut Database, args: &InputArgs) -> Result<(), Error> {
    if let Some(folder) = &args.input_folder {
        database.load_folder(folder)?;
    }
    for (predicate, file) in &args.input {
        database.load_file(predicate, file)?;
    }
    database.warnings().iter().for_each(super::warn);
    Ok(())
}
