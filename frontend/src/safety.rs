//! Checks that a rule's body binds every variable, and finds the ones to blame where it does not.
//!
//! One unbound variable leaves all that are computed from it unbound. So the check blames those that nothing even
//! offers to bind, assumes them bound, and carries on. If all that are left have offers, they wait for each other,
//! and it blames the least used: the likeliest to be a slip of the pen.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::binding::{Schedule, Waiting};
use crate::diagnostics::{Mistake, Report};
use crate::draft::mentioned;
use crate::lower::Lowered;
use crate::syntax::ast::WILDCARD;
use crate::{Literal, Term, Type, VariableId};

/// Why a variable is needed, from the least telling reason to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Value,
    Negation,
    /// It is inside an expression that is equated with a known value.
    Inversion,
    /// Some branches of a disjunction bind it.
    OtherBranches,
}

pub fn check(rule: &Lowered, report: &mut Report) {
    stages(rule, |conjunction, given, needed| blame(rule, conjunction, given, needed, report));
}

pub fn is_safe(rule: &Lowered) -> bool {
    let mut is_safe = true;
    stages(rule, |conjunction, given, needed| {
        let mut schedule = Schedule::new(conjunction);
        is_safe &= schedule.advance(given) && needed.is_subset(&schedule.bound);
    });
    is_safe
}

/// Visits the body, and then what finishes the heads, each with the variables it is given and those it must bind.
fn stages(rule: &Lowered, mut visit: impl FnMut(&[Literal], Vec<VariableId>, BTreeSet<VariableId>)) {
    let (inputs, outputs) = rule.inputs_and_outputs();
    if rule.finish.is_empty() && inputs.is_empty() {
        return visit(&rule.draft.body, outputs, rule.draft.head_variables());
    }
    visit(&rule.draft.body, Vec::new(), inputs.iter().copied().collect());
    let given = mentioned(&rule.draft.body).into_iter().chain(inputs).chain(outputs);
    visit(&rule.finish, given.collect(), rule.draft.head_variables());
}

fn blame(
    rule: &Lowered,
    conjunction: &[Literal],
    given: Vec<VariableId>,
    needed: BTreeSet<VariableId>,
    report: &mut Report,
) {
    let variables = &rule.draft.variables;
    let mut schedule = Schedule::new(conjunction);
    schedule.advance(given);
    let mut offered = None;
    loop {
        schedule.advance([]);
        let mut needs = needed.difference(&schedule.bound).map(|&id| (id, Need::Value)).collect();
        gather_needs(&schedule, &mut needs);
        // The variable of a computed argument is bound once those that were written are.
        let written = needs.keys().filter_map(|&id| Some((id, variables[id.0].written?))).collect_vec();
        let Some(&least_used) =
            written.iter().min_by_key(|(id, (_, uses))| (variables[id.0].name == WILDCARD, *uses))
        else {
            return;
        };

        let offered = offered.get_or_insert_with(|| offers(conjunction));
        let mut culprits: Vec<_> = written.into_iter().filter(|(id, _)| !offered.contains(id)).collect();
        if culprits.is_empty() {
            culprits.push(least_used);
        }
        for (id, (first_use, _)) in culprits {
            let name = variables[id.0].name.clone();
            let mistake = match needs[&id] {
                Need::Value if variables[id.0].sort.ty() == Type::Entity => {
                    Mistake::UnboundEntity { name, is_fact: rule.is_fact }
                }
                _ if rule.is_fact => Mistake::UnboundInFact(name),
                Need::Value => Mistake::Unbound(name),
                Need::Negation => Mistake::UnboundInNegation(name),
                Need::Inversion => Mistake::Unsolvable(name),
                Need::OtherBranches => Mistake::UnboundInBranch(name),
            };
            report.add(mistake.at(first_use));
            schedule.assume(id);
        }
    }
}

/// Adds the unbound variables that the waiting literals wait for.
fn gather_needs(schedule: &Schedule, needs: &mut BTreeMap<VariableId, Need>) {
    for Waiting { literal, inner } in &schedule.waiting {
        let mut unbound = literal.variables();
        unbound.retain(|id| !schedule.bound.contains(id));
        for &id in &unbound {
            let need = match literal {
                Literal::Compare(test)
                    if test.equations().any(|(side, _)| side.is_bound(&schedule.bound)) =>
                {
                    Need::Inversion
                }
                Literal::Not(_) => Need::Negation,
                Literal::Or(_) => match inner.iter().filter(|branch| branch.bound.contains(&id)).count() {
                    0 => Need::Value,
                    binding if binding < inner.len() => Need::OtherBranches,
                    _ => continue,
                },
                _ => Need::Value,
            };
            needs.entry(id).and_modify(|known| *known = need.max(*known)).or_insert(need);
        }
        // A negation is not entered before its shared variables are bound.
        if unbound.is_empty() || matches!(literal, Literal::Or(_)) {
            inner.iter().for_each(|inner| gather_needs(inner, needs));
        }
    }
}

/// The variables, at any depth, that some literal of their own scope would bind if all others were bound.
fn offers(conjunction: &[Literal]) -> BTreeSet<VariableId> {
    let mut offered = BTreeSet::new();
    for literal in conjunction {
        let inner: Vec<_> = literal.conjunctions().iter().map(|inner| offers(inner)).collect();
        match literal {
            Literal::Atom(atom) => offered.extend(atom.variables()),
            Literal::Call(call) => offered.extend(call.outputs.iter().filter_map(Term::as_variable)),
            Literal::Compare(test) => {
                offered.extend((test.equations()).filter_map(|(side, other)| {
                    side.as_variable().filter(|id| !other.variables().contains(id))
                }))
            }
            Literal::Not(negation) => {
                offered.extend(inner[0].iter().filter(|id| negation.shared.binary_search(id).is_err()));
            }
            Literal::Or(disjunction) => offered.extend(inner.iter().flatten().filter(|id| {
                disjunction.shared.binary_search(id).is_err()
                    || inner.iter().all(|branch| branch.contains(id))
            })),
        }
    }
    offered
}
