//! `why` gives proofs that independent code accepts, and that none is lower than.

mod checker;
mod fixed;
mod inference;

use std::collections::BTreeMap;
use std::ops::Range;

use corsac::{Database, Device, ErrorKind, Proof, Transaction};
use itertools::Itertools;
use rand::prelude::*;

use self::checker::Claim;
use self::inference::{Fact, Inference};
use crate::case::engine_row;
use crate::check::caught;
use crate::generate::{FIRST_GRAPH, pick, respelled};
use crate::history::{History, State};
use crate::oracle::improving;
use crate::random::{assert_done, for_each_seed, seeds};
use crate::syntax::{Kind, Program, Term, atoms};
use crate::transactions::{Outcome, case, options, play};
use crate::value::{Row, Value};

const CPU_SEEDS: [Range<u64>; 2] = [152..198, FIRST_GRAPH + 41..FIRST_GRAPH + 86];
const GPU_SEEDS: [Range<u64>; 2] = [153..183, FIRST_GRAPH + 57..FIRST_GRAPH + 67];
const HELPER_SEEDS: [Range<u64>; 2] = [FIRST_GRAPH..FIRST_GRAPH + 20, FIRST_GRAPH + 287..FIRST_GRAPH + 288];

/// So many facts of each predicate are proven, besides its highest.
const SAMPLES: usize = 2;

/// Asks a database about the facts of one state.
struct Examiner<'a> {
    database: &'a mut Database,
    inference: Inference<'a>,
    heights: BTreeMap<Fact, usize>,
    /// The engine's value for each of the oracle's entities.
    entities: BTreeMap<Value, corsac::Value>,
    /// The oracle's fact for each of the engine's.
    facts: BTreeMap<(&'a str, Vec<corsac::Value>), &'a Row>,
    /// Each rule has a line of its own, from this one on.
    first_line: usize,
}

impl<'a> Examiner<'a> {
    fn new(database: &'a mut Database, state: &'a State, first_line: usize) -> Outcome<Self> {
        let inference = Inference::new(state);
        let (heights, entities, facts) = (inference.heights(), BTreeMap::new(), BTreeMap::new());
        let mut examiner = Self { database, inference, heights, entities, facts, first_line };
        examiner.match_entities()?;
        for name in state.program.predicates.iter().map(|it| &*it.name) {
            for row in state.model.rows(name) {
                examiner.facts.insert((name, examiner.engine_row(row).ok_or("an entity is missing")?), row);
            }
        }
        Ok(examiner)
    }

    /// By their constructors' keys, which may be entities that were made earlier.
    fn match_entities(&mut self) -> Outcome {
        let State { program, model } = self.inference.state;
        for constructor in program.predicates.iter().filter(|it| it.kind == Kind::Constructor) {
            // An entity keeps its number only while a predicate that is kept up has it.
            self.database.commit(&Transaction::new())?;
            let rows = self.database.read(&constructor.name)?;
            let made = BTreeMap::from_iter(rows.iter().filter_map(|mut row| row.pop().map(|it| (row, it))));
            let mut pending = model.rows(&constructor.name).filter_map(|row| row.split_last()).collect_vec();
            while let Some((at, keys)) =
                pending.iter().enumerate().find_map(|(at, it)| Some((at, self.engine_row(it.1)?)))
            {
                let entity = made.get(&keys).ok_or("an entity is missing")?;
                self.entities.insert(pending.swap_remove(at).0.clone(), entity.clone());
            }
        }
        Ok(())
    }

    fn engine_row(&self, row: &[Value]) -> Option<Vec<corsac::Value>> {
        row.iter()
            .map(|value| engine_row(&vec![value.clone()]).pop().or_else(|| self.entities.get(value).cloned()))
            .collect()
    }

    fn claims(&self, proof: &Proof) -> Result<Vec<Claim>, String> {
        let claim = |step: &corsac::Step| {
            let row = self
                .facts
                .get(&(&*step.predicate, step.row.clone()))
                .ok_or(format!("{step} does not hold"))?;
            let rule = step.rule.as_ref().map(|place| match (&*place.file, place.column) {
                ("case.logic", 1) => place.line.wrapping_sub(self.first_line),
                _ => usize::MAX,
            });
            Ok(Claim {
                fact: (step.predicate.clone(), Row::clone(row)),
                rule,
                premises: step.premises.clone(),
            })
        };
        proof.steps().iter().map(claim).collect()
    }

    /// Says what kinds of proof it met.
    fn examine(&mut self, fact: &Fact) -> Outcome<Vec<&'static str>> {
        let (name, row) = fact;
        let answer = self.database.why(name, self.engine_row(row).ok_or("an entity is missing")?);
        let (proof, least) = match (answer, self.heights.get(fact)) {
            (Ok(None), _) if !self.inference.state.model.contains(name, row) => return Ok(vec!["absent"]),
            (Ok(None), _) => return Err("it is said not to hold".into()),
            (Ok(Some(proof)), least) => (proof, least.copied()),
            // A best value may rest on nothing but a worse one, which is not in the model. Then there is no height to
            // compare, since no proof is made of facts that hold.
            (Err(error), None)
                if error.kind() == ErrorKind::Data && self.inference.state.model.contains(name, row) =>
            {
                return Ok(vec!["no proof"]);
            }
            (Err(error), _) => return Err(error.into()),
        };
        let claims = self.claims(&proof).map_err(|fault| format!("{proof}\n{fault}"))?;
        let height =
            checker::check(&self.inference, fact, &claims).map_err(|fault| format!("{proof}\n{fault}"))?;
        if Some(height) != least || height != proof.height() {
            return Err(format!(
                "{proof}\nits height is {height}, said to be {}; the least is {least:?}",
                proof.height()
            )
            .into());
        }
        let kinds = [
            ("height of four or more", height >= 4),
            ("negation", proof.steps().iter().any(|it| !it.conditions.is_empty())),
            (
                "group",
                claims.iter().filter_map(|it| it.rule).any(|it| self.inference.rules[it].grouping.is_some()),
            ),
            ("entity", claims.iter().any(|it| it.fact.1.iter().any(Value::is_entity))),
        ];
        Ok(kinds.into_iter().filter_map(|(kind, is)| is.then_some(kind)).collect())
    }

    /// Some facts of each predicate, one that may not hold, and one that held in an `earlier` state.
    fn examine_some(&mut self, earlier: &State, rng: &mut StdRng) -> Outcome<Vec<&'static str>> {
        let (State { program, model }, mut done) = (self.inference.state, Vec::new());
        for name in program.predicates.iter().map(|it| &it.name) {
            let mut rows = model.rows(name).cloned().choose_multiple(rng, SAMPLES);
            if let [one, other] = &rows[..] {
                rows.push(one.iter().zip(other).map(|(a, b)| pick(rng, &[a, b]).clone()).collect());
            }
            rows.extend(
                self.heights
                    .iter()
                    .filter(|it| it.0.0 == *name)
                    .max_by_key(|it| it.1)
                    .map(|it| it.0.1.clone()),
            );
            let is_gone = |row: &&Row| !model.contains(name, row) && !row.iter().any(Value::is_entity);
            rows.extend(earlier.model.rows(name).find(is_gone).cloned());
            for row in rows {
                let asked = format!("why {name}({})", row.iter().format(", "));
                done.extend(self.examine(&(name.clone(), row)).map_err(|fault| format!("{asked}\n{fault}"))?);
            }
        }
        Ok(done)
    }
}

/// Whether a recursion through `min` or `max` passes its values through another predicate. The front end takes such a
/// helper out of the loop, so these programs have a test of their own.
fn has_helper(program: &Program) -> bool {
    program.layers.iter().any(|layer| {
        let functions = improving(layer);
        layer.iter().filter(|rule| !functions.contains_key(&*rule.heads[0].predicate)).any(|rule| {
            let carried = rule.heads[0].terms.iter().flat_map(Term::parts).collect_vec();
            let reads = atoms(&rule.body).filter(|atom| functions.contains_key(&*atom.predicate));
            reads.filter_map(|atom| atom.terms.last()).any(|value| carried.contains(&value))
        })
    })
}

fn check(seed: u64, device: Device, with_helper: bool) -> Result<Vec<&'static str>, String> {
    let history = History::draw(seed, 3).filter(|it| has_helper(&it.program) == with_helper);
    let Some(history) = history else { return Ok(Vec::new()) };
    let (mut spelled, rng) = (history.program.clone(), &mut StdRng::seed_from_u64(!seed));
    // One at a time, so that they keep their lines.
    for rule in spelled.layers.iter_mut().flatten().filter(|_| seed.is_multiple_of(2)) {
        let alone = Program { layers: vec![vec![rule.clone()]], ..Program::default() };
        *rule = respelled(&alone, rng).layers.remove(0).remove(0);
    }
    let (case, first_line) =
        (case(&spelled, spelled.to_string()), spelled.predicates.iter().join("").lines().count() + 1);
    let mut played = 0;
    let mut run = || -> Outcome<_> {
        let (mut database, mut state) =
            (case.load(options(device, pick(rng, &[1 << 40, 20])))?, &history.start);
        let mut done = Examiner::new(&mut database, state, first_line)?.examine_some(state, rng)?;
        for event in &history.events {
            played += 1;
            state = play(&mut database, state, event)?;
        }
        done.extend(Examiner::new(&mut database, state, first_line)?.examine_some(&history.start, rng)?);
        Ok(done)
    };
    caught(|| run().map_err(|error| error.to_string()))
        .flatten()
        .map_err(|fault| format!("{case}\n{}\n\n{fault}", history.events[..played].iter().format("\n")))
}

fn are_accepted(device: Device, default: [Range<u64>; 2], least: usize) {
    let done = for_each_seed(seeds(default), |seed| check(seed, device, false));
    let kinds = ["height of four or more", "negation", "group", "entity", "absent"];
    assert_done(done.concat(), &kinds.map(|kind| (kind, least)));
}

#[test]
fn cpu() {
    are_accepted(Device::Cpu, CPU_SEEDS, 30);
}

#[test]
fn helpers_of_min_and_max_recursions() {
    let done = for_each_seed(seeds(HELPER_SEEDS), |seed| check(seed, Device::Cpu, true));
    assert_done(done.concat(), &[("group", 20)]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu() {
    are_accepted(Device::Gpu, GPU_SEEDS, 1);
}
