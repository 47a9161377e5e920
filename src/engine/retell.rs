//! Finds a broken key or constraint a second time, with reference modes in place of entities.
//!
//! Checks are made on entities, whose codes tell a reader nothing. The predicate that shows them by name is
//! evaluated only once a check has failed, so a run that succeeds never pays for it.

use std::sync::Arc;

use corsac_frontend::{PredicateId, Program};

use super::Engine;
use crate::{Error, ErrorKind};

impl Engine {
    /// The same failure in better words, or else `error` itself.
    pub(super) fn retell(&mut self, error: Error) -> Error {
        let Some((program, shown)) = error.culprit().and_then(|culprit| move_check(&self.program, culprit))
        else {
            return error;
        };
        self.prepared = None;
        let original = std::mem::replace(&mut self.program, Arc::new(program));
        let again = self.attempt(&[shown], super::Evaluation::default());
        (self.program, self.prepared) = (original, None);
        again.err().filter(|again| again.kind() == ErrorKind::Data).unwrap_or(error)
    }
}

/// A program that makes the check on `culprit` on the predicate that shows it, and that predicate.
fn move_check(program: &Program, culprit: PredicateId) -> Option<(Program, PredicateId)> {
    let shown = program.predicates.get(culprit.0)?.shown_as?;
    // Without its check, a recursive function might find new values for ever.
    if program.strata.iter().any(|stratum| stratum.recursive && stratum.predicates.contains(&culprit)) {
        return None;
    }
    let mut program = program.clone();
    program.constraints.retain(|constraint| constraint.violations == culprit);
    program.constraints.iter_mut().for_each(|constraint| constraint.violations = shown);
    program.predicates[shown.0].keys = program.predicates[culprit.0].keys.take();
    Some((program, shown))
}
