//! Restricts the strata from the last to the first, so that each knows all the rules that read it.

use std::collections::BTreeSet;

use corsac_frontend::{PredicateId, Rule, RuleId, Stratum};
use itertools::Itertools;

use super::Caution;
use super::draft::{Draft, Port, projected};
use super::family::Family;
use super::method::{Choice, Methods};
use super::offers::{Binders, sites};
use super::overflow;
use super::spread::Grade;
use super::traits::Standing;
use crate::walk;

/// The most times that a stratum is copied.
const MAX_COPIES: usize = 4;

/// An atom outside a stratum that reads it.
struct Use {
    rule: RuleId,
    choice: Choice,
    /// Whether it must have a copy to itself.
    apart: bool,
}

/// Gives the positions of the strata that have been restricted.
pub(super) fn restrict_strata(
    draft: &mut Draft,
    strata: &[Stratum],
    cautions: &[Caution],
) -> BTreeSet<usize> {
    for (stratum, _) in strata.iter().zip(cautions).filter(|(_, caution)| **caution == Caution::Whole) {
        decide(draft, stratum);
    }
    let mut readers = vec![Vec::new(); draft.program.predicates.len()];
    let (mut noted, mut restricted) = (0, BTreeSet::new());
    for (at, stratum) in strata.iter().enumerate().rev() {
        if draft.traits[stratum.predicates[0]].standing != Standing::Pending {
            continue;
        }
        for (id, rule) in (noted..).map(RuleId).zip(&draft.program.rules[noted..]) {
            rule.for_each_atom(|atom| {
                readers.get_mut(atom.predicate.0).into_iter().for_each(|it| it.push(id))
            });
        }
        decide(draft, stratum);
        let mark = draft.mark();
        noted = mark.rules;
        let readers = stratum.predicates.iter().flat_map(|member| readers[member.0].iter().copied());
        match restrict(draft, stratum, readers.collect(), cautions[at]) {
            Some(()) => drop(restricted.insert(at)),
            None => draft.roll_back(mark),
        }
        draft.measure(mark);
    }
    restricted
}

fn decide(draft: &mut Draft, stratum: &Stratum) {
    for &member in &stratum.predicates {
        if draft.traits[member].standing == Standing::Pending {
            draft.traits[member].standing = Standing::Decided;
        }
    }
}

/// If it fails, it has only added to the draft.
fn restrict(
    draft: &mut Draft,
    stratum: &Stratum,
    mut readers: BTreeSet<RuleId>,
    caution: Caution,
) -> Option<()> {
    let methods = Methods::new(draft, Family::new(draft, stratum)?);
    let is_member = |predicate| methods.family().is_member(predicate);
    readers.retain(|&rule| draft.program[rule].heads.iter().any(|head| !is_member(head.predicate)));
    let checks = overflow::checks_among(&draft.program, &readers, methods.family());
    readers.retain(|rule| !checks.contains(rule));
    let mut uses = Vec::new();
    for &rule in &readers {
        uses.extend(find_uses(draft, &methods, rule, caution)?);
    }
    let ports = add_copies(draft, &methods, &uses)?;

    let mut uses = uses.iter().zip(ports).peekable();
    for rule in readers {
        let own = Vec::from_iter(uses.peeking_take_while(|(it, _)| it.rule == rule));
        redirect(draft, rule, &own, &is_member);
    }
    checks.into_iter().for_each(|check| overflow::follow(draft, check, methods.family()));
    for rule in &stratum.rules {
        draft.program.rules[rule.0].heads.retain(|head| !is_member(head.predicate));
    }
    // What is left of the members is their input, in which only the best value of a key need be unique.
    for member in &stratum.predicates {
        let input = &mut draft.program.predicates[member.0];
        if input.best.take().is_some() {
            input.keys = None;
        }
    }
    Some(())
}

/// The uses in one rule, unless one of them needs all of its predicate.
fn find_uses(draft: &Draft, methods: &Methods, id: RuleId, caution: Caution) -> Option<Vec<Use>> {
    let (rule, traits, family) = (&draft.program[id], &draft.traits, methods.family());
    let is_target = |predicate| family.is_member(predicate);
    let heads = rule.heads.iter().filter(|head| !is_target(head.predicate));
    let cycles = Vec::from_iter(heads.filter_map(|head| traits[head.predicate].cycle));
    let is_circular = |read: PredicateId| traits[read].cycle.is_some_and(|cycle| cycles.contains(&cycle));
    let allow_circular = caution == Caution::None;
    let binders =
        Binders { traits, is_target: &is_target, is_circular: &is_circular, allow_circular, guard: None };
    let mut uses = Vec::new();
    for site in sites(&rule.body, &is_target) {
        let member = site.atom.predicate;
        let offers = site.offers(&binders, |column| family.bindable[&member].contains(&column));
        let offers = offers.into_iter().map(|offer| (offer.clone(), site.reads(&offer, is_circular)));
        let choice = methods.choose(member, offers.collect())?;
        let may_cycle = site.reads(&choice.offer, |read| traits[read].standing != Standing::Settled);
        uses.push(Use { rule: id, choice, apart: may_cycle && caution == Caution::Apart });
    }
    Some(uses)
}

/// Gives the port of each use, unless the copies might cost much more than the stratum.
fn add_copies(draft: &mut Draft, methods: &Methods, uses: &[Use]) -> Option<Vec<Port>> {
    let is_selective = uses.iter().all(|it| it.choice.offer.grade <= Grade::Selected);
    let most = match is_selective {
        true => MAX_COPIES,
        false if methods.is_small => 2,
        false => 1,
    };
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (at, one) in uses.iter().enumerate() {
        let shares = |other: &Use| !one.apart && !other.apart && one.choice.method == other.choice.method;
        match groups.iter().position(|group| shares(&uses[group[0]])) {
            Some(group) => groups[group].push(at),
            None if groups.len() < most => groups.push(vec![at]),
            None => return None,
        }
    }
    let mut ports = Vec::new();
    for group in groups {
        let choices = Vec::from_iter(group.iter().map(|&at| &uses[at].choice));
        ports.extend(group.into_iter().zip(methods.add(draft, &choices)?));
    }
    ports.sort_by_key(|&(at, _)| at);
    (!ports.is_empty()).then(|| ports.into_iter().map(|(_, port)| port).collect())
}

/// Makes a rule read the copies, and adds the rules of its demands.
fn redirect(draft: &mut Draft, id: RuleId, uses: &[(&Use, Port)], is_member: &impl Fn(PredicateId) -> bool) {
    let mut copies = uses.iter().map(|(_, port)| port.copy);
    walk::atoms_mut(&mut draft.program.rules[id.0].body, &mut |atom| {
        if is_member(atom.predicate) {
            atom.predicate = copies.next().expect("each atom of a member is a use");
        }
    });
    let rule = draft.program[id].clone();
    let copies = BTreeSet::from_iter(uses.iter().map(|(_, port)| port.copy));
    for (site, (used, port)) in sites(&rule.body, &|read| copies.contains(&read)).iter().zip(uses) {
        let heads = vec![projected(site.atom, &used.choice.offer.columns, port.demand)];
        let (variables, place) = (rule.variables.clone(), rule.place.clone());
        draft.add_rule(Rule { heads, body: site.body(&used.choice.offer), grouping: None, variables, place });
    }
}
