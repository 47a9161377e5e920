//! Checks the invariants of the core program, which later stages take for granted.
//!
//! 1. Every id refers to something. The other invariants are checked only once this one holds.
//! 2. Facts and atoms have their predicate's arity and types, and facts lie within its ranges.
//! 3. Both sides of a comparison have its type, and arithmetic is on ints.
//! 4. A rule has a head, no conjunction is empty, and a disjunction has at least two branches.
//! 5. Variables have distinct names, and each belongs to exactly one scope. `shared` lists, in ascending order,
//!    the variables that are used inside and belong outside.
//! 6. The body can be ordered by the binding rule, and binds the variables of the heads.
//! 7. Each predicate with a rule is in one stratum, which lists just the rules of its members and says truly
//!    whether it is recursive. A rule reads no later stratum, and negates only earlier ones.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt::Display;

use itertools::Itertools;

use crate::binding::Schedule;
use crate::{Atom, Constant, Expr, Literal, Predicate, Program, Rule, RuleId, Term, Type, VariableId};

/// The broken invariants, each with the place or the stratum at fault.
pub fn verify(program: &Program) -> Vec<String> {
    let mut verifier = Verifier { program, findings: Vec::new() };
    verifier.ids();
    if verifier.findings.is_empty() {
        program.predicates.iter().for_each(|predicate| verifier.facts(predicate));
        program.rules.iter().for_each(|rule| verifier.rule(rule));
        verifier.strata();
    }
    verifier.findings
}

struct Verifier<'a> {
    program: &'a Program,
    findings: Vec<String>,
}

impl Verifier<'_> {
    fn require(&mut self, holds: bool, at: &impl Display, otherwise: &str) {
        if !holds {
            self.findings.push(format!("{at}: {otherwise}"));
        }
    }

    fn ids(&mut self) {
        let Program { predicates, rules, strata, strings } = self.program;
        let constant_exists =
            |value: &Constant| !matches!(value, Constant::String(id) if id.0 >= strings.len());
        for predicate in predicates {
            self.require(
                predicate.facts.iter().flatten().all(constant_exists),
                &predicate.place,
                "dangling id",
            );
        }
        for rule in rules {
            let term_exists = |term: &Term| match term {
                Term::Variable(id) => id.0 < rule.variables.len(),
                Term::Constant(value) => constant_exists(value),
            };
            let atom_exists =
                |atom: &Atom| atom.predicate.0 < predicates.len() && atom.terms.iter().all(term_exists);
            let mut sound = rule.heads.iter().all(atom_exists);
            for_each_literal(&rule.body, false, &mut |literal, _| {
                sound &= match literal {
                    Literal::Atom(atom) => atom_exists(atom),
                    Literal::Compare(test) => {
                        all_terms(&test.left, &term_exists) && all_terms(&test.right, &term_exists)
                    }
                    _ => literal.variables().iter().all(|id| id.0 < rule.variables.len()),
                }
            });
            self.require(sound, &rule.place, "dangling id");
        }
        for (index, stratum) in strata.iter().enumerate() {
            let sound = stratum.predicates.iter().all(|id| id.0 < predicates.len())
                && stratum.rules.iter().all(|id| id.0 < rules.len());
            self.require(sound, &format_args!("stratum {index}"), "dangling id");
        }
    }

    fn facts(&mut self, Predicate { columns, facts, place, .. }: &Predicate) {
        for fact in facts {
            let typed = fact.iter().map(|value| value.ty()).eq(columns.iter().map(|column| column.ty));
            self.require(typed, place, "a fact does not match the columns");
            let mut ranges =
                fact.iter().zip(columns).filter_map(|(value, column)| Some((value, column.range.as_ref()?)));
            self.require(
                ranges.all(|(value, range)| range.contains(&value.code())),
                place,
                "a fact is out of range",
            );
        }
    }

    fn rule(&mut self, rule: &Rule) {
        let at = &rule.place;
        self.require(!rule.heads.is_empty(), at, "no head");
        self.require(
            rule.variables.iter().map(|variable| &variable.name).all_unique(),
            at,
            "two variables share a name",
        );
        rule.heads.iter().for_each(|head| self.atom(rule, head));
        for_each_literal(&rule.body, false, &mut |literal, _| self.literal(rule, literal));

        let in_heads: BTreeSet<_> = rule.heads.iter().flat_map(Atom::variables).collect();
        let mut owners = vec![0; rule.variables.len()];
        in_heads.iter().for_each(|id| owners[id.0] += 1);
        self.scope(rule, &rule.body, &in_heads, &mut owners);
        self.require(
            owners.iter().all(|&count| count == 1),
            at,
            "a variable does not belong to exactly one scope",
        );

        let mut schedule = Schedule::new(&rule.body);
        self.require(
            schedule.advance([]) && in_heads.is_subset(&schedule.bound),
            at,
            "a variable is not bound",
        );
    }

    fn atom(&mut self, rule: &Rule, atom: &Atom) {
        let terms = atom.terms.iter().map(|&term| type_of(rule, &Expr::Term(term)));
        let columns = self.program[atom.predicate].columns.iter().map(|column| column.ty);
        self.require(terms.eq(columns), &rule.place, "an atom does not match the columns");
    }

    fn literal(&mut self, rule: &Rule, literal: &Literal) {
        let at = &rule.place;
        match literal {
            Literal::Atom(atom) => self.atom(rule, atom),
            Literal::Compare(test) => {
                for side in [&test.left, &test.right] {
                    let uniform = all_terms(side, &|&term| type_of(rule, &Expr::Term(term)) == test.ty);
                    self.require(uniform && type_of(rule, side) == test.ty, at, "a comparison mixes types");
                }
            }
            Literal::Not(_) | Literal::Or(_) => {
                let (shared, inner) = (literal.variables(), literal.conjunctions());
                let used: BTreeSet<_> = inner.iter().flatten().flat_map(Literal::variables).collect();
                self.require(shared.is_sorted_by(|a, b| a < b), at, "`shared` is not in ascending order");
                self.require(
                    shared.iter().all(|id| used.contains(id)),
                    at,
                    "a shared variable is not used inside",
                );
                self.require(
                    matches!(literal, Literal::Not(_)) || inner.len() >= 2,
                    at,
                    "fewer than two branches",
                );
            }
        }
    }

    /// Counts this scope as an owner of each variable that it uses and does not inherit.
    fn scope(
        &mut self,
        rule: &Rule,
        conjunction: &[Literal],
        inherited: &BTreeSet<VariableId>,
        owners: &mut [usize],
    ) {
        self.require(!conjunction.is_empty(), &rule.place, "an empty conjunction");
        let used: BTreeSet<_> = conjunction.iter().flat_map(Literal::variables).collect();
        used.difference(inherited).for_each(|id| owners[id.0] += 1);
        for literal in conjunction {
            let shared = literal.variables().into_iter().collect();
            literal.conjunctions().iter().for_each(|inner| self.scope(rule, inner, &shared, owners));
        }
    }

    fn strata(&mut self) {
        let Program { predicates, rules, strata, .. } = self.program;
        let mut stratum_of = vec![None; predicates.len()];
        for (index, stratum) in strata.iter().enumerate() {
            let at = &format_args!("stratum {index}");
            self.require(stratum.predicates.is_sorted(), at, "the members are not in ascending order");
            for id in &stratum.predicates {
                self.require(stratum_of[id.0].replace(index).is_none(), at, "a member is listed twice");
            }
        }

        let mut expected = vec![(BTreeSet::new(), BTreeSet::new(), false); strata.len()];
        for (index, rule) in rules.iter().enumerate() {
            for head in &rule.heads {
                let Some(own) = stratum_of[head.predicate.0] else {
                    self.require(false, &rule.place, "a head is in no stratum");
                    continue;
                };
                let (members, rules, recursive) = &mut expected[own];
                members.insert(head.predicate);
                rules.insert(RuleId(index));
                for_each_literal(&rule.body, false, &mut |literal, negated| {
                    if let Literal::Atom(atom) = literal
                        && let Some(read) = stratum_of[atom.predicate.0]
                    {
                        *recursive |= read == own;
                        self.require(read <= own, &rule.place, "reads a later stratum");
                        self.require(read != own || !negated, &rule.place, "negates its own stratum");
                    }
                });
            }
        }
        for (index, (stratum, (members, rules, recursive))) in strata.iter().zip(expected).enumerate() {
            let at = &format_args!("stratum {index}");
            self.require(
                stratum.predicates.iter().all(|id| members.contains(id)),
                at,
                "a member has no rule",
            );
            self.require(stratum.rules.iter().eq(&rules), at, "the rules are not those of the members");
            self.require(stratum.recursive == recursive, at, "`recursive` is wrong");
        }
    }
}

/// Visits the literals at any depth, and tells for each whether it is under a negation.
fn for_each_literal(conjunction: &[Literal], negated: bool, visit: &mut impl FnMut(&Literal, bool)) {
    for literal in conjunction {
        visit(literal, negated);
        let negated = negated || matches!(literal, Literal::Not(_));
        literal.conjunctions().iter().for_each(|inner| for_each_literal(inner, negated, visit));
    }
}

fn all_terms(expr: &Expr, test: &impl Fn(&Term) -> bool) -> bool {
    match expr {
        Expr::Term(term) => test(term),
        Expr::Binary(_, left, right) => all_terms(left, test) && all_terms(right, test),
    }
}

fn type_of(rule: &Rule, expr: &Expr) -> Type {
    expr.ty(|id| rule.variables[id.0].ty)
}
