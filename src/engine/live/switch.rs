//! Takes the facts of a live database elsewhere: to a longer program, or back to plain inputs.

use std::collections::HashMap;
use std::sync::Arc;

use corsac_formats as formats;
use corsac_frontend::{Column, PredicateId, Program};
use corsac_live::{Edit, Live, Row, Rows, Table};
use itertools::Itertools;

use super::words;
use crate::engine::{Engine, Inputs, Part};
use crate::{Error, ErrorKind};

impl Engine {
    /// Changes to a program that has all the text of its own. A fact of that text that has been retracted stays so, unless
    /// the added text states it again.
    pub fn extend(&mut self, program: Arc<Program>) -> Result<(), Error> {
        self.with_mirror(|call, mirror| {
            mirror.catch_up(call, &[])?;
            let (old, live) = (call.engine.program.clone(), &mut mirror.live);
            let successors = successors(&old, &program);
            let facts = |live: &mut Live, program: &Program, id: PredicateId| {
                live.symbols.rows(program[id].columns.len(), program[id].facts.iter().map(Vec::as_slice))
            };
            let ids = |program: &Program| (0..program.predicates.len()).map(PredicateId);
            let mut written = Vec::from_iter(ids(&program).map(|id| facts(live, &program, id)));
            let mut edits = Vec::new();
            for id in ids(&old) {
                let mut known = facts(live, &old, id).iter().map(Row::from_slice).counts();
                let held = live.facts(id).map(Table::all).unwrap_or_default();
                let Some(new) = successors[id.0] else {
                    // It has changed, so only the text can say what its facts now are.
                    if held.len() == known.len() && held.iter().all(|row| known.contains_key(row)) {
                        continue;
                    }
                    let message = format!(
                        "`{}` has facts, so its types and the way it is stored cannot change",
                        old[old.owner(id)].name
                    );
                    return Err(Error::new(ErrorKind::Usage, message));
                };
                let mut added = Rows::new(old[id].columns.len());
                for row in written[new.0].iter() {
                    match known.get_mut(row).filter(|count| **count > 0) {
                        Some(count) => *count -= 1,
                        None => added.push(row.iter().copied()),
                    }
                }
                written[new.0] = added;
                edits.push(Edit::Restore(new, held));
            }
            edits.extend(ids(&program).zip(written).map(|(id, rows)| Edit::Insert(id, rows)));
            call.engine.program = program.clone();
            let outcome = live.replace(call, &program, edits).map_err(|error| call.explain(error));
            outcome.inspect_err(|_| call.engine.program = old.clone())?;
            call.engine.inputs.renumber(|id| successors[id.0]);
            (mirror.queries, call.engine.keyless) = Default::default();
            Ok(())
        })
    }

    /// Runs `work` as if the facts of any mirror had just been supplied.
    pub fn without_mirror<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.mirror.is_none() {
            return work(self);
        }
        self.with_mirror(|call, mirror| {
            mirror.catch_up(call, &[])?;
            let engine = &mut *call.engine;
            let (mut program, mut inputs) =
                (Program::clone(&engine.program), Inputs::new(engine.monitor.clone()));
            for (id, predicate) in (0..).map(PredicateId).zip(&mut program.predicates) {
                let (mut batches, facts) =
                    (Vec::new(), mirror.live.facts(id).filter(|facts| !facts.is_empty()));
                facts.into_iter().try_for_each(|facts| {
                    words::read(&mirror.live.symbols, facts, |batch| {
                        batches.push(
                            formats::to_batch(batch.count(), batch.values()).map_err(Error::from_arrow)?,
                        );
                        Ok(())
                    })
                })?;
                predicate.facts.clear();
                facts.into_iter().for_each(|_| inputs.add(id, Part::Batches(std::mem::take(&mut batches))));
            }
            let own = (
                std::mem::replace(&mut engine.program, program.into()),
                std::mem::replace(&mut engine.inputs, inputs),
            );
            let outcome = work(engine);
            ((engine.program, engine.inputs), engine.prepared) = (own, None);
            outcome
        })
    }
}

/// For each predicate of `old`, the one that stores the same facts in the same form in `new`, which has all its text.
fn successors(old: &Program, new: &Program) -> Vec<Option<PredicateId>> {
    let by_name =
        HashMap::<_, _>::from_iter(new.predicates.iter().map(|it| &it.name).zip((0..).map(PredicateId)));
    let types =
        |program: &Program, id: PredicateId| Vec::from_iter(program[id].columns.iter().map(|it| it.ty));
    let has_names = |program: &Program, column: &Column| {
        column.entity.last().is_some_and(|&ty| program.predicates.iter().any(|it| it.names == Some(ty)))
    };
    let successor = |id: PredicateId| {
        // The predicates of a text keep their numbers.
        let owner = old.owner(id);
        let is_named = old[owner].hidden.is_none() && (id == owner || old[owner].loaded_as == Some(id));
        let gains_names = |column| has_names(new, column) && !has_names(old, column);
        if is_named && new[owner].hidden.is_some() || old[id].columns.iter().any(gains_names) {
            return None;
        }
        let same = if is_named { owner } else { *by_name.get(&old[id].name)? };
        new[same].loaded_as.into_iter().chain([same]).find(|&it| types(new, it) == types(old, id))
    };
    (0..old.predicates.len()).map(PredicateId).map(successor).collect()
}
