//! Why a command failed, and the exit status that says so.

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use corsac::ErrorKind;

const INPUT_AT_FAULT: u8 = 1;
const USAGE: u8 = 2;
pub const COULD_NOT_FINISH: u8 = 3;
pub const INTERRUPTED: u8 = 130;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(fmt = show_library_error)]
    Library(#[from] corsac::Error),
    #[error("error: cannot write to standard output: {0}")]
    Stdout(#[from] io::Error),
    #[error("error: cannot write {}: {}", .0.display(), .1)]
    File(PathBuf, #[source] io::Error),
    #[error("error: `{0}` cannot be the name of a file; write it with --output")]
    NotAFileName(String),
    #[error("error: two results would be written to {}; give each a file of its own", .0.display())]
    WrittenTwice(PathBuf),
    #[error("error: standard input can fill only one predicate; give the others files")]
    ReadTwice,
    #[error("error: `{0}` does not hold, so it has no proof")]
    DoesNotHold(String),
    #[error("error: standard input holds the commands, so it cannot fill a predicate; name a file")]
    InputHoldsCommands,
    #[error("error: cannot read a command: {0}")]
    Stdin(String),
    #[error("error: cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error("error: {0}")]
    BadCommand(String),
    #[error("error: {0}\n  help: the rows have been added; retract those at fault to go on")]
    RowsAtFault(corsac::Error),
    #[error("error: {} {} failed", .0, if *.0 == 1 { "command" } else { "commands" })]
    CommandsFailed(u64),
    #[error("interrupted")]
    Interrupted,
    #[error("error: out of time: the command took longer than {}", humantime::format_duration(*.0))]
    OutOfTime(Duration),
    #[error("error: cannot start to watch the run: {0}")]
    Unsupervised(io::Error),
    #[error("error: a bug in Corsac stopped the run; please report it")]
    Bug,
}

impl Failure {
    pub fn status(&self) -> u8 {
        match self {
            Self::Library(error) => match error.kind() {
                ErrorKind::Program | ErrorKind::Data | ErrorKind::Io => INPUT_AT_FAULT,
                ErrorKind::Usage => USAGE,
                _ => COULD_NOT_FINISH,
            },
            Self::Stdout(_) | Self::File(..) => INPUT_AT_FAULT,
            Self::Stdin(_) | Self::Unreadable(..) | Self::RowsAtFault(_) => INPUT_AT_FAULT,
            Self::DoesNotHold(_) | Self::CommandsFailed(_) => INPUT_AT_FAULT,
            Self::NotAFileName(_) | Self::WrittenTwice(_) | Self::ReadTwice => USAGE,
            Self::InputHoldsCommands | Self::BadCommand(_) => USAGE,
            Self::OutOfTime(_) | Self::Unsupervised(_) | Self::Bug => COULD_NOT_FINISH,
            Self::Interrupted => INTERRUPTED,
        }
    }

    pub fn is_closed_pipe(&self) -> bool {
        std::iter::successors(self.source(), |&cause| cause.source())
            .filter_map(|cause| cause.downcast_ref::<io::Error>())
            .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    }
}

/// A reader that has had enough, as `head` has after ten lines, is no failure.
pub fn ignore_closed_pipe(outcome: Result<(), Failure>) -> Result<(), Failure> {
    outcome.or_else(|failure| if failure.is_closed_pipe() { Ok(()) } else { Err(failure) })
}

fn show_library_error(error: &corsac::Error, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match error.kind() {
        // Each mistake in a program comes with its own place and `error:`.
        ErrorKind::Program => write!(f, "{error}"),
        _ => write!(f, "error: {error}"),
    }
}
