//! The random programs cover the language and derive something, or agreeing on them would mean little.
//!
//! Features are read off the finished programs, so a draw that the generator always discards does not count.

mod datalog;
mod graphs;
mod language;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;

use crate::random::{CPU_SEEDS, GPU_SEEDS};
use crate::syntax::{Literal, Predicate, Program, Rule, Term, Variable, atoms, literals, terms};
use crate::value::Value;
use crate::{generate, oracle, parallel};

/// The first of the CPU's programs, which include the GPU's.
static PROGRAMS: LazyLock<Vec<Program>> = LazyLock::new(|| parallel::map(0..96, generate::program));

/// All of the CPU's programs over graphs, which start with the GPU's.
static GRAPHS: LazyLock<Vec<Program>> =
    LazyLock::new(|| parallel::map(CPU_SEEDS[1].clone(), generate::program));

/// Where a feature must occur. What takes kernels of its own must be among the GPU's programs.
#[derive(Clone, Copy, Debug)]
enum Among {
    Gpu,
    Cpu,
    GraphsOnGpu,
    GraphsOnCpu,
}

impl Among {
    fn programs(self) -> &'static [Program] {
        match self {
            Self::Gpu => &PROGRAMS[GPU_SEEDS[0].start as usize..GPU_SEEDS[0].end as usize],
            Self::Cpu => &PROGRAMS,
            Self::GraphsOnGpu => &GRAPHS[..GPU_SEEDS[1].clone().count()],
            Self::GraphsOnCpu => &GRAPHS,
        }
    }

    #[track_caller]
    fn program(self, feature: &str, has: impl Fn(&Program) -> bool) {
        assert!(self.programs().iter().any(has), "no {self:?} program has {feature}");
    }

    #[track_caller]
    fn rule(self, feature: &str, has: impl Fn(&Program, &Rule) -> bool) {
        self.program(feature, |program| program.rules().any(|rule| has(program, rule)));
    }

    #[track_caller]
    fn literal(self, feature: &str, has: impl Fn(&Literal) -> bool) {
        self.rule(feature, |_, rule| literals(&rule.body).into_iter().any(&has));
    }

    #[track_caller]
    fn term(self, feature: &str, has: impl Fn(&Term) -> bool) {
        self.rule(feature, |_, rule| rule_terms(rule).any(&has));
    }

    #[track_caller]
    fn predicate(self, feature: &str, has: impl Fn(&Program, &Predicate) -> bool) {
        self.program(feature, |program| program.predicates.iter().any(|predicate| has(program, predicate)));
    }

    /// Asserts that an input has a column whose values, in ascending order, pass a test.
    #[track_caller]
    fn column(self, feature: &str, has: impl Fn(&[Value]) -> bool) {
        self.predicate(feature, |_, predicate| {
            let column =
                |at: usize| predicate.inputs.iter().map(|row| row[at].clone()).sorted().collect_vec();
            (0..predicate.types.len()).any(|at| has(&column(at)))
        });
    }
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

fn rule_terms(rule: &Rule) -> impl Iterator<Item = &Term> {
    terms(&rule.body).chain(rule.heads.iter().flat_map(|head| &head.terms).flat_map(Term::parts))
}

fn variables(conjunction: &[Literal]) -> BTreeSet<Variable> {
    terms(conjunction).filter_map(Term::as_variable).collect()
}

#[test]
fn most_derived_relations_hold_several_rows() {
    let sizes = parallel::map(Among::Gpu.programs().iter(), |program| {
        let Ok(model) = oracle::evaluate(program) else { return Vec::new() };
        let derived = program.derived().into_iter().filter(|name| !name.starts_with("col"));
        derived.map(|predicate| model.rows(predicate).len()).collect_vec()
    });
    let sizes = sizes.concat();
    let percent_with = |rows| 100 * sizes.iter().filter(|&&size| size >= rows).count() / sizes.len();
    assert!(percent_with(1) >= 90, "{}% have a row", percent_with(1));
    assert!(percent_with(5) >= 60, "{}% have five rows", percent_with(5));
    assert!(percent_with(1000) >= 3, "{}% have a thousand rows", percent_with(1000));
    let rules = PROGRAMS.iter().flat_map(Program::rules).count();
    assert!(rules >= 6 * PROGRAMS.len(), "{rules} rules");
}
