//! A query or a transaction: text that is read beside a program, and adds nothing to it.
//!
//! It is compiled together with the program, so that it has the program's names and types. What it alone needs is then
//! cut out. An atom with a [`Stage`] reads or derives a predicate of its own:
//!
//! ```text
//! ^toll[a] = t + 1 <- toll@prev[a] = t.   =>   ^toll[a] = u <- toll@prev[a] = t, u = t + 1.   // two new predicates
//! ```

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use crate::draft::{conjunctions_mut, for_each_atom};
use crate::{Builtin, Constraint, Diagnostics, Expr, Literal, Predicate, PredicateId, Program, Rule, Source};

/// What added text is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Clauses that define `_`, or else a formula, whose variables are the answer.
    Query,
    /// Clauses with `+`, `-` and `^`.
    Transaction,
}

/// The rows of a predicate that an atom of a transaction stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// `+p`.
    Insert,
    /// `-p`.
    Retract,
    /// `^f`.
    Upsert,
    /// `p@prev`.
    Previous,
}

/// Where an addition goes.
#[derive(Clone, Copy, Debug)]
pub struct Numbering {
    /// The id of its first predicate. It is beyond those of the program.
    pub first: usize,
    /// What to add to the numbers of its own constructors, so that their entities are like no others.
    pub constructors: usize,
}

/// All that added text defines. Its rules read the program's predicates, and derive only its own.
#[derive(Clone, Debug, Default)]
pub struct Addition {
    /// They are numbered from [`Numbering::first`].
    pub predicates: Vec<Predicate>,
    /// Their rules.
    pub rules: Vec<Rule>,
    /// Those of the added text.
    pub constraints: Vec<Constraint>,
    /// The predicate `_`.
    pub answer: Option<PredicateId>,
    /// The predicate that stands for each stage of a predicate of the program.
    pub stages: IndexMap<(PredicateId, Stage), PredicateId>,
    /// The program's predicates whose inferred types it would change. It is of no use unless there are none.
    pub retyped: Vec<PredicateId>,
}

/// Which sources are added, and what for.
#[derive(Clone, Copy)]
pub(crate) struct Added {
    pub first_source: usize,
    pub purpose: Purpose,
}

/// What only the catalog knows of a program that was compiled with added text.
#[derive(Default)]
pub(crate) struct Seam {
    /// How many predicates the program's own text names, and how many all the text does.
    pub old: usize,
    pub named: usize,
    pub answer: Option<PredicateId>,
    pub stages: IndexMap<(PredicateId, Stage), PredicateId>,
}

/// Compiles `added` beside the `sources` of `program`. The first of them has the query, if it is one. None has the
/// name of one of the `sources`.
pub fn compile_addition(
    (sources, program): (&[Source], &Program),
    added: &[Source],
    purpose: Purpose,
    numbering: Numbering,
) -> Result<Addition, Diagnostics> {
    let all = [sources, added].concat();
    let (whole, seam) = crate::compile_with(&all, Some(Added { first_source: sources.len(), purpose }))?;
    let types =
        |program: &Program, id: usize| program.predicates[id].columns.iter().map(|it| it.ty).collect_vec();
    let retyped =
        (0..seam.old).filter(|&id| types(program, id) != types(&whole, id)).map(PredicateId).collect();
    Ok(Addition { retyped, ..cut(whole, seam, added, numbering) })
}

fn cut(mut whole: Program, seam: Seam, added: &[Source], numbering: Numbering) -> Addition {
    let is_added = |file: &str| added.iter().any(|source| source.name == file);
    whole.rules.retain(|rule| is_added(&rule.place.file));
    whole.constraints.retain(|constraint| is_added(&constraint.place.file));

    let writers = (whole.rules.iter().enumerate())
        .flat_map(|(at, rule)| rule.heads.iter().map(move |head| (head.predicate, at)))
        .into_group_map();
    let previous =
        |id: &PredicateId| seam.stages.iter().any(|(key, twin)| twin == id && key.1 == Stage::Previous);
    let mut kept = IndexSet::<PredicateId>::from_iter((seam.old..seam.named).map(PredicateId));
    kept.extend(seam.stages.values().chain(whole.constraints.iter().map(|it| &it.violations)));
    let (mut rules, mut next) = (IndexSet::new(), 0);
    while let Some(&id) = kept.get_index(next) {
        next += 1;
        // A default value has given it rules, but it only stands for the rows that were there.
        if previous(&id) {
            continue;
        }
        kept.extend([whole[id].shown_as, whole[id].loaded_as].into_iter().flatten());
        for &at in writers.get(&id).into_iter().flatten().filter(|&&at| rules.insert(at)) {
            whole.rules[at]
                .for_each_atom(|atom| kept.extend((atom.predicate.0 >= seam.old).then_some(atom.predicate)));
        }
    }

    let numbers = HashMap::<_, _>::from_iter(kept.iter().copied().zip((numbering.first..).map(PredicateId)));
    let number = |id: PredicateId| numbers.get(&id).copied().or((id.0 < seam.old).then_some(id));
    let renumber = |id: &mut PredicateId| *id = number(*id).unwrap_or(*id);
    let predicate = |id: &PredicateId| {
        let mut predicate = whole[*id].clone();
        let Predicate { helps, hidden, shown_as, loaded_as, names, .. } = &mut predicate;
        [helps, hidden, shown_as, loaded_as, names]
            .into_iter()
            .for_each(|link| *link = link.and_then(number));
        predicate
    };
    let rule = |at: usize| {
        let mut rule = whole.rules[at].clone();
        rule.heads.retain(|head| kept.contains(&head.predicate));
        rule.heads.iter_mut().for_each(|head| renumber(&mut head.predicate));
        for_each_atom(&mut rule.body, &mut |atom| renumber(&mut atom.predicate));
        shift_constructors(&mut rule.body, seam.old, numbering.constructors);
        rule
    };
    let constraint = |mut constraint: Constraint| {
        constraint.overflow_in.iter_mut().chain([&mut constraint.violations]).for_each(renumber);
        constraint
    };
    Addition {
        predicates: kept.iter().map(predicate).collect(),
        rules: rules.into_iter().sorted().map(rule).collect(),
        constraints: whole.constraints.iter().cloned().map(constraint).collect(),
        answer: seam.answer.and_then(number),
        stages: seam.stages.iter().map(|(&key, twin)| (key, numbers[twin])).collect(),
        retyped: Vec::new(),
    }
}

fn shift_constructors(conjunction: &mut [Literal], first: usize, by: usize) {
    for literal in conjunction {
        if let Literal::Compare(test) = literal
            && let Expr::Apply(Builtin::Construct(number), _) = &mut test.right
            && *number >= first
        {
            *number += by;
        }
        conjunctions_mut(literal).iter_mut().for_each(|inner| shift_constructors(inner, first, by));
    }
}

impl Stage {
    /// A predicate's name with this mark.
    pub(crate) fn spell(self, name: &str) -> String {
        match self {
            Self::Insert => format!("+{name}"),
            Self::Retract => format!("-{name}"),
            Self::Upsert => format!("^{name}"),
            Self::Previous => format!("{name}@prev"),
        }
    }
}
