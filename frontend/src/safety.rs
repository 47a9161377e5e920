//! Checks that a rule's body binds every variable, and finds the ones to blame where it does not.
//!
//! One unbound variable leaves all that are computed from it unbound. So the check blames those that nothing even
//! offers to bind, assumes them bound, and carries on. If all that are left have offers, they wait for each other,
//! and it blames the least used: the likeliest to be a slip of the pen.

use std::collections::{BTreeMap, BTreeSet};

use crate::binding::{Schedule, Waiting};
use crate::diagnostics::{Feature, Mistake, Report};
use crate::scope::ScopedRule;
use crate::{Atom, Literal, Rule, VariableId};

/// Why a variable is needed, from the least telling reason to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Value,
    Negation,
    /// It is inside arithmetic that is equated with a known value.
    Inversion,
    /// Some branches of a disjunction bind it.
    OtherBranches,
}

pub fn check(rule: &Rule, scoped: &ScopedRule, report: &mut Report) {
    let mut schedule = Schedule::new(&rule.body);
    let mut offered = None;
    loop {
        schedule.advance([]);
        let in_heads = rule.heads.iter().flat_map(Atom::variables).filter(|id| !schedule.bound.contains(id));
        let mut needs = in_heads.map(|id| (id, Need::Value)).collect();
        gather_needs(&schedule, &mut needs);
        // The variable of a computed argument is bound once those that were written are.
        needs.retain(|id, _| id.0 < scoped.variables.len());
        let Some(&least_used) = needs.keys().min_by_key(|id| scoped.variables[id.0].use_count) else {
            return;
        };

        let offered = offered.get_or_insert_with(|| offers(&rule.body));
        let mut culprits: Vec<_> = needs.keys().copied().filter(|id| !offered.contains(id)).collect();
        if culprits.is_empty() {
            culprits.push(least_used);
        }
        for id in culprits {
            let first_use = scoped.variables[id.0].first_use;
            let name = first_use.text.to_owned();
            let mistake = match needs[&id] {
                _ if scoped.syntax.body.is_empty() => Mistake::UnboundInFact(name),
                Need::Value => Mistake::Unbound(name),
                Need::Negation => Mistake::UnboundInNegation(name),
                Need::Inversion => Mistake::Unsupported(Feature::Inversion { variable: name }),
                Need::OtherBranches => Mistake::UnboundInBranch(name),
            };
            report.add(mistake.at(first_use.span));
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
            Literal::Call(call) => offered.extend(call.outputs.iter().filter_map(crate::Term::as_variable)),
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
