//! Bounds the size and the precision of a number from the columns that it is computed from.

use corsac_frontend::{
    ArithOp, Builtin, CompareOp, Comparison, Expr, Literal, Term, Type, Value, VariableId,
};
use corsac_kernel_ir::Coding;
use corsac_values::Decimal;

use super::selectivity::{column_range, place};
use super::tables::Tables;

/// Definitions that go deeper are not followed.
const MAX_DEPTH: usize = 12;

/// What is sure of every value of a term.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// At least 1, and at least the value's magnitude.
    pub magnitude: f64,
    /// The digits that a decimal would need after its point if nothing were rounded.
    pub places: u32,
}

impl Extent {
    const UNKNOWN: Self = Self { magnitude: f64::INFINITY, places: Decimal::PLACES };

    fn new(magnitude: f64, ty: Type, unit: i64) -> Self {
        let places = if ty == Type::Decimal { Decimal::PLACES - unit.ilog10() } else { 0 };
        Self { magnitude: magnitude.max(1.0), places }
    }

    /// That of the product of some terms of `body`.
    pub fn of_product(factors: &[Term], body: &[Literal], tables: &mut Tables) -> Self {
        let extents = factors.iter().map(|factor| Self::of(&Expr::Term(factor.clone()), body, tables, 0));
        extents.reduce(Self::times).unwrap_or(Self::UNKNOWN)
    }

    pub fn covers(self, other: Self) -> bool {
        self.magnitude >= other.magnitude && self.places >= other.places
    }

    fn times(self, other: Self) -> Self {
        Self { magnitude: self.magnitude * other.magnitude, places: self.places + other.places }
    }

    fn of(expr: &Expr, body: &[Literal], tables: &mut Tables, depth: usize) -> Self {
        let mut inner = |expr: &Expr| Self::of(expr, body, tables, depth + 1);
        let known = match expr {
            _ if depth > MAX_DEPTH => None,
            Expr::Term(Term::Constant(value)) => {
                let unit = if let Value::Decimal(decimal) = value { decimal.unit() } else { 1 };
                place(value).map(|number| Self::new(number.abs(), value.ty(), unit))
            }
            Expr::Term(Term::Variable(id)) => Self::stored(*id, body, tables).or_else(|| {
                let (_, value) = definition(*id, body)?;
                Some(Self::of(value, body, tables, depth + 1))
            }),
            Expr::Apply(Builtin::Arithmetic(ArithOp::Add | ArithOp::Subtract, _), sides) => {
                let (a, b) = (inner(&sides[0]), inner(&sides[1]));
                Some(Self { magnitude: a.magnitude + b.magnitude, places: a.places.max(b.places) })
            }
            Expr::Apply(Builtin::Arithmetic(ArithOp::Multiply, _), sides) => {
                Some(inner(&sides[0]).times(inner(&sides[1])))
            }
            Expr::Apply(Builtin::Convert(..), value) => Some(inner(&value[0])),
            Expr::Apply(..) => None,
        };
        known.unwrap_or(Self::UNKNOWN)
    }

    fn stored(variable: VariableId, body: &[Literal], tables: &mut Tables) -> Option<Self> {
        let extents = body.iter().filter_map(|literal| {
            let Literal::Atom(atom) = literal else { return None };
            let column = atom.terms.iter().position(|term| term.as_variable() == Some(variable))?;
            let id = tables.of(atom.predicate).0;
            let ((min, max), table) = (column_range(tables, id, column)?, &tables.list[id]);
            let unit = if let Coding::Scaled(unit) = table.statistics()?.columns[column].domain.coding {
                unit
            } else {
                1
            };
            Some(Self::new(min.abs().max(max.abs()), table.types[column], unit))
        });
        // The widest, which holds for any part of the body that has one of the atoms.
        extents
            .reduce(|a, b| Self { magnitude: a.magnitude.max(b.magnitude), places: a.places.max(b.places) })
    }
}

/// The position of an equation that has a variable alone on one side, and its other side.
pub(super) fn definition(variable: VariableId, body: &[Literal]) -> Option<(usize, &Expr)> {
    body.iter().enumerate().find_map(|(at, literal)| {
        let Literal::Compare(Comparison { op: CompareOp::Equal, left, right, .. }) = literal else {
            return None;
        };
        let mut sides = [(left, right), (right, left)].into_iter();
        sides.find(|(alone, _)| alone.as_variable() == Some(variable)).map(|(_, value)| (at, value))
    })
}
