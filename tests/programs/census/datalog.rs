//! Recursion, negation, disjunction, and the shapes of rules and of data.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Among::{Cpu, Gpu};
use super::{depends, recursive, variables};
use crate::builtin::{Comparator, Operator};
use crate::generate::EXTREMES;
use crate::syntax::Literal::{Compare, Not, Or};
use crate::syntax::{Literal, Program, Rule, Term, Variable, atoms, terms};
use crate::value::{Type, Value};

/// Asserts that an input has a column of ints that, in ascending order, pass a test.
#[track_caller]
fn assert_column(feature: &str, has: impl Fn(&[i64]) -> bool) {
    let int = |value: &Value| if let Value::Int(int) = value { Some(*int) } else { None };
    Gpu.column(feature, |values| has(&values.iter().filter_map(int).collect_vec()));
}

/// Each literal at the top of a body, with the variables that are bound before it.
fn with_outer_variables(rule: &Rule) -> impl Iterator<Item = (&Literal, BTreeSet<Variable>)> {
    rule.body.iter().enumerate().map(|(at, literal)| (literal, variables(&rule.body[..at])))
}

fn is_arithmetic(term: &Term) -> bool {
    matches!(term, Term::Arithmetic(..))
}

#[test]
fn recursion_is_drawn() {
    Gpu.rule("linear recursion", |program, rule| recursive(program, rule, &rule.body).len() == 1);
    Gpu.rule("non-linear recursion", |program, rule| recursive(program, rule, &rule.body).len() > 1);
    Gpu.rule("mutual recursion", |program, rule| {
        recursive(program, rule, &rule.body).iter().any(|&name| name != rule.heads[0].predicate)
    });
    Gpu.rule("negation in recursion", |program, rule| {
        !recursive(program, rule, &rule.body).is_empty() && rule.body.iter().any(|it| matches!(it, Not(_)))
    });
    Gpu.rule("recursion in a disjunction", |program, rule| {
        rule.body.chunks(1).any(|it| matches!(it, [Or(_)]) && !recursive(program, rule, it).is_empty())
    });
    Gpu.rule("bounded arithmetic in recursion", |program, rule| {
        let counts = |window: &[Literal]| match window {
            [Compare(next, Comparator::Equal, sum), _, Compare(bounded, Comparator::LessOrEqual, _)] => {
                is_arithmetic(sum) && next == bounded && rule.heads[0].terms.contains(next)
            }
            _ => false,
        };
        !recursive(program, rule, &rule.body).is_empty() && rule.body.windows(3).any(counts)
    });
}

#[test]
fn negation_is_drawn() {
    let assert_negated = |feature, has: fn(&[Literal]) -> bool| {
        Gpu.literal(feature, |literal| matches!(literal, Not(body) if has(body)));
    };
    assert_negated("a negated atom", |body| matches!(body, [Literal::Atom(_)]));
    assert_negated("a negated comparison", |body| matches!(body, [Compare(..)]));
    assert_negated("a negated wildcard", |body| terms(body).contains(&Term::Wildcard));
    assert_negated("a negated join", |body| atoms(body).count() > 1);
    assert_negated("a negated disjunction", |body| body.iter().any(|it| matches!(it, Or(_))));
    assert_negated("nested negation", |body| body.iter().any(|it| matches!(it, Not(_))));
    Gpu.rule("a negation that compares its own variable with an outer one", |_, rule| {
        with_outer_variables(rule).any(|(literal, outer)| {
            let mixed =
                |it: &[Literal]| !variables(it).is_subset(&outer) && !variables(it).is_disjoint(&outer);
            matches!(literal, Not(body) if body.chunks(1).any(|it| matches!(it, [Compare(..)]) && mixed(it)))
        })
    });
}

#[test]
fn disjunction_is_drawn() {
    let is_disjunction = |literal: &&Literal| matches!(literal, Or(_));
    Gpu.rule("two disjunctions", |_, rule| rule.body.iter().filter(is_disjunction).count() > 1);
    Gpu.literal(
        "nested disjunction",
        |literal| matches!(literal, Or(branches) if branches.iter().flatten().any(|it| is_disjunction(&it))),
    );
    for (feature, binds) in [("a branch that only filters", false), ("a branch that binds by equality", true)]
    {
        Gpu.rule(feature, |_, rule| {
            with_outer_variables(rule).any(|(literal, outer)| {
                let fits =
                    |it: &[Literal]| atoms(it).count() == 0 && variables(it).is_subset(&outer) != binds;
                matches!(literal, Or(branches) if branches.iter().any(|branch| fits(branch)))
            })
        });
    }
}

#[test]
fn shapes_of_rule_are_drawn() {
    Gpu.rule("several heads", |_, rule| rule.heads.len() > 1);
    Gpu.rule("heads in different strata", |program, rule| {
        let mut pairs = rule.heads.iter().tuple_combinations();
        pairs.any(|(one, other)| !depends(program, &one.predicate, &other.predicate))
    });
    Gpu.rule("a cross product", |_, rule| match rule.body.as_slice() {
        [Literal::Atom(_), Literal::Atom(_), ..] => {
            let [left, right] = [0, 1].map(|at| variables(&rule.body[at..=at]));
            !left.is_empty() && !right.is_empty() && left.is_disjoint(&right)
        }
        _ => false,
    });
    let assert_pair = |feature, has: fn(&[Literal], &[Literal]) -> bool| {
        let bodies = |program: &Program| program.rules().map(|rule| rule.body.clone()).collect_vec();
        Gpu.program(feature, |it| bodies(it).iter().tuple_combinations().any(|(one, other)| has(one, other)));
    };
    assert_pair("a shared body", |one, other| one.len() > 1 && one == other);
    assert_pair("a shared prefix", |one, other| {
        one != other && one.len() > 1 && other.starts_with(&one[..2])
    });
}

#[test]
fn terms_are_drawn() {
    let assert_arguments = |feature, has: fn(&[Term]) -> bool| {
        Gpu.rule(feature, |_, rule| atoms(&rule.body).any(|atom| has(&atom.terms)));
        Gpu.rule(&format!("{feature} in a head"), |_, rule| rule.heads.iter().any(|head| has(&head.terms)));
    };
    assert_arguments("a constant argument", |terms| terms.iter().any(|it| matches!(it, Term::Constant(_))));
    assert_arguments("a repeated variable", |terms| !terms.iter().filter_map(Term::as_variable).all_unique());
    assert_arguments("a computed argument", |terms| terms.iter().any(is_arithmetic));
    assert_arguments("no argument", |terms| terms.is_empty());
    assert_arguments("ten arguments", |terms| terms.len() >= 10);
    Gpu.rule("an argument that the data lacks", |program, rule| {
        let data = || program.predicates.iter().flat_map(|it| it.facts.iter().chain(&it.inputs)).flatten();
        let mut arguments = atoms(&rule.body).flat_map(|atom| &atom.terms);
        arguments.any(|term| matches!(term, Term::Constant(value) if !data().contains(value)))
    });
    for operator in Operator::ALL {
        let fits = |term: &Term| match term {
            Term::Arithmetic(_, found, right) => *found == operator && right.as_variable().is_some(),
            _ => false,
        };
        Gpu.rule(&format!("{operator} by a variable"), |_, rule| terms(&rule.body).any(fits));
    }
    for (comparator, ty) in Comparator::ALL.into_iter().cartesian_product([Type::Int, Type::String]) {
        Gpu.literal(&format!("{comparator} on {ty}"), |literal| {
            let typed = variables(std::slice::from_ref(literal)).iter().any(|variable| variable.ty == ty);
            typed && matches!(literal, Compare(_, found, _) if *found == comparator)
        });
    }
}

#[test]
fn kinds_of_data_are_drawn() {
    Gpu.predicate("both rules and inputs", |program, it| {
        !it.inputs.is_empty() && program.derived().contains(it.name.as_str())
    });
    Gpu.predicate("an empty input that is read", |program, it| {
        let empty =
            it.inputs.is_empty() && it.facts.is_empty() && !program.derived().contains(it.name.as_str());
        empty && program.reads(&it.name)
    });
    Gpu.predicate("inferred types", |_, it| !it.declared);
    // A fixed program has this on the GPU.
    Cpu.predicate("an extreme value as the only column", |_, it| {
        it.types.len() == 1 && it.inputs.iter().any(|row| matches!(row[0], Value::Int(i64::MIN | i64::MAX)))
    });
    assert_column(
        "dense values",
        |ints| matches!(ints, [0, .., last] if (3..ints.len() as i64).contains(last)),
    );
    assert_column("negative values", |ints| matches!(ints, [-100..-2, .., 1..100]));
    assert_column("scattered values", |ints| ints.iter().map(|int| int >> 60).dedup().count() > 6);
    assert_column("thousands of rows", |ints| ints.len() > 2000);
    assert_column("a hub", |ints| {
        let counts = ints.iter().counts();
        counts.len() > 100 && counts.values().any(|&count| count > 300)
    });
    for extreme in &EXTREMES[..4] {
        assert_column(&extreme.to_string(), |ints| ints.contains(extreme));
    }
}
