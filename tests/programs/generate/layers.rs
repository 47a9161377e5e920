//! Inputs, and layers of plain rules, whose predicates are drawn before their bodies and may be recursive.

use std::collections::BTreeMap;

use itertools::Itertools;
use rand::prelude::*;

use super::body::Body;
use super::literal::Step;
use super::values::pick;
use super::{ATTEMPTS, Drawer, Generator, Theme};
use crate::oracle::Fuel;
use crate::syntax::{Kind, Predicate, Rule};
use crate::value::{Row, Type};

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
    pub fn add_predicate(&mut self, prefix: &str, with_rows: bool) -> Predicate {
        let rng = &mut self.rng;
        let twin =
            self.program.predicates.choose(rng).filter(|it| is_plain(it) && rng.random_bool(0.3)).cloned();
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
        let mut kind = Kind::Relation;
        if self.theme != Theme::Datalog && prefix == "in" && types.len() > 1 && self.rng.random_bool(0.4) {
            let keys = pick(&mut self.rng, &[1, types.len() - 1]);
            let values: BTreeMap<_, _> =
                inputs.iter().map(|row| (row[..keys].to_vec(), row.clone())).collect();
            inputs = inputs.iter().map(|row| values[&row[..keys]].clone()).collect();
            kind = Kind::Function(keys);
        }
        let stated = pick(&mut self.rng, &[0, 0, 0, 2, 12]).min(inputs.len());
        let facts = inputs.drain(..stated).collect();
        let name = format!("{prefix}{}", self.program.predicates.len());
        let predicate =
            Predicate { name, types, kind, declared: with_rows || self.rng.random(), facts, inputs };
        self.model.add(&predicate).expect("each key has one value");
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

    pub fn add_layer(&mut self) {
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
        let unread = complete.iter().rposition(|it| is_plain(it) && !self.program.reads(&it.name));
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
        let shared = shared.cloned();
        let mut drawer = Drawer { complete: &layer.complete, recursive, ..self.drawer() };

        let mut steps = match source {
            Some(source) => recursive_steps(drawer.rng, source, recursive),
            None if shared.is_some() || drawer.rng.random_bool(0.05) => Vec::new(),
            None => vec![Step::Join],
        };
        let extra = pick(drawer.rng, if shared.is_some() { &[0, 0, 1] } else { &[0, 1, 1, 2, 2, 3] });
        let mut body = shared.unwrap_or_else(Body::empty);
        steps.extend((0..extra).map(|_| drawer.any_step(&body.scope)));

        let mut prefixes = Vec::new();
        for step in steps {
            body = body.extended(step, &mut drawer)?;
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
        Some((Rule::new(heads, literals), prefixes))
    }
}

/// How a recursive body starts.
fn recursive_steps<'a>(rng: &mut StdRng, source: &'a Predicate, members: &'a [Predicate]) -> Vec<Step<'a>> {
    use Step::*;
    let other = &members[rng.random_range(0..members.len())];
    let shapes: [&[Step]; 9] = [
        &[JoinWith(source)],
        &[JoinWith(source), Join],
        &[JoinWith(source), Join],
        &[Join, JoinWith(source), Join],
        &[JoinWith(source), JoinWith(other)],
        &[JoinWith(source), Counter],
        &[JoinWith(source), Counter],
        &[DisjunctionWith(source), Join],
        &[JoinWith(other), DisjunctionWith(source)],
    ];
    pick(rng, &shapes).to_vec()
}

/// Whether any row of primitive values may be added to it.
fn is_plain(predicate: &Predicate) -> bool {
    predicate.kind == Kind::Relation && !predicate.types.iter().any(|ty| ty.is_entity())
}
