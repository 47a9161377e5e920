//! Rows on their way into a database and out of it, as Rust values and as Arrow batches.

mod facts;
mod from_row;
mod into_row;
mod result;

pub use self::facts::Facts;
pub(crate) use self::facts::checked_row;
pub use self::from_row::FromRow;
pub use self::into_row::IntoRow;
pub use self::result::Rows;
pub(crate) use self::result::write_pieces;

use corsac_frontend::Type;

/// Invokes a macro for each length of tuple, with a type parameter and a position for each of its members.
macro_rules! for_tuples {
    ($implement:ident) => {
        $implement!();
        $implement!(A 0);
        $implement!(A 0, B 1);
        $implement!(A 0, B 1, C 2);
        $implement!(A 0, B 1, C 2, D 3);
        $implement!(A 0, B 1, C 2, D 3, E 4);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11);
    };
}
use for_tuples;

/// What messages call a value of this type.
fn noun(ty: Type) -> String {
    if ty == Type::Int { "integer".to_owned() } else { ty.to_string() }
}
