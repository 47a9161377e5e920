//! Recursion through `min` and `max`, cyclic bodies, and recursions that leave a column alone.

use itertools::Itertools;

use super::Among::{GraphsOnCpu as Cpu, GraphsOnGpu as Gpu};
use super::{Among, recursive, rule_terms};
use crate::builtin::{Comparator, Function, Operator};
use crate::oracle::{self, improving};
use crate::syntax::{Fold, Grouping, Kind, Literal, Predicate, Program, Rule, Term, atoms};
use crate::value::Type;

fn fold_of(program: &Program, name: &str) -> Option<Fold> {
    program.layers.iter().find_map(|layer| improving(layer).get(name).copied())
}

impl Among {
    #[track_caller]
    fn best(self, feature: &str, has: impl Fn(&Predicate) -> bool) {
        self.predicate(feature, |program, it| fold_of(program, &it.name).is_some() && has(it));
    }

    /// Among the recursive rules whose heads start with `prefix`. `has` also gets the members that are read.
    #[track_caller]
    fn recursion(self, prefix: &str, feature: &str, has: impl Fn(&Program, &Rule, &[&str]) -> bool) {
        self.rule(feature, |program, rule| {
            let reads = recursive(program, rule, &rule.body);
            rule.heads[0].predicate.starts_with(prefix) && !reads.is_empty() && has(program, rule, &reads)
        });
    }
}

#[test]
fn functions_that_improve_are_drawn() {
    for ty in Type::PRIMITIVE {
        let among = if ty.is_numeric() || ty == Type::String { Gpu } else { Cpu };
        among.best(&format!("a best {ty}"), |it| it.types.last() == Some(&ty));
    }
    Gpu.best("one key", |it| it.kind == Kind::Function(1));
    Gpu.best("several keys", |it| it.keys() > Some(1));
    Cpu.best("no key", |it| it.kind == Kind::Function(0));
    Cpu.best("four keys or more", |it| it.keys() > Some(3));
    Cpu.best("a fact", |it| !it.facts.is_empty());
    Cpu.best("an input", |it| !it.inputs.is_empty());
    for fold in [Fold::Min, Fold::Max] {
        Gpu.predicate(&format!("a recursive {fold}"), |program, it| fold_of(program, &it.name) == Some(fold));
    }
}

#[test]
fn ways_to_improve_are_drawn() {
    Gpu.recursion("best", "`min=`", |_, rule, _| matches!(rule.grouping, Some(Grouping::Accumulate(_))));
    Gpu.recursion("best", "`agg`", |_, rule, _| matches!(rule.grouping, Some(Grouping::Aggregate(_))));
    for operator in [Operator::Add, Operator::Subtract, Operator::Multiply] {
        Cpu.recursion("best", &operator.to_string(), |_, rule, _| {
            rule_terms(rule).any(|term| matches!(term, Term::Arithmetic(_, found, _) if *found == operator))
        });
    }
    Cpu.recursion("best", "a widest path", |_, rule, _| {
        rule_terms(rule).any(|term| matches!(term, Term::Call(Function::Min(_), _)))
    });
    Cpu.recursion("best", "a bound", |_, rule, _| {
        rule.body.iter().any(|it| matches!(it, Literal::Compare(_, Comparator::LessOrEqual, _)))
    });
    Cpu.recursion("best", "a recursive disjunction", |program, rule, _| {
        matches!(rule.body[0], Literal::Or(_)) && !recursive(program, rule, &rule.body[..1]).is_empty()
    });
    Cpu.recursion("best", "a join of two paths", |_, _, reads| reads.len() == 2);
    Cpu.recursion("best", "`min` that reads `max`", |program, rule, reads| {
        let folds = [rule.heads[0].predicate.as_str(), reads[0]].map(|name| fold_of(program, name));
        folds == [Some(Fold::Min), Some(Fold::Max)]
    });
    Gpu.recursion("offer", "a helper", |_, _, _| true);
    Cpu.recursion("offer", "a recursive helper", |_, rule, reads| reads[0] == rule.heads[0].predicate);
}

#[test]
fn cyclic_bodies_are_drawn() {
    let is_pattern = |rule: &Rule| rule.heads[0].predicate.starts_with("found");
    let size = |rule: &Rule| rule.body.iter().filter(|it| matches!(it, Literal::Atom(_))).count();
    Gpu.rule("a cycle", |_, rule| is_pattern(rule) && size(rule) >= 3);
    for atoms in 3..=6 {
        Cpu.rule(&format!("a cycle of {atoms} atoms"), |_, rule| is_pattern(rule) && size(rule) == atoms);
    }
    Cpu.rule("a count of cycles", |_, rule| is_pattern(rule) && rule.grouping.is_some());
    Cpu.recursion("found", "a cycle in a recursion", |_, _, reads| reads.len() == 1);
    Cpu.recursion("found", "a cycle of recursive atoms", |_, _, reads| reads.len() > 1);
}

#[test]
fn recursions_that_keep_a_column_are_drawn() {
    let kept = |rule: &Rule, read: &str| {
        let source = atoms(&rule.body).find(|atom| atom.predicate == read).expect("the rule reads it");
        source.terms.iter().zip(&rule.heads[0].terms).map(|(one, other)| one == other).collect_vec()
    };
    Gpu.recursion("walk", "a linear recursion", |_, _, reads| reads.len() == 1);
    Cpu.recursion("walk", "a kept first column", |_, rule, reads| kept(rule, reads[0]) == [true, false]);
    Cpu.recursion("walk", "a kept last column", |_, rule, reads| kept(rule, reads[0]) == [false, true]);
    for arity in 3..=4 {
        Cpu.recursion("walk", &format!("{arity} columns"), |_, rule, _| rule.heads[0].terms.len() == arity);
    }
    Cpu.recursion("walk", "two members", |_, rule, reads| reads[0] != rule.heads[0].predicate);
    Cpu.recursion("walk", "a further join", |_, rule, _| atoms(&rule.body).count() > 2);
}

#[test]
fn most_best_values_take_several_rounds() {
    let rounds = |program: &Program| {
        let (mut model, fuel) = (oracle::Model::default(), &mut oracle::Fuel(usize::MAX));
        program.predicates.iter().for_each(|it| model.add(it).expect("its rows agree"));
        model.saturate(&program.layers[0], fuel).expect("it has a model")
    };
    let rounds = Cpu.programs().iter().map(rounds).collect_vec();
    assert!(rounds.iter().filter(|&&count| count >= 3).count() * 3 >= rounds.len() * 2, "{rounds:?}");
}
