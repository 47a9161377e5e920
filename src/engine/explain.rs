//! Shows what each stage makes of the program.

use corsac_frontend::PredicateId;
use corsac_kernel_ir as ir;
use corsac_planner::{self as planner, Plan};
use corsac_primitives::cuda;
use itertools::Itertools;

use super::prepare::Prepared;
use super::{Engine, Evaluation};
use crate::{Error, Stage};

impl Engine {
    /// Nothing is evaluated, and the last evaluation's results stay as they are.
    pub fn explain(&mut self, wanted: &[PredicateId], stage: Stage) -> Result<String, Error> {
        let show: fn(&str, &Plan, &ir::Program) -> Vec<String> = match stage {
            Stage::Core => return Ok(self.program.to_string()),
            Stage::Plan => |names, plan, _| vec![format!("stratum {names}\n{plan}")],
            Stage::Kernels => |names, _, kernels| vec![format!("stratum {names}\n{kernels}")],
            Stage::Cuda => |names, _, kernels| sources(names, kernels),
        };
        let fresh;
        let Prepared { program, loaded, .. } = match &self.prepared {
            Some(prepared) if prepared.wanted == wanted => prepared,
            _ => {
                fresh = self.prepare(wanted, None, &mut Evaluation::default())?;
                &fresh
            }
        };
        // A stratum that reads another is planned from a guess at its size.
        let tasks = planner::tasks(program, wanted);
        let strata = self.plan_ahead(program, &tasks, loaded.catalog.clone());
        let mut texts = strata.flat_map(|(stratum, plan, kernels)| {
            show(&stratum.predicates.iter().map(|&member| &program[member].name).join(", "), &plan, &kernels)
        });
        Ok(texts.join("\n"))
    }
}

fn sources(names: &str, kernels: &ir::Program) -> Vec<String> {
    let source = |(at, pipeline)| {
        let scans = kernels.describe_source(pipeline);
        format!("// kernel {at} of stratum {names}: pipeline {scans}\n{}", cuda::generate(kernels, pipeline))
    };
    kernels.pipelines().enumerate().map(source).collect()
}
