//! The Rust types that a row can be read as.

use self::sealed::{Cell, Row};
use super::noun;
use crate::{Datetime, Decimal, Entity, Float, Value, engine};

/// A type that [`Rows::to_vec`](crate::Rows::to_vec) can make of a row.
///
/// It is a `Vec<Value>`, or a tuple of up to 12 members, each an `i64`, `f64`, `bool`, `String`, [`Decimal`], [`Float`],
/// [`Datetime`], [`Entity`] or [`Value`]. A member must have just its column's type, except that a `Value` takes any.
/// The trait is sealed.
#[diagnostic::on_unimplemented(
    note = "a row is a tuple or a `Vec<Value>`; read one of a single value as `(T,)`"
)]
pub trait FromRow: Row {}

pub(super) mod sealed {
    use crate::Value;

    pub trait Row: Sized {
        /// How many values it takes, unless any number will do.
        const LENGTH: Option<usize>;

        /// The row, or what is wrong with it.
        fn from_values(values: impl Iterator<Item = Value>) -> Result<Self, String>;
    }

    pub trait Cell: Sized {
        const NAME: &str;

        /// Gives back a value of another type.
        fn from_value(value: Value) -> Result<Self, Value>;
    }
}

impl FromRow for Vec<Value> {}

impl Row for Vec<Value> {
    const LENGTH: Option<usize> = None;

    fn from_values(values: impl Iterator<Item = Value>) -> Result<Self, String> {
        Ok(values.collect())
    }
}

macro_rules! tuple {
    ($($member:ident $at:tt),*) => {
        impl<$($member: Cell),*> FromRow for ($($member,)*) {}

        impl<$($member: Cell),*> Row for ($($member,)*) {
            const LENGTH: Option<usize> = Some(<[usize]>::len(&[$($at),*]));

            #[allow(unused_mut, unused_variables, reason = "the empty tuple takes no values")]
            fn from_values(mut values: impl Iterator<Item = Value>) -> Result<Self, String> {
                Ok(($(member::<$member>(values.next(), $at + 1)?,)*))
            }
        }
    };
}

super::for_tuples!(tuple);

fn member<T: Cell>(value: Option<Value>, column: usize) -> Result<T, String> {
    T::from_value(value.ok_or_else(|| format!("there is no column {column}"))?).map_err(|value| {
        let value = value.to_inner();
        let (noun, value) = (noun(value.ty()), engine::quoted(&value));
        format!("column {column} holds the {noun} {value}, which is no `{}`", T::NAME)
    })
}

macro_rules! cells {
    ($($ty:ident: $pattern:pat => $taken:expr),* $(,)?) => {$(
        impl Cell for $ty {
            const NAME: &str = stringify!($ty);

            fn from_value(value: Value) -> Result<Self, Value> {
                match value {
                    $pattern => Ok($taken),
                    other => Err(other),
                }
            }
        }
    )*};
}

cells! {
    i64: Value::Int(it) => it,
    f64: Value::Float(it) => it.get(),
    bool: Value::Boolean(it) => it,
    String: Value::String(it) => it,
    Decimal: Value::Decimal(it) => it,
    Float: Value::Float(it) => it,
    Datetime: Value::Datetime(it) => it,
    Entity: Value::Entity(it) => it,
}

impl Cell for Value {
    const NAME: &str = "Value";

    fn from_value(value: Value) -> Result<Self, Value> {
        Ok(value)
    }
}
