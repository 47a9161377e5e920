//! `agg<<>>`. A rule whose heads take the outputs as they are stays one rule. Any other fills a hidden function,
//! which a second rule reads.
//!
//! ```text
//! mean[k] = m <- agg<<m = average(v)>> p(k, v).
//! =>  mean$groups(k; s, n) <- agg<<s = total(v), n = count()>> p(k, v).
//!     mean[k] = m <- mean$groups(k; s, n), m = s / int:float:convert[n].
//! ```

use std::mem::take;

use super::exact::Mixed;
use crate::draft::{Assembly, Draft, arithmetic, mentioned, split_ready, terms, widen};
use crate::lower::Output;
use crate::syntax::ast::Fold;
use crate::{
    Aggregate, AggregateKind, ArithOp, Atom, Expr, Grouping, Literal, PredicateId, Term, Type, Value,
    VariableId,
};

pub fn add(mut draft: Draft, finish: &[Literal], outputs: &[Output], assembly: &mut Assembly) {
    // A head's expression that needs no output is part of the group.
    let (early, mut late) = split_ready(finish, &mentioned(&draft.body));
    draft.body.extend(early);
    let keys = &(&draft.head_variables() | &mentioned(&late)) & &mentioned(&draft.body);

    let direct = |each: &Output| {
        Some(Aggregate { kind: each.fold.kind()?, input: each.input.clone(), output: each.output })
    };
    let mut aggregates: Vec<_> = outputs.iter().filter_map(direct).collect();
    // The outputs that are computed from the core aggregates: by an equation, or as decimals that may not fit.
    let mut equations = Vec::new();
    let mut decimals =
        Vec::from_iter(outputs.iter().filter_map(|each| Some((each.widened?, Mixed::int(each.output)))));
    for Output { fold, input, output, .. } in outputs.iter().filter(|each| each.fold.kind().is_none()) {
        let mut result = |kind, input: &Term| find_or_add(&mut draft, &mut aggregates, kind, input);
        if *fold == Fold::Average {
            let (sum, count) =
                (result(AggregateKind::Total, input), result(AggregateKind::Total, &Value::Int(1).into()));
            match draft.sort(input).ty() {
                Type::Int => decimals.push((*output, quotient(sum, count))),
                ty => equations.push(
                    draft
                        .equation(*output, arithmetic(ArithOp::Divide, ty, sum, widen(count, Type::Int, ty))),
                ),
            }
        } else {
            let extremes = [result(AggregateKind::Min, input), result(AggregateKind::Max, input)];
            equations.extend(extremes.map(|extreme| draft.equation(*output, extreme)));
        }
    }
    late.extend(equations.iter().cloned());

    let results: Vec<_> = aggregates.iter().map(|each| each.output).collect();
    let uses =
        |id: &VariableId| draft.heads.iter().flat_map(Atom::variables).filter(|each| each == id).count();
    if !late.is_empty() || !decimals.is_empty() || results.iter().any(|id| uses(id) != 1) {
        let (keys, results) = (terms(&keys), terms(&results));
        let groups = assembly.hide_function(draft.heads[0].predicate, "groups", &draft, &keys, &results);
        let mut reader = Draft { heads: take(&mut draft.heads), ..draft.sibling() };
        let row = [&keys[..], &results].concat();
        reader.read(groups, row.clone());
        let source = Draft { body: [reader.body.clone(), equations].concat(), ..draft.sibling() };
        for (result, value) in decimals {
            value.bind(result, &source, &keys, &mut reader, assembly);
        }
        reader.body.extend(late);
        assembly.add(reader);
        draft.derive(groups, row);
    }
    assembly.add(Draft {
        grouping: Some(Grouping::Aggregate { keys: keys.into_iter().collect(), aggregates }),
        ..draft
    });
}

/// Makes `draft` derive `function[keys] = ...`, with one value for each input. It keeps any heads that it has.
pub fn fold_into(
    mut draft: Draft,
    function: PredicateId,
    keys: &[Term],
    kind: AggregateKind,
    inputs: &[Term],
) -> Draft {
    let aggregate = |input: &Term| Aggregate {
        kind,
        input: input.clone(),
        output: draft.fresh(name(kind), draft.sort(input)),
    };
    let aggregates: Vec<_> = inputs.iter().map(aggregate).collect();
    let mut group = draft.head_variables();
    group.extend(keys.iter().filter_map(Term::as_variable));
    let terms = keys.iter().cloned().chain(aggregates.iter().map(|each| each.output.into())).collect();
    draft.heads.insert(0, Atom { predicate: function, terms });
    Draft { grouping: Some(Grouping::Aggregate { keys: group.into_iter().collect(), aggregates }), ..draft }
}

fn find_or_add(
    draft: &mut Draft,
    aggregates: &mut Vec<Aggregate>,
    kind: AggregateKind,
    input: &Term,
) -> VariableId {
    if let Some(same) = aggregates.iter().find(|each| each.kind == kind && each.input == *input) {
        return same.output;
    }
    let output = draft.fresh(name(kind), draft.sort(input));
    aggregates.push(Aggregate { kind, input: input.clone(), output });
    output
}

fn name(kind: AggregateKind) -> &'static str {
    match kind {
        AggregateKind::Total => "sum",
        AggregateKind::Min => "least",
        AggregateKind::Max => "greatest",
    }
}

/// A sum of ints may be too large for a decimal when their mean is not, so its whole part is divided first.
fn quotient(sum: VariableId, count: VariableId) -> Mixed {
    let decimal = |int: Expr| widen(int, Type::Int, Type::Decimal);
    let [whole, rest] = [ArithOp::Divide, ArithOp::Remainder].map(|op| arithmetic(op, Type::Int, sum, count));
    let fraction = arithmetic(ArithOp::Divide, Type::Decimal, decimal(rest), decimal(count.into()));
    Mixed { whole, fraction: Some(fraction) }
}
