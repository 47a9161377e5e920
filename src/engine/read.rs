//! Brings a result back from the device, in ascending order.

use corsac_frontend::{PredicateId, Type};
use corsac_primitives::{self as primitives, Column, Log, Slice, sorting};

use super::{Engine, Rows, device_error};
use crate::{Error, ErrorKind};

/// About how many values to bring back at a time.
const BATCH_VALUES: u64 = 1 << 21;

impl Engine {
    /// Calls `visit` on the rows of a predicate, a batch at a time.
    pub fn read(
        &self,
        predicate: PredicateId,
        mut visit: impl FnMut(&Rows) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let name = &self.program[predicate].name;
        let log = self
            .log(predicate)
            .ok_or_else(|| Error::new(ErrorKind::Usage, format!("{name} has not been evaluated")))?;
        let columns = self.sorted(predicate, log).map_err(device_error)?;
        let batch = (BATCH_VALUES / (columns.len() as u64).max(1)).max(1);
        for first in (0..log.count()).step_by(batch as usize) {
            let rows = first..log.count().min(first + batch);
            let columns = columns.iter().map(|column| {
                let mut values = column.download(&*self.device, rows.clone())?;
                if let Some(dictionary) = column.domain().dictionary.map(|id| self.catalog.dictionary(id)) {
                    values.iter_mut().for_each(|value| *value = dictionary[*value as usize]);
                }
                Ok(values)
            });
            let columns = columns.collect::<primitives::Result<_>>().map_err(device_error)?;
            visit(&Rows { len: (rows.end - rows.start) as usize, columns })?;
        }
        Ok(())
    }

    /// A sorted copy of a log's columns. Integers sort by their codes, and strings by their ranks.
    fn sorted(&self, predicate: PredicateId, log: &Log) -> primitives::Result<Vec<Column>> {
        let (device, rows) = (&*self.device, 0..log.count());
        let mut columns = log.copy_out(device, rows.clone())?;
        // Each string column gives its place in the key to its ranks, and rides along after the key.
        let arity = columns.len();
        let strings =
            Vec::from_iter((0..arity).filter(|&at| self.program[predicate].columns[at].ty == Type::String));
        for &at in &strings {
            let dictionary = columns[at].domain().dictionary.and_then(|id| self.store.dictionaries.get(&id));
            let mut tables = dictionary.into_iter().chain(&self.store.ranks);
            let ranks = tables
                .try_fold(columns[at].clone(), |column, table| sorting::look_up(device, table, &column))?;
            columns.push(ranks);
            let last = columns.len() - 1;
            columns.swap(at, last);
        }
        sorting::sort(device, &Slice { columns: &columns, rows }, arity)?;
        let codes = columns.split_off(arity);
        strings.into_iter().zip(codes).for_each(|(at, codes)| columns[at] = codes);
        Ok(columns)
    }
}
