//! Puts the values of a plan in registers.
//!
//! A value stays in the coding that it was read in. It is translated only to meet a column or an operand
//! with another dictionary, or to be computed with. Dictionaries are sorted, so codes compare as values do.

use std::collections::BTreeMap;

use corsac_kernel_ir::{
    self as ir, BinaryOp, DictionaryId, Domain, Pipeline, Register, Step, Translation, VariableId,
};

use super::storage::Storage;
use crate::Catalog;
use crate::plan::{Access, Expr, Term, Var};

/// A code that no column holds.
const ABSENT: i64 = -1;

/// A pipeline that is being written, and the register of each variable.
pub(super) struct Values<'a> {
    pipeline: Pipeline,
    vars: BTreeMap<Var, Register>,
    program: &'a ir::Program,
    pub storage: &'a Storage,
    catalog: &'a Catalog,
}

impl<'a> Values<'a> {
    pub fn new(
        pipeline: Pipeline,
        program: &'a ir::Program,
        storage: &'a Storage,
        catalog: &'a Catalog,
    ) -> Self {
        Self { pipeline, vars: BTreeMap::new(), program, storage, catalog }
    }

    pub fn finish(self) -> (Pipeline, BTreeMap<Var, Register>) {
        (self.pipeline, self.vars)
    }

    pub fn push(&mut self, step: Step) {
        self.pipeline.steps.push(step);
    }

    pub fn column(&mut self, from: VariableId, column: usize) -> Register {
        self.pipeline.compute(self.program.columns(from)[column], |to| Step::Load { to, from, column })
    }

    /// Binds variables to columns of the current row.
    pub fn load(&mut self, from: VariableId, columns: impl IntoIterator<Item = (usize, Var)>) {
        for (column, var) in columns {
            let register = self.column(from, column);
            self.vars.insert(var, register);
        }
    }

    pub fn define(&mut self, var: Var, expr: &Expr) {
        let register = self.expr(expr);
        self.vars.insert(var, register);
    }

    pub fn keep(&mut self, kept: &[Var]) {
        self.vars.retain(|var, _| kept.contains(var));
    }

    /// Each term, coded like its column of `variable`.
    pub fn for_columns(
        &mut self,
        variable: VariableId,
        terms: impl Iterator<Item = (usize, Term)>,
    ) -> Vec<Register> {
        let columns = self.program.columns(variable);
        terms.map(|(column, term)| self.coded(&Expr::Term(term), columns[column].dictionary)).collect()
    }

    pub fn binary(&mut self, op: BinaryOp, left: Register, right: Register) -> Register {
        self.pipeline.compute(op.domain(), |to| Step::Binary { to, op, left, right })
    }

    /// An expression, in whatever coding comes naturally.
    pub fn expr(&mut self, expr: &Expr) -> Register {
        match expr {
            Expr::Term(Term::Var(var)) => self.vars[var],
            Expr::Term(Term::Constant(value)) => self.constant(*value, None),
            Expr::Binary(op, left, right) => {
                let dictionary = self.common_dictionary(*op, left, right);
                let (left, right) = (self.coded(left, dictionary), self.coded(right, dictionary));
                self.binary(*op, left, right)
            }
            Expr::Not(test) => {
                let from = self.expr(test);
                self.pipeline.compute(Domain::BOOLEAN, |to| Step::Not { to, from })
            }
            Expr::Rank(string) => {
                let code = self.coded(string, None);
                self.translate(Translation::Rank, code, Domain::ROWS)
            }
            Expr::Member(access) => self.member(access),
        }
    }

    /// The dictionary in which a comparison can be made on codes, if there is one.
    fn common_dictionary(&self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<DictionaryId> {
        let of = |var: &Var| self.pipeline.domain(self.vars[var]).dictionary;
        let (Expr::Term(left), Expr::Term(right)) = (left, right) else { return None };
        match (left, right) {
            _ if op.domain() != Domain::BOOLEAN => None,
            (Term::Var(left), Term::Var(right)) => of(left).filter(|_| of(left) == of(right)),
            (Term::Var(var), _) | (_, Term::Var(var))
                if matches!(op, BinaryOp::Equal | BinaryOp::NotEqual) =>
            {
                of(var)
            }
            _ => None,
        }
    }

    fn member(&mut self, access: &Access) -> Register {
        let serving = self.storage.serving(access);
        let key = self.for_columns(serving, access.keys());
        self.pipeline.compute(Domain::BOOLEAN, |to| match access.is_whole_tuple() {
            true => Step::Contains { to, set: serving, tuple: key },
            false => Step::Exists { to, index: serving, version: access.version, key },
        })
    }

    /// An expression as a code of `dictionary`, or as a plain value.
    fn coded(&mut self, expr: &Expr, dictionary: Option<DictionaryId>) -> Register {
        if let Expr::Term(Term::Constant(value)) = expr {
            return self.constant(*value, dictionary);
        }
        let mut register = self.expr(expr);
        let domain = self.pipeline.domain(register);
        if domain.dictionary == dictionary {
            return register;
        }
        if let Some(from) = domain.dictionary {
            register = self.translate(Translation::Decode(from), register, self.catalog.decoded(domain));
        }
        if let Some(to) = dictionary {
            let max = self.catalog.dictionary(to).len() as i64 - 1;
            register =
                self.translate(Translation::Encode(to), register, Domain { dictionary, min: ABSENT, max });
        }
        register
    }

    fn constant(&mut self, value: i64, dictionary: Option<DictionaryId>) -> Register {
        let value =
            dictionary.map_or(value, |dictionary| self.catalog.encode(dictionary, value).unwrap_or(ABSENT));
        self.pipeline
            .compute(Domain { dictionary, min: value, max: value }, |to| Step::Constant { to, value })
    }

    fn translate(&mut self, by: Translation, from: Register, domain: Domain) -> Register {
        self.pipeline.compute(domain, |to| Step::Translate { to, by, from })
    }
}
