//! Default values.
//!
//! If every key of the function ranges over a unary predicate, it has a tuple for each combination:
//!
//! ```text
//! f[k] = v <- f$stored[k] = v.   f[k] = 0 <- port(k), !f$stored[k] = _.
//! ```
//!
//! Otherwise it holds only what is stored, and each read supplies the default:
//!
//! ```text
//! p(k), f[k] = v   =>   p(k), (f[k] = v ; !f[k] = _, v = 0)
//! ```
//!
//! Where nothing else binds the keys, they range over what is stored in any such function that is read with them.

use std::collections::BTreeSet;
use std::mem::take;

use indexmap::IndexMap;
use itertools::Itertools;

use super::references::variables;
use crate::binding::Schedule;
use crate::catalog::Catalog;
use crate::diagnostics::{Mistake, Report};
use crate::draft::{Assembly, Draft, conjunctions_mut, not, or, rescope};
use crate::facts::typed;
use crate::lower::{Lowered, Parameter};
use crate::syntax::ast::WILDCARD;
use crate::types::{Evidence, Sort};
use crate::{Atom, Literal, PredicateId, Term, Value, VariableId};

pub struct Defaults {
    functions: IndexMap<PredicateId, Function>,
}

struct Function {
    value: Value,
    /// What each key ranges over, if all are finite.
    domains: Option<Vec<PredicateId>>,
}

impl Defaults {
    pub fn collect(catalog: &Catalog, columns: &[Vec<Evidence>], report: &mut Report) -> Self {
        let mut functions = IndexMap::new();
        for (id, entry) in catalog.iter() {
            let (Some((constant, span)), Some((last, keys))) = (&entry.default, columns[id.0].split_last())
            else {
                continue;
            };
            let parameter = Parameter {
                owner: &entry.name,
                position: entry.arity(),
                sort: last.sort,
                origin: Some(last.origin),
            };
            let domain = |(index, key): (usize, &Evidence)| match (
                entry.columns.get(index).and_then(|column| column.domain),
                key.sort,
            ) {
                (Some(domain), _) | (_, Sort::Entity(domain)) => Some(domain),
                _ => None,
            };
            match (last.sort, typed(constant, *span, parameter, catalog, report)) {
                (Sort::Entity(_), _) => report.add(Mistake::BadDefault(entry.name.clone()).at(*span)),
                (_, Err(fault)) => report.add(fault),
                (_, Ok(value)) => {
                    drop(functions.insert(
                        id,
                        Function { value, domains: keys.iter().enumerate().map(domain).collect() },
                    ))
                }
            }
        }
        Defaults { functions }
    }

    /// Each function that has a default, with the predicates that its keys range over.
    pub fn iter(&self) -> impl Iterator<Item = (PredicateId, &[PredicateId])> {
        self.functions.iter().map(|(&id, function)| (id, function.domains.as_deref().unwrap_or_default()))
    }

    /// Rewrites the reads of the functions whose keys are not finite.
    pub fn supply(&self, rule: &mut Lowered) {
        if self.functions.values().any(|function| function.domains.is_none())
            && self.is_read_in(&rule.draft.body)
        {
            let mut body = take(&mut rule.draft.body);
            self.conjunction(&mut body, &BTreeSet::new(), &mut rule.draft);
            rule.draft.body = body;
            rule.rescope();
        }
    }

    fn as_read<'l>(&self, literal: &'l Literal) -> Option<(&'l Atom, &Value)> {
        let Literal::Atom(atom) = literal else { return None };
        let function = self.functions.get(&atom.predicate).filter(|function| function.domains.is_none())?;
        (!atom.terms.is_empty()).then_some((atom, &function.value))
    }

    fn is_read_in(&self, conjunction: &[Literal]) -> bool {
        conjunction.iter().any(|literal| {
            self.as_read(literal).is_some()
                || literal.conjunctions().iter().any(|inner| self.is_read_in(inner))
        })
    }

    fn conjunction(&self, literals: &mut Vec<Literal>, given: &BTreeSet<VariableId>, draft: &mut Draft) {
        let (mut reads, mut others): (Vec<_>, Vec<_>) =
            take(literals).into_iter().partition(|literal| self.as_read(literal).is_some());
        let written = others.len();
        while !reads.is_empty() {
            let bound = bound_by(&others, given);
            let atoms = reads.iter().filter_map(|literal| self.as_read(literal)).collect_vec();
            let is_ready =
                |atom: &Atom| keys(atom).iter().filter_map(Term::as_variable).all(|id| bound.contains(&id));
            let mut literal = match atoms.iter().position(|(atom, _)| is_ready(atom)) {
                Some(ready) => {
                    let (atom, default) = atoms[ready];
                    let value = draft.equation(atom.terms[atom.terms.len() - 1].clone(), default.clone());
                    let absent = vec![not(vec![stored(atom, draft)]), value];
                    or(vec![vec![reads.remove(ready)], absent])
                }
                None => {
                    let is_result = |key: &Term| {
                        key.as_variable().is_some()
                            && atoms.iter().any(|(atom, _)| atom.terms.last() == Some(key))
                    };
                    let (first, _) =
                        atoms.iter().find(|(atom, _)| !keys(atom).iter().any(is_result)).unwrap_or(&atoms[0]);
                    let alike = atoms.iter().filter(|(atom, _)| keys(atom) == keys(first));
                    let mut branches = alike.map(|(atom, _)| vec![stored(atom, draft)]).collect_vec();
                    if branches.len() == 1 { branches.remove(0).remove(0) } else { or(branches) }
                }
            };
            rescope(std::slice::from_mut(&mut literal), &BTreeSet::new());
            others.push(literal);
        }
        for index in 0..written {
            if self.is_read_in(std::slice::from_ref(&others[index])) {
                let mut nested = others.remove(index);
                let mut outside = BTreeSet::from_iter(nested.variables());
                if matches!(nested, Literal::Or(_)) {
                    outside = &outside & &bound_by(&others, given);
                }
                conjunctions_mut(&mut nested)
                    .iter_mut()
                    .for_each(|inner| self.conjunction(inner, &outside, draft));
                others.insert(index, nested);
            }
        }
        *literals = others;
    }

    /// Moves what is stored in each function with finite keys to a hidden one, and derives the whole from that.
    pub fn extend(&self, assembly: &mut Assembly) {
        let mut hidden = IndexMap::new();
        for &id in self.functions.iter().filter(|(_, function)| function.domains.is_some()).map(|(id, _)| id)
        {
            let stored = assembly.hide_twin(id, "stored", assembly.sorts[id.0].clone());
            let function = assembly.predicate(id);
            function.loaded_as.get_or_insert(stored);
            assembly.predicate(stored).facts = take(&mut function.facts);
            hidden.insert(id, stored);
        }
        for head in assembly.program.rules.iter_mut().flat_map(|rule| &mut rule.heads) {
            head.predicate = hidden.get(&head.predicate).copied().unwrap_or(head.predicate);
        }
        for (id, hidden) in hidden {
            let Function { value, domains } = &self.functions[&id];
            let mut copy = Draft::new(assembly.spans[id.0]);
            let atom = Atom { predicate: hidden, terms: variables(&mut copy, &assembly.sorts[id.0]) };
            let mut fill = copy.sibling();
            for (&domain, key) in domains.iter().flatten().zip(&atom.terms) {
                fill.read(domain, vec![key.clone()]);
            }
            let absent = not(vec![stored(&atom, &mut fill)]);
            fill.body.push(absent);
            fill.derive(id, [keys(&atom), &[value.clone().into()]].concat());
            copy.derive(id, atom.terms.clone());
            copy.read(hidden, atom.terms);
            assembly.add(copy);
            assembly.add(fill);
        }
    }
}

fn keys(atom: &Atom) -> &[Term] {
    &atom.terms[..atom.terms.len() - 1]
}

/// That some value is stored for the atom's keys.
fn stored(atom: &Atom, draft: &mut Draft) -> Literal {
    let any = draft.fresh(WILDCARD, draft.sort(&atom.terms[atom.terms.len() - 1]));
    Literal::Atom(Atom { predicate: atom.predicate, terms: [keys(atom), &[any.into()]].concat() })
}

fn bound_by(literals: &[Literal], given: &BTreeSet<VariableId>) -> BTreeSet<VariableId> {
    let mut schedule = Schedule::new(literals);
    schedule.advance(given.iter().copied());
    schedule.bound
}
