//! A query while it is being written, and the translation of core terms into it.

use std::collections::BTreeMap;

use corsac_frontend::{
    self as core, ArithOp, Builtin, Call, CompareOp, Comparison, Procedure, Type, Value, VariableId,
};
use corsac_kernel_ir::Version;

use super::conjunction::Context;
use super::cost::SEARCH;
use super::tables::Tables;
use crate::keys::Variables;
use crate::plan::{Access, Expr, Guess, JoinKind, JoinMethod, Operator, Query, Slot, TableId, Term, Var};

/// A table, and the tuple to add to it.
pub(super) type Target = (TableId, Vec<core::Term>);

#[derive(Clone)]
pub(super) struct Chain<'a> {
    /// About how many rows get this far.
    pub rows: f64,
    /// Into how many queries multiway joins have split it.
    pub ways: usize,
    context: Context<'a>,
    query: Query,
    vars: BTreeMap<VariableId, Var>,
    bound: Variables,
    /// Selections, semijoins and antijoins. They go last, and a pass moves each up as far as it can go.
    tests: Vec<Operator>,
}

impl<'a> Chain<'a> {
    pub fn new(context: Context<'a>) -> Self {
        let (names, types, operators, vars, bound, tests) = Default::default();
        let query = Query { rule: Some(context.rule), names, types, scan: None, operators, rows: Guess(1.0) };
        Self { rows: 1.0, ways: 1, context, query, vars, bound, tests }
    }

    /// Whether nothing has been added, so that an atom would be scanned.
    pub fn is_fresh(&self) -> bool {
        self.query.scan.is_none() && self.is_bare()
    }

    /// Whether it is no more than a scan, and so as cheap to repeat as to store.
    pub fn is_bare(&self) -> bool {
        self.query.operators.is_empty() && self.tests.is_empty()
    }

    pub fn bound(&self) -> &Variables {
        &self.bound
    }

    fn new_var(&mut self, name: String, ty: Type) -> Var {
        self.query.names.push(name);
        self.query.types.push(ty);
        Var(self.query.names.len() - 1)
    }

    fn alias(&mut self, variable: VariableId, var: Var) -> Var {
        self.vars.insert(variable, var);
        self.bound.insert(variable);
        var
    }

    fn bind(&mut self, variable: VariableId) -> Var {
        let core::Variable { name, ty } = self.context.variables[variable.0].clone();
        let var = self.new_var(name, ty);
        self.alias(variable, var)
    }

    /// `None` for a variable that is not bound.
    fn term(&self, term: &core::Term) -> Option<Term> {
        match term {
            core::Term::Variable(variable) => self.vars.get(variable).copied().map(Term::Var),
            core::Term::Constant(value) => Some(Term::Constant(value.clone())),
        }
    }

    /// A lookup by the terms that are bound, which ignores the others.
    pub fn lookup(&self, tables: &Tables, table: TableId, version: Version, terms: &[core::Term]) -> Access {
        let slots = terms.iter().map(|term| self.term(term).map_or(Slot::Ignore, Slot::Key)).collect();
        self.access(tables, Access { version, ..Access::scan(table, slots) })
    }

    fn access(&self, tables: &Tables, access: Access) -> Access {
        let sorted = tables.list[access.table.0].statistics().filter(|known| known.sorted);
        let is_few =
            sorted.is_some_and(|known| self.rows * SEARCH < known.rows as f64) && !self.context.repeats;
        Access { searched: is_few && access.has_leading_key(), ..access }
    }

    /// Scans a table if the chain is fresh, and otherwise joins it. A row that its key finds is tested on any
    /// other column that is known, so that one index serves every use of a function. That leaves about `rows`.
    pub fn read(&mut self, tables: &Tables, id: TableId, version: Version, terms: &[core::Term], rows: f64) {
        let (scans, table) = (self.is_fresh(), &tables.list[id.0]);
        let mut access = self.lookup(tables, id, version, terms);
        let key_columns = if scans {
            0
        } else if table.is_unique(&access) {
            table.keys
        } else {
            terms.len()
        };
        for (column, (slot, term)) in access.slots.iter_mut().zip(terms).enumerate() {
            *slot = match (term, self.term(term)) {
                _ if *slot != Slot::Ignore && column < key_columns => continue,
                (_, Some(known)) => {
                    let var = self.new_var(format!("column{column}"), table.types[column]);
                    let sides = [Term::Var(var), known].map(Expr::Term).into();
                    self.select(Expr::Apply(Builtin::Compare(CompareOp::Equal, table.types[column]), sides));
                    Slot::Bind(var)
                }
                (core::Term::Variable(variable), None) => Slot::Bind(self.bind(*variable)),
                (core::Term::Constant(_), None) => unreachable!("a constant is always known"),
            };
        }
        let fanout =
            Guess(if scans { tables.estimates[id.0].rows } else { rows / self.rows.max(f64::MIN_POSITIVE) });
        let access = Access { fanout, ..self.access(tables, access) };
        self.rows = rows;
        if scans {
            self.query.scan = Some(access);
        } else if access.is_whole_tuple() {
            self.select(Expr::Member(access));
        } else {
            self.query.operators.push(Operator::Join(JoinKind::Inner, JoinMethod::Lookup, access));
        }
    }

    pub fn select(&mut self, test: Expr) {
        let join = |kind, access: &Access| Operator::Join(kind, JoinMethod::Lookup, access.clone());
        let operator = match &test {
            &Expr::TRUE => return,
            Expr::Member(access) => join(JoinKind::Semi, access),
            Expr::Apply(Builtin::Not, inner) if let [Expr::Member(access)] = &inner[..] => {
                join(JoinKind::Anti, access)
            }
            _ => Operator::Select(test),
        };
        if !self.tests.contains(&operator) {
            self.tests.push(operator);
        }
    }

    /// Keeps the rows for which the `chosen` one of some lookups has the fewest matches.
    pub fn take_way(&mut self, chosen: usize, lookups: Vec<Access>) {
        (self.rows, self.ways) = (self.rows / lookups.len() as f64, self.ways * lookups.len());
        self.query.operators.append(&mut self.tests);
        self.query.operators.push(Operator::Fewest(chosen, lookups));
    }

    /// Evaluates a comparison if its variables allow: binds what it defines, and returns the tests that
    /// must hold. Those include that each function has a value.
    pub fn compare(&mut self, comparison: &Comparison) -> Option<Vec<Expr>> {
        let mut tests = Vec::new();
        if let (Some(left), Some(right)) =
            (self.expr(&comparison.left, &mut tests), self.expr(&comparison.right, &mut tests))
        {
            tests.push(Expr::compare(comparison.op, comparison.ty, left, right));
            return Some(tests);
        }
        tests.clear();
        let (variable, solution) = comparison.solve(&self.bound)?;
        match self.expr(&solution, &mut tests)? {
            Expr::Term(Term::Var(same)) => drop(self.alias(variable, same)),
            value => {
                if self.context.partials.contains(&core::Term::Variable(variable)) {
                    self.query.operators.extend(tests.drain(..).map(Operator::Require));
                }
                let var = self.bind(variable);
                self.query.operators.push(Operator::Map(var, value));
            }
        }
        Some(tests)
    }

    /// Stops the run unless a comparison holds for every row. An equation may bind one variable.
    pub fn require(&mut self, comparison: &Comparison) {
        let tests = self.compare(comparison).unwrap_or_default();
        self.query.operators.extend(tests.into_iter().map(Operator::Require));
    }

    fn expr(&self, expr: &core::Expr, guards: &mut Vec<Expr>) -> Option<Expr> {
        match expr {
            core::Expr::Term(term) => self.term(term).map(Expr::Term),
            core::Expr::Apply(builtin, arguments) => {
                let arguments: Vec<_> =
                    arguments.iter().map(|it| self.expr(it, guards)).collect::<Option<_>>()?;
                let has_divisor = matches!(builtin, Builtin::Arithmetic(_, Type::Int))
                    && matches!(arguments[1], Expr::Term(Term::Constant(Value::Int(divisor))) if divisor != 0);
                if !builtin.is_total() && !has_divisor && !matches!(builtin, Builtin::Construct(_)) {
                    guards.push(Expr::Defined(*builtin, arguments.clone()));
                }
                Some(Expr::Apply(*builtin, arguments))
            }
        }
    }

    fn terms<const N: usize>(&self, terms: &[core::Term]) -> Option<[Term; N]> {
        terms.iter().map(|term| self.term(term)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// Binds the output of a range, whose inputs are bound.
    pub fn range(&mut self, call: &Call) {
        let (Some(bounds), [core::Term::Variable(variable)]) = (self.terms(&call.inputs), &call.outputs[..])
        else {
            unreachable!("a range with a known output is a test")
        };
        // A length that is too great is an error, so only rows that have passed their tests may get here.
        self.query.operators.append(&mut self.tests);
        let var = self.bind(*variable);
        self.query.operators.push(Operator::Range(var, bounds));
    }

    /// The tests for a range all of whose terms are bound. They are written so that nothing can wrap.
    pub fn in_range(&self, call: &Call) -> Option<Vec<Expr>> {
        let [first, last, step] =
            self.terms(&call.inputs).filter(|_| call.procedure == Procedure::Range)?.map(Expr::Term);
        let [value] = self.terms(&call.outputs)?.map(Expr::Term);
        let apply =
            |builtin, left: &Expr, right: &Expr| Expr::Apply(builtin, vec![left.clone(), right.clone()]);
        let compare = |op, left: &Expr, right: &Expr| apply(Builtin::Compare(op, Type::Int), left, right);
        let arithmetic =
            |op, left: &Expr, right: &Expr| apply(Builtin::Arithmetic(op, Type::Int), left, right);
        let zero = Expr::Term(Term::Constant(Value::Int(0)));
        let between = |direction, low: &Expr, high: &Expr| {
            let ends = [(low, &value), (&value, high)].map(|(a, b)| compare(CompareOp::LessOrEqual, a, b));
            apply(Expr::AND, &compare(direction, &step, &zero), &apply(Expr::AND, &ends[0], &ends[1]))
        };
        let within = apply(
            Expr::OR,
            &between(CompareOp::Greater, &first, &last),
            &between(CompareOp::Less, &last, &first),
        );
        // Remainders keep their signs, so two that agree are equal or a whole step apart.
        let [a, b] = [&first, &value].map(|term| arithmetic(ArithOp::Remainder, term, &step));
        let stride = Expr::Apply(Builtin::Abs(Type::Int), vec![step.clone()]);
        let lowered = arithmetic(ArithOp::Subtract, &apply(Builtin::Greatest(Type::Int), &a, &b), &stride);
        let apart = compare(CompareOp::Equal, &lowered, &apply(Builtin::Least(Type::Int), &a, &b));
        Some(vec![within, apply(Expr::OR, &compare(CompareOp::Equal, &a, &b), &apart)])
    }

    /// Ends the query. Every variable of the targets must be bound.
    pub fn finish(mut self, targets: &[Target]) -> Query {
        let tuple = |terms: &[core::Term]| terms.iter().filter_map(|term| self.term(term)).collect();
        let inserts =
            Vec::from_iter(targets.iter().map(|(table, terms)| Operator::Insert(*table, tuple(terms))));
        self.query.operators.extend(self.tests.into_iter().chain(inserts));
        Query { rows: Guess(self.rows), ..self.query }
    }
}
