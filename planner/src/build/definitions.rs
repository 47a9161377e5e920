//! How a literal that is no atom can define variables, and so tie together atoms that share none.
//!
//! ```text
//! short(s), long(t), string:lower(s, key), string:lower(t, key)
//! ```

use corsac_frontend::{Literal, Procedure};

use crate::keys::{Variables, is_function};

/// The rows that a call is taken to give, if it can give many.
const CALL_FANOUT: f64 = 16.0;

pub(super) fn call_fanout(procedure: Procedure) -> f64 {
    if is_function(procedure) { 1.0 } else { CALL_FANOUT }
}

/// The sets of variables from each of which a literal defines its others, and about how many rows it then gives.
pub(super) fn definitions(literal: &Literal) -> (Vec<Variables>, f64) {
    let all = Variables::from_iter(literal.variables());
    let without = |&variable: &_| &all - &Variables::from([variable]);
    let suffices = |given: &Variables| literal.binds(given).is_some();
    let fanout = match literal {
        Literal::Compare(_) => return (all.iter().map(without).filter(suffices).collect(), 1.0),
        // A range may be of any length, so no order counts on going through it.
        _ if has_range(literal) => return (Vec::new(), 1.0),
        Literal::Call(call) => call_fanout(call.procedure),
        Literal::Or(disjunction) => disjunction.branches.len() as f64,
        Literal::Atom(_) | Literal::Not(_) => return (Vec::new(), 1.0),
    };
    // A disjunction that needs no variable in particular can follow any atom, and so does not decide their order.
    let needed = Variables::from_iter(all.iter().filter(|it| !suffices(&without(it))).copied());
    (Vec::from_iter(Some(needed).filter(|it| !it.is_empty() && suffices(it))), fanout)
}

fn has_range(literal: &Literal) -> bool {
    matches!(literal, Literal::Call(call) if matches!(call.procedure, Procedure::Range | Procedure::FloatRange))
        || literal.conjunctions().iter().flatten().any(has_range)
}
