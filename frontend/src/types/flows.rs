//! Lists the ways in which a type can reach a column or a variable.

use std::collections::HashSet;

use super::Evidence;
use crate::catalog::Catalog;
use crate::scope::ScopedRule;
use crate::source::Span;
use crate::syntax::ast::{Aggregate, Atom, Expr, ExprKind, Fold, Formula, Mode, Name};
use crate::{CompareOp, PredicateId, Type};

/// A column or a variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot(pub usize);

/// Numbers the columns, and then the variables.
pub struct Layout<'r, 'a> {
    rules: &'r [ScopedRule<'a>],
    first_columns: Vec<usize>,
    first_variables: Vec<usize>,
    pub columns: usize,
    pub slots: usize,
}

pub struct Flow<'r, 'a> {
    pub source: Source<'r, 'a>,
    pub target: Slot,
    pub rank: Rank,
}

#[derive(Clone, Copy)]
pub enum Source<'r, 'a> {
    Slot(Slot),
    /// With the position of its rule.
    Expr(&'r Expr<'a>, usize),
    Fixed(Evidence),
}

/// From the surest to the least sure. Any flow but one of values counts only for a slot that has no type yet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Value,
    /// An argument of an atom or a built-in.
    Argument,
    Equality,
    Head,
    Comparison,
    /// From an argument back to its column.
    Reading,
}

impl<'r, 'a> Layout<'r, 'a> {
    pub fn new(catalog: &Catalog, rules: &'r [ScopedRule<'a>]) -> Self {
        let mut slots = 0;
        let mut take = |count| {
            slots += count;
            slots - count
        };
        let first_columns = catalog.iter().map(|(_, entry)| take(entry.arity())).collect();
        let columns = take(0);
        let first_variables = rules.iter().map(|rule| take(rule.variables.len())).collect();
        Layout { rules, first_columns, first_variables, columns, slots }
    }

    pub fn column(&self, predicate: PredicateId, index: usize) -> Slot {
        Slot(self.first_columns[predicate.0] + index)
    }

    /// The variable that is used at `span`.
    pub fn variable(&self, rule: usize, span: Span) -> Slot {
        Slot(self.first_variables[rule] + self.rules[rule].variable(span).0)
    }
}

pub fn gather<'r, 'a>(
    catalog: &Catalog<'a>,
    layout: &Layout<'r, 'a>,
    rules: &'r [ScopedRule<'a>],
) -> Vec<Flow<'r, 'a>> {
    let mut gatherer = Gatherer { catalog, layout, rule: 0, flows: Vec::new() };
    for (id, entry) in catalog.iter() {
        for (index, column) in entry.columns.iter().enumerate().filter(|(_, column)| column.sort.is_none()) {
            if let Some(domain) = column.domain.filter(|&domain| catalog[domain].arity() == 1) {
                gatherer.add(Source::Slot(layout.column(domain, 0)), layout.column(id, index), Rank::Value);
            }
        }
    }
    for (index, rule) in rules.iter().enumerate() {
        gatherer.rule = index;
        gatherer.scope(&rule.syntax.body, &HashSet::new(), 0, 0);
        gatherer.mode(&rule.syntax.mode);
        rule.syntax.heads.iter().for_each(|head| gatherer.head(head));
    }
    gatherer.flows
}

struct Gatherer<'g, 'r, 'a> {
    catalog: &'g Catalog<'a>,
    layout: &'g Layout<'r, 'a>,
    rule: usize,
    flows: Vec<Flow<'r, 'a>>,
}

impl<'r, 'a> Gatherer<'_, 'r, 'a> {
    /// `given` has the variables that atoms of enclosing conjunctions bind, and `floor` is the depth of the
    /// nearest negation. What belongs outside that, or is given, is only tested here.
    fn scope(&mut self, members: &'r [Formula<'a>], given: &HashSet<Slot>, floor: usize, depth: usize) {
        let (layout, rule) = (self.layout, self.rule);
        let free = |expr: &Expr, given: &HashSet<Slot>| {
            let (span, scoped) = (expr.as_variable()?.span, &layout.rules[rule]);
            let slot = layout.variable(rule, span);
            (!given.contains(&slot) && scoped.variables[scoped.variable(span).0].depth >= floor)
                .then_some(slot)
        };

        let mut bound = given.clone();
        for member in members {
            for (argument, source, binds) in self.arguments(member) {
                if let Some(slot) = free(argument, given).filter(|_| binds) {
                    self.add(source, slot, Rank::Value);
                    bound.insert(slot);
                }
                self.demand(argument, source, Rank::Argument);
                if let Source::Slot(column) = source {
                    self.add(Source::Expr(argument, rule), column, Rank::Reading);
                }
            }
        }
        for member in members {
            let mut link = |side: &'r Expr<'a>, source, is_equation| {
                if let Some(slot) = free(side, &bound).filter(|_| is_equation) {
                    self.add(source, slot, Rank::Value);
                }
                self.demand(side, source, if is_equation { Rank::Equality } else { Rank::Comparison });
            };
            match member {
                Formula::Compare(op, left, right) => {
                    link(left, Source::Expr(right, rule), *op == CompareOp::Equal);
                    link(right, Source::Expr(left, rule), *op == CompareOp::Equal);
                }
                Formula::Typed(primitive, value) => link(value, fixed(primitive.ty, value.span), true),
                Formula::Not(body) => self.scope(body, &bound, depth + 1, depth + 1),
                Formula::Or(branches) => {
                    branches.iter().for_each(|branch| self.scope(branch, &bound, floor, depth + 1))
                }
                Formula::Atom(_) | Formula::Call(..) => {}
            }
        }
    }

    /// The arguments of an atom or a call, each with the type of its place and whether that gives it values.
    fn arguments(&self, member: &'r Formula<'a>) -> Vec<(&'r Expr<'a>, Source<'r, 'a>, bool)> {
        match member {
            Formula::Atom(atom) => self
                .columns(atom)
                .into_iter()
                .map(|(argument, column)| (argument, Source::Slot(column), true))
                .collect(),
            Formula::Call(procedure, name, arguments) => {
                let inputs = procedure.inputs().into_iter().map(|ty| (ty, false));
                let places = inputs.chain(procedure.outputs().into_iter().map(|ty| (ty, true)));
                arguments
                    .iter()
                    .zip(places)
                    .map(|(argument, (ty, binds))| (argument, fixed(ty, name.span), binds))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn columns(&self, atom: &'r Atom<'a>) -> Vec<(&'r Expr<'a>, Slot)> {
        let fit = self.catalog.fit(atom);
        let columns = atom
            .arguments
            .iter()
            .enumerate()
            .filter_map(|(index, argument)| Some((argument, self.layout.column(fit?, index))));
        columns.collect()
    }

    fn head(&mut self, head: &'r Atom<'a>) {
        for (argument, column) in self.columns(head) {
            self.add(Source::Expr(argument, self.rule), column, Rank::Value);
            self.demand(argument, Source::Slot(column), Rank::Head);
        }
    }

    fn mode(&mut self, mode: &'r Mode<'a>) {
        match mode {
            Mode::Aggregate(aggregates) => aggregates.iter().for_each(|aggregate| self.aggregate(aggregate)),
            Mode::RunningTotal { total, .. } => self.aggregate(total),
            Mode::Sequence { position } => {
                self.add(fixed(Type::Int, position.span), self.slot(*position), Rank::Value)
            }
            Mode::List { links } => {
                for &(value, successor) in links {
                    self.add(Source::Slot(self.slot(value)), self.slot(successor), Rank::Value);
                    self.add(Source::Slot(self.slot(successor)), self.slot(value), Rank::Equality);
                }
            }
            Mode::Plain | Mode::Accumulate(_) | Mode::Constraint => {}
        }
    }

    fn aggregate(&mut self, Aggregate { fold, input, output }: &'r Aggregate<'a>) {
        let slot = self.slot(*output);
        self.add(Source::Expr(input, self.rule), slot, Rank::Value);
        self.demand(input, Source::Slot(slot), Rank::Comparison);
        if *fold == Fold::Average {
            self.add(fixed(Type::Decimal, output.span), slot, Rank::Value);
        }
    }

    /// Asks for a type for the operands of `expr`, and for the types that the built-ins inside it take.
    fn demand(&mut self, expr: &'r Expr<'a>, source: Source<'r, 'a>, rank: Rank) {
        match &expr.kind {
            ExprKind::Variable(_) => self.add(source, self.layout.variable(self.rule, expr.span), rank),
            ExprKind::Constant(_) => {}
            ExprKind::Binary(_, left, right) => {
                self.demand(left, source, rank);
                self.demand(right, source, rank);
            }
            ExprKind::Apply(function, _, arguments) => {
                for (argument, ty) in arguments.iter().zip(function.parameters()) {
                    self.demand(argument, fixed(ty, expr.span), Rank::Argument);
                }
            }
        }
    }

    fn slot(&self, variable: Name) -> Slot {
        self.layout.variable(self.rule, variable.span)
    }

    fn add(&mut self, source: Source<'r, 'a>, target: Slot, rank: Rank) {
        self.flows.push(Flow { source, target, rank });
    }
}

fn fixed<'r, 'a>(ty: Type, origin: Span) -> Source<'r, 'a> {
    Source::Fixed(Evidence { sort: ty.into(), origin })
}
