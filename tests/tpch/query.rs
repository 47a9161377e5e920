//! Runs a query, and compares its rows with those expected.

use std::fmt;
use std::path::Path;

use corsac::{Compile, Database, Device, Error, Format, Options, Program};
use itertools::{EitherOrBoth, Itertools};

/// The texts are built in, so that the test binary runs on a machine that lacks the repository.
macro_rules! examples {
    ($($name:ident)*) => {
        [$(include_str!(concat!("../../examples/tpch/", stringify!($name), ".logic"))),*]
    };
}

const SCHEMA: &str = examples!(schema)[0];
const QUERIES: [&str; 22] =
    examples!(q01 q02 q03 q04 q05 q06 q07 q08 q09 q10 q11 q12 q13 q14 q15 q16 q17 q18 q19 q20 q21 q22);

pub struct Query {
    pub number: usize,
    /// Facts such as `size[] = 4.`, each in place of the query's own.
    pub parameters: Vec<&'static str>,
}

impl Query {
    /// The query with its validation parameters.
    pub fn new(number: usize) -> Self {
        Self { number, parameters: Vec::new() }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (1..=QUERIES.len()).map(Self::new)
    }

    /// The schema and the query.
    pub fn text(&self) -> String {
        let mut lines = QUERIES[self.number - 1].lines().collect_vec();
        for fact in &self.parameters {
            let name = &fact[..=fact.find('=').unwrap()];
            let line = lines.iter_mut().find(|line| line.starts_with(name) && !line.contains("->"));
            *line.unwrap_or_else(|| panic!("{self} has no line for {fact}")) = fact;
        }
        format!("{}\n{SCHEMA}", lines.join("\n"))
    }

    pub fn open(&self, data: &Path, options: Options) -> Result<Database, Error> {
        let mut database = open(&self.text(), options)?;
        database.attach_folder(data)?;
        Ok(database)
    }

    /// What is wrong with `answer`, if anything. `agree` takes a column's number, what it holds and what
    /// was expected of it.
    pub fn fault(
        &self,
        data: &Path,
        options: &Options,
        expected: &[Vec<String>],
        agree: impl Fn(usize, &str, &str) -> bool,
    ) -> Option<String> {
        let printed = match self.open(data, options.clone()).and_then(answer) {
            Ok(printed) => printed,
            Err(error) => return Some(format!("{self}: {error}")),
        };
        let found = printed.lines().map(|line| line.split('\t').collect_vec());
        let wrong = found.zip_longest(expected).find(|rows| match rows {
            EitherOrBoth::Both(found, expected) if found.len() == expected.len() => {
                (0..found.len()).any(|at| !agree(at, found[at], &expected[at]))
            }
            _ => true,
        });
        let (found, expected) = wrong?.left_and_right();
        Some(format!("{self}: got {found:?}, expected {expected:?}"))
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Q{}", self.number)?;
        self.parameters.iter().try_for_each(|fact| write!(f, " {fact}"))
    }
}

/// A GPU compiles every kernel.
pub fn on(device: Device) -> Options {
    let mut options = Options::default();
    (options.device, options.compile) = (device, Compile::Wait);
    options
}

pub fn interpreted_on_gpu() -> Options {
    let mut options = on(Device::Gpu);
    options.interpret_only = true;
    options
}

pub fn open(text: &str, options: Options) -> Result<Database, Error> {
    Database::open(&Program::from_text("tpch.logic", text)?, options)
}

/// What `--print answer` would write.
pub fn answer(mut database: Database) -> Result<String, Error> {
    database.evaluate(&["answer"])?;
    let mut printed = Vec::new();
    database.write("answer", Format::Tsv, &mut printed)?;
    Ok(String::from_utf8(printed).unwrap())
}

/// Whether both are numbers, and differ by no more than `allowed` gives for the one expected.
pub fn close(found: &str, expected: &str, allowed: impl Fn(f64) -> f64) -> bool {
    match (found.parse::<f64>(), expected.parse::<f64>()) {
        (Ok(found), Ok(expected)) => (found - expected).abs() <= allowed(expected),
        _ => false,
    }
}
