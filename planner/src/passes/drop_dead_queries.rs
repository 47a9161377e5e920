//! Drops the queries that can add no row, and then those whose rows nothing reads.
//!
//! ```text
//! scan a(x, y)
//!   join empty(y, z) on y
//!   insert out(x, z)          =>     scan b(x, y)
//! scan b(x, y)                         insert out(x, y)
//!   subtract empty(x, y)
//!   insert out(x, y)
//! ```
//!
//! Outside a loop, a test of an int is false too where it is so for the whole range of the input column that the int
//! comes from. Which column that is depends on the order of the joins, and every plan of a loop must keep the same rules.
//!
//! Runs before `share_prefixes`, while inserts come only at the ends of queries.

use std::collections::HashMap;

use corsac_frontend::{Builtin, Type, Value};
use corsac_kernel_ir::Coding;

use crate::plan::{Access, Expr, JoinKind, Operator, Plan, Query, Role, Table, TableId, Term, Var};

pub(super) fn drop_dead_queries(mut plan: Plan) -> Plan {
    // A derived table is empty if its intake is, and reading it reads that.
    let intake = Vec::from_iter((0..plan.tables.len()).map(|at| plan.intake(TableId(at)).0));
    let temporary = Vec::from_iter(plan.tables.iter().map(|table| matches!(table.role, Role::Temporary(_))));
    let empty_input = plan.tables.iter().map(|table| table.statistics().is_some_and(|known| known.rows == 0));
    let mut empty = Vec::from_iter(empty_input.zip(&temporary).map(|(empty, &temporary)| empty || temporary));
    let mut unread = temporary;
    for (at, block) in plan.blocks.iter_mut().enumerate() {
        block.queries.retain_mut(|query| {
            let is_empty = |access: &Access| empty[intake[access.table.0]];
            let ranges = if at == 0 { ranges(query, &plan.tables) } else { HashMap::new() };
            let alive = can_have_rows(query, &ranges, is_empty);
            if alive {
                query
                    .operators
                    .retain(|operator| !matches!(operator, Operator::Join(_, _, access) if is_empty(access)));
                query.targets().for_each(|table| empty[table.0] = false);
            }
            alive
        });
        block.queries.reverse();
        block.queries.retain(|query| {
            let needed = query.targets().any(|table| !unread[table.0]);
            if needed {
                query.accesses().for_each(|access| unread[intake[access.table.0]] = false);
            }
            needed
        });
        block.queries.reverse();
    }
    plan
}

fn can_have_rows(query: &Query, ranges: &HashMap<Var, [i64; 2]>, is_empty: impl Fn(&Access) -> bool) -> bool {
    let stops_all = |operator: &Operator| match operator {
        Operator::Select(test) => !may_hold(test, ranges),
        Operator::Join(JoinKind::Inner | JoinKind::Semi, _, access) => is_empty(access),
        _ => false,
    };
    !query.operators.iter().any(stops_all) && !query.scan.as_ref().is_some_and(&is_empty)
}

/// The least and the greatest integer of the variables that are read from inputs.
fn ranges(query: &Query, tables: &[Table]) -> HashMap<Var, [i64; 2]> {
    let joins = query.operators.iter().filter_map(|operator| match operator {
        Operator::Join(_, _, access) => Some(access),
        _ => None,
    });
    let range = |access: &Access, column: usize| {
        let domain = tables[access.table.0].statistics()?.columns[column].domain;
        (domain.coding == Coding::Scaled(1)).then_some([domain.min, domain.max])
    };
    let bound = query.scan.iter().chain(joins).flat_map(|access| access.binds().map(move |it| (access, it)));
    bound.filter_map(|(access, (column, var))| Some((var, range(access, column)?))).collect()
}

fn may_hold(test: &Expr, ranges: &HashMap<Var, [i64; 2]>) -> bool {
    let range = |side: &Expr| match side {
        Expr::Term(Term::Var(var)) => ranges.get(var).copied(),
        &Expr::Term(Term::Constant(Value::Int(value))) => Some([value; 2]),
        _ => None,
    };
    match test {
        Expr::Apply(Expr::OR, tests) => tests.iter().any(|test| may_hold(test, ranges)),
        Expr::Apply(Expr::AND, tests) => tests.iter().all(|test| may_hold(test, ranges)),
        Expr::Apply(Builtin::Compare(op, Type::Int), sides) => {
            let Some((left, right)) = range(&sides[0]).zip(range(&sides[1])) else { return true };
            let possible = left[0].cmp(&right[1]) as i8..=left[1].cmp(&right[0]) as i8;
            possible.map(|order| order.cmp(&0)).any(|order| op.holds(order))
        }
        _ => *test != Expr::FALSE,
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::Pass;
    use crate::testing::check_plan;

    #[test]
    fn empty_inputs_and_false_tests_remove_queries_and_their_helpers() {
        let rules = "out(x, z) <- a(x, y), none(y, z).
                     out(x, y) <- b(x, y), !none(x, y).
                     out(x, y) <- c(x, y), x < y, !(a(y, z), b(z, x)), 1 > 2.";
        check_plan(
            rules,
            &[Pass::ConstantFolding, Pass::DeadRules],
            expect![[r#"
            block0:
              scan b(x, y)
                insert out(x, y)
              return
        "#]],
        );
    }

    #[test]
    fn a_test_that_no_value_of_its_column_passes_is_false() {
        let rules = "out(x, y) <- a(x, y), (x > 999 ; y < 0).
                     out(x, y) <- b(x, y), x >= 999.";
        check_plan(
            rules,
            &[Pass::DeadRules],
            expect![[r#"
            block0:
              scan b(x, y)
                select x >= 999
                insert out(x, y)
              return
        "#]],
        );
    }
}
