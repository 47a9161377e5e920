//! Puts the definitions of helpers in the place of their atoms.
//!
//! ```text
//! rate[] = 0.2.
//! due[o] = price[o] * rate[].              =>    sum[] += p * 0.2 <- price[_] = p.
//! sum[] += due[_].
//! ```
//!
//! A helper is inlined only if each of its rows comes from exactly one binding of its body, and if its own keys
//! are sure to hold. So no duplicates appear, no count changes, and no check is lost.

use std::collections::HashMap;

use corsac_frontend::{Atom, Expr, Literal, PredicateId, Program, Stratum, Term, Variable, VariableId};
use itertools::Itertools;

use super::Given;
use super::inputs::KnownKeys;
use super::simplify::simplify;
use super::strata::{self, Predicates};
use crate::keys::{Keyed, Variables, variables_of};
use crate::{Pass, walk};

/// The most terms in a body that is copied to several places, and in one that moves to its only use.
const MAX_COPIED_TERMS: usize = 64;
const MAX_MOVED_TERMS: usize = 512;
/// The most literals that a rule gains. Ordering them is quadratic, and a rule may use hundreds of helpers.
const MAX_GAINED_LITERALS: usize = 500;

pub(super) struct Context<'a> {
    pub original: &'a Program,
    pub results: &'a Predicates,
    pub given: &'a Given,
    pub keys: &'a KnownKeys,
}

struct Definition {
    head: Vec<Term>,
    body: Vec<Literal>,
    variables: Vec<Variable>,
    /// Whether it is a projection or a constant, which costs nothing even in a loop or under a negation.
    free: bool,
    /// How many more literals it has than the atom that it replaces.
    gain: usize,
}

/// Goes through the strata in order, so that each definition has had its own helpers inlined.
pub(super) fn rewrite_rules(program: &mut Program, context: &Context, disabled: &[Pass]) {
    let mut uses = HashMap::new();
    program
        .rules
        .iter()
        .for_each(|rule| rule.for_each_atom(|atom| *uses.entry(atom.predicate).or_insert(0) += 1));
    let inlining = !disabled.contains(&Pass::Inlining);
    let mut definitions = if inlining { context.constants() } else { HashMap::new() };
    let in_loops =
        program.strata.iter().filter(|stratum| stratum.recursive).flat_map(|stratum| &stratum.rules);
    let in_loops = std::collections::BTreeSet::from_iter(in_loops.copied());
    let mut done = vec![false; program.rules.len()];
    for stratum in &program.strata {
        let members = stratum.predicates.iter().copied();
        let unsettled = members.filter(|&member| context.original[member].best.is_some()).collect();
        for id in stratum.rules.iter().filter(|id| !std::mem::replace(&mut done[id.0], true)) {
            let rule = &mut program.rules[id.0];
            expand(&mut rule.body, &mut rule.variables, &definitions, in_loops.contains(id), &mut 0);
            walk::reshare(&mut rule.body, &Variables::new());
            simplify(rule, context.keys, &unsettled, !disabled.contains(&Pass::ConstantFolding));
        }
        if inlining && let [helper] = stratum.predicates[..] {
            let definition = context.definition(program, stratum, uses.get(&helper) == Some(&1));
            definitions.extend(definition.map(|definition| (helper, definition)));
        }
    }
}

impl Context<'_> {
    /// The predicates that are one fact and nothing else.
    fn constants(&self) -> HashMap<PredicateId, Definition> {
        let derived = Predicates::from_iter(self.original.strata.iter().flat_map(|it| it.predicates.clone()));
        let constant = |(id, predicate): (PredicateId, &corsac_frontend::Predicate)| {
            let [fact] = &predicate.facts[..] else { return None };
            let head = fact.iter().cloned().map(Term::Constant).collect();
            let definition = Definition { head, body: vec![], variables: vec![], free: true, gain: 0 };
            (!derived.contains(&id) && !self.given.supplied.contains(&id)).then_some((id, definition))
        };
        (0..).map(PredicateId).zip(&self.original.predicates).filter_map(constant).collect()
    }

    fn definition(&self, program: &Program, stratum: &Stratum, used_once: bool) -> Option<Definition> {
        let (&[helper], &[rule]) = (&stratum.predicates[..], &stratum.rules[..]) else { return None };
        let rule = &program[rule];
        let head = rule.heads.iter().filter(|head| head.predicate == helper).exactly_one().ok()?;
        let has_input = self.given.supplied.contains(&helper) || !self.original[helper].facts.is_empty();
        if stratum.recursive || has_input || rule.grouping.is_some() {
            return None;
        }
        let mut size = 0;
        walk::terms(&rule.body, &mut |_| size += 1);
        let atoms = strata::reads(program, stratum).len();
        let (mut calls, mut literals) = (false, 0_usize);
        walk::literals(&rule.body, &mut |literal| {
            calls |= matches!(literal, Literal::Call(_));
            literals += 1;
        });
        let is_flat = !calls && rule.body.iter().all(|literal| literal.conjunctions().is_empty());
        let is_light = is_flat && atoms <= 1 && size <= MAX_COPIED_TERMS;
        let free = matches!(rule.body[..], [Literal::Atom(_)]) || is_light && atoms == 0;
        let moves =
            used_once && rule.heads.len() == 1 && !self.results.contains(&helper) && size <= MAX_MOVED_TERMS;
        let identified = self.keys.determined(&rule.body, self.keys.key_variables(head));
        let definition = || Definition {
            head: head.terms.clone(),
            body: rule.body.clone(),
            variables: rule.variables.clone(),
            free,
            gain: literals.saturating_sub(1),
        };
        ((free || is_light || moves) && variables_of(&rule.body).is_subset(&identified)).then(definition)
    }
}

fn expand(
    body: &mut Vec<Literal>,
    variables: &mut Vec<Variable>,
    definitions: &HashMap<PredicateId, Definition>,
    only_free: bool,
    gained: &mut usize,
) {
    for mut literal in std::mem::take(body) {
        if let Literal::Atom(atom) = &literal
            && let Some(definition) = definitions.get(&atom.predicate).filter(|it| it.free || !only_free)
            && *gained + definition.gain <= MAX_GAINED_LITERALS
        {
            *gained += definition.gain;
            body.extend(definition.instance(atom, variables));
            continue;
        }
        if let Some((parts, _)) = walk::nested(&mut literal) {
            parts.iter_mut().for_each(|part| expand(part, variables, definitions, true, gained));
        }
        body.push(literal);
    }
}

impl Definition {
    /// The body, over new variables, and an equation for each argument.
    fn instance(&self, atom: &Atom, variables: &mut Vec<Variable>) -> Vec<Literal> {
        let mut renamed: HashMap<VariableId, Term> = HashMap::new();
        walk::terms(&self.body, &mut |term| {
            if let Some(id) = term.as_variable() {
                let Variable { name, ty } = &self.variables[id.0];
                renamed.entry(id).or_insert_with(|| Term::Variable(walk::fresh(variables, name, *ty)));
            }
        });
        let replacement = |id| renamed.get(&id).cloned();
        let mut body = self.body.clone();
        walk::substitute(&mut body, &replacement);
        for (mut parameter, argument) in self.head.iter().cloned().zip(&atom.terms) {
            walk::replace(&mut parameter, &replacement);
            let ty = walk::type_of(argument, variables);
            body.push(walk::equation(argument.clone(), Expr::Term(parameter), ty));
        }
        body
    }
}
