//! Runs [`corsac_fuzz::text`] on what a fuzzer finds.

#![cfg_attr(fuzzing, no_main)]

corsac_fuzz::target!(corsac_fuzz::text);
