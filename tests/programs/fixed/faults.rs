//! Programs that must end in an error, each by a single row among thousands.

use corsac::Pass;

use crate::case::Case;
use crate::oracle::Fault;
use crate::value::{DECIMAL_LIMIT, Value};

const ROWS: i64 = 5000;

pub fn two_values_in_an_input() -> Case {
    Case::new("price[k] = v -> int(k), int(v).")
        .given("price", (0..ROWS).map(|k| [k, k]).chain([[77, 77], [ROWS - 1, 0]]))
        .fails("price", Fault::TwoValues("price".into()))
}

pub fn two_values_in_a_column() -> Case {
    let text = "
        item(price, k, note) -> int(price), int(k), int(note).
        price[k] = v <- item(v, k, _).";
    Case::new(text)
        .given("item", (0..ROWS).map(|k| [k % 10, k, 0]).chain([[7, 77, 1], [1, 0, 0]]))
        .fails("price", Fault::TwoValues("price".into()))
}

/// The ring leads back to its start, with another distance.
pub fn two_values_from_a_recursion() -> Case {
    let text = "
        distance[0] = 0.
        distance[(x + 1) % 50] = d + 1 <- distance[x] = d, d < 50.";
    Case::new(text).fails("distance", Fault::TwoValues("distance".into()))
}

/// What is asked for has nothing to do with the constraint.
pub fn violated_constraint() -> Case {
    let text = "
        next(x, y) -> int(x), int(y).
        next(_, y) -> next(y, _).
        other(1).";
    Case::new(text).given("next", (0..ROWS).map(|x| [x, x + 1])).fails("other", Fault::Violation)
}

/// The sum is one more than the largest int.
pub fn int_total_too_large() -> Case {
    Case::new("term(i, x) -> int(i), int(x).\nsum[] += x <- term(_, x).")
        .given("term", (0..4096).map(|i| [i, 1 << 51]))
        .fails("sum", Fault::Overflow("sum".into()))
}

/// The sum is 10^18, which is the least that is too large.
pub fn decimal_total_too_large() -> Case {
    let term = Value::Decimal(DECIMAL_LIMIT / i128::from(ROWS));
    Case::new("term(i, x) -> int(i), decimal(x).\nsum[] += x <- term(_, x).")
        .given_values("term", (0..ROWS).map(|i| [Value::Int(i), term.clone()]))
        .fails("sum", Fault::Overflow("sum".into()))
}

/// The count is 2^64, which would wrap to 0.
pub fn count_too_large() -> Case {
    let text = "
        side(x) -> int(x).
        cells[] = n <- agg<<n = count()>> side(_), side(_), side(_), side(_).";
    let case = Case::new(text).given("side", (0..1 << 16).map(|x| [x]));
    Case { needs: vec![Pass::AggregatePushDown], ..case.fails("cells", Fault::Overflow("cells".into())) }
}
