//! Aggregates and rankings at sizes that chance would not reach, whose answers have a closed form.

use corsac::Pass;
use itertools::iproduct;

use crate::case::Case;
use crate::value::{DECIMAL_LIMIT, Value};

/// The sum of the ints from 0 up to, but not with, `end`.
fn sum_below(end: i64) -> i64 {
    end * (end - 1) / 2
}

fn by_push_down(case: Case) -> Case {
    Case { needs: vec![Pass::AggregatePushDown], ..case }
}

/// Key 0 has 10,000 rows on each of three sides, and key 1 has two.
pub fn trillion_matches() -> Case {
    const SIDE: i64 = 10_000;
    let text = "
        side(key, x) -> int(key), int(x).
        matches[k] = n, sum[k] = s <- agg<<n = count(), s = total(x)>> side(k, x), side(k, _), side(k, _).
        products[k] += x * (y + 1) <- side(k, x), side(k, y).";
    let case = Case::new(text)
        .given("side", (0..SIDE).map(|x| [0, x]).chain([[1, 5], [1, 6]]))
        .derives("matches", [[0, SIDE.pow(3)], [1, 8]])
        .derives("sum", [[0, sum_below(SIDE) * SIDE * SIDE], [1, 44]])
        .derives("products", [[0, sum_below(SIDE) * sum_below(SIDE + 1)], [1, 11 * 13]]);
    by_push_down(case)
}

/// The walks of five steps among 100 nodes that are all linked, with the total of a toll in mid-walk.
pub fn trillion_walks() -> Case {
    let text = "
        link(a, b) -> int(a), int(b).
        toll[a, b] = t -> int(a), int(b), decimal(t).
        walks[] = n, tolls[] = s <- agg<<n = count(), s = total(t)>>
            link(_, b), link(b, c), toll[c, d] = t, link(d, e), link(e, _).";
    let pairs = || iproduct!(0..100, 0..100);
    let case = Case::new(text)
        .given("link", pairs().map(|(a, b)| [a, b]))
        .given_values("toll", pairs().map(|(a, b)| [Value::Int(a), Value::Int(b), Value::decimal(a, 2)]))
        .derives("walks", [[100_i64.pow(6)]])
        .derives_values("tolls", [[Value::decimal(sum_below(100) * 100_i64.pow(5), 2)]]);
    by_push_down(case)
}

/// Group `g` holds `g` and `g + 1000000`, under a dense key, a scattered one and one too wide for a word.
pub fn million_groups() -> Case {
    let text = "
        row(i % 1000000, i) <- int:range(0, 1999999, 1, i).
        dense[g] += i <- row(g, i).
        scattered[g * 6364136223846793005] += i <- row(g, i).
        wide[g * 6364136223846793005, g * 1442695040888963407] += i <- row(g, i).
        right[] += 1 <- dense[g] = s, s = 2 * g + 1000000, scattered[g * 6364136223846793005] = s,
            wide[g * 6364136223846793005, g * 1442695040888963407] = s.
        groups[] += 1 <- dense[_] = _.
        groups[] += 1 <- scattered[_] = _.
        groups[] += 1 <- wide[_, _] = _.";
    Case { heavy: true, ..Case::new(text).derives("right", [[1_000_000]]).derives("groups", [[3_000_000]]) }
}

/// One group has 100,000 rows, and a thousand have one each.
pub fn hot_group() -> Case {
    const HOT: i64 = 100_000;
    let text = "
        sale(i, shop) -> int(i), int(shop).
        n[k] = c, sum[k] = s, cash[k] = d, low[k] = l, high[k] = h <-
            agg<<c = count(), s = total(i), d = total(price), l = min(i), h = max(i)>>
            sale(i, k), price = i * 0.01.";
    let cold = || (HOT..HOT + 1000).map(|i| [i << 20, i]);
    let with_hot = |value| cold().chain([[7, value]]);
    Case::new(text)
        .given("sale", (0..HOT).map(|i| [i, 7]).chain(cold().map(|[shop, i]| [i, shop])))
        .derives("n", cold().map(|[shop, _]| [shop, 1]).chain([[7, HOT]]))
        .derives("sum", with_hot(sum_below(HOT)))
        .derives_values(
            "cash",
            with_hot(sum_below(HOT)).map(|[k, sum]| [Value::Int(k), Value::decimal(sum, 2)]),
        )
        .derives("low", with_hot(0))
        .derives("high", with_hot(HOT - 1))
}

/// The bindings are counted, but the many matches inside the negation are not.
pub fn count_around_a_negated_join() -> Case {
    let text = "
        start(1). start(2). start(9). start(20).
        link(a, b) -> int(a), int(b).
        stuck[] = n <- agg<<n = count()>> start(a), !(link(a, b), link(b, c), c > a).";
    Case::new(text).given("link", iproduct!(1..=9, 1..=9).map(|(a, b)| [a, b])).derives("stuck", [[2]])
}

/// Each score is shared by 1,000 of 50,000 rows, so every cut falls among ties that the last column breaks.
pub fn top_with_ties() -> Case {
    let text = "
        score(id, s) -> int(id), int(s).
        down(-s, id) <- score(id, s).
        ranked(i; s, id) -> int(i), int(s), int(id).
        ranked(i; s, id) <- seq<<>> down(s, id).
        best(i, id) <- ranked(i; _, id), i < 1010.
        within[s, i] = id -> int(s), int(i), int(id).
        within[s, i] = id <- seq<<>> score(id, s).
        firsts(s, i, within[s, i]) <- i <= 1.";
    Case::new(text)
        .given("score", (0..50_000).map(|id| [id, id % 50]))
        .derives("best", (0..1010).map(|i| [i, i % 1000 * 50 + 49 - i / 1000]))
        .derives("firsts", iproduct!(0..50, 0..2).map(|(score, i)| [score, i, score + 50 * i]))
}

/// The first 3,000 terms are near the largest value, and the next 3,000 take all but 1 of each away. Each half
/// is also a group that is too large, if a total is taken below the join or apart for each rule.
pub fn totals_that_fit_in_the_end() -> Case {
    const HALF: i64 = 3000;
    let text = "
        term(half, i, x, d) -> int(half), int(i), int(x), decimal(d).
        copy(0, 1). copy(0, 2). copy(1, 1). copy(1, 2).
        ints[] = s, decimals[] = t <- agg<<s = total(x), t = total(d)>> term(_, _, x, d).
        twice[] += x <- term(half, _, x, _), copy(half, _).
        in_parts[] += x <- term(0, _, x, _).
        in_parts[] += x <- term(1, _, x, _).";
    let terms = iproduct!(0..2, 0..HALF).map(|(half, i)| {
        let (int, units) = (i64::MAX - i - half, DECIMAL_LIMIT - 1 - i128::from(i + half));
        let sign = 1 - 2 * half;
        [Value::Int(half), Value::Int(i), Value::Int(sign * int), Value::Decimal(i128::from(sign) * units)]
    });
    Case::new(text)
        .given_values("term", terms)
        .derives("ints", [[HALF]])
        .derives_values("decimals", [[Value::Decimal(HALF.into())]])
        .derives("twice", [[2 * HALF]])
        .derives("in_parts", [[HALF]])
}
