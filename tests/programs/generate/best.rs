//! Recursions through `min` and `max`, over the inputs of `graphs`.

use rand::prelude::*;

use super::graphs::Graph;
use super::values::pick;
use super::{Draft, Drawer};
use crate::builtin::{Comparator, Function, Operator};
use crate::syntax::{Aggregate, Fold, Grouping, Kind, Literal, Predicate, Rule, Term, Variable};
use crate::value::{Type, Value};

/// The nodes: one that a function may have as a further key, and three that are steps apart.
const SOURCE: usize = 0;
const X: usize = 1;
const Y: usize = 2;
const Z: usize = 3;

/// One recursion in the making.
struct Paths<'d, 'a> {
    drawer: &'d mut Drawer<'a>,
    graph: Graph<'a>,
    draft: Draft,
    fold: Fold,
    /// Where the source stands among the keys, if it is one.
    source: Option<usize>,
}

impl Drawer<'_> {
    /// A function of each node or pair of nodes, with its first values and one or two ways to better ones.
    pub fn best_paths(&mut self) -> Option<Draft> {
        let fold = pick(self.rng, &[Fold::Min, Fold::Min, Fold::Max]);
        let source = pick(self.rng, &[None, None, None, Some(0), Some(1)]);
        let mut paths = Paths { graph: self.graph(), drawer: self, draft: Draft::default(), fold, source };
        let function = paths.function(paths.keys(X).len());
        paths.begin(&function);
        (0..pick(paths.drawer.rng, &[1, 1, 2])).for_each(|_| paths.extend(&function));
        Some(paths.draft)
    }
}

impl Paths<'_, '_> {
    /// Variables of the weights' type.
    fn values(&self) -> [Term; 3] {
        [20, 21, 22].map(|number| Variable { number, ty: self.graph.weight() }.into())
    }

    fn keys(&self, node: usize) -> Vec<usize> {
        let mut keys = vec![node];
        self.source.into_iter().for_each(|at| keys.insert(at, SOURCE));
        keys
    }

    fn function(&mut self, nodes: usize) -> Predicate {
        let keys = self.graph.types(nodes);
        let kind = Kind::Function(keys.len());
        self.drawer.introduce(&mut self.draft, "best", [keys, vec![self.graph.weight()]].concat(), kind)
    }

    fn helper(&mut self, values: usize) -> Predicate {
        let types = [self.graph.types(self.keys(X).len()), vec![self.graph.weight(); values]].concat();
        self.drawer.introduce(&mut self.draft, "offer", types, Kind::Relation)
    }

    fn at(&self, predicate: &Predicate, node: usize, values: &[&Term]) -> Literal {
        self.graph.read(predicate, &self.keys(node), &Vec::from_iter(values.iter().copied().cloned()))
    }

    fn edge(&self, ends: [usize; 2], weight: &Term) -> Literal {
        self.graph.read(self.graph.edge, &ends, std::slice::from_ref(weight))
    }

    fn derive(&mut self, helper: &Predicate, node: usize, values: &[Term], body: Vec<Literal>) {
        self.draft.rules.push(Rule::new(vec![self.graph.atom(helper, &self.keys(node), values)], body));
    }

    /// Adds a rule that offers `value`, in either spelling.
    fn offer(&mut self, function: &Predicate, keys: &[usize], mut value: Term, mut body: Vec<Literal>) {
        let mut grouping = Grouping::Accumulate(self.fold);
        if self.drawer.rng.random() {
            let [input, output] = [23, 24].map(|number| Variable { number, ty: value.ty() });
            body.push(Literal::Compare(input.into(), Comparator::Equal, value));
            grouping = Grouping::Aggregate(vec![Aggregate { fold: self.fold, input: Some(input), output }]);
            value = output.into();
        }
        let heads = vec![self.graph.atom(function, keys, &[value])];
        self.draft.rules.push(Rule { heads, body, grouping: Some(grouping) });
    }

    /// A value that is no better than `value`, if `weight` is an input's.
    fn step(&mut self, value: &Term, weight: &Term) -> Term {
        let (ty, falls) = (value.ty(), self.fold == Fold::Min);
        let (value, weight) = (value.clone(), weight.clone());
        match self.drawer.rng.random_range(0..if ty.is_numeric() { 8 } else { 2 }) {
            0 => value,
            1 => self.worse(value, weight),
            2 if falls => {
                let doubled = Term::arithmetic(Value::Int(2), Operator::Multiply, value);
                Term::arithmetic(weight, Operator::Add, doubled)
            }
            _ => Term::arithmetic(value, if falls { Operator::Add } else { Operator::Subtract }, weight),
        }
    }

    fn worse(&self, one: Term, other: Term) -> Term {
        let function = match (one.ty(), self.fold) {
            (Type::Boolean, Fold::Min) => Function::Or,
            (Type::Boolean, _) => Function::And,
            (ty, Fold::Min) => Function::Max(ty),
            (ty, _) => Function::Min(ty),
        };
        Term::Call(function, vec![one, other])
    }

    /// That `value` is as good as some weight.
    fn bound(&mut self, value: &Term) -> Literal {
        let limit = pick(self.drawer.rng, &self.graph.edge.inputs).pop().expect("an edge has a weight");
        let passes = match self.fold {
            Fold::Min => [Comparator::Less, Comparator::LessOrEqual],
            _ => [Comparator::Greater, Comparator::GreaterOrEqual],
        };
        Literal::Compare(value.clone(), pick(self.drawer.rng, &passes), limit.into())
    }

    /// The first values come from a rule of either kind, and at times from an input too.
    fn begin(&mut self, function: &Predicate) {
        let [_, _, w] = self.values();
        let body = match self.source {
            Some(_) => vec![self.edge([SOURCE, X], &w)],
            None => vec![self.graph.read(self.graph.start, &[X], std::slice::from_ref(&w))],
        };
        match self.drawer.rng.random_bool(0.8) {
            true => self.offer(function, &self.keys(X), w, body),
            false => self.derive(function, X, &[w], body),
        }
        self.load(0);
    }

    /// At times gives the draft's predicate `at`, which has one value, a row of its own.
    fn load(&mut self, at: usize) {
        let (predicate, row) =
            (&mut self.draft.predicates[at], pick(self.drawer.rng, &self.graph.edge.inputs));
        let row = row[row.len() - predicate.types.len()..].to_vec();
        match self.drawer.rng.random_range(0..6) {
            0 => predicate.facts.push(row),
            1 => predicate.inputs.push(row),
            _ => {}
        }
    }

    /// Adds a way from the values of `function` to more of them.
    fn extend(&mut self, function: &Predicate) {
        let [u, v, w] = self.values();
        let (mut value, mut end) = (self.step(&v, &w), Y);
        let mut body = vec![self.at(function, X, &[&v]), self.edge([X, Y], &w)];
        body.extend(self.graph.filter([X, Y], self.drawer.rng).filter(|_| self.drawer.rng.random()));
        if self.drawer.rng.random_bool(0.2) {
            let bounded = pick(self.drawer.rng, &[&v, &value]);
            body.push(self.bound(bounded));
        }
        match (self.drawer.rng.random_range(0..14), self.source) {
            (0, _) => body[1] = Literal::Or([[X, Y], [Y, X]].map(|ends| vec![self.edge(ends, &w)]).into()),
            // The candidates have a helper, which may pass them on by itself.
            (kind @ 1..=4, _) => {
                let helper = self.helper(1);
                self.load(self.draft.predicates.len() - 1);
                self.derive(&helper, Y, &[value], body);
                (value, body) = (u.clone(), vec![self.at(&helper, Y, &[&u])]);
                let onward = vec![body[0].clone(), self.graph.read(self.graph.link, &[Y, Z], &[])];
                match kind {
                    1 => self.derive(&helper, Z, &[u], onward),
                    2 => (end, body) = (Z, onward),
                    _ => {}
                }
            }
            (5, _) => {
                let helper = self.helper(2);
                self.derive(&helper, Y, &[v.clone(), value], body);
                (value, body) = (self.worse(v.clone(), u.clone()), vec![self.at(&helper, Y, &[&v, &u])]);
                if self.drawer.rng.random() {
                    body.push(self.graph.read(self.graph.link, &[Y, Z], &[]));
                    end = Z;
                }
            }
            // Only whether a value is good enough is passed on.
            (6, _) => {
                let (helper, test) = (self.helper(0), self.bound(&v));
                self.derive(&helper, X, &[], vec![body[0].clone(), test]);
                (value, body) = (w.clone(), vec![self.at(&helper, X, &[]), self.edge([X, Y], &w)]);
            }
            // A second function takes turns with the first. For numbers it may be the mirror image.
            (7..=8, _) => {
                let (other, fold) = (self.function(self.keys(X).len()), self.fold);
                let is_mirrored = v.ty().is_numeric() && self.drawer.rng.random();
                let seen = |term| match is_mirrored {
                    true => Term::arithmetic(Value::Int(0), Operator::Subtract, term),
                    false => term,
                };
                self.fold = if is_mirrored == (fold == Fold::Min) { Fold::Max } else { Fold::Min };
                self.offer(&other, &self.keys(Y), seen(value), body);
                self.fold = fold;
                (value, end) = (self.step(&seen(u.clone()), &w), Z);
                body = vec![self.at(&other, Y, &[&u]), self.edge([Y, Z], &w)];
            }
            // A function with no keys holds the best of all.
            (9, None) => {
                let overall = self.function(0);
                self.offer(&overall, &[], value, body);
                value = self.step(&u, &w);
                let marked = self.graph.read(self.graph.mark, &[X], &[]);
                body = vec![self.graph.read(&overall, &[], &[u]), marked, self.edge([X, Y], &w)];
            }
            (10, None) => {
                let linked =
                    vec![self.at(function, Z, &[&v]), self.graph.read(self.graph.link, &[Z, X], &[])];
                body[0] = Literal::Or(vec![vec![body[0].clone()], linked]);
            }
            // Two paths are joined.
            (9..=12, Some(at)) => {
                let adds = v.ty().is_numeric() && self.fold == Fold::Min;
                let second = if at == 0 { [X, Y] } else { [Y, X] };
                body = vec![body[0].clone(), self.graph.read(function, &second, std::slice::from_ref(&u))];
                value = if adds { Term::arithmetic(v, Operator::Add, u) } else { self.worse(v, u) };
            }
            _ => {}
        }
        self.offer(function, &self.keys(end), value, body);
    }
}
