//! Hand-written Kernel IR against a few lines of plain Rust, on each device and each tier.

use corsac_primitives::cuda::Cuda;
use corsac_primitives::{Compile, Device, Settings};
use corsac_runtime::Options;

type Open = fn(Settings) -> Box<dyn Device>;

const OPTIONS: Options = Options::PLAIN;

fn gpu(compile: Compile, settings: Settings) -> Box<dyn Device> {
    Box::new(Cuda::open(Settings { compile, ..settings }).unwrap())
}

macro_rules! on_each_device {
    ($($test:ident)*) => {
        mod cpu {
            $(#[test]
            fn $test() {
                super::$test(|settings| Box::new(corsac_primitives::cpu::Cpu::open(settings).unwrap()));
            })*
        }
        mod gpu_compiled {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $test() {
                super::$test(|settings| crate::gpu(corsac_primitives::Compile::Wait, settings));
            })*
        }
        mod gpu_interpreted {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $test() {
                super::$test(|settings| crate::gpu(corsac_primitives::Compile::InterpretOnly, settings));
            })*
        }
    };
}

mod bench;
mod groups;
mod heap;
mod launches;
mod steps;
