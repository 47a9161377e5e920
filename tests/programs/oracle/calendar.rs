//! The Gregorian calendar for the years 1 to 9999, by counting.

use std::ops::RangeInclusive;

use crate::builtin::Unit;

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;
pub const RANGE: RangeInclusive<i64> = first_day(1) * DAY..=first_day(10_000) * DAY - 1;

/// The days from 1970 to the start of a year.
const fn first_day(year: i64) -> i64 {
    const fn before(year: i64) -> i64 {
        (year - 1) * 365 + (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400
    }
    before(year) - before(1970)
}

fn month_length(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + first_day(year + 1) - first_day(year) - 365,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// The datetime with these [`Unit::FIELDS`], if each is in its range.
pub fn create([year, month, day, hour, minute, second, fraction]: [i64; 7]) -> Option<i64> {
    let valid = (1..=9999).contains(&year)
        && (1..=12).contains(&month)
        && (1..=month_length(year, month)).contains(&day)
        && (0..24).contains(&hour)
        && (0..60).contains(&minute)
        && (0..60).contains(&second);
    valid.then(|| {
        let days = first_day(year) + (1..month).map(|month| month_length(year, month)).sum::<i64>() + day - 1;
        days * DAY + ((hour * 60 + minute) * 60 + second) * SECOND + fraction
    })
}

pub fn midnight(year: i64, month: i64, day: i64) -> i64 {
    create([year, month, day, 0, 0, 0, 0]).expect("the date exists")
}

/// The [`Unit::FIELDS`] of a datetime.
pub fn fields(time: i64) -> [i64; 7] {
    let (days, seconds) = (time.div_euclid(DAY), time.rem_euclid(DAY) / SECOND);
    let mut year = 1 + (days - first_day(1)) / 366;
    while first_day(year + 1) <= days {
        year += 1;
    }
    let (mut month, mut day) = (1, days - first_day(year) + 1);
    while day > month_length(year, month) {
        day -= month_length(year, month);
        month += 1;
    }
    [year, month, day, seconds / 3600, seconds / 60 % 60, seconds % 60, time.rem_euclid(SECOND)]
}

pub fn iso(time: i64) -> String {
    let [year, month, day, hour, minute, second, fraction] = fields(time);
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (time % DAY, fraction) {
        (0, _) => date,
        (_, 0) => format!("{date}T{hour:02}:{minute:02}:{second:02}"),
        _ => format!("{date}T{hour:02}:{minute:02}:{second:02}.{fraction:06}"),
    }
}

enum Length {
    Months(i64),
    Microseconds(i64),
}

fn length(unit: Unit) -> Length {
    Length::Microseconds(match unit {
        Unit::Year => return Length::Months(12),
        Unit::Month => return Length::Months(1),
        Unit::Week => 7 * DAY,
        Unit::Day => DAY,
        Unit::Hour => 3600 * SECOND,
        Unit::Minute => 60 * SECOND,
        Unit::Second => SECOND,
        Unit::Millisecond => 1000,
        Unit::Microsecond => 1,
    })
}

pub fn add(time: i64, count: i128, unit: Unit) -> Option<i64> {
    match length(unit) {
        Length::Microseconds(each) => {
            i64::try_from(i128::from(time) + count * i128::from(each)).ok().filter(|sum| RANGE.contains(sum))
        }
        Length::Months(each) => {
            let [year, month, day, ..] = fields(time);
            let months = i128::from(year * 12 + month - 1) + count * i128::from(each);
            let months = i64::try_from(months).ok().filter(|months| (12..120_000).contains(months))?;
            let (year, month) = (months / 12, months % 12 + 1);
            Some(midnight(year, month, day.min(month_length(year, month))) + time.rem_euclid(DAY))
        }
    }
}

/// The count of greatest magnitude that can be added to `from` without passing `to`.
pub fn offset(from: i64, to: i64, unit: Unit) -> i64 {
    match length(unit) {
        Length::Microseconds(each) => (to - from) / each,
        Length::Months(each) => {
            let between = from.min(to)..=from.max(to);
            let fits = |count: i64| add(from, count.into(), unit).is_some_and(|time| between.contains(&time));
            let (start, end, sign) = (fields(from), fields(to), (to - from).signum());
            let mut count = ((end[0] - start[0]) * 12 + end[1] - start[1]) / each + sign;
            while !fits(count) {
                count -= sign;
            }
            count
        }
    }
}

#[test]
fn known_dates_are_right() {
    assert_eq!(midnight(2001, 9, 9) + 6400 * SECOND, 1_000_000_000 * SECOND);
    assert_eq!(iso(-1), "1969-12-31T23:59:59.999999");
    assert_eq!(iso(*RANGE.start()), "0001-01-01");
    assert_eq!(iso(*RANGE.end()), "9999-12-31T23:59:59.999999");
    assert_eq!(create([1900, 2, 29, 0, 0, 0, 0]), None);
    assert_eq!(add(midnight(2000, 1, 31), 1, Unit::Month), Some(midnight(2000, 2, 29)));
    assert_eq!(add(midnight(2000, 2, 29), -100, Unit::Year), Some(midnight(1900, 2, 28)));
    assert_eq!(add(*RANGE.end(), 1, Unit::Microsecond), None);
    assert_eq!(offset(midnight(2001, 1, 31), midnight(2001, 2, 28), Unit::Month), 1);
    assert_eq!(offset(midnight(2001, 2, 28), midnight(2001, 1, 31), Unit::Month), 0);
    assert_eq!(offset(midnight(2001, 3, 1), midnight(1999, 3, 1) + 1, Unit::Year), -1);
}
