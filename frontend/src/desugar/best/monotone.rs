//! Follows the improving values through a recursion, and objects to any use that a better value might not repeat.
//!
//! A value that comes from a `min` only falls as the loop runs, and one from a `max` only rises. So does whatever
//! is computed from them in the ways allowed, and so does each column of a helper that takes such a value.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::take;

use itertools::Itertools;

use super::trend::{Objection, Trend};
use super::{Clause, Recursion, overflow};
use crate::diagnostics::Misuse;
use crate::draft::{Draft, atoms, conjunctions_mut};
use crate::syntax::ast::WILDCARD;
use crate::{Atom, Best, CompareOp, Comparison, Expr, Literal, PredicateId, Term, VariableId};

/// The columns whose values improve, and which way.
pub type Columns = BTreeMap<(PredicateId, usize), Best>;

/// Fills the clauses of `recursion` and the columns of its helpers. Returns the rules at fault, by position.
pub fn check(recursion: &mut Recursion) -> BTreeMap<usize, Objection> {
    let Recursion { functions, rules, clauses, columns } = recursion;
    let reads = rules
        .iter()
        .enumerate()
        .flat_map(|(at, rule)| atoms(&rule.body).into_iter().map(move |atom| (atom.predicate, at)));
    let readers = reads.into_group_map();
    let (mut followed, mut objections) = (BTreeMap::new(), BTreeMap::new());
    let mut waiting = BTreeSet::from_iter(0..rules.len());
    while let Some(at) = waiting.pop_first() {
        let head = &rules[at].heads[0];
        let outcome = follow(&rules[at], columns).and_then(|(clause, trends)| {
            followed.insert(at, clause);
            arrive(head, &trends, functions.contains_key(&head.predicate), columns)
        });
        match outcome {
            Ok(true) => waiting.extend(readers.get(&head.predicate).into_iter().flatten()),
            Ok(false) => {}
            Err(objection) => drop(objections.insert(at, objection)),
        }
    }
    *clauses = followed.into_values().collect();
    objections
}

type Trends = HashMap<VariableId, Trend>;

/// Records the improving values that reach `head`, and says whether any is in a new column.
fn arrive(head: &Atom, trends: &Trends, is_function: bool, columns: &mut Columns) -> Result<bool, Objection> {
    let before = columns.len();
    for (at, term) in head.terms.iter().enumerate() {
        let Some(trend) = term.as_variable().and_then(|id| trends.get(&id)) else { continue };
        if is_function && at + 1 < head.terms.len() {
            return Err(trend.objection(Misuse::Key));
        }
        if *columns.entry((head.predicate, at)).or_insert(trend.towards) != trend.towards {
            return Err(trend.objection(if is_function { Misuse::Reversed } else { Misuse::Opposed }));
        }
    }
    Ok(columns.len() > before)
}

fn follow(rule: &Draft, columns: &Columns) -> Result<(Clause, Trends), Objection> {
    let clause = Clause { draft: rule.clone(), steps: Vec::new() };
    let mut walk = Walk { columns, clause, trends: Trends::new(), negations: 0 };
    let body = take(&mut walk.clause.draft.body);
    walk.clause.draft.body = walk.conjunction(body, BTreeSet::new())?;
    Ok((walk.clause, walk.trends))
}

struct Walk<'w> {
    columns: &'w Columns,
    clause: Clause,
    trends: Trends,
    /// How many are open.
    negations: usize,
}

impl Walk<'_> {
    /// Takes the literals in an order that binds each variable before it is used, and returns them in that order.
    fn conjunction(
        &mut self,
        mut waiting: Vec<Literal>,
        mut bound: BTreeSet<VariableId>,
    ) -> Result<Vec<Literal>, Objection> {
        waiting.sort_by_key(|literal| !matches!(literal, Literal::Atom(_)));
        let mut done = Vec::new();
        while let Some((at, new)) =
            waiting.iter().enumerate().find_map(|(at, literal)| Some((at, literal.binds(&bound)?)))
        {
            let mut literal = waiting.remove(at);
            match &mut literal {
                Literal::Atom(atom) => self.atom(atom, &bound)?,
                Literal::Compare(test) => match test.solve(&bound).filter(|_| !new.is_empty()) {
                    Some((id, value)) if value.variables().iter().any(|id| self.trends.contains_key(id)) => {
                        self.define(id, value, &mut done)?;
                        bound.insert(id);
                        continue;
                    }
                    Some(_) => {}
                    None => self.test(test, &mut done)?,
                },
                Literal::Call(call) => {
                    if let Some(trend) = call.inputs.iter().chain(&call.outputs).find_map(|it| self.trend(it))
                    {
                        return Err(trend.objection(Misuse::Operation(call.procedure.to_string())));
                    }
                }
                Literal::Not(negation) => {
                    self.negations += 1;
                    negation.body = self.conjunction(take(&mut negation.body), bound.clone())?;
                    self.negations -= 1;
                }
                Literal::Or(_) => self.branches(conjunctions_mut(&mut literal), &bound, &new)?,
            }
            done.push(literal);
            bound.extend(new);
        }
        done.extend(waiting);
        Ok(done)
    }

    fn trend(&self, term: &Term) -> Option<Trend> {
        self.trends.get(&term.as_variable()?).copied()
    }

    fn atom(&mut self, atom: &Atom, bound: &BTreeSet<VariableId>) -> Result<(), Objection> {
        for (at, term) in atom.terms.iter().enumerate() {
            if let Some(trend) = self.trend(term) {
                return Err(trend.objection(Misuse::Matched));
            }
            let Some(&towards) = self.columns.get(&(atom.predicate, at)) else { continue };
            let trend = Trend { towards, source: atom.predicate };
            match term {
                Term::Variable(id) if !bound.contains(id) && !atom.terms[..at].contains(term) => {
                    self.trends.insert(*id, trend);
                }
                Term::Constant(value) if trend.ends_at(value) => {}
                _ => return Err(trend.objection(Misuse::Matched)),
            }
        }
        Ok(())
    }

    /// A variable that the branches bind improves if it does in any of them.
    fn branches(
        &mut self,
        branches: &mut [Vec<Literal>],
        bound: &BTreeSet<VariableId>,
        new: &[VariableId],
    ) -> Result<(), Objection> {
        let mut found = Trends::new();
        for branch in branches {
            *branch = self.conjunction(take(branch), bound.clone())?;
            for (id, trend) in new.iter().filter_map(|id| self.trends.remove_entry(id)) {
                found.insert(id, trend.with(found.get(&id).copied())?);
            }
        }
        self.trends.extend(found);
        Ok(())
    }

    fn define(&mut self, id: VariableId, mut value: Expr, done: &mut Vec<Literal>) -> Result<(), Objection> {
        let trend = self.value(&mut value, Some(id), done)?;
        self.trends.extend(trend.map(|trend| (id, trend)));
        if value.as_variable() != Some(id) {
            done.push(self.clause.draft.equation(id, value));
        }
        Ok(())
    }

    fn test(&mut self, test: &mut Comparison, done: &mut Vec<Literal>) -> Result<(), Objection> {
        let left = self.value(&mut test.left, None, done)?;
        let right = self.value(&mut test.right, None, done)?;
        let flips = self.negations % 2 == 1;
        for (trend, other, is_left) in [(left, &test.right, true), (right, &test.left, false)] {
            let Some(trend) = trend else { continue };
            let falls = trend.towards == Best::Min;
            let (holds, misuse) = match test.op {
                CompareOp::Less | CompareOp::LessOrEqual => ((falls == is_left) != flips, Misuse::Compared),
                CompareOp::Greater | CompareOp::GreaterOrEqual => {
                    ((falls == is_left) == flips, Misuse::Compared)
                }
                CompareOp::Equal => {
                    let is_last = !flips && other.as_constant().is_some_and(|value| trend.ends_at(value));
                    (is_last || test.left == test.right, Misuse::Matched)
                }
                CompareOp::NotEqual => (false, Misuse::Compared),
            };
            if !holds {
                return Err(trend.objection(misuse));
            }
        }
        Ok(())
    }

    /// The trend of `expr`. Each part that may overflow becomes a step in `done`, the whole under the name `result`.
    fn value(
        &mut self,
        expr: &mut Expr,
        result: Option<VariableId>,
        done: &mut Vec<Literal>,
    ) -> Result<Option<Trend>, Objection> {
        let (builtin, arguments) = match expr {
            Expr::Term(term) => return Ok(self.trend(term)),
            Expr::Apply(builtin, arguments) => (*builtin, arguments),
        };
        let mut whole = None;
        for at in 0..arguments.len() {
            let Some(trend) = self.value(&mut arguments[at], None, done)? else { continue };
            if self.negations > 0 {
                return Err(trend.objection(Misuse::Negated));
            }
            whole = Some(trend.through(builtin, arguments, at)?.with(whole)?);
        }
        if whole.is_some() && overflow::is_possible(builtin) {
            let Clause { draft, steps } = &mut self.clause;
            let operands = take(arguments).into_iter().map(|each| draft.term(each, done).into()).collect();
            let result = result.unwrap_or_else(|| draft.fresh(WILDCARD, builtin.result()));
            let step = draft.equation(result, Expr::Apply(builtin, operands));
            steps.push((step.clone(), draft.span));
            done.push(step);
            *expr = result.into();
        }
        Ok(whole)
    }
}
