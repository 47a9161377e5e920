//! Aggregates, sequences, series and lists.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use num_bigint::BigInt;

use super::numbers::{arithmetic, decimal, nearest};
use super::solve::{Binding, values};
use super::{Fault, Fuel, Model, Stop};
use crate::builtin::Operator;
use crate::syntax::{Atom, Fold, Grouping, Literal, Rule, Term, Variable};
use crate::value::{ONE, Row, Type, Value};

impl Model {
    /// What the rules with a grouping derive, with the predicate of each row.
    pub fn group<'r>(&self, rules: &'r [Rule], fuel: &mut Fuel) -> Result<Vec<(&'r str, Row)>, Stop> {
        let mut derived = Vec::new();
        let mut accumulated = BTreeMap::<&str, (Fold, Vec<Row>)>::new();
        for rule in rules {
            let Some(grouping) = &rule.grouping else { continue };
            let (bindings, head) = (self.distinct_bindings(&rule.body, fuel)?, &rule.heads[0]);
            let mut derive = |head: &'r Atom, rows: Vec<Row>| {
                derived.extend(rows.into_iter().map(|row| (head.predicate.as_str(), row)));
            };
            match grouping {
                Grouping::Aggregate(aggregates) => {
                    let mut results = Vec::new();
                    for (head, aggregate) in rule.heads.iter().zip(aggregates) {
                        let input = aggregate.input.map_or(Term::int(1), Term::Variable);
                        let terms = [&head.terms[..head.terms.len() - 1], &[input]].concat();
                        results.push(fold_by_key(aggregate.fold, rows(&terms, &bindings), &head.predicate)?);
                    }
                    // An average without a value drops its group for all the heads.
                    for (head, own) in rule.heads.iter().zip(&results) {
                        let kept =
                            own.iter().filter(|(key, _)| results.iter().all(|it| it.contains_key(*key)));
                        derive(head, kept.map(with_value).collect());
                    }
                }
                Grouping::Accumulate(fold) => {
                    let (_, contributions) =
                        accumulated.entry(&head.predicate).or_insert((*fold, Vec::new()));
                    contributions.extend(rows(&head.terms, &bindings));
                }
                Grouping::Sequence(position) => derive(head, sequence(head, *position, &bindings)),
                Grouping::RunningTotal { index, input, .. } => {
                    derive(head, running_total(head, *index, *input, &bindings)?);
                }
                Grouping::List { group } => {
                    let (keys, order) = head.terms.split_at(group.len());
                    for members in sorted_groups(keys, order, &bindings) {
                        let members = rows(&head.terms, members);
                        let links = members.iter().tuple_windows();
                        derive(&rule.heads[1], links.map(|(a, b)| [a, &b[keys.len()..]].concat()).collect());
                        derive(head, members[..1].to_vec());
                    }
                }
            }
        }
        for (function, (fold, contributions)) in accumulated {
            let folded = fold_by_key(fold, contributions, function)?;
            derived.extend(folded.iter().map(|it| (function, with_value(it))));
        }
        Ok(derived)
    }

    /// One binding for each contribution: a `_` is a variable, but what only some branch binds is left out.
    pub fn distinct_bindings(&self, body: &[Literal], fuel: &mut Fuel) -> Result<BTreeSet<Binding>, Stop> {
        let (mut body, mut numbers) = (body.to_vec(), (0..usize::MAX).rev());
        for literal in &mut body {
            if let Literal::Atom(Atom { terms, .. }) | Literal::Builtin(_, terms) = literal {
                for (term, number) in
                    terms.iter_mut().filter(|term| **term == Term::Wildcard).zip(&mut numbers)
                {
                    *term = Term::Variable(Variable { number, ty: Type::Int });
                }
            }
        }
        let own = own_variables(&body);
        let mut bindings = self.solve(&body, vec![Binding::new()], fuel)?;
        bindings.iter_mut().for_each(|binding| binding.retain(|variable, _| own.contains(variable)));
        Ok(bindings.into_iter().collect())
    }
}

fn own_variables(conjunction: &[Literal]) -> BTreeSet<Variable> {
    let of_literal = |literal: &Literal| match literal {
        Literal::Or(branches) => {
            branches.iter().map(|it| own_variables(it)).reduce(|one, other| &one & &other).unwrap_or_default()
        }
        _ => literal.terms().into_iter().flat_map(Term::variables).collect(),
    };
    conjunction.iter().flat_map(of_literal).collect()
}

fn rows<'b>(terms: &[Term], bindings: impl IntoIterator<Item = &'b Binding>) -> Vec<Row> {
    bindings.into_iter().filter_map(|binding| values(terms, binding)).collect()
}

fn sorted_groups<'b>(
    keys: &[Term],
    order: &[Term],
    bindings: &'b BTreeSet<Binding>,
) -> Vec<Vec<&'b Binding>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for binding in bindings.iter().sorted_by_cached_key(|binding| values(order, binding)) {
        groups.entry(values(keys, binding)).or_default().push(binding);
    }
    groups.into_values().collect()
}

fn sequence(head: &Atom, position: Variable, bindings: &BTreeSet<Binding>) -> Vec<Row> {
    let (keys, order) = head.terms.split_at(head.keys.expect("a sequence is a function"));
    let keys = keys.iter().filter(|key| key.as_variable() != Some(position)).cloned().collect_vec();
    let numbered = sorted_groups(&keys, order, bindings).into_iter().flat_map(|members| (0..).zip(members));
    let extended =
        numbered.map(|(at, it)| it.clone().into_iter().chain([(position, Value::Int(at))]).collect());
    rows(&head.terms, &extended.collect::<Vec<Binding>>())
}

fn running_total(
    head: &Atom,
    index: Variable,
    input: Variable,
    bindings: &BTreeSet<Binding>,
) -> Result<Vec<Row>, Stop> {
    let keys = &head.terms[..head.terms.len() - 1];
    let group = keys.iter().filter(|key| key.as_variable() != Some(index)).cloned().collect_vec();
    let mut derived = Vec::new();
    for members in sorted_groups(&group, &[index.into()], bindings) {
        let mut so_far = Vec::new();
        for (key, member) in rows(keys, members.clone()).into_iter().zip(members) {
            so_far.push(member[&input].clone());
            derived.push([key, vec![total(&so_far, &head.predicate)?]].concat());
        }
    }
    Ok(derived)
}

fn with_value((key, value): (&Row, &Value)) -> Row {
    key.iter().chain([value]).cloned().collect()
}

/// Folds the last column, for each value of the others.
fn fold_by_key(fold: Fold, rows: Vec<Row>, function: &str) -> Result<BTreeMap<Row, Value>, Stop> {
    let mut groups = BTreeMap::<Row, Vec<Value>>::new();
    for mut row in rows {
        let contribution = row.pop();
        groups.entry(row).or_default().extend(contribution);
    }
    let mut folded = BTreeMap::new();
    for (key, bag) in groups {
        let count = Value::Int(bag.len() as i64);
        let result = match fold {
            Fold::Count => Some(count),
            Fold::Total => Some(total(&bag, function)?),
            Fold::Min => bag.into_iter().min(),
            Fold::Max => bag.into_iter().max(),
            Fold::Average => match total(&bag, function)? {
                Value::Int(int) => {
                    let mean = nearest(BigInt::from(int) * ONE, bag.len() as i128).and_then(decimal);
                    Some(mean.ok_or_else(|| Stop::Fault(Fault::Overflow(function.to_owned())))?)
                }
                total => arithmetic(total, Operator::Divide, count),
            },
        };
        folded.extend(result.map(|result| (key, result)));
    }
    Ok(folded)
}

fn total(bag: &[Value], function: &str) -> Result<Value, Stop> {
    let (mut exact, mut floats) = (BigInt::ZERO, Vec::new());
    for value in bag {
        match value {
            Value::Int(int) => exact += *int,
            Value::Decimal(units) => exact += *units,
            Value::Float(float) => floats.push(float.get()),
            _ => panic!("a total of {value:?}"),
        }
    }
    // With 20 bits after the point and 32 before it, no sum of any of the terms is rounded.
    let coarse = floats.iter().all(|float| (float * 2_f64.powi(20)).fract() == 0.0);
    if !coarse || floats.iter().map(|float| float.abs()).sum::<f64>() >= 2_f64.powi(32) {
        return Err(Stop::Inexact);
    }
    let total = match bag[0].ty() {
        Type::Int => i64::try_from(exact).ok().map(Value::Int),
        Type::Decimal => decimal(exact),
        _ => Some(Value::float(floats.iter().sum())),
    };
    total.ok_or_else(|| Stop::Fault(Fault::Overflow(function.to_owned())))
}
