//! Sums that are taken in several steps, and still fail only if the exact result does not fit.
//!
//! An int or a decimal `v` is split into `high` and `low`, with `v = high * base + low` and `base` about the
//! square root of the type's limit. Sums of either part have room for billions of terms. To join them again,
//! a core total adds three pieces that each fit, so it is the engine that reports an overflow. Floats are not
//! split.
//!
//! An int result becomes a decimal by such a total too, where a conversion would drop one that is too large.

use super::aggregate::fold_into;
use crate::draft::{Assembly, BEYOND_DECIMALS, Draft, apply, arithmetic, or, widen};
use crate::{AggregateKind, ArithOp, Builtin, Expr, PredicateId, Term, Type, Value, VariableId};

/// How many parts [`split`] gives.
pub fn width(ty: Type) -> usize {
    if ty == Type::Float { 1 } else { 2 }
}

/// `value` as a number of type `ty`.
pub fn number(value: i64, ty: Type) -> Option<Value> {
    ty.is_numeric().then(|| widen(Value::Int(value), Type::Int, ty).as_constant().cloned())?
}

/// The parts have the type `ty`, which is that of `value`, or decimal for an int.
pub fn split(draft: &mut Draft, value: Term, ty: Type) -> Vec<Term> {
    if width(ty) == 1 {
        return vec![value];
    }
    let own = draft.sort(&value).ty();
    let base = widen(base(ty), Type::Int, own);
    let low = draft.define(arithmetic(ArithOp::Remainder, own, value.clone(), base.clone()));
    let high = arithmetic(ArithOp::Divide, own, arithmetic(ArithOp::Subtract, own, value, low.clone()), base);
    [high, low.into()].map(|part| draft.define(widen(part, own, ty))).into()
}

/// Derives `function[keys] = sum`, where the body of `draft` gives the summed `parts` once for each key.
pub fn join(mut draft: Draft, function: PredicateId, keys: &[Term], parts: &[Term], assembly: &mut Assembly) {
    let [high, low] = parts else {
        draft.derive(function, [keys, parts].concat());
        return assembly.add(draft);
    };
    let ty = draft.sort(low).ty();
    let [carry, low] = <[Term; 2]>::try_from(split(&mut draft, low.clone(), ty)).expect("it has two parts");

    // Half as much again as any `high` that fits: what is cut down to this still overflows, but its halves do not.
    let limit = if ty == Type::Int { 3 << 30 } else { 1_500_000_000 };
    let halves = halves(&mut draft, arithmetic(ArithOp::Add, ty, high.clone(), carry), limit);
    let base = widen(base(ty), Type::Int, ty);
    let halves = halves.map(|half| draft.define(arithmetic(ArithOp::Multiply, ty, half, base.clone())));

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

/// A decimal that may not fit.
pub struct Mixed {
    /// An int.
    pub whole: Expr,
    /// A decimal between -1 and 1.
    pub fraction: Option<Expr>,
}

impl Mixed {
    pub fn int(whole: impl Into<Expr>) -> Self {
        Mixed { whole: whole.into(), fraction: None }
    }

    /// Makes `draft`, whose body has one binding for each key, derive `function[keys] = self`.
    pub fn derive(self, mut draft: Draft, function: PredicateId, keys: &[Term]) -> Draft {
        let halves =
            halves(&mut draft, self.whole, BEYOND_DECIMALS).map(|half| widen(half, Type::Int, Type::Decimal));
        let (number, piece) = (draft.fresh("number", Type::Int), draft.fresh("piece", Type::Decimal));
        let branch = |(value, at)| vec![draft.equation(number, Value::Int(at)), draft.equation(piece, value)];
        let pieces = or(halves.into_iter().chain(self.fraction).zip(0..).map(branch).collect());
        draft.body.push(pieces);
        fold_into(draft, function, keys, AggregateKind::Total, &[piece.into()])
    }

    /// Binds `result` to it in `reader`, through a hidden function. The body of `source` gives it once for each key.
    pub fn bind(
        self,
        result: VariableId,
        source: &Draft,
        keys: &[Term],
        reader: &mut Draft,
        assembly: &mut Assembly,
    ) {
        let owner = reader.heads[0].predicate;
        let function = assembly.hide_function(owner, "decimal", source, keys, &[result.into()]);
        assembly.add(self.derive(source.clone(), function, keys));
        reader.read(function, [keys, &[result.into()]].concat());
    }
}

/// Two numbers that add up to `value`, once that is cut down to `limit` either side of zero.
fn halves(draft: &mut Draft, value: Expr, limit: i64) -> [Expr; 2] {
    let ty = draft.ty(&value);
    let constant = |value| widen(Value::Int(value), Type::Int, ty);
    let capped = apply(Builtin::Least(ty), vec![value, constant(limit)]);
    let value = draft.define(apply(Builtin::Greatest(ty), vec![capped, constant(-limit)]));
    let half = draft.define(arithmetic(ArithOp::Divide, ty, value.clone(), constant(2)));
    [half.clone().into(), arithmetic(ArithOp::Subtract, ty, value, half)]
}

/// As an int.
fn base(ty: Type) -> Value {
    Value::Int(if ty == Type::Int { 1 << 32 } else { 1_000_000_000 })
}
