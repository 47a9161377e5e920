//! Follows a program's control flow, and runs each kernel.

use std::time::Instant;

use corsac_kernel_ir::{Kernel, Program, Terminator, Version};
use corsac_primitives::{Device, Executable, sorting};

use crate::variables::Variables;
use crate::{Cause, Error, Options, Report, Store};

/// A program in progress.
pub(crate) struct Interpreter<'a, 'v> {
    pub device: &'a dyn Device,
    pub program: &'a Program,
    pub store: &'a Store,
    pub options: Options,
    pub variables: &'a mut Variables<'v>,
    pub report: Report,
}

/// Runs a program to its end, and adds its outputs to the store.
pub fn run(
    device: &dyn Device,
    program: &Program,
    store: &mut Store,
    options: Options,
) -> Result<Report, Error> {
    let mut variables = Variables::new(device, program, store, options.bit_sets);
    let report =
        Interpreter { device, program, store, options, variables: &mut variables, report: Report::default() }
            .run()?;
    variables.finish(store)?;
    Ok(report)
}

impl Interpreter<'_, '_> {
    fn run(mut self) -> Result<Report, Error> {
        let (device, program) = (self.device, self.program);
        // Every pipeline starts to compile now, side by side.
        let prepare = |kernel: &Kernel| match kernel {
            Kernel::Pipeline(pipeline) => Some(device.prepare(program, pipeline)),
            _ => None,
        };
        let executables = Vec::from_iter(
            program.blocks.iter().map(|block| Vec::from_iter(block.kernels.iter().map(prepare))),
        );
        if self.options.compile_first {
            executables.iter().flatten().flatten().try_for_each(|executable| self.wait_for(&**executable))?;
        }

        let mut at = 0;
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
                Terminator::Return => return Ok(self.report),
            };
        }
    }

    fn execute(&mut self, kernel: &Kernel, executable: Option<&dyn Executable>) -> Result<(), Error> {
        match (kernel, executable) {
            (Kernel::Allocate(variable), _) => self.variables.allocate(*variable)?,
            (Kernel::Free(variable), _) => self.variables.free(*variable),
            (Kernel::Advance(log), _) => self.variables.log_mut(*log).advance(),
            (Kernel::Build(variable), _) => {
                self.check_deadline()?;
                self.variables.build(*variable)?;
            }
            (&Kernel::MergeMatch { left, right, key, matches }, _) => {
                let (left, right) = (self.variables.log(left), self.variables.log(right));
                *self.variables.log_mut(matches) = sorting::merge_match(self.device, left, right, key)?;
            }
            (Kernel::Pipeline(pipeline), Some(executable)) => {
                self.run_pipeline(pipeline, executable)
                    .map_err(|cause| Error { cause, origin: Some(pipeline.origin) })?;
            }
            (Kernel::Pipeline(_), None) => unreachable!("every pipeline is prepared"),
        }
        Ok(())
    }

    /// Waits for a pipeline to compile, and counts the time.
    pub fn wait_for(&mut self, executable: &dyn Executable) -> Result<(), Cause> {
        if !executable.is_ready() {
            self.check_deadline()?;
            let start = Instant::now();
            executable.wait()?;
            self.report.compile_wait += start.elapsed();
        }
        Ok(())
    }

    pub fn check_deadline(&self) -> Result<(), Cause> {
        match self.options.deadline {
            Some(deadline) if Instant::now() >= deadline => Err(Cause::TimedOut),
            _ => Ok(()),
        }
    }
}
