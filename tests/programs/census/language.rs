//! Types, built-ins, functions, groupings and faults.

use std::collections::BTreeMap;
use std::mem::discriminant;

use itertools::{Itertools, iproduct};
use rand::prelude::*;

use super::Among::{Cpu, Gpu};
use super::{recursive, rule_terms};
use crate::builtin::{Comparator, Function, Operator, Relation};
use crate::oracle::{self, Fault};
use crate::random::CPU_SEEDS;
use crate::syntax::Literal::{Builtin, Compare, Not, Or};
use crate::syntax::{Aggregate, Fold, Grouping, Kind, Literal, Predicate, Program, Rule, Term, atoms};
use crate::value::{ONE, Type, Value};
use crate::{generate, parallel};

fn aggregates(rule: &Rule) -> &[Aggregate] {
    if let Some(Grouping::Aggregate(aggregates)) = &rule.grouping { aggregates } else { &[] }
}

fn key_count(rule: &Rule) -> usize {
    rule.heads[0].terms.len() - 1
}

fn predicate<'p>(program: &'p Program, name: &str) -> &'p Predicate {
    program.predicates.iter().find(|it| it.name == name).expect("every predicate is listed")
}

/// The table that a function is a column of, and the places of its keys there.
fn as_column<'p>(program: &'p Program, function: &str) -> Option<(&'p Predicate, Vec<usize>)> {
    let rule = program.rules().filter(|rule| rule.heads[0].predicate == function).exactly_one().ok()?;
    let ([Literal::Atom(atom)], None) = (rule.body.as_slice(), &rule.grouping) else { return None };
    let keys = rule.heads[0].terms[..rule.heads[0].keys?].iter();
    let places = keys.map(|key| atom.terms.iter().position(|term| term == key)).collect::<Option<_>>()?;
    Some((predicate(program, &atom.predicate), places)).filter(|(table, _)| !table.inputs.is_empty())
}

#[test]
fn every_type_is_stored_compared_and_computed_with() {
    for ty in Type::PRIMITIVE {
        Gpu.column(&format!("an input of {ty}"), |values| values.first().is_some_and(|it| it.ty() == ty));
        Gpu.literal(
            &format!("a comparison of {ty}"),
            |it| matches!(it, Compare(left, ..) if left.ty() == ty),
        );
    }
    for (operator, ty) in iproduct!(Operator::ALL, Type::NUMERIC).chain([(Operator::Add, Type::String)]) {
        Cpu.term(
            &format!("{operator} on {ty}"),
            |term| matches!(term, Term::Arithmetic(_, found, _) if *found == operator && term.ty() == ty),
        );
    }
    for (narrow, wide) in Type::NUMERIC.into_iter().tuple_combinations() {
        let widens = |left: &Term, right: &Term| left.ty() == wide && right.ty() == narrow;
        Cpu.term(
            &format!("{wide} with {narrow}"),
            |it| matches!(it, Term::Arithmetic(a, _, b) if widens(a, b)),
        );
        Cpu.literal(&format!("{wide} against {narrow}"), |it| matches!(it, Compare(a, _, b) if widens(a, b)));
    }
    let assert_decimals = |feature, has: fn(i128) -> bool| {
        Gpu.column(feature, |values| {
            values.len() > 3 && values.iter().all(|it| matches!(it, Value::Decimal(it) if has(*it)))
        });
    };
    assert_decimals("money", |units| units % (ONE / 100) == 0);
    Gpu.column("a decimal beyond 64 bits at any scale", |values| {
        values.iter().any(|it| matches!(it, Value::Decimal(it) if it % 10 != 0 && it.abs() > 1 << 64))
    });
}

#[test]
fn builtins_are_drawn() {
    for function in Function::all().into_iter().unique_by(discriminant) {
        Cpu.term(
            &function.to_string(),
            |it| matches!(it, Term::Call(found, _) if discriminant(found) == discriminant(&function)),
        );
    }
    for relation in Relation::ALL {
        Gpu.literal(&format!("{relation:?}"), |it| matches!(it, Builtin(found, _) if *found == relation));
    }
}

#[test]
fn functions_are_drawn() {
    Gpu.predicate("a parameter", |program, it| {
        it.kind == Kind::Function(0) && it.facts.len() == 1 && program.reads(&it.name)
    });
    Cpu.predicate("a function of several values", |_, it| {
        !it.inputs.is_empty() && it.keys().is_some_and(|keys| keys + 1 < it.types.len())
    });
    Gpu.literal("an equality of two expressions", |it| {
        matches!(it, Compare(Term::Arithmetic(..), Comparator::Equal, Term::Arithmetic(..)))
    });
    Gpu.rule("a recurrence", |program, rule| {
        let steps_back = |term: &Term| matches!(term, Term::Arithmetic(index, Operator::Subtract, _) if rule.heads[0].terms.contains(index));
        !recursive(program, rule, &rule.body).is_empty() && atoms(&rule.body[..1]).any(|it| it.keys == Some(1) && steps_back(&it.terms[0]))
    });
    Gpu.program("a nested application", |program| {
        let is_application = |term: &Term| matches!(term, Term::Application(..));
        let respelled = generate::respelled(program, &mut StdRng::seed_from_u64(0));
        let mut terms = respelled.rules().flat_map(rule_terms);
        terms.any(|term| matches!(term, Term::Application(_, keys, _) if keys.iter().any(is_application)))
    });
    Gpu.rule("a constructor in recursion", |program, rule| {
        predicate(program, &rule.heads[0].predicate).kind == Kind::Constructor
            && atoms(&rule.body).any(|it| it.predicate == rule.heads[2].predicate)
    });
    Cpu.rule("concatenation in recursion", |program, rule| {
        let lengthens = |it: &Literal| matches!(it, Compare(made, _, Term::Arithmetic(..)) if made.ty() == Type::String && rule.heads[0].terms.contains(made));
        !recursive(program, rule, &rule.body).is_empty() && rule.body.iter().any(lengthens)
    });
}

#[test]
fn warehouses_are_drawn() {
    let assert_table = |feature, has: fn(&Predicate, &[usize]) -> bool| {
        Gpu.predicate(feature, |program, it| {
            program.reads(&it.name)
                && as_column(program, &it.name).is_some_and(|(table, key)| has(table, &key))
        });
    };
    assert_table("a key that does not lead", |_, key| !key.contains(&0));
    assert_table("thousands of facts", |table, key| key.len() == 2 && table.inputs.len() > 1000);
    assert_table("a row that repeats", |table, _| {
        table.inputs.iter().sorted().dedup().count() < table.inputs.len()
    });
    assert_table("a key that repeats in different rows", |table, key| {
        let by_key: BTreeMap<_, _> =
            table.inputs.iter().map(|row| (key.iter().map(|&at| &row[at]).collect_vec(), row)).collect();
        by_key.len() < table.inputs.iter().sorted().dedup().count()
    });
    Gpu.rule("a grouping over the columns of three tables", |program, rule| {
        let tables = atoms(&rule.body).filter_map(|atom| Some(&as_column(program, &atom.predicate)?.0.name));
        rule.grouping.is_some() && tables.unique().count() >= 3
    });
}

#[test]
fn aggregates_are_drawn() {
    let folded = |fold, ty| {
        move |_: &Program, rule: &Rule| {
            aggregates(rule).iter().any(|it| it.fold == fold && it.output.ty == ty)
        }
    };
    Gpu.rule("a count", folded(Fold::Count, Type::Int));
    for ty in Type::NUMERIC {
        Gpu.rule(&format!("a total of {ty}"), folded(Fold::Total, ty));
    }
    for ty in Type::PRIMITIVE {
        Cpu.rule(&format!("a min or max of {ty}"), |it, rule| {
            folded(Fold::Min, ty)(it, rule) || folded(Fold::Max, ty)(it, rule)
        });
    }
    let assert_aggregate = |feature, has: fn(&Rule) -> bool| {
        Gpu.rule(feature, |_, rule| !aggregates(rule).is_empty() && has(rule))
    };
    assert_aggregate("an average", |rule| aggregates(rule).iter().any(|it| it.fold == Fold::Average));
    assert_aggregate("several aggregates", |rule| aggregates(rule).len() > 2);
    assert_aggregate("an aggregate with no keys", |rule| key_count(rule) == 0);
    assert_aggregate("an aggregate with wide keys", |rule| key_count(rule) >= 4);
    assert_aggregate("an aggregate with a computed key", |rule| {
        let is_key = |term| rule.heads[0].terms.contains(term);
        rule.body.iter().any(|it| matches!(it, Compare(key, Comparator::Equal, Term::Arithmetic(..) | Term::Call(..)) if is_key(key)))
    });
    assert_aggregate("an aggregate over a negation", |rule| rule.body.iter().any(|it| matches!(it, Not(_))));
    assert_aggregate("an aggregate over a disjunction", |rule| {
        rule.body.iter().any(|it| matches!(it, Or(_)))
    });
    for fold in [Fold::Total, Fold::Min, Fold::Max] {
        Cpu.program(&format!("several rules that accumulate a {fold}"), |program| {
            let rules = program.rules().filter(|rule| rule.grouping == Some(Grouping::Accumulate(fold)));
            !rules.map(|rule| &rule.heads[0].predicate).all_unique()
        });
    }
    Cpu.program("a rule for empty groups", |program| {
        program.layers.iter().any(|layer| layer.len() > 1 && !aggregates(&layer[0]).is_empty())
    });
}

#[test]
fn orderings_are_drawn() {
    let is_sequence = |rule: &Rule| matches!(rule.grouping, Some(Grouping::Sequence(_)));
    Gpu.rule("a sequence in groups", |_, rule| is_sequence(rule) && rule.heads[0].keys > Some(1));
    Gpu.program("the top of a sequence", |program| {
        program.layers.iter().any(|layer| {
            matches!(&layer[..], [ranking, top] if is_sequence(ranking) && matches!(top.body[1], Compare(_, Comparator::Less, _)))
        })
    });
    Gpu.rule("a running total", |_, rule| matches!(rule.grouping, Some(Grouping::RunningTotal { .. })));
    Gpu.rule("a list", |_, rule| matches!(rule.grouping, Some(Grouping::List { .. })));
    Cpu.rule(
        "a list in groups",
        |_, rule| matches!(&rule.grouping, Some(Grouping::List { group }) if !group.is_empty()),
    );
}

#[test]
fn faults_are_drawn_but_rare() {
    Cpu.program("a constraint that holds", |it| !it.constraints.is_empty() && oracle::evaluate(it).is_ok());
    let seeds = CPU_SEEDS[0].clone().filter(|&seed| generate::is_meant_to_fail(seed));
    let faults = parallel::map(seeds, |seed| oracle::evaluate(&generate::program(seed)).err());
    assert!(faults.len() * 20 <= CPU_SEEDS[0].clone().count(), "{} programs are meant to fail", faults.len());
    let has = |kind: fn(&Fault) -> bool| faults.iter().flatten().any(kind);
    assert!(has(|it| matches!(it, Fault::TwoValues(_))), "{faults:?}");
    assert!(has(|it| matches!(it, Fault::Overflow(_))), "{faults:?}");
    assert!(has(|it| matches!(it, Fault::Violation)), "{faults:?}");
}
