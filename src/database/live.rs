//! Transactions, queries and proofs.

use std::collections::HashMap;

use itertools::Itertools;

use crate::engine::{Changed, Request};
use crate::rows::checked_row;
use crate::transaction::{Step, Verb};
use crate::{
    Change, Changes, Database, Error, ErrorKind, IntoRow, Predicate, Program, Proof, Rows, Transaction, Value,
};

/// The first of these calls reads all the facts, whole, and from then on the database **keeps up** each predicate that it
/// has evaluated: a change to the facts costs about what it changes. To that end it holds a copy of their rows on the
/// host, and sorts that once more for each way in which it first has to look them up.
impl Database {
    /// Applies a transaction, and says what that changed in the derived predicates. All of them are evaluated for the first
    /// commit, and can be read after any.
    ///
    /// Rows from [`insert`](Self::insert) or a file count as there before it, unless it has to mend them.
    ///
    /// Constraints must hold at the end. A commit that fails, for whatever reason, leaves the database as it was.
    ///
    /// ```
    /// # use corsac::{Database, Options, Program, Transaction};
    /// let rules = "edge(1, 2). edge(2, 3). path(x, y) <- edge(x, y). path(x, z) <- path(x, y), edge(y, z).";
    /// let mut database = Database::open(&Program::from_text("closure.logic", rules)?, Options::default())?;
    /// let changes = database.commit(Transaction::new().retract("edge", [(1, 2)]).insert("edge", [(3, 4)]))?;
    /// let path = changes.get("path").unwrap();
    /// assert_eq!(path.added.to_vec::<(i64, i64)>()?, [(2, 4), (3, 4)]);
    /// assert_eq!(path.removed.to_vec::<(i64, i64)>()?, [(1, 2), (1, 3)]);
    /// # Ok::<(), corsac::Error>(())
    /// ```
    pub fn commit(&mut self, transaction: &Transaction) -> Result<Changes, Error> {
        let requests: Vec<_> = transaction.steps.iter().map(|step| self.request(step)).try_collect()?;
        let all = self.program.predicates().map(Predicate::shown).collect_vec();
        let derived = HashMap::<_, _>::from_iter(
            self.program.predicates().filter(|it| it.is_derived()).map(|it| (it.shown(), it)),
        );
        let changes = self.engine.commit(&self.program, &requests, &all, |id| derived.contains_key(&id))?;
        let change = |(id, batches): Changed| {
            let rows = |batches| {
                Rows::new(&self.program.core[id].columns, batches).escaping_formulas(self.escape_formulas)
            };
            let [added, removed] = batches.map(rows);
            Change { predicate: derived[&id].name().to_owned(), added, removed }
        };
        Ok(Changes(changes.into_iter().map(change).collect()))
    }

    fn request<'a>(&self, step: &'a Step) -> Result<Request<'a>, Error> {
        let (verb, name, facts) = match step {
            Step::Text(text) => return Ok(Request::Execute(text)),
            Step::Rows(verb, name, facts) => (*verb, name, facts),
        };
        let predicate = self.program.predicate(name)?;
        let (target, core) = predicate.loaded()?;
        let action = match verb {
            Verb::Insert => ("insert", "into"),
            Verb::Retract => ("retract", "from"),
            Verb::Upsert => ("upsert", "into"),
        };
        let batches = facts.batches(action, name, &core.columns)?;
        Ok(match (verb, predicate.core().keys) {
            (Verb::Insert, _) => Request::Insert(target, batches),
            (Verb::Retract, _) => Request::Retract(target, batches),
            (Verb::Upsert, Some(keys)) => Request::Upsert(target, keys, batches),
            (Verb::Upsert, None) => {
                let message =
                    format!("`{name}` is not a function, so it has no value to replace; insert the rows");
                return Err(Error::new(ErrorKind::Usage, message));
            }
        })
    }

    /// Answers a query against the facts as they now are, and leaves the program as it is.
    ///
    /// The text is a formula, whose variables are the columns of the answer, or else clauses that derive `_`. It reads a
    /// parameter as a function with no keys. Its compiled form is kept, so it is cheap to ask again with other values.
    ///
    /// A query that looks up a few rows of predicates that are kept up takes microseconds. Any other runs on the device,
    /// which derives only what it needs and keeps its inputs for the next.
    ///
    /// ```
    /// # use corsac::{Database, Options, Program};
    /// let rules = "edge(1, 2). edge(2, 3). path(x, y) <- edge(x, y). path(x, z) <- path(x, y), edge(y, z).";
    /// let mut database = Database::open(&Program::from_text("closure.logic", rules)?, Options::default())?;
    /// let reached = database.query("path(start[], y)", &[("start", 1.into())])?;
    /// assert_eq!(reached.to_vec::<(i64,)>()?, [(2,), (3,)]);
    /// let counts = database.query("_[x] += 1 <- path(x, _).", &[])?;
    /// assert_eq!(counts.to_vec::<(i64, i64)>()?, [(1, 2), (2, 1)]);
    /// # Ok::<(), corsac::Error>(())
    /// ```
    pub fn query(&mut self, text: &str, parameters: &[(&str, Value)]) -> Result<Rows, Error> {
        let parameters = parameters.iter().map(|(name, value)| (*name, value.to_inner())).collect_vec();
        let (columns, batches) = self.engine.query(&self.program, text, &parameters)?;
        Ok(Rows::new(&columns, batches).escaping_formulas(self.escape_formulas))
    }

    /// A proof of least height of a fact, or `None` if it does not hold. Evaluation records nothing for this: the proof is
    /// searched for now, backwards from the fact, once its predicate has been evaluated in full.
    ///
    /// ```
    /// # use corsac::{Database, Options, Program};
    /// let rules = "edge(1, 2). edge(2, 3).\npath(x, y) <- edge(x, y).\npath(x, z) <- path(x, y), edge(y, z).";
    /// let mut database = Database::open(&Program::from_text("tc.logic", rules)?, Options::default())?;
    /// let proof = database.why("path", (1, 3))?.unwrap();
    /// let lines = [
    ///     "path(1, 3)  by tc.logic:3:1",
    ///     "├─ path(1, 2)  by tc.logic:2:1",
    ///     "│  └─ edge(1, 2)  (input)",
    ///     "└─ edge(2, 3)  (input)",
    /// ];
    /// assert_eq!(proof.to_string(), lines.join("\n"));
    /// assert!(database.why("path", (3, 1))?.is_none());
    /// # Ok::<(), corsac::Error>(())
    /// ```
    pub fn why(&mut self, predicate: &str, row: impl IntoRow) -> Result<Option<Proof>, Error> {
        let shown = self.program.predicate(predicate)?.shown();
        let row = checked_row(row, &self.program.core[shown].columns).map_err(|fault| {
            Error::new(ErrorKind::Data, format!("this is no row of `{predicate}`: {fault}"))
        })?;
        Ok(self.engine.prove(shown, &row)?.map(|steps| Proof::new(&self.program.core, steps)))
    }

    /// Changes to a program that [`Program::with_text`] has made from this one, and keeps the facts. If they break its
    /// constraints, nothing changes. No file that the added text names is read. Results must be evaluated again.
    pub fn extend(&mut self, program: &Program) -> Result<(), Error> {
        if !program.starts_with(&self.program) {
            return Err(Error::new(
                ErrorKind::Usage,
                "the program does not add to the database's own; make it with `with_text`",
            ));
        }
        self.engine.extend(program.core.clone())?;
        self.program = program.clone();
        Ok(())
    }
}
