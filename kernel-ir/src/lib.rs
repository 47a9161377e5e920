//! The Kernel IR: a control-flow graph of kernels over managed variables.
//!
//! This is the waist of the engine. The planner writes it, and the runtime and both devices read it.
//! The crate is internal to `corsac` and promises no stable API. It knows nothing of rules or of CUDA.
//!
//! A [`Program`] arrives with one kernel for each relational operator, and [`finish`] makes it runnable.

mod bytecode;
mod domain;
mod function;
mod passes;
mod print;
mod program;
mod stages;
#[cfg(test)]
mod testing;
mod verify;

pub use bytecode::{BinaryOp, Origin, Pipeline, Register, Step, Translation};
pub use domain::{Coding, DictionaryId, Domain};
pub use function::{Fold, Function, MAX_CODE, NO_CODE, NO_VALUE};
pub use program::{
    Block, BlockId, Groups, Home, Index, Kernel, Log, Program, RelationId, Slots, Sort, Terminator, Variable,
    VariableId, VariableKind, Version,
};
pub use stages::Stage;
pub use verify::verify;

/// Whether kernels are woven into pipelines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    /// Operators pass rows to each other in registers.
    On,
    /// Each operator is a kernel, and passes its rows on through device memory.
    Off,
}

/// Fuses and schedules a program's kernels, and gives each variable its allocation and its release.
pub fn finish(mut program: Program, fusion: Fusion) -> Program {
    type Pass = fn(Program) -> Program;
    let passes: [(&str, bool, Pass); 5] = [
        ("fuse", fusion == Fusion::On, passes::fuse),
        ("tidy", true, passes::tidy),
        ("defer", true, passes::defer),
        ("schedule", true, passes::schedule),
        ("place_memory", true, passes::place_memory),
    ];
    debug_assert_eq!(verify(&program), Vec::<String>::new(), "as lowered:\n{program}");
    for (name, _, pass) in passes.into_iter().filter(|(_, enabled, _)| *enabled) {
        program = pass(program);
        debug_assert_eq!(verify(&program), Vec::<String>::new(), "after {name}:\n{program}");
    }
    program
}
