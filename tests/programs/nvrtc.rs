//! The kernels that the GPU tests would run all compile, which a machine with no GPU can check.

use std::collections::BTreeSet;

use corsac::{Device, Pass, Stage};
use corsac_primitives::cuda::compile_offline;
use itertools::Itertools;

use crate::case::Case;
use crate::check::Configuration;
use crate::random::{self, GPU_SEEDS};
use crate::{fixed, parallel};

/// A case's kernels, fused and unfused, less the first line of each, which names it.
fn kernels(case: &Case) -> Vec<String> {
    let mut kernels = Vec::new();
    for disabled in [vec![], vec![Pass::Fusion]] {
        let options = Configuration { device: Device::Cpu, disabled, tiny_buffers: false }.options();
        let listing =
            case.load(options).and_then(|mut database| database.explain(&case.wanted(), Stage::Cuda));
        let listing = format!("\n{}", listing.unwrap_or_else(|error| panic!("{case}\n\n{error}")));
        let sources = listing.split("\n// kernel ").skip(1).filter_map(|kernel| kernel.split_once('\n'));
        kernels.extend(sources.map(|(_, source)| source.trim().to_owned()));
    }
    kernels
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_generated_kernel() {
    let mut cases = fixed::all();
    cases.extend(parallel::map(random::seeds(GPU_SEEDS), random::case));
    // There may be no plan for a program whose inputs are at fault.
    cases.retain(|case| case.fault.is_none());
    let sources = BTreeSet::from_iter(parallel::map(cases.iter(), kernels).concat());
    assert!(sources.len() >= cases.len(), "only {} kernels for {} programs", sources.len(), cases.len());

    let outcomes = parallel::map(sources.iter(), |source| match compile_offline(source) {
        Ok(cubin) if cubin.starts_with(b"\x7fELF") => None,
        Ok(_) => Some(format!("{source}\n\nThe output is no cubin.")),
        Err(error) => Some(format!("{source}\n\n{error}")),
    });
    let failures = outcomes.into_iter().flatten().collect_vec();
    println!("{} of {} kernels compile", sources.len() - failures.len(), sources.len());
    if let Some(shortest) = failures.iter().min_by_key(|failure| failure.len()) {
        panic!("the shortest kernel that does not compile:\n{shortest}");
    }
}
