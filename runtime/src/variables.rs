//! The managed variables of a running program.
//!
//! The Kernel IR's liveness pass allocates each variable around its uses, and its verifier checks that each
//! is used as the kind that it is. The accessors here rely on both.

use std::ops::Range;
use std::rc::Rc;

use corsac_kernel_ir::{self as ir, Home, Pipeline, Program, VariableId, VariableKind, Version};
use corsac_primitives::{Device, Groups, Index, Log, Result, Set, SetKind, UniqueIndex};

use crate::Store;

enum Value {
    Free,
    /// A set or an index that is to be made from its log when it is next needed, or a table with no groups yet.
    Absent,
    Log(Log),
    Set(Set),
    Index(Index),
    /// It is made whole when it is built.
    Unique(Option<UniqueIndex>),
    Groups(Groups),
    /// The slots of a table that was formed a share at a time.
    Closed(Log),
}

pub(crate) struct Variables<'a> {
    device: &'a dyn Device,
    program: Rc<Program>,
    values: Vec<Value>,
    /// For each, whether it was taken over from an earlier program, and so is there and whole.
    inherited: Vec<bool>,
    bit_sets: bool,
    /// Whether memory has run short, so that a variable may not be all on the device.
    pub pressed: bool,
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
        let pressed = values.iter().any(|value| matches!(value, Value::Log(log) if !log.is_resident()));
        Self { device, program, inherited: vec![false; values.len()], values, bit_sets, pressed }
    }

    /// Takes from an earlier program the relations that it was making, and the sets and indexes that serve again.
    pub fn take_over(&mut self, old: Self) {
        self.pressed |= old.pressed;
        let lasting = old.values.into_iter().enumerate().filter(|(at, value)| {
            !matches!(value, Value::Free)
                && !matches!(
                    old.program.log_of(VariableId(*at)).1.home,
                    Home::Cache | Home::Scratch | Home::Outgoing
                )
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
        if self.inherited[variable.0] || self.outlasts_round(variable) {
            return Ok(());
        }
        let (log, shape) = self.program.log_of(variable);
        self.values[variable.0] = match self.program[variable].kind {
            VariableKind::Set(_) if self.inherited[log.0] && !matches!(shape.home, Home::Input(_)) => {
                Value::Set(Set::of(self.device, self.log(log), self.bit_sets)?)
            }
            _ => self.empty(variable)?,
        };
        Ok(())
    }

    fn empty(&self, variable: VariableId) -> Result<Value> {
        let columns = self.program.columns(variable);
        Ok(match &self.program[variable].kind {
            VariableKind::Log(_) => Value::Log(Log::new(columns.to_vec())),
            VariableKind::Set(_) => Value::Set(Set::new(self.device, columns, self.bit_sets)?),
            VariableKind::Index(shape) if shape.unique => Value::Unique(None),
            VariableKind::Index(shape) => Value::Index(Index::new(self.device, shape, columns)?),
            VariableKind::Groups(shape) => Value::Groups(Groups::new(self.device, shape)?),
        })
    }

    pub fn free(&mut self, variable: VariableId) {
        if !self.outlasts_round(variable) {
            self.values[variable.0] = Value::Free;
        }
    }

    /// Whether it is the set of an [outgoing](Home::Outgoing) log, and worth keeping. A bit matrix takes no more room for the rows of
    /// every round, where a table would grow as large as the result.
    fn outlasts_round(&self, variable: VariableId) -> bool {
        matches!(&self.values[variable.0], Value::Set(set) if set.kind() == SetKind::Bits)
            && self.program.log_of(variable).1.home == Home::Outgoing
            && !self.pressed
    }

    /// Drops a set, an index or a table, which is made again when it is next needed.
    pub fn discard(&mut self, variable: VariableId) {
        (self.values[variable.0], self.pressed) = (Value::Absent, true);
    }

    /// Whether a variable takes any memory.
    pub fn is_present(&self, variable: VariableId) -> bool {
        !matches!(self.values[variable.0], Value::Free | Value::Absent | Value::Unique(None))
    }

    /// After an error, the variable is to be restored.
    pub fn build(&mut self, variable: VariableId) -> Result<()> {
        let (log, shape) = self.program.log_of(variable);
        let built = match self.values.get_disjoint_mut([log.0, variable.0]) {
            Ok([_, Value::Absent]) => Ok(()),
            Ok([_, Value::Set(_) | Value::Unique(_)]) if self.inherited[variable.0] => Ok(()),
            Ok([Value::Log(log), Value::Set(set)]) => {
                Set::of(self.device, log, self.bit_sets).map(|made| *set = made)
            }
            Ok([Value::Log(log), Value::Index(index)]) => index.update(self.device, log, shape.sorted),
            Ok([Value::Log(log), Value::Unique(index)]) => {
                let of = |unique| UniqueIndex::of(self.device, unique, log, shape.sorted);
                self.program.as_index(variable).map(of).transpose().map(|made| *index = made)
            }
            _ => misused(variable),
        };
        built.inspect_err(|_| self.discard(variable))
    }

    /// Makes a variable again, if it is absent.
    pub fn restore(&mut self, variable: VariableId) -> Result<()> {
        if matches!(self.values[variable.0], Value::Absent) {
            self.inherited[variable.0] = false;
            self.values[variable.0] = self.empty(variable)?;
            if self.program.as_groups(variable).is_none() {
                self.build(variable)?;
            }
        }
        Ok(())
    }

    /// Makes room for at least `rows` more in a set, and returns how many fit.
    pub fn reserve_set(&mut self, variable: VariableId, rows: u64) -> Result<u64> {
        let device = self.device;
        let Ok([Value::Log(log), value]) =
            self.values.get_disjoint_mut([self.program.log_of(variable).0.0, variable.0])
        else {
            misused(variable)
        };
        let mut set = match std::mem::replace(value, Value::Absent) {
            Value::Set(set) => set,
            _ => Set::with_room(device, log, self.bit_sets, rows)?,
        };
        let room = set.reserve(device, log, rows);
        // A set that fails to grow is left as it was only if its log could not make it again.
        if room.is_ok() || log.held().start > 0 {
            *value = Value::Set(set);
        }
        room
    }

    /// Makes the slots of a table the rows of its log.
    pub fn close(&mut self, groups: VariableId) {
        let slots = match &self.values[groups.0] {
            Value::Groups(groups) => groups.close(),
            Value::Closed(slots) => slots.clone(),
            _ => Log::new(self.program.columns(groups).to_vec()),
        };
        self.put(self.program.log_of(groups).0, slots);
    }

    /// Has a table close as the rows of a log, which is freed.
    pub fn close_as(&mut self, groups: VariableId, log: VariableId) {
        self.values[groups.0] = Value::Closed(self.take(log));
    }

    pub fn put(&mut self, variable: VariableId, log: Log) {
        self.pressed |= !log.is_resident();
        self.values[variable.0] = Value::Log(log);
    }

    pub fn take(&mut self, variable: VariableId) -> Log {
        let Value::Log(log) = std::mem::replace(&mut self.values[variable.0], Value::Free) else {
            misused(variable)
        };
        log
    }

    /// What a set, an index or a table takes.
    pub fn bytes(&self, variable: VariableId) -> u64 {
        match &self.values[variable.0] {
            Value::Set(set) => set.bytes(),
            Value::Index(index) => index.bytes(),
            Value::Unique(Some(index)) => index.bytes(),
            Value::Groups(groups) => groups.bytes(),
            _ => 0,
        }
    }

    /// The groups of a hashed table, or else the rows of the log that a variable is or belongs to.
    pub fn rows(&self, variable: VariableId) -> u64 {
        match (&self.values[variable.0], &self.values[self.program.log_of(variable).0.0]) {
            (Value::Groups(groups), _) => groups.count(),
            (_, Value::Log(log)) => log.count(),
            _ => 0,
        }
    }

    /// The rows of all the logs but the inputs.
    pub fn rows_made(&self) -> u64 {
        let is_made = |variable: &ir::Variable| matches!(&variable.kind, VariableKind::Log(log) if !matches!(log.home, Home::Input(_)));
        let made = self.program.variables.iter().enumerate().filter(|(_, variable)| is_made(variable));
        made.map(|(at, _)| self.rows(VariableId(at))).sum()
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
