//! The kernels that the GPU tests would run all compile, which a machine with no GPU can check.

use std::collections::BTreeSet;

use corsac::{Pass, Stage};

use crate::case::Case;
use crate::check::Configuration;
use crate::kernels::{self, Kernel};
use crate::random::{self, GPU_SEEDS};
use crate::{fixed, parallel};

/// A case's kernels, fused and unfused.
fn kernels_of(case: &Case) -> Vec<Kernel> {
    let mut kernels = Vec::new();
    for disabled in [None, Some(Pass::Fusion)] {
        let options = Configuration::on_cpu(disabled).options();
        let listing =
            case.load(options).and_then(|mut database| database.explain(&case.wanted(), Stage::Cuda));
        kernels.extend(kernels::split(&listing.unwrap_or_else(|error| panic!("{case}\n\n{error}"))));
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
    let sources = BTreeSet::from_iter(parallel::map(cases.iter(), kernels_of).into_iter().flatten());
    assert!(sources.len() >= cases.len(), "only {} kernels for {} programs", sources.len(), cases.len());
    kernels::check(&sources);
}
