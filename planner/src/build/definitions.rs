//! How a literal that is no atom can define variables, and so tie together atoms that share none.
//!
//! ```text
//! short(s), long(t), string:lower(s, key), string:lower(t, key)
//! ```

use corsac_frontend::{Call, Literal, Procedure};

use crate::keys::{Variables, is_function};

/// The rows that a call is taken to give, if it can give many.
const CALL_FANOUT: f64 = 16.0;

/// The sets of variables from each of which a literal defines its others.
pub(super) fn givens(literal: &Literal) -> Vec<Variables> {
    let all = Variables::from_iter(literal.variables());
    let without = |&variable: &_| &all - &Variables::from([variable]);
    let suffices = |given: &Variables| literal.binds(given).is_some();
    let is_range = |call: &Call| matches!(call.procedure, Procedure::Range | Procedure::FloatRange);
    match literal {
        Literal::Compare(_) => all.iter().map(without).filter(suffices).collect(),
        // A range may be of any length, so no order counts on going through it.
        Literal::Call(_) | Literal::Or(_) if !has_call(literal, &is_range) => {
            let needed = Variables::from_iter(all.iter().filter(|it| !suffices(&without(it))).copied());
            // A disjunction that needs no variable in particular can follow any atom, and so does not decide their order.
            if !needed.is_empty() && suffices(&needed) { vec![needed] } else { Vec::new() }
        }
        _ => Vec::new(),
    }
}

/// About how many rows a literal gives for each, where it defines variables.
pub(super) fn fanout(literal: &Literal) -> f64 {
    match literal {
        Literal::Call(call) if !is_function(call.procedure) => CALL_FANOUT,
        Literal::Or(disjunction) => disjunction.branches.len() as f64,
        _ => 1.0,
    }
}

/// Whether some row could make it stop the run at a limit, so that it should see only those that every join has kept.
pub(super) fn may_stop(literal: &Literal) -> bool {
    has_call(literal, &|call| match call.procedure {
        Procedure::Match(_) => call.inputs[1].as_variable().is_some(),
        procedure => procedure == Procedure::Replace,
    })
}

fn has_call(literal: &Literal, wanted: &impl Fn(&Call) -> bool) -> bool {
    matches!(literal, Literal::Call(call) if wanted(call))
        || literal.conjunctions().iter().flatten().any(|inner| has_call(inner, wanted))
}
