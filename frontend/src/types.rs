//! Infers the type of every column and variable, by unification across the whole program.
//!
//! Each column, variable and value has a slot, and slots that must agree are merged. A conflict is blamed on the
//! later demand and merges nothing, so the surest evidence goes first: declarations, facts, then rules.
//! Arithmetic goes last, when it is known whether a `+` was meant for strings.

use std::collections::HashSet;

use petgraph::unionfind::UnionFind;

use crate::catalog::Catalog;
use crate::diagnostics::{Feature, Mistake, Report};
use crate::scope::ScopedRule;
use crate::source::Span;
use crate::syntax::ast::{Atom, Expr, ExprKind, Formula};
use crate::{ArithOp, Type};

pub struct Types {
    /// By predicate, then by column.
    pub columns: Vec<Vec<Type>>,
    /// By rule, then by variable.
    pub variables: Vec<Vec<Type>>,
}

pub fn infer(catalog: &Catalog, facts: &[Atom], rules: &[ScopedRule], report: &mut Report) -> Types {
    let mut slots = Slots::default();
    let columns: Vec<Vec<Slot>> = (catalog.iter())
        .map(|(_, entry)| match entry.declaration {
            Some(declared) => declared
                .columns
                .iter()
                .map(|column| slots.known(column.ty, declared.predicate.span))
                .collect(),
            None => slots.unknown(entry.arity()),
        })
        .collect();
    let variables: Vec<Vec<Slot>> = rules.iter().map(|rule| slots.unknown(rule.variables.len())).collect();

    let mut inference = Inference {
        catalog,
        columns: &columns,
        slots,
        arithmetic: Vec::new(),
        blamed: HashSet::new(),
        report,
    };
    facts.iter().for_each(|fact| inference.atom(fact, None));
    rules.iter().zip(&variables).for_each(|(rule, slots)| inference.rule(Variables { rule, slots }));
    for (expr, result, variables) in std::mem::take(&mut inference.arithmetic) {
        inference.arithmetic(expr, result, variables);
    }

    // A slot that nothing determines can hold no value, so any type will do.
    let solve = |slots: &Vec<Slot>| {
        slots.iter().map(|&slot| inference.slots.evidence(slot).map_or(Type::Int, |known| known.ty)).collect()
    };
    Types { columns: columns.iter().map(solve).collect(), variables: variables.iter().map(solve).collect() }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot(usize);

/// A type, and the text that established it.
#[derive(Clone, Copy)]
struct Evidence {
    ty: Type,
    origin: Span,
}

#[derive(Default)]
struct Slots {
    classes: UnionFind<usize>,
    /// Up to date for the representative of each class.
    evidence: Vec<Option<Evidence>>,
}

impl Slots {
    fn add(&mut self, evidence: Option<Evidence>) -> Slot {
        self.evidence.push(evidence);
        Slot(self.classes.new_set())
    }

    fn known(&mut self, ty: Type, origin: Span) -> Slot {
        self.add(Some(Evidence { ty, origin }))
    }

    fn unknown(&mut self, count: usize) -> Vec<Slot> {
        (0..count).map(|_| self.add(None)).collect()
    }

    fn evidence(&self, slot: Slot) -> Option<Evidence> {
        self.evidence[self.classes.find(slot.0)]
    }

    /// Merges two slots, or returns their conflicting evidence.
    fn unify(&mut self, a: Slot, b: Slot) -> Result<(), (Evidence, Evidence)> {
        match (self.evidence(a), self.evidence(b)) {
            (Some(first), Some(second)) if first.ty != second.ty => return Err((first, second)),
            // Leaving them apart lets each keep the origin that is nearest to it.
            (Some(_), Some(_)) => {}
            (first, second) => {
                self.classes.union(a.0, b.0);
                self.evidence[self.classes.find(a.0)] = first.or(second);
            }
        }
        Ok(())
    }
}

/// The slots of one rule's variables.
#[derive(Clone, Copy)]
struct Variables<'a> {
    rule: &'a ScopedRule<'a>,
    slots: &'a [Slot],
}

struct Inference<'a, 'r, 's> {
    catalog: &'a Catalog<'a>,
    columns: &'a [Vec<Slot>],
    slots: Slots,
    /// The outermost arithmetic expressions, each with the slot of its result, left for last.
    arithmetic: Vec<(&'a Expr<'a>, Slot, Option<Variables<'a>>)>,
    /// A variable is blamed only once.
    blamed: HashSet<Slot>,
    report: &'r mut Report<'s>,
}

impl<'a> Inference<'a, '_, '_> {
    /// Follows the flow of values: from atoms, through comparisons, into heads.
    fn rule(&mut self, variables: Variables<'a>) {
        let (rule, variables) = (variables.rule.syntax, Some(variables));
        rule.for_each_atom(|atom, _| self.atom(atom, variables));
        rule.for_each_leaf(|leaf, _| match leaf {
            Formula::Compare(_, left, right) => self.comparison(left, right, variables),
            Formula::Typed(primitive, value) => {
                let (asserted, slot) =
                    (self.slots.known(primitive.ty, value.span), self.slot(value, variables));
                if let Err((expected, found)) = self.slots.unify(asserted, slot) {
                    let origin = self.report.place(found.origin);
                    self.blame(
                        slot,
                        value.span,
                        Mistake::AssertedType { asserted: expected.ty, found: found.ty, origin },
                    );
                }
            }
            _ => {}
        });
        rule.heads.iter().for_each(|head| self.atom(head, variables));
    }

    fn atom(&mut self, atom: &'a Atom<'a>, variables: Option<Variables<'a>>) {
        let Some(id) = self.catalog.fit(atom) else { return };
        for (index, (argument, &column)) in atom.arguments.iter().zip(&self.columns[id.0]).enumerate() {
            let slot = self.slot(argument, variables);
            if let Err((expected, found)) = self.slots.unify(column, slot) {
                let mistake = Mistake::ArgumentType {
                    predicate: atom.predicate.text.into(),
                    position: index + 1,
                    expected: expected.ty,
                    found: found.ty,
                    origin: self.report.place(expected.origin),
                };
                self.blame(slot, argument.span, mistake);
            }
        }
    }

    fn comparison(&mut self, left: &'a Expr<'a>, right: &'a Expr<'a>, variables: Option<Variables<'a>>) {
        let span = if left.span < right.span { left.span.to(right.span) } else { right.span };
        let (left_slot, right_slot) = (self.slot(left, variables), self.slot(right, variables));
        if let Err((left, right)) = self.slots.unify(left_slot, right_slot)
            && !self.blamed.contains(&right_slot)
        {
            let origin = self.report.place(left.origin);
            self.blame(left_slot, span, Mistake::ComparisonType { left: left.ty, right: right.ty, origin });
        }
    }

    fn slot(&mut self, expr: &'a Expr<'a>, variables: Option<Variables<'a>>) -> Slot {
        match expr.kind {
            ExprKind::Variable(_) => {
                let Variables { rule, slots } = variables.expect("facts have no variables");
                slots[rule.variable(expr.span).0]
            }
            ExprKind::Int(_) => self.slots.known(Type::Int, expr.span),
            ExprKind::String(_) => self.slots.known(Type::String, expr.span),
            ExprKind::Binary(..) => {
                let result = self.slots.add(None);
                self.arithmetic.push((expr, result, variables));
                result
            }
        }
    }

    fn arithmetic(&mut self, expr: &'a Expr<'a>, result: Slot, variables: Option<Variables<'a>>) {
        if !self.operands_are_ints(expr, variables) {
            return;
        }
        let int = self.slots.known(Type::Int, expr.span);
        if let Err((expected, _)) = self.slots.unify(result, int) {
            let origin = self.report.place(expected.origin);
            self.blame(result, expr.span, Mistake::ResultType { expected: expected.ty, origin });
        }
    }

    /// Stops at the first operand that is not.
    fn operands_are_ints(&mut self, expr: &'a Expr<'a>, variables: Option<Variables<'a>>) -> bool {
        let ExprKind::Binary(op, left, right) = &expr.kind else { return true };
        [left, right].into_iter().all(|operand| {
            if let ExprKind::Binary(..) = operand.kind {
                return self.operands_are_ints(operand, variables);
            }
            let (int, slot) = (self.slots.known(Type::Int, operand.span), self.slot(operand, variables));
            let Err((_, found)) = self.slots.unify(int, slot) else { return true };
            if *op == ArithOp::Add {
                self.blame(slot, expr.span, Mistake::Unsupported(Feature::Concatenation));
            } else {
                let origin = self.report.place(found.origin);
                self.blame(slot, operand.span, Mistake::OperandType { op: *op, found: found.ty, origin });
            }
            false
        })
    }

    fn blame(&mut self, slot: Slot, span: Span, mistake: Mistake) {
        if self.blamed.insert(slot) {
            self.report.add(mistake.at(span));
        }
    }
}
