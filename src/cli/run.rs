//! `corsac run`.

use std::time::Instant;

use corsac::Program;

use super::args::RunArgs;
use super::failure::Failure;
use super::inputs;
use super::outputs::Outputs;
use super::stats::{Stats, timed};

pub fn run(args: &RunArgs) -> Result<(), Failure> {
    let start = Instant::now();
    let program = Program::from_files(&args.programs)?;
    inputs::check(&program, &args.inputs)?;
    let outputs = Outputs::choose(&program, &args.outputs)?;
    outputs.prepare(args.stats.as_deref())?;
    let wanted = outputs.predicates();
    if wanted.is_empty() {
        super::warn("there is no end result to show; name a predicate with --print or --count");
    }

    let mut stats = Stats::default();
    let mut options = args.engine.options();
    options.open_in_background = true;
    let database = timed(&mut stats.ms.startup, || super::open(&program, options))?;
    timed(&mut stats.ms.load, || inputs::attach(database, &args.inputs))?;
    inputs::with_warnings(database, |database| {
        (0..args.repeat.get()).try_for_each(|_| database.evaluate(&wanted).map(|report| stats.add(report)))
    })?;
    stats.device = database.device().to_string();
    timed(&mut stats.ms.output, || outputs.write(database))?;
    stats.ms.total += start.elapsed();

    args.stats.as_deref().map_or(Ok(()), |path| stats.write(path))
}
