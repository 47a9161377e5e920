//! Chooses the order of joins, from sizes, ranges and distinct counts, and in mid-loop from samples.
//!
//! The next atom is always one that shares a variable with those before it, if there is one, and among those
//! the one that leaves the fewest rows. It is judged together with its **part**: the tests on its columns, and
//! the lookups by key that hang from it. A selective part is evaluated by itself first where that is cheaper,
//! so that the stream meets only the rows that pass. The first atom is the one from which this greedy order
//! costs least. A loop has no choice of first atom, so once it has samples it picks each later one in that way.
//!
//! Costs are in scans of a row.

use corsac_frontend::{Atom, Builtin, Expr, Literal, Term, VariableId};
use corsac_kernel_ir::Version;
use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::conjunction::RulePlanner;
use super::definitions::{fanout, givens, may_stop};
use super::goal::Goal;
use super::tables::Estimate;
use crate::keys::Variables;
use crate::plan::{Role, Table};
use crate::walk;

/// For each row of a table: to sort it into an index, to index it by a key that is unique, and to index it as
/// it lies.
const SORTED_INDEX: f64 = 8.0;
const UNIQUE_INDEX: f64 = 3.0;
const LEADING_INDEX: f64 = 2.0;
/// For each lookup: to search a sorted table with no index.
pub(super) const SEARCH: f64 = 80.0;
/// For each row: to expand to it, to write it, to compare two values, and to match a pattern.
const EXPAND: f64 = 3.0;
const WRITE: f64 = 2.0;
const COMPARE: f64 = 0.25;
const PATTERN: f64 = 10.0;
/// The launches that a temporary table takes.
const TABLE: f64 = 20_000.0;
/// How many first atoms to try, smallest and largest in turn.
const STARTS: usize = 12;
/// With more atoms left than this, a loop's order is greedy too.
const MAX_FORESEEN_ATOMS: usize = 6;
/// With more atoms than this, each is judged alone.
const MAX_PARTED_ATOMS: usize = 24;

/// The goals of a conjunction that are yet to be evaluated.
pub(super) struct Model<'a> {
    atoms: Vec<Candidate<'a>>,
    tests: Vec<Test>,
    /// Whether a temporary table would be made just once.
    may_build: bool,
    /// Whether the estimates are good enough to judge a join by all that follows it.
    sampled: bool,
}

struct Candidate<'a> {
    goal: usize,
    atom: &'a Atom,
    table: &'a Table,
    estimate: &'a Estimate,
    variables: FixedBitSet,
    /// Its variables that something else reads.
    used: FixedBitSet,
    /// For each column: among how many values a lookup chooses, and the share of lookups that find theirs.
    spread: Vec<(f64, f64)>,
}

struct Test {
    goal: usize,
    variables: FixedBitSet,
    /// Each of these is enough for it to define its other variables, and it then gives `fanout` rows for each.
    givens: Vec<FixedBitSet>,
    fanout: f64,
    /// The rows that pass, where it defines nothing.
    share: f64,
    cost: f64,
    /// If so, a part takes it only to avoid a product.
    may_stop: bool,
}

/// A stream, and the atoms and tests that it has yet to go through.
#[derive(Clone)]
pub(super) struct Progress {
    pub rows: f64,
    cost: f64,
    bound: FixedBitSet,
    atoms: Vec<usize>,
    tests: Vec<usize>,
}

/// What joining does to a stream.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Effect {
    /// Whether it multiplies rows that it shares no variable with.
    pub product: bool,
    /// The rows out for each row in.
    pub fanout: f64,
}

/// A way to go on.
pub(super) struct Move {
    /// The positions of its goals, with the atom first.
    pub goals: Vec<usize>,
    /// Whether they are evaluated by themselves into a table. Otherwise there is just the atom.
    pub built: bool,
    /// That of the atom's whole part.
    pub effect: Effect,
    /// The rows out for each row in, of these goals alone.
    pub fanout: f64,
    cost: f64,
}

impl Move {
    fn or_fewer(self, other: Self) -> Self {
        if other.effect < self.effect { other } else { self }
    }
}

impl RulePlanner<'_, '_> {
    /// The model of some goals, and a stream of `rows` that has `bound` and has not met any of them.
    pub fn model<'m>(&'m self, goals: &[Goal<'m>], bound: &Variables, rows: f64) -> (Model<'m>, Progress) {
        let bits = |variables: &mut dyn Iterator<Item = VariableId>| {
            let mut bits = FixedBitSet::with_capacity(self.context.variables.len());
            variables.for_each(|variable| bits.insert(variable.0));
            bits
        };
        let candidate = |(goal, atom): (usize, &'m Atom)| {
            let id = self.table_of(atom);
            let (table, estimate) = (&self.tables.list[id.0], &self.tables.estimates[id.0]);
            let spread =
                |(column, (term, &distinct)): (usize, (&Term, &f64))| match (&table.role, term.as_variable())
                {
                    (_, Some(variable)) if let Some(chance) = self.chance(variable, atom, column) => {
                        let distinct = chance.recip().min(estimate.rows);
                        (distinct, distinct * chance)
                    }
                    (Role::Output(..), _) | (_, None) => (distinct, 1.0),
                    (_, Some(variable)) => {
                        (distinct, (distinct / self.spreads.distinct(variable).unwrap_or(1.0)).min(1.0))
                    }
                };
            let spread = atom.terms.iter().zip(&estimate.distinct).enumerate().map(spread).collect();
            let used = bits(&mut atom.variables().filter(|variable| !self.unused.contains(variable)));
            Candidate { goal, atom, table, estimate, variables: bits(&mut atom.variables()), used, spread }
        };
        let atoms = goals.iter().enumerate().filter_map(|(at, goal)| Some((at, goal.atom()?))).map(candidate);
        let others = || {
            goals.iter().map(|goal| goal.literal).enumerate().filter(|(at, _)| goals[*at].atom().is_none())
        };
        let test = |((goal, literal), share): ((usize, &Literal), f64)| Test {
            goal,
            variables: bits(&mut literal.variables().into_iter()),
            givens: givens(literal).into_iter().map(|given| bits(&mut given.into_iter())).collect(),
            fanout: fanout(literal),
            share,
            cost: test_cost(literal),
            may_stop: may_stop(literal),
        };
        let tests = others().zip(self.spreads.shares(others().map(|(_, literal)| literal))).map(test);
        let model = Model {
            atoms: atoms.collect(),
            tests: tests.collect(),
            may_build: !self.context.repeats,
            sampled: self.tables.survey.is_some(),
        };
        let (atoms, tests) = ((0..model.atoms.len()).collect(), (0..model.tests.len()).collect());
        (model, Progress { rows, cost: 0.0, bound: bits(&mut bound.iter().copied()), atoms, tests })
    }

    /// From samples, the chance that the stream's value of a variable is that of a random row of an atom. The stream
    /// has it from the delta, or else from whichever other atom is worst.
    fn chance(&self, variable: VariableId, atom: &Atom, column: usize) -> Option<f64> {
        let survey = self.tables.survey?;
        let subject = |atom: &Atom, version| self.tables.list[self.table_of(atom).0].subject(version);
        let against = |other: &Atom, version| {
            let at = other.terms.iter().position(|term| term.as_variable() == Some(variable))?;
            survey.chance([(subject(other, version)?, at), (subject(atom, Version::Full)?, column)])
        };
        if self.delta.as_ref() == Some(atom) {
            return None;
        }
        self.delta.as_ref().and_then(|delta| against(delta, Version::Delta)).or_else(|| {
            let mut worst = None::<f64>;
            walk::literals(self.context.body, &mut |literal| match literal {
                Literal::Atom(other) if other != atom => {
                    worst = worst.into_iter().chain(against(other, Version::Full)).reduce(f64::max);
                }
                _ => {}
            });
            worst
        })
    }
}

fn test_cost(literal: &Literal) -> f64 {
    match literal {
        Literal::Compare(test) if matches!(test.left, Expr::Apply(Builtin::Like, _)) => PATTERN,
        Literal::Compare(_) => COMPARE,
        Literal::Atom(_) => 1.0,
        Literal::Call(_) => PATTERN,
        Literal::Not(_) | Literal::Or(_) => literal.conjunctions().iter().flatten().map(test_cost).sum(),
    }
}

impl Candidate<'_> {
    fn is_known(&self, column: usize, bound: &FixedBitSet) -> bool {
        self.atom.terms[column].as_variable().is_none_or(|variable| bound.contains(variable.0))
    }

    fn is_unique(&self, bound: &FixedBitSet) -> bool {
        (0..self.table.keys).all(|column| self.is_known(column, bound))
    }

    /// The columns that are looked up are correlated, so they never have more different values than there are
    /// rows. Any other that is known filters the matches.
    fn matches(&self, bound: &FixedBitSet) -> f64 {
        let (unique, mut keys, mut share) = (self.is_unique(bound), 1.0, 1.0);
        for column in (0..self.atom.terms.len()).filter(|&column| self.is_known(column, bound)) {
            let (distinct, coverage) = (self.spread[column].0.max(1.0), self.spread[column].1);
            let is_key = if unique {
                column < self.table.keys
            } else {
                self.atom.terms[column].as_variable().is_some()
            };
            if is_key {
                keys *= distinct
            } else {
                share /= distinct
            }
            share *= coverage;
        }
        let matches = self.estimate.rows / f64::min(keys, self.estimate.rows).max(1.0);
        share * if unique { matches.min(1.0) } else { matches }
    }

    /// An atom whose new variables nothing reads only tests that some row exists.
    fn effect(&self, bound: &FixedBitSet) -> Effect {
        let only_tests = self.used.is_subset(bound) && !self.is_unique(bound);
        let fanout = if only_tests { self.matches(bound).min(0.5) } else { self.matches(bound) };
        Effect { product: fanout > 1.0 && self.variables.is_disjoint(bound), fanout }
    }

    /// Whether it is looked up by its first columns.
    fn leads(&self, bound: &FixedBitSet) -> bool {
        self.is_unique(bound) || (0..self.atom.terms.len()).is_sorted_by_key(|it| !self.is_known(it, bound))
    }

    fn index_cost(&self, stream: &Progress) -> f64 {
        let (rows, unique) = (self.estimate.rows, self.is_unique(&stream.bound));
        match self.table.statistics().is_some_and(|known| known.sorted) && self.leads(&stream.bound) {
            true if unique && self.table.keys > 1 => (rows * UNIQUE_INDEX).min(stream.rows * SEARCH),
            true if unique => rows.min(stream.rows * SEARCH),
            true => (rows * LEADING_INDEX).min(stream.rows * SEARCH),
            false => rows * if unique { UNIQUE_INDEX } else { SORTED_INDEX },
        }
    }
}

impl Model<'_> {
    /// The goal that is the best atom to scan. Among equals, it leaves the others the cheapest indexes, since a cycle
    /// is closed through all of them; and then lookups by first columns, which are the likeliest to share an index.
    pub fn first(&self, start: &Progress) -> Option<usize> {
        let by_size = (0..self.atoms.len())
            .sorted_by(|&a, &b| self.atoms[a].estimate.rows.total_cmp(&self.atoms[b].estimate.rows));
        let starts = by_size.clone().interleave(by_size.rev()).unique().take(STARTS).sorted();
        let judge = |goal| {
            let stream = self.scan(start, goal);
            let indexes = stream.atoms.iter().map(|&at| self.atoms[at].index_cost(&stream)).sum::<f64>();
            let trailing = stream.atoms.iter().filter(|&&at| !self.atoms[at].leads(&stream.bound)).count();
            (goal, self.greedy_cost(stream), indexes, trailing)
        };
        let judged = starts.map(|at| judge(self.atoms[at].goal));
        judged
            .min_by(|a, b| a.1.total_cmp(&b.1).then(a.2.total_cmp(&b.2)).then(a.3.cmp(&b.3)))
            .map(|best| best.0)
    }

    /// The stream after a scan of an atom, and the tests that this allows.
    pub fn scan(&self, start: &Progress, goal: usize) -> Progress {
        let mut stream = start.clone();
        let Some(atom) = self.atoms.iter().find(|atom| atom.goal == goal) else { return stream };
        (stream.rows, stream.cost) = (atom.matches(&stream.bound), atom.estimate.rows);
        stream.atoms.retain(|&at| self.atoms[at].goal != goal);
        stream.bound.union_with(&atom.variables);
        self.settle(&mut stream, |_| true);
        stream
    }

    /// The stream after a move, and the tests that this allows.
    pub fn after(&self, mut stream: Progress, step: &Move) -> Progress {
        (stream.rows, stream.cost) = (stream.rows * step.fanout, stream.cost + step.cost);
        let mut stays = |goal: usize, variables: &FixedBitSet| {
            let taken = step.goals.contains(&goal);
            if taken {
                stream.bound.union_with(variables);
            }
            !taken
        };
        stream.atoms.retain(|&at| stays(self.atoms[at].goal, &self.atoms[at].variables));
        stream.tests.retain(|&at| stays(self.tests[at].goal, &self.tests[at].variables));
        self.settle(&mut stream, |_| true);
        stream
    }

    /// Takes a stream through the tests that are ready, and that `admits`. Returns their goals.
    fn settle(&self, stream: &mut Progress, admits: impl Fn(&Test) -> bool) -> Vec<usize> {
        let (mut taken, mut before) = (Vec::new(), usize::MAX);
        while stream.tests.len() < std::mem::replace(&mut before, stream.tests.len()) {
            stream.tests.retain(|&at| {
                let test = &self.tests[at];
                let is_known = |variables: &FixedBitSet| variables.is_subset(&stream.bound);
                let only_tests = is_known(&test.variables);
                if !(only_tests || test.givens.iter().any(is_known)) || !admits(test) {
                    return true;
                }
                stream.cost += stream.rows * test.cost;
                stream.rows *= if only_tests { test.share } else { test.fanout };
                stream.bound.union_with(&test.variables);
                taken.push(test.goal);
                false
            });
        }
        taken
    }

    /// The cost of a stream once it has joined all its atoms, each time the one that leaves the fewest rows.
    fn greedy_cost(&self, mut stream: Progress) -> f64 {
        while let Some(next) = self.moves(&stream).reduce(Move::or_fewer) {
            stream = self.after(stream, &next);
        }
        stream.cost
    }

    /// The best way to join one more atom.
    pub fn next(&self, stream: &Progress) -> Option<Move> {
        if !self.sampled || !(3..=MAX_FORESEEN_ATOMS).contains(&stream.atoms.len()) {
            return self.moves(stream).reduce(Move::or_fewer);
        }
        let costed =
            self.moves(stream).map(|step| (self.greedy_cost(self.after(stream.clone(), &step)), step));
        costed.min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
    }

    /// The ways to join one more atom. They are products only if all are.
    fn moves(&self, stream: &Progress) -> impl Iterator<Item = Move> {
        let mut atoms = stream.atoms.clone();
        if atoms.len() > MAX_PARTED_ATOMS {
            let effects = atoms.iter().map(|&at| (at, self.atoms[at].effect(&stream.bound)));
            atoms = Vec::from_iter(
                effects.reduce(|best, other| if other.1 < best.1 { other } else { best }).map(|best| best.0),
            );
        }
        let (apart, joined): (Vec<_>, Vec<_>) =
            atoms.into_iter().partition(|&at| self.atoms[at].effect(&stream.bound).product);
        if joined.is_empty() { apart } else { joined }.into_iter().map(|at| self.weigh(at, stream))
    }

    fn weigh(&self, at: usize, stream: &Progress) -> Move {
        let atom = &self.atoms[at];
        let alone = atom.effect(&stream.bound);
        let (goals, part) = self.part(at, stream, alone.product);
        let size = atom.matches(&FixedBitSet::new()) * part.rows;
        // An equation or a call can tie a part that shares no variable to the stream, and then it is a join after all.
        let effect = match alone.product {
            true if !part.bound.is_disjoint(&stream.bound) => Effect { product: false, fanout: 1.0 },
            product => Effect { product, fanout: alone.fanout * part.rows },
        };
        let (index, per_match) =
            if atom.is_unique(&stream.bound) { (UNIQUE_INDEX, 0.0) } else { (SORTED_INDEX, EXPAND) };
        let join = atom.index_cost(stream) + stream.rows * (1.0 + alone.fanout * per_match);
        let fetches = COMPARE * atom.atom.terms.len() as f64;
        let direct = join + stream.rows * (fetches + alone.fanout * part.cost);
        let building = TABLE
            + atom.estimate.rows * (1.0 + part.cost)
            + size * (WRITE + index)
            + stream.rows * (1.0 + effect.fanout * per_match);
        let pays = self.may_build && size < atom.estimate.rows && building < direct;
        if if alone.product { goals.len() > 1 } else { pays } {
            Move { goals, built: true, effect, fanout: effect.fanout, cost: building }
        } else {
            let product = if alone.product { WRITE * atom.estimate.rows } else { 0.0 };
            Move { goals: vec![atom.goal], built: false, effect, fanout: alone.fanout, cost: join + product }
        }
    }

    /// The goals of an atom's part, and what they do to one of its rows. The part of a product is all that it is
    /// connected to.
    fn part(&self, first: usize, stream: &Progress, product: bool) -> (Vec<usize>, Progress) {
        let mut part = Progress { rows: 1.0, cost: 0.0, bound: FixedBitSet::new(), ..stream.clone() };
        let (mut goals, mut next) = (Vec::new(), Some(first));
        while let Some(at) = next {
            let atom = &self.atoms[at];
            if at != first {
                part.cost += part.rows;
                part.rows *= atom.effect(&part.bound).fanout;
            }
            goals.push(atom.goal);
            part.atoms.retain(|&other| other != at);
            part.bound.union_with(&atom.variables);
            let own = part.bound.clone();
            let is_own = |test: &Test| {
                !test.variables.is_clear()
                    && (product
                        || !test.may_stop
                            && test.variables.intersection(&stream.bound).all(|it| own.contains(it)))
            };
            goals.extend(self.settle(&mut part, is_own));
            next = part.atoms.iter().copied().find(|&other| {
                let other = &self.atoms[other];
                let hangs = other
                    .variables
                    .intersection(&part.bound)
                    .any(|variable| !stream.bound.contains(variable));
                hangs
                    && if product {
                        other.variables.is_disjoint(&stream.bound)
                    } else {
                        other.is_unique(&part.bound)
                    }
            });
        }
        (goals, part)
    }
}
