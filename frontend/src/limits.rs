//! What a program may not exceed. Within these limits no stage overflows its stack, and the cost of the front
//! end grows linearly with the number of clauses.

/// Brackets open at once. The parser recurses on them.
pub const MAX_BRACKETS: usize = 100;

/// Operators above any leaf of an expression, and `!` and `;` above any atom. Later stages recurse on both.
pub const MAX_DEPTH: usize = 200;

/// Arguments of an atom.
pub const MAX_ARITY: usize = 500;

/// Atoms, comparisons and computed arguments in a rule. Ordering a conjunction is quadratic in them.
pub const MAX_LITERALS: usize = 1000;

/// Characters in a name. Messages quote names whole.
pub const MAX_NAME: usize = 200;

/// Errors that are rendered. Any others are only counted.
pub const MAX_ERRORS: usize = 500;
