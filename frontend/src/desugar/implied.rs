//! The constraints that declarations imply. Each is added only if the rules as written might break it.
//!
//! ```text
//! berth(p) -> seaport(p).   berth(p) <- port(p).   =>   $violations(p) <- berth(p), !seaport(p).
//! mk[2] = t <- mk[1] = t.                          =>   $violations(t, k, j) <- mk[k] = t, mk[j] = t, k != j.
//! ```

use std::collections::BTreeSet;
use std::ops::Range;

use crate::addition::{Added, Seam, Stage};
use crate::binding::Schedule;
use crate::catalog::Catalog;
use crate::diagnostics::{Mistake, Report};
use crate::draft::{Draft, not, or, terms};
use crate::lower::{Check, Lowered, Read};
use crate::syntax::ast::WILDCARD;
use crate::types::{Evidence, Sort};
use crate::{Atom, Builtin, CompareOp, Expr, Literal, PredicateId, Term, VariableId};

/// That arguments belong to their declared subtypes, and that constructors and reference modes are one to one.
pub fn entities(rules: &[Lowered], catalog: &Catalog, columns: &[Vec<Evidence>]) -> Vec<Lowered> {
    let schema = Schema { catalog, columns };
    let (mut unproven, mut shared) = (BTreeSet::new(), BTreeSet::new());
    for rule in rules {
        for head in rule.draft.heads.iter().filter(|head| catalog[head.predicate].entity.is_none()) {
            let entry = &catalog[head.predicate];
            unproven.extend(schema.unproven(head, rule).map(|(index, ty)| (head.predicate, index, ty)));
            if entry.creates.is_some_and(|column| !creates(head, column, rule)) {
                shared.insert(head.predicate);
            }
        }
    }
    let memberships = unproven.into_iter().map(|(id, index, ty)| schema.membership(id, index, ty));
    let one_to_one = shared.into_iter().filter_map(|id| {
        let entry = &catalog[id];
        let (keys, fault) = match entry.creates? {
            0 if entry.arity() == 2 => (0..1, "one value to two entities"),
            column => (0..column, "one entity for two keys"),
        };
        schema.distinct(id, keys, format!("`{}` gives {fault}", entry.name))
    });
    memberships.chain(one_to_one).collect()
}

/// Takes from the rules of a query or a transaction the heads that entities imply, since storing a row makes its entities
/// exist. For the same reason, a rule must show that each is in its subtype: no later check could fail. And since a
/// stored entity is found by what made it, it can have no second name.
pub fn leave_to_storage(
    rules: &mut [Lowered],
    (added, seam): (Added, &Seam),
    catalog: &Catalog,
    columns: &[Vec<Evidence>],
    report: &mut Report,
) {
    let schema = Schema { catalog, columns };
    let stored = |head: &Atom| {
        let (&(predicate, stage), _) = seam.stages.iter().find(|(_, twin)| **twin == head.predicate)?;
        (stage != Stage::Retract).then(|| Atom { predicate, terms: head.terms.clone() })
    };
    for rule in rules.iter_mut().filter(|rule| rule.draft.span.source >= added.first_source) {
        let (heads, mut whole) = (Vec::from_iter(rule.draft.heads.iter().filter_map(stored)), rule.clone());
        whole.draft.heads.extend_from_slice(&heads);
        for head in heads.iter().filter(|head| catalog[head.predicate].entity.is_none()) {
            if let Some(column) = catalog[head.predicate].creates {
                let refmode = columns[head.predicate.0].get(column).and_then(|it| catalog.refmode(it.sort));
                let is_nameless = refmode.is_some_and(|(refmode, _)| refmode != head.predicate);
                if is_nameless || !creates(head, column, rule) {
                    report.add(Mistake::SecondName(catalog[head.predicate].name.clone()).at(rule.draft.span));
                }
            }
            for (index, ty) in schema.unproven(head, &whole) {
                let [predicate, subtype] = [head.predicate, ty].map(|id| catalog[id].name.clone());
                report
                    .add(Mistake::NotShownIn { predicate, position: index + 1, subtype }.at(rule.draft.span));
            }
        }
        if rule.draft.heads.first().is_some_and(|head| head.predicate.0 >= seam.old) {
            rule.draft.heads.retain(|head| head.predicate.0 >= seam.old);
        }
    }
}

/// That a function which is expanded has one value for each key. That cannot be checked if its `definitions` need
/// the value to be given.
pub fn keys(
    id: PredicateId,
    definitions: &[Draft],
    catalog: &Catalog,
    columns: &[Vec<Evidence>],
) -> Option<Lowered> {
    let entry = &catalog[id];
    let keys = entry.keys?;
    let given = |definition: &Draft| -> BTreeSet<_> {
        definition.heads[0].terms.iter().take(keys).filter_map(Term::as_variable).collect()
    };
    let lists_values = |definition: &Draft| {
        let mut schedule = Schedule::new(&definition.body);
        schedule.advance(given(definition)) && definition.head_variables().is_subset(&schedule.bound)
    };
    let schema = Schema { catalog, columns };
    let is_plain = matches!(definitions, [only] if only.head_variables().is_subset(&schema.determined(&only.body, given(only))));
    if is_plain || !definitions.iter().all(lists_values) {
        return None;
    }
    schema.distinct(id, keys..entry.arity(), format!("`{}` has two values for one key", entry.name))
}

/// Whether `rule` makes the entity in this `column` of `head` from the head's other arguments.
fn creates(head: &Atom, column: usize, rule: &Lowered) -> bool {
    let mut keys = Vec::from_iter(head.terms.iter().cloned().map(Expr::Term));
    let Some(entity) = (column < keys.len()).then(|| keys.remove(column)) else { return true };
    let made = Expr::Apply(Builtin::Construct(head.predicate.0), keys);
    let mut literals = rule.draft.body.iter().chain(&rule.finish);
    literals
        .any(|literal| matches!(literal, Literal::Compare(test) if test.left == entity && test.right == made))
}

struct Schema<'s> {
    catalog: &'s Catalog<'s>,
    columns: &'s [Vec<Evidence>],
}

impl Schema<'_> {
    /// The columns of a head that are declared with a subtype which `rule` may not keep to, and that subtype.
    fn unproven(&self, head: &Atom, rule: &Lowered) -> impl Iterator<Item = (usize, PredicateId)> {
        let columns = head.terms.iter().zip(&self.catalog[head.predicate].columns).enumerate();
        columns.filter_map(move |(index, (term, column))| match column.sort? {
            Sort::Entity(ty) if self.catalog.root(ty) != ty && !self.is_member(term, ty, rule) => {
                Some((index, ty))
            }
            _ => None,
        })
    }

    /// Whether a head of `rule` puts `term` in the entity type `ty`, or its body takes it from there.
    fn is_member(&self, term: &Term, ty: PredicateId, rule: &Lowered) -> bool {
        let adds = |head: &Atom| self.catalog[head.predicate].entity.is_some() && self.has(head, term, ty);
        rule.draft.heads.iter().any(adds) || self.proves(&rule.draft.body, term, ty)
    }

    fn proves(&self, conjunction: &[Literal], term: &Term, ty: PredicateId) -> bool {
        conjunction.iter().any(|literal| match literal {
            // A default value may be read for any key.
            Literal::Atom(atom) => self.catalog[atom.predicate].default.is_none() && self.has(atom, term, ty),
            Literal::Or(disjunction) => {
                disjunction.branches.iter().all(|branch| self.proves(branch, term, ty))
            }
            _ => false,
        })
    }

    /// Whether `atom` has `term` in a column of `ty`, or of a subtype.
    fn has(&self, atom: &Atom, term: &Term, ty: PredicateId) -> bool {
        atom.terms.iter().zip(&self.columns[atom.predicate.0]).any(|(own, column)| {
            own == term
                && matches!(column.sort, Sort::Entity(id) if self.catalog.lineage(id).any(|id| id == ty))
        })
    }

    /// The variables to which equations and functions leave one value, once those that are `known` have theirs.
    fn determined(&self, conjunction: &[Literal], mut known: BTreeSet<VariableId>) -> BTreeSet<VariableId> {
        loop {
            let before = known.len();
            for literal in conjunction {
                let has_keys = |atom: &Atom, keys| {
                    atom.terms.iter().take(keys).filter_map(Term::as_variable).all(|id| known.contains(&id))
                };
                match literal {
                    Literal::Compare(test) => known.extend(test.solve(&known).map(|(id, _)| id)),
                    Literal::Atom(atom)
                        if self.catalog[atom.predicate].keys.is_some_and(|keys| has_keys(atom, keys)) =>
                    {
                        known.extend(atom.variables())
                    }
                    _ => {}
                }
            }
            if known.len() == before {
                return known;
            }
        }
    }

    fn membership(&self, id: PredicateId, index: usize, ty: PredicateId) -> Lowered {
        let (mut draft, row) = self.scan(id);
        draft.body.push(not(vec![Literal::Atom(Atom { predicate: ty, terms: vec![row[index].into()] })]));
        let [name, subtype] = [id, ty].map(|id| &self.catalog[id].name);
        let message = format!("argument {} of `{name}` must be an entity of `{subtype}`", index + 1);
        check(&[id, ty], draft, message, vec![row[index]])
    }

    /// That no two tuples differ only in the columns `varying`, if there are any.
    fn distinct(&self, id: PredicateId, varying: Range<usize>, message: String) -> Option<Lowered> {
        let (mut draft, mut shown) = self.scan(id);
        let (mut other, mut differences) = (shown.clone(), Vec::new());
        for index in varying {
            other[index] = self.variable(id, index, &mut draft);
            differences.push(vec![draft.comparison(CompareOp::NotEqual, shown[index], other[index])]);
            shown.push(other[index]);
        }
        draft.read(id, terms(&other));
        draft.body.extend(if differences.len() > 1 { vec![or(differences)] } else { differences.pop()? });
        Some(check(&[id], draft, message, shown))
    }

    /// A rule that reads every tuple of `id`, and its variables.
    fn scan(&self, id: PredicateId) -> (Draft, Vec<VariableId>) {
        let mut draft = Draft::new(self.catalog[id].span());
        let row =
            Vec::from_iter((0..self.columns[id.0].len()).map(|index| self.variable(id, index, &mut draft)));
        draft.read(id, terms(&row));
        (draft, row)
    }

    fn variable(&self, id: PredicateId, index: usize, draft: &mut Draft) -> VariableId {
        let name = self.catalog[id].columns.get(index).and_then(|column| column.name.as_deref());
        draft.fresh(name.unwrap_or(WILDCARD), self.columns[id.0][index].sort)
    }
}

fn check(reads: &[PredicateId], draft: Draft, message: String, shown: Vec<VariableId>) -> Lowered {
    let reads = reads.iter().map(|&predicate| Read { predicate, negated: false, span: draft.span }).collect();
    Lowered::check(draft, Check { message: Some(message), shown }, reads)
}
