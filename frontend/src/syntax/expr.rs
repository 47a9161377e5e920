//! Reads a parse tree as an expression.

use itertools::Itertools;

use super::ast::{Expr, ExprKind};
use super::tree::{Node, Reference, Rule};
use super::{builtin, literal};
use crate::ArithOp;
use crate::diagnostics::{Fault, Feature, Mistake};

pub fn expr(node: Node) -> Result<Expr, Fault> {
    value(node, 0)
}

/// `depth` bounds the operators above `node`. It is checked on the way down, so a tree too deep to walk or to
/// drop is never built.
fn value(node: Node, depth: usize) -> Result<Expr, Fault> {
    let span = node.span();
    let node = node.essence();
    let kind = match node.rule() {
        Rule::sum | Rule::product => operators(&node, depth)?.kind,
        Rule::factor => negated(&node, depth)?.kind,
        Rule::reference => reference(&node, depth)?.kind,
        Rule::integer => ExprKind::Int(literal::integer(&node, false)?),
        Rule::strings => ExprKind::String(literal::string(&node)?),
        Rule::other_number => return Err(literal::refuse_number(&node)),
        _ => return Err(Mistake::FormulaAsValue.at(node.span())),
    };
    Ok(Expr { kind, span })
}

/// A run of operators of one precedence, which associate to the left.
fn operators<'a>(node: &Node<'a>, depth: usize) -> Result<Expr<'a>, Fault> {
    let mut parts = node.children();
    let depth = node.deepen(depth, parts.len() / 2)?;
    let first = value(parts.next().expect("operators have operands"), depth)?;
    parts.tuples().try_fold(first, |left, (operator, right)| {
        let op = match operator.rule() {
            Rule::plus => ArithOp::Add,
            Rule::minus => ArithOp::Subtract,
            Rule::times => ArithOp::Multiply,
            Rule::divide => ArithOp::Divide,
            Rule::remainder => ArithOp::Remainder,
            other => unreachable!("{other:?} is not an operator"),
        };
        let right = value(right, depth)?;
        let span = left.span.to(right.span);
        Ok(Expr::binary(op, left, right, span))
    })
}

/// `-x` is `0 - x`. A sign next to a literal is part of it, since the least int has no positive twin.
fn negated<'a>(node: &Node<'a>, depth: usize) -> Result<Expr<'a>, Fault> {
    let span = node.span();
    let (mut signs, operand) = node.prefixes_and_operand();
    let depth = node.deepen(depth, signs.len())?;
    let operand = if operand.rule() == Rule::integer {
        signs.pop();
        Expr { kind: ExprKind::Int(literal::integer(&operand, true)?), span }
    } else {
        value(operand, depth)?
    };
    let zero = Expr { kind: ExprKind::Int(0), span };
    Ok(signs.iter().fold(operand, |operand, _| Expr::binary(ArithOp::Subtract, zero.clone(), operand, span)))
}

fn reference<'a>(node: &Node<'a>, depth: usize) -> Result<Expr<'a>, Fault> {
    let Reference { name, keys, arguments, span } = node.reference()?;
    if arguments.is_some() {
        return Err(Mistake::FormulaAsValue.at(span));
    }
    let Some(keys) = keys else {
        builtin::refuse_boolean(name)?;
        // Variables have simple names, so `code(p:s)` has two of them.
        if name.text.contains(':') {
            return Err(Mistake::Unsupported(Feature::ReferenceModes).at(span));
        }
        return Ok(Expr { kind: ExprKind::Variable(name.text), span });
    };
    let op = builtin::function(name)?.ok_or_else(|| Mistake::Unsupported(Feature::Functions).at(span))?;
    let Ok([left, right]) = <[Node; 2]>::try_from(keys) else {
        return Err(
            Mistake::BuiltInArity { name: name.text.into(), expected: 2, usage: "int:mod[a, b]" }.at(span)
        );
    };
    let depth = node.deepen(depth, 1)?;
    Ok(Expr::binary(op, value(left, depth)?, value(right, depth)?, span))
}
