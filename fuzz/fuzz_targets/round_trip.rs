//! Runs [`corsac_fuzz::round_trip`] on what a fuzzer finds.

#![cfg_attr(fuzzing, no_main)]

corsac_fuzz::target!(corsac_fuzz::round_trip);
