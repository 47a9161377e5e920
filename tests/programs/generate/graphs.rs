//! Small graphs, and the plain rules over them that an engine has special ways for: cyclic bodies, and linear
//! recursions that leave a column alone.

use itertools::Itertools;
use rand::prelude::*;

use super::values::pick;
use super::{Draft, Drawer, Generator};
use crate::builtin::Comparator;
use crate::syntax::{Aggregate, Atom, Fold, Grouping, Kind, Literal, Predicate, Rule, Term, Variable};
use crate::value::{Row, Type, Value};

/// The inputs. A node is one column or several, and rules name it by a number.
pub struct Graph<'a> {
    /// `(node, node, weight)`
    pub edge: &'a Predicate,
    /// `(node, weight)`
    pub start: &'a Predicate,
    /// `(node, node)`
    pub link: &'a Predicate,
    /// `(node)`
    pub mark: &'a Predicate,
}

impl Generator {
    /// Weights that are numbers are small and not negative, so that no sum of them overflows or falls for ever.
    pub fn add_graph(&mut self, weight: Type) {
        let (rng, domain) = (&mut self.rng, &self.domain);
        let types = (0..pick(rng, &[1, 1, 1, 1, 2, 3])).map(|_| domain.ty(rng)).collect_vec();
        let columns = types.iter().map(|&ty| domain.members(rng, ty, domain.size())).collect_vec();
        let node = |at: usize| columns.iter().map(|column| column[at % column.len()].clone()).collect();
        let nodes: Vec<Row> = (0..domain.size()).map(node).collect();
        let (size, hub_share) = (nodes.len(), pick(rng, &[0.0, 0.2]));
        let tables = [("edge", 2, true, size * 2), ("start", 1, true, 3), ("link", 2, false, size * 3)];
        for (name, ends, weighted, count) in tables.into_iter().chain([("mark", 1, false, size / 2)]) {
            let row = |_| {
                let end = |_| if rng.random_bool(hub_share) { nodes[0].clone() } else { pick(rng, &nodes) };
                let mut row = (0..ends).flat_map(end).collect_vec();
                let number = rng.random_range(0..12);
                row.extend(weighted.then(|| match weight {
                    Type::Int => Value::Int(number),
                    Type::Decimal => Value::decimal(number * 35, 2),
                    Type::Float => Value::float(number as f64 * 0.3),
                    _ => domain.member(rng, weight),
                }));
                row
            };
            let inputs: Vec<Row> = (0..count).map(row).collect();
            let types = inputs[0].iter().map(Value::ty).collect();
            let table = Predicate { inputs, ..Predicate::new(name, types, Kind::Relation) };
            self.model.add(&table).expect("a relation takes any rows");
            self.program.predicates.push(table);
        }
    }
}

impl Graph<'_> {
    pub fn weight(&self) -> Type {
        self.start.types[self.mark.types.len()]
    }

    /// The columns of so many nodes.
    pub fn types(&self, nodes: usize) -> Vec<Type> {
        self.mark.types.repeat(nodes)
    }

    pub fn terms(&self, nodes: &[usize]) -> Vec<Term> {
        let columns = nodes.iter().cartesian_product(self.mark.types.iter().enumerate());
        columns.map(|(node, (at, &ty))| Variable { number: at * 26 + node, ty }.into()).collect()
    }

    /// An atom of some nodes, and then of other terms.
    pub fn atom(&self, predicate: &Predicate, nodes: &[usize], rest: &[Term]) -> Atom {
        predicate.atom([&self.terms(nodes), rest].concat())
    }

    pub fn read(&self, predicate: &Predicate, nodes: &[usize], rest: &[Term]) -> Literal {
        Literal::Atom(self.atom(predicate, nodes, rest))
    }

    /// Some edge or link, either way round.
    fn hop(&self, mut ends: [usize; 2], rng: &mut StdRng) -> Literal {
        ends.shuffle(rng);
        match rng.random_bool(0.75) {
            true => self.read(self.link, &ends, &[]),
            false => self.read(self.edge, &ends, &[Term::Wildcard]),
        }
    }

    /// Often nothing, or else a condition on one or both of two nodes.
    pub fn filter(&self, [one, other]: [usize; 2], rng: &mut StdRng) -> Option<Literal> {
        let first = |node| self.terms(&[node]).remove(0);
        match rng.random_range(0..9) {
            0 => Some(self.read(self.mark, &[one], &[])),
            1 => Some(Literal::Not(vec![self.read(self.mark, &[other], &[])])),
            2 => Some(Literal::Not(vec![self.hop([one, other], rng)])),
            3 => Some(Literal::Compare(first(one), Comparator::NotEqual, first(other))),
            4 => Some(Literal::Compare(first(one), Comparator::Less, first(other))),
            _ => None,
        }
    }
}

/// A triangle, a square, a square with a diagonal, a clique of four, a pentagon, and a triangle with a tail.
const PATTERNS: [&[[usize; 2]]; 6] = [
    &[[0, 1], [1, 2], [2, 0]],
    &[[0, 1], [1, 2], [2, 3], [3, 0]],
    &[[0, 1], [1, 2], [2, 0], [2, 3], [3, 0]],
    &[[0, 1], [1, 2], [2, 0], [2, 3], [3, 0], [3, 1]],
    &[[0, 1], [1, 2], [2, 3], [3, 4], [4, 0]],
    &[[0, 1], [1, 2], [2, 0], [2, 3]],
];

impl<'a> Drawer<'a> {
    pub fn graph(&self) -> Graph<'a> {
        let [edge, start, link, mark, ..] = self.complete else { panic!("the graph comes first") };
        Graph { edge, start, link, mark }
    }

    /// The matches of a pattern: listed, projected, counted, or fed back into some of its atoms.
    pub fn cycle(&mut self) -> Option<Draft> {
        let (graph, mut draft) = (self.graph(), Draft::default());
        let pattern = pick(self.rng, &PATTERNS);
        let mut nodes = pattern.iter().flatten().copied().unique().collect_vec();
        let mut body = pattern.iter().map(|&ends| graph.hop(ends, self.rng)).collect_vec();
        nodes.shuffle(self.rng);
        body.extend(graph.filter([nodes[0], nodes[1]], self.rng));
        match self.rng.random_range(0..5) {
            0..=1 => {
                nodes.truncate(pick(self.rng, &[1, 2, 5, 5]));
                let found = self.introduce(&mut draft, "found", graph.types(nodes.len()), Kind::Relation);
                draft.rules.push(Rule::new(vec![graph.atom(&found, &nodes, &[])], body));
            }
            2 => {
                nodes.truncate(self.rng.random_range(0..2));
                let (keys, output) = (graph.types(nodes.len()), Variable { number: 13, ty: Type::Int });
                let kind = Kind::Function(keys.len());
                let count = self.introduce(&mut draft, "found", [keys, vec![Type::Int]].concat(), kind);
                let grouping =
                    Grouping::Aggregate(vec![Aggregate { fold: Fold::Count, input: None, output }]);
                let heads = vec![graph.atom(&count, &nodes, &[output.into()])];
                draft.rules.push(Rule { heads, body, grouping: Some(grouping) });
            }
            _ => {
                let found = self.introduce(&mut draft, "found", graph.types(2), Kind::Relation);
                for at in 0..self.rng.random_range(1..=3) {
                    body[at] = graph.read(&found, &pattern[at], &[]);
                }
                let seed = vec![graph.hop([0, 1], self.rng)];
                draft.rules.push(Rule::new(vec![graph.atom(&found, &[0, 1], &[])], seed));
                draft.rules.push(Rule::new(vec![graph.atom(&found, &nodes[..2], &[])], body));
            }
        }
        Some(draft)
    }

    /// One or two predicates, whose recursive rules all pass on the node at one position.
    pub fn linear_recursion(&mut self) -> Option<Draft> {
        let (graph, mut draft) = (self.graph(), Draft::default());
        let arity = pick(self.rng, &[2, 2, 2, 3, 3, 4]);
        let members = (0..pick(self.rng, &[1, 1, 2]))
            .map(|_| self.introduce(&mut draft, "walk", graph.types(arity), Kind::Relation))
            .collect_vec();
        let (nodes, kept) = ((0..arity).collect_vec(), self.rng.random_range(0..arity));
        let mut seed = (1..arity).map(|at| graph.hop([at - 1, at], self.rng)).collect_vec();
        seed.extend((2..arity).map(|at| graph.read(graph.mark, &[at], &[])));
        draft.rules.push(Rule::new(vec![graph.atom(&members[0], &nodes, &[])], seed));

        let steps = members.iter().circular_tuple_windows().collect_vec().repeat(pick(self.rng, &[1, 1, 2]));
        for (source, target) in steps {
            let free = nodes.iter().copied().filter(|&at| at != kept).collect_vec();
            let (moved, mut next) = (pick(self.rng, &free), nodes.clone());
            let mut body = vec![graph.read(source, &nodes, &[]), graph.hop([moved, 5], self.rng)];
            if self.rng.random() {
                body.reverse();
            }
            next[moved] = 5;
            match self.rng.random_range(0..6) {
                0 => body.push(graph.hop([kept, 6], self.rng)),
                1 => {
                    body.push(graph.hop([5, 6], self.rng));
                    next[moved] = 6;
                }
                2 => next.swap(moved, pick(self.rng, &free)),
                _ => {}
            }
            body.extend(graph.filter([kept, 5], self.rng));
            draft.rules.push(Rule::new(vec![graph.atom(target, &next, &[])], body));
        }
        Some(draft)
    }
}
