//! Changes to facts, and the changes to results that follow from them.

use crate::{Facts, Rows};

/// Changes to a database's facts, which [`commit`](crate::Database::commit) applies in order: all of them, or none.
///
/// ```
/// # use corsac::{Database, Options, Program, Transaction};
/// let program = Program::from_text(
///     "stock.logic",
///     "stock[item] = n -> string(item), int(n).
///      stock[_] = n -> n >= 0.
///      scarce(item) <- stock[item] < 3.",
/// )?;
/// let mut database = Database::open(&program, Options::default())?;
/// database.commit(Transaction::new().upsert("stock", [("bolt", 5), ("nut", 9)]))?;
///
/// let mut sale = Transaction::new();
/// sale.execute(r#"^stock["bolt"] = stock@prev["bolt"] - 4."#);
/// let changes = database.commit(&sale)?;
/// assert_eq!(changes.get("scarce").unwrap().added.to_vec::<(String,)>()?, [("bolt".to_owned(),)]);
///
/// // A second sale would break the constraint, and so changes nothing.
/// assert!(database.commit(&sale).is_err());
/// assert_eq!(database.query(r#"stock["bolt"] = n"#, &[])?.to_vec::<(i64,)>()?, [(1,)]);
/// # Ok::<(), corsac::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Transaction {
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Rows(Verb, String, Facts),
    Text(String),
}

/// What is done with some rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verb {
    Insert,
    Retract,
    Upsert,
}

impl Transaction {
    /// One that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds facts, which are given as to [`Database::insert`](crate::Database::insert). Some may be there already.
    pub fn insert(&mut self, predicate: &str, facts: impl Into<Facts>) -> &mut Self {
        self.with(Step::Rows(Verb::Insert, predicate.to_owned(), facts.into()))
    }

    /// Removes facts, wherever they came from. Some may not be there. A row stays for as long as a rule derives it.
    pub fn retract(&mut self, predicate: &str, facts: impl Into<Facts>) -> &mut Self {
        self.with(Step::Rows(Verb::Retract, predicate.to_owned(), facts.into()))
    }

    /// Adds facts to a function, in place of those that have their keys.
    pub fn upsert(&mut self, predicate: &str, facts: impl Into<Facts>) -> &mut Self {
        self.with(Step::Rows(Verb::Upsert, predicate.to_owned(), facts.into()))
    }

    /// Runs LogiQL whose heads insert with `+`, retract with `-` and upsert with `^`. A body reads the facts from before the
    /// transaction with `@prev`. The text is compiled at each commit.
    pub fn execute(&mut self, text: &str) -> &mut Self {
        self.with(Step::Text(text.to_owned()))
    }

    fn with(&mut self, step: Step) -> &mut Self {
        self.steps.push(step);
        self
    }
}

/// What a commit changed in the derived predicates.
#[derive(Clone, Debug)]
pub struct Changes(pub(crate) Vec<Change>);

/// What a commit changed in one predicate. A function's new value is one row added and one removed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// Its name.
    pub predicate: String,
    /// The rows that it did not have before.
    pub added: Rows,
    /// The rows that it no longer has.
    pub removed: Rows,
}

impl Changes {
    /// Whether no derived predicate changed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One for each predicate that changed, in the order of [`Program::predicates`](crate::Program::predicates).
    pub fn iter(&self) -> impl Iterator<Item = &Change> {
        self.0.iter()
    }

    /// That of a predicate, if it changed.
    pub fn get(&self, predicate: &str) -> Option<&Change> {
        self.0.iter().find(|change| change.predicate == predicate)
    }
}
