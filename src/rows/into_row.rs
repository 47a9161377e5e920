//! The Rust types that can be given as a row.

use self::sealed::{Cell, Row};
use crate::Value;

/// A row that can be given to a database.
///
/// It is a tuple of up to 12 members, an array or a `Vec`, whose members are `f64`s or convert [`Into`] a [`Value`]; or
/// it is a reference to a slice, an array or a `Vec` of `Value`s. A NaN is an error of the call that is given it. The
/// trait is sealed.
///
/// ```
/// # use corsac::{Database, Options, Program, Value};
/// let program = Program::from_text("heights.logic", "height(name, metres) -> string(name), float(metres).")?;
/// let mut database = Database::open(&program, Options::default())?;
/// database.insert("height", [("Ada", 1.65), ("Alan", 1.78)])?;
/// database.insert("height", [vec![Value::from("Kurt"), Value::from(2)]])?;
/// assert!(database.insert("height", [("Emmy", f64::NAN)]).is_err());
/// # Ok::<(), corsac::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    note = "a row is a tuple, an array or a `Vec`; write one of a single value as `(x,)`"
)]
pub trait IntoRow: Row {}

pub(super) mod sealed {
    use crate::Value;

    pub trait Row {
        /// Appends the row's values, with `None` for a NaN.
        fn append_to(self, cells: &mut Vec<Option<Value>>);
    }

    pub trait Cell {
        /// `None` for a NaN.
        fn into_value(self) -> Option<Value>;
    }
}

impl<T: Into<Value>> Cell for T {
    fn into_value(self) -> Option<Value> {
        Some(self.into())
    }
}

impl Cell for f64 {
    fn into_value(self) -> Option<Value> {
        crate::Float::new(self).map(Value::Float)
    }
}

macro_rules! tuple {
    ($($member:ident $at:tt),*) => {
        impl<$($member: Cell),*> IntoRow for ($($member,)*) {}

        impl<$($member: Cell),*> Row for ($($member,)*) {
            fn append_to(self, cells: &mut Vec<Option<Value>>) {
                let row: [Option<Value>; _] = [$(self.$at.into_value()),*];
                cells.extend(row);
            }
        }
    };
}

super::for_tuples!(tuple);

macro_rules! sequence {
    ($([$($parameters:tt)*] $ty:ty, $members:ident;)*) => {$(
        impl<$($parameters)*> IntoRow for $ty {}

        impl<$($parameters)*> Row for $ty {
            fn append_to(self, cells: &mut Vec<Option<Value>>) {
                cells.extend($members(self));
            }
        }
    )*};
}

sequence! {
    [T: Cell, const N: usize] [T; N], owned;
    [T: Cell] Vec<T>, owned;
    [] &[Value], borrowed;
    [] &Vec<Value>, borrowed;
    [const N: usize] &[Value; N], borrowed;
}

fn owned(row: impl IntoIterator<Item: Cell>) -> impl Iterator<Item = Option<Value>> {
    row.into_iter().map(Cell::into_value)
}

fn borrowed(row: &[Value]) -> impl Iterator<Item = Option<Value>> {
    row.iter().cloned().map(Some)
}
