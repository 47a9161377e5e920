//! Watches the command: one thread draws the live line, and another ends the process on Ctrl-C or at a limit.
//!
//! That needs nothing from the threads that work, so it stops them as quickly in a sort, a planner or a read from a
//! silent pipe as between two rounds. Nothing has to be cleaned up: unfinished files have no name yet, and the driver
//! frees the device.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{fs, thread};

use bytesize::ByteSize;
use corsac::{Monitor, Progress};
use corsac_primitives::available_memory;
use signal_hook::consts::{SIGINT, SIGXFSZ};
use signal_hook::flag;

use super::failure::{COULD_NOT_FINISH, INTERRUPTED};
use super::screen;

/// Short, since the process can take some tens of megabytes in this time.
pub const TICK: Duration = Duration::from_millis(10);
pub const REDRAW: Duration = Duration::from_millis(100);
/// How long the last message may take. Standard error may be a full pipe, or a terminal that is paused.
const LAST_WORDS: Duration = Duration::from_millis(300);
/// A quicker run shows no live line.
pub const QUIET: Duration = Duration::from_millis(500);
/// The library counts rows, indexes and sets against the limit. This much is allowed for all else, or a quarter of the
/// limit if that is more.
const UNCOUNTED_BYTES: u64 = 384 << 20;

pub struct Supervisor {
    start: Instant,
    timeout: Option<Duration>,
    memory_limit: Option<u64>,
    interrupted: Arc<AtomicBool>,
    monitor: OnceLock<Monitor>,
}

impl Supervisor {
    pub fn start(
        timeout: Option<Duration>,
        memory_limit: Option<u64>,
    ) -> Result<&'static Self, std::io::Error> {
        let (start, interrupted, monitor) = (Instant::now(), Arc::default(), OnceLock::new());
        let this: &Self = Box::leak(Box::new(Self { start, timeout, memory_limit, interrupted, monitor }));
        thread::Builder::new().spawn(|| this.watch())?;
        if screen::has_live_line() {
            thread::Builder::new().spawn(|| this.draw())?;
        }
        flag::register(SIGINT, this.interrupted.clone())?;
        // With a handler, a file that outgrows `ulimit -f` is an error like a full disk.
        flag::register(SIGXFSZ, Arc::default())?;
        Ok(this)
    }

    pub fn follow(&self, monitor: Monitor) {
        self.monitor.get_or_init(|| monitor);
    }

    /// Ends the process if Ctrl-C has been pressed. That also ends whatever feeds it, whose rows must not pass for all.
    pub fn heed_interrupt(&self) {
        if self.interrupted.load(SeqCst) {
            self.stop(INTERRUPTED, "interrupted".into(), "");
        }
    }

    fn watch(&self) {
        let mut room = None;
        loop {
            thread::sleep(TICK);
            self.heed_interrupt();
            if let Some(timeout) = self.timeout.filter(|&timeout| self.start.elapsed() >= timeout) {
                let what = format!(
                    "error: out of time: the run took longer than {}",
                    humantime::format_duration(timeout)
                );
                self.stop(COULD_NOT_FINISH, what, "raise --timeout");
            }
            if let Some(held) = resident_bytes() {
                self.check_memory(held, *room.get_or_insert_with(|| available_memory().saturating_add(held)));
            }
        }
    }

    fn draw(&self) {
        thread::sleep(QUIET);
        loop {
            self.progress().inspect(|progress| screen::show(&live_line(progress, self.start.elapsed())));
            thread::sleep(REDRAW);
        }
    }

    /// `room` is what the process could have had when it started. A GPU's driver and compiler take an unknown amount, so
    /// beside them only that is guarded.
    fn check_memory(&self, held: u64, room: u64) {
        let is_passed =
            |limit: &u64| held > limit.saturating_add(UNCOUNTED_BYTES.max(limit / 4)) && !has_driver();
        let (limit, remedy) = match self.memory_limit.filter(is_passed) {
            Some(limit) => (limit, "raise --memory-limit"),
            None if held > room / 20 * 19 => (room, "give it more memory"),
            None => return,
        };
        let (held, limit) = (ByteSize(held), ByteSize(limit));
        let what = format!("error: out of host memory: {held} is in use, of the {limit} available");
        self.stop(COULD_NOT_FINISH, what, remedy);
    }

    fn progress(&self) -> Option<Progress> {
        self.monitor.get()?.progress()
    }

    /// `remedy` is what would have let it go on, if anything would.
    fn stop(&self, status: u8, mut message: String, remedy: &str) -> ! {
        let leave = move || {
            thread::sleep(LAST_WORDS);
            signal_hook::low_level::exit(status.into())
        };
        thread::Builder::new().spawn(leave).ok();
        let progress = self.progress();
        if let Some(progress) = &progress {
            message += &format!("\n  while {}", progress.activity);
            message.extend(progress.rule.iter().map(|place| format!(", in the rule at {place}")));
            message.extend(extent(progress).map(|extent| format!("\n  it had got to {extent}")));
        }
        if !remedy.is_empty() {
            message += &format!("\n  help: {remedy}");
            if progress.is_some_and(|it| it.strata > 0) {
                message += ", or look for a recursion with no bound or a very large join; `corsac explain` shows the plan";
            }
        }
        screen::exit(status, Some(message))
    }
}

/// Whether a GPU has begun to open.
fn has_driver() -> bool {
    fs::read_to_string("/proc/self/maps").is_ok_and(|maps| maps.contains("/libcuda.so"))
}

/// The memory that the process holds, apart from files that are mapped into it.
fn resident_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}

/// As in `stratum 2/5, round 17, 1,204,331 rows, 1.2 GiB on the gpu, 3 s: evaluating path`.
pub fn live_line(progress: &Progress, elapsed: Duration) -> String {
    let Progress { stratum, strata, memory, device, activity, .. } = progress;
    let stratum = if *strata > 0 { format!("stratum {stratum}/{strata}, ") } else { String::new() };
    let extent = extent(progress).map(|extent| extent + ", ").unwrap_or_default();
    format!("{stratum}{extent}{} on the {device}, {} s: {activity}", ByteSize(*memory), elapsed.as_secs())
}

fn extent(&Progress { round, rows, strata, .. }: &Progress) -> Option<String> {
    let round = if round > 0 { format!("round {}, ", grouped(round)) } else { String::new() };
    (rows > 0 || strata > 0).then(|| format!("{round}{} rows", grouped(rows)))
}

fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}
