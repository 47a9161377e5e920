//! Follows a program's control flow, and runs each kernel.

use std::collections::HashMap;
use std::time::Instant;

use corsac_kernel_ir::{Function, Home, Kernel, Program, Sort, Step, Terminator, VariableId, Version};
use corsac_primitives::{Device, Executable, sorting};

use crate::error::Stop;
use crate::variables::Variables;
use crate::{Cause, Error, Options, Report, Store};

/// For each kernel of each block, its executable if it is a pipeline.
type Executables<'a> = Vec<Vec<Option<Box<dyn Executable + 'a>>>>;

/// One attempt at a program.
pub(crate) struct Interpreter<'a, 'v> {
    pub device: &'a dyn Device,
    pub program: &'a Program,
    pub store: &'a mut Store,
    pub options: Options,
    pub variables: &'a mut Variables<'v>,
    pub report: &'a mut Report,
    /// The rows that each function had when its keys were last checked.
    checked: HashMap<VariableId, u64>,
}

/// Runs a program to its end, and adds its outputs to the store.
///
/// A program that fills the heap starts again with a larger one. The heap grows geometrically and keeps its
/// codes, so the attempts are few, and each finds most of its values there.
pub fn run(
    device: &dyn Device,
    program: &Program,
    store: &mut Store,
    options: Options,
) -> Result<Report, Error> {
    // Every pipeline starts to compile now, side by side.
    let prepare = |kernel: &Kernel| match kernel {
        Kernel::Pipeline(pipeline) => Some(device.prepare(program, pipeline)),
        _ => None,
    };
    let executables: Executables =
        program.blocks.iter().map(|block| block.kernels.iter().map(prepare).collect()).collect();
    if functions(program).any(Function::interns) {
        store.heap.open(device, functions(program).any(Function::makes_strings))?;
    }
    let mut report = Report::default();
    loop {
        let mut variables = Variables::new(device, program, store, options.bit_sets);
        let checked = HashMap::new();
        let attempt = Interpreter {
            device,
            program,
            store,
            options,
            variables: &mut variables,
            report: &mut report,
            checked,
        };
        match attempt.run(&executables) {
            Ok(()) => return Ok(variables.finish(store).map(|()| report)?),
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::HeapFull(rows)) => {
                drop(variables);
                store.heap.grow(device, rows)?;
                (report.rounds, report.restarts) = (0, report.restarts + 1);
            }
        }
    }
}

fn functions(program: &Program) -> impl Iterator<Item = Function> {
    program.pipelines().flat_map(|pipeline| &pipeline.steps).filter_map(|step| match step {
        Step::Call { function, .. } => Some(*function),
        _ => None,
    })
}

pub(crate) fn check_deadline(deadline: Option<Instant>) -> Result<(), Cause> {
    match deadline {
        Some(deadline) if Instant::now() >= deadline => Err(Cause::TimedOut),
        _ => Ok(()),
    }
}

impl Interpreter<'_, '_> {
    fn run(mut self, executables: &Executables) -> Result<(), Stop> {
        if self.options.compile_first {
            executables.iter().flatten().flatten().try_for_each(|executable| self.wait_for(&**executable))?;
        }
        let (program, mut at) = (self.program, 0);
        loop {
            for (kernel, executable) in program.blocks[at].kernels.iter().zip(&executables[at]) {
                self.execute(kernel, executable.as_deref())?;
            }
            at = match &program.blocks[at].terminator {
                Terminator::Jump(next) => next.0,
                Terminator::IfDelta { logs, then, otherwise } => {
                    let more =
                        logs.iter().any(|&log| !self.variables.log(log).rows(Version::Delta).is_empty());
                    self.report.rounds += u64::from(more);
                    if more { then.0 } else { otherwise.0 }
                }
                Terminator::Return => return Ok(()),
            };
        }
    }

    fn execute(&mut self, kernel: &Kernel, executable: Option<&dyn Executable>) -> Result<(), Stop> {
        if matches!(kernel, Kernel::Build(_) | Kernel::Sort(_) | Kernel::CheckKeys { .. }) {
            check_deadline(self.options.deadline)?;
        }
        match (kernel, executable) {
            (Kernel::Allocate(variable), _) => self.variables.allocate(*variable)?,
            (Kernel::Free(variable), _) => self.variables.free(*variable),
            (Kernel::Advance(log), _) => self.variables.log_mut(*log).advance(),
            (Kernel::Build(variable), _) => self.variables.build(*variable)?,
            (&Kernel::MergeMatch { left, right, key, matches }, _) => {
                let (left, right) = (self.variables.log(left), self.variables.log(right));
                *self.variables.log_mut(matches) = sorting::merge_match(self.device, left, right, key)?;
            }
            (&Kernel::Close(groups), _) => {
                *self.variables.log_mut(self.program.log_of(groups).0) =
                    self.variables.groups(groups).close();
            }
            (Kernel::Sort(Sort { from, to, by_bytes, limit }), _) => {
                let (heap, from) = (&mut self.store.heap, self.variables.log(*from));
                *self.variables.log_mut(*to) = sorting::sorted(self.device, heap, from, by_bytes, *limit)?;
            }
            (&Kernel::Host { procedure, inputs, outputs }, _) => self.run_host(procedure, inputs, outputs)?,
            (&Kernel::CheckKeys { log, keys, last }, _) => self.check_keys(log, keys, last)?,
            (Kernel::Pipeline(pipeline), Some(executable)) => {
                self.run_pipeline(pipeline, executable).map_err(|stop| stop.within(pipeline.origin))?;
            }
            (Kernel::Pipeline(_), None) => unreachable!("every pipeline is prepared"),
        }
        Ok(())
    }

    fn check_keys(&mut self, variable: VariableId, keys: usize, last: bool) -> Result<(), Cause> {
        let (log, shape) = (self.variables.log(variable), self.program.log_of(variable).1);
        let (Home::Input(relation) | Home::Output(relation)) = shape.home else {
            unreachable!("the Kernel IR checks the keys of {variable:?}, which is no relation")
        };
        let checked = self.checked.entry(variable).or_default();
        if log.count() == *checked || !last && log.count() < 2 * *checked {
            return Ok(());
        }
        *checked = log.count();
        match sorting::repeated_key(self.device, log, keys, shape.sorted)? {
            Some(rows) => Err(Cause::RepeatedKey { relation, domains: log.domains().to_vec(), rows }),
            None => Ok(()),
        }
    }

    /// Waits for a pipeline to compile, and counts the time.
    pub fn wait_for(&mut self, executable: &dyn Executable) -> Result<(), Cause> {
        if !executable.is_ready() {
            check_deadline(self.options.deadline)?;
            let start = Instant::now();
            executable.wait()?;
            self.report.compile_wait += start.elapsed();
        }
        Ok(())
    }
}
