//! Stopping a call from another thread or from the progress hook.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use corsac::{Error, ErrorKind, Format, Monitor};

use crate::{CLOSURE, HUGE_JOIN, cancel_a_huge_join, check_error, evaluate, open, rows};

const ENDLESS: &str = "n(0). n(x + 1) <- n(x). m(1). one(x) <- m(x).";

#[track_caller]
fn check_cancelled<T: std::fmt::Debug>(outcome: Result<T, Error>) {
    check_error(outcome, ErrorKind::Cancelled, "cancelled");
}

/// Makes a call, and cancels it from another thread once it is at this activity.
fn cancelled_at<T>(monitor: Monitor, activity: &str, call: impl FnOnce() -> T) -> T {
    let ended = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !ended.load(Relaxed) && monitor.progress().is_none_or(|now| now.activity != activity) {
                thread::yield_now();
            }
            monitor.cancel();
        });
        let outcome = call();
        ended.store(true, Relaxed);
        outcome
    })
}

#[test]
fn another_thread_stops_a_recursion() {
    let mut database = open(ENDLESS);
    check_cancelled(cancelled_at(database.monitor(), "evaluating n", || database.evaluate(&["n"])));
    check_error(database.count("n"), ErrorKind::Usage, "evaluate it");
    assert_eq!(evaluate(&mut database, "one"), rows([[1]]));
}

#[test]
fn a_hook_stops_one_join() {
    cancel_a_huge_join(open(HUGE_JOIN));
}

#[test]
fn a_cancel_between_calls_does_nothing() {
    let mut database = open(ENDLESS);
    database.monitor().cancel();
    assert_eq!(evaluate(&mut database, "one"), rows([[1]]));
}

#[test]
fn a_hook_is_called_now_and_then_and_may_use_the_monitor() {
    let mut database = open(ENDLESS);
    let (monitor, calls) = (database.monitor(), Arc::new(AtomicU32::new(0)));
    let counted = calls.clone();
    database.on_progress(move |_| {
        assert!(monitor.progress().is_some());
        if counted.fetch_add(1, Relaxed) == 2 {
            monitor.cancel();
        }
        ControlFlow::Continue(())
    });
    let start = Instant::now();
    check_cancelled(database.evaluate(&["n"]));
    assert_eq!(calls.load(Relaxed), 3);
    assert!(start.elapsed() >= Duration::from_millis(140));
    drop(database);
    assert_eq!(Arc::strong_count(&calls), 1, "the hook goes with its database");
}

#[test]
fn reading_a_file_stops_before_its_end() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("edge.tsv");
    // A reader that gets as far as the last line fails in another way.
    fs::write(&path, "1\t2\n".repeat(16 << 20) + "no row\n").unwrap();
    let mut database = open(CLOSURE);
    check_cancelled(cancelled_at(database.monitor(), "reading edge", || database.load_file("edge", &path)));
    assert!(evaluate(&mut database, "path").is_empty());

    database.attach_file("edge", &path).unwrap();
    check_cancelled(cancelled_at(database.monitor(), "reading edge", || database.evaluate(&["path"])));
    fs::write(&path, "1\t2\n").unwrap();
    assert_eq!(evaluate(&mut database, "path"), rows([[1, 2]]));
}

/// A stream that cancels whatever writes to it.
struct Impatient(Monitor);

impl io::Write for Impatient {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.cancel();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn writing_stops_and_leaves_the_results() {
    let mut database = open("n(1). n(2).");
    database.evaluate(&["n"]).unwrap();
    check_cancelled(database.write("n", Format::Csv, Impatient(database.monitor())));
    assert_eq!(database.rows("n").unwrap(), rows([[1], [2]]));
}

#[test]
fn a_cancel_outlasts_a_nested_call() {
    let mut database = open("n(x) -> int(x).");
    database.insert("n", (0..10_000).map(|n| (n,))).unwrap();
    database.evaluate(&["n"]).unwrap();
    let mut visits = 0;
    check_cancelled(database.for_each_row("n", |_| {
        if visits == 0 {
            database.monitor().cancel();
            check_cancelled(database.read("n"));
        }
        visits += 1;
        Ok(())
    }));
    assert!(visits < 1000, "{visits}");
    assert_eq!(database.read("n").unwrap().len(), 10_000);
}
