// Datetimes: microseconds since 1970, in the Gregorian calendar from the year 1 to 9999.
//
// Days are counted from 1 March of the year 0. That puts the leap day last, and keeps every number unsigned.
#pragma once
#include "integer.cuh"

constexpr i64 MICROSECONDS = 1, MILLISECONDS = 1000, SECONDS = 1000 * MILLISECONDS, MINUTES = 60 * SECONDS;
constexpr i64 HOURS = 60 * MINUTES, DAYS = 24 * HOURS, WEEKS = 7 * DAYS;
constexpr i64 FIRST_TIME = -719162 * DAYS, LAST_TIME = 2932897 * DAYS - 1, MARCH_OF_ZERO = -719468 * DAYS;
constexpr u32 LAST_YEAR = 9999, DAYS_IN_400_YEARS = 146097;

INLINE u32 days_in_month(u32 year, u32 month) {
  if (month == 2) return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
  return 30 + (month + month / 8) % 2;
}

// A datetime taken apart. Months and days count from 1.
struct Civil {
  u32 year, month, day;
  u64 time;

  // An integer that is no datetime stands for the nearest one.
  static INLINE Civil of(i64 datetime) {
    const u64 since = u64(least(greatest(datetime, FIRST_TIME), LAST_TIME) - MARCH_OF_ZERO);
    const u32 days = u32(since / DAYS), of_era = days % DAYS_IN_400_YEARS;
    const u32 year = (of_era - of_era / 1460 + of_era / 36524 - of_era / 146096) / 365;
    const u32 of_year = of_era - (365 * year + year / 4 - year / 100), from_march = (5 * of_year + 2) / 153;
    const bool next_year = from_march >= 10;
    return {days / DAYS_IN_400_YEARS * 400 + year + next_year, next_year ? from_march - 9 : from_march + 3,
            of_year - (153 * from_march + 2) / 5 + 1, since % DAYS};
  }

  INLINE i64 datetime() const {
    const u32 years = year - (month <= 2), from_march = month <= 2 ? month + 9 : month - 3;
    const u32 days = 365 * years + years / 4 - years / 100 + years / 400 + (153 * from_march + 2) / 5 + day - 1;
    return MARCH_OF_ZERO + days * DAYS + i64(time);
  }

  // Since the year 0 began.
  INLINE i32 months() const { return i32(12 * year + month - 1); }

  // The same time on the same day of another month, or else on that month's last.
  INLINE Civil in_month(u32 months) const {
    const u32 year = months / 12, month = months % 12 + 1;
    return {year, month, min(day, days_in_month(year, month)), time};
  }

  INLINE u32 hour() const { return u32(time / HOURS); }
  INLINE u32 minute() const { return u32(time / MINUTES) % 60; }
  INLINE u32 second() const { return u32(time / SECONDS) % 60; }
  INLINE u32 microsecond() const { return u32(time % SECONDS); }
};

INLINE bool between(i64 value, i64 first, i64 last) { return first <= value && value <= last; }

// Adds `count` units, each of LENGTH microseconds.
template <i64 LENGTH> INLINE i64 add_time(i64 datetime, i64 count) {
  constexpr i64 MOST = (LAST_TIME - FIRST_TIME) / LENGTH;
  const i64 sum = add(datetime, multiply(count, LENGTH));
  return between(count, -MOST, MOST) && between(sum, FIRST_TIME, LAST_TIME) ? sum : NO_VALUE;
}

template <i64 LENGTH> INLINE i64 time_between(i64 from, i64 to) { return subtract(to, from) / LENGTH; }

// Adds `count` units, each of LENGTH months.
template <i32 LENGTH> INLINE i64 add_months(i64 datetime, i64 count) {
  constexpr i32 LAST = 12 * LAST_YEAR + 11;
  if (!between(count, -LAST, LAST)) return NO_VALUE;
  const Civil start = Civil::of(datetime);
  const i32 months = start.months() + i32(count) * LENGTH;
  return between(months, 12, LAST) ? start.in_month(months).datetime() : NO_VALUE;
}

template <i32 LENGTH> INLINE i64 months_between(i64 from, i64 to) {
  const Civil start = Civil::of(from), end = Civil::of(to);
  const i32 months = end.months() - start.months();
  const i64 reached = start.in_month(end.months()).datetime();
  return (months - (months > 0 && reached > to) + (months < 0 && reached < to)) / LENGTH;
}

INLINE i64 make_datetime(i64 year, i64 month, i64 day, i64 hour, i64 minute, i64 second) {
  const bool valid = between(year, 1, LAST_YEAR) && between(month, 1, 12) &&
                     between(day, 1, days_in_month(u32(year), u32(month))) && between(hour, 0, 23) &&
                     between(minute, 0, 59) && between(second, 0, 59);
  if (!valid) return NO_VALUE;
  return Civil{u32(year), u32(month), u32(day), u64(hour * HOURS + minute * MINUTES + second * SECONDS)}.datetime();
}
