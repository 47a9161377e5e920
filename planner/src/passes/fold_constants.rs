//! Works out constant expressions, and puts their values where they are used.
//!
//! ```text
//! map k = 2 * 3
//! join b(k, z) on k       =>     join b(6, z) on 6
//! select 1 < k
//! ```

use corsac_kernel_ir::BinaryOp;

use crate::plan::{Access, Expr, Operator, Plan, Slot, Term};

pub(super) fn fold_constants(plan: Plan) -> Plan {
    plan.map_queries(|query, _| {
        let mut known = Known(vec![None; query.names.len()]);
        query.operators.retain_mut(|operator| {
            match operator {
                Operator::Select(expr) | Operator::Map(_, expr) => known.fold(expr),
                Operator::Join(_, _, access) => known.fill_keys(access),
                Operator::Insert(_, terms) => terms.iter_mut().for_each(|term| known.fill(term)),
                Operator::Project(kept) => kept.retain(|var| known.0[var.0].is_none()),
            }
            if let Operator::Map(var, Expr::Term(Term::Constant(value))) = operator {
                known.0[var.0] = Some(*value);
                return false;
            }
            *operator != Operator::Select(Expr::TRUE)
        });
    })
}

/// The value of each variable that has only one.
struct Known(Vec<Option<i64>>);

fn value(expr: &Expr) -> Option<i64> {
    match expr {
        Expr::Term(Term::Constant(value)) => Some(*value),
        _ => None,
    }
}

impl Known {
    fn fill(&self, term: &mut Term) {
        *term = term.var().and_then(|var| self.0[var.0]).map_or(*term, Term::Constant);
    }

    fn fill_keys(&self, access: &mut Access) {
        for slot in &mut access.slots {
            if let Slot::Key(term) = slot {
                self.fill(term);
            }
        }
    }

    fn fold(&self, expr: &mut Expr) {
        match expr {
            Expr::Term(term) => self.fill(term),
            Expr::Member(access) => self.fill_keys(access),
            Expr::Rank(string) => self.fold(string),
            Expr::Not(test) => {
                self.fold(test);
                if let Some(test) = value(test) {
                    *expr = Expr::constant(1 - test);
                }
            }
            Expr::Binary(op, left, right) => {
                self.fold(left);
                self.fold(right);
                *expr = match (*op, (value(left), left), (value(right), right)) {
                    (op, (Some(left), _), (Some(right), _)) => Expr::constant(op.apply(left, right)),
                    (BinaryOp::And, (Some(1), _), (_, other))
                    | (BinaryOp::And, (_, other), (Some(1), _))
                    | (BinaryOp::Or, (Some(0), _), (_, other))
                    | (BinaryOp::Or, (_, other), (Some(0), _)) => std::mem::replace(other, Expr::FALSE),
                    (BinaryOp::And | BinaryOp::Or, (Some(decides), _), _)
                    | (BinaryOp::And | BinaryOp::Or, _, (Some(decides), _)) => Expr::constant(decides),
                    _ => return,
                };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::Pass;
    use crate::testing::check_plan;

    #[test]
    fn constants_reach_keys_and_heads_and_settle_tests() {
        let rule = "out(x, k) <- a(x, y), k = 2 * 3, b(y + 0, k), 1 < k, (k = 5 ; x / k > 1).";
        check_plan(
            rule,
            &[Pass::ConstantFolding],
            expect![[r#"
            block0:
              scan a(x, y)
                map _1 = y + 0
                select 1 < (x / 6)
                intersect b(_1, 6)
                insert out(x, 6)
              return
        "#]],
        );
    }
}
