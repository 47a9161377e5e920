//! Recursion through `min` and `max`. Its rules become plain rules of functions that keep their best values.
//!
//! ```text
//! label[y] min= label[x] <- link(x, y).   =>   label[y] = v <- link(x, y), label[x] = v.   // keeps the min
//! ```
//!
//! The loop may see any value that was once the best so far. Three things keep that from showing in a result:
//!
//! - `monotone` checks that whatever a value derives, a better one derives too, or something better.
//! - `helpers` takes the other predicates that carry such values out of the loop, and derives them after it.
//! - `overflow` drops a binding that overflows in the loop, and reports one that does with the final values.
//!
//! Proofs cite the rules as they are written, so those are kept beside a loop that has lost its helpers.

mod helpers;
mod monotone;
mod overflow;
mod spelling;
mod trend;
mod unfold;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use itertools::Itertools;

use self::helpers::Copies;
use self::monotone::Columns;
use self::trend::Objection;
use crate::diagnostics::{Cycle, Dependency, Mistake, Misuse, Report};
use crate::draft::{Assembly, Draft};
use crate::lower::{Lowered, Shape};
use crate::source::Span;
use crate::strata::Graph;
use crate::{Best, Literal, PredicateId, RuleId};

/// Predicates that depend on each other, at least once through `min` or `max`.
#[derive(Default)]
pub struct Recursion {
    /// The members that keep their best values. The others are helpers.
    functions: BTreeMap<PredicateId, Best>,
    /// The rules that read a member and derive one. Each is plain and has one head.
    rules: Vec<Draft>,
    /// The same, as the loop runs them.
    clauses: Vec<Clause>,
    columns: Columns,
}

/// A rule in which each operation that can overflow on an improving value has an equation of its own.
#[derive(Clone)]
struct Clause {
    draft: Draft,
    /// Those equations, each after those that it depends on, with the rule that it is written in.
    steps: Vec<(Literal, Span)>,
}

/// Takes the rules of each such recursion out of `rules`, and reports those that are not monotone.
pub fn extract(rules: &mut Vec<Lowered>, assembly: &mut Assembly, report: &mut Report) -> Vec<Recursion> {
    if !rules.iter().any(|rule| rule.shape.is_extreme()) {
        return Vec::new();
    }
    let graph = Graph::of(rules, assembly.sorts.len());
    *rules =
        take(rules).into_iter().flat_map(|rule| spelling::accumulations(rule, &graph, assembly)).collect();

    let graph = Graph::of(rules, assembly.sorts.len());
    let mut recursions = BTreeMap::<usize, Recursion>::new();
    for rule in rules.iter() {
        let Some(best) = spelling::kept(rule) else { continue };
        let function = rule.draft.heads[0].predicate;
        if let Some(source) = graph.read_in_cycle(function, &rule.draft.body) {
            let functions = &mut recursions.entry(graph.component(function)).or_default().functions;
            if *functions.entry(function).or_insert(best) != best {
                let objection = Objection { source, misuse: Misuse::BothExtremes };
                blame(&rule.draft, objection, &graph, assembly, report);
            }
        }
    }
    rules.retain_mut(|rule| !take_heads(rule, &mut recursions, &graph, assembly));

    let mut recursions = recursions.into_values().collect_vec();
    for recursion in &mut recursions {
        for (&function, &best) in &recursion.functions {
            let predicate = assembly.predicate(function);
            let value = predicate.columns.len() - 1;
            (predicate.keys, predicate.best) = (Some(value), Some(best));
            recursion.columns.insert((function, value), best);
        }
        for (rule, objection) in monotone::check(recursion) {
            blame(&recursion.rules[rule], objection, &graph, assembly, report);
        }
    }
    recursions
}

/// Gives each recursion the heads of `rule` that are recursive in it, and says whether that took the last.
fn take_heads(
    rule: &mut Lowered,
    recursions: &mut BTreeMap<usize, Recursion>,
    graph: &Graph,
    assembly: &Assembly,
) -> bool {
    let (heads, best) = (take(&mut rule.draft.heads), spelling::kept(rule));
    let had_heads = !heads.is_empty();
    for head in heads {
        let recursion = recursions.get_mut(&graph.component(head.predicate));
        match recursion {
            Some(recursion) if graph.read_in_cycle(head.predicate, &rule.draft.body).is_some() => {
                recursion.rules.extend(spelling::plain(&rule.draft, head, graph, assembly));
            }
            _ => {
                let keeps = recursion.and_then(|recursion| recursion.functions.get(&head.predicate));
                // An int that has no decimal is left for an aggregate to fail on.
                if best.is_some() && keeps == best.as_ref() && !spelling::widens(&rule.draft, &head, assembly)
                {
                    rule.shape = Shape::Plain;
                }
                rule.draft.heads.push(head);
            }
        }
    }
    had_heads && rule.draft.heads.is_empty()
}

fn blame(rule: &Draft, objection: Objection, graph: &Graph, assembly: &Assembly, report: &mut Report) {
    let program = &assembly.program;
    let steps = graph.cycle(rule.heads[0].predicate, objection.source);
    // A hidden step is the aggregate in a rule of the step before it.
    let is_hidden = |id: PredicateId| program[id].hidden.is_some();
    let steps = steps.iter().circular_tuple_windows().filter(|((id, _), _)| !is_hidden(*id));
    let steps = steps.map(|(&(id, dependency), &(next, _))| {
        (program[id].name.clone(), if is_hidden(next) { Dependency::Extreme } else { dependency })
    });
    let source = program[objection.source].hidden.unwrap_or(objection.source);
    let (cycle, source_name) = (Cycle(steps.collect()), program[source].name.clone());
    report.add(Mistake::NotMonotone { cycle, source_name, misuse: objection.misuse }.at(rule.span));
}

/// Adds the recursions to a program that has all the other rules and facts of their members.
pub fn add(recursions: Vec<Recursion>, assembly: &mut Assembly) {
    let functions = recursions.iter().flat_map(|recursion| recursion.functions.keys().copied()).collect();
    let carriers = recursions.iter().flat_map(Recursion::carriers).collect();
    let mut bases = helpers::set_bases_apart(&functions, &carriers, assembly);
    for recursion in recursions {
        let carriers = recursion.carriers();
        let Recursion { functions, rules, mut clauses, columns } = recursion;
        helpers::note_readers(&rules, &carriers, assembly);
        let starts = functions.keys().chain(&carriers).filter_map(|id| bases.remove(id)).collect_vec();
        clauses.extend(starts.iter().map(|draft| Clause { draft: draft.clone(), steps: Vec::new() }));

        let kept = unfold::helpers(&mut clauses, &carriers);
        let copies = Copies::new(&kept, &columns, assembly);
        for clause in clauses {
            let earlier = assembly.program.constraints.len();
            overflow::add_checks(&clause, &copies, assembly);
            let rule = copies.in_loop(overflow::guarded(clause));
            for check in &mut assembly.program.constraints[earlier..] {
                check.overflow_in = Some(rule.heads[0].predicate);
            }
            let first = assembly.program.rules.len();
            assembly.add(rule);
            if !carriers.is_empty() {
                assembly.program.written.loops.extend((first..assembly.program.rules.len()).map(RuleId));
            }
        }
        for rule in rules.into_iter().chain(starts) {
            if carriers.contains(&rule.heads[0].predicate) {
                assembly.add(rule);
            } else if !carriers.is_empty() {
                let rule = assembly.finish(rule);
                assembly.program.written.rules.push(rule);
            }
        }
        let best_rows = kept.iter().filter_map(|&helper| copies.best_rows(helper, assembly)).collect_vec();
        assembly.program.written.best_rows.extend(best_rows);
    }
}

impl Recursion {
    /// The helpers that carry an improving value.
    fn carriers(&self) -> BTreeSet<PredicateId> {
        self.columns.keys().map(|&(id, _)| id).filter(|id| !self.functions.contains_key(id)).collect()
    }
}
