use expect_test::{Expect, expect};

use super::verify;
use crate::*;

const TEXT: &str = r#"e(x, s) -> int8(x), string(s).
e(1, "a").
p(x) <- e(x, s), x < 9, !e(y, s), (e(x, "b") ; p(x)).
q(x) <- e(x, _), !p(x).
"#;

/// Checks what the verifier finds once `damage` is done to a sound program.
fn check(damage: impl FnOnce(&mut Program), expected: Expect) {
    let mut program = compile(&[Source { name: "a".into(), text: TEXT.into() }]).unwrap();
    damage(&mut program);
    expected.assert_eq(&verify(&program).join("\n"));
}

fn comparison(program: &mut Program) -> &mut Comparison {
    let Literal::Compare(comparison) = &mut program.rules[0].body[1] else { panic!("see TEXT") };
    comparison
}

fn negation(program: &mut Program) -> &mut Negation {
    let Literal::Not(negation) = &mut program.rules[0].body[2] else { panic!("see TEXT") };
    negation
}

fn disjunction(program: &mut Program) -> &mut Disjunction {
    let Literal::Or(disjunction) = &mut program.rules[0].body[3] else { panic!("see TEXT") };
    disjunction
}

const X: VariableId = VariableId(0);
const S: VariableId = VariableId(1);

#[test]
fn ids_refer_to_something() {
    check(
        |p| p.strings.clear(),
        expect![[r#"
            a:1:1: dangling id
            a:3:1: dangling id"#]],
    );
    check(|p| p.rules[1].heads[0].predicate = PredicateId(3), expect!["a:4:1: dangling id"]);
    check(|p| p.rules[1].variables.clear(), expect!["a:4:1: dangling id"]);
    check(|p| p.strata[1].rules.push(RuleId(2)), expect!["stratum 1: dangling id"]);
}

#[test]
fn facts_and_atoms_fit_their_columns() {
    check(|p| p.predicates[0].facts[0].truncate(1), expect!["a:1:1: a fact does not match the columns"]);
    check(
        |p| p.predicates[0].facts[0][1] = Constant::Int(0),
        expect!["a:1:1: a fact does not match the columns"],
    );
    check(|p| p.predicates[0].facts[0][0] = Constant::Int(128), expect!["a:1:1: a fact is out of range"]);
    check(|p| p.rules[0].heads[0].terms.clear(), expect!["a:3:1: an atom does not match the columns"]);
    check(|p| p.rules[1].variables[1].ty = Type::Int, expect!["a:4:1: an atom does not match the columns"]);
}

#[test]
fn comparisons_have_one_type() {
    let s = || Expr::Term(Term::Variable(S));
    check(|p| comparison(p).right = s(), expect!["a:3:1: a comparison mixes types"]);
    check(
        |p| comparison(p).right = Expr::Binary(ArithOp::Add, s().into(), s().into()),
        expect!["a:3:1: a comparison mixes types"],
    );
}

#[test]
fn nothing_is_empty() {
    check(
        |p| p.rules[1].heads.clear(),
        expect![[r#"
            a:4:1: no head
            stratum 1: a member has no rule
            stratum 1: the rules are not those of the members"#]],
    );
    check(|p| disjunction(p).branches.push(Vec::new()), expect!["a:3:1: an empty conjunction"]);
    check(|p| drop(disjunction(p).branches.remove(0)), expect!["a:3:1: fewer than two branches"]);
}

#[test]
fn each_variable_has_one_name_and_one_scope() {
    check(|p| p.rules[0].variables[1].name = "x".into(), expect!["a:3:1: two variables share a name"]);
    check(|p| negation(p).shared.clear(), expect!["a:3:1: a variable does not belong to exactly one scope"]);
    check(|p| negation(p).shared = vec![S, S], expect!["a:3:1: `shared` is not in ascending order"]);
    check(|p| negation(p).shared = vec![X, S], expect!["a:3:1: a shared variable is not used inside"]);
}

#[test]
fn the_body_binds_every_variable() {
    check(|p| drop(p.rules[0].body.remove(0)), expect!["a:3:1: a variable is not bound"]);
}

#[test]
fn strata_hold_the_predicates_that_have_rules() {
    check(|p| p.strata.truncate(1), expect!["a:4:1: a head is in no stratum"]);
    check(|p| p.strata[1].predicates.push(PredicateId(2)), expect!["stratum 1: a member is listed twice"]);
    check(
        |p| p.strata[0].predicates.push(PredicateId(0)),
        expect![[r#"
            stratum 0: the members are not in ascending order
            a:3:1: negates its own stratum
            stratum 0: a member has no rule"#]],
    );
    check(|p| p.strata[1].rules.clear(), expect!["stratum 1: the rules are not those of the members"]);
    check(|p| p.strata[0].recursive = false, expect!["stratum 0: `recursive` is wrong"]);
}

#[test]
fn strata_are_ordered() {
    check(|p| p.strata.reverse(), expect!["a:4:1: reads a later stratum"]);
    let merged = Stratum {
        predicates: vec![PredicateId(1), PredicateId(2)],
        rules: vec![RuleId(0), RuleId(1)],
        recursive: true,
    };
    check(|p| p.strata = vec![merged], expect!["a:4:1: negates its own stratum"]);
}
