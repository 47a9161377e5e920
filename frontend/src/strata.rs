//! Refuses recursion through what needs a complete predicate, and groups predicates into strata.
//!
//! Every graph algorithm used here is iterative, since a chain of rules can be longer than the stack is deep.

use std::cell::LazyCell;
use std::collections::{HashMap, VecDeque};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, EdgeReference, NodeIndex};
use petgraph::visit::{DfsPostOrder, EdgeRef};

use crate::catalog::Catalog;
use crate::desugar::defaults::Defaults;
use crate::diagnostics::{Cycle, Dependency, Limit, Mistake, Report};
use crate::draft::atoms;
use crate::limits::MAX_RECURSIVE_ATOMS;
use crate::lower::{Lowered, Shape};
use crate::source::Span;
use crate::{Atom, Literal, PredicateId, Program, RuleId, Stratum};

/// A node for each predicate, and an edge from each head to each atom of its body.
type Dependencies<E> = DiGraph<(), E, usize>;

/// Checks the rules as written, so that a cycle is shown in the user's terms. Desugaring adds no cycle. One
/// through nothing worse than `min` and `max` is left for [`crate::desugar::best`] to judge.
pub fn check(rules: &[Lowered], defaults: &Defaults, catalog: &Catalog, report: &mut Report) {
    let graph = dependencies(rules, defaults, catalog);
    let component_of = membership(&components(&graph), graph.node_count());
    let component = |node: NodeIndex<usize>| component_of[node.index()];
    let mut offenders: Vec<_> = graph.edge_references().collect();
    offenders.retain(|edge| {
        !matches!(edge.weight().0, Dependency::Read | Dependency::Extreme)
            && component(edge.source()) == component(edge.target())
    });
    offenders.sort_by_key(|edge| component(edge.source()));

    // One cycle is shown for each stratum: there can be exponentially many, and one change often breaks them all.
    offenders.dedup_by_key(|edge| component(edge.source()));
    for edge in offenders {
        let inside = |node| component(node) == component(edge.source());
        let step = |edge: EdgeReference<(Dependency, Span), usize>| {
            (catalog[PredicateId(edge.source().index())].name.clone(), edge.weight().0)
        };
        let cycle = shortest_cycle(&graph, edge, inside).into_iter().map(step).collect();
        report.add(Mistake::Unstratified(Cycle(cycle)).at(edge.weight().1));
    }
}

/// Refuses the rules that join too many atoms of their own recursion.
pub fn check_joins(rules: &[Lowered], predicates: usize, report: &mut Report) {
    let graph = LazyCell::new(|| Graph::of(rules, predicates));
    for Lowered { draft, .. } in rules.iter().filter(|it| atoms(&it.draft.body).len() > MAX_RECURSIVE_ATOMS) {
        let joined = |head: &Atom| graph.joined_in_cycle(head.predicate, &draft.body);
        if draft.heads.iter().any(|head| joined(head) > MAX_RECURSIVE_ATOMS) {
            report.add(Mistake::TooLarge(Limit::RecursiveAtoms).at(draft.span));
        }
    }
}

fn dependencies(
    rules: &[Lowered],
    defaults: &Defaults,
    catalog: &Catalog,
) -> Dependencies<(Dependency, Span)> {
    let mut graph = Dependencies::default();
    let nodes: Vec<_> = catalog.iter().map(|_| graph.add_node(())).collect();
    for rule in rules {
        let shape = match &rule.shape {
            Shape::Plain | Shape::Constraint | Shape::Check(_) => None,
            shape if shape.is_extreme() => Some(Dependency::Extreme),
            Shape::Accumulate(_) | Shape::Aggregate(_) | Shape::RunningTotal { .. } => {
                Some(Dependency::Aggregate)
            }
            Shape::Sequence { .. } | Shape::List { .. } => Some(Dependency::Sort),
        };
        for read in &rule.reads {
            let default = catalog[read.predicate].default.as_ref().map(|_| Dependency::Default);
            let dependency = read
                .negated
                .then_some(Dependency::Negation)
                .or(default)
                .or(shape)
                .unwrap_or(Dependency::Read);
            for head in &rule.draft.heads {
                graph.add_edge(nodes[head.predicate.0], nodes[read.predicate.0], (dependency, read.span));
            }
        }
    }
    for (function, domains) in defaults.iter() {
        for domain in domains {
            graph.add_edge(nodes[function.0], nodes[domain.0], (Dependency::Read, catalog[function].span()));
        }
    }
    graph
}

/// The dependencies of rules that have passed [`check`].
pub struct Graph {
    edges: Dependencies<Dependency>,
    component_of: Vec<usize>,
}

impl Graph {
    pub fn of(rules: &[Lowered], predicates: usize) -> Self {
        let mut edges = Dependencies::default();
        let nodes: Vec<_> = (0..predicates).map(|_| edges.add_node(())).collect();
        for rule in rules {
            let dependency = if rule.shape.is_extreme() { Dependency::Extreme } else { Dependency::Read };
            for (atom, head) in itertools::iproduct!(atoms(&rule.draft.body), &rule.draft.heads) {
                edges.add_edge(nodes[head.predicate.0], nodes[atom.predicate.0], dependency);
            }
        }
        Graph { component_of: membership(&components(&edges), predicates), edges }
    }

    /// A number that predicates share if they depend on each other.
    pub fn component(&self, id: PredicateId) -> usize {
        self.component_of[id.0]
    }

    /// The first predicate in `body` that is in the component of `head`.
    pub fn read_in_cycle(&self, head: PredicateId, body: &[Literal]) -> Option<PredicateId> {
        let mut reads = atoms(body).into_iter().map(|atom| atom.predicate);
        reads.find(|&read| self.component(read) == self.component(head))
    }

    /// The most atoms in the component of `head` on any one way through the disjunctions of `body`.
    fn joined_in_cycle(&self, head: PredicateId, body: &[Literal]) -> usize {
        let count = |literal: &Literal| match literal {
            Literal::Atom(atom) => usize::from(self.component(atom.predicate) == self.component(head)),
            _ => literal.conjunctions().iter().map(|it| self.joined_in_cycle(head, it)).max().unwrap_or(0),
        };
        body.iter().map(count).sum()
    }

    /// The shortest cycle in which `head` depends on `read`. A rule must have them so, and in one component.
    pub fn cycle(&self, head: PredicateId, read: PredicateId) -> Vec<(PredicateId, Dependency)> {
        let first = self.edges.edges_connecting(NodeIndex::new(head.0), NodeIndex::new(read.0)).last();
        let inside = |node: NodeIndex<usize>| self.component_of[node.index()] == self.component(head);
        let steps = shortest_cycle(&self.edges, first.expect("a rule has them so"), inside);
        steps.into_iter().map(|edge| (PredicateId(edge.source().index()), *edge.weight())).collect()
    }
}

/// The strata of a program's rules, whatever [`Program::strata`] says.
pub fn stratify(program: &Program) -> Vec<Stratum> {
    let mut graph = Dependencies::default();
    let nodes: Vec<_> = program.predicates.iter().map(|_| graph.add_node(())).collect();
    for rule in &program.rules {
        rule.for_each_atom(|atom| {
            for head in &rule.heads {
                graph.add_edge(nodes[head.predicate.0], nodes[atom.predicate.0], ());
            }
        });
    }
    let components = components(&graph);
    let component_of = membership(&components, graph.node_count());
    let mut strata = Vec::new();
    for members in &components {
        let mut predicates: Vec<_> = members.iter().map(|member| PredicateId(member.index())).collect();
        predicates.sort();
        strata.push(Stratum { predicates, rules: Vec::new(), recursive: false });
    }
    for (index, rule) in program.rules.iter().enumerate() {
        for head in &rule.heads {
            let rules = &mut strata[component_of[head.predicate.0]].rules;
            if rules.last() != Some(&RuleId(index)) {
                rules.push(RuleId(index));
            }
        }
    }
    for edge in graph.edge_references() {
        let component = component_of[edge.source().index()];
        strata[component].recursive |= component == component_of[edge.target().index()];
    }
    strata.retain(|stratum| !stratum.rules.is_empty());
    strata
}

/// The component of each node.
fn membership(components: &[Vec<NodeIndex<usize>>], nodes: usize) -> Vec<usize> {
    let mut component_of = vec![0; nodes];
    for (index, members) in components.iter().enumerate() {
        members.iter().for_each(|member| component_of[member.index()] = index);
    }
    component_of
}

/// The strongly connected components: each after those it reads, and otherwise in the order of the text.
fn components<E>(graph: &Dependencies<E>) -> Vec<Vec<NodeIndex<usize>>> {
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
fn shortest_cycle<'g, E>(
    graph: &'g Dependencies<E>,
    first: EdgeReference<'g, E, usize>,
    inside: impl Fn(NodeIndex<usize>) -> bool,
) -> Vec<EdgeReference<'g, E, usize>> {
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
        |edge: &EdgeReference<E, usize>| (edge.id() != first.id()).then(|| reached_by[&edge.source()]);
    let mut cycle: Vec<_> = std::iter::successors(Some(reached_by[&first.source()]), previous).collect();
    cycle.reverse();
    cycle
}
