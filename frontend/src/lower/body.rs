//! Lowers formulas. Where two types of number meet, the narrower widens. Where a primitive value stands for an
//! entity, the reference mode links the two.

use super::expr::Typed;
use super::{Lowering, Parameter, Read, describe};
use crate::diagnostics::Mistake;
use crate::draft::{not, or, widen};
use crate::source::Span;
use crate::syntax::ast::{self, Formula, WILDCARD};
use crate::types::{Evidence, Sort};
use crate::{Atom, Call, CompareOp, Expr, Literal, PredicateId, Term, Type};

impl<'a> Lowering<'_, 'a, '_> {
    pub fn conjunction(&mut self, members: &[Formula<'a>]) -> Vec<Literal> {
        let mut literals = Vec::new();
        for member in members {
            let mut beside = Vec::new();
            literals.push(self.formula(member, &mut beside));
            literals.extend(beside);
        }
        literals
    }

    fn formula(&mut self, formula: &Formula<'a>, beside: &mut Vec<Literal>) -> Literal {
        match formula {
            Formula::Atom(atom) => {
                let terms = self.arguments(atom, beside, Self::matched);
                self.read(self.catalog.staged(atom), terms, atom.span)
            }
            Formula::Compare(op, left, right) => self.comparison(*op, left, right, beside),
            // What is left after this check is that the value must exist.
            Formula::Typed(primitive, written) => {
                let value = self.value(written, primitive.ty.into(), beside);
                if value.is_sound && value.sort() != primitive.ty.into() {
                    let (asserted, found) =
                        (describe(primitive.ty.into(), self.catalog), describe(value.sort(), self.catalog));
                    let origin = self.report.place(value.evidence.origin);
                    self.blame(&[written], written.span, Mistake::AssertedType { asserted, found, origin });
                }
                self.draft.equation(value.expr.clone(), value.expr)
            }
            Formula::Call(procedure, name, arguments) => {
                let (inputs, _) = self.inputs(name.text, arguments, &procedure.inputs(), beside);
                let inputs: Vec<_> = inputs.into_iter().map(|input| self.draft.term(input, beside)).collect();
                let mut outputs = Vec::new();
                for ((index, argument), ty) in
                    arguments.iter().enumerate().skip(inputs.len()).zip(procedure.outputs())
                {
                    let parameter =
                        Parameter { owner: name.text, position: index + 1, sort: ty.into(), origin: None };
                    let value = self.value(argument, parameter.sort, beside);
                    outputs.push(self.matched(argument, value, parameter, beside));
                }
                Literal::Call(Call { procedure: *procedure, inputs, outputs })
            }
            Formula::Not(body) => {
                let outside = std::mem::replace(&mut self.negated, true);
                let body = self.conjunction(body);
                self.negated = outside;
                not(body)
            }
            Formula::Or(branches) => or(branches.iter().map(|branch| self.conjunction(branch)).collect()),
        }
    }

    /// Lowers the arguments of an atom, and has `fit` make each into a term of its column's type.
    pub fn arguments(
        &mut self,
        atom: &ast::Atom<'a>,
        beside: &mut Vec<Literal>,
        fit: fn(&mut Self, &ast::Expr<'a>, Typed, Parameter, &mut Vec<Literal>) -> Term,
    ) -> Vec<Term> {
        let columns = self.catalog.fit(atom).map(|id| &self.columns[id.0]);
        let lower = |(index, argument)| {
            let column = columns.map_or_else(|| self.natural(argument), |columns| columns[index]);
            let value = self.value(argument, column.sort, beside);
            fit(self, argument, value, Parameter::column(atom, index, column), beside)
        };
        atom.arguments.iter().enumerate().map(lower).collect()
    }

    /// A term of the parameter's type that equals `value`.
    fn matched(
        &mut self,
        argument: &ast::Expr<'a>,
        value: Typed,
        parameter: Parameter,
        beside: &mut Vec<Literal>,
    ) -> Term {
        let sort = parameter.sort;
        if value.sort().agrees_with(sort, self.catalog) || value.widens_to(sort) {
            return self.draft.term(value.widened(sort), beside);
        }
        let term = Term::from(self.draft.fresh(WILDCARD, sort));
        let literal = match self
            .reference(sort, |reference| reference == value.sort() || reference.wider(value.sort()).is_some())
        {
            Some((refmode, sort)) => {
                let reference = self.matched(argument, value, Parameter { sort, ..parameter }, beside);
                self.read(refmode, vec![term.clone(), reference], argument.span)
            }
            None if value.sort().wider(sort).is_some() => {
                self.draft.equation(widen(term.clone(), sort.ty(), value.sort().ty()), value.expr)
            }
            None => {
                self.mismatch(argument, &value, parameter);
                self.draft.equation(term.clone(), value.expr)
            }
        };
        beside.push(literal);
        term
    }

    /// The reference mode of `sort` and the type of its values, if it has one whose type is `suitable`.
    pub fn reference(&self, sort: Sort, suitable: impl Fn(Sort) -> bool) -> Option<(PredicateId, Sort)> {
        let (refmode, column) = self.catalog.refmode(sort)?;
        Some((refmode, column.sort.filter(|&reference| suitable(reference))?))
    }

    fn read(&mut self, predicate: PredicateId, terms: Vec<Term>, span: Span) -> Literal {
        self.reads.push(Read { predicate, negated: self.negated, span });
        Literal::Atom(Atom { predicate, terms })
    }

    fn comparison(
        &mut self,
        op: CompareOp,
        left: &ast::Expr<'a>,
        right: &ast::Expr<'a>,
        beside: &mut Vec<Literal>,
    ) -> Literal {
        let span = Span {
            start: left.span.start.min(right.span.start),
            end: left.span.end.max(right.span.end),
            ..left.span
        };
        let one = self.value(left, self.natural(right).sort, beside);
        let other = self.value(right, self.natural(left).sort, beside);
        let is_sound = one.is_sound && other.is_sound;
        let has_entity = [&one, &other].iter().any(|side| side.sort().ty() == Type::Entity);
        let (one_sort, other_sort) = (one.sort(), other.sort());
        let (one, other) = (
            self.beside_value(one, other_sort, span, beside),
            self.beside_value(other, one_sort, span, beside),
        );

        let wider = one.sort().wider(other.sort());
        if is_sound && wider.is_none() && !one.sort().agrees_with(other.sort(), self.catalog) {
            let origin = self.report.place(one.evidence.origin);
            let [one, other] = [one_sort, other_sort].map(|sort| describe(sort, self.catalog));
            self.blame(&[left, right], span, Mistake::ComparisonType { left: one, right: other, origin });
        } else if is_sound && has_entity && !matches!(op, CompareOp::Equal | CompareOp::NotEqual) {
            self.blame(&[left, right], span, Mistake::EntityOrder);
        }
        match (one.sort().ty(), other.sort().ty(), wider) {
            (Type::Int, Type::Decimal, _) if op != CompareOp::Equal => {
                self.int_and_decimal(op, one.expr, other.expr, beside)
            }
            (Type::Decimal, Type::Int, _) if op != CompareOp::Equal => {
                self.int_and_decimal(mirrored(op), other.expr, one.expr, beside)
            }
            (_, _, Some(wider)) => self.draft.comparison(op, one.widened(wider), other.widened(wider)),
            _ => self.draft.comparison(op, one.expr, other.expr),
        }
    }

    /// An entity that is compared with a value of type `other` gives way to its reference mode's value.
    fn beside_value(&mut self, side: Typed, other: Sort, span: Span, beside: &mut Vec<Literal>) -> Typed {
        let Some((refmode, sort)) = self.reference(side.sort(), |_| other.ty() != Type::Entity) else {
            return side;
        };
        let (entity, value) = (self.draft.term(side.expr, beside), self.draft.fresh(WILDCARD, sort));
        let link = self.read(refmode, vec![entity, value.into()], span);
        beside.push(link);
        Typed { expr: value.into(), evidence: Evidence { sort, ..side.evidence }, is_sound: side.is_sound }
    }

    fn int_and_decimal(
        &mut self,
        op: CompareOp,
        int: Expr,
        decimal: Expr,
        beside: &mut Vec<Literal>,
    ) -> Literal {
        let (int, decimal) = (self.draft.term(int, beside), self.draft.term(decimal, beside));
        self.draft.mixed_comparison(op, int, decimal)
    }
}

/// The operator that says the same with its sides swapped.
fn mirrored(op: CompareOp) -> CompareOp {
    match op {
        CompareOp::Less => CompareOp::Greater,
        CompareOp::LessOrEqual => CompareOp::GreaterOrEqual,
        CompareOp::Greater => CompareOp::Less,
        CompareOp::GreaterOrEqual => CompareOp::LessOrEqual,
        CompareOp::Equal | CompareOp::NotEqual => op,
    }
}
