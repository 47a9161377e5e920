//! The calendar against the `jiff` crate's, and the ISO form.

use corsac_values::{Datetime, TimeField, TimeUnit};
use jiff::{SignedDuration, Span, civil};
use proptest::prelude::*;

const EPOCH: civil::DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

const FIELDS: [TimeField; 6] = [
    TimeField::Year,
    TimeField::Month,
    TimeField::Day,
    TimeField::Hour,
    TimeField::Minute,
    TimeField::Second,
];

fn to_civil(time: Datetime) -> civil::DateTime {
    EPOCH + SignedDuration::from_micros(time.0)
}

fn from_civil(time: civil::DateTime) -> Option<Datetime> {
    Datetime::new(time.duration_since(EPOCH).as_micros() as i64)
}

/// Anywhere, or at a few times of day around the ends of months near a leap day.
fn datetimes() -> impl Strategy<Value = Datetime> {
    let near = |(month, day, hour): (i64, i64, i64)| {
        let first = Datetime::from_fields([1999 + month / 12, month % 12 + 1, 1, hour, 0, 0]).unwrap();
        Datetime(first.0 - day * Datetime::DAY)
    };
    prop_oneof![
        (Datetime::MIN.0..=Datetime::MAX.0).prop_map(Datetime),
        (0..36i64, 0..5i64, 0..2i64).prop_map(near)
    ]
}

fn units() -> impl Strategy<Value = TimeUnit> {
    "years|months|weeks|days|hours|minutes|seconds|milliseconds|microseconds"
        .prop_map(|name| TimeUnit::parse(&name).unwrap())
}

#[test]
fn every_day_has_the_right_date() {
    let mut date = civil::date(1, 1, 1);
    for time in (Datetime::MIN.0..=Datetime::MAX.0).step_by(Datetime::DAY as usize).map(Datetime) {
        let fields = [date.year().into(), date.month().into(), date.day().into(), 0, 0, 0];
        assert_eq!(FIELDS.map(|field| time.part(field)), fields);
        assert_eq!(Datetime::from_fields(fields), Some(time));
        date = date.tomorrow().unwrap_or(date);
    }
    assert_eq!(Datetime::MAX.to_string(), "9999-12-31T23:59:59.999999");
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(5000))]

    #[test]
    fn adding_agrees_with_jiff(time in datetimes(), unit in units(), count in prop_oneof![-30..30i64, -9000..9000i64]) {
        let span: Span = format!("{} {unit}", count.abs()).parse()?;
        let expected = to_civil(time).checked_add(span * count.signum()).ok().and_then(from_civil);
        prop_assert_eq!(time.add(count, unit), expected);
    }

    #[test]
    fn the_count_between_is_the_most_that_can_be_added(from in datetimes(), to in datetimes(), unit in units()) {
        let (count, direction) = (from.until(to, unit), if to < from { -1 } else { 1 });
        let passes = |count| from.add(count, unit).is_none_or(|reached| (reached.0 - to.0).signum() == direction);
        prop_assert!(count * direction >= 0 && !passes(count) && passes(count + direction));
    }

    #[test]
    fn the_iso_form_is_read_alike_by_us_and_jiff(time in datetimes()) {
        prop_assert_eq!(Datetime::parse(&time.to_string()), Some(time));
        prop_assert_eq!(time.to_string().parse::<civil::DateTime>()?, to_civil(time));
    }

    #[test]
    fn any_integers_give_a_datetime_or_nothing(a: i64, b: i64, unit in units()) {
        for (a, b) in [(a, b), (a, b % 100), (i64::MIN, b), (i64::MAX, i64::MIN), (i64::MIN, i64::MAX)] {
            let (time, count) = (Datetime(a), Datetime(a).until(Datetime(b), unit));
            for made in [time.add(b, unit), time.add(count, unit), Datetime::from_fields([a, b, a, b, a, b])] {
                prop_assert!(made.is_none_or(|made| Datetime::new(made.0).is_some()));
            }
            prop_assert!(FIELDS[1..].iter().all(|&field| field.range().contains(&time.part(field))));
        }
    }
}

#[test]
fn the_usual_iso_forms_are_read() {
    for (text, expected) in [
        ("1998-12-01 00:00:00", "1998-12-01"),
        ("1998-12-01T08:30", "1998-12-01T08:30:00"),
        ("1969-12-31T23:59:59.25Z", "1969-12-31T23:59:59.250000"),
        ("1998-12-01 08:30:00.000001000 UTC", "1998-12-01T08:30:00.000001"),
        ("1998-12-01 01:00:00+02", "1998-11-30T23:00:00"),
        ("1998-12-01 01:00:00 -0530", "1998-12-01T06:30:00"),
    ] {
        assert_eq!(Datetime::parse(text).unwrap().to_string(), expected);
    }
    for text in [
        "1900-02-29",
        "0000-12-31",
        "98-12-01",
        "12/01/1998",
        "1998-12-01T24:00",
        "1998-12-01T08:30:00.",
        "1998-12-01T08:30:00.0000001",
        "1998-12-01T08:30+25:00",
        "0001-01-01T00:00+01:00",
    ] {
        assert_eq!(Datetime::parse(text), None, "{text}");
    }
}

#[test]
fn the_unit_is_the_coarsest_that_fits() {
    let units = [-Datetime::DAY, -Datetime::SECOND, -1000].map(|time| Datetime(time).unit());
    assert_eq!(units, [Datetime::DAY, Datetime::SECOND, 1]);
}
