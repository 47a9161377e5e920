//! Changes facts. Edits of rows that follow each other are taken through the strata together.

use std::sync::Arc;

use corsac_frontend::{Addition, PredicateId, Stage, Type};
use foldhash::HashMap;
use itertools::Itertools;

use crate::marks::{Mark, Schedule};
use crate::rows::{Row, Rows};
use crate::rules::Rules;
use crate::table::Table;
use crate::{Error, Session, State};

/// A change to the facts of a predicate, which has no entities if it is given rows.
pub enum Edit {
    /// Adds rows.
    Insert(PredicateId, Rows),
    /// Removes those of some rows that are there.
    Retract(PredicateId, Rows),
    /// Adds rows, in place of any that agree with one on so many keys.
    Upsert(PredicateId, usize, Rows),
    /// Does what the clauses of a transaction say.
    Execute(Box<Addition>),
}

/// A transaction under way.
struct Work {
    state: State,
    /// The tables as they were when they were last consistent.
    settled: Vec<Arc<Table>>,
}

impl Session<'_> {
    /// The state after some edits, in which the `wanted` predicates are known.
    pub fn update(&mut self, edits: Vec<Edit>, wanted: &[PredicateId]) -> Result<State, Error> {
        let mut work = Work { state: self.live.state.clone(), settled: self.live.state.tables.clone() };
        for edit in edits {
            match edit {
                Edit::Insert(_, rows) if rows.is_empty() => {}
                Edit::Insert(id, rows) => self.facts(&mut work, id).extend(self.host.device(), rows)?,
                Edit::Retract(id, rows) => {
                    rows.iter().for_each(|row| _ = self.facts(&mut work, id).remove(row))
                }
                Edit::Upsert(id, keys, rows) => {
                    rows.iter().try_for_each(|row| self.clear(&mut work, id, &row[..keys]))?;
                    self.facts(&mut work, id).extend(self.host.device(), rows)?;
                }
                Edit::Execute(addition) => self.execute(&mut work, *addition)?,
            }
            self.host.check(0)?;
        }
        self.settle(&mut work, true)?;
        self.complete(&mut work.state, wanted)?;
        let bytes = |state: &State| state.tables.iter().map(|table| table.bytes()).sum::<u64>();
        self.host.check(bytes(&work.state).saturating_sub(bytes(&self.live.state)))?;
        Ok(work.state)
    }

    fn facts<'w>(&self, work: &'w mut Work, id: PredicateId) -> &'w mut Table {
        Arc::make_mut(&mut work.state.tables[self.live.rules.stated(id).0])
    }

    /// Removes the facts that start with `key`.
    fn clear(&self, work: &mut Work, id: PredicateId, key: &[i64]) -> Result<(), Error> {
        let facts = self.facts(work, id);
        facts.starting_with(self.host.device(), key)?.iter().for_each(|row| _ = facts.remove(row));
        Ok(())
    }

    fn settle(&mut self, work: &mut Work, last: bool) -> Result<(), Error> {
        self.propagate(&work.settled, &mut work.state, last)?;
        work.settled.clone_from(&work.state.tables);
        Ok(())
    }

    fn execute(&mut self, work: &mut Work, addition: Addition) -> Result<(), Error> {
        let checks = (!addition.constraints.is_empty()).then(Vec::new);
        let Schedule { rules, read, groups } = Schedule::new(&self.live.rules, addition);
        let mut applied = HashMap::<PredicateId, Arc<Table>>::default();
        for marks in groups.into_iter().chain(checks) {
            let twins = marks.iter().map(|mark| mark.rows).collect_vec();
            // Halfway through a transaction a function may have two values, so nothing is derived that is not read.
            if marks.is_empty() || self.reads_derived(&rules, &twins, &read) {
                self.settle(work, false)?;
            }
            let mut state = work.state.extended(&rules);
            let given = read.iter().map(|mark| Ok((mark.rows, self.rows_of(mark, &work.state)?)));
            for (twin, table) in given.collect::<Result<Vec<_>, Error>>()?.into_iter().chain(applied.clone())
            {
                (state.tables[twin.0], state.known[twin.0]) = (table, true);
            }
            self.answer(&rules, &mut state, &twins, &[], marks.is_empty())?;
            self.apply(work, &marks, &state)?;
            applied.extend(twins.into_iter().map(|twin| (twin, state.tables[twin.0].clone())));
        }
        Ok(())
    }

    /// Whether the rules for some `twins` read what the program now derives, or the changes to that.
    fn reads_derived(&self, rules: &Rules, twins: &[PredicateId], read: &[Mark]) -> bool {
        let is_program = |id: PredicateId| id.0 < self.live.state.tables.len();
        let cone = rules.cone(twins.iter().copied(), is_program);
        let changes = read.iter().filter(|it| it.stage != Stage::Previous && cone.contains(&it.rows));
        changes.map(|it| it.of).chain(cone.iter().copied()).any(|id| is_program(id) && rules.is_derived(id))
    }

    /// The rows of a mark that is only read: those from before the transaction, or those that it has added or removed.
    fn rows_of(&self, mark: &Mark, now: &State) -> Result<Arc<Table>, Error> {
        let before = &self.live.state.tables[mark.of.0];
        if mark.stage == Stage::Previous {
            return Ok(before.clone());
        }
        let (delta, mut table) = (now.tables[mark.of.0].since(before), Table::empty(before.types().clone()));
        table.extend(
            self.host.device(),
            if mark.stage == Stage::Retract { delta.removed } else { delta.added },
        )?;
        Ok(table.into())
    }

    /// What goes is removed before anything is added.
    fn apply(&mut self, work: &mut Work, marks: &[Mark], state: &State) -> Result<(), Error> {
        for Mark { of, stage, rows } in marks.iter().filter(|mark| mark.stage != Stage::Insert) {
            let keys = self.live.rules.program[*of].keys.filter(|_| *stage == Stage::Upsert);
            for row in state.tables[rows.0].iter() {
                let key = &row[..keys.unwrap_or(row.len())];
                let (home, stored) = self.home(*of, key);
                self.clear(work, home, &stored)?;
                self.clear(work, *of, key)?;
            }
        }
        let mut added = HashMap::<PredicateId, Rows>::default();
        for Mark { of, rows, .. } in marks.iter().filter(|mark| mark.stage != Stage::Retract) {
            for (home, row) in state.tables[rows.0].iter().map(|row| self.home(*of, &row)) {
                added.entry(home).or_insert_with(|| Rows::new(row.len())).push(row);
            }
        }
        Ok(added
            .into_iter()
            .try_for_each(|(home, rows)| self.facts(work, home).extend(self.host.device(), rows))?)
    }

    /// Where a caller or a file would have put the start of a row, and in what form. They give each entity as the value of
    /// its reference mode, which is how facts are kept wherever that makes the same entity.
    fn home(&self, id: PredicateId, row: &[i64]) -> (PredicateId, Row) {
        let program = &self.live.rules.program;
        let reference = |entity| {
            let (constructor, value) = self.live.symbols.parts(entity).collect_tuple()?;
            program.predicates.get(constructor as usize)?.names.map(|_| value)
        };
        if let (Some(ty), &[entity, value]) = (program[id].names, row)
            && reference(entity) == Some(value)
        {
            return self.home(ty, &[entity]);
        }
        let loaded = program[id].loaded_as.and_then(|loaded| {
            let columns = itertools::izip!(&program[id].columns, &program[loaded].columns, row);
            let outside = columns.map(|(own, outer, &word)| match (own.ty, outer.ty) {
                (Type::Entity, ty) if ty != Type::Entity => reference(word),
                _ => Some(word),
            });
            Some((loaded, outside.collect::<Option<_>>()?))
        });
        loaded.unwrap_or_else(|| (id, Row::from_slice(row)))
    }
}
