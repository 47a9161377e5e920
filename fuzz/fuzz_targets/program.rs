//! Runs [`corsac_fuzz::program`] on what a fuzzer finds.

#![cfg_attr(fuzzing, no_main)]

corsac_fuzz::target!(corsac_fuzz::program);
