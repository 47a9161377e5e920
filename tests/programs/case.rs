//! A program with its inputs and the right answers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};

use corsac::{Database, Datetime, Decimal, Error, Float, Options, Pass};
use itertools::Itertools;

use crate::oracle::{self, Fault};
use crate::syntax::Program;
use crate::value::{Row, Value};

/// Inputs longer than this are left out of a failure's report.
const PRINTED_ROWS: usize = 100;

#[derive(Default)]
pub struct Case {
    pub text: String,
    pub inputs: BTreeMap<String, Vec<Row>>,
    /// The predicates to evaluate, with the rows that they must hold.
    pub expected: BTreeMap<String, BTreeSet<Row>>,
    /// The error that evaluating them must end in.
    pub fault: Option<Fault>,
    /// Whether it is too much work to run in every configuration.
    pub heavy: bool,
    /// The passes without which it would not end in time.
    pub needs: Vec<Pass>,
}

impl Case {
    /// A case whose inputs and answers are yet to be given.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A case that expects what the oracle says, of every predicate.
    pub fn from_oracle(program: &Program) -> Self {
        let model = oracle::evaluate(program);
        let mut case = Self { fault: model.as_ref().err().cloned(), ..Self::new(program.to_string()) };
        for predicate in &program.predicates {
            if !predicate.inputs.is_empty() {
                case.inputs.insert(predicate.name.clone(), predicate.inputs.clone());
            }
            let rows = model.iter().flat_map(|model| model.rows(&predicate.name));
            case.expected.insert(predicate.name.clone(), rows.cloned().collect());
        }
        case
    }

    pub fn given(self, predicate: &str, rows: impl IntoIterator<Item: AsRef<[i64]>>) -> Self {
        self.given_values(predicate, rows.into_iter().map(int_row))
    }

    pub fn given_values(mut self, predicate: &str, rows: impl IntoIterator<Item: Into<Row>>) -> Self {
        self.inputs.insert(predicate.to_owned(), rows.into_iter().map_into().collect());
        self
    }

    pub fn derives(self, predicate: &str, rows: impl IntoIterator<Item: AsRef<[i64]>>) -> Self {
        self.derives_values(predicate, rows.into_iter().map(int_row))
    }

    pub fn derives_values(mut self, predicate: &str, rows: impl IntoIterator<Item: Into<Row>>) -> Self {
        self.expected.insert(predicate.to_owned(), rows.into_iter().map_into().collect());
        self
    }

    pub fn fails(mut self, predicate: &str, fault: Fault) -> Self {
        self.expected.insert(predicate.to_owned(), BTreeSet::new());
        Self { fault: Some(fault), ..self }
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

/// The row less its entities, which the engine numbers as it likes.
pub fn engine_row(row: &Row) -> Vec<corsac::Value> {
    let convert = |value: &Value| {
        Some(match value {
            Value::Int(int) => corsac::Value::Int(*int),
            Value::Decimal(units) => corsac::Value::Decimal(Decimal::new(*units, 18).expect("it fits")),
            Value::Float(float) => corsac::Value::Float(Float::new(float.get()).expect("it is no NaN")),
            Value::Boolean(boolean) => corsac::Value::Boolean(*boolean),
            Value::Datetime(time) => corsac::Value::Datetime(Datetime::from_micros(*time).expect("it fits")),
            Value::String(text) => corsac::Value::String(text.to_string()),
            Value::Entity(_) => return None,
        })
    };
    row.iter().filter_map(convert).collect()
}
