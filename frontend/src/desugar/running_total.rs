//! `series<<s = runtotal[d](v)>>`, in O(log n) rounds and O(n) tuples for a group of n rows.
//!
//! The rows are numbered, and row `i` is the span from `i` to `i + 1`. As in a Fenwick tree, two neighbouring
//! spans of one length merge where the result starts at a multiple of its own length. That gives fewer than
//! 2n spans. The prefix that ends at `c` is then the longest span that ends there, after the prefix that ends
//! where that starts.
//!
//! A span knows whether a reset lies within it. Its sum then starts from the last one, and takes in nothing from
//! the left.

use std::mem::take;

use itertools::Itertools;

use super::aggregate::fold_into;
use super::exact::{self, Mixed};
use super::order;
use crate::draft::{Assembly, Draft, arithmetic, mentioned, not, terms};
use crate::lower::Output;
use crate::{AggregateKind, ArithOp, Atom, Expr, Literal, PredicateId, Term, Type, Value, VariableId};

pub fn add(
    mut draft: Draft,
    finish: Vec<Literal>,
    total: Output,
    index: &[VariableId],
    resets: bool,
    assembly: &mut Assembly,
) {
    let owner = draft.heads[0].predicate;
    let condition = resets.then(|| draft.body.remove(0).conjunctions().concat());
    let index = index.iter().copied().unique().collect_vec();
    let used = &(&draft.head_variables() | &mentioned(&finish)) & &mentioned(&draft.body);
    let groups = used.into_iter().filter(|id| !index.contains(id)).collect_vec();
    let row = terms(groups.iter().chain(&index));
    let mut reader = Draft { heads: take(&mut draft.heads), ..draft.sibling() };

    let restarts = condition.map(|condition| {
        let mut rule = Draft { body: [draft.body.clone(), condition].concat(), ..draft.sibling() };
        let restarts = assembly.hide_function(owner, "resets", &rule, &row, &[]);
        rule.derive(restarts, row.clone());
        assembly.add(rule);
        Literal::Atom(Atom { predicate: restarts, terms: row.clone() })
    });

    let ty = draft.sort(&total.input).ty();
    let inputs = exact::split(&mut draft, total.input, ty);
    let rows = assembly.hide_function(owner, "rows", &draft, &row, &inputs);
    let mut blank = draft.sibling();
    // A row whose sum is NaN is not among `rows`. It keeps its number, so that no later total leaves it out.
    let every_row = (ty == Type::Float).then(|| draft.clone());
    assembly.add(fold_into(draft, rows, &row, AggregateKind::Total, &inputs));

    let [left, right] =
        ["left", "right"].map(|name| inputs.iter().map(|_| blank.fresh(name, ty).into()).collect());
    let [start, middle, end] = ["start", "middle", "end"].map(|name| blank.fresh(name, Type::Int).into());
    let reset = blank.fresh("reset", Type::Boolean).into();
    let tree = Tree { blank, groups: terms(&groups), left, right, start, middle, end, reset, ty };

    let mut each_row = tree.blank.clone();
    each_row.read(rows, [&row[..], &tree.right].concat());
    let order =
        order::number(every_row.unwrap_or_else(|| each_row.clone()), owner, &groups, &index, assembly);
    let numbered = [&tree.groups[..], std::slice::from_ref(&tree.start), &terms(&index)].concat();
    let place = |rule: &mut Draft| {
        rule.read(order, numbered.clone());
        rule.body.push(rule.equation(tree.end.clone(), int(ArithOp::Add, &tree.start, Value::Int(1))));
    };
    place(&mut each_row);

    let spans = tree.spans(owner, each_row, restarts, assembly);
    let prefixes = tree.prefixes(owner, spans, resets, assembly);
    // Asking for each span that a prefix needs would take a round for every row.
    [spans, prefixes].into_iter().for_each(|id| assembly.predicate(id).whole = true);
    let totals = assembly.hide_function(owner, "totals", &reader, &row, &[total.output.into()]);
    let mut sums = tree.blank.clone();
    sums.read(prefixes, tree.prefix(&tree.end, &tree.right));
    place(&mut sums);
    exact::join(sums, totals, &row, &tree.right, assembly);

    reader.read(totals, [&row[..], &[total.output.into()]].concat());
    if let Some(widened) = total.widened {
        let source = Draft { body: reader.body.clone(), ..reader.sibling() };
        Mixed::int(total.output).bind(widened, &source, &row, &mut reader, assembly);
    }
    reader.body.extend(finish);
    assembly.add(reader);
}

/// The variables of the rules that join the span from `start` to `middle` with that from `middle` to `end`.
struct Tree {
    blank: Draft,
    groups: Vec<Term>,
    /// The parts of each span's sum.
    left: Vec<Term>,
    right: Vec<Term>,
    start: Term,
    middle: Term,
    end: Term,
    /// Whether the left span has one.
    reset: Term,
    ty: Type,
}

impl Tree {
    /// `each_row` binds `start`, `end` and `right`.
    fn spans(
        &self,
        owner: PredicateId,
        each_row: Draft,
        restarts: Option<Literal>,
        assembly: &mut Assembly,
    ) -> PredicateId {
        let Tree { left, right, start, middle, end, reset, .. } = self;
        let keys = [&self.groups[..], &[start.clone(), end.clone()]].concat();
        let spans = assembly.hide_function(
            owner,
            "spans",
            &self.blank,
            &keys,
            &[&right[..], std::slice::from_ref(reset)].concat(),
        );
        let cases = match restarts {
            None => vec![(false, None)],
            Some(restarts) => vec![(false, Some(not(vec![restarts.clone()]))), (true, Some(restarts))],
        };
        for (restarts, condition) in cases {
            let mut leaf = each_row.clone();
            leaf.body.extend(condition);
            leaf.derive(spans, self.span(start, end, right, flag(restarts)));
            assembly.add(leaf);

            let mut merge = self.blank.clone();
            merge.read(spans, self.span(start, middle, left, reset.clone()));
            let sum = self.extend(&mut merge, spans, restarts);
            let length = |from: &Term, to: &Term| int(ArithOp::Subtract, to, from.clone());
            merge.body.push(merge.equation(length(start, middle), length(middle, end)));
            merge
                .body
                .push(merge.equation(int(ArithOp::Remainder, start, length(start, end)), Value::Int(0)));
            merge.derive(
                spans,
                self.span(start, end, &sum, if restarts { flag(true) } else { reset.clone() }),
            );
            assembly.add(merge);
        }
        spans
    }

    fn prefixes(
        &self,
        owner: PredicateId,
        spans: PredicateId,
        resets: bool,
        assembly: &mut Assembly,
    ) -> PredicateId {
        let Tree { left, right, middle, end, reset, .. } = self;
        let prefixes = assembly.hide_function(owner, "prefixes", &self.blank, &self.prefix(end, &[]), right);
        let mut first = self.blank.clone();
        first.read(spans, self.span(&Value::Int(0).into(), end, right, reset.clone()));
        first.derive(prefixes, self.prefix(end, right));
        assembly.add(first);

        for restarts in [false].into_iter().chain(resets.then_some(true)) {
            let mut longer = self.blank.clone();
            longer.read(prefixes, self.prefix(middle, left));
            let sum = self.extend(&mut longer, spans, restarts);
            let twice = arithmetic(
                ArithOp::Multiply,
                Type::Int,
                int(ArithOp::Subtract, end, middle.clone()),
                Value::Int(2),
            );
            longer.body.push(longer.equation(int(ArithOp::Remainder, middle, twice), Value::Int(0)));
            longer.derive(prefixes, self.prefix(end, &sum));
            assembly.add(longer);
        }
        prefixes
    }

    /// Reads the right span, and returns the sum of both.
    fn extend(&self, rule: &mut Draft, spans: PredicateId, restarts: bool) -> Vec<Term> {
        rule.read(spans, self.span(&self.middle, &self.end, &self.right, flag(restarts)));
        if restarts {
            return self.right.clone();
        }
        let pairs = self.left.iter().cloned().zip(self.right.iter().cloned());
        pairs.map(|(left, right)| rule.define(arithmetic(ArithOp::Add, self.ty, left, right))).collect()
    }

    fn span(&self, start: &Term, end: &Term, sum: &[Term], reset: Term) -> Vec<Term> {
        [&self.groups[..], &[start.clone(), end.clone()], sum, &[reset]].concat()
    }

    fn prefix(&self, end: &Term, sum: &[Term]) -> Vec<Term> {
        [&self.groups[..], std::slice::from_ref(end), sum].concat()
    }
}

fn int(op: ArithOp, left: &Term, right: impl Into<Expr>) -> Expr {
    arithmetic(op, Type::Int, left.clone(), right)
}

fn flag(value: bool) -> Term {
    Value::Boolean(value).into()
}
