//! An improving value that overflows is an error, whatever the order in which the loop finds its values.
//!
//! ```text
//! far[y] = d <- far[x] = e, edge(x, y), d = e + 1.
//! =>  far[y] = d <- far[x] = e, edge(x, y), d = e + 1, d >= e.
//!     $violations(x, e, y) <- far[x] = e, edge(x, y), !(e + 1 >= e).
//! ```
//!
//! The loop drops a binding that overflows, and a constraint looks for one among the final values. A value that
//! overflows for being bad is either replaced or found there. One that overflows for being good is found there
//! too, since the final value is at least as good.

use std::collections::BTreeSet;
use std::mem::take;

use itertools::Itertools;

use super::Clause;
use super::helpers::Copies;
use crate::desugar::constraint;
use crate::desugar::exact::number;
use crate::draft::{
    Assembly, BEYOND_DECIMALS, Draft, apply, conjunctions_mut, mentioned, not, or, rescope, split_ready,
};
use crate::lower::Check;
use crate::{ArithOp, Builtin, CompareOp, Comparison, Expr, Literal, Type, Value};

/// Whether an operation that is allowed on an improving value can wrap, or have no value.
pub fn is_possible(builtin: Builtin) -> bool {
    match builtin {
        Builtin::Arithmetic(op, ty) => (op, ty) != (ArithOp::Multiply, Type::Float),
        _ => !builtin.is_total(),
    }
}

/// The rule, less the bindings in which an int wraps. Other types drop theirs by themselves.
pub fn guarded(Clause { mut draft, steps }: Clause) -> Draft {
    fn guard(conjunction: &mut Vec<Literal>, steps: &[&Literal], draft: &Draft) {
        for mut literal in take(conjunction) {
            conjunctions_mut(&mut literal).iter_mut().for_each(|inner| guard(inner, steps, draft));
            let tests = match &literal {
                Literal::Compare(step) if steps.contains(&&literal) => fits(&step.right, &step.left, draft),
                _ => None,
            };
            conjunction.push(literal);
            conjunction.extend(tests.into_iter().flatten());
        }
    }
    let mut body = take(&mut draft.body);
    guard(&mut body, &steps.iter().map(|(step, _)| step).collect_vec(), &draft);
    Draft { body, ..draft }
}

/// For an `operation` on ints, the tests that `result` did not wrap.
fn fits(operation: &Expr, result: &Expr, draft: &Draft) -> Option<Vec<Literal>> {
    let Expr::Apply(Builtin::Arithmetic(op, Type::Int), operands) = operation else { return None };
    let [mut value, mut other] = [operands[0].clone(), operands[1].clone()];
    if *op != ArithOp::Subtract && value.as_constant().is_some() {
        (value, other) = (other, value);
    }
    // A sum is below its first operand just if the second is negative, and a difference is above.
    let (negative, otherwise) = match op {
        ArithOp::Add => (CompareOp::Less, CompareOp::GreaterOrEqual),
        _ => (CompareOp::Greater, CompareOp::LessOrEqual),
    };
    Some(match (op, other.as_constant()) {
        (ArithOp::Multiply, Some(&Value::Int(factor))) => {
            let limits = [(CompareOp::GreaterOrEqual, i64::MIN), (CompareOp::LessOrEqual, i64::MAX)];
            limits.map(|(op, limit)| draft.comparison(op, value.clone(), Value::Int(limit / factor))).into()
        }
        (_, Some(&Value::Int(other))) => {
            vec![draft.comparison(if other < 0 { negative } else { otherwise }, result.clone(), value)]
        }
        _ => {
            let moved = apply(Builtin::Compare(negative, Type::Int), vec![result.clone(), value]);
            let sign = apply(Builtin::Compare(CompareOp::Less, Type::Int), vec![other, Value::Int(0).into()]);
            vec![draft.equation(moved, sign)]
        }
    })
}

/// Adds a constraint for each step. It takes the bindings of all that needs neither that step nor a later one.
pub fn add_checks(Clause { draft, steps }: &Clause, copies: &Copies, assembly: &mut Assembly) {
    for (at, (step, span)) in steps.iter().enumerate() {
        let Literal::Compare(Comparison { right: operation, .. }) = step else { continue };
        let is_later = |literal: &Literal| steps.iter().position(|(step, _)| step == literal) > Some(at);
        let exists = || vec![draft.equation(operation.clone(), operation.clone())];
        let mut fails = [not(fits(operation, operation, draft).unwrap_or_else(exists))];
        rescope(&mut fails, &operation.variables().into_iter().collect());

        for mut body in surroundings(&draft.body, step) {
            body.retain(|literal| !contains(literal, &is_later));
            body.extend(fails.clone());
            let (mut body, waiting) = split_ready(&body, &BTreeSet::new());
            if waiting.contains(&fails[0]) {
                continue;
            }
            copies.after_loop(&mut body);
            let rule = Draft { body, span: *span, ..draft.sibling() };
            let shown = &mentioned(&fails) | &constraint::as_written(&rule).shown.into_iter().collect();
            let text = assembly.text(*span).lines().join("\n  ");
            let message =
                format!("overflow: a total, product or conversion in this recursion does not fit\n  {text}");
            for suspicion in suspicions(operation, draft) {
                let mut rule = rule.clone();
                rule.body.extend(suspicion);
                let check = Check { message: Some(message.clone()), shown: shown.iter().copied().collect() };
                constraint::add(rule, check, assembly);
            }
        }
    }
}

/// For each place where `step` occurs, the other literals of its conjunction and of those around that.
fn surroundings(conjunction: &[Literal], step: &Literal) -> Vec<Vec<Literal>> {
    let mut found = Vec::new();
    for (at, literal) in conjunction.iter().enumerate() {
        let inside = literal.conjunctions().iter().flat_map(|inner| surroundings(inner, step));
        for inner in inside.chain((literal == step).then(Vec::new)) {
            found.push([&conjunction[..at], &inner, &conjunction[at + 1..]].concat());
        }
    }
    found
}

fn contains(literal: &Literal, test: &impl Fn(&Literal) -> bool) -> bool {
    test(literal) || literal.conjunctions().iter().flatten().any(|inner| contains(inner, test))
}

/// Cases, one of which holds if `operation` overflows. A sum of two variables does only if one is huge. That is a
/// test of a single atom which next to no row passes, so the check costs a scan and not the rule's whole join.
fn suspicions(operation: &Expr, draft: &Draft) -> Vec<Option<Literal>> {
    match operation {
        Expr::Apply(Builtin::Arithmetic(_, ty), operands) if operation.variables().len() == 2 => {
            let half = if *ty == Type::Decimal { BEYOND_DECIMALS / 2 } else { 1 << 62 };
            let huge = |operand: &Expr| {
                let sides = [(CompareOp::GreaterOrEqual, half), (CompareOp::LessOrEqual, -half)];
                let test =
                    |(op, limit)| Some(vec![draft.comparison(op, operand.clone(), number(limit, *ty)?)]);
                sides.into_iter().map(test).collect::<Option<_>>().map(or)
            };
            operands.iter().map(huge).collect()
        }
        _ => vec![None],
    }
}
