//! One stratum's evaluation, which can pause between two rounds and go on with another program.

use std::collections::HashMap;
use std::rc::Rc;

use corsac_kernel_ir::{
    Domain, Function, Home, Program, RelationId, Step, Terminator, VariableId, Version, Windows,
};
use corsac_primitives::{Device, Log};

use crate::batches::Batches;
use crate::error::Stop;
use crate::interpreter::{Interpreter, Prepared, State};
use crate::shares::divides;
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
    /// If the loop of the first program is to run in batches, how it can.
    windows: Option<Windows>,
    /// While it does. The current program is then that of a window.
    batches: Option<Batches>,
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
    /// The first program is about to start again: without batches, which did not suit it, or with a larger heap. The
    /// heap grows geometrically and keeps its codes, so the attempts are few, and each finds most of its values there.
    Restarted,
}

impl<'a> Run<'a> {
    /// If the device is to compile every pipeline, they all start now, side by side.
    pub fn new(device: &'a dyn Device, program: Program, options: Options<'a>) -> Self {
        let windows = (options.frugal && divides(device)).then(|| Windows::of(&program)).flatten();
        let (first, report) = (Rc::new(Prepared::new(device, program, options.frugal)), Report::default());
        Self { device, options, current: first.clone(), first, state: None, windows, batches: None, report }
    }

    /// Runs the program to its end.
    pub fn finish(mut self, store: &mut Store) -> Result<Report, Error> {
        while self.proceed(store, &HashMap::new())? != Pause::Done {}
        Ok(self.report)
    }

    /// Runs a program that makes no values from one log, and gives another.
    pub(crate) fn apply(
        mut self,
        store: &mut Store,
        (from, log): (VariableId, Log),
        to: VariableId,
    ) -> Result<Log, Error> {
        let mut state = self.start(store);
        state.variables.put(from, log);
        match self.interpret(store, &mut state, &|_| false) {
            Ok(_) => Ok(state.variables.take(to)),
            Err(Stop::Failed(error)) => Err(error),
            Err(Stop::HeapFull(_)) => unreachable!("the program adds nothing to the heap"),
        }
    }

    /// Runs on, until the end or until a relation has as many rows as its mark.
    pub fn proceed(&mut self, store: &mut Store, marks: &HashMap<RelationId, u64>) -> Result<Pause, Error> {
        loop {
            if let Some(pause) = self.stretch(store, marks)? {
                return Ok(pause);
            }
        }
    }

    /// The same, but it also stops between two batches, where the caller has nothing to do.
    fn stretch(
        &mut self,
        store: &mut Store,
        marks: &HashMap<RelationId, u64>,
    ) -> Result<Option<Pause>, Error> {
        let (device, program) = (self.device, self.current.program.clone());
        if functions(&program).any(Function::interns) {
            store.with_room(device, |store| {
                store.heap.open(device, functions(&program).any(Function::makes_strings))
            })?;
        }
        let mut state = self.state.take().unwrap_or_else(|| self.start(store));
        let marks = Vec::from_iter(
            growing(&program).filter_map(|(relation, log)| Some((log, *marks.get(&relation)?))),
        );
        let unbegun = self.windows.clone().filter(|_| self.batches.is_none());
        let pauses = |variables: &Variables| {
            let has_grown = |log: &Log, mark| log.count() >= mark && !log.rows(Version::New).is_empty();
            unbegun.is_some() || marks.iter().any(|&(log, mark)| has_grown(variables.log(log), mark))
        };
        match (self.interpret(store, &mut state, &pauses), &mut self.batches) {
            (Ok(true), None) => return Ok(state.variables.finish(store).map(|()| Some(Pause::Done))?),
            (Ok(true), Some(batches)) => {
                if !batches.collect(device, state.variables)? {
                    return Ok(Some(self.give_up_batches()));
                }
                (self.report.rows, self.report.spills.batches) =
                    (batches.rows(), self.report.spills.batches + 1);
            }
            (Ok(false), None) if let Some(windows) = unbegun => {
                self.batches = Some(Batches::new(device, &program, windows, &mut state.variables)?);
                drop(state);
            }
            (Ok(false), _) => {
                self.state = Some(state);
                return Ok(Some(Pause::Grown));
            }
            (Err(stop), Some(batches)) if stop.is_full() => {
                if !batches.narrow(device, &state.variables)? {
                    return Ok(Some(self.give_up_batches()));
                }
                drop(state);
            }
            (Err(Stop::Failed(error)), _) => return Err(error),
            (Err(Stop::HeapFull(rows)), _) => {
                drop(state);
                self.report.restarts += 1;
                let restarted = self.restart();
                store.with_room(device, |store| store.heap.grow(device, rows))?;
                return Ok(Some(restarted));
            }
        }
        self.next_batch(store).map(|()| None)
    }

    fn start(&self, store: &Store) -> State<'a> {
        State::new(Variables::new(self.device, self.current.program.clone(), store, self.options.bit_sets))
    }

    fn interpret(
        &mut self,
        store: &mut Store,
        state: &mut State,
        pauses: &dyn Fn(&Variables) -> bool,
    ) -> Result<bool, Stop> {
        Interpreter::new(self.device, &self.current, store, self.options, state, &mut self.report).run(pauses)
    }

    fn give_up_batches(&mut self) -> Pause {
        self.windows = None;
        self.restart()
    }

    fn restart(&mut self) -> Pause {
        (self.current, self.batches) = (self.first.clone(), None);
        (self.report.rounds, self.report.rows, self.report.spills.batches) = (0, 0, 0);
        self.report.costs.clear();
        Pause::Restarted
    }

    /// Gets ready for the next window. After the last, the first program goes on from the end of its loop.
    fn next_batch(&mut self, store: &Store) -> Result<(), Error> {
        let Some(mut batches) = self.batches.take() else { return Ok(()) };
        if let Some(program) = batches.next(self.device)? {
            self.current = Rc::new(Prepared::new(self.device, program, false));
            batches.supply(&mut self.state.insert(self.start(store)).variables);
            self.batches = Some(batches);
        } else if let Some(windows) = self.windows.take() {
            self.current = self.first.clone();
            let state = self.state.insert(self.start(store));
            batches.finish(&windows, &mut state.variables);
            let blocks = &self.first.program.blocks;
            state.block =
                blocks.iter().position(|block| block.terminator == Terminator::Return).unwrap_or_default();
        }
        Ok(())
    }

    /// After [`Pause::Grown`], each relation that the loop is making, with its domains and its log, which may have only
    /// a batch of its rows. The new rows are the next delta.
    pub fn logs(&self) -> impl Iterator<Item = (RelationId, &[Domain], &Log)> {
        let domains = HashMap::<_, _>::from_iter(growing(&self.first.program));
        growing(&self.current.program).filter_map(move |(relation, log)| {
            Some((
                relation,
                self.first.program.columns(domains[&relation]),
                self.state.as_ref()?.variables.log(log),
            ))
        })
    }

    /// After [`Pause::Grown`], goes on with a program whose first block only gets its loop ready. It has the same
    /// relations, with the same domains. Says whether it did, which a batch cannot always.
    pub fn switch(&mut self, program: Program, store: &Store) -> bool {
        let (program, frugal) = match &mut self.batches {
            Some(batches) => (batches.switch(program), false),
            None => (Some(program), self.options.frugal),
        };
        let Some(program) = program else { return false };
        self.current = Rc::new(Prepared::new(self.device, program, frugal));
        let fresh = self.start(store);
        if let Some(state) = &mut self.state {
            state.take_over(fresh);
        }
        true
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
