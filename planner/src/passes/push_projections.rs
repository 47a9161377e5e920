//! Reads no column that nothing needs, and drops each before the next join multiplies it.
//!
//! ```text
//! scan a(x, y)                 scan a(x, y)
//!   join b(y, z) on y            join b(y, z) on y
//!   join c(z, w) on z    =>      project (x, z)
//!   join a(w, v) on w            join c(z, w) on z
//!   insert out(x)                semijoin a(w, _) on w
//!                                insert out(x)
//! ```
//!
//! Where the rows go on to be counted, they keep their duplicates. `place_cuts` then keeps the projections that pay.

use std::collections::BTreeSet;

use crate::plan::{Access, Duplicates, JoinKind, Operator, Plan, Query, Recall, Role, Slot, Table, Var};

pub(super) fn push_projections(plan: Plan) -> Plan {
    plan.map_queries(|query, tables| {
        drop_unused(query, tables);
        drop_idle_projections(query, tables);
    })
}

/// Goes backwards, and puts a projection on the live variables before each operator that multiplies rows.
fn drop_unused(query: &mut Query, tables: &[Table]) {
    let counted = query.targets().any(|table| tables[table.0].role == Role::Temporary(Duplicates::Kept));
    let mut live = BTreeSet::new();
    let mut kept = Vec::new();
    for mut operator in std::mem::take(&mut query.operators).into_iter().rev() {
        let multiplies = match &mut operator {
            Operator::Map(var, _) if !live.remove(var) => continue,
            Operator::Join(kind @ JoinKind::Inner, _, access) => {
                ignore_unused(access, &mut live);
                let unique = tables[access.table.0].is_unique(access);
                if access.binds().next().is_none() && (unique || !counted) {
                    *kind = JoinKind::Semi;
                }
                *kind == JoinKind::Inner && !unique
            }
            Operator::Range(var, _) => {
                live.remove(var);
                true
            }
            _ => false,
        };
        live.extend(operator.reads());
        kept.push(operator);
        kept.extend(
            (multiplies && !counted)
                .then(|| Operator::Project(live.iter().copied().collect(), Recall::OneRound)),
        );
    }
    query.scan.iter_mut().for_each(|scan| ignore_unused(scan, &mut live));
    query.operators = kept.into_iter().rev().collect();
}

fn ignore_unused(access: &mut Access, live: &mut BTreeSet<Var>) {
    for slot in &mut access.slots {
        if matches!(slot, Slot::Bind(var) if !live.remove(var)) {
            *slot = Slot::Ignore;
        }
    }
}

/// Removes the projections that keep every column, or that keep the keys of every row so far, and so can find no
/// duplicates.
fn drop_idle_projections(query: &mut Query, tables: &[Table]) {
    let keys = |access: &Access| tables[access.table.0].identity(access).to_vec();
    let mut identity = Vec::from_iter(query.scan.iter().flat_map(keys));
    let mut width = query.scan.iter().flat_map(Access::binds).count();
    query.operators.retain(|operator| {
        width += operator.binds().len();
        match operator {
            Operator::Join(JoinKind::Inner, _, access) => identity.extend(keys(access)),
            Operator::Range(var, _) => identity.push(Slot::Bind(*var)),
            Operator::Project(kept, _) => {
                let finds_duplicates = width > kept.len() && identity.iter().any(|slot| slot.is_lost(kept));
                if finds_duplicates {
                    (width, identity) = (kept.len(), kept.iter().copied().map(Slot::Bind).collect());
                }
                return finds_duplicates;
            }
            _ => {}
        }
        true
    });
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::testing::plan_with;

    #[test]
    fn columns_go_early_and_a_join_that_adds_none_is_a_semijoin() {
        let rule = "out(x, w) <- out(x, y), b(y, z), c(z, w), a(w, v), unused = x + 1.";
        expect![[r#"
            block0:
              jump block1
            block1:
              next round block2, or at the fixpoint block3
            block2:
              scan out.delta(x, y)
                join b(y, z) on y
                project (x, z)
                join c(z, w) on z
                semijoin a(w, _) on w
                insert out(x, w)
              jump block1
            block3:
              return
        "#]]
        .assert_eq(&super::push_projections(plan_with(rule, &[])).to_string());
    }
}
