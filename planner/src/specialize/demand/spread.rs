//! Finds, for each variable of a conjunction, the literals that bind it to the fewest values.
//!
//! Bindings spread in waves, the best grade first. All the literals that are equally good go in one wave, so the
//! order in which they are written does not matter.

use std::collections::{BTreeMap, BTreeSet};

use corsac_frontend::{Atom, Call, Literal, Procedure, Term, Value, VariableId};
use itertools::Itertools;

use super::traits::{FEW, Traits};
use crate::keys::{MAX_LITERALS, Variables, is_function};

/// The longest range of ints that is counted out to make a demand.
const MAX_RANGE: u64 = 1 << 20;

/// How many values something may have, judged from the text alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grade {
    /// A constant, or a function of constants.
    One,
    /// A few facts, or a function of them.
    Few,
    /// What joins with those.
    Selected,
    /// An input of one column, or what joins with it. It may be a list of wishes, or of everything.
    Listed,
    Any,
}

/// What a literal may do in a spread.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Plain,
    /// It would be costly to read in full, so it starts no binding of grade [`Grade::Any`].
    Shy,
    /// It is being restricted, so it binds only once something has bound it.
    Target,
    /// The demand on the rule's own head. Nothing is computed from its values, or demand could grow for ever.
    Guard,
    Absent,
}

/// How a variable is bound.
#[derive(Clone)]
pub(super) struct Source {
    pub grade: Grade,
    pub wave: usize,
    /// The positions of literals that bind it with no others. They are connected.
    pub literals: BTreeSet<usize>,
}

pub(super) type Bound = BTreeMap<VariableId, Source>;

/// The spread of a conjunction in which any literal may bind.
pub(super) fn spread_alone(body: &[Literal], traits: &Traits) -> Bound {
    spread(&Vec::from_iter(body.iter().map(|literal| (literal, Role::Plain))), traits)
}

/// Nothing is bound in a very long conjunction.
pub(super) fn spread(scope: &[(&Literal, Role)], traits: &Traits) -> Bound {
    let mut bound = Bound::new();
    if scope.len() > MAX_LITERALS {
        return bound;
    }
    for (at, (guard, _)) in scope.iter().enumerate().filter(|(_, (_, role))| *role == Role::Guard) {
        let source = Source { grade: Grade::Few, wave: 0, literals: [at].into() };
        bound.extend(guard.variables().into_iter().map(|id| (id, source.clone())));
    }
    let mut computable = Variables::new();
    let present =
        scope.iter().enumerate().filter(|(_, (_, role))| !matches!(role, Role::Guard | Role::Absent));
    let mut waiting =
        Vec::from_iter(present.map(|(at, &(literal, role))| Binder::new(at, literal, role, traits)));
    for wave in 1.. {
        waiting.retain(|binder| binder.variables.iter().any(|id| !bound.contains_key(id)));
        let offers = waiting.iter().flat_map(|binder| {
            let inputs = Vec::from_iter(binder.variables.iter().filter_map(|id| bound.get(id)));
            let is_root = inputs.is_empty();
            let offers = binder.offers(&bound, &computable, traits).into_iter();
            let offers = offers.filter(|(id, _)| !bound.contains_key(id));
            offers
                .filter(move |&(_, grade)| !(is_root && grade == Grade::Any && binder.role != Role::Plain))
                .map(move |(id, grade)| ((grade, is_root), id, binder))
        });
        let mut found = Bound::new();
        for ((grade, _), id, binder) in offers.min_set_by_key(|(rank, ..)| *rank) {
            let source = found.entry(id).or_insert(Source { grade, wave, literals: BTreeSet::new() });
            source.literals.insert(binder.at);
            source
                .literals
                .extend(binder.variables.iter().filter_map(|id| bound.get(id)).flat_map(|it| &it.literals));
        }
        if found.is_empty() {
            break;
        }
        computable.extend(found.keys());
        bound.extend(found);
    }
    bound
}

struct Binder<'a> {
    at: usize,
    literal: &'a Literal,
    role: Role,
    variables: Variables,
    /// For a disjunction, what its branches bind with no help.
    branches: Vec<Bound>,
}

impl<'a> Binder<'a> {
    fn new(at: usize, literal: &'a Literal, role: Role, traits: &Traits) -> Self {
        let branches = match literal {
            Literal::Or(either) => either.branches.iter().map(|it| spread_alone(it, traits)).collect(),
            _ => vec![],
        };
        Self { at, literal, role, variables: literal.variables().into_iter().collect(), branches }
    }

    /// The variables that it could bind now, each with its grade.
    fn offers(&self, bound: &Bound, computable: &Variables, traits: &Traits) -> Vec<(VariableId, Grade)> {
        let inputs = || self.variables.iter().filter_map(|id| Some(bound.get(id)?.grade));
        let computed = inputs().max().unwrap_or(Grade::One);
        let grade = |id: VariableId| match self.literal {
            Literal::Call(call) if !is_function(call.procedure) => range_grade(call),
            Literal::Or(_) => {
                let in_branch = |branch: &Bound| branch.get(&id).map_or(Grade::Any, |source| source.grade);
                let alone = self.branches.iter().map(in_branch).fold(Grade::Few, Grade::max);
                Some(inputs().map(|input| input.max(Grade::Selected)).fold(alone, Grade::min))
            }
            _ => Some(computed),
        };
        match self.literal {
            Literal::Atom(atom) => self.atom_offers(atom, bound, traits),
            other => {
                let outputs = other.binds(computable).into_iter().flatten();
                outputs.filter_map(|id| Some((id, grade(id)?))).collect()
            }
        }
    }

    fn atom_offers(&self, atom: &Atom, bound: &Bound, traits: &Traits) -> Vec<(VariableId, Grade)> {
        let known = &traits[atom.predicate];
        let stored =
            |column: usize| if self.role == Role::Target { Grade::Any } else { known.grades[column] };
        let given =
            |term: &Term| term.as_variable().map_or(Some(Grade::One), |id| Some(bound.get(&id)?.grade));
        let looked_up = known.keys.and_then(|keys| {
            atom.terms[..keys].iter().try_fold(Grade::One, |worst, term| Some(given(term)?.max(worst)))
        });
        // An argument selects only if it has fewer values than its column.
        let selecting = atom.terms.iter().enumerate().filter_map(|(column, term)| {
            given(term).filter(|&grade| grade < stored(column)).map(|grade| grade.max(Grade::Selected))
        });
        let best = selecting.chain(looked_up).fold(Grade::Any, Grade::min);
        let offer = |(column, term): (usize, &Term)| Some((term.as_variable()?, stored(column).min(best)));
        atom.terms.iter().enumerate().filter_map(offer).collect()
    }
}

/// The grade of a short range between constants. Any other may be meant only as a test.
fn range_grade(call: &Call) -> Option<Grade> {
    let (Procedure::Range, [Term::Constant(Value::Int(first)), Term::Constant(Value::Int(last)), ..]) =
        (call.procedure, &call.inputs[..])
    else {
        return None;
    };
    let length = first.abs_diff(*last);
    (length <= MAX_RANGE).then_some(if length < FEW as u64 { Grade::Few } else { Grade::Selected })
}
