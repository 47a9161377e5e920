//! The thread that owns a database, and runs the calls of all Python threads on it in turn.
//!
//! The engine's threads never run the progress hook. They pass the progress to the caller, which is [waiting](wait)
//! anyway, and stand still until it answers. So the hook sees the caller's thread-local state, and its exception needs no
//! carrying.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;
use std::{mem, process};

use corsac::{Database, Monitor, Program, Progress};
use pyo3::prelude::*;

use crate::error::{CancelledError, UsageError, exception};
use crate::{lock, records, wait};

/// How long an interrupted caller waits for its call to stop. One that is in a sort, or reading a pipe, may take longer,
/// and then the next call waits for it.
const GRACE: Duration = Duration::from_millis(200);

thread_local! {
    /// Whether this thread has a call under way. Its hook, or a signal handler, would wait for ever for a second call: on
    /// the same database, or on one whose own hook is waiting for this one.
    static IS_CALLING: Cell<bool> = const { Cell::new(false) };
}

/// What a call works on.
pub struct Open {
    pub database: Database,
    pub program: Program,
}

type Job = Box<dyn FnOnce(&mut Open) + Send>;

/// The call that is running, if any.
type Running = Arc<Mutex<Option<Arc<Call>>>>;

struct Call {
    /// The monitor forgets a cancellation that comes between two stages of a call, and this does not.
    is_cancelled: AtomicBool,
    /// Shows progress to the caller, and says whether to go on.
    show: Box<dyn Fn(&Progress) -> bool + Send + Sync>,
}

enum Event<T> {
    /// The work goes on when it is answered, and stops if the sender is dropped.
    Progress(Progress, Sender<()>),
    /// `None` if it was cancelled before it began.
    Done(Option<Result<T, corsac::Error>>),
}

pub struct Worker {
    jobs: Sender<Job>,
    running: Running,
    monitor: Monitor,
    thread: Option<JoinHandle<()>>,
    /// A forked child has a copy of this, but no thread.
    process: u32,
}

impl Worker {
    pub fn start(mut open: Open) -> PyResult<Self> {
        let (running, monitor) = (Running::default(), open.database.monitor());
        let watched = running.clone();
        open.database.on_progress(move |progress| {
            let call = lock(&watched).clone();
            let goes_on = call.is_none_or(|call| !call.is_cancelled.load(Relaxed) && (call.show)(progress));
            if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let (jobs, queue) = mpsc::channel::<Job>();
        let thread = wait::spawn(move || queue.into_iter().for_each(|job| job(&mut open)))?;
        Ok(Self { jobs, running, monitor, thread: Some(thread), process: process::id() })
    }

    /// Runs `work` when its turn comes. An exception from `hook` or from a signal handler cancels it.
    pub fn call<T: Send + 'static>(
        &self,
        py: Python<'_>,
        hook: Option<&Py<PyAny>>,
        work: impl FnOnce(&mut Open) -> Result<T, corsac::Error> + Send + 'static,
    ) -> PyResult<T> {
        if self.is_forked() {
            return Err(UsageError::new_err(
                "a database does not survive a fork; start processes with \"spawn\"",
            ));
        }
        if IS_CALLING.replace(true) {
            return Err(UsageError::new_err(
                "a progress hook or a signal handler can only `cancel` a database",
            ));
        }
        let (call, mut events) = self.submit(hook.is_some(), work);
        let outcome = follow(py, &mut events, hook);
        if outcome.is_err() {
            self.stop(Some(&call));
            // Progress is dropped unanswered.
            py.detach(move || while let Ok(Event::Progress(..)) = events.recv_timeout(GRACE) {});
        }
        IS_CALLING.set(false);
        outcome?
            .ok_or_else(|| CancelledError::new_err("the call was cancelled"))?
            .map_err(|it| exception(py, it))
    }

    pub fn cancel(&self) {
        if !self.is_forked() {
            self.stop(None);
        }
    }

    /// Cancels a call, or else whichever is running. The lock keeps the next from starting meanwhile.
    fn stop(&self, call: Option<&Arc<Call>>) {
        let running = lock(&self.running);
        let Some(call) = call.or(running.as_ref()) else { return };
        call.is_cancelled.store(true, Relaxed);
        if running.as_ref().is_some_and(|running| Arc::ptr_eq(running, call)) {
            self.monitor.cancel();
        }
    }

    fn submit<T: Send + 'static>(
        &self,
        has_hook: bool,
        work: impl FnOnce(&mut Open) -> Result<T, corsac::Error> + Send + 'static,
    ) -> (Arc<Call>, Receiver<Event<T>>) {
        let (sender, events) = mpsc::channel();
        // Only the job holds the sender, so that the caller hears of a panic by its being dropped.
        let sender = Arc::new(sender);
        let caller = Arc::downgrade(&sender);
        let show = move |progress: &Progress| {
            let (reply, answer) = mpsc::channel();
            let ask = |caller: Arc<Sender<_>>| caller.send(Event::Progress(progress.clone(), reply)).is_ok();
            !has_hook || (caller.upgrade().is_some_and(ask) && answer.recv().is_ok())
        };
        let call = Arc::new(Call { is_cancelled: false.into(), show: Box::new(show) });
        let (running, own) = (self.running.clone(), call.clone());
        let job = move |open: &mut Open| {
            *lock(&running) = Some(own.clone());
            let outcome = (!own.is_cancelled.load(Relaxed)).then(|| work(open));
            *lock(&running) = None;
            // An interrupted caller may have left.
            let _ = sender.send(Event::Done(outcome));
        };
        // If an earlier panic has ended the thread, the job is dropped here, with the same result.
        let _ = self.jobs.send(Box::new(job));
        (call, events)
    }

    fn is_forked(&self) -> bool {
        self.process != process::id()
    }
}

fn follow<T: Send>(
    py: Python<'_>,
    events: &mut Receiver<Event<T>>,
    hook: Option<&Py<PyAny>>,
) -> PyResult<Option<Result<T, corsac::Error>>> {
    loop {
        match wait::receive(py, events)? {
            Event::Done(outcome) => return Ok(outcome),
            Event::Progress(progress, reply) => {
                py.check_signals()?;
                if let Some(hook) = hook {
                    hook.call1(py, (records::progress(py, &progress)?,))?;
                }
                let _ = reply.send(());
            }
        }
    }
}

/// The database's memory is free by the time that its last reference has gone, unless an interrupted call is still running.
impl Drop for Worker {
    fn drop(&mut self) {
        let (jobs, thread) = (mem::replace(&mut self.jobs, mpsc::channel().0), self.thread.take());
        if self.is_forked() {
            return mem::forget((jobs, thread));
        }
        drop(jobs);
        if let Some(thread) = thread.filter(|_| lock(&self.running).is_none()) {
            // Letting go of a table's buffers may need the GIL.
            Python::try_attach(|py| py.detach(|| drop(thread.join())));
        }
    }
}
