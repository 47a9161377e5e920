//! Gives a part of a rule a stratum of its own, where the rule is much quicker with that part stored.
//!
//! ```text
//! p(x, z) <- p(x, y), e(y, z),                p$part(z) <- f(z, w), g(w, _).
//!     !(f(z, w), g(w, _)).               =>   p(x, z) <- p(x, y), e(y, z), !p$part(z).
//!
//! t(x, y, z) <- e(x, y), e(y, z),             t$part(x, z) <- e(x, z) ; e(z, x).
//!     (e(x, z) ; e(z, x)).               =>   t(x, y, z) <- e(x, y), e(y, z), t$part(x, z).
//! ```
//!
//! A join inside a test of a loop would go through temporary tables in every round, which cost a wave each and rule out
//! a local loop. A disjunction on a cycle would keep the multiway join from closing it. A conjunction moves only if one
//! of its atoms has all the variables that it shares, since its result is then no larger than that atom.
//!
//! An aggregate over many disjunctions stores them too, since it can be pushed below atoms and not below unions.

use corsac_frontend::{
    Atom, Column, Grouping, Literal, Predicate, PredicateId, Program, Rule, RuleId, Stratum, Term, VariableId,
};

use super::add_hidden;
use super::partials::MANY_DISJUNCTIONS;
use crate::keys::{Variables, variables_of};
use crate::{Pass, walk};

pub(super) fn hoist(program: &mut Program, disabled: &[Pass]) {
    for stratum in std::mem::take(&mut program.strata) {
        let is_member = |predicate| stratum.predicates.binary_search(&predicate).is_ok();
        let can_move = |part: &[Literal], shared: &Variables| {
            !walk::reads(part, is_member)
                && atoms(part).any(|atom| shared.is_subset(&atom))
                && stands_alone(part)
        };
        for &id in &stratum.rules {
            let mut body = std::mem::take(&mut program.rules[id.0].body);
            let aggregates = matches!(program[id].grouping, Some(Grouping::Aggregate { .. }));
            let mut store = |part, shared| add_helper(program, id, stratum.predicates[0], part, shared);
            if walk::reads(&body, is_member) && !disabled.contains(&Pass::CommonSubexpressions) {
                hoist_tests(&mut body, &can_move, &mut store);
            }
            if aggregates && !disabled.contains(&Pass::AggregatePushDown) {
                hoist_unions(&mut body, &can_move, &mut store);
            }
            for at in (0..body.len()).filter(|_| !disabled.contains(&Pass::MultiwayJoins)) {
                let Literal::Or(union) = &body[at] else { continue };
                let shared = Variables::from_iter(union.shared.iter().copied());
                if union.branches.iter().all(|branch| can_move(branch, &shared))
                    && is_on_a_cycle(&body, &shared)
                {
                    body[at] = store(vec![body[at].clone()], shared);
                }
            }
            program.rules[id.0].body = body;
        }
        program.strata.push(stratum);
    }
}

/// Stores each conjunction inside `body` that can move, and that uses a variable of its own from some atom.
fn hoist_tests(
    body: &mut [Literal],
    can_move: &impl Fn(&[Literal], &Variables) -> bool,
    store: &mut impl FnMut(Vec<Literal>, Variables) -> Literal,
) {
    for (parts, shared) in body.iter_mut().filter_map(walk::nested) {
        for part in parts {
            let shared = &variables_of(&*part) & &shared.iter().copied().collect();
            let not_own = &shared | &walk::singletons(part, &[]);
            if atoms(part).any(|atom| !atom.is_subset(&not_own)) && can_move(part, &shared) {
                *part = vec![store(std::mem::take(part), shared)];
            } else {
                hoist_tests(part, can_move, store);
            }
        }
    }
}

/// Stores each disjunction of `body` that can move, if there are many that bind what no atom does.
fn hoist_unions(
    body: &mut [Literal],
    can_move: &impl Fn(&[Literal], &Variables) -> bool,
    store: &mut impl FnMut(Vec<Literal>, Variables) -> Literal,
) {
    let joined = Variables::from_iter(atoms(body).flatten());
    let is_constant = |branch: &[Literal], shared: &Variables| {
        branch.iter().all(|literal| matches!(literal, Literal::Compare(_)))
            && stands_alone(branch)
            && shared.is_subset(&variables_of(branch))
    };
    let movable = Vec::from_iter(body.iter_mut().filter_map(|literal| {
        let Literal::Or(union) = &*literal else { return None };
        let shared = Variables::from_iter(union.shared.iter().copied());
        let moves = union.branches.iter().all(|it| can_move(it, &shared) || is_constant(it, &shared));
        (moves && !shared.is_subset(&joined)).then_some((literal, shared))
    }));
    if movable.len() >= MANY_DISJUNCTIONS {
        for (literal, shared) in movable {
            *literal = store(vec![literal.clone()], shared);
        }
    }
}

/// The variables of each atom of a conjunction.
fn atoms(part: &[Literal]) -> impl Iterator<Item = Variables> {
    let atoms = part.iter().filter(|literal| matches!(literal, Literal::Atom(_)));
    atoms.map(|atom| Variables::from_iter(atom.variables()))
}

/// Whether a conjunction binds all its variables, and calls nothing that could fail on a row which its rule never has.
fn stands_alone(part: &[Literal]) -> bool {
    let mut calls = false;
    walk::literals(part, &mut |literal| calls |= matches!(literal, Literal::Call(_)));
    !calls && walk::evaluate(part, Variables::new()).1
}

/// Whether two or more joins of a body lead from one of the `ends` to another.
fn is_on_a_cycle(body: &[Literal], ends: &Variables) -> bool {
    let joins = body.iter().filter(|literal| matches!(literal, Literal::Atom(_) | Literal::Or(_)));
    let joins = joins.map(|literal| Variables::from_iter(literal.variables()));
    let mut components: Vec<Variables> = Vec::new();
    for mut join in joins.filter(|join| join.intersection(ends).count() < 2) {
        for other in Vec::from_iter(components.extract_if(.., |other| !other.is_disjoint(&join))) {
            join.extend(other);
        }
        components.push(join);
    }
    components.iter().any(|component| component.intersection(ends).count() > 1)
}

/// Adds a stratum that derives the `shared` variables of a part of a rule, and gives the atom that reads it.
fn add_helper(
    program: &mut Program,
    rule: RuleId,
    owner: PredicateId,
    body: Vec<Literal>,
    shared: Variables,
) -> Literal {
    let Rule { variables, place, .. } = program[rule].clone();
    let column = |id: &VariableId| Column::of(variables[id.0].ty);
    let helper = Predicate {
        name: format!("{}$part{}", program[owner].name, program.predicates.len()),
        columns: shared.iter().map(column).collect(),
        keys: None,
        best: None,
        ..program[owner].clone()
    };
    let predicate = add_hidden(program, owner, helper);
    let head = Atom { predicate, terms: shared.into_iter().map(Term::Variable).collect() };
    let rules = vec![RuleId(program.rules.len())];
    program.rules.push(Rule { heads: vec![head.clone()], body, grouping: None, variables, place });
    program.strata.push(Stratum { predicates: vec![predicate], rules, recursive: false });
    Literal::Atom(head)
}
