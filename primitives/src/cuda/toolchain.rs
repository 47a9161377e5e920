//! NVRTC, set up for one architecture, with the headers that generated kernels include.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use sha2::{Digest, Sha256};

use super::card::driver_version;
use super::nvrtc::{Nvrtc, Output};
use crate::{Error, Result};

/// Each file with its name.
macro_rules! kernel_files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("kernels/", $name)))),*] };
}
pub(super) use kernel_files;

pub(super) const HEADERS: &[(&str, &str)] = kernel_files![
    "calendar.cuh",
    "column.cuh",
    "decimal.cuh",
    "float.cuh",
    "fold.cuh",
    "heap.cuh",
    "improve.cuh",
    "integer.cuh",
    "local.cuh",
    "lookup.cuh",
    "pipeline.cuh",
    "rounds.cuh",
    "sink.cuh",
    "text.cuh"
];

pub(super) struct Toolchain {
    pub nvrtc: Nvrtc,
    options: Vec<String>,
}

/// The toolchain, or how to get one.
pub(super) type Found = std::result::Result<Toolchain, String>;

impl Toolchain {
    /// Searches once for the process.
    pub fn get(architecture: u32) -> &'static Found {
        Self::cell(architecture).get_or_init(|| {
            let nvrtc = Nvrtc::find(architecture, driver_version().ok().map(|version| version / 1000))?;
            Ok(Self { options: options(&format!("sm_{architecture}"), nvrtc.version), nvrtc })
        })
    }

    /// The same, but only if the search has ended.
    pub fn ready(architecture: u32) -> Option<&'static Found> {
        Self::cell(architecture).get()
    }

    fn cell(architecture: u32) -> &'static OnceLock<Found> {
        static CELLS: Mutex<BTreeMap<u32, &OnceLock<Found>>> = Mutex::new(BTreeMap::new());
        let mut cells = CELLS.lock().unwrap_or_else(PoisonError::into_inner);
        cells.entry(architecture).or_insert_with(|| Box::leak(Box::default()))
    }

    pub fn compile(&self, source: &str) -> Result<Vec<u8>> {
        Ok(self.nvrtc.compile(source, HEADERS, &self.options, Output::Cubin)?.0)
    }

    /// Names what this compiler makes of a source.
    pub fn digest(&self, source: &str) -> String {
        let version = format!("{:?}", self.nvrtc.version);
        digest(self.options.iter().map(String::as_str).chain([&version, source]))
    }
}

/// Lambdas with `auto` parameters need the default of `__device__`. The last two only save time.
pub(super) fn options(target: &str, version: (i32, i32)) -> Vec<String> {
    let target = format!("--gpu-architecture={target}");
    let always =
        [&target, "--std=c++17", "--fmad=false", "--device-int128", "--device-as-default-execution-space"];
    let newer = [((12, 4), "--minimal"), ((13, 0), "--no-cache")];
    let newer = newer.into_iter().filter_map(|(since, option)| (version >= since).then_some(option));
    always.into_iter().chain(newer).map(String::from).collect()
}

/// Names some texts, together with the headers.
pub(super) fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    fn add(digest: Sha256, text: &str) -> Sha256 {
        digest.chain_update(text).chain_update([0])
    }
    static START: LazyLock<Sha256> = LazyLock::new(|| HEADERS.iter().map(|it| it.1).fold(Sha256::new(), add));
    format!("{:x}", texts.into_iter().fold(START.clone(), add).finalize())
}

/// What the compiler reports of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// The registers of a thread.
    pub registers: u64,
    /// The shared memory that it declares.
    pub shared_bytes: u64,
}

/// Compiles a kernel for the H100 with no GPU and no cache, and gives the log.
fn offline(source: &str, option: &str) -> Result<String> {
    const H100: u32 = 90;
    let Toolchain { nvrtc, options } =
        Toolchain::get(H100).as_ref().map_err(|why| Error::Unavailable(why.clone()))?;
    let options = [&options[..], &[option.into()]].concat();
    Ok(nvrtc.compile(source, HEADERS, &options, Output::Cubin)?.1)
}

/// Checks a kernel's syntax, types and templates, in a tenth of the time that making its code takes.
pub fn check_offline(source: &str) -> Result<()> {
    offline(source, "--fdevice-syntax-only").map(drop)
}

/// Makes a kernel's code with no GPU, to check it.
pub fn compile_offline(source: &str) -> Result<Usage> {
    let log = offline(source, "--ptxas-options=--verbose")?;
    let before = |unit: &str| log.split_once(unit)?.0.rsplit(' ').next()?.parse().ok();
    let registers = before(" registers").ok_or_else(|| Error::Compile(format!("no report in:\n{log}")))?;
    Ok(Usage { registers, shared_bytes: before(" bytes smem").unwrap_or(0) })
}
