//! Standard error: messages, and on a terminal the live line below them.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use unicode_width::UnicodeWidthChar;

const ERASE_LINE: &str = "\r\x1b[K";

#[derive(Clone, Copy, PartialEq)]
enum LiveLine {
    Hidden,
    Shown,
    /// Results are going to the terminal, so it stays hidden.
    Off,
}

/// Whoever writes holds it.
static LIVE_LINE: Mutex<LiveLine> = Mutex::new(LiveLine::Hidden);

pub fn warn(warning: impl Display) {
    tell(format_args!("warning: {warning}"));
}

/// Unlike `eprintln!`, this does not panic where standard error is closed.
pub fn tell(message: impl Display) {
    let _held = erase();
    write_line(message);
}

/// Ends the process. Of two threads that try, only the first is heard.
pub fn exit(status: u8, message: Option<impl Display>) -> ! {
    let _held = erase();
    message.into_iter().for_each(write_line);
    // The compiler or the driver may be at work on another thread. Exit handlers would have to wait for it.
    signal_hook::low_level::exit(status.into())
}

pub fn has_live_line() -> bool {
    io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Replaces the live line. It must not wrap, or it could not be erased.
pub fn show(line: &str) {
    let mut state = lock();
    if *state != LiveLine::Off {
        let columns =
            terminal_size::terminal_size_of(io::stderr()).map_or(80, |(width, _)| usize::from(width.0));
        let mut width = 0;
        let fits = |it: &char| {
            width += it.width().unwrap_or(0);
            width < columns
        };
        let line = String::from_iter(harmless(line).chars().filter(|it| !it.is_control()).take_while(fits));
        io::stderr().write_all(format!("{ERASE_LINE}{line}").as_bytes()).ok();
        *state = LiveLine::Shown;
    }
}

/// Makes way for standard output, which may reach the same terminal even through a pipe.
pub fn end_live_line() {
    *erase() = LiveLine::Off;
}

/// Lets the live line be shown again, once the results are out.
pub fn resume_live_line() {
    *erase() = LiveLine::Hidden;
}

/// Whether a character could move the cursor, recolour the screen or reorder the text around it.
pub fn is_dangerous(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Lines of text, with all else escaped that a terminal would act on. Names, paths and excerpts are the user's.
pub fn harmless(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match is_dangerous(character) && !matches!(character, '\n' | '\t') {
            true => escaped.extend(character.escape_default()),
            false => escaped.push(character),
        }
    }
    escaped
}

fn write_line(message: impl Display) {
    io::stderr().write_all((harmless(&message.to_string()) + "\n").as_bytes()).ok();
}

fn erase() -> MutexGuard<'static, LiveLine> {
    let mut state = lock();
    if *state == LiveLine::Shown {
        io::stderr().write_all(ERASE_LINE.as_bytes()).ok();
        *state = LiveLine::Hidden;
    }
    state
}

fn lock() -> MutexGuard<'static, LiveLine> {
    LIVE_LINE.lock().unwrap_or_else(PoisonError::into_inner)
}
