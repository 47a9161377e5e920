//! Whatever the device's budget, a program gives the same answers and keeps within it. Each test names the ways around
//! the lack of memory that its program must take, in the words of an analysis.

use corsac::{Compile, Database, Device, ErrorKind, Options, Pass, Program, Report, Stage, Value};

const TO_HOST: &str = "went to the host";
const TILES: &str = "tiles scanned";
const DROPPED: &str = "sets and indexes dropped";
const SHARES: &str = "passes over shares";
const BATCHES: &str = "batches of the loop";
const SORTED: &str = "batches sorted";
const OVERFLOWS: &str = "overflows:";

/// A worker of a GPU can write far more past a limit than one of the CPU, so the GPU's sizes are larger.
fn scale(device: Device) -> i64 {
    if device == Device::Gpu { 4 } else { 1 }
}

/// `n(x)` has the ints below so many.
fn open(device: Device, numbers: i64, rules: &str, change: impl FnOnce(&mut Options)) -> Database {
    let mut options = Options::default();
    (options.device, options.threads, options.compile) = (device, Some(2), Compile::Wait);
    change(&mut options);
    let text = format!("n(x) -> int(x). size[] = {numbers}.\n{rules}");
    let mut database = Database::open(&Program::from_text("memory.logic", &text).unwrap(), options).unwrap();
    database.insert("n", (0..numbers).map(|x| [Value::Int(x)])).unwrap();
    database
}

/// Evaluates `out` with and without a budget, and reads it. It must take each of the `ways`, and overflow only if that is one.
fn check(device: Device, numbers: i64, kibibytes: u64, rules: &str, ways: &[&str]) -> Report {
    let mut free = open(device, numbers, rules, |_| {});
    free.evaluate(&["out"]).unwrap();
    let mut bound = open(device, numbers, rules, |options| options.device_memory = Some(kibibytes << 10));
    let report = bound.evaluate(&["out"]).unwrap();
    assert!(report.peak_bytes <= kibibytes << 10, "{report:?}");
    let (found, expected) = (bound.rows("out").unwrap(), free.rows("out").unwrap());
    assert!(found == expected && !found.is_empty(), "{} rows, and not {}", found.len(), expected.len());
    let analysis = bound.analyze(&["out"], Stage::Plan).unwrap();
    assert!(ways.iter().all(|way| analysis.contains(way)), "not all of {ways:?} in\n{analysis}");
    assert_eq!(analysis.contains(OVERFLOWS), ways.contains(&OVERFLOWS), "{analysis}");
    report
}

fn a_result_goes_to_the_host_and_is_read_back_in_order(device: Device) {
    let (side, rules) = (300 * scale(device), "out(y, x) <- n(x), n(y).");
    let report = check(device, side, (128 * scale(device).pow(2)) as u64, rules, &[TO_HOST]);
    assert!(report.bytes_to_host > 2 * side.pow(2) as u64 && report.bytes_to_device < 1 << 16, "{report:?}");
}

fn an_input_on_the_host_crosses_the_bus_once_and_narrow(device: Device) {
    let rows = 200_000 * scale(device);
    let rules = "out[] = total <- agg<<total = total(x)>> n(x), x > 5.";
    let report = check(device, rows, 512 * scale(device) as u64, rules, &[TILES, "predicted", "tiles of"]);
    assert_eq!((report.bytes_to_device, report.bytes_to_host), (4 * rows as u64, 0));
}

fn a_loop_that_splits_runs_in_batches(device: Device) {
    let rules =
        "edge(x, x + 1) <- n(x), x % 80 > 0. out(x, y) <- edge(x, y). out(x, z) <- out(x, y), edge(y, z).";
    check(device, 10_000, 1024, rules, &[BATCHES]);
}

fn so_does_one_that_looks_into_its_own_part(device: Device) {
    let rules = "edge(x, x + 1) <- n(x), x % 20 > 0. out(x, y) <- edge(x, y).
        out(x, z) <- out(x, y), edge(y, z), out(x, w), edge(w, z).";
    check(device, 10_000 * scale(device), 2048 * scale(device) as u64, rules, &[BATCHES]);
}

fn a_linear_loop_hands_rows_to_earlier_and_later_batches(device: Device) {
    let rules = "edge(x, (7 * x + 1) % size[]) <- n(x), x % 2 > 0. out(x, x + 2 * d) <- n(x), n(d), d < 16.
        out(y, z) <- out(w, x), edge(w, z), edge(x, y).";
    check(device, 10_001, 1024 * scale(device) as u64, rules, &[BATCHES]);
}

fn any_other_loop_runs_in_shares(device: Device) {
    let rules = "out(x, x + 1) <- n(x), x % 12 > 0. out(x, z) <- out(x, y), out(y, z).";
    check(device, 6_000 * scale(device), 768 * scale(device) as u64, rules, &[SHARES, TILES, DROPPED]);
}

/// The keys are far apart, so that no table is dense.
const SPREAD: &str = "f[1000003 * x] = x <- n(x). pair(k, x % 7) <- f[k] = x. pair(k, 9) <- f[k] = _.";

fn joins_and_negations_run_in_shares(device: Device) {
    let rules = format!(
        "{SPREAD} out(x, y) <- n(x), y = f[1000003 * (x + 1)]. out(x, -y) <- n(x), pair(1000003 * x, y).
        out(x, -20) <- n(x), !pair(2000006 * x, _). out(x, -30) <- n(x), !pair(1000003 * x, 3)."
    );
    check(device, 30_000 * scale(device), 512 * scale(device) as u64, &rules, &[SHARES]);
}

fn a_key_with_more_rows_than_fit_is_shared_out_too(device: Device) {
    let rules = "hub(0, 1000003 * x) <- n(x). hub(1, 1). few(x) <- n(x), x < 3. out(k, y, z) <- few(k), hub(k, y), hub(1 - k, z).";
    check(device, 60_000 * scale(device), 512 * scale(device) as u64, rules, &[SHARES]);
}

fn an_aggregate_is_formed_a_share_at_a_time(device: Device) {
    let rules = "out[k] = total <- agg<<total = total(x)>> n(x), (k = x / 2 ; k = x / 3 + 5).";
    check(device, 100_000 * scale(device), 512 * scale(device) as u64, rules, &[SHARES]);
}

fn wide_rows_are_made_distinct_a_share_at_a_time(device: Device) {
    let rules = "out(a, -a, b) <- n(x), a = (x / 2) * 1000000007, b = a * 1000003.";
    check(device, 60_000 * scale(device), 512 * scale(device) as u64, rules, &[SHARES]);
}

fn a_sequence_is_sorted_in_batches(device: Device) {
    let rules = "key((x * 7919) % 100003, x) <- n(x). ranked(i; k, x) <- seq<<>> key(k, x).
        out(i, x) <- ranked(i; _, x), i % 100 = 0.";
    check(device, 50_000 * scale(device), 1024 * scale(device) as u64, rules, &[SORTED]);
}

fn strings_and_best_values_overflow(device: Device) {
    let rules = r#"far[0] min= 0 <- n(0). far[y] min= far[x] + 1 <- n(x), n(y), (y = 2 * x ; y = 2 * x + 1).
        out(int:string:convert[x] + "!", d) <- far[x] = d."#;
    check(device, 20_000, 128, rules, &[OVERFLOWS]);
}

fn a_budget_of_nothing_will_do(device: Device) {
    check(device, 100, 0, "out(x, x + 1) <- n(x). out(x, z) <- out(x, y), out(y, z).", &[OVERFLOWS]);
}

fn a_long_walk_over_scattered_values_gives_up_batches_and_shares(device: Device) {
    let rules = "out(0, 0). out(x * 6364136223846793005 + 1442695040888963407, i + 1) <- out(x, i), n(i).";
    check(device, 12_000, 256, rules, &[OVERFLOWS]);
}

fn an_input_that_a_result_pushed_out_comes_back(device: Device) {
    let rules = "out(x, y) <- n(x), n(y), y < 30. few(x) <- n(x), x < 3.";
    let mut database = open(device, 20_000, rules, |options| options.device_memory = Some(1 << 20));
    database.evaluate(&["out"]).unwrap();
    assert_eq!(database.rows("out").unwrap().len(), 600_000);
    assert_eq!(database.evaluate(&["few"]).unwrap().bytes_to_device, 0);
}

fn a_key_that_repeats_is_found_on_the_host(device: Device) {
    let rules = "out[x] = x <- n(x). out[x] = -1 <- n(x), x = 77777.";
    let mut database = open(device, 100_000, rules, |options| options.device_memory = Some(256 << 10));
    let error = database.evaluate(&["out"]).unwrap_err();
    assert!(error.to_string().contains("out[77777] = -1\n  out[77777] = 77777"), "{error}");
}

fn the_rows_between_two_segments_are_never_whole(device: Device) {
    let rules = "step(x, (x + d) % size[]) <- n(x), n(d), d < 12.
        out(a, b, c, d, e, f, g) <- step(a, b), step(b, c), step(c, d), step(d, e), step(e, f), step(f, g), a + b + c + d + e + f + g < 10.";
    let run = |disabled: &[Pass]| {
        let mut database = open(device, 14, rules, |options| {
            (options.disabled, options.device_memory) = (disabled.to_vec(), Some(12 << 20));
        });
        let report = database.evaluate(&["out"]).unwrap();
        (database.count("out").unwrap(), report.bytes_to_host)
    };
    let ((rows, spilled), (expected, spilled_whole)) = (run(&[]), run(&[Pass::Segments]));
    assert!(
        rows == expected && rows > 0 && spilled == 0 && spilled_whole > 8 << 20,
        "{rows} {expected} {spilled} {spilled_whole}"
    );
}

fn the_memory_limit_still_stops_a_run_that_spills(device: Device) {
    let mut database = open(device, 20_000, "out(x, y) <- n(x), n(y). small(x) <- n(x), x < 5.", |options| {
        (options.device_memory, options.memory_limit) = (Some(4 << 20), Some(32 << 20));
    });
    let monitor = database.monitor();
    assert_eq!(database.evaluate(&["out"]).unwrap_err().kind(), ErrorKind::OutOfMemory);
    database.evaluate(&["small"]).unwrap();
    assert_eq!(database.count("small").unwrap(), 5);
    drop(database);
    assert_eq!(monitor.memory(), 0);
}

fn a_live_database_keeps_to_its_budget_too(device: Device) {
    let rules = "out(x, x + 1) <- n(x). out(x, z) <- out(x, y), n(y), z = y + 1.";
    let mut database = open(device, 400, rules, |options| {
        (options.device_memory, options.rows_on_host) = (Some(128 << 10), Some(0));
    });
    database.commit(corsac::Transaction::new().retract("n", [(200,)])).unwrap();
    assert_eq!(database.count("out").unwrap(), 200 * 201 / 2 + 199 * 200 / 2);
}

macro_rules! on_each_device {
    ($($test:ident)*) => {$(
        mod $test {
            #[test]
            fn cpu() {
                super::$test(corsac::Device::Cpu);
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu() {
                super::$test(corsac::Device::Gpu);
            }
        }
    )*};
}

on_each_device! {
    a_result_goes_to_the_host_and_is_read_back_in_order
    an_input_on_the_host_crosses_the_bus_once_and_narrow
    a_loop_that_splits_runs_in_batches
    so_does_one_that_looks_into_its_own_part
    a_linear_loop_hands_rows_to_earlier_and_later_batches
    any_other_loop_runs_in_shares
    joins_and_negations_run_in_shares
    a_key_with_more_rows_than_fit_is_shared_out_too
    an_aggregate_is_formed_a_share_at_a_time
    wide_rows_are_made_distinct_a_share_at_a_time
    a_sequence_is_sorted_in_batches
    strings_and_best_values_overflow
    a_budget_of_nothing_will_do
    a_long_walk_over_scattered_values_gives_up_batches_and_shares
    an_input_that_a_result_pushed_out_comes_back
    a_key_that_repeats_is_found_on_the_host
    the_rows_between_two_segments_are_never_whole
    the_memory_limit_still_stops_a_run_that_spills
    a_live_database_keeps_to_its_budget_too
}
