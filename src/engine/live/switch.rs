//! Takes the facts of a live database elsewhere: to a longer program, or back to plain inputs.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use corsac_formats as formats;
use corsac_frontend::{PredicateId, Program};
use corsac_live::{Edit, Row, Rows};

use super::words;
use crate::engine::{Engine, Inputs, Part};
use crate::{Error, ErrorKind};

impl Engine {
    /// Changes to a program that has all the text of its own. A fact of that text that has been retracted stays so.
    pub fn extend(&mut self, program: Arc<Program>) -> Result<(), Error> {
        self.with_mirror(|call, mirror| {
            mirror.catch_up(call, &[])?;
            let (old, live) = (call.engine.program.clone(), &mut mirror.live);
            let by_name = HashMap::<_, _>::from_iter(
                program.predicates.iter().map(|it| &it.name).zip((0..).map(PredicateId)),
            );
            let successor = |id: PredicateId| {
                let types = |program: &Program, id: PredicateId| {
                    Vec::from_iter(program[id].columns.iter().map(|it| it.ty))
                };
                let new = *by_name.get(&old[id].name)?;
                program[new]
                    .loaded_as
                    .into_iter()
                    .chain([new])
                    .find(|&new| types(&program, new) == types(&old, id))
            };
            let mut facts = |program: &Program, id: PredicateId| {
                live.symbols.rows(program[id].columns.len(), program[id].facts.iter().map(Vec::as_slice))
            };
            let ids = |program: &Program| (0..program.predicates.len()).map(PredicateId);
            let mut edits = Vec::from_iter(ids(&program).map(|id| Edit::Insert(id, facts(&program, id))));
            let written = Vec::from_iter(
                ids(&old).map(|id| HashSet::<_>::from_iter(facts(&old, id).iter().map(Row::from_slice))),
            );
            for (id, mut retracted) in ids(&old).zip(written) {
                let [mut added, mut removed] = [(); 2].map(|()| Rows::new(old[id].columns.len()));
                let stated = live.facts(id).into_iter().flat_map(|table| table.iter());
                stated.filter(|row| !retracted.remove(row)).for_each(|row| added.push(row));
                retracted.into_iter().for_each(|row| removed.push(row));
                if !added.is_empty() || !removed.is_empty() {
                    let name = &old[old.owner(id)].name;
                    let refused = || {
                        Error::new(
                            ErrorKind::Usage,
                            format!("`{name}` has facts, so its types cannot change"),
                        )
                    };
                    let new = successor(id).ok_or_else(refused)?;
                    edits.extend([Edit::Insert(new, added), Edit::Retract(new, removed)]);
                }
            }
            call.engine.program = program.clone();
            let outcome = live.replace(call, &program, edits).map_err(|error| call.explain(error));
            outcome.inspect_err(|_| call.engine.program = old.clone())?;
            call.engine.inputs.renumber(successor);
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
