//! The parts of LogiQL that are recognised and refused.

use std::fmt;

#[derive(Debug, PartialEq)]
pub enum Feature {
    Aggregation,
    BuiltIn(String),
    Concatenation,
    Constraints,
    DeltasInBodies,
    Entities,
    Functions,
    Hierarchies,
    Inversion { variable: String },
    Modules,
    Pragmas,
    Preprocessor,
    ReferenceModes,
    Sorting,
    Souffle,
    Stages,
    Type(&'static str),
    Updates,
}

/// The subject and verb of "... not supported yet".
impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Aggregation => "aggregates are",
            Self::BuiltIn(name) => return write!(f, "the built-in `{name}` is"),
            Self::Concatenation => "string concatenation is",
            Self::Constraints => "constraints are",
            Self::DeltasInBodies => "delta atoms in a body are",
            Self::Entities => "entity types are",
            Self::Functions => "functional predicates are",
            Self::Hierarchies => "hierarchical formulas are",
            Self::Inversion { variable } => return write!(f, "inverting arithmetic to bind `{variable}` is"),
            Self::Modules => "modules are",
            Self::Pragmas => "pragmas are",
            Self::Preprocessor => "preprocessor directives are",
            Self::ReferenceModes => "reference modes are",
            Self::Sorting => "sorting and series (`seq`, `list`, `series`) are",
            Self::Souffle => "Soufflé's dialect is",
            Self::Stages => "stage suffixes such as `@prev` are",
            Self::Type(name) => return write!(f, "the type `{name}` is"),
            Self::Updates => "retractions and updates are",
        })
    }
}

impl Feature {
    /// What to write instead.
    pub fn help(&self) -> &'static str {
        match self {
            Self::Aggregation => "derive the rows with an ordinary rule, and aggregate the output",
            Self::BuiltIn(_) => "use the operators `+ - * / %`, `int:mod` and comparisons",
            Self::Concatenation => "keep the parts in separate columns",
            Self::Constraints => "derive the violations with a rule, as in `bad(x) <- p(x), !q(x).`",
            Self::DeltasInBodies => "remove the `+`: a program is one transaction",
            Self::Entities => "give each argument a primitive type, as in `p(x) -> int(x).`",
            Self::Functions => "write a relation: `f(x, y)` for `f[x] = y` or `f(x; y)`",
            Self::Hierarchies => "write each inner atom with its first argument, joined by `,`",
            Self::Inversion { .. } => "put the variable alone on one side of `=`, or bind it with an atom",
            Self::Modules => "write the clauses outside any block; several files can form one program",
            Self::Pragmas => "remove this clause",
            Self::Preprocessor => "run the file through the C preprocessor first, with `cpp -P`",
            Self::ReferenceModes => "use the value itself as the key, and separate arguments with `,`",
            Self::Sorting => "derive the rows with an ordinary rule, and number the output",
            Self::Souffle => "write LogiQL, such as `edge(x, y) -> int(x), int(y).`, in a `.logic` file",
            Self::Stages => "remove the suffix: a program is one transaction",
            Self::Type(_) => "use `int` or `string`",
            Self::Updates => "derive a new predicate that holds the tuples to keep",
        }
    }
}
