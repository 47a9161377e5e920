//! Runs a query inside another that starts by doing the same.
//!
//! ```text
//! scan a(x, y)                 scan a(x, y)
//!   join b(y, z) on y            join b(y, z) on y
//!   insert p(x, z)               insert p(x, z)
//! scan a(u, v)          =>       select x < z
//!   join b(v, w) on v            insert q(z)
//!   select u < w
//!   insert q(w)
//! ```
//!
//! Queries that start alike and then each go their own way stay apart: they could share only through a
//! table, and storing a join's output costs more than running it again in registers. Repeated expressions
//! within a query are merged in its bytecode.
//!
//! Runs before `push_projections`, which would tailor each query's start to its own end.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;

use crate::plan::{Operator, Plan, Query, Role, Table};

pub(super) fn share_prefixes(mut plan: Plan) -> Plan {
    for block in &mut plan.blocks {
        let hosts = find_hosts(&block.queries, &plan.tables);
        let mut guests = vec![Vec::new(); hosts.len()];
        for (query, host) in block.queries.iter().zip(&hosts) {
            if let Some(host) = *host {
                let at = body(query).len();
                guests[host].extend(query.operators[at..].iter().map(|insert| (at, insert.clone())));
            }
        }
        let queries = std::mem::take(&mut block.queries).into_iter().zip(guests).zip(hosts);
        for ((mut query, mut guests), _) in queries.filter(|(_, host)| host.is_none()) {
            guests.sort_by_key(|(at, _)| *at);
            guests.into_iter().rev().for_each(|(at, insert)| query.operators.insert(at, insert));
            block.queries.push(query);
        }
    }
    plan
}

/// The operators before the inserts.
fn body(query: &Query) -> &[Operator] {
    &query.operators[..query.operators.len() - query.targets().count()]
}

/// For each query, the one to run it in. Nothing in a block waits for rows added to an output, so a query
/// that writes only outputs can move to any other that reads the same tables.
fn find_hosts(queries: &[Query], tables: &[Table]) -> Vec<Option<usize>> {
    let mut hosts = vec![None; queries.len()];
    let mut starts = HashMap::new();
    for (at, query) in queries.iter().enumerate().sorted_by_key(|(_, query)| Reverse(body(query).len())) {
        if query.targets().all(|table| matches!(tables[table.0].role, Role::Output(..))) {
            hosts[at] = starts.get(&(&query.scan, body(query))).copied();
        }
        if hosts[at].is_none() {
            for length in 0..=body(query).len() {
                starts.entry((&query.scan, &body(query)[..length])).or_insert(at);
            }
        }
    }
    hosts
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use crate::Pass;
    use crate::testing::check_plan;

    #[test]
    fn a_join_that_two_rules_start_with_runs_once() {
        let rules = "out(x, z) <- a(x, y), b(y, z).
                     out(w, w) <- a(u, v), b(v, w), u < w.
                     out(x, z) <- a(x, y), c(y, z).";
        check_plan(
            rules,
            &[Pass::CommonSubexpressions],
            expect![[r#"
            block0:
              scan a(u, v)
                join b(v, w) on v
                insert out(u, w)
                select u < w
                insert out(w, w)
              scan a(x, y)
                join c(y, z) on y
                insert out(x, z)
              return
        "#]],
        );
    }
}
