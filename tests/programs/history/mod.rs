//! A random program, a random sequence of changes to its facts, and what the oracle makes of each from scratch.
//!
//! A commit derives every predicate in full, so a change is drawn again if it leaves a recursion with no end, even one that
//! demand would cut short. So is one that makes a total of floats depend on the order of its terms.

mod changes;
mod rows;

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use rand::prelude::*;

pub use self::changes::{Step, Verb};
use crate::generate::{self, pick, queries};
use crate::oracle::{self, Fault, Fuel, Model, Stop, improving};
use crate::syntax::{Atom, Fold, Predicate, Program, Term};
use crate::value::{Row, Type, Value};

/// A program that costs the oracle more than this has a short history.
const HEAVY: usize = 150_000;

pub struct History {
    /// As it is written, with the facts of its text.
    pub program: Program,
    pub start: State,
    pub events: Vec<Event>,
}

/// Some facts that have a model.
#[derive(Clone)]
pub struct State {
    /// All its facts are inputs, since it does not matter where they came from.
    pub program: Program,
    pub model: Model,
}

pub enum Event {
    Commit(Vec<Step>, Result<State, Fault>),
    /// Outside any transaction.
    Insert(String, Vec<Row>, State),
    Query(Query),
}

/// One atom, with a parameter or a variable of its own for each argument.
pub struct Query {
    pub atom: Atom,
    pub parameters: Vec<(String, Value)>,
    pub answer: Vec<Row>,
}

impl History {
    /// There is none if the seed's program is at fault from the start.
    pub fn draw(seed: u64, length: usize) -> Option<Self> {
        let mut program = if seed % 7 == 6 { queries::program(seed) } else { generate::program(seed) };
        program.predicates.iter_mut().for_each(state_only_literals);
        let (mut given, mut fuel) = (program.clone(), Fuel(usize::MAX));
        given.predicates.iter_mut().for_each(|it| it.inputs.append(&mut it.facts));
        let start = State::of(given, &mut fuel).ok()?;
        let (cost, rng) = (usize::MAX - fuel.0, &mut StdRng::seed_from_u64(seed.rotate_left(32)));
        let (mut state, mut events) = (start.clone(), Vec::new());
        for _ in 0..if cost > HEAVY { length.min(3) } else { length } {
            if rng.random_bool(0.4) {
                events.push(Event::Query(state.query(rng)));
            }
            let Some(event) = (0..4).find_map(|_| state.change(rng, 2 * cost + 20_000)) else { continue };
            if let Event::Commit(_, Ok(next)) | Event::Insert(_, _, next) = &event {
                state = next.clone();
            }
            events.push(event);
        }
        Some(Self { program, start, events })
    }
}

/// A clause that calculates its values is a rule, which nothing retracts. An infinity has no literal, and a datetime has
/// one only where its type is declared.
fn state_only_literals(predicate: &mut Predicate) {
    let is_infinite = |value: &Value| matches!(value, Value::Float(float) if float.get().is_infinite());
    predicate.declared |= !predicate.facts.is_empty() && predicate.types.contains(&Type::Datetime);
    for row in predicate.facts.extract_if(.., |row| row.iter().any(is_infinite)) {
        predicate.inputs.push(row);
        predicate.declared = true;
    }
}

impl State {
    pub fn of(program: Program, fuel: &mut Fuel) -> Result<Self, Stop> {
        // The facts of a function that improves are only offers, so a key may have several.
        let mut offered = program.clone();
        for (function, fold) in program.layers.iter().flat_map(|layer| improving(layer)) {
            for Predicate { inputs, .. } in offered.predicates.iter_mut().filter(|it| it.name == function) {
                inputs.sort_by(|a, b| if fold == Fold::Min { a.cmp(b) } else { b.cmp(a) });
                inputs.dedup_by(|a, b| a[..a.len() - 1] == b[..b.len() - 1]);
            }
        }
        Ok(Self { model: oracle::evaluate_within(&offered, fuel)?, program })
    }

    fn change(&self, rng: &mut StdRng, fuel: usize) -> Option<Event> {
        let mut program = self.program.clone();
        if rng.random_bool(0.1) {
            let target = self.target(rng);
            let rows = self.new_rows(target, rng);
            Verb::Insert.apply(&mut program, &target.name, &rows);
            return Some(Event::Insert(target.name.clone(), rows, Self::of(program, &mut Fuel(fuel)).ok()?));
        }
        let steps = (0..pick(rng, &[1, 1, 1, 2, 3, 5])).map(|_| self.step(&mut program, rng)).collect();
        match Self::of(program, &mut Fuel(fuel)) {
            Ok(state) => Some(Event::Commit(steps, Ok(state))),
            // Or else the programs with many functions would seldom change.
            Err(Stop::Fault(fault)) => rng.random_bool(0.4).then_some(Event::Commit(steps, Err(fault))),
            Err(Stop::OutOfFuel | Stop::Inexact) => None,
        }
    }

    fn query(&self, rng: &mut StdRng) -> Query {
        let predicate = self.program.predicates.choose(rng).expect("a program has predicates");
        let (rows, types) = (self.model.rows(&predicate.name).collect_vec(), &predicate.types);
        let (sample, mut given) = (rows.choose(rng), Vec::new());
        let mut terms = predicate.columns().map(Term::from).collect_vec();
        for at in (0..types.len()).filter(|&at| !types[at].is_entity()).choose_multiple(rng, 2) {
            let value = match sample.filter(|_| rng.random_bool(0.9)) {
                Some(row) => row[at].clone(),
                None => self.value(predicate, at, rng),
            };
            terms[at] = Term::Application(format!("given{at}"), Vec::new(), types[at]);
            given.push((at, value));
            if rng.random_bool(0.7) {
                break;
            }
        }
        let free = |row: &Row| {
            row.iter().zip(&terms).filter_map(|(it, term)| term.as_variable().map(|_| it.clone())).collect()
        };
        let answer =
            rows.into_iter().filter(|row| given.iter().all(|(at, it)| row[*at] == *it)).map(free).collect();
        let parameters = given.into_iter().map(|(at, value)| (format!("given{at}"), value)).collect();
        Query { atom: predicate.atom(terms), parameters, answer }
    }
}

impl Display for Event {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Commit(steps, _) => write!(f, "commit\n  {}", steps.iter().format("\n  ")),
            Self::Insert(name, rows, _) => {
                write!(f, "{}", Step::Rows(Verb::Insert, name.clone(), rows.clone()))
            }
            Self::Query(Query { atom, parameters, .. }) => write!(f, "query {atom} with {parameters:?}"),
        }
    }
}
