//! The stages from a stratum to the kernels that run it.

use corsac_frontend::{Program, Stratum};
use corsac_kernel_ir::{self as ir, Fusion};
use corsac_planner::{self as planner, Catalog, Plan, Task};

use super::Engine;
use crate::Pass;

impl Engine {
    pub(super) fn plan(
        &self,
        program: &Program,
        stratum: &Stratum,
        catalog: &Catalog,
    ) -> (Plan, ir::Program) {
        let plan = planner::plan(program, stratum, catalog, &self.disabled_passes());
        let unfused = planner::lower(&plan, catalog);
        let fusion = if self.options.disabled.contains(&Pass::Fusion) { Fusion::Off } else { Fusion::On };
        (plan, ir::finish(unfused, fusion))
    }

    /// Plans every stratum without running any, from guesses at the sizes of their results.
    pub(super) fn plan_ahead<'a>(
        &'a self,
        program: &'a Program,
        tasks: &'a [Task],
        mut catalog: Catalog,
    ) -> impl Iterator<Item = (&'a Stratum, Plan, ir::Program)> {
        tasks.iter().map(move |task| {
            let (plan, kernels) = self.plan(program, task.stratum, &catalog);
            catalog.assume(program, &kernels);
            (task.stratum, plan, kernels)
        })
    }

    pub(super) fn disabled_passes(&self) -> Vec<planner::Pass> {
        let in_planner = |pass: &Pass| match pass {
            Pass::Fusion | Pass::BitSets => None,
            Pass::ConstantFolding => Some(planner::Pass::ConstantFolding),
            Pass::SelectionPushDown => Some(planner::Pass::SelectionPushDown),
            Pass::ProjectionPushDown => Some(planner::Pass::ProjectionPushDown),
            Pass::CommonSubexpressions => Some(planner::Pass::CommonSubexpressions),
            Pass::DeadRules => Some(planner::Pass::DeadRules),
            Pass::MergeJoins => Some(planner::Pass::MergeJoins),
            Pass::Inlining => Some(planner::Pass::Inlining),
            Pass::AggregatePushDown => Some(planner::Pass::AggregatePushDown),
        };
        self.options.disabled.iter().filter_map(in_planner).collect()
    }
}
