//! Brings one stratum up to date with the changes to what it reads, by deleting and rederiving.
//!
//! 1. Remove every row that had a derivation which a change may have broken, and so on through the recursion.
//! 2. Put back those that can still be derived.
//! 3. Add what the changes derive, and so on through the recursion.
//!
//! Each step starts from changed rows and follows indexes, so it costs what it touches.

use std::sync::Arc;

use corsac_frontend::{
    ArithOp, Best, Builtin, Expr, Literal, PredicateId, Rule, Stratum, Term, Type, VariableId,
};
use foldhash::HashMap;

use crate::groups;
use crate::rows::{Row, Rows};
use crate::solve::{Flow, Goal, Solver, Start, Stop, leaves};
use crate::table::{Delta, Table};

/// How some predicates have changed.
pub(crate) type Deltas = HashMap<PredicateId, Delta>;

/// The rows that members have gained, or lost, and that have yet to be followed.
type Frontier = HashMap<PredicateId, Rows>;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Remove,
    Add,
}

struct Maintainer<'m, 'a> {
    solver: &'m mut Solver<'a>,
    stratum: &'m Stratum,
    old: &'m [Arc<Table>],
    new: &'m mut [Arc<Table>],
    frontier: Frontier,
    removed: Frontier,
}

/// Given `deltas` from the `old` tables to the `new`, changes the members in those. With none, it derives the members from
/// nothing but their facts.
pub(crate) fn maintain(
    solver: &mut Solver,
    stratum: &Stratum,
    (old, new): (&[Arc<Table>], &mut [Arc<Table>]),
    deltas: Option<&Deltas>,
) -> Flow {
    if let [rule] = stratum.rules[..]
        && solver.rules.program[rule].grouping.is_some()
    {
        return groups::maintain(solver, rule, (old, new), deltas);
    }
    let (frontier, removed) = Default::default();
    let mut maintainer = Maintainer { solver, stratum, old, new, frontier, removed };
    match deltas {
        Some(deltas) => {
            maintainer.follow(Phase::Remove, Some(deltas))?;
            if !maintainer.removed.is_empty() && maintainer.keeps_bettered_values() {
                return Err(Stop::GaveUp);
            }
            maintainer.rederive()?;
            maintainer.follow(Phase::Add, Some(deltas))
        }
        None => {
            for &member in &stratum.predicates {
                let facts = maintainer.new[member.0].all();
                maintainer.new[member.0] = Table::empty(maintainer.new[member.0].types().clone()).into();
                facts.iter().try_for_each(|row| maintainer.add(member, row))?;
            }
            stratum
                .rules
                .iter()
                .try_for_each(|&rule| maintainer.fire(Phase::Add, (rule, Start::Nothing), [&[][..]]))?;
            maintainer.follow(Phase::Add, None)
        }
    }
}

impl Maintainer<'_, '_> {
    /// Takes the changes below the stratum through its rules, and then its own, until there are no more.
    fn follow(&mut self, phase: Phase, deltas: Option<&Deltas>) -> Flow {
        let program = &self.solver.rules.program;
        let atoms = self
            .stratum
            .rules
            .iter()
            .flat_map(|&rule| leaves(&program[rule].body).into_iter().map(move |it| (rule, it)));
        let (own, below): (Vec<_>, Vec<_>) = atoms.partition(|(_, leaf)| self.is_member(leaf.atom.predicate));
        for (rule, leaf) in below {
            if let Some(Delta { added, removed }) = deltas.and_then(|deltas| deltas.get(&leaf.atom.predicate))
            {
                let rows = if (phase == Phase::Add) != leaf.negated { added } else { removed };
                self.fire_all(phase, (rule, Start::Change(leaf.path)), rows)?;
            }
        }
        while !self.frontier.is_empty() {
            let frontier = std::mem::take(&mut self.frontier);
            self.solver.spend(own.len() as u64 / 16)?;
            for (rule, leaf) in &own {
                if let Some(rows) = frontier.get(&leaf.atom.predicate) {
                    self.fire_all(phase, (*rule, Start::Change(leaf.path.clone())), rows)?;
                }
            }
        }
        Ok(())
    }

    fn is_member(&self, id: PredicateId) -> bool {
        self.stratum.predicates.binary_search(&id).is_ok()
    }

    fn fire_all(&mut self, phase: Phase, goal: Goal, rows: &Rows) -> Flow {
        match rows.len() as u64 {
            0 => Ok(()),
            count if count > self.solver.fuel => Err(Stop::GaveUp),
            _ => self.fire(phase, goal, rows.iter()),
        }
    }

    /// Removes what a rule derived from some rows in the old tables, or adds what it derives from them in the new.
    fn fire<'r>(&mut self, phase: Phase, goal: Goal, given: impl IntoIterator<Item = &'r [i64]>) -> Flow {
        let heads = Vec::from_iter(
            self.solver.rules.program[goal.0].heads.iter().filter(|it| self.is_member(it.predicate)),
        );
        let tables = if phase == Phase::Add { [&*self.new, self.old] } else { [self.old, &*self.new] };
        let mut derived = Vec::new();
        self.solver.search(goal, tables, given, |symbols, frame| {
            derived.extend(heads.iter().map(|head| (head.predicate, symbols.row(&head.terms, frame))));
            Ok(())
        })?;
        let by_key = phase == Phase::Remove && !derived.is_empty() && self.may_improve_itself();
        derived.iter().try_for_each(|(member, row)| {
            self.solver.spend(1)?;
            if phase == Phase::Add {
                return self.add(*member, row);
            }
            let held = if by_key { self.best_so_far(*member, row)? } else { None };
            self.remove(*member, held.as_ref().unwrap_or(row));
            Ok(())
        })
    }

    fn rederive(&mut self) -> Flow {
        let rules = self.solver.rules;
        for (member, rows) in std::mem::take(&mut self.removed) {
            let keeps_best = rules.program[member].best.is_some();
            let columns = rules.program[member].columns.len() - usize::from(keeps_best);
            let goals =
                Vec::from_iter(rules.writers(member).map(|(rule, at)| (rule, Start::Head { at, columns })));
            for row in rows.iter() {
                for goal in &goals {
                    if keeps_best {
                        self.fire(Phase::Add, goal.clone(), [&row[..columns]])?;
                    } else if self.solver.exists(goal.clone(), self.new, row)? {
                        self.add(member, row)?;
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, member: PredicateId, row: &[i64]) -> Flow {
        if let Some(held) = self.best_so_far(member, row)? {
            let (predicate, last) = (&self.solver.rules.program[member], row.len() - 1);
            let order = self.solver.symbols.compare(predicate.columns[last].ty, row[last], held[last]);
            if !(if predicate.best == Some(Best::Min) { order.is_lt() } else { order.is_gt() }) {
                return Ok(());
            }
            Arc::make_mut(&mut self.new[member.0]).remove(&held);
        }
        if Arc::make_mut(&mut self.new[member.0]).insert(row) {
            note(&mut self.frontier, member, row);
        }
        Ok(())
    }

    fn remove(&mut self, member: PredicateId, row: &[i64]) {
        if Arc::make_mut(&mut self.new[member.0]).remove(row) {
            note(&mut self.frontier, member, row);
            note(&mut self.removed, member, row);
        }
    }

    /// For a function that keeps its best values, the row that it has for the keys of `row`.
    fn best_so_far(&self, member: PredicateId, row: &[i64]) -> Flow<Option<Row>> {
        Ok(match self.solver.rules.program[member].best {
            Some(_) => {
                self.new[member.0].starting_with(self.solver.host.device(), &row[..row.len() - 1])?.pop()
            }
            None => None,
        })
    }

    /// Whether a member keeps what was derived from values that have since been bettered, as the loop's copy of a helper
    /// with several improving columns does. No change leads to those rows, so they would outlive what they rest on.
    fn keeps_bettered_values(&self) -> bool {
        let program = &self.solver.rules.program;
        let members = || self.stratum.predicates.iter().map(|&id| &program[id]);
        members().any(|it| it.best.is_some())
            && members()
                .any(|it| it.best.is_none() && it.hidden.is_some_and(|of| program[of].helps.is_some()))
    }

    /// Whether a best value may rest on a worse one of the same key, and so be lost with a derivation of that.
    ///
    /// It cannot where each value that a rule reads is added into its head: a cycle that improved once would never stop.
    /// Sums of floats do not count, since they stop by rounding or at infinity.
    fn may_improve_itself(&self) -> bool {
        let program = &self.solver.rules.program;
        let keeps_best = |id: &PredicateId| program[*id].best.is_some();
        let adds_all = |rule: &Rule| {
            leaves(&rule.body).iter().filter(|leaf| self.is_member(leaf.atom.predicate)).all(|leaf| {
                let value = leaf.atom.terms.last().and_then(Term::as_variable);
                let reaches = |result: Option<&Term>| {
                    value
                        .zip(result.and_then(Term::as_variable))
                        .is_some_and(|(from, to)| is_added(rule, from, to, rule.body.len()))
                };
                leaf.path.len() == 1 && rule.heads.iter().all(|head| reaches(head.terms.last()))
            })
        };
        let members = &self.stratum.predicates;
        members.iter().any(keeps_best)
            && !(members.iter().all(keeps_best)
                && self.stratum.rules.iter().all(|&rule| adds_all(&program[rule])))
    }
}

fn note(frontier: &mut Frontier, member: PredicateId, row: &[i64]) {
    frontier.entry(member).or_insert_with(|| Rows::new(row.len())).push(row.iter().copied());
}

/// Whether `to` is `from`, or a sum or a difference with it, by the first of a rule's equations for it that come `before`
/// a position.
fn is_added(rule: &Rule, from: VariableId, to: VariableId, before: usize) -> bool {
    fn addends(expr: &Expr) -> Vec<VariableId> {
        match expr {
            Expr::Apply(Builtin::Arithmetic(ArithOp::Add | ArithOp::Subtract, ty), sides)
                if *ty != Type::Float =>
            {
                sides.iter().flat_map(addends).collect()
            }
            _ => Vec::from_iter(expr.as_variable()),
        }
    }
    let equation = rule.body[..before].iter().enumerate().find_map(|(at, literal)| match literal {
        Literal::Compare(test)
            if test.op == corsac_frontend::CompareOp::Equal && test.left.as_variable() == Some(to) =>
        {
            Some((at, &test.right))
        }
        _ => None,
    });
    from == to
        || equation.is_some_and(|(at, sum)| addends(sum).into_iter().any(|it| is_added(rule, from, it, at)))
}
