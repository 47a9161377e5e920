//! Puts the tables of a live database on the device, where they stay until they change, and brings results back.

use std::collections::HashMap;
use std::sync::Arc;

use corsac_formats::Values;
use corsac_frontend::{Builtin, Expr, Literal, PredicateId, Program, Rule, Term, Type};
use corsac_kernel_ir::{Coding, Domain};
use corsac_live::{Base, Job, Symbols};
use corsac_planner::{self as planner, Catalog, Keys, Load, Specialized, Statistics, input_of, result_of};
use corsac_primitives::packed::Narrow;
use corsac_primitives::{self as primitives, Heap, Log};
use corsac_runtime::Store;
use corsac_values::Interner;

use super::host::Table;
use super::{Loaded, Outcome, Sent, encode, send_table};
use crate::Error;
use crate::engine::Engine;
use crate::engine::failure::device_error;

/// What earlier jobs have left on the device.
#[derive(Default)]
pub(in crate::engine) struct Resident {
    tables: Vec<Copy>,
    /// The symbols, their generation, and how many there were.
    heap: Option<(Heap, u64, i64)>,
}

/// Some columns of one version of a table.
struct Copy {
    version: u64,
    columns: Vec<usize>,
    keys: Keys,
    log: Log,
    statistics: Statistics,
}

impl Resident {
    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }
}

impl Engine {
    /// As [`Self::load`], for a job.
    pub(in crate::engine) fn load_tables(
        &mut self,
        specialized: &Specialized,
        job: &mut Job,
    ) -> Result<Outcome, Error> {
        let versions = Vec::from_iter(job.inputs.iter().flatten().map(|table| table.version()));
        self.resident.tables.retain(|copy| versions.contains(&copy.version));
        let (mut store, mut catalog, mut keyless) = (Store::default(), Catalog::default(), Vec::new());
        for text in planner::strings(&specialized.program) {
            catalog.add_string(text.clone(), job.symbols.intern(text.as_bytes()));
        }
        let mut column_bytes = 0;
        for load in &specialized.loads {
            self.monitor.check()?;
            match self.copy_of(load, specialized, job).map_err(device_error)? {
                Sent::Stored(log, statistics) => {
                    column_bytes +=
                        log.count() * log.domains().iter().map(|it| it.bytes() as u64).sum::<u64>();
                    catalog.record(input_of(load.predicate), statistics);
                    store.logs.insert(input_of(load.predicate), log);
                }
                Sent::Repeated(..) if let Keys::Declared(_) = load.keys => {
                    let predicate = &job.program[job.program.owner(load.predicate)];
                    return Err(self.repeated_key_error(load.predicate, [predicate; 2], Vec::new()));
                }
                Sent::Repeated(..) => keyless.push(load.predicate),
            }
        }
        if !keyless.is_empty() {
            return Ok(Outcome::Keyless(keyless));
        }
        let generation = job.symbols.generation();
        let (heap, _, count) = match self.resident.heap.take().filter(|heap| heap.1 == generation) {
            Some(heap) => heap,
            None => {
                // What a kernel makes may be there already, whatever its type.
                let interner = Arc::new(job.symbols.interner());
                (
                    Heap::new(&*self.device, interner.clone(), true).map_err(device_error)?,
                    generation,
                    interner.len() as i64,
                )
            }
        };
        (store.heap, self.resident.heap) = (heap, Some((Heap::default(), u64::MAX, count)));
        let (loads, strings, types) = (specialized.loads.clone(), Default::default(), Vec::new());
        let loaded =
            Loaded { loads, store: store.into(), catalog, column_bytes, string_bytes: 0, strings, types };
        Ok(Outcome::Loaded(Box::new(loaded)))
    }

    fn copy_of(&mut self, load: &Load, specialized: &Specialized, job: &mut Job) -> primitives::Result<Sent> {
        let Load { predicate, columns, keys } = load;
        let input = job.inputs.get(predicate.0).copied().flatten();
        let serves = |copy: &&Copy| {
            Some(copy.version) == input.map(|it| it.version())
                && (&copy.columns, copy.keys) == (columns, *keys)
        };
        if let Some(copy) = self.resident.tables.iter().find(serves) {
            return Ok(Sent::Stored(copy.log.clone(), copy.statistics.clone()));
        }
        let stated = job.program.predicates.get(predicate.0).unwrap_or(&specialized.program[*predicate]);
        let facts = job.symbols.rows(stated.columns.len(), stated.facts.iter().map(Vec::as_slice));
        let words = |at: usize| {
            input.map_or_else(|| facts.iter().map(|row| row[at]).collect(), |table| table.column(at))
        };
        let mut table = Table { rows: input.map_or(facts.len(), |table| table.len()), ..Table::default() };
        let symbols = &*job.symbols;
        self.threads.run(|| {
            table
                .columns
                .extend(columns.iter().map(|&at| narrowed(stated.columns[at].ty, &words(at), symbols)));
            table.measure();
        });
        let sent = send_table(&*self.device, table, *keys)?;
        if let (Sent::Stored(log, statistics), Some(input)) = (&sent, input) {
            let (columns, log, statistics) = (columns.clone(), log.clone(), statistics.clone());
            self.resident.tables.push(Copy {
                version: input.version(),
                columns,
                keys: *keys,
                log,
                statistics,
            });
        }
        Ok(sent)
    }

    /// The rows of each predicate that a job wants, once it has run.
    pub(in crate::engine) fn unload(&mut self, loaded: Loaded, job: &mut Job) -> Result<Vec<Base>, Error> {
        let (device, Store { mut logs, mut heap, .. }) = (&*self.device, loaded.store.into_inner());
        let (generation, first_made) =
            (job.symbols.generation(), self.resident.heap.take().map_or(0, |heap| heap.2));
        heap.pull(device).map_err(device_error)?;
        let mut made =
            Made { heap: &heap, first_made, keys: constructors(&job.program), adopted: HashMap::new() };
        let mut unload = |id: PredicateId| {
            let log = logs
                .remove(&result_of(id))
                .or_else(|| logs.remove(&input_of(id)))
                .expect("what is wanted is kept");
            let types = Arc::<[Type]>::from_iter(job.program[id].columns.iter().map(|column| column.ty));
            let column = |(at, &ty): (usize, &Type)| {
                let column = log.column(device, at)?;
                if made.keeps(ty, column.domain()) {
                    return Ok(column);
                }
                let (coding, stored) =
                    (column.domain().coding, Narrow::download(device, &column, log.count())?);
                let words = (0..stored.rows()).map(|row| made.word(job.symbols, ty, coding, stored.get(row)));
                Narrow::of(&Vec::from_iter(words)).upload(device)
            };
            let (columns, rows) =
                (types.iter().enumerate().map(column).collect::<Result<_, _>>()?, log.count());
            drop(log);
            Base::sort(device, types, columns, rows)
        };
        let bases = job
            .wanted
            .iter()
            .map(|&id| self.monitor.check().and_then(|()| unload(id).map_err(device_error)))
            .collect();
        heap.forget();
        self.resident.heap = Some((heap, generation, first_made));
        bases
    }
}

/// A column of words, in the coding that suits a device best.
fn narrowed(ty: Type, words: &[i64], symbols: &Symbols) -> Narrow {
    if !matches!(ty, Type::Decimal | Type::Datetime) {
        return Narrow::of(words);
    }
    let values = Values::from_values(ty, words.iter().map(|&word| symbols.value(ty, word)));
    match encode::encode(ty, &[values], &mut Interner::default()) {
        boxed if boxed.domain().coding == Coding::Boxed => {
            Narrow::of(words).recode(Coding::Boxed, |code| code)
        }
        scaled => scaled,
    }
}

/// The values that a job has made, which the symbols take in as they are met.
struct Made<'a> {
    heap: &'a Heap,
    first_made: i64,
    /// The types of each constructor's keys.
    keys: HashMap<i64, Vec<Type>>,
    /// The word for each code, as an entity and as any other value.
    adopted: HashMap<(i64, bool), i64>,
}

impl Made<'_> {
    /// Whether every integer of a column is its value's word.
    fn keeps(&self, ty: Type, domain: Domain) -> bool {
        domain.coding == Domain::of(ty).coding && (!corsac_live::is_coded(ty) || domain.max < self.first_made)
    }

    fn word(&mut self, symbols: &mut Symbols, ty: Type, coding: Coding, integer: i64) -> i64 {
        if coding != Domain::of(ty).coding {
            return symbols.word(&self.heap.value(ty, coding, integer));
        }
        // An entity's keys come before it, and they can be as many deep as there were rounds.
        let mut pending = vec![(ty, integer)];
        while let Some(&(ty, code)) = pending.last() {
            if self.known(ty, code).is_some() {
                pending.pop();
            } else if ty != Type::Entity {
                self.adopted.insert((code, false), symbols.intern(self.heap.get(code)));
            } else {
                let mut parts =
                    self.heap.get(code).as_chunks().0.iter().map(|&word| i64::from_le_bytes(word));
                let constructor = parts.next().unwrap_or_default();
                let keys =
                    Vec::from_iter(self.keys.get(&constructor).into_iter().flatten().copied().zip(parts));
                match keys.iter().map(|&(ty, key)| self.known(ty, key)).collect::<Option<Vec<_>>>() {
                    Some(words) => drop(
                        self.adopted.insert((code, true), symbols.construct(constructor as usize, words)),
                    ),
                    None => pending.extend(keys),
                }
            }
        }
        self.known(ty, integer).unwrap_or(integer)
    }

    fn known(&self, ty: Type, word: i64) -> Option<i64> {
        let is_made = corsac_live::is_coded(ty) && word >= self.first_made;
        if is_made { self.adopted.get(&(word, ty == Type::Entity)).copied() } else { Some(word) }
    }
}

fn constructors(program: &Program) -> HashMap<i64, Vec<Type>> {
    fn find(rule: &Rule, conjunction: &[Literal], found: &mut HashMap<i64, Vec<Type>>) {
        for literal in conjunction {
            if let Literal::Compare(test) = literal
                && let Expr::Apply(Builtin::Construct(number), keys) = &test.right
            {
                let type_of = |key: &Expr| match key {
                    Expr::Term(Term::Variable(id)) => rule.variables[id.0].ty,
                    Expr::Term(Term::Constant(value)) => value.ty(),
                    Expr::Apply(builtin, _) => builtin.result(),
                };
                found.insert(*number as i64, keys.iter().map(type_of).collect());
            }
            literal.conjunctions().iter().for_each(|inner| find(rule, inner, found));
        }
    }
    let mut found = HashMap::new();
    program.rules.iter().for_each(|rule| find(rule, &rule.body, &mut found));
    found
}
