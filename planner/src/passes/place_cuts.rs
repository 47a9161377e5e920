//! Keeps the projections whose duplicates would cost more than it does to remove them.
//!
//! ```text
//! scan sg.delta(a, b)             sparse:  scan sg.delta(a, b)       dense:  scan sg.delta(a, b)
//!   join edge(a, x) on a                     join edge(a, x) on a              join edge(a, x) on a
//!   project (x, b)          =>               join edge(b, y) on b              project (x, b) unless ...
//!   join edge(b, y) on b                     insert sg(x, y)                   join edge(b, y) on b
//!   insert sg(x, y)                                                            insert sg(x, y)
//! ```
//!
//! A projection tests each row against a set, and writes the new ones to memory. Each duplicate that it drops saves all
//! the work after it. How many there are cannot be known, so it is taken to undo the join before it.
//!
//! In a loop it may remember its rows through all the rounds. A row that comes again was joined with all that there was
//! when it first came, and what has come since is in the delta of another variant. That holds only if what leads up to
//! it sees no rows of the current round, as a member's set or best values do; and if nothing else in this round waits
//! for the result.
//!
//! Runs after `push_projections`.

use corsac_kernel_ir::Version;

use crate::plan::{Access, JoinKind, Operator, Plan, Query, Recall, Table};

/// What a new row costs, in tests that find a duplicate.
const NEW_ROW: f64 = 12.0;
/// The share of rows that is taken to be new, at most.
const MOST_NEW: f64 = 0.7;
/// The ints that a range is taken to have.
const RANGE_FANOUT: f64 = 16.0;

pub(super) fn place_cuts(plan: Plan) -> Plan {
    plan.map_queries(|query, tables| {
        let (mut joins, mut growth, mut at) = (0, 1.0, 0);
        while let Some(operator) = query.operators.get(at) {
            if let Operator::Project(kept, _) = operator {
                // Straight after a scan it costs one insert a row, and after two joins there are usually many duplicates.
                if joins == 1 && !pays(growth, &query.operators[at + 1..]) {
                    query.operators.remove(at);
                    continue;
                }
                query.operators[at] = Operator::Project(kept.clone(), recall(query, at, tables));
                (joins, growth) = (0, 1.0);
            } else {
                growth *= fanout(operator);
                joins += match operator {
                    Operator::Join(JoinKind::Inner, _, access) => {
                        usize::from(!tables[access.table.0].is_unique(access))
                    }
                    operator => usize::from(matches!(operator, Operator::Range(..))),
                };
            }
            at += 1;
        }
    })
}

fn fanout(operator: &Operator) -> f64 {
    match operator {
        Operator::Join(_, _, access) => access.fanout.0,
        Operator::Range(..) => RANGE_FANOUT,
        _ => 1.0,
    }
}

/// Whether to cut a stream that has multiplied by `growth`, before the operators that come `after`.
fn pays(growth: f64, after: &[Operator]) -> bool {
    let joins =
        after.iter().filter(|it| matches!(it, Operator::Join(JoinKind::Inner, ..) | Operator::Range(..)));
    let work = joins.rev().fold(0.0, |later, join| fanout(join) * (1.0 + later));
    1.0 + growth.recip().min(MOST_NEW) * (NEW_ROW + work) < work
}

fn recall(query: &Query, cut: usize, tables: &[Table]) -> Recall {
    let before = Query { operators: query.operators[..cut].to_vec(), ..query.clone() };
    let is_settled = |access: &Access| {
        let table = &tables[access.table.0];
        table.statistics().is_some()
            || table.member().is_some() && table.best().is_none() && !access.is_whole_tuple()
    };
    let lasts = query.scan.as_ref().is_some_and(|scan| scan.version == Version::Delta && is_settled(scan))
        && before.lookups().into_iter().all(|(_, access)| is_settled(access))
        && query.targets().all(|table| tables[table.0].member().is_some());
    if lasts { Recall::AllRounds } else { Recall::OneRound }
}

#[cfg(test)]
mod tests {
    use crate::testing::{plan_midway, with_inputs};

    const SAME_GENERATION: &str = "sg(x, y) <- edge(a, x), sg(a, b), edge(b, y). sg(1, 2).";

    /// The plan in mid-loop, on a graph in which each node has so many children.
    fn plan(rules: &str, children: i64) -> String {
        let edges = (0..100).flat_map(|from| (0..children).map(move |to| [from, (from + to) % 100]));
        let pairs = Vec::from_iter((0..100).map(|at| [at, 99 - at]));
        plan_midway(with_inputs(rules), &[("edge", &Vec::from_iter(edges)), ("sg", &pairs)]).to_string()
    }

    #[test]
    fn a_dense_graph_is_cut_and_a_sparse_one_is_not() {
        assert!(plan(SAME_GENERATION, 10).contains("project (b, x) unless any round has seen it"));
        assert!(!plan(SAME_GENERATION, 3).contains("project"));
    }

    #[test]
    fn a_cut_after_a_look_into_a_member_forgets_its_rows() {
        let plan = plan("sg(x, y) <- edge(a, x), sg(a, b), sg(b, a), edge(b, y). sg(1, 2).", 10);
        assert!(plan.contains("project") && !plan.contains("any round"), "{plan}");
    }
}
