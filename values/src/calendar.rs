//! The Gregorian calendar, extended backwards.
//!
//! Years are counted from March here, which puts the leap day last. Every 400 such years have the same number
//! of days, and every five months from March have 153.

/// The days in 400 years.
const ERA: i64 = 146_097;

/// The days from 1 March of the year 0 to 1 January 1970.
const EPOCH: i64 = 719_468;

/// A day. Months and days count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Date {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

impl Date {
    /// The date so many days after 1 January 1970.
    #[inline]
    pub fn from_days(days: i64) -> Self {
        let (era, of_era) = ((days + EPOCH).div_euclid(ERA), (days + EPOCH).rem_euclid(ERA) as u32);
        let year = (of_era - of_era / 1460 + of_era / 36_524 - of_era / 146_096) / 365;
        let of_year = of_era - (365 * year + year / 4 - year / 100);
        let from_march = (5 * of_year + 2) / 153;
        let month = if from_march < 10 { from_march + 3 } else { from_march - 9 };
        Self {
            year: era * 400 + i64::from(year) + i64::from(month <= 2),
            month: month.into(),
            day: (of_year - (153 * from_march + 2) / 5 + 1).into(),
        }
    }

    /// The inverse of [`Self::from_days`], from the year 1 on.
    #[inline]
    pub fn days(self) -> i64 {
        let (year, from_march) =
            if self.month > 2 { (self.year, self.month - 3) } else { (self.year - 1, self.month + 9) };
        365 * year + year / 4 - year / 100 + year / 400 + (153 * from_march + 2) / 5 + self.day - 1 - EPOCH
    }

    /// The months since the year 0 began.
    #[inline]
    pub fn months(self) -> i64 {
        self.year * 12 + self.month - 1
    }

    /// The same day of another month, or else that month's last.
    #[inline]
    pub fn in_month(self, months: i64) -> Self {
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12) + 1);
        Self { year, month, day: self.day.min(days_in_month(year, month)) }
    }
}

#[inline]
pub(crate) fn days_in_month(year: i64, month: i64) -> i64 {
    match month {
        2 => 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}
