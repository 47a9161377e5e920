//! Compiles queries, keeps the latest, and asks them.

use corsac_frontend::{Addition, Column, PredicateId, Purpose, Type, Value};
use corsac_live::{Live, Query};
use indexmap::IndexMap;
use itertools::Itertools;

use super::words;
use crate::engine::{Batch, Engine};
use crate::{Error, ErrorKind, Program};

/// Each holds a copy of the program's rules.
const MAX_QUERIES: usize = 64;

/// By text, and the names and types of the parameters. The one that was asked last is last.
pub(super) type Queries = IndexMap<(String, Vec<(String, Type)>), Compiled>;

pub(super) struct Compiled {
    query: Query,
    columns: Vec<Column>,
    parameters: Vec<PredicateId>,
}

impl Engine {
    /// The columns of a query's answer, and its rows.
    pub fn query(
        &mut self,
        program: &Program,
        text: &str,
        parameters: &[(&str, Value)],
    ) -> Result<(Vec<Column>, Vec<Batch>), Error> {
        self.with_mirror(|call, mirror| {
            let key = (
                text.to_owned(),
                parameters.iter().map(|(name, value)| ((*name).to_owned(), value.ty())).collect_vec(),
            );
            let compiled = match mirror.queries.shift_remove(&key) {
                Some(compiled) => compiled,
                None => compile(program, &mut mirror.live, text, &key.1)?,
            };
            let values = compiled
                .parameters
                .iter()
                .copied()
                .zip(parameters.iter().map(|it| it.1.clone()))
                .collect_vec();
            let answer = mirror.catch_up(call, &[]).and_then(|()| {
                mirror.live.query(call, &compiled.query, &values).map_err(|error| call.explain(error))
            });
            let columns = compiled.columns.clone();
            // The time is compiled in.
            mirror.queries.extend((!text.contains("datetime:now")).then_some((key, compiled)));
            mirror.queries.drain(..mirror.queries.len().saturating_sub(MAX_QUERIES));
            let types = columns.iter().map(|column| column.ty).collect_vec();
            Ok((columns, words::decode(&mirror.live.symbols, &types, answer?).collect()))
        })
    }
}

fn compile(
    program: &Program,
    live: &mut Live,
    text: &str,
    parameters: &[(String, Type)],
) -> Result<Compiled, Error> {
    let refused =
        |name: &str, why: &str| Error::new(ErrorKind::Usage, format!("the parameter `{name}` {why}"));
    let mut declarations = String::new();
    for (at, (name, ty)) in parameters.iter().enumerate() {
        if !name.starts_with(char::is_alphabetic) || !name.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return Err(refused(name, "needs a name that is a letter and then letters, digits or `_`"));
        } else if program.predicate(name).is_ok() || parameters[..at].iter().any(|other| other.0 == *name) {
            return Err(refused(name, "has the name of a predicate or of another parameter"));
        } else if *ty == Type::Entity {
            return Err(refused(name, "is an entity; give its reference mode, or its constructor's keys"));
        }
        declarations += &format!("{name}[] = value -> {ty}(value).\n");
    }
    let numbering = live.numbering();
    let addition =
        program.add(&[("query", text), ("parameters", &declarations)], Purpose::Query, numbering)?;
    let unanswered =
        || Error::new(ErrorKind::Program, "<query>: error: no clause derives `_`, which is the answer");
    let query = live.prepare(&addition).ok_or_else(unanswered)?;
    let find = |(name, _): &(String, Type)| {
        let position = addition.predicates.iter().position(|predicate| predicate.name == *name);
        position
            .map(|at| PredicateId(numbering.first + at))
            .ok_or_else(|| refused(name, "has the name of a predicate"))
    };
    let mut columns = query.answer().columns.clone();
    for (column, name) in columns.iter_mut().zip(variable_names(&addition)) {
        column.name = column.name.take().or(name);
    }
    Ok(Compiled { query, columns, parameters: parameters.iter().map(find).try_collect()? })
}

/// Those in the first head that derives the answer.
fn variable_names(addition: &Addition) -> impl Iterator<Item = Option<String>> {
    let heads = addition.rules.iter().flat_map(|rule| rule.heads.iter().map(move |head| (rule, head)));
    heads.filter(|(_, head)| Some(head.predicate) == addition.answer).take(1).flat_map(|(rule, head)| {
        let name = |term: &corsac_frontend::Term| Some(rule.variables[term.as_variable()?.0].name.clone());
        head.terms.iter().map(move |term| name(term).filter(|name| !name.starts_with('_')))
    })
}
