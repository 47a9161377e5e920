//! Says what a stratum is at work on, in the terms of the program's text.

use corsac_frontend::{PredicateId, Program, Rule, Stratum};
use corsac_planner as planner;
use corsac_runtime::Status;
use itertools::Itertools;

/// How many predicates are named.
const SHOWN: usize = 5;

pub(crate) struct Blame {
    /// The predicates.
    pub names: String,
    /// The place of the rule.
    pub rule: Option<String>,
}

impl Blame {
    /// Where rules share a kernel, that has no origin. What it scans and what is growing then tell which it is.
    pub fn new(program: &Program, stratum: &Stratum, status: Status) -> Self {
        let derives = |rule: &Rule, id| rule.heads.iter().any(|head| head.predicate == id);
        let rule = status.origin.and_then(planner::rule_of).map(|rule| &program[rule]).or_else(|| {
            let (growing, scanning) =
                (planner::predicate_of(status.growing?), status.scanning.map(planner::predicate_of));
            let scans = |rule: &&Rule| {
                let mut found = false;
                rule.for_each_atom(|atom| found |= Some(atom.predicate) == scanning);
                found
            };
            let rules =
                stratum.rules.iter().map(|&rule| &program[rule]).filter(|rule| derives(rule, growing));
            rules.clone().exactly_one().ok().or_else(|| rules.filter(scans).exactly_one().ok())
        });
        let (heads, others): (Vec<_>, Vec<_>) = stratum
            .predicates
            .iter()
            .copied()
            .partition(|&member| rule.is_none_or(|rule| derives(rule, member)));
        let members = heads.into_iter().chain(others.into_iter().filter(|_| stratum.recursive));
        let mut names = members.map(|member| describe(program, member)).unique();
        let shown = names.by_ref().take(SHOWN).join(", ");
        Self {
            names: if names.next().is_some() { shown + " and others" } else { shown },
            rule: rule.map(|rule| rule.place.to_string()),
        }
    }
}

fn describe(program: &Program, id: PredicateId) -> String {
    let owner = &program[program.owner(id)];
    match owner.hidden {
        None => owner.name.clone(),
        Some(_) => format!("the constraint at {}", owner.place),
    }
}
