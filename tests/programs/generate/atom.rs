//! Random atoms, for bodies and for heads.

use itertools::Itertools;
use rand::prelude::*;

use super::Drawer;
use super::scope::{Role, Scope};
use super::values::pick;
use crate::builtin::{Operator, Relation};
use crate::syntax::{Atom, Literal, Predicate, Term};
use crate::value::{Type, Value};

impl<'a> Drawer<'a> {
    /// A complete predicate. Where there are roles, it is mostly one that can be joined by them.
    pub fn any_predicate(&mut self, scope: &Scope) -> &'a Predicate {
        let is_linked = |it: &&Predicate| {
            let mut roles = self.roles.get(&it.name).into_iter().flatten().flatten();
            roles.any(|&role| scope.roles.is_empty() || scope.playing(role).is_some())
        };
        let mut choices = self.complete.iter().filter(is_linked).collect_vec();
        if choices.is_empty() || self.rng.random_bool(0.1) {
            choices = self.complete.iter().collect();
        }
        // The newest predicates are results, which would otherwise seldom be read.
        let skipped = if self.fancy(0.25) { choices.len().saturating_sub(3) } else { 0 };
        // A star starts from its facts. Most of its joins look up a row by key, and the best lead on to
        // another table.
        let weight = |it: &&Predicate| {
            let is_bound = |column| self.role(it, column).map(|role| scope.playing(role).is_some());
            if scope.bound.is_empty() && (0..it.types.len()).filter_map(is_bound).count() > 1 {
                return 3;
            }
            let keys = it.keys().filter(|&keys| (0..keys).all(|column| is_bound(column) == Some(true)));
            keys.map_or(1, |keys| if is_bound(keys) == Some(false) { 12 } else { 3 })
        };
        let weighted = choices[skipped..].iter().flat_map(|it| vec![*it; weight(it)]).collect_vec();
        pick(self.rng, &weighted)
    }

    fn role(&self, predicate: &Predicate, column: usize) -> Option<Role> {
        self.roles.get(&predicate.name).and_then(|roles| roles[column])
    }

    /// An atom over new variables.
    pub fn scan(&mut self, predicate: &Predicate, scope: &mut Scope) -> Literal {
        let terms =
            (0..predicate.types.len()).map(|column| self.bind_column(predicate, column, scope)).collect_vec();
        scope.latest = terms.clone();
        Literal::Atom(predicate.atom(terms))
    }

    fn bind_column(&self, predicate: &Predicate, column: usize, scope: &mut Scope) -> Term {
        let variable = scope.bind(predicate.types[column]);
        scope.roles.extend(self.role(predicate, column).map(|role| (variable, role)));
        variable.into()
    }

    pub fn atom(&mut self, predicate: &Predicate, joined: bool, scope: &mut Scope) -> Literal {
        let types = &predicate.types;
        let keys = if joined { self.join_keys(predicate, scope) } else { vec![None; types.len()] };
        let outer = scope.bound.len();
        // A wide atom would match nothing if each of its columns were as likely to filter as a narrow one's.
        let filter_chance = if self.roles.is_empty() { 0.25 } else { 0.08 } / types.len().max(2) as f64;
        let mut argument = |column: usize| {
            let ty = types[column];
            if !ty.is_entity() && self.rng.random_bool(filter_chance) {
                Term::Constant(self.domain.constant(self.rng, ty))
            } else if self.rng.random_bool(filter_chance)
                && let Some(repeated) = self.variable(ty, &scope.bound[outer..])
            {
                Term::Variable(repeated)
            } else if self.rng.random_bool(if scope.negated { 0.4 } else { 0.1 }) {
                Term::Wildcard
            } else if ty == Type::Int && self.fancy(0.03) {
                let operator = pick(self.rng, &[Operator::Add, Operator::Subtract]);
                Term::arithmetic(scope.bind(ty), operator, Term::int(pick(self.rng, &[1, 1, 2])))
            } else {
                self.bind_column(predicate, column, scope)
            }
        };
        let terms =
            keys.into_iter().enumerate().map(|(at, key)| key.unwrap_or_else(|| argument(at))).collect_vec();
        scope.latest = terms.clone();
        Literal::Atom(predicate.atom(terms))
    }

    /// The arguments that tie an atom to what came before: by role, by a function's keys, or by chance.
    fn join_keys(&mut self, predicate: &Predicate, scope: &Scope) -> Vec<Option<Term>> {
        let types = &predicate.types;
        let by_role = |column| {
            let variable = self.role(predicate, column).and_then(|role| scope.playing(role));
            variable.filter(|_| self.rng.random_bool(0.92)).map(Term::Variable)
        };
        let mut keys = (0..types.len()).map(by_role).collect_vec();
        let is_free = |keys: &[Option<Term>]| keys.iter().all(Option::is_none);
        if is_free(&keys) && self.rng.random_bool(0.25) {
            // Leading columns in common make merge joins, intersections, differences and wide keys.
            let length = pick(self.rng, &[1, 2, types.len(), types.len()]);
            for ((key, term), &ty) in keys.iter_mut().zip(&scope.latest).zip(types).take(length) {
                *key = term.as_variable().filter(|variable| variable.ty == ty).map(Term::Variable);
            }
        }
        if is_free(&keys) {
            let count = pick(self.rng, &[1, 1, 1, 2]);
            let columns = match predicate.keys() {
                Some(keys) if self.rng.random_bool(0.7) => (0..keys).collect(),
                _ => (0..types.len()).choose_multiple(self.rng, count),
            };
            for column in columns {
                keys[column] =
                    self.variable(types[column], &scope.bound).map(|key| self.perhaps_computed(key, scope));
            }
        }
        keys
    }

    /// A built-in relation, over a string if one is bound and the coin says so.
    pub fn builtin(&mut self, scope: &mut Scope) -> Literal {
        let Some(text) = self.variable(Type::String, &scope.bound).filter(|_| self.rng.random_bool(0.8))
        else {
            let first = self.leaf(Type::Int, scope);
            let step = pick(self.rng, &[1, 1, 1, 2, -1, -3]);
            let span = Term::arithmetic(self.small_int(scope), Operator::Multiply, Term::int(step));
            let last = Term::arithmetic(first.clone(), Operator::Add, span);
            let member = self.perhaps_bound(Type::Int, scope);
            return Literal::Builtin(Relation::Range, vec![first, last, Term::int(step), member]);
        };
        let relation = pick(self.rng, &[Relation::Split, Relation::Like, Relation::Like, Relation::NotLike]);
        let rest = if relation == Relation::Split {
            let separator = Value::string(pick(self.rng, &[" ", " ", "a", "é", "ff"]));
            let position =
                if self.rng.random_bool(0.3) { Term::int(1) } else { scope.bind(Type::Int).into() };
            vec![separator.into(), position, self.perhaps_bound(Type::String, scope)]
        } else if self.rng.random_bool(0.25) {
            let any = || Term::from(Value::string("%"));
            let start = Term::arithmetic(any(), Operator::Add, self.leaf(Type::String, scope));
            vec![Term::arithmetic(start, Operator::Add, any())]
        } else {
            let Value::String(example) = self.constant_near(text, scope) else { unreachable!() };
            vec![self.pattern(&example).into()]
        };
        Literal::Builtin(relation, [vec![text.into()], rest].concat())
    }

    fn perhaps_bound(&mut self, ty: Type, scope: &mut Scope) -> Term {
        let bound = self.variable(ty, &scope.bound).filter(|_| self.rng.random_bool(0.15));
        bound.unwrap_or_else(|| scope.bind(ty)).into()
    }

    /// A pattern that `example` matches.
    fn pattern(&mut self, example: &str) -> Value {
        let mut symbols = example.chars().collect_vec();
        for _ in 0..self.rng.random_range(1..=3) {
            let ends = [(); 2].map(|()| pick(self.rng, &[0, 1, 2, 3]) * (symbols.len() + 1) / 3);
            let [from, to] = [ends[0].min(ends[1]), ends[0].max(ends[1])].map(|end| end.min(symbols.len()));
            match symbols.get_mut(to.saturating_sub(1)) {
                Some(symbol) if *symbol != '%' && self.rng.random_bool(0.3) => *symbol = '_',
                _ => drop(symbols.splice(from..to, ['%'])),
            }
        }
        Value::string(String::from_iter(symbols))
    }

    /// A head that mostly copies distinct variables, the newest among them.
    pub fn head(&mut self, predicate: &Predicate, scope: &Scope) -> Atom {
        let mut unused = scope.bound.clone();
        let older = unused.len().saturating_sub(usize::from(self.rng.random_bool(0.7)));
        unused[..older].shuffle(self.rng);
        let mut columns = predicate.types.iter().copied().enumerate().collect_vec();
        columns.shuffle(self.rng);
        let mut terms = vec![Term::Wildcard; columns.len()];
        for (column, ty) in columns {
            terms[column] = match unused.iter().rposition(|variable| variable.ty == ty) {
                Some(at) if self.rng.random_bool(0.9) => self.perhaps_computed(unused.remove(at), scope),
                _ if self.fancy(0.6) => self.expression(ty, scope),
                _ => self.leaf(ty, scope),
            };
        }
        predicate.atom(terms)
    }
}
