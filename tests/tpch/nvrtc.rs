//! The queries' kernels all compile, which a machine with no GPU can check.

use std::collections::BTreeSet;
use std::path::Path;

use corsac::{Device, Stage};

use crate::kernels::{self, Kernel};
use crate::query::{Query, on};
use crate::{data, small};

fn kernels_of(query: &Query, data: &Path) -> Vec<Kernel> {
    let listing =
        query.open(data, on(Device::Cpu)).and_then(|mut database| database.explain(&["answer"], Stage::Cuda));
    let kernels = kernels::split(&listing.unwrap_or_else(|error| panic!("{query}: {error}")));
    assert!(!kernels.is_empty(), "{query} has no kernels");
    kernels
}

#[test]
#[ignore = "needs NVRTC"]
fn compiles_every_kernel_of_every_query() {
    let data = data::generate(small::SCALE);
    kernels::check(&BTreeSet::from_iter(Query::all().flat_map(|query| kernels_of(&query, data.path()))));
}
