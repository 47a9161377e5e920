//! A thread that watches the command: it draws the live line, and ends the process on Ctrl-C or at a limit.
//!
//! It needs nothing from the threads that work, so it stops them as quickly in a sort, a planner or a read from a
//! silent pipe as between two rounds. Nothing has to be cleaned up: unfinished files have no name yet, and the driver
//! frees the device.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{fs, thread};

use bytesize::ByteSize;
use corsac::{Device, Monitor, Progress};
use signal_hook::consts::{SIGINT, SIGXFSZ};
use signal_hook::flag;

use super::failure::{COULD_NOT_FINISH, INTERRUPTED};
use super::screen;

/// Short, since the process can take some tens of megabytes in this time.
const TICK: Duration = Duration::from_millis(10);
const TICKS_PER_LINE: u64 = 10;
/// A quicker run shows no live line.
const QUIET: Duration = Duration::from_millis(500);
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
        // A second Ctrl-C does not wait for the message, which a full pipe could hold up.
        flag::register_conditional_shutdown(SIGINT, INTERRUPTED.into(), this.interrupted.clone())?;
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
        let has_live_line = screen::has_live_line();
        let mut room = None;
        for tick in 0u64.. {
            thread::sleep(TICK);
            self.heed_interrupt();
            if let Some(timeout) = self.timeout.filter(|&timeout| self.start.elapsed() >= timeout) {
                let what = format!(
                    "error: out of time: the run took longer than {}",
                    humantime::format_duration(timeout)
                );
                self.stop(COULD_NOT_FINISH, what, "--timeout");
            }
            if let Some(held) = resident_bytes() {
                self.check_memory(
                    held,
                    *room.get_or_insert_with(|| corsac::available_memory().saturating_add(held)),
                );
            }
            if has_live_line && tick.is_multiple_of(TICKS_PER_LINE) && self.start.elapsed() >= QUIET {
                self.progress().inspect(|progress| screen::show(&live_line(progress, self.start.elapsed())));
            }
        }
    }

    /// `room` is what the process could have had when it started. A GPU's driver and compiler take an unknown amount, so
    /// beside them only that is guarded.
    fn check_memory(&self, held: u64, room: u64) {
        let (most, limit) = match self.memory_limit {
            None => (room / 20 * 19, room),
            Some(limit) => (limit.saturating_add(UNCOUNTED_BYTES.max(limit / 4)), limit),
        };
        if held > most && (held > room / 20 * 19 || self.progress().is_none_or(|it| it.device != Device::Gpu))
        {
            let what = format!(
                "error: out of host memory: {} is in use, of the {} available",
                ByteSize(held),
                ByteSize(limit)
            );
            self.stop(COULD_NOT_FINISH, what, "--memory-limit");
        }
    }

    fn progress(&self) -> Option<Progress> {
        self.monitor.get()?.progress()
    }

    /// `flag` is the one that would have let it go on, if any would.
    fn stop(&self, status: u8, mut message: String, flag: &str) -> ! {
        let progress = self.progress();
        if let Some(progress) = &progress {
            message += &format!("\n  while {}", progress.activity);
            message.extend(progress.rule.iter().map(|place| format!(", in the rule at {place}")));
            message.extend(extent(progress).map(|extent| format!("\n  it had got to {extent}")));
        }
        if !flag.is_empty() {
            message += &format!("\n  help: raise {flag}");
            if progress.is_some_and(|it| it.stratum.is_some()) {
                message += ", or look for a recursion with no bound or a very large join; `corsac explain` shows the plan";
            }
        }
        screen::exit(status, Some(message))
    }
}

/// The memory that the process holds, apart from files that are mapped into it.
fn resident_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}

/// As in `stratum 2/5, round 17, 1,204,331 rows, 1.2 GiB on the gpu, 3 s: evaluating path`.
fn live_line(progress: &Progress, elapsed: Duration) -> String {
    let stratum = progress.stratum.map(|(at, count)| format!("stratum {at}/{count}, ")).unwrap_or_default();
    let extent = extent(progress).map(|extent| extent + ", ").unwrap_or_default();
    let Progress { memory, device, activity, .. } = progress;
    format!("{stratum}{extent}{} on the {device}, {} s: {activity}", ByteSize(*memory), elapsed.as_secs())
}

fn extent(&Progress { round, rows, stratum, .. }: &Progress) -> Option<String> {
    let round = if round > 0 { format!("round {}, ", grouped(round)) } else { String::new() };
    (rows > 0 || stratum.is_some()).then(|| format!("{round}{} rows", grouped(rows)))
}

fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}
