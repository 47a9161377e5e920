//! Decimals against big integers, and the corners of ints and floats.

use corsac_values::{ArithOp, Decimal, Float, Rounding};
use num_bigint::{BigInt, Sign};
use proptest::prelude::*;

const LARGEST: &str = "999999999999999999.999999999999999999";

fn decimal(text: &str) -> Decimal {
    Decimal::parse(text).unwrap()
}

fn float(value: f64) -> Float {
    Float::new(value).unwrap()
}

/// Of every length, with and without trailing zeros.
fn decimals() -> impl Strategy<Value = Decimal> {
    let cut = |(count, digits, zeros): (i128, u32, u32)| {
        Decimal(count % 10i128.pow(digits) / 10i128.pow(zeros) * 10i128.pow(zeros))
    };
    prop_oneof![
        8 => (any::<i128>(), 0..=36u32, prop_oneof![Just(0), 0..=20u32]).prop_map(cut),
        1 => prop::sample::select(vec!["1", "-1", "0.5", "-0.5", "2", "1e-18", LARGEST]).prop_map(decimal),
    ]
}

fn rounded_quotient(dividend: BigInt, divisor: BigInt) -> BigInt {
    let magnitude = (dividend.magnitude() * 2u8 + divisor.magnitude()) / (divisor.magnitude() * 2u8);
    BigInt::from_biguint(if dividend.sign() == divisor.sign() { Sign::Plus } else { Sign::Minus }, magnitude)
}

fn narrow(count: BigInt) -> Option<Decimal> {
    i128::try_from(count).ok().filter(|count| count.abs() < 10i128.pow(36)).map(Decimal)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(5000))]

    #[test]
    fn decimal_arithmetic_is_that_of_big_integers(a in decimals(), b in decimals()) {
        let (x, y, one) = (BigInt::from(a.0), BigInt::from(b.0), BigInt::from(Decimal::ONE.0));
        prop_assert_eq!(a.apply(ArithOp::Add, b), narrow(&x + &y));
        prop_assert_eq!(a.apply(ArithOp::Subtract, b), narrow(&x - &y));
        prop_assert_eq!(a.apply(ArithOp::Multiply, b), narrow(rounded_quotient(&x * &y, one.clone())));
        let divided = (b.0 != 0).then(|| (rounded_quotient(&x * one, y.clone()), &x % &y)).unzip();
        prop_assert_eq!(a.apply(ArithOp::Divide, b), divided.0.and_then(narrow));
        prop_assert_eq!(a.apply(ArithOp::Remainder, b), divided.1.and_then(narrow));
    }

    #[test]
    fn a_decimal_rounds_to_a_neighbouring_whole(a in decimals()) {
        let one = Decimal::ONE.0;
        prop_assert_eq!(a.round(Rounding::Floor), Decimal::new(a.0.div_euclid(one) * one));
        prop_assert_eq!(a.round(Rounding::Ceiling), Decimal::new(-(-a.0).div_euclid(one) * one));
        prop_assert_eq!(a.round(Rounding::Nearest), narrow(rounded_quotient(a.0.into(), one.into()) * one));
    }

    #[test]
    fn a_decimal_keeps_its_value_in_every_form(a in decimals(), b in decimals()) {
        let text = a.to_string();
        prop_assert_eq!(Decimal::parse(&text), Some(a));
        prop_assert_eq!(Decimal::parse(&format!("{}e-18", a.0)), Some(a));
        prop_assert!(!(text.contains('.') && text.ends_with(['0', '.'])));
        prop_assert_eq!(a.to_float(), float(text.parse()?));
        prop_assert_eq!(a.to_int(), text.split('.').next().unwrap().parse::<i64>()?);
        prop_assert_eq!(Decimal::from_bytes(a.to_bytes()), a);
        prop_assert_eq!(a.to_bytes().cmp(&b.to_bytes()), a.cmp(&b));
        let unit = (0..=18).map(|power| 10i64.pow(power)).rfind(|&unit| a.0 % i128::from(unit) == 0);
        prop_assert_eq!(Some(a.unit()), unit);
    }

    #[test]
    fn decimal_arithmetic_survives_counts_out_of_range(a: i128, b in prop_oneof![any::<i128>(), -1..=1i128]) {
        for op in [ArithOp::Add, ArithOp::Subtract, ArithOp::Multiply, ArithOp::Divide, ArithOp::Remainder] {
            for a in [a, i128::MIN, i128::MAX] {
                let result = Decimal(a).apply(op, Decimal(b)).or(Decimal(a).round(Rounding::Nearest));
                prop_assert!(result.is_none_or(|result| Decimal::new(result.0).is_some()));
            }
        }
    }

    #[test]
    fn floats_keep_their_order_and_read_back(a: f64, b: f64) {
        prop_assert_eq!(float(a).get(), a);
        prop_assert_eq!(Some(float(a).cmp(&float(b))), a.partial_cmp(&b));
        prop_assert_eq!(Float::parse(&float(a).to_string()), Some(float(a)));
    }
}

#[test]
fn a_decimal_is_read_only_if_it_fits_exactly() {
    for (text, expected) in [("+1.50", "1.5"), (".5", "0.5"), ("-7.", "-7"), ("-0", "0"), ("12E2", "1200")] {
        assert_eq!(decimal(text).to_string(), expected);
    }
    assert_eq!(decimal(&format!("{0}1.{0}", "0".repeat(50))), Decimal::ONE);
    assert_eq!(decimal("0e2000000000"), Decimal(0));
    for text in
        ["", ".", "-", "--1", "1e", "e1", "1e18", "1e-19", "1.2.3", "1,5", " 1", "inf", "1e2000000000"]
    {
        assert_eq!(Decimal::parse(text), None, "{text}");
    }
    assert_eq!(Decimal::from_int(10i64.pow(18)), None);
}

#[test]
fn a_decimal_halfway_between_floats_goes_to_the_even_one() {
    assert_eq!(decimal("9007199254740993").to_float(), float(9007199254740992.0));
    assert_eq!(decimal("9007199254740993.000000000000000001").to_float(), float(9007199254740994.0));
    assert_eq!(decimal("-9007199254740995").to_float(), float(-9007199254740996.0));
}

#[test]
fn a_float_becomes_the_decimal_that_it_prints_as() {
    for (value, expected) in [(0.1, "0.1"), (-5e-19, "-1e-18"), (4e-19, "0"), (5e-20, "0"), (1e17, "1e17")] {
        assert_eq!(Decimal::from_float(float(value)), Some(decimal(expected)));
    }
    assert_eq!(Decimal::from_float(float(1e18)), None);
    assert_eq!(Decimal::from_float(float(f64::INFINITY)), None);
}

#[test]
fn floats_have_no_nan_and_one_zero() {
    let infinity = float(f64::INFINITY);
    assert_eq!(float(-0.0), float(0.0));
    assert_eq!(float(-0.3).round(Rounding::Ceiling).to_string(), "0.0");
    assert_eq!(float(-2.5).round(Rounding::Nearest), float(-3.0));
    assert_eq!(infinity.apply(ArithOp::Subtract, infinity), None);
    assert_eq!(float(1.0).apply(ArithOp::Divide, float(0.0)), None);
    assert_eq!(float(-7.5).apply(ArithOp::Remainder, float(2.0)), Some(float(-1.5)));
    assert_eq!(float(-1.0).sqrt(), None);
    assert_eq!(
        [Float::parse("NaN"), Float::parse("1e999"), Float::parse("inf")],
        [None, None, Some(infinity)]
    );
    let printed = [88.0, 0.001, 1e15, 1e16, 1.5e-7].map(|value| float(value).to_string());
    assert_eq!(printed, ["88.0", "0.001", "1000000000000000.0", "1e16", "1.5e-7"]);
}

#[test]
fn a_float_becomes_an_int_only_if_it_fits() {
    assert_eq!(float(-2.9).to_int(), Some(-2));
    assert_eq!(float(i64::MIN as f64).to_int(), Some(i64::MIN));
    assert_eq!(float(-(i64::MIN as f64)).to_int(), None);
}

#[test]
fn ints_wrap_and_truncate() {
    assert_eq!(ArithOp::Add.apply(i64::MAX, 1), Some(i64::MIN));
    assert_eq!(ArithOp::Divide.apply(i64::MIN, -1), Some(i64::MIN));
    assert_eq!([ArithOp::Divide.apply(-7, 2), ArithOp::Remainder.apply(-7, 2)], [Some(-3), Some(-1)]);
    assert_eq!([ArithOp::Divide.apply(1, 0), ArithOp::Remainder.apply(1, 0)], [None, None]);
}
