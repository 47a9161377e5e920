//! The 22 TPC-H queries of examples/tpch, on data from the `tpchgen` crate.
//!
//! ```sh
//! cargo test --test tpch                                    # the CPU, against DuckDB's answers at SF0.01
//! cargo test --test tpch -- --ignored gpu --skip sf1        # the GPU, likewise
//! cargo test --test tpch -- --ignored nvrtc                 # the GPU's kernels, with NVRTC alone
//! cargo test --release --test tpch -- --ignored sf1::cpu    # the official answers at SF1; also sf1::gpu
//! ```

mod data;
#[path = "../common/kernels.rs"]
mod kernels;
mod nvrtc;
mod query;
mod sf1;
mod small;
mod zeros;
