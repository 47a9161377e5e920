//! Says what a stratum is at work on, in the terms of the program's text.

use std::collections::HashSet;

use corsac_frontend::{PredicateId, Program, Rule, Stratum};
use corsac_planner as planner;
use corsac_runtime::Status;
use itertools::Itertools;

/// How many predicates are named, and how many rules.
const SHOWN: usize = 5;

pub(crate) struct Blame {
    /// The predicates.
    pub names: String,
    /// The place of the rule, or of each that it could be.
    pub rule: Option<String>,
}

impl Blame {
    pub fn new(program: &Program, stratum: &Stratum, status: Status) -> Self {
        let rules = suspects(program, stratum, status);
        let derived =
            HashSet::<_>::from_iter(rules.iter().flat_map(|rule| &rule.heads).map(|it| it.predicate));
        let (heads, others): (Vec<_>, Vec<_>) =
            stratum.predicates.iter().partition(|member| rules.is_empty() || derived.contains(member));
        let members = heads.into_iter().chain(others.into_iter().filter(|_| stratum.recursive));
        let places = rules.iter().map(|rule| rule.place.to_string());
        Self {
            names: listed(members.map(|&member| describe(program, member)), ", ", " and others"),
            rule: (!rules.is_empty()).then(|| listed(places, " or ", " or another")),
        }
    }
}

/// Where rules share a kernel, that has no origin. What it scans and what is growing then narrow them down.
fn suspects<'a>(program: &'a Program, stratum: &Stratum, status: Status) -> Vec<&'a Rule> {
    if let Some(rule) = status.origin.and_then(planner::rule_of) {
        return vec![&program[rule]];
    }
    let [growing, scanning] = [status.growing, status.scanning].map(|it| it.map(planner::predicate_of));
    let grows = |rule: &&Rule| rule.heads.iter().any(|head| Some(head.predicate) == growing);
    let scans = |rule: &&Rule| {
        let mut found = false;
        rule.for_each_atom(|atom| found |= Some(atom.predicate) == scanning);
        found
    };
    let rules = stratum.rules.iter().map(|&rule| &program[rule]);
    let both = Vec::from_iter(rules.clone().filter(grows).filter(scans));
    match growing {
        _ if !both.is_empty() => both,
        Some(_) => rules.filter(grows).collect(),
        None => rules.filter(scans).collect(),
    }
}

fn listed(items: impl Iterator<Item = String>, separator: &str, more: &str) -> String {
    let mut items = items.unique();
    let shown = items.by_ref().take(SHOWN).join(separator);
    if items.next().is_some() { shown + more } else { shown }
}

fn describe(program: &Program, id: PredicateId) -> String {
    let owner = &program[program.owner(id)];
    match owner.hidden {
        None => owner.name.clone(),
        Some(_) => format!("the constraint at {}", owner.place),
    }
}
