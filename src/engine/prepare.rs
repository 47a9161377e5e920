//! Specializes the program for the predicates that are wanted, and loads what it then reads.

use std::time::Instant;

use corsac_frontend::{PredicateId, Program};
use corsac_planner::{self as planner, Given};

use super::load::{Loaded, Outcome};
use super::{Engine, Evaluation};
use crate::Error;

/// All that is needed to evaluate some predicates.
pub(super) struct Prepared {
    /// In ascending order.
    pub wanted: Vec<PredicateId>,
    /// The specialized program.
    pub program: Program,
    pub loaded: Loaded,
    /// Whether the kernels of later strata have been started.
    pub looked_ahead: bool,
    /// Whether the store holds the rows of `wanted`.
    pub evaluated: bool,
}

impl Engine {
    /// Takes over from `earlier`, which has no results, as much as still serves.
    pub(super) fn prepare(
        &mut self,
        wanted: &[PredicateId],
        earlier: Option<Prepared>,
        times: &mut Evaluation,
    ) -> Result<Prepared, Error> {
        let mut earlier = match earlier {
            Some(earlier) if earlier.wanted == wanted => return Ok(earlier),
            earlier => earlier.map(|earlier| earlier.loaded),
        };
        // Each round that fails finds a predicate to be keyless, and no key is assumed of that one again.
        loop {
            let start = Instant::now();
            let given = Given { supplied: self.inputs.supplied(), keyless: self.keyless.clone() };
            let specialized = planner::specialize(&self.program, wanted, &given, &self.disabled_passes());
            times.plan += start.elapsed();
            let outcome = match earlier.take().filter(|earlier| earlier.serves(&specialized)) {
                Some(loaded) => Outcome::Loaded(Box::new(loaded)),
                None => self.load(&specialized, times)?,
            };
            match outcome {
                Outcome::Loaded(loaded) => {
                    return Ok(Prepared {
                        wanted: wanted.to_vec(),
                        program: specialized.program,
                        loaded: *loaded,
                        looked_ahead: false,
                        evaluated: false,
                    });
                }
                Outcome::Keyless(predicates) => self.keyless.extend(predicates),
            }
        }
    }
}
