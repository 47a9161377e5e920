//! Keeps the predicates of a program up to date as its facts change, answers queries about them, and proves them.
//!
//! A device needs some tenths of a millisecond to plan and launch a stratum, which is far more than a change of a few
//! rows is worth. So the [`Table`]s are mirrored on the host, and small work is done there a row at a time. Whatever turns
//! out to be large is given back to the [`Host`] as a [`Job`], for its device.
//!
//! The crate is internal to `corsac` and promises no stable API. It knows nothing of surface syntax, query plans or files.

mod addition;
mod base;
mod checks;
mod facts;
mod groups;
mod job;
mod marks;
mod proof;
mod rows;
mod rules;
mod solve;
mod stratum;
mod symbols;
mod table;
mod transaction;
mod update;

use std::collections::BTreeSet;
use std::sync::Arc;

use corsac_frontend::{Constraint, Predicate, PredicateId, Program, Value};
use corsac_primitives::{self as primitives, Device};

pub use addition::Query;
pub use base::Base;
pub use job::Job;
pub use proof::Step;
pub use rows::{Row, Rows};
pub use symbols::{Symbols, is_coded};
pub use table::{Delta, Table};
pub use transaction::Edit;

use crate::rules::Rules;

/// What owns a [`Live`], and the device.
pub trait Host {
    /// It sorts tables.
    fn device(&self) -> &dyn Device;

    /// When work is left to that device.
    fn patience(&self) -> Patience;

    /// Fails if the work should stop, or if it may not hold so many more bytes.
    fn check(&self, bytes: u64) -> Result<(), Error>;

    /// The rows of each predicate that is wanted.
    fn evaluate(&mut self, job: Job) -> Result<Vec<Base>, Error>;
}

/// Why nothing was changed.
#[derive(Debug)]
pub enum Error {
    /// The device could not sort a table.
    Device(primitives::Error),
    /// The [`Host`] failed, in its own words.
    Host(Box<dyn std::error::Error + Send + Sync>),
    /// A constraint has these violations: the first few, and how many there are.
    Broken(Box<(Constraint, Predicate)>, Vec<Vec<Value>>, u64),
    /// These rows of a function agree on its keys. It is given as it is stored, and then as the text knows it.
    RepeatedKey(PredicateId, Box<[Predicate; 2]>, Vec<Vec<Value>>),
    /// A transaction would store an int that its column's declaration does not allow.
    OutOfRange {
        /// Of the program's text.
        predicate: PredicateId,
        /// The column, from 1.
        position: usize,
        /// The int.
        value: i64,
        /// What is allowed.
        range: std::ops::RangeInclusive<i64>,
    },
    /// A fact holds, but only by way of a value that a recursion has since bettered.
    NoProof,
}

impl From<primitives::Error> for Error {
    fn from(error: primitives::Error) -> Self {
        Self::Device(error)
    }
}

/// When the host leaves work to the device.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// It visits so many rows for any stratum or query.
    pub rows: u64,
    /// For a stratum it visits one more for each so many rows that a device would read and write.
    pub share: u64,
}

/// A program's facts, and what has been derived from them. A call that fails changes nothing.
pub struct Live {
    rules: Arc<Rules>,
    state: State,
    /// The words of all its rows.
    pub symbols: Symbols,
    /// Counts the events that make plans stale.
    epoch: u64,
    /// Counts queries and transactions, so that the entities of each are its own.
    additions: usize,
    /// Its bytes after it last gave back all that it could.
    least_bytes: u64,
}

/// A copy costs a pointer for each predicate.
#[derive(Clone)]
struct State {
    tables: Vec<Arc<Table>>,
    /// Whether each table has its rows, and is kept up. All that such a one reads is too.
    known: Vec<bool>,
}

/// One call of a [`Live`].
struct Session<'a> {
    live: &'a mut Live,
    host: &'a mut dyn Host,
}

impl State {
    fn empty(rules: &Rules) -> Self {
        let tables = rules.ids().map(|id| Table::empty(rules.types(id)).into()).collect();
        Self { tables, known: rules.ids().map(|id| !rules.is_derived(id)).collect() }
    }

    /// What must yet be derived for some predicates to be known.
    fn unknown(&self, rules: &Rules, wanted: &[PredicateId]) -> BTreeSet<PredicateId> {
        let mut cone = rules.cone(wanted.iter().copied(), |id| self.known[id.0]);
        cone.retain(|id| !self.known[id.0]);
        cone
    }

    fn bytes(&self) -> u64 {
        self.tables.iter().map(|table| table.bytes()).sum()
    }
}

impl Live {
    /// It has no rows, not even the facts of the program's text.
    pub fn new(program: &Program) -> Self {
        let rules = Rules::new(program.clone());
        let state = State::empty(&rules);
        Self {
            rules: rules.into(),
            state,
            symbols: Symbols::default(),
            epoch: 0,
            additions: 0,
            least_bytes: 0,
        }
    }

    /// The rows of a predicate, if it is kept up.
    pub fn table(&self, id: PredicateId) -> Option<&Table> {
        self.state.known[id.0].then(|| &*self.state.tables[id.0])
    }

    /// The rows that are stated of a predicate, unless it can only be derived.
    pub fn facts(&self, id: PredicateId) -> Option<&Table> {
        let stated = self.rules.stated(id);
        (!self.rules.is_derived(stated)).then(|| &*self.state.tables[stated.0])
    }

    /// Applies `edits`, and from then on keeps up the predicates that are `wanted`.
    pub fn update(
        &mut self,
        host: &mut dyn Host,
        edits: Vec<Edit>,
        wanted: &[PredicateId],
    ) -> Result<(), Error> {
        self.state = Session { live: self, host }.update(edits, wanted)?;
        Ok(())
    }

    /// The same, and says how those predicates have changed. One that was not kept up had no rows.
    pub fn commit(
        &mut self,
        host: &mut dyn Host,
        edits: Vec<Edit>,
        wanted: &[PredicateId],
    ) -> Result<Vec<(PredicateId, Delta)>, Error> {
        let state = Session { live: self, host }.update(edits, wanted)?;
        let (mut changes, mut bytes) = (Vec::new(), 0);
        for &id in
            wanted.iter().filter(|id| state.tables[id.0].version() != self.state.tables[id.0].version())
        {
            let delta = state.tables[id.0].since(&self.state.tables[id.0]);
            bytes += 2 * (delta.added.bytes() + delta.removed.bytes());
            host.check(bytes)?;
            changes.extend((!delta.is_empty()).then_some((id, delta)));
        }
        self.state = state;
        Ok(changes)
    }

    /// Starts again with another program and these `edits`, but with the same words.
    pub fn replace(&mut self, host: &mut dyn Host, program: &Program, edits: Vec<Edit>) -> Result<(), Error> {
        let rules = Arc::new(Rules::new(program.clone()));
        let state = std::mem::replace(&mut self.state, State::empty(&rules));
        let rules = std::mem::replace(&mut self.rules, rules);
        self.update(host, edits, &[]).inspect_err(|_| (self.rules, self.state) = (rules, state))
    }

    /// Gives back the memory that changes have left behind, where that repays the work. It gives back all that it can if
    /// it has used half of the room that it then had under a `limit`. The words of rows that are in no table become stale.
    pub fn tidy(&mut self, limit: u64) {
        let thorough = self.bytes() >= self.least_bytes.midpoint(limit);
        for table in &mut self.state.tables {
            if let Some(compacted) = table.compacted(thorough) {
                (*table, self.epoch) = (compacted.into(), self.epoch + 1);
            }
        }
        self.epoch += u64::from(self.symbols.collect(&self.state.tables, thorough));
        if thorough {
            self.least_bytes = self.bytes();
        }
    }

    /// About how much of the host's memory it holds.
    pub fn bytes(&self) -> u64 {
        self.symbols.bytes() + self.state.bytes()
    }
}
