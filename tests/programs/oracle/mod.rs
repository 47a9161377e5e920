//! The naive evaluator: every rule of a layer, over every row, again and again until nothing is new.
//!
//! The one concession to speed is that an atom with a known argument visits only the rows that hold that value.

mod best;
mod builtins;
pub mod calendar;
mod grouping;
mod numbers;
mod solve;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

pub use self::best::improving;
pub use self::numbers::{calculate, spell_decimal};
pub use self::solve::{Binding, value, values};
use crate::syntax::{Constraint, Kind, Predicate, Program, Rule};
use crate::value::{Row, Value};

/// How many more rows may be visited. It lets the generator try rules that explode or never end.
pub struct Fuel(pub usize);

/// Why there is no model.
#[derive(Debug)]
pub enum Stop {
    OutOfFuel,
    /// A total of floats may depend on the order of its terms.
    Inexact,
    Fault(Fault),
}

/// An error that the engine must report.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// For one key of this function.
    TwoValues(String),
    /// Of a total in this function, or of a value that it improves.
    Overflow(String),
    Violation,
}

/// The rows of every predicate. Clones share the relations that neither of them changes.
#[derive(Clone, Default)]
pub struct Model {
    relations: BTreeMap<String, Rc<Relation>>,
}

#[derive(Clone, Default)]
struct Relation {
    keys: Option<usize>,
    constructs: bool,
    rows: BTreeSet<Rc<Row>>,
    by_column: BTreeMap<(usize, Value), Vec<Rc<Row>>>,
}

/// The least model of a program, or its first fault.
pub fn evaluate(program: &Program) -> Result<Model, Fault> {
    evaluate_within(program, &mut Fuel(usize::MAX)).map_err(|stop| match stop {
        Stop::Fault(fault) => fault,
        stop => panic!("{stop:?} in\n{program}"),
    })
}

/// The same, for a program that may not end.
pub fn evaluate_within(program: &Program, fuel: &mut Fuel) -> Result<Model, Stop> {
    let mut model = Model::default();
    program.predicates.iter().try_for_each(|predicate| model.add(predicate))?;
    program.layers.iter().try_for_each(|layer| model.saturate(layer, fuel).map(drop))?;
    program.constraints.iter().try_for_each(|constraint| model.check(constraint, fuel))?;
    Ok(model)
}

impl Fuel {
    fn spend(&mut self, amount: usize) -> Result<(), Stop> {
        self.0 = self.0.checked_sub(amount).ok_or(Stop::OutOfFuel)?;
        Ok(())
    }
}

impl Model {
    /// Adds a predicate, with its facts and inputs.
    pub fn add(&mut self, predicate: &Predicate) -> Result<(), Stop> {
        let (keys, constructs) = (predicate.keys(), predicate.kind == Kind::Constructor);
        self.relations
            .insert(predicate.name.clone(), Rc::new(Relation { keys, constructs, ..Relation::default() }));
        for row in predicate.facts.iter().chain(&predicate.inputs) {
            self.insert(&predicate.name, row.clone())?;
        }
        Ok(())
    }

    /// The rows of a predicate, in ascending order.
    pub fn rows(&self, predicate: &str) -> impl ExactSizeIterator<Item = &Row> {
        self.relations[predicate].rows.iter().map(Rc::as_ref)
    }

    pub fn contains(&self, predicate: &str, row: &Row) -> bool {
        self.relations[predicate].rows.contains(row)
    }

    /// Applies the rules until they derive nothing new, and returns how many rounds derived something.
    pub fn saturate(&mut self, rules: &[Rule], fuel: &mut Fuel) -> Result<usize, Stop> {
        let functions = improving(rules);
        if !functions.is_empty() {
            return self.improve(rules, &functions, fuel);
        }
        let mut grew = false;
        for (predicate, row) in self.group(rules, fuel)? {
            grew |= self.insert(predicate, row)?;
        }
        let mut rounds = 0;
        loop {
            for rule in rules.iter().filter(|rule| rule.grouping.is_none()) {
                grew |= self.apply(rule, fuel)?;
            }
            if !std::mem::take(&mut grew) {
                return Ok(rounds);
            }
            rounds += 1;
        }
    }

    pub fn check(&self, constraint: &Constraint, fuel: &mut Fuel) -> Result<(), Stop> {
        let violations = self.solve(&constraint.violation(), vec![Binding::new()], fuel)?;
        if violations.is_empty() { Ok(()) } else { Err(Stop::Fault(Fault::Violation)) }
    }

    fn apply(&mut self, rule: &Rule, fuel: &mut Fuel) -> Result<bool, Stop> {
        let mut grew = false;
        for binding in self.solve(&rule.body, vec![Binding::new()], fuel)? {
            let Some(rows) = self.heads(rule, binding) else { continue };
            for (head, row) in rule.heads.iter().zip(rows) {
                // Or else a string could double in each round, at little cost.
                fuel.spend(
                    row.iter().map(|it| if let Value::String(it) = it { it.len() / 256 } else { 0 }).sum(),
                )?;
                grew |= self.insert(&head.predicate, row)?;
            }
        }
        Ok(grew)
    }

    /// A row for each head. One head without a value drops the binding for all of them.
    pub fn heads(&self, rule: &Rule, mut binding: Binding) -> Option<Vec<Row>> {
        for head in rule.heads.iter().filter(|head| self.relations[&head.predicate].constructs) {
            let (made, keys) = head.terms.split_last().expect("a constructor has a value");
            let entity = Value::Entity(Arc::new((head.predicate.clone(), values(keys, &binding)?)));
            binding.insert(made.as_variable().expect("a constructor's value is a variable"), entity);
        }
        rule.heads.iter().map(|head| values(&head.terms, &binding)).collect()
    }

    fn insert(&mut self, predicate: &str, row: Row) -> Result<bool, Stop> {
        let relation = self.relations.get_mut(predicate).expect("every predicate was added");
        if relation.rows.contains(&row) {
            return Ok(false);
        }
        if let Some(key) = relation.keys.map(|keys| row[..keys].to_vec())
            && relation.rows.range::<Row, _>(&key..).next().is_some_and(|other| other.starts_with(&key))
        {
            return Err(Stop::Fault(Fault::TwoValues(predicate.to_owned())));
        }
        let (relation, row) = (Rc::make_mut(relation), Rc::new(row));
        for (column, value) in row.iter().enumerate() {
            relation.by_column.entry((column, value.clone())).or_default().push(Rc::clone(&row));
        }
        Ok(relation.rows.insert(row))
    }

    /// The rows with a value in a column, or else all.
    fn candidates(&self, predicate: &str, known: Option<(usize, Value)>) -> Vec<&Rc<Row>> {
        let relation = &self.relations[predicate];
        match known {
            Some(key) => relation.by_column.get(&key).into_iter().flatten().collect(),
            None => relation.rows.iter().collect(),
        }
    }
}
