//! Builds the predicates and rules of the core program.
//!
//! ```text
//! p(x + 1) <- q(x, _), !r(x * 2).   =>   p(_2) <- q(x, _1), !(r(_3), _3 = x * 2), _2 = x + 1.
//! ```

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::catalog::Catalog;
use crate::diagnostics::{Mistake, Report};
use crate::scope::ScopedRule;
use crate::source::SourceMap;
use crate::syntax::ast::{self, ExprKind, Formula, WILDCARD};
use crate::{
    ArithOp, Atom, Builtin, Column, CompareOp, Comparison, Disjunction, Expr, Literal, Negation, Predicate,
    Rule, Term, Type, Value, Variable, VariableId,
};

/// The predicates, as yet without facts.
pub fn predicates(catalog: &Catalog, types: &[Vec<Type>], sources: &SourceMap) -> Vec<Predicate> {
    (catalog.iter().zip(types))
        .map(|((name, entry), types)| Predicate {
            name: name.into(),
            columns: match entry.declaration {
                Some(declaration) => declaration.columns.clone(),
                None => types.iter().map(|&ty| Column { name: None, ty, range: None }).collect(),
            },
            declared: entry.declaration.is_some(),
            keys: None,
            hidden: None,
            shown_as: None,
            loaded_as: None,
            facts: Vec::new(),
            place: sources
                .place(entry.declaration.map_or(entry.first_mention, |declared| declared.predicate.span)),
        })
        .collect()
}

/// The variables of `scoped` keep their ids, and those made for computed arguments follow them.
pub fn rule(scoped: &ScopedRule, types: &[Type], catalog: &Catalog, report: &mut Report) -> Rule {
    let mut lowering = Lowering { scoped, types: types.to_vec(), catalog, report };
    let mut equations = Vec::new();
    let heads = scoped.syntax.heads.iter().map(|head| lowering.atom(head, &mut equations)).collect();
    let mut body = lowering.conjunction(&scoped.syntax.body, 0);
    body.extend(equations);
    Rule {
        heads,
        body,
        grouping: None,
        variables: name_variables(scoped, &lowering.types),
        place: report.place(scoped.syntax.span),
    }
}

/// Drops the `x = x` that a type atom leaves in the body, once the safety check has seen that `x` is bound.
/// Nested ones stay, since a branch or a negation may have nothing else.
pub fn drop_type_atoms(rule: &mut Rule) {
    rule.body.retain(|literal| {
        !matches!(literal, Literal::Compare(Comparison { op: CompareOp::Equal, left, right, .. })
            if left.as_variable().is_some() && left == right)
    });
}

struct Lowering<'a, 's> {
    scoped: &'a ScopedRule<'a>,
    /// Indexed by [`VariableId`].
    types: Vec<Type>,
    catalog: &'a Catalog<'a>,
    report: &'a mut Report<'s>,
}

impl Lowering<'_, '_> {
    fn conjunction(&mut self, members: &[Formula], depth: usize) -> Vec<Literal> {
        let mut literals = Vec::new();
        for member in members {
            let mut equations = Vec::new();
            literals.push(match member {
                Formula::Atom(atom) => Literal::Atom(self.atom(atom, &mut equations)),
                Formula::Compare(op, left, right) => {
                    let (left, right) = (self.expr(left), self.expr(right));
                    self.comparison(*op, left, right)
                }
                // What is left after type inference is that the value must exist.
                Formula::Typed(_, value) => {
                    let value = self.expr(value);
                    self.comparison(CompareOp::Equal, value.clone(), value)
                }
                Formula::Not(body) => {
                    let body = self.conjunction(body, depth + 1);
                    Literal::Not(Negation { shared: self.shared(&body, depth), body })
                }
                Formula::Or(branches) => {
                    let branches: Vec<_> =
                        branches.iter().map(|branch| self.conjunction(branch, depth + 1)).collect();
                    Literal::Or(Disjunction {
                        shared: self.shared(branches.iter().flatten(), depth),
                        branches,
                    })
                }
            });
            literals.extend(equations);
        }
        literals
    }

    /// The variables of `inner` that belong to a scope no deeper than `depth`.
    fn shared<'l>(&self, inner: impl IntoIterator<Item = &'l Literal>, depth: usize) -> Vec<VariableId> {
        let used: BTreeSet<_> = inner.into_iter().flat_map(Literal::variables).collect();
        used.into_iter()
            .filter(|id| self.scoped.variables.get(id.0).is_some_and(|v| v.depth <= depth))
            .collect()
    }

    fn atom(&mut self, atom: &ast::Atom, equations: &mut Vec<Literal>) -> Atom {
        let terms = atom.arguments.iter().map(|argument| match self.expr(argument) {
            Expr::Term(term) => term,
            computed => {
                let result = Term::Variable(VariableId(self.types.len()));
                self.types.push(computed.ty(|id| self.types[id.0]));
                equations.push(self.comparison(CompareOp::Equal, Expr::Term(result.clone()), computed));
                result
            }
        });
        Atom { terms: terms.collect(), predicate: self.catalog.id(atom) }
    }

    fn comparison(&self, op: CompareOp, left: Expr, right: Expr) -> Literal {
        Literal::Compare(Comparison { op, ty: left.ty(|id| self.types[id.0]), left, right })
    }

    fn expr(&mut self, expr: &ast::Expr) -> Expr {
        match &expr.kind {
            ExprKind::Variable(_) => Expr::Term(Term::Variable(self.scoped.variable(expr.span))),
            ExprKind::Int(value) => Expr::Term(Term::Constant(Value::Int(*value))),
            ExprKind::String(text) => Expr::Term(Term::Constant(Value::String(text.as_str().into()))),
            ExprKind::Binary(op, left, right) => {
                if let (ArithOp::Divide | ArithOp::Remainder, ExprKind::Int(0)) = (op, &right.kind) {
                    self.report.add(Mistake::DivisionByZero.at(right.span));
                }
                Expr::Apply(Builtin::Arithmetic(*op, Type::Int), vec![self.expr(left), self.expr(right)])
            }
        }
    }
}

/// The first variable with a name keeps it. Its namesakes become `z_1`, `z_2`, and unnamed ones `_1`, `_2`.
fn name_variables(scoped: &ScopedRule, types: &[Type]) -> Vec<Variable> {
    let written: HashSet<&str> = scoped.variables.iter().map(|variable| variable.first_use.text).collect();
    let mut last_number = HashMap::from([("", 0)]);
    let mut unique = |name| {
        let stem = if name == WILDCARD { "" } else { name };
        let Some(number) = last_number.get_mut(stem) else {
            last_number.insert(stem, 0);
            return stem.to_owned();
        };
        loop {
            *number += 1;
            let candidate = format!("{stem}_{number}");
            if !written.contains(candidate.as_str()) {
                return candidate;
            }
        }
    };
    let names =
        scoped.variables.iter().map(|variable| variable.first_use.text).chain(std::iter::repeat(WILDCARD));
    names.zip(types).map(|(name, &ty)| Variable { name: unique(name), ty }).collect()
}
