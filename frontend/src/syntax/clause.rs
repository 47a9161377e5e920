//! Tells facts, rules, pragmas and clauses with `->` apart.

use std::mem::take;

use corsac_values::Datetime;
use itertools::Itertools;

use super::ast::{
    self, Atom, Clauses, Expr, ExprKind, Form, Formula, Implication, Mode, Name, Pragma, WILDCARD,
};
use super::formula::Reader;
use super::tree::{Node, Rule};
use crate::Stage;
use crate::diagnostics::{Fault, Limit, Mistake};
use crate::limits::{MAX_LITERALS, MAX_OPERATORS};
use crate::source::Span;

/// Parses the clause `text`, which lies at `span`, and adds it to `clauses`.
pub fn add<'a>(
    text: &'a str,
    span: Span,
    mut reader: Reader<'a>,
    clauses: &mut Clauses<'a>,
) -> Result<(), Fault> {
    let mut parts = Node::parse(Rule::clause, text, span)?.children().peekable();
    let left = parts.next_if(|part| part.rule() == Rule::formula);
    let arrow = parts.next_if(|part| part.rule() != Rule::period).map(|arrow| arrow.rule());
    let special = parts.next_if(|part| !matches!(part.rule(), Rule::formula | Rule::period));
    let right = parts.next_if(|part| part.rule() == Rule::formula);

    let mut read = |side: Option<Node<'a>>| side.map_or(Ok(Vec::new()), |side| reader.conjunction(side, 0));
    let left = match left {
        Some(left) if arrow != Some(Rule::implies) => left,
        left => {
            let (left, right) = (read(left)?, read(right)?);
            check_size(&[], left.iter().chain(&right), span)?;
            clauses.implications.push(Implication { left, right, span });
            return Ok(());
        }
    };
    if text.starts_with("lang:") {
        if let Some(right) = right {
            return Err(Mistake::BadPragma("a pragma has no body").at(right.span()));
        }
        return pragmas(left, &mut reader, &mut clauses.pragmas);
    }
    if arrow.is_none() && text.starts_with('!') {
        let mut body = read(Some(left.clone()))?;
        let [Formula::Not(inner)] = &mut body[..] else {
            return Err(Mistake::BadHead("a negation").at(left.span()));
        };
        let rule =
            ast::Rule { heads: Vec::new(), body: take(inner), mode: Mode::Constraint, inserts: false, span };
        check_size(&[], &rule.body, span)?;
        clauses.rules.push(rule);
        return Ok(());
    }
    rule(&left, special, right, span, reader, clauses)
}

/// Parses a formula, as the body of a rule for `_()`.
pub fn ask(text: &str, span: Span, now: Datetime) -> Result<ast::Rule<'_>, Fault> {
    let (mut reader, mut body) = (Reader::new(now), Vec::new());
    for formula in Node::parse(Rule::question, text, span)?.children().filter(|it| it.rule() == Rule::formula)
    {
        body.append(&mut reader.conjunction(formula, 0)?);
    }
    body.append(&mut reader.hoisted);
    check_size(&[], &body, span)?;
    let predicate = Name { text: WILDCARD, span: span.part(0, 0) };
    let head =
        Atom { predicate, arguments: Vec::new(), form: Form::Relation, stage: None, span: predicate.span };
    Ok(ast::Rule { heads: vec![head], body, mode: Mode::Plain, inserts: false, span })
}

fn rule<'a>(
    left: &Node<'a>,
    special: Option<Node<'a>>,
    right: Option<Node<'a>>,
    span: Span,
    mut reader: Reader<'a>,
    clauses: &mut Clauses<'a>,
) -> Result<(), Fault> {
    reader.accumulated = Some(Vec::new());
    let mut written = reader.members(left.clone(), 0)?;
    written.append(&mut reader.nested);
    let heads: Vec<_> = written.into_iter().map(|formula| head(formula, left)).try_collect()?;
    let (accumulated, inserts) = (reader.accumulated.take().unwrap_or_default(), reader.inserts);
    let mut body = right.map_or(Ok(Vec::new()), |right| reader.conjunction(right, 0))?;
    body.append(&mut reader.hoisted);

    let mode = match special {
        Some(special) if !accumulated.is_empty() => {
            return Err(Mistake::MisplacedAccumulator.at(special.span()));
        }
        Some(special) => reader.mode(&special, &heads, &mut body)?,
        None => Mode::Plain,
    };
    let (open, heads): (Vec<_>, Vec<_>) =
        heads.into_iter().partition(|head| matches!(mode, Mode::Plain) && retracts_any(head));
    for head in open {
        let previous = Formula::Atom(Atom { stage: Some(Stage::Previous), ..head.clone() });
        let body = Vec::from_iter(body.iter().cloned().chain([previous]));
        check_size([&head], &body, span)?;
        clauses.rules.push(ast::Rule { heads: vec![head], body, mode: Mode::Plain, inserts, span });
    }
    let is_fact = |head: &Atom| head.arguments.iter().all(|argument| argument.as_constant().is_some());
    if body.is_empty() && accumulated.is_empty() && heads.iter().all(is_fact) {
        clauses.facts.extend(heads);
        return Ok(());
    }
    if !body.is_empty() || !heads.iter().all(|head| head.arguments.iter().all(Expr::is_literal)) {
        check_size(heads.iter().chain(accumulated.iter().map(|(head, _)| head)), &body, span)?;
    }

    // Heads that accumulate have groups of their own, and so a rule each, with just the applications it needs.
    let (shared, of_heads): (Vec<_>, Vec<_>) =
        body.into_iter().partition(|member| accumulated.is_empty() || !hoisted_from(member, left.span()));
    let body_for = |heads: &[Atom]| {
        let own =
            of_heads.iter().filter(|member| heads.iter().any(|head| hoisted_from(member, extent(head))));
        shared.iter().chain(own).cloned().collect()
    };
    for (head, fold) in accumulated {
        let heads = vec![head];
        clauses.rules.push(ast::Rule {
            body: body_for(&heads),
            heads,
            mode: Mode::Accumulate(fold),
            inserts,
            span,
        });
    }
    if !heads.is_empty() {
        clauses.rules.push(ast::Rule { body: body_for(&heads), heads, mode, inserts, span });
    }
    Ok(())
}

/// Whether it is like `-f[k] = _`, in which each `_` stands for whatever was there.
fn retracts_any(head: &Atom) -> bool {
    let is_wildcard = |argument: &Expr| argument.as_variable().is_some_and(|name| name.text == WILDCARD);
    head.stage == Some(Stage::Retract) && head.arguments.iter().any(is_wildcard)
}

/// Whether `member` uses a variable that is written within `text`.
fn hoisted_from(member: &Formula, text: Span) -> bool {
    let mut found = false;
    member.for_each_variable(&mut |name| found |= text.contains(name.span));
    found
}

/// The text of a head, with any value.
fn extent(head: &Atom) -> Span {
    head.arguments
        .iter()
        .fold(head.span, |span, argument| Span { end: span.end.max(argument.span.end), ..span })
}

fn head<'a>(formula: Formula<'a>, heads: &Node) -> Result<Atom<'a>, Fault> {
    let found = match formula {
        Formula::Atom(atom) => return Ok(atom),
        Formula::Compare(..) => "a comparison",
        Formula::Typed(..) => "a primitive type",
        Formula::Call(..) => "a built-in",
        Formula::Not(_) => "a negation",
        Formula::Or(_) => "a disjunction",
    };
    Err(Mistake::BadHead(found).at(heads.span()))
}

/// Reads ``lang:name(`p)`` and ``lang:name[`p] = value``, of which a clause may have several.
fn pragmas<'a>(node: Node<'a>, reader: &mut Reader<'a>, found: &mut Vec<Pragma<'a>>) -> Result<(), Fault> {
    let node = node.essence();
    let malformed = || Mistake::BadPragma("this is not a pragma").at(node.span());
    let (left, value) = match (node.rule(), node.children().collect_tuple()) {
        (Rule::conjunction, _) => return node.children().try_for_each(|each| pragmas(each, reader, found)),
        (Rule::chain, Some((left, comparator, value))) if comparator.text() == "=" => {
            (left.essence(), Some(value))
        }
        _ => (node.clone(), None),
    };
    if left.rule() != Rule::reference || !left.text().starts_with("lang:") {
        return Err(malformed());
    }
    let reference = left.reference()?;
    let items =
        reference.keys.into_iter().chain(reference.arguments).flatten().chain(value).map(Node::essence);
    let mut pragma = Pragma { name: reference.name, subject: None, value: None };
    for item in items {
        if item.rule() == Rule::quoted {
            pragma.subject.get_or_insert(item.name()?);
        } else {
            let Expr { kind: ExprKind::Constant(value), span } = reader.value(item, 0)? else {
                return Err(malformed());
            };
            pragma.value = Some((value, span));
        }
    }
    found.push(pragma);
    Ok(())
}

/// Counts the atoms and comparisons that a rule has once it is lowered, and its operators.
fn check_size<'c, 'a: 'c>(
    heads: impl IntoIterator<Item = &'c Atom<'a>>,
    body: impl IntoIterator<Item = &'c Formula<'a>>,
    span: Span,
) -> Result<(), Fault> {
    let is_computed = |argument: &&Expr| matches!(argument.kind, ExprKind::Binary(..) | ExprKind::Apply(..));
    let atom_size = |atom: &Atom| 1 + atom.arguments.iter().filter(is_computed).count();
    let (mut size, mut operators) = (0, 0);
    for head in heads {
        size += atom_size(head);
        operators += head.arguments.iter().map(Expr::operators).sum::<usize>();
    }
    for member in body {
        member.for_each_value(&mut |value| operators += value.operators());
        member.for_each_leaf(&mut |leaf| {
            size += if let Formula::Atom(atom) = leaf { atom_size(atom) } else { 1 }
        });
    }
    let exceeded = (size > MAX_LITERALS).then_some(Limit::Literals);
    let exceeded = exceeded.or((operators > MAX_OPERATORS).then_some(Limit::Operators));
    exceeded.map_or(Ok(()), |limit| Err(Mistake::TooLarge(limit).at(span)))
}
