//! Keys and constraints, and the values to show when one is broken.

use corsac_frontend::{Constraint, PredicateId, Type, Value};
use itertools::Itertools;

use crate::rules::Rules;
use crate::table::Table;
use crate::{Error, Session, State};

/// No message shows more rows than this.
const SHOWN: usize = 5;

impl Session<'_> {
    /// Fails if a function has two values for a key, given that its `earlier` table had not.
    pub fn check_keys(
        &self,
        rules: &Rules,
        state: &State,
        id: PredicateId,
        earlier: &Table,
    ) -> Result<(), Error> {
        let (program, table) = (&rules.program, &state.tables[id.0]);
        let Some(keys) =
            program[id].keys.filter(|_| program[id].best.is_none() && table.version() != earlier.version())
        else {
            return Ok(());
        };
        let rows = table.repeated_key(self.host.device(), earlier, keys)?;
        if rows.is_empty() {
            return Ok(());
        }
        let rows = rows.iter().take(SHOWN).map(|row| self.show(state, table.types(), row)).try_collect()?;
        Err(Error::RepeatedKey(id, Box::new([id, program.owner(id)].map(|id| program[id].clone())), rows))
    }

    pub fn check_constraints<'c>(
        &self,
        rules: &Rules,
        state: &State,
        mut constraints: impl Iterator<Item = &'c Constraint>,
    ) -> Result<(), Error> {
        let Some(broken) = constraints.find(|it| !state.tables[it.violations.0].is_empty()) else {
            return Ok(());
        };
        let table = &state.tables[broken.violations.0];
        let first =
            table.iter().k_smallest_by(SHOWN, |a, b| self.live.symbols.compare_rows(table.types(), a, b));
        let rows = first.map(|row| self.show(state, table.types(), &row)).try_collect()?;
        Err(Error::Broken(
            Box::new((broken.clone(), rules.program[broken.violations].clone())),
            rows,
            table.len() as u64,
        ))
    }

    /// The values of a row, with each entity that has a reference mode as that.
    pub fn show(&self, state: &State, types: &[Type], row: &[i64]) -> Result<Vec<Value>, Error> {
        let (rules, symbols) = (&self.live.rules, &self.live.symbols);
        let value = |(&ty, &word): (&Type, &i64)| {
            for id in rules.refmodes().take_while(|_| ty == Type::Entity) {
                if let Some(named) = state.tables[id.0].starting_with(self.host.device(), &[word])?.first() {
                    return Ok(symbols.value(rules.program[id].columns[1].ty, named[1]));
                }
            }
            Ok(symbols.value(ty, word))
        };
        types.iter().zip(row).map(value).collect()
    }
}
