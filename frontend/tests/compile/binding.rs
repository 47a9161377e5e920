//! What each kind of literal binds.

use corsac_frontend::{Source, VariableId, compile};

/// What `literal`, over `x`, `y` and `z`, binds when the variables named in `given` are bound.
fn binds(literal: &str, given: &str) -> Option<String> {
    let text = format!("e(1, 2). p() <- {literal}, e(x, y), e(y, z).");
    let rule = &compile(&[Source { name: "a".into(), text }]).unwrap().rules[0];
    let name = |id: VariableId| rule.variables[id.0].name.as_str();
    let bound = (0..rule.variables.len()).map(VariableId).filter(|&id| given.contains(name(id))).collect();
    Some(rule.body[0].binds(&bound)?.into_iter().map(name).collect())
}

#[test]
fn an_atom_binds_each_unbound_variable_once() {
    assert_eq!(binds("e(x, y)", "x").unwrap(), "y");
    assert_eq!(binds("e(x, x)", "").unwrap(), "x");
    assert_eq!(binds("e(x, 1)", "x").unwrap(), "");
}

#[test]
fn only_an_equality_binds_and_only_through_sums() {
    assert_eq!(binds("x = y + 1", "y").unwrap(), "x");
    assert_eq!(binds("y + 1 = x", "y").unwrap(), "x");
    assert_eq!(binds("x = y + 1", "xy").unwrap(), "");
    assert_eq!(binds("x = 2 - (y + 1)", "x").unwrap(), "y");
    assert_eq!(binds("x = y * 2", "x"), None);
    assert_eq!(binds("x = y + y", "x"), None);
    assert_eq!(binds("x = x + 1", ""), None);
    assert_eq!(binds("x < y", "y"), None);
}

#[test]
fn a_negation_needs_its_shared_variables() {
    assert_eq!(binds("!e(x, w)", ""), None);
    assert_eq!(binds("!(w > 1, e(x, w))", "x").unwrap(), "");
}

#[test]
fn a_disjunction_binds_what_every_branch_does() {
    assert_eq!(binds("(e(x, y) ; y = x + 1, e(x, _))", "").unwrap(), "xy");
    assert_eq!(binds("(e(x, y) ; x = 1)", ""), None);
    assert_eq!(binds("(e(x, y) ; x = 1)", "y").unwrap(), "x");
    assert_eq!(binds("(e(x, y) ; e(x, y), x < z)", "xy"), None);
}
