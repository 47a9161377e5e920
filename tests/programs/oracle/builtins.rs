//! What the comparisons and built-ins mean.

use itertools::Itertools;

use super::numbers::{convert, decimal, float, nearest, spell_decimal, widen};
use super::{Fuel, Stop, calendar};
use crate::builtin::{Comparator, Function, Relation, Unit};
use crate::value::Value::{Boolean, Datetime, Decimal, Float, Int, String};
use crate::value::{ONE, Row, Type, Value};

pub fn holds(left: Value, comparator: Comparator, right: Value) -> bool {
    let order = match (&left, &right) {
        // Even an int that is too large to be a decimal compares with one.
        (Int(int), Decimal(units)) => (i128::from(*int) * ONE).cmp(units),
        (Decimal(units), Int(int)) => units.cmp(&(i128::from(*int) * ONE)),
        _ => widen(left, right).map(|(left, right)| left.cmp(&right)).expect("any number widens to a float"),
    };
    match comparator {
        Comparator::Equal => order.is_eq(),
        Comparator::NotEqual => order.is_ne(),
        Comparator::Less => order.is_lt(),
        Comparator::LessOrEqual => order.is_le(),
        Comparator::Greater => order.is_gt(),
        Comparator::GreaterOrEqual => order.is_ge(),
    }
}

pub fn call(function: Function, arguments: &[Value]) -> Option<Value> {
    use Function::*;
    match (function, arguments) {
        (Min(_) | And, [left, right]) => Some(left.min(right).clone()),
        (Max(_) | Or, [left, right]) => Some(left.max(right).clone()),
        (Not, [Boolean(it)]) => Some(Boolean(!it)),
        (Test(comparator, _), [left, right]) => Some(Boolean(holds(left.clone(), comparator, right.clone()))),
        (Abs(_), [Int(it)]) => Some(Int(it.wrapping_abs())),
        (Abs(_), [Decimal(it)]) => decimal(it.abs()),
        (Floor(_), [Decimal(it)]) => decimal(it - it.rem_euclid(ONE)),
        (Ceil(_), [Decimal(it)]) => decimal(it + (-it).rem_euclid(ONE)),
        (Round(_), [Decimal(it)]) => decimal(nearest((*it).into(), ONE)? * ONE),
        (Abs(_), [Float(it)]) => float(it.get().abs()),
        (Floor(_), [Float(it)]) => float(it.get().floor()),
        (Ceil(_), [Float(it)]) => float(it.get().ceil()),
        (Round(_), [Float(it)]) => float(it.get().round()),
        (Sqrt, [Float(it)]) => float(it.get().sqrt()),
        (Convert(_, Type::String), [Decimal(it)]) => Some(Value::string(spell_decimal(*it))),
        (Convert(_, Type::String), [it @ (Int(_) | Boolean(_))]) => Some(Value::string(it.to_string())),
        (Convert(_, Type::Int), [String(text)]) => text.parse().ok().map(Int),
        (Convert(_, Type::Boolean), [String(text)]) => text.parse().ok().map(Boolean),
        (Convert(_, Type::Decimal), [String(text)]) => read_decimal(text),
        (Convert(_, to), [number]) => convert(number, to),
        (Length, [String(text)]) => Some(Int(text.chars().count() as i64)),
        (Substring, [String(text), Int(from), Int(length)]) => {
            let (from, length) = (usize::try_from(*from).ok()?, usize::try_from(*length).ok()?);
            Some(Value::string(text.chars().collect_vec().get(from..)?.iter().take(length).join("")))
        }
        (Upper, [String(text)]) => Some(Value::string(text.to_uppercase())),
        (Lower, [String(text)]) => Some(Value::string(text.to_lowercase())),
        (AddTime(unit), [Datetime(time), Int(count)]) => {
            calendar::add(*time, (*count).into(), unit).map(Datetime)
        }
        (SubtractTime(unit), [Datetime(time), Int(count)]) => {
            calendar::add(*time, -i128::from(*count), unit).map(Datetime)
        }
        (Offset(unit), [Datetime(from), Datetime(to)]) => Some(Int(calendar::offset(*from, *to, unit))),
        (Part(unit), [Datetime(time)]) => {
            Some(Int(calendar::fields(*time)[Unit::FIELDS.iter().position(|&field| field == unit)?]))
        }
        (CreateDatetime, &[Int(year), Int(month), Int(day), Int(hour), Int(minute), Int(second)]) => {
            calendar::create([year, month, day, hour, minute, second, 0]).map(Datetime)
        }
        _ => panic!("{function} of {arguments:?}"),
    }
}

fn read_decimal(text: &str) -> Option<Value> {
    let magnitude = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = magnitude.split_once('.').unwrap_or((magnitude, ""));
    let (digits, fraction) = (format!("{whole}{fraction}"), fraction.trim_end_matches('0'));
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) || fraction.len() > 18 {
        return None;
    }
    let units = format!("{whole}{fraction:0<18}").parse::<i128>().ok()?;
    decimal(if text.starts_with('-') { -units } else { units })
}

/// The outputs of a relation for some inputs.
pub fn outputs(relation: Relation, inputs: &[Value], fuel: &mut Fuel) -> Result<Vec<Row>, Stop> {
    Ok(match (relation, inputs) {
        (Relation::Range, &[Int(first), Int(last), Int(step)]) => {
            let [first, last, step] = [first, last, step].map(i128::from);
            let count =
                if step == 0 || (last - first) * step.signum() < 0 { 0 } else { (last - first) / step + 1 };
            fuel.spend(usize::try_from(count).unwrap_or(usize::MAX))?;
            (0..count).map(|at| vec![Int((first + at * step) as i64)]).collect()
        }
        (Relation::Split, [String(text), String(separator)]) => (0..)
            .zip(text.split(&**separator))
            .map(|(at, piece)| vec![Int(at), Value::string(piece)])
            .collect(),
        (Relation::Like | Relation::NotLike, [String(text), String(pattern)]) => {
            let wanted = like(text, pattern) == (relation == Relation::Like);
            wanted.then(Vec::new).into_iter().collect()
        }
        _ => panic!("{relation:?} of {inputs:?}"),
    })
}

/// Tracks every place in the text that the pattern so far can end at.
pub fn like(text: &str, pattern: &str) -> bool {
    let text = text.chars().collect_vec();
    let mut ends = vec![0];
    for symbol in pattern.chars() {
        let fits = |at: &usize| text.get(*at).is_some_and(|&found| symbol == '_' || symbol == found);
        ends = match symbol {
            '%' => ends.first().map_or(Vec::new(), |&first| (first..=text.len()).collect()),
            _ => ends.into_iter().filter(fits).map(|at| at + 1).collect(),
        };
    }
    ends.contains(&text.len())
}

#[test]
fn strings_are_cut_and_matched_by_code_point() {
    let cut =
        |from, length| call(Function::Substring, &[Value::string("añ\u{1f98a}"), Int(from), Int(length)]);
    assert_eq!(cut(1, 9), Some(Value::string("ñ\u{1f98a}")));
    assert_eq!(cut(3, 1), Some(Value::string("")));
    assert_eq!([cut(4, 0), cut(-1, 1), cut(0, -1)], [None, None, None]);
    assert!(like("añb", "a_b") && like("", "%%") && like("abab", "%ab") && like("aab", "%a_%"));
    assert!(!like("añb", "a__b") && !like("aba", "%ab") && !like("a", "") && !like("ab", "ab%b"));
}
