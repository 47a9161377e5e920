//! Picks the next goal of a conjunction.
//!
//! Whatever shares a variable with the rows so far comes before anything that does not, and among those the
//! one with the fewest matches for each row. So a product is a last resort.

use corsac_frontend::{Atom, Literal};
use corsac_kernel_ir::Version;

use super::conjunction::{RulePlanner, Variables};
use super::cost::{self, Candidate, Effect};
use super::goal::{Goal, variables_of};

/// Going through a temporary table costs about as much as this many matches for each row.
const TABLE_FANOUT: f64 = 2.0;

/// Goals that were taken from a conjunction, and how to evaluate them.
pub(super) enum Choice<'g> {
    /// One atom.
    Join(Goal<'g>),
    /// Goals that share no variable with the rows so far. They are evaluated by themselves first, so that
    /// the product is of rows that passed their tests.
    Product(Vec<Goal<'g>>),
    /// Goals whose new variables nothing else needs. One match settles them, so their matches are not
    /// allowed to multiply the rows.
    Exists(Vec<Goal<'g>>),
    /// A negation or a disjunction.
    Nested(Goal<'g>),
}

impl RulePlanner<'_, '_> {
    /// Takes the atom to scan: the one that reads a delta, or else the one that gives the cheapest order.
    pub fn take_scan<'g>(&mut self, goals: &mut Vec<Goal<'g>>) -> Option<Goal<'g>> {
        let first = goals.iter().position(|goal| goal.version == Version::Delta).or_else(|| {
            let candidates = self.candidates(goals);
            let literals = goals.iter().map(|goal| goal.literal);
            let comparisons =
                Vec::from_iter(literals.filter(|literal| matches!(literal, Literal::Compare(_))));
            cost::first(&candidates, &comparisons, &self.unused).map(|at| candidates[at].goal)
        })?;
        Some(goals.remove(first))
    }

    /// Takes what to evaluate once the variables `bound` are. Those that are `written` go to the result.
    pub fn take_next<'g>(
        &mut self,
        bound: &Variables,
        goals: &mut Vec<Goal<'g>>,
        written: &Variables,
    ) -> Option<Choice<'g>> {
        let atom = self.best_atom(bound, goals);
        let joinable = atom.filter(|(_, effect)| !effect.product);
        if let Some((at, nested)) = self.best_nested(bound, goals)
            && joinable.is_none_or(|(_, atom)| !nested.product && nested.fanout * TABLE_FANOUT < atom.fanout)
        {
            return Some(Choice::Nested(goals.remove(at)));
        }
        let (at, effect) = atom?;
        let atom = goals.remove(at);
        if effect.product {
            let apart =
                |goal: &Goal| !goal.literal.variables().iter().any(|variable| bound.contains(variable));
            let (factor, rest) = gather(&atom, goals, bound, |goal, reached| {
                apart(goal) && goal.literal.binds(reached).is_some()
            });
            if factor.len() > 1 {
                *goals = rest;
                return Some(Choice::Product(factor));
            }
        } else if effect.fanout > TABLE_FANOUT {
            let (part, rest) = gather(&atom, goals, bound, |_, _| true);
            let reached = variables_of(&part);
            // If nothing else is left, and the result keeps only the part's keys, the result's set does as well.
            let is_all = rest.is_empty() && written.is_subset(&reached);
            if part.len() > 1 && !is_all && written.is_disjoint(&(&reached - bound)) {
                *goals = rest;
                return Some(Choice::Exists(part));
            }
        }
        Some(Choice::Join(atom))
    }

    fn best_atom(&mut self, bound: &Variables, goals: &[Goal]) -> Option<(usize, Effect)> {
        let candidates = self.candidates(goals);
        cost::next(&candidates, bound, &self.unused).map(|(at, effect)| (candidates[at].goal, effect))
    }

    /// Of the negations and disjunctions that can be evaluated now, the one whose first joins give least.
    fn best_nested(&mut self, bound: &Variables, goals: &[Goal]) -> Option<(usize, Effect)> {
        let ready = goals
            .iter()
            .enumerate()
            .filter(|(_, goal)| !goal.parts.is_empty() && goal.literal.binds(bound).is_some());
        let mut effect = |goal: &Goal| {
            let connected = goal.literal.variables().iter().any(|variable| bound.contains(variable));
            let branches = goal
                .parts
                .iter()
                .map(|part| self.best_atom(bound, part).map_or(1.0, |(_, first)| first.fanout));
            let fanout: f64 = branches.sum();
            Effect { product: goal.is_disjunction() && !connected, fanout }
        };
        ready
            .map(|(at, goal)| (at, effect(goal)))
            .reduce(|best, other| if other.1 < best.1 { other } else { best })
    }

    fn candidates<'g>(&mut self, goals: &[Goal<'g>]) -> Vec<Candidate<'g>> {
        let candidate = |(goal, atom): (usize, &'g Atom)| {
            let table = self.tables.of(atom.predicate);
            let known = self.tables.list[table.0].statistics().cloned();
            Candidate { goal, atom, statistics: known.unwrap_or_else(|| cost::growing(atom.terms.len())) }
        };
        goals.iter().enumerate().filter_map(|(at, goal)| Some((at, goal.atom()?))).map(candidate).collect()
    }
}

/// `atom` with those of `goals` that it reaches through variables that are not `bound`, and then the others.
/// A goal is taken only if `admits` it, given the variables reached so far.
fn gather<'g>(
    atom: &Goal<'g>,
    goals: &[Goal<'g>],
    bound: &Variables,
    admits: impl Fn(&Goal, &Variables) -> bool,
) -> (Vec<Goal<'g>>, Vec<Goal<'g>>) {
    let (mut part, mut rest) = (vec![atom.clone()], goals.to_vec());
    let mut reached = variables_of(&part);
    let touches = |goal: &Goal, reached: &Variables| {
        goal.literal
            .variables()
            .iter()
            .any(|variable| reached.contains(variable) && !bound.contains(variable))
    };
    while let Some(at) = rest.iter().position(|goal| touches(goal, &reached) && admits(goal, &reached)) {
        reached.extend(rest[at].literal.variables());
        part.push(rest.remove(at));
    }
    (part, rest)
}
