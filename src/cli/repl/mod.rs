//! `corsac repl`: reads an entry, cuts it into requests, and has the session carry out each under a watch.

mod answers;
mod command;
mod completion;
mod entry;
mod loading;
mod prompt;
mod scan;
mod session;
mod watch;

use self::command::Command;
use self::entry::Request;
use self::prompt::{Line, Prompt};
use self::session::Session;
use self::watch::Watch;
use super::args::ReplArgs;
use super::failure::Failure;
use super::screen;

pub fn run(args: &ReplArgs) -> Result<(), Failure> {
    let watch = Watch::start(args.engine.timeout).map_err(Failure::Unsupervised)?;
    // The end of the process frees the database more quickly than it could itself.
    let session = Box::leak(Box::new(watch.over(|| Session::open(args, watch))?));
    let mut prompt = Prompt::open()?;
    let mut failures = 0;
    'session: while let Some(entry) = read_entry(&mut prompt, session, &mut failures)? {
        for request in entry::cut(&entry).requests {
            if matches!(request, Request::Command(Command::Quit, _)) {
                break 'session;
            }
            let Err(failure) = watch.over(|| session.carry_out(&request)) else { continue };
            if failure.is_closed_pipe() {
                break 'session;
            }
            failures += 1;
            screen::tell(&failure);
            if matches!(failure, Failure::Interrupted) {
                break;
            }
        }
    }
    if failures == 0 || prompt.is_interactive() { Ok(()) } else { Err(Failure::CommandsFailed(failures)) }
}

/// Reads lines until one leaves no clause unfinished. There is no entry at the end of the input.
fn read_entry(prompt: &mut Prompt, session: &Session, failures: &mut u64) -> Result<Option<String>, Failure> {
    let mut entry = String::new();
    loop {
        match prompt.read(session.program(), entry.is_empty())? {
            Line::Text(line) => {
                entry.extend([&line, "\n"]);
                if entry::cut(&entry).is_finished {
                    prompt.remember(entry.trim_end());
                    return Ok(Some(entry));
                }
            }
            Line::Cleared => entry.clear(),
            Line::NotText => {
                *failures += 1;
                screen::tell("error: a line of the input is not UTF-8");
                entry.clear();
            }
            // The compiler says what a script's last clause lacks.
            Line::End => return Ok((!entry.is_empty() && !prompt.is_interactive()).then_some(entry)),
        }
    }
}
