//! The flow analysis that gives each column its domain before any row exists.
//!
//! A column can hold whatever can be copied into it, so its domain is the hull of its sources, taken to a
//! fixpoint. It keeps their dictionary if they all have the same one. Computed values have the full width.

use corsac_kernel_ir::Domain;

use crate::Catalog;
use crate::plan::{Access, Expr, Operator, Plan, Query, Role, TableId, Term};

/// For each table, `None` until some row can reach it.
type Domains = Vec<Option<Vec<Domain>>>;

/// The domains of each table's columns.
pub(super) fn infer(plan: &Plan, catalog: &Catalog) -> Vec<Vec<Domain>> {
    let known = plan
        .tables
        .iter()
        .map(|table| Some(table.statistics()?.columns.iter().map(|column| column.domain).collect()));
    let mut flow = Flow { plan, catalog, domains: known.collect() };
    flow.settle();
    // The queries on a table that stays empty are still lowered, so its columns need some domain.
    for (domains, table) in flow.domains.iter_mut().zip(&plan.tables) {
        domains.get_or_insert_with(|| vec![Domain::range(0, 0); table.arity]);
    }
    flow.settle();
    flow.domains.into_iter().flatten().collect()
}

struct Flow<'a> {
    plan: &'a Plan,
    catalog: &'a Catalog,
    domains: Domains,
}

impl Flow<'_> {
    fn settle(&mut self) {
        loop {
            let before = self.domains.clone();
            for query in self.plan.queries() {
                self.follow(query);
            }
            if self.domains == before {
                return;
            }
        }
    }

    /// Stops at the first table that no row has reached.
    fn follow(&mut self, query: &Query) -> Option<()> {
        let mut vars = vec![Domain::FULL; query.names.len()];
        if let Some(scan) = &query.scan {
            self.bind(scan, &mut vars)?;
        }
        for operator in &query.operators {
            match operator {
                Operator::Join(_, _, access) => self.bind(access, &mut vars)?,
                Operator::Map(var, Expr::Term(term)) => vars[var.0] = of_term(*term, &vars),
                Operator::Insert(table, terms) => self.insert(*table, terms, &vars),
                Operator::Map(..) | Operator::Select(_) | Operator::Project(_) => {}
            }
        }
        Some(())
    }

    fn bind(&self, access: &Access, vars: &mut [Domain]) -> Option<()> {
        access.binds().try_for_each(|(column, var)| {
            vars[var.0] = self.domains[access.table.0].as_ref()?[column];
            Some(())
        })
    }

    fn insert(&mut self, table: TableId, terms: &[Term], vars: &[Domain]) {
        let arriving = terms.iter().enumerate().map(|(column, &term)| {
            let new = self.coded_constant(table, column, term).unwrap_or(of_term(term, vars));
            self.domains[table.0].as_ref().map_or(new, |old| self.hull(old[column], new))
        });
        self.domains[table.0] = Some(arriving.collect());
    }

    /// A constant as a code of the dictionary that the column's other sources probably have.
    fn coded_constant(&self, table: TableId, column: usize, term: Term) -> Option<Domain> {
        let (&Role::Output(predicate), Term::Constant(value)) = (&self.plan.table(table).role, term) else {
            return None;
        };
        let dictionary = self.catalog.dictionary_for(predicate, column)?;
        let code = self.catalog.encode(dictionary, value)?;
        Some(Domain { dictionary: Some(dictionary), min: code, max: code })
    }

    fn hull(&self, mut a: Domain, mut b: Domain) -> Domain {
        if a.dictionary != b.dictionary {
            (a, b) = (self.catalog.decoded(a), self.catalog.decoded(b));
        }
        Domain { dictionary: a.dictionary, min: a.min.min(b.min), max: a.max.max(b.max) }
    }
}

fn of_term(term: Term, vars: &[Domain]) -> Domain {
    match term {
        Term::Var(var) => vars[var.0],
        Term::Constant(value) => Domain::range(value, value),
    }
}
