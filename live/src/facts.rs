//! Adds and removes facts, and with them the entities that they mention.
//!
//! Wherever it can be, a fact is stored as a caller would give it, with each entity as its reference mode. A rule of the
//! program then derives the entities, so they last as long as some fact mentions them. Any other fact is stored with facts
//! that put its entities in their types.

use std::sync::Arc;

use corsac_frontend::{PredicateId, Type};
use foldhash::HashMap;
use itertools::Itertools;

use crate::base::Order;
use crate::rows::{Row, Rows};
use crate::table::Table;
use crate::{Error, Session, State};

impl Session<'_> {
    pub fn facts<'s>(&self, state: &'s mut State, id: PredicateId) -> &'s mut Table {
        Arc::make_mut(&mut state.tables[self.live.rules.stated(id).0])
    }

    /// Adds rows of the program's own predicates.
    pub fn store(
        &self,
        state: &mut State,
        rows: impl Iterator<Item = (PredicateId, Row)>,
    ) -> Result<(), Error> {
        let (program, mut added) = (&self.live.rules.program, HashMap::<PredicateId, Rows>::default());
        let mut add = |(home, row): (PredicateId, Row)| {
            added.entry(home).or_insert_with(|| Rows::new(row.len())).push(row)
        };
        for (id, row) in rows {
            let (home, row) = self.home(id, &row);
            for (position, (column, &word)) in (1..).zip(program[home].columns.iter().zip(&row)) {
                if let Some(range) =
                    column.range.clone().filter(|range| column.ty == Type::Int && !range.contains(&word))
                {
                    return Err(Error::OutOfRange {
                        predicate: program.owner(id),
                        position,
                        value: word,
                        range,
                    });
                } else if column.ty == Type::Entity {
                    column.entity.iter().for_each(|&ty| add(self.home(ty, &[word])));
                }
            }
            add((home, row));
        }
        Ok(added
            .into_iter()
            .try_for_each(|(home, rows)| self.facts(state, home).extend(self.host.device(), rows))?)
    }

    /// Removes the facts of one of those predicates that start with `key`.
    pub fn erase(&mut self, state: &mut State, id: PredicateId, key: &[i64]) -> Result<(), Error> {
        let (home, stored) = self.home(id, key);
        if home != id {
            self.clear(state, id, key)?;
        }
        self.clear(state, home, &stored)
    }

    /// Removes the stored rows that start with `key`. An entity that leaves a type takes with it the facts that need it there.
    pub fn clear(&mut self, state: &mut State, id: PredicateId, key: &[i64]) -> Result<(), Error> {
        let rules = self.live.rules.clone();
        let (program, device) = (&rules.program, self.host.device());
        // A caller gives a row of a reference mode as its value twice.
        if let (&[entity, value], Some(ty)) =
            (key, program[program.owner(id)].names.filter(|_| program[id].hidden.is_some()))
            && let Some(loaded) = program[ty].loaded_as.filter(|_| entity == value)
        {
            return self.clear(state, loaded, &[value]);
        }
        let (&[word], Some(ty)) = (key, rules.entity_type(id)) else {
            let facts = self.facts(state, id);
            if key.len() == facts.types().len() {
                facts.remove(key);
            } else {
                facts.starting_with(device, key)?.iter().for_each(|row| _ = facts.remove(row));
            }
            return Ok(());
        };
        self.expel(state, id, ty, word)
    }

    /// Removes every fact that needs an entity to be in the type `ty`. The entity is `word`, as `id` stores it.
    fn expel(&mut self, state: &mut State, id: PredicateId, ty: PredicateId, word: i64) -> Result<(), Error> {
        let rules = self.live.rules.clone();
        let (program, device) = (&rules.program, self.host.device());
        let (entity, reference) = if program[id].columns[0].ty == Type::Entity {
            (Some(word), self.reference(word))
        } else {
            let refmode = rules
                .refmodes()
                .find(|&it| program[it].names == program[id].columns[0].entity.last().copied());
            (refmode.map(|it| self.live.symbols.construct(it.0, [word])), Some(word))
        };
        for other in rules.ids().filter(|&other| !rules.is_derived(other)) {
            let columns = &program[other].columns;
            for at in columns.iter().positions(|column| column.entity.contains(&ty)) {
                let Some(word) = (if columns[at].ty == Type::Entity { entity } else { reference }) else {
                    continue;
                };
                let order = (at > 0).then(|| Order::from_iter((0..=at).rev().chain(at + 1..columns.len())));
                let mut rows = Vec::new();
                state.tables[other.0].scan(device, order.as_ref(), &[word], |row| {
                    rows.push_mut(Row::from_slice(row))[..=at].reverse();
                    Ok::<_, Error>(())
                })?;
                rows.iter().for_each(|row| _ = self.facts(state, other).remove(row));
            }
        }
        Ok(())
    }

    /// The value from which a reference mode made an entity, if one did.
    fn reference(&self, entity: i64) -> Option<i64> {
        let (constructor, value) = self.live.symbols.parts(entity).collect_tuple()?;
        self.live.rules.program.predicates.get(constructor as usize)?.names.map(|_| value)
    }

    /// Where the start of a row is stored, and in what form.
    fn home(&self, id: PredicateId, row: &[i64]) -> (PredicateId, Row) {
        let program = &self.live.rules.program;
        if let (Some(ty), &[entity, value]) = (program[id].names, row)
            && self.reference(entity) == Some(value)
        {
            return self.home(ty, &[entity]);
        }
        let loaded = program[id].loaded_as.and_then(|loaded| {
            let columns = itertools::izip!(&program[id].columns, &program[loaded].columns, row);
            let outside = columns.map(|(own, outer, &word)| match (own.ty, outer.ty) {
                (Type::Entity, ty) if ty != Type::Entity => self.reference(word),
                _ => Some(word),
            });
            Some((loaded, outside.collect::<Option<_>>()?))
        });
        loaded.unwrap_or_else(|| (id, Row::from_slice(row)))
    }
}
