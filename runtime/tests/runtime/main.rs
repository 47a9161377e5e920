//! Hand-written Kernel IR against a few lines of plain Rust, on each device.

use corsac_primitives::{Device, Settings};
use corsac_runtime::Options;

type Open = fn(Settings) -> Box<dyn Device>;

const OPTIONS: Options = Options { deadline: None, compile_first: true, bit_sets: true };

macro_rules! on_each_device {
    ($($test:ident)*) => {
        mod cpu {
            $(#[test]
            fn $test() {
                super::$test(|settings| Box::new(corsac_primitives::cpu::Cpu::open(settings).unwrap()));
            })*
        }
        mod gpu {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $test() {
                super::$test(|settings| Box::new(corsac_primitives::cuda::Cuda::open(settings).unwrap()));
            })*
        }
    };
}

mod bench;
mod groups;
mod heap;
mod launches;
mod steps;
