//! The kernels that the GPU tests would run all compile, which a machine with no GPU can check.

use std::collections::{BTreeSet, HashSet};

use corsac::{Pass, Stage};
use corsac_primitives::cuda::check_offline;
use itertools::Itertools;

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

fn all_kernels() -> BTreeSet<Kernel> {
    let mut cases = fixed::all();
    cases.extend(parallel::map(random::seeds(GPU_SEEDS), random::case));
    // There may be no plan for a program whose inputs are at fault.
    cases.retain(|case| case.fault.is_none());
    let sources = BTreeSet::from_iter(parallel::map(cases.iter(), kernels_of).into_iter().flatten());
    assert!(sources.len() >= cases.len(), "only {} kernels for {} programs", sources.len(), cases.len());
    sources
}

#[test]
#[ignore = "needs NVRTC"]
fn makes_code_for_every_kernel() {
    kernels::check(&all_kernels());
}

/// The form of a line is the set of its words. A twentieth of the kernels have all the forms that there are.
#[test]
#[ignore = "needs NVRTC"]
fn accepts_every_kernel_and_makes_code_for_every_form_of_line() {
    let form = |line: &str| BTreeSet::from_iter(line.split(|it: char| !it.is_alphabetic()).map(String::from));
    let mut forms = HashSet::new();
    let has_new_form = |kernel: &Kernel| {
        let known = forms.len();
        forms.extend(kernel.source.lines().map(form));
        forms.len() > known
    };
    let shortest_first = all_kernels().into_iter().sorted_by_key(|kernel| kernel.source.len());
    let (novel, others): (BTreeSet<_>, _) = shortest_first.partition(has_new_form);
    kernels::check(&novel);
    parallel::map(others.iter(), |Kernel { source, .. }| {
        check_offline(source).unwrap_or_else(|error| panic!("{source}\n\n{error}"))
    });
}

#[test]
#[ignore = "needs NVRTC"]
fn refuses_a_fault_that_only_a_template_shows() {
    let kernel =
        |ty| format!("template <class T> int f(T x) {{ return *x; }} __global__ void k({ty} x) {{ f(x); }}");
    assert!(check_offline(&kernel("int*")).is_ok() && check_offline(&kernel("int")).is_err());
}
