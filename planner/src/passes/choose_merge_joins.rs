//! Joins two sorted inputs on their leading columns by merging, which needs no index and no set.
//!
//! ```text
//! scan a(x, y)                 scan a(x, y)
//!   join b(x, z) on x    =>      join b(x, z) on x by merging
//!   join c(x, w) on x            join c(x, w) on x by merging
//! ```
//!
//! A lookup of a dense key is left alone: it reads an array in order, which is a merge with nothing to store.
//!
//! Each is merged with the scanned table itself, so a chain of joins on one key stores none of its rows on the way.
//!
//! Runs after the passes that move operators, since a merge cannot come after a cut.

use corsac_kernel_ir::Domain;

use crate::plan::{Access, JoinMethod, Operator, Plan, Slot, Table};

/// A key is dense if its domain has at most this many values for each row.
const DENSE: u64 = 16;
/// A later join merges even the rows that were dropped before it, so the scan may be only this many times its size.
const LONGER_SCAN: u64 = 2;

pub(super) fn choose_merge_joins(plan: Plan) -> Plan {
    plan.map_queries(|query, tables| {
        let Some(scan) = &query.scan else { return };
        let rows = |access: &Access| tables[access.table.0].statistics().map_or(0, |known| known.rows);
        let uncut = query.operators.iter_mut().take_while(|it| !matches!(it, Operator::Project(..)));
        for (at, operator) in uncut.enumerate() {
            if let Operator::Join(_, method, joined) = operator
                && (at == 0 || rows(scan) / LONGER_SCAN <= rows(joined))
                && in_same_order(scan, joined, tables)
            {
                *method = JoinMethod::Merge;
            }
        }
    })
}

fn in_same_order(scan: &Access, joined: &Access, tables: &[Table]) -> bool {
    let sorted = |access: &Access| tables[access.table.0].statistics().filter(|known| known.sorted);
    let (Some(left), Some(right)) = (sorted(scan), sorted(joined)) else { return false };
    let key_space = Domain::last_key(joined.keys().map(|(column, _)| right.columns[column].domain));
    let is_dense = key_space.is_some_and(|last| last / DENSE < right.rows);
    let mut keys = joined.keys().enumerate().peekable();
    keys.peek().is_some()
        && !joined.searched
        && !(is_dense && tables[joined.table.0].is_unique(joined))
        && keys.all(|(at, (column, key))| {
            at == column
                && key.var().is_some_and(|var| scan.slots.get(at) == Some(&Slot::Bind(var)))
                && left.columns[at].domain.coding == right.columns[at].domain.coding
        })
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::Pass;
    use crate::testing::check_plan;

    #[test]
    fn only_leading_columns_in_the_same_order_merge() {
        let rules = "out(y, z) <- a(x, y), b(x, z).
                     out(x, y) <- a(x, y), !b(x, y).
                     out(x, y) <- a(x, y), !b(y, x).
                     out(x, z) <- a(x, y), b(y, z).
                     out(y, w) <- a(x, y), y > 3, b(x, z), c(x, w), w > z.";
        check_plan(
            rules,
            &[Pass::MergeJoins],
            expect![[r#"
                block0:
                  scan a(x, y)
                    join b(x, z) on x by merging
                    insert out(y, z)
                  scan a(x, y)
                    subtract b(x, y) by merging
                    insert out(x, y)
                  scan a(x, y)
                    subtract b(y, x)
                    insert out(x, y)
                  scan a(x, y)
                    join b(y, z) on y
                    insert out(x, z)
                  scan b(x, z)
                    join c(x, w) on x by merging
                    join a(x, y) on x by merging
                    select w > z
                    select y > 3
                    insert out(y, w)
                  return
            "#]],
        );
    }
}
