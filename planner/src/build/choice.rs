//! Picks the next goal of a conjunction.
//!
//! Whatever shares a variable with the rows so far comes before anything that does not, and among those the
//! one with the fewest matches for each row. So a product is a last resort.

use corsac_frontend::{Call, Literal};
use corsac_kernel_ir::Version;

use super::conjunction::RulePlanner;
use super::cost::{Effect, Move};
use super::definitions::{fanout, may_stop};
use super::goal::{Goal, variables_of};
use crate::keys::{Variables, is_function};

/// Going through a temporary table costs about as much as this many matches for each row.
const TABLE_FANOUT: f64 = 2.0;

/// Goals that were taken from a conjunction, and how to evaluate them.
pub(super) enum Choice<'g> {
    /// One atom.
    Join(Goal<'g>),
    /// Goals that are evaluated by themselves first, so that the join is with rows that passed their tests.
    Factor(Vec<Goal<'g>>),
    /// Goals whose new variables nothing else needs. One match settles them, so their matches are not
    /// allowed to multiply the rows.
    Exists(Vec<Goal<'g>>),
    /// A negation or a disjunction.
    Nested(Goal<'g>),
    /// A procedure.
    Call(&'g Call),
}

impl RulePlanner<'_, '_> {
    /// Takes the atom to scan: the one that reads a delta, or else the one that gives the cheapest order.
    /// Says too how many rows pass the tests that follow it.
    pub fn take_scan<'g>(&self, goals: &mut Vec<Goal<'g>>) -> Option<(Goal<'g>, f64)> {
        let (model, start) = self.model(goals, &Variables::new(), 1.0);
        let first =
            goals.iter().position(|goal| goal.version == Version::Delta).or_else(|| model.first(&start))?;
        let rows = model.scan(&start, first).rows;
        Some((goals.remove(first), rows))
    }

    /// Takes what to evaluate for `rows` in which the variables `bound` are. Those that are `written` go to the
    /// result. Says too how many rows are then left.
    pub fn take_next<'g>(
        &self,
        (bound, rows): (&Variables, f64),
        goals: &mut Vec<Goal<'g>>,
        written: &Variables,
    ) -> Option<(Choice<'g>, f64)> {
        let (model, stream) = self.model(goals, bound, rows);
        let step = model.next(&stream);
        let joinable = step.as_ref().filter(|step| !step.effect.product);
        let ready_call = next_call(goals, bound, joinable);
        if let Some((at, nested)) = self.best_nested(bound, rows, goals)
            && match joinable {
                Some(atom) => !nested.product && nested.fanout * TABLE_FANOUT < atom.fanout,
                None => !nested.product || ready_call.is_none(),
            }
        {
            let kept = if goals[at].is_disjunction() { nested.fanout } else { 1.0 };
            return Some((Choice::Nested(goals.remove(at)), rows * kept));
        }
        if let Some((at, call)) = ready_call {
            return Some((Choice::Call(call), rows * fanout(goals.remove(at).literal)));
        }
        let step = step?;
        let left = model.after(stream, &step).rows;
        if step.built {
            let factor = step.goals.iter().map(|&at| goals[at].clone()).collect();
            let mut positions = 0..;
            goals.retain(|_| positions.next().is_some_and(|at| !step.goals.contains(&at)));
            return Some((Choice::Factor(factor), left));
        }
        let atom = goals.remove(step.goals[0]);
        if !step.effect.product && step.fanout > TABLE_FANOUT {
            let (part, rest) = gather(&atom, goals, bound);
            let reached = variables_of(&part);
            // If nothing else is left, and the result keeps only the part's keys, the result's set does as well.
            let is_all = rest.is_empty() && written.is_subset(&reached);
            if part.len() > 1 && !is_all && written.is_disjoint(&(&reached - bound)) {
                *goals = rest;
                return Some((Choice::Exists(part), rows));
            }
        }
        Some((Choice::Join(atom), left))
    }

    /// Of the negations and disjunctions that can be evaluated now, the one whose first joins give least.
    fn best_nested(&self, bound: &Variables, rows: f64, goals: &[Goal]) -> Option<(usize, Effect)> {
        let ready = goals
            .iter()
            .enumerate()
            .filter(|(_, goal)| !goal.parts.is_empty() && goal.literal.binds(bound).is_some());
        let effect = |goal: &Goal| {
            let connected = goal.literal.variables().iter().any(|variable| bound.contains(variable));
            let branches = goal.parts.iter().map(|part| {
                let (model, stream) = self.model(part, bound, rows);
                model.next(&stream).map_or(1.0, |first| first.fanout)
            });
            Effect { product: goal.is_disjunction() && !connected, fanout: branches.sum() }
        };
        ready
            .map(|(at, goal)| (at, effect(goal)))
            .reduce(|best, other| if other.1 < best.1 { other } else { best })
    }
}

/// The call to make now, and its position. It waits for the `join` that could come next, which may leave it fewer rows, unless that
/// could multiply them and the call gives it another key.
fn next_call<'g>(goals: &[Goal<'g>], bound: &Variables, join: Option<&Move>) -> Option<(usize, &'g Call)> {
    goals.iter().enumerate().find_map(|(at, goal)| {
        let Literal::Call(call) = goal.literal else { return None };
        let outputs = goal.literal.binds(bound)?;
        let narrows = |join: &Move| {
            let mut joined = join.goals.iter().flat_map(|&at| goals[at].literal.variables());
            (join.built || join.fanout > TABLE_FANOUT)
                && is_function(call.procedure)
                && !may_stop(goal.literal)
                && joined.any(|variable| outputs.contains(&variable))
        };
        join.is_none_or(narrows).then_some((at, call))
    })
}

/// `atom` with those of `goals` that it reaches through variables that are not `bound`, and then the others.
fn gather<'g>(atom: &Goal<'g>, goals: &[Goal<'g>], bound: &Variables) -> (Vec<Goal<'g>>, Vec<Goal<'g>>) {
    let (mut part, mut rest) = (vec![atom.clone()], goals.to_vec());
    let mut reached = variables_of(&part);
    let touches = |goal: &Goal, reached: &Variables| {
        goal.literal
            .variables()
            .iter()
            .any(|variable| reached.contains(variable) && !bound.contains(variable))
    };
    while let Some(at) = rest.iter().position(|goal| touches(goal, &reached)) {
        reached.extend(rest[at].literal.variables());
        part.push(rest.remove(at));
    }
    (part, rest)
}
