//! Shows what each stage makes of the program.

use corsac_frontend::PredicateId;
use corsac_kernel_ir as ir;
use corsac_planner as planner;
use corsac_primitives::cuda;
use itertools::Itertools;

use super::Engine;
use crate::{Error, Stage};

impl Engine {
    /// Nothing is evaluated, so a stratum that reads another is planned from a guess at its size.
    pub fn explain(&self, wanted: &[PredicateId], stage: Stage) -> Result<String, Error> {
        let tasks = planner::tasks(&self.program, wanted, &self.disabled_passes());
        let mut strata =
            self.plan_ahead(&tasks).map(|(stratum, plan, kernels)| (self.names(stratum), plan, kernels));
        Ok(match stage {
            Stage::Core => self.program.to_string(),
            Stage::Plan => strata.map(|(names, plan, _)| format!("stratum {names}\n{plan}")).join("\n"),
            Stage::Kernels => {
                strata.map(|(names, _, kernels)| format!("stratum {names}\n{kernels}")).join("\n")
            }
            Stage::Cuda => {
                strata.by_ref().flat_map(|(names, _, kernels)| sources(&names, &kernels)).join("\n")
            }
        })
    }
}

fn sources(names: &str, kernels: &ir::Program) -> Vec<String> {
    let source = |(at, pipeline)| {
        let scans = kernels.describe_source(pipeline);
        format!("// kernel {at} of stratum {names}: pipeline {scans}\n{}", cuda::generate(kernels, pipeline))
    };
    kernels.pipelines().enumerate().map(source).collect()
}
