//! Checks what the passes and lowering rely on.
//!
//! - A variable is bound once, before it is read, and is not read after a projection drops it.
//! - Each use of a table has as many columns as the table. A scan has no keys, and only an inner join binds.
//! - Inputs and derived tables are never written, and a query ends with an insert.
//! - A merge join follows a scan, with no cut in between.

use std::collections::BTreeSet;

use crate::plan::{Access, JoinKind, JoinMethod, Operator, Plan, Query, Role};
use crate::print::Printer;

/// Every broken invariant, each with its place.
pub(crate) fn verify(plan: &Plan) -> Vec<String> {
    let blocks = plan.blocks.iter().enumerate();
    let queries =
        blocks.flat_map(|(b, block)| block.queries.iter().enumerate().map(move |(q, query)| (b, q, query)));
    let place = |(b, q, query)| {
        faults(plan, query).into_iter().map(move |fault| format!("block{b}, query {q}: {fault}"))
    };
    queries.flat_map(place).collect()
}

fn faults(plan: &Plan, query: &Query) -> Vec<String> {
    let mut faults = Vec::new();
    let misfits = |access: &Access| access.slots.len() != plan.table(access.table).types.len();
    if query.scan.as_ref().is_some_and(|scan| misfits(scan) || scan.keys().next().is_some()) {
        faults.push("its scan has a key, or the wrong number of columns".to_owned());
    }
    if !matches!(query.operators.last(), Some(Operator::Insert(..))) {
        faults.push("it does not end with an insert".to_owned());
    }
    let mut bound = BTreeSet::from_iter(query.scan.iter().flat_map(Access::binds).map(|(_, var)| var));
    for (at, operator) in query.operators.iter().enumerate() {
        let fault = match operator {
            _ if !operator.reads().iter().all(|var| bound.contains(var)) => {
                Some("reads a variable that is not bound")
            }
            _ if !operator.binds().into_iter().all(|var| bound.insert(var)) => Some("binds a variable again"),
            Operator::Join(_, _, access) if misfits(access) => Some("has the wrong number of columns"),
            Operator::Join(JoinKind::Semi | JoinKind::Anti, _, access) if access.binds().next().is_some() => {
                Some("cannot bind")
            }
            Operator::Join(_, JoinMethod::Merge, _)
                if query.scan.is_none()
                    || query.operators[..at].iter().any(|it| matches!(it, Operator::Project(..))) =>
            {
                Some("does not follow a scan")
            }
            Operator::Insert(table, terms) if terms.len() != plan.table(*table).types.len() => {
                Some("has the wrong number of columns")
            }
            Operator::Insert(table, _)
                if matches!(plan.table(*table).role, Role::Input(..) | Role::Derived(..)) =>
            {
                Some("writes an input")
            }
            _ => None,
        };
        faults.extend(fault.map(|fault| format!("`{}` {fault}", Printer { plan, query }.operator(operator))));
        if let Operator::Project(kept, _) = operator {
            bound = kept.iter().copied().collect();
        }
    }
    faults
}

#[cfg(test)]
mod tests {
    use corsac_frontend::Value;

    use super::*;
    use crate::plan::{Expr, Slot, Term, Var};
    use crate::testing::plan_with;

    /// The first fault after damage to `scan a(x, y); join b(y, z); insert out(x, z)`.
    fn broken(damage: impl FnOnce(&mut Query)) -> String {
        let mut plan = plan_with("out(x, z) <- a(x, y), b(y, z).", &[]);
        assert_eq!(verify(&plan), Vec::<String>::new());
        damage(&mut plan.blocks[0].queries[0]);
        verify(&plan)[0].strip_prefix("block0, query 0: ").unwrap().to_owned()
    }

    fn join(query: &mut Query) -> (&mut JoinKind, &mut JoinMethod, &mut Access) {
        let Operator::Join(kind, method, access) = &mut query.operators[0] else { panic!("no join") };
        (kind, method, access)
    }

    #[test]
    fn variables_are_bound_once_and_kept() {
        let first = |operator| broken(|query| query.operators.insert(0, operator));
        assert_eq!(
            first(Operator::Project(vec![Var(1)], crate::plan::Recall::OneRound)),
            "`insert out(x, z)` reads a variable that is not bound"
        );
        assert_eq!(first(Operator::Map(Var(0), Expr::TRUE)), "`map x = true` binds a variable again");
    }

    #[test]
    fn accesses_fit_their_use() {
        assert_eq!(
            broken(|query| join(query).2.slots.push(Slot::Ignore)),
            "`join b(y, z, _) on y` has the wrong number of columns"
        );
        assert_eq!(broken(|query| *join(query).0 = JoinKind::Anti), "`antijoin b(y, z) on y` cannot bind");
        let keyed_scan = |query: &mut Query| {
            query.scan.as_mut().unwrap().slots[0] = Slot::Key(Term::Constant(Value::Int(1)))
        };
        assert_eq!(broken(keyed_scan), "its scan has a key, or the wrong number of columns");
    }

    #[test]
    fn queries_end_by_writing_a_result() {
        assert_eq!(broken(|query| query.operators.truncate(1)), "it does not end with an insert");
        let write_b = |query: &mut Query| {
            query.operators[1] = Operator::Insert(join(query).2.table, vec![Term::Constant(Value::Int(1)); 2])
        };
        assert_eq!(broken(write_b), "`insert b(1, 1)` writes an input");
    }

    #[test]
    fn a_merge_needs_the_order_of_the_scan() {
        let late_merge = |query: &mut Query| {
            *join(query).1 = JoinMethod::Merge;
            let kept = query.scan.iter().flat_map(Access::binds).map(|(_, var)| var).collect();
            query.operators.insert(0, Operator::Project(kept, crate::plan::Recall::AllRounds));
        };
        assert_eq!(broken(late_merge), "`join b(y, z) on y by merging` does not follow a scan");
    }
}
