//! Brings the ways to write a recursive `min` or `max` down to one: plain rules with one head each.
//!
//! ```text
//! f[k] = m <- agg<<m = min(v)>> p(k, v).       =>   f[k] min= v <- p(k, v).
//! g[k] = m + 1 <- agg<<m = min(v)>> p(k, v).   =>   g$groups[k] min= v <- p(k, v).   g[k] = g$groups[k] + 1.
//! ```

use std::collections::BTreeSet;
use std::mem::take;

use itertools::Itertools;

use crate::draft::{Assembly, Draft, mentioned, rescope, split_ready, terms, widen};
use crate::lower::{Lowered, Output, Shape};
use crate::strata::Graph;
use crate::{AggregateKind, Atom, Best, Literal, Term, Type, VariableId};

/// What a rule with `min=` or `max=` keeps.
pub fn kept(rule: &Lowered) -> Option<Best> {
    match rule.shape {
        Shape::Accumulate(AggregateKind::Min) => Some(Best::Min),
        Shape::Accumulate(AggregateKind::Max) => Some(Best::Max),
        _ => None,
    }
}

/// Turns a recursive `min` or `max` into accumulations with one head each, and a plain rule for any other heads.
pub fn accumulations(mut rule: Lowered, graph: &Graph, assembly: &mut Assembly) -> Vec<Lowered> {
    let recurses = |head: &Atom| graph.read_in_cycle(head.predicate, &rule.draft.body).is_some();
    if !rule.shape.is_extreme() || !rule.draft.heads.iter().any(recurses) {
        return vec![rule];
    }
    let Shape::Aggregate(outputs) = rule.shape.clone() else {
        // The other heads create the entities among the keys.
        let heads = rule.draft.heads.split_off(1);
        let creation = reshaped(&rule, Shape::Plain, Draft { heads, ..rule.draft.clone() });
        return [rule, creation].into_iter().filter(|rule| !rule.draft.heads.is_empty()).collect();
    };
    let (early, late) = split_ready(&take(&mut rule.finish), &mentioned(&rule.draft.body));
    rule.draft.body.extend(early);
    let group = &(&rule.draft.head_variables() | &mentioned(&late)) & &mentioned(&rule.draft.body);
    let accumulation = |predicate, keys: &[Term], output: &Output| {
        let heads = vec![Atom { predicate, terms: [keys, std::slice::from_ref(&output.input)].concat() }];
        let kind = output.fold.kind().expect("it is a minimum or a maximum");
        reshaped(&rule, Shape::Accumulate(kind), Draft { heads, ..rule.draft.clone() })
    };

    let direct = rule.draft.heads.iter().map(|head| {
        let (keys, output) = as_direct(head, &group, &outputs, assembly).filter(|_| late.is_empty())?;
        Some(accumulation(head.predicate, keys, output))
    });
    if let Some(rules) = direct.collect() {
        return rules;
    }
    let mut reader = Draft { heads: rule.draft.heads.clone(), body: late, ..rule.draft.sibling() };
    let (mut rules, keys) = (Vec::new(), terms(&group));
    for output in &outputs {
        let value = [output.output.into()];
        let groups = assembly.hide_function(reader.heads[0].predicate, "groups", &reader, &keys, &value);
        rules.push(accumulation(groups, &keys, output));
        reader.read(groups, [&keys[..], &value].concat());
        if let Some(widened) = output.widened {
            reader.body.push(reader.equation(widened, widen(output.output, Type::Int, Type::Decimal)));
        }
    }
    rules.push(reshaped(&rule, Shape::Plain, reader));
    rules
}

fn reshaped(rule: &Lowered, shape: Shape, draft: Draft) -> Lowered {
    Lowered { draft, shape, finish: Vec::new(), reads: rule.reads.clone(), is_fact: false, is_data: false }
}

/// The keys and the value of a head that is a function from the whole `group` to one of the `outputs`.
fn as_direct<'a>(
    head: &'a Atom,
    group: &BTreeSet<VariableId>,
    outputs: &'a [Output],
    assembly: &Assembly,
) -> Option<(&'a [Term], &'a Output)> {
    let (value, keys) = head.terms.split_last()?;
    let value = value.as_variable()?;
    let output = outputs.iter().find(|each| each.output == value || each.widened == Some(value))?;
    let is_function = assembly.program[head.predicate].keys == Some(keys.len());
    let has_group = *group == keys.iter().filter_map(Term::as_variable).collect();
    (is_function && has_group).then_some((keys, output))
}

/// Whether `head` contributes an int to a function of decimals.
pub fn widens(draft: &Draft, head: &Atom, assembly: &Assembly) -> bool {
    let types =
        (head.terms.last().map(|term| draft.sort(term).ty()), assembly.sorts[head.predicate.0].last());
    matches!(types, (Some(Type::Int), Some(column)) if column.ty() == Type::Decimal)
}

/// The plain rules that derive `head` from the body of `draft`.
pub fn plain(draft: &Draft, mut head: Atom, graph: &Graph, assembly: &Assembly) -> Vec<Draft> {
    let mut draft = draft.clone();
    if widens(&draft, &head, assembly) {
        let int = head.terms.pop().expect("it has a value");
        head.terms.push(draft.define(widen(int, Type::Int, Type::Decimal)));
    }
    draft.heads = vec![head];
    let (mut waiting, mut rules) = (vec![draft], Vec::new());
    // A lone recursive disjunction gives a rule for each branch, so that its bindings need not be stored.
    while let Some(mut rule) = waiting.pop() {
        let recursive = rule.body.chunks(1).positions(|literal| {
            matches!(literal, [Literal::Or(_)])
                && graph.read_in_cycle(rule.heads[0].predicate, literal).is_some()
        });
        if let Ok(at) = recursive.exactly_one() {
            for branch in rule.body[at].conjunctions().iter().rev() {
                let body = [&rule.body[..at], branch, &rule.body[at + 1..]].concat();
                waiting.push(Draft { heads: rule.heads.clone(), body, ..rule.sibling() });
            }
        } else {
            let outer = rule.head_variables();
            rescope(&mut rule.body, &outer);
            rules.push(rule);
        }
    }
    rules
}
