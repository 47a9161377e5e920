//! A helper that carries an improving value must end up with only what the final values derive. So its own rules
//! run after the loop, and the loop has a hidden copy. With one improving column, the copy keeps its best values:
//! every use is monotone, so the others derive nothing better.
//!
//! ```text
//! path(e + w, y) <- path(e, x), edge(x, y, w).   =>   path$best[y] = e + w <- path$best[x] = e, edge(x, y, w).
//! ```

use std::collections::{BTreeSet, HashMap};
use std::mem::take;

use itertools::Itertools;

use super::monotone::Columns;
use crate::desugar::references::variables;
use crate::draft::{Assembly, Draft, atoms, for_each_atom};
use crate::{Atom, Literal, PredicateId, Rule};

/// Moves to a hidden base what the loop cannot take as it is: what groupings derive for `functions`, and all the
/// rows of `carriers` that come from outside it, loaded ones too. Returns the rule that copies each base back.
pub fn set_bases_apart(
    functions: &BTreeSet<PredicateId>,
    carriers: &BTreeSet<PredicateId>,
    assembly: &mut Assembly,
) -> HashMap<PredicateId, Draft> {
    let mut rules = take(&mut assembly.program.rules);
    let mut heads = Vec::new();
    for rule in &mut rules {
        let moves = |id| carriers.contains(&id) || (rule.grouping.is_some() && functions.contains(&id));
        heads.extend(rule.heads.iter_mut().filter(|head| moves(head.predicate)));
    }
    let mut heads = heads.into_iter().into_group_map_by(|head| head.predicate);

    let mut copies = HashMap::new();
    for &id in functions.iter().chain(carriers) {
        let is_carrier = carriers.contains(&id);
        if let Some(loaded) = assembly.program[id].loaded_as.filter(|_| !is_carrier) {
            assembly.predicate(loaded).keys = None;
        }
        if !is_carrier && !heads.contains_key(&id) {
            continue;
        }
        let base = assembly.hide_twin(id, "base", assembly.sorts[id.0].clone());
        heads.remove(&id).into_iter().flatten().for_each(|head| head.predicate = base);
        if is_carrier {
            let predicate = assembly.predicate(id);
            predicate.loaded_as.get_or_insert(base);
            assembly.predicate(base).facts = take(&mut predicate.facts);
        } else {
            assembly.predicate(base).keys = None;
        }
        let mut copy = Draft::new(assembly.spans[id.0]);
        let row = variables(&mut copy, &assembly.sorts[id.0]);
        copy.read(base, row.clone());
        copy.derive(id, row);
        copies.insert(id, copy);
    }
    assembly.program.rules = rules;
    copies
}

/// Notes which predicate each of `carriers` helps, since the rules that read it are about to change.
pub fn note_readers(rules: &[Draft], carriers: &BTreeSet<PredicateId>, assembly: &mut Assembly) {
    for rule in rules {
        let head = rule.heads[0].predicate;
        let reader = assembly.program[head].hidden.unwrap_or(head);
        for atom in atoms(&rule.body).into_iter().filter(|atom| carriers.contains(&atom.predicate)) {
            let helps = &mut assembly.predicate(atom.predicate).helps;
            *helps = helps.filter(|&other| other != atom.predicate).or(Some(reader));
        }
    }
}

/// What stands for each helper in the loop.
pub struct Copies(HashMap<PredicateId, Substitute>);

struct Substitute {
    predicate: PredicateId,
    /// The column that it has last, and keeps the best of. With none, it keeps every row that it is given.
    value: Option<usize>,
}

impl Copies {
    pub fn new(helpers: &[PredicateId], columns: &Columns, assembly: &mut Assembly) -> Self {
        let substitute = |&id: &PredicateId| {
            let (mut sorts, span) = (assembly.sorts[id.0].clone(), assembly.spans[id.0]);
            let Ok((&(_, value), &best)) = columns.range((id, 0)..(id, usize::MAX)).exactly_one() else {
                let predicate = assembly.hide(Some(id), "seen", sorts, None, span);
                return (id, Substitute { predicate, value: None });
            };
            sorts[value..].rotate_left(1);
            let keys = Some(sorts.len() - 1);
            let predicate = assembly.hide(Some(id), "best", sorts, keys, span);
            assembly.predicate(predicate).best = Some(best);
            (id, Substitute { predicate, value: Some(value) })
        };
        Copies(helpers.iter().map(substitute).collect())
    }

    pub fn in_loop(&self, mut rule: Draft) -> Draft {
        self.replace(&mut rule.heads[0]);
        for_each_atom(&mut rule.body, &mut |atom| self.replace(atom));
        rule
    }

    /// Makes a body read final values only: from the copies that keep their best, and else from the helpers.
    pub fn after_loop(&self, body: &mut [Literal]) {
        for_each_atom(body, &mut |atom| {
            if self.0.get(&atom.predicate).is_some_and(|copy| copy.value.is_some()) {
                self.replace(atom);
            }
        });
    }

    /// The rule that gives `helper` the rows of its copy, if that keeps its best values.
    pub fn best_rows(&self, helper: PredicateId, assembly: &Assembly) -> Option<Rule> {
        self.0[&helper].value?;
        let mut rule = Draft::new(assembly.spans[helper.0]);
        let row = variables(&mut rule, &assembly.sorts[helper.0]);
        rule.read(helper, row.clone());
        rule.derive(helper, row);
        self.after_loop(&mut rule.body);
        Some(assembly.finish(rule))
    }

    fn replace(&self, atom: &mut Atom) {
        if let Some(copy) = self.0.get(&atom.predicate) {
            atom.predicate = copy.predicate;
            copy.value.into_iter().for_each(|value| atom.terms[value..].rotate_left(1));
        }
    }
}
