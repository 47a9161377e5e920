//! Where a program's text mentions each predicate, seen through the predicates that the front end made up.

use std::collections::HashSet;

use corsac_frontend::{PredicateId, Program};

/// What the text does with a predicate.
#[derive(Clone, Debug, Default)]
pub(crate) struct Role {
    pub derived: bool,
    pub has_facts: bool,
    pub read: bool,
    pub read_by_another: bool,
    /// The predicates whose facts and supplied rows reach it with no rule of the text. Loading a predicate
    /// over entities creates those entities, say.
    pub loaded_with: Vec<PredicateId>,
}

/// One for each predicate. Those of hidden predicates mean nothing.
pub(crate) fn find(program: &Program) -> Vec<Role> {
    let owner = |id: PredicateId| program[id].hidden.unwrap_or(id);
    let loaded: HashSet<_> = program.predicates.iter().filter_map(|predicate| predicate.loaded_as).collect();
    let shown: HashSet<_> = program.predicates.iter().filter_map(|predicate| predicate.shown_as).collect();

    let mut roles = vec![Role::default(); program.predicates.len()];
    for (id, predicate) in (0..).map(PredicateId).zip(&program.predicates) {
        roles[owner(id).0].has_facts |= !predicate.facts.is_empty();
    }
    for rule in &program.rules {
        let heads = rule.heads.iter().map(|head| head.predicate).filter(|head| !shown.contains(head));
        // What serves a constraint is its own owner, and stays hidden.
        let heads = Vec::from_iter(heads.map(owner).filter(|&head| program[head].hidden.is_none()));
        let mut body = Vec::new();
        rule.for_each_atom(|atom| body.push(atom.predicate));
        let sources = Vec::from_iter(body.iter().copied().filter(|atom| loaded.contains(atom)));
        for &head in &heads {
            if sources.is_empty() {
                roles[head.0].derived = true;
                for read in body.iter().map(|&atom| owner(atom)) {
                    roles[read.0].read = true;
                    roles[read.0].read_by_another |= read != head;
                }
            }
            roles[head.0].loaded_with.extend(&sources);
        }
    }
    roles
}
