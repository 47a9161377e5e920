//! Questions that any stage may ask of the core program.

use crate::{ArithOp, Atom, Constant, Expr, Literal, PredicateId, Program, Rule, Term, Type, VariableId};

impl Program {
    /// The predicate called `name`.
    pub fn predicate(&self, name: &str) -> Option<PredicateId> {
        self.predicates.iter().position(|predicate| predicate.name == name).map(PredicateId)
    }
}

impl Rule {
    /// Visits every atom of the body, at any depth.
    pub fn for_each_atom(&self, mut visit: impl FnMut(&Atom)) {
        fn walk(conjunction: &[Literal], visit: &mut impl FnMut(&Atom)) {
            for literal in conjunction {
                if let Literal::Atom(atom) = literal {
                    visit(atom);
                }
                literal.conjunctions().iter().for_each(|inner| walk(inner, visit));
            }
        }
        walk(&self.body, &mut visit);
    }
}

impl Literal {
    /// The variables that it has in common with the conjunction around it. They may repeat.
    pub fn variables(&self) -> Vec<VariableId> {
        match self {
            Literal::Atom(atom) => atom.variables().collect(),
            Literal::Compare(comparison) => {
                [comparison.left.variables(), comparison.right.variables()].concat()
            }
            Literal::Not(negation) => negation.shared.clone(),
            Literal::Or(disjunction) => disjunction.shared.clone(),
        }
    }

    /// The conjunctions directly inside it.
    pub fn conjunctions(&self) -> &[Vec<Literal>] {
        match self {
            Literal::Atom(_) | Literal::Compare(_) => &[],
            Literal::Not(negation) => std::slice::from_ref(&negation.body),
            Literal::Or(disjunction) => &disjunction.branches,
        }
    }
}

impl Atom {
    /// Its variables, from left to right. They may repeat.
    pub fn variables(&self) -> impl Iterator<Item = VariableId> {
        self.terms.iter().filter_map(|term| match term {
            Term::Variable(id) => Some(*id),
            Term::Constant(_) => None,
        })
    }
}

impl Expr {
    /// Its variables, from left to right. They may repeat.
    pub fn variables(&self) -> Vec<VariableId> {
        fn walk(expr: &Expr, found: &mut Vec<VariableId>) {
            match expr {
                Expr::Term(_) => found.extend(expr.as_variable()),
                Expr::Binary(_, left, right) => [left, right].into_iter().for_each(|side| walk(side, found)),
            }
        }
        let mut found = Vec::new();
        walk(self, &mut found);
        found
    }

    /// The variable, if the expression is nothing more.
    pub fn as_variable(&self) -> Option<VariableId> {
        match self {
            Expr::Term(Term::Variable(id)) => Some(*id),
            _ => None,
        }
    }

    pub(crate) fn ty(&self, type_of: impl Fn(VariableId) -> Type) -> Type {
        match self {
            Expr::Term(Term::Variable(id)) => type_of(*id),
            Expr::Term(Term::Constant(constant)) => constant.ty(),
            Expr::Binary(..) => Type::Int,
        }
    }
}

impl Constant {
    /// The int itself, or the number of the string.
    pub fn code(self) -> i64 {
        match self {
            Constant::Int(value) => value,
            Constant::String(id) => i64::try_from(id.0).expect("no collection has 2^63 elements"),
        }
    }

    /// The type of the value.
    pub fn ty(self) -> Type {
        match self {
            Constant::Int(_) => Type::Int,
            Constant::String(_) => Type::String,
        }
    }
}

impl ArithOp {
    /// The result, if there is one.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        match self {
            ArithOp::Add => Some(left.wrapping_add(right)),
            ArithOp::Subtract => Some(left.wrapping_sub(right)),
            ArithOp::Multiply => Some(left.wrapping_mul(right)),
            ArithOp::Divide => (right != 0).then(|| left.wrapping_div(right)),
            ArithOp::Remainder => (right != 0).then(|| left.wrapping_rem(right)),
        }
    }
}
