//! Reads a parse tree as a formula.

use itertools::Itertools;

use super::ast::{Atom, Expr, Formula};
use super::builtin;
use super::expr::expr;
use super::tree::{Node, Reference, Rule};
use crate::CompareOp;
use crate::diagnostics::{Fault, Feature, Mistake};

/// The side of the arrow that a formula is on.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Head,
    Body,
}

/// The members of the conjunction at `node`. Brackets that only group a conjunction are dropped.
pub fn conjunction(node: Node, side: Side) -> Result<Vec<Formula>, Fault> {
    members(node, side, 0)
}

fn members(node: Node, side: Side, depth: usize) -> Result<Vec<Formula>, Fault> {
    let node = node.essence();
    match node.rule() {
        Rule::formula => {
            let depth = node.deepen(depth, 1)?;
            let branches = node.children().map(|branch| members(branch, side, depth)).try_collect()?;
            Ok(vec![Formula::Or(branches)])
        }
        Rule::conjunction => node.children().map(|unit| members(unit, side, depth)).flatten_ok().collect(),
        Rule::unit => {
            let (prefixes, operand) = node.prefixes_and_operand();
            let (negations, insert): (Vec<_>, Vec<_>) =
                prefixes.iter().partition(|op| op.rule() == Rule::not);
            if let (Some(insert), Side::Body) = (insert.first(), side) {
                return Err(Mistake::Unsupported(Feature::DeltasInBodies).at(insert.span()));
            }
            let inner = members(operand, side, node.deepen(depth, negations.len())?)?;
            Ok(negations.iter().fold(inner, |inner, _| vec![Formula::Not(inner)]))
        }
        Rule::chain => chain(&node),
        Rule::reference => Ok(vec![atom(node.reference()?)?]),
        Rule::factor if is_atom(&node.prefixes_and_operand().1) => {
            Err(Mistake::Unsupported(Feature::Updates).at(node.span()))
        }
        _ => Err(Mistake::ValueAsFormula.at(node.span())),
    }
}

fn is_atom(node: &Node) -> bool {
    node.children().any(|part| part.rule() == Rule::arguments)
}

/// `a < b <= c` is `a < b, b <= c`.
fn chain<'a>(node: &Node<'a>) -> Result<Vec<Formula<'a>>, Fault> {
    let mut parts = node.children();
    let mut left = expr(parts.next().expect("a chain starts with a value"))?;
    let mut links = Vec::new();
    for (comparator, right) in parts.tuples() {
        let op = match comparator.text() {
            "=" | "!=" if !links.is_empty() => return Err(Mistake::LateEquality.at(comparator.span())),
            "=" => CompareOp::Equal,
            "!=" => CompareOp::NotEqual,
            "<" => CompareOp::Less,
            "<=" => CompareOp::LessOrEqual,
            ">" => CompareOp::Greater,
            ">=" => CompareOp::GreaterOrEqual,
            other => unreachable!("`{other}` is not a comparator"),
        };
        let right = expr(right)?;
        links.push(Formula::Compare(op, left, right.clone()));
        left = right;
    }
    Ok(links)
}

fn atom(reference: Reference) -> Result<Formula, Fault> {
    let Reference { name, keys, arguments, span } = reference;
    let Some(arguments) = arguments else {
        builtin::refuse_boolean(name)?;
        return Err(Mistake::ValueAsFormula.at(span));
    };
    let primitive = builtin::primitive(name, keys.as_deref())?;
    if primitive.is_none() && keys.is_some() {
        return Err(Mistake::Unsupported(Feature::Functions).at(span));
    }
    let function = builtin::function(name)?;
    let arguments: Vec<_> = arguments.into_iter().map(expr).try_collect()?;
    let wrong_arity =
        |expected, usage| Mistake::BuiltInArity { name: name.text.into(), expected, usage }.at(span);

    if let Some(primitive) = primitive {
        let [value] = arguments.try_into().map_err(|_| wrong_arity(1, "int(x)"))?;
        Ok(Formula::Typed(primitive, value))
    } else if let Some(op) = function {
        // A function can be written as an atom, with its result last.
        let [left, right, result] =
            arguments.try_into().map_err(|_| wrong_arity(3, "int:mod(a, b, result)"))?;
        Ok(Formula::Compare(CompareOp::Equal, result, Expr::binary(op, left, right, span)))
    } else {
        Ok(Formula::Atom(Atom { predicate: name, arguments, span }))
    }
}
