//! Rules that become one kernel.

use std::collections::BTreeMap;

use corsac::{Device, Options, Stage};
use itertools::iproduct;

use crate::case::Case;

/// Selections, a plain total, two tables of groups and a join, all from one table.
pub fn rules_that_share_a_scan() -> Case {
    let text = "
        t(k, v) -> int(k), int(v).
        u(v, w) -> int(v), int(w).
        low(k) <- t(k, v), v < 10.
        none(k) <- t(k, v), v * v = 2.
        high(v) <- t(k, v), k > 100, v > 90.
        sum[] += v <- t(k, v), k % 3 = 0.
        last[v] max= k <- t(k, v), v != 50.
        often[g] += 1 <- t(k, v), g = k * 1000003 % 999983 * (v % 2).
        joined(k, w) <- t(k, v), u(v, w), k % 2 = 1.";
    let t = || (0..3000).map(|k: i64| [k, k * 37 % 101]);
    let u = || iproduct!(0..20, 0..3).map(|(v, w)| [5 * v, w]);
    let mut often = BTreeMap::new();
    t().for_each(|[k, v]| *often.entry(k * 1000003 % 999983 * (v % 2)).or_insert(0) += 1);
    let last = BTreeMap::from_iter(t().filter(|row| row[1] != 50).map(|[k, v]| (v, k)));
    let joined = iproduct!(t(), u()).filter(|&([k, v], [key, _])| v == key && k % 2 == 1);
    Case::new(text)
        .given("t", t())
        .given("u", u())
        .derives("low", t().filter(|row| row[1] < 10).map(|[k, _]| [k]))
        .derives("none", [[0]; 0])
        .derives("high", (91..101).map(|v| [v]))
        .derives("sum", [[t().filter(|row| row[0] % 3 == 0).map(|row| row[1]).sum()]])
        .derives("last", last.into_iter().map(<[i64; 2]>::from))
        .derives("often", often.into_iter().map(<[i64; 2]>::from))
        .derives("joined", joined.map(|([k, _], [_, w])| [k, w]))
}

/// The keys are sparse, and each table has none, one or two rows for each.
pub fn joins_on_one_key() -> Case {
    let text = "
        a(k, x) -> int(k), int(x).
        b(k, y) -> int(k), int(y).
        c(k, z) -> int(k), int(z).
        d(k) -> int(k).
        out(k, x, y, z) <- a(k, x), b(k, y), c(k, z), !d(k), x + y + z != 6.";
    let values = |k: i64, table: i64| (0..(k / table + k / 7) % 3).map(move |at| k % 5 + at);
    let table = |table| (0..900).flat_map(move |k| values(k, table).map(move |value| [1000 * k, value]));
    let rows = (0..900).filter(|k| k % 4 == 0).flat_map(|k| {
        iproduct!(values(k, 1), values(k, 2), values(k, 3)).map(move |(x, y, z)| [1000 * k, x, y, z])
    });
    Case::new(text)
        .given("a", table(1))
        .given("b", table(2))
        .given("c", table(3))
        .given("d", (0..900).filter(|k| k % 4 != 0).map(|k| [1000 * k]))
        .derives("out", rows.filter(|[_, x, y, z]| x + y + z != 6))
}

fn kernels(case: Case) -> String {
    let mut options = Options::default();
    options.device = Device::Cpu;
    case.load(options).unwrap().explain(&case.wanted(), Stage::Kernels).unwrap()
}

#[test]
fn one_table_is_scanned_once_for_most_of_its_rules() {
    let kernels = kernels(rules_that_share_a_scan());
    assert!(kernels.matches("pipeline over t\n").count() <= 2, "{kernels}");
    assert!(kernels.contains("fused by thread, block, input"), "{kernels}");
}

#[test]
fn a_chain_of_merges_is_one_pipeline_with_no_index() {
    let kernels = kernels(joins_on_one_key());
    let counts = ["merge-match", "pipeline over", "build"].map(|part| kernels.matches(part).count());
    assert_eq!(counts, [3, 1, 0], "{kernels}");
}
