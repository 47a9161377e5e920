//! Lowers a query to one kernel for each operator. Each reads the log that the one before it wrote.

use corsac_kernel_ir::{
    self as ir, BinaryOp, Domain, Home, Kernel, Pipeline, Step, VariableId, VariableKind, Version,
};

use super::origin_of;
use super::storage::{Storage, declare_set};
use super::values::Values;
use crate::Catalog;
use crate::plan::{Access, Expr, JoinKind, JoinMethod, Operator, Query, Var};

/// The rows between two operators: a log, and the column of each variable.
struct Stream {
    source: Option<(VariableId, Version)>,
    columns: Vec<(usize, Var)>,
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
                let matches = scratch(program, "matches", vec![Domain::ROWS; 2]);
                let (right, key) = (storage.log(access.table), access.keys().count());
                kernels.push(Kernel::MergeMatch { left, right, key, matches });
                Some(matches)
            }
            _ => None,
        };
        let mut values =
            Values::new(Pipeline::new(stream.source, origin_of(query.rule)), program, storage, catalog);
        if let Some((log, _)) = stream.source {
            values.load(log, stream.columns);
        }
        apply(operator, merge, &mut values);
        let (mut pipeline, vars) = values.finish();

        if at + 1 == query.operators.len() {
            kernels.push(Kernel::Pipeline(pipeline));
            break;
        }
        let tuple = Vec::from_iter(vars.values().copied());
        let log =
            scratch(program, "stream", tuple.iter().map(|&register| pipeline.domain(register)).collect());
        let set = matches!(operator, Operator::Project(_)).then(|| declare_set(program, log));
        pipeline.steps.push(Step::Emit { log, set, tuple });
        kernels.push(Kernel::Pipeline(pipeline));
        stream =
            Stream { source: Some((log, Version::Full)), columns: vars.into_keys().enumerate().collect() };
    }
    kernels
}

fn scratch(program: &mut ir::Program, purpose: &str, columns: Vec<Domain>) -> VariableId {
    let log = ir::Log { columns, home: Home::Scratch, sorted: false };
    program.declare(format!("{purpose}%{}", program.variables.len()), VariableKind::Log(log))
}

/// `merge` holds the matches of a merge join.
fn apply(operator: &Operator, merge: Option<VariableId>, values: &mut Values) {
    match operator {
        Operator::Select(test) => {
            let condition = values.expr(test);
            values.push(Step::Filter { condition });
        }
        Operator::Map(var, expr) => values.define(*var, expr),
        Operator::Project(kept) => values.keep(kept),
        Operator::Join(kind, _, access) => match merge {
            Some(matches) => merge_join(*kind, access, matches, values),
            None => lookup_join(*kind, access, values),
        },
        Operator::Insert(table, terms) => {
            let (log, set) = (values.storage.log(*table), values.storage.set(*table));
            let tuple = values.for_columns(log, terms.iter().copied().enumerate());
            values.push(Step::Emit { log, set, tuple });
        }
    }
}

fn lookup_join(kind: JoinKind, access: &Access, values: &mut Values) {
    let member = || Expr::Member(access.clone());
    match kind {
        JoinKind::Inner => {
            let index = values.storage.serving(access);
            let key = values.for_columns(index, access.keys());
            values.push(Step::Probe { index, version: access.version, key });
            values.load(index, access.binds());
        }
        JoinKind::Semi => apply(&Operator::Select(member()), None, values),
        JoinKind::Anti => apply(&Operator::Select(Expr::Not(member().into())), None, values),
    }
}

fn merge_join(kind: JoinKind, access: &Access, matches: VariableId, values: &mut Values) {
    let [first, end] = [0, 1].map(|column| values.column(matches, column));
    let op = match kind {
        JoinKind::Inner => {
            let log = values.storage.log(access.table);
            values.push(Step::Range { log, first, end });
            return values.load(log, access.binds());
        }
        JoinKind::Semi => BinaryOp::NotEqual,
        JoinKind::Anti => BinaryOp::Equal,
    };
    let condition = values.binary(op, first, end);
    values.push(Step::Filter { condition });
}
