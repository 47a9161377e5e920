//! The random programs cover the language and derive something, or agreeing on them would mean little.
//!
//! Features are read off the finished programs, so a draw that the generator always discards does not count.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;

use crate::generate::{self, EXTREMES};
use crate::random::GPU_SEEDS;
use crate::syntax::Literal::{Compare, Not, Or};
use crate::syntax::{Comparator, Literal, Operator, Predicate, Program, Rule, Term, Type, Value, Variable};
use crate::syntax::{atoms, literals};
use crate::{oracle, parallel};

/// The GPU's programs. The CPU's include them.
static PROGRAMS: LazyLock<Vec<Program>> = LazyLock::new(|| parallel::map(GPU_SEEDS, generate::program));

fn rules() -> impl Iterator<Item = &'static Rule> {
    PROGRAMS.iter().flat_map(Program::rules)
}

#[track_caller]
fn assert_drawn(feature: &str, has: impl Fn(&Program) -> bool) {
    assert!(PROGRAMS.iter().any(has), "no program has {feature}");
}

#[track_caller]
fn assert_rule(feature: &str, has: impl Fn(&Program, &Rule) -> bool) {
    assert_drawn(feature, |program| program.rules().any(|rule| has(program, rule)));
}

#[track_caller]
fn assert_literal(feature: &str, has: impl Fn(&Literal) -> bool) {
    assert_rule(feature, |_, rule| literals(&rule.body).into_iter().any(&has));
}

#[track_caller]
fn assert_predicate(feature: &str, has: impl Fn(&Program, &Predicate) -> bool) {
    assert_drawn(feature, |program| program.predicates.iter().any(|predicate| has(program, predicate)));
}

/// Asserts that an input has a column whose integers, in ascending order, pass a test.
#[track_caller]
fn assert_column(feature: &str, has: impl Fn(&[i64]) -> bool) {
    assert_predicate(feature, |_, predicate| (0..predicate.types.len()).any(|at| has(&ints(predicate, at))));
}

fn ints(predicate: &Predicate, column: usize) -> Vec<i64> {
    let int = |value| if let Value::Int(int) = value { Some(int) } else { None };
    predicate.inputs.iter().filter_map(|row| int(row[column])).sorted().collect()
}

/// Whether `predicate` is `other`, or reads it through any chain of rules.
fn depends(program: &Program, predicate: &str, other: &str) -> bool {
    let (mut seen, mut queue) = (BTreeSet::from([predicate]), vec![predicate]);
    while let Some(next) = queue.pop() {
        let rules = program.rules().filter(|rule| rule.heads.iter().any(|head| head.predicate == next));
        let read = rules.flat_map(|rule| atoms(&rule.body)).map(|atom| atom.predicate.as_str());
        queue.extend(read.filter(|name| seen.insert(name)));
    }
    seen.contains(other)
}

/// The predicates in `part` of a rule's body that depend on the rule's first head, once for each atom.
fn recursive<'a>(program: &Program, rule: &Rule, part: &'a [Literal]) -> Vec<&'a str> {
    let read = atoms(part).map(|atom| atom.predicate.as_str());
    read.filter(|name| depends(program, name, &rule.heads[0].predicate)).collect()
}

/// The terms of a conjunction, at every depth of literal and of arithmetic.
fn terms(conjunction: &[Literal]) -> Vec<&Term> {
    let mut queue = atoms(conjunction).flat_map(|atom| &atom.terms).collect_vec();
    for literal in literals(conjunction) {
        if let Compare(left, _, right) = literal {
            queue.extend([left, right]);
        }
    }
    let mut found = Vec::new();
    while let Some(term) = queue.pop() {
        if let Term::Arithmetic(left, _, right) = term {
            queue.extend([left.as_ref(), right.as_ref()]);
        }
        found.push(term);
    }
    found
}

fn variables(conjunction: &[Literal]) -> BTreeSet<Variable> {
    terms(conjunction).into_iter().filter_map(Term::as_variable).collect()
}

/// Each literal at the top of a body, with the variables that are bound before it.
fn with_outer_variables(rule: &Rule) -> impl Iterator<Item = (&Literal, BTreeSet<Variable>)> {
    rule.body.iter().enumerate().map(|(at, literal)| (literal, variables(&rule.body[..at])))
}

fn is_arithmetic(term: &Term) -> bool {
    matches!(term, Term::Arithmetic(..))
}

#[test]
fn most_derived_relations_hold_several_rows() {
    let sizes = parallel::map(PROGRAMS.iter(), |program| {
        let model = oracle::evaluate(program);
        program.derived().into_iter().map(|predicate| model.rows(predicate).len()).collect_vec()
    });
    let sizes = sizes.concat();
    let percent_with = |rows| 100 * sizes.iter().filter(|&&size| size >= rows).count() / sizes.len();
    assert!(percent_with(1) >= 90, "{}% have a row", percent_with(1));
    assert!(percent_with(5) >= 60, "{}% have five rows", percent_with(5));
    assert!(percent_with(1000) >= 3, "{}% have a thousand rows", percent_with(1000));
    assert!(rules().count() >= 6 * PROGRAMS.len(), "{} rules", rules().count());
}

#[test]
fn recursion_is_drawn() {
    assert_rule("linear recursion", |program, rule| recursive(program, rule, &rule.body).len() == 1);
    assert_rule("non-linear recursion", |program, rule| recursive(program, rule, &rule.body).len() > 1);
    assert_rule("mutual recursion", |program, rule| {
        recursive(program, rule, &rule.body).iter().any(|&name| name != rule.heads[0].predicate)
    });
    assert_rule("negation in recursion", |program, rule| {
        !recursive(program, rule, &rule.body).is_empty() && rule.body.iter().any(|it| matches!(it, Not(_)))
    });
    assert_rule("recursion in a disjunction", |program, rule| {
        rule.body.chunks(1).any(|it| matches!(it, [Or(_)]) && !recursive(program, rule, it).is_empty())
    });
    assert_rule("bounded arithmetic in recursion", |program, rule| {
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
        assert_literal(feature, |literal| matches!(literal, Not(body) if has(body)));
    };
    assert_negated("a negated atom", |body| matches!(body, [Literal::Atom(_)]));
    assert_negated("a negated comparison", |body| matches!(body, [Compare(..)]));
    assert_negated("a negated wildcard", |body| terms(body).contains(&&Term::Wildcard));
    assert_negated("a negated join", |body| atoms(body).count() > 1);
    assert_negated("a negated disjunction", |body| body.iter().any(|it| matches!(it, Or(_))));
    assert_negated("nested negation", |body| body.iter().any(|it| matches!(it, Not(_))));
    assert_rule("a negation that compares its own variable with an outer one", |_, rule| {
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
    assert_rule("two disjunctions", |_, rule| rule.body.iter().filter(is_disjunction).count() > 1);
    assert_literal(
        "nested disjunction",
        |literal| matches!(literal, Or(branches) if branches.iter().flatten().any(|it| is_disjunction(&it))),
    );
    for (feature, binds) in [("a branch that only filters", false), ("a branch that binds by equality", true)]
    {
        assert_rule(feature, |_, rule| {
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
    assert_rule("several heads", |_, rule| rule.heads.len() > 1);
    assert_rule("heads in different strata", |program, rule| {
        let mut pairs = rule.heads.iter().tuple_combinations();
        pairs.any(|(one, other)| !depends(program, &one.predicate, &other.predicate))
    });
    assert_rule("a cross product", |_, rule| match rule.body.as_slice() {
        [Literal::Atom(_), Literal::Atom(_), ..] => {
            let [left, right] = [0, 1].map(|at| variables(&rule.body[at..=at]));
            !left.is_empty() && !right.is_empty() && left.is_disjoint(&right)
        }
        _ => false,
    });
    let assert_pair = |feature, has: fn(&[Literal], &[Literal]) -> bool| {
        let bodies = |program: &Program| program.rules().map(|rule| rule.body.clone()).collect_vec();
        assert_drawn(feature, |it| {
            bodies(it).iter().tuple_combinations().any(|(one, other)| has(one, other))
        });
    };
    assert_pair("a shared body", |one, other| one.len() > 1 && one == other);
    assert_pair("a shared prefix", |one, other| {
        one != other && one.len() > 1 && other.starts_with(&one[..2])
    });
}

#[test]
fn terms_are_drawn() {
    let assert_arguments = |feature, has: fn(&[Term]) -> bool| {
        assert_rule(feature, |_, rule| atoms(&rule.body).any(|atom| has(&atom.terms)));
        assert_rule(&format!("{feature} in a head"), |_, rule| {
            rule.heads.iter().any(|head| has(&head.terms))
        });
    };
    assert_arguments("a constant argument", |terms| terms.iter().any(|it| matches!(it, Term::Constant(_))));
    assert_arguments("a repeated variable", |terms| !terms.iter().filter_map(Term::as_variable).all_unique());
    assert_arguments("a computed argument", |terms| terms.iter().any(is_arithmetic));
    assert_arguments("no argument", |terms| terms.is_empty());
    assert_arguments("ten arguments", |terms| terms.len() >= 10);
    assert_rule("an argument that the data lacks", |program, rule| {
        let data = || program.predicates.iter().flat_map(|it| it.facts.iter().chain(&it.inputs)).flatten();
        let mut arguments = atoms(&rule.body).flat_map(|atom| &atom.terms);
        arguments.any(|term| matches!(term, Term::Constant(value) if !data().contains(value)))
    });
    for operator in Operator::ALL {
        let fits = |term: &Term| match term {
            Term::Arithmetic(_, found, right) => *found == operator && right.as_variable().is_some(),
            _ => false,
        };
        assert_rule(&format!("{operator} by a variable"), |_, rule| terms(&rule.body).into_iter().any(fits));
    }
    for (comparator, ty) in Comparator::ALL.into_iter().cartesian_product([Type::Int, Type::String]) {
        assert_literal(&format!("{comparator} on {ty}"), |literal| {
            let typed = variables(std::slice::from_ref(literal)).iter().any(|variable| variable.ty == ty);
            typed && matches!(literal, Compare(_, found, _) if *found == comparator)
        });
    }
}

#[test]
fn kinds_of_data_are_drawn() {
    assert_predicate("both rules and inputs", |program, it| {
        !it.inputs.is_empty() && program.derived().contains(it.name.as_str())
    });
    assert_predicate("an empty input that is read", |program, it| {
        let empty =
            it.inputs.is_empty() && it.facts.is_empty() && !program.derived().contains(it.name.as_str());
        empty && program.rules().any(|rule| rule.reads(&it.name))
    });
    assert_predicate("inferred types", |_, it| !it.declared);
    assert_predicate("an extreme value as the only column", |_, it| {
        it.types.len() == 1 && ints(it, 0).iter().any(|int| EXTREMES[..2].contains(int))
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
