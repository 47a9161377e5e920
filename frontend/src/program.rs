//! The core program: what every dialect lowers to, and all that the planner sees.

use std::ops::{Index, RangeInclusive};

use indexmap::IndexSet;

/// A position in [`Program::predicates`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PredicateId(pub usize);

/// A position in [`Program::rules`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RuleId(pub usize);

/// A position in [`Rule::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(pub usize);

/// A position in [`Program::strings`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StringId(pub usize);

/// A checked program.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Every predicate, in order of first mention.
    pub predicates: Vec<Predicate>,
    /// Every rule, in source order. Facts are kept with their predicates.
    pub rules: Vec<Rule>,
    /// The predicates that have rules, grouped so that each group reads only itself, earlier groups and
    /// predicates without rules.
    pub strata: Vec<Stratum>,
    /// The string constants.
    pub strings: IndexSet<String>,
}

/// A named relation.
#[derive(Clone, Debug)]
pub struct Predicate {
    /// The name as written.
    pub name: String,
    /// One entry for each argument.
    pub columns: Vec<Column>,
    /// Whether a declaration gives the columns. Otherwise they were inferred.
    pub declared: bool,
    /// The tuples that the program text states outright. They may repeat.
    pub facts: Vec<Vec<Constant>>,
    /// The declaration, or else the first mention.
    pub place: Place,
}

/// One argument of a predicate.
#[derive(Clone, Debug)]
pub struct Column {
    /// The variable that the declaration uses for it.
    pub name: Option<String>,
    /// The type of its values.
    pub ty: Type,
    /// The values that may be loaded into it, where a spelling such as `int32` narrows them.
    pub range: Option<RangeInclusive<i64>>,
}

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A 64-bit two's complement integer.
    Int,
    /// UTF-8 text, ordered by bytes.
    String,
}

/// A literal value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// An integer.
    Int(i64),
    /// A string.
    String(StringId),
}

/// Where a clause starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The source's name.
    pub file: std::sync::Arc<str>,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
}

/// Predicates that depend on each other, and so reach their fixpoint together.
#[derive(Clone, Debug)]
pub struct Stratum {
    /// The members, in ascending order.
    pub predicates: Vec<PredicateId>,
    /// The rules with a head among the members, in ascending order. A rule with several heads can belong
    /// to several strata.
    pub rules: Vec<RuleId>,
    /// Whether one of those rules reads a member.
    pub recursive: bool,
}

/// Derives every head for each binding that satisfies the body.
#[derive(Clone, Debug)]
pub struct Rule {
    /// At least one atom. The body binds all their variables.
    pub heads: Vec<Atom>,
    /// A conjunction. Its order has no meaning.
    pub body: Vec<Literal>,
    /// Each `_`, and each name in each scope, is a variable of its own.
    pub variables: Vec<Variable>,
    /// Where the rule is written.
    pub place: Place,
}

/// A variable of one rule.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Unique within the rule.
    pub name: String,
    /// The type of its values.
    pub ty: Type,
}

/// One member of a conjunction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Literal {
    /// Holds for the tuples of a predicate, and binds its variables.
    Atom(Atom),
    /// Tests two values. An equality also binds a lone variable on one side once the other side is bound.
    Compare(Comparison),
    /// Holds where no binding of its own variables satisfies a conjunction.
    Not(Negation),
    /// Holds where one of several conjunctions does.
    Or(Disjunction),
}

/// A predicate applied to variables and constants. An expression written as an argument has become a new
/// variable and an equality in the same conjunction (for a head, in the body).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Atom {
    /// The predicate.
    pub predicate: PredicateId,
    /// One for each column. A variable may repeat.
    pub terms: Vec<Term>,
}

/// An argument of an atom, or a leaf of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// A variable.
    Variable(VariableId),
    /// A constant.
    Constant(Constant),
}

/// A test of two values of one type. It is false where a side has no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// The relation that must hold.
    pub op: CompareOp,
    /// The left side.
    pub left: Expr,
    /// The right side.
    pub right: Expr,
    /// The type of both sides.
    pub ty: Type,
}

/// `!( ... )`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Negation {
    /// The variables that belong to an enclosing scope, in ascending order. All must be bound outside.
    pub shared: Vec<VariableId>,
    /// The conjunction that must fail.
    pub body: Vec<Literal>,
}

/// `( ... ; ... )`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disjunction {
    /// The variables that belong to an enclosing scope, in ascending order. Each is bound outside or by
    /// every branch. Any other variable occurs in one branch only.
    pub shared: Vec<VariableId>,
    /// At least two conjunctions.
    pub branches: Vec<Vec<Literal>>,
}

/// A value computed from variables and constants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    /// A variable or a constant.
    Term(Term),
    /// Integer arithmetic. `-x` is `0 - x`.
    Binary(ArithOp, Box<Expr>, Box<Expr>),
}

/// An operator on integers. All of them wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArithOp {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`, truncating toward zero. It has no value for a zero divisor.
    Divide,
    /// `%`, with the sign of the dividend. It has no value for a zero divisor.
    Remainder,
}

/// A relation between two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareOp {
    /// `=`
    Equal,
    /// `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
}

impl Index<PredicateId> for Program {
    type Output = Predicate;

    fn index(&self, id: PredicateId) -> &Predicate {
        &self.predicates[id.0]
    }
}

impl Index<RuleId> for Program {
    type Output = Rule;

    fn index(&self, id: RuleId) -> &Rule {
        &self.rules[id.0]
    }
}
