//! Tests for a match against the set of an input's keys, where an index would have to sort the input.
//!
//! ```text
//!                                     scan b(_, k0)
//! scan a(x, y)                          insert keys#3(k0)
//!   antijoin b(_, y) on y      =>     scan a(x, y)
//!                                       subtract keys#3(y)
//! ```
//!
//! Runs after `push_projections`, which finds the joins that only test. A loop keeps its indexes, since a
//! temporary table would be made again in each round.

use corsac_kernel_ir::Version;
use indexmap::IndexMap;

use crate::plan::{
    Access, Duplicates, Expr, Guess, JoinKind, JoinMethod, Operator, Plan, Query, Role, Slot, Table, TableId,
    Term, Var,
};

pub(super) fn project_lookups(mut plan: Plan) -> Plan {
    let mut projections: IndexMap<(TableId, Vec<usize>), TableId> = IndexMap::new();
    let mut project = |access: &mut Access| {
        let (table, key) =
            (&plan.tables[access.table.0], Vec::from_iter(access.keys().map(|(column, _)| column)));
        let needs_sort = table.statistics().is_some_and(|known| !(known.sorted && access.has_leading_key()));
        if needs_sort && !key.is_empty() && !table.is_unique(access) {
            let next = TableId(plan.tables.len() + projections.len());
            access.table = *projections.entry((access.table, key)).or_insert(next);
            access.version = Version::Full;
            access.slots.retain(|slot| matches!(slot, Slot::Key(_)));
        }
    };
    for operator in plan.blocks[0].queries.iter_mut().flat_map(|query| &mut query.operators) {
        match operator {
            Operator::Join(JoinKind::Semi | JoinKind::Anti, JoinMethod::Lookup, access) => project(access),
            Operator::Select(test) => for_each_member(test, &mut project),
            _ => {}
        }
    }
    let mut first = Vec::new();
    for ((input, key), projection) in projections {
        let columns = &plan.table(input).types;
        let types = Vec::from_iter(key.iter().map(|&column| columns[column]));
        let slot = |column| key.binary_search(&column).map_or(Slot::Ignore, |at| Slot::Bind(Var(at)));
        let query = Query {
            rule: None,
            names: (0..key.len()).map(|at| format!("k{at}")).collect(),
            types: types.clone(),
            scan: Some(Access::scan(input, (0..columns.len()).map(slot).collect())),
            operators: vec![Operator::Insert(projection, (0..key.len()).map(Var).map(Term::Var).collect())],
            rows: Guess(plan.table(input).statistics().map_or(0.0, |known| known.rows as f64)),
        };
        first.push(query);
        let role = Role::Temporary(Duplicates::Harmless);
        plan.tables.push(Table { name: format!("keys#{}", projection.0), types, keys: key.len(), role });
    }
    plan.blocks[0].queries.splice(0..0, first.into_iter().rev());
    plan
}

fn for_each_member(expr: &mut Expr, visit: &mut impl FnMut(&mut Access)) {
    match expr {
        Expr::Member(access) => visit(access),
        Expr::Apply(_, arguments) => {
            arguments.iter_mut().for_each(|argument| for_each_member(argument, visit))
        }
        Expr::Term(_) | Expr::Defined(..) => {}
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::Pass;
    use crate::testing::check_plan;

    #[test]
    fn a_key_that_does_not_lead_is_projected_once() {
        check_plan(
            "out(x) <- a(x, y), !b(_, x), !b(_, y), !c(y, _).",
            &[Pass::ProjectionPushDown],
            expect![[r#"
                block0:
                  scan b(_, k0)
                    insert keys#4(k0)
                  scan a(x, y)
                    subtract keys#4(x)
                    subtract keys#4(y)
                    antijoin c(y, _) on y
                    insert out(x)
                  return
            "#]],
        );
    }
}
