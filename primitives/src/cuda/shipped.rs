//! The fixed kernels as they ship inside the binary, so that a machine needs only the driver.
//!
//! A cubin runs on the cards of its major version, and the driver compiles the PTX for any other. Each file in
//! `shipped/` has the digest of what it was built from, and then the image, compressed.

use std::path::Path;

use rayon::prelude::*;

use super::nvrtc::{Nvrtc, Output};
use super::toolchain::{self, HEADERS, kernel_files};
use crate::{Error, Result};

/// The last version whose cubins every CUDA 12 driver loads, and that knows all of [`CUBINS`].
const NVRTC: (i32, i32) = (12, 8);
const DIGEST_LENGTH: usize = 64;

const SOURCE: &str =
    "#include \"sort.cu\"\n#include \"rows.cu\"\n#include \"build.cu\"\n#include \"interpret.cu\"\n";
const FILES: &[(&str, &str)] = kernel_files![
    "sort.cu",
    "rows.cu",
    "build.cu",
    "interpret.cu",
    "script.cuh",
    "operations.cuh",
    "execute.cuh"
];

#[derive(Clone, Copy)]
struct Image {
    target: &'static str,
    file: &'static [u8],
}

macro_rules! image {
    ($target:literal) => {
        Image { target: $target, file: include_bytes!(concat!("../../shipped/", $target, ".zst")) }
    };
}

/// Each with the major version of its cards.
const CUBINS: [(u32, Image); 5] = [
    (7, image!("sm_75")),
    (8, image!("sm_80")),
    (9, image!("sm_90")),
    (10, image!("sm_100")),
    (12, image!("sm_120")),
];
const PTX: Image = image!("compute_75");

impl Image {
    fn all() -> Vec<Self> {
        CUBINS.map(|(_, image)| image).into_iter().chain([PTX]).collect()
    }

    /// The interpreter spends its time choosing among instructions, which a table of jumps does in one step.
    fn options(self) -> Vec<String> {
        [toolchain::options(self.target, NVRTC), vec!["--jump-table-density=50".into()]].concat()
    }

    fn digest(self) -> String {
        toolchain::digest(
            self.options().iter().map(String::as_str).chain(FILES.iter().map(|it| it.1)).chain([SOURCE]),
        )
    }

    fn unpack(self) -> Result<Vec<u8>> {
        zstd::decode_all(self.file.get(DIGEST_LENGTH..).unwrap_or_default())
            .map_err(|cause| Error::Compile(format!("the kernels for {} are damaged: {cause}", self.target)))
    }

    fn build(self, nvrtc: &Nvrtc, folder: &Path) -> Result<()> {
        let output = if self.target == PTX.target { Output::Ptx } else { Output::Cubin };
        let (image, _) = nvrtc.compile(SOURCE, &[HEADERS, FILES].concat(), &self.options(), output)?;
        let file = folder.join(self.target).with_extension("zst");
        zstd::encode_all(&image[..], 19)
            .and_then(|packed| std::fs::write(&file, [self.digest().into_bytes(), packed].concat()))
            .map_err(|cause| Error::Unavailable(format!("cannot write {}: {cause}", file.display())))
    }
}

/// The images that a card may load, best first. PTX ends in a NUL.
pub(super) fn images(architecture: u32) -> impl Iterator<Item = Result<Vec<u8>>> {
    let cubin = CUBINS.into_iter().filter(move |&(major, _)| major == architecture / 10);
    cubin.map(|(_, image)| image).chain([PTX]).map(Image::unpack)
}

/// Compiles the fixed kernels into `folder`, for the next build to take in.
pub fn ship(folder: &Path) -> Result<()> {
    let nvrtc = Nvrtc::find(75, Some(NVRTC.0)).ok().filter(|nvrtc| nvrtc.version == NVRTC);
    let missing = || format!("set CORSAC_NVRTC to the folder of NVRTC {}.{}", NVRTC.0, NVRTC.1);
    let nvrtc = nvrtc.ok_or_else(|| Error::Unavailable(missing()))?;
    Image::all().into_par_iter().with_max_len(1).try_for_each(|image| image.build(&nvrtc, folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_ships_was_built_from_this_source() {
        for image in Image::all() {
            let is_current = image.file.starts_with(image.digest().as_bytes());
            assert!(
                is_current,
                "{} is stale: run `cargo run -p corsac-primitives --example ship`",
                image.target
            );
        }
    }

    #[test]
    fn a_card_gets_its_cubin_if_there_is_one_and_then_the_ptx() {
        for (architecture, cubins) in
            [(75, 1), (86, 1), (89, 1), (90, 1), (103, 1), (110, 0), (121, 1), (130, 0)]
        {
            let mut images: Vec<_> = images(architecture).collect::<Result<_>>().unwrap();
            let ptx = String::from_utf8(images.pop().unwrap()).unwrap();
            assert!(
                ptx.contains(".target sm_75") && ptx.contains(".entry interpret(") && ptx.ends_with('\0')
            );
            assert_eq!(
                images.iter().filter(|image| image.starts_with(b"\x7fELF")).count(),
                cubins,
                "{architecture}"
            );
        }
    }
}
