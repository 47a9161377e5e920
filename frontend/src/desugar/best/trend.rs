//! What each operation makes of a value that only falls, or only rises.

use corsac_values::TimeUnit;

use crate::desugar::exact::number;
use crate::diagnostics::Misuse;
use crate::{ArithOp, Best, Builtin, Expr, PredicateId, Type, Value};

/// What a rule does wrong with a value of `source`.
pub struct Objection {
    pub source: PredicateId,
    pub misuse: Misuse,
}

/// The way that a value moves as that of `source` improves.
#[derive(Clone, Copy)]
pub struct Trend {
    pub towards: Best,
    pub source: PredicateId,
}

impl Trend {
    pub fn objection(self, misuse: Misuse) -> Objection {
        Objection { source: self.source, misuse }
    }

    /// Whether nothing is better than `value`.
    pub fn ends_at(self, value: &Value) -> bool {
        *value == Value::Boolean(self.towards == Best::Max)
    }

    /// The trend of a value that has both this one and `other`.
    pub fn with(self, other: Option<Self>) -> Result<Self, Objection> {
        let agrees = other.is_none_or(|other| other.towards == self.towards);
        if agrees { Ok(self) } else { Err(self.objection(Misuse::Opposed)) }
    }

    /// What this trend in the argument `at` makes of the result.
    pub fn through(self, builtin: Builtin, arguments: &[Expr], at: usize) -> Result<Self, Objection> {
        let opposite = if self.towards == Best::Min { Best::Max } else { Best::Min };
        match builtin {
            Builtin::Arithmetic(ArithOp::Subtract, _) if at == 1 => Ok(Trend { towards: opposite, ..self }),
            Builtin::Arithmetic(ArithOp::Add | ArithOp::Subtract, _)
            | Builtin::Least(_)
            | Builtin::Greatest(_)
            | Builtin::Convert(Type::Int, _)
            | Builtin::Convert(_, Type::Float) => Ok(self),
            Builtin::Arithmetic(ArithOp::Multiply, _) => match arguments[1 - at].as_constant() {
                Some(factor) if is_positive(factor) => Ok(self),
                _ => Err(self.objection(Misuse::Factor)),
            },
            // Clamping to the end of a month can swap two times.
            Builtin::AddTime(unit) if !matches!(unit, TimeUnit::Months | TimeUnit::Years) => Ok(self),
            Builtin::AddTime(_) => Err(self.objection(Misuse::Months)),
            Builtin::Arithmetic(op, _) => Err(self.objection(Misuse::Operation(op.to_string()))),
            _ => Err(self.objection(Misuse::Operation(builtin.to_string()))),
        }
    }
}

fn is_positive(factor: &Value) -> bool {
    let is_finite = !matches!(factor, Value::Float(float) if float.get().is_infinite());
    is_finite && Some(factor) > number(0, factor.ty()).as_ref()
}
