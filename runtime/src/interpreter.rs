//! Follows a program's control flow, and runs each kernel.

use std::collections::HashMap;
use std::rc::Rc;

use corsac_kernel_ir::{Home, Kernel, Program, RelationId, Sort, Terminator, VariableId, Version};
use corsac_primitives::{Device, Executable, LocalExecutable, sorting};

use crate::error::Stop;
use crate::variables::Variables;
use crate::watch::Watch;
use crate::{Cause, Options, Report, Store};

/// A program, and what the device runs for each kernel of each block.
pub(crate) struct Prepared<'a> {
    pub program: Rc<Program>,
    code: Vec<Vec<Code<'a>>>,
}

enum Code<'a> {
    None,
    Wave(Box<dyn Executable + 'a>),
    Local(Box<dyn LocalExecutable + 'a>),
}

/// How far an attempt has got.
pub(crate) struct State<'a> {
    pub variables: Variables<'a>,
    /// The block to run next.
    pub block: usize,
    /// The rows that each function had when its keys were last checked.
    checked: HashMap<RelationId, u64>,
    /// How many rounds have been small enough to repeat on the device.
    small_rounds: u64,
}

/// One stretch of an attempt.
pub(crate) struct Interpreter<'a, 'v> {
    pub device: &'a dyn Device,
    pub program: &'a Program,
    pub store: &'a mut Store,
    pub options: Options<'a>,
    pub watch: Watch<'a>,
    pub variables: &'a mut Variables<'v>,
    pub small_rounds: &'a mut u64,
    pub report: &'a mut Report,
    code: &'a [Vec<Code<'a>>],
    block: &'a mut usize,
    checked: &'a mut HashMap<RelationId, u64>,
}

impl<'a> Prepared<'a> {
    pub fn new(device: &'a dyn Device, program: Program) -> Self {
        let prepare = |kernel: &Kernel| match kernel {
            Kernel::Pipeline(_) | Kernel::Wave(_) => Code::Wave(device.prepare(&program, kernel)),
            Kernel::Local(local) => device.prepare_local(&program, local).map_or(Code::None, Code::Local),
            _ => Code::None,
        };
        let code = program.blocks.iter().map(|block| block.kernels.iter().map(prepare).collect()).collect();
        Self { program: program.into(), code }
    }
}

impl<'a> State<'a> {
    pub fn new(variables: Variables<'a>) -> Self {
        Self { variables, block: 0, checked: HashMap::new(), small_rounds: 0 }
    }
}

impl<'a, 'v> Interpreter<'a, 'v> {
    pub fn new(
        device: &'a dyn Device,
        Prepared { program, code }: &'a Prepared<'a>,
        store: &'a mut Store,
        options: Options<'a>,
        State { variables, block, checked, small_rounds }: &'a mut State<'v>,
        report: &'a mut Report,
    ) -> Self {
        let watch = Watch::start(options, report.busy, false);
        Self { device, program, store, options, watch, variables, small_rounds, report, code, block, checked }
    }

    /// Runs to the end, and says so; or stops before a round for which `pauses` holds.
    pub fn run(mut self, pauses: &dyn Fn(&Variables) -> bool) -> Result<bool, Stop> {
        let (program, code) = (self.program, self.code);
        for code in code.iter().flatten().filter(|_| *self.block == 0) {
            if let Code::Wave(executable) = code {
                executable.wait()?;
            }
        }
        loop {
            let block = &program.blocks[*self.block];
            if matches!(block.terminator, Terminator::IfDelta { .. }) && pauses(self.variables) {
                return Ok(false);
            }
            for (kernel, code) in block.kernels.iter().zip(&code[*self.block]) {
                match *kernel {
                    // A round has these for every relation, and they take less time than a look at the clock.
                    Kernel::Advance(log) => self.variables.log_mut(log).advance(),
                    Kernel::Forget(log) => self.variables.log_mut(log).forget(),
                    _ => self.execute(kernel, code)?,
                }
            }
            *self.block = match &block.terminator {
                Terminator::Jump(next) => next.0,
                Terminator::IfDelta { logs, then, otherwise } => {
                    let more =
                        logs.iter().any(|&log| !self.variables.log(log).rows(Version::Delta).is_empty());
                    self.report.rounds += u64::from(more);
                    if more { then.0 } else { otherwise.0 }
                }
                Terminator::Return => return Ok(true),
            };
        }
    }

    fn execute(&mut self, kernel: &Kernel, code: &Code) -> Result<(), Stop> {
        self.watch = Watch::start(self.options, self.report.busy, !matches!(kernel, Kernel::Host { .. }));
        if matches!(kernel, Kernel::Build(_) | Kernel::Sort(_) | Kernel::CheckKeys { .. }) {
            self.watch.check()?;
        }
        match (kernel, code) {
            (Kernel::Allocate(variable), _) => self.variables.allocate(*variable)?,
            (Kernel::Free(variable), _) => self.variables.free(*variable),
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
            (Kernel::Local(local), Code::Local(executable)) => self.run_local(local, &**executable)?,
            (Kernel::Local(_) | Kernel::Advance(_) | Kernel::Forget(_), _) => {}
            (_, Code::Wave(executable)) => self.run_wave(kernel, &**executable)?,
            (Kernel::Pipeline(_) | Kernel::Wave(_), _) => unreachable!("every pipeline is prepared"),
        }
        self.report.busy = self.watch.busy();
        Ok(())
    }

    fn check_keys(&mut self, variable: VariableId, keys: usize, last: bool) -> Result<(), Cause> {
        let (log, shape) = (self.variables.log(variable), self.program.log_of(variable).1);
        let (Home::Input(relation) | Home::Output(relation)) = shape.home else {
            unreachable!("the Kernel IR checks the keys of {variable:?}, which is no relation")
        };
        let checked = self.checked.entry(relation).or_default();
        if log.count() == *checked || !last && log.count() < 2 * *checked {
            return Ok(());
        }
        *checked = log.count();
        match sorting::repeated_key(self.device, log, keys, shape.sorted)? {
            Some(rows) => Err(Cause::RepeatedKey { relation, domains: log.domains().to_vec(), rows }),
            None => Ok(()),
        }
    }
}
