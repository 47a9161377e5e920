//! Columns that add up along a path, and so can be added from either end.

use corsac_frontend::{ArithOp, Builtin, CompareOp, Expr, Literal, Rule, Term, Type, Value};
use corsac_values::Decimal;

use super::family::Family;
use crate::walk;

/// Whether sums of a type may be bracketed in any way. Floats round, and a decimal that overflows drops its
/// row, except among best values, where that is an error.
pub(super) fn can_regroup(ty: Type, family: &Family) -> bool {
    ty == Type::Int || ty == Type::Decimal && family.has_best
}

pub(super) fn zero(ty: Type) -> Term {
    Term::Constant(Decimal::new(0).filter(|_| ty == Type::Decimal).map_or(Value::Int(0), Value::Decimal))
}

/// Adds `after = before + term` to a body, and gives those two new variables.
pub(super) fn add_to(rule: &mut Rule, term: &Term) -> [Term; 2] {
    let ty = walk::type_of(term, &rule.variables);
    let [before, after] =
        ["before", "after"].map(|it| Term::Variable(walk::fresh(&mut rule.variables, it, ty)));
    let operands = [&before, term].map(|term| Expr::Term(term.clone()));
    let total = Expr::Apply(Builtin::Arithmetic(ArithOp::Add, ty), operands.into());
    rule.body.push(walk::equation(after.clone(), total, ty));
    [before, after]
}

/// The total and the two operands of `total = a + b`.
pub(super) fn as_sum(literal: &Literal) -> Option<[&Term; 3]> {
    let Literal::Compare(test) = literal else { return None };
    [(&test.left, &test.right), (&test.right, &test.left)].into_iter().find_map(|sides| {
        let (Expr::Term(total), Expr::Apply(Builtin::Arithmetic(ArithOp::Add, _), operands)) = sides else {
            return None;
        };
        let [Expr::Term(a), Expr::Term(b)] = &operands[..] else { return None };
        (test.op == CompareOp::Equal).then_some([total, a, b])
    })
}
