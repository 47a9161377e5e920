//! The edges of arithmetic and of storage.

use itertools::{Itertools, iproduct};

use crate::builtin::Operator;
use crate::case::Case;
use crate::generate::EXTREMES;
use crate::oracle::calculate;
use crate::value::Value;

/// Every operator on every pair of extreme values.
pub fn arithmetic_on_extremes() -> Case {
    let operators = || (0..).zip(Operator::ALL);
    let rules =
        operators().map(|(i, op)| format!("result({i}, x, y, x {op} y) <- number(x), number(y).")).join("\n");
    let results = iproduct!(operators(), EXTREMES, EXTREMES)
        .filter_map(|((i, operator), x, y)| Some([i, x, y, calculate(x, operator, y)?]));
    Case::new(format!("number(x) -> int(x).\n{rules}"))
        .given("number", EXTREMES.map(|x| [x]))
        .derives("result", results)
}

/// A missing value falsifies the nearest atom or comparison, and nothing further out.
pub fn division_by_zero() -> Case {
    let text = "
        number(0). number(2). number(3).
        unequal(x) <- number(x), 6 / x != 2.
        not_equal(x) <- number(x), !(6 / x = 2).
        absent(x) <- number(x), !number(7 % x + 2).
        either(x) <- number(x), (6 / x = 3 ; x < 1).
        unused(x) <- number(x), y = 6 / x.
        times_zero(x) <- number(x), 6 / x * 0 = 0.
        itself(x) <- number(x), 6 / x = 6 / x.
        divisor(x), quotient(6 / x) <- number(x).";
    Case::new(text)
        .derives("unequal", [[2]])
        .derives("not_equal", [[0], [2]])
        .derives("absent", [[0]])
        .derives("either", [[0], [2]])
        .derives("unused", [[2], [3]])
        .derives("times_zero", [[2], [3]])
        .derives("itself", [[2], [3]])
        .derives("divisor", [[2], [3]])
        .derives("quotient", [[2], [3]])
}

/// A computed column keeps all 64 bits, so no pattern is left over to mark a set's empty slots.
pub fn extremes_as_the_only_column() -> Case {
    let text = "
        start(x) -> int(x).
        probe(x) -> int(x).
        mirrored(x) <- start(x).
        mirrored(-1 - x) <- mirrored(x).
        found(x) <- probe(x), mirrored(x).
        lost(x) <- probe(x), !mirrored(x).
        added(x) <- mirrored(x), !start(x).";
    let mirrored = [i64::MIN, -1, 0, i64::MAX];
    Case::new(text)
        .given("start", [[i64::MIN], [0]])
        .given("probe", EXTREMES.map(|x| [x]))
        .derives("mirrored", mirrored.map(|x| [x]))
        .derives("found", mirrored.map(|x| [x]))
        .derives("lost", EXTREMES.into_iter().filter(|x| !mirrored.contains(x)).map(|x| [x]))
        .derives("added", [[-1], [i64::MAX]])
}

/// With `blocked` empty the negation is planned away, which leaves a projection that fusion sees through.
pub fn projection_around_an_empty_input() -> Case {
    let text = "
        blocked(x, y) -> int(x), int(y).
        pair(1, 1). pair(1, 2).
        first(x) <- pair(x, _), x > 0, !(blocked(y, x), y > x).";
    Case::new(text).derives("first", [[1]])
}

/// An int beyond the decimals is greater than all of them, and two ints can be the same float.
pub fn equalities_that_widen() -> Case {
    const BIG: i64 = 1 << 53;
    let text = "
        whole(i) -> int(i).
        exact(d) -> decimal(d).
        near(f) -> float(f).
        exact(0.1). exact(2). exact(2.5). exact(9007199254740993).
        near(0.1). near(3). near(9007199254740992).
        as_decimal(i) <- whole(i), exact(d), i = d.
        as_float(i) <- whole(i), near(f), f = i.
        both(d) <- exact(d), near(f), d = f.
        not_below(i) <- whole(i), exact(d), d < 1, !(d < i).";
    Case::new(text)
        .given("whole", [[0], [2], [3], [BIG], [BIG + 1], [i64::MAX]])
        .derives("as_decimal", [[2], [BIG + 1]])
        .derives("as_float", [[3], [BIG], [BIG + 1]])
        .derives_values("both", [[Value::decimal(1, 1)], [Value::decimal(BIG + 1, 0)]])
        .derives("not_below", [[0]])
}
