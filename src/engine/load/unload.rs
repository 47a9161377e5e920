//! Brings the results of a live database's job back from the device, with the values that it has made.

use std::collections::HashMap;
use std::sync::Arc;

use corsac_frontend::{Builtin, Expr, Literal, PredicateId, Program, Rule, Term, Type};
use corsac_kernel_ir::{Coding, Domain};
use corsac_live::{Base, Job, Symbols};
use corsac_planner::{input_of, result_of};
use corsac_primitives::Heap;
use corsac_primitives::packed::Narrow;
use corsac_runtime::Store;

use super::Loaded;
use crate::Error;
use crate::engine::Engine;
use crate::engine::failure::device_error;

impl Engine {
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
            // What has spilled is too large to sort on the device.
            let (device, log) =
                if log.is_resident() { (device, log) } else { (device.backing(), log.copy_to_host(device)?) };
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
