//! The managed variables of a running program.
//!
//! The Kernel IR's liveness pass allocates each variable around its uses, and its verifier checks that each
//! is used as the kind that it is. The accessors here rely on both.

use std::ops::Range;
use std::rc::Rc;

use corsac_kernel_ir::{self as ir, Home, Pipeline, Program, VariableId, VariableKind, Version};
use corsac_primitives::{Device, Groups, Index, Log, Result, Set, UniqueIndex};

use crate::Store;

enum Value {
    Free,
    Log(Log),
    Set(Set),
    Index(Index),
    /// It is made whole when it is built.
    Unique(Option<UniqueIndex>),
    Groups(Groups),
}

pub(crate) struct Variables<'a> {
    device: &'a dyn Device,
    program: Rc<Program>,
    values: Vec<Value>,
    /// For each, whether it was taken over from an earlier program, and so is there and whole.
    inherited: Vec<bool>,
    bit_sets: bool,
}

fn misused(variable: VariableId) -> ! {
    unreachable!("the Kernel IR uses {variable:?} while it is free, or as the wrong kind")
}

impl<'a> Variables<'a> {
    /// The inputs are there from the start. They share the store's memory.
    pub fn new(device: &'a dyn Device, program: Rc<Program>, store: &Store, bit_sets: bool) -> Self {
        let values = program.variables.iter().map(|variable| match &variable.kind {
            VariableKind::Log(log) => match log.home {
                Home::Input(relation) => store.logs.get(&relation).cloned().map_or(Value::Free, Value::Log),
                _ => Value::Free,
            },
            VariableKind::Set(_) | VariableKind::Index(_) | VariableKind::Groups(_) => Value::Free,
        });
        let values = Vec::from_iter(values);
        Self { device, program, inherited: vec![false; values.len()], values, bit_sets }
    }

    /// Takes from an earlier program the relations that it was making, and the sets and indexes that serve again.
    pub fn take_over(&mut self, old: Self) {
        let lasting = old.values.into_iter().enumerate().filter(|(at, value)| {
            !matches!(value, Value::Free)
                && !matches!(old.program.log_of(VariableId(*at)).1.home, Home::Cache | Home::Scratch)
        });
        for (from, value) in lasting {
            let serves =
                |&to: &usize| match (&old.program.variables[from].kind, &self.program.variables[to].kind) {
                    _ if old.program.variables[from].name != self.program.variables[to].name => false,
                    _ if old.program.log_of(VariableId(from)).1 != self.program.log_of(VariableId(to)).1 => {
                        false
                    }
                    (VariableKind::Index(had), VariableKind::Index(needed)) => {
                        needed.payload.iter().all(|column| had.payload.contains(column))
                            && *had
                                == ir::Index { log: had.log, payload: had.payload.clone(), ..needed.clone() }
                    }
                    _ => true,
                };
            if let Some(to) = (0..self.values.len()).find(serves) {
                (self.values[to], self.inherited[to]) = (value, true);
            }
        }
    }

    pub fn allocate(&mut self, variable: VariableId) -> Result<()> {
        if self.inherited[variable.0] {
            return Ok(());
        }
        let columns = self.program.columns(variable);
        self.values[variable.0] = match &self.program[variable].kind {
            VariableKind::Log(_) => Value::Log(Log::new(columns.to_vec())),
            VariableKind::Set(log)
                if self.inherited[log.0] && !matches!(self.program.log_of(*log).1.home, Home::Input(_)) =>
            {
                Value::Set(Set::of(self.device, self.log(*log), self.bit_sets)?)
            }
            VariableKind::Set(_) => Value::Set(Set::new(self.device, columns, self.bit_sets)?),
            VariableKind::Index(shape) if shape.unique => Value::Unique(None),
            VariableKind::Index(shape) => Value::Index(Index::new(self.device, shape, columns)?),
            VariableKind::Groups(shape) => Value::Groups(Groups::new(self.device, shape)?),
        };
        Ok(())
    }

    pub fn free(&mut self, variable: VariableId) {
        self.values[variable.0] = Value::Free;
    }

    pub fn build(&mut self, variable: VariableId) -> Result<()> {
        let (log, shape) = self.program.log_of(variable);
        match self.values.get_disjoint_mut([log.0, variable.0]) {
            Ok([_, Value::Set(_) | Value::Unique(_)]) if self.inherited[variable.0] => {}
            Ok([Value::Log(log), Value::Set(set)]) => *set = Set::of(self.device, log, self.bit_sets)?,
            Ok([Value::Log(log), Value::Index(index)]) => index.update(self.device, log, shape.sorted)?,
            Ok([Value::Log(log), Value::Unique(index)]) => {
                let of = |unique| UniqueIndex::of(self.device, unique, log, shape.sorted);
                *index = self.program.as_index(variable).map(of).transpose()?;
            }
            _ => misused(variable),
        }
        Ok(())
    }

    /// Makes room for at least `rows` more in a log and its set, and returns how many fit in both.
    pub fn reserve(&mut self, log: VariableId, set: Option<VariableId>, rows: u64) -> Result<u64> {
        let device = self.device;
        let in_set = match set.map(|set| self.values.get_disjoint_mut([log.0, set.0])) {
            None => u64::MAX,
            Some(Ok([Value::Log(log), Value::Set(set)])) => set.reserve(device, log, rows)?,
            Some(_) => misused(log),
        };
        Ok(self.log_mut(log).reserve(device, rows)?.min(in_set))
    }

    /// The rows that a pipeline scans.
    pub fn source_rows(&self, pipeline: &Pipeline) -> Range<u64> {
        pipeline.source.map_or(0..1, |(log, version)| self.log(log).rows(version))
    }

    /// How many rows a pipeline scans, if it scans a delta.
    pub fn delta_rows(&self, pipeline: &Pipeline) -> u64 {
        let rows = self.source_rows(pipeline);
        if matches!(pipeline.source, Some((_, Version::Delta))) { rows.end - rows.start } else { 0 }
    }

    pub fn log(&self, variable: VariableId) -> &Log {
        let Value::Log(log) = &self.values[variable.0] else { misused(variable) };
        log
    }

    pub fn log_mut(&mut self, variable: VariableId) -> &mut Log {
        let Value::Log(log) = &mut self.values[variable.0] else { misused(variable) };
        log
    }

    pub fn set(&self, variable: VariableId) -> &Set {
        let Value::Set(set) = &self.values[variable.0] else { misused(variable) };
        set
    }

    pub fn index(&self, variable: VariableId) -> &Index {
        let Value::Index(index) = &self.values[variable.0] else { misused(variable) };
        index
    }

    pub fn unique(&self, variable: VariableId) -> &UniqueIndex {
        let Value::Unique(Some(index)) = &self.values[variable.0] else { misused(variable) };
        index
    }

    pub fn groups(&self, variable: VariableId) -> &Groups {
        let Value::Groups(groups) = &self.values[variable.0] else { misused(variable) };
        groups
    }

    pub fn groups_mut(&mut self, variable: VariableId) -> &mut Groups {
        let Value::Groups(groups) = &mut self.values[variable.0] else { misused(variable) };
        groups
    }

    /// Moves the outputs to the store: all of them, or none.
    pub fn finish(self, store: &mut Store) -> Result<()> {
        let mut outputs = Vec::new();
        for (variable, value) in self.program.variables.iter().zip(self.values) {
            if let (VariableKind::Log(shape), Value::Log(mut log)) = (&variable.kind, value)
                && let Home::Output(relation) = shape.home
            {
                log.seal(self.device)?;
                outputs.push((relation, log));
            }
        }
        self.device.synchronize()?;
        store.logs.extend(outputs);
        Ok(())
    }
}
