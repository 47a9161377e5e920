//! `+=`, `min=` and their kin. A lone rule is an aggregate. Several for one function are each an aggregate into
//! a hidden function, under a number of their own, and one more aggregate combines them.
//!
//! ```text
//! low[k] min= v <- p(k, v).   low[0] min= 5.
//! =>  low$parts[k, 0] = m <- agg<<m = min(v)>> p(k, v).   low$parts[0, 1] = 5.
//!     low[k] = m <- agg<<m = min(v)>> low$parts[k, _] = v.
//! ```
//!
//! Ints that go into a function of decimals are aggregated as ints, since some have no decimal.

use super::aggregate::fold_into;
use super::exact::{self, Mixed};
use crate::draft::{Assembly, Draft, not};
use crate::{AggregateKind, Atom, CompareOp, Literal, PredicateId, Term, Type, Value};

/// A rule less its accumulating head.
struct Contribution {
    draft: Draft,
    keys: Vec<Term>,
    input: Term,
}

pub fn add(function: PredicateId, kind: AggregateKind, drafts: Vec<Draft>, assembly: &mut Assembly) {
    let contribution = |mut draft: Draft| {
        let mut keys = draft.heads.remove(0).terms;
        let input = keys.pop().expect("an accumulating head has a value");
        Contribution { draft, keys, input }
    };
    let rules = Vec::from_iter(drafts.into_iter().map(contribution));
    let sort = *assembly.sorts[function.0].last().expect("a function has a value");
    let (others, ints): (Vec<_>, Vec<_>) =
        rules.into_iter().partition(|rule| rule.draft.sort(&rule.input) == sort);
    // Ints and decimals may cancel, so they are totalled together.
    if ints.is_empty() || (kind == AggregateKind::Total && !others.is_empty()) {
        combine(function, kind, others.into_iter().chain(ints).collect(), assembly);
    } else {
        widen(function, kind, ints, others, assembly);
    }
}

/// Aggregates `ints` and `decimals` apart. Only a least or a greatest value has both, and the better one stays.
fn widen(
    function: PredicateId,
    kind: AggregateKind,
    ints: Vec<Contribution>,
    decimals: Vec<Contribution>,
    assembly: &mut Assembly,
) {
    let (mut of_int, keys) = keyed(function, &ints, assembly);
    let [int, decimal] = [Type::Int, Type::Decimal].map(|ty| Term::from(of_int.fresh("value", ty)));
    let mut of_decimal = of_int.sibling();
    let mut apart = |role, value: &Term, rules| {
        let value = std::slice::from_ref(value);
        let predicate = assembly.hide_function(function, role, &of_decimal, &keys, value);
        combine(predicate, kind, rules, assembly);
        Literal::Atom(Atom { predicate, terms: [&keys, value].concat() })
    };
    let int_result = apart("ints", &int, ints);
    of_int.body.push(int_result.clone());
    if !decimals.is_empty() {
        let decimal_result = apart("decimals", &decimal, decimals);
        let [wins, loses] = match kind {
            AggregateKind::Min => [CompareOp::Less, CompareOp::GreaterOrEqual],
            _ => [CompareOp::Greater, CompareOp::LessOrEqual],
        }
        .map(|op| of_int.mixed_comparison(op, int.clone(), decimal.clone()));
        of_int.body.push(not(vec![decimal_result.clone(), loses]));
        of_decimal.body = vec![decimal_result, not(vec![int_result, wins])];
        of_decimal.derive(function, [&keys[..], &[decimal]].concat());
        assembly.add(of_decimal);
    }
    assembly.add(Mixed::int(int).derive(of_int, function, &keys));
}

fn combine(
    function: PredicateId,
    kind: AggregateKind,
    mut rules: Vec<Contribution>,
    assembly: &mut Assembly,
) {
    if rules.len() == 1 {
        let Contribution { draft, keys, input } = rules.remove(0);
        return assembly.add(contribute(draft, function, keys, kind, vec![input]));
    }

    // No partial sum is larger than the whole if none can be negative.
    let ty = assembly.sorts[function.0].last().expect("a function has a value").ty();
    let is_count = |input: &Term| {
        input
            .as_constant()
            .is_some_and(|value| value.ty() == ty && Some(value) >= exact::number(0, ty).as_ref())
    };
    let may_cancel = kind == AggregateKind::Total && !rules.iter().all(|rule| is_count(&rule.input));

    let (mut combined, keys) = keyed(function, &rules, assembly);
    let numbered = [keys.clone(), vec![combined.fresh("rule", Type::Int).into()]].concat();
    let width = if may_cancel { exact::width(ty) } else { 1 };
    let values: Vec<Term> = (0..width).map(|_| combined.fresh("part", ty).into()).collect();
    let parts = assembly.hide_function(function, "parts", &combined, &numbered, &values);
    let due = (may_cancel && ty == Type::Float)
        .then(|| assembly.hide_function(function, "due", &combined, &numbered, &[]));

    for (Contribution { mut draft, mut keys, input }, number) in rules.into_iter().zip(0..) {
        keys.push(Value::Int(number).into());
        if let Some(predicate) = due.filter(|_| input.as_constant().is_none()) {
            assembly.add(Draft { heads: vec![Atom { predicate, terms: keys.clone() }], ..draft.clone() });
        }
        let inputs = if may_cancel { exact::split(&mut draft, input, ty) } else { vec![input] };
        assembly.add(contribute(draft, parts, keys, kind, inputs));
    }
    let mut reader = combined.sibling();
    combined.read(parts, [numbered, values.clone()].concat());
    // A part that is due and missing was NaN, and so is the whole.
    if let Some(due) = due {
        let other = [&keys[..], &[combined.fresh("rule", Type::Int).into()]].concat();
        let part =
            Atom { predicate: parts, terms: [&other[..], &[combined.fresh("part", ty).into()]].concat() };
        let due = Atom { predicate: due, terms: other };
        combined.body.push(not(vec![Literal::Atom(due), not(vec![Literal::Atom(part)])]));
    }
    if width == 1 {
        return assembly.add(fold_into(combined, function, &keys, kind, &values));
    }
    let sums = assembly.hide_function(function, "sums", &combined, &keys, &values);
    assembly.add(fold_into(combined, sums, &keys, kind, &values));
    reader.read(sums, [keys.clone(), values.clone()].concat());
    exact::join(reader, function, &keys, &values, assembly);
}

/// An empty rule at the place of the first of `rules`, with a variable for each key of `function`.
fn keyed(function: PredicateId, rules: &[Contribution], assembly: &Assembly) -> (Draft, Vec<Term>) {
    let mut draft = Draft::new(rules[0].draft.span);
    let sorts = &assembly.sorts[function.0][..rules[0].keys.len()];
    let keys = sorts.iter().map(|&sort| draft.fresh("key", sort).into()).collect();
    (draft, keys)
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
