//! Which strata a set of results needs, and when each relation can go.

use corsac_frontend::{PredicateId, Program, Stratum};

use crate::Pass;

/// One stratum to evaluate.
#[derive(Clone, Debug)]
pub struct Task<'a> {
    /// The stratum.
    pub stratum: &'a Stratum,
    /// The predicates that were not asked for, and that no later task reads.
    pub last_use_of: Vec<PredicateId>,
}

/// The strata that `wanted` depends on, in order. With [`Pass::DeadRules`] disabled, all of them.
pub fn tasks<'a>(program: &'a Program, wanted: &[PredicateId], disabled: &[Pass]) -> Vec<Task<'a>> {
    let mut needed = vec![false; program.predicates.len()];
    wanted.iter().for_each(|predicate| needed[predicate.0] = true);
    let mut tasks = Vec::new();
    for stratum in program.strata.iter().rev() {
        if disabled.contains(&Pass::DeadRules)
            || stratum.predicates.iter().any(|predicate| needed[predicate.0])
        {
            let mut last_use_of = stratum.predicates.clone();
            for &rule in &stratum.rules {
                program[rule].for_each_atom(|atom| last_use_of.push(atom.predicate));
            }
            last_use_of.retain(|predicate| !std::mem::replace(&mut needed[predicate.0], true));
            tasks.push(Task { stratum, last_use_of });
        }
    }
    tasks.reverse();
    tasks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::compile;

    #[test]
    fn only_what_the_result_reads_is_evaluated_and_it_is_dropped_after() {
        let program = compile("a(1). b(x) <- a(x). c(x) <- b(x). unused(x) <- b(x). d(x) <- c(x).");
        let names =
            |predicates: &[PredicateId]| predicates.iter().map(|&id| &*program[id].name).collect::<String>();
        let wanted = [program.predicate("d").unwrap()];
        let found = tasks(&program, &wanted, &[]);
        let found = found
            .iter()
            .map(|task| format!("{}-{}", names(&task.stratum.predicates), names(&task.last_use_of)));
        assert_eq!(Vec::from_iter(found), ["b-a", "c-b", "d-c"]);
        assert_eq!(tasks(&program, &wanted, &[Pass::DeadRules]).len(), 4);
    }
}
