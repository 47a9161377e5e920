//! Watching a database from another thread.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use corsac_frontend::{PredicateId, Program, Stratum};
use corsac_primitives::Ledger;
use corsac_runtime::Status;

use crate::Device;
use crate::engine::Blame;

/// Shows what a [`Database`](crate::Database) is doing, while one of its calls runs on another thread.
///
/// ```
/// # use corsac::{Database, Options, Program};
/// let program = Program::from_text("count.logic", "n(0). n(x + 1) <- n(x), x < 1000.")?;
/// let mut database = Database::open(&program, Options::default())?;
/// let monitor = database.monitor();
/// let work = std::thread::spawn(move || database.evaluate(&["n"]));
/// while !work.is_finished() {
///     if let Some(progress) = monitor.progress() {
///         println!("{}: {} rows", progress.activity, progress.rows);
///     }
///     std::thread::sleep(std::time::Duration::from_millis(100));
/// }
/// # Ok::<(), corsac::Error>(())
/// ```
#[derive(Clone)]
pub struct Monitor(Arc<Mutex<State>>);

/// What a database was doing when its [`Monitor`] was asked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// In words, such as `reading edge` or `evaluating path`.
    pub activity: String,
    /// The place in the program of the rule that is adding the most rows, or else doing the most work. Rules that
    /// share a kernel may be named together. The text is for people.
    pub rule: Option<String>,
    /// Which stratum is being evaluated, counted from 1. It is 0 during any other activity.
    pub stratum: usize,
    /// How many strata there are, or 0 likewise.
    pub strata: usize,
    /// The rounds of recursion so far in that stratum.
    pub round: u64,
    /// The rows that the stratum has derived, or that have been written.
    pub rows: u64,
    /// The bytes held on the device.
    pub memory: u64,
    /// The device in use.
    pub device: Device,
}

struct State {
    device: Device,
    ledger: Arc<Ledger>,
    activity: Option<Activity>,
    status: Status,
}

/// One stage of a call.
pub(crate) enum Activity {
    Preparing,
    /// The inputs of the predicate of this name.
    Reading(String),
    Loading,
    /// A stratum, and its position among how many.
    Evaluating(Arc<Program>, Stratum, (usize, usize)),
    Writing(String),
}

impl Activity {
    pub(crate) fn reading(program: &Program, predicate: PredicateId) -> Self {
        Self::Reading(program[program.owner(predicate)].name.clone())
    }
}

/// When it is dropped, its monitor goes back to what it showed before.
pub(crate) struct Busy(Monitor, Option<Activity>);

impl Monitor {
    pub(crate) fn new(device: Device, ledger: Arc<Ledger>) -> Self {
        Self(Arc::new(Mutex::new(State { device, ledger, activity: None, status: Status::default() })))
    }

    /// What the database is doing, unless it is idle.
    pub fn progress(&self) -> Option<Progress> {
        let State { device, ledger, activity, status } = &*self.state();
        let (activity, rule, (stratum, strata)) = match activity.as_ref()? {
            Activity::Preparing => ("planning".to_owned(), None, (0, 0)),
            Activity::Reading(name) => (format!("reading {name}"), None, (0, 0)),
            Activity::Loading => ("loading the inputs".to_owned(), None, (0, 0)),
            Activity::Writing(name) => (format!("writing {name}"), None, (0, 0)),
            Activity::Evaluating(program, stratum, position) => {
                let Blame { names, rule } = Blame::new(program, stratum, *status);
                (format!("evaluating {names}"), rule, *position)
            }
        };
        let (round, rows, memory) = (status.rounds, status.rows, ledger.used());
        Some(Progress { activity, rule, stratum, strata, round, rows, memory, device: *device })
    }

    /// The bytes held on the device, even after the database has been dropped. This is for Corsac's own tests.
    #[cfg(feature = "testing")]
    pub fn memory(&self) -> u64 {
        self.state().ledger.used()
    }

    /// Starts some work with its first stage.
    #[must_use]
    pub(crate) fn start(&self, activity: Activity) -> Busy {
        let before = self.state().activity.take();
        self.enter(activity);
        Busy(self.clone(), before)
    }

    pub(crate) fn enter(&self, activity: Activity) {
        let mut state = self.state();
        (state.activity, state.status) = (Some(activity), Status::default());
    }

    pub(crate) fn update(&self, status: Status) {
        self.state().status = status;
    }

    pub(crate) fn status(&self) -> Status {
        self.state().status
    }

    pub(crate) fn move_to(&self, device: Device, ledger: Arc<Ledger>) {
        let mut state = self.state();
        (state.device, state.ledger) = (device, ledger);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl std::fmt::Debug for Monitor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Monitor").field(&self.progress()).finish()
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.state().activity = self.1.take();
    }
}
