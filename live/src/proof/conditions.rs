//! Shows the negations of a binding as the text would have them.
//!
//! The front end negates hidden predicates for ends of its own. Of those, a proof shows only that a function with a default
//! value has nothing stored:
//!
//! ```text
//! fee[k] = 0 <- port(k), !fee$stored[k] = _2.   =>   !fee["A"] = _
//! ```

use corsac_frontend::{Literal, Program, Rule, Term, for_each_term};

use super::Binding;
use crate::solve::conjunction_at;
use crate::{Error, Session, State};

impl Session<'_> {
    pub(super) fn conditions(
        &self,
        (program, state): (&Program, &State),
        rule: &Rule,
        Binding { path, frame }: &Binding,
    ) -> Result<Vec<String>, Error> {
        let mut conditions = Vec::new();
        for literal in conjunction_at(&rule.body, path) {
            let Some((rule, negation)) = as_shown(program, rule, literal) else { continue };
            let shared = negation.variables();
            let (types, words): (Vec<_>, Vec<_>) =
                shared.iter().map(|id| (rule.variables[id.0].ty, frame[id.0])).unzip();
            let (values, mut negation) = (self.show(state, &types, &words)?, [negation]);
            for_each_term(&mut negation, &mut |term| {
                if let Some(at) = shared.iter().position(|&id| term.as_variable() == Some(id)) {
                    *term = Term::Constant(values[at].clone());
                }
            });
            conditions.push(program.display_literal(&rule, &negation[0]));
        }
        Ok(conditions)
    }
}

/// A negation that is to be shown, with a rule that names its variables.
fn as_shown(program: &Program, rule: &Rule, literal: &Literal) -> Option<(Rule, Literal)> {
    let Literal::Not(negation) = literal else { return None };
    let (mut rule, mut negation) = (rule.clone(), negation.clone());
    if let [Literal::Atom(atom)] = &mut negation.body[..]
        && program[atom.predicate].keys.is_some()
    {
        let head = rule.heads[0].predicate;
        if program[atom.predicate].hidden == Some(head) {
            atom.predicate = head;
        }
        if let Some((Term::Variable(value), keys)) = atom.terms.split_last()
            && !negation.shared.contains(value)
            && !keys.contains(&Term::Variable(*value))
        {
            rule.variables[value.0].name = "_".into();
        }
    }
    (!reads_hidden(program, &negation.body)).then_some((rule, Literal::Not(negation)))
}

fn reads_hidden(program: &Program, conjunction: &[Literal]) -> bool {
    conjunction.iter().any(|literal| match literal {
        Literal::Atom(atom) => program[atom.predicate].hidden.is_some(),
        _ => literal.conjunctions().iter().any(|inner| reads_hidden(program, inner)),
    })
}
