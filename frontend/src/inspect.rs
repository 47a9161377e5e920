//! Questions that any stage may ask of the core program.

use crate::{Atom, Expr, Literal, PredicateId, Program, Rule, Term, Type, VariableId};

impl Program {
    /// The predicate called `name`, unless it is hidden.
    pub fn predicate(&self, name: &str) -> Option<PredicateId> {
        let found = |predicate: &crate::Predicate| predicate.hidden.is_none() && predicate.name == name;
        self.predicates.iter().position(found).map(PredicateId)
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
            Literal::Call(call) => {
                call.inputs.iter().chain(&call.outputs).filter_map(Term::as_variable).collect()
            }
            Literal::Not(negation) => negation.shared.clone(),
            Literal::Or(disjunction) => disjunction.shared.clone(),
        }
    }

    /// The conjunctions directly inside it.
    pub fn conjunctions(&self) -> &[Vec<Literal>] {
        match self {
            Literal::Atom(_) | Literal::Compare(_) | Literal::Call(_) => &[],
            Literal::Not(negation) => std::slice::from_ref(&negation.body),
            Literal::Or(disjunction) => &disjunction.branches,
        }
    }
}

impl Atom {
    /// Its variables, from left to right. They may repeat.
    pub fn variables(&self) -> impl Iterator<Item = VariableId> {
        self.terms.iter().filter_map(Term::as_variable)
    }
}

impl Term {
    /// The variable, if it is one.
    pub fn as_variable(&self) -> Option<VariableId> {
        match self {
            Term::Variable(id) => Some(*id),
            Term::Constant(_) => None,
        }
    }
}

impl Expr {
    /// Its variables, from left to right. They may repeat.
    pub fn variables(&self) -> Vec<VariableId> {
        fn walk(expr: &Expr, found: &mut Vec<VariableId>) {
            match expr {
                Expr::Term(_) => found.extend(expr.as_variable()),
                Expr::Apply(_, arguments) => arguments.iter().for_each(|argument| walk(argument, found)),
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
            Expr::Apply(builtin, _) => builtin.result(),
        }
    }
}
