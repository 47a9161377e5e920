//! The stages from a stratum to the kernels that run it.

use corsac_frontend::{Program, Stratum};
use corsac_kernel_ir as ir;
use corsac_planner::{self as planner, Catalog, Plan, Survey, Task};

use super::Engine;
use crate::Pass;

impl Engine {
    /// With a `survey`, the plan is for a stratum that has begun. A `frugal` one has no join that needs two inputs whole.
    pub(super) fn plan(
        &self,
        (program, stratum): (&Program, &Stratum),
        catalog: &Catalog,
        survey: Option<&Survey>,
        frugal: bool,
    ) -> Plan {
        let mut disabled = self.disabled_passes();
        disabled
            .extend([planner::Pass::MergeJoins, planner::Pass::MultiwayJoins].into_iter().filter(|_| frugal));
        planner::plan(program, stratum, catalog, survey, &disabled)
    }

    /// Only the `first` plan of a stratum may run part by part. Each pipeline of `frugal` kernels can be undone by itself.
    pub(super) fn kernels(&self, plan: &Plan, catalog: &Catalog, first: bool, frugal: bool) -> ir::Program {
        let in_kernels = |pass: &Pass| match pass {
            Pass::Fusion => Some(ir::Pass::Fusion),
            Pass::BitSets | Pass::LocalFixpoints => Some(ir::Pass::LocalFixpoints),
            Pass::Waves => Some(ir::Pass::Waves),
            Pass::Segments => Some(ir::Pass::Segments),
            _ => None,
        };
        let mut disabled = Vec::from_iter(self.options.disabled.iter().filter_map(in_kernels));
        disabled.extend((!first).then_some(ir::Pass::LocalFixpoints));
        disabled.extend([ir::Pass::Waves, ir::Pass::SharedFolds].into_iter().filter(|_| frugal));
        ir::finish(planner::lower(plan, catalog), &disabled)
    }

    /// Plans every stratum without running any, from guesses at the sizes of their results.
    pub(super) fn plan_ahead<'a>(
        &'a self,
        program: &'a Program,
        tasks: &'a [Task],
        mut catalog: Catalog,
    ) -> impl Iterator<Item = (&'a Stratum, Plan, ir::Program)> {
        tasks.iter().map(move |task| {
            let plan = self.plan((program, task.stratum), &catalog, None, false);
            let kernels = self.kernels(&plan, &catalog, true, false);
            catalog.assume(program, &kernels);
            (task.stratum, plan, kernels)
        })
    }

    pub(super) fn disabled_passes(&self) -> Vec<planner::Pass> {
        let in_planner = |pass: &Pass| match pass {
            Pass::BitSets
            | Pass::LocalFixpoints
            | Pass::Waves
            | Pass::Streams
            | Pass::Replanning
            | Pass::Fission
            | Pass::Segments => None,
            Pass::Fusion => Some(planner::Pass::SharedInputs),
            Pass::MultiwayJoins => Some(planner::Pass::MultiwayJoins),
            Pass::ConstantFolding => Some(planner::Pass::ConstantFolding),
            Pass::SelectionPushDown => Some(planner::Pass::SelectionPushDown),
            Pass::ProjectionPushDown => Some(planner::Pass::ProjectionPushDown),
            Pass::CommonSubexpressions => Some(planner::Pass::CommonSubexpressions),
            Pass::DeadRules => Some(planner::Pass::DeadRules),
            Pass::MergeJoins => Some(planner::Pass::MergeJoins),
            Pass::Inlining => Some(planner::Pass::Inlining),
            Pass::Demand => Some(planner::Pass::Demand),
            Pass::AggregatePushDown => Some(planner::Pass::AggregatePushDown),
        };
        self.options.disabled.iter().filter_map(in_planner).collect()
    }
}
