//! The conventions for numbers and dates that differ between countries.
//!
//! `1,234` and `01/02/2024` each have two meanings. A file is taken to keep to one convention, so any value that has
//! only one meaning, such as `10,5` or `25/02/2024`, settles it for all the others. The exception is `1.234`
//! outside a file of semicolons. It takes a value such as `1.234,5` at the top to make that a thousand, so one stray comma
//! cannot, and the columns that happen to be read make no difference to it.

mod date;
mod number;

use corsac_values::{Datetime, Type};

use crate::error::excerpt;
use crate::{Dialect, Fault};

/// What is known of a file's conventions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Notation {
    mark: Mark,
    day_first: Option<bool>,
}

/// What separates the whole part of a number from its fraction. The other sign may separate thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mark {
    /// A point, and nothing separates thousands.
    Plain,
    Point,
    Comma,
    /// A comma, but that is too little to make a thousand of `1.234`, where points were expected.
    OnlyComma,
    /// Not known, but `1.234` is taken as most people mean it.
    ProbablyPoint,
    Unknown,
}

/// Which of the conventions a value needs to be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// Whether `1,234` is above a thousand.
    DecimalMark,
    /// Whether `01/02/2024` is in February.
    DateOrder,
}

impl Question {
    pub(crate) fn is_answered_by(self, dialect: Dialect) -> bool {
        match self {
            Self::DecimalMark => dialect.decimal_comma.is_some(),
            Self::DateOrder => dialect.day_first.is_some(),
        }
    }

    pub(crate) fn remedy(self) -> &'static str {
        match self {
            Self::DecimalMark => "pass --decimal-mark point or --decimal-mark comma",
            Self::DateOrder => "pass --date-order dmy or --date-order mdy",
        }
    }
}

impl Notation {
    /// That of delimited text. Semicolons come from the countries that write decimal commas.
    pub(crate) fn of_text(dialect: Dialect, has_semicolons: bool) -> Self {
        let mark = match dialect.decimal_comma {
            Some(true) => Mark::Comma,
            Some(false) => Mark::Point,
            None if has_semicolons => Mark::Unknown,
            None => Mark::ProbablyPoint,
        };
        Self { mark, day_first: dialect.day_first }
    }

    /// That of a format whose numbers are the same everywhere.
    pub(crate) fn plain(dialect: Dialect) -> Self {
        Self { mark: Mark::Plain, day_first: dialect.day_first }
    }

    /// The byte that is sure to be the decimal mark in a number with no other signs.
    #[inline]
    pub(crate) fn sure_mark(self) -> Option<u8> {
        match self.mark {
            Mark::Plain | Mark::Point | Mark::ProbablyPoint => Some(b'.'),
            Mark::Comma | Mark::OnlyComma => Some(b','),
            Mark::Unknown => None,
        }
    }

    pub(crate) fn knows(self, question: Question) -> bool {
        match question {
            Question::DecimalMark => !matches!(self.mark, Mark::ProbablyPoint | Mark::Unknown),
            Question::DateOrder => self.day_first.is_some(),
        }
    }

    /// Notations that leave nothing open, one of which reads any value that this one may come to read.
    pub(crate) fn settled(self) -> impl Iterator<Item = Self> {
        [(Mark::Point, false), (Mark::Comma, true)].into_iter().map(move |(mark, day_first)| Self {
            mark: if matches!(self.mark, Mark::Plain | Mark::Point | Mark::Comma) { self.mark } else { mark },
            day_first: self.day_first.or(Some(day_first)),
        })
    }

    /// Settles what was open, if a cell can be read in only one way.
    pub(crate) fn learn(&mut self, ty: Type, cell: &[u8]) {
        let Ok(text) = str::from_utf8(cell.trim_ascii()) else { return };
        if ty == Type::Datetime && !self.knows(Question::DateOrder) {
            self.day_first = only(|day_first| date::read(text, day_first).is_some());
        } else if ty.is_numeric() && text.contains(['.', ',']) {
            self.mark = match (self.mark, only(|comma| number::plain(text, comma).is_some())) {
                (Mark::Unknown | Mark::ProbablyPoint, Some(false)) => Mark::Point,
                (Mark::Unknown, Some(true)) => Mark::Comma,
                (Mark::ProbablyPoint | Mark::OnlyComma, Some(true)) if text.contains('.') => Mark::Comma,
                (Mark::ProbablyPoint, Some(true)) => Mark::OnlyComma,
                (mark, _) => mark,
            };
        }
    }

    /// What may be kept of the notation that was learnt from this one below the top of a file.
    pub(crate) fn followed_by(self, learnt: Self) -> Self {
        match (self.mark, learnt.mark) {
            (Mark::ProbablyPoint | Mark::OnlyComma, Mark::Comma) => Self { mark: Mark::OnlyComma, ..learnt },
            _ => learnt,
        }
    }

    /// A number in the form that programs write it, if the text is one.
    pub(crate) fn number(self, text: &str) -> Result<Option<String>, Fault> {
        let [point, comma] = [false, true].map(|comma| number::plain(text, comma));
        let ambiguous = || Fault::Ambiguous(excerpt(text.as_bytes()), Question::DecimalMark);
        match self.mark {
            Mark::Plain => Ok(None),
            Mark::Point => unless_contrary(text, point, comma, Question::DecimalMark, "decimal points"),
            Mark::OnlyComma if text.contains('.') && point.is_some() && comma.is_some() => Err(ambiguous()),
            Mark::Comma | Mark::OnlyComma => {
                unless_contrary(text, comma, point, Question::DecimalMark, "decimal commas")
            }
            _ if comma.is_none() || comma == point => Ok(point),
            _ => Err(ambiguous()),
        }
    }

    /// The datetime that the text spells, if it spells one.
    pub(crate) fn datetime(self, text: &str) -> Result<Option<Datetime>, Fault> {
        let [month_first, day_first] = [false, true].map(|day_first| date::read(text, day_first));
        match self.day_first {
            Some(true) => unless_contrary(text, day_first, month_first, Question::DateOrder, "the day first"),
            Some(false) => {
                unless_contrary(text, month_first, day_first, Question::DateOrder, "the month first")
            }
            // Wherever dates are written with points, the day comes first.
            None if day_first == month_first || date::has_points(text) && day_first.is_some() => {
                Ok(day_first)
            }
            None => Err(Fault::Ambiguous(excerpt(text.as_bytes()), Question::DateOrder)),
        }
    }
}

/// The answer for which `holds` is true, if it is false for the other.
fn only(holds: impl Fn(bool) -> bool) -> Option<bool> {
    let yes = holds(true);
    (yes != holds(false)).then_some(yes)
}

/// The value by the file's convention. It is a fault of its own to have one only by the other.
fn unless_contrary<T>(
    text: &str,
    own: Option<T>,
    other: Option<T>,
    question: Question,
    file_has: &'static str,
) -> Result<Option<T>, Fault> {
    match (own, other) {
        (None, Some(_)) => Err(Fault::Contrary { value: excerpt(text.as_bytes()), file_has, question }),
        (own, _) => Ok(own),
    }
}
