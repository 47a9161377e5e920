//! The hook through which a caller follows a long call.

use std::ops::ControlFlow;
use std::sync::Arc;

use crate::{Database, Progress};

impl Database {
    /// Has `hook` called about every 50 ms while a call reads files, evaluates or gives results. It replaces any earlier
    /// hook. If it returns [`Break`](ControlFlow::Break), the call is [cancelled](crate::Monitor::cancel).
    ///
    /// It runs on any of the threads that do the work, but on one at a time, and holds that thread up. It may use a
    /// [`Monitor`](crate::Monitor). A call that ends sooner does not call it at all.
    ///
    /// ```
    /// # use corsac::{Database, ErrorKind, Options, Program};
    /// use std::ops::ControlFlow;
    ///
    /// let program = Program::from_text("endless.logic", "n(0). n(x + 1) <- n(x).")?;
    /// let mut database = Database::open(&program, Options::default())?;
    /// database.on_progress(|progress| match progress.rows {
    ///     ..1000 => ControlFlow::Continue(()),
    ///     _ => ControlFlow::Break(()),
    /// });
    /// assert_eq!(database.evaluate(&["n"]).unwrap_err().kind(), ErrorKind::Cancelled);
    /// # Ok::<(), corsac::Error>(())
    /// ```
    pub fn on_progress(&mut self, hook: impl Fn(&Progress) -> ControlFlow<()> + Send + Sync + 'static) {
        let hook = self.hook.insert(Arc::new(hook));
        self.engine.monitor().set_hook(Arc::downgrade(hook));
    }
}
