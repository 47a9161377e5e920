//! Puts values in registers, and moves them from one coding to another.
//!
//! A value stays in the coding that it was read in. It is translated only to meet a column or an operand with
//! another coding, or to be computed with. Each register carries the range of what it can hold, which decides
//! how narrow its column is, and whether a decimal can stay a scaled integer.

use std::collections::HashMap;

use corsac_frontend::Value;
use corsac_kernel_ir::{BinaryOp, Coding, Domain, Function, NO_VALUE, Pipeline, Register, Step, Translation};

use crate::Catalog;

/// A position that no dictionary has.
const ABSENT: i64 = -1;

/// A pipeline that is being written.
pub(super) struct Registers<'a> {
    pub pipeline: Pipeline,
    pub catalog: &'a Catalog,
    constants: HashMap<Register, i64>,
}

/// A scaled domain in a unit that divides its own, unless it would not fit.
pub(super) fn rescaled(domain: Domain, to: i64) -> Option<Domain> {
    let Coding::Scaled(from) = domain.coding else { return None };
    let factor = Domain::range(from / to, from / to);
    let scaled = BinaryOp::Multiply.bounds(domain, factor).filter(|_| from % to == 0)?;
    (from == to || scaled.min != NO_VALUE).then_some(Domain { coding: Coding::Scaled(to), ..scaled })
}

impl<'a> Registers<'a> {
    pub fn new(pipeline: Pipeline, catalog: &'a Catalog) -> Self {
        Self { pipeline, catalog, constants: HashMap::new() }
    }

    pub fn domain(&self, register: Register) -> Domain {
        self.pipeline.domain(register)
    }

    /// The integer in a register, if it is the same for all data.
    pub fn known(&self, register: Register) -> Option<i64> {
        self.constants.get(&register).copied()
    }

    pub fn push(&mut self, step: Step) {
        self.pipeline.steps.push(step);
    }

    pub fn filter(&mut self, condition: Register) {
        if self.known(condition) != Some(1) {
            self.push(Step::Filter { condition });
        }
    }

    pub fn int(&mut self, value: i64) -> Register {
        self.integer(value, Coding::PLAIN)
    }

    fn integer(&mut self, value: i64, coding: Coding) -> Register {
        let domain = Domain { coding, min: value, max: value };
        let register = self.pipeline.compute(domain, |to| Step::Constant { to, value });
        self.constants.insert(register, value);
        register
    }

    /// A constant, in the largest unit that it has.
    pub fn constant(&mut self, value: &Value) -> Register {
        match value {
            Value::Int(value) | Value::Entity(value) => self.int(*value),
            Value::Float(value) => self.int(value.0),
            Value::Boolean(value) => self.int((*value).into()),
            Value::String(text) => self.int(self.catalog.code_of(text)),
            Value::Datetime(time) => self.integer(time.0 / time.unit(), Coding::Scaled(time.unit())),
            Value::Decimal(value) => match i64::try_from(value.0 / i128::from(value.unit())) {
                Ok(count) if count != NO_VALUE => self.integer(count, Coding::Scaled(value.unit())),
                _ => {
                    let halves = [(value.0 >> 64) as i64, value.0 as i64].map(|half| self.int(half));
                    self.call(Function::BoxHalves, &halves, Domain::BOXED)
                }
            },
        }
    }

    /// An operation on plain integers.
    pub fn binary(&mut self, op: BinaryOp, left: Register, right: Register) -> Register {
        let domain = op.bounds(self.domain(left), self.domain(right)).unwrap_or(Domain::FULL);
        self.binary_in(domain, op, left, right)
    }

    /// An operation whose result the caller knows to lie in `domain`.
    pub fn binary_in(&mut self, domain: Domain, op: BinaryOp, left: Register, right: Register) -> Register {
        match (self.known(left), self.known(right)) {
            (Some(left), Some(right)) => self.integer(op.apply(left, right), domain.coding),
            _ => self.pipeline.compute(domain, |to| Step::Binary { to, op, left, right }),
        }
    }

    /// `left op right`, for a constant `right`.
    pub fn with_int(&mut self, op: BinaryOp, left: Register, right: i64) -> Register {
        let right = self.int(right);
        self.binary(op, left, right)
    }

    /// The same integer, which the caller knows to lie in `domain`, and to have its coding.
    pub fn retyped(&mut self, register: Register, domain: Domain) -> Register {
        let zero = self.int(0);
        self.binary_in(domain, BinaryOp::Add, register, zero)
    }

    pub fn call(&mut self, function: Function, arguments: &[Register], domain: Domain) -> Register {
        self.pipeline.compute(domain, |to| Step::Call { to, function, arguments: arguments.to_vec() })
    }

    /// A decimal or a datetime as functions take it: the integer and its unit.
    pub fn with_unit(&mut self, register: Register) -> [Register; 2] {
        let unit = if let Coding::Scaled(unit) = self.domain(register).coding { unit } else { 0 };
        [register, self.int(unit)]
    }

    /// The value, out of any dictionary.
    pub fn decoded(&mut self, from: Register) -> Register {
        let domain = self.domain(from);
        let Some(id) = domain.coding.dictionary() else { return from };
        self.pipeline.compute(self.catalog.decoded(domain), |to| Step::Translate {
            to,
            by: Translation::Decode(id),
            from,
        })
    }

    /// The value in another coding. One that this cannot express becomes an integer that no column holds.
    pub fn recoded(&mut self, register: Register, coding: Coding) -> Register {
        if self.domain(register).coding == coding {
            return register;
        }
        let from = self.decoded(register);
        let domain = self.domain(from);
        match coding {
            _ if domain.coding == coding => from,
            Coding::Dictionary(id) => match self.known(from) {
                Some(value) => self.integer(self.catalog.encode(id, value).unwrap_or(ABSENT), coding),
                None => {
                    let domain =
                        Domain { coding, min: ABSENT, max: self.catalog.dictionary(id).len() as i64 - 1 };
                    self.pipeline.compute(domain, |to| Step::Translate {
                        to,
                        by: Translation::Encode(id),
                        from,
                    })
                }
            },
            Coding::Boxed => {
                let decimal = self.with_unit(from);
                self.call(Function::Box, &decimal, Domain::BOXED)
            }
            Coding::Scaled(to) => match (domain.coding, rescaled(domain, to)) {
                (Coding::Scaled(unit), Some(scaled)) => {
                    let factor = self.int(unit / to);
                    self.binary_in(scaled, BinaryOp::Multiply, from, factor)
                }
                _ => {
                    let ([value, unit], to) = (self.with_unit(from), self.int(to));
                    self.call(Function::Rescale, &[value, unit, to], Domain { coding, ..Domain::FULL })
                }
            },
        }
    }

    /// Two values in one coding whose integers are ordered as they are, unless they are decimals that have none.
    pub fn aligned(&mut self, left: Register, right: Register) -> Option<[Register; 2]> {
        let sides = [left, right].map(|side| self.domain(side));
        if sides[0].coding == sides[1].coding {
            return (sides[0].coding != Coding::Boxed).then_some([left, right]);
        }
        let [Coding::Scaled(a), Coding::Scaled(b)] = sides.map(|side| self.catalog.decoded(side).coding)
        else {
            return None;
        };
        let fit = sides.iter().all(|&side| rescaled(self.catalog.decoded(side), a.min(b)).is_some());
        fit.then(|| [left, right].map(|side| self.recoded(side, Coding::Scaled(a.min(b)))))
    }
}
