//! Keeps an overflow among best values an error, as far as those values are evaluated.
//!
//! The front end drops an overflowing binding in the loop, and has a constraint look for one among the final
//! values. Such a check asks for nothing, and reads whatever copies there are. A method that adds up a path in
//! another order makes other sums, which get tests and checks of their own.

use std::collections::BTreeSet;

use corsac_frontend::{
    ArithOp, Atom, Builtin, CompareOp, Comparison, Constraint, Disjunction, Expr, Literal, Negation,
    PredicateId, Program, Rule, RuleId, Term, Type, Value,
};

use super::draft::{Draft, Mark, renamed};
use super::family::Family;
use super::sums::as_sum;
use crate::keys::Variables;
use crate::walk;

/// The `readers` of a family that only look for an overflow in it.
pub(super) fn checks_among(program: &Program, readers: &BTreeSet<RuleId>, family: &Family) -> Vec<RuleId> {
    let own = program.constraints.iter().filter(|it| it.overflow_in.is_some_and(|it| family.is_member(it)));
    let violations = BTreeSet::from_iter(own.map(|constraint| constraint.violations));
    let is_check = |&rule: &RuleId| program[rule].heads.iter().all(|it| violations.contains(&it.predicate));
    readers.iter().copied().filter(is_check).collect()
}

/// Makes a check read every copy of each member. One that nothing asks for gets an empty copy.
pub(super) fn follow(draft: &mut Draft, check: RuleId, family: &Family) {
    let mut unasked = BTreeSet::new();
    draft.program[check].for_each_atom(|atom| _ = unasked.insert(atom.predicate));
    unasked.retain(|read| family.is_member(*read) && !draft.copies.contains_key(read));
    for member in unasked {
        let empty = draft.add_relation(member, "none", draft.program[member].columns.clone());
        draft.copies.insert(member, vec![empty]);
    }
    let copies = &draft.copies;
    walk::leaves_mut(&mut draft.program.rules[check.0].body, &mut |literal| match literal {
        Literal::Atom(atom) if family.is_member(atom.predicate) => {
            let in_copy = |&copy| vec![Literal::Atom(renamed(atom, copy))];
            let mut branches = Vec::from_iter(copies[&atom.predicate].iter().map(in_copy));
            let shared = Variables::from_iter(atom.variables()).into_iter().collect();
            *literal = match branches.len() {
                1 => branches[0].remove(0),
                _ => Literal::Or(Disjunction { shared, branches }),
            };
        }
        _ => {}
    });
}

/// The family less the tests that keep the sums in its best values from wrapping.
pub(super) fn unguarded(family: &Family) -> Family {
    let mut unguarded = family.clone();
    let clauses = unguarded.clauses.values_mut().flatten();
    for clause in clauses.filter(|clause| family.has_best && !clause.calls.is_empty()) {
        let sums = clause.rest.body.iter().filter_map(as_sum);
        let sums = sums.filter(|[total, ..]| clause.head.terms.last() == Some(total));
        let operands = sums.flat_map(|[total, a, b]| [[total, a, b], [total, b, a]]);
        let tests =
            Vec::from_iter(operands.flat_map(|[total, a, b]| wrap_tests(&Expr::Term(total.clone()), a, b)));
        clause.rest.body.retain(|literal| !tests.contains(literal));
    }
    unguarded
}

/// The spellings of the test that `total`, which is `a + b`, has not wrapped. The first always serves.
fn wrap_tests(total: &Expr, a: &Term, b: &Term) -> Vec<Literal> {
    let compare = |op, left, right, ty| Literal::Compare(Comparison { op, left, right, ty });
    let less = |left, right| Expr::Apply(Builtin::Compare(CompareOp::Less, Type::Int), vec![left, right]);
    let [a, addend, zero] = [a, b, &Term::Constant(Value::Int(0))].map(|term| Expr::Term(term.clone()));
    let falls_if = |sign| compare(CompareOp::Equal, less(total.clone(), a.clone()), sign, Type::Boolean);
    let mut tests = vec![falls_if(less(addend, zero))];
    if let Term::Constant(Value::Int(addend)) = *b {
        let op = if addend < 0 { CompareOp::Less } else { CompareOp::GreaterOrEqual };
        tests.push(falls_if(Expr::Term(Term::Constant(Value::Boolean(addend < 0)))));
        tests.push(compare(op, total.clone(), a.clone(), Type::Int));
    }
    tests
}

/// Adds a test and a check for each sum over a best value of `member` in the rules since `mark`.
pub(super) fn guard_sums(draft: &mut Draft, member: PredicateId, mark: Mark) {
    let mut constraints = draft.program.constraints.iter();
    let Some(stated) = constraints.find(|it| it.overflow_in == Some(member)).cloned() else { return };
    for at in mark.rules..draft.program.rules.len() {
        let mut check = draft.program.rules[at].clone();
        let Some((position, [total, a, b])) = improving_sum(&draft.program, &check, member) else { continue };
        let ty = walk::type_of(&total, &check.variables);
        let operands = [&a, &b].map(|term| Expr::Term(term.clone()));
        let sum = Expr::Apply(Builtin::Arithmetic(ArithOp::Add, ty), operands.into());
        let fits = if ty == Type::Int {
            draft.program.rules[at].body.push(wrap_tests(&Expr::Term(total), &a, &b).swap_remove(0));
            wrap_tests(&sum, &a, &b).swap_remove(0)
        } else {
            Literal::Compare(Comparison { op: CompareOp::Equal, left: sum.clone(), right: sum, ty })
        };
        let shared = Variables::from_iter(fits.variables()).into_iter().collect();
        check.body[position] = Literal::Not(Negation { shared, body: vec![fits] });

        let violations = draft.add_relation(stated.violations, "sum", vec![]);
        draft.add_rule(Rule { heads: vec![Atom { predicate: violations, terms: vec![] }], ..check });
        draft.program.constraints.push(Constraint { violations, ..stated.clone() });
    }
}

/// The equation that makes the value of a rule's head from that of a part of `member`: its position, its total,
/// that value and the addend.
fn improving_sum(program: &Program, rule: &Rule, member: PredicateId) -> Option<(usize, [Term; 3])> {
    let is_best = |atom: &Atom| {
        program[atom.predicate].hidden == Some(member) && program[atom.predicate].best.is_some()
    };
    let before = rule.body.iter().find_map(|literal| match literal {
        Literal::Atom(atom) if is_best(atom) => atom.terms.last(),
        _ => None,
    })?;
    rule.body.iter().enumerate().find_map(|(at, literal)| {
        let [total, a, b] = as_sum(literal)?;
        let addend = [(a, b), (b, a)].into_iter().find(|(one, _)| *one == before)?.1;
        Some((at, [total, before, addend].map(Term::clone)))
    })
}
