//! A plan as text.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use crate::plan::{Access, Exit, Expr, JoinKind, JoinMethod, Operator, Plan, Query, Slot, Term, Var};

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (at, block) in self.blocks.iter().enumerate() {
            writeln!(f, "block{at}:")?;
            for query in &block.queries {
                let printer = Printer { plan: self, query };
                match &query.scan {
                    Some(scan) => writeln!(f, "  scan {}", printer.access(scan))?,
                    None => writeln!(f, "  once")?,
                }
                query
                    .operators
                    .iter()
                    .try_for_each(|operator| writeln!(f, "    {}", printer.operator(operator)))?;
            }
            match block.exit {
                Exit::Jump(next) => writeln!(f, "  jump block{}", next.0)?,
                Exit::NextRound { body, done } => {
                    writeln!(f, "  next round block{}, or at the fixpoint block{}", body.0, done.0)?
                }
                Exit::Return => writeln!(f, "  return")?,
            }
        }
        Ok(())
    }
}

pub(crate) struct Printer<'a> {
    pub plan: &'a Plan,
    pub query: &'a Query,
}

impl Printer<'_> {
    pub fn operator(&self, operator: &Operator) -> String {
        match operator {
            Operator::Select(test) => format!("select {}", self.expr(test)),
            Operator::Map(var, value) => format!("map {} = {}", self.var(*var), self.expr(value)),
            Operator::Project(kept) => {
                format!("project ({})", kept.iter().map(|&var| self.var(var)).format(", "))
            }
            Operator::Join(kind, method, access) => {
                let name = match (kind, access.is_whole_tuple()) {
                    (JoinKind::Inner, _) if access.keys().next().is_none() => "product",
                    (JoinKind::Inner, _) => "join",
                    (JoinKind::Semi, false) => "semijoin",
                    (JoinKind::Semi, true) => "intersect",
                    (JoinKind::Anti, false) => "antijoin",
                    (JoinKind::Anti, true) => "subtract",
                };
                let keys = access.keys().map(|(_, key)| self.term(key)).join(", ");
                let on = if keys.is_empty() || access.is_whole_tuple() {
                    String::new()
                } else {
                    format!(" on {keys}")
                };
                let method = if *method == JoinMethod::Merge { " by merging" } else { "" };
                format!("{name} {}{on}{method}", self.access(access))
            }
            Operator::Insert(table, terms) => {
                format!(
                    "insert {}({})",
                    self.plan.table(*table).name,
                    terms.iter().map(|&term| self.term(term)).format(", ")
                )
            }
        }
    }

    fn access(&self, access: &Access) -> String {
        let slots = access.slots.iter().map(|slot| match *slot {
            Slot::Key(term) => self.term(term),
            Slot::Bind(var) => self.var(var).to_owned(),
            Slot::Ignore => "_".to_owned(),
        });
        format!("{}{}({})", self.plan.table(access.table).name, access.version, slots.format(", "))
    }

    fn expr(&self, expr: &Expr) -> String {
        let operand = |expr: &Expr| match expr {
            Expr::Binary(..) => format!("({})", self.expr(expr)),
            _ => self.expr(expr),
        };
        match expr {
            Expr::Term(term) => self.term(*term),
            Expr::Binary(op, left, right) => format!("{} {op} {}", operand(left), operand(right)),
            Expr::Not(test) => format!("not {}", operand(test)),
            Expr::Rank(string) => format!("rank({})", self.expr(string)),
            Expr::Member(access) => self.access(access),
        }
    }

    fn term(&self, term: Term) -> String {
        match term {
            Term::Var(var) => self.var(var).to_owned(),
            Term::Constant(value) => value.to_string(),
        }
    }

    fn var(&self, var: Var) -> &str {
        &self.query.names[var.0]
    }
}
