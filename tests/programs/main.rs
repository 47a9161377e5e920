//! Differential tests: whole programs, run through the public API and checked against an oracle.
//!
//! ```text
//! generate ──> syntax ──> oracle ──┐           ┌──> check   on each device, in each configuration
//!                                  ├──> case ──┤
//! fixed ───────────────────────────┘           └──> nvrtc   every kernel compiles
//! ```
//!
//! `history` draws changes to a program's facts, which `transactions` commits. `proofs` checks the answers to `why`.
//!
//! `value`, `builtin`, `syntax`, `print`, `oracle`, `generate` and `history` use nothing from the engine.
//!
//! ```sh
//! cargo test --test programs                            # the CPU
//! cargo test --test programs -- --ignored gpu           # the GPU
//! cargo test --test programs -- --ignored nvrtc         # the GPU's kernels, with NVRTC alone
//! CORSAC_SEEDS=17 cargo test --test programs random     # one seed, or a range such as 1000..2000
//! ```
//!
//! The seeds from 1000000 on give recursions and cyclic joins over graphs.

mod allocation;
mod builtin;
mod case;
mod census;
mod check;
mod demand;
mod fixed;
mod generate;
mod history;
#[path = "../common/kernels.rs"]
mod kernels;
mod memory;
mod nvrtc;
mod oracle;
mod parallel;
mod print;
mod proofs;
mod random;
mod sizes;
mod sources;
mod syntax;
mod transactions;
mod value;
