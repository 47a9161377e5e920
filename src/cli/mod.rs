//! The subcommands. Results go to standard output and everything else to standard error.

mod args;
mod failure;
mod inputs;
mod outputs;
mod reading;
mod run;
mod screen;
mod stats;
mod supervisor;
mod table;

use std::io::{self, IsTerminal, Write};
use std::panic::{self, AssertUnwindSafe};

use corsac::{Compile, Database, Device, Options, Predicate, Program, Stage};

use args::{Command, RunArgs};
use failure::Failure;
use outputs::Outputs;
use supervisor::Supervisor;

pub fn main() -> ! {
    let command = args::parse();
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !corsac_formats::is_decoding() {
            report(panic);
        }
    }));
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| execute(&command))).unwrap_or(Err(Failure::Bug));
    let failure = failure::ignore_closed_pipe(outcome).err();
    screen::exit(failure.as_ref().map_or(0, Failure::status), failure)
}

fn execute(command: &Command) -> Result<(), Failure> {
    let supervisor = match command {
        Command::Run(run) | Command::Explain { run, .. } => {
            Supervisor::start(run.engine.timeout, run.engine.options().memory_limit)
        }
        Command::Check { .. } | Command::Devices => Supervisor::start(None, None),
    };
    let supervisor = supervisor.map_err(Failure::Unsupervised)?;
    let outcome = match command {
        Command::Run(args) => run::run(args, supervisor),
        Command::Check { programs } => Program::from_files(programs).map(drop).map_err(Failure::from),
        Command::Explain { run, stage, analyze, .. } => explain(run, *stage, *analyze, supervisor),
        Command::Devices => devices(),
    };
    supervisor.heed_interrupt();
    outcome.and_then(|()| Ok(io::stdout().flush()?))
}

/// A database that lasts to the end of the process, which frees it more quickly than it could itself.
fn open(
    program: &Program,
    options: Options,
    supervisor: &Supervisor,
) -> Result<&'static mut Database, corsac::Error> {
    let database = Box::leak(Box::new(Database::open(program, options)?));
    supervisor.follow(database.monitor());
    Ok(database)
}

fn explain(args: &RunArgs, stage: Stage, analyze: bool, supervisor: &Supervisor) -> Result<(), Failure> {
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
    let database = open(&program, options, supervisor)?;
    inputs::attach(&program, database, &args.inputs)?;
    let show = if analyze { Database::analyze } else { Database::explain };
    let text = inputs::with_warnings(database, |database| show(database, &wanted, stage))?;
    screen::end_live_line();
    let text = if io::stdout().is_terminal() { screen::harmless(&text) } else { text };
    Ok(writeln!(io::stdout(), "{}", text.trim_end())?)
}

fn devices() -> Result<(), Failure> {
    for found in corsac::devices() {
        let state = if found.usable { "usable" } else { "unusable" };
        writeln!(io::stdout(), "{}\t{state}\t{}", found.device, found.description)?;
    }
    Ok(())
}
