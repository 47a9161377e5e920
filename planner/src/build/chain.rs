//! A query while it is being written, and the translation of core terms into it.

use std::collections::{BTreeMap, BTreeSet};

use corsac_frontend::{self as core, ArithOp, CompareOp, Comparison, Rule, RuleId, Type, VariableId};
use corsac_kernel_ir::{BinaryOp, Version};

use crate::plan::{Access, Expr, JoinKind, JoinMethod, Operator, Query, Slot, TableId, Term, Var};

/// A table, and the tuple to add to it.
pub(super) type Target = (TableId, Vec<core::Term>);

#[derive(Clone)]
pub(super) struct Chain<'a> {
    rule: &'a Rule,
    query: Query,
    vars: BTreeMap<VariableId, Var>,
    /// Selections, semijoins and antijoins. They go last, and a pass moves each up as far as it can go.
    tests: Vec<Operator>,
}

impl<'a> Chain<'a> {
    pub fn new(id: RuleId, rule: &'a Rule) -> Self {
        let query = Query { rule: Some(id), names: Vec::new(), scan: None, operators: Vec::new() };
        Self { rule, query, vars: BTreeMap::new(), tests: Vec::new() }
    }

    /// Whether nothing has been added, so that an atom would be scanned.
    pub fn is_fresh(&self) -> bool {
        self.query.scan.is_none() && self.is_bare()
    }

    /// Whether it is no more than a scan, and so as cheap to repeat as to store.
    pub fn is_bare(&self) -> bool {
        self.query.operators.is_empty() && self.tests.is_empty()
    }

    pub fn bound(&self) -> BTreeSet<VariableId> {
        self.vars.keys().copied().collect()
    }

    pub fn is_bound(&self, variable: VariableId) -> bool {
        self.vars.contains_key(&variable)
    }

    fn new_var(&mut self, name: String) -> Var {
        self.query.names.push(name);
        Var(self.query.names.len() - 1)
    }

    fn bind(&mut self, variable: VariableId) -> Var {
        let var = self.new_var(self.rule.variables[variable.0].name.clone());
        self.vars.insert(variable, var);
        var
    }

    /// `None` for a variable that is not bound.
    fn term(&self, term: core::Term) -> Option<Term> {
        match term {
            core::Term::Variable(variable) => self.vars.get(&variable).copied().map(Term::Var),
            core::Term::Constant(constant) => Some(Term::Constant(constant.code())),
        }
    }

    /// A lookup by the terms that are bound, which ignores the others.
    pub fn lookup(&self, table: TableId, version: Version, terms: &[core::Term]) -> Access {
        Access {
            table,
            version,
            slots: terms.iter().map(|&term| self.term(term).map_or(Slot::Ignore, Slot::Key)).collect(),
        }
    }

    /// Scans a table if the chain is fresh, and otherwise joins it.
    pub fn read(&mut self, table: TableId, version: Version, terms: &[core::Term]) {
        let scans = self.is_fresh();
        let mut access = self.lookup(table, version, terms);
        for (column, (slot, &term)) in access.slots.iter_mut().zip(terms).enumerate() {
            *slot = match (term, self.term(term)) {
                _ if *slot != Slot::Ignore && !scans => continue,
                // A constant in a scan, or a variable that this atom has just bound.
                (_, Some(known)) => {
                    let var = self.new_var(format!("column{column}"));
                    self.select(Expr::binary(BinaryOp::Equal, Expr::Term(Term::Var(var)), Expr::Term(known)));
                    Slot::Bind(var)
                }
                (core::Term::Variable(variable), None) => Slot::Bind(self.bind(variable)),
                (core::Term::Constant(_), None) => unreachable!("a constant is always known"),
            };
        }
        if scans {
            self.query.scan = Some(access);
        } else if access.is_whole_tuple() {
            self.select(Expr::Member(access));
        } else {
            self.query.operators.push(Operator::Join(JoinKind::Inner, JoinMethod::Lookup, access));
        }
    }

    pub fn select(&mut self, test: Expr) {
        let join = |kind, access| Operator::Join(kind, JoinMethod::Lookup, access);
        self.tests.push(match test {
            Expr::Member(access) => join(JoinKind::Semi, access),
            Expr::Not(inner) => match *inner {
                Expr::Member(access) => join(JoinKind::Anti, access),
                inner => Operator::Select(Expr::Not(inner.into())),
            },
            test => Operator::Select(test),
        });
    }

    /// Evaluates a comparison if its variables allow: binds what it defines, and returns the tests that
    /// must hold. Those include that no divisor is zero.
    pub fn compare(&mut self, comparison: &Comparison) -> Option<Vec<Expr>> {
        let mut tests = Vec::new();
        let (left, right) =
            (self.expr(&comparison.left, &mut tests), self.expr(&comparison.right, &mut tests));
        let (variable, value) = match (left, right) {
            (Some(left), Some(right)) => {
                tests.push(compare(comparison, left, right));
                return Some(tests);
            }
            _ if comparison.op != CompareOp::Equal => return None,
            (Some(value), None) => (comparison.right.as_variable()?, value),
            (None, value) => (comparison.left.as_variable()?, value?),
        };
        if let Expr::Term(Term::Var(same)) = value {
            self.vars.insert(variable, same);
        } else {
            let var = self.bind(variable);
            self.query.operators.push(Operator::Map(var, value));
        }
        Some(tests)
    }

    fn expr(&self, expr: &core::Expr, guards: &mut Vec<Expr>) -> Option<Expr> {
        let (op, left, right) = match expr {
            core::Expr::Term(term) => return self.term(*term).map(Expr::Term),
            core::Expr::Binary(op, left, right) => (op, self.expr(left, guards)?, self.expr(right, guards)?),
        };
        let op = match op {
            ArithOp::Add => BinaryOp::Add,
            ArithOp::Subtract => BinaryOp::Subtract,
            ArithOp::Multiply => BinaryOp::Multiply,
            ArithOp::Divide => BinaryOp::Divide,
            ArithOp::Remainder => BinaryOp::Remainder,
        };
        if matches!(op, BinaryOp::Divide | BinaryOp::Remainder) {
            guards.push(Expr::binary(BinaryOp::NotEqual, right.clone(), Expr::constant(0)));
        }
        Some(Expr::binary(op, left, right))
    }

    /// Ends the query. Every variable of the targets must be bound.
    pub fn finish(mut self, targets: &[Target]) -> Query {
        let tuple = |terms: &[core::Term]| terms.iter().filter_map(|&term| self.term(term)).collect();
        let inserts =
            Vec::from_iter(targets.iter().map(|(table, terms)| Operator::Insert(*table, tuple(terms))));
        self.query.operators.extend(self.tests.into_iter().chain(inserts));
        self.query
    }
}

fn compare(comparison: &Comparison, left: Expr, right: Expr) -> Expr {
    let (op, left, right) = match comparison.op {
        CompareOp::Equal => return Expr::binary(BinaryOp::Equal, left, right),
        CompareOp::NotEqual => return Expr::binary(BinaryOp::NotEqual, left, right),
        CompareOp::Less => (BinaryOp::Less, left, right),
        CompareOp::LessOrEqual => (BinaryOp::LessOrEqual, left, right),
        CompareOp::Greater => (BinaryOp::Less, right, left),
        CompareOp::GreaterOrEqual => (BinaryOp::LessOrEqual, right, left),
    };
    match comparison.ty {
        Type::Int => Expr::binary(op, left, right),
        Type::String => Expr::binary(op, Expr::Rank(left.into()), Expr::Rank(right.into())),
    }
}
