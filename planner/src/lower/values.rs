//! Gives the variables and expressions of a plan their registers.

use std::collections::BTreeMap;

use corsac_frontend::{Builtin, Type};
use corsac_kernel_ir::{BinaryOp, Domain, Function, Register, Step};

use super::registers::Registers;
use crate::plan::{Access, Expr, Term, Var};

/// The longest range. Far longer ones could never be run, and would overflow the counts of work.
const MAX_RANGE: i64 = 1 << 44;

/// A pipeline that is being written, and the register of each variable.
pub(super) struct Values<'a> {
    pub registers: Registers<'a>,
    pub vars: BTreeMap<Var, Register>,
    types: &'a [Type],
}

impl<'a> Values<'a> {
    /// `types` has the type of each variable.
    pub fn new(registers: Registers<'a>, types: &'a [Type]) -> Self {
        Self { registers, vars: BTreeMap::new(), types }
    }

    pub fn term(&mut self, term: &Term) -> Register {
        match term {
            Term::Var(var) => self.vars[var],
            Term::Constant(value) => self.registers.constant(value),
        }
    }

    /// An expression, in whatever coding comes naturally. `member` looks a row up.
    pub fn expr(&mut self, expr: &Expr, member: &impl Fn(&mut Self, &Access) -> Register) -> Register {
        match expr {
            Expr::Term(term) => self.term(term),
            Expr::Member(access) => member(self, access),
            Expr::Apply(builtin, arguments) | Expr::Defined(builtin, arguments) => {
                let mut registers =
                    Vec::from_iter(arguments.iter().map(|argument| self.expr(argument, member)));
                if let Builtin::Construct(_) = builtin {
                    // Equal keys must be equal words, however each was stored.
                    for (register, key) in registers.iter_mut().zip(arguments) {
                        *register = self.registers.recoded(*register, Domain::of(self.type_of(key)).coding);
                    }
                }
                match expr {
                    Expr::Apply(..) => self.registers.apply(*builtin, &registers),
                    _ => self.registers.defined(*builtin, &registers),
                }
            }
        }
    }

    fn type_of(&self, expr: &Expr) -> Type {
        match expr {
            Expr::Term(Term::Var(var)) => self.types[var.0],
            Expr::Term(Term::Constant(value)) => value.ty(),
            Expr::Apply(builtin, _) => builtin.result(),
            Expr::Defined(..) | Expr::Member(_) => Type::Boolean,
        }
    }

    /// Binds a variable to an expression, which looks nothing up.
    pub fn define(&mut self, var: Var, expr: &Expr) {
        let register = self.expr(expr, &|_, _| unreachable!("only tests look rows up"));
        self.vars.insert(var, register);
    }

    /// Expands each row to the ints of a range, and binds a variable to them.
    pub fn range(&mut self, var: Var, bounds: &[Term; 3]) {
        let bounds = bounds.each_ref().map(|term| self.term(term));
        let registers = &mut self.registers;
        let [first, last, step] = bounds.map(|bound| registers.decoded(bound));
        let end = registers.call(Function::Steps, &[first, last, step], Domain::ROWS);
        let (condition, zero) = (registers.with_int(BinaryOp::LessOrEqual, end, MAX_RANGE), registers.int(0));
        registers.push(Step::Require { condition });
        let end = registers.binary(BinaryOp::Multiply, end, condition);
        registers.push(Step::Range { log: None, first: zero, end });
        let position = registers.pipeline.compute(Domain::ROWS, |to| Step::Position { to });
        let offset = registers.binary(BinaryOp::Multiply, position, step);
        let [a, b] = [first, last].map(|bound| registers.domain(bound));
        let value = registers.binary_in(
            Domain::range(a.min.min(b.min), a.max.max(b.max)),
            BinaryOp::Add,
            first,
            offset,
        );
        self.vars.insert(var, value);
    }
}
