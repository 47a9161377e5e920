//! The subcommands. Results go to standard output and everything else to standard error.

mod args;
mod failure;
mod inputs;
mod outputs;
mod run;
mod stats;
mod table;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use corsac::{Database, Device, Predicate, Program, Stage};

use args::{Command, RunArgs};
use failure::{Failure, INTERRUPTED};
use outputs::Outputs;

pub fn main() -> ExitCode {
    // Ctrl-C needs no clean-up: unfinished files have no name yet, and the driver frees the device. If the
    // handler cannot be set, the signal still ends the process.
    let always = Arc::new(AtomicBool::new(true));
    signal_hook::flag::register_conditional_shutdown(signal_hook::consts::SIGINT, INTERRUPTED, always).ok();

    let outcome = match args::parse() {
        Command::Run(args) => run::run(&args),
        Command::Check { programs } => Program::from_files(programs).map(drop).map_err(Failure::from),
        Command::Explain { run, stage } => explain(&run, stage),
        Command::Devices => devices(),
    };
    match failure::ignore_closed_pipe(outcome) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            tell(&failure);
            failure.status().into()
        }
    }
}

fn explain(args: &RunArgs, stage: Stage) -> Result<(), Failure> {
    let program = Program::from_files(&args.programs)?;
    inputs::check(&program, &args.inputs)?;
    let mut wanted = Outputs::choose(&program, &args.outputs)?.predicates();
    if wanted.is_empty() {
        wanted.extend(program.predicates().filter(|p| p.is_derived()).map(Predicate::name));
    }
    let mut options = args.engine.options();
    if options.device == Device::Auto {
        options.device = Device::Cpu;
    }
    let mut database = Database::open(&program, options)?;
    inputs::attach(&mut database, &args.inputs)?;
    let text = inputs::with_warnings(&mut database, |database| database.explain(&wanted, stage))?;
    Ok(writeln!(io::stdout(), "{}", text.trim_end())?)
}

fn devices() -> Result<(), Failure> {
    for found in corsac::devices() {
        let state = if found.usable { "usable" } else { "unusable" };
        writeln!(io::stdout(), "{}\t{state}\t{}", found.device, found.description)?;
    }
    Ok(())
}

fn warn(warning: impl Display) {
    tell(format_args!("warning: {warning}"));
}

/// Unlike `eprintln!`, this does not panic where standard error is closed.
fn tell(message: impl Display) {
    writeln!(io::stderr(), "{message}").ok();
}
