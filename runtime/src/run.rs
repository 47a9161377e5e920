//! One stratum's evaluation, which can pause between two rounds and go on with another program.

use std::collections::HashMap;
use std::rc::Rc;

use corsac_kernel_ir::{Function, Home, Program, RelationId, Step, VariableId, Version};
use corsac_primitives::{Device, Log};

use crate::error::Stop;
use crate::interpreter::{Interpreter, Prepared, State};
use crate::variables::Variables;
use crate::{Error, Options, Report, Store};

/// Programs that are run in turn, each taking over the relations that the one before it was making.
pub struct Run<'a> {
    device: &'a dyn Device,
    options: Options<'a>,
    first: Rc<Prepared<'a>>,
    current: Rc<Prepared<'a>>,
    /// `None` before the start.
    state: Option<State<'a>>,
    /// What it has done so far.
    pub report: Report,
}

/// Why [`Run::proceed`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// The program has ended, and its outputs are in the store.
    Done,
    /// A relation has reached its mark, and another round is due.
    Grown,
    /// The heap was full. It has been enlarged, and the first program is about to start again. The heap grows
    /// geometrically and keeps its codes, so the attempts are few, and each finds most of its values there.
    Restarted,
}

impl<'a> Run<'a> {
    /// If the device is to compile every pipeline, they all start now, side by side.
    pub fn new(device: &'a dyn Device, program: Program, options: Options<'a>) -> Self {
        let first = Rc::new(Prepared::new(device, program));
        Self { device, options, current: first.clone(), first, state: None, report: Report::default() }
    }

    /// Runs the program to its end.
    pub fn finish(mut self, store: &mut Store) -> Result<Report, Error> {
        while self.proceed(store, &HashMap::new())? != Pause::Done {}
        Ok(self.report)
    }

    /// Runs on, until the end or until a relation has as many rows as its mark.
    pub fn proceed(&mut self, store: &mut Store, marks: &HashMap<RelationId, u64>) -> Result<Pause, Error> {
        let Self { device, options, ref current, .. } = *self;
        let program = &current.program;
        if functions(program).any(Function::interns) {
            store.heap.open(device, functions(program).any(Function::makes_strings))?;
        }
        let start = || State::new(Variables::new(device, program.clone(), store, options.bit_sets));
        let mut state = self.state.take().unwrap_or_else(start);
        let marks = Vec::from_iter(
            growing(program).filter_map(|(relation, log)| Some((log, *marks.get(&relation)?))),
        );
        let has_grown = |variables: &Variables| {
            marks.iter().any(|&(log, mark)| {
                variables.log(log).count() >= mark && !variables.log(log).rows(Version::New).is_empty()
            })
        };
        match Interpreter::new(device, current, store, options, &mut state, &mut self.report).run(&has_grown)
        {
            Ok(true) => Ok(state.variables.finish(store).map(|()| Pause::Done)?),
            Ok(false) => {
                self.state = Some(state);
                Ok(Pause::Grown)
            }
            Err(Stop::Failed(error)) => Err(error),
            Err(Stop::HeapFull(rows)) => {
                drop(state);
                store.heap.grow(device, rows)?;
                self.current = self.first.clone();
                (self.report.rounds, self.report.rows, self.report.restarts) =
                    (0, 0, self.report.restarts + 1);
                self.report.costs.clear();
                Ok(Pause::Restarted)
            }
        }
    }

    /// After [`Pause::Grown`], the log of each relation that the loop is making. Its new rows are the next delta.
    pub fn logs(&self) -> impl Iterator<Item = (RelationId, &Log)> {
        let logs = growing(&self.current.program);
        logs.filter_map(|(relation, log)| Some((relation, self.state.as_ref()?.variables.log(log))))
    }

    /// After [`Pause::Grown`], goes on with a program whose first block only gets its loop ready. It has the same
    /// relations, with the same domains.
    pub fn switch(&mut self, program: Program, store: &Store) {
        self.current = Rc::new(Prepared::new(self.device, program));
        if let Some(state) = &mut self.state {
            let fresh =
                Variables::new(self.device, self.current.program.clone(), store, self.options.bit_sets);
            let old = std::mem::replace(&mut state.variables, fresh);
            state.variables.take_over(old);
            state.block = 0;
        }
    }
}

/// The relations that a program's loop is making, with their logs.
fn growing(program: &Program) -> impl Iterator<Item = (RelationId, VariableId)> {
    program.main_loop().into_iter().flat_map(|(logs, _)| logs).filter_map(|&log| {
        match program.log_of(log).1.home {
            Home::Output(relation) | Home::Working(relation) => Some((relation, log)),
            _ => None,
        }
    })
}

fn functions(program: &Program) -> impl Iterator<Item = Function> {
    program.pipelines().flat_map(|pipeline| &pipeline.steps).filter_map(|step| match step {
        Step::Call { function, .. } => Some(*function),
        _ => None,
    })
}
