//! Random valid programs, with their data.
//!
//! A program grows a rule at a time, and the oracle evaluates each rule as it is drawn. One that derives
//! nothing new, that is at fault or that runs out of fuel is drawn again. So relations are seldom empty,
//! every recursion ends, and a fault in one rule is seldom hidden by another.

mod atom;
mod best;
mod body;
mod definitions;
mod graphs;
mod groups;
mod layers;
mod literal;
pub mod queries;
mod scope;
mod spelling;
mod term;
mod values;
mod warehouse;

use std::collections::BTreeMap;

use rand::prelude::*;

use self::body::Body;
use self::scope::{Role, Scope};
pub use self::spelling::respelled;
use self::values::{Domain, Spread};
pub use self::values::{EXTREME_DECIMALS, EXTREME_FLOATS, EXTREMES, pick};
use crate::oracle::{Fuel, Model, Stop};
use crate::syntax::{Constraint, Kind, Predicate, Program, Rule, Term};
use crate::value::Type;

const ATTEMPTS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Theme {
    /// Ints, strings, recursion and negation.
    Datalog,
    /// The same shapes with every type and built-in, and with everything else between the layers.
    Language,
    /// Aggregates over a fact table and its dimensions, whose columns are functions.
    Warehouse,
    /// Recursion through `min` and `max`, cyclic bodies and linear recursions, over a graph.
    Graphs,
}

/// The seeds from this one on have the theme [`Theme::Graphs`].
pub const FIRST_GRAPH: u64 = 1_000_000;

impl Theme {
    pub fn of(seed: u64) -> Self {
        if seed >= FIRST_GRAPH {
            return Self::Graphs;
        }
        [Self::Datalog, Self::Language, Self::Warehouse][seed as usize % 3]
    }
}

/// The program of a seed. Themes, sizes and kinds of data take turns, so that a short range has them all.
pub fn program(seed: u64) -> Program {
    let (mut rng, theme) = (StdRng::seed_from_u64(seed), Theme::of(seed));
    let large = seed / 3 % 16 == 2;
    let size = rng.random_range(match (theme, large) {
        (Theme::Graphs, true) => 200..300,
        (Theme::Graphs, false) => 8..24,
        (_, true) => 1500..2500,
        (_, false) => 4..24,
    });
    let mut types = vec![Type::Int; 3];
    match theme {
        Theme::Datalog | Theme::Graphs => types.extend(vec![Type::String; pick(&mut rng, &[0, 0, 1, 7])]),
        Theme::Language => {
            types.extend(Type::PRIMITIVE[1..].choose_multiple(&mut rng, 2).flat_map(|&ty| [ty; 3]))
        }
        Theme::Warehouse => types.extend(Type::PRIMITIVE.into_iter().chain([Type::Decimal, Type::String])),
    }
    let domain = Domain::draw(&mut rng, size, Spread::ALL[seed as usize % 5], types);
    let limit = if large { 16_000 } else { 1_000 };
    let (program, model, bodies, roles) = Default::default();
    let mut generator = Generator { rng, theme, domain, limit, program, model, bodies, roles };
    match theme {
        Theme::Datalog | Theme::Language => generator.add_layers(),
        Theme::Warehouse => generator.add_queries(),
        Theme::Graphs => generator.add_graph_rules(seed - FIRST_GRAPH),
    }
    if is_meant_to_fail(seed) {
        generator.add_fault();
    }
    generator.finish()
}

pub fn is_meant_to_fail(seed: u64) -> bool {
    matches!(Theme::of(seed), Theme::Language | Theme::Warehouse) && seed % 20 == 13
}

struct Generator {
    rng: StdRng,
    theme: Theme,
    domain: Domain,
    /// The most solutions that a body may have when it is drawn.
    limit: usize,
    program: Program,
    /// The least model of `program`.
    model: Model,
    /// The bodies of the plain rules so far, and their prefixes, for later rules to share.
    bodies: Vec<Body>,
    /// For each column of the predicates that have any.
    roles: BTreeMap<String, Vec<Option<Role>>>,
}

/// Draws the parts of one rule, or of a [`Draft`].
struct Drawer<'a> {
    rng: &'a mut StdRng,
    theme: Theme,
    domain: &'a Domain,
    limit: usize,
    model: &'a Model,
    roles: &'a BTreeMap<String, Vec<Option<Role>>>,
    /// The predicates that earlier layers have completed.
    complete: &'a [Predicate],
    /// The predicates that the rule may read but not negate.
    recursive: &'a [Predicate],
}

/// A layer that is drawn in one piece, with the predicates that it brings.
#[derive(Default)]
struct Draft {
    predicates: Vec<Predicate>,
    rules: Vec<Rule>,
    constraint: Option<Constraint>,
    /// That of the first rule.
    scope: Scope,
}

type Draw = fn(&mut Drawer) -> Option<Draft>;

const AGGREGATE: Draw = |drawer| drawer.aggregate();
const ACCUMULATION: Draw = |drawer| drawer.accumulation();
const HELPER: Draw = |drawer| drawer.helper();
const CONSTRAINT: Draw = |drawer| drawer.constraint();

impl Generator {
    fn drawer(&mut self) -> Drawer<'_> {
        let Self { rng, theme, domain, limit, model, roles, program, .. } = self;
        let (theme, limit, complete) = (*theme, *limit, &program.predicates);
        Drawer { rng, theme, domain, limit, model, roles, complete, recursive: &[] }
    }

    fn add_layers(&mut self) {
        for _ in 0..self.rng.random_range(3..=5) {
            self.add_predicate("in", true);
        }
        if self.theme == Theme::Datalog {
            return (0..self.rng.random_range(2..=4)).for_each(|_| self.add_layer());
        }
        self.add(|drawer| drawer.parameter());
        for _ in 0..2 {
            self.add_layer();
            (0..self.rng.random_range(1..=2)).for_each(|_| self.add_any_draft());
        }
    }

    fn add_queries(&mut self) {
        self.add_tables();
        for _ in 0..3 {
            self.add(|drawer| drawer.parameter());
        }
        for _ in 0..self.rng.random_range(2..=3) {
            if self.rng.random_bool(0.6) {
                self.add(HELPER);
            }
            let draw = pick(&mut self.rng, &[AGGREGATE, AGGREGATE, ACCUMULATION]);
            self.add(draw);
        }
        self.add_any_draft();
    }

    /// Types of weight and kinds of plain rule take turns.
    fn add_graph_rules(&mut self, turn: u64) {
        use Type::*;
        self.add_graph([Int, Decimal, Int, Float, String, Int, Datetime, Int, Boolean][turn as usize % 9]);
        // The oracle goes over the whole of these recursions in each of many rounds.
        let limit = std::mem::replace(&mut self.limit, 12_000);
        (0..pick(&mut self.rng, &[1, 1, 2])).for_each(|_| _ = self.add(|drawer| drawer.best_paths()));
        let plain: [Draw; 2] = [|drawer| drawer.cycle(), |drawer| drawer.linear_recursion()];
        self.add(plain[turn as usize % 2]);
        self.limit = limit;
        if self.rng.random_bool(0.25) {
            self.add(AGGREGATE);
        }
    }

    fn add_any_draft(&mut self) {
        match self.rng.random_range(0..13) {
            0..=1 => self.add(AGGREGATE),
            2 => self.add(ACCUMULATION),
            3 => self.add(HELPER),
            4..=6 => self.add(|drawer| drawer.sequence()),
            7 => self.add(|drawer| drawer.running_total()),
            8 => self.add(|drawer| drawer.list()),
            9 => self.add(|drawer| drawer.recurrence()),
            10 => self.add(CONSTRAINT),
            _ => self.add(|drawer| drawer.entities()) && self.add(|drawer| drawer.more_entities()),
        };
    }

    /// Adds the first draft that has a model in which its first head has rows, and says if there was one.
    /// The first attempts hold out for a few rows where there are keys.
    fn add(&mut self, draw: Draw) -> bool {
        (0..ATTEMPTS * 2).any(|attempt| {
            let Some(draft) = draw(&mut self.drawer()) else { return false };
            let Ok(model) = self.model_with(&draft) else { return false };
            let is_thin = |rule: &Rule| {
                let head = &rule.heads[0];
                let enough = if attempt < ATTEMPTS / 2 && head.keys != Some(0) { 3 } else { 1 };
                model.rows(&head.predicate).len() < enough
            };
            let accepted = !draft.rules.first().is_some_and(is_thin);
            if accepted {
                self.model = model;
                self.accept(draft);
            }
            accepted
        })
    }

    /// Ends the program with something that the engine must refuse, if that can be found.
    fn add_fault(&mut self) {
        let draw =
            pick(&mut self.rng, &[HELPER, |drawer| drawer.column(), CONSTRAINT, AGGREGATE, ACCUMULATION]);
        for draw in [draw, HELPER].into_iter().flat_map(|draw| [draw; ATTEMPTS * 4]) {
            if let Some(draft) = draw(&mut self.drawer())
                && let Err(Stop::Fault(_)) = self.model_with(&draft)
            {
                draft.predicates.iter().for_each(|it| self.model.add(it).expect("it has no rows"));
                return self.accept(draft);
            }
        }
    }

    fn model_with(&self, draft: &Draft) -> Result<Model, Stop> {
        let (mut model, fuel) = (self.model.clone(), &mut Fuel(self.limit * 8));
        draft.predicates.iter().try_for_each(|predicate| model.add(predicate))?;
        model.saturate(&draft.rules, fuel)?;
        draft.constraint.iter().try_for_each(|constraint| model.check(constraint, fuel))?;
        Ok(model)
    }

    fn accept(&mut self, draft: Draft) {
        for head in draft.rules.iter().take(1).flat_map(|rule| &rule.heads) {
            let role = |term: &Term| draft.scope.roles.get(&term.as_variable()?).copied();
            if head.terms.iter().any(|term| role(term).is_some()) {
                self.roles.insert(head.predicate.clone(), head.terms.iter().map(role).collect());
            }
        }
        self.program.predicates.extend(draft.predicates);
        self.program.layers.push(draft.rules);
        self.program.constraints.extend(draft.constraint);
    }

    /// Declares the empty predicates, whose rules may not be enough to infer their types from.
    fn finish(mut self) -> Program {
        for predicate in &mut self.program.predicates {
            predicate.declared |= self.model.rows(&predicate.name).len() == 0;
        }
        self.program
    }
}

impl Drawer<'_> {
    /// Adds a predicate to a draft, and returns a copy.
    fn introduce(&mut self, draft: &mut Draft, prefix: &str, types: Vec<Type>, kind: Kind) -> Predicate {
        let name = format!("{prefix}{}", self.complete.len() + draft.predicates.len());
        let always_declared = matches!(prefix, "rank" | "make" | "first" | "next");
        let declared = always_declared || self.rng.random_bool(0.3);
        draft.predicates.push(Predicate { declared, ..Predicate::new(name, types, kind) });
        draft.predicates[draft.predicates.len() - 1].clone()
    }
}
