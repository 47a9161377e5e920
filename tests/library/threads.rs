//! Databases that move between threads, and that share a device.

use std::thread;

use corsac::{Database, Device, Error, ErrorKind, Facts, Monitor, Options, Program, Rows};

use crate::{CLOSURE, HUGE_JOIN, cancel_a_huge_join, check_error, evaluate, open, open_on, rows};

#[test]
fn a_database_outlives_a_limit_and_moves_between_threads() {
    let program = Program::from_text("test.logic", "n(0). n(x + 1) <- n(x). m(1). one(x) <- m(x).").unwrap();
    let mut options = Options::default();
    options.device = Device::Cpu;
    options.timeout = Some(std::time::Duration::from_secs(1));
    let mut database = Database::open(&program, options).unwrap();
    let error = database.evaluate(&["n"]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut, "{error}");
    check_error(database.count("n"), ErrorKind::Usage, "evaluate it");
    assert_eq!(std::thread::spawn(move || evaluate(&mut database, "one")).join().unwrap(), rows([[1]]));
}

#[test]
fn zero_threads_are_refused() {
    let mut options = Options::default();
    options.threads = Some(0);
    let program = Program::from_text("test.logic", CLOSURE).unwrap();
    check_error(Database::open(&program, options), ErrorKind::Usage, "at least 1");
}

#[test]
fn the_types_of_the_library_can_be_sent() {
    fn shared<T: Send + Sync + 'static>() {}
    shared::<(Program, Monitor, Facts, Rows, Error)>();

    let mut database = open(CLOSURE);
    for n in 0..4 {
        let step = move || {
            database.insert("edge", [(n, n + 1)]).unwrap();
            database.evaluate(&["path"]).unwrap();
            database
        };
        database = thread::spawn(step).join().unwrap();
        assert_eq!(database.read("path").unwrap().len() as i64, (n + 1) * (n + 2) / 2);
    }
}

/// Three databases evaluate again and again, from before a fourth is cancelled in its join until after that.
fn share(device: Device) {
    let joining = open_on(device, HUGE_JOIN);
    let others = [40, 50, 60].map(|length| (open_on(device, CLOSURE), length));
    let cancelled = thread::spawn(move || cancel_a_huge_join(joining));
    thread::scope(|scope| {
        for (mut database, length) in others {
            let cancelled = &cancelled;
            scope.spawn(move || {
                database.insert("edge", (0..length).map(|n| (n, n + 1))).unwrap();
                let expected =
                    Vec::from_iter((0..length).flat_map(|x| (x + 1..=length).map(move |y| (x, y))));
                loop {
                    let is_last = cancelled.is_finished();
                    database.evaluate(&["path"]).unwrap();
                    assert_eq!(database.read("path").unwrap().to_vec::<(i64, i64)>().unwrap(), expected);
                    if is_last {
                        break assert_eq!(database.device(), device);
                    }
                }
            });
        }
    });
    cancelled.join().unwrap();
}

#[test]
fn databases_share_the_cpu_while_one_is_cancelled() {
    share(Device::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn databases_share_the_gpu_while_one_is_cancelled() {
    share(Device::Gpu);
}
