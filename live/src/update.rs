//! Takes changes to facts through the strata, and derives the predicates that are not yet kept up.

use std::collections::BTreeSet;
use std::sync::Arc;

use corsac_frontend::{PredicateId, Stratum};

use crate::rules::Rules;
use crate::solve::{Flow, Solver, Stop};
use crate::stratum::{self, Deltas};
use crate::table::Table;
use crate::{Error, Session, State};

impl Session<'_> {
    pub fn solver<'s>(&'s mut self, rules: &'s Rules, fuel: u64) -> Solver<'s> {
        Solver { rules, symbols: &mut self.live.symbols, host: &*self.host, epoch: self.live.epoch, fuel }
    }

    /// Brings the known strata of `state` up to date, given that they were so with the `old` facts. Keys and constraints
    /// need only hold if the change is the `last` of its transaction.
    pub fn propagate(&mut self, old: &[Arc<Table>], state: &mut State, last: bool) -> Result<(), Error> {
        let rules = self.live.rules.clone();
        let is_changed = |state: &State, id: PredicateId| state.tables[id.0].version() != old[id.0].version();
        let is_rebased = |id: PredicateId| !std::ptr::eq(state.tables[id.0].base(), old[id.0].base());
        self.live.epoch += u64::from(rules.ids().any(is_rebased));
        for id in rules.ids().filter(|&id| last && !rules.is_derived(id)) {
            self.check_keys(&rules, state, id, &self.live.state.tables[id.0])?;
        }
        let mut deltas = Deltas::default();
        for (stratum, reads) in rules.strata() {
            let is_reached =
                state.known[stratum.predicates[0].0] && reads.iter().any(|&id| is_changed(state, id));
            if is_reached {
                self.host.check(0)?;
                match self.maintain(&rules, (stratum, reads), old, state, &mut deltas) {
                    Ok(()) | Err(Stop::Found) => {}
                    Err(Stop::GaveUp) => {
                        self.derive(&rules, state, stratum.predicates.iter().copied().collect())?
                    }
                    Err(Stop::Failed(error)) => return Err(error),
                }
            }
            for &member in stratum.predicates.iter().filter(|_| last) {
                self.check_keys(&rules, state, member, &self.live.state.tables[member.0])?;
            }
            if last && is_reached {
                let due =
                    rules.constraints(|_| true).filter(|it| stratum.predicates.contains(&it.violations));
                self.check_constraints(&rules, state, due)?;
            }
        }
        Ok(())
    }

    fn maintain(
        &mut self,
        rules: &Rules,
        (stratum, reads): (&Stratum, &[PredicateId]),
        old: &[Arc<Table>],
        state: &mut State,
        deltas: &mut Deltas,
    ) -> Flow {
        let rows = reads.iter().chain(&stratum.predicates).map(|id| old[id.0].len() as u64).sum::<u64>();
        let patience = self.host.patience();
        let fuel = patience.rows.saturating_add(rows / patience.share);
        for &id in reads.iter().filter(|id| state.tables[id.0].version() != old[id.0].version()) {
            let (before, after) = (&old[id.0], &state.tables[id.0]);
            if before.len().abs_diff(after.len()) as u64 > fuel {
                return Err(Stop::GaveUp);
            }
            deltas.entry(id).or_insert_with(|| after.since(before));
        }
        stratum::maintain(&mut self.solver(rules, fuel), stratum, (old, &mut state.tables), Some(deltas))
    }

    /// Has the constraints checked, and then the `wanted` predicates derived, as far as they are not known.
    pub fn complete(&mut self, state: &mut State, wanted: &[PredicateId]) -> Result<(), Error> {
        let rules = self.live.rules.clone();
        let violations =
            |state: &State| Vec::from_iter(rules.constraints(|id| state.known[id.0]).map(|it| it.violations));
        let checks = Vec::from_iter(rules.refmodes().chain(violations(state)));
        for wanted in [&checks, wanted] {
            self.derive_unknown(&rules, state, wanted)?;
            self.derive_unknown(&rules, state, &violations(state))?;
            self.check_constraints(&rules, state, rules.constraints(|id| state.known[id.0]))?;
        }
        Ok(())
    }

    pub fn derive_unknown(
        &mut self,
        rules: &Rules,
        state: &mut State,
        wanted: &[PredicateId],
    ) -> Result<(), Error> {
        let unknown = state.unknown(rules, wanted);
        if unknown.is_empty() { Ok(()) } else { self.derive(rules, state, unknown) }
    }

    /// Has the device evaluate some whole strata.
    fn derive(
        &mut self,
        rules: &Rules,
        state: &mut State,
        members: BTreeSet<PredicateId>,
    ) -> Result<(), Error> {
        members.iter().for_each(|id| state.known[id.0] = false);
        self.evaluate(rules, state, &members, Vec::from_iter(members.iter().copied()), &[])?;
        self.live.epoch += 1;
        Ok(())
    }
}
