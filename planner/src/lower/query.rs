//! Lowers a query to one kernel for each operator. Each reads the log that the one before it wrote.

use corsac_kernel_ir::{self as ir, BinaryOp, Domain, Kernel, Pipeline, Register, Step, VariableId, Version};

use super::origin_of;
use super::registers::Registers;
use super::storage::{Storage, declare_set, scratch};
use super::values::Values;
use crate::Catalog;
use crate::plan::{Access, Expr, JoinKind, JoinMethod, Operator, Query, Term, Var};

/// The rows between two operators: a log, and the column of each variable.
struct Stream {
    source: Option<(VariableId, Version)>,
    columns: Vec<(usize, Var)>,
}

/// Where the tables of a plan are.
struct Tables<'a> {
    program: &'a ir::Program,
    storage: &'a Storage,
}

pub(super) fn lower(
    query: &Query,
    storage: &Storage,
    catalog: &Catalog,
    program: &mut ir::Program,
) -> Vec<Kernel> {
    let mut stream = Stream {
        source: query.scan.as_ref().map(|scan| (storage.log(scan.table), scan.version)),
        columns: query.scan.iter().flat_map(Access::binds).collect(),
    };
    let mut kernels = storage.late_builds(program, query);
    for (at, operator) in query.operators.iter().enumerate() {
        let merge = match (operator, stream.source) {
            (Operator::Join(_, JoinMethod::Merge, access), Some((left, _))) => {
                let matches = scratch(program, "matches", vec![Domain::ROWS; 2], false);
                let (right, key) = (storage.log(access.table), access.keys().count());
                kernels.push(Kernel::MergeMatch { left, right, key, matches });
                Some(matches)
            }
            _ => None,
        };
        let registers = Registers::new(Pipeline::new(stream.source, origin_of(query.rule)), catalog);
        let (mut values, tables) = (Values::new(registers, &query.types), Tables { program, storage });
        if let Some((log, _)) = stream.source {
            tables.bind(&mut values, log, stream.columns);
        }
        tables.apply(&mut values, operator, merge);
        let (mut pipeline, vars) = (values.registers.pipeline, values.vars);

        if at + 1 == query.operators.len() {
            kernels.push(Kernel::Pipeline(pipeline));
            break;
        }
        let tuple = Vec::from_iter(vars.values().copied());
        let columns = tuple.iter().map(|&register| pipeline.domain(register)).collect();
        let log = scratch(program, "stream", columns, false);
        let set = matches!(operator, Operator::Project(_)).then(|| declare_set(program, log));
        pipeline.steps.push(Step::Emit { log, set, tuple });
        kernels.push(Kernel::Pipeline(pipeline));
        stream =
            Stream { source: Some((log, Version::Full)), columns: vars.into_keys().enumerate().collect() };
    }
    kernels
}

/// A column of the current row.
pub(super) fn load(
    registers: &mut Registers,
    program: &ir::Program,
    from: VariableId,
    column: usize,
) -> Register {
    registers.pipeline.compute(program.columns(from)[column], |to| Step::Load { to, from, column })
}

impl Tables<'_> {
    /// `merge` holds the matches of a merge join.
    fn apply(&self, values: &mut Values, operator: &Operator, merge: Option<VariableId>) {
        match operator {
            Operator::Select(test) => {
                let condition = self.test(values, test);
                values.registers.filter(condition);
            }
            Operator::Require(test) => {
                let condition = self.test(values, test);
                values.registers.push(Step::Require { condition });
            }
            Operator::Map(var, expr) => values.define(*var, expr),
            Operator::Range(var, bounds) => values.range(*var, bounds),
            Operator::Project(kept) => values.vars.retain(|var, _| kept.contains(var)),
            Operator::Join(kind, _, access) => match merge {
                Some(matches) => self.merge_join(values, *kind, access, matches),
                None => self.lookup_join(values, *kind, access),
            },
            Operator::Insert(table, terms) => {
                let (log, set) = (self.storage.log(*table), self.storage.set(*table));
                let tuple = self.for_columns(values, log, terms.iter().enumerate());
                values.registers.push(Step::Emit { log, set, tuple });
            }
        }
    }

    fn test(&self, values: &mut Values, test: &Expr) -> Register {
        values.expr(test, &|values, access| self.member(values, access))
    }

    fn bind(&self, values: &mut Values, from: VariableId, columns: impl IntoIterator<Item = (usize, Var)>) {
        for (column, var) in columns {
            values.vars.insert(var, load(&mut values.registers, self.program, from, column));
        }
    }

    /// Each term, coded like its column of `variable`.
    fn for_columns<'t>(
        &self,
        values: &mut Values,
        variable: VariableId,
        terms: impl Iterator<Item = (usize, &'t Term)>,
    ) -> Vec<Register> {
        let coded = |(column, term): (usize, &Term)| {
            let register = values.term(term);
            values.registers.recoded(register, self.program.columns(variable)[column].coding)
        };
        terms.map(coded).collect()
    }

    fn member(&self, values: &mut Values, access: &Access) -> Register {
        let serving = self.storage.serving(access);
        let key = self.for_columns(values, serving, access.keys());
        let registers = &mut values.registers;
        match self.program.as_index(serving) {
            Some(index) if index.unique => find(registers, serving, key).1,
            Some(_) => {
                let exists = |to| Step::Exists { to, index: serving, version: access.version, key };
                registers.pipeline.compute(Domain::BOOLEAN, exists)
            }
            None => registers.pipeline.compute(Domain::BOOLEAN, |to| Step::Contains {
                to,
                set: serving,
                tuple: key,
            }),
        }
    }

    fn lookup_join(&self, values: &mut Values, kind: JoinKind, access: &Access) {
        if kind != JoinKind::Inner {
            let member = Expr::Member(access.clone());
            let test = if kind == JoinKind::Semi { member } else { member.negated() };
            return self.apply(values, &Operator::Select(test), None);
        }
        let from = self.storage.serving(access);
        let key = self.for_columns(values, from, access.keys());
        if self.program.as_index(from).is_some_and(|index| !index.unique) {
            values.registers.push(Step::Probe { index: from, version: access.version, key });
            return self.bind(values, from, access.binds());
        }
        let (row, found) = find(&mut values.registers, from, key);
        values.registers.filter(found);
        for (column, var) in access.binds() {
            let fetch = |to| Step::Fetch { to, from, column, row };
            values
                .vars
                .insert(var, values.registers.pipeline.compute(self.program.columns(from)[column], fetch));
        }
    }

    fn merge_join(&self, values: &mut Values, kind: JoinKind, access: &Access, matches: VariableId) {
        let [first, end] = [0, 1].map(|column| load(&mut values.registers, self.program, matches, column));
        let op = match kind {
            JoinKind::Inner => {
                let log = self.storage.log(access.table);
                values.registers.push(Step::Range { log: Some(log), first, end });
                return self.bind(values, log, access.binds());
            }
            JoinKind::Semi => BinaryOp::NotEqual,
            JoinKind::Anti => BinaryOp::Equal,
        };
        let condition = values.registers.binary(op, first, end);
        values.registers.filter(condition);
    }
}

/// The row of a unique index that has a key, and whether there is one.
fn find(registers: &mut Registers, index: VariableId, key: Vec<Register>) -> (Register, Register) {
    let row = registers.pipeline.compute(Domain::range(-1, i64::MAX), |to| Step::Find { to, index, key });
    (row, registers.with_int(BinaryOp::NotEqual, row, -1))
}
