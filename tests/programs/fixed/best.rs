//! Recursion through `min` and `max`.

use corsac::Pass;

use crate::case::Case;
use crate::oracle::Fault;
use crate::value::Value;

/// The first value of 2 equals that of 4, and is then beaten. Neither helper may keep a trace of it.
pub fn helpers_see_only_final_values() -> Case {
    let text = "
        leg(1, 2, 9). leg(1, 3, 1). leg(3, 2, 1). leg(1, 4, 9). leg(2, 5, 1).
        offer(y, d) <- y = 1, d = 0 ; cost[x] = c, leg(x, y, w), d = c + w.
        cost[y] = m <- agg<<m = min(d)>> offer(y, d).
        last[y] = c <- cost[y] = c, !leg(y, _, _).
        cost[y + 10] min= last[y] <- y < 10.
        same(x, y) <- cost[x] = cost[y], x < y.";
    Case::new(text)
        .given("offer", [[3, 7]])
        .derives("cost", [[1, 0], [2, 2], [3, 1], [4, 9], [5, 3], [14, 9], [15, 3]])
        .derives("offer", [[1, 0], [2, 2], [2, 9], [3, 1], [3, 7], [4, 9], [5, 3]])
        .derives("last", [[4, 9], [5, 3], [14, 9], [15, 3]])
        .derives("same", [[4, 14], [5, 15]])
}

/// `walk` is infinite, but only its least values are asked for.
pub fn least_of_endless_walks() -> Case {
    let text = "
        next(x, y) -> int(x), int(y).
        walk(0, 0).
        walk(y, d + 1) <- walk(x, d), next(x, y).
        walk(x + 100, d) <- steps[x] = d, x < 2.
        steps[x] = m <- agg<<m = min(d)>> walk(x, d).";
    Case { needs: vec![Pass::DeadRules], ..Case::new(text) }
        .given("next", (0..50).map(|x| [x, (x + 1) % 50]))
        .derives("steps", (0..50).map(|x| [x, x]).chain([[100, 0], [101, 1]]))
}

/// Each round lowers every label that is not yet final, and the rows that are given disagree.
pub fn labels_along_a_chain() -> Case {
    let text = "
        label[x] = l -> int(x), int(l).
        label[x + 1] min= label[x] <- x < 299.";
    Case::new(text)
        .given("label", (0..300).flat_map(|x| [[x, x + 9], [x, x + 5]]))
        .derives("label", (0..300).map(|x| [x, 5]))
}

/// Ints meet decimals, and the keys are entities.
pub fn fares_between_ports() -> Case {
    let text = r#"
        port(p), code(p:c) -> string(c).
        lane(a, b, w) -> port(a), port(b), int(w).
        fare[p] = f -> port(p), decimal(f).
        +lane("OSL", "KEL", 9). +lane("OSL", "GOT", 2). +lane("GOT", "KEL", 3). +lane("KEL", "OSL", 0).
        fare["OSL"] min= 0.5.
        fare[b] min= fare[a] * 1.5 + w <- lane(a, b, w).
        shown[c] = fare[p] <- code(p:c)."#;
    let fares = [("OSL", 500), ("GOT", 2750), ("KEL", 7125)];
    Case::new(text)
        .derives_values("shown", fares.map(|(c, fare)| [Value::string(c), Value::decimal(fare, 3)]))
}

const DISTANCES: &str = "
    edge(x, y, w) -> int(x), int(y), int(w).
    far[0] min= 0.
    far[y] min= far[x] + w <- edge(x, y, w).";

/// The first value of 1 would wrap on its way to 3, but the last does not.
pub fn overflow_of_a_beaten_value() -> Case {
    Case::new(DISTANCES)
        .given("edge", [[0, 1, i64::MAX], [0, 2, 1], [2, 1, 1], [1, 3, 5]])
        .derives("far", [[0, 0], [1, 2], [2, 1], [3, 7]])
}

/// Only the weight is huge.
pub fn distance_too_large() -> Case {
    Case::new(DISTANCES)
        .given("edge", [[0, 1, 1], [1, 2, i64::MAX]])
        .fails("far", Fault::Overflow("far".into()))
}

/// Only the distance is huge.
pub fn distance_too_small() -> Case {
    Case::new(DISTANCES)
        .given("edge", [[0, 1, i64::MIN], [1, 2, -1]])
        .fails("far", Fault::Overflow("far".into()))
}

pub fn decimal_doubles_for_ever() -> Case {
    Case::new("size[] max= 1.5. size[] max= size[] * 2.").fails("size", Fault::Overflow("size".into()))
}

/// In tenths, these are the ends of 64 bits, which an empty slot reads as.
pub fn decimals_at_the_ends_of_a_word() -> Case {
    let text = "
        edge(1, 2). edge(2, 3).
        low[1] min= 922337203685477580.7.
        low[y] min= low[x] <- edge(x, y).
        high[1] max= -922337203685477580.8.
        high[y] max= high[x] <- edge(x, y).";
    let rows = |tenths: i64| (1..=3).map(move |x| [Value::Int(x), Value::decimal(tenths, 1)]);
    Case::new(text).derives_values("low", rows(i64::MAX)).derives_values("high", rows(i64::MIN))
}
