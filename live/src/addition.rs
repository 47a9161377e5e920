//! Evaluates the rules of a query or a transaction against the tables: on the host if that is quick, or else on the device.

use std::sync::Arc;

use corsac_frontend::{Addition, Numbering, Predicate, PredicateId, Value};

use crate::rows::Rows;
use crate::rules::Rules;
use crate::solve::{Flow, Stop};
use crate::table::Table;
use crate::{Error, Host, Live, Session, State, stratum};

/// A query that can be asked again and again, with the plans that it has needed.
pub struct Query {
    rules: Rules,
    answer: PredicateId,
}

impl Query {
    /// The predicate whose rows are the answer.
    pub fn answer(&self) -> &Predicate {
        &self.rules.program[self.answer]
    }
}

impl Live {
    /// For the next query or transaction that is compiled.
    pub fn numbering(&mut self) -> Numbering {
        self.additions += 1;
        Numbering { first: self.rules.program.predicates.len(), constructors: self.additions << 24 }
    }

    /// Unless the addition has no answer.
    pub fn prepare(&self, addition: &Addition) -> Option<Query> {
        let (rules, answer) = (self.rules.with(addition), addition.answer?);
        Some(Query { answer: rules.program[answer].shown_as.unwrap_or(answer), rules })
    }

    /// Each parameter is a function with no keys and no rules. What the query needs of predicates that are not kept up is
    /// derived for it alone.
    pub fn query(
        &mut self,
        host: &mut dyn Host,
        query: &Query,
        parameters: &[(PredicateId, Value)],
    ) -> Result<Rows, Error> {
        let mut state = self.state.extended(&query.rules);
        Session { live: self, host }.answer(&query.rules, &mut state, &[query.answer], parameters, true)?;
        let answer = &state.tables[query.answer.0];
        host.check(2 * size_of::<i64>() as u64 * (answer.len() * answer.types().len()) as u64)?;
        Ok(answer.all())
    }
}

impl State {
    /// With a table, as yet unknown, for each predicate that `rules` have beyond its own.
    pub fn extended(&self, rules: &Rules) -> Self {
        let mut state = self.clone();
        state
            .tables
            .extend(rules.ids().skip(self.tables.len()).map(|id| Table::empty(rules.types(id)).into()));
        state.known.resize(state.tables.len(), false);
        state
    }
}

impl Session<'_> {
    /// Fills the tables of the `wanted` predicates of an addition, and if it is `checked`, checks its constraints.
    pub fn answer(
        &mut self,
        rules: &Rules,
        state: &mut State,
        wanted: &[PredicateId],
        parameters: &[(PredicateId, Value)],
        checked: bool,
    ) -> Result<(), Error> {
        let constraints = || rules.constraints(|_| true).filter(|_| checked);
        let mut wanted = Vec::from_iter(wanted.iter().copied().chain(constraints().map(|it| it.violations)));
        let members = state.unknown(rules, &wanted);
        let is_own = members.first().is_none_or(|first| first.0 >= self.live.state.tables.len());
        let members_in_order = Vec::from_iter(members.iter().copied());
        match if is_own {
            self.answer_here(rules, state, &members_in_order, parameters)
        } else {
            Err(Stop::GaveUp)
        } {
            Ok(()) | Err(Stop::Found) => {}
            Err(Stop::GaveUp) => {
                wanted.sort_unstable();
                wanted.dedup();
                self.evaluate(rules, state, &members, wanted, parameters)?;
            }
            Err(Stop::Failed(error)) => return Err(error),
        }
        self.check_constraints(rules, state, constraints())
    }

    fn answer_here(
        &mut self,
        rules: &Rules,
        state: &mut State,
        members: &[PredicateId],
        parameters: &[(PredicateId, Value)],
    ) -> Flow {
        let empty = state.tables.clone();
        for &id in members {
            let given = parameters.iter().filter(|it| it.0 == id).map(|it| std::slice::from_ref(&it.1));
            let facts = given.chain(rules.program[id].facts.iter().map(Vec::as_slice));
            let rows = self.live.symbols.rows(rules.program[id].columns.len(), facts);
            Arc::make_mut(&mut state.tables[id.0]).extend(self.host.device(), rows)?;
        }
        let mut solver = self.solver(rules, self.host.patience().rows);
        for (stratum, _) in rules.strata().filter(|(it, _)| members.binary_search(&it.predicates[0]).is_ok())
        {
            stratum::maintain(&mut solver, stratum, (&empty, &mut state.tables), None)?;
        }
        Ok(members.iter().try_for_each(|&id| self.check_keys(rules, state, id, &empty[id.0]))?)
    }
}
