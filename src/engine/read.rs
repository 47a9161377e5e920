//! Brings rows back from the device, in ascending order.

use arrow_array::{LargeStringArray, RecordBatch};
use corsac_formats::{self as formats, Values};
use corsac_frontend::{Predicate, PredicateId, Type, Value};
use corsac_kernel_ir::{Coding, Domain};
use corsac_planner::{input_of, result_of};
use corsac_primitives::{self as primitives, Device, Log, sorting};
use corsac_runtime::Status;

use super::Engine;
use super::failure::device_error;
use super::load::Loaded;
use super::prepare::Prepared;
use crate::monitor::Activity;
use crate::{Error, ErrorKind};

/// About how many values to bring back at a time.
const BATCH_VALUES: u64 = 1 << 21;

/// Some rows on the host.
#[derive(Clone)]
pub(crate) struct Batch {
    count: usize,
    /// Entities are held as the ints of their codes.
    columns: Vec<(Type, Values)>,
}

impl Batch {
    /// The count is given because there may be no columns.
    pub fn new(count: usize, columns: Vec<(Type, Values)>) -> Self {
        Self { count, columns }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn row(&self, at: usize) -> impl Iterator<Item = Value> {
        self.columns.iter().map(move |(ty, values)| match (ty, values.get(at)) {
            (Type::Entity, Value::Int(code)) => Value::Entity(code),
            (_, value) => value,
        })
    }

    /// Its columns, with entities as ints.
    pub(super) fn values(&self) -> impl Iterator<Item = Values> {
        self.columns.iter().map(|(_, values)| values.clone())
    }

    /// The rows as they are written, with entities as text.
    pub fn batch(&self) -> Result<RecordBatch, Error> {
        let written = |(ty, values): &(Type, Values)| match (ty, values) {
            (Type::Entity, Values::Int(codes)) => Values::String(LargeStringArray::from_iter_values(
                codes.values().iter().map(|&code| Value::Entity(code).to_string()),
            )),
            _ => values.clone(),
        };
        formats::to_batch(self.count, self.columns.iter().map(written)).map_err(Error::from_arrow)
    }
}

impl Engine {
    /// The size of a predicate, if it is up to date.
    pub fn count(&self, predicate: PredicateId) -> Option<u64> {
        self.count_live(predicate).or_else(|| self.result(predicate).map(|(_, log)| log.count()))
    }

    /// Calls `visit` on the rows of such a predicate, a batch at a time.
    pub fn read(
        &self,
        predicate: PredicateId,
        mut visit: impl FnMut(&Batch) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let missing = || Error::new(ErrorKind::Internal, "a result was read before it was evaluated");
        let name = &self.program[self.program.owner(predicate)].name;
        let (_busy, mut status) = (self.monitor.start(Activity::Writing(name.clone())), Status::default());
        let mut visit = |rows: &Batch| {
            self.monitor.check()?;
            visit(rows)?;
            status.rows += rows.count as u64;
            self.monitor.update(status);
            self.monitor.check()
        };
        self.read_live(predicate, &mut visit).unwrap_or_else(|| {
            let (prepared, log) = self.result(predicate).ok_or_else(missing)?;
            prepared.loaded.read(&*self.device, &prepared.program[predicate], &log, None, visit)
        })
    }

    fn result(&self, predicate: PredicateId) -> Option<(&Prepared, Log)> {
        let prepared = self
            .prepared
            .as_ref()
            .filter(|it| it.evaluated && it.wanted.binary_search(&predicate).is_ok())?;
        let logs = &prepared.loaded.store.borrow().logs;
        Some((prepared, logs.get(&result_of(predicate)).or(logs.get(&input_of(predicate)))?.clone()))
    }
}

impl Loaded {
    /// Calls `visit` on the rows of a log, or on the first `limit` of them. It may read the store in its turn.
    pub(super) fn read(
        &self,
        device: &dyn Device,
        predicate: &Predicate,
        log: &Log,
        limit: Option<u64>,
        mut visit: impl FnMut(&Batch) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let sorted = self.sorted(device, predicate, log, limit).map_err(device_error)?;
        let batch = (BATCH_VALUES / (predicate.columns.len() as u64).max(1)).max(1);
        for (_, slice) in sorted.slices(0..limit.unwrap_or(u64::MAX)) {
            for first in slice.rows.clone().step_by(batch as usize) {
                let rows = first..slice.rows.end.min(first + batch);
                let columns = slice.columns.iter().map(|column| column.download(device, rows.clone()));
                let columns = columns.collect::<primitives::Result<_>>().map_err(device_error)?;
                visit(&self.decode(predicate, sorted.domains(), (rows.end - first) as usize, columns))?;
            }
        }
        Ok(())
    }

    /// The values of a few rows that are given as they are stored.
    pub(super) fn decode_rows(
        &self,
        device: &dyn Device,
        predicate: &Predicate,
        domains: &[Domain],
        rows: &[Vec<i64>],
    ) -> Result<Vec<Vec<Value>>, Error> {
        self.store.borrow_mut().heap.pull(device).map_err(device_error)?;
        let columns = (0..domains.len()).map(|at| rows.iter().map(|row| row[at]).collect());
        let rows = self.decode(predicate, domains, rows.len(), columns.collect());
        Ok((0..rows.count).map(|at| rows.row(at).collect()).collect())
    }

    /// A sorted copy of a log, all of whose codes the host's heap has.
    fn sorted(
        &self,
        device: &dyn Device,
        predicate: &Predicate,
        log: &Log,
        limit: Option<u64>,
    ) -> primitives::Result<Log> {
        let store = &mut *self.store.borrow_mut();
        let is_text = |at: usize| predicate.columns[at].ty == Type::String;
        let all = 0..log.domains().len();
        let by_bytes = all.clone().filter(|&at| is_text(at) || log.domains()[at].coding == Coding::Boxed);
        let by_bytes = Vec::from_iter(by_bytes);
        if !by_bytes.is_empty() {
            store.heap.pull(device)?;
        }
        // A dictionary of strings is in the order of their codes, which says nothing of their bytes.
        let dictionary = |at: usize| log.domains()[at].coding.dictionary().filter(|_| is_text(at));
        let decoded;
        let log = if all.clone().any(|at| dictionary(at).is_some()) {
            let columns = all.map(|at| {
                let column = log.column(device, at)?;
                match dictionary(at) {
                    Some(id) => sorting::look_up(device, &store.dictionaries[&id], &column),
                    None => Ok(column),
                }
            });
            decoded = Log::from_columns(columns.collect::<primitives::Result<_>>()?, log.count());
            &decoded
        } else {
            log
        };
        sorting::sorted(device, &mut store.heap, log, &by_bytes, limit)
    }

    fn decode(
        &self,
        predicate: &Predicate,
        domains: &[Domain],
        count: usize,
        columns: Vec<Vec<i64>>,
    ) -> Batch {
        let heap = &self.store.borrow().heap;
        let types = predicate.columns.iter().map(|column| column.ty);
        let columns = itertools::izip!(types, domains, columns).map(|(ty, domain, mut integers)| {
            let mut coding = domain.coding;
            if let Coding::Dictionary(id) = coding {
                let dictionary = self.catalog.dictionary(id);
                integers.iter_mut().for_each(|integer| *integer = dictionary[*integer as usize]);
                coding = Coding::PLAIN;
            }
            let values = match ty {
                Type::Int | Type::Entity => Values::Int(integers.into()),
                Type::String => Values::String(LargeStringArray::from_iter_values(
                    integers.iter().map(|&code| String::from_utf8_lossy(heap.get(code))),
                )),
                _ => Values::from_values(ty, integers.iter().map(|&integer| heap.value(ty, coding, integer))),
            };
            (ty, values)
        });
        Batch::new(count, columns.collect())
    }
}
