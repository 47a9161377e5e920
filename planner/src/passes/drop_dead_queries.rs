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
//! Runs before `share_prefixes`, while inserts come only at the ends of queries.

use crate::plan::{Access, Expr, JoinKind, Operator, Plan, Query, Role, TableId};

pub(super) fn drop_dead_queries(mut plan: Plan) -> Plan {
    // A derived table is empty if its intake is, and reading it reads that.
    let intake = Vec::from_iter((0..plan.tables.len()).map(|at| plan.intake(TableId(at)).0));
    let temporary = Vec::from_iter(plan.tables.iter().map(|table| matches!(table.role, Role::Temporary(_))));
    let empty_input = plan.tables.iter().map(|table| table.statistics().is_some_and(|known| known.rows == 0));
    let mut empty = Vec::from_iter(empty_input.zip(&temporary).map(|(empty, &temporary)| empty || temporary));
    let mut unread = temporary;
    for block in &mut plan.blocks {
        block.queries.retain_mut(|query| {
            let is_empty = |access: &Access| empty[intake[access.table.0]];
            let alive = can_have_rows(query, is_empty);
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
                let lookups = query.lookups().into_iter().map(|(_, access)| access);
                lookups.chain(&query.scan).for_each(|access| unread[intake[access.table.0]] = false);
            }
            needed
        });
        block.queries.reverse();
    }
    plan
}

fn can_have_rows(query: &Query, is_empty: impl Fn(&Access) -> bool) -> bool {
    let stops_all = |operator: &Operator| match operator {
        Operator::Select(test) => *test == Expr::FALSE,
        Operator::Join(JoinKind::Inner | JoinKind::Semi, _, access) => is_empty(access),
        _ => false,
    };
    !query.operators.iter().any(stops_all) && !query.scan.as_ref().is_some_and(&is_empty)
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
}
