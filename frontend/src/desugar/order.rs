//! `seq<<>>`, which the core program has, and `list<<>>`, which is read off a sequence.
//!
//! ```text
//! top(t), after(t, u) <- list<<>> price(t).
//! =>  top$order[i] = t <- seq<<>> price(t).
//!     top(t) <- top$order[0] = t.
//!     after(t, u) <- top$order[i] = t, top$order[j] = u, j = i + 1.
//! ```

use std::mem::take;

use itertools::Itertools;

use crate::draft::{Assembly, Draft, arithmetic, mentioned, split_ready, terms};
use crate::{ArithOp, Grouping, Literal, PredicateId, Term, Type, Value, VariableId};

/// The values of a function are sorted, and its other keys are groups. If the position is no key, the arguments
/// after it are sorted, or all if there are none.
pub fn sequence(mut draft: Draft, position: VariableId, assembly: &mut Assembly) {
    let head = &draft.heads[0];
    let at = head.terms.iter().position(|term| *term == position.into()).expect("the head has the position");
    let first_value = assembly.program[head.predicate]
        .keys
        .filter(|&keys| at < keys)
        .unwrap_or((at + 1) % head.terms.len());
    let variables = |terms: &[Term]| {
        terms.iter().filter_map(Term::as_variable).filter(|&id| id != position).unique().collect_vec()
    };
    let keys = variables(&head.terms[..first_value]);
    let mut order = variables(&head.terms[first_value..]);

    // Heads that create entities bring in the values that name them, which sort ahead of the entities.
    let names = draft.heads[1..].iter().filter_map(|head| head.variables().collect_tuple()).collect_vec();
    let name_of =
        |id: VariableId| names.iter().filter(move |&&(entity, _)| entity == id).map(|&(_, name)| name);
    let keys = keys.into_iter().flat_map(|id| name_of(id).chain([id])).unique().collect_vec();
    order = order
        .into_iter()
        .flat_map(|id| name_of(id).chain([id]))
        .unique()
        .filter(|id| !keys.contains(id))
        .collect();
    if order.is_empty() {
        draft.body.push(draft.equation(position, Value::Int(0)));
        return assembly.add(draft);
    }
    let grouping = Grouping::Sequence { keys, order, position, limit: None };
    assembly.add(Draft { grouping: Some(grouping), ..draft });
}

/// Makes `draft`, which has no heads, fill a hidden function from the groups and a position to the values.
pub fn number(
    mut draft: Draft,
    owner: PredicateId,
    groups: &[VariableId],
    values: &[VariableId],
    assembly: &mut Assembly,
) -> PredicateId {
    let position = draft.fresh("position", Type::Int);
    let keys = terms(groups.iter().chain([&position]));
    let order = assembly.hide_function(owner, "order", &draft, &keys, &terms(values));
    draft.derive(order, [keys, terms(values)].concat());
    let grouping = Grouping::Sequence { keys: groups.into(), order: values.into(), position, limit: None };
    assembly.add(Draft { grouping: Some(grouping), ..draft });
    order
}

pub fn list(
    mut draft: Draft,
    finish: Vec<Literal>,
    values: &[VariableId],
    successors: &[VariableId],
    assembly: &mut Assembly,
) {
    let row = &(&draft.head_variables() | &mentioned(&finish)) & &mentioned(&draft.body);
    let groups = row.iter().copied().filter(|id| !values.contains(id)).collect_vec();
    let (early, _) = split_ready(&finish, &row);
    let known = &row | &mentioned(&early);
    let owner = draft.heads[0].predicate;
    let (of_first, of_next) =
        take(&mut draft.heads).into_iter().partition(|head| head.variables().all(|id| known.contains(&id)));
    let (mut first, mut next) =
        (Draft { heads: of_first, ..draft.sibling() }, Draft { heads: of_next, ..draft.sibling() });
    // Entities that the heads create are made for every element, not just the first.
    next.heads.extend(first.heads.iter().skip(1).cloned());

    let order = number(draft, owner, &groups, values, assembly);
    let element = |position: Term, values| [terms(&groups), vec![position], terms(values)].concat();
    first.read(order, element(Value::Int(0).into(), values));
    first.body.extend(early);
    assembly.add(first);

    let position = next.fresh("position", Type::Int);
    next.read(order, element(position.into(), values));
    let following = next.define(arithmetic(ArithOp::Add, Type::Int, position, Value::Int(1)));
    next.read(order, element(following, successors));
    next.body.extend(finish);
    assembly.add(next);
}
