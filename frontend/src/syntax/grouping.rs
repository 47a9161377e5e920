//! Reads what stands between `<<` and `>>`, and checks that the rule has the shape for it.

use std::collections::HashSet;

use itertools::Itertools;

use super::ast::{Aggregate, Atom, Expr, Fold, Formula, Mode, Name, WILDCARD};
use super::formula::Reader;
use super::tree::{Node, Reference, Rule};
use crate::Value;
use crate::diagnostics::{Fault, Feature, Mistake};

impl<'a> Reader<'a> {
    /// Adds to `body` what the mode needs there.
    pub fn mode(
        &mut self,
        node: &Node<'a>,
        heads: &[Atom<'a>],
        body: &mut Vec<Formula<'a>>,
    ) -> Result<Mode<'a>, Fault> {
        if body.is_empty() {
            return Err(Mistake::NothingToGroup.at(node.span()));
        }
        let mut assignments = node.children().filter(|child| child.rule() == Rule::assignment);
        let mode = match node.rule() {
            Rule::aggregation => {
                Mode::Aggregate(assignments.map(|each| self.aggregate(&each)).try_collect()?)
            }
            Rule::series => {
                let (total, index) = self.running_total(&assignments.next().expect("a series has one"))?;
                let reset = node.children().find(|child| child.rule() == Rule::unit);
                if let Some(reset) = &reset {
                    body.insert(0, Formula::Not(self.conjunction(reset.clone(), 1)?));
                }
                Mode::RunningTotal { total, index, resets: reset.is_some() }
            }
            Rule::sequence => sequence(heads, body).ok_or_else(|| Mistake::BadSequence.at(node.span()))?,
            _ => {
                let groups = node.children().filter(|child| child.rule() == Rule::arguments);
                let groups = groups.flat_map(|list| list.children()).filter(|item| item.rule() == Rule::sum);
                let groups = self.values(groups.collect(), 0)?;
                list(heads, &groups, body).ok_or_else(|| Mistake::BadList.at(node.span()))?
            }
        };
        body.append(&mut self.nested);
        body.append(&mut self.hoisted);
        match &mode {
            Mode::Aggregate(aggregates) => check_outputs(aggregates, &[], body)?,
            Mode::RunningTotal { total, index, .. } => {
                check_outputs(std::slice::from_ref(total), index, body)?
            }
            _ => {}
        }
        Ok(mode)
    }

    fn aggregate(&mut self, node: &Node<'a>) -> Result<Aggregate<'a>, Fault> {
        let (output, Reference { name, keys, arguments, span, .. }) = assignment(node)?;
        let fold = match name.text {
            "count" | "total" => Fold::Total,
            "min" => Fold::Min,
            "max" => Fold::Max,
            "average" => Fold::Average,
            "and" => Fold::And,
            "or" => Fold::Or,
            "ambig" => Fold::Ambig,
            "concat" | "top" | "bottom" => {
                return Err(Mistake::Unsupported(Feature::Aggregate(name.text.into())).at(name.span));
            }
            _ => return Err(Mistake::UnknownAggregate(name.text.into()).at(name.span)),
        };
        let input = match (name.text, keys, arguments.as_deref()) {
            ("count", None, Some([])) => Expr::constant(Value::Int(1), span),
            (text, None, Some([input])) if text != "count" => self.value(input.clone(), 0)?,
            (text, ..) => {
                let expected = usize::from(text != "count");
                return Err(Mistake::BuiltInArity {
                    name: text.into(),
                    expected,
                    square: false,
                    result: false,
                }
                .at(span));
            }
        };
        Ok(Aggregate { fold, input, output })
    }

    fn running_total(&mut self, node: &Node<'a>) -> Result<(Aggregate<'a>, Vec<Name<'a>>), Fault> {
        let (output, Reference { name, keys, arguments, span, .. }) = assignment(node)?;
        match (name.text, keys, arguments.as_deref()) {
            ("runtotal", Some(index), Some([input])) if !index.is_empty() => {
                let input = self.value(input.clone(), 0)?;
                let variable = |(node, expr): (&Node, Expr<'a>)| {
                    let name = expr.as_variable().filter(|name| name.text != WILDCARD);
                    name.ok_or_else(|| Mistake::BadSeries.at(node.span()))
                };
                let index = index.iter().zip(self.values(index.clone(), 0)?).map(variable).try_collect()?;
                Ok((Aggregate { fold: Fold::Total, input, output }, index))
            }
            _ => Err(Mistake::BadSeries.at(span)),
        }
    }
}

fn assignment<'a>(node: &Node<'a>) -> Result<(Name<'a>, Reference<'a>), Fault> {
    let (output, _, value) = node.children().collect_tuple().expect("an assignment has three parts");
    Ok((output.name()?, value.reference()?))
}

/// An output has its value only once the body is done with.
fn check_outputs(aggregates: &[Aggregate], index: &[Name], body: &[Formula]) -> Result<(), Fault> {
    let mut outputs = HashSet::new();
    let mut misuse = None;
    for Aggregate { output, .. } in aggregates {
        if output.text != WILDCARD && !outputs.insert(output.text) {
            misuse = Some((output.text.to_owned(), output.span));
        }
    }
    let visit = &mut |name: Name| {
        if outputs.contains(name.text) {
            misuse.get_or_insert_with(|| (name.text.to_owned(), name.span));
        }
    };
    aggregates.iter().for_each(|each| each.input.for_each_variable(visit));
    index.iter().for_each(|&name| visit(name));
    body.iter().for_each(|member| member.for_each_variable(visit));
    misuse.map_or(Ok(()), |(name, span)| Err(Mistake::OutputReused(name).at(span)))
}

/// The arguments of `head` that are variables: first those that `body` mentions, and then the others.
fn split_variables<'a>(head: &Atom<'a>, body: &[Formula<'a>]) -> (Vec<Name<'a>>, Vec<Name<'a>>) {
    let mut mentioned = HashSet::new();
    for member in body {
        member.for_each_variable(&mut |name| {
            mentioned.insert(name.text);
        });
    }
    head.arguments.iter().filter_map(Expr::as_variable).partition(|name| mentioned.contains(name.text))
}

fn sequence<'a>(heads: &[Atom<'a>], body: &[Formula<'a>]) -> Option<Mode<'a>> {
    let [head] = heads else { return None };
    let [position] = split_variables(head, body).1[..] else { return None };
    let mut uses = 0;
    head.for_each_variable(&mut |name| uses += usize::from(name.text == position.text));
    (uses == 1).then_some(Mode::Sequence { position })
}

/// Without `group-by`, the leading variables that have no successor are the groups.
fn list<'a>(heads: &[Atom<'a>], groups: &[Expr<'a>], body: &[Formula<'a>]) -> Option<Mode<'a>> {
    let plain = heads.iter().all(|head| head.distinct_variables().is_some());
    let (one, other) =
        heads.iter().map(|head| split_variables(head, body)).collect_tuple().filter(|_| plain)?;
    let ((first, stray), (mut values, successors)) =
        if one.1.is_empty() { (one, other) } else { (other, one) };
    let texts = |names: &[Name<'a>]| names.iter().map(|name| name.text).collect::<HashSet<_>>();
    if !stray.is_empty() || successors.is_empty() || texts(&first) != texts(&values) {
        return None;
    }
    if groups.is_empty() {
        values.drain(..values.len().checked_sub(successors.len())?);
    } else {
        let groups = texts(&groups.iter().map(Expr::as_variable).collect::<Option<Vec<_>>>()?);
        values.retain(|value| !groups.contains(value.text));
        if values.len() != successors.len() || groups.len() + values.len() != first.len() {
            return None;
        }
    }
    Some(Mode::List { links: values.into_iter().zip(successors).collect() })
}
