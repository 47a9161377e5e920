//! Chooses the data structures: which tables need a set, and which indexes the lookups need.

use std::collections::BTreeSet;

use corsac_kernel_ir::{self as ir, Domain, Home, Kernel, Register, Step, VariableId, VariableKind};
use indexmap::IndexMap;
use itertools::Itertools;

use super::best::{BestValues, has_worst};
use super::registers::Registers;
use crate::distribute::Delivery;
use crate::plan::{
    Access, Block, Duplicates, JoinKind, JoinMethod, Operator, Plan, Query, Role, Slot, TableId,
};
use crate::{Catalog, result_of};

/// The variables that hold a plan's tables.
pub(super) struct Storage {
    logs: Vec<VariableId>,
    sets: Vec<Option<VariableId>>,
    best: Vec<Option<BestValues>>,
    /// The sets of derived tables, which no insert keeps up, in ascending order.
    late_sets: Vec<VariableId>,
    /// One for each table and key. It carries every column that some lookup on that key reads.
    indexes: IndexMap<(TableId, Vec<usize>), VariableId>,
    /// The logs that the rounds add to.
    pub outputs: Vec<VariableId>,
}

fn index_key(access: &Access) -> (TableId, Vec<usize>) {
    (access.table, access.keys().map(|(column, _)| column).collect())
}

/// Whether a lookup is a test in its table's set. That has the rows of the current round, which an index does not.
fn is_for_set(plan: &Plan, access: &Access) -> bool {
    access.is_whole_tuple()
        && !access.searched
        && !plan.table(access.table).member().is_some_and(|it| it.exact)
}

impl Storage {
    pub fn declare(
        plan: &Plan,
        catalog: &Catalog,
        domains: Vec<Vec<Domain>>,
        program: &mut ir::Program,
    ) -> Self {
        let mut needs_set = may_get_duplicates(plan);
        let mut uses: IndexMap<_, Vec<&Access>> = IndexMap::new();
        for (_, access) in
            plan.queries().flat_map(Query::lookups).filter(|(method, _)| *method == JoinMethod::Lookup)
        {
            let table = plan.table(access.table);
            let is_exact = table.member().is_some_and(|member| member.exact);
            let needs_log =
                is_exact && access.binds().next().is_some() && has_worst(table, &domains[access.table.0]);
            match is_for_set(plan, access) {
                _ if table.best().is_some() && table.is_unique(access) && !needs_log => {}
                true => needs_set[access.table.0] = true,
                false => uses.entry(index_key(access)).or_default().push(access),
            }
        }

        let (logs, sets, best, late_sets, indexes, outputs) = Default::default();
        let mut storage = Self { logs, sets, best, late_sets, indexes, outputs };
        let is_in_loop = |at| plan.blocks[1..].iter().any(|block| block.outgoing.contains(&TableId(at)));
        for (at, ((table, columns), needs_set)) in plan.tables.iter().zip(domains).zip(needs_set).enumerate()
        {
            let (home, sorted) = match &table.role {
                Role::Input(relation, statistics) => (Home::Input(*relation), statistics.sorted),
                Role::Output(member) if member.best.is_some() => {
                    (Home::Working(result_of(member.predicate)), false)
                }
                Role::Output(member) => (Home::Output(result_of(member.predicate)), false),
                Role::Outgoing(it) if it.delivery.is_sent() && is_in_loop(at) => (Home::Outgoing, false),
                Role::Temporary(_) | Role::Derived(..) | Role::Outgoing(_) => (Home::Scratch, false),
            };
            let best = match home {
                Home::Working(relation) => BestValues::declare(program, catalog, table, &columns, relation),
                _ => None,
            };
            let pinned = table.role == Role::Temporary(Duplicates::Dropped) && needs_set;
            let log = ir::Log { columns, home, sorted, pinned };
            let log = program.declare(table.name.clone(), VariableKind::Log(log));
            let set = (needs_set && best.is_none()).then(|| declare_set(program, log));
            storage.logs.push(log);
            storage.sets.push(set);
            storage.best.push(best);
            storage.late_sets.extend(set.filter(|_| matches!(table.role, Role::Derived(..))));
            storage.outputs.extend(table.member().map(|_| log));
        }
        for ((table, key), uses) in uses {
            let mut payload =
                BTreeSet::from_iter(uses.iter().flat_map(|access| access.binds()).map(|(column, _)| column));
            if plan.table(table).best().is_some() {
                // It takes the whole row to tell whether that is stale.
                payload.extend((0..plan.table(table).types.len()).filter(|column| !key.contains(column)));
            }
            let name = format!("{}[{}]", plan.table(table).name, key.iter().format(","));
            let growing = matches!(plan.table(table).role, Role::Output(..));
            let index = ir::Index {
                unique: !growing && (0..plan.table(table).keys).all(|column| key.contains(&column)),
                log: storage.log(table),
                key: key.clone(),
                payload: payload.into_iter().collect(),
                growing,
                searched: uses.iter().all(|access| access.searched),
            };
            storage.indexes.insert((table, key), program.declare(name, VariableKind::Index(index)));
        }
        storage
    }

    pub fn log(&self, table: TableId) -> VariableId {
        self.logs[table.0]
    }

    pub fn set(&self, table: TableId) -> Option<VariableId> {
        self.sets[table.0]
    }

    pub fn best(&self, table: TableId) -> Option<&BestValues> {
        self.best[table.0].as_ref()
    }

    /// The step that offers a table a row, which lies within its columns.
    pub fn insert(&self, registers: &mut Registers, table: TableId, tuple: Vec<Register>) -> Step {
        match self.best(table) {
            Some(best) => best.improve(registers, self.log(table), tuple),
            None => Step::Emit { log: self.log(table), set: self.set(table), tuple },
        }
    }

    /// The best values that an access reads in place, by their keys. Any other goes through an index on their log.
    pub fn best_by_key(&self, plan: &Plan, access: &Access) -> Option<&BestValues> {
        let is_indexed = || access.binds().next().is_some() && self.indexes.contains_key(&index_key(access));
        self.best(access.table).filter(|_| plan.table(access.table).is_unique(access) && !is_indexed())
    }

    /// The set or the index that answers a lookup.
    pub fn serving(&self, plan: &Plan, access: &Access) -> VariableId {
        self.set(access.table)
            .filter(|_| is_for_set(plan, access))
            .unwrap_or_else(|| self.indexes[&index_key(access)])
    }

    /// What a block builds before its queries run. The sets and indexes of inputs are built once, in the
    /// first block. A growing index takes in each delta, in the block that uses it. Other sets are kept
    /// up by the inserts themselves, and an index on a temporary table waits for [`Self::late_builds`].
    pub fn builds(&self, program: &ir::Program, first_block: bool, block: &Block) -> Vec<Kernel> {
        let all = self.sets.iter().flatten().chain(self.indexes.values()).copied();
        let due = all.filter(|&variable| match program.log_of(variable).1.home {
            Home::Input(_) => first_block,
            Home::Output(_) | Home::Working(_) => {
                !first_block && !block.queries.is_empty() && program.as_index(variable).is_some()
            }
            Home::Cache | Home::Scratch | Home::Outgoing => false,
        });
        due.map(Kernel::Build).collect()
    }

    /// What to build just before a query: for its lookups in temporary and derived tables, which are complete
    /// by then.
    pub fn late_builds(&self, plan: &Plan, program: &ir::Program, query: &Query) -> Vec<Kernel> {
        let is_served = |(method, access): &(_, &Access)| {
            *method == JoinMethod::Lookup && self.best(access.table).is_none()
        };
        let lookups = query.lookups().into_iter().filter(is_served);
        let is_due = |used: &VariableId| {
            self.late_sets.binary_search(used).is_ok()
                || program.as_index(*used).is_some() && program.is_scratch(*used)
        };
        lookups
            .map(|(_, access)| self.serving(plan, access))
            .filter(is_due)
            .unique()
            .map(Kernel::Build)
            .collect()
    }
}

pub(super) fn scratch(
    program: &mut ir::Program,
    purpose: &str,
    columns: Vec<Domain>,
    sorted: bool,
) -> VariableId {
    let log = ir::Log { columns, home: Home::Scratch, sorted, pinned: false };
    program.declare(format!("{purpose}%{}", program.variables.len()), VariableKind::Log(log))
}

pub(super) fn declare_set(program: &mut ir::Program, log: VariableId) -> VariableId {
    program.declare(format!("{}{{}}", program[log].name), VariableKind::Set(log))
}

/// For each table, whether a row that is inserted twice has to be dropped. None can be if there is just one
/// insert, which runs once for each table, and its tuple keeps the keys of every row that multiplied it.
/// Duplicates that are harmless carry over to what scans them, since fusion may drop their table's set.
fn may_get_duplicates(plan: &Plan) -> Vec<bool> {
    let mut duplicates = vec![false; plan.tables.len()];
    let mut written = vec![false; plan.tables.len()];
    let identity = |access: &Access| plan.table(access.table).identity(access).to_vec();
    for (at, block) in plan.blocks.iter().enumerate() {
        for query in &block.queries {
            let mut read = Vec::from_iter(query.scan.iter().flat_map(identity));
            let inherits = query.scan.as_ref().is_some_and(|scan| {
                plan.table(scan.table).role == Role::Temporary(Duplicates::Harmless)
                    && duplicates[scan.table.0]
            });
            for operator in &query.operators {
                match operator {
                    Operator::Join(JoinKind::Inner, _, access) => read.extend(identity(access)),
                    Operator::Range(var, _) => read.push(Slot::Bind(*var)),
                    Operator::Insert(table, _)
                        if plan.table(*table).role != Role::Temporary(Duplicates::Kept) =>
                    {
                        let kept = operator.reads();
                        let loses = read.iter().any(|slot| slot.is_lost(&kept));
                        let repeats = at > 0 && matches!(plan.table(*table).role, Role::Output(..));
                        duplicates[table.0] |=
                            std::mem::replace(&mut written[table.0], true) || loses || repeats || inherits;
                    }
                    _ => {}
                }
            }
        }
        for (table, outgoing) in
            block.outgoing.iter().filter_map(|&it| Some((it, plan.table(it).outgoing()?)))
        {
            let may_repeat = at > 0 || outgoing.delivery == Delivery::Send || duplicates[table.0];
            duplicates[outgoing.member.0] |=
                std::mem::replace(&mut written[outgoing.member.0], true) || may_repeat;
        }
    }
    duplicates
}
