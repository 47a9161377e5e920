//! Reads a parse tree as an expression.

use itertools::Itertools;

use super::ast::{Atom, Expr, ExprKind, Form, Formula, Name, WILDCARD};
use super::builtin::Use;
use super::formula::Reader;
use super::literal;
use super::operation::Operation;
use super::tree::{Node, Reference, Rule};
use crate::diagnostics::{Fault, Mistake};
use crate::source::Span;
use crate::{ArithOp, Stage, Value};

impl<'a> Reader<'a> {
    /// `depth` bounds the operators above `node`. It is checked on the way down, so a tree too deep to walk or to
    /// drop is never built.
    pub fn value(&mut self, node: Node<'a>, depth: usize) -> Result<Expr<'a>, Fault> {
        let span = node.span();
        let node = node.essence();
        let inner = match node.rule() {
            Rule::sum | Rule::product => self.operators(&node, depth)?,
            Rule::factor => self.signed(&node, depth)?,
            Rule::reference => self.reference(&node, depth)?,
            Rule::integer | Rule::other_number | Rule::strings | Rule::datetime => {
                Expr { kind: ExprKind::Constant(literal::constant(&node, false)?), span }
            }
            Rule::quoted => return Err(Mistake::QuotedName.at(node.span())),
            _ => return Err(Mistake::FormulaAsValue.at(node.span())),
        };
        // Any brackets are part of it, except that a variable is known by its span.
        Ok(if inner.as_variable().is_some() { inner } else { Expr { span, ..inner } })
    }

    pub fn values(&mut self, nodes: Vec<Node<'a>>, depth: usize) -> Result<Vec<Expr<'a>>, Fault> {
        nodes.into_iter().map(|node| self.value(node, depth)).collect()
    }

    /// A run of operators of one precedence, which associate to the left.
    fn operators(&mut self, node: &Node<'a>, depth: usize) -> Result<Expr<'a>, Fault> {
        let mut parts = node.children();
        let depth = node.deepen(depth, parts.len() / 2)?;
        let first = self.value(parts.next().expect("operators have operands"), depth)?;
        parts.tuples().try_fold(first, |left, (operator, right)| {
            let op = match operator.rule() {
                Rule::plus => ArithOp::Add,
                Rule::minus => ArithOp::Subtract,
                Rule::times => ArithOp::Multiply,
                Rule::divide => ArithOp::Divide,
                Rule::remainder => ArithOp::Remainder,
                other => unreachable!("{other:?} is not an operator"),
            };
            let right = self.value(right, depth)?;
            let span = left.span.to(right.span);
            Ok(Expr::binary(op, left, right, span))
        })
    }

    /// `-x` is `0 - x`. A sign next to a number is part of it, since the least int has no positive twin.
    fn signed(&mut self, node: &Node<'a>, depth: usize) -> Result<Expr<'a>, Fault> {
        let span = node.span();
        let (mut signs, operand) = node.prefixes_and_operand();
        signs.retain(|sign| sign.rule() == Rule::minus);
        let depth = node.deepen(depth, signs.len())?;
        let operand = if matches!(operand.rule(), Rule::integer | Rule::other_number) {
            signs.pop();
            Expr { kind: ExprKind::Constant(literal::constant(&operand, true)?), span }
        } else {
            self.value(operand, depth)?
        };
        let zero = Expr::constant(Value::Int(0), span);
        Ok(signs
            .iter()
            .fold(operand, |operand, _| Expr::binary(ArithOp::Subtract, zero.clone(), operand, span)))
    }

    fn reference(&mut self, node: &Node<'a>, depth: usize) -> Result<Expr<'a>, Fault> {
        let mut reference = node.reference()?;
        if let Some(entity) = self.joined.take() {
            let (Name { text, span }, skipped) = (reference.name, entity.end - entity.start + 1);
            reference.name = Name { text: &text[skipped..], span: span.part(skipped, text.len()) };
            reference.span.start += skipped;
        }
        let Some(members) = reference.members.take() else {
            return match reference {
                Reference { name: Name { text: "min" | "max", .. }, arguments: Some(_), span, .. } => {
                    Err(Mistake::ExtremeAsValue.at(span))
                }
                Reference { arguments: Some(_), span, .. } => Err(Mistake::FormulaAsValue.at(span)),
                Reference { name, stage, keys: Some(keys), span, .. } => {
                    let keys = self.values(keys, node.deepen(depth, 1)?)?;
                    self.application((name, stage), keys, span)
                }
                Reference { stage: Some(_), span, .. } => Err(Mistake::FormulaAsValue.at(span)),
                Reference { name, .. } => simple_name(name),
            };
        };
        // `trip(t) { ... }` and `t { ... }` both stand for `t`.
        let subject = match reference {
            Reference { name, keys: None, arguments: None, .. } => simple_name(name)?,
            _ => {
                let atom = self.atom(reference)?;
                let subject = Self::subject(&atom, node)?;
                self.nested.extend(atom);
                subject
            }
        };
        self.hierarchy(&subject, &members, depth)?;
        Ok(subject)
    }

    /// `f[x]` stands for a new variable `v`, with the atom `f[x] = v` beside it.
    fn application(
        &mut self,
        (name, stage): (Name<'a>, Option<Stage>),
        mut keys: Vec<Expr<'a>>,
        span: Span,
    ) -> Result<Expr<'a>, Fault> {
        if let Some(operation) = Operation::named(name.text) {
            return self.built_in_value(Use { operation, name, span }, keys);
        }
        let value = Expr::from(Name { text: WILDCARD, span });
        let form = Form::Function(keys.len());
        keys.push(value.clone());
        self.hoisted.push(Formula::Atom(Atom { predicate: name, arguments: keys, form, stage, span }));
        Ok(value)
    }
}

/// A variable, `true` or `false`.
pub fn simple_name(name: Name) -> Result<Expr, Fault> {
    match name.text {
        "true" | "false" => Ok(Expr::constant(Value::Boolean(name.text == "true"), name.span)),
        text if text.contains(':') => Err(Mistake::QualifiedVariable.at(name.span)),
        _ => Ok(name.into()),
    }
}
