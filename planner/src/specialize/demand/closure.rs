//! Recognizes a transitive closure in any spelling, so that it can grow from whichever end is bound.
//!
//! ```text
//! path(x, y) <- edge(x, y).                    path(x, y) <- edge(x, y).
//! path(x, z) <- path(x, y), path(y, z).   =>   path(s, y) <- path(s, x), edge(x, y).
//! ```
//!
//! The clauses that call nothing are its steps. Each end may be several columns. One column may add up along a
//! path, and the others are the same in all its steps. A [`Shape`] is guessed, and it is right if the recursive
//! clauses are the ones that it would write.

use std::ops::Range;

use corsac_frontend::{Literal, Term, VariableId};
use itertools::{Itertools, iproduct};

use super::draft::Draft;
use super::family::{Clause, Family};
use super::sums::{add_to, as_sum, can_regroup};
use crate::walk;

/// Larger recursions are not looked at, since the search for a shape and for a match is exhaustive.
const MAX_COLUMNS: usize = 8;
const MAX_CLAUSES: usize = 12;
const MAX_LITERALS: usize = 8;

struct Shape {
    /// The columns of each end.
    ends: [Range<usize>; 2],
    sum: Option<usize>,
}

/// If the family is a closure, for each end a family with the same rows in which that end never changes.
pub(super) fn turned(draft: &Draft, family: &Family) -> Option<[Family; 2]> {
    let (&member, clauses) = family.clauses.iter().exactly_one().ok()?;
    let columns = &draft.program[member].columns;
    let (steps, recursive): (Vec<_>, Vec<_>) = clauses.iter().partition(|clause| clause.calls.is_empty());
    let is_plain = |clause: &Clause| clause.rest.grouping.is_none();
    if columns.len() > MAX_COLUMNS || clauses.len() > MAX_CLAUSES || !clauses.iter().all(is_plain) {
        return None;
    }
    let added = &recursive.first()?.rest.body;
    let totals = Vec::from_iter(added.iter().filter_map(|literal| Some(as_sum(literal)?[0])));
    let adds_up =
        |&at: &usize| can_regroup(columns[at].ty, family) && totals.contains(&&recursive[0].head.terms[at]);
    let sum = (0..columns.len()).rfind(adds_up);
    if family.has_best && sum != Some(columns.len() - 1) {
        return None;
    }

    let (head, rest) = draft.blank(member);
    let whole = Clause { calls: vec![head.clone()], head, rest };
    let fits = |shape: &Shape| {
        let can_be_end = |at| family.bindable[&member].contains(&at) && Some(at) != sum;
        let mut pairs = shape.ends[0].clone().zip(shape.ends[1].clone());
        pairs.all(|(a, b)| can_be_end(a) && can_be_end(b) && columns[a].ty == columns[b].ty)
    };
    let is_right = |shape: &Shape| {
        let [from, to] = [0, 1].map(|end| Vec::from_iter(steps.iter().map(|step| shape.extend(step, end))));
        let spellings = [from, to, vec![shape.extend(&whole, 0)]];
        let is_written = |expected: &Clause| recursive.iter().any(|clause| same(clause, expected));
        spellings.iter().any(|spelling| spelling.iter().all(is_written))
            && recursive
                .iter()
                .all(|clause| spellings.iter().flatten().any(|expected| same(clause, expected)))
    };
    let starts = iproduct!(1..=columns.len() / 2, (0..columns.len()).tuple_combinations());
    let starts = starts.filter(|&(width, (from, to))| from + width <= to && to + width <= columns.len());
    let shapes = starts.map(|(width, (from, to))| Shape { ends: [from..from + width, to..to + width], sum });
    let shape = shapes.filter(fits).find(is_right)?;
    Some([0, 1].map(|end| {
        let extended = steps.iter().map(|step| shape.extend(step, end));
        let clauses = [(member, steps.iter().copied().cloned().chain(extended).collect())].into();
        Family { clauses, bindable: family.bindable.clone(), has_best: family.has_best }
    }))
}

impl Shape {
    /// The clause that adds `step` to a path, whose `kept` end stays.
    fn extend(&self, step: &Clause, kept: usize) -> Clause {
        let (mut clause, mut call) = (step.clone(), step.head.clone());
        for (kept, met) in self.ends[kept].clone().zip(self.ends[1 - kept].clone()) {
            let ty = walk::type_of(&step.head.terms[kept], &step.rest.variables);
            call.terms[met] = step.head.terms[kept].clone();
            call.terms[kept] = Term::Variable(walk::fresh(&mut clause.rest.variables, "end", ty));
            clause.head.terms[kept] = call.terms[kept].clone();
        }
        if let Some(at) = self.sum {
            [call.terms[at], clause.head.terms[at]] = add_to(&mut clause.rest, &step.head.terms[at]);
        }
        clause.calls.push(call);
        clause
    }
}

/// A literal with its variables blanked out, and the orders in which its terms may be read. Sums are all alike.
struct Pattern {
    outline: Option<Literal>,
    readings: Vec<Vec<Term>>,
}

impl Pattern {
    fn new(literal: &Literal) -> Self {
        if let Some([total, a, b]) = as_sum(literal) {
            let readings = [[total, a, b], [total, b, a]].map(|terms| terms.map(Term::clone).into());
            return Self { outline: None, readings: readings.into() };
        }
        let (mut outline, mut terms) = ([literal.clone()], Vec::new());
        walk::terms(&outline, &mut |term| terms.push(term.clone()));
        walk::substitute(&mut outline, &|_| Some(Term::Variable(VariableId(0))));
        Self { outline: outline.into_iter().next(), readings: vec![terms] }
    }
}

/// Whether two clauses differ only in the names of their variables and the order of their literals.
fn same(one: &Clause, other: &Clause) -> bool {
    let size = |clause: &Clause| (clause.calls.len(), clause.rest.body.len());
    if size(one) != size(other) || one.calls.len() + one.rest.body.len() > MAX_LITERALS {
        return false;
    }
    let [ours, theirs] = [one, other].map(|clause| {
        let body = clause.rule(clause.head.clone(), clause.calls.clone()).body;
        Vec::from_iter(body.iter().map(Pattern::new))
    });
    paired(&[], &one.head.terms, &other.head.terms)
        .is_some_and(|pairs| matches(&ours, &Vec::from_iter(&theirs), &pairs))
}

fn matches(ours: &[Pattern], theirs: &[&Pattern], pairs: &[(Term, Term)]) -> bool {
    let Some((first, later)) = ours.split_first() else { return true };
    theirs.iter().enumerate().filter(|(_, other)| other.outline == first.outline).any(|(at, other)| {
        let others = [&theirs[..at], &theirs[at + 1..]].concat();
        let mut ways = other.readings.iter().filter_map(|terms| paired(pairs, &first.readings[0], terms));
        ways.any(|pairs| matches(later, &others, &pairs))
    })
}

/// `pairs` and those of two lists of terms, if that is still one to one and changes no constant.
fn paired(pairs: &[(Term, Term)], ours: &[Term], theirs: &[Term]) -> Option<Vec<(Term, Term)>> {
    let mut pairs = pairs.to_vec();
    for (a, b) in ours.iter().zip(theirs) {
        let is_renaming = a.as_variable().and(b.as_variable()).is_some() || a == b;
        if !is_renaming || pairs.iter().any(|(left, right)| (left == a) != (right == b)) {
            return None;
        }
        pairs.push((a.clone(), b.clone()));
    }
    Some(pairs)
}
