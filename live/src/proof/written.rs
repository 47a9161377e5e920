//! The rules and tables that a proof is searched in.
//!
//! The loop of a recursion through `min` or `max` does not read its helpers, but a proof must. So it has the written rules
//! in the place of the loop's, and the helpers that are not kept up are derived for it, from the final values.
//!
//! A helper that computes values in a recursion of its own may be infinite, which does no harm unless it is asked for. It is
//! given only its best rows.

use std::sync::Arc;

use corsac_frontend::{Expr, Literal, PredicateId, Rule};
use itertools::Itertools;

use crate::rules::Rules;
use crate::{Error, Session, State};

impl Session<'_> {
    /// For the facts of a known predicate. Nothing that it derives is kept up.
    pub(super) fn as_written(&mut self, id: PredicateId) -> Result<(Arc<Rules>, State), Error> {
        let (own, mut state) = (self.live.rules.clone(), self.live.state.clone());
        let written = &own.program.written;
        if written.loops.is_empty() {
            return Ok((own, state));
        }
        let rules =
            own.replacing(|rule, _| written.loops.binary_search(&rule).is_err(), written.rules.clone());
        let mut helpers = rules.cone([id], |_| false);
        helpers.retain(|id| !state.known[id.0]);
        if !helpers.is_empty() {
            let head = |rule: &Rule| rule.heads[0].predicate;
            let bounds = written.best_rows.iter().filter(|it| may_be_infinite(&own, head(it))).collect_vec();
            let bounded = own.replacing(
                |_, rule| bounds.iter().all(|it| head(it) != head(rule)),
                bounds.iter().copied().cloned().collect(),
            );
            self.evaluate(&bounded, &mut state, &helpers, helpers.iter().copied().collect(), &[])?;
        }
        Ok((rules.into(), state))
    }
}

fn may_be_infinite(rules: &Rules, id: PredicateId) -> bool {
    rules.strata().any(|(stratum, _)| {
        let recurses = |rule: &&Rule| {
            let mut found = false;
            rule.for_each_atom(|atom| found |= stratum.predicates.contains(&atom.predicate));
            found
        };
        stratum.predicates.contains(&id)
            && stratum
                .rules
                .iter()
                .map(|&it| &rules.program[it])
                .filter(recurses)
                .any(|it| computes(&it.body))
    })
}

/// Whether a variable may get a value that is in no table.
fn computes(conjunction: &[Literal]) -> bool {
    conjunction.iter().any(|literal| match literal {
        Literal::Atom(_) | Literal::Not(_) => false,
        Literal::Compare(test) => [&test.left, &test.right].iter().any(|it| matches!(it, Expr::Apply(..))),
        Literal::Call(_) => true,
        Literal::Or(disjunction) => disjunction.branches.iter().any(|branch| computes(branch)),
    })
}
