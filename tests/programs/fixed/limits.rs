//! Long bodies, wide tuples and lopsided joins, whose answers have a closed form.

use std::collections::BTreeSet;

use corsac::Pass;
use itertools::{Itertools, iproduct};
use rand::prelude::*;

use crate::case::Case;

/// Multiplied out, this body and the next two would be 2^40 rules.
pub fn forty_filtering_disjunctions() -> Case {
    let body = (1..=40).map(|i| format!("(x % 97 != {i} ; x > {})", 50 * i)).join(", ");
    let kept = |x: &i64| (1..=40).all(|i| x % 97 != i || *x > 50 * i);
    Case::new(format!("number(x) -> int(x).\nkept(x) <- number(x), {body}."))
        .given("number", (0..3000).map(|x| [x]))
        .derives("kept", (0..3000).filter(kept).map(|x| [x]))
}

/// Most rows pass by both branches, so a row that is kept once for each would double 40 times.
pub fn forty_atom_disjunctions() -> Case {
    let body = (0..40).map(|i| format!("(left(x, {i}) ; right({i}, x))")).join(", ");
    let (left, right) = (|x: i64, i: i64| (x + i) % 11 != 0, |x: i64, i: i64| (x * 3 + i) % 13 != 0);
    let text = format!(
        "number(x) -> int(x).
        left(x, i) -> int(x), int(i).
        right(i, x) -> int(i), int(x).
        kept(x) <- number(x), {body}."
    );
    let pairs = || iproduct!(0..200, 0..40);
    Case::new(text)
        .given("number", (0..200).map(|x| [x]))
        .given("left", pairs().filter(|&(x, i)| left(x, i)).map(|(x, i)| [x, i]))
        .given("right", pairs().filter(|&(x, i)| right(x, i)).map(|(x, i)| [i, x]))
        .derives("kept", (0..200).filter(|&x| (0..40).all(|i| left(x, i) || right(x, i))).map(|x| [x]))
}

/// Forty steps along a line, where each step is by road, by rail or by both.
pub fn forty_binding_disjunctions() -> Case {
    let body = (0..40).map(|i| format!("(road(x{i}, x{0}) ; rail(x{i}, x{0}))", i + 1)).join(", ");
    let text = format!(
        "road(x, y) -> int(x), int(y).
        rail(x, y) -> int(x), int(y).
        trip(x0, x40) <- {body}."
    );
    let steps_except = |gap| (0..200).filter(move |x| x % 5 != gap).map(|x| [x, x + 1]);
    Case::new(text)
        .given("road", steps_except(0))
        .given("rail", steps_except(1))
        .derives("trip", (0..=160).map(|x| [x, x + 40]))
}

/// The disjunctions come in another order than the terms of the sum.
pub fn sum_of_forty_choices() -> Case {
    let body = (0..40).map(|i| format!("(y{0} = 0 ; y{0} = 1)", i * 7 % 40)).join(", ");
    let sum = (0..40).map(|i| format!("y{i}")).join(" + ");
    let case = Case::new(format!("sum({sum}) <- {body}.")).derives("sum", (0..=40).map(|sum| [sum]));
    Case { needs: vec![Pass::ProjectionPushDown], heavy: true, ..case }
}

/// Each has 2^40 bindings, in half of which any one choice is 1.
pub fn totals_over_forty_choices() -> Case {
    let body = (0..40).map(|i| format!("(y{i} = 0 ; one(y{i}))")).join(", ");
    let sum = (1..40).map(|i| format!("{i} * y{i}")).join(" + ");
    let text =
        format!("one(x) -> int(x).\nn[y0] = c, t[y0] = u <- agg<<c = count(), u = total({sum})>> {body}.");
    let case = Case::new(text)
        .given("one", [[1]])
        .derives("n", [0, 1].map(|first| [first, 1 << 39]))
        .derives("t", [0, 1].map(|first| [first, 780 << 38]));
    Case { needs: vec![Pass::AggregatePushDown], heavy: true, ..case }
}

/// Thirteen hops, each of length 1 or 3.
pub fn twelve_joins() -> Case {
    const LAST: i64 = 32;
    let body = (0..13).map(|i| format!("hop(x{i}, x{})", i + 1)).join(", ");
    let hops = iproduct!(0..LAST, [1, 3]).map(|(x, length)| [x, x + length]);
    let trips = iproduct!(0..LAST, 0..=13).map(|(x, long_hops)| [x, x + 13 + 2 * long_hops]);
    Case::new(format!("hop(x, y) -> int(x), int(y).\ntrip(x0, x13) <- {body}."))
        .given("hop", hops.filter(|&[_, y]| y <= LAST))
        .derives("trip", trips.filter(|&[_, y]| y <= LAST))
}

/// The rows hold a single mark each, so telling any two apart takes every column.
pub fn two_hundred_columns() -> Case {
    let columns = (0..200).map(|i| format!("x{i}")).join(", ");
    let rotated = (0..200).map(|i| format!("x{}", (i + 196) % 200)).join(", ");
    let types = (0..200).map(|i| format!("int(x{i})")).join(", ");
    let text = format!(
        "start({columns}) -> {types}.
        reached({columns}) <- start({columns}).
        reached({rotated}) <- reached({columns}).
        new({columns}) <- reached({columns}), !start({columns})."
    );
    let marked = |(at, mark): (usize, i64)| (0..200).map(|i| if i == at { mark } else { 0 }).collect_vec();
    let start = [(0, 1), (199, -1), (101, i64::MIN), (105, i64::MIN)];
    let reached =
        || start.into_iter().flat_map(|(at, mark)| (at % 4..200).step_by(4).map(move |to| (to, mark)));
    Case::new(text)
        .given("start", start.map(marked))
        .derives("reached", reached().map(marked))
        .derives("new", reached().filter(|row| !start.contains(row)).map(marked))
}

/// One key with 200,000 matches, among keys with one and keys with none.
pub fn hub() -> Case {
    const HUB: i64 = 40;
    let text = "
        visit(who, key) -> int(who), int(key).
        link(key, target) -> int(key), int(target).
        reach(who, target) <- visit(who, key), link(key, target).";
    let links = || (0..200_000).map(|target| [HUB, target]).chain((0..100).step_by(2).map(|key| [key, -key]));
    Case::new(text)
        .given("visit", (0..100).map(|key| [key + 1000, key]))
        .given("link", links())
        .derives("reach", links().map(|[key, target]| [key + 1000, target]))
}

pub fn lopsided_product() -> Case {
    Case::new("one(x) -> int(x).\nmany(y) -> int(y).\npair(x, y) <- one(x), many(y).")
        .given("one", [[-7]])
        .given("many", (0..300_000).map(|y| [y]))
        .derives("pair", (0..300_000).map(|y| [-7, y]))
}

/// Two inputs that are sorted on the columns they share, where merging can take the place of an index. Their
/// ranges overlap only in part, and the keys repeat on both sides.
pub fn shared_leading_columns() -> Case {
    let text = "
        left(a, b, c) -> int(a), int(b), int(c).
        right(a, b, c) -> int(a), int(b), int(c).
        joined_on_one(a, b, c, d) <- left(a, b, c), right(a, d, _).
        joined_on_two(a, b, c, d) <- left(a, b, c), right(a, b, d).
        matched(a, b, c) <- left(a, b, c), right(a, b, _).
        unmatched_on_one(a, b, c) <- left(a, b, c), !right(a, _, _).
        unmatched_on_two(a, b, c) <- left(a, b, c), !right(a, b, _).
        intersection(a, b, c) <- left(a, b, c), right(a, b, c).
        difference(a, b, c) <- left(a, b, c), !right(a, b, c).
        union(a, b, c) <- left(a, b, c) ; right(a, b, c).";
    let mut rng = StdRng::seed_from_u64(0);
    let [left, right] = [[-300..500, 0..4, 0..3], [0..800, 1..5, -1..3]].map(|ranges| {
        (0..3000).map(|_| ranges.clone().map(|range| rng.random_range(range))).collect::<BTreeSet<[i64; 3]>>()
    });
    let pairs = iproduct!(&left, &right).filter(|(one, other)| one[0] == other[0]).collect_vec();
    let joined = |width| pairs.iter().filter(move |(one, other)| one[..width] == other[..width]);
    let matched = |width| joined(width).map(|&(one, _)| *one).collect::<BTreeSet<_>>();
    Case::new(text)
        .given("left", &left)
        .given("right", &right)
        .derives("joined_on_one", joined(1).map(|&(&[a, b, c], &[_, d, _])| [a, b, c, d]))
        .derives("joined_on_two", joined(2).map(|&(&[a, b, c], &[_, _, d])| [a, b, c, d]))
        .derives("matched", matched(2))
        .derives("unmatched_on_one", &left - &matched(1))
        .derives("unmatched_on_two", &left - &matched(2))
        .derives("intersection", &left & &right)
        .derives("difference", &left - &right)
        .derives("union", &left | &right)
}
