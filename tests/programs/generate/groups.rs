//! Aggregates, sequences, series and lists.

use itertools::Itertools;
use rand::prelude::*;

use super::body::Body;
use super::definitions::types;
use super::literal::Step;
use super::scope::Scope;
use super::values::pick;
use super::{Draft, Drawer};
use crate::builtin::{Comparator, Operator};
use crate::syntax::{Aggregate, Fold, Grouping, Kind, Literal, Predicate, Rule, Term, Variable};
use crate::value::Type;

impl Drawer<'_> {
    pub fn aggregate(&mut self) -> Option<Draft> {
        use Fold::*;
        let mut body = self.any_body()?;
        let mut keys = self.some_variables(&body.scope, &[0, 0, 1, 1, 1, 1, 2, 2, 6]);
        if self.rng.random_bool(0.25) {
            body = body.extended(Step::Assignment, self)?;
            keys.extend(body.scope.bound.last());
        }
        let mut keys = keys.into_iter().map(Term::from).collect_vec();
        if self.rng.random_bool(0.05) {
            keys.push(self.domain.member(self.rng, Type::String).into());
        }
        let (mut draft, mut heads, mut aggregates) = (Draft::default(), Vec::new(), Vec::new());
        // Counts and totals alone are what can be pushed below a join.
        let folds: &[Fold] = pick(
            self.rng,
            &[&[Count, Total, Total][..], &[Count, Total, Min, Max, Average], &[Total, Min, Max]],
        );
        for _ in 0..pick(self.rng, &[1, 1, 1, 2, 3, 5]) {
            let fold = pick(self.rng, folds);
            let input = self.contribution(fold, &body.scope).map(|term| {
                term.as_variable().unwrap_or_else(|| {
                    let variable = body.scope.bind(term.ty());
                    body.literals.push(Literal::Compare(variable.into(), Comparator::Equal, term));
                    variable
                })
            });
            let fold = if input.is_some() { fold } else { Count };
            let output = body.scope.fresh(fold.result(input.map_or(Type::Int, |input| input.ty)));
            let terms = keys.iter().cloned().chain([output.into()]).collect_vec();
            let types = terms.iter().map(Term::ty).collect();
            heads.push(self.introduce(&mut draft, "agg", types, Kind::Function(keys.len())).atom(terms));
            aggregates.push(Aggregate { fold, input, output });
        }
        let fallback =
            self.rng.random_bool(0.2).then(|| self.for_empty_groups(&draft.predicates[0], &keys, &body));
        draft.rules.push(Rule {
            heads,
            body: body.literals,
            grouping: Some(Grouping::Aggregate(aggregates)),
        });
        draft.rules.extend(fallback.flatten());
        Some(Draft { scope: body.scope, ..draft })
    }

    /// `n[k] = 0 <- first(k), !(the rest of the body).`
    fn for_empty_groups(&mut self, function: &Predicate, keys: &[Term], body: &Body) -> Option<Rule> {
        let (first, rest) = body.literals.split_first()?;
        let value = self.domain.constant(self.rng, function.types[keys.len()]);
        let head = function.atom(keys.iter().cloned().chain([value.into()]));
        let applies = !rest.is_empty() && keys.iter().all(|key| first.terms().contains(&key));
        applies.then(|| Rule::new(vec![head], vec![first.clone(), Literal::Not(rest.to_vec())]))
    }

    /// Something to fold. There is nothing for a count, or where no variable has a fitting type.
    fn contribution(&mut self, fold: Fold, scope: &Scope) -> Option<Term> {
        let fits = |variable: &&Variable| match fold {
            Fold::Count => false,
            Fold::Total | Fold::Average => variable.ty.is_numeric(),
            Fold::Min | Fold::Max => !variable.ty.is_entity(),
        };
        let weight = |variable: &&Variable| match variable.ty {
            _ if scope.roles.contains_key(variable) => 1,
            Type::Int => 6,
            _ => 12,
        };
        let variable =
            **scope.bound.iter().filter(fits).collect_vec().choose_weighted(self.rng, weight).ok()?;
        Some(if self.rng.random_bool(0.4) { self.grown(variable.into(), scope) } else { variable.into() })
    }

    /// One to three rules of `+=`, `min=` or `max=` for one function.
    pub fn accumulation(&mut self) -> Option<Draft> {
        let fold = pick(self.rng, &[Fold::Total, Fold::Total, Fold::Min, Fold::Max]);
        let grouping = Some(Grouping::Accumulate(fold));
        let Body { literals, scope, .. } = self.any_body()?;
        let keys = self.some_variables(&scope, &[0, 1, 1, 2]);
        let mut terms = keys.iter().map(|&key| self.perhaps_computed(key, &scope)).collect_vec();
        let counts = fold == Fold::Total && self.rng.random_bool(0.25);
        terms.push(if counts { Term::int(1) } else { self.contribution(fold, &scope)? });
        let mut draft = Draft { scope, ..Draft::default() };
        let types = terms.iter().map(Term::ty).collect_vec();
        let more = if types.iter().any(|ty| ty.is_entity()) { 0 } else { pick(self.rng, &[0, 0, 1, 1, 2]) };
        let function = self.introduce(&mut draft, "acc", types, Kind::Function(keys.len()));
        draft.rules.push(Rule {
            heads: vec![function.atom(terms)],
            body: literals,
            grouping: grouping.clone(),
        });
        for _ in 0..more {
            let Body { literals, scope, .. } = self.any_body()?;
            draft.rules.push(Rule {
                heads: vec![self.head(&function, &scope)],
                body: literals,
                grouping: grouping.clone(),
            });
        }
        Some(draft)
    }

    /// One atom over distinct variables, which are split into a group and at least one to order by.
    fn ordering(&mut self) -> Option<(Body, Vec<Variable>, Vec<Variable>)> {
        let source = self.any_predicate(&Scope::default());
        let body = self.body_of(&[Step::Scan(source)])?;
        let mut group = body.scope.bound.clone();
        group.shuffle(self.rng);
        let order = group.split_off(pick(self.rng, &[0, 0, 1, 1, 2]).min(group.len().checked_sub(1)?));
        order.iter().all(|it| !it.ty.is_entity()).then_some((body, group, order))
    }

    /// A ranking, and mostly a rule that takes its first few.
    pub fn sequence(&mut self) -> Option<Draft> {
        let (Body { literals, mut scope, .. }, mut keys, order) = self.ordering()?;
        let position = scope.fresh(Type::Int);
        keys.insert(self.rng.random_range(0..=keys.len()), position);
        let (columns, mut draft) = ([keys.clone(), order].concat(), Draft { scope, ..Draft::default() });
        let ranked = self
            .introduce(&mut draft, "rank", types(&columns), Kind::Function(keys.len()))
            .atom(columns.clone());
        draft.rules.push(Rule {
            heads: vec![ranked.clone()],
            body: literals,
            grouping: Some(Grouping::Sequence(position)),
        });
        for _ in 0..pick(self.rng, &[0, 1, 1, 1, 2]) {
            let comparator = pick(
                self.rng,
                &[
                    Comparator::Less,
                    Comparator::Less,
                    Comparator::LessOrEqual,
                    Comparator::Equal,
                    Comparator::Greater,
                ],
            );
            let measure = match self.rng.random_bool(0.1) {
                true => Term::arithmetic(position, Operator::Remainder, Term::int(4)),
                false => position.into(),
            };
            let cut =
                Literal::Compare(measure, comparator, Term::int(pick(self.rng, &[0, 1, 2, 3, 10, 100])));
            let top = self.introduce(&mut draft, "top", types(&columns), Kind::Relation);
            draft
                .rules
                .push(Rule::new(vec![top.atom(columns.clone())], vec![Literal::Atom(ranked.clone()), cut]));
        }
        Some(draft)
    }

    pub fn running_total(&mut self) -> Option<Draft> {
        let is_series = |it: &&Predicate| {
            it.keys()
                .is_some_and(|keys| keys > 0 && it.types.len() == keys + 1 && it.types[keys].is_numeric())
        };
        let source = self.complete.iter().filter(is_series).choose(self.rng)?;
        let Body { literals, mut scope, .. } = self.body_of(&[Step::Scan(source)])?;
        let mut columns = scope.bound.clone();
        let input = columns.pop()?;
        let index = columns.iter().copied().filter(|it| !it.ty.is_entity()).choose(self.rng)?;
        let output = scope.fresh(input.ty);
        columns.push(output);
        let mut draft = Draft { scope, ..Draft::default() };
        let heads = vec![self.introduce(&mut draft, "run", types(&columns), source.kind).atom(columns)];
        draft.rules.push(Rule {
            heads,
            body: literals,
            grouping: Some(Grouping::RunningTotal { index, input, output }),
        });
        Some(draft)
    }

    pub fn list(&mut self) -> Option<Draft> {
        let (Body { literals, mut scope, .. }, group, order) = self.ordering()?;
        let following = order.iter().map(|it| scope.fresh(it.ty)).collect_vec();
        let (first, mut draft) = ([group.clone(), order].concat(), Draft { scope, ..Draft::default() });
        let next = [first.clone(), following].concat();
        let heads = [("first", first), ("next", next)].map(|(name, columns)| {
            self.introduce(&mut draft, name, types(&columns), Kind::Relation).atom(columns)
        });
        draft.rules.push(Rule {
            heads: heads.to_vec(),
            body: literals,
            grouping: Some(Grouping::List { group }),
        });
        Some(draft)
    }
}
