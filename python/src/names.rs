//! The strings that stand for the library's enums. They are those of the command line.

use corsac::{Compile, Device, Format, Pass, Quoting, Stage};
use pyo3::PyResult;

use crate::error::UsageError;

pub fn device(name: &str) -> PyResult<Device> {
    one_of("device", name, &[("auto", Device::Auto), ("cpu", Device::Cpu), ("gpu", Device::Gpu)])
}

pub fn compile(name: &str) -> PyResult<Compile> {
    use Compile::{Background, Never, Wait};
    one_of("compile", name, &[("background", Background), ("wait", Wait), ("never", Never)])
}

pub fn stage(name: &str) -> PyResult<Stage> {
    use Stage::{Core, Cuda, Dot, Kernels, Plan};
    one_of(
        "stage",
        name,
        &[("core", Core), ("plan", Plan), ("kernels", Kernels), ("cuda", Cuda), ("dot", Dot)],
    )
}

pub fn format(name: &str) -> PyResult<Format> {
    use Format::{Arrow, Csv, JsonLines, Parquet, Tsv};
    let formats = [("tsv", Tsv), ("csv", Csv), ("jsonl", JsonLines), ("parquet", Parquet), ("arrow", Arrow)];
    one_of("format", name, &formats)
}

pub fn quoting(name: &str) -> PyResult<Quoting> {
    let ways = [("quotes", Quoting::Quotes), ("escapes", Quoting::Escapes), ("none", Quoting::None)];
    one_of("quoting", name, &ways)
}

pub fn pass(name: &str) -> PyResult<Pass> {
    let passes = [
        ("fusion", Pass::Fusion),
        ("bit-sets", Pass::BitSets),
        ("constant-folding", Pass::ConstantFolding),
        ("selection-push-down", Pass::SelectionPushDown),
        ("projection-push-down", Pass::ProjectionPushDown),
        ("common-subexpressions", Pass::CommonSubexpressions),
        ("dead-rules", Pass::DeadRules),
        ("merge-joins", Pass::MergeJoins),
        ("inlining", Pass::Inlining),
        ("aggregate-push-down", Pass::AggregatePushDown),
        ("replanning", Pass::Replanning),
        ("multiway-joins", Pass::MultiwayJoins),
        ("local-fixpoints", Pass::LocalFixpoints),
        ("waves", Pass::Waves),
        ("streams", Pass::Streams),
        ("fission", Pass::Fission),
        ("segments", Pass::Segments),
        ("demand", Pass::Demand),
    ];
    one_of("disabled", name, &passes)
}

fn one_of<T: Copy>(argument: &str, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
    choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|choice| format!("{:?}", choice.0)));
        UsageError::new_err(format!("`{argument}` cannot be {name:?}; use one of {}", names.join(", ")))
    })
}
