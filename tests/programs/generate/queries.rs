//! Random recursions over small graphs, below one predicate that asks about them with bound arguments.
//!
//! Every rule is a path of *hops* between its head's first two arguments, so closures, linear recursions and
//! same generation all come up, and so do rules that just miss being one of those. A third column is a label
//! that is handed on, a length that adds up, or the least such length.

use itertools::Itertools;
use rand::prelude::*;

use super::values::pick;
use crate::builtin::{Comparator, Operator};
use crate::case::int_row;
use crate::oracle::{Fuel, Model};
use crate::syntax::{Fold, Grouping, Kind, Literal, Predicate, Program, Rule, Term, Variable};
use crate::value::Type;

/// The name of the only predicate to evaluate.
pub const QUERY: &str = "query";

const FUEL: usize = 60_000;

#[derive(Clone, Copy, PartialEq)]
enum Third {
    None,
    Label,
    Length,
    Least,
}

struct Drawer {
    rng: StdRng,
    nodes: i64,
    /// The predicates of two columns or more that earlier layers have completed.
    graphs: Vec<Predicate>,
    /// Those of one.
    lists: Vec<Predicate>,
    variables: usize,
}

/// The program of a seed. A layer that has no model within the fuel is drawn again.
pub fn program(seed: u64) -> Program {
    let mut rng = StdRng::seed_from_u64(seed);
    let nodes = pick(&mut rng, &[8, 14, 14, 90]);
    let mut drawer = Drawer { rng, nodes, graphs: vec![], lists: vec![], variables: 0 };
    let (mut program, mut model) = (Program::default(), Model::default());
    let layers = drawer.rng.random_range(1..=3);
    while program.layers.len() < layers + 2 {
        let name = format!("p{}", program.predicates.len());
        let (predicates, rules) = match program.layers.len() {
            0 => (drawer.inputs(), vec![]),
            at if at > layers => drawer.query(),
            at if at > 1 && drawer.rng.random() => drawer.helper(&name),
            _ => drawer.recursion(&name),
        };
        let mut next = model.clone();
        let is_sound = predicates.iter().all(|predicate| next.add(predicate).is_ok())
            && next.saturate(&rules, &mut Fuel(FUEL)).is_ok();
        if is_sound && (next.rows(&predicates[0].name).len() > 0 || drawer.rng.random_bool(0.1)) {
            let (lists, graphs): (Vec<_>, _) = predicates.iter().cloned().partition(|it| it.types.len() == 1);
            drawer.lists.extend(lists);
            drawer.graphs.extend(graphs);
            program.predicates.extend(predicates);
            program.layers.push(rules);
            model = next;
        }
    }
    program
}

fn relation(name: &str, arity: usize) -> Predicate {
    Predicate::new(name, vec![Type::Int; arity], Kind::Relation)
}

fn read<const N: usize>(predicate: &Predicate, terms: [&Term; N]) -> Literal {
    let terms = terms.into_iter().cloned().chain([Term::Wildcard]);
    Literal::Atom(predicate.atom(terms.take(predicate.types.len())))
}

fn derive(predicate: &Predicate, terms: [&Term; 3], body: Vec<Literal>) -> Rule {
    Rule::new(vec![predicate.atom(terms.into_iter().take(predicate.types.len()).cloned())], body)
}

impl Drawer {
    fn fresh<const N: usize>(&mut self) -> [Term; N] {
        [(); N].map(|()| {
            self.variables += 1;
            Variable { number: self.variables, ty: Type::Int }.into()
        })
    }

    fn node(&mut self) -> Term {
        Term::int(self.rng.random_range(0..self.nodes))
    }

    /// Gives a predicate rows, as facts or through the API. A third column has few values.
    fn fill(&mut self, mut predicate: Predicate, count: i64) -> Predicate {
        let limits = &[self.nodes, self.nodes, 2][..predicate.types.len()];
        let rows =
            (0..count).map(|_| int_row(limits.iter().map(|&it| self.rng.random_range(0..it)).collect_vec()));
        let rows = rows.collect();
        *(if self.rng.random_bool(0.25) { &mut predicate.facts } else { &mut predicate.inputs }) = rows;
        predicate
    }

    fn inputs(&mut self) -> Vec<Predicate> {
        let (nodes, some) = (self.nodes, pick(&mut self.rng, &[0, 1, 1, 1, 1, 1, 1, 1]));
        let sizes = [
            ("a", 2, nodes),
            ("b", 2, nodes * some),
            ("c", 3, nodes * 3 / 2),
            ("few", 1, 3 * some),
            ("most", 1, nodes * 3),
        ];
        sizes.map(|(name, arity, count)| self.fill(relation(name, arity), count)).into()
    }

    /// Most often the last.
    fn graph(&mut self, rng: &mut StdRng) -> Predicate {
        pick(rng, &[pick(&mut rng.clone(), &self.graphs), self.graphs[self.graphs.len() - 1].clone()])
    }

    /// Literals that bind `from`, `to` and `third`. One `kind` always gives the same ones.
    fn hop(&mut self, kind: u64, [from, to]: [&Term; 2], third: Option<&Term>) -> Vec<Literal> {
        let rng = &mut StdRng::seed_from_u64(kind);
        let ([middle], one, other) = (self.fresh(), self.graph(rng), pick(rng, &self.graphs));
        let mut body = match (third, rng.random_range(0..10)) {
            (Some(third), _) => vec![read(&self.graphs[2], [from, to, third])],
            (_, 0) => vec![read(&one, [from, &middle]), read(&other, [&middle, to])],
            (_, 1) => vec![Literal::Or(vec![vec![read(&one, [from, to])], vec![read(&other, [to, from])]])],
            (_, 2) => {
                let next = Term::arithmetic(middle.clone(), Operator::Add, Term::int(1));
                vec![read(&one, [from, &middle]), Literal::Compare(to.clone(), Comparator::Equal, next)]
            }
            (_, 3) => vec![read(&one, [to, from])],
            _ => vec![read(&one, [from, to])],
        };
        if rng.random_bool(0.25) {
            body.push(self.test(rng, [from, to]));
        }
        body
    }

    fn test(&mut self, rng: &mut StdRng, terms: [&Term; 2]) -> Literal {
        let [one, other] = pick(rng, &[terms, [terms[1], terms[0]]]);
        match rng.random_range(0..4) {
            0 => Literal::Not(vec![read(&self.graph(rng), [one, other])]),
            1 => Literal::Not(vec![read(&pick(rng, &self.lists), [one])]),
            2 => read(&pick(rng, &self.lists[1..]), [one]),
            _ => Literal::Compare(one.clone(), Comparator::NotEqual, other.clone()),
        }
    }

    fn recursion(&mut self, name: &str) -> (Vec<Predicate>, Vec<Rule>) {
        let third = pick(
            &mut self.rng,
            &[Third::None, Third::None, Third::None, Third::Label, Third::Length, Third::Least],
        );
        let mut members = vec![];
        for suffix in pick(&mut self.rng, &[&[""][..], &[""], &[""], &["x", "y"]]) {
            let (arity, rows) =
                (if third == Third::None { 2 } else { 3 }, pick(&mut self.rng, &[0, 0, 0, 3]));
            let kind = if third == Third::Least { Kind::Function(2) } else { Kind::Relation };
            members.push(self.fill(Predicate { kind, ..relation(&format!("{name}{suffix}"), arity) }, rows));
        }
        let (first, [x, y, w]) = (self.rng.random(), self.fresh());
        let mut rules = vec![derive(&members[0], [&x, &y, &w], self.step(first, [&x, &y, &w], third))];
        if self.rng.random_bool(0.25) {
            rules.push(derive(&members[0], [&x, &x, &Term::int(0)], vec![read(&self.lists[1], [&x])]));
        }
        if rules.len() > 1 && self.rng.random() {
            rules.remove(0);
        }
        for (head, call) in members.iter().circular_tuple_windows() {
            for _ in 0..pick(&mut self.rng, &[1, 1, 2]) {
                let kind = if self.rng.random() { first } else { self.rng.random() };
                rules.push(self.recursive_rule(head, call, kind, third));
            }
        }
        let grouping = (third == Third::Least).then_some(Grouping::Accumulate(Fold::Min));
        (members, rules.into_iter().map(|rule| Rule { grouping: grouping.clone(), ..rule }).collect())
    }

    /// A hop that, if it has a length, goes upward, so that lengths are finite.
    fn step(&mut self, kind: u64, [from, to, w]: [&Term; 3], third: Third) -> Vec<Literal> {
        let mut body = self.hop(kind, [from, to], Some(w).filter(|_| third != Third::None));
        body.extend(
            (third == Third::Length).then(|| Literal::Compare(from.clone(), Comparator::Less, to.clone())),
        );
        body
    }

    fn recursive_rule(&mut self, head: &Predicate, call: &Predicate, kind: u64, third: Third) -> Rule {
        let [x, y, a, b, v, w] = self.fresh();
        let w = if third == Third::Label { v.clone() } else { w };
        let mut body = match self.rng.random_range(0..10) {
            0..=2 => [vec![read(call, [&x, &a, &v])], self.step(kind, [&a, &y, &w], third)].concat(),
            3..=5 => [self.step(kind, [&x, &a, &w], third), vec![read(call, [&a, &y, &v])]].concat(),
            6 | 7 => vec![read(call, [&x, &a, &v]), read(head, [&a, &y, &w])],
            shape => {
                let middle = read(call, if shape == 8 { [&a, &b, &v] } else { [&b, &a, &v] });
                [self.step(kind, [&x, &a, &w], third), vec![middle], self.hop(kind, [&y, &b], None)].concat()
            }
        };
        if self.rng.random_bool(0.15) {
            let (rng, other) = (&mut self.rng.clone(), pick(&mut self.rng, &[&x, &y]));
            body.push(self.test(rng, [other, &a]));
        }
        let total = if matches!(third, Third::Length | Third::Least) {
            Term::arithmetic(v, Operator::Add, w)
        } else {
            v
        };
        derive(head, [&x, &y, &total], body)
    }

    /// A union of hops, or an aggregate of one.
    fn helper(&mut self, name: &str) -> (Vec<Predicate>, Vec<Rule>) {
        let ([x, y], kinds) = (self.fresh(), [self.rng.random(), self.rng.random()]);
        let fold = pick(&mut self.rng, &[None, None, Some(Fold::Total), Some(Fold::Min)]);
        let helper =
            Predicate { kind: fold.map_or(Kind::Relation, |_| Kind::Function(1)), ..relation(name, 2) };
        let rules = kinds[..self.rng.random_range(1..=2)].iter().map(|&kind| {
            let [x, y] = if fold.is_none() || kind % 2 == 0 { [&x, &y] } else { [&y, &x] };
            let mut body = vec![read(&self.graphs[self.graphs.len() - 1], [x, y])];
            if fold.is_none() {
                body = self.hop(kind, [x, y], None);
            }
            Rule { grouping: fold.map(Grouping::Accumulate), ..derive(&helper, [x, y, y], body) }
        });
        let rules = rules.collect();
        (vec![helper], rules)
    }

    fn query(&mut self) -> (Vec<Predicate>, Vec<Rule>) {
        let query = relation(QUERY, 3);
        let rules = (0..pick(&mut self.rng, &[1, 1, 2])).map(|at| {
            let [x, y, z, w] = self.fresh();
            let is = |node| Literal::Compare(x.clone(), Comparator::Equal, node);
            let mut body = vec![match self.rng.random_range(0..8 + 3 * at) {
                0..=2 => is(self.node()),
                3 => Literal::Or(vec![vec![is(self.node())], vec![is(self.node())]]),
                4 | 5 => read(&pick(&mut self.rng, &self.lists), [&x]),
                6 => read(&self.graphs[0], [&x, &pick(&mut self.rng, &[Term::Wildcard, y.clone()])]),
                7 => read(&self.graphs[1].clone(), [&self.node(), &x]),
                _ => read(&query, [&Term::Wildcard, &x]),
            }];
            let last = self.graphs[self.graphs.len() - 1].clone();
            let is_labelled = last.types.len() == 3 && self.rng.random_bool(0.4);
            let w = if is_labelled || last.types.len() < 3 { Term::int(1) } else { w };
            body.push(read(&last, if self.rng.random() { [&x, &y, &w] } else { [&y, &x, &w] }));
            let rng = &mut StdRng::seed_from_u64(self.rng.random());
            match rng.random_range(0..6) {
                0 => body.push(self.test(rng, [&x, &y])),
                1 => {
                    body.extend(self.hop(rng.random(), [&y, &z], None));
                    return derive(&query, [&x, &z, &w], body);
                }
                _ => {}
            }
            derive(&query, [&x, &y, &w], body)
        });
        let rules = rules.collect();
        (vec![query], rules)
    }
}

/// One of the general random programs, with a query for a part of a row of each of two derived predicates.
pub fn above(mut program: Program, model: &Model, seed: u64) -> Program {
    let (rng, mut rules) = (&mut StdRng::seed_from_u64(seed), vec![]);
    let derived = program.derived();
    let can_ask = |it: &&Predicate| derived.contains(&*it.name) && !it.types.iter().any(|ty| ty.is_entity());
    let mut parts = vec![];
    for predicate in program.predicates.iter().filter(can_ask).choose_multiple(rng, 2) {
        let Some(row) = model.rows(&predicate.name).choose(rng).filter(|row| !row.is_empty()) else {
            continue;
        };
        let bound = [(); 2].map(|()| rng.random_range(0..row.len()));
        let term = |(number, &ty): (usize, &Type)| match bound.contains(&number) {
            true => Term::Constant(row[number].clone()),
            false => Variable { number, ty }.into(),
        };
        let terms = predicate.types.iter().enumerate().map(term).collect_vec();
        let part = Predicate::new(format!("{QUERY}{}", parts.len()), predicate.types.clone(), Kind::Relation);
        rules.push(Rule::new(vec![part.atom(terms.clone())], vec![Literal::Atom(predicate.atom(terms))]));
        parts.push(part);
    }
    program.predicates.extend(parts);
    program.layers.push(rules);
    program
}
