//! The queries' kernels all compile, which a machine with no GPU can check.

use std::collections::BTreeSet;
use std::path::Path;

use corsac::{Device, Stage};
use corsac_primitives::cuda::compile_offline;
use itertools::Itertools;
use rayon::prelude::*;

use crate::query::Query;
use crate::{data, small};

/// A query's kernels, less the first line of each, which names it.
fn kernels(query: &Query, data: &Path) -> Vec<String> {
    let listing =
        query.open(data, Device::Cpu).and_then(|mut database| database.explain(&["answer"], Stage::Cuda));
    let listing = format!("\n{}", listing.unwrap_or_else(|error| panic!("{query}: {error}")));
    let sources = listing.split("\n// kernel ").skip(1).filter_map(|kernel| kernel.split_once('\n'));
    let sources = sources.map(|(_, source)| source.trim().to_owned()).collect_vec();
    assert!(!sources.is_empty(), "{query} has no kernels");
    sources
}

#[test]
#[ignore = "needs NVRTC"]
fn compiles_every_kernel_of_every_query() {
    let data = data::generate(small::SCALE);
    let sources = BTreeSet::from_iter(Query::all().flat_map(|query| kernels(&query, data.path())));
    let failure = |source: &String| match compile_offline(source) {
        Ok(cubin) if cubin.starts_with(b"\x7fELF") => None,
        Ok(_) => Some(format!("{source}\n\nThe output is no cubin.")),
        Err(error) => Some(format!("{source}\n\n{error}")),
    };
    let failures: Vec<_> = sources.par_iter().filter_map(failure).collect();
    println!("{} of {} kernels compile", sources.len() - failures.len(), sources.len());
    if let Some(shortest) = failures.iter().min_by_key(|failure| failure.len()) {
        panic!("the shortest kernel that does not compile:\n{shortest}");
    }
}
