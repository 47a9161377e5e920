//! Each function, fold and lookup of the bytecode against `corsac_values` or a plain loop, on each device.
//!
//! A case puts many functions into one pipeline, since every kernel takes a moment to compile.

mod case;
mod folds;
mod joins;
mod numbers;
mod text;

use corsac_primitives::cpu::Cpu;
use corsac_primitives::cuda::Cuda;
use corsac_primitives::{Compile, Result, Settings};

fn compiled(settings: Settings) -> Result<Cuda> {
    Cuda::open(Settings { compile: Compile::Wait, ..settings })
}

fn interpreted(settings: Settings) -> Result<Cuda> {
    Cuda::open(Settings { compile: Compile::InterpretOnly, ..settings })
}

macro_rules! on_each_device {
    ($($module:ident::$case:ident)*) => {
        mod cpu {
            $(#[test]
            fn $case() {
                super::$module::$case().iter().for_each(|case| case.check(super::Cpu::open));
            })*
        }
        mod gpu_compiled {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $case() {
                super::$module::$case().iter().for_each(|case| case.check(super::compiled));
            })*
        }
        mod gpu_interpreted {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $case() {
                super::$module::$case().iter().for_each(|case| case.check(super::interpreted));
            })*
        }
        mod nvrtc {
            $(#[test]
            #[ignore = "needs NVRTC"]
            fn $case() {
                super::case::compile(&super::$module::$case());
            })*
        }
    };
}

on_each_device! {
    numbers::integers
    numbers::floats
    numbers::decimals
    numbers::limbs
    numbers::datetimes
    text::strings
    text::packed_words
    folds::every_fold_in_every_kind_of_table
    folds::groups_with_no_folds
    joins::every_kind_of_unique_index
    joins::probes_with_and_without_a_directory
    joins::ranges_of_positions
    joins::requirements
}
