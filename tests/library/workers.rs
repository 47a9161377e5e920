//! A database with several workers.

use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use corsac::{Cluster, Database, Device, ErrorKind, Options, Pass, Program, Transaction};

use crate::{CLOSURE, HUGE_JOIN, cancel_a_huge_join, check_error, evaluate, open, printed, rows};

fn open_with(workers: usize, text: &str, adjust: impl FnOnce(&mut Options)) -> Database {
    let mut options = Options::default();
    (options.device, options.workers) = (Device::Cpu, Some(workers));
    adjust(&mut options);
    Database::open(&Program::from_text("test.logic", text).unwrap(), options).unwrap()
}

#[test]
fn facts_can_be_added_between_evaluations() {
    let text = format!("{CLOSURE} back(y, x) <- path(x, y).");
    let [mut one, mut three] = [open(&text), open_with(3, &text, |_| {})];
    for step in 1..4 {
        let [expected, found] = [&mut one, &mut three].map(|database| {
            database.insert("edge", (0..20).map(|x| (x, x * step + 1))).unwrap();
            ["path", "path", "back", "edge"].map(|it| evaluate(database, it))
        });
        assert_eq!(found, expected);
    }
}

/// Each pair of nodes on the ring is found again in the rounds after its first.
#[test]
fn a_worker_with_a_bit_set_sends_a_row_only_once() {
    const NODES: i64 = 200;
    let text = "edge(x, y) -> int(x), int(y). pair(x, x) <- edge(x, _).
                pair(x, y) <- edge(a, x), pair(a, b), edge(b, y).";
    let sent = |disabled: Vec<Pass>| {
        let mut database = open_with(2, text, |it| it.disabled = disabled);
        database
            .insert("edge", (0..NODES).flat_map(|x| (0..6).map(move |step| (x, (x + step) % NODES))))
            .unwrap();
        let report = database.evaluate(&["pair"]).unwrap();
        assert_eq!(database.count("pair").unwrap(), (NODES * NODES) as u64);
        // A row takes two bytes, and the heading of a batch under a hundred.
        report.workers.iter().map(|it| (it.bytes_sent - 100 * it.batches_sent) as i64 / 2).sum::<i64>()
    };
    let [once, again] = [vec![Pass::Replanning], vec![Pass::Replanning, Pass::BitSets]].map(sent);
    assert!(once <= NODES * NODES && again > NODES * NODES, "{once} and {again} rows");
}

#[test]
fn a_database_works_again_after_an_error_on_one_worker() {
    let text = format!("{CLOSURE} next[x] = y <- path(x, y). n(0). n(x + 1) <- n(x).");
    let mut database = open_with(3, &text, |it| it.timeout = Some(Duration::from_secs(2)));
    database.insert("edge", [(1, 2), (2, 3)]).unwrap();
    for (predicate, kind, words) in
        [("next", ErrorKind::Data, "two values for one key"), ("n", ErrorKind::TimedOut, "evaluating")]
    {
        check_error(database.evaluate(&[predicate]), kind, words);
        assert_eq!(evaluate(&mut database, "path"), rows([[1, 2], [1, 3], [2, 3]]));
    }
}

#[test]
fn a_hook_stops_every_worker() {
    cancel_a_huge_join(open_with(3, HUGE_JOIN, |_| {}));
}

#[test]
fn only_a_whole_total_can_overflow() {
    let text = format!("{CLOSURE} weight[x] = w -> int(x), int(w). sum[] += weight[x] <- path(x, _).");
    let mut database = open_with(4, &text, |_| {});
    database.insert("edge", (0..64).map(|x| (x, 100))).unwrap();
    database.insert("weight", (0..64).map(|x| (x, if x < 32 { i64::MAX } else { 1 - i64::MAX }))).unwrap();
    assert_eq!(printed(&mut database, "sum"), "32\n");
    database.insert("edge", [(0, 101)]).unwrap();
    check_error(database.evaluate(&["sum"]), ErrorKind::Data, "sum");
}

#[test]
fn entities_have_one_order_in_every_group() {
    let text = format!(
        "{CLOSURE} stop(s) -> . make[y] = s -> int(y), stop(s). lang:constructor(`make).
         stop(s), make[y] = s, calls(x, s) <- path(x, y).
         nth[x, i] = s <- seq<<>> calls(x, s).
         before(s, t) <- nth[x, i] = s, nth[x, j] = t, i < j."
    );
    let mut database = open_with(3, &text, |_| {});
    database.insert("edge", (0..20).map(|x| (x, x + 1))).unwrap();
    assert_eq!(evaluate(&mut database, "before").len(), 20 * 19 / 2);
}

#[test]
fn live_updates_are_refused_and_change_nothing() {
    let mut database = open_with(2, CLOSURE, |_| {});
    database.insert("edge", [(1, 2)]).unwrap();
    check_error(database.commit(Transaction::new().insert("edge", [(2, 3)])), ErrorKind::Usage, "one worker");
    check_error(database.query("path(1, y)", &[]), ErrorKind::Usage, "one worker");
    check_error(database.why("path", (1, 2)), ErrorKind::Usage, "one worker");
    let longer = Program::from_text("test.logic", CLOSURE).unwrap().with_text("more", "edge(2, 3).").unwrap();
    check_error(database.extend(&longer), ErrorKind::Usage, "one worker");
    assert_eq!(evaluate(&mut database, "path"), rows([[1, 2]]));
}

#[test]
fn the_first_rank_gets_the_rows_and_every_rank_the_counts() {
    // No other test has this address, so its ports stay free.
    let machine = if cfg!(target_os = "linux") { "127.0.1.2" } else { "127.0.0.1" };
    let listeners = [0, 1].map(|_| TcpListener::bind((machine, 0)).unwrap());
    let hosts = listeners.map(|it| it.local_addr().unwrap().to_string());
    let run = |rank| {
        let mut database = open_with(2, CLOSURE, |it| it.cluster = Some(Cluster::new(hosts.to_vec(), rank)));
        [10, 20].map(|edges| {
            database.insert("edge", (0..edges).map(|x| (x, x + 1))).unwrap();
            let report = database.evaluate(&["path"]).unwrap();
            (report.workers.len(), database.count("path").unwrap(), database.read("path").unwrap().len())
        })
    };
    thread::scope(|scope| {
        let second = scope.spawn(|| run(1));
        assert_eq!(run(0), [(4, 55, 55), (4, 210, 210)]);
        assert_eq!(second.join().unwrap(), [(4, 55, 0), (4, 210, 0)]);
    });
}
