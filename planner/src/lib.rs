//! Turns a stratum of a core program into a query plan, and the plan into Kernel IR.
//!
//! A stratum is planned when its turn comes, from a [`Catalog`] of what it reads. The crate is internal to
//! `corsac` and promises no stable API. It knows nothing of surface syntax or of CUDA.

mod build;
mod catalog;
mod classes;
mod lower;
mod needs;
mod passes;
mod plan;
mod print;
#[cfg(test)]
mod testing;
mod verify;

use corsac_frontend::{Program, Stratum};

pub use catalog::{Catalog, ColumnStatistics, Statistics, input_of, result_of};
pub use classes::{ColumnClass, column_classes};
pub use lower::{lower, rule_of};
pub use needs::{Task, tasks};
pub use passes::Pass;
pub use plan::Plan;

/// Plans a stratum, with every pass but those that are `disabled`.
pub fn plan(program: &Program, stratum: &Stratum, catalog: &Catalog, disabled: &[Pass]) -> Plan {
    let mut plan = build::build(program, stratum, catalog);
    debug_assert_eq!(verify::verify(&plan), Vec::<String>::new(), "as built:\n{plan}");
    for (pass, run) in passes::ORDER.into_iter().filter(|(pass, _)| !disabled.contains(pass)) {
        plan = run(plan);
        debug_assert_eq!(verify::verify(&plan), Vec::<String>::new(), "after {pass:?}:\n{plan}");
    }
    plan
}
