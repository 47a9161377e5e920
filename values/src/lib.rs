//! The primitive types, and what each operation on them means.
//!
//! Literals, files, constant folding and the CPU's kernels all take their meaning from here, and the GPU's
//! kernels are tested against it. The crate is internal to `corsac` and promises no stable API. It knows
//! nothing of programs, files or devices.

mod builtin;
mod procedure;
mod value;

pub use builtin::{ArithOp, Builtin, CompareOp, Rounding, TimeField, TimeUnit};
pub use procedure::{Maths, Procedure};
pub use value::{Datetime, Decimal, Float, Type, Value};
