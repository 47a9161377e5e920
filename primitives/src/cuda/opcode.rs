//! The numbers by which a script names its operations, functions and folds, and the header that gives them their
//! meaning. That is spelled as generated code is, so the two tiers cannot differ.

use corsac_kernel_ir::BinaryOp;
use enum_iterator::Sequence;

/// What an instruction does. `kernels/execute.cuh` says what each takes.
#[derive(Clone, Copy, Debug, PartialEq, Sequence)]
pub(super) enum Opcode {
    Binary(BinaryOp),
    End,
    Inherit,
    Position,
    Load,
    Fetch,
    Filter,
    Require,
    Branch,
    Rejoin,
    TallyRows,
    Call,
    LoadQueue,
    LoadSingle,
    Push,
    PushSingle,
    Emit,
    EmitPair,
    FlushEmit,
    EmitRow,
    Fold,
    FlushFold,
    Improve,
    Acquire,
    Encode,
    Slot,
    ContainsKey,
    ContainsRow,
    Exists,
    ExistsSearched,
    Count,
    CountSearched,
    Find,
    FindSearched,
    Range,
    Probe,
    ProbeSearched,
}

/// The position of a value among all those of its type.
pub(super) fn number<T: Sequence + PartialEq>(value: T) -> u32 {
    enum_iterator::all::<T>().take_while(|other| *other != value).count() as u32
}

#[cfg(test)]
mod tests {
    use corsac_kernel_ir::{Fold, Function};
    use enum_iterator::all;
    use itertools::Itertools;

    use super::*;
    use crate::cuda::expression::{Call, binary, call};

    fn name(opcode: Opcode) -> String {
        let words = if let Opcode::Binary(op) = opcode { format!("{op:?}") } else { format!("{opcode:?}") };
        let parts =
            words.chars().enumerate().map(|(at, it)| (at > 0 && it.is_uppercase(), it.to_ascii_uppercase()));
        parts
            .flat_map(|(starts_word, letter)| starts_word.then_some('_').into_iter().chain([letter]))
            .collect()
    }

    fn header() -> String {
        let opcodes = all().map(|opcode| format!("  {},\n", name(opcode))).join("");
        let binary = |op| format!(" \\\n  X({}, {})", name(Opcode::Binary(op)), binary(op, "i64", "a", "b"));
        let function = |function: Function| {
            let (argument, rest) = (&|at| format!("x[{at}]"), &|at| format!("x.from({at})"));
            let value = call(function, Call { heap: "heap", argument, rest });
            let value = if function.interns() { value } else { format!("live ? {value} : 0") };
            format!("    case {}: return {value};\n", number(function))
        };
        let fold = |fold: Fold| format!("    case {}: return visit({fold:?}{{}});\n", number(fold));
        let (binaries, functions, folds) =
            (all().map(binary).join(""), all().map(function).join(""), all().map(fold).join(""));
        format!(
            r#"// Generated from `opcode.rs`, by `UPDATE_EXPECT=1 cargo test -p corsac-primitives --lib`.
#pragma once
#include "calendar.cuh"
#include "decimal.cuh"
#include "script.cuh"
#include "text.cuh"

enum Opcode : u32 {{
{opcodes}}};

#define EACH_BINARY(X){binaries}

// For the whole warp.
INLINE i64 apply(u32 function, const Heap& heap, const Operands& x, bool& live, bool& suspend) {{
  switch (function) {{
{functions}    default: return 0;
  }}
}}

template <class Visit> INLINE void with_fold(u32 fold, Visit visit) {{
  switch (fold) {{
{folds}  }}
}}
"#
        )
    }

    #[test]
    fn the_header_is_current() {
        expect_test::expect_file!["kernels/operations.cuh"].assert_eq(&header());
    }
}
