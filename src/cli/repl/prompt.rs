//! Where lines come from: a line editor with a history on a terminal, and otherwise plain standard input.

use std::io::{self, BufRead, IsTerminal};
use std::path::PathBuf;
use std::{fmt, fs};

use corsac::Program;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{Behavior, CompletionType, Config, Editor};

use super::completion::Completion;
use crate::cli::failure::Failure;
use crate::cli::screen;

const FIRST_LINE: &str = "corsac> ";
const FURTHER_LINE: &str = "   ...> ";
const HISTORY_ENTRIES: usize = 1000;

pub enum Prompt {
    Terminal { editor: Box<Editor<Completion, FileHistory>>, history: Option<PathBuf> },
    Piped,
}

pub enum Line {
    /// What was pasted may be several lines.
    Text(String),
    NotText,
    /// By Ctrl-C.
    Cleared,
    End,
}

impl Prompt {
    pub fn open() -> Result<Self, Failure> {
        if !io::stdin().is_terminal() {
            return Ok(Self::Piped);
        }
        let config = Config::builder().max_history_size(HISTORY_ENTRIES).map_err(unreadable)?;
        // Prompts stay on the terminal when results are sent elsewhere.
        let config = config.behavior(Behavior::PreferTerm).completion_type(CompletionType::List);
        let mut editor = Box::new(Editor::with_config(config.build()).map_err(unreadable)?);
        let history =
            dirs::state_dir().or_else(dirs::data_local_dir).map(|it| it.join("corsac").join("history"));
        if let Some(file) = &history {
            // There is none at first, and one that cannot be used gets a warning when it is written.
            editor.load_history(file).ok();
        }
        screen::tell(format_args!(
            "Corsac {}. Type help for help, and Ctrl-D to leave.",
            env!("CARGO_PKG_VERSION")
        ));
        Ok(Self::Terminal { editor, history })
    }

    pub fn is_interactive(&self) -> bool {
        matches!(self, Self::Terminal { .. })
    }

    pub fn read(&mut self, program: &Program, starts_entry: bool) -> Result<Line, Failure> {
        let Self::Terminal { editor, .. } = self else { return read_piped() };
        editor.set_helper(Some(Completion { program: program.clone(), starts_entry }));
        match editor.readline(if starts_entry { FIRST_LINE } else { FURTHER_LINE }) {
            Ok(text) => Ok(Line::Text(text)),
            Err(ReadlineError::Interrupted) => Ok(Line::Cleared),
            Err(ReadlineError::Eof) => Ok(Line::End),
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => Ok(Line::NotText),
            Err(error) => Err(unreadable(error)),
        }
    }

    /// Adds an entry to the history, and at once to its file, so that it outlasts a process that is killed.
    pub fn remember(&mut self, entry: &str) {
        let Self::Terminal { editor, history } = self else { return };
        let (Ok(true), Some(file)) = (editor.add_history_entry(entry), &history) else { return };
        let folder = file.parent().map_or(Ok(()), fs::create_dir_all).map_err(ReadlineError::from);
        if let Err(error) = folder.and_then(|()| editor.append_history(file)) {
            screen::warn(format_args!("cannot keep the history in {}: {error}", file.display()));
            *history = None;
        }
    }
}

fn read_piped() -> Result<Line, Failure> {
    let mut bytes = Vec::new();
    io::stdin().lock().read_until(b'\n', &mut bytes).map_err(unreadable)?;
    Ok(match str::from_utf8(&bytes) {
        Ok("") => Line::End,
        Ok(text) => Line::Text(text.trim_start_matches('\u{feff}').trim_end_matches('\n').to_owned()),
        Err(_) => Line::NotText,
    })
}

fn unreadable(error: impl fmt::Display) -> Failure {
    Failure::Stdin(error.to_string())
}
