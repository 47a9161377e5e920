//! Random transactions leave what the oracle derives from scratch, whether the host or the device does the work.

use std::error::Error;
use std::ops::Range;
use std::time::Duration;

use corsac::{Changes, Database, Device, ErrorKind, Options, Transaction};
use itertools::Itertools;
use rand::prelude::*;

use crate::case::{Case, engine_row};
use crate::check::{caught, compare};
use crate::generate::{FIRST_GRAPH, respelled};
use crate::history::{Event, History, Query, State, Step, Verb};
use crate::oracle::improving;
use crate::random::{assert_done, for_each_seed, seeds};
use crate::syntax::{Literal, Program, Rule, atoms, literals};
use crate::value::Row;

const CPU_SEEDS: [Range<u64>; 2] = [55..102, FIRST_GRAPH..FIRST_GRAPH + 30];
/// Fewer, because each stratum of each commit may be a job for the device.
const GPU_SEEDS: [Range<u64>; 2] = [9..33, FIRST_GRAPH + 9..FIRST_GRAPH + 17];

const CHANGES: usize = 10;

/// All on the host, some on each, and all on the device.
const ROWS_ON_HOST: [u64; 3] = [1 << 40, 20, 0];

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

pub fn options(device: Device, rows_on_host: u64) -> Options {
    let mut options = Options::default();
    options.device = device;
    options.interpret_only = true;
    options.rows_on_host = Some(rows_on_host);
    options.timeout = Some(Duration::from_secs(120));
    options
}

/// The inputs of a program, with a spelling of it.
pub fn case(program: &Program, text: String) -> Case {
    let filled = program.predicates.iter().filter(|it| !it.inputs.is_empty());
    filled.fold(Case::new(text), |case, it| case.given_values(&it.name, it.inputs.clone()))
}

/// Has the database go through an event that finds it in `state`, and gives the state that it must then be in.
pub fn play<'a>(database: &mut Database, state: &'a State, event: &'a Event) -> Outcome<&'a State> {
    match event {
        Event::Query(Query { atom, parameters, answer }) => {
            let values = engine_row(&parameters.iter().map(|it| it.1.clone()).collect());
            let parameters = parameters.iter().map(|it| &*it.0).zip(values).collect_vec();
            compare(database.query(&atom.to_string(), &parameters)?.iter().collect(), answer)?;
            Ok(state)
        }
        Event::Insert(name, rows, next) => {
            database.insert(name, rows.iter().map(engine_row))?;
            Ok(next)
        }
        Event::Commit(steps, expected) => {
            let next = match (database.commit(&transaction(steps)), expected) {
                (Ok(changes), Ok(next)) => compare_changes(&changes, state, next).map(|()| next)?,
                (Ok(_), Err(fault)) => return Err(format!("no error, expected {fault:?}").into()),
                // There may be several faults, and the engine need not meet the oracle's first.
                (Err(error), Err(_)) if error.kind() == ErrorKind::Data => state,
                (Err(error), _) => return Err(error.into()),
            };
            for name in next.program.predicates.iter().map(|it| &it.name) {
                let (count, rows) = (database.count(name)?, database.rows(name)?);
                if count != rows.len() as u64 {
                    return Err(format!("{name}: its {} rows are counted as {count}", rows.len()).into());
                }
                compare(rows, next.model.rows(name)).map_err(|fault| format!("{name}: {fault}"))?;
            }
            Ok(next)
        }
    }
}

fn transaction(steps: &[Step]) -> Transaction {
    let mut transaction = Transaction::new();
    for step in steps {
        match step {
            Step::Text(text) => transaction.execute(text),
            Step::Rows(Verb::Insert, name, rows) => transaction.insert(name, rows.iter().map(engine_row)),
            Step::Rows(Verb::Retract, name, rows) => transaction.retract(name, rows.iter().map(engine_row)),
            Step::Rows(Verb::Upsert, name, rows) => transaction.upsert(name, rows.iter().map(engine_row)),
        };
    }
    transaction
}

/// The rows that a predicate has in one state and not in the other.
fn only_in<'a>(one: &'a State, other: &State, name: &str) -> Vec<&'a Row> {
    one.model.rows(name).filter(|row| !other.model.contains(name, row)).collect()
}

fn differs(before: &State, after: &State, name: &str) -> bool {
    !before.model.rows(name).eq(after.model.rows(name))
}

fn compare_changes(changes: &Changes, before: &State, after: &State) -> Result<(), String> {
    let expected =
        after.program.derived().into_iter().filter(|name| differs(before, after, name)).collect_vec();
    for change in changes.iter() {
        let name = &change.predicate;
        compare(change.added.iter().collect(), only_in(after, before, name))
            .map_err(|fault| format!("added to {name}: {fault}"))?;
        compare(change.removed.iter().collect(), only_in(before, after, name))
            .map_err(|fault| format!("removed from {name}: {fault}"))?;
    }
    let listed = changes.iter().map(|it| &*it.predicate).sorted().collect_vec();
    if listed == expected { Ok(()) } else { Err(format!("changes to {listed:?}, expected {expected:?}")) }
}

/// The kinds of work that each event is.
fn work(history: &History) -> Vec<&'static str> {
    let (mut state, mut done) = (&history.start, Vec::new());
    for event in &history.events {
        match event {
            Event::Query(query) => done.extend((!query.answer.is_empty()).then_some("answered query")),
            Event::Commit(_, Err(_)) => done.push("failed commit"),
            Event::Insert(_, _, next) => state = next,
            Event::Commit(_, Ok(next)) => {
                let changed = |name: &str| differs(state, next, name);
                let rules = next.program.rules().filter(|it| changed(&it.heads[0].predicate)).collect_vec();
                let recurs =
                    |rule: &Rule| atoms(&rule.body).any(|it| it.predicate == rule.heads[0].predicate);
                let negates = |literal: &Literal| matches!(literal, Literal::Not(body) if atoms(body).any(|it| changed(&it.predicate)));
                let kinds = [
                    ("recursion", rules.iter().any(|it| it.grouping.is_none() && recurs(it))),
                    ("negation", rules.iter().flat_map(|it| literals(&it.body)).any(negates)),
                    ("aggregate", rules.iter().any(|it| it.grouping.is_some() && !recurs(it))),
                    (
                        "min or max recursion",
                        next.program.layers.iter().flat_map(|it| improving(it).into_keys()).any(changed),
                    ),
                ];
                done.extend(kinds.into_iter().filter_map(|(kind, is)| is.then_some(kind)));
                state = next;
            }
        }
    }
    done
}

fn check(seed: u64, device: Device) -> Result<Vec<&'static str>, String> {
    let Some(history) = History::draw(seed, CHANGES) else { return Ok(Vec::new()) };
    let (program, rng) = (&history.program, &mut StdRng::seed_from_u64(!seed));
    let case =
        case(program, if rng.random() { respelled(program, rng).to_string() } else { program.to_string() });
    for rows_on_host in ROWS_ON_HOST {
        let mut played = 0;
        let mut run = || -> Outcome {
            let (mut database, mut state) = (case.load(options(device, rows_on_host))?, &history.start);
            // What a plain evaluation has left on the device must not get in the way.
            if rng.random_bool(0.3) {
                database.evaluate(&[&program.predicates[program.predicates.len() - 1].name])?;
            }
            for event in &history.events {
                played += 1;
                state = play(&mut database, state, event)?;
            }
            Ok(())
        };
        caught(|| run().map_err(|error| error.to_string())).flatten().map_err(|fault| {
            let events = history.events[..played].iter().format("\n");
            format!("{case}\n{events}\n\nWith {rows_on_host} rows on the host:\n{fault}")
        })?;
    }
    Ok(work(&history))
}

fn agree_with_the_oracle(device: Device, default: [Range<u64>; 2], least: usize) {
    let done = for_each_seed(seeds(default), |seed| check(seed, device));
    let kinds =
        ["recursion", "negation", "aggregate", "min or max recursion", "failed commit", "answered query"];
    assert_done(done.concat(), &kinds.map(|kind| (kind, least)));
}

#[test]
fn cpu() {
    agree_with_the_oracle(Device::Cpu, CPU_SEEDS, 25);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu() {
    agree_with_the_oracle(Device::Gpu, GPU_SEEDS, 10);
}
