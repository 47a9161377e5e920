//! Compiles generated kernels, and holds the planner's estimates to what the compiler reports.

use std::collections::BTreeSet;

use corsac_primitives::cuda::compile_offline;
use rayon::prelude::*;

/// The shared memory of the skeleton itself.
const SKELETON_BYTES: u64 = 64;

/// One kernel of `explain --stage cuda`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Kernel {
    pub source: String,
    /// For a pipeline, its registers and its bytes of shared memory.
    estimate: Option<[u64; 2]>,
}

pub fn split(listing: &str) -> Vec<Kernel> {
    let kernel = |text: &str| {
        let (title, source) = text.split_once('\n')?;
        let before = |unit| title.rsplit_once(unit)?.0.rsplit(' ').next()?.parse().ok();
        let estimate = before(" registers").zip(before(" bytes of shared memory")).map(Into::into);
        assert_eq!(estimate.is_some(), source.contains("PIPELINE_KERNEL"), "{title}");
        Some(Kernel { source: source.trim().to_owned(), estimate })
    };
    format!("\n{listing}").split("\n// kernel ").skip(1).filter_map(kernel).collect()
}

impl Kernel {
    /// The compiler's registers over the estimate.
    fn check(&self) -> Result<Option<f64>, String> {
        let usage = compile_offline(&self.source).map_err(|error| error.to_string())?;
        let Some([registers, shared_bytes]) = self.estimate else { return Ok(None) };
        // A thread has at most 255, and the rest spill.
        let ratio = usage.registers as f64 / registers.min(255) as f64;
        let shared_agrees = (shared_bytes..=shared_bytes + SKELETON_BYTES).contains(&usage.shared_bytes);
        match shared_agrees && ratio <= 2.0 {
            true => Ok(Some(ratio)),
            false => {
                Err(format!("estimated {registers} registers and {shared_bytes} bytes, but it has {usage:?}"))
            }
        }
    }
}

/// Each must compile, with the shared memory that was estimated and at most twice the registers. For nine in ten, the
/// registers must be within a third of the estimate.
pub fn check(kernels: &BTreeSet<Kernel>) {
    let outcomes: Vec<_> = kernels.par_iter().map(|it| it.check().map_err(|why| (&it.source, why))).collect();
    let failures = Vec::from_iter(outcomes.iter().filter_map(|outcome| outcome.as_ref().err()));
    if let Some((source, why)) = failures.iter().min_by_key(|(source, _)| source.len()) {
        panic!("{} of {} kernels fail. The shortest:\n{source}\n\n{why}", failures.len(), kernels.len());
    }
    let mut ratios = Vec::from_iter(outcomes.iter().flatten().flatten().copied());
    ratios.sort_by(f64::total_cmp);
    let at = |share: f64| ratios[(share * (ratios.len() - 1) as f64) as usize];
    let summary =
        format!("registers over estimate, least to most: {:.2?}", [0.0, 0.05, 0.5, 0.95, 1.0].map(at));
    println!("{} kernels compile; {summary}", kernels.len());
    let close = ratios.iter().filter(|&&ratio| (ratio - 1.0).abs() <= 1.0 / 3.0).count();
    assert!(10 * close >= 9 * ratios.len(), "{summary}");
}
