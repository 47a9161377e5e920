//! Times scans of rows that are on the host, and segments, and prints the tables of docs/performance.md. Every count is
//! checked.
//!
//! ```sh
//! cargo bench --bench bus -- gpu 45.4    # or cpu; the number is the GB/s of a copy from pinned memory
//! ```

use std::error::Error;
use std::sync::Arc;

use corsac::arrow_array::{ArrayRef, Int64Array, RecordBatch};
use corsac::{Compile, Database, Device, Options, Pass, Program, Report, Stage};
use rayon::prelude::*;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const SELECTS: &str = include_str!("programs/fusion/selects.logic");
const SCAN: &str = "
    wide(k, a, b, c) -> int(k), int(a), int(b), int(c).
    selected(k) <- wide(k, a, b, c), a + b + c > 5000000000.";
/// It has one join more than a pipeline can take.
const WALKS: &str = "
    step(x, y) -> int(x), int(y).
    selected(a, b, c, d, e, f, g) <-
        step(a, b), step(b, c), step(c, d), step(d, e), step(e, f), step(f, g), (a + b + c + d + e + f + g) % 4096 < 1.";
const BATCH_ROWS: i64 = 1 << 20;
const MIB: f64 = (1 << 20) as f64;

/// A table, and the device that it is for.
struct Bench {
    device: Device,
    name: &'static str,
    batches: Vec<RecordBatch>,
}

fn main() -> Outcome {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|it| it != "--bench"));
    let (device, rows, pinned) = match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["cpu", pinned] => (Device::Cpu, 1 << 23, pinned.parse()?),
        ["gpu", pinned] => (Device::Gpu, 1 << 26, pinned.parse()?),
        _ => return Err("the arguments are `cpu` or `gpu`, and the GB/s of a copy from pinned memory".into()),
    };
    let value = |row: i64, column: i64| if column == 0 { row } else { mix(4 * row + column) >> 32 };
    let wide = Bench::new(device, "wide", (rows, 4), value)?;
    let count = |test: fn([i64; 3]) -> bool| {
        (0..rows).into_par_iter().filter(|&row| test([1, 2, 3].map(|at| value(row, at)))).count() as u64
    };
    // A row has 16 bytes, so neither budget holds the table.
    tiles(&wide, 15 * rows as u64, count(|[a, b, c]| a + b + c > 5_000_000_000), pinned)?;
    fission(&wide, 4 * rows as u64, count(|row| row.iter().all(|&value| value < 0)))?;
    drop(wide);

    let nodes = rows >> 6;
    let next = |row: i64, column: i64| if column == 0 { row / 3 } else { mix(row).rem_euclid(nodes) };
    segments(&Bench::new(device, "step", (3 * nodes, 2), next)?, 16 * rows as u64)
}

fn mix(value: i64) -> i64 {
    let mixed = value.wrapping_mul(0x2545_F491_4F6C_DD1D);
    (mixed ^ (mixed as u64 >> 29) as i64).wrapping_mul(0x5851_F42D_4C95_7F2D)
}

impl Bench {
    fn new(
        device: Device,
        name: &'static str,
        (rows, columns): (i64, i64),
        value: impl Fn(i64, i64) -> i64 + Sync,
    ) -> Outcome<Self> {
        let batch = |first: i64| {
            let column = |at| {
                Int64Array::from_iter_values((first..rows.min(first + BATCH_ROWS)).map(|row| value(row, at)))
            };
            RecordBatch::try_from_iter(
                (0..columns).map(|at| (format!("c{at}"), Arc::new(column(at)) as ArrayRef)),
            )
        };
        let firsts = Vec::from_iter((0..rows).step_by(BATCH_ROWS as usize));
        Ok(Self { device, name, batches: firsts.into_par_iter().map(batch).collect::<Result<_, _>>()? })
    }

    /// The median of three evaluations after a first, and the database.
    fn run(
        &self,
        text: &str,
        expected: Option<u64>,
        change: impl FnOnce(&mut Options),
    ) -> Outcome<(Report, Database)> {
        let mut options = Options::default();
        (options.device, options.compile) = (self.device, Compile::Wait);
        change(&mut options);
        let mut database = Database::open(&Program::from_text("bench.logic", text)?, options)?;
        self.batches
            .iter()
            .try_for_each(|batch| database.insert(self.name, corsac::Facts::arrow([batch.clone()])))?;
        let mut reports =
            (0..4).map(|_| database.evaluate(&["selected"])).collect::<Result<Vec<_>, _>>()?.split_off(1);
        reports.sort_by_key(|report| report.evaluate);
        match database.count("selected")? {
            found if expected.is_some_and(|rows| rows != found) => {
                Err(format!("{found} rows, not {expected:?}").into())
            }
            _ => Ok((reports.swap_remove(1), database)),
        }
    }
}

fn millis(report: &Report) -> f64 {
    report.evaluate.as_secs_f64() * 1e3
}

fn tiles(bench: &Bench, budget: u64, expected: u64, pinned: f64) -> Outcome {
    println!("| Tile | Evaluate (ms) | GB/s | Share of a pinned copy's |\n|---|--:|--:|--:|");
    let (mut best, mut chosen) = (f64::MAX, (0.0, String::new()));
    for tile in (20..28).map(|bits| Some(1 << bits)).filter(|&tile| tile <= Some(budget / 6)).chain([None]) {
        let change =
            |options: &mut Options| (options.device_memory, options.tile_bytes) = (Some(budget), tile);
        let (report, mut database) = bench.run(SCAN, Some(expected), change)?;
        let (time, rate) = (millis(&report), report.bytes_to_device as f64 / millis(&report) / 1e6);
        let label = tile.map_or("The model's".into(), |bytes| format!("{} MiB", bytes as f64 / MIB));
        println!("| {label} | {time:.1} | {rate:.1} | {:.0}% |", 100.0 * rate / pinned);
        match tile {
            Some(_) => best = best.min(time),
            None => chosen = (time, database.analyze(&["selected"], Stage::Plan)?),
        }
    }
    println!(
        "\nThe model's choice takes {:.2} times as long as the best.\n\n```text\n{}```\n",
        chosen.0 / best,
        chosen.1
    );
    Ok(())
}

fn fission(bench: &Bench, budget: u64, expected: u64) -> Outcome {
    println!(
        "| Fusion | Fission | Evaluate (ms) | To the device (MiB) | To the host (MiB) | On the bus (ms) |"
    );
    println!("|---|---|--:|--:|--:|--:|");
    for disabled in [&[][..], &[Pass::Fission], &[Pass::Fusion], &[Pass::Fusion, Pass::Fission]] {
        let change = |options: &mut Options| {
            (options.device_memory, options.disabled) = (Some(budget), disabled.to_vec())
        };
        let (report, _) = bench.run(SELECTS, Some(expected), change)?;
        let [fusion, fission] =
            [Pass::Fusion, Pass::Fission].map(|pass| if disabled.contains(&pass) { "off" } else { "on" });
        let [up, down] = [report.bytes_to_device, report.bytes_to_host].map(|bytes| bytes as f64 / MIB);
        let bus = report.transfer.as_secs_f64() * 1e3;
        println!("| {fusion} | {fission} | {:.1} | {up:.0} | {down:.0} | {bus:.1} |", millis(&report));
    }
    Ok(())
}

/// Each run must find as many rows as the first.
fn segments(bench: &Bench, budget: u64) -> Outcome {
    println!(
        "\n| Budget (MiB) | Segments | Evaluate (ms) | Peak (MiB) | To the host (MiB) |\n|---|---|--:|--:|--:|"
    );
    let mut expected = None;
    for (budget, is_on) in
        [None, Some(budget)].into_iter().flat_map(|budget| [(budget, false), (budget, true)])
    {
        let (report, database) = bench.run(WALKS, expected, |options| {
            options.device_memory = budget;
            options.disabled.extend((!is_on).then_some(Pass::Segments));
        })?;
        expected = Some(database.count("selected")?);
        let budget = budget.map_or("None".into(), |bytes| (bytes >> 20).to_string());
        let [peak, down] = [report.peak_bytes, report.bytes_to_host].map(|bytes| bytes as f64 / MIB);
        println!(
            "| {budget} | {} | {:.1} | {peak:.0} | {down:.0} |",
            if is_on { "on" } else { "off" },
            millis(&report)
        );
    }
    Ok(())
}
