//! Queries with bound arguments. Most of these recursions are too large to evaluate in full, or have no end.

use corsac::Pass;

use crate::case::Case;
use crate::oracle::Fault;
use crate::value::Value;

/// The closure of this many nodes in a row has five billion pairs.
const NODES: i64 = 100_000;
/// The chains are this wide, which keeps their rounds few.
const WIDTH: i64 = 100;

const EDGE: &str = "edge(x, y) -> int(x), int(y).";

fn needing_demand(text: String) -> Case {
    Case { needs: vec![Pass::Demand], heavy: true, ..Case::new(text) }
}

/// Layers of `WIDTH` nodes. The first node of each leads to all of the next, and all of those to its first.
fn chain() -> impl Iterator<Item = [i64; 2]> {
    let hub = |node| node / WIDTH * WIDTH;
    (0..NODES)
        .flat_map(move |node| [[node, hub(node) + WIDTH], [hub(node), node + WIDTH]])
        .filter(|it| it[1] < NODES)
}

/// Each spelling of a closure, asked from each end.
pub fn one_end_of_a_long_chain() -> Case {
    let steps = ["P(x, y), edge(y, z)", "edge(x, y), P(y, z)", "P(x, y), P(y, z)"];
    let last = NODES - 1;
    let rules = steps.iter().enumerate().map(|(at, step)| {
        let rules = format!(
            "P(x, y) <- edge(x, y). P(x, z) <- {step}.
            after[{at}] += 1 <- P(7, _). before[{at}] += 1 <- P(_, {last})."
        );
        rules.replace('P', &format!("path{at}"))
    });
    // An end is tied only to the first node of the layer next to it.
    let counts = || (0..3).map(|at| [at, NODES - 2 * WIDTH + 1]);
    needing_demand(format!("{EDGE} {}", String::from_iter(rules)))
        .given("edge", chain())
        .derives("after", counts())
        .derives("before", counts())
}

/// No closure, and seeds whose number only the data tells.
pub fn walk_along_a_long_chain() -> Case {
    let text = "
        start(x) -> int(x).
        even(x, x) <- edge(x, _) ; edge(_, x).
        even(x, z) <- edge(x, y), odd(y, z).
        odd(x, z) <- edge(x, y), even(y, z).
        found[x] += 1 <- start(x), even(x, _).";
    let layers = NODES / WIDTH;
    needing_demand(format!("{EDGE} {text}"))
        .given("edge", chain())
        .given("start", [[0], [WIDTH]])
        .derives("found", [0, WIDTH].map(|start| [start, 1 + (layers / 2 - 1) * WIDTH]))
}

/// A walk for each of these seeds would take five billion steps, and there is little to find.
pub fn many_seeds() -> Case {
    let text = "
        request(u, r) -> int(u), int(r).
        grant(u, r) -> int(u), int(r).
        can(u, r) <- grant(u, r) ; edge(u, g), can(g, r).
        allowed[] += 1 <- request(u, _), can(u, _).";
    Case { heavy: true, ..Case::new(format!("{EDGE} {text}")) }
        .given("edge", chain())
        .given("request", (0..NODES).map(|user| [user, 0]))
        .given("grant", [[NODES - WIDTH, 5]])
        .derives("allowed", [[NODES - WIDTH + 1]])
}

/// A complete binary tree, whose last generation alone has a billion pairs.
pub fn one_generation() -> Case {
    const LEAVES: i64 = 1 << 15;
    let text = format!(
        "{EDGE}
        peer(x, y) <- edge(p, x), edge(p, y), x != y.
        peer(x, y) <- edge(a, x), peer(a, b), edge(b, y).
        last[] = {LEAVES}.
        cousin(y) <- peer(last[], y)."
    );
    needing_demand(text)
        .given("edge", (2..2 * LEAVES).map(|node| [node / 2, node]))
        .derives("cousin", (LEAVES + 1..2 * LEAVES).map(|node| [node]))
}

/// Through an aggregate, a negation and a second recursion.
pub fn through_helpers() -> Case {
    let text = "
        start(x) -> int(x).
        jump(x, y) -> int(x), int(y).
        path(x, y) <- edge(x, y) ; path(x, m), path(m, y).
        tour(x, y) <- jump(x, y) ; tour(x, m), jump(m, y).
        reach[x] += 1 <- path(x, _).
        best[x] max= reach[y] <- tour(x, y).
        stuck(x) <- start(x), !reach[x] = _.
        answer(x, best[x]) <- start(x).";
    needing_demand(format!("{EDGE} {text}"))
        .given("edge", chain())
        .given("jump", [[1, 3 * WIDTH], [3 * WIDTH, WIDTH], [2, 0]])
        .given("start", [[1], [NODES - 1]])
        .derives("answer", [[1, NODES - 2 * WIDTH]])
        .derives("stuck", [[NODES - 1]])
}

/// Shortest paths between all pairs, in two spellings that do not start from the source.
pub fn distances_from_one_node() -> Case {
    let text = "
        doubled[x, y] min= 2 <- edge(x, y).
        doubled[x, z] min= doubled[x, y] + doubled[y, z].
        backward[x, x] min= 0 <- edge(x, _) ; edge(_, x).
        backward[x, z] min= 2 + backward[y, z] <- edge(x, y).
        same[] += 1 <- doubled[0, y] = backward[0, y].
        furthest[] max= doubled[0, _].";
    needing_demand(format!("{EDGE} {text}"))
        .given("edge", chain())
        .derives("same", [[NODES - WIDTH]])
        .derives("furthest", [[2 * (NODES / WIDTH - 1)]])
}

/// Each road fits, and so do the last two together.
pub fn distance_from_one_node_too_large() -> Case {
    let text = "
        road(x, y, w) -> int(x), int(y), int(w).
        far[x, y] min= w <- road(x, y, w).
        far[x, z] min= far[x, y] + far[y, z].
        answer(y, far[1, y]).";
    Case::new(text)
        .given("road", [[1, 2, 1 << 62], [2, 3, 1 << 61], [3, 4, 1 << 61]])
        .fails("answer", Fault::Overflow("far".into()))
}

/// A copy whose only rules read an empty input has no rules left.
pub fn nothing_to_start_from() -> Case {
    let text = "
        root(x, y, z) -> int(x), int(y), int(z).
        one(x, y, z) <- root(x, y, z), two(x, y).
        two(x, y) <- one(x, y, _), edge(x, y).
        answer(y) <- two(1, y) ; edge(1, y).";
    Case::new(format!("{EDGE} {text}")).given("edge", [[1, 2]]).derives("answer", [[2]])
}

/// Only the counter that is asked for ever stops.
pub fn endless_elsewhere() -> Case {
    let text = "
        counter(1, 0). counter(2, 0).
        counter(c, n + 1) <- counter(c, n), (c = 2 ; n < 9).
        seen(n) <- counter(1, n).";
    Case { needs: vec![Pass::Demand, Pass::ConstantFolding], ..Case::new(text) }
        .derives("seen", (0..10).map(|n| [n]))
}

pub fn facts_and_rows_in_the_recursion() -> Case {
    let text = "
        path(x, y) -> int(x), int(y).
        path(3, 4). path(9, 1).
        path(x, y) <- edge(x, y).
        path(x, z) <- path(x, y), path(y, z).
        from(y) <- path(1, y).
        to(x) <- path(x, 3).";
    Case::new(format!("{EDGE} {text}"))
        .given("edge", [[1, 2], [4, 5], [7, 8]])
        .given("path", [[2, 3], [5, 6]])
        .derives("from", (2..=6).map(|y| [y]))
        .derives("to", [[1], [2], [9]])
}

pub fn entities_by_name() -> Case {
    let text = r#"
        port(p), port_code(p:c) -> string(c).
        lane(a, b) -> port(a), port(b).
        reach(a, b) -> port(a), port(b).
        reach(a, b) <- lane(a, b).
        reach(a, c) <- lane(a, b), reach(b, c).
        served(b) <- port_code(a:"OSL"), reach(a, b)."#;
    let lanes = [["OSL", "KEL"], ["KEL", "RIX"], ["BGO", "OSL"]];
    Case::new(text)
        .given_values("lane", lanes.map(|lane| lane.map(Value::string)))
        .derives_values("served", ["KEL", "RIX"].map(|port| [Value::string(port)]))
}

pub fn two_values_where_they_are_asked_for() -> Case {
    let text = "
        depth[x, x] = 0 <- edge(x, _).
        depth[x, z] = depth[x, y] + 1 <- edge(y, z).
        answer(y, depth[1, y]).";
    Case::new(format!("{EDGE} {text}"))
        .given("edge", [[1, 2], [2, 3], [1, 3]])
        .fails("answer", Fault::TwoValues("`depth`".into()))
}

/// Only a rule with an empty input asks for `b`, but the check of that rule's sum still reads it.
pub fn member_that_nothing_asks_for() -> Case {
    let text = "
        edge(1, 2). edge(2, 3).
        extra(x, y) -> int(x), int(y).
        a[1] min= 0.
        a[y] min= a[x] + 1 <- edge(x, y).
        a[y] min= b[x] + 1 <- extra(x, y).
        b[y] min= a[x] + 1 <- edge(x, y).
        out(d) <- a[3] = d.";
    Case::new(text).derives("out", [[2]])
}
