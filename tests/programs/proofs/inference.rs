//! What one application of a rule derives from some facts, given a model in which to judge negations and whole groups.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::history::State;
use crate::oracle::{Binding, Fuel, Model, values};
use crate::syntax::{Atom, Fold, Grouping, Kind, Literal, Predicate, Rule, Term};
use crate::value::Row;

pub type Fact = (String, Row);

/// Bindings, each with the number of its rule, of which one must hold.
type Need = Vec<(usize, Binding)>;

/// All that a row of a rule's head needs.
type Needs<'a> = Box<dyn Fn(&Row) -> Vec<Need> + 'a>;

pub struct Inference<'a> {
    pub state: &'a State,
    /// They are numbered as they are printed.
    pub rules: Vec<&'a Rule>,
    /// For each rule that groups, the facts that it gives, with all that each needs.
    grouped: Vec<BTreeMap<Fact, Vec<Need>>>,
}

impl<'a> Inference<'a> {
    pub fn new(state: &'a State) -> Self {
        let mut inference = Self { state, rules: state.program.rules().collect(), grouped: Vec::new() };
        inference.grouped = (0..inference.rules.len()).map(|rule| inference.needs(rule)).collect();
        inference
    }

    /// The model, with a second relation for each predicate that has only the `facts`.
    pub fn assuming<'f>(&self, facts: impl IntoIterator<Item = &'f Fact>) -> Model {
        let (mut model, mut rows) = (self.state.model.clone(), facts.into_iter().cloned().into_group_map());
        for Predicate { name, types, .. } in &self.state.program.predicates {
            let inputs = rows.remove(name).unwrap_or_default();
            let relation =
                Predicate { inputs, ..Predicate::new(assumed(name), types.clone(), Kind::Relation) };
            model.add(&relation).expect("a relation takes any rows");
        }
        model
    }

    /// The facts of the model that a rule derives from those that are `assumed`.
    pub fn conclusions(&self, number: usize, assumed: &Model) -> Vec<Fact> {
        let (rule, fuel) = (self.rules[number], &mut Fuel(usize::MAX));
        if rule.grouping.is_none() {
            let bindings = assumed.solve(&restricted(&rule.body), vec![Binding::new()], fuel);
            let rows =
                bindings.expect("a body has no fault").into_iter().filter_map(|it| assumed.heads(rule, it));
            let facts = rows.flat_map(|rows| rule.heads.iter().map(|head| head.predicate.clone()).zip(rows));
            return facts.filter(|(name, row)| assumed.contains(name, row)).collect();
        }
        let of = |rule: usize| (rule, bindings(assumed, &restricted(&self.rules[rule].body)));
        let holding = BTreeMap::from_iter(self.combined(number).into_iter().map(of));
        let is_met = |need: &Need| need.iter().any(|(rule, binding)| holding[rule].contains(binding));
        self.grouped[number]
            .iter()
            .filter(|(_, needs)| needs.iter().all(is_met))
            .map(|it| it.0.clone())
            .collect()
    }

    /// The least height of a proof of each fact that has one: the round in which it first follows.
    pub fn heights(&self) -> BTreeMap<Fact, usize> {
        let given = self
            .state
            .program
            .predicates
            .iter()
            .flat_map(|it| it.inputs.iter().map(|row| (it.name.clone(), row.clone())));
        let holding = given.filter(|(name, row)| self.state.model.contains(name, row));
        let mut heights = BTreeMap::from_iter(holding.map(|fact| (fact, 0)));
        for round in 1.. {
            let (assumed, before) = (self.assuming(heights.keys()), heights.len());
            for fact in (0..self.rules.len()).flat_map(|rule| self.conclusions(rule, &assumed)) {
                heights.entry(fact).or_insert(round);
            }
            if heights.len() == before {
                break;
            }
        }
        heights
    }

    /// The rules that add to the same totals as one, or else just that one.
    fn combined(&self, rule: usize) -> Vec<usize> {
        let adds_to = |it: &'a Rule| {
            (it.grouping == Some(Grouping::Accumulate(Fold::Total))).then(|| &it.heads[0].predicate)
        };
        match adds_to(self.rules[rule]) {
            None => vec![rule],
            function => self.rules.iter().positions(|other| adds_to(other) == function).collect(),
        }
    }

    /// The bindings of a rule that give each of some terms a value, by those values.
    fn groups(&self, rule: usize, terms: &[Term]) -> BTreeMap<Row, Need> {
        let mut groups = BTreeMap::<_, Need>::new();
        for binding in bindings(&self.state.model, &self.rules[rule].body) {
            if let Some(row) = values(terms, &binding) {
                groups.entry(row).or_default().push((rule, binding));
            }
        }
        groups
    }

    /// A least or greatest value, and a place in an order, need one binding for each element that they show. A total needs
    /// all that it adds up. The aggregates of one rule stand or fall together, so each needs what all of them do.
    fn needs(&self, number: usize) -> BTreeMap<Fact, Vec<Need>> {
        let (rule, model) = (self.rules[number], &self.state.model);
        let Some(grouping) = &rule.grouping else { return BTreeMap::new() };
        let (terms, combined) = (&rule.heads[0].terms[..], self.combined(number));
        let (keys, rules) =
            (&terms[..terms.len() - 1], combined.iter().map(|&at| self.rules[at].clone()).collect_vec());
        let facts = model.group(&rules, &mut Fuel(usize::MAX)).expect("the program has a model");
        let each = |members: &[(usize, Binding)]| members.iter().map(|it| vec![it.clone()]).collect_vec();
        let needs: Needs = match grouping {
            Grouping::Aggregate(all) if all.iter().all(|it| matches!(it.fold, Fold::Min | Fold::Max)) => {
                let mut witnesses = BTreeMap::<Row, Vec<Need>>::new();
                for (aggregate, head) in all.iter().zip_eq(&rule.heads) {
                    let input = aggregate.input.expect("only a count has no input");
                    let groups = self.groups(number, &[keys, &[input.into()]].concat());
                    for (_, row) in facts.iter().filter(|it| it.0 == head.predicate) {
                        witnesses.entry(row[..keys.len()].to_vec()).or_default().push(groups[row].clone());
                    }
                }
                Box::new(move |row| witnesses[&row[..keys.len()]].clone())
            }
            Grouping::Aggregate(_) => {
                let groups = self.groups(number, keys);
                Box::new(move |row| each(&groups[&row[..keys.len()]]))
            }
            Grouping::Accumulate(Fold::Total) => {
                let mut groups = BTreeMap::<Row, Need>::new();
                for (row, members) in
                    combined.iter().flat_map(|&at| self.groups(at, &self.rules[at].heads[0].terms))
                {
                    groups.entry(row[..keys.len()].to_vec()).or_default().extend(members);
                }
                Box::new(move |row| each(&groups[&row[..keys.len()]]))
            }
            Grouping::Accumulate(_) => {
                let groups = self.groups(number, terms);
                Box::new(move |row| vec![groups[row].clone()])
            }
            Grouping::Sequence(position) => {
                let at = column(terms, &(*position).into());
                let groups = self.groups(number, &without(terms, at));
                Box::new(move |row| vec![groups[&without(row, at)].clone()])
            }
            Grouping::RunningTotal { index, .. } => {
                let at = column(keys, &(*index).into());
                let groups = self.groups(number, &without(keys, at));
                Box::new(move |row| {
                    let members = &groups[&without(&row[..keys.len()], at)];
                    each(&members.iter().filter(|it| it.1[index] <= row[at]).cloned().collect_vec())
                })
            }
            Grouping::List { group } => {
                let groups = self.groups(number, terms);
                Box::new(move |row| {
                    let (key, elements) = row.split_at(group.len());
                    elements
                        .chunks(terms.len() - key.len())
                        .map(|it| groups[&[key, it].concat()].clone())
                        .collect()
                })
            }
        };
        let holding = facts.into_iter().filter(|(name, row)| model.contains(name, row));
        holding.map(|(name, row)| ((name.to_owned(), row.clone()), needs(&row))).collect()
    }
}

fn assumed(predicate: &str) -> String {
    format!("assumed {predicate}")
}

/// The same conjunction, in which each atom outside a negation reads only what is assumed.
fn restricted(conjunction: &[Literal]) -> Vec<Literal> {
    let literal = |literal: &Literal| match literal {
        Literal::Atom(atom) => Literal::Atom(Atom { predicate: assumed(&atom.predicate), ..atom.clone() }),
        Literal::Or(branches) => Literal::Or(branches.iter().map(|branch| restricted(branch)).collect()),
        other => other.clone(),
    };
    conjunction.iter().map(literal).collect()
}

fn bindings(model: &Model, body: &[Literal]) -> BTreeSet<Binding> {
    model.distinct_bindings(body, &mut Fuel(usize::MAX)).expect("a body has no fault")
}

fn column(terms: &[Term], term: &Term) -> usize {
    terms.iter().position(|other| other == term).expect("the head has it")
}

fn without<T: Clone>(items: &[T], at: usize) -> Vec<T> {
    [&items[..at], &items[at + 1..]].concat()
}
