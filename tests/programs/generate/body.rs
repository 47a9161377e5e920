//! Rule bodies, grown a step at a time under the oracle's eye.
//!
//! A body of five blind literals is nearly always false, and a filter that removes nothing tests little. So
//! each step is redrawn until the body still has solutions, and for preference different ones.

use rand::prelude::*;

use super::literal::{Drawer, Scope, Step};
use crate::oracle::{Binding, Fuel, Model};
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

    /// This body and one more step, with at most `limit` solutions, if such a step can be found.
    pub fn extended(&self, step: Step, drawer: &mut Drawer, model: &Model, limit: usize) -> Option<Self> {
        // Steps that change nothing, such as the negation of an empty predicate, must be tested too.
        let picky_attempts = if drawer.rng.random_bool(0.8) { ATTEMPTS * 2 / 3 } else { 0 };
        (0..ATTEMPTS).find_map(|attempt| {
            let mut scope = self.scope.clone();
            let added = drawer.draw(step, &mut scope);
            let found = model.solve(&added, self.sample.clone(), &mut Fuel(limit)).ok()?;
            let solutions = (self.solutions * found.len()).div_ceil(self.sample.len());
            if !(1..=limit).contains(&solutions) || attempt < picky_attempts && found == self.sample {
                return None;
            }
            let sample = found.choose_multiple(drawer.rng, SAMPLE_SIZE).cloned().collect();
            Some(Self { literals: [self.literals.clone(), added].concat(), scope, sample, solutions })
        })
    }
}
