//! Runs a program with Ascent's parallel evaluator: `ascent-peer INPUT tc|sg|cspa|el`.
//!
//! `INPUT` is an edge list for `tc` and `sg`, and a folder of `.facts` files for the others. It prints
//! `PREDICATE<TAB>ROWS` for each result, and then `T ms`. The time covers what Corsac's `evaluate` does:
//! building the indexes and reaching the fixpoint. `RAYON_NUM_THREADS` sets the number of threads.
//!
//! Ascent joins atoms as they are written, but for swapping the first two by size. So each body here stands
//! in the fastest order that was found for it.

mod cspa;
mod el;
mod facts;
mod graphs;

use std::path::Path;
use std::time::{Duration, Instant};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Outcome {
    time: Duration,
    rows: Vec<(&'static str, usize)>,
}

const USAGE: &str = "usage: ascent-peer INPUT tc|sg|cspa|el";

fn main() -> Result<()> {
    let [_, input, program] = &Vec::from_iter(std::env::args())[..] else { return Err(USAGE.into()) };
    let run = match program.as_str() {
        "tc" => graphs::closure,
        "sg" => graphs::same_generation,
        "cspa" => cspa::aliases,
        "el" => el::classify,
        _ => return Err(USAGE.into()),
    };
    let Outcome { time, rows } = run(Path::new(input))?;
    for (predicate, count) in rows {
        println!("{predicate}\t{count}");
    }
    println!("{:.2} ms", time.as_secs_f64() * 1e3);
    Ok(())
}

fn timed(run: impl FnOnce()) -> Duration {
    let start = Instant::now();
    run();
    start.elapsed()
}
