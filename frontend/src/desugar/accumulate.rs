//! `+=`, `min=` and their kin. A lone rule is an aggregate. Several for one function are each an aggregate into
//! a hidden function, under a number of their own, and one more aggregate combines them.
//!
//! ```text
//! low[k] min= v <- p(k, v).   low[0] min= 5.
//! =>  low$parts[k, 0] = m <- agg<<m = min(v)>> p(k, v).   low$parts[0, 1] = 5.
//!     low[k] = m <- agg<<m = min(v)>> low$parts[k, _] = v.
//! ```

use super::aggregate::fold_into;
use super::exact;
use crate::draft::{Assembly, Draft};
use crate::{AggregateKind, PredicateId, Term, Type, Value};

pub fn add(function: PredicateId, kind: AggregateKind, drafts: Vec<Draft>, assembly: &mut Assembly) {
    let mut rules = Vec::new();
    for mut draft in drafts {
        let mut keys = draft.heads.remove(0).terms;
        let input = keys.pop().expect("an accumulating head has a value");
        rules.push((draft, keys, input));
    }
    if rules.len() == 1 {
        let (draft, keys, input) = rules.remove(0);
        return assembly.add(contribute(draft, function, keys, kind, vec![input]));
    }

    // No partial sum is larger than the whole if none can be negative.
    let is_count = |input: &Term| {
        input.as_constant().is_some_and(|value| Some(value) >= exact::number(0, value.ty()).as_ref())
    };
    let may_cancel = kind == AggregateKind::Total && !rules.iter().all(|(_, _, input)| is_count(input));

    let mut combined = Draft::new(rules[0].0.span);
    let (&sort, key_sorts) = assembly.sorts[function.0].split_last().expect("a function has a value");
    let keys: Vec<Term> = key_sorts.iter().map(|&sort| combined.fresh("key", sort).into()).collect();
    let numbered = [keys.clone(), vec![combined.fresh("rule", Type::Int).into()]].concat();
    let width = if may_cancel { exact::width(sort.ty()) } else { 1 };
    let values: Vec<Term> = (0..width).map(|_| combined.fresh("part", sort).into()).collect();
    let parts = assembly.hide_function(function, "parts", &combined, &numbered, &values);

    for ((mut draft, mut keys, input), number) in rules.into_iter().zip(0..) {
        keys.push(Value::Int(number).into());
        let inputs = if may_cancel { exact::split(&mut draft, input) } else { vec![input] };
        assembly.add(contribute(draft, parts, keys, kind, inputs));
    }
    let mut reader = combined.sibling();
    combined.read(parts, [numbered, values.clone()].concat());
    if width == 1 {
        return assembly.add(fold_into(combined, function, &keys, kind, &values));
    }
    let sums = assembly.hide_function(function, "sums", &combined, &keys, &values);
    assembly.add(fold_into(combined, sums, &keys, kind, &values));
    reader.read(sums, [keys.clone(), values.clone()].concat());
    exact::join(reader, function, &keys, &values, assembly);
}

/// With no body there is one contribution, which is a fact.
fn contribute(
    mut draft: Draft,
    function: PredicateId,
    keys: Vec<Term>,
    kind: AggregateKind,
    inputs: Vec<Term>,
) -> Draft {
    if !draft.body.is_empty() {
        return fold_into(draft, function, &keys, kind, &inputs);
    }
    draft.derive(function, [keys, inputs].concat());
    draft
}
