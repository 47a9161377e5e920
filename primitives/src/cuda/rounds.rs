//! The kernel that repeats a wave, on both tiers. See `kernels/rounds.cuh`.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use corsac_kernel_ir::{Pipeline, Program};

use super::arguments::Words;
use super::module::Module;
use super::script::Script;
use super::stream::Grid;
use super::{BLOCK, Cuda, assemble, source};
use crate::Result;

/// About how long a launch takes with nothing to do.
const IDLE: Duration = Duration::from_micros(30);

pub(super) struct Rounds {
    source: String,
    /// Most loops never have enough small rounds to need it.
    module: OnceCell<Arc<Module>>,
    script: Script,
}

impl Rounds {
    /// Unless the wave is too large for one kernel.
    pub fn new(program: &Program, pipelines: &[Pipeline]) -> Option<Self> {
        let source = source::rounds(program, pipelines)?;
        Some(Self { source, module: OnceCell::new(), script: assemble::rounds(program, pipelines) })
    }

    /// Runs it to its end.
    ///
    /// # Safety
    ///
    /// The `arguments` must be the struct `Loop`, with a mark at its start.
    pub unsafe fn run(&self, cuda: &Cuda, arguments: Words) -> Result<()> {
        let Cuda { card, compiler, stream, profile, .. } = cuda;
        let module = self.module.get_or_init(|| compiler.module(card, &self.source));
        let generated = compiler.function(card, (module, c"rounds"), Duration::ZERO)?;
        let (function, shared_bytes, parameter) = match generated {
            Some(function) => (function, 0, arguments.passed(cuda)?),
            None => {
                let (arena, shared_bytes) = self.script.arenas(cuda, &arguments, 1)?;
                let script = self.script.link(cuda, arguments, BLOCK, arena)?;
                (cuda.fixed.function(cuda, c"interpret_rounds")?, shared_bytes, script)
            }
        };
        let (start, parameters) = (Instant::now(), [profile.small_round.into(), parameter]);
        // SAFETY: the caller vouches for the arguments, and the kernel is for one block.
        unsafe { stream.launch(function, Grid { shared_bytes, ..Grid::of(1) }, &parameters) }?;
        if generated.is_none() {
            stream.synchronize()?;
            compiler.heat(module, start.elapsed().saturating_sub(IDLE));
        }
        Ok(())
    }
}
