//! Datetimes as text in any format and zone.
//!
//! The format codes are those of `strftime`, but for these, which LogicBlox gives its own meanings:
//!
//! | Code | Meaning |
//! |---|---|
//! | `%f` | The fraction of a second, as six digits |
//! | `%F` | A point and that fraction, or nothing for a whole second |
//! | `%s` | The second, a point and the fraction |
//! | `%q` | The offset from UTC, as `+0200` |
//! | `%Q` | The offset as `+02:00`. The name of a zone is read too. |

use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp, civil};

use crate::{Datetime, TimeField};

const EPOCH: civil::DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

/// Reads a time in `zone`, unless the text gives its own. A missing month or day is the first. A time that the
/// zone skips or repeats has the offset from before the change.
pub(crate) fn parse(text: &str, format: &str, zone: &str) -> Option<Datetime> {
    let format = translate(format, |code| match code {
        'F' => Some("%.f"),
        's' => Some("%S%.f"),
        'q' => Some("%z"),
        'Q' | 'Z' => Some("%:Q"),
        _ => None,
    });
    let mut fields = BrokenDownTime::parse(format, text).ok()?;
    if fields.day().is_none() && fields.to_date().is_err() && fields.day_of_year().is_none() {
        fields.set_month(fields.month().or(Some(1))).ok()?;
        fields.set_day(Some(1)).ok()?;
    }
    let local = fields.to_datetime().ok().filter(|local| local.nanosecond() == 0)?;
    let offset = match fields.offset() {
        Some(offset) => offset,
        None => {
            match find_zone(fields.iana_time_zone().unwrap_or(zone))?.to_ambiguous_timestamp(local).offset() {
                AmbiguousOffset::Unambiguous { offset } => offset,
                AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => before,
            }
        }
    };
    let since_epoch = local.duration_since(EPOCH) - SignedDuration::from_secs(offset.seconds().into());
    Datetime::new(since_epoch.as_micros().try_into().ok()?)
}

/// Writes the time that clocks in `zone` show. An unknown code or zone has no result.
pub(crate) fn format(time: Datetime, format: &str, zone: &str) -> Option<String> {
    let zone = find_zone(zone)?;
    // Timestamps end a day before datetimes do.
    let second = time.0.div_euclid(Datetime::SECOND);
    let rules = zone.to_offset_info(Timestamp::from_second(second).unwrap_or(Timestamp::MAX));
    let shift =
        SignedDuration::from_micros(time.0) + SignedDuration::from_secs(rules.offset().seconds().into());
    let mut fields = BrokenDownTime::from(EPOCH.checked_add(shift).ok()?);
    fields.set_offset(Some(rules.offset()));
    let format = translate(format, |code| match code {
        'f' => Some("%6f"),
        'F' if time.part(TimeField::Microsecond) == 0 => Some(""),
        'F' => Some("%.6f"),
        's' => Some("%S%.6f"),
        'q' => Some("%z"),
        'Q' => Some("%:z"),
        'Z' => Some(rules.abbreviation()),
        _ => None,
    });
    fields.to_string(format).ok()
}

/// A zone by its IANA name, its offset or a POSIX rule.
fn find_zone(name: &str) -> Option<TimeZone> {
    match name {
        "UTC" | "Z" => Some(TimeZone::UTC),
        _ => DateTimeParser::new().parse_time_zone(name).ok(),
    }
}

/// Replaces the codes for which `meaning` has a text.
fn translate<'a>(format: &str, meaning: impl Fn(char) -> Option<&'a str>) -> String {
    let mut translated = String::with_capacity(format.len());
    let mut characters = format.chars();
    while let Some(character) = characters.next() {
        let code = if character == '%' { characters.next() } else { None };
        match code.and_then(&meaning) {
            Some(text) => translated.push_str(text),
            None => translated.extend([character].into_iter().chain(code)),
        }
    }
    translated
}
