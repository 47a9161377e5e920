//! Which strata to evaluate, and which of them together.

use std::collections::BTreeSet;

use corsac_frontend::{PredicateId, Program, RuleId, Stratum};

use crate::Pass;

pub(super) type Predicates = BTreeSet<PredicateId>;

/// The predicates whose rows must be there at the end: those that are wanted, and those of the constraints.
pub(crate) fn results(program: &Program, wanted: &[PredicateId]) -> Predicates {
    wanted.iter().copied().chain(program.constraints.iter().map(|constraint| constraint.violations)).collect()
}

/// The predicates that a stratum's rules read. They may repeat.
pub(crate) fn reads(program: &Program, stratum: &Stratum) -> Vec<PredicateId> {
    let mut reads = Vec::new();
    stratum.rules.iter().for_each(|&rule| program[rule].for_each_atom(|atom| reads.push(atom.predicate)));
    reads
}

/// Drops the strata, the rules and the heads that `results` do not depend on.
pub(super) fn keep_needed(program: &mut Program, results: &Predicates, disabled: &[Pass]) {
    if disabled.contains(&Pass::DeadRules) {
        return;
    }
    let mut needed = results.clone();
    let mut strata = std::mem::take(&mut program.strata);
    strata.reverse();
    strata.retain(|stratum| {
        let keep = stratum.predicates.iter().any(|member| needed.contains(member));
        if keep {
            needed.extend(reads(program, stratum));
        }
        keep
    });
    strata.reverse();

    let kept = Vec::from_iter(BTreeSet::from_iter(strata.iter().flat_map(|stratum| stratum.rules.clone())));
    for rule in strata.iter_mut().flat_map(|stratum| &mut stratum.rules) {
        *rule = RuleId(kept.partition_point(|other| other < rule));
    }
    let rules = (0..).map(RuleId).zip(std::mem::take(&mut program.rules));
    program.rules = rules.filter(|(id, _)| kept.binary_search(id).is_ok()).map(|(_, rule)| rule).collect();
    for rule in &mut program.rules {
        rule.heads.retain(|head| needed.contains(&head.predicate));
    }
    program.strata = strata;
}

/// Puts the heads of one rule in one stratum where their other rules allow, so that its body runs once.
pub(super) fn join_siblings(program: &mut Program) {
    let mut joined: Vec<Stratum> = Vec::new();
    let mut of_rule = vec![None; program.rules.len()];
    let mut of_predicate = vec![None; program.predicates.len()];
    for stratum in std::mem::take(&mut program.strata) {
        let latest_input = reads(program, &stratum).into_iter().filter_map(|read| of_predicate[read.0]).max();
        let mut siblings = stratum.rules.iter().filter_map(|rule| of_rule[rule.0]);
        let sibling = siblings.find(|&at| !stratum.recursive && Some(at) > latest_input);
        let at = sibling.unwrap_or(joined.len());
        stratum.predicates.iter().for_each(|member| of_predicate[member.0] = Some(at));
        if !stratum.recursive {
            stratum.rules.iter().for_each(|rule| of_rule[rule.0] = Some(at));
        }
        match joined.get_mut(at) {
            None => joined.push(stratum),
            Some(Stratum { predicates, rules, .. }) => {
                predicates.extend(stratum.predicates);
                predicates.sort_unstable();
                rules.extend(stratum.rules);
                rules.sort_unstable();
                rules.dedup();
            }
        }
    }
    program.strata = joined;
}
