//! Visits the parts of syntax trees.

use super::ast::{Atom, Clauses, Expr, ExprKind, Formula, Mode, Name, Rule};

/// Where an atom stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A fact, or a head of a rule.
    Head,
    /// All that is on the left of `->`, or a part of the declaration of a reference mode.
    Subject,
    Read,
}

impl<'a> Clauses<'a> {
    pub fn for_each_atom<'c>(&'c self, mut visit: impl FnMut(&'c Atom<'a>, Role)) {
        for implication in &self.implications {
            let declares = implication.subject().is_some() || implication.refmode().is_some();
            let role = if declares { Role::Subject } else { Role::Read };
            implication.left.iter().for_each(|member| member.for_each_atom(&mut |atom| visit(atom, role)));
            for member in &implication.right {
                member.for_each_atom(&mut |atom| visit(atom, Role::Read));
            }
        }
        self.facts.iter().for_each(|fact| visit(fact, Role::Head));
        for rule in &self.rules {
            rule.heads.iter().for_each(|head| visit(head, Role::Head));
            rule.body.iter().for_each(|member| member.for_each_atom(&mut |atom| visit(atom, Role::Read)));
        }
    }
}

impl<'a> Rule<'a> {
    /// Visits each use of a variable in the heads and between `<<` and `>>`.
    pub fn for_each_outer_variable(&self, visit: &mut impl FnMut(Name<'a>)) {
        self.heads.iter().for_each(|head| head.for_each_variable(visit));
        let (aggregates, index) = match &self.mode {
            Mode::Aggregate(aggregates) => (&aggregates[..], &[][..]),
            Mode::RunningTotal { total, index, .. } => (std::slice::from_ref(total), &index[..]),
            _ => return,
        };
        for aggregate in aggregates {
            visit(aggregate.output);
            aggregate.input.for_each_variable(visit);
        }
        index.iter().copied().for_each(visit);
    }
}

impl<'a> Formula<'a> {
    /// Visits what is neither a negation nor a disjunction, at any depth.
    pub fn for_each_leaf<'f>(&'f self, visit: &mut impl FnMut(&'f Self)) {
        match self {
            Self::Not(body) => body.iter().for_each(|inner| inner.for_each_leaf(visit)),
            Self::Or(branches) => branches.iter().flatten().for_each(|inner| inner.for_each_leaf(visit)),
            leaf => visit(leaf),
        }
    }

    pub fn for_each_atom<'f>(&'f self, visit: &mut impl FnMut(&'f Atom<'a>)) {
        self.for_each_leaf(&mut |leaf| {
            if let Self::Atom(atom) = leaf {
                visit(atom);
            }
        });
    }

    /// Visits each use of a variable, at any depth.
    pub fn for_each_variable(&self, visit: &mut impl FnMut(Name<'a>)) {
        self.for_each_value(&mut |value| value.for_each_variable(visit));
    }

    /// Visits each argument and each side of a comparison, at any depth.
    pub fn for_each_value(&self, visit: &mut impl FnMut(&Expr<'a>)) {
        self.for_each_leaf(&mut |leaf| match leaf {
            Self::Atom(Atom { arguments, .. }) | Self::Call(_, _, arguments) => {
                arguments.iter().for_each(&mut *visit);
            }
            Self::Compare(_, left, right) => [left, right].into_iter().for_each(&mut *visit),
            Self::Typed(_, value) => visit(value),
            Self::Not(_) | Self::Or(_) => unreachable!("not a leaf"),
        });
    }
}

impl<'a> Atom<'a> {
    pub fn for_each_variable(&self, visit: &mut impl FnMut(Name<'a>)) {
        self.arguments.iter().for_each(|argument| argument.for_each_variable(visit));
    }
}

impl<'a> Expr<'a> {
    pub fn for_each_variable(&self, visit: &mut impl FnMut(Name<'a>)) {
        match &self.kind {
            &ExprKind::Variable(text) => visit(Name { text, span: self.span }),
            ExprKind::Constant(_) => {}
            ExprKind::Binary(_, left, right) => {
                left.for_each_variable(visit);
                right.for_each_variable(visit);
            }
            ExprKind::Apply(_, _, arguments) => {
                arguments.iter().for_each(|argument| argument.for_each_variable(visit));
            }
        }
    }

    /// Visits the variables that have only operators above them.
    pub fn for_each_operand(&self, visit: &mut impl FnMut(Name<'a>)) {
        match &self.kind {
            ExprKind::Binary(_, left, right) => {
                [left, right].iter().for_each(|side| side.for_each_operand(visit))
            }
            _ => self.as_variable().into_iter().for_each(visit),
        }
    }

    /// How many operators and built-in functions it has.
    pub fn operators(&self) -> usize {
        match &self.kind {
            ExprKind::Variable(_) | ExprKind::Constant(_) => 0,
            ExprKind::Binary(_, left, right) => 1 + left.operators() + right.operators(),
            ExprKind::Apply(_, _, arguments) => 1 + arguments.iter().map(Self::operators).sum::<usize>(),
        }
    }

    /// Whether it holds only literals and operators.
    pub fn is_literal(&self) -> bool {
        match &self.kind {
            ExprKind::Constant(_) => true,
            ExprKind::Binary(_, left, right) => left.is_literal() && right.is_literal(),
            ExprKind::Variable(_) | ExprKind::Apply(..) => false,
        }
    }
}
