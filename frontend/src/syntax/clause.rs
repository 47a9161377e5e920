//! Tells facts, rules and declarations apart.

use super::ast::{self, Atom, Clauses, ExprKind, Formula};
use super::declaration::declaration;
use super::formula::{Side, conjunction};
use super::tree::{Node, Rule};
use crate::diagnostics::{Fault, Feature, Limit, Mistake};
use crate::limits::MAX_LITERALS;
use crate::source::Span;

/// Parses the clause `text`, which lies at `span`, and adds it to `clauses`.
pub fn add<'a>(text: &'a str, span: Span, clauses: &mut Clauses<'a>) -> Result<(), Fault> {
    if text.starts_with("lang:") {
        return Err(Mistake::Unsupported(Feature::Pragmas).at(span));
    }
    let mut parts = Node::parse_clause(text, span)?.children();
    let left = parts.next().expect("a clause starts with a formula");
    let left_span = left.span();
    let left = conjunction(left, Side::Head)?;
    let arrow = parts.next().map(|arrow| arrow.rule());
    let right = match parts.find(|part| part.rule() == Rule::formula) {
        Some(right) => conjunction(right, Side::Body)?,
        None => Vec::new(),
    };

    if arrow == Some(Rule::implies) {
        clauses.declarations.push(declaration(&left, &right, span)?);
        return Ok(());
    }
    if arrow != Some(Rule::derives) && matches!(left[..], [Formula::Not(_)]) {
        return Err(Mistake::Unsupported(Feature::Constraints).at(span));
    }
    let heads = left.into_iter().map(|formula| head(formula, left_span)).collect::<Result<Vec<_>, _>>()?;
    if right.is_empty() && heads.iter().all(Atom::is_ground) {
        clauses.facts.extend(heads);
        return Ok(());
    }
    let rule = ast::Rule { heads, body: right, span };
    if size(&rule) > MAX_LITERALS {
        return Err(Mistake::TooLarge(Limit::Literals).at(left_span));
    }
    clauses.rules.push(rule);
    Ok(())
}

fn head(formula: Formula, span: Span) -> Result<Atom, Fault> {
    let found = match formula {
        Formula::Atom(atom) => return Ok(atom),
        Formula::Compare(..) => "a comparison",
        Formula::Typed(..) => "a primitive type",
        Formula::Not(_) => "a negation",
        Formula::Or(_) => "a disjunction",
    };
    Err(Mistake::BadHead(found).at(span))
}

/// The atoms and comparisons that the rule has once it is lowered.
fn size(rule: &ast::Rule) -> usize {
    let atom_size = |atom: &Atom| {
        1 + atom.arguments.iter().filter(|argument| matches!(argument.kind, ExprKind::Binary(..))).count()
    };
    let mut size = rule.heads.iter().map(atom_size).sum();
    rule.for_each_leaf(|leaf, _| size += if let Formula::Atom(atom) = leaf { atom_size(atom) } else { 1 });
    size
}
