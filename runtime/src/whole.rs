//! Runs the kernels that need all of a log at once, and says what becomes of each when that does not fit.

use corsac_kernel_ir::{Home, Sort, VariableId};
use corsac_primitives::{Error, Log, Result, sorting};

use crate::error::Stop;
use crate::interpreter::Interpreter;
use crate::{Ascending, Cause, sorted};

impl Interpreter<'_, '_> {
    /// Allocates or builds a variable. One that does not fit is left until a pipeline needs it, or a share of it.
    pub(crate) fn make(
        &mut self,
        variable: VariableId,
        how: fn(&mut Self, VariableId) -> Result<()>,
    ) -> Result<()> {
        self.overflows = false;
        self.pin(variable);
        let made = self.with_room(&[], |it| how(it, variable));
        if let Err(Error::Full { .. }) = made {
            self.variables.discard(variable);
            return Ok(());
        }
        made
    }

    pub(crate) fn merge_match(&mut self, [left, right]: [VariableId; 2], key: usize) -> Result<Log> {
        self.pinned.extend([left, right]);
        self.with_room(&[], |it| {
            [left, right].into_iter().try_for_each(|log| it.restore(log))?;
            sorting::merge_match(it.device, it.variables.log(left), it.variables.log(right), key)
        })
    }

    /// A log that is too large is sorted in batches, into a log on the host.
    pub(crate) fn sort(
        &mut self,
        Sort { from, by_bytes, limit, .. }: &Sort,
    ) -> std::result::Result<Log, Stop> {
        let (device, options) = (self.device, self.options);
        self.overflows = false;
        match self.with_room(&[], |it| sorted(device, it.store, it.variables.log(*from), by_bytes, *limit)) {
            Err(Error::Full { .. }) => {}
            outcome => return Ok(outcome?),
        }
        let log = self.variables.log(*from);
        let mut all = Log::new(log.domains().to_vec());
        let mut batches = Ascending::new(device, self.store, options, log.clone(), by_bytes, *limit)
            .map_err(Stop::Failed)?;
        while let Some(batch) = batches.next(device, self.store, options).map_err(Stop::Failed)? {
            self.report.spills.sorted += 1;
            all.absorb(device, batch, 0)?;
        }
        Ok(all)
    }

    /// The keys of a log that is too large are checked by the host.
    pub(crate) fn check_keys(
        &mut self,
        variable: VariableId,
        keys: usize,
        last: bool,
    ) -> std::result::Result<(), Cause> {
        let (device, count, shape) =
            (self.device, self.variables.log(variable).count(), self.program.log_of(variable).1);
        let (Home::Input(relation) | Home::Output(relation)) = shape.home else {
            unreachable!("the Kernel IR checks the keys of {variable:?}, which is no relation")
        };
        let checked = self.checked.entry(relation).or_default();
        if count == *checked || !last && count < 2 * *checked {
            return Ok(());
        }
        (*checked, self.overflows) = (count, false);
        let found = match self.with_room(&[], |it| {
            sorting::repeated_key(device, it.variables.log(variable), keys, shape.sorted)
        }) {
            Err(Error::Full { .. }) => {
                let copy = self.variables.log(variable).copy_to_host(device)?;
                sorting::repeated_key(device.backing(), &copy, keys, shape.sorted)?
            }
            found => found?,
        };
        found
            .map_or(Ok(()), |rows| Err(Cause::RepeatedKey { relation, domains: shape.columns.clone(), rows }))
    }
}
