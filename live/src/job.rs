//! Work for a device.

use std::collections::BTreeSet;
use std::sync::Arc;

use corsac_frontend::{Literal, PredicateId, Program, Rule, Value, stratify};

use crate::rules::Rules;
use crate::symbols::Symbols;
use crate::table::Table;
use crate::{Error, Session, State};

/// Some predicates to evaluate from tables.
pub struct Job<'a> {
    /// It has no constraints, and only the rules that are needed.
    pub program: Program,
    /// In ascending order.
    pub wanted: Vec<PredicateId>,
    /// For each predicate, its table if it is an input. Any other has the facts that the program gives it.
    pub inputs: Vec<Option<&'a Table>>,
    /// The words of the inputs, and to be those of the results.
    pub symbols: &'a mut Symbols,
    /// How much of the host's memory the tables hold.
    pub bytes: u64,
}

impl Session<'_> {
    /// Makes the `wanted` predicates known, by the rules for some `members` and the values of a query's `parameters`.
    pub fn evaluate(
        &mut self,
        rules: &Rules,
        state: &mut State,
        members: &BTreeSet<PredicateId>,
        wanted: Vec<PredicateId>,
        parameters: &[(PredicateId, Value)],
    ) -> Result<(), Error> {
        // A predicate with one rule fewer may be inlined, or need no set.
        let copies_nothing = |rule: &Rule| match (&rule.heads[..], &rule.body[..]) {
            ([head], [Literal::Atom(atom)]) if atom.predicate != head.predicate => {
                atom.predicate == rules.stated(head.predicate) && state.tables[atom.predicate.0].is_empty()
            }
            _ => false,
        };
        let needed = rules.program.rules.iter().filter(|rule| !copies_nothing(rule)).filter_map(|rule| {
            let heads =
                Vec::from_iter(rule.heads.iter().filter(|head| members.contains(&head.predicate)).cloned());
            (!heads.is_empty()).then(|| Rule { heads, ..rule.clone() })
        });
        let predicates = rules.program.predicates.clone();
        let mut program = Program { predicates, rules: needed.collect(), ..Program::default() };
        program.strata = stratify(&program);
        for (id, predicate) in rules.ids().zip(&mut program.predicates) {
            predicate.best = predicate.best.filter(|_| members.contains(&id));
        }
        parameters.iter().for_each(|(id, value)| program.predicates[id.0].facts.push(vec![value.clone()]));

        let bytes = self.live.symbols.bytes() + state.bytes();
        let inputs =
            state.tables.iter().zip(&state.known).map(|(table, known)| known.then_some(&**table)).collect();
        let job = Job { program, wanted: wanted.clone(), inputs, symbols: &mut self.live.symbols, bytes };
        for (id, base) in wanted.into_iter().zip(self.host.evaluate(job)?) {
            (state.tables[id.0], state.known[id.0]) = (Arc::new(Table::of(base)), true);
        }
        Ok(())
    }
}
