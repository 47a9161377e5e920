//! Sums that are taken in several steps, and still fail only if the exact result does not fit.
//!
//! An int or a decimal `v` is split into `high` and `low`, with `v = high * base + low` and `base` about the
//! square root of the type's limit. Sums of either part have room for billions of terms. To join them again,
//! a core total adds three pieces that each fit, so it is the engine that reports an overflow. Floats are not
//! split.

use super::aggregate::fold_into;
use crate::draft::{Assembly, Draft, apply, arithmetic, widen};
use crate::{AggregateKind, ArithOp, Builtin, Expr, PredicateId, Term, Type, Value};

/// How many parts [`split`] gives.
pub fn width(ty: Type) -> usize {
    if ty == Type::Float { 1 } else { 2 }
}

/// `value` as a number of type `ty`.
pub fn number(value: i64, ty: Type) -> Option<Value> {
    ty.is_numeric().then(|| widen(Value::Int(value), Type::Int, ty).as_constant().cloned())?
}

pub fn split(draft: &mut Draft, value: Term) -> Vec<Term> {
    let ty = draft.sort(&value).ty();
    if width(ty) == 1 {
        return vec![value];
    }
    let low = draft.define(arithmetic(ArithOp::Remainder, ty, value.clone(), base(ty)));
    let high =
        arithmetic(ArithOp::Divide, ty, arithmetic(ArithOp::Subtract, ty, value, low.clone()), base(ty));
    vec![draft.define(high), low]
}

/// Derives `function[keys] = sum`, where the body of `draft` gives the summed `parts` once for each key.
pub fn join(mut draft: Draft, function: PredicateId, keys: &[Term], parts: &[Term], assembly: &mut Assembly) {
    let [high, low] = parts else {
        draft.derive(function, [keys, parts].concat());
        return assembly.add(draft);
    };
    let ty = draft.sort(low).ty();
    let constant = |value| widen(Value::Int(value), Type::Int, ty);
    let [carry, low] = <[Term; 2]>::try_from(split(&mut draft, low.clone())).expect("it has two parts");

    // Half as much again as any `high` that fits: what is cut down to this still overflows, but its halves do not.
    let limit = if ty == Type::Int { 3 << 30 } else { 1_500_000_000 };
    let high = arithmetic(ArithOp::Add, ty, high.clone(), carry);
    let high = apply(
        Builtin::Greatest(ty),
        vec![apply(Builtin::Least(ty), vec![high, constant(limit)]), constant(-limit)],
    );
    let high = draft.define(high);
    let half = draft.define(arithmetic(ArithOp::Divide, ty, high.clone(), constant(2)));
    let halves = [half.clone().into(), arithmetic(ArithOp::Subtract, ty, high, half)];
    let halves = halves.map(|half: Expr| draft.define(arithmetic(ArithOp::Multiply, ty, half, base(ty))));

    let mut total = draft.sibling();
    let numbered = [keys, &[total.fresh("number", Type::Int).into()]].concat();
    let piece = [Term::from(total.fresh("piece", ty))];
    let pieces = assembly.hide_function(function, "pieces", &total, &numbered, &piece);
    for (piece, number) in halves.into_iter().chain([low]).zip(0..) {
        draft.derive(pieces, [keys, &[Value::Int(number).into(), piece]].concat());
    }
    assembly.add(draft);
    total.read(pieces, [&numbered[..], &piece].concat());
    assembly.add(fold_into(total, function, keys, AggregateKind::Total, &piece));
}

fn base(ty: Type) -> Expr {
    widen(Value::Int(if ty == Type::Int { 1 << 32 } else { 1_000_000_000 }), Type::Int, ty)
}
