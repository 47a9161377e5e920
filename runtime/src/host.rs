//! Runs a procedure on the host, for each row of a log.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use corsac_kernel_ir::VariableId;
use corsac_primitives::{self as primitives, Column, Slice};
use corsac_values::{Procedure, TooLarge, Type, Value};
use rayon::prelude::*;

use crate::Cause;
use crate::interpreter::Interpreter;
use crate::watch::Watch;

/// The inputs that are on the host at once, and those in one task.
const BLOCK_ROWS: u64 = 1 << 16;
const TASK_ROWS: usize = 64;
/// A task looks at the clock and at the memory after this many bytes of outputs.
const CHECK_BYTES: u64 = 1 << 16;
/// A row of outputs is on the host in several forms, and on the device.
const COPIES: u64 = 3;

/// The rows that some inputs gave.
#[derive(Default)]
struct Outputs {
    /// For each row, the position of its input.
    owners: Vec<usize>,
    /// The rows, end to end.
    values: Vec<Value>,
}

/// What the tasks of a block may take together.
struct Budget<'a> {
    watch: Watch<'a>,
    bytes: u64,
    taken: AtomicU64,
    /// What the host holds already.
    used: u64,
}

impl Budget<'_> {
    fn spend(&self, bytes: u64) -> Result<(), Cause> {
        let needed = self.taken.fetch_add(COPIES * bytes, Relaxed) + COPIES * bytes;
        if needed > self.bytes {
            let (used, limit) = (self.used, self.used.saturating_add(self.bytes));
            return Err(primitives::Error::OutOfMemory { memory: "host", needed, used, limit }.into());
        }
        self.watch.check()
    }
}

impl Interpreter<'_, '_> {
    pub(crate) fn run_host(
        &mut self,
        procedure: Procedure,
        inputs: VariableId,
        outputs: VariableId,
    ) -> Result<(), Cause> {
        let inputs = self.variables.log(inputs).clone();
        let block = if self.device.profile().tiny { 3 } else { BLOCK_ROWS };
        inputs.visit(
            self.device,
            0..inputs.count(),
            0..inputs.domains().len(),
            |_, Slice { columns, rows }| {
                rows.clone().step_by(block as usize).try_for_each(|first| {
                    self.keep_margin(&[])?;
                    self.run_block(
                        procedure,
                        &Slice { columns, rows: first..rows.end.min(first + block) },
                        outputs,
                    )
                })
            },
        )
    }

    fn run_block(&mut self, procedure: Procedure, inputs: &Slice, outputs: VariableId) -> Result<(), Cause> {
        let (device, heap) = (self.device, &mut self.store.heap);
        let download = |column: &Column| column.download(device, inputs.rows.clone());
        let integers = inputs.columns.iter().map(download).collect::<Result<Vec<_>, _>>()?;
        heap.pull(device)?;
        let codings = inputs.columns.iter().map(|column| column.domain().coding);
        let columns = Vec::from_iter(procedure.inputs().into_iter().zip(codings).zip(&integers));
        let read = |row: usize| {
            Vec::from_iter(columns.iter().map(|&((ty, coding), column)| heap.value(ty, coding, column[row])))
        };

        let (bytes, used) = (device.backing().ledger().available(), device.backing().ledger().used());
        let budget = Budget { watch: self.watch, bytes, taken: 0.into(), used };
        let rows = inputs.count() as usize;
        let task = |first| {
            call(procedure, (first..rows.min(first + TASK_ROWS)).map(|row| (row, read(row))), &budget)
        };
        let parts = (0..rows).into_par_iter().step_by(TASK_ROWS).map(task).collect::<Result<Vec<_>, _>>()?;

        let owners = || parts.iter().flat_map(|part| &part.owners);
        let mut columns =
            Vec::from_iter(integers.iter().map(|column| Vec::from_iter(owners().map(|&row| column[row]))));
        let types = procedure.outputs();
        for (at, ty) in types.iter().enumerate() {
            let values = parts.iter().flat_map(|part| &part.values).skip(at).step_by(types.len());
            columns.push(match ty {
                Type::String | Type::Decimal => heap.intern(device, values.map(bytes_of))?,
                _ => values.map(integer_of).collect(),
            });
        }
        let log = self.variables.log_mut(outputs);
        let upload = |(&domain, values): (_, &Vec<i64>)| Column::upload(device, domain, values);
        let columns = log.domains().iter().zip(&columns).map(upload).collect::<Result<_, _>>()?;
        log.append(columns, owners().count() as u64);
        Ok(())
    }
}

/// Calls a procedure on each of some numbered inputs.
fn call(
    procedure: Procedure,
    inputs: impl Iterator<Item = (usize, Vec<Value>)>,
    budget: &Budget,
) -> Result<Outputs, Cause> {
    let (mut outputs, mut unpaid, mut status) = (Outputs::default(), 0, Ok(()));
    for (owner, inputs) in inputs {
        budget.watch.check()?;
        procedure
            .try_call(&inputs, &mut |row| {
                outputs.owners.push(owner);
                outputs.values.extend_from_slice(row);
                let text = |value: &Value| if let Value::String(text) = value { text.len() } else { 0 };
                unpaid += (8 * inputs.len() + size_of_val(row) + row.iter().map(text).sum::<usize>()) as u64;
                if unpaid >= CHECK_BYTES {
                    status = budget.spend(std::mem::take(&mut unpaid));
                }
                if status.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })
            .map_err(|TooLarge(why)| Cause::TooLarge(why))?;
        std::mem::replace(&mut status, Ok(()))?;
    }
    budget.spend(unpaid).map(|()| outputs)
}

/// For a value that has a code.
fn bytes_of(value: &Value) -> Cow<'_, [u8]> {
    match value {
        Value::String(text) => text.as_bytes().into(),
        Value::Decimal(decimal) => decimal.to_bytes().to_vec().into(),
        _ => unreachable!("{value:?} has no code"),
    }
}

/// For any other.
fn integer_of(value: &Value) -> i64 {
    match *value {
        Value::Int(integer) | Value::Entity(integer) => integer,
        Value::Float(float) => float.0,
        Value::Datetime(datetime) => datetime.0,
        Value::Boolean(truth) => truth.into(),
        Value::String(_) | Value::Decimal(_) => unreachable!("{value:?} has a code"),
    }
}
