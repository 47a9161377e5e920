//! A program while predicates and rules are being added to it.

use std::collections::{BTreeMap, HashMap};

use corsac_frontend::{Atom, Column, Literal, Predicate, PredicateId, Program, Rule, Term, Variable};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::traits::{Standing, Trait, Traits};
use crate::specialize::add_hidden;
use crate::specialize::strata::Predicates;
use crate::walk;

/// Its strata are those of the original until [`Draft::stratify`]. A rule with no head is dead.
pub(super) struct Draft {
    pub program: Program,
    pub traits: Traits,
    /// The relations of values that are asked for.
    pub demands: Predicates,
    /// The copies of each predicate. They mean nothing unless it has been restricted.
    pub copies: BTreeMap<PredicateId, Vec<PredicateId>>,
    /// How many new predicates have asked for each name.
    namesakes: HashMap<String, usize>,
}

/// Where a reader finds a restricted predicate, and where it puts the values of its bound columns.
#[derive(Clone, Copy)]
pub(super) struct Port {
    pub copy: PredicateId,
    pub demand: PredicateId,
}

/// How much a draft had at some time.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub predicates: usize,
    pub rules: usize,
    constraints: usize,
}

impl Draft {
    pub fn new(program: &Program, traits: Traits) -> Self {
        let (demands, copies, namesakes) = Default::default();
        Self { program: program.clone(), traits, demands, copies, namesakes }
    }

    /// Adds a copy of a predicate, named for which columns are bound and which are free.
    pub fn add_copy(&mut self, original: PredicateId, bound: &[usize]) -> PredicateId {
        let predicate = self.program[original].clone();
        let letter = |column| if bound.contains(&column) { 'b' } else { 'f' };
        let copy =
            self.add(original, &String::from_iter((0..predicate.columns.len()).map(letter)), predicate);
        self.copies.entry(original).or_default().push(copy);
        copy
    }

    /// Adds a relation that serves `original`.
    pub fn add_relation(&mut self, original: PredicateId, role: &str, columns: Vec<Column>) -> PredicateId {
        let predicate = Predicate { columns, keys: None, best: None, ..self.program[original].clone() };
        self.add(original, role, predicate)
    }

    /// Adds the relation that holds the values asked of some columns.
    pub fn add_asked(&mut self, original: PredicateId, bound: &[usize]) -> PredicateId {
        let id = self.add_relation(original, "asked", walk::pick(&self.program[original].columns, bound));
        self.demands.insert(id);
        id
    }

    /// Adds a predicate like `predicate` that serves `original`.
    pub fn add(&mut self, original: PredicateId, role: &str, predicate: Predicate) -> PredicateId {
        let name = format!("{}${role}", predicate.name);
        let name = match self.namesakes.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => name,
            count => format!("{name}{count}"),
        };
        let id = add_hidden(&mut self.program, original, Predicate { name, ..predicate });
        self.traits.0.push(Trait::new(&self.program[id], None, Standing::Decided));
        id
    }

    /// Adds a rule, unless it only derives what it reads.
    pub fn add_rule(&mut self, rule: Rule) {
        if !rule.heads.iter().all(|head| rule.body.contains(&Literal::Atom(head.clone()))) {
            self.program.rules.push(rule);
        }
    }

    /// An atom of a predicate over distinct variables, and a rule that has nothing but those variables.
    pub fn blank(&self, predicate: PredicateId) -> (Atom, Rule) {
        let Predicate { columns, place, .. } = &self.program[predicate];
        let mut variables = Vec::new();
        let terms = fresh_terms(&mut variables, "value", columns);
        let rule = Rule { heads: vec![], body: vec![], grouping: None, variables, place: place.clone() };
        (Atom { predicate, terms }, rule)
    }

    pub fn mark(&self) -> Mark {
        let Program { predicates, rules, constraints, .. } = &self.program;
        Mark { predicates: predicates.len(), rules: rules.len(), constraints: constraints.len() }
    }

    pub fn roll_back(&mut self, mark: Mark) {
        self.program.predicates.truncate(mark.predicates);
        self.program.rules.truncate(mark.rules);
        self.program.constraints.truncate(mark.constraints);
        self.traits.0.truncate(mark.predicates);
        self.demands.split_off(&PredicateId(mark.predicates));
    }

    /// Finds the traits of the predicates that are new since `mark`, whose rules are the new ones.
    pub fn measure(&mut self, mark: Mark) {
        let mut graph = DiGraph::<Vec<&Rule>, ()>::new();
        let new = mark.predicates..self.program.predicates.len();
        let nodes = Vec::from_iter(new.map(|_| graph.add_node(vec![])));
        let node = |id: PredicateId| id.0.checked_sub(mark.predicates).map(|at| nodes[at]);
        for rule in &self.program.rules[mark.rules..] {
            for head in rule.heads.iter().filter_map(|head| node(head.predicate)) {
                graph[head].push(rule);
                rule.for_each_atom(|atom| graph.extend_with_edges(node(atom.predicate).map(|it| (head, it))));
            }
        }
        for mut cycle in kosaraju_scc(&graph) {
            cycle.sort_unstable();
            let members =
                Vec::from_iter(cycle.iter().map(|node| PredicateId(mark.predicates + node.index())));
            let rules = Vec::from_iter(cycle.iter().flat_map(|&node| graph[node].iter().copied()));
            let recursive = cycle.len() > 1 || graph.contains_edge(cycle[0], cycle[0]);
            self.traits.measure(&members, &rules, recursive);
        }
    }

    /// Drops the dead rules, and finds the strata of the others.
    pub fn stratify(&mut self) {
        self.program.rules.retain(|rule| !rule.heads.is_empty());
        // Only a loop keeps the best values, so a copy that has left its cycle gets one of its own.
        for id in (0..self.program.predicates.len()).map(PredicateId) {
            if self.program[id].best.is_some() && self.traits[id].cycle.is_none() {
                let (atom, blank) = self.blank(id);
                let rule = Rule { heads: vec![atom.clone()], body: vec![Literal::Atom(atom)], ..blank };
                self.program.rules.push(rule);
            }
        }
        self.program.strata = corsac_frontend::stratify(&self.program);
    }
}

/// A new variable for each column.
pub(super) fn fresh_terms(variables: &mut Vec<Variable>, name: &str, columns: &[Column]) -> Vec<Term> {
    columns.iter().map(|column| Term::Variable(walk::fresh(variables, name, column.ty))).collect()
}

/// The terms of an atom, as arguments of another predicate.
pub(super) fn renamed(atom: &Atom, predicate: PredicateId) -> Atom {
    Atom { predicate, terms: atom.terms.clone() }
}

/// Some columns of an atom, as arguments of another predicate.
pub(super) fn projected(atom: &Atom, columns: &[usize], predicate: PredicateId) -> Atom {
    Atom { predicate, terms: walk::pick(&atom.terms, columns) }
}
