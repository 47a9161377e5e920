//! Rule bodies, grown a step at a time under the oracle's eye.
//!
//! A body of five blind literals is nearly always false, and a filter that removes nothing tests little. So
//! each step is redrawn until the body still has solutions, and for preference different ones.

use rand::prelude::*;

use super::literal::Step;
use super::scope::Scope;
use super::values::pick;
use super::{Drawer, Theme};
use crate::oracle::{Binding, Fuel};
use crate::syntax::Literal;

const ATTEMPTS: usize = 12;
const SAMPLE_SIZE: usize = 48;

#[derive(Clone)]
pub struct Body {
    pub literals: Vec<Literal>,
    pub scope: Scope,
    /// Some of the solutions, and an estimate of how many there are.
    sample: Vec<Binding>,
    solutions: usize,
}

impl Body {
    pub fn empty() -> Self {
        Self { literals: Vec::new(), scope: Scope::default(), sample: vec![Binding::new()], solutions: 1 }
    }

    /// This body and one more step, with not too many solutions, if such a step can be found.
    pub fn extended(&self, step: Step, drawer: &mut Drawer) -> Option<Self> {
        // Steps that change nothing, such as the negation of an empty predicate, must be tested too.
        let picky_attempts = if drawer.rng.random_bool(0.8) { ATTEMPTS * 2 / 3 } else { 0 };
        (0..ATTEMPTS).find_map(|attempt| {
            let mut scope = self.scope.clone();
            scope.example = pick(drawer.rng, &self.sample);
            let added = drawer.draw(step, &mut scope);
            let found = drawer.model.solve(&added, self.sample.clone(), &mut Fuel(drawer.limit * 2)).ok()?;
            let solutions = (self.solutions * found.len()).div_ceil(self.sample.len());
            let dull = found == self.sample || solutions * 10 < self.solutions;
            if !(1..=drawer.limit).contains(&solutions) || attempt < picky_attempts && dull {
                return None;
            }
            let sample = found.choose_multiple(drawer.rng, SAMPLE_SIZE).cloned().collect();
            Some(Self { literals: [self.literals.clone(), added].concat(), scope, sample, solutions })
        })
    }
}

impl Drawer<'_> {
    pub fn body_of(&mut self, steps: &[Step]) -> Option<Body> {
        steps.iter().try_fold(Body::empty(), |body, &step| body.extended(step, self))
    }

    /// A body over complete predicates that binds something. Those of a warehouse are mostly joins.
    pub fn any_body(&mut self) -> Option<Body> {
        let mut body = self.body_of(&[Step::Join]).filter(|body| body.solutions > 2)?;
        let (lengths, plain_chance) = match self.theme {
            Theme::Warehouse => ([0, 2, 3, 4, 5, 7], 0.75),
            _ => ([0, 0, 1, 1, 2, 3], 0.25),
        };
        for _ in 0..pick(self.rng, &lengths) {
            let plain = pick(self.rng, &[Step::Join, Step::Join, Step::Join, Step::Comparison]);
            let step = if self.rng.random_bool(plain_chance) { plain } else { self.any_step(&body.scope) };
            body = body.extended(step, self).unwrap_or(body);
        }
        (!body.scope.bound.is_empty()).then_some(body)
    }
}
