//! Loops that are large enough to run in parts, to be planned again, or to stay on the device.

use std::collections::BTreeSet;

use corsac::Pass;
use itertools::iproduct;
use rand::prelude::*;

use crate::case::Case;

/// All that `step` leads to from `start`.
fn closure<T: Ord + Copy, I: IntoIterator<Item = T>>(
    start: impl IntoIterator<Item = T>,
    step: impl Fn(T) -> I,
) -> BTreeSet<T> {
    let mut found = BTreeSet::from_iter(start);
    let mut waiting = Vec::from_iter(found.iter().copied());
    while let Some(next) = waiting.pop() {
        waiting.extend(step(next).into_iter().filter(|&new| found.insert(new)));
    }
    found
}

/// For each node, so many others that are not far from it.
fn neighbours(nodes: i64, degree: usize, reach: i64) -> Vec<Vec<i64>> {
    let mut rng = StdRng::seed_from_u64(nodes as u64);
    (0..nodes)
        .map(|node| (0..degree).map(|_| (node + rng.random_range(1..reach)).min(nodes - 1)).collect())
        .collect()
}

fn edges(neighbours: &[Vec<i64>]) -> impl Iterator<Item = [i64; 2]> {
    (0..).zip(neighbours).flat_map(|(from, list)| list.iter().map(move |&to| [from, to]))
}

/// Two members with their parts in different columns, two columns that name a part and two that vary, a filter, an
/// antijoin, and a node with more edges than a warp has lanes.
pub fn parts_of_two_members() -> Case {
    let text = "
        edge(x, y) -> int(x), int(y).
        start(k, x) -> int(k), int(x).
        closed(x) -> int(x).
        out(k, x, x, x) <- start(k, x).
        back(z, y, x, k) <- out(k, x, y, _), edge(y, z), !closed(z).
        out(k, x, z, y) <- back(y, _, x, k), edge(y, z), z != x + k.";
    let mut next = neighbours(200, 1, 30);
    next[150].extend(151..200);
    let (closed, starts) = ([77, 190], iproduct!([-3, 40], 20..200).map(<[i64; 2]>::from));
    let step = |(is_out, [k, x, y, _]): (bool, [i64; 4])| {
        let open =
            next[y as usize].iter().filter(move |&z| if is_out { !closed.contains(z) } else { *z != x + k });
        open.map(move |&z| (!is_out, [k, x, z, y]))
    };
    let rows = closure(starts.clone().map(|[k, x]| (true, [k, x, x, x])), step);
    Case::new(text)
        .given("edge", edges(&next))
        .given("start", starts)
        .given("closed", closed.map(|node| [node]))
        .derives("out", rows.iter().filter(|row| row.0).map(|row| row.1))
        .derives("back", rows.iter().filter(|row| !row.0).map(|&(_, [k, x, z, y])| [z, y, x, k]))
}

/// The pipeline is cut, and the cut is a member of each part.
pub fn parts_with_a_cut() -> Case {
    let text = "
        edge(x, y) -> int(x), int(y).
        even(x, x) <- edge(x, _).
        even(w, x) <- edge(w, z), edge(z, y), even(y, x).";
    let (next, nodes) = (neighbours(300, 8, 100), 0..300);
    let before = Vec::from_iter(
        nodes.clone().map(|to| Vec::from_iter(edges(&next).filter(|it| it[1] == to).map(|it| it[0]))),
    );
    let twice = |to: i64| {
        BTreeSet::from_iter(before[to as usize].iter().flat_map(|&z| before[z as usize].iter().copied()))
    };
    let twice = Vec::from_iter(nodes.clone().map(twice));
    let rows = closure(nodes.map(|x| [x, x]), |[y, x]| twice[y as usize].iter().map(move |&w| [w, x]));
    Case { heavy: true, ..Case::new(text).given("edge", edges(&next)).derives("even", rows) }
}

/// Most nodes have one child, which is what a plan from averages expects. Those that the recursion reaches have many.
pub fn generations_that_turn_dense() -> Case {
    let text = "
        edge(x, y) -> int(x), int(y).
        peer(0, 1).
        peer(x, y) <- edge(a, x), peer(a, b), edge(b, y).";
    let mut next = neighbours(130, 9, 25);
    next.extend((130..3000).map(|node| vec![node]));
    let rows =
        closure([[0, 1]], |[a, b]| iproduct!(&next[a as usize], &next[b as usize]).map(|(&x, &y)| [x, y]));
    Case::new(text).given("edge", edges(&next)).derives("peer", rows)
}

/// Long stretches of one row a round, with bursts between them that are too large for one block.
pub fn chain_with_bursts() -> Case {
    let text = "
        next(x, y) -> int(x), int(y).
        odd(y) <- even(x), next(x, y).
        even(y) <- odd(x), next(x, y) ; y = 0.";
    let links = (0..600).map(|node| [node, node + 1]);
    let bursts = iproduct!([100, 301], 0..5000).map(|(from, to)| [from, 10_000 * from + to]);
    let reached = |parity| {
        links.clone().chain(bursts.clone()).filter(move |[from, _]| from % 2 == parity).map(|[_, to]| [to])
    };
    Case::new(text)
        .given("next", links.clone().chain(bursts.clone()))
        .derives("odd", reached(0))
        .derives("even", reached(1).chain([[0]]))
}

/// Any order of joins meets the hub with each of its edges, 40 billion times.
pub fn triangles_around_a_hub() -> Case {
    const SPOKES: i64 = 200_000;
    let text = "
        edge(x, y) -> int(x), int(y).
        cycles[] = n <- agg<<n = count()>> edge(a, b), edge(b, c), edge(c, a).
        either_way[] += 1 <- (edge(a, b) ; edge(b, a)), (edge(b, c) ; edge(c, b)), (edge(c, a) ; edge(a, c)).";
    let edges = (1..=SPOKES).flat_map(|node| [[0, node], [node, 0]]).chain([[1, 2], [7, 9]]);
    let case = Case::new(text).given("edge", edges).derives("cycles", [[6]]).derives("either_way", [[12]]);
    Case { heavy: true, needs: vec![Pass::MultiwayJoins], ..case }
}

/// A negation and a branch whose joins can be evaluated before the loop, and a negation whose join cannot.
pub fn tests_with_joins() -> Case {
    let text = "
        edge(x, y) -> int(x), int(y).
        path(x, y) <- edge(x, y).
        path(x, z) <- path(x, y), edge(y, z), !(edge(z, v), v = z + 1), (edge(z, w), w > z + 3 ; z < 50).
        near(x, y) <- edge(x, y).
        near(x, z) <- near(x, y), edge(y, z), !(edge(z, u), u > x + 20).";
    let next = neighbours(150, 2, 9);
    let of = |node: i64| next[node as usize].iter().copied();
    let reached = |passes: &dyn Fn(i64, i64) -> bool| {
        closure(edges(&next), |[x, y]| of(y).filter(move |&z| passes(x, z)).map(move |z| [x, z]))
    };
    Case::new(text)
        .given("edge", edges(&next))
        .derives("path", reached(&|_, z| !of(z).any(|v| v == z + 1) && (of(z).any(|w| w > z + 3) || z < 50)))
        .derives("near", reached(&|x, z| !of(z).any(|u| u > x + 20)))
}
