use expect_test::{Expect, expect};
use itertools::Itertools;

use super::*;
use crate::testing::compile;

const ITEMS: &str = "
    item(s, o, tax, price, note) -> int(s), int(o), decimal(tax), decimal(price), string(note).
    tax[o] = t <- item(_, o, t, _, _).
    price[o] = p <- item(_, o, _, p, _).
    note[o] = n <- item(_, o, _, _, n).";

/// Checks the rules and the loads for `out`, with `item` supplied.
#[track_caller]
fn check(rules: &str, keyless: bool, expected: Expect) {
    let original = compile(&format!("{ITEMS}\n{rules}"));
    let [item, out] = ["item", "out"].map(|name| original.predicate(name).unwrap());
    let given = Given { supplied: [item].into(), keyless: keyless.then_some(item).into_iter().collect() };
    let Specialized { program, loads } = specialize(&original, &[out], &given, &[]);
    let stratum = |stratum: &corsac_frontend::Stratum| {
        stratum.rules.iter().map(|&rule| program.display_rule(rule)).join(" ")
    };
    let loads = loads
        .iter()
        .filter(|load| load.predicate == item)
        .map(|load| format!("{:?} {:?}", load.columns, load.keys));
    expected.assert_eq(&program.strata.iter().map(stratum).chain(loads).join("\n"));
}

#[test]
fn functions_of_one_input_become_one_atom_with_its_key_first() {
    check(
        "out[o] = price[o] * tax[o].",
        false,
        expect![[r#"
        out[o] = _3 <- item(o; _2, _1), _3 = _1 * _2.
        [1, 2, 3] Assumed(1)"#]],
    );
}

#[test]
fn a_key_that_repeats_leaves_the_functions_to_be_checked() {
    check(
        "out[o] = price[o] * tax[o].",
        true,
        expect![[r#"
            tax[o] = t <- item(o, t, _2). price[o] = p <- item(o, _2, p).
            out[o] = _3 <- price[o] = _1, tax[o] = _2, _3 = _1 * _2.
            [1, 2, 3] None"#]],
    );
}

#[test]
fn a_count_needs_only_the_key_unless_that_repeats() {
    check(
        "out[] += 1 <- item(_, _, _, _, _).",
        false,
        expect![[r#"
        out[] = sum <- agg<<sum = count()>> item(_2).
        [1] Assumed(1)"#]],
    );
    check(
        "out[] += 1 <- item(_, _, _, _, _).",
        true,
        expect![[r#"
        out[] = sum <- agg<<sum = count()>> item(_1, _2, _3, _4, _5).
        [0, 1, 2, 3, 4] None"#]],
    );
}

#[test]
fn parameters_fold_into_constants() {
    let rules = r#"word[] = "red". most[] = 2 * 3. out(o) <- string:like(note[o], word[] + "%"), price[o] < most[] + 0.5."#;
    check(
        rules,
        false,
        expect![[r#"
        out(o) <- string:like[_1, "red%"] = true, _3 < 6.5d, item(o; _3, _1).
        [1, 3, 4] Assumed(1)"#]],
    );
}

#[test]
fn a_lookup_that_every_branch_makes_is_made_once() {
    check(
        "out(o) <- (price[o] < 1, tax[o] = 0 ; price[o] > 9).",
        false,
        expect![[r#"
        out(o) <- (value'20 < 1d, 0d = value'19 ; value'20 > 9d), item(o; value'19, value'20).
        [1, 2, 3] Assumed(1)"#]],
    );
}

#[test]
fn a_helper_that_drops_duplicates_stays() {
    check(
        "rates(t) <- tax[_] = t. out[] += t <- rates(t).",
        false,
        expect![[r#"
        rates(t) <- item[_1] = t.
        out[] = sum <- agg<<sum = total(t)>> rates(t).
        [1, 2] Assumed(1)"#]],
    );
}

#[test]
fn an_equality_of_expressions_gets_a_variable_to_join_on() {
    check(
        "out(a, b) <- price[a] * 2 = tax[b] * 3.",
        false,
        expect![[r#"
        out(a, b) <- key = _1 * 2d, key = _2 * 3d, item(a; _2'6, _1), item(b; _2, _2'12).
        [1, 2, 3] Assumed(1)"#]],
    );
}

#[test]
fn heads_of_one_rule_share_a_stratum() {
    let rules = "low[] = a, high[] = b <- agg<<a = min(p), b = max(p)>> price[_] = p. out(low[], high[]).";
    check(
        rules,
        false,
        expect![[r#"
        low[] = a, high[] = b <- agg<<a = min(p), b = max(p)>> item[_1] = p.
        out(_1, _2) <- low[] = _1, high[] = _2.
        [1, 3] Assumed(1)"#]],
    );
}

#[test]
fn a_sequence_is_cut_at_the_last_position_that_is_read() {
    let limit = |rules: &str| {
        let original = compile(&format!(
            "{ITEMS} nth[i] = p -> int(i), decimal(p). nth[i] = p <- seq<<>> cost(p). cost(price[_]). {rules}"
        ));
        let program =
            specialize(&original, &[original.predicate("out").unwrap()], &Given::default(), &[]).program;
        program.rules.iter().find_map(|rule| match rule.grouping {
            Some(corsac_frontend::Grouping::Sequence { limit, .. }) => limit,
            _ => None,
        })
    };
    assert_eq!(limit("out(nth[i]) <- i < 3. out(nth[7])."), Some(8));
    assert_eq!(limit("out(nth[i]) <- 4 >= i."), Some(5));
    assert_eq!(limit("out(nth[i]) <- i < 3. out(nth[i]) <- i > 5."), None);
}

#[test]
fn a_test_in_a_loop_is_evaluated_before_it_if_one_atom_bounds_it() {
    check(
        "e(x, y) -> int(x), int(y).
         out(x, y) <- e(x, y).
         out(x, z) <- out(x, y), e(y, z), !(e(z, w), e(w, _)), (e(v, z), v > 3 ; z = 1), !(e(z, u), u > x).",
        false,
        expect![[r#"
            out$part6(z) <- e(z, w), e(w, _1). out$part7(z) <- e(v, z), v > 3.
            out(x, y) <- e(x, y). out(x, z) <- out(x, y), e(y, z), !out$part6(z), (out$part7(z) ; z = 1), !(e(z, u), u > x)."#]],
    );
}

#[test]
fn a_disjunction_is_stored_only_on_a_cycle() {
    check(
        "e(x, y) -> int(x), int(y).
         out(x, w) <- (e(x, y) ; e(y, x)), e(y, z), e(x, z), (e(z, w) ; e(w, z)).",
        false,
        expect![[r#"
            out$part6(x, y) <- (e(x, y) ; e(y, x)).
            out(x, w) <- out$part6(x, y), e(y, z), e(x, z), (e(z, w) ; e(w, z))."#]],
    );
}
