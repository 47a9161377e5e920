//! The bindings that satisfy a body, which is read from left to right, as nested loops.

use std::collections::BTreeMap;

use super::builtins::{call, holds, outputs};
use super::numbers::arithmetic;
use super::{Fuel, Model, Stop};
use crate::builtin::{Comparator, Operator};
use crate::syntax::{Literal, Term, Variable};
use crate::value::{Row, Value};

pub type Binding = BTreeMap<Variable, Value>;

impl Model {
    /// Every extension of one of `bindings` that satisfies a conjunction. They may repeat.
    pub fn solve(
        &self,
        conjunction: &[Literal],
        mut bindings: Vec<Binding>,
        fuel: &mut Fuel,
    ) -> Result<Vec<Binding>, Stop> {
        for literal in conjunction {
            for binding in std::mem::take(&mut bindings) {
                match literal {
                    Literal::Atom(atom) => {
                        let rows = self.candidates(&atom.predicate, known_argument(&atom.terms, &binding));
                        fuel.spend(1 + rows.len())?;
                        bindings
                            .extend(rows.iter().filter_map(|row| unify(&atom.terms, row, binding.clone())));
                    }
                    Literal::Builtin(relation, terms) => {
                        let (inputs, rest) = terms.split_at(relation.inputs());
                        let Some(inputs) = values(inputs, &binding) else { continue };
                        let rows = outputs(*relation, &inputs, fuel)?;
                        bindings.extend(rows.iter().filter_map(|row| unify(rest, row, binding.clone())));
                    }
                    Literal::Compare(left, comparator, right) => {
                        bindings.extend(compare(left, *comparator, right, binding));
                    }
                    Literal::Not(body) => {
                        if self.solve(body, vec![binding.clone()], fuel)?.is_empty() {
                            bindings.push(binding);
                        }
                    }
                    Literal::Or(branches) => {
                        for branch in branches {
                            bindings.extend(self.solve(branch, vec![binding.clone()], fuel)?);
                        }
                    }
                }
            }
        }
        Ok(bindings)
    }
}

/// The first argument that the binding gives a value, with its column.
fn known_argument(terms: &[Term], binding: &Binding) -> Option<(usize, Value)> {
    terms.iter().enumerate().find_map(|(column, term)| match term {
        Term::Wildcard | Term::Constant(_) => None,
        Term::Variable(variable) => Some((column, binding.get(variable)?.clone())),
        _ if term.variables().all(|it| binding.contains_key(&it)) => Some((column, value(term, binding)?)),
        _ => None,
    })
}

fn unify(terms: &[Term], row: &Row, mut binding: Binding) -> Option<Binding> {
    for (term, found) in terms.iter().zip(row) {
        match term {
            Term::Wildcard => continue,
            Term::Variable(variable) => {
                binding.entry(*variable).or_insert_with(|| found.clone());
            }
            Term::Arithmetic(left, operator, right) => {
                if let Some(variable) = left.as_variable().filter(|it| !binding.contains_key(it)) {
                    let inverse = if *operator == Operator::Add { Operator::Subtract } else { Operator::Add };
                    binding.insert(variable, arithmetic(found.clone(), inverse, value(right, &binding)?)?);
                }
            }
            _ => {}
        }
        if value(term, &binding)? != *found {
            return None;
        }
    }
    Some(binding)
}

fn compare(left: &Term, comparator: Comparator, right: &Term, mut binding: Binding) -> Option<Binding> {
    for (side, other) in [(left, right), (right, left)] {
        if let (Term::Variable(variable), Comparator::Equal) = (side, comparator)
            && !binding.contains_key(variable)
        {
            binding.insert(*variable, value(other, &binding)?);
            return Some(binding);
        }
    }
    holds(value(left, &binding)?, comparator, value(right, &binding)?).then_some(binding)
}

/// The value, if it has one, of a term whose variables are bound.
pub fn value(term: &Term, binding: &Binding) -> Option<Value> {
    match term {
        Term::Variable(variable) => Some(binding[variable].clone()),
        Term::Constant(constant) => Some(constant.clone()),
        Term::Arithmetic(left, operator, right) => {
            arithmetic(value(left, binding)?, *operator, value(right, binding)?)
        }
        Term::Call(function, arguments) => call(*function, &values(arguments, binding)?),
        Term::Wildcard | Term::Application(..) => panic!("the oracle cannot evaluate {term}"),
    }
}

pub fn values(terms: &[Term], binding: &Binding) -> Option<Row> {
    terms.iter().map(|term| value(term, binding)).collect()
}
