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
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use corsac::{Compile, Database, Device, Options, Predicate, Program, Stage};

use args::{Command, RunArgs};
use failure::{Failure, INTERRUPTED};
use outputs::Outputs;

pub fn main() -> ! {
    // Ctrl-C needs no clean-up: unfinished files have no name yet, and the driver frees the device. If the
    // handler cannot be set, the signal still ends the process.
    let always = Arc::new(AtomicBool::new(true));
    signal_hook::flag::register_conditional_shutdown(signal_hook::consts::SIGINT, INTERRUPTED, always).ok();

    let outcome = match args::parse() {
        Command::Run(args) => run::run(&args),
        Command::Check { programs } => Program::from_files(programs).map(drop).map_err(Failure::from),
        Command::Explain { run, stage, analyze, .. } => explain(&run, stage, analyze),
        Command::Devices => devices(),
    };
    let outcome = failure::ignore_closed_pipe(outcome.and_then(|()| Ok(io::stdout().flush()?)));
    let status = outcome.inspect_err(|failure| tell(failure)).map_or_else(|failure| failure.status(), |()| 0);
    // The compiler or the driver may be at work on another thread. Exit handlers would have to wait for it.
    signal_hook::low_level::exit(status.into())
}

/// A database that lasts to the end of the process, which frees it more quickly than it could itself.
fn open(program: &Program, options: Options) -> Result<&'static mut Database, corsac::Error> {
    Database::open(program, options).map(|database| Box::leak(Box::new(database)))
}

fn explain(args: &RunArgs, stage: Stage, analyze: bool) -> Result<(), Failure> {
    let program = Program::from_files(&args.programs)?;
    inputs::check(&program, &args.inputs)?;
    let mut wanted = Outputs::choose(&program, &args.outputs)?.predicates();
    if wanted.is_empty() {
        wanted.extend(program.predicates().filter(|p| p.is_derived()).map(Predicate::name));
    }
    let mut options = args.engine.options();
    if options.device == Device::Auto && !analyze {
        options.device = Device::Cpu;
    }
    if options.compile == Compile::Background && analyze {
        options.compile = Compile::Wait;
    }
    let database = open(&program, options)?;
    inputs::attach(database, &args.inputs)?;
    let show = if analyze { Database::analyze } else { Database::explain };
    let text = inputs::with_warnings(database, |database| show(database, &wanted, stage))?;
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
