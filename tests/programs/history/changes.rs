//! The steps of random transactions, and what each does to the facts.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use rand::prelude::*;

use super::State;
use crate::builtin::Operator;
use crate::generate::pick;
use crate::oracle::{Binding, Fuel, values};
use crate::syntax::{Atom, Literal, Predicate, Program, Rule, Term};
use crate::value::{Row, Type};

pub enum Step {
    Rows(Verb, String, Vec<Row>),
    Text(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Insert,
    Retract,
    Upsert,
}

impl Verb {
    pub fn apply(self, program: &mut Program, name: &str, rows: &[Row]) {
        let predicate =
            program.predicates.iter_mut().find(|it| it.name == name).expect("it is the program's");
        let keys = predicate.keys().filter(|_| self == Self::Upsert).unwrap_or(predicate.types.len());
        predicate.inputs.retain(|held| rows.iter().all(|row| row[..keys] != held[..keys]));
        predicate.inputs.extend(rows.iter().filter(|_| self != Self::Retract).cloned());
    }

    fn clause(self, mut head: Atom, body: Vec<Literal>) -> String {
        head.predicate.insert(0, ['+', '-', '^'][self as usize]);
        Rule::new(vec![head], body).to_string().replace('\n', " ")
    }

    fn facts(self, target: &Predicate, rows: &[Row]) -> String {
        rows.iter().map(|row| self.clause(target.atom(row.clone()), Vec::new())).join("")
    }
}

impl State {
    /// One step of a transaction that starts from this state, and has so far left the facts of `program`.
    pub(super) fn step(&self, program: &mut Program, rng: &mut StdRng) -> Step {
        let target = self.target(rng);
        let verb = match target.keys() {
            Some(_) => pick(rng, &[Verb::Insert, Verb::Retract, Verb::Upsert, Verb::Upsert]),
            None => pick(rng, &[Verb::Insert, Verb::Retract]),
        };
        let mut apply = |verb: Verb, rows: &[Row]| verb.apply(program, &target.name, rows);
        let rows =
            if verb == Verb::Retract { self.old_rows(target, rng) } else { self.new_rows(target, rng) };
        // One text may not give a key two values, even if a later step would mend that.
        let is_consistent = |rows: &[Row]| match target.keys().filter(|_| verb != Verb::Retract) {
            Some(keys) => rows.iter().sorted().dedup().tuple_windows().all(|(a, b)| a[..keys] != b[..keys]),
            None => true,
        };
        match rng.random_range(0..10) {
            0..=1
                if !target.types.is_empty()
                    && let (text, rows) = self.rule(verb, target, rng)
                    && is_consistent(&rows) =>
            {
                apply(verb, &rows);
                Step::Text(text)
            }
            // Within one text, what goes is removed before anything is added, whatever the order of the clauses.
            2..=4 if rows.len() < 10 && is_consistent(&rows) => {
                let gone = if rng.random_bool(0.3) { self.old_rows(target, rng) } else { Vec::new() };
                let gone = &gone[..gone.len().min(3)];
                apply(Verb::Retract, gone);
                apply(verb, &rows);
                Step::Text(verb.facts(target, &rows) + &Verb::Retract.facts(target, gone))
            }
            _ => {
                apply(verb, &rows);
                Step::Rows(verb, target.name.clone(), rows)
            }
        }
    }

    /// `+p(x, 5) <- q@prev(x, 3).` or `^f[k] = v + 1 <- f@prev[k] = v.`, and the rows of its head.
    fn rule(&self, verb: Verb, target: &Predicate, rng: &mut StdRng) -> (String, Vec<Row>) {
        let last = target.types.len() - 1;
        let is_weighted = self.is_weight(target, last);
        let twins = self.program.predicates.iter().filter(|it| it.types == target.types && !is_weighted);
        let source = twins.choose(rng).unwrap_or(target);
        let mut terms = target.columns().map(Term::from).collect_vec();
        if rng.random_bool(0.85) {
            let at = rng.random_range(0..=last);
            terms[at] = self.value(source, at, rng).into();
        }
        let (mut body, at) =
            (source.atom(terms.clone()), rng.random_range(target.keys().unwrap_or(0)..=last));
        match verb {
            Verb::Retract => {}
            _ if target.types[at] == Type::Int && !is_weighted && rng.random() => {
                terms[at] = Term::arithmetic(terms[at].clone(), Operator::Add, Term::int(1));
            }
            _ => terms[at] = self.value(target, at, rng).into(),
        }
        let bindings =
            self.model.solve(&[Literal::Atom(body.clone())], vec![Binding::new()], &mut Fuel(usize::MAX));
        let rows =
            bindings.expect("an atom has no fault").iter().filter_map(|it| values(&terms, it)).collect();
        body.predicate += "@prev";
        (verb.clause(target.atom(terms), vec![Literal::Atom(body)]), rows)
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(f, "Execute {text}"),
            Self::Rows(verb, name, rows) => {
                let facts = rows.iter().map(|row| format!("{name}({}).", row.iter().format(", ")));
                write!(f, "{verb:?} {}", facts.format(" "))
            }
        }
    }
}
