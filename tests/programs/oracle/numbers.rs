//! Arithmetic, on integers wide enough that nothing overflows on the way.

use num_bigint::BigInt;

use crate::builtin::Operator;
use crate::value::{DECIMAL_LIMIT, ONE, Type, Value};

/// The low 64 bits of the exact result.
pub fn calculate(left: i64, operator: Operator, right: i64) -> Option<i64> {
    let (left, right) = (i128::from(left), i128::from(right));
    let exact = match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide => left.checked_div(right)?,
        Operator::Remainder => left.checked_rem(right)?,
    };
    Some(exact as i64)
}

pub fn arithmetic(left: Value, operator: Operator, right: Value) -> Option<Value> {
    match widen(left, right)? {
        (Value::Int(left), Value::Int(right)) => calculate(left, operator, right).map(Value::Int),
        (Value::Decimal(left), Value::Decimal(right)) => decimal(match operator {
            Operator::Add => BigInt::from(left) + right,
            Operator::Subtract => BigInt::from(left) - right,
            Operator::Multiply => nearest(BigInt::from(left) * right, ONE)?,
            Operator::Divide => nearest(BigInt::from(left) * ONE, right)?,
            Operator::Remainder => left.checked_rem(right)?.into(),
        }),
        (Value::Float(left), Value::Float(right)) => {
            let (left, right) = (left.get(), right.get());
            float(match operator {
                Operator::Add => left + right,
                Operator::Subtract => left - right,
                Operator::Multiply => left * right,
                Operator::Divide if right == 0.0 => return None,
                Operator::Divide => left / right,
                Operator::Remainder => left % right,
            })
        }
        (Value::String(left), Value::String(right)) if operator == Operator::Add => {
            Some(Value::string(format!("{left}{right}")))
        }
        operands => panic!("{operator} on {operands:?}"),
    }
}

/// Two values in the wider of their types.
pub fn widen(left: Value, right: Value) -> Option<(Value, Value)> {
    if left.is_entity() || left.ty() == right.ty() {
        return Some((left, right));
    }
    let ty = left.ty().max(right.ty());
    Some((convert(&left, ty)?, convert(&right, ty)?))
}

/// A number as one of another type.
pub fn convert(number: &Value, ty: Type) -> Option<Value> {
    match (number, ty) {
        _ if number.ty() == ty => Some(number.clone()),
        (Value::Int(int), Type::Decimal) => decimal(BigInt::from(*int) * ONE),
        (Value::Int(int), Type::Float) => float(int.to_string().parse().expect("an int is a float")),
        (Value::Decimal(it), Type::Float) => float(spell_decimal(*it).parse().expect("a decimal is a float")),
        (Value::Decimal(decimal), Type::Int) => i64::try_from(decimal / ONE).ok().map(Value::Int),
        (Value::Float(float), Type::Int) => i64::try_from(float.get() as i128).ok().map(Value::Int),
        _ => panic!("{number:?} as a {ty}"),
    }
}

/// The decimal of so many units, if it fits.
pub fn decimal(units: impl Into<BigInt>) -> Option<Value> {
    let units = i128::try_from(units.into()).ok();
    units.filter(|units| (1 - DECIMAL_LIMIT..DECIMAL_LIMIT).contains(units)).map(Value::Decimal)
}

pub fn float(float: f64) -> Option<Value> {
    (!float.is_nan()).then(|| Value::float(float))
}

/// The nearest integer to a quotient, and of two the one further from zero.
pub fn nearest(dividend: BigInt, divisor: i128) -> Option<BigInt> {
    let half_a_divisor_more = if dividend < BigInt::ZERO { -divisor.abs() } else { divisor.abs() };
    (divisor != 0).then(|| (dividend * 2 + half_a_divisor_more) / (divisor * 2))
}

/// With no trailing zeros.
pub fn spell_decimal(units: i128) -> String {
    let text = format!("{}{}.{:018}", if units < 0 { "-" } else { "" }, units.abs() / ONE, units.abs() % ONE);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[test]
fn ints_wrap_and_truncate() {
    assert_eq!(calculate(i64::MAX, Operator::Add, 1), Some(i64::MIN));
    assert_eq!(calculate(i64::MIN, Operator::Subtract, 1), Some(i64::MAX));
    assert_eq!(calculate(i64::MAX, Operator::Multiply, 2), Some(-2));
    assert_eq!(calculate(-7, Operator::Divide, 2), Some(-3));
    assert_eq!(calculate(-7, Operator::Remainder, 2), Some(-1));
    assert_eq!(calculate(i64::MIN, Operator::Divide, -1), Some(i64::MIN));
    assert_eq!(calculate(i64::MIN, Operator::Remainder, -1), Some(0));
    assert_eq!(calculate(1, Operator::Divide, 0), None);
    assert_eq!(calculate(1, Operator::Remainder, 0), None);
}

#[test]
fn decimals_round_away_from_zero_and_overflow() {
    let (least, most, half) = (Value::Decimal(1), Value::Decimal(DECIMAL_LIMIT - 1), Value::decimal(-5, 1));
    let two_thirds = Value::Decimal(666_666_666_666_666_667);
    assert_eq!(arithmetic(Value::decimal(-2, 0), Operator::Divide, Value::Int(-3)), Some(two_thirds));
    assert_eq!(arithmetic(least.clone(), Operator::Multiply, half.clone()), Some(Value::Decimal(-1)));
    assert_eq!(arithmetic(least.clone(), Operator::Divide, Value::Int(-2)), Some(Value::Decimal(-1)));
    assert_eq!(arithmetic(least.clone(), Operator::Divide, Value::Int(3)), Some(Value::Decimal(0)));
    assert_eq!(arithmetic(most, Operator::Add, least), None);
    assert_eq!(arithmetic(half.clone(), Operator::Multiply, Value::Int(i64::MAX)), None);
    assert_eq!(arithmetic(half, Operator::Multiply, Value::float(0.0)), Some(Value::float(0.0)));
}
