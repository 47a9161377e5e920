//! The naive evaluator: every rule of a layer, over every row, again and again until nothing is new.
//!
//! A body is read from left to right, as nested loops. The one concession to speed is that an atom with a
//! known argument visits only the rows that hold that value.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::syntax::{
    Atom, Comparator, Literal, Operator, Predicate, Program, Row, Rule, Term, Value, Variable,
};

pub type Binding = BTreeMap<Variable, Value>;

/// How many more rows may be visited. It lets the generator try rules that explode or never end.
pub struct Fuel(pub usize);

#[derive(Debug)]
pub struct OutOfFuel;

/// The rows of every predicate. Clones share the relations that neither of them changes.
#[derive(Clone, Default)]
pub struct Model {
    relations: BTreeMap<String, Rc<Relation>>,
}

#[derive(Clone, Default)]
struct Relation {
    rows: BTreeSet<Rc<Row>>,
    by_column: BTreeMap<(usize, Value), Vec<Rc<Row>>>,
}

/// The least model of a program.
pub fn evaluate(program: &Program) -> Model {
    let mut model = Model::default();
    program.predicates.iter().for_each(|predicate| model.add(predicate));
    for layer in &program.layers {
        model.saturate(layer, &mut Fuel(usize::MAX)).expect("the fuel is unlimited");
    }
    model
}

impl Model {
    /// Adds a predicate, with its facts and inputs.
    pub fn add(&mut self, predicate: &Predicate) {
        self.relations.insert(predicate.name.clone(), Rc::default());
        for row in predicate.facts.iter().chain(&predicate.inputs) {
            self.insert(&predicate.name, row.clone());
        }
    }

    /// The rows of a predicate, in ascending order.
    pub fn rows(&self, predicate: &str) -> impl ExactSizeIterator<Item = &Row> {
        self.relations[predicate].rows.iter().map(Rc::as_ref)
    }

    /// Applies the rules until they derive nothing new, and returns how many rounds derived something.
    pub fn saturate(&mut self, rules: &[Rule], fuel: &mut Fuel) -> Result<usize, OutOfFuel> {
        let mut rounds = 0;
        loop {
            let mut grew = false;
            for rule in rules {
                grew |= self.apply(rule, fuel)?;
            }
            if !grew {
                return Ok(rounds);
            }
            rounds += 1;
        }
    }

    fn apply(&mut self, rule: &Rule, fuel: &mut Fuel) -> Result<bool, OutOfFuel> {
        let mut grew = false;
        for binding in self.solve(&rule.body, vec![Binding::new()], fuel)? {
            // One head without a value drops the binding for all of them.
            let row = |head: &Atom| head.terms.iter().map(|term| value(term, &binding)).collect();
            let Some(rows) = rule.heads.iter().map(row).collect::<Option<Vec<Row>>>() else { continue };
            for (head, row) in rule.heads.iter().zip(rows) {
                grew |= self.insert(&head.predicate, row);
            }
        }
        Ok(grew)
    }

    fn insert(&mut self, predicate: &str, row: Row) -> bool {
        let relation = self.relations.get_mut(predicate).expect("every predicate was added");
        if relation.rows.contains(&row) {
            return false;
        }
        let (relation, row) = (Rc::make_mut(relation), Rc::new(row));
        for (column, &value) in row.iter().enumerate() {
            relation.by_column.entry((column, value)).or_default().push(Rc::clone(&row));
        }
        relation.rows.insert(row)
    }

    /// Every extension of one of `bindings` that satisfies a conjunction.
    pub fn solve(
        &self,
        conjunction: &[Literal],
        mut bindings: Vec<Binding>,
        fuel: &mut Fuel,
    ) -> Result<Vec<Binding>, OutOfFuel> {
        for literal in conjunction {
            for binding in std::mem::take(&mut bindings) {
                match literal {
                    Literal::Atom(atom) => {
                        let rows = self.candidates(atom, &binding);
                        fuel.0 = fuel.0.checked_sub(1 + rows.len()).ok_or(OutOfFuel)?;
                        bindings.extend(rows.iter().filter_map(|row| unify(atom, row, binding.clone())));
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

    /// A superset of the rows that match an atom.
    fn candidates(&self, atom: &Atom, binding: &Binding) -> Vec<&Rc<Row>> {
        let relation = &self.relations[&atom.predicate];
        let known = atom.terms.iter().enumerate().find_map(|(column, term)| match term {
            Term::Variable(variable) => Some((column, *binding.get(variable)?)),
            _ => None,
        });
        match known {
            Some(key) => relation.by_column.get(&key).into_iter().flatten().collect(),
            None => relation.rows.iter().collect(),
        }
    }
}

fn unify(atom: &Atom, row: &Row, mut binding: Binding) -> Option<Binding> {
    for (term, &found) in atom.terms.iter().zip(row) {
        let wanted = match term {
            Term::Wildcard => found,
            Term::Variable(variable) => *binding.entry(*variable).or_insert(found),
            _ => value(term, &binding)?,
        };
        if wanted != found {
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
    let (left, right) = (value(left, &binding)?, value(right, &binding)?);
    let holds = match comparator {
        Comparator::Equal => left == right,
        Comparator::NotEqual => left != right,
        Comparator::Less => left < right,
        Comparator::LessOrEqual => left <= right,
        Comparator::Greater => left > right,
        Comparator::GreaterOrEqual => left >= right,
    };
    holds.then_some(binding)
}

/// The value of a term whose variables are bound, unless it divides by zero.
fn value(term: &Term, binding: &Binding) -> Option<Value> {
    match term {
        Term::Wildcard => panic!("a wildcard stands only for an argument of a body atom"),
        Term::Variable(variable) => Some(binding[variable]),
        Term::Constant(constant) => Some(*constant),
        Term::Arithmetic(left, operator, right) => match (value(left, binding)?, value(right, binding)?) {
            (Value::Int(left), Value::Int(right)) => calculate(left, *operator, right).map(Value::Int),
            operands => panic!("arithmetic on {operands:?}"),
        },
    }
}

/// The low 64 bits of the exact result.
pub fn calculate(left: i64, operator: Operator, right: i64) -> Option<i64> {
    let (left, right) = (i128::from(left), i128::from(right));
    let exact = match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide => left.checked_div(right)?,
        Operator::Remainder => left.checked_rem(right)?,
    };
    Some(exact as i64)
}

#[test]
fn arithmetic_wraps_and_truncates() {
    assert_eq!(calculate(i64::MAX, Operator::Add, 1), Some(i64::MIN));
    assert_eq!(calculate(i64::MIN, Operator::Subtract, 1), Some(i64::MAX));
    assert_eq!(calculate(i64::MAX, Operator::Multiply, 2), Some(-2));
    assert_eq!(calculate(-7, Operator::Divide, 2), Some(-3));
    assert_eq!(calculate(-7, Operator::Remainder, 2), Some(-1));
    assert_eq!(calculate(i64::MIN, Operator::Divide, -1), Some(i64::MIN));
    assert_eq!(calculate(i64::MIN, Operator::Remainder, -1), Some(0));
    assert_eq!(calculate(1, Operator::Divide, 0), None);
    assert_eq!(calculate(1, Operator::Remainder, 0), None);
}
