//! A program with its inputs and the right answers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};

use corsac::{Database, Error, Options};
use itertools::Itertools;

use crate::oracle;
use crate::syntax::{Program, Row, Value};

/// Inputs longer than this are left out of a failure's report.
const PRINTED_ROWS: usize = 100;

pub struct Case {
    pub text: String,
    pub inputs: BTreeMap<String, Vec<Row>>,
    /// The predicates to evaluate, with the rows that they must hold.
    pub expected: BTreeMap<String, BTreeSet<Row>>,
}

impl Case {
    /// A case whose inputs and answers are yet to be given.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), inputs: BTreeMap::new(), expected: BTreeMap::new() }
    }

    /// A case that expects what the oracle says, of every predicate.
    pub fn from_oracle(program: &Program) -> Self {
        let model = oracle::evaluate(program);
        let mut case = Self::new(program.to_string());
        for predicate in &program.predicates {
            if !predicate.inputs.is_empty() {
                case.inputs.insert(predicate.name.clone(), predicate.inputs.clone());
            }
            case.expected.insert(predicate.name.clone(), model.rows(&predicate.name).cloned().collect());
        }
        case
    }

    pub fn given(mut self, predicate: &str, rows: impl IntoIterator<Item: AsRef<[i64]>>) -> Self {
        self.inputs.insert(predicate.to_owned(), rows.into_iter().map(int_row).collect());
        self
    }

    pub fn derives(mut self, predicate: &str, rows: impl IntoIterator<Item: AsRef<[i64]>>) -> Self {
        self.expected.insert(predicate.to_owned(), rows.into_iter().map(int_row).collect());
        self
    }

    pub fn wanted(&self) -> Vec<&str> {
        self.expected.keys().map(String::as_str).collect()
    }

    /// A database that holds the program and its inputs.
    pub fn load(&self, options: Options) -> Result<Database, Error> {
        let program = corsac::Program::from_text("case.logic", &self.text)?;
        let mut database = Database::open(&program, options)?;
        for (predicate, rows) in &self.inputs {
            database.insert(predicate, rows.iter().map(engine_row))?;
        }
        Ok(database)
    }
}

/// The program, with its short inputs as facts, so that the command line can run it.
impl Display for Case {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.text)?;
        for (predicate, rows) in &self.inputs {
            if rows.len() > PRINTED_ROWS {
                writeln!(f, "// {} rows are inserted into {predicate}.", rows.len())?;
            } else {
                let facts = rows.iter().map(|row| format!("{predicate}({}).", row.iter().format(", ")));
                writeln!(f, "{}", facts.format(" "))?;
            }
        }
        write!(f, "// Evaluated: {}.", self.expected.keys().format(", "))
    }
}

pub fn int_row(ints: impl AsRef<[i64]>) -> Row {
    ints.as_ref().iter().copied().map(Value::Int).collect()
}

pub fn engine_row(row: &Row) -> Vec<corsac::Value> {
    let convert = |value: &Value| match *value {
        Value::Int(int) => corsac::Value::Int(int),
        Value::String(text) => corsac::Value::String(text.to_owned()),
    };
    row.iter().map(convert).collect()
}
