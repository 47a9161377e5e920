//! When each relation can go.

use std::collections::BTreeSet;

use corsac_frontend::{PredicateId, Program, Stratum};

use crate::specialize::strata;

/// One stratum to evaluate.
#[derive(Clone, Debug)]
pub struct Task<'a> {
    /// The stratum.
    pub stratum: &'a Stratum,
    /// The members that a later task reads.
    pub read_later: BTreeSet<PredicateId>,
    /// The predicates that were not asked for, and that no later task reads.
    pub last_use_of: Vec<PredicateId>,
}

/// The strata of a program that was specialized for `wanted`, in order.
pub fn tasks<'a>(program: &'a Program, wanted: &[PredicateId]) -> Vec<Task<'a>> {
    let mut needed = strata::results(program, wanted);
    let mut read = vec![false; program.predicates.len()];
    let mut tasks = Vec::new();
    for stratum in program.strata.iter().rev() {
        let read_later = stratum.predicates.iter().copied().filter(|member| read[member.0]).collect();
        let reads = strata::reads(program, stratum);
        reads.iter().for_each(|predicate| read[predicate.0] = true);
        let mut last_use_of = [stratum.predicates.clone(), reads].concat();
        last_use_of.retain(|&predicate| needed.insert(predicate));
        tasks.push(Task { stratum, read_later, last_use_of });
    }
    tasks.reverse();
    tasks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::compile;
    use crate::{Given, Pass, specialize};

    #[test]
    fn only_what_the_result_reads_is_evaluated_and_it_is_dropped_after() {
        let program = compile("a(1). b(x) <- a(x). c(x) <- b(x). unused(x) <- b(x). d(x) <- c(x).");
        let names =
            |predicates: &[PredicateId]| predicates.iter().map(|&id| &*program[id].name).collect::<String>();
        let wanted = [program.predicate("d").unwrap()];
        let without = |disabled: &[Pass]| specialize(&program, &wanted, &Given::default(), disabled).program;
        let needed = without(&[Pass::Inlining]);
        let found = tasks(&needed, &wanted).into_iter().map(|task| {
            [&task.stratum.predicates, &Vec::from_iter(task.read_later), &task.last_use_of]
                .map(|ids| names(ids))
                .join("-")
        });
        assert_eq!(Vec::from_iter(found), ["b-b-a", "c-c-b", "d--c"]);
        assert_eq!(tasks(&without(&[Pass::Inlining, Pass::DeadRules, Pass::SharedInputs]), &wanted).len(), 4);
    }
}
