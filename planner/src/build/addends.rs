//! Turns the total of a long sum into the totals of its terms, each of which can be pushed to its own side of a join.
//!
//! ```text
//! t = total(s) of a(x), b(y), s = x + y    =>    u = total(x), v = total(y) of a(x), b(y);  t = u + v
//! ```
//!
//! It is done only for ints whose ranges show that nothing can wrap, in a binding or in any part of the total.

use std::ops::Range;

use corsac_frontend::{ArithOp, Builtin, CompareOp, Comparison, Expr, Term, Type, VariableId};
use itertools::Itertools;

use super::extent::Extent;
use super::grouping::{Aggregation, GroupPlanner, Measure};
use super::push_down::SAFE_MAGNITUDE;
use crate::keys::MAX_LITERALS;
use crate::plan::Combiner;
use crate::walk;

/// Each term takes a word in every group, which a short sum does not repay.
const FEWEST_TERMS: usize = 8;

const ADD: Builtin = Builtin::Arithmetic(ArithOp::Add, Type::Int);

/// The positions of the measures that one has become.
pub(super) struct Addends {
    first: usize,
    rest: Range<usize>,
}

impl GroupPlanner<'_, '_> {
    /// One term of a sum takes the place of its measure, and the others go at the end.
    pub fn split_sums(&mut self, whole: &mut Aggregation) -> Vec<Addends> {
        (0..whole.measures.len()).filter_map(|at| self.split_sum(whole, at)).collect()
    }

    fn split_sum(&mut self, whole: &mut Aggregation, at: usize) -> Option<Addends> {
        let (equation, value) = whole.private_definition(at)?;
        let mut terms = Vec::new();
        gather(value, &mut terms);
        if !(FEWEST_TERMS..=MAX_LITERALS).contains(&terms.len()) {
            return None;
        }
        let mut body = whole.body.clone();
        body.remove(equation);
        // The equation might have been what binds one of its terms.
        let (bound, is_complete) = walk::evaluate(&body, Default::default());
        if !is_complete || !value.variables().iter().all(|id| bound.contains(id)) {
            return None;
        }
        let terms = Vec::from_iter(terms.into_iter().map(|term| match term.clone() {
            Expr::Term(term) => vec![term],
            value => vec![self.define("term", value, Type::Int, &mut body)],
        }));
        let magnitude: f64 =
            terms.iter().map(|it| Extent::of_product(it, &body, self.tables).magnitude).sum();
        if magnitude * self.at_most(&body).max(1.0) >= SAFE_MAGNITUDE {
            return None;
        }
        let start = whole.measures.len();
        whole.body = body;
        whole
            .measures
            .extend(terms.into_iter().map(|factors| Measure { combiner: Combiner::Total, factors }));
        whole.measures.swap_remove(at);
        Some(Addends { first: at, rest: start..whole.measures.len() })
    }

    /// An equation that adds up the `results` of the terms, and whose variable takes the place of the first.
    pub fn add_up(&mut self, addends: Addends, results: &mut [VariableId]) -> Comparison {
        let terms = addends.rest.chain([addends.first]).map(|at| Expr::Term(Term::Variable(results[at])));
        let right = terms.tree_reduce(|a, b| Expr::Apply(ADD, vec![a, b])).expect("a sum has terms");
        results[addends.first] = walk::fresh(&mut self.variables, "sum", Type::Int);
        let left = Expr::Term(Term::Variable(results[addends.first]));
        Comparison { op: CompareOp::Equal, left, right, ty: Type::Int }
    }
}

fn gather<'e>(sum: &'e Expr, terms: &mut Vec<&'e Expr>) {
    match sum {
        Expr::Apply(ADD, sides) => sides.iter().for_each(|side| gather(side, terms)),
        term => terms.push(term),
    }
}
