//! Random valid programs, with their data.
//!
//! A program grows a rule at a time, and the oracle evaluates each rule as it is drawn. One that derives
//! nothing new, or that runs out of fuel, is drawn again. So relations are seldom empty, every recursion
//! ends, and a fault in one rule is seldom hidden by another.

mod body;
mod literal;
mod values;

use itertools::Itertools;
use rand::prelude::*;

use self::body::Body;
use self::literal::{Drawer, Step};
pub use self::values::EXTREMES;
use self::values::{Domain, Spread, pick};
use crate::oracle::{Fuel, Model};
use crate::syntax::{Literal, Predicate, Program, Row, Rule, Type};

const ATTEMPTS: usize = 12;

/// The program of a seed. The kinds of data take turns, so that a short range of seeds has them all.
pub fn program(seed: u64) -> Program {
    let mut rng = StdRng::seed_from_u64(seed);
    let large = seed % 16 == 7;
    let size = if large { rng.random_range(1500..2500) } else { rng.random_range(4..24) };
    let domain = Domain::draw(&mut rng, size, Spread::ALL[seed as usize % 5], !seed.is_multiple_of(3));
    let limit = if large { 16_000 } else { 1_000 };
    let (program, model, bodies) = Default::default();
    let mut generator = Generator { rng, domain, limit, program, model, bodies };
    for _ in 0..generator.rng.random_range(3..=5) {
        generator.add_predicate("in", true);
    }
    for _ in 0..generator.rng.random_range(2..=4) {
        generator.add_layer();
    }
    generator.finish()
}

/// The same program in another order, which the oracle cannot evaluate but the engine must.
pub fn shuffled(program: &Program, rng: &mut StdRng) -> Program {
    fn shuffle(conjunction: &mut [Literal], rng: &mut StdRng) {
        conjunction.shuffle(rng);
        for literal in conjunction {
            match literal {
                Literal::Not(body) => shuffle(body, rng),
                Literal::Or(branches) => branches.iter_mut().for_each(|branch| shuffle(branch, rng)),
                Literal::Atom(_) | Literal::Compare(..) => {}
            }
        }
    }
    let mut rules = program.rules().cloned().collect_vec();
    rules.shuffle(rng);
    rules.iter_mut().for_each(|rule| shuffle(&mut rule.body, rng));
    Program { predicates: program.predicates.clone(), layers: vec![rules] }
}

struct Generator {
    rng: StdRng,
    domain: Domain,
    /// The most solutions that a body may have when it is drawn.
    limit: usize,
    program: Program,
    /// The least model of `program`.
    model: Model,
    /// The bodies of the rules so far, and their prefixes, for later rules to share.
    bodies: Vec<Body>,
}

/// The layer being drawn.
struct Layer {
    /// What it may read and negate.
    complete: Vec<Predicate>,
    /// What it derives and may read.
    members: Vec<Predicate>,
    /// What it derives as a second head and never reads, which puts that head in a later stratum.
    by_product: Option<Predicate>,
    rules: Vec<Rule>,
}

impl Generator {
    fn add_predicate(&mut self, prefix: &str, with_rows: bool) -> Predicate {
        let rng = &mut self.rng;
        let twin = self.program.predicates.choose(rng).filter(|_| rng.random_bool(0.3)).cloned();
        let arity = match rng.random_range(0..16) {
            0 => 0,
            1..=3 => 1,
            4..=11 => 2,
            12..=13 => 3,
            14 => rng.random_range(4..=6),
            _ => rng.random_range(7..=24),
        };
        let types = match &twin {
            Some(twin) => twin.types.clone(),
            None => (0..arity).map(|_| self.domain.ty(rng)).collect(),
        };
        let mut inputs = if with_rows { self.rows(&types, twin.as_ref()) } else { Vec::new() };
        let stated = pick(&mut self.rng, &[0, 0, 0, 2, 12]).min(inputs.len());
        let facts = inputs.drain(..stated).collect();
        let name = format!("{prefix}{}", self.program.predicates.len());
        let predicate = Predicate { name, types, declared: with_rows || self.rng.random(), facts, inputs };
        self.model.add(&predicate);
        self.program.predicates.push(predicate.clone());
        predicate
    }

    /// A predicate shares half of its twin's rows, or two wide relations would never meet.
    fn rows(&mut self, types: &[Type], twin: Option<&Predicate>) -> Vec<Row> {
        let size = self.domain.size();
        let count = match self.rng.random_range(0..16) {
            0 => return Vec::new(),
            1 => 1,
            _ if types.len() < 2 => size,
            _ => self.rng.random_range(size..size * 2),
        };
        let mut rows = self.domain.rows(&mut self.rng, types, count);
        if let Some(twin) = twin {
            rows.truncate(count / 2);
            rows.extend(self.model.rows(&twin.name).filter(|_| self.rng.random()).take(count).cloned());
        }
        rows
    }

    fn add_layer(&mut self) {
        let mut layer = self.open_layer();
        let members = layer.members.clone();
        for (number, member) in members.iter().enumerate() {
            for _ in 0..pick(&mut self.rng, if number == 0 { &[1, 1, 2] } else { &[0, 1] }) {
                self.add_rule(&mut layer, member, None);
            }
        }
        if members.len() > 1 || self.rng.random_bool(0.5) {
            for (source, target) in members.iter().circular_tuple_windows() {
                self.add_rule(&mut layer, target, Some(source));
            }
            if self.rng.random_bool(0.3) {
                let [source, target] = [(); 2].map(|()| pick(&mut self.rng, &members));
                self.add_rule(&mut layer, &target, Some(&source));
            }
        }
        self.program.layers.push(layer.rules);
    }

    fn open_layer(&mut self) -> Layer {
        let mut complete = self.program.predicates.clone();
        let mut members = Vec::new();
        // A predicate that nothing has read yet can still be given more rules.
        let unread = complete.iter().rposition(|it| !self.program.rules().any(|rule| rule.reads(&it.name)));
        members.extend(unread.filter(|_| self.rng.random_bool(0.2)).map(|at| complete.remove(at)));
        for _ in members.len()..pick(&mut self.rng, &[1, 1, 1, 1, 1, 2, 2, 3]) {
            let with_rows = self.rng.random_bool(0.1);
            members.push(self.add_predicate("out", with_rows));
        }
        let by_product = self.rng.random_bool(0.25).then(|| self.add_predicate("out", false));
        Layer { complete, members, by_product, rules: Vec::new() }
    }

    /// Adds a rule for `target`, which reads `source` if that is given. The first attempts hold out for one
    /// that derives many rows and, if it is recursive, takes several rounds.
    fn add_rule(&mut self, layer: &mut Layer, target: &Predicate, source: Option<&Predicate>) {
        let may_be_idle = self.rng.random_bool(0.04);
        for attempt in 0..ATTEMPTS {
            let Some((rule, bodies)) = self.draw_rule(layer, target, source, may_be_idle) else { continue };
            let rules = [layer.rules.clone(), vec![rule]].concat();
            let mut model = self.model.clone();
            let Ok(rounds) = model.saturate(&rules, &mut Fuel(self.limit * 8)) else { continue };
            let gain = model.rows(&target.name).len() - self.model.rows(&target.name).len();
            let busy = gain >= self.domain.size() / 4 && (source.is_none() || rounds >= 3);
            let picky = attempt < ATTEMPTS / 2 && !target.types.is_empty();
            if rounds > 0 && (busy || !picky) || may_be_idle {
                (layer.rules, self.model) = (rules, model);
                self.bodies.extend(bodies);
                return;
            }
        }
    }

    /// A rule, with each prefix of its body. If it may be `idle`, it ends in a step that nothing has vetted.
    fn draw_rule(
        &mut self,
        layer: &Layer,
        target: &Predicate,
        source: Option<&Predicate>,
        idle: bool,
    ) -> Option<(Rule, Vec<Body>)> {
        let shared =
            self.bodies.iter().rev().take(5).choose(&mut self.rng).filter(|_| self.rng.random_bool(0.2));
        let recursive = if source.is_some() { &layer.members[..] } else { &[] };
        let mut drawer =
            Drawer { rng: &mut self.rng, domain: &self.domain, complete: &layer.complete, recursive };

        let mut steps = match source {
            Some(source) => recursive_steps(drawer.rng, source, recursive),
            None if shared.is_some() || drawer.rng.random_bool(0.05) => Vec::new(),
            None => vec![Step::Join],
        };
        let mut body = shared.cloned().unwrap_or_else(Body::empty);
        let extra = pick(drawer.rng, if shared.is_some() { &[0, 0, 1] } else { &[0, 1, 1, 2, 2, 3] });
        steps.extend((0..extra).map(|_| drawer.any_step(&body.scope)));

        let mut prefixes = Vec::new();
        for step in steps {
            body = body.extended(step, &mut drawer, &self.model, self.limit)?;
            prefixes.push(body.clone());
        }
        let Body { mut literals, mut scope, .. } = body;
        if idle || literals.is_empty() {
            let step = drawer.any_step(&scope);
            literals.extend(drawer.draw(step, &mut scope));
        }

        let by_product = layer.by_product.as_ref().filter(|_| drawer.rng.random_bool(0.7));
        let sibling = layer.members.choose(drawer.rng).filter(|_| drawer.rng.random_bool(0.12));
        let targets = [Some(target), by_product, sibling].into_iter().flatten();
        let heads = targets.map(|predicate| drawer.head(predicate, &scope)).collect();
        Some((Rule { heads, body: literals }, prefixes))
    }

    /// Declares the empty predicates, whose rules may not be enough to infer their types from.
    fn finish(mut self) -> Program {
        for predicate in &mut self.program.predicates {
            predicate.declared |= self.model.rows(&predicate.name).len() == 0;
        }
        self.program
    }
}

/// How a recursive body starts.
fn recursive_steps<'a>(rng: &mut StdRng, source: &'a Predicate, members: &'a [Predicate]) -> Vec<Step<'a>> {
    use Step::*;
    let other = &members[rng.random_range(0..members.len())];
    let shapes: [&[Step]; 8] = [
        &[JoinWith(source)],
        &[JoinWith(source), Join],
        &[JoinWith(source), Join],
        &[Join, JoinWith(source), Join],
        &[JoinWith(source), JoinWith(other)],
        &[JoinWith(source), Counter],
        &[DisjunctionWith(source), Join],
        &[JoinWith(other), DisjunctionWith(source)],
    ];
    pick(rng, &shapes).to_vec()
}
