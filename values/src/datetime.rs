//! Arithmetic on datetimes, and their ISO form.
//!
//! Kernels compute rows that are already dropped, so the arithmetic accepts any count of microseconds.

use std::fmt;
use std::ops::RangeInclusive;

use crate::calendar::{Date, days_in_month};
use crate::{Datetime, TimeField, TimeUnit};

const MINUTE: i64 = 60 * Datetime::SECOND;
const HOUR: i64 = 60 * MINUTE;

/// How long a unit is.
enum Length {
    Months(i64),
    Microseconds(i64),
}

impl TimeUnit {
    #[inline]
    fn length(self) -> Length {
        match self {
            Self::Years => Length::Months(12),
            Self::Months => Length::Months(1),
            Self::Weeks => Length::Microseconds(7 * Datetime::DAY),
            Self::Days => Length::Microseconds(Datetime::DAY),
            Self::Hours => Length::Microseconds(HOUR),
            Self::Minutes => Length::Microseconds(MINUTE),
            Self::Seconds => Length::Microseconds(Datetime::SECOND),
            Self::Milliseconds => Length::Microseconds(1000),
            Self::Microseconds => Length::Microseconds(1),
        }
    }
}

impl TimeField {
    /// The values that it can have.
    #[inline]
    pub fn range(self) -> RangeInclusive<i64> {
        match self {
            Self::Year => 1..=9999,
            Self::Month => 1..=12,
            Self::Day => 1..=31,
            Self::Hour => 0..=23,
            Self::Minute | Self::Second => 0..=59,
            Self::Microsecond => 0..=999_999,
        }
    }
}

impl Datetime {
    /// The microseconds in a second.
    pub const SECOND: i64 = 1_000_000;
    /// The microseconds in a day.
    pub const DAY: i64 = 24 * HOUR;
    /// The start of the year 1.
    pub const MIN: Self = Self(-719_162 * Self::DAY);
    /// The last microsecond of the year 9999.
    pub const MAX: Self = Self(2_932_897 * Self::DAY - 1);

    /// From microseconds since 1970, if that is in range.
    #[inline]
    pub fn new(microseconds: i64) -> Option<Self> {
        (Self::MIN.0..=Self::MAX.0).contains(&microseconds).then_some(Self(microseconds))
    }

    /// From year, month, day, hour, minute and second, if each is in range.
    #[inline]
    pub fn from_fields([year, month, day, hour, minute, second]: [i64; 6]) -> Option<Self> {
        let valid = TimeField::Year.range().contains(&year)
            && TimeField::Month.range().contains(&month)
            && (1..=days_in_month(year, month)).contains(&day)
            && TimeField::Hour.range().contains(&hour)
            && TimeField::Minute.range().contains(&minute)
            && TimeField::Second.range().contains(&second);
        valid.then(|| {
            Self(
                Date { year, month, day }.days() * Self::DAY
                    + hour * HOUR
                    + minute * MINUTE
                    + second * Self::SECOND,
            )
        })
    }

    /// Reads `1998-12-01`, which `T` or a space and `08:30`, `08:30:00` or `08:30:00.25` may follow, and then
    /// `Z`, `UTC` or an offset such as `+02:00`. A fraction finer than a microsecond is refused.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_bytes(text.as_bytes())
    }

    /// As [`Self::parse`], for bytes that may not be text.
    #[inline]
    pub fn parse_bytes(text: &[u8]) -> Option<Self> {
        let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1, ref rest @ ..] = text else {
            return None;
        };
        let (year, month, day) = (number(&[y0, y1, y2, y3])?, number(&[m0, m1])?, number(&[d0, d1])?);
        let (hour, minute, rest) = match *rest {
            [] => return Self::from_fields([year, month, day, 0, 0, 0]),
            [b'T' | b't' | b' ', h0, h1, b':', m0, m1, ref rest @ ..] => {
                (number(&[h0, h1])?, number(&[m0, m1])?, rest)
            }
            _ => return None,
        };
        let (second, (microseconds, zone)) = match *rest {
            [b':', s0, s1, b'.', ref rest @ ..] => (number(&[s0, s1])?, fraction(rest)?),
            [b':', s0, s1, ref rest @ ..] => (number(&[s0, s1])?, (0, rest)),
            _ => (0, (0, rest)),
        };
        let local = Self::from_fields([year, month, day, hour, minute, second])?;
        Self::new(local.0 + microseconds - offset(zone)?)
    }

    #[inline]
    fn date(self) -> Date {
        Date::from_days(self.0.div_euclid(Self::DAY))
    }

    #[inline]
    fn time_of_day(self) -> i64 {
        self.0.rem_euclid(Self::DAY)
    }

    /// So many units later, if that is in range. Months and years clamp to the month's last day.
    #[inline]
    pub fn add(self, count: i64, unit: TimeUnit) -> Option<Self> {
        match unit.length() {
            Length::Microseconds(length) => Self::new(self.0.checked_add(count.checked_mul(length)?)?),
            Length::Months(length) => {
                let start = self.date();
                let date = start.in_month(start.months().checked_add(count.checked_mul(length)?)?);
                let valid = TimeField::Year.range().contains(&date.year);
                valid.then(|| Self(date.days() * Self::DAY + self.time_of_day()))
            }
        }
    }

    /// The count of greatest magnitude that [`Self::add`] can add without passing `to`.
    #[inline]
    pub fn until(self, to: Self, unit: TimeUnit) -> i64 {
        match unit.length() {
            Length::Microseconds(length) => to.0.wrapping_sub(self.0) / length,
            Length::Months(length) => {
                let (start, end) = (self.date(), to.date());
                let months = end.months() - start.months();
                let reached = (start.in_month(end.months()).day, self.time_of_day());
                let target = (end.day, to.time_of_day());
                let passed = if months > 0 { reached > target } else { reached < target };
                (months - if passed { months.signum() } else { 0 }) / length
            }
        }
    }

    /// One of its fields.
    #[inline]
    pub fn part(self, field: TimeField) -> i64 {
        match field {
            TimeField::Year => self.date().year,
            TimeField::Month => self.date().month,
            TimeField::Day => self.date().day,
            TimeField::Hour => self.time_of_day() / HOUR,
            TimeField::Minute => self.time_of_day() / MINUTE % 60,
            TimeField::Second => self.time_of_day() / Self::SECOND % 60,
            TimeField::Microsecond => self.time_of_day() % Self::SECOND,
        }
    }

    /// The largest of [`Self::DAY`], [`Self::SECOND`] and 1 that divides it.
    #[inline]
    pub fn unit(self) -> i64 {
        if self.0 % Self::DAY == 0 {
            Self::DAY
        } else if self.0 % Self::SECOND == 0 {
            Self::SECOND
        } else {
            1
        }
    }
}

/// The value of a few digits.
#[inline]
fn number(digits: &[u8]) -> Option<i64> {
    digits.iter().try_fold(0, |sum, byte| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0')))
}

/// The microseconds that the digits after a point spell, and what follows them.
fn fraction(text: &[u8]) -> Option<(i64, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let (kept, finer) = digits.split_at(digits.len().min(6));
    let exact = !kept.is_empty() && finer.iter().all(|&byte| byte == b'0');
    exact.then_some((number(kept)? * 10i64.pow(6 - kept.len() as u32), rest))
}

/// How far a zone is ahead of UTC, in microseconds.
fn offset(zone: &[u8]) -> Option<i64> {
    let (sign, hours, minutes) = match *zone {
        [] | [b'Z' | b'z'] | [b' ', b'U', b'T', b'C'] => return Some(0),
        _ => match *zone.strip_prefix(b" ").unwrap_or(zone) {
            [sign, h0, h1] => (sign, number(&[h0, h1])?, 0),
            [sign, h0, h1, m0, m1] | [sign, h0, h1, b':', m0, m1] => {
                (sign, number(&[h0, h1])?, number(&[m0, m1])?)
            }
            _ => return None,
        },
    };
    let magnitude = (hours < 24 && minutes < 60).then_some(hours * HOUR + minutes * MINUTE)?;
    match sign {
        b'+' => Some(magnitude),
        b'-' => Some(-magnitude),
        _ => None,
    }
}

/// The ISO form: the date alone at midnight, and a fraction of a second only if there is one.
impl fmt::Display for Datetime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Date { year, month, day } = self.date();
        write!(f, "{year:04}-{month:02}-{day:02}")?;
        if self.time_of_day() != 0 {
            let [hour, minute, second] =
                [TimeField::Hour, TimeField::Minute, TimeField::Second].map(|field| self.part(field));
            write!(f, "T{hour:02}:{minute:02}:{second:02}")?;
        }
        match self.part(TimeField::Microsecond) {
            0 => Ok(()),
            microseconds => write!(f, ".{microseconds:06}"),
        }
    }
}
