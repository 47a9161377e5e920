//! Moves each test up to where the last of its variables is bound, with the cheap ones first.
//!
//! ```text
//! scan a(x, y)                 scan a(x, y)
//!   join b(y, z) on y            select x < y
//!   subtract few(x)     =>       subtract few(x)
//!   select x < y                 join b(y, z) on y
//! ```
//!
//! Runs before `share_prefixes`, while there is no insert for a test to pass.

use corsac_frontend::{Builtin, Type};

use crate::plan::{Expr, JoinKind, Operator, Plan};

pub(super) fn push_selections(plan: Plan) -> Plan {
    plan.map_queries(|query, _| {
        // An operator that stays has the place (its position + 1, 0). A test goes just after the place of
        // its last variable.
        let mut bound_at = vec![0; query.names.len()];
        let mut placed = Vec::new();
        for (at, operator) in std::mem::take(&mut query.operators).into_iter().enumerate() {
            let ready = operator.reads().iter().map(|var| bound_at[var.0]).max().unwrap_or(0);
            operator.binds().iter().for_each(|var| bound_at[var.0] = at + 1);
            let place = match &operator {
                Operator::Select(test) if reads_text(test) => (ready, 3),
                Operator::Select(_) => (ready, 1),
                Operator::Join(JoinKind::Semi | JoinKind::Anti, ..) | Operator::Fewest(..) => (ready, 2),
                _ => (at + 1, 0),
            };
            placed.push((place, operator));
        }
        placed.sort_by_key(|(place, _)| *place);
        query.operators = placed.into_iter().map(|(_, operator)| operator).collect();
    })
}

fn reads_text(test: &Expr) -> bool {
    let mut found = false;
    test.visit(&mut |part| {
        if let Expr::Apply(builtin, _) | Expr::Defined(builtin, _) = part {
            found |= *builtin == Builtin::Like || builtin.result() == Type::String;
        }
    });
    found
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::Pass;
    use crate::testing::check_plan;

    #[test]
    fn tests_run_before_the_joins_that_they_do_not_need() {
        check_plan(
            "out(x, z) <- a(x, y), b(y, z), !few(x), x < y, x != z.",
            &[Pass::SelectionPushDown],
            expect![[r#"
                block0:
                  scan a(x, y)
                    select x < y
                    subtract few(x)
                    join b(y, z) on y
                    select x != z
                    insert out(x, z)
                  return
            "#]],
        );
    }
}
