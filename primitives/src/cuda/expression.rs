//! How generated code spells each operation on registers, and which header has it.

use corsac_kernel_ir::{BinaryOp, Fold, Function};
use corsac_values::{ArithOp, TimeField, TimeUnit};
use itertools::Itertools;

/// The headers whose functions take the heap, which is then the argument `a.heap`.
pub(super) const HEAP_HEADERS: [&str; 3] = ["heap.cuh", "text.cuh", "decimal.cuh"];

/// `integer` is a type that holds both operands.
pub(super) fn binary(op: BinaryOp, integer: &str, left: &str, right: &str) -> String {
    let wrapping = |function| format!("{function}({left}, {right})");
    let typed = |function| format!("{function}<{integer}>({left}, {right})");
    let infix = |operator| format!("{left} {operator} {right}");
    match op {
        BinaryOp::Add => wrapping("add"),
        BinaryOp::Subtract => wrapping("subtract"),
        BinaryOp::Multiply => wrapping("multiply"),
        BinaryOp::Divide => typed("divide"),
        BinaryOp::Remainder => typed("modulo"),
        BinaryOp::Least => typed("least"),
        BinaryOp::Greatest => typed("greatest"),
        BinaryOp::ShiftRight => typed("shift_right"),
        BinaryOp::Equal => infix("=="),
        BinaryOp::NotEqual => infix("!="),
        BinaryOp::Less => infix("<"),
        BinaryOp::LessOrEqual => infix("<="),
        BinaryOp::And => infix("&"),
        BinaryOp::Or => infix("|"),
    }
}

/// A function's result; or if it interns, what to intern.
pub(super) fn call(function: Function, arguments: &[String]) -> String {
    use Function::*;
    let all = arguments.iter().join(", ");
    let plain = |name: &str| format!("{name}({all})");
    let on_heap = |name: &str| format!("{name}(a.heap, {all})");
    let decimals =
        arguments.iter().tuples().map(|(a, unit)| format!("decimal(a.heap, {a}, {unit})")).join(", ");
    match function {
        Choose => plain("choose"),
        Steps => plain("steps"),
        Float(op) => format!("float_{}({all})", operation(op)),
        RoundFloat(rounding) => format!("round_float(Rounding::{rounding:?}, {all})"),
        SquareRoot => plain("square_root"),
        IntToFloat => plain("int_to_float"),
        FloatToInt => plain("float_to_int"),
        Decimal(op) => format!("box(decimal_{}({decimals}))", operation(op)),
        CompareDecimals => format!("compare_decimals({decimals})"),
        RoundDecimal(rounding) => format!("box(round_decimal(Rounding::{rounding:?}, {decimals}))"),
        DecimalToFloat => on_heap("decimal_to_float"),
        DecimalToInt => format!("decimal_to_int({decimals})"),
        Box => format!("box({decimals})"),
        BoxHalves => format!("box(Decimal::of_halves({all}))"),
        Rescale => on_heap("rescale"),
        Limb => on_heap("limb"),
        BoxLimbs => format!("box(scale_limbs({all}))"),
        LimbsFit => plain("limbs_fit"),
        CompareBytes => on_heap("compare_bytes"),
        Concatenate => on_heap("concatenate"),
        Length => on_heap("length"),
        Substring => on_heap("substring"),
        Like => on_heap("like"),
        Pack => plain("pack"),
        Unpack => on_heap("unpack"),
        AddTime(unit) => timed(unit, "add_months", "add_time", &all),
        TimeBetween(unit) => timed(unit, "months_between", "time_between", &all),
        TimePart(field) => format!("Civil::of({all}).{}", member(field)),
        MakeDatetime => plain("make_datetime"),
        Result(fold) => format!("fold_result<{fold:?}>({all})"),
    }
}

/// The headers that [`call`] needs, beyond those of every pipeline.
pub(super) fn function_headers(function: Function) -> &'static [&'static str] {
    use Function::*;
    match function {
        Choose | Steps => &[],
        Float(_) | RoundFloat(_) | SquareRoot | IntToFloat | FloatToInt => &["float.cuh"],
        Decimal(_) | CompareDecimals | RoundDecimal(_) | DecimalToFloat | DecimalToInt | Box | BoxHalves
        | Rescale | Limb | BoxLimbs | LimbsFit => &["decimal.cuh"],
        CompareBytes | Pack | Unpack => &["heap.cuh"],
        Concatenate | Length | Substring | Like => &["text.cuh"],
        AddTime(_) | TimeBetween(_) | TimePart(_) | MakeDatetime => &["calendar.cuh"],
        Result(fold) => fold_headers(fold),
    }
}

/// The headers for a fold's type, which has the name of its variant.
pub(super) fn fold_headers(fold: Fold) -> &'static [&'static str] {
    match fold {
        Fold::Sum | Fold::FloatSum | Fold::Least | Fold::Greatest => &["fold.cuh"],
        Fold::LeastBytes | Fold::GreatestBytes => &["fold.cuh", "heap.cuh"],
    }
}

fn operation(op: ArithOp) -> &'static str {
    match op {
        ArithOp::Add => "add",
        ArithOp::Subtract => "subtract",
        ArithOp::Multiply => "multiply",
        ArithOp::Divide => "divide",
        ArithOp::Remainder => "remainder",
    }
}

fn timed(unit: TimeUnit, in_months: &str, in_microseconds: &str, arguments: &str) -> String {
    let (function, length) = match unit {
        TimeUnit::Years => (in_months, "12"),
        TimeUnit::Months => (in_months, "1"),
        TimeUnit::Weeks => (in_microseconds, "WEEKS"),
        TimeUnit::Days => (in_microseconds, "DAYS"),
        TimeUnit::Hours => (in_microseconds, "HOURS"),
        TimeUnit::Minutes => (in_microseconds, "MINUTES"),
        TimeUnit::Seconds => (in_microseconds, "SECONDS"),
        TimeUnit::Milliseconds => (in_microseconds, "MILLISECONDS"),
        TimeUnit::Microseconds => (in_microseconds, "MICROSECONDS"),
    };
    format!("{function}<{length}>({arguments})")
}

fn member(field: TimeField) -> &'static str {
    match field {
        TimeField::Year => "year",
        TimeField::Month => "month",
        TimeField::Day => "day",
        TimeField::Hour => "hour()",
        TimeField::Minute => "minute()",
        TimeField::Second => "second()",
        TimeField::Microsecond => "microsecond()",
    }
}
