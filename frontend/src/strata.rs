//! Groups predicates into strata, and refuses recursion through negation.
//!
//! Every graph algorithm used here is iterative, since a chain of rules can be longer than the stack is deep.

use std::collections::{HashMap, VecDeque};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::{DfsPostOrder, EdgeRef};

use crate::catalog::Catalog;
use crate::diagnostics::{Mistake, Report};
use crate::source::Span;
use crate::syntax::ast::Rule;
use crate::{PredicateId, RuleId, Stratum};

/// A node for each predicate, and an edge from each head to each atom of its body.
type Dependencies = DiGraph<(), Read, usize>;

struct Read {
    negated: bool,
    span: Span,
}

pub fn stratify(rules: &[Rule], catalog: &Catalog, report: &mut Report) -> Vec<Stratum> {
    let graph = dependencies(rules, catalog);
    let components = components(&graph);
    let mut component_of = vec![0; graph.node_count()];
    let mut strata = Vec::new();
    for (index, members) in components.iter().enumerate() {
        members.iter().for_each(|member| component_of[member.index()] = index);
        let mut predicates: Vec<_> = members.iter().map(|member| PredicateId(member.index())).collect();
        predicates.sort();
        strata.push(Stratum { predicates, rules: Vec::new(), recursive: false });
    }

    for (index, rule) in rules.iter().enumerate() {
        for head in &rule.heads {
            let rules = &mut strata[component_of[catalog.id(head).0]].rules;
            if rules.last() != Some(&RuleId(index)) {
                rules.push(RuleId(index));
            }
        }
    }

    // One cycle is shown for each stratum: there can be exponentially many, and one change often breaks them all.
    let mut refused = vec![false; strata.len()];
    for edge in graph.edge_references() {
        let component = component_of[edge.source().index()];
        let inside = |node: NodeIndex<usize>| component_of[node.index()] == component;
        if inside(edge.target()) {
            strata[component].recursive = true;
            if edge.weight().negated && !std::mem::replace(&mut refused[component], true) {
                let step = |edge: EdgeReference<Read, usize>| {
                    (catalog.name(PredicateId(edge.source().index())).to_owned(), edge.weight().negated)
                };
                let cycle = shortest_cycle(&graph, edge, inside).into_iter().map(step).collect();
                report.add(Mistake::Unstratified(cycle).at(edge.weight().span));
            }
        }
    }
    strata.retain(|stratum| !stratum.rules.is_empty());
    strata
}

fn dependencies(rules: &[Rule], catalog: &Catalog) -> Dependencies {
    let mut graph = Dependencies::default();
    let nodes: Vec<_> = catalog.iter().map(|_| graph.add_node(())).collect();
    for rule in rules {
        rule.for_each_atom(|atom, negated| {
            for head in &rule.heads {
                let read = Read { negated, span: atom.span };
                graph.add_edge(nodes[catalog.id(head).0], nodes[catalog.id(atom).0], read);
            }
        });
    }
    graph
}

/// The strongly connected components: each after those it reads, and otherwise in the order of the text.
fn components(graph: &Dependencies) -> Vec<Vec<NodeIndex<usize>>> {
    let mut finished_at = vec![0; graph.node_count()];
    let mut search = DfsPostOrder::empty(graph);
    let mut clock = 0;
    for root in graph.node_indices() {
        search.move_to(root);
        while let Some(node) = search.next(graph) {
            finished_at[node.index()] = clock;
            clock += 1;
        }
    }
    let mut components = kosaraju_scc(graph);
    components.sort_by_cached_key(|members| members.iter().map(|member| finished_at[member.index()]).max());
    components
}

/// The shortest cycle that starts with `first`, whose ends are both `inside` one component.
fn shortest_cycle<'g>(
    graph: &'g Dependencies,
    first: EdgeReference<'g, Read, usize>,
    inside: impl Fn(NodeIndex<usize>) -> bool,
) -> Vec<EdgeReference<'g, Read, usize>> {
    let mut reached_by = HashMap::from([(first.target(), first)]);
    let mut queue = VecDeque::from([first.target()]);
    while let Some(node) = queue.pop_front() {
        for edge in graph.edges(node).filter(|edge| inside(edge.target())) {
            reached_by.entry(edge.target()).or_insert_with(|| {
                queue.push_back(edge.target());
                edge
            });
        }
    }
    let previous =
        |edge: &EdgeReference<Read, usize>| (edge.id() != first.id()).then(|| reached_by[&edge.source()]);
    let mut cycle: Vec<_> = std::iter::successors(Some(reached_by[&first.source()]), previous).collect();
    cycle.reverse();
    cycle
}
