//! Finds and calls NVRTC.
//!
//! cudarc's own bindings look only for the version that they were built for, and only on the loader's
//! path, whereas most people have NVRTC from pip, conda or a toolkit of another version.

use std::env;
use std::ffi::{CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use libloading::Library;

use crate::{Error, Result};

/// Names the library, or its folder. If it is set, no other place is tried.
const OVERRIDE: &str = "CORSAC_NVRTC";
const NAMES: [&str; 2] = ["libnvrtc.so.13", "libnvrtc.so.12"];

type Handle = *mut c_void;
type Strings = *const *const c_char;
type GetIntegers = unsafe extern "C" fn(*mut c_int) -> c_int;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Handle, *mut u8) -> c_int;

#[derive(Clone, Copy)]
pub(super) enum Output {
    Cubin,
    Ptx,
}

pub(super) struct Nvrtc {
    pub version: (c_int, c_int),
    architectures: Vec<c_int>,
    create: unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Strings) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    log: (GetSize, GetBytes),
    cubin: (GetSize, GetBytes),
    ptx: (GetSize, GetBytes),
    /// Keeps the functions above loaded.
    _libraries: Vec<Library>,
}

fn matching(folder: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten()
}

/// Where the library may be, best first.
fn candidates() -> Box<dyn Iterator<Item = PathBuf>> {
    let within = |folder: PathBuf| NAMES.map(|name| folder.join(name));
    if let Some(chosen) = env::var_os(OVERRIDE).map(PathBuf::from) {
        return if chosen.is_dir() {
            Box::new(within(chosen).into_iter())
        } else {
            Box::new([chosen].into_iter())
        };
    }
    let named = ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
    let on_path = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let prefixes = named
        .map(PathBuf::from)
        .chain(on_path.into_iter().filter_map(|bin| Some(bin.parent()?.to_owned())))
        .chain(dirs::home_dir().map(|home| home.join(".local")))
        .chain(matching(Path::new("/usr/local"), "cuda*"));
    let folders = prefixes.flat_map(|prefix| {
        [prefix.join("lib64"), prefix.join("lib")]
            .into_iter()
            .chain(matching(&prefix, "lib/python3*/*-packages/nvidia/*/lib"))
    });
    Box::new(
        NAMES.map(PathBuf::from).into_iter().chain(folders.flat_map(within).filter(|file| file.exists())),
    )
}

impl Nvrtc {
    /// The first NVRTC that knows the architecture, and whose code a driver of the given major version can
    /// load; or what is missing.
    pub fn find(architecture: u32, driver_major: Option<c_int>) -> std::result::Result<Self, String> {
        let usable = |nvrtc: &Self| {
            (12..=driver_major.unwrap_or(c_int::MAX)).contains(&nvrtc.version.0)
                && nvrtc.architectures.contains(&architecture.cast_signed())
        };
        candidates().filter_map(|file| Self::load(&file).ok()).find(usable).ok_or_else(|| {
            let package = match driver_major {
                Some(12) => "nvidia-cuda-nvrtc-cu12",
                _ => "'nvidia-cuda-nvrtc==13.0.*'",
            };
            let place = if env::var_os(OVERRIDE).is_some() { format!(" where {OVERRIDE} points") } else { String::new() };
            format!(
                "there is no NVRTC (libnvrtc) that suits the card and the driver{place}; install it with `pip install {package}` \
                 or with the CUDA toolkit, or set {OVERRIDE} to its folder"
            )
        })
    }

    fn load(file: &Path) -> std::result::Result<Self, libloading::Error> {
        // NVRTC opens its companion by name, which works off the loader's path only if it is open already.
        let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
        let companions = folder.into_iter().flat_map(|folder| matching(folder, "libnvrtc-builtins.so.*"));
        // SAFETY: these are NVIDIA's libraries, which are safe to initialise, and each function is given
        // the signature that nvrtc.h declares. The pointers live no longer than the libraries beside them.
        unsafe {
            let mut libraries =
                Vec::from_iter(companions.filter_map(|companion| Library::new(&companion).ok()));
            let library = Library::new(file)?;
            let mut version = (0, 0);
            library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion")?(
                &mut version.0,
                &mut version.1,
            );
            let mut count = 0;
            library.get::<GetIntegers>("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut architectures = vec![0; count as usize];
            library.get::<GetIntegers>("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr());
            let (create, compile) =
                (*library.get("nvrtcCreateProgram")?, *library.get("nvrtcCompileProgram")?);
            let destroy = *library.get("nvrtcDestroyProgram")?;
            let log = (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?);
            let cubin = (*library.get("nvrtcGetCUBINSize")?, *library.get("nvrtcGetCUBIN")?);
            let ptx = (*library.get("nvrtcGetPTXSize")?, *library.get("nvrtcGetPTX")?);
            libraries.push(library);
            Ok(Self {
                version,
                architectures,
                create,
                compile,
                destroy,
                log,
                cubin,
                ptx,
                _libraries: libraries,
            })
        }
    }

    /// Compiles `source`, which may include `headers` (each a name and a text). Gives the output and the log.
    pub fn compile(
        &self,
        source: &str,
        headers: &[(&str, &str)],
        options: &[String],
        output: Output,
    ) -> Result<(Vec<u8>, String)> {
        let source = c_strings([source])?;
        let names = c_strings(headers.iter().map(|header| header.0))?;
        let texts = c_strings(headers.iter().map(|header| header.1))?;
        let options = c_strings(options.iter().map(String::as_str))?;
        let pointers = |strings: &[CString]| Vec::from_iter(strings.iter().map(|string| string.as_ptr()));
        let mut program = null_mut();
        // SAFETY: every string ends in a NUL and outlives the calls, and each array comes with its length.
        // Each output buffer has the size that NVRTC asked for. The program is destroyed last, and once.
        unsafe {
            let (name, count) = (c"kernel.cu".as_ptr(), headers.len() as c_int);
            let (texts, names) = (pointers(&texts), pointers(&names));
            let status =
                (self.create)(&mut program, source[0].as_ptr(), name, count, texts.as_ptr(), names.as_ptr());
            if status != 0 {
                return Err(Error::Compile(format!("NVRTC could not start (status {status})")));
            }
            let status = (self.compile)(program, options.len() as c_int, pointers(&options).as_ptr());
            let get = |(get_size, get_bytes): (GetSize, GetBytes)| {
                let mut size = 0;
                get_size(program, &mut size);
                let mut bytes = vec![0; size];
                get_bytes(program, bytes.as_mut_ptr());
                bytes
            };
            let log = String::from_utf8_lossy(&get(self.log)).trim_end_matches('\0').to_owned();
            let outcome = match (status, output) {
                (0, Output::Cubin) => Ok((get(self.cubin), log)),
                (0, Output::Ptx) => Ok((get(self.ptx), log)),
                _ => Err(Error::Compile(log)),
            };
            (self.destroy)(&mut program);
            outcome
        }
    }
}

fn c_strings<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Vec<CString>> {
    texts
        .into_iter()
        .map(|text| CString::new(text).map_err(|error| Error::Compile(error.to_string())))
        .collect()
}
