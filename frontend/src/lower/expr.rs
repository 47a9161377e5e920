//! Lowers expressions, and folds those that are constant.

use super::{Lowering, Parameter, describe};
use crate::diagnostics::Mistake;
use crate::draft::{apply, widen};
use crate::syntax::ast::{self, ExprKind, Function, WILDCARD};
use crate::types::{Evidence, Sort, natural};
use crate::{ArithOp, Builtin, Call, Expr, Literal, Procedure, Term, Type, Value};

/// A lowered expression.
pub struct Typed {
    pub expr: Expr,
    pub evidence: Evidence,
    /// Otherwise it has been blamed, and `expr` only keeps its variables in sight.
    pub is_sound: bool,
}

impl Typed {
    pub fn sort(&self) -> Sort {
        self.evidence.sort
    }

    /// Whether it has the type `sort`, or is a narrower number.
    pub fn widens_to(&self, sort: Sort) -> bool {
        self.sort() == sort || self.sort().wider(sort) == Some(sort)
    }

    pub fn widened(self, to: Sort) -> Expr {
        if self.is_sound && self.widens_to(to) {
            widen(self.expr, self.evidence.sort.ty(), to.ty())
        } else {
            self.expr
        }
    }
}

impl<'a> Lowering<'_, 'a, '_> {
    pub fn natural(&self, expr: &ast::Expr) -> Evidence {
        natural(expr, &|span| Some(self.variables[self.scoped.variable(span).0]))
            .expect("every variable has a type")
    }

    /// Literals take the type of the `context` if they can. What the expression needs beside it joins `beside`.
    pub fn value(&mut self, expr: &ast::Expr<'a>, context: Sort, beside: &mut Vec<Literal>) -> Typed {
        let context = self.catalog.reference_sort(context).unwrap_or(context);
        let mut evidence = self.natural(expr);
        let (lowered, is_sound) = match &expr.kind {
            ExprKind::Variable(_) => (self.scoped.variable(expr.span).into(), true),
            ExprKind::Constant(constant) => {
                let value = constant.at(context.ty()).unwrap_or_else(|| constant.value.clone());
                evidence.sort = value.ty().into();
                (value.into(), true)
            }
            ExprKind::Binary(op, left, right) => {
                if let Some(wider) = evidence.sort.wider(context).filter(|_| expr.is_literal()) {
                    evidence.sort = wider;
                }
                self.operator(*op, [left, right], evidence.sort, beside)
            }
            ExprKind::Apply(function, name, arguments) => self.function(*function, name, arguments, beside),
        };
        Typed { expr: lowered, evidence, is_sound }
    }

    fn operator(
        &mut self,
        op: ArithOp,
        operands: [&ast::Expr<'a>; 2],
        sort: Sort,
        beside: &mut Vec<Literal>,
    ) -> (Expr, bool) {
        let values = operands.map(|operand| self.value(operand, sort, beside));
        let joins = op == ArithOp::Add && sort == Type::String.into();
        let fits = |value: &Typed| if joins { value.sort() == sort } else { value.sort().ty().is_numeric() };
        let mut is_sound = values.iter().all(|value| value.is_sound);
        if let Some((value, operand)) =
            values.iter().zip(operands).find(|(value, _)| is_sound && !fits(value))
        {
            let takes = if op == ArithOp::Add { "two numbers or two strings" } else { "numbers" };
            let (found, origin) =
                (describe(value.sort(), self.catalog), self.report.place(value.evidence.origin));
            self.blame(
                &[operand],
                operand.span,
                Mistake::OperandType { operator: format!("`{op}`"), takes, found, origin },
            );
            is_sound = false;
        }
        let builtin = if joins { Builtin::Concatenate } else { Builtin::Arithmetic(op, sort.ty()) };
        let arguments = Vec::from(values.map(|value| value.widened(sort)));
        (self.builtin(builtin, arguments, operands[1], is_sound), is_sound)
    }

    fn function(
        &mut self,
        function: Function,
        name: &str,
        written: &[ast::Expr<'a>],
        beside: &mut Vec<Literal>,
    ) -> (Expr, bool) {
        let (mut arguments, is_sound) = self.inputs(name, written, &function.parameters(), beside);
        let lowered = match function {
            Function::Identity(_) => arguments.remove(0),
            Function::Builtin(builtin) => {
                self.builtin(builtin, arguments, &written[written.len() - 1], is_sound)
            }
            Function::Procedure(procedure) => {
                let inputs: Vec<_> =
                    arguments.into_iter().map(|argument| self.draft.term(argument, beside)).collect();
                is_sound.then(|| call_now(procedure, &inputs)).flatten().map_or_else(
                    || {
                        let output = self.draft.fresh(WILDCARD, function.result());
                        beside.push(Literal::Call(Call { procedure, inputs, outputs: vec![output.into()] }));
                        output.into()
                    },
                    Expr::from,
                )
            }
        };
        (lowered, is_sound)
    }

    /// The arguments of the built-in `name`, widened to `types`, and whether all could be.
    pub fn inputs(
        &mut self,
        name: &str,
        written: &[ast::Expr<'a>],
        types: &[Type],
        beside: &mut Vec<Literal>,
    ) -> (Vec<Expr>, bool) {
        let (mut arguments, mut is_sound) = (Vec::new(), true);
        for (index, (argument, &ty)) in written.iter().zip(types).enumerate() {
            let value = self.value(argument, ty.into(), beside);
            if !value.widens_to(ty.into()) {
                self.mismatch(
                    argument,
                    &value,
                    Parameter { owner: name, position: index + 1, sort: ty.into(), origin: None },
                );
            }
            is_sound &= value.is_sound && value.widens_to(ty.into());
            arguments.push(value.widened(ty.into()));
        }
        (arguments, is_sound)
    }

    pub fn mismatch(&mut self, argument: &ast::Expr, value: &Typed, parameter: Parameter) {
        if value.is_sound {
            self.blame(
                &[argument],
                argument.span,
                parameter.mismatch(value.sort(), self.catalog, self.report),
            );
        }
    }

    /// `last` is the text of the last argument.
    fn builtin(&mut self, builtin: Builtin, arguments: Vec<Expr>, last: &ast::Expr, is_sound: bool) -> Expr {
        if !is_sound {
            return Expr::Apply(builtin, arguments);
        }
        if matches!(builtin, Builtin::Arithmetic(ArithOp::Divide | ArithOp::Remainder, Type::Int))
            && arguments[1].as_constant() == Some(&Value::Int(0))
            && (last.as_constant().is_some() || self.scoped.syntax.body.is_empty())
        {
            self.report.add(Mistake::DivisionByZero.at(last.span));
        }
        apply(builtin, arguments)
    }
}

/// The result of a procedure that is a function, if its inputs are constants and it has one.
fn call_now(procedure: Procedure, inputs: &[Term]) -> Option<Value> {
    let inputs: Vec<_> = inputs.iter().map(|input| input.as_constant().cloned()).collect::<Option<_>>()?;
    let mut result = None;
    procedure.call(&inputs, &mut |row| result = row.first().cloned()).ok()?;
    result
}
