//! The classic recursive programs.

use rand::prelude::*;

use crate::builtin::Comparator;
use crate::case::{Case, int_row};
use crate::syntax::{Atom, Kind, Literal, Predicate, Program, Rule, Term, Variable};
use crate::value::{Type, Value};

pub fn left_linear_closure() -> Case {
    closure("path(x, z) <- path(x, y), edge(y, z)")
}

pub fn right_linear_closure() -> Case {
    closure("path(x, z) <- edge(x, y), path(y, z)")
}

pub fn non_linear_closure() -> Case {
    closure("path(x, z) <- path(x, y), path(y, z)")
}

fn closure(step: &str) -> Case {
    Case::from_oracle(&Program {
        predicates: vec![graph("edge", 120, 180), derived("path")],
        layers: vec![vec![rule("path(x, y) <- edge(x, y)"), rule(step)]],
        constraints: Vec::new(),
    })
}

pub fn same_generation() -> Case {
    let mut siblings = rule("peer(x, y) <- parent(p, x), parent(p, y)");
    siblings.body.push(Literal::Compare(variable("x"), Comparator::NotEqual, variable("y")));
    Case::from_oracle(&Program {
        predicates: vec![graph("parent", 150, 220), derived("peer")],
        layers: vec![vec![siblings, rule("peer(x, y) <- peer(p, q), parent(p, x), parent(q, y)")]],
        constraints: Vec::new(),
    })
}

/// Andersen's analysis, for `p = &o`, `p = q`, `p = *q` and `*p = q`, with loads matched to stores by alias.
pub fn alias_analysis() -> Case {
    let inputs = [("address", 40), ("copy", 110), ("load", 45), ("store", 35)];
    let inputs = inputs.map(|(name, edges)| graph(name, 120, edges));
    let rules = [
        "points_to(p, o) <- address(p, o)",
        "points_to(p, o) <- flows(q, p), points_to(q, o)",
        "alias(p, q) <- points_to(p, o), points_to(q, o)",
        "flows(q, p) <- copy(p, q)",
        "flows(v, w) <- store(p, v), alias(p, q), load(w, q)",
        "flows(u, w) <- flows(u, v), flows(v, w)",
    ];
    Case::from_oracle(&Program {
        predicates: inputs.into_iter().chain(["points_to", "alias", "flows"].map(derived)).collect(),
        layers: vec![rules.map(rule).to_vec()],
        constraints: Vec::new(),
    })
}

/// One new row a round, by a join and by arithmetic.
pub fn two_thousand_rounds() -> Case {
    let text = "
        next(x, y) -> int(x), int(y).
        reached(0, 0).
        reached(y, steps + 1) <- reached(x, steps), next(x, y).";
    Case::new(text)
        .given("next", (0..2000).map(|step| [3 * step, 3 * step + 3]))
        .derives("reached", (0..=2000).map(|step| [3 * step, step]))
}

/// Each round doubles the strings, the entities and the wide decimals, so the heap grows again and again.
/// Every string is made twice, and must be found the second time.
pub fn growing_heap() -> Case {
    const DEPTH: i64 = 12;
    let text = format!(
        r#"letter("a", 0). letter("é", 1).
        word("").
        word(w + c), word(c + w) <- word(w), letter(c, _), string:length[w] < {DEPTH}.
        words[string:length[w]] += 1 <- word(w).
        latest(w) <- word(w), w >= "{last}".

        node(n) -> .
        root[] = n -> node(n).
        child[p, bit] = n -> node(p), int(bit), node(n).
        lang:constructor(`root). lang:constructor(`child).
        node(n), root[] = n, place(n, 0, 123456789012.000000000000000001).
        node(n), child[p, bit] = n, place(n, depth + 1, x * 2 + bit) <-
            place(p, depth, x), letter(_, bit), depth < {DEPTH}.
        nodes[depth] = n, least[depth] = m <- agg<<n = count(), m = min(x)>> place(_, depth, x)."#,
        last = "é".repeat(11),
    );
    let doubling = || (0..=DEPTH).map(|depth| [depth, 1 << depth]);
    let root = 123_456_789_012_000_000_000_000_000_001_i128;
    Case::new(text)
        .derives("words", doubling())
        .derives_values("latest", ["", "a", "é"].map(|end| [Value::string("é".repeat(11) + end)]))
        .derives("nodes", doubling())
        .derives_values("least", (0..=DEPTH).map(|depth| [Value::Int(depth), Value::Decimal(root << depth)]))
}

/// A random graph. Different sizes give unrelated graphs.
fn graph(name: &str, nodes: i64, edges: u64) -> Predicate {
    let mut rng = StdRng::seed_from_u64(edges);
    let inputs = (0..edges).map(|_| int_row([(); 2].map(|()| rng.random_range(0..nodes)))).collect();
    Predicate { inputs, declared: true, ..derived(name) }
}

fn derived(name: &str) -> Predicate {
    Predicate { declared: false, ..Predicate::new(name, vec![Type::Int; 2], Kind::Relation) }
}

/// Reads a rule made of atoms over one-letter integer variables.
fn rule(text: &str) -> Rule {
    let atom = |text: &str| {
        let (name, arguments) = text.split_once('(').expect("an atom has arguments");
        let terms = arguments.trim_end_matches(')').split(", ").map(variable).collect();
        Atom { predicate: name.to_owned(), terms, keys: None }
    };
    let (head, body) = text.split_once(" <- ").expect("a rule has an arrow");
    Rule::new(vec![atom(head)], body.split("), ").map(atom).map(Literal::Atom).collect())
}

fn variable(letter: &str) -> Term {
    Term::Variable(Variable { number: usize::from(letter.as_bytes()[0] - b'a'), ty: Type::Int })
}
