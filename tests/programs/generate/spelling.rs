//! The same program in other words, which the oracle cannot evaluate but the engine must.

use itertools::Itertools;
use rand::prelude::*;

use crate::syntax::{Atom, Grouping, Literal, Program, Term, Variable, terms};

/// Shuffles rules and literals, and writes many a function's atom as an application where its value is used.
pub fn respelled(program: &Program, rng: &mut StdRng) -> Program {
    let mut rules = program.rules().cloned().collect_vec();
    rules.shuffle(rng);
    for rule in &mut rules {
        let mut outside =
            rule.heads.iter().flat_map(|head| &head.terms).flat_map(Term::variables).collect_vec();
        match &rule.grouping {
            None | Some(Grouping::Accumulate(_)) => {
                // In a head, a constructor would make an entity where it had only found one.
                outside.retain(|variable| variable.ty.is_entity());
                respell(&mut rule.body, &mut rule.heads, &outside, rng);
            }
            Some(Grouping::Aggregate(aggregates)) => {
                outside.extend(aggregates.iter().filter_map(|aggregate| aggregate.input));
                respell(&mut rule.body, &mut [], &outside, rng);
            }
            Some(_) => {}
        }
    }
    Program { layers: vec![rules], ..program.clone() }
}

/// `outside` are the variables that must keep their names.
fn respell(conjunction: &mut Vec<Literal>, heads: &mut [Atom], outside: &[Variable], rng: &mut StdRng) {
    conjunction.shuffle(rng);
    for at in (0..conjunction.len()).rev() {
        let literal = conjunction.remove(at);
        let applied = matches!(&literal, Literal::Atom(atom) if rng.random_bool(0.7) && apply(atom, conjunction, heads, outside));
        if !applied {
            conjunction.insert(at, literal);
        }
    }
    for at in 0..conjunction.len() {
        let mut literal = conjunction.remove(at);
        let in_heads = heads.iter().flat_map(|head| &head.terms).flat_map(Term::variables);
        let mut outside = [outside, &variables(conjunction), &in_heads.collect_vec()].concat();
        match &mut literal {
            Literal::Atom(atom) if rng.random_bool(0.15) => atom.keys = None,
            Literal::Not(body) => respell(body, &mut [], &outside, rng),
            Literal::Or(branches) => {
                outside.extend(
                    branches
                        .iter()
                        .flat_map(|it| variables(it).into_iter().sorted().dedup())
                        .sorted()
                        .dedup_with_count()
                        .filter(|it| it.0 > 1)
                        .map(|it| it.1),
                );
                branches.iter_mut().for_each(|branch| respell(branch, &mut [], &outside, rng));
            }
            _ => {}
        }
        conjunction.insert(at, literal);
    }
}

/// Puts `f[keys]` for each `v` of the atom `f[keys] = v`, if that can replace the atom.
fn apply(atom: &Atom, rest: &mut [Literal], heads: &mut [Atom], outside: &[Variable]) -> bool {
    let Some((keys, &[Term::Variable(value)])) = atom.keys.map(|keys| atom.terms.split_at(keys)) else {
        return false;
    };
    let count = |variables: Vec<Variable>| variables.into_iter().filter(|&it| it == value).count();
    let in_rest = count(rest.iter().flat_map(Literal::terms).flat_map(Term::variables).collect());
    let in_heads = count(heads.iter().flat_map(|head| &head.terms).flat_map(Term::variables).collect());
    let application = Term::Application(atom.predicate.clone(), keys.to_vec(), value.ty);
    let most_uses = if application.parts().contains(&&Term::Wildcard) { 1 } else { 3 };
    let is_nested = count(variables(rest)) > in_rest;
    if is_nested
        || outside.contains(&value)
        || application.variables().contains(&value)
        || !(1..=most_uses).contains(&(in_rest + in_heads))
    {
        return false;
    }
    let in_body = rest.iter_mut().flat_map(|literal| match literal {
        Literal::Atom(Atom { terms, .. }) | Literal::Builtin(_, terms) => terms.iter_mut().collect(),
        Literal::Compare(left, _, right) => vec![left, right],
        Literal::Not(_) | Literal::Or(_) => Vec::new(),
    });
    in_body
        .chain(heads.iter_mut().flat_map(|head| &mut head.terms))
        .for_each(|term| substitute(term, value, &application));
    true
}

fn substitute(term: &mut Term, variable: Variable, replacement: &Term) {
    match term {
        Term::Variable(found) if *found == variable => *term = replacement.clone(),
        Term::Arithmetic(left, _, right) => {
            [left, right].into_iter().for_each(|it| substitute(it, variable, replacement))
        }
        Term::Call(_, terms) | Term::Application(_, terms, _) => {
            terms.iter_mut().for_each(|it| substitute(it, variable, replacement));
        }
        _ => {}
    }
}

/// One for each occurrence, at any depth.
fn variables(conjunction: &[Literal]) -> Vec<Variable> {
    terms(conjunction).filter_map(Term::as_variable).collect()
}
