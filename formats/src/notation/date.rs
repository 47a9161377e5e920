//! Dates in other orders than ISO's, with other separators, or with the names of months.

use corsac_values::Datetime;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// The year must have four digits. `day_first` counts only where it comes last and the month is a number.
pub(super) fn read(text: &str, day_first: bool) -> Option<Datetime> {
    let ([year, month, day], rest) = match field(text)? {
        // A day and a month in front of the year would put 19 or 20 where this has the month.
        (packed, rest) if packed.len() == 8 && matches!(&packed[..2], "19" | "20") => {
            ([&packed[..4], &packed[4..6], &packed[6..]], rest)
        }
        (first, rest) => {
            let (second, rest) = field(separator(rest)?)?;
            let (third, rest) = field(separator(rest)?)?;
            match (month_named(first), month_named(second)) {
                (None, _) if first.len() == 4 => ([first, second, third], rest),
                (None, None) if day_first => ([third, second, first], rest),
                (None, Some(_)) => ([third, second, first], rest),
                _ => ([third, first, second], rest),
            }
        }
    };
    let (month, day) = (month_named(month).or_else(|| small(month))?, small(day)?);
    let time = if rest.is_empty() { String::new() } else { time(rest)? };
    Datetime::parse(&format!("{year}-{month:02}-{day:02}{time}"))
}

/// Whether it starts as `31.12.1998` does.
pub(super) fn has_points(text: &str) -> bool {
    field(text).is_some_and(|(_, rest)| rest.starts_with('.'))
}

/// The digits or the letters that the text starts with, and what follows them.
fn field(text: &str) -> Option<(&str, &str)> {
    let belongs = if text.starts_with(|it: char| it.is_ascii_digit()) {
        u8::is_ascii_digit
    } else {
        u8::is_ascii_alphabetic
    };
    let length = text.bytes().take_while(belongs).count();
    (length > 0).then(|| text.split_at(length))
}

/// What follows the separator that the text starts with.
fn separator(text: &str) -> Option<&str> {
    Some(text.strip_prefix(['-', '/', '.', ',', ' '])?.trim_start_matches(' '))
}

/// An English name, or at least three letters of one.
fn month_named(name: &str) -> Option<u32> {
    let is_named =
        |month: &str| month.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
    (1..).zip(MONTHS).find(|(_, month)| name.len() >= 3 && is_named(month)).map(|(number, _)| number)
}

fn small(digits: &str) -> Option<u32> {
    digits.parse().ok().filter(|_| digits.len() <= 2)
}

/// The ISO form of what follows a date: a time, whose hour may have one digit and be of twelve, and then a zone.
fn time(text: &str) -> Option<String> {
    let text = text.strip_prefix(',').unwrap_or(text).strip_prefix([' ', 'T'])?;
    let (hour, rest) = field(text.trim_start())?;
    let (clock, rest) =
        rest.split_at(rest.bytes().take_while(|it| matches!(it, b':' | b'.' | b'0'..=b'9')).count());
    let (hour, zone) = match (small(hour)?, field(rest.trim_start())) {
        (hour @ 1..=12, Some(("AM" | "am", zone))) => (hour % 12, zone),
        (hour @ 1..=12, Some(("PM" | "pm", zone))) => (hour % 12 + 12, zone),
        (hour, _) => (hour, rest),
    };
    Some(format!("T{hour:02}{clock}{zone}"))
}
