//! Changes facts. Edits of rows that follow each other are taken through the strata together.

use std::sync::Arc;

use corsac_frontend::{Addition, PredicateId, Stage};
use itertools::Itertools;

use crate::marks::{Mark, Schedule};
use crate::rows::{Row, Rows};
use crate::table::Table;
use crate::{Error, Session, State};

/// A change to the facts of a predicate, whose rows have no entities unless it says so.
pub enum Edit {
    /// Adds rows.
    Insert(PredicateId, Rows),
    /// Adds rows that were stored under other declarations, and may have entities.
    Restore(PredicateId, Rows),
    /// Removes those of some rows that are there.
    Retract(PredicateId, Rows),
    /// Adds rows, in place of any that agree with one on so many keys.
    Upsert(PredicateId, usize, Rows),
    /// Says that the edits so far came before the transaction, for `@prev`.
    Begin,
    /// Does what the clauses of a transaction say.
    Execute(Box<Addition>),
}

/// A transaction under way.
#[derive(Clone)]
struct Work {
    state: State,
    /// The tables as they were when they were last consistent.
    settled: Vec<Arc<Table>>,
}

impl Work {
    fn on(state: &State) -> Self {
        Self { state: state.clone(), settled: state.tables.clone() }
    }
}

impl Session<'_> {
    /// The state after some edits, in which the `wanted` predicates are known.
    pub fn update(&mut self, edits: Vec<Edit>, wanted: &[PredicateId]) -> Result<State, Error> {
        let mut work = Work::on(&self.live.state);
        let mut before = None;
        for edit in edits {
            match edit {
                Edit::Insert(_, rows) if rows.is_empty() => {}
                Edit::Insert(id, rows) => self.facts(&mut work.state, id).extend(self.host.device(), rows)?,
                Edit::Restore(id, rows) => {
                    self.store(&mut work.state, rows.iter().map(|row| (id, Row::from_slice(row))))?
                }
                Edit::Retract(id, rows) => {
                    rows.iter().try_for_each(|row| self.clear(&mut work.state, id, row))?
                }
                Edit::Upsert(id, keys, rows) => {
                    rows.iter().try_for_each(|row| self.clear(&mut work.state, id, &row[..keys]))?;
                    self.facts(&mut work.state, id).extend(self.host.device(), rows)?;
                }
                Edit::Begin => before = Some(work.clone()),
                Edit::Execute(addition) => {
                    let before = before.get_or_insert_with(|| Work::on(&self.live.state));
                    self.execute(&mut work, before, *addition)?
                }
            }
            self.host.check(0)?;
        }
        self.settle(&mut work, true)?;
        self.complete(&mut work.state, wanted)?;
        let bytes = work.state.bytes() + self.live.symbols.growth();
        self.host.check(bytes.saturating_sub(self.live.state.bytes()))?;
        Ok(work.state)
    }

    fn settle(&mut self, work: &mut Work, last: bool) -> Result<(), Error> {
        self.propagate(&work.settled, &mut work.state, last)?;
        work.settled.clone_from(&work.state.tables);
        Ok(())
    }

    fn execute(&mut self, work: &mut Work, before: &mut Work, addition: Addition) -> Result<(), Error> {
        let checks = (!addition.constraints.is_empty()).then(Vec::new);
        let Schedule { rules, read, groups } = Schedule::new(&self.live.rules, addition);
        let mut applied = Vec::<(PredicateId, Arc<Table>)>::new();
        for marks in groups.into_iter().chain(checks) {
            let twins = marks.iter().map(|mark| mark.rows).collect_vec();
            let checked = rules.constraints(|_| true).filter(|_| marks.is_empty()).map(|it| it.violations);
            let is_program = |id: PredicateId| id.0 < self.live.state.tables.len();
            let cone = rules.cone(twins.iter().copied().chain(checked), is_program);
            // Halfway through a transaction the facts may make no sense, so nothing is derived unless it is read.
            if cone.iter().any(|&id| is_program(id) && rules.is_derived(id)) {
                self.settle(work, false)?;
            }
            let given = read.iter().filter(|mark| cone.contains(&mark.rows));
            let given: Vec<_> = given
                .map(|mark| Ok::<_, Error>((mark.rows, self.rows_of(mark, before, work)?)))
                .try_collect()?;
            let mut state = work.state.extended(&rules);
            for (twin, table) in given.into_iter().chain(applied.iter().cloned()) {
                (state.tables[twin.0], state.known[twin.0]) = (table, true);
            }
            self.answer(&rules, &mut state, &twins, &[], marks.is_empty())?;
            self.apply(&mut work.state, &marks, &state.tables)?;
            applied.extend(twins.into_iter().map(|twin| (twin, state.tables[twin.0].clone())));
        }
        Ok(())
    }

    /// The rows of a mark that is only read: those from before the transaction, or those that it has added or removed.
    fn rows_of(&mut self, mark: &Mark, before: &mut Work, now: &mut Work) -> Result<Arc<Table>, Error> {
        let before = self.table(before, mark.of)?;
        if mark.stage == Stage::Previous {
            return Ok(before);
        }
        let (delta, mut table) =
            (self.table(now, mark.of)?.since(&before), Table::empty(before.types().clone()));
        table.extend(
            self.host.device(),
            if mark.stage == Stage::Retract { delta.removed } else { delta.added },
        )?;
        Ok(table.into())
    }

    fn table(&mut self, work: &mut Work, id: PredicateId) -> Result<Arc<Table>, Error> {
        if self.live.rules.is_derived(id) {
            self.settle(work, false)?;
            self.derive_unknown(&self.live.rules.clone(), &mut work.state, &[id])?;
        }
        Ok(work.state.tables[id.0].clone())
    }

    /// What goes is removed before anything is added.
    fn apply(&mut self, state: &mut State, marks: &[Mark], tables: &[Arc<Table>]) -> Result<(), Error> {
        for Mark { of, stage, rows } in marks.iter().filter(|mark| mark.stage != Stage::Insert) {
            let keys = self.live.rules.program[*of].keys.filter(|_| *stage == Stage::Upsert);
            tables[rows.0]
                .iter()
                .try_for_each(|row| self.erase(state, *of, &row[..keys.unwrap_or(row.len())]))?;
        }
        let added = marks.iter().filter(|mark| mark.stage != Stage::Retract);
        self.store(state, added.flat_map(|mark| tables[mark.rows.0].iter().map(|row| (mark.of, row))))
    }
}
